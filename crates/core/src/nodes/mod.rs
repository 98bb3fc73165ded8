//! The nodes, their indexes and their sums.
//!
//! Invariant: every index and sum here agrees with the nodes. All change goes through
//! [`Nodes::insert`], [`Nodes::take`] and [`Nodes::change_load`], which keep it so.

mod cohorts;
mod labels;
mod sums;

use std::sync::Arc;

use allot_model::spec::{Constraints, NodeSpec, NodeTerm};
use allot_model::{LabelKey, NodeState, Resources, Selector, Taint, natural_order};
use roaring::{MultiOps, RoaringBitmap};

use self::cohorts::Cohorts;
pub(crate) use self::labels::{KeyIndex, LabelIndex, Value};
pub(crate) use self::sums::{Block, Holdings, Pool, Totals};
use crate::ids::{NodeId, PartitionId, QueueId, Scope, TaskId};
use crate::postings::Postings;
use crate::vector::{Sign, Vector};

/// What a node says of itself. It does not change as work comes and goes.
#[derive(Debug)]
pub(crate) struct Facts {
    pub name: Arc<str>,
    /// In key order.
    pub labels: Vec<(LabelKey, Value)>,
    pub taints: Vec<Taint>,
    /// As listed, so that an explicit 0 stays apart from an absent resource.
    pub resources: Resources,
    /// Whether an admin chose its partition.
    pub assigned: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub facts: Arc<Facts>,
    pub block: Block,
    /// Oldest first.
    pub tasks: Vec<TaskId>,
    cohort: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Nodes {
    slots: imbl::Vector<Option<Arc<Node>>>,
    vacant: imbl::Vector<NodeId>,
    by_name: imbl::HashMap<Arc<str>, NodeId>,
    /// Every node by name, once [`Nodes::sort`] has run.
    order: Arc<Vec<NodeId>>,
    all: Arc<RoaringBitmap>,
    pub labels: LabelIndex,
    pub by_partition: Postings<PartitionId>,
    pub by_state: Postings<NodeState>,
    /// By the leaf queues that have tasks on them.
    pub by_queue: Postings<QueueId>,
    by_taint: Postings<Taint>,
    cohorts: Cohorts,
    pools: Pools,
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
        while self.partitions.len() <= block.partition.index() {
            self.partitions.push_back(self.empty.clone());
        }
        for pool in [&mut self.cluster, &mut self.partitions[block.partition.index()]] {
            Arc::make_mut(pool).apply(sign, block.state, &block.totals);
        }
    }
}

