//! Why a change was not made, and why a cluster could not be started.

use std::io;

use allot_core::{AppError, SpecIssue, join_messages};
use allot_formats::diagnostic::LoadError;
use allot_model::change::ChangeError;
use allot_model::format::{count, excerpt, integer};
use allot_model::query::QueryError;
use allot_model::{LabelKey, PartitionName, QueuePath};
use allot_shim::AdminChangeError;

use crate::StoreError;
use crate::admin::{abridge, list_some};
use crate::tokens::InvalidName;

pub type WriteResult<T = ()> = Result<T, WriteError>;

/// Why a change was not made. The variants are the classes that front ends treat differently.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The change names something that the cluster does not have.
    #[error(transparent)]
    Unknown(#[from] QueryError),
    #[error(transparent)]
    Conflict(#[from] ConflictError),
    #[error(transparent)]
    Refused(#[from] InvalidChange),
    #[error(transparent)]
    Forbidden(#[from] PermissionError),
    #[error(transparent)]
    Stale(#[from] StaleVersion),
    #[error("nothing was changed, since the store cannot be written: {0}")]
    Unsaved(StoreError),
    #[error("the store cannot be read: {0}")]
    Unread(StoreError),
    #[error("too many changes are waiting; try again shortly")]
    Busy,
    #[error("the scheduler has stopped; restart the server")]
    Stopped,
}

impl From<AppError> for WriteError {
    fn from(error: AppError) -> Self {
        match error {
            AppError::Unknown(error) => error.into(),
            AppError::Conflict(_) => ConflictError::Work(error).into(),
            AppError::Refused(_) => InvalidChange::Work(error).into(),
        }
    }
}

/// The change is well formed, but contradicts the cluster's present state.
#[derive(Debug, thiserror::Error)]
pub enum ConflictError {
    #[error(transparent)]
    Work(AppError),
    #[error("another application has the id `{}`", excerpt(.0))]
    AppIdTaken(String),
    #[error("partition `{0}` is there already, with other settings")]
    PartitionExists(PartitionName),
    #[error("partition `{}` is still named by {}: {}", .0, count(.1.len() as u64, "queue"), list_some(.1, 50))]
    PartitionInUse(PartitionName, Vec<QueuePath>),
    #[error(
        "Kubernetes has the nodes and the work of cluster `{cluster}`; use kubectl, or `allot run --image`"
    )]
    WorkIsInKubernetes { cluster: String },
    #[error("{0}")]
    Kubernetes(AdminChangeError),
}

/// The change is malformed, over a limit, or against a rule of the cluster.
#[derive(Debug, thiserror::Error)]
pub enum InvalidChange {
    #[error(transparent)]
    Work(AppError),
    /// The scheduler rejected the application, with this status message.
    #[error("{0}")]
    AppRejected(String),
    #[error("an application's id cannot be `.` or `..`")]
    DotAppId,
    #[error("`at` is for scenarios; an application is submitted when it is sent")]
    DelayedSubmission,
    #[error("`node` is for scenarios, since it passes every limit; choose nodes with `selector`")]
    PinnedTask,
    #[error("an application may have {} {noun} at most, not {}", integer((*max).into()), integer((*given).into()))]
    AppTooLarge { noun: &'static str, max: u64, given: u64 },
    #[error("{}", join_messages(.0))]
    Node(Vec<SpecIssue>),

    /// The edited cluster fails the core's validation.
    #[error("{}", abridge(.0.iter().map(|issue| issue.message.to_string()).collect()).join("; "))]
    Config(Vec<SpecIssue>),
    #[error("a batch may have {}", count(*.0 as u64, "edit"))]
    TooManyEdits(usize),
    #[error("a comment may have {} characters", integer(*.0 as u128))]
    CommentTooLong(usize),
    #[error("{0}")]
    File(LoadError),
    #[error("this cluster has no files that can be read again")]
    NoFiles,
    #[error("the server's files have no queue; one may be empty or cut off")]
    FilesHaveNoQueue,

    #[error("name at least one node")]
    NoNodeNamed,
    #[error("not registered: {}", list_some(.0, 3))]
    UnregisteredNodes(Vec<String>),
    #[error("no node matches `{}`", excerpt(.0))]
    NoNodeMatches(String),
    #[error("`{}` matches {}", excerpt(selector), count(*found as u64, "node"))]
    TooFewNodesMatch { selector: String, found: usize },
    #[error("admins may set things on {}", count(*.0, "node"))]
    TooManyOverrides(u64),
    #[error("give a label to set or to remove")]
    NoLabel,
    #[error("admins may set or remove {0} labels on one node")]
    TooManyLabels(usize),
    #[error("the label {0} is both set and removed")]
    LabelSetAndRemoved(LabelKey),
    #[error("the value of {key} must be one line of {} bytes at most", integer(*max as u128))]
    LabelValue { key: LabelKey, max: usize },

    #[error("partition `default` is always there")]
    AddDefaultPartition,
    #[error("partition `default` cannot be removed")]
    RemoveDefaultPartition,
    #[error("partition `{0}` comes from a label, and goes with it")]
    RemoveDerivedPartition(PartitionName),
    #[error("a cluster may have {}", count(*.0 as u64, "partition"))]
    TooManyPartitions(usize),

    #[error("queue `root` cannot be removed")]
    RemoveRootQueue,
    #[error(
        "queue `{0}` was made on demand or has been removed; give it settings of its own first"
    )]
    QueueNotConfigured(QueuePath),
    #[error("{0}")]
    QueueSetting(QueryError),
    #[error("`{}`: {}", excerpt(.0), .1)]
    MalformedChange(String, ChangeError),
    #[error("`{}`: this can only be tried; cordon the nodes", excerpt(.0))]
    DrainIsWhatIfOnly(String),
    #[error("`{}`: this can only be tried; nodes register themselves", excerpt(.0))]
    AddIsWhatIfOnly(String),

    #[error("user: {0}")]
    TokenUser(InvalidName),
    #[error("groups: `{}`: {}", excerpt(.0), .1)]
    TokenGroup(String, InvalidName),
    #[error("groups: there may be {0} at most")]
    TooManyGroups(usize),
    #[error("comment: it may have {0} characters at most")]
    TokenCommentTooLong(usize),
    #[error("a token's lifetime is from 1 second to 100 years")]
    TokenLifetime,
    #[error("there are {} tokens; revoke some first", integer(*.0 as u128))]
    TooManyTokens(usize),
    #[error("cannot make a secret: {0}")]
    NoRandomness(io::Error),
}

/// The caller's role allows this kind of change, but not this one.
#[derive(Debug, thiserror::Error)]
pub enum PermissionError {
    #[error("application `{}` is not yours, and `{}` is no admin", excerpt(app), excerpt(user))]
    NotAppOwner { app: String, user: String },
    /// `holder` is the queue that has the ACL: `queue` or an ancestor.
    #[error(
        "queue {queue} does not admit `{}`: {} lists neither them nor their groups",
        excerpt(user),
        acl_name(queue, holder)
    )]
    QueueAcl { queue: QueuePath, holder: QueuePath, user: String },
    #[error("that is not one of this server's tokens, or it has expired or been revoked")]
    WrongToken,
}

