//! A cluster as a source describes it. Foreign formats end in these types; the core starts here.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::affinity::PodAffinity;
pub use crate::figures::{Figures, NodeFigures, PartitionFigures, QueueFigures, UserFigures};
use crate::owner::{Fact, OwnerFigures, OwnerSpec, QueueState};
use crate::policy::{PartitionPolicy, PlacementRule, QueuePolicy};
use crate::report::{AppState, Reason};
use crate::rules::OwnerRules;
use crate::{
    LabelKey, Labels, NodeState, PartitionName, QueuePath, Quota, Resources, Selector, Taint,
    Toleration,
};

/// Everything needed to build a cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterSpec {
    /// Its partitions and queues.
    pub config: Config,
    /// Its nodes.
    pub nodes: Vec<NodeSpec>,
    /// Its applications, in the order of submission.
    pub apps: Vec<AppSpec>,
    /// Usage beside that of the applications' tasks.
    pub figures: Figures,
}

/// How a cluster is divided and shared.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    /// The scheduler whose rules hold.
    pub owner: OwnerSpec,
    /// The configured partitions. Where selectors overlap, the first wins.
    pub partitions: Vec<PartitionSpec>,
    /// A label whose values each make a partition of the nodes that no configured one claims.
    pub partition_by: Option<LabelKey>,
    /// The queues, each after its parent. `root` exists whether or not it is listed.
    pub queues: Vec<QueueSpec>,
    /// How work is placed on partitions that do not say.
    pub policy: PartitionPolicy,
    /// How applications get their queues.
    pub placement: Vec<PlacementRule>,
}

/// A configured partition.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionSpec {
    /// Its name.
    pub name: PartitionName,
    /// The nodes that it claims; with `None` it has only those assigned to it.
    pub selector: Option<Selector>,
    /// False if it lends idle room to `default` work.
    pub exclusive: bool,
    /// How work is placed on it.
    pub policy: PartitionPolicy,
}

/// A queue's settings.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueSpec {
    /// Its place in the tree.
    pub path: QueuePath,
    /// Its guarantee and max across the cluster.
    pub quota: Quota,
    /// Its guarantee and max on single partitions.
    pub partitions: BTreeMap<PartitionName, Quota>,
    /// The partitions that it may use beside `default`; `None` means its parent's.
    pub access: Option<Vec<PartitionName>>,
    /// If set, its owner starts its work on only these beside `default`, whatever its access:
    /// YARN gives a queue nothing on a label for which it has no capacity setting.
    pub provisioned: Option<Vec<PartitionName>>,
    /// Where tasks that name no partition go; empty means its parent's choice.
    pub default_partitions: Vec<PartitionName>,
    /// The most applications that may run in it at once.
    pub max_applications: Option<u32>,
    /// Whether its tasks may be preempted.
    pub preemptible: bool,
    /// How it orders and limits the work inside it.
    pub policy: QueuePolicy,
    /// True if nobody configured it: it was made for a namespace, or on demand.
    pub automatic: bool,
    /// What counts against its max.
    pub accounting: Accounting,
    /// The rules that only its owner has.
    pub rules: OwnerRules,
    /// What the source says of this queue that Allot does not model, a sentence each.
    pub notes: Vec<String>,
    /// Whether it takes new applications.
    pub state: QueueState,
    /// What its owner says of it that is common to all partitions.
    pub owner: OwnerFigures,
    /// What its owner says of it on single partitions.
    pub owner_on: BTreeMap<PartitionName, OwnerFigures>,
}

impl QueueSpec {
    /// A queue with nothing set.
    pub fn new(path: QueuePath) -> Self {
        Self {
            path,
            quota: Quota::default(),
            partitions: BTreeMap::new(),
            access: None,
            provisioned: None,
            default_partitions: Vec::new(),
            max_applications: None,
            preemptible: true,
            policy: QueuePolicy::default(),
            automatic: false,
            accounting: Accounting::Placed,
            rules: OwnerRules::default(),
            notes: Vec::new(),
            state: QueueState::Open,
            owner: OwnerFigures::default(),
            owner_on: BTreeMap::new(),
        }
    }
}

/// The rule by which a queue's owner counts work against its max across the cluster.
#[derive(Clone, Debug, PartialEq)]
pub enum Accounting {
    /// Work counts once it is placed or has room reserved.
    Placed,
    /// Waiting work counts too, as under a Kubernetes resource quota.
    Admitted {
        /// The owner's own count, which wins for the resources that it lists.
        reported: Resources,
    },
}

/// A node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeSpec {
    /// Its name, unique in the cluster.
    pub name: String,
    /// Its labels.
    pub labels: Labels,
    /// Its taints.
    pub taints: Vec<Taint>,
    /// What it can give to tasks.
    pub resources: Resources,
    /// Whether it takes work.
    pub state: NodeState,
    /// The partition that an admin put it in, whatever its labels say.
    pub partition: Option<PartitionName>,
}