impl Nodes {
    pub fn id(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.slots.get(id.index())?.as_deref()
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

    pub fn in_name_order(&self) -> &[NodeId] {
        &self.order
    }

    pub fn pools(&self) -> &Pools {
        &self.pools
    }

    pub fn matching(&self, selector: &Selector) -> RoaringBitmap {
        let mut nodes = self.all().clone();
        self.labels.narrow(&mut nodes, selector);
        nodes
    }

    /// The nodes that pass `selector` and one alternative of a node affinity.
    pub fn matching_term(&self, selector: &Selector, term: &NodeTerm) -> RoaringBitmap {
        if *term == NodeTerm::default() {
            return RoaringBitmap::new();
        }
        let named =
            |name: &String| self.id(name).map(|id| id.0).into_iter().collect::<RoaringBitmap>();
        let mut nodes = self.matching(selector);
        self.labels.narrow(&mut nodes, &term.selector);
        term.named.iter().for_each(|name| nodes &= named(name));
        term.not_named.iter().for_each(|name| nodes -= named(name));
        nodes
    }

    /// The ready nodes on which a task with these constraints may run, given room.
    pub fn eligible(&self, constraints: &Constraints) -> RoaringBitmap {
        let Constraints { selector, any_of, tolerations } = constraints;
        let mut nodes = if any_of.is_empty() {
            self.matching(selector)
        } else {
            any_of.iter().map(|term| self.matching_term(selector, term)).union()
        };
        self.by_state.narrow(&mut nodes, &NodeState::Ready);
        for (_, tainted) in self.by_taint.iter().filter(|(taint, _)| taint.repels(tolerations)) {
            nodes -= tainted;
        }
        nodes
    }

    /// Calls `visit` with blocks that cover `set` exactly: whole cohorts where it can.
    pub fn visit(&self, set: &RoaringBitmap, mut visit: impl FnMut(&Block)) {
        let mut loose = set.clone();
        if set.len() > self.cohorts.len() as u64 {
            for cohort in self.cohorts.iter().filter(|cohort| cohort.nodes.is_subset(set)) {
                visit(&cohort.block);
                loose -= &*cohort.nodes;
            }
        }
        self.each(&loose).for_each(|(_, node)| visit(&node.block));
    }

    /// Adds a node, or replaces the one of its name and keeps that one's load.
    pub fn put(&mut self, spec: NodeSpec, capacity: Vector, partition: PartitionId) {
        let known = self.id(&spec.name);
        let (mut block, tasks) = known
            .and_then(|id| self.take(id))
            .map(|old| (old.block, old.tasks))
            .unwrap_or_default();
        (block.partition, block.state) = (partition, spec.state);
        (block.totals.nodes, block.totals.capacity) = (1, capacity);
        block.totals.settle();
        let facts = Arc::new(Facts {
            name: spec.name.into(),
            labels: spec
                .labels
                .into_iter()
                .map(|(key, value)| self.labels.intern(key, &value))
                .collect(),
            taints: spec.taints,
            resources: spec.resources,
            assigned: spec.partition.is_some(),
        });
        let id = known.unwrap_or_else(|| self.enrol(facts.name.clone()));
        self.insert(id, Node { facts, block, tasks, cohort: 0 });
    }

    /// Removes a node that runs no tasks.
    pub fn remove(&mut self, id: NodeId) {
        if let Some(node) = self.take(id) {
            self.by_name.remove(&node.facts.name);
            Arc::make_mut(&mut self.all).remove(id.0);
            Arc::make_mut(&mut self.order).retain(|&other| other != id);
            self.vacant.push_back(id);
        }
    }

    /// Moves the nodes added since there were `sorted` to their places in the name order.
    pub fn sort(&mut self, sorted: usize) {
        if sorted == self.order.len() {
            return;
        }
        let mut order = Arc::unwrap_or_clone(std::mem::take(&mut self.order));
        let name = |id: NodeId| self.get(id).map_or("", |node| &*node.facts.name);
        let mut added: Vec<_> =
            order.split_off(sorted).into_iter().map(|id| (name(id), id)).collect();
        added.sort_by(|a, b| natural_order(a.0, b.0));
        let mut merged = Vec::with_capacity(sorted + added.len());
        let mut rest = order.as_slice();
        for (new, id) in added {
            let (before, after) =
                rest.split_at(rest.partition_point(|&old| natural_order(name(old), new).is_lt()));
            merged.extend_from_slice(before);
            merged.push(id);
            rest = after;
        }
        merged.extend_from_slice(rest);
        self.order = Arc::new(merged);
    }

    /// Enters or removes a task of `queue`.
    pub fn charge(
        &mut self,
        sign: Sign,
        id: NodeId,
        task: TaskId,
        queue: QueueId,
        demand: &Vector,
    ) {
        self.change_load(id, |totals| totals.used.apply(sign, demand));
        let Some(Some(node)) = self.slots.get_mut(id.index()) else { return };
        let node = Arc::make_mut(node);
        match sign {
            Sign::Add => node.tasks.push(task),
            Sign::Remove => node.tasks.retain(|&other| other != task),
        }
        self.cohorts.block_mut(node.cohort).queues.apply(sign, queue, 1, demand);
        if node.block.queues.apply(sign, queue, 1, demand) {
            self.by_queue.apply(sign, &queue, id.0);
        }
    }

    /// Changes what is used or reserved on a node.
    pub fn change_load(&mut self, id: NodeId, change: impl FnOnce(&mut Totals)) {
        let Some(Some(node)) = self.slots.get_mut(id.index()) else { return };
        let node = Arc::make_mut(node);
        let cohort = &mut self.cohorts.block_mut(node.cohort).totals;
        cohort.apply(Sign::Remove, &node.block.totals);
        self.pools.apply(Sign::Remove, &node.block);
        change(&mut node.block.totals);
        node.block.totals.settle();
        cohort.apply(Sign::Add, &node.block.totals);
        self.pools.apply(Sign::Add, &node.block);
    }

    fn enrol(&mut self, name: Arc<str>) -> NodeId {
        let id = self.vacant.pop_back().unwrap_or_else(|| {
            self.slots.push_back(None);
            NodeId::at(self.slots.len() - 1)
        });
        self.by_name.insert(name, id);
        Arc::make_mut(&mut self.all).insert(id.0);
        Arc::make_mut(&mut self.order).push(id);
        id
    }

    fn insert(&mut self, id: NodeId, mut node: Node) {
        if self.index(Sign::Add, id, &node) {
            self.regroup();
        }
        node.cohort = self.cohorts.join(id, &node, &self.labels);
        self.slots[id.index()] = Some(Arc::new(node));
    }

    fn take(&mut self, id: NodeId) -> Option<Node> {
        let node = Arc::unwrap_or_clone(self.slots.get_mut(id.index())?.take()?);
        self.cohorts.leave(id, &node);
        self.index(Sign::Remove, id, &node);
        Some(node)
    }

    /// True if one of the node's keys became fine, which makes the cohorts stale.
    fn index(&mut self, sign: Sign, id: NodeId, node: &Node) -> bool {
        self.pools.apply(sign, &node.block);
        self.by_partition.apply(sign, &node.block.partition, id.0);
        self.by_state.apply(sign, &node.block.state, id.0);
        node.facts.taints.iter().for_each(|taint| self.by_taint.apply(sign, taint, id.0));
        node.block
            .queues
            .iter()
            .for_each(|holding| self.by_queue.apply(sign, &holding.queue, id.0));
        node.facts
            .labels
            .iter()
            .fold(false, |stale, (key, value)| self.labels.apply(sign, id, key, value) | stale)
    }

    /// Runs at most once for each key, and for most keys while the cluster is still small.
    fn regroup(&mut self) {
        self.cohorts = Cohorts::default();
        for (index, slot) in self.slots.iter_mut().enumerate() {
            if let Some(node) = slot {
                let cohort = self.cohorts.join(NodeId::at(index), node, &self.labels);
                Arc::make_mut(node).cohort = cohort;
            }
        }
    }
}
