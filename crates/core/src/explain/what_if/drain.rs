//! Carries out a drain on a trial copy, as `kubectl drain` and the controllers would.
//!
//! All nodes are cordoned first. Then each wave evicts every task that its budget allows, makes the
//! replacements that the quotas admit, and schedules them, which may let the budgets allow more.
//! The tasks that are held to the end block the drain. They are then deleted, to show what would
//! become of them.

use allot_model::report::BlockingBudget;
use allot_model::semantics::QuotaCharge;

use super::budgets::Budgets;
use super::{Forecast, waiting_constraints};
use crate::prelude::*;
use crate::scheduler::Eviction;

#[derive(Default)]
pub(super) struct DrainOutcome {
    pub displaced: BTreeMap<AppId, Displacement>,
    pub blocked_by: Vec<BlockingBudget>,
    /// Whether a budget allowed an eviction only after a replacement that Allot cannot judge.
    pub is_budget_uncertain: bool,
    /// How many tasks start on the drained nodes, since they tolerate a cordon.
    pub returned: u64,
    /// The cordoned nodes that the trial opened to such tasks, as they really are.
    pub opened: Vec<NodeSpec>,
}

/// What the drain has done to one application.
#[derive(Default)]
pub(super) struct Displacement {
    /// How many tasks of each group were evicted.
    pub evicted: BTreeMap<GroupId, u64>,
    /// The group in which the replacements wait, by the evicted tasks' group and by whether the
    /// quotas admitted them.
    pub replacements: BTreeMap<(GroupId, bool), GroupId>,
}

struct Drain {
    cluster: Cluster,
    displaced: BTreeMap<AppId, Displacement>,
    preempted: Vec<Eviction>,
}

/// Drains `nodes`, which `cordoned` has cordoned already.
pub(super) fn run(cordoned: &Cluster, nodes: &[Arc<str>]) -> (Forecast, DrainOutcome) {
    let evicted = cordoned.evictable_tasks(nodes).into_iter();
    let shapes = evicted.filter_map(|id| Some(cordoned.apps.task(id)?.2));
    let replaced = shapes.filter(|shape| shape.is_recreated()).map(|shape| &shape.constraints);
    let mut start = cordoned.trial_for(replaced.chain(waiting_constraints(cordoned)));
    let tasks = start.begin_drain(nodes);
    let (mut budgets, unguarded) = Budgets::over(&start, tasks);
    let mut drain =
        Drain { cluster: start.clone(), displaced: BTreeMap::new(), preempted: Vec::new() };
    drain.evict([unguarded, budgets.allow(&start)].concat());
    drain.settle();
    loop {
        let mut wave = budgets.allow(&drain.cluster);
        if wave.is_empty() {
            break;
        }
        // There may be a wave for each task, so a wave schedules only its own replacements.
        while !wave.is_empty() {
            let apps = drain.evict(wave);
            drain.preempted.extend(drain.cluster.run_round_among(&apps));
            wave = budgets.allow(&drain.cluster);
        }
        drain.settle();
    }
    let (blocked_by, held) = (budgets.blocking(&drain.cluster), budgets.held());
    if !held.is_empty() {
        drain.evict(held);
        drain.settle();
    }
    let Drain { cluster: next, displaced, preempted: evictions } = drain;
    let is_budget_uncertain = budgets.is_uncertain();
    let closed = cordoned.nodes.by_state.get(&NodeState::Cordoned).cloned().unwrap_or_default();
    let opened = cordoned.nodes.each(&closed).filter(|(_, node)| next.is_ready(&node.info.name));
    let opened = opened.map(|(_, node)| cordoned.describe_node(node)).collect();
    let returned = next.evictable_tasks(nodes).len() as u64;
    (
        Forecast { start, next, evictions },
        DrainOutcome { displaced, blocked_by, is_budget_uncertain, returned, opened },
    )
}

impl Drain {
    /// Starts all that can start, in free room or by preemption.
    fn settle(&mut self) {
        // By priority, a lower one that started first would only be preempted again.
        if !self.cluster.orders_by_task_priority() {
            self.preempted.extend(self.cluster.run_round(None).evictions);
        }
        self.preempted.extend(self.cluster.run_preempting_round());
    }

    /// Stops `tasks`, and makes their replacements wait. Returns the applications that have some.
    fn evict(&mut self, tasks: Vec<TaskId>) -> RoaringBitmap {
        // Waking all at once spares each eviction a look at every rule that waiting work watches.
        self.cluster.backlog.wake_all(&self.cluster.apps.pending);
        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        for id in tasks {
            if let Some((_, task, _)) = self.cluster.apps.task(id) {
                by_group.entry((id.app, task.group)).or_default().push(id);
            }
        }
        let is_admitted_again =
            self.cluster.enforced_rules().quota_charge == QuotaCharge::AtCreation;
        let mut recreated = Vec::new();
        for ((id, group), tasks) in by_group {
            let Some(app) = self.cluster.apps.get(id) else { continue };
            let (queue, shape) = (app.meta.queue, app.group(group).shape.clone());
            let count = tasks.len() as u32;
            // First, since an application of Allot's own ends once it has no task at all.
            if shape.is_recreated() && !is_admitted_again {
                self.add_replacements(id, group, true, count);
            }
            tasks.into_iter().for_each(|task| self.cluster.stop_task(task, StopOutcome::Evicted));
            if is_admitted_again {
                self.cluster.release_quota(queue, &shape, count);
            }
            if !shape.is_leaving() {
                let evicted = &mut self.displaced.entry(id).or_default().evicted;
                *evicted.entry(group).or_default() += u64::from(count);
            }
            if shape.is_recreated() {
                recreated.push((id, group, queue, shape, count));
            }
        }
        // Last, so that a queue that is over its quota has all the wave's room back first.
        if is_admitted_again {
            for &(id, group, queue, ref shape, count) in &recreated {
                let admitted = self.cluster.create_tasks(queue, shape, count);
                self.add_replacements(id, group, true, admitted);
                self.add_replacements(id, group, false, count - admitted);
            }
        }
        recreated.iter().map(|(id, ..)| id.0).collect()
    }

    /// Makes `count` tasks wait in place of some of `group`, in a new group if they differ.
    ///
    /// A replacement is tried without the constraints that Allot cannot check. If it fails even so,
    /// that is certain; if it starts, it is reported as unknown, and takes the room that it may need.
    fn add_replacements(&mut self, id: AppId, group: GroupId, is_admitted: bool, count: u32) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        if count == 0 {
            return;
        }
        let (shape, unused) = (app.group(group).shape.clone(), GroupId::at(app.groups.len()));
        let is_same = shape.uncreated != is_admitted && shape.constraints.unmodelled.is_empty();
        let replacements = &mut self.displaced.entry(id).or_default().replacements;
        let target = *replacements.entry((group, is_admitted)).or_insert(if is_same {
            group
        } else {
            unused
        });
        if target == unused {
            let mut shape = TaskShape { uncreated: !is_admitted, ..TaskShape::clone(&shape) };
            shape.constraints.unmodelled.clear();
            self.cluster.change_app(id, |app| app.groups.push(TaskGroup::of(shape)));
        }
        self.cluster.add_pending(id, target, count);
    }
}
