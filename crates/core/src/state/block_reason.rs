//! Why a task could not start. The code that decides gives this value; reports word it.

use super::backlog::WakeOn::{self, Queue, Room, UserShareChanged};
use crate::prelude::*;

/// Ordered from most to least informative, for a task that tried several partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum BlockReason {
    /// The task cannot be created as it is written: it breaks a size bound, say.
    Inadmissible { queue: QueueId, code: ReasonCode },
    /// The task cannot be created, since it would exceed the queue's term at this position.
    /// `max_of` is set if the term is part of the queue's max.
    QuotaTerm { queue: QueueId, term: u32, max_of: Option<ResourceId> },
    /// The system that runs the task holds it back, as a scheduling gate does.
    Held,
    /// The task has a reservation, whose room has yet to come free.
    Reserving,
    /// The task could start but for another application's reservation.
    Reserved { by: AppId },
    /// The queue already runs as many applications as it may.
    ApplicationCap { queue: QueueId },
    /// The user already runs as many applications as the queue allows.
    UserApplicationCap { queue: QueueId },
    /// The task would take the queue past its max.
    Max { queue: QueueId, scope: Scope, resource: ResourceId },
    /// The task would take its user past a fixed amount.
    UserMax { queue: QueueId, scope: Scope, resource: ResourceId },
    /// The task would take its user past a multiple of the queue's guarantee.
    UserFactor { queue: QueueId, scope: Scope, resource: ResourceId },
    /// The limit on all the drivers of a queue: YARN's AM limit.
    DriverShare { queue: QueueId, scope: Scope, resource: ResourceId },
    /// The limit on the drivers of one user, under `DriverLimitMode::PerQueueAndUser`.
    UserDriverShare { queue: QueueId, scope: Scope, resource: ResourceId },
    /// The max that a group of users shares, under `UserLimitMode::NamedUsersAndGroups`.
    GroupMax { queue: QueueId, resource: ResourceId },
    /// Such a group already runs as many applications as it may.
    GroupApplicationCap { queue: QueueId },
    /// The user is past the minimum user percent, and holds more than others who wait.
    OthersTurn { queue: QueueId, scope: Scope },
    /// Some nodes have room, and this rule excludes the last of them.
    Affinity { partition: PartitionId, rule: AffinityRule },
    /// No feasible node of the partition has room.
    NoRoom { partition: PartitionId },
    /// The queue's max of every resource is 0.
    Closed { queue: QueueId, scope: Scope },
    /// The queue has access to the partition, but its `capacity_on` leaves it out.
    NoCapacity { partition: PartitionId },
    /// No node would hold the task even if emptied. The scheduler itself says only `NoRoom`.
    TooLarge { partition: PartitionId },
    /// The task has a hard constraint that Allot cannot check, so Allot must not place it.
    NotModelled,
    /// No ready node suits the task's selector and tolerations.
    NoNodes,
}

impl BlockReason {
    /// Why a partition has no node for a task: the affinity `rule` to blame, else lack of room.
    pub fn on(partition: PartitionId, rule: Option<AffinityRule>) -> Self {
        rule.map_or(Self::NoRoom { partition }, |rule| Self::Affinity { partition, rule })
    }

    /// The queue whose limit this is, if less usage there could lift it.
    pub fn queue(self) -> Option<QueueId> {
        match self {
            Self::ApplicationCap { queue }
            | Self::UserApplicationCap { queue }
            | Self::QuotaTerm { queue, .. }
            | Self::Max { queue, .. }
            | Self::UserMax { queue, .. }
            | Self::UserFactor { queue, .. }
            | Self::DriverShare { queue, .. }
            | Self::UserDriverShare { queue, .. }
            | Self::GroupMax { queue, .. }
            | Self::GroupApplicationCap { queue }
            | Self::OthersTurn { queue, .. } => Some(queue),
            _ => None,
        }
    }

    /// The queue whose setting this is.
    pub fn limiter(self) -> Option<QueueId> {
        match self {
            Self::Closed { queue, .. } | Self::Inadmissible { queue, .. } => Some(queue),
            _ => self.queue(),
        }
    }

