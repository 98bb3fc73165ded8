//! Which waiting applications are worth trying.
//!
//! Invariant: an application with waiting tasks is due, or nothing that blocked it has changed
//! since it was tried. So a backlog that cannot run costs the scheduler nothing.

use std::time::Duration;

use allot_model::affinity::InterTaskRules;
use imbl::OrdSet;

use crate::prelude::*;

/// Any start or stop can make a victim eligible, so work for which preemption has failed is tried
/// again after each. A busy cluster does so no more often than this.
const SWEEP_INTERVAL: Duration = Duration::from_secs(3);
/// A preemption sweep that examines this many nodes and victims takes a fraction of a second, and
/// delays the next by one more interval, up to `MAX_EXTRA_INTERVALS`.
const EXAMINED_PER_INTERVAL: u64 = 500_000;
const MAX_EXTRA_INTERVALS: u64 = 9;

/// Pairs of a queue that has a minimum user percent and a user who waits in it.
pub(crate) type CompetingUsers = BTreeSet<(QueueId, Arc<str>)>;

/// A change that could let blocked work start. A change of nodes wakes everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WakeOn {
    /// Room comes free on this partition.
    Room(PartitionId),
    /// This queue's usage falls.
    Queue(QueueId),
    /// A user of this queue gains usage, or starts or stops waiting.
    UserShareChanged(QueueId),
    /// A task with a host port or an anti-affinity stops, or a node's labels change.
    Affinity,
}

/// The waiting applications: those to try in the next round, and those parked until what blocked
/// them changes. Entries are removed lazily, so a reader skips applications that no longer wait.
#[derive(Clone, Debug, Default)]
pub(crate) struct Backlog {
    due: Arc<RoaringBitmap>,
    parked: InvertedIndex<WakeOn>,
    /// Applications to wake when a task that matches the selector starts or stops.
    watchers: imbl::HashMap<Selector, Arc<RoaringBitmap>>,
    timers: OrdSet<(ClusterTime, AppId)>,
    /// Applications that have waited long enough to preempt.
    overdue: Arc<RoaringBitmap>,
    /// Applications for which preemption is tried without waiting for the next sweep.
    urgent: Arc<RoaringBitmap>,
    /// Whether any work has started or stopped since the last sweep.
    has_usage_changed: bool,
    next_sweep: ClusterTime,
    /// Set during a round's retries. A user's fair share is then divided among these users only.
    pub competing_users: Option<CompetingUsers>,
}

impl Backlog {
    pub fn wake(&mut self, app: AppId) {
        Arc::make_mut(&mut self.due).insert(app.0);
    }

    pub fn wake_each(&mut self, apps: &RoaringBitmap) {
        if !apps.is_empty() {
            *Arc::make_mut(&mut self.due) |= apps;
        }
    }

    pub fn wake_all(&mut self, pending: &Arc<RoaringBitmap>) {
        self.due = pending.clone();
        self.parked = InvertedIndex::default();
        self.has_usage_changed = true;
        self.watchers.clear();
    }

    pub fn wake_at(&mut self, app: AppId, at: ClusterTime) {
        if !self.timers.contains(&(at, app)) {
            self.timers.insert((at, app));
        }
    }

    pub fn fire_timers(&mut self, now: ClusterTime) {
        while let Some(&(_, app)) = self.timers.get_min().filter(|&&(at, _)| at <= now) {
            self.timers.remove_min();
            self.wake(app);
            Arc::make_mut(&mut self.urgent).insert(app.0);
        }
    }

    pub fn release(&mut self, wait: WakeOn) {
        if let Some(apps) = self.parked.take(&wait) {
            self.wake_each(&apps);
        }
    }

    pub fn park(&mut self, app: AppId, wait: WakeOn) {
        self.parked.apply(Sign::Add, &wait, app.0);
    }

    /// Has `app` woken when a task that matches `selector` comes or goes.
    pub fn watch(&mut self, app: AppId, selector: &Selector) {
        if self.watchers.get(selector).is_none_or(|apps| !apps.contains(app.0)) {
            Arc::make_mut(self.watchers.entry(selector.clone()).or_default()).insert(app.0);
        }
    }

    /// Wakes the applications that the start or stop of `task` may unblock, and drops the selectors
    /// that no `pending` application watches.
    pub fn wake_for_affinity(
        &mut self,
        sign: Sign,
        task: &InterTaskRules,
        pending: &RoaringBitmap,
    ) {
        if sign == Sign::Remove && !(task.ports.is_empty() && task.anti_affinity.is_empty()) {
            self.release(WakeOn::Affinity);
        }
        let watchers = self.watchers.iter();
        let over =
            watchers.filter(|(tasks, apps)| task.matches(tasks) || apps.is_disjoint(pending));
        for selector in over.map(|(selector, _)| selector.clone()).collect::<Vec<_>>() {
            if let Some(apps) = self.watchers.remove(&selector) {
                self.wake_each(&apps);
            }
        }
        self.note_usage_change();
    }

    /// Takes the `pending` applications that are due to be tried.
    pub fn take_due(&mut self, pending: &RoaringBitmap) -> RoaringBitmap {
        &*std::mem::take(&mut self.due) & pending
    }

    pub fn note_usage_change(&mut self) {
        self.has_usage_changed = true;
    }

    pub fn mark_overdue(&mut self, app: AppId) {
        if !self.overdue.contains(app.0) {
            Arc::make_mut(&mut self.overdue).insert(app.0);
            Arc::make_mut(&mut self.urgent).insert(app.0);
        }
    }

    /// Those of `pending` for which preemption is to be tried now.
    pub fn take_preemptors(&mut self, pending: &RoaringBitmap, now: ClusterTime) -> RoaringBitmap {
        if !self.overdue.is_subset(pending) {
            *Arc::make_mut(&mut self.overdue) &= pending;
        }
        let urgent = std::mem::take(&mut self.urgent);
        if !self.has_usage_changed || now < self.next_sweep || self.overdue.is_empty() {
            return &*urgent & &*self.overdue;
        }
        self.has_usage_changed = false;
        self.next_sweep = now.after(SWEEP_INTERVAL);
        RoaringBitmap::clone(&self.overdue)
    }

    /// Puts off the next sweep in proportion to how many nodes and victims the last `examined`.
    pub fn delay_sweep(&mut self, examined: u64) {
        let intervals = (examined / EXAMINED_PER_INTERVAL).min(MAX_EXTRA_INTERVALS) as u32;
        self.next_sweep = self.next_sweep.after(SWEEP_INTERVAL * intervals);
    }

    pub fn next_wake(&self, pending: &RoaringBitmap, now: ClusterTime) -> Option<ClusterTime> {
        let is_due = !self.due.is_disjoint(pending) || !self.urgent.is_disjoint(pending);
        let sweeps = self.has_usage_changed && !self.overdue.is_disjoint(pending);
        let timer = self.timers.iter().find(|(_, app)| pending.contains(app.0));
        let wakes =
            [is_due.then_some(now), sweeps.then_some(self.next_sweep), timer.map(|timer| timer.0)];
        wakes.into_iter().flatten().min().map(|at| at.max(now))
    }
}