fn acl_name(queue: &QueuePath, holder: &QueuePath) -> String {
    if holder == queue { "its ACL".into() } else { format!("the ACL of {holder}") }
}

/// The batch was written for version `base`, and would undo a change that its author has not seen.
#[derive(Debug, thiserror::Error)]
pub enum StaleVersion {
    #[error("it was written for version {base}, but the latest is {latest}")]
    NoSuchBase { base: u64, latest: u64 },
    #[error(
        "{} changed after version {base}, which this was written for; the latest is {latest}, with changes by {}",
        list_some(subjects, 5),
        list_some(authors, 5)
    )]
    ChangedSince { base: u64, latest: u64, subjects: Vec<String>, authors: Vec<String> },
}

const RESTORE: &str = "It has not been changed; restore a backup into an empty folder";

pub type StartResult<T = ()> = Result<T, StartError>;

/// Why a cluster cannot be scheduled.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The server's files do not describe a valid cluster.
    #[error("{}", join_messages(.0))]
    Faulty(Vec<SpecIssue>),
    #[error("the store is damaged: {0}. {RESTORE}")]
    Unreadable(StoreError),
    /// The stored records do not describe a valid cluster.
    #[error("the store is damaged: {}. {RESTORE}", join_messages(.0))]
    Damaged(Vec<SpecIssue>),
    #[error("the files have changed, and cannot be applied to the stored cluster: {0}")]
    FilesConflict(#[from] WriteError),
    #[error("cannot write to the store: {0}")]
    Unsaved(#[from] StoreError),
    /// A thread could not be started.
    #[error(transparent)]
    System(#[from] io::Error),
}
