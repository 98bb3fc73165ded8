//! What each column of an inventory means. Letter case and spacing in a header never matter.

use std::collections::HashMap;

use allot_model::format::excerpt;
use allot_model::{LabelKey, NameError, ResourceName};

use super::Row;
use super::amount::{AmountError, UnitSuffix};
use crate::{Definitions, Location};

/// Headers of the column of node names, the likeliest first. Without any, the first column is used.
const NAME_HEADERS: [&str; 6] = ["name", "node_name", "node", "hostname", "host", "sn"];

/// Each resource's header, with other headers that read as labels but were probably meant as it.
const RESOURCE_LIKE_LABELS: [(&str, &[&str]); 3] = [
    ("cpu", &["cores", "cpus", "vcpu", "vcpus", "num_cpu", "num_cpus"]),
    ("memory", &["mem", "mem_gb", "mem_gib", "mem_mb", "mem_mib", "ram", "ram_gb", "ram_gib"]),
    ("gpu", &["gpus", "num_gpu", "num_gpus", "nvidia.com/gpu"]),
];

#[derive(Debug, PartialEq)]
pub(super) enum Column {
    Name,
    /// `unit` applies to the cells that have none of their own.
    Resource {
        resource: ResourceName,
        unit: Option<UnitSuffix>,
    },
    Label(LabelKey),
    /// Its header is empty, and so must its cells be.
    Untitled,
    /// The column's error has been reported, and its cells are ignored.
    Invalid {
        resource: bool,
    },
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum HeaderError {
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Unit(#[from] AmountError),
    #[error("the first column must name the nodes, unless one is `name`")]
    NoNameColumn,
    #[error("column `{other}` gives {meaning} too")]
    Duplicate { other: String, meaning: String },
}

impl Column {
    pub fn is_resource(&self) -> bool {
        matches!(self, Self::Resource { .. } | Self::Invalid { resource: true })
    }
}

/// The header's words in lower case, joined by `_`.
pub(super) fn words(title: &str) -> String {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

pub(super) fn is_resource(title: &str) -> bool {
    resource(title).is_some()
}

/// The resource column that `title` names; `None` if it names no resource.
fn resource(title: &str) -> Option<Result<Column, HeaderError>> {
    let (stem, bracketed) = match title.strip_suffix([')', ']']) {
        Some(rest) if let Some((stem, unit)) = rest.rsplit_once(['(', '[']) => {
            (stem.trim(), Some(unit.trim()))
        }
        _ => (title, None),
    };
    let (resource, unit) = match stem.split_once(':') {
        Some((prefix, name)) if prefix.trim().eq_ignore_ascii_case("resource") => {
            match name.trim().parse() {
                Ok(resource) => (resource, None),
                Err(error) => return Some(Err(HeaderError::Name(error))),
            }
        }
        _ => {
            let words = words(stem);
            let (name, suffix) = words.split_once('_').unwrap_or((&words, ""));
            let resource = match name {
                "cpu" => ResourceName::cpu(),
                "memory" => ResourceName::memory(),
                "gpu" => ResourceName::gpu(),
                _ => return None,
            };
            // A suffix that is no unit makes a label, such as `gpu_model`.
            let unit =
                if suffix.is_empty() { None } else { Some(UnitSuffix::named(suffix, &resource)?) };
            (resource, unit)
        }
    };
    let bracketed = bracketed.map(|word| UnitSuffix::parse(word, &resource)).transpose();
    let column = bracketed.map(|own| Column::Resource { resource, unit: own.or(unit) });
    Some(column.map_err(HeaderError::Unit))
}

fn label(title: &str) -> Result<Column, HeaderError> {
    // A key with a prefix was copied from a cluster, where its letter case counts.
    let exact = title.contains('/').then(|| title.parse().ok()).flatten();
    let key = exact.or_else(|| title.to_lowercase().parse().ok());
    key.map_or_else(|| words(title).parse(), Ok).map(Column::Label).map_err(HeaderError::Name)
}

/// A column for each header up to the last one that is not empty.
pub(super) fn read_header(header: &Row, location: Location, defs: &mut Definitions) -> Vec<Column> {
    let titles: Vec<_> = header.cells().take(header.width()).collect();
    let named =
        NAME_HEADERS.iter().find_map(|name| titles.iter().position(|title| words(title) == *name));
    let name = named.or_else(|| titles.iter().position(|title| !title.is_empty()));

    let mut meanings = HashMap::new();
    let mut columns = Vec::new();
    for (index, &title) in titles.iter().enumerate() {
        let column = match (resource(title), name == Some(index)) {
            (Some(_), true) => Err(HeaderError::NoNameColumn),
            (Some(column), false) => column,
            (None, true) => Ok(Column::Name),
            (None, false) if title.is_empty() => Ok(Column::Untitled),
            (None, false) => label(title),
        };
        let column = column.and_then(|column| {
            let meaning = match &column {
                Column::Resource { resource, .. } => format!("the resource {resource}"),
                Column::Label(key) => format!("the label {key}"),
                _ => return Ok(column),
            };
            match meanings.insert(meaning.clone(), title) {
                Some(other) => Err(HeaderError::Duplicate { other: excerpt(other), meaning }),
                None => Ok(column),
            }
        });
        columns.push(column.unwrap_or_else(|cause| {
            defs.error_hiding_node(location, format!("column `{}`: {cause}", excerpt(title)));
            if name == Some(index) {
                Column::Name
            } else {
                Column::Invalid { resource: is_resource(title) }
            }
        }));
    }
    warn_of_lookalikes(&columns, location, defs);
    columns
}

fn warn_of_lookalikes(columns: &[Column], location: Location, defs: &mut Definitions) {
    for (header, lookalikes) in RESOURCE_LIKE_LABELS {
        let present = columns.iter().any(|column| {
            matches!(column, Column::Resource { resource, .. } if resource.as_str().ends_with(header))
        });
        for column in columns {
            if !present
                && let Column::Label(key) = column
                && lookalikes.contains(&key.as_str())
            {
                let message =
                    format!("column `{key}` is a label; if it is a resource, call it `{header}`");
                defs.warnings.add(location, message);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resource(title: &str) -> Option<Result<Column, String>> {
        Some(super::resource(title)?.map_err(|error| error.to_string()))
    }

    #[test]
    fn a_resource_header_may_be_spelled_in_many_ways() {
        let clean = resource("memory_gib");
        assert!(matches!(clean, Some(Ok(Column::Resource { unit: Some(_), .. }))));
        for title in
            ["Memory (GiB)", "MEMORY GIB", "memory-Gi", "Memory[gib]", "resource:memory (Gi)"]
        {
            assert_eq!(resource(title), clean, "{title}");
        }
        assert_eq!(resource("Memory (slots)"), Some(Err("`slots` is not a unit of memory".into())));
    }

    #[test]
    fn other_headers_become_label_keys() {
        for (title, key) in [
            ("GPU Model", "gpu_model"),
            ("gpu_milli", "gpu_milli"),
            ("Instance-Type", "instance-type"),
            ("Rack #", "rack"),
            ("example.com/GPUType", "example.com/GPUType"),
            ("KUBERNETES.IO/OS", "kubernetes.io/os"),
        ] {
            assert!(!is_resource(title), "{title}");
            assert_eq!(label(title), Ok(Column::Label(key.parse().unwrap())));
        }
    }
}
