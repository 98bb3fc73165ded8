//! Partitions, nodes, and usage that is known only as sums, as the export stores them.

use std::collections::BTreeMap;

use allot_model::{Labels, NodeState, PartitionName, QueuePath, Taint, spec};

use super::affinity::InterTaskRules;
use super::policy::PartitionPolicy;
use super::values::{Amounts, List, Maybe, Selector, mirror};

mirror!(Partition of spec::PartitionSpec {
    name: PartitionName,
    exclusive: bool;
    selector: Maybe<Selector>,
    policy: PartitionPolicy,
});

mirror!(Node of spec::NodeSpec {
    name: String,
    resources: Amounts;
    labels: Labels,
    taints: Vec<Taint>,
    state: NodeState,
    partition: Option<PartitionName>,
});

mirror!(ReportedUsage of spec::ReportedUsage {;
    nodes: List<ReportedNode>,
    queues: List<ReportedQueue>,
    partitions: List<ReportedPartition>,
    users: List<ReportedUser>,
    groups: BTreeMap<String, Vec<String>>,
});

mirror!(ReportedNode of spec::ReportedNode {
    name: String;
    used: Amounts,
    foreign: Amounts,
    foreign_rules: List<InterTaskRules>,
    reserved: Amounts,
    tasks: u64,
    is_retired: bool,
});

mirror!(ReportedQueue of spec::ReportedQueue {
    path: QueuePath,
    partition: PartitionName;
    used: Amounts,
    borrowed: Amounts,
    reserved: Amounts,
    pending: Amounts,
    pending_tasks: u64,
});

mirror!(ReportedUser of spec::ReportedUser {
    path: QueuePath,
    partition: PartitionName,
    user: String;
    used: Amounts,
    drivers: Amounts,
});

mirror!(ReportedPartition of spec::ReportedPartition {
    name: PartitionName;
    capacity: Amounts,
    used: Amounts,
    reserved: Amounts,
});
