//! Parses the fields of a submitted form, and collects an error for each invalid one.

use allot_model::format::{excerpt, integer};
use allot_model::typed_amount::without_separators;
use allot_model::{NameError, QuantityError};
use allot_service::fit_and_what_if::cluster_gpu;

use crate::prelude::*;

const MAX_TEXT_BYTES: usize = 253;

/// Why the text of a field is not valid. The message is shown under the field.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("it may be at most {MAX_TEXT_BYTES} bytes long")]
    TooLong,
    #[error("`{}` is not a whole number from 1 to {}", excerpt(text), integer((*max).into()))]
    CountOutOfRange { text: String, max: u32 },
    #[error("`{}` is not a 32-bit integer", excerpt(.0))]
    NotAnInteger(String),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    UnknownPartition(#[from] QueryError),

    #[error("no node has `{}`{}", excerpt(name), did_you_mean(nearest.as_deref()))]
    UnknownResource { name: String, nearest: Option<String> },
    #[error("`{}` is not a resource with its amount, such as cpu=2", excerpt(.0))]
    MissingAmount(String),
    #[error(transparent)]
    Quantity(#[from] QuantityError),
    #[error("`{0}` is given twice")]
    DuplicateResource(ResourceName),
    #[error("a task must ask for something")]
    EmptyRequest,
}

fn did_you_mean(nearest: Option<&str>) -> String {
    nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// A form that is being parsed, with the errors found so far.
pub struct FormReader<'a> {
    pub values: &'a Params,
    pub errors: Vec<FieldError>,
}

impl<'a> FormReader<'a> {
    pub fn new(values: &'a Params) -> Self {
        Self { values, errors: Vec::new() }
    }

    /// Parses a field. `None` if it is blank, or if it is invalid, which is recorded in `errors`.
    pub fn read<T, E: ToString>(
        &mut self,
        field: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let text = self.values.get(field).map(str::trim).filter(|text| !text.is_empty())?;
        parse(text).map_err(|cause| self.errors.push(field_error(field, cause))).ok()
    }

    /// Like [`Self::read`], but a blank field is an error too.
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

/// An error of `field`, with `cause` capitalised and ended as a sentence.
pub fn field_error(field: &str, cause: impl ToString) -> FieldError {
    let mut cause = sentence(&cause.to_string());
    if let Some(first) = cause.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    FieldError { field: field.into(), cause }
}

/// Free text that is short enough to show.
pub fn short_text(text: &str) -> Result<String, ValueError> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(ValueError::TooLong);
    }
    Ok(text.into())
}

pub fn comma_separated(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub fn partition(text: &str, cluster: &Cluster) -> Result<PartitionName, ValueError> {
    let name = text.parse::<PartitionName>()?;
    query::partition(cluster, Some(&name))?;
    Ok(name)
}

/// The resources that any node has, ready or not, most prominent first.
pub fn known_resources(cluster: &Cluster) -> Vec<ResourceName> {
    let whole = query::partitions(cluster, Paging::first(0)).cluster;
    sum_resources([&whole.capacity, &whole.not_ready.capacity]).present()
}

/// Parses a resource's name, where `gpu` stands for the cluster's own GPU resource. A task that
/// asked for a misspelt resource would wait for ever, so a name that is not `known` is refused,
/// unless the cluster has no nodes yet.
pub fn resource(text: &str, known: &[ResourceName]) -> Result<ResourceName, ValueError> {
    let named = known.iter().find(|name| name.as_str() == text);
    let gpu = if text.eq_ignore_ascii_case("gpu") { cluster_gpu(known) } else { None };
    match named.or(gpu) {
        Some(name) => Ok(name.clone()),
        None if known.is_empty() => Ok(text.parse()?),
        None => {
            let nearest = allot_core::nearest(text, known.iter().map(ResourceName::as_str));
            Err(ValueError::UnknownResource { name: text.into(), nearest: nearest.map(Into::into) })
        }
    }
}

/// Parses a whole number from 1 to `max`.
pub fn count(text: &str, max: u32) -> Result<u32, ValueError> {
    let count = without_separators(text).parse().ok().filter(|count| (1..=max).contains(count));
    count.ok_or_else(|| ValueError::CountOutOfRange { text: text.into(), max })
}
