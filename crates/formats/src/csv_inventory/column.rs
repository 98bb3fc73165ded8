//! What each column of an inventory means. Letter case and spacing in a header never matter.

use std::collections::HashMap;

use allot_model::format::excerpt;
use allot_model::{LabelKey, NameError, ResourceName};

use super::amount::{AmountError, UnitSuffix};
use super::{Row, state};
use crate::{Definitions, Location};

/// Headers of the column of node names, the likeliest first. Without any, the first column is used.
const NAME_HEADERS: [&str; 9] =
    ["name", "node_name", "node", "hostname", "host", "sn", "host_name", "hostnames", "nodelist"];

/// Headers of a column that says how many nodes each row stands for.
const COUNT_HEADERS: [&str; 9] = [
    "count",
    "nodes",
    "node_count",
    "num_nodes",
    "number_of_nodes",
    "instances",
    "instance_count",
    "quantity",
    "qty",
];
const STATE_HEADERS: [&str; 4] = ["state", "status", "node_state", "node_status"];

/// Each resource's own header, and the other words for it. Beside a column with the resource's own
/// header, a column with another word for it is a label.
const RESOURCE_WORDS: [(&str, &[&str]); 3] = [
    ("cpu", &["cpus", "cores", "core_count", "vcpu", "vcpus", "vcores", "ncpus"]),
    ("memory", &["mem", "ram", "realmemory"]),
    ("gpu", &["gpus", "ngpus", "nvidia_com_gpu"]),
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
    /// How many nodes the row stands for.
    Count,
    /// What the counted nodes are named after, such as their instance type. It is a label too, as
    /// are the next two.
    Type(LabelKey),
    State(LabelKey),
    /// Slurm's generic resources.
    Gres(LabelKey),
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
            let (resource, suffix, _) = resource_words(&words(stem))?;
            // A suffix that is no unit makes a label, such as `gpu_model`.
            let unit =
                if suffix.is_empty() { None } else { Some(UnitSuffix::named(&suffix, &resource)?) };
            (resource, unit)
        }
    };
    let bracketed = bracketed.map(|word| UnitSuffix::parse(word, &resource)).transpose();
    let column = bracketed.map(|own| Column::Resource { resource, unit: own.or(unit) });
    Some(column.map_err(HeaderError::Unit))
}

/// The resource that a header's words start with, the words after it, and whether the header has
/// just the resource's own name before those.
fn resource_words(all: &str) -> Option<(ResourceName, String, bool)> {
    let plain = all.replace("_per_node", "");
    let mut prefixes = ["number_of_", "num_", "no_of_"].into_iter();
    let plain = prefixes.find_map(|prefix| plain.strip_prefix(prefix)).unwrap_or(&plain);
    let resources = [ResourceName::cpu(), ResourceName::memory(), ResourceName::gpu()];
    RESOURCE_WORDS.into_iter().zip(resources).find_map(|((own, others), resource)| {
        others.iter().chain([&own]).find_map(|&word| {
            let rest = plain.strip_prefix(word)?;
            let suffix = if rest.is_empty() { rest } else { rest.strip_prefix('_')? };
            Some((resource.clone(), suffix.to_owned(), word == own && plain == all))
        })
    })
}

/// Whether `title` names its resource by another word than the resource's own.
fn is_synonym(title: &str) -> bool {
    !title.contains(':') && resource_words(&words(title)).is_some_and(|(_, _, is_own)| !is_own)
}

fn label_key(title: &str) -> Result<LabelKey, HeaderError> {
    // A key with a prefix was copied from a cluster, where its letter case counts.
    let exact = title.contains('/').then(|| title.parse().ok()).flatten();
    let key = exact.or_else(|| title.to_lowercase().parse().ok());
    key.map_or_else(|| words(title).parse(), Ok).map_err(HeaderError::Name)
}

/// A column for each header up to the last one that is not empty. `any_cell` tells whether some cell
/// of a column passes a test: `nodes` may hold names or counts, and `state` may be part of an address.
pub(super) fn read_header(
    header: &Row,
    any_cell: impl Fn(usize, fn(&str) -> bool) -> bool,
    location: Location,
    defs: &mut Definitions,
) -> Vec<Column> {
    let titles: Vec<_> = header.cells().take(header.width()).collect();
    let is_among = |index: usize, headers: &[&str]| headers.contains(&&*words(titles[index]));
    let is_count = |index| {
        is_among(index, &COUNT_HEADERS) && any_cell(index, |cell| cell.parse::<u32>().is_ok())
    };
    let is_state = |index| {
        is_among(index, &STATE_HEADERS) && any_cell(index, |cell| state::parse(cell).is_some())
    };
    let resource_of = |title| match resource(title)? {
        Ok(Column::Resource { resource, .. }) => Some(resource),
        _ => None,
    };
    let own_words = titles.iter().filter(|title| !is_synonym(title));
    let given: Vec<_> = own_words.filter_map(|title| resource_of(title)).collect();
    let has_gpus = titles.iter().any(|title| resource_of(title) == Some(ResourceName::gpu()));
    let resource = |title| match resource(title)? {
        Ok(Column::Resource { resource, .. }) if is_synonym(title) && given.contains(&resource) => {
            None
        }
        Err(_) if is_synonym(title) => None,
        column => Some(column),
    };
    let named =
        NAME_HEADERS.iter().find_map(|name| titles.iter().position(|title| words(title) == *name));
    let first = (0..titles.len()).find(|&index| !titles[index].is_empty() && !is_count(index));
    // Counted rows need no names.
    let is_counted = (0..titles.len()).any(is_count);
    let name = named.or(first.filter(|&index| !is_counted || resource(titles[index]).is_none()));

    let mut meanings = HashMap::new();
    let mut columns = Vec::new();
    for (index, &title) in titles.iter().enumerate() {
        let column = match (resource(title), name == Some(index)) {
            (Some(_), true) => Err(HeaderError::NoNameColumn),
            (Some(column), false) => column,
            (None, true) if is_counted && named.is_none() => label_key(title).map(Column::Type),
            (None, true) => Ok(Column::Name),
            (None, false) if is_count(index) => Ok(Column::Count),
            (None, false) if is_state(index) => label_key(title).map(Column::State),
            (None, false) if words(title) == "gres" && !has_gpus => {
                label_key(title).map(Column::Gres)
            }
            (None, false) if title.is_empty() => Ok(Column::Untitled),
            (None, false) => label_key(title).map(Column::Label),
        };
        let column = column.and_then(|column| {
            let meaning = match &column {
                Column::Resource { resource, .. } => format!("the resource {resource}"),
                Column::Label(key) | Column::Type(key) | Column::State(key) | Column::Gres(key) => {
                    format!("the label {key}")
                }
                Column::Count => "the number of nodes".into(),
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
    columns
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
            assert_eq!(label_key(title), Ok(key.parse().unwrap()));
        }
    }
}
