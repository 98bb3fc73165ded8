//! Tells when two applications' waiting work must fare alike, so that a large backlog is weighed
//! once for each kind of work in it.

use std::sync::Arc;
use std::time::Duration;

use allot_model::LabelKey;
use allot_model::neighbours::Neighbours;
use allot_model::report::AppState;
use smallvec::SmallVec;

use super::Scheduler;
use super::feasibility::Reach;
use super::node_search::Size;
use crate::state::ids::{AppId, GroupId, QueueId};
use crate::state::partitions::Rules;

/// It holds within one round.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Likeness {
    queue: QueueId,
    /// `None` if no limit tells users apart.
    user: Option<Arc<str>>,
    is_running: bool,
    /// `None` if it gives no right to preempt.
    priority: Option<i32>,
    within: Option<LabelKey>,
    parts: SmallVec<[Part; 1]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Part {
    /// The id of its first route stands for its constraints and its partitions.
    route: Option<usize>,
    size: Size,
    count: u32,
    driver: bool,
    /// `None` if no rule bears on any part.
    neighbours: Option<Arc<Neighbours>>,
    /// On how many of its partitions it has waited long enough to reserve, and to preempt.
    ripe: (usize, usize),
}

impl Scheduler<'_> {
    /// Of an application's gang, or of one task of `group`. `None` if it is like no other.
    pub(super) fn likeness(&mut self, id: AppId, group: GroupId) -> Option<Likeness> {
        let (cluster, now) = (&*self.cluster, self.cluster.time());
        // The rest of a gang may be tied to where its tasks already run.
        let app = cluster.apps.get(id).filter(|app| !app.head.gang || app.tasks.is_empty())?;
        let head = &app.head;
        let is_bound = app.company(group).any(|(_, member)| cluster.census.binds(&member.shape));
        let parts = app.company(group).map(|(id, group)| {
            let ripe = |delay: fn(Rules) -> Option<Duration>| {
                let delays =
                    group.partitions.iter().filter_map(|&id| delay(cluster.partitions.rules(id)));
                delays.filter(|&delay| group.since().after(delay) <= now).count()
            };
            Part {
                route: self
                    .atlas
                    .routes(cluster, app, id, Reach::Own)
                    .first()
                    .map(|route| route.id),
                size: self.search.size(&group.shape.demand),
                count: if head.gang { group.pending } else { 1 },
                driver: group.shape.driver,
                neighbours: group.shape.neighbours.as_ref().filter(|_| is_bound).cloned(),
                ripe: (ripe(|policy| policy.reserve_after), ripe(|policy| policy.preempt_after)),
            }
        });
        let limits_users =
            cluster.tree.lineage(head.queue).any(|queue| cluster.tree.get(queue).limits_users);
        Some(Likeness {
            queue: head.queue,
            user: limits_users.then(|| head.user.clone()),
            is_running: app.state() == AppState::Running,
            priority: cluster.mode.has_external_runtime().then_some(head.priority),
            within: head.within.clone(),
            parts: parts.collect(),
        })
    }
}

impl Likeness {
    pub fn may_reserve(&self) -> bool {
        self.parts.iter().all(|part| part.ripe.0 > 0)
    }
}
