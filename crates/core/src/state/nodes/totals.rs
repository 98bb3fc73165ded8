//! Sums over nodes. One node and a set of nodes have the same shape, so they add up alike.

use crate::prelude::*;
use crate::state::packed_amounts::PackedAmounts;

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeTotals {
    pub nodes: u64,
    pub capacity: Amounts,
    pub used: Amounts,
    /// Clamped at 0 on each node before it is summed.
    pub free: Amounts,
    /// The part of `used` that belongs to no queue.
    pub foreign: Amounts,
    pub reserved: Amounts,
}

impl NodeTotals {
    pub fn apply(&mut self, sign: Sign, other: &Self) {
        sign.apply(&mut self.nodes, other.nodes);
        self.capacity.apply(sign, &other.capacity);
        self.used.apply(sign, &other.used);
        self.free.apply(sign, &other.free);
        self.foreign.apply(sign, &other.foreign);
        self.reserved.apply(sign, &other.reserved);
    }

    /// Works out `free` afresh. Right for a single node only.
    pub(super) fn recompute_free(&mut self) {
        self.free.clone_from(&self.capacity);
        self.free.apply(Sign::Remove, &self.used);
        self.free.apply(Sign::Remove, &self.reserved);
    }
}

/// The totals of some nodes, kept apart by state.
#[derive(Clone, Debug, Default)]
pub(crate) struct TotalsByState {
    pub ready: NodeTotals,
    pub cordoned: NodeTotals,
    pub down: NodeTotals,
}

impl TotalsByState {
    pub fn apply(&mut self, sign: Sign, state: NodeState, totals: &NodeTotals) {
        self.of(state).apply(sign, totals);
    }

    fn of(&mut self, state: NodeState) -> &mut NodeTotals {
        match state {
            NodeState::Ready => &mut self.ready,
            NodeState::Cordoned => &mut self.cordoned,
            NodeState::Down => &mut self.down,
        }
    }

    pub fn nodes(&self) -> u64 {
        self.ready.nodes + self.cordoned.nodes + self.down.nodes
    }
}

/// The totals of the cluster and of each partition.
#[derive(Clone, Debug, Default)]
pub(crate) struct TotalsByScope {
    cluster: Arc<TotalsByState>,
    partitions: imbl::Vector<Arc<TotalsByState>>,
    empty: Arc<TotalsByState>,
}

impl TotalsByScope {
    pub fn get(&self, scope: Scope) -> &TotalsByState {
        match scope {
            Scope::Cluster => &self.cluster,
            Scope::Partition(id) => self.partitions.get(id.index()).unwrap_or(&self.empty),
        }
    }

    pub fn apply(&mut self, sign: Sign, sums: &NodeAggregate) {
        self.change(sums.partition, sums.state, |totals| totals.apply(sign, &sums.totals));
    }

    /// Makes one change to the totals of a partition and to those of the cluster.
    pub fn change(
        &mut self,
        partition: PartitionId,
        state: NodeState,
        change: impl Fn(&mut NodeTotals),
    ) {
        while self.partitions.len() <= partition.index() {
            self.partitions.push_back(self.empty.clone());
        }
        for totals in [&mut self.cluster, &mut self.partitions[partition.index()]] {
            change(Arc::make_mut(totals).of(state));
        }
    }
}

/// What one leaf queue runs on some nodes, either on borrowed room or not.
#[derive(Clone, Debug)]
pub(crate) struct Allocation {
    pub queue: QueueId,
    pub borrowed: bool,
    pub tasks: u64,
    used: PackedAmounts,
}

impl Allocation {
    pub fn used(&self) -> Amounts {
        self.used.unpacked()
    }

    fn key(&self) -> (QueueId, bool) {
        (self.queue, self.borrowed)
    }
}

/// Sorted by queue. Each allocation has at least one task.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allocations(Vec<Allocation>);

impl Allocations {
    /// True if the queue gained its first task here, or lost its last.
    pub fn apply(&mut self, sign: Sign, key: (QueueId, bool), tasks: u64, used: &Amounts) -> bool {
        let (found, (queue, borrowed)) = (self.find(key), key);
        let index = self.enter(found, key);
        self.0[index].used.apply(sign, used.as_slice());
        let gone = self.count(index, sign, tasks);
        let twin = |other: &Allocation| other.key() == (queue, !borrowed);
        (gone || found.is_err()) && !self.0.iter().skip(index.saturating_sub(1)).take(3).any(twin)
    }

    pub fn apply_all(&mut self, sign: Sign, other: &Self) {
        let mut next = 0;
        for allocation in other.iter() {
            // Large sets of nodes have most of their queues in common, so few need a search.
            let is_next = self.0.get(next).is_some_and(|known| known.key() == allocation.key());
            let found = if is_next { Ok(next) } else { self.find(allocation.key()) };
            let index = self.enter(found, allocation.key());
            self.0[index].used.apply_packed(sign, &allocation.used);
            let is_gone = self.count(index, sign, allocation.tasks);
            next = index + usize::from(!is_gone);
        }
    }

    /// What `queue` runs on its own room, and on borrowed.
    pub fn of(&self, queue: QueueId) -> impl Iterator<Item = &Allocation> {
        let first = self.0.partition_point(|allocation| allocation.queue < queue);
        self.0[first..].iter().take_while(move |allocation| allocation.queue == queue)
    }

    fn find(&self, key: (QueueId, bool)) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, Allocation::key)
    }

    /// The index of an allocation, which is inserted if it was not `found`.
    fn enter(&mut self, found: Result<usize, usize>, (queue, borrowed): (QueueId, bool)) -> usize {
        found.unwrap_or_else(|index| {
            // Every node has such a list, and doubling would leave a third of them all unused.
            if self.0.len() == self.0.capacity() {
                self.0.reserve_exact(2 + self.0.len() / 8);
            }
            let empty = Allocation { queue, borrowed, tasks: 0, used: PackedAmounts::ZERO };
            self.0.insert(index, empty);
            index
        })
    }

    /// True if the allocation lost its last task, and was removed.
    fn count(&mut self, index: usize, sign: Sign, tasks: u64) -> bool {
        let allocation = &mut self.0[index];
        sign.apply(&mut allocation.tasks, tasks);
        let gone = allocation.tasks == 0;
        if gone {
            self.0.remove(index);
        }
        gone
    }

    pub fn iter(&self) -> impl Iterator<Item = &Allocation> {
        self.0.iter()
    }
}

/// The sums of one or more nodes that share a partition and a state.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeAggregate {
    pub partition: PartitionId,
    pub state: NodeState,
    pub totals: NodeTotals,
    pub queues: Allocations,
}
