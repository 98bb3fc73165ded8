//! What can be preempted, and in which order: borrowers first, then the lowest priority, then the
//! newest, and drivers last.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use crate::Cluster;
use crate::scheduler::plan::Draft;
use crate::state::apps::{App, Shape};
use crate::state::ids::{AppId, NodeId, QueueId, TaskId, Tick};
use crate::state::resources::{Sign, Vector};

/// What is given up as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Prey {
    Reservation(AppId),
    Task(TaskId),
    Gang(AppId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    /// Breaking one loses no work.
    Reservation,
    Borrower,
    Worker,
    Driver,
}

/// The least is taken first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Victim {
    pub(super) class: Class,
    priority: i32,
    // Evicting a young task throws away the least work.
    started: Reverse<Tick>,
    pub prey: Reverse<Prey>,
}

impl Victim {
    pub fn app(self) -> AppId {
        match self.prey.0 {
            Prey::Reservation(app) | Prey::Gang(app) | Prey::Task(TaskId { app, .. }) => app,
        }
    }

    pub fn tasks(self, cluster: &Cluster) -> Vec<TaskId> {
        match self.prey.0 {
            Prey::Reservation(_) => Vec::new(),
            Prey::Task(task) => vec![task],
            Prey::Gang(app) => cluster.task_ids(app),
        }
    }

    /// Whether `app`, which is its own, still has it.
    pub(super) fn is_there(self, app: &App) -> bool {
        match self.prey.0 {
            Prey::Reservation(_) => app.reservation.is_some(),
            Prey::Task(task) => app.tasks.get(task.number).is_some(),
            Prey::Gang(_) => !app.tasks.is_empty(),
        }
    }

    /// Frees what it holds in `draft`, or with [`Sign::Remove`] gives it back.
    pub fn free(self, sign: Sign, cluster: &Cluster, draft: &mut Draft) {
        if let Prey::Reservation(app) = self.prey.0 {
            draft.free_reservation(sign, cluster, app);
        }
        let tasks = self.tasks(cluster);
        tasks.iter().for_each(|&task| draft.free_task(sign, cluster, task));
        let each = if self.class > Class::Borrower { 1 << 20 } else { 1 };
        sign.apply(&mut draft.cost, 1 + each * tasks.len() as u64);
    }
}

/// A victim, with what it holds on one node.
#[derive(Clone)]
pub(super) struct Lot {
    pub victim: Victim,
    pub queue: QueueId,
    pub held: Vector,
}

impl Lot {
    /// The room that is held on `node`, if any is.
    pub fn reserved(cluster: &Cluster, node: NodeId) -> Option<Self> {
        let &id = cluster.nodes.holders.get(&node)?;
        let (app, prey) = (cluster.apps.get(id)?, Reverse(Prey::Reservation(id)));
        let started = Reverse(app.reservation.as_ref()?.made);
        let victim =
            Victim { class: Class::Reservation, priority: app.head.priority, started, prey };
        Some(Self {
            victim,
            queue: app.head.queue,
            held: cluster.nodes.get(node)?.block.totals.reserved.clone(),
        })
    }
}

/// For each node that has been looked at, the tasks that their queues could spare, cheapest first.
/// This is the same for every claimant, and in a settled cluster it is little or nothing.
#[derive(Default)]
pub(super) struct Stock(HashMap<NodeId, Rc<[Lot]>>);

impl Stock {
    pub fn on(&mut self, cluster: &Cluster, node: NodeId) -> Rc<[Lot]> {
        self.0.entry(node).or_insert_with(|| spare(cluster, node).into()).clone()
    }

    /// For a node whose tasks have changed.
    pub fn forget(&mut self, node: NodeId) {
        self.0.remove(&node);
    }
}

fn has_running(app: &App, test: impl Fn(&Shape) -> bool) -> bool {
    app.groups.iter().any(|group| group.running > 0 && test(&group.shape))
}

fn spare(cluster: &Cluster, node: NodeId) -> Vec<Lot> {
    let Some(record) = cluster.nodes.get(node) else { return Vec::new() };
    let lots = record.tasks.iter().filter_map(|&id| {
        let app = cluster.apps.get(id.app)?;
        let (task, queue) = (app.tasks.get(id.number)?, app.head.queue);
        let shape = &app.group(task.group).shape;
        if shape.pinned || (app.head.gang && has_running(app, |shape| shape.pinned)) {
            return None;
        }
        // No guarantee shields a task from a higher priority in its own queue.
        let is_shielded = !task.borrowed && !cluster.mode.has_external_runtime();
        let promise = cluster.promise(queue, record.block.partition).filter(|_| is_shielded);
        let is_needed = promise.is_some_and(|promise| {
            let usage = cluster.ledger.usage(queue, promise.scope);
            promise
                .is_unmet(|resource| usage.own(resource).saturating_sub(shape.demand.get(resource)))
        });
        let drives = shape.driver || (app.head.gang && has_running(app, |shape| shape.driver));
        let class = match (task.borrowed, drives) {
            (_, true) => Class::Driver,
            (true, _) => Class::Borrower,
            _ => Class::Worker,
        };
        let prey = Reverse(if app.head.gang { Prey::Gang(id.app) } else { Prey::Task(id) });
        let victim =
            Victim { class, priority: app.head.priority, started: Reverse(task.started), prey };
        (!is_needed && cluster.tree.get(queue).preemptible).then(|| Lot {
            victim,
            queue,
            held: shape.demand.clone(),
        })
    });
    let mut lots: Vec<_> = lots.collect();
    // A gang's tasks on the node become one victim.
    lots.sort_by_key(|lot| lot.victim.prey);
    lots.dedup_by(|other, kept| {
        let is_same = other.victim.prey == kept.victim.prey;
        if is_same {
            kept.victim = kept.victim.max(other.victim);
            kept.held.add(&other.held);
        }
        is_same
    });
    lots.sort_by_key(|lot| lot.victim);
    lots
}
