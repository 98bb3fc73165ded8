//! Parses the fields of a submitted form, and collects an error for each invalid one.

use allot_core::{Cluster, query};
use allot_model::format::excerpt;
use allot_model::query::Window;
use allot_model::{Params, PartitionName, ResourceName};

use crate::components::form::FieldError;

const MAX_TEXT_BYTES: usize = 253;

/// A form that is being read, with the faults found so far.
pub struct FormReader<'a> {
    pub values: &'a Params,
    pub errors: Vec<FieldError>,
}

impl FormReader<'_> {
    /// `None` if the field is blank or faulty.
    pub fn read<T, E: ToString>(
        &mut self,
        field: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let text = self.values.get(field).map(str::trim).filter(|text| !text.is_empty())?;
        parse(text).map_err(|cause| self.errors.push(field_error(field, cause))).ok()
    }

    /// The same for a field that must not be blank.
    pub fn require<T, E: ToString>(
        &mut self,
        field: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        if self.values.get(field).is_none_or(|text| text.trim().is_empty()) {
            self.errors.push(field_error(field, "this is needed"));
        }
        self.read(field, parse)
    }
}

/// `cause` as a sentence.
pub fn field_error(field: &str, cause: impl ToString) -> FieldError {
    let mut cause = cause.to_string();
    if let Some(first) = cause.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if !cause.ends_with(['.', '?']) {
        cause.push('.');
    }
    FieldError { field: field.into(), cause }
}

/// Free text that is short enough to show.
pub fn short_text(text: &str) -> Result<String, String> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(format!("it may be at most {MAX_TEXT_BYTES} bytes long"));
    }
    Ok(text.into())
}

pub fn comma_separated(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub fn partition(text: &str, cluster: &Cluster) -> Result<PartitionName, String> {
    let name = text.parse::<PartitionName>().map_err(|error| error.to_string())?;
    query::partition(cluster, Some(&name)).map_err(|error| error.to_string())?;
    Ok(name)
}

/// Those of nodes in any state, most prominent first.
pub fn known_resources(cluster: &Cluster) -> Vec<ResourceName> {
    let whole = query::partitions(cluster, Window::first(0)).cluster;
    let mut capacity = whole.capacity;
    capacity.add(&whole.not_ready.capacity);
    capacity.present()
}

/// The resource called `text`, where `gpu` stands for the cluster's own. A task that asked for a
/// misspelt one would wait for ever, so only a cluster with no nodes yet takes any name.
pub fn resource(text: &str, known: &[ResourceName]) -> Result<ResourceName, String> {
    let named = known.iter().find(|name| name.as_str() == text);
    let gpu = || known.iter().find(|name| name.is_gpu() && text.eq_ignore_ascii_case("gpu"));
    match named.or_else(gpu) {
        Some(name) => Ok(name.clone()),
        None if known.is_empty() => text.parse::<ResourceName>().map_err(|error| error.to_string()),
        None => {
            let nearest = allot_core::nearest(text, known.iter().map(ResourceName::as_str));
            let advice = nearest.map(|name| format!("; did you mean `{name}`?"));
            Err(format!("no node has `{}`{}", excerpt(text), advice.unwrap_or_default()))
        }
    }
}
