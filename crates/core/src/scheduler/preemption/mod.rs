//! Preempts running tasks for work that has waited longer than its partition's `preempt_after`.
//!
//! Victims are tasks on borrowed room, tasks of queues that are over their guarantees and, in a
//! cluster with an external runtime, tasks of lower priority in the preemptor's own queue.
//!
//! Invariant: victims stop only in the same step as their preemptor starts, so no task is preempted
//! in vain, and no other work can take the freed room in between.

mod eligibility;
mod victim_search;
mod victims;

use allot_model::report::{self, PreemptionReason};

pub(crate) use self::eligibility::PreemptionRights;
use self::victim_search::{CandidateNodes, PreemptionScope, VictimSearch};
use self::victims::VictimsByNode;
pub(crate) use self::victims::{Victim, VictimId};
use super::equivalence::EquivalenceClass;
use super::feasibility::TierScope;
use super::node_search::{NodeSearch, SizeClass};
use super::placement::{Placer, TierRequest};
use super::plan::Plan;
use super::scheduling_queue::{Candidate, SchedulingQueue};
use super::{Eviction, SchedulingRound};
use crate::prelude::*;

/// How many of its latest preemption events an application keeps.
const MAX_PREEMPTION_EVENTS: usize = 20;

/// Results shared by the preemptors of one sweep (one pass over the overdue work). They stay valid
/// until it ends: a preemption only removes possible victims, and any spare room that it frees is
/// allocated after the sweep.
#[derive(Default)]
struct PreemptionCache {
    victims_by_node: VictimsByNode,
    scopes: HashMap<PreemptionRights, PreemptionScope>,
    /// Candidate nodes for tasks outside gangs, by preemptor, tier id and task size.
    candidates: HashMap<(PreemptionRights, usize, SizeClass), CandidateNodes>,
    /// For each task size, the nodes that would lack room even with every victim evicted.
    unresolvable: HashMap<SizeClass, RoaringBitmap>,
    /// Equivalence classes for which preemption has failed, and is not tried again.
    failed_classes: HashSet<EquivalenceClass>,
    /// How many nodes and victims the sweep has examined, which sets the delay before the next.
    examined: u64,
}

