//! Why work waits, and whether it would fit.

use super::{PreferredTerm, QueueRow};
use crate::choice::choices;
use crate::owner::SchedulerKind;
use crate::{PartitionName, QueuePath, ResourceName, Resources, Selector};

reports! {
    /// What will become of an application's next waiting task or gang, or of all the waiting pods
    /// of a workload.
    #[derive(Copy, Default, Eq, PartialOrd, Ord)]
    pub enum Verdict {
        /// It starts now.
        Starts,
        /// It could run if other work ended or were preempted.
        Waits,
        /// It is rejected, or could not start even on an empty cluster with today's nodes and limits.
        Never,
        /// Allot cannot tell: nothing that it can check holds the work back, but something that it
        /// cannot check might.
        Unknown,
        /// No task is waiting.
        #[default]
        None,
    }

    /// The answer to why an application waits, or to whether one would fit.
    #[derive(Default)]
    pub struct Explanation {
        /// The answer in a word.
        pub verdict: Verdict,
        /// The answer in a sentence.
        pub summary: String,
        /// The id of the application that the answer is about. For new work it is `null`, unless one
        /// of several workloads is explained.
        #[serde(default)]
        pub app: Option<String>,
        /// The task that the answer is about, if the question named one.
        #[serde(default)]
        pub task: Option<String>,
        /// What holds the work back, the binding reason first. Empty for `starts` and `none`.
        pub reasons: Vec<Reason>,
        /// Whether another scheduler runs the cluster, so that this is Allot's estimate under its
        /// rules.
        pub estimate: bool,
        /// The scheduler that runs the cluster.
        pub owner: SchedulerKind,
        /// What that scheduler itself says of the application.
        pub owner_message: Option<String>,
        /// The latest that a node autoscaler has said of its waiting tasks.
        #[serde(default)]
        pub autoscaler_message: Option<String>,
        /// What the answer does and does not cover, a sentence each.
        #[serde(default)]
        pub notes: Vec<String>,
        /// The tasks that the answer is about; `null` for `none`.
        pub request: Option<PendingRequest>,
        /// The filters that narrow all nodes down to those where one of the tasks fits.
        pub funnel: Vec<FunnelStep>,
        /// The application's position among those waiting in its queue; `null` where queues take no
        /// turns, as under kube-scheduler.
        pub line: Option<QueuePosition>,
        /// The queue's figures on the partition where the work is held back, else on its first
        /// partition. For pods that no one partition holds back, they are those across the cluster.
        pub queue: Option<QueueRow>,
        /// The tasks that would start now.
        pub starts: PlannedStarts,
        /// What the tasks that cannot start now would preempt; `null` if nothing.
        pub preemption: Option<Preemption>,
        /// Changes that would let it start, the smallest first. Each has been tried on a copy of
        /// the cluster.
        pub suggestions: Vec<Suggestion>,
    }

    /// The waiting tasks of one group.
    #[cfg_attr(feature = "openapi", schema(as = Request))]
    pub struct PendingRequest {
        /// Their queue.
        pub queue: QueuePath,
        /// The group's name.
        pub group: String,
        /// How many of the group wait.
        pub tasks: u64,
        /// Whether they start with all the application's other waiting tasks, or not at all.
        pub gang: bool,
        /// What each asks for.
        pub resources: Resources,
        /// The labels that each needs.
        pub selector: Selector,
        /// Their preferred nodes.
        pub preferred: Vec<PreferredTerm>,
        /// The partitions that they may use, in order of preference.
        pub partitions: Vec<PartitionName>,
    }

    /// One thing that holds work back. It has only the numbers that apply to its code.
    pub struct Reason {
        /// The kind of reason.
        pub code: ReasonCode,
        /// The reason in a sentence.
        pub message: String,
        /// The queue that has the limit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub queue: Option<QueuePath>,
        /// The partition; a limit without one is across the cluster.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub partition: Option<PartitionName>,
        /// The user that the limit applies to.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub user: Option<String>,
        /// The resource of the amounts. Without one they count applications, tasks or nodes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub resource: Option<ResourceName>,
        /// The limit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub limit: Option<u128>,
        /// What already counts against it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub used: Option<u128>,
        /// What the task, or the whole gang, needs.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub needed: Option<u128>,
        /// What is left: of the limit, on all matching nodes together, or for a gang the number of
        /// tasks that fit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub left: Option<u128>,
        /// How much more it needs than it can get.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub short_by: Option<u128>,
        /// The most of `resource` that one node could give to such a task.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub largest: Option<u128>,
        /// The application's position in its queue, from 1.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub position: Option<u64>,
        /// The largest holders of what the work needs, largest first.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub holders: Vec<ResourceHolder>,
    }

    /// A kind of reason. Existing names are stable; more may be added.
    #[derive(Copy, Eq, PartialOrd, Ord, Hash)]
    pub enum ReasonCode {
        /// The cluster's own scheduler rejected the application.
        Rejected,
        /// It asks for a partition that does not exist.
        UnknownPartition,
        /// It asks for a partition that its queue may not use.
        NoAccess,
        /// Its queue is draining or stopped.
        QueueStopped,
        /// Its gang is larger than an absolute max.
        GangOverMax,
        /// A queue on its path has `max: 0`.
        QueueClosed,
        /// Its queue has no capacity setting on the partition, so YARN gives it nothing there.
        NoCapacity,
        /// A queue's max.
        QueueMax,
        /// A queue's cap on running applications.
        ApplicationCap,
        /// A queue's cap on each user's running applications.
        UserApplicationCap,
        /// A queue's limit on what one user holds.
        UserLimit,
        /// Its user must yield to users who hold less.
        UserTurn,
        /// A queue's limit on what drivers hold; YARN's AM limit.
        DriverShare,
        /// Its partitions have no nodes.
        EmptyPartition,
        /// No node in its partitions matches its selector or node affinity.
        NoMatchingNode,
        /// The matching nodes are cordoned or down.
        NodesNotReady,
        /// The matching nodes have taints that the task does not tolerate.
        UntoleratedTaint,
        /// The task is larger than every eligible node.
        TooLarge,
        /// The eligible nodes have too little free in total.
        NoRoom,
        /// The eligible nodes have enough free in total, but no single node has.
        Fragmentation,
        /// Only some of its gang would fit.
        GangShort,
        /// It holds a reservation, and waits for the reserved resources to be freed.
        Reserving,
        /// The room that it could take is reserved for other work.
        ReservedForOthers,
        /// It will preempt other work.
        Preempting,
        /// Other applications come before it.
        BehindOthers,
        /// It has a constraint that Allot does not model, or that its source hides.
        NotModelled,
        /// A host port that it needs is in use on the nodes where it fits.
        PortTaken,
        /// No node where it fits satisfies its pod affinity.
        TaskAffinity,
        /// Every node where it fits violates its own or another task's pod anti-affinity.
        TaskAntiAffinity,
        /// Every node where it fits violates a topology spread constraint.
        Spread,
        /// The system that runs the task keeps it from being scheduled.
        Held,
        /// The pod has a scheduling gate.
        SchedulingGate,
        /// The pod waits for the rest of its scheduling group.
        SchedulingGroup,
        /// The pod names another scheduler, and only that one can start it.
        OtherScheduler,
        /// The workload is suspended, and so has no pods.
        Suspended,
        /// The pod is being deleted.
        Deleted,
        /// The pod is bound to a node, but its image cannot be pulled.
        ImagePull,
        /// The pod is bound to a node, but its containers cannot be started for another reason.
        NotStarted,
        /// A volume claim that it needs is missing, unbound or in use.
        VolumeClaim,
        /// Its volume cannot be reached from any node that otherwise suits it.
        VolumeNodes,
        /// The nodes that suit it can attach no more volumes.
        AttachLimit,
        /// Its runtime class is missing, or on no node that otherwise suits it.
        RuntimeClass,
        /// A device claim that it needs is missing, or cannot be met.
        DeviceClaim,
        /// A term of a ResourceQuota, or of a cluster quota, refuses to let the pod be created.
        QuotaTerm,
        /// A LimitRange refuses the pod.
        LimitRange,
        /// The API server refuses the pod as it is written, for another reason.
        AdmissionRefused,
        /// It has preempted other work and is nominated to a node, where it waits for that to end.
        Nominated,
    }

    /// An application or a queue that holds some of what other work needs.
    #[cfg_attr(feature = "openapi", schema(as = Holder))]
    pub struct ResourceHolder {
        /// The application's id; `null` if this is a whole queue.
        pub app: Option<String>,
        /// The queue.
        pub queue: QueuePath,
        /// How much it holds of the reason's resource; 1 if the reason counts applications.
        pub amount: u128,
    }

    /// One filter of the nodes. `removed` and `left` add up to the previous step's `left`.
    pub struct FunnelStep {
        /// Which filter.
        pub kind: StepKind,
        /// The nodes that pass it, in a few words.
        pub label: String,
        /// How many nodes fail it.
        pub removed: u64,
        /// How many are left.
        pub left: u64,
        /// The query string with which `/nodes` and the nodes route list the remaining nodes.
        pub nodes: String,
        /// What removed the nodes, or a likely correction of the selector.
        pub note: Option<String>,
    }

    /// A filter of the nodes.
    #[derive(Copy, Eq)]
    pub enum StepKind {
        /// No filter: all nodes.
        All,
        /// The node is in one of the task's partitions, or in one from which the task may borrow.
        Partition,
        /// The node matches one requirement of the selector.
        Selector,
        /// The node matches a term of the node affinity.
        Affinity,
        /// The node has no task of the group yet, which runs one on each node.
        OnePerNode,
        /// The node is ready.
        Ready,
        /// The task tolerates the node's taints.
        Tolerated,
        /// The task would fit if the node were empty.
        LargeEnough,
        /// The volume of one claim can be reached from the node, or made there.
        Volume,
        /// The node has the task's runtime class.
        RuntimeClass,
        /// The node has the devices of one claim.
        DeviceClaim,
        /// The task fits in the node's free resources.
        Room,
        /// The node can attach the task's volumes of one driver.
        AttachLimit,
        /// The node has enough unbound local volumes of one class.
        LocalVolumes,
        /// The task's host ports are free on the node.
        Ports,
        /// The node satisfies the task's pod affinity.
        TaskAffinity,
        /// The node violates neither the task's pod anti-affinity nor another task's.
        TaskAntiAffinity,
        /// The node satisfies one topology spread constraint.
        Spread,
    }

    /// An application's place among those that wait in its queue.
    #[cfg_attr(feature = "openapi", schema(as = PlaceInLine))]
    pub struct QueuePosition {
        /// The position, from 1.
        pub position: u64,
        /// How many wait, itself included.
        pub of: u64,
        /// How many tasks wait in the applications ahead of it.
        pub tasks_ahead: u64,
        /// The resources that the tasks ahead ask for.
        pub demand_ahead: Resources,
    }

    /// How many of an application's waiting tasks would start now, and where.
    #[derive(Default)]
    #[cfg_attr(feature = "openapi", schema(as = Starts))]
    pub struct PlannedStarts {
        /// How many tasks would start.
        pub tasks: u64,
        /// How many tasks wait.
        pub of: u64,
        /// On how many nodes they would start.
        pub node_count: u64,
        /// The first 50 of those nodes.
        pub nodes: Vec<NodeStarts>,
    }

    /// Tasks that would start on one node.
    #[cfg_attr(feature = "openapi", schema(as = Landing))]
    pub struct NodeStarts {
        /// The node's name.
        pub node: String,
        /// Its partition.
        pub partition: PartitionName,
        /// How many tasks.
        pub tasks: u64,
        /// Whether they would run on capacity borrowed from a shared partition.
        pub borrowed: bool,
    }

    /// What waiting tasks would preempt, if nothing else changes first.
    pub struct Preemption {
        /// Seconds until the waiting tasks may preempt.
        pub in_seconds: u64,
        /// How many of the waiting tasks would then start.
        pub starts: u64,
        /// How many tasks they would preempt.
        pub tasks: u64,
        /// The 50 applications that would lose most.
        pub victims: Vec<LostTasks>,
    }

    /// Running tasks that one application would lose.
    #[cfg_attr(feature = "openapi", schema(as = Loss))]
    pub struct LostTasks {
        /// Its id.
        pub app: String,
        /// Its queue.
        pub queue: QueuePath,
        /// How many tasks.
        pub tasks: u64,
        /// What they hold.
        pub resources: Resources,
    }

    /// A change that starts the work: to the cluster, or to what the work asks for.
    pub struct Suggestion {
        /// The kind of suggestion.
        pub code: SuggestionCode,
        /// The suggestion in a sentence.
        pub message: String,
        /// The changes to the cluster, as what-if takes them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub changes: Vec<String>,
        /// What each task should ask for instead.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub resources: Option<Resources>,
        /// How many tasks to ask for instead.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub count: Option<u32>,
        /// The partition to ask for instead.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub partition: Option<PartitionName>,
        /// The selector to use instead.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub selector: Option<Selector>,
        /// The tolerations to add.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub tolerations: Vec<String>,
        /// For a pod, the change as a fragment of its manifest, in YAML.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub manifest: Option<String>,
    }

    /// A kind of suggestion.
    #[derive(Copy, Eq)]
    pub enum SuggestionCode {
        /// Raise one or more limits.
        RaiseLimit,
        /// Ask for less in each task.
        AskLess,
        /// Ask for fewer tasks.
        AskFewer,
        /// Ask for another partition.
        UsePartition,
        /// Correct or drop a term of the selector.
        ChangeSelector,
        /// Tolerate a taint.
        Tolerate,
        /// Uncordon a node.
        Uncordon,
        /// Add nodes.
        AddNodes,
        /// Allow a greater skew, or make a topology spread a preference.
        RelaxSpread,
        /// Make a pod affinity or anti-affinity a preference, or narrow it to the node.
        RelaxAffinity,
        /// Use another host port.
        ChangePort,
    }

    /// All waiting work, grouped by what holds it back.
    pub struct Bottlenecks {
        /// How many bottlenecks there are.
        pub total: u64,
        /// Whether another scheduler runs the cluster, so that this is Allot's estimate.
        pub estimate: bool,
        /// How many applications wait only because no scheduler has yet run on this state.
        pub about_to_start: u64,
        /// The requested page, with those that hold back the most tasks first.
        pub items: Vec<Bottleneck>,
    }

    /// One limit or pool, and the work that it holds back.
    pub struct Bottleneck {
        /// The value of `cause` with which the applications route lists exactly its applications.
        /// It lasts as long as the title and the verdict.
        #[serde(default)]
        pub id: String,
        /// The kind of reason. Any lack of free resources is `noRoom` here.
        pub code: ReasonCode,
        /// The bottleneck in a few words.
        pub title: String,
        /// `waits`, `never` or `unknown`.
        pub verdict: Verdict,
        /// The queue that has the limit.
        pub queue: Option<QueuePath>,
        /// The partition.
        pub partition: Option<PartitionName>,
        /// The resource.
        pub resource: Option<ResourceName>,
        /// How many applications it holds back. Each counts only under its main cause.
        pub apps: u64,
        /// How many tasks of theirs wait.
        pub tasks: u64,
        /// The resources that those tasks ask for.
        pub demand: Resources,
        /// The ids of the 5 of those applications that were submitted first.
        pub examples: Vec<String>,
    }
}

