//! The running tasks as the rules of other tasks see them, other schedulers' among them.
//!
//! Invariant: a task is counted here while it has [`Neighbours`] and runs on a listed node. Tasks
//! that have equal ones are of one kind, so a rule selects kinds and never looks at a task.

mod exclusions;
mod rule;

use std::sync::Arc;

use allot_model::Selector;
use allot_model::neighbours::{Nearby, Neighbours};
use imbl::{OrdMap, OrdSet};
use roaring::{MultiOps, RoaringBitmap};

pub(crate) use self::exclusions::Bars;
pub(crate) use self::rule::Rule;
use crate::state::ids::NodeId;
use crate::state::inverted_index::Postings;
use crate::state::nodes::{LabelIndex, Value};
use crate::state::resources::Sign;

/// Where the tasks of one kind run.
#[derive(Clone, Debug)]
struct Kind {
    neighbours: Arc<Neighbours>,
    nodes: RoaringBitmap,
    /// For the nodes that have several, how many beyond the first.
    more: OrdMap<NodeId, u32>,
}

impl Kind {
    fn apply(&mut self, sign: Sign, node: NodeId) {
        match (sign, self.more.get(&node).copied()) {
            (Sign::Add, _) if self.nodes.insert(node.0) => {}
            (Sign::Add, more) => drop(self.more.insert(node, more.unwrap_or(0) + 1)),
            (Sign::Remove, None) => drop(self.nodes.remove(node.0)),
            (Sign::Remove, Some(1)) => drop(self.more.remove(&node)),
            (Sign::Remove, Some(more)) => drop(self.more.insert(node, more - 1)),
        }
    }
}

/// Copying one is O(1). Its sets are of the numbers of kinds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Census {
    numbers: imbl::HashMap<Arc<Neighbours>, u32>,
    kinds: OrdMap<u32, Arc<Kind>>,
    vacant: OrdSet<u32>,
    all: Arc<RoaringBitmap>,
    /// The index that nodes have for their labels, with kinds in the place of nodes.
    marks: LabelIndex,
    by_port: Postings<u16>,
    /// By the tasks that they keep away.
    repellers: imbl::HashMap<Nearby, Arc<RoaringBitmap>>,
}

impl Census {
    /// Counts one task in or out on each of `nodes`.
    pub fn apply(
        &mut self,
        sign: Sign,
        neighbours: &Arc<Neighbours>,
        nodes: impl IntoIterator<Item = NodeId>,
    ) {
        let known = self.numbers.get(neighbours).copied();
        let number = known.unwrap_or_else(|| self.found(neighbours));
        let Some(kind) = self.kinds.get_mut(&number).map(Arc::make_mut) else { return };
        nodes.into_iter().for_each(|node| kind.apply(sign, node));
        if kind.nodes.is_empty() {
            self.numbers.remove(neighbours);
            self.kinds.remove(&number);
            self.vacant.insert(number);
            self.index(Sign::Remove, number, neighbours);
        }
    }

    /// Makes a kind that has no tasks, and gives its number.
    fn found(&mut self, neighbours: &Arc<Neighbours>) -> u32 {
        let number = self.vacant.remove_min().unwrap_or(self.kinds.len() as u32);
        let (nodes, more) = Default::default();
        self.kinds.insert(number, Arc::new(Kind { neighbours: neighbours.clone(), nodes, more }));
        self.numbers.insert(neighbours.clone(), number);
        self.index(Sign::Add, number, neighbours);
        number
    }

    fn index(&mut self, sign: Sign, number: u32, neighbours: &Neighbours) {
        sign.mark(Arc::make_mut(&mut self.all), number);
        for (key, value) in &neighbours.marks {
            self.marks.apply(sign, NodeId(number), key, &Value(value.as_str().into()));
        }
        neighbours.ports.iter().for_each(|port| self.by_port.apply(sign, &port.number, number));
        for rule in &neighbours.without {
            let kinds = Arc::make_mut(self.repellers.entry(rule.clone()).or_default());
            sign.mark(kinds, number);
            if kinds.is_empty() {
                self.repellers.remove(rule);
            }
        }
    }

    /// The kinds that match all of `selectors`.
    fn matching<'a>(&self, selectors: impl IntoIterator<Item = &'a Selector>) -> RoaringBitmap {
        let mut kinds = RoaringBitmap::clone(&self.all);
        selectors.into_iter().for_each(|selector| self.marks.narrow(&mut kinds, selector));
        kinds
    }

    fn each<'a>(&'a self, kinds: &'a RoaringBitmap) -> impl Iterator<Item = &'a Kind> {
        kinds.iter().filter_map(|number| self.kinds.get(&number).map(|kind| &**kind))
    }

    /// The nodes on which any of `kinds` runs.
    fn hosts(&self, kinds: &RoaringBitmap) -> RoaringBitmap {
        self.each(kinds).map(|kind| &kind.nodes).union()
    }
}