impl SchedulingRound<'_> {
    /// Preempts for the overdue work, in the order of the scheduling queue.
    pub(super) fn preempt(&mut self) {
        let cluster = &mut *self.cluster;
        let overdue = cluster.backlog.take_preemptors(&cluster.apps.pending, cluster.now_or_zero());
        let (mut queue, mut cache) = (SchedulingQueue::default(), PreemptionCache::default());
        overdue.iter().for_each(|id| self.enqueue_preemptors(&mut queue, AppId(id)));
        while let Some(next) = queue.next(self.cluster) {
            let Some(&mut Candidate { app, group, .. }) = queue.candidate(next) else {
                break;
            };
            if self.is_over_budget() || !self.preempt_for(&mut cache, app, group) {
                queue.take(next);
                continue;
            }
            // Once a driver starts, enqueue its application's other groups at once. Otherwise other
            // work could take the room first, only to be preempted by them.
            let started = self.cluster.apps.get(app).map(|app| app.group(group));
            if started.is_some_and(|group| group.shape.driver && group.running == 1) {
                self.enqueue_preemptors(&mut queue, app);
            }
        }
        self.cluster.backlog.delay_sweep(cache.examined);
    }

    /// Enqueues those of an application's groups that may preempt now; a gang as one candidate.
    fn enqueue_preemptors(&mut self, queue: &mut SchedulingQueue, id: AppId) {
        let cluster = &*self.cluster;
        let Some(app) = cluster.apps.get(id) else { return };
        let groups = app.startable().map(|(group, _)| group);
        let groups =
            groups.filter(|&group| can_preempt(cluster, app, group, cluster.now_or_zero()));
        for group in groups.take(if app.meta.gang { 1 } else { usize::MAX }) {
            let tiers = self.feasibility.tiers(cluster, app, group, TierScope::OwnUnscored);
            queue.push(cluster, Candidate::new(id, group, tiers));
        }
    }

    /// Starts an application's gang, or one task of `group`, by preemption. False if it cannot.
    fn preempt_for(&mut self, cache: &mut PreemptionCache, id: AppId, group: GroupId) -> bool {
        let now = self.cluster.now_or_zero();
        let is_ready = |app: &&App| {
            app.startable().any(|startable| startable.0 == group)
                && can_preempt(self.cluster, app, group, now)
        };
        let Some(app) = self.cluster.apps.get(id).filter(is_ready) else { return false };
        let has_reservation = app.has_reservation_for(group);
        let class = if has_reservation { None } else { self.equivalence_class(id, group) };
        if class.as_ref().is_some_and(|class| cache.failed_classes.contains(class)) {
            return false;
        }
        let reservation = has_reservation.then(|| self.cluster.take_reservation(id)).flatten();
        let mut base = Plan::over(self.cluster);
        for placement in reservation.iter().flat_map(|reservation| &reservation.placements) {
            base.mark_freed(placement.node);
        }
        let Some(plan) = self.plan_preemption(cache, id, group, &base) else {
            cache.failed_classes.extend(class);
            if let Some(reservation) = reservation {
                self.cluster.restore_reservation(id, reservation);
            }
            return false;
        };
        plan.victims.iter().for_each(|&victim| self.evict(victim, id));
        self.search.invalidate(plan.freed_nodes());
        self.start_all(id, &plan);
        plan.freed_nodes().chain(plan.nodes()).for_each(|node| cache.victims_by_node.forget(node));
        if let Some(reservation) = reservation {
            self.consume_reservation(id, &reservation);
        }
        self.cluster.backlog.wake(id);
        true
    }

    /// Plans an application's gang, or one task of `group`, evicting only the victims it needs.
    fn plan_preemption(
        &mut self,
        cache: &mut PreemptionCache,
        id: AppId,
        group: GroupId,
        base: &Plan,
    ) -> Option<Plan> {
        let (cluster, search) = (&*self.cluster, &mut self.search);
        let (app, now) = (cluster.apps.get(id)?, cluster.now_or_zero());
        let placer =
            Placer::new(cluster, &mut self.feasibility, app, group, TierScope::OwnUnscored);
        let found = placer.plan_all(base, &mut |plan, request| {
            let partition = request.tier.partition;
            let preemptor = PreemptionRights::of(cluster, app, request.group, partition);
            let delay = cluster.partitions.policy_of(partition).preempt_after;
            let preemptor = match &preemptor {
                Some(preemptor) if app.group(request.group).has_waited(delay, now) => preemptor,
                _ => return request.fill(search, plan, |_| true),
            };
            let PreemptionCache { victims_by_node, scopes, candidates, examined, .. } = cache;
            let scope = scopes
                .entry(preemptor.clone())
                .or_insert_with(|| PreemptionScope::of(cluster, preemptor));
            let (size, mut own) = (search.size(&request.shape().demand), CandidateNodes::default());
            // Candidate nodes that depend on a gang's earlier placements, on a released reservation
            // or on pod affinity are valid for this request only, so they are not cached.
            let is_private = app.meta.gang
                || base.freed_nodes().next().is_some()
                || request.shape().affinity_rules().is_some();
            let key = (preemptor.clone(), request.tier.id, size);
            let candidates = if is_private { &mut own } else { candidates.entry(key).or_default() };
            let unresolvable = cache.unresolvable.entry(size).or_default();
            let mut victim_search =
                VictimSearch { request, preemptor, scope, victims_by_node, unresolvable, examined };
            place_with_victims(&mut victim_search, search, candidates, plan)
        });
        let plan = reprieve_victims(cluster, app, found.ok()?);
        plan.satisfies_affinity(cluster, app).then_some(plan)
    }

    /// Stops a victim's tasks, or revokes its reservation, and records why.
    fn evict(&mut self, victim: Victim, preemptor: AppId) {
        if let VictimId::Reservation(holder) = victim.target.0 {
            let meta = |id| self.cluster.apps.get(id).map(|app| &app.meta);
            let because = meta(preemptor).zip(meta(holder)).map(|(preemptor, holder)| {
                match preemptor.queue == holder.queue {
                    true => format!("{} has a higher priority", preemptor.id),
                    false => format!("the queue of {} is below its guarantee", preemptor.id),
                }
            });
            self.revoke(holder, &because.unwrap_or_default());
        }
        for task in victim.tasks(self.cluster) {
            let event = self.cluster.record(|cluster| preemption_event(cluster, task, preemptor));
            if let Some(recorder) = &mut self.recorder {
                recorder.record_stop(self.cluster, task, event.as_deref());
            }
            // A gang loses its reservation when a task of it waits again, which frees those nodes.
            self.search.invalidate(self.cluster.reserved_by_node(task.app).into_keys());
            if let Some((_, &Task { group, .. }, _)) = self.cluster.apps.task(task) {
                self.detail.evictions.push(Eviction { app: task.app, group, by: preemptor });
            }
            let has_external_runtime = self.cluster.mode.has_external_runtime();
            let reason =
                if has_external_runtime { StopOutcome::Evicted } else { StopOutcome::WaitsAgain };
            self.cluster.stop_task(task, reason);
            self.cluster
                .change_app(task.app, |app| record_preemption(app, event, has_external_runtime));
            self.detail.round.preempted += 1;
        }
    }
}

