//! What can be wrong with the value of one key of a `capacity-scheduler.xml`.

use allot_formats::limits::LimitExceeded;
use allot_model::NameError;
use allot_model::format::excerpt;

use super::properties::MAX_EXPANSIONS;

pub(super) type SettingResult<T> = Result<T, SettingError>;

/// The rest of a sentence that starts with the key.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SettingError {
    #[error("uses `${{{}}}`, which this file does not define", excerpt(.0))]
    UndefinedVariable(String),
    #[error("is over 1 MiB once its variables are filled in")]
    ExpansionTooLarge,
    #[error("has variables that refer to each other, or more than {MAX_EXPANSIONS}")]
    TooManyVariables,
    #[error("is `{}`, not a number", excerpt(.0))]
    NotNumber(String),
    #[error("is `{}`, not a whole number", excerpt(.0))]
    NotInteger(String),
    #[error("is `{}`; YARN takes a percentage only without its sign", excerpt(.0))]
    PercentSign(String),
    #[error("has `{}`, which is not a percentage from 0 to 100, a weight from 0w to 10000w, or \
         amounts such as [memory=4096,vcores=4]", excerpt(.0))]
    NotCapacity(String),
    #[error("has `{}`, which is not a resource and its amount, such as memory=4Gi", excerpt(.0))]
    NotAmount(String),
    #[error("has `{}`, whose unit is none of YARN's, such as Mi or Gi", excerpt(.0))]
    UnknownUnit(String),
    #[error("has a space or a line break outside its brackets")]
    PaddedVector,
    #[error("has the priority `{}`, which is not a whole number", excerpt(.0))]
    NotPriority(String),
    #[error("has `{}`, which is not WORKFLOW:QUEUE:PRIORITY", excerpt(.0))]
    NotWorkflowMapping(String),
    #[error("is -1, which YARN refuses for a label; write 100")]
    UnlimitedOnLabel,
    #[error("is a weight; a max is a percentage or amounts")]
    WeightAsMax,
    #[error("is {0}")]
    TooManyQueues(#[from] LimitExceeded),
    #[error("is wrong: {0}")]
    QueueName(#[from] NameError),
}
