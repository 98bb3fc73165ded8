//! Partitions, nodes, and usage that is known only as sums, as the export stores them.

use std::collections::BTreeMap;

use allot_model::{Labels, NodeState, PartitionName, QueuePath, Taint, spec};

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

mirror!(Figures of spec::Figures {;
    nodes: List<NodeFigures>,
    queues: List<QueueFigures>,
    partitions: List<PartitionFigures>,
    users: List<UserFigures>,
    groups: BTreeMap<String, Vec<String>>,
});

mirror!(NodeFigures of spec::NodeFigures {
    name: String;
    used: Amounts,
    foreign: Amounts,
    reserved: Amounts,
    tasks: u64,
});

mirror!(QueueFigures of spec::QueueFigures {
    path: QueuePath,
    partition: PartitionName;
    used: Amounts,
    borrowed: Amounts,
    reserved: Amounts,
    pending: Amounts,
    pending_tasks: u64,
});

mirror!(UserFigures of spec::UserFigures {
    path: QueuePath,
    partition: PartitionName,
    user: String;
    used: Amounts,
    drivers: Amounts,
});

mirror!(PartitionFigures of spec::PartitionFigures {
    name: PartitionName;
    capacity: Amounts,
    used: Amounts,
    reserved: Amounts,
});
