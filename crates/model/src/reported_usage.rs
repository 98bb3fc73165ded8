//! Usage from a source that gives sums, but not the tasks behind them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::affinity::InterTaskRules;
use crate::{PartitionName, QueuePath, Resources};

/// Usage totals, which are added to the usage of the cluster's known tasks.
#[derive(Clone, Debug, PartialEq, Default)]
pub struct ReportedUsage {
    pub nodes: Vec<ReportedNode>,
    /// Leaf queues only; their ancestors' usage is derived.
    pub queues: Vec<ReportedQueue>,
    /// The size and load of partitions whose nodes the source does not list.
    pub partitions: Vec<ReportedPartition>,
    /// Each user's part of the leaf queues' usage.
    pub users: Vec<ReportedUser>,
    /// The groups that each user is in.
    pub groups: BTreeMap<String, Vec<String>>,
}

/// One user's part of a queue's usage on one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct ReportedUser {
    pub path: QueuePath,
    pub partition: PartitionName,
    pub user: String,
    pub used: Resources,
    /// What the user's drivers hold, including admitted drivers that have not started.
    pub drivers: Resources,
}

#[derive(Clone, Debug, PartialEq, Default)]
pub struct ReportedNode {
    pub name: String,
    /// Used by the cluster's queues.
    pub used: Resources,
    /// Used by other schedulers; not part of `used`.
    pub foreign: Resources,
    /// The labels, ports and rules of other schedulers' tasks.
    pub foreign_rules: Vec<Arc<InterTaskRules>>,
    /// Reserved for waiting work; not part of `used`.
    pub reserved: Resources,
    /// How many tasks make up `used`.
    pub tasks: u64,
    /// Whether it is down because it was taken out of service on purpose.
    pub is_retired: bool,
}

/// Ready capacity that is on no listed node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportedPartition {
    pub name: PartitionName,
    pub capacity: Resources,
    pub used: Resources,
    /// Reserved for waiting work; not part of `used`.
    pub reserved: Resources,
}

/// The usage of one queue on one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct ReportedQueue {
    pub path: QueuePath,
    pub partition: PartitionName,
    pub used: Resources,
    /// The part of `used` that is borrowed from a shared partition.
    pub borrowed: Resources,
    /// Reserved for the queue's waiting work; not part of `used`.
    pub reserved: Resources,
    pub pending: Resources,
    /// How many tasks make up `pending`, as far as the source says.
    pub pending_tasks: u64,
}
