//! A round under [`SchedulingOrder::TaskPriority`], which only estimates have.
//!
//! It takes the priorities one at a time, highest first. A nominee that cannot start yet reserves its
//! node when its priority comes up, so the room is kept from equal and lower priorities only.

mod victims;

use allot_model::semantics::SchedulingOrder;

use self::victims::{LowerPriorityLoad, VictimSearch};
use super::feasibility::TierScope;
use super::plan::Plan;
use super::{Eviction, SchedulingRound};
use crate::prelude::*;
use crate::quota::TaskAsk;

impl Cluster {
    pub(crate) fn orders_by_task_priority(&self) -> bool {
        self.enforced_rules().order == SchedulingOrder::TaskPriority
    }

    /// The terminating tasks on `node` whose priority is below `priority`: the victims for which a
    /// nominee of that priority waits.
    pub(crate) fn terminating_below(
        &self,
        node: NodeId,
        priority: i32,
    ) -> impl Iterator<Item = (&App, &Task)> {
        let ids = self.nodes.get(node).into_iter().flat_map(|node| &node.tasks);
        let tasks = ids.filter_map(|&id| self.apps.task(id));
        tasks
            .filter(move |(app, _, shape)| shape.is_leaving() && priority_of(app, shape) < priority)
            .map(|(app, task, _)| (app, task))
    }

    /// Takes the nominations of `apps` off the cluster: those that the source reported, and those that an
    /// earlier round has turned into reservations.
    fn take_nominations(&mut self, apps: Arc<RoaringBitmap>) -> BTreeMap<AppId, Vec<Placement>> {
        let mut nominations = BTreeMap::<_, Vec<_>>::new();
        for id in apps.iter().map(AppId) {
            let Some(app) = self.apps.get(id) else { continue };
            let mut placements = app.reserved().to_vec();
            let reserved = placements.len();
            for (group, waiting) in app.waiting().filter(|(_, group)| group.shape.hold.is_none()) {
                let named = waiting.named.iter().flat_map(|named| named.iter());
                let nodes = named.filter_map(|task| self.nodes.id(task.nominated.as_deref()?));
                let nodes = nodes.take(waiting.pending as usize);
                placements.extend(nodes.map(|node| Placement { group, node, borrowed: false }));
            }
            if placements.len() > reserved {
                self.change_app(id, |app| {
                    for named in app.groups.iter_mut().flat_map(|group| &mut group.named) {
                        Arc::make_mut(named).iter_mut().for_each(|task| task.nominated = None);
                    }
                });
            }
            if reserved > 0 {
                self.take_reservation(id);
            }
            if !placements.is_empty() {
                nominations.insert(id, placements);
            }
        }
        nominations
    }

    /// The highest priority below `above` at which any of `apps` has waiting tasks, and those that do.
    fn next_priority(
        &self,
        apps: Arc<RoaringBitmap>,
        above: Option<i32>,
    ) -> Option<(i32, RoaringBitmap)> {
        let mut next = None::<(i32, RoaringBitmap)>;
        for (id, app) in apps.iter().filter_map(|id| Some((id, self.apps.get(AppId(id))?))) {
            let priorities = app.waiting().map(|(_, group)| priority_of(app, &group.shape));
            let own = priorities.filter(|&own| above.is_none_or(|above| own < above)).max();
            match (own, &mut next) {
                (None, _) => {}
                (Some(own), Some((highest, _))) if own < *highest => {}
                (Some(own), Some((highest, apps))) if own == *highest => drop(apps.insert(id)),
                (Some(own), _) => next = Some((own, RoaringBitmap::from([id]))),
            }
        }
        next
    }
}

