//! The nodes, their indexes and their sums.
//!
//! Invariant: every index and sum here agrees with the nodes. All change goes through
//! [`Nodes::insert`], [`Nodes::take`] and [`Nodes::change_load`], which keep it so.

mod classes;
mod column;
mod label_values;
mod labels;
mod load_index;
mod matching;
mod name_order;
mod totals;
mod utilization;

use allot_model::Taint;
use imbl::OrdMap;

use self::classes::NodeClasses;
pub(crate) use self::label_values::{KeyIndex, LabelValue};
pub(crate) use self::labels::LabelIndex;
pub(crate) use self::load_index::LoadIndex;
use self::name_order::NameOrder;
pub(crate) use self::totals::{
    Allocations, NodeAggregate, NodeTotals, TotalsByScope, TotalsByState,
};
pub(crate) use self::utilization::ResourceUse;
use self::utilization::Utilization;
use crate::prelude::*;

/// What a node says of itself. It does not change as work comes and goes.
#[derive(Debug)]
pub(crate) struct NodeAttributes {
    pub name: Arc<str>,
    /// In key order.
    pub labels: Vec<(LabelKey, LabelValue)>,
    pub taints: Vec<Taint>,
    /// As listed, so that an explicit 0 stays apart from an absent resource.
    pub resources: Resources,
    /// Whether an admin chose its partition.
    pub assigned: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub info: Arc<NodeAttributes>,
    pub sums: NodeAggregate,
    /// Oldest first.
    pub tasks: Vec<TaskId>,
    /// Tasks that its source counts but does not list.
    unlisted_tasks: u64,
}

