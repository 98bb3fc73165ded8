//! The scheduler. The same cluster at the same time always gives the same round.
//!
//! A round starts work that holds a reservation, then other waiting work in order of queue share,
//! then preempts for work that has waited too long, and last lends idle room on shared partitions.
//! It charges the cluster's real usage as it goes, so a preview is the same round run on a copy.
//!
//! `scheduling_queue` orders the work, `feasibility` filters and scores nodes, `node_search` picks
//! one, `allocate` starts the tasks, and `preemption` chooses victims. `task_priority` replaces the
//! order and the preemption in estimates of a scheduler that has no queues.

mod allocate;
mod batch_size;
mod blockers;
mod decisions;
mod equivalence;
mod feasibility;
mod node_search;
mod placement;
mod plan;
mod preemption;
mod reservations;
mod scenario;
mod scheduling_queue;
mod task_priority;
mod user_fairness;

use std::time::Duration;

pub(crate) use self::blockers::Blockers;
use self::decisions::DecisionRecorder;
pub use self::decisions::{Decisions, PreemptedTask, StartedTask};
use self::equivalence::EquivalenceClass;
pub(crate) use self::feasibility::{FeasibilityCache, TierScope};
pub(crate) use self::node_search::NodeSearch;
pub(crate) use self::placement::{Placer, TierRequest};
pub(crate) use self::plan::Plan;
pub(crate) use self::preemption::can_preempt;
pub use self::scenario::Scenario;
pub(crate) use self::scheduling_queue::GroupRank;
pub(crate) use self::task_priority::priority_of;
use crate::prelude::*;

/// A round ends after this many starts, so that its results can be published. The next continues.
const MAX_STARTS: u64 = 250_000;

/// What one round of the scheduler did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RoundResult {
    /// How many tasks it started.
    pub started: u64,
    /// How many tasks it preempted.
    pub preempted: u64,
    /// How long the started tasks had waited.
    pub waits: Vec<WaitTime>,
    /// Each start and stop. Empty unless another system runs the tasks: when Allot runs them,
    /// nobody needs the list, and a round may start hundreds of thousands.
    pub decisions: Decisions,
}

/// Tasks of one queue that started after the same wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaitTime {
    pub queue: QueuePath,
    /// From the tasks' request, or their preemption, to their start.
    pub milliseconds: u64,
    pub tasks: u64,
}

/// A [`RoundResult`], with what only explanations need.
#[derive(Default)]
pub(crate) struct RoundDetail {
    pub round: RoundResult,
    pub evictions: Vec<Eviction>,
    /// How many times an application was enqueued: a measure of the work done.
    pub tried: u64,
}

/// One task of `app`, preempted for the application `by`.
#[derive(Clone, Copy)]
pub(crate) struct Eviction {
    pub app: AppId,
    pub group: GroupId,
    pub by: AppId,
}

impl Cluster {
    /// Moves the clock to `now` and runs one round.
    pub fn schedule(&mut self, now: ClusterTime) -> RoundResult {
        self.schedule_at(now, true)
    }

    /// Like [`Cluster::schedule`], but leaves preemption to a later round.
    pub fn schedule_without_preemption(&mut self, now: ClusterTime) -> RoundResult {
        self.schedule_at(now, false)
    }

    fn schedule_at(&mut self, now: ClusterTime, may_preempt: bool) -> RoundResult {
        self.advance(now);
        self.changed();
        self.clear_down_nodes();
        let recorder = self.mode.has_external_runtime().then(DecisionRecorder::default);
        SchedulingRound { recorder, ..SchedulingRound::new(self) }.run(may_preempt).round
    }

    /// Runs one round without moving the clock. With `stop_after`, the round ends once the given
    /// number of that application's tasks have started.
    pub(crate) fn run_round(&mut self, stop_after: Option<(AppId, u64)>) -> RoundDetail {
        self.run_short_round(stop_after, MAX_STARTS)
    }

