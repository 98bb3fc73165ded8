//! Which tasks a waiting task may preempt.
//!
//! Below the common ancestor of the two queues, every guarantee on the preemptor's side must be
//! unmet before the eviction, and every guarantee on the victim's side still met after it. So no
//! victim gains the right to preempt back, and preemption cannot flap. In a cluster with an
//! external runtime, a task may also preempt lower priorities in its own leaf, which cannot flap
//! either.

use smallvec::SmallVec;

use crate::prelude::*;

/// What one task's eviction takes from its queue.
#[derive(Clone, Copy)]
pub(super) struct EvictedUsage<'a> {
    pub queue: QueueId,
    pub charge_key: ChargeKey,
    pub demand: &'a Amounts,
}

/// Everything that decides which tasks some waiting work may preempt on one partition.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct PreemptionRights {
    partition: PartitionId,
    /// The preemptor's queue and its ancestors, each with whether it may preempt a victim whose
    /// queue has that one as their closest common ancestor.
    lineage: SmallVec<[(QueueId, bool); 4]>,
    /// The preemptor's leaf and priority, if it may preempt lower priorities that are there.
    rank: Option<(QueueId, i32)>,
}

impl PreemptionRights {
    /// `None` unless the work's queue is below its guarantee, some of the partition is lent to
    /// borrowers, or the work may preempt a lower priority in its leaf.
    pub fn of(
        cluster: &Cluster,
        app: &App,
        group: GroupId,
        partition: PartitionId,
    ) -> Option<Self> {
        let (mut has_guarantee, mut is_any_met) = (false, false);
        let mut lineage = SmallVec::new();
        for queue in cluster.tree.lineage(app.meta.queue) {
            lineage.push((queue, has_guarantee && !is_any_met));
            let Some(guarantee) = cluster.guarantee(queue, partition) else { continue };
            // A guarantee gives no right to preempt to work that requests none of its resources:
            // such work would never meet it, and so would preempt without end.
            let counts = app.groups_starting_with(group).any(|(_, member)| {
                member.shape.demand.iter().any(|(id, _)| guarantee.amounts.get(id) > 0)
            });
            let usage = cluster.usages.usage(queue, guarantee.scope);
            has_guarantee |= counts;
            is_any_met |= !guarantee.is_unmet(|resource| usage.own(resource));
        }
        let is_lent =
            !cluster.usages.usage(QueueId::ROOT, Scope::Partition(partition)).borrowed.is_zero();
        let own = (app.meta.queue, app.meta.priority);
        let lowest = || cluster.apps.by_rank.first_from(&(own.0, i32::MIN));
        let rank = (cluster.mode.has_external_runtime()
            && lowest().is_some_and(|&lowest| lowest < own))
        .then_some(own);
        let may_preempt =
            is_lent || rank.is_some() || lineage.iter().any(|&(_, may_preempt)| may_preempt);
        may_preempt.then_some(Self { partition, lineage, rank })
    }

    /// Whether the preemptor may preempt by priority within its own leaf.
    pub(super) fn preempts_by_priority(&self) -> bool {
        self.rank.is_some()
    }

    /// Whether `app` is in the preemptor's leaf, with a lower priority.
    pub(super) fn outranks(&self, app: &App) -> bool {
        self.rank.is_some_and(|(leaf, own)| app.meta.queue == leaf && app.meta.priority < own)
    }

    /// Whether any task of `queue` on the partition might be a victim.
    pub(super) fn may_preempt_in(&self, cluster: &Cluster, queue: QueueId) -> bool {
        let usages = &cluster.usages;
        let usage = usages.usage(queue, Scope::Partition(self.partition));
        cluster.tree.get(queue).preemptible
            && usage.tasks > 0
            && (!usage.borrowed.is_zero()
                || self.rank.is_some_and(|(leaf, _)| leaf == queue)
                || self.may_preempt_from(cluster, usages, queue, self.partition, &[]))
    }

    /// Whether guarantees let `queue` lose work on `partition`, once all of `evicted` is gone.
    pub(super) fn may_preempt_from(
        &self,
        cluster: &Cluster,
        usages: &UsageTable,
        queue: QueueId,
        partition: PartitionId,
        evicted: &[EvictedUsage<'_>],
    ) -> bool {
        for queue in cluster.tree.lineage(queue) {
            if let Some(&(_, may_preempt)) = self.lineage.iter().find(|&&(own, _)| own == queue) {
                return may_preempt;
            }
            let Some(guarantee) = cluster.guarantee(queue, partition) else { continue };
            let counts = |eviction: &&EvictedUsage<'_>| {
                let ChargeKey { partition, ready, borrowed } = eviction.charge_key;
                let is_in_scope = guarantee.scope.partition().is_none_or(|own| own == partition);
                (ready && !borrowed && is_in_scope)
                    && cluster.tree.lineage(eviction.queue).any(|above| above == queue)
            };
            let left = |resource| {
                let own = usages.usage(queue, guarantee.scope).own(resource);
                let lost = evicted.iter().filter(counts).map(|lost| lost.demand.get(resource));
                lost.fold(own, Amount::saturating_sub)
            };
            if guarantee.is_unmet(left) {
                return false;
            }
        }
        false
    }
}
