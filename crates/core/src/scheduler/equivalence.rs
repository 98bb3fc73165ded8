//! Equivalence classes of waiting work. Two applications in one class must fare alike, so a failure
//! to reserve or to preempt is worked out once for a whole backlog of them.

use std::time::Duration;

use allot_model::affinity::InterTaskRules;
use smallvec::SmallVec;

use super::SchedulingRound;
use super::feasibility::TierScope;
use super::node_search::SizeClass;
use crate::prelude::*;

/// Everything that decides whether waiting work can reserve or preempt. Valid for one round.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct EquivalenceClass {
    queue: QueueId,
    /// `None` if no limit tells users apart.
    user: Option<Arc<str>>,
    is_running: bool,
    /// `None` in a cluster where priority gives no right to preempt.
    priority: Option<i32>,
    within: Option<LabelKey>,
    groups: SmallVec<[GroupKey; 1]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct GroupKey {
    /// The id of the group's first tier, which stands for its constraints and partitions.
    tier: Option<usize>,
    size: SizeClass,
    count: u32,
    driver: bool,
    /// `None` if no pod affinity rule affects any of the groups.
    affinity: Option<Arc<InterTaskRules>>,
    /// On how many partitions the group has waited long enough to reserve, and to preempt.
    overdue_on: (usize, usize),
}

impl SchedulingRound<'_> {
    /// The class of an application's gang, or of one task of `group`. `None` if its outcome
    /// depends on the application itself, so that no other's can be reused.
    pub(super) fn equivalence_class(
        &mut self,
        id: AppId,
        group: GroupId,
    ) -> Option<EquivalenceClass> {
        let (cluster, now) = (&*self.cluster, self.cluster.now_or_zero());
        // The rest of a gang may be tied to where its tasks already run.
        let app = cluster.apps.get(id).filter(|app| !app.meta.gang || app.tasks.is_empty())?;
        let meta = &app.meta;
        let has_rules = app
            .groups_starting_with(group)
            .any(|(_, member)| cluster.affinity.restricts(&member.shape));
        let groups = app.groups_starting_with(group).map(|(id, group)| {
            let overdue_on = |delay: fn(EffectivePolicy) -> Option<Duration>| {
                let policies = group.partitions.iter().map(|&id| cluster.partitions.policy_of(id));
                policies.filter(|&policy| group.has_waited(delay(policy), now)).count()
            };
            let tiers = self.feasibility.tiers(cluster, app, id, TierScope::Own);
            GroupKey {
                tier: tiers.first().map(|tier| tier.id),
                size: self.search.size(&group.shape.demand),
                count: if meta.gang { group.pending } else { 1 },
                driver: group.shape.driver,
                affinity: if has_rules { group.shape.affinity.clone() } else { None },
                overdue_on: (
                    overdue_on(|policy| policy.reserve_after),
                    overdue_on(|policy| policy.preempt_after),
                ),
            }
        });
        let limits_users =
            cluster.tree.lineage(meta.queue).any(|queue| cluster.tree.get(queue).limits_users);
        Some(EquivalenceClass {
            queue: meta.queue,
            user: limits_users.then(|| meta.user.clone()),
            is_running: app.state() == AppState::Running,
            priority: cluster.mode.has_external_runtime().then_some(meta.priority),
            within: meta.within.clone(),
            groups: groups.collect(),
        })
    }
}

impl EquivalenceClass {
    pub fn may_reserve(&self) -> bool {
        self.groups.iter().all(|group| group.overdue_on.0 > 0)
    }
}