impl SchedulingRound<'_> {
    /// Starts what fits in free room and, if `may_preempt`, what can start by preemption. With
    /// `stop_after`, only that application preempts.
    pub(super) fn allocate_by_priority(&mut self, may_preempt: bool) {
        let waiting = self.waiting_apps();
        let mut nominations = self.cluster.take_nominations(waiting);
        while let Some((priority, apps)) =
            self.cluster.next_priority(self.waiting_apps(), self.min_priority)
        {
            self.min_priority = Some(priority);
            for id in apps.iter().map(AppId) {
                if let Some(nominated) = nominations.get_mut(&id) {
                    self.start_or_reserve_nominees(id, nominated, priority);
                }
            }
            self.cluster.backlog.wake_each(&apps);
            self.allocate_fairly();
            if may_preempt {
                let only = self.stop_after.map(|(id, _)| id);
                let mut load = None;
                for id in apps.iter().map(AppId).filter(|&id| only.is_none_or(|only| only == id)) {
                    self.preempt_by_priority(id, priority, &mut load);
                }
                self.allocate_fairly();
            }
        }
    }

    /// Takes the nominees of `priority` out of `nominated`.
    fn start_or_reserve_nominees(
        &mut self,
        id: AppId,
        nominated: &mut Vec<Placement>,
        priority: i32,
    ) {
        let Some(app) = self.cluster.apps.get(id).cloned() else { return };
        let is_due = |nominee: &mut Placement| {
            priority_of(&app, &app.group(nominee.group).shape) == priority
        };
        let mut waiting = Vec::new();
        for nominee in nominated.extract_if(.., is_due) {
            if app.meta.gang || !self.cluster.may_start(id, nominee.group, nominee.node, false) {
                waiting.push(nominee);
                continue;
            }
            let mut plan = Plan::over(self.cluster);
            plan.place(self.cluster, &app, nominee);
            self.start_all(id, &plan);
        }
        if !waiting.is_empty() {
            let earlier = self.cluster.take_reservation(id);
            waiting.extend(earlier.iter().flat_map(|reservation| &reservation.placements));
            self.search.invalidate(waiting.iter().map(|nominee| nominee.node));
            let made = self.cluster.now_or_zero();
            self.cluster
                .restore_reservation(id, Arc::new(Reservation { placements: waiting, made }));
        }
    }

    /// Starts as many of an application's tasks of `priority` as preemption can.
    fn preempt_by_priority(
        &mut self,
        id: AppId,
        priority: i32,
        load: &mut Option<LowerPriorityLoad>,
    ) {
        let Some(app) = self.cluster.apps.get(id).filter(|app| !app.meta.gang) else { return };
        let awaits_victims = app
            .reserved()
            .iter()
            .any(|nominee| self.cluster.terminating_below(nominee.node, priority).next().is_some());
        let groups = app.startable().filter(|(_, group)| {
            let shape = &group.shape;
            priority_of(app, shape) == priority && !shape.never_preempts && shape.hold.is_none()
        });
        let groups: Vec<_> = groups.map(|(group, _)| group).collect();
        if awaits_victims || groups.is_empty() {
            return;
        }
        let load = load.get_or_insert_with(|| LowerPriorityLoad::of(self.cluster, priority));
        if load.is_empty() {
            return;
        }
        // A nominee that has no victims left to wait for may preempt again, anywhere.
        let reservation = self.cluster.take_reservation(id);
        let started = self.detail.round.started;
        groups.into_iter().for_each(|group| self.preempt_for_group(id, group, load));
        if let Some(reservation) = reservation.filter(|_| self.detail.round.started == started) {
            self.cluster.restore_reservation(id, reservation);
        }
    }

    fn preempt_for_group(&mut self, id: AppId, group: GroupId, load: &LowerPriorityLoad) {
        let Some(app) = self.cluster.apps.get(id).cloned() else { return };
        let shape = &app.group(group).shape;
        let mut nodes = RoaringBitmap::new();
        for tier in self.feasibility.tiers(self.cluster, &app, group, TierScope::OwnUnscored).iter()
        {
            nodes |= &tier.nodes;
        }
        let mut search = VictimSearch::new(load, shape, nodes);
        for _ in 0..app.group(group).pending {
            let Some((node, victims)) = search.next(self.cluster) else { return };
            let partition = self.cluster.nodes.partition_of(node).unwrap_or_default();
            let ask = TaskAsk { app: &app, shape, partition, borrowed: false };
            // A quota is checked when the task is created, which is before any victim has gone.
            if self.is_over_budget() || self.cluster.admits(&self.cluster.usages, ask).is_err() {
                return;
            }
            victims.into_iter().for_each(|victim| self.evict_task(victim, id));
            let mut plan = Plan::over(self.cluster);
            plan.place(self.cluster, &app, Placement { group, node, borrowed: false });
            self.start_all(id, &plan);
            self.search.invalidate([node]);
            self.cluster.backlog.wake(id);
        }
    }

    fn evict_task(&mut self, victim: TaskId, by: AppId) {
        let Some((_, task, shape)) = self.cluster.apps.task(victim) else { return };
        let is_made_again = shape.is_recreated();
        self.detail.evictions.push(Eviction { app: victim.app, group: task.group, by });
        self.detail.round.preempted += 1;
        let outcome = if is_made_again { StopOutcome::WaitsAgain } else { StopOutcome::Evicted };
        self.cluster.stop_task(victim, outcome);
    }
}

pub(crate) fn priority_of(app: &App, shape: &TaskShape) -> i32 {
    shape.priority.unwrap_or(app.meta.priority)
}
