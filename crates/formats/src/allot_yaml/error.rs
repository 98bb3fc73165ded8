//! What can be wrong with one value of an allot.yaml.

use allot_model::format::excerpt;
use allot_model::{NameError, QuotaError};

use crate::duration::DurationError;
use crate::syntax::TypeMismatch;
use crate::taint::TaintError;

/// Each message is shown after the key of the value.
#[derive(Debug, thiserror::Error)]
pub(super) enum ValueError {
    #[error(transparent)]
    Mismatch(#[from] TypeMismatch),
    #[error(transparent)]
    Duration(#[from] DurationError),
    #[error(transparent)]
    Taint(#[from] TaintError),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Quota(#[from] QuotaError),
    #[error("{0}; `never` turns it off")]
    Delay(DurationError),
    #[error("it would run out at once; give a time such as 30s")]
    ZeroLease,
    #[error("`{}` is not a percentage such as 10%", excerpt(.0))]
    NotPercentage(String),
    #[error("`{}` is not a number above 0, or `unlimited`", excerpt(.0))]
    NotPositive(String),
    #[error("`{}` has braces with no name, or that do not pair; write {{user}} or {{TAG}}", excerpt(.0))]
    BadPlaceholder(String),
    #[error("`{}` is not a path such as root.users.{{user}}", excerpt(.0))]
    NotQueuePattern(String),
    #[error("to configure `root`, put every other queue under it")]
    RootHasSiblings,
}