    /// Whether a queue's settings are the cause, and not the nodes.
    pub fn is_limit(self) -> bool {
        self.limiter().is_some() || matches!(self, Self::NoCapacity { .. })
    }

    pub fn binds_user(self) -> bool {
        matches!(
            self,
            Self::UserApplicationCap { .. }
                | Self::UserMax { .. }
                | Self::UserDriverShare { .. }
                | Self::UserFactor { .. }
                | Self::OthersTurn { .. }
        )
    }

    /// `None` if the cause is cluster-wide.
    pub fn partition(self) -> Option<PartitionId> {
        match self {
            Self::Max { scope, .. }
            | Self::UserMax { scope, .. }
            | Self::UserFactor { scope, .. }
            | Self::DriverShare { scope, .. }
            | Self::UserDriverShare { scope, .. }
            | Self::OthersTurn { scope, .. }
            | Self::Closed { scope, .. } => scope.partition(),
            Self::NoRoom { partition }
            | Self::Affinity { partition, .. }
            | Self::NoCapacity { partition }
            | Self::TooLarge { partition } => Some(partition),
            _ => None,
        }
    }

    pub fn scope(self) -> Scope {
        self.partition().map_or(Scope::Cluster, Scope::Partition)
    }

    pub fn resource(self) -> Option<ResourceId> {
        match self {
            Self::Max { resource, .. }
            | Self::UserMax { resource, .. }
            | Self::UserFactor { resource, .. }
            | Self::DriverShare { resource, .. }
            | Self::UserDriverShare { resource, .. }
            | Self::GroupMax { resource, .. } => Some(resource),
            Self::QuotaTerm { max_of, .. } => max_of,
            _ => None,
        }
    }

    pub fn code(self) -> ReasonCode {
        match self {
            Self::Inadmissible { code, .. } => code,
            Self::QuotaTerm { max_of: Some(_), .. } => ReasonCode::QueueMax,
            Self::QuotaTerm { .. } => ReasonCode::QuotaTerm,
            Self::Held => ReasonCode::Held,
            Self::Affinity { rule, .. } => rule.code(),
            Self::Reserving => ReasonCode::Reserving,
            Self::Reserved { .. } => ReasonCode::ReservedForOthers,
            Self::ApplicationCap { .. } => ReasonCode::ApplicationCap,
            Self::GroupApplicationCap { .. } => ReasonCode::UserApplicationCap,
            Self::UserApplicationCap { .. } => ReasonCode::UserApplicationCap,
            Self::Max { .. } => ReasonCode::QueueMax,
            Self::UserMax { .. } | Self::GroupMax { .. } | Self::UserFactor { .. } => {
                ReasonCode::UserLimit
            }
            Self::UserDriverShare { .. } | Self::DriverShare { .. } => ReasonCode::DriverShare,
            Self::OthersTurn { .. } => ReasonCode::UserTurn,
            Self::NoRoom { .. } => ReasonCode::NoRoom,
            Self::Closed { .. } => ReasonCode::QueueClosed,
            Self::NoCapacity { .. } => ReasonCode::NoCapacity,
            Self::TooLarge { .. } => ReasonCode::TooLarge,
            Self::NotModelled => ReasonCode::NotModelled,
            Self::NoNodes => ReasonCode::NoMatchingNode,
        }
    }

    /// The changes that could unblock the task, besides a change of nodes.
    pub fn waits(self) -> [Option<WakeOn>; 2] {
        match self {
            Self::OthersTurn { queue, .. } => [Some(Queue(queue)), Some(UserShareChanged(queue))],
            Self::NoRoom { partition } => [None, Some(Room(partition))],
            Self::Affinity { partition, .. } => [Some(Room(partition)), Some(WakeOn::Affinity)],
            _ => [self.queue().map(Queue), None],
        }
    }

    /// A few words for a cause that keeps tasks from being created; `None` for any other.
    pub fn admission_title(self, cluster: &Cluster) -> Option<String> {
        let namespace = cluster.tree.path(self.limiter()?).name();
        let rule = match self {
            Self::QuotaTerm { queue, term, .. } => {
                let mut terms = cluster.tree.get(queue).spec.rules.admission.terms();
                format!("The quota on {}", excerpt(&terms.nth(term as usize)?.1.name))
            }
            Self::Inadmissible { code: ReasonCode::LimitRange, .. } => "The LimitRange".into(),
            Self::Inadmissible { code: ReasonCode::QuotaTerm, .. } => {
                "The quota's demand for requests and limits".into()
            }
            Self::Inadmissible { .. } => "The validation of pods".into(),
            _ => return None,
        };
        Some(format!("{rule} in namespace {namespace}"))
    }

