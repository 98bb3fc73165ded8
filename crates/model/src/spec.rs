//! A cluster as a source describes it. Foreign formats end in these types; the core starts here.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::admission::AdmissionRequest;
use crate::affinity::InterTaskRules;
use crate::disruption::OnDrain;
use crate::external_rules::ExternalRules;
use crate::owner::{
    Figure, QueueState, ReportedField, ReportedStats, SchedulerProfile, UnreportedWork,
};
use crate::policy::{PartitionPolicy, PlacementRule, QueuePolicy};
use crate::report::{AppState, Reason};
pub use crate::reported_usage::{
    ReportedNode, ReportedPartition, ReportedQueue, ReportedUsage, ReportedUser,
};
use crate::source_state::SourceState;
use crate::workload::{Hold, WaitingTask, Workload};
use crate::{
    LabelKey, Labels, NodeState, PartitionName, QueuePath, Quota, Resources, Selector, Taint,
    Toleration,
};

/// Everything needed to build a cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterSpec {
    pub config: Config,
    pub nodes: Vec<NodeSpec>,
    /// In order of submission.
    pub apps: Vec<AppSpec>,
    /// Usage that is known only as totals, in addition to that of `apps`.
    pub figures: ReportedUsage,
    pub source: SourceState,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub owner: SchedulerProfile,
    /// The configured partitions. Where selectors overlap, the first wins.
    pub partitions: Vec<PartitionSpec>,
    /// A label whose values each make a partition of the nodes that no configured one claims.
    pub partition_by: Option<LabelKey>,
    /// The labels that divide the nodes into pools, if neither of the above does. They are a way of
    /// reading a cluster, and are not saved with it.
    pub pool_labels: &'static [PoolLabel],
    /// The queues, each after its parent. `root` exists whether or not it is listed.
    pub queues: Vec<QueueSpec>,
    /// The defaults for what a partition's own policy leaves unset.
    pub policy: PartitionPolicy,
    pub placement: Vec<PlacementRule>,
}

/// A label that names the pool of the nodes that have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolLabel {
    /// The pool is named after the value of this key.
    Value(&'static str),
    /// The pool is named after what follows the slash in `key`. It counts only on a node that also
    /// has the key `on_nodes_with`.
    Role { key: &'static str, on_nodes_with: &'static str },
}

