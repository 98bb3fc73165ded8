//! Preemption: work that has waited too long takes room from borrowers and from queues that are
//! over their guarantees, and in a cluster with an external runtime from lower priorities in its
//! own queue.
//!
//! Invariant: victims stop only in the same step as their preemptor starts, so nobody is preempted
//! in vain, and nobody else can take the room in between.

mod eligibility;
mod victim_search;
mod victims;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use allot_model::report::{self, Event, EventKind, PreemptionReason};
use roaring::RoaringBitmap;

pub(crate) use self::eligibility::Preemptor;
use self::victim_search::{CandidateNodes, PreemptionScope, VictimSearch};
use self::victims::VictimsByNode;
pub(crate) use self::victims::{Victim, VictimId};
use super::equivalence::EquivalenceClass;
use super::feasibility::{FeasibilityCache, TierScope};
use super::node_search::{NodeSearch, SizeClass};
use super::placement::{Placer, TierRequest};
use super::plan::Plan;
use super::scheduling_queue::{Candidate, SchedulingQueue};
use super::{Eviction, Scheduler};
use crate::state::{
    App, AppId, Blocked, Cluster, GroupId, PartitionId, Predicate, Sign, StopReason, TaskAction,
    TaskGroup, TaskId, Tick,
};

/// How many of its preemptions an application keeps.
const MAX_REMEMBERED: usize = 20;

/// What one sweep has found out. A preemption only makes victims scarcer, or frees room that is
/// served out afterwards, so all of it holds until the sweep ends.
#[derive(Default)]
struct PreemptionCache {
    victims_by_node: VictimsByNode,
    scopes: HashMap<Preemptor, PreemptionScope>,
    /// For single tasks, by preemptor, tier and size.
    candidates: HashMap<(Preemptor, usize, SizeClass), CandidateNodes>,
    /// For tasks of each size, the nodes that all their victims together would not clear.
    unresolvable: HashMap<SizeClass, RoaringBitmap>,
    failed_classes: HashSet<EquivalenceClass>,
    effort: u64,
}

