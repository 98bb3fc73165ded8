//! An index of running tasks for pod affinity, anti-affinity, topology spread and host ports. It
//! includes the tasks of other schedulers.
//!
//! Invariant: a task is counted here while it has a [`InterTaskRules`] and runs on a listed node.
//! Tasks whose `InterTaskRules` is equal form one class, so a rule selects classes and never looks at
//! a task.

mod anchors;
mod exclusions;
mod rule;
mod spread;

use allot_model::affinity::InterTaskRules;
use imbl::{OrdMap, OrdSet};
use roaring::MultiOps;

pub(crate) use self::exclusions::{Exclusions, LastExclusions};
pub(crate) use self::rule::AffinityRule;
use crate::prelude::*;

/// The running tasks that have one `InterTaskRules`, and their nodes.
#[derive(Clone, Debug, Default)]
struct TaskClass {
    affinity: Arc<InterTaskRules>,
    nodes: RoaringBitmap,
    /// For each node with several such tasks, how many it has beyond the first.
    more: OrdMap<NodeId, u32>,
}

impl TaskClass {
    fn tasks_on(&self, node: NodeId) -> u32 {
        u32::from(self.nodes.contains(node.0)) + self.more.get(&node).copied().unwrap_or(0)
    }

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

/// Copying one is O(1). Its bitmaps hold the numbers of task classes.
#[derive(Clone, Debug, Default)]
pub(crate) struct AffinityIndex {
    numbers: imbl::HashMap<Arc<InterTaskRules>, u32>,
    classes: OrdMap<u32, Arc<TaskClass>>,
    vacant: OrdSet<u32>,
    all: Arc<RoaringBitmap>,
    /// Pod labels. This reuses the nodes' label index, with class numbers as node ids.
    labels: LabelIndex,
    by_port: InvertedIndex<u16>,
    with_device_room: Arc<RoaringBitmap>,
    /// By the [`anchors`] of their anti-affinity terms.
    by_anchor: InvertedIndex<u64>,
    /// How often tasks have been added or removed.
    changes: u64,
}

impl AffinityIndex {
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// Adds or removes one task on each of `nodes`.
    pub fn apply(
        &mut self,
        sign: Sign,
        affinity: &Arc<InterTaskRules>,
        nodes: impl IntoIterator<Item = NodeId>,
    ) {
        self.changes += 1;
        let known = self.numbers.get(affinity).copied();
        let number = known.unwrap_or_else(|| self.create(affinity));
        let Some(class) = self.classes.get_mut(&number).map(Arc::make_mut) else { return };
        nodes.into_iter().for_each(|node| class.apply(sign, node));
        if class.nodes.is_empty() {
            self.numbers.remove(affinity);
            self.classes.remove(&number);
            self.vacant.insert(number);
            self.index(Sign::Remove, number, affinity);
        }
    }

    /// Adds all the tasks of `other` that have the rules `affinity`, in place of any that are here.
    pub fn copy_class(&mut self, other: &Self, affinity: &Arc<InterTaskRules>) {
        let class = other.numbers.get(affinity).and_then(|number| other.classes.get(number));
        if let Some(class) = class {
            let known = self.numbers.get(affinity).copied();
            let number = known.unwrap_or_else(|| self.create(affinity));
            self.classes.insert(number, class.clone());
            self.changes += 1;
        }
    }

    /// Makes an empty class, and returns its number.
    fn create(&mut self, affinity: &Arc<InterTaskRules>) -> u32 {
        let number = self.vacant.remove_min().unwrap_or(self.classes.len() as u32);
        let class = TaskClass { affinity: affinity.clone(), ..TaskClass::default() };
        self.classes.insert(number, Arc::new(class));
        self.numbers.insert(affinity.clone(), number);
        self.index(Sign::Add, number, affinity);
        number
    }

    fn index(&mut self, sign: Sign, number: u32, affinity: &InterTaskRules) {
        sign.apply_to_set(Arc::make_mut(&mut self.all), number);
        for (key, value) in &affinity.labels {
            self.labels.apply(sign, NodeId(number), key, &LabelValue(value.as_str().into()));
        }
        if affinity.device_room.is_some() {
            sign.apply_to_set(Arc::make_mut(&mut self.with_device_room), number);
        }
        affinity.ports.iter().for_each(|port| self.by_port.apply(sign, &port.number, number));
        let terms = affinity.anti_affinity.iter();
        for anchor in terms.flat_map(|term| anchors::of_selector(&term.tasks)) {
            self.by_anchor.apply(sign, &anchor, number);
        }
    }

    /// The classes that match all of `selectors`.
    fn matching<'a>(&self, selectors: impl IntoIterator<Item = &'a Selector>) -> RoaringBitmap {
        let mut classes = RoaringBitmap::clone(&self.all);
        selectors.into_iter().for_each(|selector| self.labels.narrow(&mut classes, selector));
        classes
    }

    fn each<'a>(&'a self, classes: &'a RoaringBitmap) -> impl Iterator<Item = &'a TaskClass> {
        classes.iter().filter_map(|number| self.classes.get(&number).map(|class| &**class))
    }

    /// The nodes on which any of `classes` runs.
    fn hosts(&self, classes: &RoaringBitmap) -> RoaringBitmap {
        self.each(classes).map(|class| &class.nodes).union()
    }
}
