//! Running sums for nodes that look alike, so that a total need not visit each node.
//!
//! A cohort is the nodes that share a partition, a state and all their coarse labels. A selector
//! on such labels takes each cohort whole or not at all, and a cluster of any size has few of
//! them. Placing a task updates one cohort, where sums by label would update dozens.

use std::sync::Arc;

use allot_model::{LabelKey, NodeState};
use roaring::RoaringBitmap;

use super::labels::{LabelIndex, Value};
use super::{Block, Node};
use crate::ids::{NodeId, PartitionId};
use crate::vector::Sign;

type Likeness = (PartitionId, NodeState, Vec<(LabelKey, Value)>);

#[derive(Clone, Debug)]
pub(super) struct Cohort {
    likeness: Arc<Likeness>,
    /// Shared, so that copying a cohort to change its sums does not copy its members.
    pub nodes: Arc<RoaringBitmap>,
    pub block: Block,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cohorts {
    slots: imbl::Vector<Arc<Cohort>>,
    by_likeness: imbl::HashMap<Arc<Likeness>, usize>,
    vacant: imbl::Vector<usize>,
}

impl Cohorts {
    /// Puts a node in its cohort, and gives that cohort's slot.
    pub fn join(&mut self, id: NodeId, node: &Node, index: &LabelIndex) -> usize {
        let Block { partition, state, .. } = node.block;
        let coarse =
            node.facts.labels.iter().filter(|(key, _)| index.key(key).is_some_and(|key| !key.fine));
        let likeness = Arc::new((partition, state, coarse.cloned().collect()));
        let slot = self.by_likeness.get(&likeness).copied().unwrap_or_else(|| {
            let block = Block { partition, state, ..Block::default() };
            let cohort =
                Arc::new(Cohort { likeness: likeness.clone(), nodes: Arc::default(), block });
            let slot = self.vacant.pop_back().unwrap_or(self.slots.len());
            match self.slots.get_mut(slot) {
                Some(vacant) => *vacant = cohort,
                None => self.slots.push_back(cohort),
            }
            self.by_likeness.insert(likeness, slot);
            slot
        });
        Arc::make_mut(&mut self.apply(Sign::Add, slot, node).nodes).insert(id.0);
        slot
    }

    pub fn leave(&mut self, id: NodeId, node: &Node) {
        let cohort = self.apply(Sign::Remove, node.cohort, node);
        Arc::make_mut(&mut cohort.nodes).remove(id.0);
        if cohort.nodes.is_empty() {
            let likeness = cohort.likeness.clone();
            self.by_likeness.remove(&likeness);
            self.vacant.push_back(node.cohort);
        }
    }

    fn apply(&mut self, sign: Sign, slot: usize, node: &Node) -> &mut Cohort {
        let cohort = Arc::make_mut(&mut self.slots[slot]);
        cohort.block.totals.apply(sign, &node.block.totals);
        cohort.block.queues.apply_all(sign, &node.block.queues);
        cohort
    }

    pub fn block_mut(&mut self, slot: usize) -> &mut Block {
        &mut Arc::make_mut(&mut self.slots[slot]).block
    }

    pub fn len(&self) -> usize {
        self.by_likeness.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Cohort> {
        self.slots.iter().map(|cohort| &**cohort).filter(|cohort| !cohort.nodes.is_empty())
    }
}
