//! What can be preempted, and in which order: borrowers first, then the lowest priority, then the
//! newest, and drivers last.

use std::cmp::Reverse;
use std::rc::Rc;

use crate::prelude::*;
use crate::quota::ScopedGuarantee;
use crate::scheduler::plan::Plan;

/// What is evicted as a whole: a reservation, a task or a gang.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum VictimId {
    Reservation(AppId),
    Task(TaskId),
    Gang(AppId),
}

/// The first key in the order of victims; the least is evicted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum VictimClass {
    /// First, since revoking a reservation loses no work.
    Reservation,
    Borrower,
    Worker,
    Driver,
}

/// Something to evict. The fields are in sort order, and the least is evicted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Victim {
    pub(super) class: VictimClass,
    priority: i32,
    // Evicting a young task throws away the least work.
    started: Reverse<ClusterTime>,
    pub target: Reverse<VictimId>,
}

impl Victim {
    pub fn app(self) -> AppId {
        match self.target.0 {
            VictimId::Reservation(app)
            | VictimId::Gang(app)
            | VictimId::Task(TaskId { app, .. }) => app,
        }
    }

    pub fn tasks(self, cluster: &Cluster) -> Vec<TaskId> {
        match self.target.0 {
            VictimId::Reservation(_) => Vec::new(),
            VictimId::Task(task) => vec![task],
            VictimId::Gang(app) => cluster.task_ids(app),
        }
    }

    /// Whether the victim still exists. `app` must be the victim's application.
    pub(super) fn exists(self, app: &App) -> bool {
        match self.target.0 {
            VictimId::Reservation(_) => app.reservation.is_some(),
            VictimId::Task(task) => app.tasks.get(task.number).is_some(),
            VictimId::Gang(_) => !app.tasks.is_empty(),
        }
    }

    /// Frees the victim's resources in `plan` and adds to its cost; [`Sign::Remove`] undoes both.
    pub fn free(self, sign: Sign, cluster: &Cluster, plan: &mut Plan) {
        if let VictimId::Reservation(app) = self.target.0 {
            plan.free_reservation(sign, cluster, app);
        }
        let tasks = self.tasks(cluster);
        tasks.iter().for_each(|&task| plan.free_task(sign, cluster, task));
        let cost_per_task = if self.class > VictimClass::Borrower { 1 << 20 } else { 1 };
        sign.apply(&mut plan.cost, 1 + cost_per_task * tasks.len() as u64);
    }
}

/// A victim, with what it holds on one node.
#[derive(Clone)]
pub(super) struct VictimOnNode {
    pub victim: Victim,
    pub queue: QueueId,
    pub held: Amounts,
}

impl VictimOnNode {
    /// The reservation on `node` as a victim, if there is one.
    pub fn reserved(cluster: &Cluster, node: NodeId) -> Option<Self> {
        let &id = cluster.nodes.holders.get(&node)?;
        let (app, target) = (cluster.apps.get(id)?, Reverse(VictimId::Reservation(id)));
        let started = Reverse(app.reservation.as_ref()?.made);
        let (class, priority) = (VictimClass::Reservation, app.meta.priority);
        let victim = Victim { class, priority, started, target };
        let held = cluster.nodes.get(node)?.sums.totals.reserved.clone();
        Some(Self { victim, queue: app.meta.queue, held })
    }
}

/// Caches, by node, the tasks that their queues' guarantees can spare, cheapest first. The list is
/// the same for every preemptor, and short or empty in a settled cluster.
#[derive(Default)]
pub(super) struct VictimsByNode(HashMap<NodeId, Rc<[VictimOnNode]>>);

impl VictimsByNode {
    pub fn on(&mut self, cluster: &Cluster, node: NodeId) -> Rc<[VictimOnNode]> {
        self.0.entry(node).or_insert_with(|| preemptible_on(cluster, node).into()).clone()
    }

    /// Drops the entry of a node whose tasks have changed.
    pub fn forget(&mut self, node: NodeId) {
        self.0.remove(&node);
    }
}

fn has_running(app: &App, test: impl Fn(&TaskShape) -> bool) -> bool {
    app.groups.iter().any(|group| group.running > 0 && test(&group.shape))
}

fn preemptible_on(cluster: &Cluster, node: NodeId) -> Vec<VictimOnNode> {
    let Some(record) = cluster.nodes.get(node) else { return Vec::new() };
    let victims = record.tasks.iter().filter_map(|&id| {
        let (app, task, shape) = cluster.apps.task(id)?;
        let queue = app.meta.queue;
        if shape.non_preemptible
            || (app.meta.gang && has_running(app, |shape| shape.non_preemptible))
        {
            return None;
        }
        // A guarantee protects neither a borrower, nor a task that a higher priority in its own
        // queue could preempt, as it can under an external runtime.
        let is_shielded = !task.borrowed && !cluster.mode.has_external_runtime();
        let is_unmet_without = |guarantee: ScopedGuarantee<'_>| {
            let usage = cluster.usages.usage(queue, guarantee.scope);
            guarantee.is_unmet(|id| usage.own(id).saturating_sub(shape.demand.get(id)))
        };
        let is_needed = is_shielded
            && cluster.guarantee(queue, record.sums.partition).is_some_and(is_unmet_without);
        let has_driver = shape.driver || (app.meta.gang && has_running(app, |shape| shape.driver));
        let class = match (task.borrowed, has_driver) {
            (_, true) => VictimClass::Driver,
            (true, _) => VictimClass::Borrower,
            _ => VictimClass::Worker,
        };
        let target =
            Reverse(if app.meta.gang { VictimId::Gang(id.app) } else { VictimId::Task(id) });
        let victim =
            Victim { class, priority: app.meta.priority, started: Reverse(task.started), target };
        let may_evict = !is_needed && cluster.tree.get(queue).preemptible;
        may_evict.then(|| VictimOnNode { victim, queue, held: shape.demand.clone() })
    });
    let mut victims: Vec<_> = victims.collect();
    // A gang's tasks on the node become one victim.
    victims.sort_by_key(|on_node| on_node.victim.target);
    victims.dedup_by(|other, kept| {
        let is_same = other.victim.target == kept.victim.target;
        if is_same {
            kept.victim = kept.victim.max(other.victim);
            kept.held.add(&other.held);
        }
        is_same
    });
    victims.sort_by_key(|on_node| on_node.victim);
    victims
}