impl Scheduler<'_> {
    /// Preempts for the overdue work, in the order of the scheduling queue.
    pub(super) fn preempt(&mut self) {
        let cluster = &mut *self.cluster;
        let overdue = cluster.backlog.take_sweep(&cluster.apps.pending, cluster.time());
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
            // Its other tasks must not lose their turn to work that they would then preempt.
            let started = self.cluster.apps.get(app).map(|app| app.group(group));
            if started.is_some_and(|group| group.shape.driver && group.running == 1) {
                self.enqueue_preemptors(&mut queue, app);
            }
        }
        self.cluster.backlog.delay_sweep(cache.effort);
    }

    /// Enqueues those of an application's groups that may preempt now; a gang as one candidate.
    fn enqueue_preemptors(&mut self, queue: &mut SchedulingQueue, id: AppId) {
        let cluster = &*self.cluster;
        let Some(app) = cluster.apps.get(id) else { return };
        let groups = app.startable().map(|(group, _)| group);
        let groups = groups.filter(|&group| can_preempt(cluster, app, group, cluster.time()));
        for group in groups.take(if app.meta.gang { 1 } else { usize::MAX }) {
            let tiers = self.feasibility.tiers(cluster, app, group, TierScope::OwnUnscored);
            queue.push(cluster, Candidate::new(id, group, tiers));
        }
    }

    /// Starts an application's gang, or one task of `group`, by preemption. False if it cannot.
    fn preempt_for(&mut self, cache: &mut PreemptionCache, id: AppId, group: GroupId) -> bool {
        let now = self.cluster.time();
        let is_ready = |app: &&App| {
            app.startable().any(|startable| startable.0 == group)
                && can_preempt(self.cluster, app, group, now)
        };
        let Some(app) = self.cluster.apps.get(id).filter(is_ready) else { return false };
        let holds_room = app.reserved().iter().any(|placement| placement.group == group);
        let class = self.equivalence_class(id, group).filter(|_| !holds_room);
        if class.as_ref().is_some_and(|class| cache.failed_classes.contains(class)) {
            return false;
        }
        let reservation = holds_room.then(|| self.cluster.take_reservation(id)).flatten();
        let mut base = Plan::over(self.cluster);
        reservation
            .iter()
            .flat_map(|reservation| &reservation.placements)
            .for_each(|placement| base.open(placement.node));
        let tools = (&mut self.feasibility, &mut self.search, &mut *cache);
        let plan = self
            .cluster
            .apps
            .get(id)
            .and_then(|app| plan_preemption(self.cluster, tools, (app, group), &base, now));
        let Some(plan) = plan else {
            cache.failed_classes.extend(class);
            reservation
                .into_iter()
                .for_each(|reservation| self.cluster.restore_reservation(id, reservation));
            return false;
        };
        plan.victims.iter().for_each(|&victim| self.evict(victim, id));
        self.search.reopen(plan.opened());
        self.start_all(id, &plan);
        plan.opened()
            .chain(plan.placements.iter().map(|placement| placement.node))
            .for_each(|node| cache.victims_by_node.forget(node));
        reservation.into_iter().for_each(|reservation| self.consume_reservation(id, &reservation));
        self.cluster.backlog.wake(id);
        true
    }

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
            let event = self.cluster.record(|cluster| preemption(cluster, task, preemptor));
            if let Some(recorder) = &mut self.recorder {
                recorder.record_stop(self.cluster, task, event.as_deref());
            }
            // The gang's reservation, if it has one, goes as its tasks wait again.
            self.search.reopen(self.cluster.reserved_by_node(task.app).into_keys());
            let group = self.cluster.apps.get(task.app).and_then(|app| app.tasks.get(task.number));
            self.outcome.evictions.extend(group.map(|running| Eviction {
                app: task.app,
                group: running.group,
                by: preemptor,
            }));
            let outcome = if self.cluster.mode.has_external_runtime() {
                StopReason::Evicted
            } else {
                StopReason::WaitsAgain
            };
            self.cluster.stop_task(task, outcome);
            let has_external_runtime = self.cluster.mode.has_external_runtime();
            self.cluster.change_app(task.app, |app| remember(app, event, has_external_runtime));
            self.outcome.round.preempted += 1;
        }
    }
}

fn is_overdue(
    cluster: &Cluster,
    app: &App,
    group: GroupId,
    partition: PartitionId,
    now: Tick,
) -> bool {
    let delay = cluster.partitions.policy_of(partition).preempt_after;
    delay.is_some_and(|delay| app.group(group).since().after(delay) <= now)
}

/// Whether the waiting tasks of `group` have the right to preempt anywhere at `now`.
pub(crate) fn can_preempt(cluster: &Cluster, app: &App, group: GroupId, now: Tick) -> bool {
    let abstains =
        |(_, member): (_, &TaskGroup)| member.shape.never_preempts || member.shape.held.is_some();
    !app.starting_with(group).any(abstains)
        && app.group(group).partitions.iter().any(|&partition| {
            is_overdue(cluster, app, group, partition, now)
                && Preemptor::of(cluster, app, group, partition).is_some()
        })
}