/// An application: groups of tasks that share a queue.
#[derive(Clone, Debug, PartialEq)]
pub struct AppSpec {
    /// Its id, unique in the cluster.
    pub id: String,
    /// The leaf queue that it asks for. `root` leaves the choice to the placement rules.
    pub queue: QueuePath,
    /// Who submitted it; free text, empty if unknown.
    pub user: String,
    /// Higher goes first within its queue.
    pub priority: i32,
    /// Where its tasks go unless they say otherwise, in order of preference.
    pub partitions: Vec<PartitionName>,
    /// The selector, preferences and tolerations of those of its tasks that give none.
    pub defaults: Constraints,
    /// What placement rules may go by, beside its user.
    pub tags: BTreeMap<String, String>,
    /// If set, it fails and frees all that it holds when this long passes without a renewal.
    pub lease: Option<Duration>,
    /// Whether its waiting tasks start together or not at all.
    pub gang: bool,
    /// For a gang, a label on one value of which all its tasks must run.
    pub within: Option<LabelKey>,
    /// When a scenario submits it, counted from the scenario's start.
    pub at: Duration,
    /// What the cluster's own scheduler says of it, such as why it waits.
    pub message: Option<String>,
    /// Its tasks.
    pub groups: Vec<GroupSpec>,
    /// Set if another scheduler has decided its fate. Allot then refuses nothing, and its queue
    /// may be a parent, or one that is gone.
    pub observed: Option<Observed>,
}

/// An application as its own scheduler reports it.
#[derive(Clone, Debug, PartialEq)]
pub struct Observed {
    /// Where it is in its life.
    pub state: AppState,
    /// Its name for people, if it has one beside its id.
    pub name: Option<String>,
    /// Seconds from its submission to the reading.
    pub age_seconds: Option<u64>,
    /// How many of its tasks have been preempted.
    pub preempted: u64,
    /// Set if the source gives sums, not tasks. Its groups then only describe what waits, and its
    /// queue is charged through [`Figures`].
    pub totals: Option<AppTotals>,
    /// Whether its owner has let it past the limits on applications and on drivers, and so already
    /// counts its driver.
    pub admitted: bool,
    /// The room that its owner holds for it, which [`Figures`] count too.
    pub reservations: Vec<Reservation>,
    /// Why its owner refused it, if its message has more to it than words.
    pub refusal: Option<Box<Reason>>,
    /// Anything else that the owner says of it.
    pub facts: Vec<Fact>,
}

impl Observed {
    /// An application of which only the state is known.
    pub fn new(state: AppState) -> Self {
        Self {
            state,
            name: None,
            age_seconds: None,
            preempted: 0,
            totals: None,
            admitted: false,
            reservations: Vec::new(),
            refusal: None,
            facts: Vec::new(),
        }
    }
}

/// Room that another scheduler holds for one waiting task.
#[derive(Clone, Debug, PartialEq)]
pub struct Reservation {
    /// The task's group, by its place in the application.
    pub group: u32,
    /// The node's name, if the source says.
    pub node: Option<String>,
}

/// The running tasks of an application, summed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppTotals {
    /// How many there are.
    pub running: u64,
    /// What they request.
    pub used: Resources,
    /// The partitions on which it runs or waits.
    pub partitions: Vec<PartitionName>,
}

impl AppSpec {
    /// An application with no tasks and nothing else set.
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
        }
    }
}

/// Tasks that are all alike.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupSpec {
    /// A name for people; may be empty.
    pub name: String,
    /// What each task asks for.
    pub resources: Resources,
    /// The nodes that its tasks can use.
    pub constraints: Constraints,
    /// How each stands to other tasks.
    pub affinity: Option<Arc<PodAffinity>>,
    /// Whether its tasks are never preempted, whatever their queue says.
    pub pinned: bool,
    /// Whether its tasks never preempt others.
    pub never_preempts: bool,
    /// If set, none of its tasks starts, for the reason in this sentence.
    pub held: Option<String>,
    /// The partitions that it asks for, in order of preference; empty means its application's.
    pub partitions: Vec<PartitionName>,
    /// Whether this is the application's driver.
    pub driver: bool,
    /// Whether its waiting tasks are pods that do not exist yet, which a quota may still refuse.
    pub uncreated: bool,
    /// How long a task runs; `None` is for ever.
    pub duration: Option<Duration>,
    /// How many tasks wait.
    pub pending: u32,
    /// The tasks that already run, whatever the limits.
    pub running: Vec<RunningTask>,
    /// How many tasks have ended well.
    pub finished: u32,
    /// How many tasks have ended badly.
    pub failed: u32,
}

/// A task that a source found running.
#[derive(Clone, Debug, PartialEq)]
pub struct RunningTask {
    /// Its node's name. If the cluster has no such node, the task counts as on one that is down.
    pub node: String,
    /// Its own name, such as a pod's.
    pub name: Option<String>,
}

/// What a task demands of a node, apart from room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints {
    /// The node must match this.
    pub selector: Selector,
    /// If there are any, the node must also match one of these: Kubernetes' required affinity.
    pub any_of: Vec<NodeTerm>,
    /// The taints that do not keep it off.
    pub tolerations: Vec<Toleration>,
    /// Of the nodes with room, it takes those whose matches here weigh most.
    pub preferred: Vec<Preference>,
    /// Its hard constraints that Allot does not model, or that its source hides. Each is a noun
    /// phrase, such as `pod anti-affinity`.
    pub unmodelled: Vec<String>,
}

impl Constraints {
    /// These, with each part that is empty taken from `defaults`.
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

/// Nodes that a task would rather have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Preference {
    /// The nodes.
    pub selector: Selector,
    /// How much it matters beside the others, from 1 to 100.
    pub weight: u8,
}

/// One alternative of a required node affinity. A term with nothing in it matches no node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeTerm {
    /// The node must match this.
    pub selector: Selector,
    /// The node's name must equal each of these.
    pub named: Vec<String>,
    /// The node's name must equal none of these.
    pub not_named: Vec<String>,
}
