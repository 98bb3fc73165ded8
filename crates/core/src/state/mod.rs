//! The data of one cluster, with its indexes, and the changes that keep the two in step.
//!
//! Nothing here decides what starts or explains why not. [`Cluster`] holds all the rest.

mod affinity;
mod apps;
mod backlog;
mod block_reason;
mod cluster;
mod creations;
mod demand;
mod error;
pub(crate) mod events;
mod ids;
mod inverted_index;
mod limits;
mod nodes;
mod packed_amounts;
mod partitions;
mod pools;
mod queue_rules;
mod queues;
pub(crate) mod ratio;
mod resources;
pub(crate) mod selector_overlap;
mod spec_issue;
mod text_index;
mod usage;

use imbl::ordmap::DiffItem;

pub(crate) use self::affinity::{AffinityIndex, AffinityRule, Exclusions, LastExclusions};
pub(crate) use self::apps::{
    App, AppMeta, AppOptions, Apps, NameInApp, Placement, Reservation, Task, TaskGroup, TaskNames,
    TaskShape, Tasks,
};
pub(crate) use self::backlog::{Backlog, CompetingUsers, WakeOn};
pub(crate) use self::block_reason::BlockReason;
pub use self::cluster::{
    AppConflict, AppError, AppRecord, Cluster, Counters, Delta, Revision, TaskRecord, Unsatisfiable,
};
pub(crate) use self::cluster::{FoundApp, FoundTask, Mode, NewTask, QueryResult, StopOutcome};
pub(crate) use self::creations::{Creations, GroupCreation, QuotaCounter, Refusal};
pub(crate) use self::demand::{DemandClass, DemandClasses, DemandId, NodeNeed, SuitedPartitions};
pub use self::error::TooManyResources;
pub(crate) use self::error::{
    InvalidName, PartitionError, QueueError, ReportedUsageError, SubmitError,
};
pub(crate) use self::events::{EventBody, EventLog, EventText, LogEntry, TaskAction, TaskEvent};
pub use self::ids::ClusterTime;
pub(crate) use self::ids::{
    AppId, GroupId, NodeId, PartitionId, QueueId, ResourceId, Scope, TaskId,
};
pub(crate) use self::inverted_index::InvertedIndex;
pub(crate) use self::limits::{OwnMax, ResolvedLimits, ScopedLimits};
pub(crate) use self::nodes::{
    Allocations, KeyIndex, LabelIndex, LabelValue, LoadIndex, Node, NodeAggregate, NodeTotals,
    Nodes, ResourceUse, TotalsByScope, TotalsByState,
};
pub(crate) use self::partitions::{EffectivePolicy, PartitionMatch, Partitions};
pub use self::queue_rules::{
    QueueChoice, QueueFinder, Submission, Untold, groups_of, queues_to_make, resolves_groups,
};
pub(crate) use self::queues::{Queue, QueueTree};
pub(crate) use self::resources::{Amounts, ResourceCatalog, Sign, whole_unit};
pub(crate) use self::spec_issue::hint;
pub use self::spec_issue::{IssueSubject, SpecIssue, join_messages, nearest};
pub(crate) use self::text_index::{Closeness, Needle, TextIndex, TextMatch};
pub(crate) use self::usage::{ChargeKey, PendingPartitions, QueueUsage, Usage, UsageTable};

/// The key of a difference between two maps, with its earlier and its later value.
fn diff_sides<'a, K, V>(item: DiffItem<'a, 'a, K, V>) -> (&'a K, Option<&'a V>, Option<&'a V>) {
    match item {
        DiffItem::Add(key, new) => (key, None, Some(new)),
        DiffItem::Update { old: (key, old), new: (_, new) } => (key, Some(old), Some(new)),
        DiffItem::Remove(key, old) => (key, Some(old), None),
    }
}