/// Placements for an application's gang, or one task of a group, with no victim that it can do
/// without.
fn plan_preemption(
    cluster: &Cluster,
    (feasibility, search, cache): (&mut FeasibilityCache, &mut NodeSearch, &mut PreemptionCache),
    (app, group): (&App, GroupId),
    base: &Plan,
    now: Tick,
) -> Option<Plan> {
    let work = Placer::next(cluster, feasibility, app, group, TierScope::OwnUnscored);
    let found = work.plan_all(base, &mut |plan, request| {
        let partition = request.tier.partition;
        let preemptor = Preemptor::of(cluster, app, request.group, partition);
        let Some(preemptor) =
            preemptor.filter(|_| is_overdue(cluster, app, request.group, partition, now))
        else {
            return request.fill(search, plan, |_| true);
        };
        let PreemptionCache { victims_by_node, scopes, candidates, unresolvable, effort, .. } =
            &mut *cache;
        let scope = scopes
            .entry(preemptor.clone())
            .or_insert_with(|| PreemptionScope::of(cluster, &preemptor));
        let (size, mut own) = (search.size(&request.shape().demand), CandidateNodes::default());
        // What is found with a gang's placements taken, a reservation lifted or rules to keep,
        // holds for nobody else.
        let is_unshareable = app.meta.gang
            || base.opened().next().is_some()
            || request.shape().affinity_rules().is_some();
        let key = (preemptor.clone(), request.tier.id, size);
        let candidates = if is_unshareable { &mut own } else { candidates.entry(key).or_default() };
        let unresolvable = unresolvable.entry(size).or_default();
        fill(
            &mut VictimSearch {
                request,
                preemptor: &preemptor,
                scope,
                victims_by_node,
                unresolvable,
                effort,
            },
            search,
            candidates,
            plan,
        )
    });
    found
        .ok()
        .map(|plan| reprieve_victims(cluster, app, plan))
        .filter(|plan| plan.satisfies_affinity(cluster, app))
}

fn fill(
    victim_search: &mut VictimSearch<'_>,
    search: &mut NodeSearch,
    candidates: &mut CandidateNodes,
    plan: &mut Plan,
) -> Result<(), Blocked> {
    let request: &TierRequest<'_> = victim_search.request;
    let (mut finder, mut known) = (request.finder(plan), plan.victims.len());
    for _ in 0..request.count {
        match request.admitted(plan) {
            Err(Blocked::Max { queue, .. })
                if queue != request.app.meta.queue || victim_search.preemptor.has_rank() => {}
            outcome => outcome?,
        }
        let free = finder.next(request, search, plan, |_| true);
        let node =
            free.or_else(|| victim_search.make_room(candidates, plan)).ok_or(request.no_room())?;
        while let Err(blocked) = request.admitted(plan) {
            if !victim_search.evict_under_max(candidates, plan, blocked) {
                return Err(blocked);
            }
        }
        request.place(plan, node);
        if std::mem::replace(&mut known, plan.victims.len()) != known {
            finder.opened = request.finder(plan).opened;
        }
    }
    Ok(())
}

/// Gives back each victim without which the placements still hold, the costliest first.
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

fn preemption(cluster: &Cluster, id: TaskId, preemptor: AppId) -> Option<Event> {
    let task = cluster.task_event(id, TaskAction::Failed)?;
    let preemptor = &cluster.apps.get(preemptor)?.meta;
    let (app, queue) = (preemptor.id.to_string(), preemptor.path.clone());
    let victim = cluster.apps.get(id.app)?;
    let (reason, why) = if victim.tasks.get(id.number)?.borrowed {
        let partition = &task.partition;
        (PreemptionReason::Reclaim, format!("it had borrowed room on {partition}"))
    } else if victim.meta.queue == preemptor.queue {
        (PreemptionReason::Priority, format!("it has a lower priority in {queue}"))
    } else {
        (PreemptionReason::Guarantee, format!("{queue} is below its guarantee"))
    };
    let predicate = Predicate::on_node("was preempted", &task.node, &format!(" for {app}: {why}"));
    let event = task.with(cluster, EventKind::Preempted, predicate);
    Some(Event { preemptor: Some(report::Preemptor { app, queue, reason }), ..event })
}

/// In a cluster with an external runtime all those of the latest moment stay, since they have yet
/// to be carried out.
fn remember(app: &mut App, event: Option<Arc<Event>>, has_external_runtime: bool) {
    app.preempted = app.preempted.saturating_add(1);
    app.preemptions.extend(event);
    let excess = app.preemptions.len().saturating_sub(MAX_REMEMBERED);
    let latest = app.preemptions.last().map(|event| event.at).filter(|_| has_external_runtime);
    let stale = app.preemptions[..excess].partition_point(|event| Some(event.at) != latest);
    app.preemptions.drain(..stale);
}
