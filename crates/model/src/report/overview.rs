//! Reports on partitions and on the cluster as a whole.

use super::{AppCounts, NotReady};
use crate::{NodeState, PartitionName, QueuePath, ResourceName, Resources, Selector};

reports! {
    /// Where the figures come from.
    #[derive(Default)]
    #[cfg_attr(feature = "openapi", schema(as = Source))]
    pub struct SourceStatus {
        /// The cluster's name, as the `cluster` parameter takes it.
        pub name: String,
        /// What was read, in a few words: `demo`, a file's name, or `3 files`.
        pub description: String,
        /// Whether the figures change while Allot runs.
        pub live: bool,
        /// What a reader should know about the input, a sentence each.
        pub notes: Vec<String>,
        /// The release of the system that was read, if it says.
        pub version: Option<String>,
        /// When the figures were last known to be current, in seconds since 1970; `null` for a
        /// file that does not say, and before the first reading.
        pub read_at: Option<u64>,
        /// Seconds since `readAt`.
        pub age_seconds: Option<u64>,
        /// Why the latest attempt to read the source failed; `null` if it succeeded.
        pub stale: Option<String>,
    }

    /// Every cluster that one server shows.
    pub struct ClusterList {
        /// How many there are.
        pub total: u64,
        /// All of them, in the order given. The first is the one shown when none is named.
        pub items: Vec<ClusterRow>,
    }

    /// One cluster at a glance.
    pub struct ClusterRow {
        /// Where its figures come from, and how fresh they are.
        pub source: SourceStatus,
        /// Its size and use; `null` before the first reading.
        pub totals: Option<PartitionRow>,
        /// Its applications by state; `null` before the first reading.
        pub apps: Option<AppCounts>,
    }

    /// Partitions: `default`, the configured ones in order, then those made by a label.
    pub struct PartitionList {
        /// How many there are.
        pub total: u64,
        /// All of them together.
        pub cluster: PartitionRow,
        /// The requested page of rows.
        pub items: Vec<PartitionRow>,
    }

    /// One partition, or the whole cluster.
    pub struct PartitionRow {
        /// Its name; `null` is the whole cluster.
        pub name: Option<PartitionName>,
        /// The selector that defines it.
        pub selector: Option<Selector>,
        /// Whether it is configured with `exclusive: false`.
        pub shared: bool,
        /// How Allot's scheduler places work on it; `null` if another scheduler owns it.
        pub placing: Option<PlacementSettings>,
        /// How many nodes it has, in any state.
        pub nodes: u64,
        /// The allocatable resources of the ready ones.
        pub capacity: Resources,
        /// What is requested of the ready ones.
        pub used: Resources,
        /// The part of `used` that other schedulers placed.
        pub foreign: Resources,
        /// Room held on the ready ones for work that waits.
        pub reserved: Resources,
        /// The room left on the ready ones.
        pub free: Resources,
        /// Its nodes that are cordoned or down.
        pub not_ready: NotReady,
        /// What waiting tasks ask for. A partition counts those that one of its ready nodes could
        /// take if it were empty, and none that is held or that a quota has refused.
        pub pending: Resources,
        /// How many such tasks there are.
        pub pending_tasks: u64,
    }

    /// How work is placed on a partition.
    #[cfg_attr(feature = "openapi", schema(as = Placing))]
    pub struct PlacementSettings {
        /// How a node is chosen among those where a task fits.
        pub packing: crate::policy::NodeScoring,
        /// Whether work keeps off accelerators that it does not ask for, while others have room.
        pub spare_accelerators: bool,
        /// Seconds that a task waits before it may reserve nodes; `null` is never.
        pub reserve_after_seconds: Option<u64>,
        /// Seconds that a task waits before it may preempt; `null` is never.
        pub preempt_after_seconds: Option<u64>,
    }

    /// The state of the cluster at a glance.
    pub struct Overview {
        /// Its applications by state.
        pub apps: AppCounts,
        /// How many leaf queues it has.
        pub leaf_queues: u64,
        /// How many things need attention.
        pub total: u64,
        /// The most urgent of them, most urgent first.
        pub attention: Vec<Alert>,
    }

    /// Something that an operator may want to act on.
    #[cfg_attr(feature = "openapi", schema(as = Concern))]
    pub struct Alert {
        /// How urgent it is.
        pub severity: Severity,
        /// The problem in a few words.
        pub title: String,
        /// The figures behind it, in a sentence.
        pub detail: String,
        /// Where to see more.
        pub subject: AlertSubject,
    }

    /// How urgent an alert is.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Severity {
        /// Something is broken, or will not recover by itself.
        Critical,
        /// Work is held back.
        Warning,
        /// Worth knowing.
        Note,
    }

    /// What an alert is about.
    #[cfg_attr(feature = "openapi", schema(as = Subject))]
    pub enum AlertSubject {
        /// The nodes in a state.
        Nodes(NodeState),
        /// The applications in a state.
        Apps(super::AppState),
        /// A queue at a scope.
        Queue {
            /// The queue.
            path: QueuePath,
            /// The partition; `null` is across the cluster.
            partition: Option<PartitionName>,
            /// The resource in question.
            resource: Option<ResourceName>,
        },
        /// A partition.
        Partition {
            /// Its name.
            name: PartitionName,
            /// The resource in question.
            resource: Option<ResourceName>,
        },
    }
}

impl PartitionRow {
    /// The resource to show by default: [`Resources::signature`] for a named partition, and CPU for
    /// `default` and the whole cluster.
    pub fn signature(&self) -> Option<ResourceName> {
        match &self.name {
            Some(name) if !name.is_default() => self.capacity.signature(),
            _ => self.capacity.present().into_iter().next(),
        }
    }

    /// The use of `resource` here, with the demand that waits for it.
    pub fn gauge(&self, resource: &ResourceName) -> super::UsageBar {
        super::UsageBar {
            reserved: self.reserved.get(resource),
            pending: self.pending.get(resource),
            ..super::UsageBar::of(resource, &self.used, &self.capacity)
        }
    }
}
