//! What can be wrong with an object, and the list in which conversion collects that.

use allot_formats::taint::TaintError;
use allot_model::format::excerpt;
use allot_model::{NameError, QuantityError};

use super::kind::ObjectKind;

/// One reason why an object cannot be converted.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ConvertError {
    #[error("a {0} has no `metadata.name`")]
    NoName(ObjectKind),
    #[error("{kind} `{name}`: {source}")]
    Field { kind: ObjectKind, name: String, source: FieldError },
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{field}: {source}")]
pub struct FieldError {
    field: String,
    source: InvalidValue,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InvalidValue {
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Quantity(#[from] QuantityError),
    #[error(transparent)]
    Taint(#[from] TaintError),
    /// Stands in for the JSON parser's message, which would quote a value that may be secret.
    #[error("a field has the wrong type")]
    WrongType,
    #[error("a pod needs at least one container")]
    NoContainers,
    #[error("a required affinity needs at least one term")]
    NoAffinityTerms,
    #[error("use `metadata.name` with In or NotIn and one value")]
    MatchFields,
    #[error("{operator} needs one value, an integer")]
    NotOneInteger { operator: String },
    #[error("{operator} needs at least one value")]
    NoValues { operator: String },
    #[error("`{}` is not one of In, NotIn, Exists, DoesNotExist, Gt, Lt", excerpt(.0))]
    UnknownOperator(String),
    #[error("`{}` is not a number of pods, from 1 up", excerpt(.0))]
    NotPodCount(String),
    #[error("`{}` is neither true nor false", excerpt(.0))]
    NotBoolean(String),
    #[error("give a number of pods, or a percentage up to 100%")]
    NotCountOrPercent,
}

/// The errors in one object. Conversion goes on past an error, so that all are found.
#[derive(Default)]
pub struct FieldErrors(pub Vec<FieldError>);

impl FieldErrors {
    pub fn add(&mut self, field: &str, error: impl Into<InvalidValue>) {
        self.0.push(FieldError { field: excerpt(field), source: error.into() });
    }

    /// Returns the value of `result`, or records its error against `field`.
    pub fn check<T>(
        &mut self,
        field: &str,
        result: Result<T, impl Into<InvalidValue>>,
    ) -> Option<T> {
        result.map_err(|error| self.add(field, error)).ok()
    }

    pub fn first_message(&self) -> Option<String> {
        self.0.first().map(ToString::to_string)
    }
}
