//! Running sums for nodes that look alike, so that a total need not visit each node.
//!
//! A cohort is the nodes that share a partition, a state and all their coarse labels. A selector
//! on such labels takes each cohort whole or not at all, and a cluster of any size has few of
//! them. Placing a task updates one cohort, where sums by label would update dozens.

use std::sync::Arc;

use allot_model::{LabelKey, NodeState};
use roaring::RoaringBitmap;

use super::column::Column;
use super::{Block, LabelIndex, Node, Value};
use crate::state::ids::{NodeId, PartitionId};
use crate::state::resources::Sign;

type Likeness = (PartitionId, NodeState, Vec<(LabelKey, Value)>);

#[derive(Clone, Debug)]
struct Cohort {
    likeness: Arc<Likeness>,
    /// Shared, so that copying a cohort to change its sums does not copy its members.
    nodes: Arc<RoaringBitmap>,
    block: Block,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cohorts {
    slots: imbl::Vector<Arc<Cohort>>,
    by_likeness: imbl::HashMap<Arc<Likeness>, usize>,
    vacant: imbl::Vector<usize>,
    slot_of: Column<u32>,
}

impl Cohorts {
    /// Puts a node in its cohort.
    pub fn join(&mut self, id: NodeId, node: &Node, index: &LabelIndex) {
        let is_coarse = |key| index.key(key).is_some_and(|key| !key.fine);
        let coarse = node.facts.labels.iter().filter(|(key, _)| is_coarse(key));
        let likeness = (node.block.partition, node.block.state, coarse.cloned().collect());
        let known = self.by_likeness.get(&likeness).copied();
        let slot = known.unwrap_or_else(|| self.found(Arc::new(likeness)));
        self.slot_of.set(id, slot as u32);
        self.apply(Sign::Add, id, node);
    }

    pub fn leave(&mut self, id: NodeId, node: &Node) {
        self.apply(Sign::Remove, id, node);
        let slot = self.slot(id);
        if self.slots[slot].nodes.is_empty() {
            self.by_likeness.remove(&self.slots[slot].likeness);
            self.vacant.push_back(slot);
        }
    }

    /// The sums of the cohort that a node is in.
    pub fn block_mut(&mut self, id: NodeId) -> &mut Block {
        &mut self.cohort_mut(id).block
    }

    /// `set` as the cohorts of which it has more than half, and the nodes that make the difference.
    pub fn cover(&self, set: &RoaringBitmap) -> Cover<'_> {
        let mut cover = Cover { whole: Vec::new(), plus: set.clone(), minus: RoaringBitmap::new() };
        if set.len() <= self.slots.len() as u64 {
            return cover;
        }
        let mut counts = vec![0_u64; self.slots.len()];
        set.iter().for_each(|node| counts[self.slot(NodeId(node))] += 1);
        for (cohort, count) in self.slots.iter().zip(counts).filter(|&(_, count)| count > 0) {
            let size = cohort.nodes.len();
            if 2 * count > size {
                cover.whole.push(&cohort.block);
                cover.plus -= &*cohort.nodes;
                if count < size {
                    cover.minus |= &*cohort.nodes - set;
                }
            }
        }
        cover
    }

    /// Makes an empty cohort, and gives its slot.
    fn found(&mut self, likeness: Arc<Likeness>) -> usize {
        let block = Block { partition: likeness.0, state: likeness.1, ..Block::default() };
        let cohort = Arc::new(Cohort { likeness: likeness.clone(), nodes: Arc::default(), block });
        let slot = self.vacant.pop_back().unwrap_or(self.slots.len());
        match self.slots.get_mut(slot) {
            Some(vacant) => *vacant = cohort,
            None => self.slots.push_back(cohort),
        }
        self.by_likeness.insert(likeness, slot);
        slot
    }

    fn apply(&mut self, sign: Sign, id: NodeId, node: &Node) {
        let cohort = self.cohort_mut(id);
        sign.mark(Arc::make_mut(&mut cohort.nodes), id.0);
        cohort.block.totals.apply(sign, &node.block.totals);
        cohort.block.queues.apply_all(sign, &node.block.queues);
    }

    fn slot(&self, id: NodeId) -> usize {
        self.slot_of.get(id) as usize
    }

    fn cohort_mut(&mut self, id: NodeId) -> &mut Cohort {
        let slot = self.slot(id);
        Arc::make_mut(&mut self.slots[slot])
    }
}

/// A set of nodes: some whole cohorts, plus some nodes outside them, minus some inside them.
pub(super) struct Cover<'a> {
    pub whole: Vec<&'a Block>,
    pub plus: RoaringBitmap,
    pub minus: RoaringBitmap,
}
