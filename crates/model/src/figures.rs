//! Usage from a source that gives sums, but not the tasks behind them.

use std::collections::BTreeMap;

use crate::{PartitionName, QueuePath, Resources};

/// Sums that are added to those of the cluster's tasks.
#[derive(Clone, Debug, PartialEq, Default)]
pub struct Figures {
    /// The load on nodes.
    pub nodes: Vec<NodeFigures>,
    /// The usage of leaf queues. Their ancestors' follows from it.
    pub queues: Vec<QueueFigures>,
    /// The size and load of partitions whose nodes the source does not list.
    pub partitions: Vec<PartitionFigures>,
    /// Each user's part of the leaf queues' usage.
    pub users: Vec<UserFigures>,
    /// The groups that each user is in.
    pub groups: BTreeMap<String, Vec<String>>,
}

/// What one user holds of one queue on one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct UserFigures {
    /// The queue.
    pub path: QueuePath,
    /// The partition.
    pub partition: PartitionName,
    /// The user.
    pub user: String,
    /// A part of what the queue uses.
    pub used: Resources,
    /// What the user's drivers hold, or have been admitted to.
    pub drivers: Resources,
}

/// The load on one node.
#[derive(Clone, Debug, PartialEq, Default)]
pub struct NodeFigures {
    /// The node's name.
    pub name: String,
    /// What the cluster's queues use of it.
    pub used: Resources,
    /// What other schedulers use of it, beside `used`.
    pub foreign: Resources,
    /// Room held on it for work that waits, beside `used`.
    pub reserved: Resources,
    /// How many tasks make up `used`.
    pub tasks: u64,
}

/// Ready capacity that is on no listed node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionFigures {
    /// The partition.
    pub name: PartitionName,
    /// Its size.
    pub capacity: Resources,
    /// What is used of it.
    pub used: Resources,
    /// Room held on it for work that waits, beside `used`.
    pub reserved: Resources,
}

/// The usage of one queue on one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueFigures {
    /// The queue.
    pub path: QueuePath,
    /// The partition.
    pub partition: PartitionName,
    /// What it uses.
    pub used: Resources,
    /// The part of `used` that it borrows.
    pub borrowed: Resources,
    /// Room held for it, beside `used`.
    pub reserved: Resources,
    /// What it waits for.
    pub pending: Resources,
    /// How many tasks make up `pending`, as far as the source says.
    pub pending_tasks: u64,
}
