//! Whom a waiting task may preempt.
//!
//! Below the queue that the two have in common, every guarantee on the taker's side is unmet
//! before, and every guarantee on the victim's side is still met after. So no victim gains the
//! right to preempt back, and preemption cannot flap. In a steered cluster it may also take work of
//! a lower priority in its own leaf, which cannot flap either.

use smallvec::SmallVec;

use crate::Cluster;
use crate::state::apps::App;
use crate::state::ids::{GroupId, PartitionId, QueueId, Scope};
use crate::state::resources::Vector;
use crate::state::usage::{Footing, Ledger};

/// What one task's eviction takes from its queue.
#[derive(Clone, Copy)]
pub(super) struct Toll<'a> {
    pub queue: QueueId,
    pub footing: Footing,
    pub demand: &'a Vector,
}

/// The standing of work that waits for one partition.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Claimant {
    partition: PartitionId,
    /// Its queue and those above it, each with whether the queues that branch off there must give.
    lineage: SmallVec<[(QueueId, bool); 4]>,
    /// Its leaf and its priority, if it may preempt work there that has a lower one.
    rank: Option<(QueueId, i32)>,
}

impl Claimant {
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
        for queue in cluster.tree.lineage(app.head.queue) {
            lineage.push((queue, is_owed && !is_barred));
            let Some(promise) = cluster.promise(queue, partition) else { continue };
            // Work that asks for nothing that is guaranteed would never bring its share up to 1.
            let counts = app.company(group).any(|(_, member)| {
                member.shape.demand.iter().any(|(id, _)| promise.amounts.get(id) > 0)
            });
            let usage = cluster.ledger.usage(queue, promise.scope);
            is_owed |= counts;
            is_barred |= !promise.is_unmet(|resource| usage.own(resource));
        }
        let is_lent =
            !cluster.ledger.usage(QueueId::ROOT, Scope::Partition(partition)).borrowed.is_zero();
        let own = (app.head.queue, app.head.priority);
        let lowest = || cluster.apps.by_rank.first_from(&(own.0, i32::MIN));
        let rank = (cluster.mode.has_external_runtime()
            && lowest().is_some_and(|&lowest| lowest < own))
        .then_some(own);
        let has_claim = is_lent || rank.is_some() || lineage.iter().any(|&(_, gives)| gives);
        has_claim.then_some(Self { partition, lineage, rank })
    }

    /// Whether any work in its leaf must give way to its priority.
    pub(super) fn has_rank(&self) -> bool {
        self.rank.is_some()
    }

    /// Whether `app` must give way to its priority.
    pub(super) fn outranks(&self, app: &App) -> bool {
        self.rank.is_some_and(|(leaf, own)| app.head.queue == leaf && app.head.priority < own)
    }

    /// Whether any task of `queue` on the partition could be taken.
    pub(super) fn has_claim_on(&self, cluster: &Cluster, queue: QueueId) -> bool {
        let ledger = &cluster.ledger;
        let usage = ledger.usage(queue, Scope::Partition(self.partition));
        cluster.tree.get(queue).preemptible
            && usage.tasks > 0
            && (!usage.borrowed.is_zero()
                || self.rank.is_some_and(|(leaf, _)| leaf == queue)
                || self.may_press(cluster, ledger, queue, self.partition, &[]))
    }

    /// Whether `queue` may lose work on `partition`, given that all of `tolls` are paid.
    pub(super) fn may_press(
        &self,
        cluster: &Cluster,
        ledger: &Ledger,
        queue: QueueId,
        partition: PartitionId,
        tolls: &[Toll<'_>],
    ) -> bool {
        for queue in cluster.tree.lineage(queue) {
            if let Some(&(_, gives)) = self.lineage.iter().find(|&&(own, _)| own == queue) {
                return gives;
            }
            let Some(promise) = cluster.promise(queue, partition) else { continue };
            let counts = |toll: &&Toll<'_>| {
                let Footing { partition, ready, borrowed } = toll.footing;
                (ready && !borrowed && promise.scope.partition().is_none_or(|own| own == partition))
                    && cluster.tree.lineage(toll.queue).any(|above| above == queue)
            };
            let left = |resource| {
                let own = ledger.usage(queue, promise.scope).own(resource);
                tolls
                    .iter()
                    .filter(counts)
                    .fold(own, |left, toll| left.saturating_sub(toll.demand.get(resource)))
            };
            if promise.is_unmet(left) {
                return false;
            }
        }
        false
    }
}
