//! Sums over nodes. One node and a set of nodes have the same shape, so they add up alike.

use std::sync::Arc;

use allot_model::NodeState;

use crate::state::ids::{PartitionId, QueueId, Scope};
use crate::state::resources::{Sign, Vector};

#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub nodes: u64,
    pub capacity: Vector,
    pub used: Vector,
    /// Clamped at 0 on each node before it is summed.
    pub free: Vector,
    /// The part of `used` that belongs to no queue.
    pub foreign: Vector,
    pub reserved: Vector,
}

impl Totals {
    pub fn apply(&mut self, sign: Sign, other: &Self) {
        sign.apply(&mut self.nodes, other.nodes);
        self.capacity.apply(sign, &other.capacity);
        self.used.apply(sign, &other.used);
        self.free.apply(sign, &other.free);
        self.foreign.apply(sign, &other.foreign);
        self.reserved.apply(sign, &other.reserved);
    }

    /// Works out `free` afresh. Right for a single node only.
    pub(super) fn settle(&mut self) {
        self.free.clone_from(&self.capacity);
        self.free.apply(Sign::Remove, &self.used);
        self.free.apply(Sign::Remove, &self.reserved);
    }
}

/// The totals of some nodes, kept apart by state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pool {
    pub ready: Totals,
    pub cordoned: Totals,
    pub down: Totals,
}

impl Pool {
    pub fn apply(&mut self, sign: Sign, state: NodeState, totals: &Totals) {
        self.of(state).apply(sign, totals);
    }

    fn of(&mut self, state: NodeState) -> &mut Totals {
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
pub(crate) struct Pools {
    cluster: Arc<Pool>,
    partitions: imbl::Vector<Arc<Pool>>,
    empty: Arc<Pool>,
}

impl Pools {
    pub fn get(&self, scope: Scope) -> &Pool {
        match scope {
            Scope::Cluster => &self.cluster,
            Scope::Partition(partition) => {
                self.partitions.get(partition.index()).unwrap_or(&self.empty)
            }
        }
    }

    pub fn apply(&mut self, sign: Sign, block: &Block) {
        self.change(block.partition, block.state, |totals| totals.apply(sign, &block.totals));
    }

    /// Makes one change to the totals of a partition and to those of the cluster.
    pub fn change(
        &mut self,
        partition: PartitionId,
        state: NodeState,
        change: impl Fn(&mut Totals),
    ) {
        while self.partitions.len() <= partition.index() {
            self.partitions.push_back(self.empty.clone());
        }
        for pool in [&mut self.cluster, &mut self.partitions[partition.index()]] {
            change(Arc::make_mut(pool).of(state));
        }
    }
}

/// What one leaf queue runs on some nodes, either on borrowed room or not.
#[derive(Clone, Debug)]
pub(crate) struct Holding {
    pub queue: QueueId,
    pub borrowed: bool,
    pub tasks: u64,
    pub used: Vector,
}

/// Holdings in queue order, none of them without tasks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Holdings(Vec<Holding>);

impl Holding {
    fn key(&self) -> (QueueId, bool) {
        (self.queue, self.borrowed)
    }
}

impl Holdings {
    /// True if the queue came or went with this change.
    pub fn apply(&mut self, sign: Sign, key: (QueueId, bool), tasks: u64, used: &Vector) -> bool {
        let (found, (queue, borrowed)) = (self.find(key), key);
        let index = self.enter(found, key);
        let gone = self.change(index, sign, tasks, used);
        let twin = |other: &Holding| other.key() == (queue, !borrowed);
        (gone || found.is_err()) && !self.0.iter().skip(index.saturating_sub(1)).take(3).any(twin)
    }

    pub fn apply_all(&mut self, sign: Sign, other: &Self) {
        let mut next = 0;
        for holding in other.iter() {
            // Large sets of nodes have most of their queues in common, so few need a search.
            let is_next = self.0.get(next).is_some_and(|known| known.key() == holding.key());
            let found = if is_next { Ok(next) } else { self.find(holding.key()) };
            let index = self.enter(found, holding.key());
            next = index + usize::from(!self.change(index, sign, holding.tasks, &holding.used));
        }
    }

    /// What `queue` runs on its own room, and on borrowed.
    pub fn of(&self, queue: QueueId) -> impl Iterator<Item = &Holding> {
        let first = self.0.partition_point(|holding| holding.queue < queue);
        self.0[first..].iter().take_while(move |holding| holding.queue == queue)
    }

    fn find(&self, key: (QueueId, bool)) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, Holding::key)
    }

    /// The index of a holding, which is made if it was not `found`.
    fn enter(&mut self, found: Result<usize, usize>, (queue, borrowed): (QueueId, bool)) -> usize {
        found.unwrap_or_else(|index| {
            // Every node has such a list, and doubling would leave a third of them all unused.
            if self.0.len() == self.0.capacity() {
                self.0.reserve_exact(2 + self.0.len() / 8);
            }
            self.0.insert(index, Holding { queue, borrowed, tasks: 0, used: Vector::default() });
            index
        })
    }

    /// True if the holding has gone with it.
    fn change(&mut self, index: usize, sign: Sign, tasks: u64, used: &Vector) -> bool {
        let holding = &mut self.0[index];
        sign.apply(&mut holding.tasks, tasks);
        holding.used.apply(sign, used);
        let gone = holding.tasks == 0;
        if gone {
            self.0.remove(index);
        }
        gone
    }

    pub fn iter(&self) -> impl Iterator<Item = &Holding> {
        self.0.iter()
    }
}

/// The sums of one or more nodes that share a partition and a state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub partition: PartitionId,
    pub state: NodeState,
    pub totals: Totals,
    pub queues: Holdings,
}