    /// Like [`Cluster::run_round`], but also ends after `max_starts` starts in all.
    pub(crate) fn run_short_round(
        &mut self,
        stop_after: Option<(AppId, u64)>,
        max_starts: u64,
    ) -> RoundDetail {
        self.create_uncreated_tasks();
        // A task that preempts by priority starts only once its victims have ended.
        let may_preempt = !self.orders_by_task_priority();
        SchedulingRound { stop_after, max_starts, ..SchedulingRound::new(self) }.run(may_preempt)
    }

    /// After [`Cluster::run_round`], runs the round in which all waiting work has waited long enough
    /// to preempt, and its victims have ended.
    pub(crate) fn run_preempting_round(&mut self) -> Vec<Eviction> {
        let partitions = self.partitions.in_order().iter();
        let delays = partitions.filter_map(|&id| self.partitions.policy_of(id).preempt_after);
        let delay =
            if self.orders_by_task_priority() { Some(Duration::ZERO) } else { delays.max() };
        let Some(delay) = delay else { return Vec::new() };
        self.preempt_at(self.now_or_zero().after(delay), None)
    }

    /// Runs a round, with preemption, in which only `apps` are tried. The next round tries all.
    pub(crate) fn run_round_among(&mut self, apps: &RoaringBitmap) -> Vec<Eviction> {
        self.create_uncreated_tasks();
        self.backlog.wake_each(apps);
        let round = SchedulingRound { among: Some(apps), ..SchedulingRound::new(self) };
        let evictions = round.run(true).evictions;
        self.backlog.wake_all(&self.apps.pending);
        evictions
    }

    /// Moves the clock to `at`, ending no task, and runs a round that may preempt.
    pub(crate) fn preempt_at(
        &mut self,
        at: ClusterTime,
        stop_after: Option<(AppId, u64)>,
    ) -> Vec<Eviction> {
        self.mode = self.mode.at(at);
        self.create_uncreated_tasks();
        SchedulingRound { stop_after, ..SchedulingRound::new(self) }.run(true).evictions
    }

    /// The next moment at which a round could do anything, if nothing changes from outside.
    pub fn next_wake(&self) -> Option<ClusterTime> {
        let ending = self.apps.endings.get_min().map(|&(at, _)| at);
        let lease = self.apps.leases.get_min().map(|&(at, _)| at);
        let waiting = self.backlog.next_wake(&self.apps.pending, self.now_or_zero());
        [ending, lease, waiting].into_iter().flatten().min()
    }
}

/// One round in progress.
struct SchedulingRound<'a> {
    cluster: &'a mut Cluster,
    feasibility: FeasibilityCache,
    search: NodeSearch,
    detail: RoundDetail,
    recorder: Option<DecisionRecorder>,
    /// Ends the round once this many more of the application's tasks have started.
    stop_after: Option<(AppId, u64)>,
    max_starts: u64,
    /// What stopped each application when it was last tried.
    blocked_apps: BTreeMap<AppId, Blockers>,
    /// Applications that found no room in their own partitions, and may borrow from shared ones.
    borrowers: RoaringBitmap,
    /// Applications tried ahead of their user's turn, since no user before them could use the room.
    out_of_turn: RoaringBitmap,
    /// Classes that have failed to reserve in the current pass over the scheduling queue.
    unreservable: HashSet<EquivalenceClass>,
    /// In a round by task priority, the lowest priority whose turn has come.
    min_priority: Option<i32>,
    /// If set, no other application is tried.
    among: Option<&'a RoaringBitmap>,
}

impl<'a> SchedulingRound<'a> {
    fn new(cluster: &'a mut Cluster) -> Self {
        Self {
            cluster,
            feasibility: FeasibilityCache::default(),
            search: NodeSearch::default(),
            detail: RoundDetail::default(),
            recorder: None,
            stop_after: None,
            max_starts: MAX_STARTS,
            blocked_apps: BTreeMap::new(),
            borrowers: RoaringBitmap::new(),
            out_of_turn: RoaringBitmap::new(),
            unreservable: HashSet::new(),
            min_priority: None,
            among: None,
        }
    }

