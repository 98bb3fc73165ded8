//! Why a task could not start. The code that decides gives this value; reports word it.

use allot_model::format::{self, named_amount};

use super::Wait;
use crate::Cluster;
use crate::apps::App;
use crate::ids::{GroupId, PartitionId, QueueId, ResourceId, Scope};

/// Ordered by how much each tells the owner of a task that tried several partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blocked {
    AtApplicationCap { queue: QueueId },
    AtMax { queue: QueueId, scope: Scope, resource: ResourceId },
    NoRoom { partition: PartitionId },
    Closed { queue: QueueId, scope: Scope },
    NoNodes,
}

impl Blocked {
    /// What could lift this, short of a change of nodes.
    pub fn wait(self) -> Option<Wait> {
        match self {
            Self::AtApplicationCap { queue } | Self::AtMax { queue, .. } => {
                Some(Wait::Queue(queue))
            }
            Self::NoRoom { partition } => Some(Wait::Room(partition)),
            Self::Closed { .. } | Self::NoNodes => None,
        }
    }

    pub fn describe(self, cluster: &Cluster, app: &App, group: GroupId) -> String {
        let path = |queue| cluster.tree.path(queue);
        let work = if app.head.gang { "the whole gang" } else { "its next task" };
        match self {
            Self::AtApplicationCap { queue } => {
                let most = cluster.tree.get(queue).spec.max_applications.unwrap_or_default();
                let most = format::count(most.into(), "application");
                format!("{} already runs its max of {most}", path(queue))
            }
            Self::AtMax { queue, scope, resource } => {
                let (name, place) = (cluster.catalog.name(resource), cluster.scope_phrase(scope));
                let cap = cluster.limits.of(queue, scope).and_then(|limits| limits.cap(resource));
                let (queue, noun) = (path(queue), format::resource_noun(name));
                match cap.filter(|cap| !cap.forbids).map(|cap| named_amount(name, cap.amount)) {
                    Some(max) => {
                        format!(
                            "{queue} has too little left of its max of {max} {place} for {work}"
                        )
                    }
                    None => format!("{queue} is closed to {noun} {place}: its max is 0"),
                }
            }
            Self::NoRoom { partition } => {
                let size =
                    format::resources(&cluster.catalog.sparse(&app.group(group).shape.demand));
                let place = cluster.scope_phrase(Scope::Partition(partition));
                format!("The matching nodes {place} have no room for {work} ({size} a task)")
            }
            Self::Closed { queue, scope } => {
                format!("{} is closed {}", path(queue), cluster.scope_phrase(scope))
            }
            Self::NoNodes => {
                "No ready node in its partitions suits its selector and tolerations".into()
            }
        }
    }
}
