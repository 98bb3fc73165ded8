//! Every task and reservation as a plain list, from which the checks work out all else afresh.

use std::collections::{BTreeMap, BTreeSet};

use allot_core::{Cluster, query};
use allot_model::query::{Paging, QueueFilter};
use allot_model::spec::{AppSpec, GroupSpec, NodeSpec};
use allot_model::{NodeState, PartitionName, QueuePath, Resources, Selector};

use super::queues::GUARANTEES;
use super::random_cluster::{Expected, is_live};
use crate::builders::*;
use crate::clock::detail;

/// A task, running or waiting.
#[derive(Clone)]
pub struct Task<'a> {
    pub app: &'a AppSpec,
    pub group: &'a GroupSpec,
    /// The partitions open to it.
    pub partitions: Vec<PartitionName>,
    /// `None` while it waits.
    pub run: Option<Running<'a>>,
}

#[derive(Clone, Copy)]
pub struct Running<'a> {
    pub number: u32,
    pub node: &'a NodeSpec,
    pub borrowed: bool,
}

impl Task<'_> {
    pub fn is_on(&self, test: impl Fn(&NodeSpec) -> bool) -> bool {
        self.run.is_some_and(|run| test(run.node))
    }

    pub fn is_borrowed(&self) -> bool {
        self.run.is_some_and(|run| run.borrowed)
    }

    pub fn asks_for(&self, partition: &str) -> bool {
        self.partitions.iter().any(|name| name.as_str() == partition)
    }

    /// Whether the node's state, labels and taints allow it.
    pub fn suits(&self, node: &NodeSpec) -> bool {
        let constraints = &self.group.constraints;
        is_ready(node)
            && selects(&constraints.selector, node)
            && (node.taints.is_empty() || !constraints.tolerations.is_empty())
    }
}

/// Room that is held on a node.
#[derive(Clone, PartialEq)]
pub struct ReservedRoom<'a> {
    pub app: &'a AppSpec,
    pub node: &'a NodeSpec,
    pub resources: Resources,
}

#[derive(Clone)]
pub struct Recount<'a> {
    pub record: &'a Expected,
    pub tasks: Vec<Task<'a>>,
    pub holds: Vec<ReservedRoom<'a>>,
    /// The guarantees as the cluster reports them; `limits.rs` tests their arithmetic.
    guarantees: BTreeMap<(QueuePath, Option<PartitionName>), Resources>,
}

impl<'a> Recount<'a> {
    pub fn of(cluster: &Cluster, record: &'a Expected) -> Self {
        let (mut tasks, mut holds) = (Vec::new(), Vec::new());
        for (id, app) in &record.apps {
            let detail = detail(cluster, id);
            for (row, group) in detail.groups.iter().zip(&app.groups) {
                let task = |run| Task { app, group, partitions: row.partitions.clone(), run };
                let before = tasks.len();
                for row in detail.tasks.items.iter().filter(|task| task.group == row.name) {
                    let node = &record.nodes[&row.node];
                    tasks.push(task(Some(Running {
                        number: row.number,
                        node,
                        borrowed: row.borrowed,
                    })));
                }
                tasks.extend((0..row.pending).map(|_| task(None)));
                let live = (tasks.len() - before) as u64;
                if is_live(detail.app.state) {
                    assert_eq!(live + row.ended, u64::from(group.pending), "{id} lost count");
                } else {
                    assert_eq!(live, 0, "{id} has ended");
                }
            }
            holds.extend(detail.reservations.into_iter().map(|held| ReservedRoom {
                app,
                node: &record.nodes[&held.node],
                resources: nonzero(&held.resources),
            }));
        }
        let rows = query::queues(cluster, &QueueFilter::default(), Paging::ALL).unwrap().items;
        let guarantees =
            rows.into_iter().map(|row| ((row.path, row.partition), nonzero(&row.guaranteed)));
        Self { record, tasks, holds, guarantees: guarantees.collect() }
    }

    /// Whether a task's demand counts as pending on a partition; `None` is the whole cluster.
    pub fn waits_for(&self, task: &Task, partition: Option<&str>) -> bool {
        let could_take = |node: &NodeSpec| {
            let mut demand = task.group.resources.iter();
            self.record.is_in(node, partition)
                && task.suits(node)
                && demand.all(|(name, amount)| amount <= node.resources.get(name))
        };
        let is_suited = |name| task.asks_for(name) && self.record.nodes.values().any(could_take);
        task.run.is_none() && partition.is_none_or(is_suited)
    }

    pub fn sum(&self, counts: impl Fn(&Task) -> bool) -> Resources {
        total(self.tasks.iter().filter(|task| counts(task)).map(|task| &task.group.resources))
    }

    pub fn reserved(&self, counts: impl Fn(&ReservedRoom) -> bool) -> Resources {
        total(self.holds.iter().filter(|hold| counts(hold)).map(|hold| &hold.resources))
    }

    pub fn apps(&self, counts: impl Fn(&Task) -> bool) -> BTreeSet<&str> {
        self.tasks.iter().filter(|task| counts(task)).map(|task| task.app.id.as_str()).collect()
    }

    /// The guarantee that holds for a queue on a node, with its partition if it is one's own.
    pub fn guarantee(
        &self,
        queue: &QueuePath,
        node: &NodeSpec,
    ) -> (Option<&'static str>, Resources) {
        let home = Some(self.record.home(node));
        let there = GUARANTEES.iter().find(|row| row.1 == home && path(row.0) == *queue);
        let scope = there.and_then(|row| row.1);
        (scope, self.guarantees[&(queue.clone(), scope.map(parse))].clone())
    }

    /// Whether a queue has a guarantee that holds on a node, and is below it in every resource.
    pub fn is_below_guarantee(&self, queue: &QueuePath, node: &NodeSpec) -> bool {
        let (scope, guarantee) = self.guarantee(queue, node);
        let here = |node: &NodeSpec| is_ready(node) && self.record.is_in(node, scope);
        let used = self.sum(|t| queue.contains(&t.app.queue) && t.is_on(here) && !t.is_borrowed());
        !guarantee.is_zero() && guarantee.iter().all(|(name, amount)| used.get(name) < amount)
    }
}

pub fn total<'a>(parts: impl Iterator<Item = &'a Resources>) -> Resources {
    let mut total = Resources::default();
    parts.for_each(|part| total.add(part));
    total
}

pub fn is_ready(node: &NodeSpec) -> bool {
    node.state == NodeState::Ready
}

pub fn selects(selector: &Selector, node: &NodeSpec) -> bool {
    selector.matches(|key| node.labels.get(key).map(String::as_str))
}
