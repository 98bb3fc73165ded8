//! Whom a waiting task may preempt.
//!
//! Below the queue that the two have in common, every guarantee on the preemptor's side is unmet
//! before, and every guarantee on the victim's side is still met after. So no victim gains the
//! right to preempt back, and preemption cannot flap. In a cluster with an external runtime it may
//! also take work of a lower priority in its own leaf, which cannot flap either.

use smallvec::SmallVec;

use crate::Cluster;
use crate::state::apps::App;
use crate::state::ids::{GroupId, PartitionId, QueueId, Scope};
use crate::state::resources::Amounts;
use crate::state::usage::{ChargeKey, UsageTable};

/// What one task's eviction takes from its queue.
#[derive(Clone, Copy)]
pub(super) struct EvictedUsage<'a> {
    pub queue: QueueId,
    pub charge_key: ChargeKey,
    pub demand: &'a Amounts,
}

/// What decides whom some waiting work may preempt on one partition.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Preemptor {
    partition: PartitionId,
    /// Its queue and those above it, each with whether the queues that branch off there must give.
    lineage: SmallVec<[(QueueId, bool); 4]>,
    /// Its leaf and its priority, if it may preempt work there that has a lower one.
    rank: Option<(QueueId, i32)>,
}

impl Preemptor {
    /// `None` unless its queue is below its guarantee, some of the partition is lent, or it
    /// outranks some work.
    pub fn of(
        cluster: &Cluster,
        app: &App,
        group: GroupId,
        partition: PartitionId,
    ) -> Option<Self> {
        let (mut is_owed, mut is_barred) = (false, false);
        let mut lineage = SmallVec::new();
        for queue in cluster.tree.lineage(app.meta.queue) {
            lineage.push((queue, is_owed && !is_barred));
            let Some(guarantee) = cluster.guarantee(queue, partition) else { continue };
            // Work that asks for nothing that is guaranteed would never bring its share up to 1.
            let counts = app.starting_with(group).any(|(_, member)| {
                member.shape.demand.iter().any(|(id, _)| guarantee.amounts.get(id) > 0)
            });
            let usage = cluster.usages.usage(queue, guarantee.scope);
            is_owed |= counts;
            is_barred |= !guarantee.is_unmet(|resource| usage.own(resource));
        }
        let is_lent =
            !cluster.usages.usage(QueueId::ROOT, Scope::Partition(partition)).borrowed.is_zero();
        let own = (app.meta.queue, app.meta.priority);
        let lowest = || cluster.apps.by_rank.first_from(&(own.0, i32::MIN));
        let rank = (cluster.mode.has_external_runtime()
            && lowest().is_some_and(|&lowest| lowest < own))
        .then_some(own);
        let may_preempt = is_lent || rank.is_some() || lineage.iter().any(|&(_, gives)| gives);
        may_preempt.then_some(Self { partition, lineage, rank })
    }

    /// Whether any work in its leaf must give way to its priority.
    pub(super) fn has_rank(&self) -> bool {
        self.rank.is_some()
    }

    /// Whether `app` must give way to its priority.
    pub(super) fn outranks(&self, app: &App) -> bool {
        self.rank.is_some_and(|(leaf, own)| app.meta.queue == leaf && app.meta.priority < own)
    }

    /// Whether any task of `queue` on the partition could be taken.
    pub(super) fn may_preempt_in(&self, cluster: &Cluster, queue: QueueId) -> bool {
        let usages = &cluster.usages;
        let usage = usages.usage(queue, Scope::Partition(self.partition));
        cluster.tree.get(queue).preemptible
            && usage.tasks > 0
            && (!usage.borrowed.is_zero()
                || self.rank.is_some_and(|(leaf, _)| leaf == queue)
                || self.may_preempt_from(cluster, usages, queue, self.partition, &[]))
    }

    /// Whether `queue` may lose work on `partition`, given that all of `evicted` are paid.
    pub(super) fn may_preempt_from(
        &self,
        cluster: &Cluster,
        usages: &UsageTable,
        queue: QueueId,
        partition: PartitionId,
        evicted: &[EvictedUsage<'_>],
    ) -> bool {
        for queue in cluster.tree.lineage(queue) {
            if let Some(&(_, gives)) = self.lineage.iter().find(|&&(own, _)| own == queue) {
                return gives;
            }
            let Some(guarantee) = cluster.guarantee(queue, partition) else { continue };
            let counts = |eviction: &&EvictedUsage<'_>| {
                let ChargeKey { partition, ready, borrowed } = eviction.charge_key;
                (ready
                    && !borrowed
                    && guarantee.scope.partition().is_none_or(|own| own == partition))
                    && cluster.tree.lineage(eviction.queue).any(|above| above == queue)
            };
            let left = |resource| {
                let own = usages.usage(queue, guarantee.scope).own(resource);
                evicted
                    .iter()
                    .filter(counts)
                    .fold(own, |left, eviction| left.saturating_sub(eviction.demand.get(resource)))
            };
            if guarantee.is_unmet(left) {
                return false;
            }
        }
        false
    }
}