impl Node {
    pub fn task_count(&self) -> u64 {
        self.unlisted_tasks.saturating_add(self.tasks.len() as u64)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Nodes {
    slots: imbl::Vector<Option<Arc<Node>>>,
    vacant: imbl::Vector<NodeId>,
    by_name: imbl::HashMap<Arc<str>, NodeId>,
    pub order: Arc<NameOrder>,
    /// The nodes that [`Nodes::sort`] has yet to put in `order`.
    unsorted: Vec<NodeId>,
    all: Arc<RoaringBitmap>,
    pub labels: LabelIndex,
    pub by_partition: InvertedIndex<PartitionId>,
    pub by_state: InvertedIndex<NodeState>,
    /// By the leaf queues that have tasks on them.
    pub by_queue: InvertedIndex<QueueId>,
    pub by_taint: InvertedIndex<Taint>,
    /// By the resources of which they have any.
    pub by_resource: InvertedIndex<ResourceId>,
    /// By their capacity. A cluster has few sizes of node.
    pub by_size: InvertedIndex<Amounts>,
    /// The application for which room is held on each node that has any held. There is only one.
    pub holders: OrdMap<NodeId, AppId>,
    pub loads: LoadIndex,
    pub utilization: Utilization,
    classes: NodeClasses,
    totals: TotalsByScope,
    /// Replaced whenever a node is put or removed.
    pub revision: Revision,
    /// Replaced when the cluster is rebuilt, which may renumber its nodes.
    pub numbering: Revision,
}

impl Nodes {
    pub fn id(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.slots.get(id.index())?.as_deref()
    }

    pub fn named(&self, name: &str) -> Option<&Node> {
        self.get(self.id(name)?)
    }

    pub fn name(&self, id: NodeId) -> Option<&str> {
        Some(&self.get(id)?.info.name)
    }

    /// The names, packed for a search, each under its place in [`Self::order`].
    pub fn name_texts(&self) -> &TextIndex {
        self.order.texts(|id| self.name(id).unwrap_or_default())
    }

    pub fn partition_of(&self, id: NodeId) -> Option<PartitionId> {
        self.get(id).map(|node| node.sums.partition)
    }

    /// The nodes of `set`, in id order.
    pub fn each<'a>(&'a self, set: &'a RoaringBitmap) -> impl Iterator<Item = (NodeId, &'a Node)> {
        // Walking the tree's leaves beats a descent for each node, unless the nodes are few.
        let sparse = set.len() < self.slots.len() as u64 / 64;
        let mut leaves = self.slots.leaves();
        let mut leaf: (usize, &[Option<Arc<Node>>]) = (0, &[]);
        set.iter().filter_map(move |id| {
            if sparse {
                return Some((NodeId(id), self.get(NodeId(id))?));
            }
            while id as usize >= leaf.0 + leaf.1.len() {
                leaf = (leaf.0 + leaf.1.len(), leaves.next()?);
            }
            Some((NodeId(id), leaf.1[id as usize - leaf.0].as_deref()?))
        })
    }

    pub fn all(&self) -> &RoaringBitmap {
        &self.all
    }

    pub fn totals(&self) -> &TotalsByScope {
        &self.totals
    }

    pub fn totals_at(&self, scope: Scope) -> &TotalsByState {
        self.totals.get(scope)
    }

    /// The capacity of the ready nodes in `scope`.
    pub fn capacity(&self, scope: Scope) -> &Amounts {
        &self.totals.get(scope).ready.capacity
    }

    /// The nodes on which room is held for waiting work.
    pub fn reserved(&self) -> RoaringBitmap {
        self.holders.keys().map(|node| node.0).collect()
    }

    /// Calls `visit` with sums to add, and then sums to take away, that come to `set`. They
    /// are whole node classes as far as can be, so a selector rarely costs a visit to each node.
    pub fn visit(&self, set: &RoaringBitmap, mut visit: impl FnMut(Sign, &NodeAggregate)) {
        let cover = self.classes.cover(set);
        cover.whole.iter().for_each(|sums| visit(Sign::Add, sums));
        self.each(&cover.plus).for_each(|(_, node)| visit(Sign::Add, &node.sums));
        self.each(&cover.minus).for_each(|(_, node)| visit(Sign::Remove, &node.sums));
    }

    /// Adds a node, or replaces the one of its name and keeps that one's load.
    pub fn put(&mut self, spec: NodeSpec, capacity: Amounts, partition: PartitionId) {
        self.revision = Revision::default();
        let known = self.id(&spec.name);
        let old = known.and_then(|id| self.take(id));
        let load = old.map(|old| (old.sums, old.tasks, old.unlisted_tasks));
        let (mut sums, tasks, unlisted_tasks) = load.unwrap_or_default();
        (sums.partition, sums.state) = (partition, spec.state);
        (sums.totals.nodes, sums.totals.capacity) = (1, capacity);
        sums.totals.recompute_free();
        let labels = spec.labels.into_iter().map(|(key, value)| self.labels.intern(key, &value));
        let info = Arc::new(NodeAttributes {
            name: spec.name.into(),
            labels: labels.collect(),
            taints: spec.taints,
            resources: spec.resources,
            assigned: spec.partition.is_some(),
        });
        let id = known.unwrap_or_else(|| self.register(info.name.clone()));
        self.insert(id, Node { info, sums, tasks, unlisted_tasks });
    }

    /// Removes a node that runs no tasks.
    pub fn remove(&mut self, id: NodeId) {
        if let Some(node) = self.take(id) {
            self.revision = Revision::default();
            self.by_name.remove(&node.info.name);
            Arc::make_mut(&mut self.all).remove(id.0);
            self.order = Arc::new(self.order.without(id));
            self.vacant.push_back(id);
        }
    }

    /// Gives the nodes added since it last ran their places in the name order.
    pub fn sort(&mut self) {
        let added = std::mem::take(&mut self.unsorted);
        if !added.is_empty() {
            let name = |id| self.name(id).unwrap_or_default();
            self.order = Arc::new(self.order.with(&added, name));
        }
    }

    /// Charges or releases one task on a node. `holder` is its queue, and whether it is borrowing.
    pub fn charge(
        &mut self,
        sign: Sign,
        id: NodeId,
        task: TaskId,
        holder: (QueueId, bool),
        demand: &Amounts,
    ) {
        let Some(Some(node)) = self.slots.get_mut(id.index()) else { return };
        let node = Arc::make_mut(node);
        match sign {
            Sign::Add => node.tasks.push(task),
            Sign::Remove => node.tasks.retain(|&other| other != task),
        }
        if node.sums.queues.apply(sign, holder, 1, demand) {
            self.by_queue.apply(sign, &holder.0, id.0);
        }
        // As `change_load` would, but with only the sums that change: this is the scheduler's
        // innermost step.
        let NodeAggregate { partition, state, totals, .. } = &mut node.sums;
        let was_free = totals.free.clone();
        totals.used.apply(sign, demand);
        totals.recompute_free();
        let shift = |sums: &mut NodeTotals| {
            sums.used.apply(sign, demand);
            sums.free.apply(Sign::Remove, &was_free);
            sums.free.add(&totals.free);
        };
        let class = self.classes.sums_mut(id);
        class.queues.apply(sign, holder, 1, demand);
        shift(&mut class.totals);
        self.totals.change(*partition, *state, shift);
        self.loads.set(id, Some(self.utilization.update(id, node)));
    }

    /// Adds ready capacity, with its load, that is on no listed node.
    pub fn add_unlisted(&mut self, partition: PartitionId, mut totals: NodeTotals) {
        // A reservation with no capacity of its own is on some listed node, and is not free there.
        if totals.capacity.iter().all(|(_, amount)| amount == 0) {
            let free = &self.totals.get(Scope::Partition(partition)).ready.free;
            let mut held = Amounts::default();
            for (resource, amount) in totals.reserved.iter() {
                held.set(resource, amount.min(free.get(resource)));
            }
            let take = |sums: &mut NodeTotals| sums.free.apply(Sign::Remove, &held);
            self.totals.change(partition, NodeState::Ready, take);
        }
        totals.recompute_free();
        self.totals.change(partition, NodeState::Ready, |sums| sums.apply(Sign::Add, &totals));
    }

    /// The caller must then call `change_load`, which copies the count to `utilization`.
    pub fn count_unlisted_tasks(&mut self, id: NodeId, tasks: u64) {
        if let Some(Some(node)) = self.slots.get_mut(id.index()) {
            let count = &mut Arc::make_mut(node).unlisted_tasks;
            *count = count.saturating_add(tasks);
        }
    }

    /// Changes what is used or reserved on a node.
    pub fn change_load(&mut self, id: NodeId, change: impl FnOnce(&mut NodeTotals)) {
        let Some(Some(node)) = self.slots.get_mut(id.index()) else { return };
        let node = Arc::make_mut(node);
        let class = &mut self.classes.sums_mut(id).totals;
        class.apply(Sign::Remove, &node.sums.totals);
        self.totals.apply(Sign::Remove, &node.sums);
        change(&mut node.sums.totals);
        node.sums.totals.recompute_free();
        class.apply(Sign::Add, &node.sums.totals);
        self.totals.apply(Sign::Add, &node.sums);
        self.loads.set(id, Some(self.utilization.update(id, node)));
    }

    fn register(&mut self, name: Arc<str>) -> NodeId {
        let id = self.vacant.pop_back().unwrap_or_else(|| {
            self.slots.push_back(None);
            NodeId::at(self.slots.len() - 1)
        });
        self.by_name.insert(name, id);
        Arc::make_mut(&mut self.all).insert(id.0);
        self.unsorted.push(id);
        id
    }

    fn insert(&mut self, id: NodeId, node: Node) {
        if self.index(Sign::Add, id, &node) {
            self.rebuild_classes();
        }
        self.classes.join(id, &node, &self.labels);
        self.loads.set(id, Some(self.utilization.update(id, &node)));
        self.slots[id.index()] = Some(Arc::new(node));
    }

    fn take(&mut self, id: NodeId) -> Option<Node> {
        let node = Arc::unwrap_or_clone(self.slots.get_mut(id.index())?.take()?);
        self.classes.leave(id, &node);
        self.utilization.clear(id);
        self.loads.set(id, None);
        self.index(Sign::Remove, id, &node);
        Some(node)
    }

    /// True if one of the node's label keys became fine-grained, which makes the node classes
    /// stale.
    fn index(&mut self, sign: Sign, id: NodeId, node: &Node) -> bool {
        self.totals.apply(sign, &node.sums);
        self.by_partition.apply(sign, &node.sums.partition, id.0);
        self.by_state.apply(sign, &node.sums.state, id.0);
        node.info.taints.iter().for_each(|taint| self.by_taint.apply(sign, taint, id.0));
        self.by_size.apply(sign, &node.sums.totals.capacity, id.0);
        for (resource, _) in node.sums.totals.capacity.iter() {
            self.by_resource.apply(sign, &resource, id.0);
        }
        for allocation in node.sums.queues.iter() {
            self.by_queue.apply(sign, &allocation.queue, id.0);
        }
        let mut stale = false;
        for (key, value) in &node.info.labels {
            stale |= self.labels.apply(sign, id, key, value);
        }
        stale
    }

    /// Runs at most once for each key, and for most keys while the cluster is still small.
    fn rebuild_classes(&mut self) {
        self.classes = NodeClasses::default();
        for (index, slot) in self.slots.iter().enumerate() {
            if let Some(node) = slot {
                self.classes.join(NodeId::at(index), node, &self.labels);
            }
        }
    }
}
