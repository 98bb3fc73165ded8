//! Running sums for nodes that look alike, so that a total need not visit each node.
//!
//! A node class is the nodes that share a partition, a state and all their coarse labels (those
//! with few values). A selector on such labels takes each class whole or not at all, and any
//! cluster has few classes. Placing a task updates one class; sums by label would need dozens.

use super::column::NodeColumn;
use crate::prelude::*;

type ClassKey = (PartitionId, NodeState, Vec<(LabelKey, LabelValue)>);

#[derive(Clone, Debug)]
struct NodeClass {
    key: Arc<ClassKey>,
    /// Shared, so that copying a node class to change its sums does not copy its members.
    nodes: Arc<RoaringBitmap>,
    sums: NodeAggregate,
}

#[derive(Clone, Debug, Default)]
pub(super) struct NodeClasses {
    slots: imbl::Vector<Arc<NodeClass>>,
    by_key: imbl::HashMap<Arc<ClassKey>, usize>,
    vacant: imbl::Vector<usize>,
    slot_of: NodeColumn<u32>,
}

impl NodeClasses {
    pub fn join(&mut self, id: NodeId, node: &Node, index: &LabelIndex) {
        let is_coarse = |key| index.key(key).is_some_and(|key| !key.fine);
        let coarse = node.info.labels.iter().filter(|(key, _)| is_coarse(key));
        let key = (node.sums.partition, node.sums.state, coarse.cloned().collect());
        let known = self.by_key.get(&key).copied();
        let slot = known.unwrap_or_else(|| self.create(Arc::new(key)));
        self.slot_of.set(id, slot as u32);
        self.apply(Sign::Add, id, node);
    }

    pub fn leave(&mut self, id: NodeId, node: &Node) {
        self.apply(Sign::Remove, id, node);
        let slot = self.slot(id);
        if self.slots[slot].nodes.is_empty() {
            self.by_key.remove(&self.slots[slot].key);
            self.vacant.push_back(slot);
        }
    }

    pub fn sums_mut(&mut self, id: NodeId) -> &mut NodeAggregate {
        &mut self.class_mut(id).sums
    }

    /// Splits `set` into the classes of which it has more than half, and the nodes to add or
    /// subtract.
    pub fn cover(&self, set: &RoaringBitmap) -> SetByClass<'_> {
        let mut cover =
            SetByClass { whole: Vec::new(), plus: set.clone(), minus: RoaringBitmap::new() };
        if set.len() <= self.slots.len() as u64 {
            return cover;
        }
        let mut counts = vec![0_u64; self.slots.len()];
        set.iter().for_each(|node| counts[self.slot(NodeId(node))] += 1);
        for (class, count) in self.slots.iter().zip(counts).filter(|&(_, count)| count > 0) {
            let size = class.nodes.len();
            if 2 * count > size {
                cover.whole.push(&class.sums);
                cover.plus -= &*class.nodes;
                if count < size {
                    cover.minus |= &*class.nodes - set;
                }
            }
        }
        cover
    }

    /// Makes an empty node class, and gives its slot.
    fn create(&mut self, key: Arc<ClassKey>) -> usize {
        let sums = NodeAggregate { partition: key.0, state: key.1, ..NodeAggregate::default() };
        let class = Arc::new(NodeClass { key: key.clone(), nodes: Arc::default(), sums });
        let slot = self.vacant.pop_back().unwrap_or(self.slots.len());
        match self.slots.get_mut(slot) {
            Some(vacant) => *vacant = class,
            None => self.slots.push_back(class),
        }
        self.by_key.insert(key, slot);
        slot
    }

    fn apply(&mut self, sign: Sign, id: NodeId, node: &Node) {
        let class = self.class_mut(id);
        sign.apply_to_set(Arc::make_mut(&mut class.nodes), id.0);
        class.sums.totals.apply(sign, &node.sums.totals);
        class.sums.queues.apply_all(sign, &node.sums.queues);
    }

    fn slot(&self, id: NodeId) -> usize {
        self.slot_of.get(id) as usize
    }

    fn class_mut(&mut self, id: NodeId) -> &mut NodeClass {
        let slot = self.slot(id);
        Arc::make_mut(&mut self.slots[slot])
    }
}

/// A set of nodes: some whole node classes, plus some nodes outside them, minus some inside them.
pub(super) struct SetByClass<'a> {
    pub whole: Vec<&'a NodeAggregate>,
    pub plus: RoaringBitmap,
    pub minus: RoaringBitmap,
}
