//! Reports on nodes.

use std::collections::BTreeMap;

use super::{OverriddenFields, ReservationRow, TaskList, UsageBar};
use crate::{LabelKey, NodeState, PartitionName, QueuePath, ResourceName, Resources, Taint};

reports! {
    /// Some of the nodes that match, with totals for all of them.
    pub struct NodeList {
        /// How many nodes match, in any state.
        pub total: u64,
        /// The allocatable resources of the ready ones.
        pub capacity: Resources,
        /// What is requested of the ready ones.
        pub used: Resources,
        /// The free resources of the ready ones. An overcommitted node counts as 0, not as
        /// negative.
        pub free: Resources,
        /// Room held on the ready ones for work that waits.
        #[serde(default)]
        pub reserved: Resources,
        /// The part of `free` that may be reserved: the source gives only a partition's sum, and
        /// these are not all of its nodes.
        #[serde(default)]
        pub maybe_reserved: Resources,
        /// The matching nodes that are cordoned or down.
        pub not_ready: NotReady,
        /// With a `queue` filter, what that queue requests of the ready ones.
        #[serde(default)]
        pub queue_used: Option<Resources>,
        /// The requested page of rows.
        pub items: Vec<NodeRow>,
    }

    /// Nodes that are cordoned or down, summed apart from the ready ones.
    pub struct NotReady {
        /// How many are cordoned.
        pub cordoned: u64,
        /// How many are down.
        pub down: u64,
        /// Their allocatable resources.
        pub capacity: Resources,
        /// What is requested of them.
        pub used: Resources,
    }

    /// One node.
    pub struct NodeRow {
        /// Its name.
        pub name: String,
        /// The partition that it is in.
        pub partition: PartitionName,
        /// Whether it takes work.
        pub state: NodeState,
        /// Its labels.
        pub labels: BTreeMap<LabelKey, String>,
        /// Its taints.
        pub taints: Vec<Taint>,
        /// Its allocatable resources.
        pub capacity: Resources,
        /// What is requested of it.
        pub used: Resources,
        /// The part of `used` that other schedulers placed, which no queue is charged for.
        pub foreign: Resources,
        /// Resources reserved for waiting work.
        pub reserved: Resources,
        /// The room left on it.
        pub free: Resources,
        /// How many known tasks run on it.
        pub tasks: u64,
        /// With a `queue` filter, the part of `used` that is that queue's.
        #[serde(default)]
        pub queue_used: Option<Resources>,
    }

    /// One node, with what runs on it.
    pub struct NodeDetail {
        /// The node.
        pub node: NodeRow,
        /// Why it is in its partition, as a phrase.
        pub partition_reason: String,
        /// The queues with work on it, the largest share first; `null` if the source does not say.
        pub queues: Option<Vec<QueueUse>>,
        /// The waiting work for which Allot holds room on it.
        pub reservation: Option<ReservationRow>,
        /// Its tasks.
        pub tasks: TaskList,
        /// What admins have set on it, if anything.
        #[serde(default)]
        pub admin: Option<OverriddenFields>,
    }

    /// What one leaf queue uses of some nodes.
    pub struct QueueUse {
        /// The queue.
        pub queue: QueuePath,
        /// What its tasks request there.
        pub used: Resources,
    }
}

impl NodeList {
    pub fn gauge(&self, resource: &ResourceName) -> UsageBar {
        let plain = UsageBar::of(resource, &self.used, &self.capacity);
        UsageBar { reserved: self.reserved.get(resource), ..plain }
    }
}

impl NodeRow {
    pub fn gauge(&self, resource: &ResourceName) -> UsageBar {
        let plain = UsageBar::of(resource, &self.used, &self.capacity);
        UsageBar { one_node: true, reserved: self.reserved.get(resource), ..plain }
    }
}

impl NotReady {
    pub fn nodes(&self) -> u64 {
        self.cordoned + self.down
    }
}
