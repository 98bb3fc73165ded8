//! Why a change to the state is refused.
//!
//! Each message lacks its subject: `IssueSubject::issue` puts the name of the queue, node or
//! application before it.

use crate::prelude::*;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("takes the cluster past {} kinds of resource", ResourceCatalog::MAX_LEN)]
pub struct TooManyResources;

/// Why a partition cannot be found or made.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PartitionError {
    #[error("names partition `{}`, which does not exist{hint}", excerpt(name.as_str()))]
    Unknown { name: PartitionName, hint: String },
    #[error("has more than {max} values of `{key}`, too many to partition by")]
    TooManyValues { key: String, max: usize },
    #[error("cannot name a partition after `{key}={}`", excerpt(value))]
    InvalidName { key: String, value: String },
}

/// Why a queue's settings cannot be put in force.
#[derive(Debug, thiserror::Error)]
pub(crate) enum QueueError {
    #[error(transparent)]
    Partition(#[from] PartitionError),
    #[error(transparent)]
    Resources(#[from] TooManyResources),
    #[error("is defined twice")]
    Duplicate,
    #[error("comes before its parent `{0}`")]
    MissingParent(QueuePath),
    #[error("is given access to `{0}`, which its parent may not use")]
    AccessBeyondParent(PartitionName),
    #[error("has a quota on `{0}` but no access to it; add it to `access`")]
    QuotaWithoutAccess(PartitionName),
    #[error("has `{0}` as its default partition but no access to it; add it to `access`")]
    DefaultWithoutAccess(PartitionName),
    #[error("cannot be given a guarantee: it has all the ready capacity")]
    RootGuarantee,
    #[error("has a template that {0}")]
    Template(Box<Self>),
    #[error("has children, and only a leaf can be replaced")]
    NotALeaf,
    #[error("would go below a queue that has applications")]
    ParentInUse,
    #[error("has applications, so its first or last limit on users cannot change")]
    UserLimitsInUse,
}

/// Why an application cannot be recorded at all, even as rejected.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SubmitError {
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Resources(#[from] TooManyResources),
    #[error("is given twice")]
    Duplicate,
    #[error("is one more than Allot can number")]
    OutOfIds,
    #[error("names no queue, and no placement rule gives it one")]
    NoQueue,
    #[error("names queue `{path}`, which does not exist{hint}")]
    UnknownQueue { path: QueuePath, hint: String },
    #[error("names queue `{0}`, which has children; work goes in a leaf")]
    ParentQueue(QueuePath),
    #[error("names queue `{0}`, which is a parent with no children; work goes in a leaf")]
    EmptyParent(QueuePath),
    #[error("names queue `{0}`, which is not a leaf; a queue `{0}.NAME` would be made on demand")]
    CreatingParent(QueuePath),
    #[error(
        "names queue `{0}`, which does not exist, and would be made as a parent; work goes in a leaf"
    )]
    ParentTemplate(QueuePath),
    #[error(
        "names queue `{path}`, which cannot be made: {parent} already has {} queues made on demand",
        integer(*max as u128)
    )]
    TooManyQueues { path: QueuePath, parent: QueuePath, max: usize },
    #[error("needs a queue that cannot be made: {}", .0.first().map_or("", |first| &first.message))]
    InvalidTemplate(Vec<SpecIssue>),
}

#[derive(Debug, thiserror::Error)]
#[error("needs a name of 1 to 1,024 characters, other than `.` and `..`")]
pub(crate) struct InvalidName;

/// Why usage that a source reports as sums cannot be charged.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReportedUsageError {
    #[error(transparent)]
    Partition(#[from] PartitionError),
    #[error(transparent)]
    Resources(#[from] TooManyResources),
    #[error("has figures but does not exist")]
    UnknownSubject,
    #[error("borrows more than it uses")]
    BorrowedExceedsUsed,
}
