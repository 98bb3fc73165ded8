//! Why a task could not start. The code that decides gives this value; reports word it.

use allot_model::format::{self, excerpt, named_amount};
use allot_model::report::ReasonCode;

use super::backlog::WakeOn;
use crate::Cluster;
use crate::state::affinity::AffinityRule;
use crate::state::apps::App;
use crate::state::ids::{AppId, GroupId, PartitionId, QueueId, ResourceId, Scope};

/// Ordered by how much each tells the owner of a task that tried several partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Blocked {
    /// The system that runs it holds it back.
    Held,
    /// It holds a reservation, whose room has yet to come free.
    Reserving,
    /// It could start but for another's reservation.
    Reserved {
        by: AppId,
    },
    ApplicationCap {
        queue: QueueId,
    },
    UserApplicationCap {
        queue: QueueId,
    },
    Max {
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    },
    UserMax {
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    },
    UserFactor {
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    },
    DriverShare {
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    },
    /// The limit on the drivers of one user, under `DriverLimits::PerQueueAndUser`.
    UserDriverShare {
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    },
    /// The max that a group of users shares, under `UserLimits::NamedUsersAndGroups`.
    GroupMax {
        queue: QueueId,
        resource: ResourceId,
    },
    GroupApplicationCap {
        queue: QueueId,
    },
    /// Its user is past the minimum percent, and holds more than others who wait.
    OthersTurn {
        queue: QueueId,
        scope: Scope,
    },
    /// Some nodes have room, and this rule closes the last of them.
    Affinity {
        partition: PartitionId,
        rule: AffinityRule,
    },
    NoRoom {
        partition: PartitionId,
    },
    Closed {
        queue: QueueId,
        scope: Scope,
    },
    /// The queue has access to the partition, but is not `provisioned` there.
    NoCapacity {
        partition: PartitionId,
    },
    /// No node would hold it even if emptied. The scheduler itself says only that there is no room.
    TooLarge {
        partition: PartitionId,
    },
    /// It has a hard constraint that Allot cannot check, and so must not place it.
    NotModelled,
    NoNodes,
}

impl Blocked {
    /// What is said of a partition that has no node for a task, given the `rule` that is to blame.
    pub fn on(partition: PartitionId, rule: Option<AffinityRule>) -> Self {
        rule.map_or(Self::NoRoom { partition }, |rule| Self::Affinity { partition, rule })
    }

    /// The queue whose limit this is, if less usage there could lift it.
    pub fn queue(self) -> Option<QueueId> {
        match self {
            Self::ApplicationCap { queue }
            | Self::UserApplicationCap { queue }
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
        if let Self::Closed { queue, .. } = self { Some(queue) } else { self.queue() }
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

    /// `None` if it holds across the cluster.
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
            _ => None,
        }
    }

    pub fn code(self) -> ReasonCode {
        match self {
            Self::Held => ReasonCode::Held,
            Self::Affinity { rule, .. } => rule.code(),
            Self::Reserving => ReasonCode::Reserving,
            Self::Reserved { .. } => ReasonCode::ReservedForOthers,
            Self::ApplicationCap { .. } => ReasonCode::ApplicationCap,
            Self::GroupApplicationCap { .. } | Self::UserApplicationCap { .. } => {
                ReasonCode::UserApplicationCap
            }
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

    /// What could lift this, short of a change of nodes.
    pub fn waits(self) -> [Option<WakeOn>; 2] {
        let other = match self {
            Self::OthersTurn { queue, .. } => Some(WakeOn::Turn(queue)),
            Self::NoRoom { partition } => Some(WakeOn::Room(partition)),
            Self::Affinity { partition, .. } => {
                return [Some(WakeOn::Room(partition)), Some(WakeOn::Affinity)];
            }
            _ => None,
        };
        [self.queue().map(WakeOn::Queue), other]
    }

    pub fn describe(self, cluster: &Cluster, app: &App, group: GroupId) -> String {
        let (path, place) = (|queue| cluster.tree.path(queue), |scope| cluster.scope_phrase(scope));
        let noun = |resource| format::resource_noun(cluster.catalog.name(resource));
        let work = if app.meta.gang { "the whole gang" } else { "its next task" };
        let user = match &*app.meta.user {
            "" => "Its user".into(),
            name => format!("User {}", excerpt(name)),
        };
        let applications =
            |most: Option<u32>| format::count(most.unwrap_or(0).into(), "application");
        match self {
            Self::Held => app.group(group).shape.held.clone().unwrap_or_default(),
            Self::Affinity { partition, rule } => {
                let place = place(Scope::Partition(partition));
                let asked = rule.predicate(&app.group(group).shape);
                format!("No matching node {place} with room for {work} {asked}")
            }
            Self::Reserving => {
                let nodes =
                    cluster.apps.id(&app.meta.id).map(|id| cluster.reserved_by_node(id).len());
                let nodes = format::count(nodes.unwrap_or(0) as u64, "node");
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
                let cap = cluster.limits.of(queue, scope).and_then(|limits| limits.cap(resource));
                let (queue, place, name) =
                    (path(queue), place(scope), cluster.catalog.name(resource));
                match cap.filter(|cap| !cap.forbids).map(|cap| named_amount(name, cap.amount)) {
                    Some(max) => {
                        format!(
                            "{queue} has too little left of its max of {max} {place} for {work}"
                        )
                    }
                    None => {
                        format!("{queue} is closed to {} {place}: its max is 0", noun(resource))
                    }
                }
            }
            Self::UserMax { queue, scope, resource }
            | Self::UserFactor { queue, scope, resource } => {
                let (noun, queue, place) = (noun(resource), path(queue), place(scope));
                format!(
                    "{user} has too little left of the user limit on {noun} of {queue} {place} for {work}"
                )
            }
            Self::GroupMax { queue, .. } | Self::GroupApplicationCap { queue } => {
                format!("The group of its user is at its limit in {}", path(queue))
            }
            Self::UserDriverShare { queue, scope, resource }
            | Self::DriverShare { queue, scope, resource } => {
                let (noun, queue, place) = (noun(resource), path(queue), place(scope));
                format!(
                    "Other drivers leave too little of the drivers' share of {noun} of {queue} {place}"
                )
            }
            Self::OthersTurn { queue, scope } => {
                format!(
                    "{user} holds more of {} {} than other users who wait",
                    path(queue),
                    place(scope)
                )
            }
            Self::NoRoom { partition } | Self::TooLarge { partition } => {
                let size =
                    format::resources(&cluster.catalog.sparse(&app.group(group).shape.demand));
                let place = place(Scope::Partition(partition));
                format!("The matching nodes {place} have no room for {work} ({size} a task)")
            }
            Self::Closed { queue, scope } => format!("{} is closed {}", path(queue), place(scope)),
            Self::NoCapacity { partition } => {
                format!(
                    "{} has no capacity set {}",
                    app.meta.path,
                    place(Scope::Partition(partition))
                )
            }
            Self::NotModelled => {
                format!(
                    "Allot cannot check {}",
                    app.group(group).shape.constraints.unmodelled.join(" or ")
                )
            }
            Self::NoNodes => {
                "No ready node in its partitions suits its selector and tolerations".into()
            }
        }
    }
}
