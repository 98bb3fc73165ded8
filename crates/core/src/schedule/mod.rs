//! The scheduler. The same cluster at the same time always gives the same round.
//!
//! A round serves reservations, then the waiting work in order of share, then preempts for work
//! that has waited too long, and lends what is still idle. It keeps the real books as it goes, so
//! a [`plan`] is a round on a copy, and there is no second set of sums that could disagree.

mod arrange;
mod backlog;
mod blocked;
mod draft;
mod line;
mod preempt;
mod reserve;
mod routes;
mod search;
mod serve;
mod turns;

use std::collections::BTreeMap;

use allot_model::QueuePath;
use roaring::RoaringBitmap;

pub(crate) use self::backlog::{Backlog, Wait};
pub(crate) use self::blocked::Blocked;
use self::blocked::Hold;
use self::draft::Draft;
use self::routes::Atlas;
use self::search::Search;
use crate::Cluster;
use crate::apps::Seat;
use crate::cluster::{Stamp, Start};
use crate::ids::{AppId, GroupId, Tick};

/// After this many starts a round ends, so that its results can be published. The next goes on.
const MOST_STARTS: u64 = 250_000;

/// What one round of the scheduler did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Round {
    /// How many tasks it started.
    pub started: u64,
    /// How many it preempted.
    pub preempted: u64,
    /// How long those that it started had waited.
    pub waits: Vec<Waited>,
}

/// Tasks of one queue that started after the same wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waited {
    /// Their leaf queue.
    pub queue: QueuePath,
    /// From their request, or their preemption, to their start.
    pub milliseconds: u64,
    /// How many they are.
    pub tasks: u64,
}

/// A round that has been decided, but not yet carried out.
#[derive(Clone, Debug)]
pub struct Plan {
    stamp: Stamp,
    next: Cluster,
    round: Round,
}

impl Plan {
    /// How many tasks it starts.
    pub fn starts(&self) -> usize {
        self.round.started as usize
    }

    /// The cluster as it would leave it.
    pub fn outcome(&self) -> &Cluster {
        &self.next
    }
}

/// The cluster changed between [`plan`] and [`commit`]; plan again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the cluster has changed since the plan was made")]
pub struct StalePlan;

/// Decides what [`Cluster::schedule`] would do at `now`, and changes nothing.
pub fn plan(cluster: &Cluster, now: Tick) -> Plan {
    let mut next = cluster.clone();
    let round = next.schedule(now);
    Plan { stamp: cluster.stamp.clone(), next, round }
}

/// Carries out a plan, if the cluster is still the one that it was made for.
pub fn commit(cluster: &mut Cluster, plan: Plan) -> Result<(), StalePlan> {
    if !plan.stamp.is(&cluster.stamp) {
        return Err(StalePlan);
    }
    *cluster = plan.next;
    Ok(())
}

impl Cluster {
    /// Moves the clock to `now` and runs one round.
    pub fn schedule(&mut self, now: Tick) -> Round {
        self.advance(now);
        self.clear_down_nodes();
        Scheduler::over(self).run()
    }

    /// The next moment at which a round could do anything, if nothing changes from outside.
    pub fn next_wake(&self) -> Option<Tick> {
        let ending = self.apps.endings.get_min().map(|&(at, _)| at);
        let lease = self.apps.leases.get_min().map(|&(at, _)| at);
        let waiting = self.backlog.next_wake(&self.apps.pending, self.time());
        [ending, lease, waiting].into_iter().flatten().min()
    }
}

/// One round in progress.
struct Scheduler<'a> {
    cluster: &'a mut Cluster,
    atlas: Atlas,
    search: Search,
    round: Round,
    /// What stopped each application when it was last tried.
    holds: BTreeMap<AppId, Hold>,
    /// Those that found no room of their own, and may borrow some.
    borrowers: RoaringBitmap,
    /// Those that are being offered room that no user who comes before them could use.
    out_of_turn: RoaringBitmap,
}

impl<'a> Scheduler<'a> {
    fn over(cluster: &'a mut Cluster) -> Self {
        let (atlas, search, round, holds, borrowers, out_of_turn) = Default::default();
        Self { cluster, atlas, search, round, holds, borrowers, out_of_turn }
    }

    fn run(mut self) -> Round {
        let now = self.cluster.time();
        self.cluster.backlog.ring_timers(now);
        self.serve_in_turn();
        if !self.is_spent() {
            self.preempt();
            self.serve_in_turn();
        }
        while !self.borrowers.is_empty() && !self.is_spent() {
            self.lend();
            self.serve_in_turn();
        }
        self.cluster.backlog.wake_each(&self.borrowers);
        for (id, Hold { reason, .. }) in self.holds {
            if self.cluster.apps.get(id).is_some_and(|app| app.pending > 0 && app.blocked != reason)
            {
                self.cluster.change_app(id, |app| app.blocked = reason);
            }
        }
        self.round
    }

    fn is_spent(&self) -> bool {
        self.round.started >= MOST_STARTS
    }

    /// Starts a task. [`Scheduler::settle`] must follow before its group's count is next read.
    fn start(&mut self, id: AppId, Seat { group, node, borrowed }: Seat) {
        self.cluster.start_task(id, group, Start { node: Some(node), borrowed, names: None });
        self.round.started += 1;
    }

    /// Takes `count` tasks that have started off their group's waiting list.
    fn settle(&mut self, id: AppId, group: GroupId, count: u32) {
        let Some(app) = self.cluster.apps.get(id).filter(|_| count > 0) else { return };
        let (queue, told, now) =
            (app.head.path.clone(), app.message.is_some(), self.cluster.time());
        // A reservation goes with the last task that waited for it.
        if app.reservation.is_some() {
            self.search.reopen(app.reserved().iter().map(|seat| seat.node));
        }
        let waits =
            self.cluster.take_pending(id, group, count).into_iter().map(|(since, tasks)| Waited {
                queue: queue.clone(),
                milliseconds: now.since(since),
                tasks: tasks.into(),
            });
        self.round.waits.extend(waits);
        if told {
            self.cluster.change_app(id, |app| app.message = None);
        }
    }

    /// Starts the tasks that `draft` has seated.
    fn start_all(&mut self, id: AppId, draft: &Draft) {
        for run in draft.seats.chunk_by(|a, b| a.group == b.group) {
            run.iter().for_each(|&seat| self.start(id, seat));
            self.settle(id, run[0].group, run.len() as u32);
        }
    }

    /// Notes what stopped an application, and has it sleep until that changes.
    fn hold(&mut self, id: AppId, hold: Hold) {
        hold.waits.iter().for_each(|&wait| self.cluster.backlog.park(id, wait));
        self.holds.entry(id).or_default().merge(hold);
    }
}
