//! Each queue's usage on a subset of the nodes. A full [`Usage`] is built only on request.

use crate::prelude::*;

/// Keyed by partition, and by whether the nodes are ready.
#[derive(Default)]
pub(super) struct SubsetUsage(BTreeMap<(PartitionId, bool), PartitionAllocations>);

#[derive(Default)]
struct PartitionAllocations {
    own: Allocations,
    /// For each parent, the sum of the queues below it.
    below: Allocations,
}

impl SubsetUsage {
    pub fn apply(&mut self, sign: Sign, sums: &NodeAggregate) {
        let place = (sums.partition, sums.state == NodeState::Ready);
        self.0.entry(place).or_default().own.apply_all(sign, &sums.queues);
    }

    /// Sums usage up the queue tree. Call it once, after the last `apply`.
    pub fn sum_up(&mut self, tree: &QueueTree) {
        for PartitionAllocations { own, below } in self.0.values_mut() {
            for allocation in own.iter() {
                for parent in tree.lineage(allocation.queue).skip(1) {
                    let key = (parent, allocation.borrowed);
                    below.apply(Sign::Add, key, allocation.tasks, &allocation.used());
                }
            }
        }
    }

    pub fn usage(&self, queue: QueueId, scope: Scope) -> Usage {
        let mut usage = Usage::default();
        let places = match scope {
            Scope::Cluster => self.0.range(..),
            Scope::Partition(partition) => self.0.range((partition, false)..=(partition, true)),
        };
        for (&(partition, ready), PartitionAllocations { own, below }) in places {
            for allocation in own.of(queue).chain(below.of(queue)) {
                let charge_key = ChargeKey { partition, ready, borrowed: allocation.borrowed };
                usage.charge(Sign::Add, charge_key, allocation.tasks, &allocation.used());
            }
        }
        usage
    }
}

/// A queue and those below it, or all queues.
pub(super) struct QueueSubtree(Option<HashSet<QueueId>>);

impl QueueSubtree {
    pub fn of(cluster: &Cluster, top: Option<&QueuePath>) -> QueryResult<Self> {
        let top = top.map(|path| cluster.find_queue(path)).transpose()?;
        Ok(Self(top.map(|top| cluster.tree.walk(top, |_| true).collect())))
    }

    /// What these queues request of the nodes that `sums` cover.
    pub fn used_on(&self, sums: &NodeAggregate) -> Amounts {
        let is_own = |queue| self.0.as_ref().is_none_or(|queues| queues.contains(&queue));
        let mut used = Amounts::default();
        sums.queues.iter().filter(|one| is_own(one.queue)).for_each(|one| used.add(&one.used()));
        used
    }
}
