//! The rules in which schedulers differ, named for what they do and not for who has them.
//!
//! An adapter describes its scheduler with one [`Semantics`] value, and the core acts on nothing
//! else. There is no `Default`, so a new adapter must decide every rule.

use crate::Amount;

/// How one scheduler reads its configuration and enforces its limits.
///
/// The fields before `order` say what a cluster's description means, and always hold. The rest hold only when
/// Allot estimates what that scheduler would do: when Allot schedules, it enforces [`Self::ALLOT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Semantics {
    /// Whether this is Allot's own scheduler. Answers about any other are marked as estimates.
    pub is_native: bool,
    pub guarantees: ExcessGuarantees,
    pub cluster_guarantee: ClusterGuarantee,
    /// Whether a pod in a namespace that has no queue gets one, instead of being refused.
    pub creates_namespace_queues: bool,
    /// The keys of the taints that keep a node for the cluster's own components. Such a node is no
    /// queue's headroom.
    pub reserved_node_taints: &'static [&'static str],
    /// The keys of the taints that mark a node as faulty or on its way out.
    pub fault_taints: &'static [&'static str],
    pub order: SchedulingOrder,
    pub quota_charge: QuotaCharge,
    /// Whether room that is reserved for a waiting task counts against its queue's max.
    pub charges_reservations: bool,
    pub reported_reservations: ReportedReservations,
    pub user_limits: UserLimitMode,
    pub driver_limits: DriverLimitMode,
    /// Whether a submission past a queue's `max_submitted` or `max_submitted_per_user` is refused.
    pub caps_submissions: bool,
    /// Whether the root queue's `memory_only` is obeyed.
    pub honours_memory_only: bool,
    /// Whether a queue that is over its max in one resource starts nothing, whatever a task needs.
    pub stops_queue_over_max: bool,
    /// Whether an application counts against the caps on running ones as soon as they have room for
    /// it, and not only once a task of it starts.
    pub takes_slot_at_submission: bool,
    /// Whether a queue at any depth may be named by its last part, if no other has that name.
    pub accepts_short_queue_names: bool,
    /// Whether a gang is rejected by a queue that is not ordered first in, first out.
    pub gangs_need_fifo: bool,
    /// The smallest allocation of memory, in bytes, unless the source gives another. Requests and
    /// the limits on users and drivers round up to a multiple of it; 0 rounds nothing.
    pub min_memory: Amount,
    /// The smallest allocation of CPU, in millicores, used in the same way.
    pub min_cpu: Amount,
    /// The largest allocation of memory, in bytes, unless it is configured; 0 is unlimited.
    pub max_memory: Amount,
    /// The largest allocation of CPU, in millicores, likewise.
    pub max_cpu: Amount,
    /// The scheduler's message about waiting work gives a cause if it contains one of these, and
    /// otherwise only reports progress. An empty phrase makes every message a cause.
    pub cause_phrases: &'static [&'static str],
    /// A cause that contains one of these is a lack of room, which a further node can lift.
    pub room_phrases: &'static [&'static str],
    /// The key of the taint that a task must tolerate to start on a cordoned node, if any can.
    pub cordon_taint: Option<&'static str>,
    /// If the scheduler fails a submission to a stopped queue instead of rejecting it, a word that
    /// its diagnostic then contains.
    pub stopped_queue_diagnostic: Option<&'static str>,
    pub terminology: Terminology,
}

impl Semantics {
    pub const ALLOT: Self = Self {
        is_native: true,
        guarantees: ExcessGuarantees::ScaledToParent,
        cluster_guarantee: ClusterGuarantee::Configured,
        creates_namespace_queues: true,
        reserved_node_taints: CONTROL_PLANE_TAINTS,
        fault_taints: FAULT_TAINTS,
        order: SchedulingOrder::QueueShares,
        quota_charge: QuotaCharge::AtPlacement,
        charges_reservations: true,
        reported_reservations: ReportedReservations::NotReported,
        user_limits: UserLimitMode::Uniform,
        driver_limits: DriverLimitMode::PerQueue,
        caps_submissions: false,
        honours_memory_only: false,
        stops_queue_over_max: false,
        takes_slot_at_submission: false,
        accepts_short_queue_names: false,
        gangs_need_fifo: false,
        min_memory: 0,
        min_cpu: 0,
        max_memory: 0,
        max_cpu: 0,
        cause_phrases: &[],
        room_phrases: &[],
        cordon_taint: None,
        stopped_queue_diagnostic: None,
        terminology: Terminology::ALLOT,
    };
}

/// Allot's nodes take their taints from Kubernetes, whoever schedules them.
pub const CONTROL_PLANE_TAINTS: &[&str] =
    &["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

/// What Kubernetes, its autoscalers and the clouds' termination handlers put on a node that new work
/// should avoid.
pub const FAULT_TAINTS: &[&str] = &[
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.cluster.x-k8s.io/uninitialized",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "karpenter.sh/unregistered",
    "aws-node-termination-handler/spot-itn",
    "aws-node-termination-handler/rebalance-recommendation",
    "aws-node-termination-handler/scheduled-maintenance",
    "aws-node-termination-handler/asg-lifecycle-termination",
    "cloud.google.com/impending-node-termination",
];

/// Whose turn is next, and who may preempt whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchedulingOrder {
    /// The queue with the lowest share goes first, and preempts to reach its guarantee.
    QueueShares,
    /// All tasks wait in one line, by priority and then by age. A task preempts any of lower
    /// priority, and is then nominated to the node, whose room is kept from all but higher ones.
    TaskPriority,
}

/// What becomes of guarantees, given as amounts, that add up to more than their parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExcessGuarantees {
    /// They shrink in proportion until they fit.
    ScaledToParent,
    AsWritten,
}

/// Where a queue's guarantee across the cluster comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterGuarantee {
    Configured,
    /// Guarantees are configured on partitions only, and are summed.
    SumOfPartitions,
}

/// When a task starts to count against a max across the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuotaCharge {
    AtPlacement,
    /// The max is checked when the task is created, and never again while it waits.
    AtCreation,
}

/// Where a source's usage figures count the reservations that it reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportedReservations {
    NotReported,
    /// In the figures of the queue whose task holds the reservation.
    OnQueue,
    OnNode,
}

/// How users are limited within a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserLimitMode {
    /// Every user has the same max, which a new task may not pass.
    Uniform,
    /// As `Uniform`, but a named user may have a limit of their own, and a group a shared one.
    NamedUsersAndGroups,
    /// A leaf is divided by weight among the users who ask for more. The limit stops only a user
    /// who is already over it.
    SharedAmongActiveUsers,
}

/// How drivers, or application masters, are limited within a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverLimitMode {
    /// Together they may hold a percentage of the queue's guarantee.
    PerQueue,
    /// The queue's limit on each partition is also divided among its users.
    PerQueueAndUser,
}

/// The words by which a scheduler's users know its limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terminology {
    /// The percentage of a queue that drivers may hold.
    pub driver_share: &'static str,
    /// The amount that this percentage comes to.
    pub driver_limit: &'static str,
    pub drivers: &'static str,
    /// Whether its users know tasks as pods, which they change by editing a manifest.
    pub has_pods: bool,
}

impl Terminology {
    pub const ALLOT: Self = Self {
        driver_share: "drivers' share",
        driver_limit: "driver limit",
        drivers: "drivers",
        has_pods: false,
    };
    pub const PODS: Self = Self { has_pods: true, ..Self::ALLOT };
}