    pub fn describe(self, cluster: &Cluster, app: &App, group: GroupId) -> String {
        let (shape, place) = (&app.group(group).shape, cluster.scope_phrase(self.scope()));
        let path = |queue| cluster.tree.path(queue);
        let noun = |resource| resource_noun(cluster.catalog.name(resource));
        let work = if app.meta.gang { "the whole gang" } else { "its next task" };
        let user = app.meta.user_phrase();
        let applications = |most: Option<u32>| count(most.unwrap_or(0).into(), "application");
        match self {
            Self::Inadmissible { .. } | Self::QuotaTerm { .. } => {
                format!("{} refuses {work}", self.admission_title(cluster).unwrap_or_default())
            }
            Self::Held => shape.hold.as_ref().map(|hold| hold.message.clone()).unwrap_or_default(),
            Self::Affinity { rule, .. } => {
                let asked = rule.requirement(shape);
                format!("No matching node {place} with room for {work} {asked}")
            }
            Self::Reserving => {
                let nodes =
                    cluster.apps.id(&app.meta.id).map(|id| cluster.reserved_by_node(id).len());
                let nodes = count(nodes.unwrap_or(0) as u64, "node");
                format!("Room is reserved for {work} on {nodes}, and comes free as work there ends")
            }
            Self::Reserved { by } => {
                let holder = cluster.apps.get(by).map_or("other work", |holder| &holder.meta.id);
                format!("The room that {work} could take is reserved for {holder}")
            }
            Self::ApplicationCap { queue } => {
                let most = applications(cluster.tree.get(queue).spec.max_applications);
                format!("{} already runs its max of {most}", path(queue))
            }
            Self::UserApplicationCap { queue } => {
                let most =
                    applications(cluster.tree.get(queue).spec.policy.max_applications_per_user);
                format!("{user} already runs the {most} that {} allows each user", path(queue))
            }
            Self::Max { queue, scope, resource } => {
                let own = cluster.limits.of(queue, scope).and_then(|limits| limits.max(resource));
                let (queue, noun) = (path(queue), noun(resource));
                let Some(own) = own.filter(|max| !max.forbids) else {
                    return format!("{queue} is closed to {noun} {place}: its max is 0");
                };
                let max = named_amount(cluster.catalog.name(resource), own.amount);
                format!("{queue} has too little left of its max of {max} {place} for {work}")
            }
            Self::UserMax { queue, resource, .. } | Self::UserFactor { queue, resource, .. } => {
                let limit = format!("the user limit on {} of {}", noun(resource), path(queue));
                format!("{user} has too little left of {limit} {place} for {work}")
            }
            Self::GroupMax { queue, .. } | Self::GroupApplicationCap { queue } => {
                format!("The group of its user is at its limit in {}", path(queue))
            }
            Self::UserDriverShare { queue, resource, .. }
            | Self::DriverShare { queue, resource, .. } => {
                let limit = format!("the drivers' share of {} of {}", noun(resource), path(queue));
                format!("Other drivers leave too little of {limit} {place}")
            }
            Self::OthersTurn { queue, .. } => {
                format!("{user} holds more of {} {place} than other users who wait", path(queue))
            }
            Self::NoRoom { .. } | Self::TooLarge { .. } => {
                let size = format::resources(&cluster.catalog.sparse(&shape.demand));
                format!("The matching nodes {place} have no room for {work} ({size} a task)")
            }
            Self::Closed { queue, .. } => format!("{} is closed {place}", path(queue)),
            Self::NoCapacity { .. } => format!("{} has no capacity set {place}", app.meta.path),
            Self::NotModelled => {
                format!("Allot cannot check {}", shape.constraints.unmodelled.join(" or "))
            }
            Self::NoNodes => {
                "No ready node in its partitions suits its selector and tolerations".into()
            }
        }
    }
}