impl PoolLabel {
    pub fn key(&self) -> &'static str {
        let (Self::Value(key) | Self::Role { key, .. }) = *self;
        key
    }

    /// The first of `rules` that applies to a node with `labels`, with that label's key and value.
    pub fn find<'a>(rules: &[Self], labels: &'a Labels) -> Option<(Self, &'a LabelKey, &'a str)> {
        rules.iter().find_map(|&rule| {
            let (key, value) = labels.get_key_value(rule.key())?;
            let applies = match rule {
                Self::Value(_) => true,
                Self::Role { on_nodes_with, .. } => labels.contains_key(on_nodes_with),
            };
            applies.then_some((rule, key, value.as_str()))
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionSpec {
    pub name: PartitionName,
    /// The nodes that the partition claims; with `None` it has only those assigned to it.
    pub selector: Option<Selector>,
    /// False if it lends idle capacity to work in the `default` partition.
    pub exclusive: bool,
    pub policy: PartitionPolicy,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueueSpec {
    pub path: QueuePath,
    /// Across the cluster; `partitions` has the quotas on single partitions.
    pub quota: Quota,
    pub partitions: BTreeMap<PartitionName, Quota>,
    /// The partitions that it may use beside `default`; `None` means its parent's.
    pub access: Option<Vec<PartitionName>>,
    /// If set, the owner starts the queue's work only on these partitions and `default`, whatever
    /// `access` says: YARN gives a queue nothing on a label for which it has no capacity setting.
    pub capacity_on: Option<Vec<PartitionName>>,
    /// Where tasks that name no partition go; empty means its parent's choice.
    pub default_partitions: Vec<PartitionName>,
    /// The most applications that may run in it at once.
    pub max_applications: Option<u32>,
    pub preemptible: bool,
    pub policy: QueuePolicy,
    /// True if nobody configured it: it was made for a namespace, or on demand.
    pub automatic: bool,
    pub accounting: QuotaAccounting,
    pub rules: ExternalRules,
    /// What the source says of this queue that Allot does not model, a sentence each.
    pub notes: Vec<String>,
    pub state: QueueState,
    /// What the owner reports for the queue across the cluster.
    pub owner: ReportedStats,
    /// What the owner reports for the queue on single partitions.
    pub owner_by_partition: BTreeMap<PartitionName, ReportedStats>,
    /// The figures that the source omits for the queue or for one below it, by partition.
    pub unreported: BTreeMap<PartitionName, Vec<Figure>>,
}

impl QueueSpec {
    pub fn new(path: QueuePath) -> Self {
        Self {
            path,
            quota: Quota::default(),
            partitions: BTreeMap::new(),
            access: None,
            capacity_on: None,
            default_partitions: Vec::new(),
            max_applications: None,
            preemptible: true,
            policy: QueuePolicy::default(),
            automatic: false,
            accounting: QuotaAccounting::Placed,
            rules: ExternalRules::default(),
            notes: Vec::new(),
            state: QueueState::Open,
            owner: ReportedStats::default(),
            owner_by_partition: BTreeMap::new(),
            unreported: BTreeMap::new(),
        }
    }
}

/// The rule by which a queue's owner counts work against its max across the cluster.
#[derive(Clone, Debug, PartialEq)]
pub enum QuotaAccounting {
    /// Work counts once it is placed or has room reserved.
    Placed,
    /// Waiting work counts too, as under a Kubernetes resource quota.
    Admitted {
        /// The owner's own count, which wins for the resources that it lists.
        reported: Resources,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeSpec {
    /// Unique in the cluster.
    pub name: String,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// Allocatable resources.
    pub resources: Resources,
    pub state: NodeState,
    /// The partition that an admin put it in, whatever its labels say.
    pub partition: Option<PartitionName>,
}

/// An application: groups of tasks that share a queue.
#[derive(Clone, Debug, PartialEq)]
pub struct AppSpec {
    /// Unique in the cluster.
    pub id: String,
    /// The leaf queue that it asks for. `root` leaves the choice to the placement rules.
    pub queue: QueuePath,
    /// Who submitted it; free text, empty if unknown.
    pub user: String,
    /// Higher goes first within its queue.
    pub priority: i32,
    /// Where its tasks go unless they say otherwise, in order of preference.
    pub partitions: Vec<PartitionName>,
    /// Used by the tasks that give no selector, preferences or tolerations of their own.
    pub defaults: Constraints,
    /// Key-value pairs that placement rules can match on.
    pub tags: BTreeMap<String, String>,
    /// If set, it fails and frees all that it holds when this long passes without a renewal.
    pub lease: Option<Duration>,
    /// Whether its waiting tasks start together or not at all.
    pub gang: bool,
    /// For a gang, a node label such as a rack. All tasks run on nodes that share one value of it.
    pub within: Option<LabelKey>,
    /// When a scenario submits it, counted from the scenario's start.
    pub at: Duration,
    /// What the cluster's own scheduler says of it, such as why it waits.
    pub message: Option<String>,
    pub groups: Vec<GroupSpec>,
    /// Set if the application was read from another scheduler. Allot then never rejects it, and its
    /// queue may be a parent or may no longer exist.
    pub observed: Option<ReportedStatus>,
    pub workload: Option<Arc<Workload>>,
}

/// An application as its own scheduler reports it.
#[derive(Clone, Debug, PartialEq)]
pub struct ReportedStatus {
    pub state: AppState,
    /// A display name, if it has one besides its id.
    pub name: Option<String>,
    /// Its type in the owner's word, such as `SPARK`.
    pub kind: Option<String>,
    /// Seconds from its submission to the reading.
    pub age_seconds: Option<u64>,
    pub preempted: u64,
    /// Set if the source gives sums, not tasks. Its groups then only describe what waits, and its
    /// queue is charged through [`ReportedUsage`].
    pub totals: Option<AppTotals>,
    /// Whether the owner has admitted it past the limits on applications and on drivers, and so
    /// already counts its driver.
    pub admitted: bool,
    /// The owner's reservations for it. [`ReportedUsage`] count them too.
    pub reservations: Vec<Reservation>,
    /// Why the owner rejected it, if its message could be parsed into a structured reason.
    pub refusal: Option<Box<Reason>>,
    pub facts: Vec<ReportedField>,
    /// Reports look for it only if some queue has reported sums, or the root has `unreported`
    /// figures.
    pub unreported: Option<UnreportedWork>,
}

impl ReportedStatus {
    pub fn new(state: AppState) -> Self {
        Self {
            state,
            name: None,
            kind: None,
            age_seconds: None,
            preempted: 0,
            totals: None,
            admitted: false,
            reservations: Vec::new(),
            refusal: None,
            facts: Vec::new(),
            unreported: None,
        }
    }
}

/// Room that another scheduler holds for one waiting task.
#[derive(Clone, Debug, PartialEq)]
pub struct Reservation {
    /// An index into [`AppSpec::groups`].
    pub group: u32,
    pub node: Option<String>,
}

/// The running tasks of an application, summed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppTotals {
    pub running: u64,
    pub used: Resources,
    /// The partitions on which the application runs or waits.
    pub partitions: Vec<PartitionName>,
}

impl AppSpec {
    pub fn new(id: impl Into<String>, queue: QueuePath) -> Self {
        Self {
            id: id.into(),
            queue,
            user: String::new(),
            priority: 0,
            partitions: Vec::new(),
            defaults: Constraints::default(),
            tags: BTreeMap::new(),
            lease: None,
            gang: false,
            within: None,
            at: Duration::ZERO,
            message: None,
            groups: Vec::new(),
            observed: None,
            workload: None,
        }
    }
}

/// A group of identical tasks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupSpec {
    pub name: String,
    /// Per task.
    pub resources: Resources,
    pub constraints: Constraints,
    pub affinity: Option<Arc<InterTaskRules>>,
    /// Whether its tasks are never preempted, whatever their queue says.
    pub non_preemptible: bool,
    pub never_preempts: bool,
    /// The priority of its tasks, where that is not their application's.
    pub priority: Option<i32>,
    pub on_drain: OnDrain,
    /// If set, none of its tasks starts.
    pub hold: Option<Hold>,
    pub admission: Option<Arc<AdmissionRequest>>,
    /// The partitions that it asks for, in order of preference; empty means its application's.
    pub partitions: Vec<PartitionName>,
    pub driver: bool,
    /// Whether its waiting tasks are pods that do not exist yet, which a quota may still refuse.
    pub uncreated: bool,
    /// How long a task runs; `None` is for ever.
    pub duration: Option<Duration>,
    pub pending: u32,
    /// Those of the pending tasks that have names, oldest first.
    pub waiting: Vec<WaitingTask>,
    /// Tasks that already run. They are placed even if they exceed limits.
    pub running: Vec<RunningTask>,
    pub finished: u32,
    pub failed: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunningTask {
    /// Its node's name. If the cluster has no such node, the task counts as on one that is down.
    pub node: String,
    /// Its own name, such as a pod's.
    pub name: Option<Arc<str>>,
}

/// What a task demands of a node, apart from room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints {
    pub selector: Selector,
    /// If not empty, the node must also match one of these: Kubernetes' required node affinity.
    pub any_of: Vec<NodeTerm>,
    /// The node must also meet each of these.
    pub required: Vec<NodeRequirement>,
    pub tolerations: Vec<Toleration>,
    /// Among the nodes where the task fits, it takes one with the highest sum of matching weights.
    pub preferred: Vec<Preference>,
    /// Its hard constraints that Allot does not model, or that its source hides. Each is a noun
    /// phrase, such as `pod anti-affinity`.
    pub unmodelled: Vec<String>,
}

impl Constraints {
    /// Fills each empty part from `defaults`.
    pub fn or(mut self, defaults: &Self) -> Self {
        if self.selector.is_empty() && self.any_of.is_empty() {
            self.selector = defaults.selector.clone();
            self.any_of = defaults.any_of.clone();
        }
        if self.tolerations.is_empty() {
            self.tolerations.clone_from(&defaults.tolerations);
        }
        if self.preferred.is_empty() {
            self.preferred.clone_from(&defaults.preferred);
        }
        self
    }
}

/// A condition on the node that comes from something which the task uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeRequirement {
    pub origin: RequirementOrigin,
    /// The name of the claim or of the class.
    pub name: String,
    /// The node must match one of these. With none, no node does.
    pub any_of: Vec<NodeTerm>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RequirementOrigin {
    /// The volume to which a claim is bound.
    BoundVolume,
    /// Where a volume could be found or made for a claim that waits for its first consumer.
    UnboundClaim,
    RuntimeClass,
    /// The devices that a claim holds or asks for.
    DeviceClaim,
}

/// A preferred node affinity term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Preference {
    pub selector: Selector,
    /// From 1 to 100.
    pub weight: u8,
}

/// One alternative of a required node affinity. The node must match `selector`, and its name must
/// equal each of `named` and none of `not_named`. An empty term matches no node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeTerm {
    pub selector: Selector,
    pub named: Vec<String>,
    pub not_named: Vec<String>,
}
