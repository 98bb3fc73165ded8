//! Gives free room to waiting work, a task or a gang at a time, in the order of the scheduling
//! queue.
//!
//! Work that cannot start leaves the scheduling queue, so it never holds up work that can.

use roaring::RoaringBitmap;

use super::Scheduler;
use super::batch_size::batch_size;
use super::blockers::Blockers;
use super::feasibility::TierScope;
use super::placement::{Placer, no_nodes_reason};
use super::plan::Plan;
use super::scheduling_queue::{Candidate, CandidateRef, SchedulingQueue};
use crate::quota::TaskAsk;
use crate::state::blocked::Blocked;
use crate::state::cluster::NewTask;
use crate::state::ids::{AppId, GroupId};

/// What came of one turn.
enum AttemptResult {
    /// A task started, and more wait.
    Continues,
    /// Likewise, and that may have evened a spread which closed a better tier.
    Returns,
    Done,
    /// It can get no further on this tier.
    Blocked,
}

impl Scheduler<'_> {
    /// Tries the applications that are due, until none is.
    pub(super) fn allocate_due(&mut self) {
        while !self.is_over_budget() {
            let mut due = RoaringBitmap::new();
            loop {
                let woken = self.cluster.backlog.take_due(&self.cluster.apps.pending);
                if woken.is_empty() {
                    break;
                }
                woken.iter().for_each(|id| drop(self.blockers_by_app.remove(&AppId(id))));
                self.allocate_reserved(&woken);
                due |= woken;
            }
            if due.is_empty() {
                return;
            }
            self.unreservable.clear();
            let stuck = self.allocate(&due, TierScope::Own);
            self.expire_blocking_reservations(stuck);
        }
    }

    /// Lends what the owners of shared partitions have left idle.
    pub(super) fn allocate_borrowed(&mut self) {
        let borrowers = std::mem::take(&mut self.borrowers);
        self.allocate(&borrowers, TierScope::Lent);
    }

    /// Gives the groups that are left waiting, each with what stopped it.
    fn allocate(
        &mut self,
        apps: &RoaringBitmap,
        tier_scope: TierScope,
    ) -> Vec<(AppId, GroupId, Blocked)> {
        let (mut active_queue, mut stuck) = (SchedulingQueue::default(), Vec::new());
        self.outcome.tried += apps.len();
        apps.iter().for_each(|id| self.enqueue_app(&mut active_queue, AppId(id), tier_scope));
        while let Some(turn) = active_queue.next(self.cluster).filter(|_| !self.is_over_budget()) {
            let step = self.try_candidate(&mut active_queue, turn, tier_scope);
            if matches!(step, AttemptResult::Continues) {
                continue;
            }
            let Some(mut candidate) = active_queue.take(turn) else { continue };
            let started = std::mem::take(&mut candidate.started);
            self.dequeue_started(candidate.app, candidate.group, started);
            if started > 0 && tier_scope == TierScope::Lent {
                // Those that are left may have waited less long, which moves their deadlines.
                self.cluster.backlog.wake(candidate.app);
            }
            let is_driver = self
                .cluster
                .apps
                .get(candidate.app)
                .is_some_and(|app| app.group(candidate.group).shape.driver);
            if is_driver && started > 0 && self.has_first_started(&candidate, started) {
                self.enqueue_after_driver(&mut active_queue, candidate.app);
            }
            if !matches!(step, AttemptResult::Done) {
                let at = if matches!(step, AttemptResult::Returns) { 0 } else { candidate.at + 1 };
                (candidate.at, candidate.shared_cursor) = (at, None);
                if let Some(candidate) = active_queue.push(self.cluster, candidate) {
                    stuck.extend(self.mark_unschedulable(candidate, tier_scope));
                }
            }
        }
        for candidate in active_queue.into_candidates() {
            self.dequeue_started(candidate.app, candidate.group, candidate.started);
            self.cluster.backlog.wake(candidate.app);
        }
        stuck
    }

    /// Enqueues what an application may start: its gang as one candidate, else a candidate for each
    /// group.
    fn enqueue_app(
        &mut self,
        active_queue: &mut SchedulingQueue,
        id: AppId,
        tier_scope: TierScope,
    ) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        // The work for which it holds a reservation has been tried already.
        let reserved = app
            .reserved()
            .first()
            .filter(|_| tier_scope == TierScope::Own)
            .map(|placement| placement.group);
        let groups = app.startable().map(|(group, _)| group);
        let groups: Vec<_> = match app.meta.gang {
            true => groups.take(reserved.is_none().into()).collect(),
            false => groups.filter(|&group| Some(group) != reserved).collect(),
        };
        groups
            .into_iter()
            .for_each(|group| self.enqueue_group(active_queue, id, group, tier_scope));
    }

    fn has_first_started(&self, candidate: &Candidate, started: u32) -> bool {
        self.cluster
            .apps
            .get(candidate.app)
            .is_some_and(|app| app.group(candidate.group).running == started)
    }

    /// Enqueues the groups that waited for their driver.
    fn enqueue_after_driver(&mut self, active_queue: &mut SchedulingQueue, id: AppId) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        let reserved = app.reserved().first().map(|placement| placement.group);
        let followers =
            app.startable().filter(|&(id, group)| !group.shape.driver && Some(id) != reserved);
        let followers: Vec<_> = followers.map(|(group, _)| group).collect();
        followers
            .into_iter()
            .for_each(|group| self.enqueue_group(active_queue, id, group, TierScope::Own));
    }

    fn enqueue_group(
        &mut self,
        active_queue: &mut SchedulingQueue,
        id: AppId,
        group: GroupId,
        tier_scope: TierScope,
    ) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        if let Some(held) = app.held(group) {
            return self.block(
                id,
                group,
                Blockers { reason: Some((held, Blocked::Held)), ..Blockers::default() },
            );
        }
        let candidate =
            Candidate::new(id, group, self.feasibility.tiers(self.cluster, app, group, tier_scope));
        if let Some(candidate) = active_queue.push(self.cluster, candidate) {
            self.mark_unschedulable(candidate, tier_scope);
        }
    }

    fn try_candidate(
        &mut self,
        active_queue: &mut SchedulingQueue,
        turn: CandidateRef,
        tier_scope: TierScope,
    ) -> AttemptResult {
        let (cluster, part) = (&*self.cluster, active_queue.room_share(turn));
        let Some(candidate) = active_queue.candidate(turn) else { return AttemptResult::Done };
        let Some((app, tier)) =
            cluster.apps.get(candidate.app).zip(candidate.tiers.get(candidate.at))
        else {
            return AttemptResult::Done;
        };
        if app.meta.gang {
            return self.place_gang(candidate, tier_scope);
        }
        let (group, partition, borrowed) =
            (app.group(candidate.group), tier.partition, tier.borrowed);
        let (ask, left) = (
            TaskAsk { app, shape: &group.shape, partition, borrowed },
            group.pending - candidate.started,
        );
        let shared_cursor = *candidate
            .shared_cursor
            .get_or_insert_with(|| self.search.shared_cursor(cluster, tier, &group.shape.demand));
        let found = cluster.admits(&cluster.usages, ask).and_then(|()| {
            let exclusions = cluster.affinity.exclusions(&cluster.nodes, &group.shape);
            let mut walk = self.search.walk(tier, shared_cursor, &exclusions);
            let node = self.search.next(cluster, tier, &mut walk).ok_or_else(|| {
                let with_room = (!exclusions.is_empty())
                    .then(|| self.search.with_room(cluster, &tier.nodes, &group.shape.demand));
                Blocked::on(partition, with_room.and_then(|nodes| exclusions.blame(nodes)))
            })?;
            Ok((node, walk))
        });
        let (node, mut walk) = match found {
            Ok(found) => found,
            // No end of other work can make room for it, so none wakes it.
            Err(blocked @ Blocked::NoRoom { .. })
                if self
                    .search
                    .large_enough(cluster, &group.shape.demand)
                    .is_disjoint(&tier.nodes) =>
            {
                candidate.blockers.blame(candidate.group, blocked);
                return AttemptResult::Blocked;
            }
            Err(blocked) => {
                candidate.blockers.note(candidate.group, blocked);
                // At once, since the tasks that its rules select may change while it tries its
                // other tiers.
                self.watch(candidate.app, candidate.group, &candidate.blockers);
                return AttemptResult::Blocked;
            }
        };
        let returns = candidate.at > 0
            && candidate.blockers.awaits_affinity()
            && group.shape.affinity_rules().is_some_and(|rules| !rules.spread.is_empty());
        // Some limits let a first task pass, which must not let a whole turn pass.
        let length = match candidate.started {
            0 => 1,
            _ => batch_size(cluster, ask, left, (node, self.search.peers(&walk)), part),
        };
        let (mut first, mut turns) = (Some(node), 0..length);
        let count = self.cluster.start_tasks(candidate.app, candidate.group, |cluster| {
            turns.next()?;
            let node = first.take().or_else(|| self.search.next(cluster, tier, &mut walk))?;
            Some(NewTask::on(node, borrowed))
        });
        self.count_starts(candidate.app, count);
        candidate.started += count;
        match count < left {
            true if returns => AttemptResult::Returns,
            true => AttemptResult::Continues,
            false => AttemptResult::Done,
        }
    }

    /// A gang takes its turn once, on the partition of its best tier, and tries all its tiers then.
    fn place_gang(&mut self, candidate: &mut Candidate, tier_scope: TierScope) -> AttemptResult {
        match self.plan_in_free_room(candidate.app, candidate.group, tier_scope) {
            Ok(plan) => {
                self.start_all(candidate.app, &plan);
                AttemptResult::Done
            }
            Err(blockers) => {
                (candidate.blockers, candidate.at) = (blockers, candidate.tiers.len());
                AttemptResult::Blocked
            }
        }
    }

    /// Placements in free room for an application's gang, or for one task of `group`.
    pub(super) fn plan_in_free_room(
        &mut self,
        id: AppId,
        group: GroupId,
        tier_scope: TierScope,
    ) -> Result<Plan, Blockers> {
        let cluster = &*self.cluster;
        let app = cluster.apps.get(id).ok_or_else(Blockers::default)?;
        Placer::next(cluster, &mut self.feasibility, app, group, tier_scope)
            .in_free_room(&mut self.search, &Plan::over(cluster))
    }

    /// Deals with a candidate that has no tier left: it reserves, or is noted for what may yet help
    /// it.
    fn mark_unschedulable(
        &mut self,
        candidate: Candidate,
        tier_scope: TierScope,
    ) -> Option<(AppId, GroupId, Blocked)> {
        let Candidate { app: id, group, mut blockers, .. } = candidate;
        if tier_scope == TierScope::Lent {
            // Its owner is told of its own partitions, unless they have no nodes for it.
            let told = self.blockers_by_app.get(&id).and_then(|blockers| blockers.reason);
            blockers.reason =
                blockers.reason.filter(|_| told.is_none_or(|reason| reason.1 == Blocked::NoNodes));
            self.block(id, group, blockers);
            return None;
        }
        blockers.note(group, no_nodes_reason(self.cluster, self.cluster.apps.get(id)?));
        let may_borrow = self.set_wake_timers(id, group, &blockers);
        if blockers.awaits_room()
            && !self.out_of_turn.contains(id.0)
            && !(may_borrow && self.plan_in_free_room(id, group, TierScope::Lent).is_ok())
            && self.reserve(id, group)
        {
            blockers.reason = Some((group, Blocked::Reserving));
        }
        let reason = blockers.reason;
        self.block(id, group, blockers);
        reason.map(|(_, blocked)| (id, group, blocked))
    }

    /// Sets blocked work up to reserve and to preempt once it has waited long enough, and to
    /// borrow. True if it may borrow.
    pub(super) fn set_wake_timers(
        &mut self,
        id: AppId,
        group: GroupId,
        blockers: &Blockers,
    ) -> bool {
        let cluster = &mut *self.cluster;
        let Some(app) = cluster.apps.get(id) else { return false };
        let now = cluster.time();
        let mut may_borrow = true;
        for (_, group) in app.starting_with(group) {
            may_borrow &= !cluster.lenders(app.meta.queue, &group.shape).is_empty();
            // Work that waits for nothing but a change of nodes gains nothing by waiting.
            for &partition in group.partitions.iter().filter(|_| !blockers.waits.is_empty()) {
                let rules = cluster.partitions.policy_of(partition);
                let deadline = |delay: Option<_>| delay.map(|delay| group.since().after(delay));
                let reserves = deadline(rules.reserve_after).filter(|_| blockers.awaits_room());
                if let Some(at) =
                    reserves.map(|at| at.max(app.backoff.retry_at)).filter(|&at| at > now)
                {
                    cluster.backlog.wake_at(id, at);
                }
                match deadline(rules.preempt_after) {
                    Some(at) if at > now => cluster.backlog.wake_at(id, at),
                    Some(_) => cluster.backlog.mark_overdue(id),
                    None => {}
                }
            }
        }
        if may_borrow {
            self.borrowers.insert(id.0);
        }
        may_borrow
    }
}