    fn run(mut self, may_preempt: bool) -> RoundDetail {
        let now = self.cluster.now_or_zero();
        self.cluster.backlog.fire_timers(now);
        if self.cluster.orders_by_task_priority() {
            self.allocate_by_priority(may_preempt);
        } else {
            self.allocate_fairly();
            if may_preempt && !self.is_over_budget() {
                self.preempt();
                self.allocate_fairly();
            }
        }
        while !self.borrowers.is_empty() && !self.is_over_budget() {
            self.allocate_borrowed();
            self.allocate_fairly();
        }
        self.cluster.backlog.wake_each(&self.borrowers);
        for (id, Blockers { reason, .. }) in self.blocked_apps {
            if self.cluster.apps.get(id).is_some_and(|app| app.pending > 0 && app.blocked != reason)
            {
                self.cluster.change_app(id, |app| app.blocked = reason);
            }
        }
        if let Some(recorder) = self.recorder {
            self.detail.round.decisions = recorder.finish(self.cluster);
        }
        self.detail
    }

    /// The waiting applications that this round may try.
    fn waiting_apps(&self) -> Arc<RoaringBitmap> {
        let pending = &self.cluster.apps.pending;
        self.among.map_or_else(|| pending.clone(), |among| Arc::new(among & &**pending))
    }

    fn is_over_budget(&self) -> bool {
        self.detail.round.started >= self.max_starts
            || self.stop_after.is_some_and(|(_, left)| left == 0)
    }

    /// Counts started tasks. Their group's `pending` is stale until [`Self::dequeue_started`].
    fn count_starts(&mut self, id: AppId, count: u32) {
        self.detail.round.started += u64::from(count);
        if let Some(recorder) = &mut self.recorder {
            recorder.record_starts(self.cluster, id, count);
        }
        if let Some((_, left)) = self.stop_after.as_mut().filter(|(app, _)| *app == id) {
            *left = left.saturating_sub(count.into());
        }
    }

    /// Takes `count` tasks that have started off their group's waiting list.
    fn dequeue_started(&mut self, id: AppId, group: GroupId, count: u32) {
        if count == 0 {
            return;
        }
        let Some(app) = self.cluster.apps.get(id) else { return };
        let (queue, has_message, now) =
            (app.meta.path.clone(), app.message.is_some(), self.cluster.now_or_zero());
        // A reservation is released when its last waiting task starts, which frees its nodes.
        if app.reservation.is_some() {
            self.search.invalidate(app.reserved().iter().map(|placement| placement.node));
        }
        for (since, tasks) in self.cluster.take_pending(id, group, count) {
            let (milliseconds, tasks) = (now.since(since), tasks.into());
            self.detail.round.waits.push(WaitTime { queue: queue.clone(), milliseconds, tasks });
        }
        if has_message {
            self.cluster.change_app(id, |app| app.message = None);
        }
    }

    /// Starts the tasks that `plan` has placed.
    fn start_all(&mut self, id: AppId, plan: &Plan) {
        for run in plan.placements.chunk_by(|a, b| a.group == b.group) {
            let mut starts =
                run.iter().map(|placement| NewTask::on(placement.node, placement.borrowed));
            let count = self.cluster.start_tasks(id, run[0].group, |_| starts.next());
            self.count_starts(id, count);
            self.dequeue_started(id, run[0].group, count);
        }
    }

    /// Records what blocked an application, and parks it until one of those causes changes.
    fn block(&mut self, id: AppId, group: GroupId, blockers: Blockers) {
        self.watch(id, group, &blockers);
        blockers.waits.iter().for_each(|&wait| self.cluster.backlog.park(id, wait));
        self.blocked_apps.entry(id).or_default().merge(blockers);
    }

    /// If pod affinity blocked the application, wakes it when tasks that its rules select change.
    fn watch(&mut self, id: AppId, group: GroupId, blockers: &Blockers) {
        if blockers.awaits_affinity()
            && let Some(app) = self.cluster.apps.get(id)
        {
            let members = app.groups_starting_with(group);
            for rules in members.filter_map(|(_, member)| member.shape.affinity_rules()) {
                for selector in rules.selectors() {
                    self.cluster.backlog.watch(id, selector);
                }
            }
        }
    }
}