/// Whether the waiting tasks of `group` have the right to preempt anywhere at `now`.
pub(crate) fn can_preempt(cluster: &Cluster, app: &App, group: GroupId, now: ClusterTime) -> bool {
    let mut shapes = app.groups_starting_with(group).map(|(_, member)| &member.shape);
    shapes.all(|shape| !shape.never_preempts && shape.hold.is_none())
        && app.group(group).partitions.iter().any(|&partition| {
            app.group(group).has_waited(cluster.partitions.policy_of(partition).preempt_after, now)
                && PreemptionRights::of(cluster, app, group, partition).is_some()
        })
}

/// Places a request's tasks, evicting victims where free room or a queue's max falls short.
fn place_with_victims(
    victim_search: &mut VictimSearch<'_>,
    search: &mut NodeSearch,
    candidates: &mut CandidateNodes,
    plan: &mut Plan,
) -> Result<(), BlockReason> {
    let request: &TierRequest<'_> = victim_search.request;
    let (mut finder, mut victim_count) = (request.finder(plan), plan.victims.len());
    for _ in 0..request.count {
        // Evictions can make room under an ancestor's max, but under the preemptor's own queue's
        // only if it may preempt by priority there.
        match request.admitted(plan) {
            Err(BlockReason::Max { queue, .. })
                if queue != request.app.meta.queue
                    || victim_search.preemptor.preempts_by_priority() => {}
            outcome => outcome?,
        }
        let free = finder.next(request, search, plan, |_| true);
        let node =
            free.or_else(|| victim_search.make_room(candidates, plan)).ok_or(request.no_room())?;
        while let Err(cause) = request.admitted(plan) {
            if !victim_search.evict_under_max(candidates, plan, cause) {
                return Err(cause);
            }
        }
        request.place(plan, node);
        if std::mem::replace(&mut victim_count, plan.victims.len()) != victim_count {
            finder.freed_nodes = request.finder(plan).freed_nodes;
        }
    }
    Ok(())
}

/// Spares each victim that the placements turn out not to need, trying the costliest first.
fn reprieve_victims(cluster: &Cluster, app: &App, mut plan: Plan) -> Plan {
    let mut victims = std::mem::take(&mut plan.victims);
    victims.sort_unstable();
    for victim in victims.into_iter().rev() {
        victim.free(Sign::Remove, cluster, &mut plan);
        if !plan.fits(cluster)
            || plan.check_limits(cluster, app).is_err()
            || !plan.satisfies_affinity(cluster, app)
        {
            victim.free(Sign::Add, cluster, &mut plan);
            plan.victims.push(victim);
        }
    }
    plan.victims.reverse();
    plan
}

/// The event that says why task `id` was preempted.
fn preemption_event(cluster: &Cluster, id: TaskId, preemptor: AppId) -> Option<Event> {
    let task = cluster.task_event(id, TaskAction::Failed)?;
    let preemptor = &cluster.apps.get(preemptor)?.meta;
    let (app, queue) = (preemptor.id.to_string(), preemptor.path.clone());
    let (victim, running, _) = cluster.apps.task(id)?;
    let (reason, why) = if running.borrowed {
        let partition = &task.partition;
        (PreemptionReason::Reclaim, format!("it had borrowed room on {partition}"))
    } else if victim.meta.queue == preemptor.queue {
        (PreemptionReason::Priority, format!("it has a lower priority in {queue}"))
    } else {
        (PreemptionReason::Guarantee, format!("{queue} is below its guarantee"))
    };
    let text = EventText::on_node("was preempted", &task.node, &format!(" for {app}: {why}"));
    let event = task.with(cluster, EventKind::Preempted, text);
    Some(Event { preemptor: Some(report::Preemptor { app, queue, reason }), ..event })
}

/// Counts a preemption against `app`, and keeps its event. With an external runtime, the events of
/// the latest instant are kept even beyond the limit: those evictions have yet to be carried out.
fn record_preemption(app: &mut App, event: Option<Arc<Event>>, has_external_runtime: bool) {
    app.preempted = app.preempted.saturating_add(1);
    app.preemptions.extend(event);
    let excess = app.preemptions.len().saturating_sub(MAX_PREEMPTION_EVENTS);
    let latest =
        if has_external_runtime { app.preemptions.last().map(|event| event.at) } else { None };
    let stale = app.preemptions[..excess].partition_point(|event| Some(event.at) != latest);
    app.preemptions.drain(..stale);
}