impl Resources {
    /// A task's request without the one `pods` that every pod takes, unless that is all of it.
    pub fn without_own_slot(&self) -> Self {
        let mut rest = self.clone();
        rest.remove(&ResourceName::pods());
        if self.get(&ResourceName::pods()) == 1 && !rest.is_zero() { rest } else { self.clone() }
    }
}

impl Explanation {
    /// What the owner's users call a task.
    pub fn task_noun(&self) -> &'static str {
        crate::Nouns::of(self.owner).task.one
    }
}

impl ReasonCode {
    /// The code's name in JSON.
    pub fn name(self) -> String {
        let mut name = format!("{self:?}");
        name.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
        name
    }
}

choices!(Verdict {
    Starts: "starts",
    Waits: "waits",
    Never: "never",
    Unknown: "unknown",
    None: "none"
});

impl Reason {
    pub fn new(code: ReasonCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            queue: None,
            partition: None,
            user: None,
            resource: None,
            limit: None,
            used: None,
            needed: None,
            left: None,
            short_by: None,
            largest: None,
            position: None,
            holders: Vec::new(),
        }
    }

    /// Adds the numbers for work that needs `needed` of a `limit` of which `used` is taken.
    pub fn against(self, limit: u128, used: u128, needed: u128) -> Self {
        let left = limit.saturating_sub(used);
        // Whoever is over a limit must first get back down to it.
        let short_by = used.saturating_add(needed).saturating_sub(limit);
        let [limit, used, needed, left, short_by] = [limit, used, needed, left, short_by].map(Some);
        Self { limit, used, needed, left, short_by, ..self }
    }
}

impl Suggestion {
    pub fn new(code: SuggestionCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            changes: Vec::new(),
            resources: None,
            count: None,
            partition: None,
            selector: None,
            tolerations: Vec::new(),
            manifest: None,
        }
    }
}
