//! Gives free room to waiting work, a task or a gang at a time, in the order of the scheduling
//! queue.
//!
//! Work that cannot start leaves the scheduling queue, so it never holds up work that can.

use super::batch_size::batch_size;
use super::blockers::Blockers;
use super::feasibility::{NodeTier, TierScope};
use super::placement::{Placer, has_spread, no_nodes_reason};
use super::plan::Plan;
use super::scheduling_queue::{Candidate, CandidateRef, SchedulingQueue};
use super::{SchedulingRound, priority_of};
use crate::prelude::*;
use crate::quota::TaskAsk;

/// What came of trying one candidate on its current tier.
#[derive(PartialEq, Eq)]
enum Attempt {
    /// Some tasks started, and more wait.
    MoreWaiting,
    /// As `MoreWaiting`, but the start may have evened out a topology spread that ruled out a
    /// better tier, so the candidate goes back to its first tier.
    RetryBestTier,
    Done,
    /// The candidate can start nothing more on this tier.
    Blocked,
}

/// A group that a pass left waiting, and what blocked it.
pub(super) type BlockedGroup = (AppId, GroupId, BlockReason);

impl SchedulingRound<'_> {
    /// Tries the applications that the backlog has woken, until there are none. Those that hold a
    /// reservation go first.
    pub(super) fn allocate_due(&mut self) {
        while !self.is_over_budget() {
            let mut due = RoaringBitmap::new();
            loop {
                let mut woken = self.cluster.backlog.take_due(&self.cluster.apps.pending);
                if let Some(among) = self.among {
                    woken &= among;
                }
                if woken.is_empty() {
                    break;
                }
                woken.iter().for_each(|id| drop(self.blocked_apps.remove(&AppId(id))));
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
        self.allocate(&borrowers, TierScope::Borrowed);
    }

    /// Runs one pass over `apps`. Returns the groups that still wait, each with what blocked it.
    fn allocate(&mut self, apps: &RoaringBitmap, scope: TierScope) -> Vec<BlockedGroup> {
        let (mut queue, mut stuck) = (SchedulingQueue::default(), Vec::new());
        self.detail.tried += apps.len();
        apps.iter().for_each(|id| self.enqueue_app(&mut queue, AppId(id), scope));
        while let Some(next) = queue.next(self.cluster)
            && !self.is_over_budget()
        {
            let result = self.try_candidate(&mut queue, next, scope);
            if result == Attempt::MoreWaiting {
                continue;
            }
            let Some(mut candidate) = queue.take(next) else { continue };
            let started = std::mem::take(&mut candidate.started);
            self.dequeue_started(candidate.app, candidate.group, started);
            if started > 0 && scope == TierScope::Borrowed {
                // The remaining tasks may be younger, which moves their reserve and preempt times.
                self.cluster.backlog.wake(candidate.app);
            }
            let group = self.cluster.apps.get(candidate.app).map(|app| app.group(candidate.group));
            if started > 0
                && group.is_some_and(|group| group.shape.driver && group.running == started)
            {
                self.enqueue_after_driver(&mut queue, candidate.app);
            }
            if result != Attempt::Done {
                candidate.at = if result == Attempt::RetryBestTier { 0 } else { candidate.at + 1 };
                candidate.cursor = None;
                if let Some(candidate) = queue.push(self.cluster, candidate) {
                    stuck.extend(self.mark_unschedulable(candidate, scope));
                }
            }
        }
        for candidate in queue.into_candidates() {
            self.dequeue_started(candidate.app, candidate.group, candidate.started);
            self.cluster.backlog.wake(candidate.app);
        }
        stuck
    }

    /// Enqueues what an application may start: its gang as one candidate, else a candidate for each
    /// group.
    fn enqueue_app(&mut self, queue: &mut SchedulingQueue, id: AppId, scope: TierScope) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        // `allocate_reserved` has already tried the group that holds a reservation.
        let reserved = if scope == TierScope::Own { app.reserved_group() } else { None };
        let groups = app.startable().map(|(group, _)| group);
        let groups: Vec<_> = match app.meta.gang {
            true => groups.take(reserved.is_none().into()).collect(),
            false => groups.filter(|&group| Some(group) != reserved).collect(),
        };
        groups.into_iter().for_each(|group| self.enqueue_group(queue, id, group, scope));
    }

    /// Enqueues the groups that waited for their driver.
    fn enqueue_after_driver(&mut self, queue: &mut SchedulingQueue, id: AppId) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        let reserved = app.reserved_group();
        let groups =
            app.startable().filter(|&(id, group)| !group.shape.driver && Some(id) != reserved);
        let groups: Vec<_> = groups.map(|(group, _)| group).collect();
        groups.into_iter().for_each(|group| self.enqueue_group(queue, id, group, TierScope::Own));
    }

    fn enqueue_group(
        &mut self,
        queue: &mut SchedulingQueue,
        id: AppId,
        group: GroupId,
        scope: TierScope,
    ) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        if self.min_priority.is_some_and(|min| priority_of(app, &app.group(group).shape) < min) {
            return;
        }
        if let Some(gated) = app.gated_group(group) {
            let reason = Some((gated, BlockReason::Held));
            return self.block(id, group, Blockers { reason, ..Blockers::default() });
        }
        let tiers = self.feasibility.tiers(self.cluster, app, group, scope);
        if let Some(candidate) = queue.push(self.cluster, Candidate::new(id, group, tiers)) {
            self.mark_unschedulable(candidate, scope);
        }
    }

    /// Starts a batch of the next candidate's tasks on its current tier, or its whole gang.
    fn try_candidate(
        &mut self,
        queue: &mut SchedulingQueue,
        next: CandidateRef,
        scope: TierScope,
    ) -> Attempt {
        let (cluster, room_share) = (&*self.cluster, queue.room_share(next));
        let Some(candidate) = queue.candidate(next) else { return Attempt::Done };
        let Some(app) = cluster.apps.get(candidate.app) else { return Attempt::Done };
        let Some(tier) = candidate.tiers.get(candidate.at) else { return Attempt::Done };
        if app.meta.gang {
            return self.place_gang(candidate, scope);
        }
        let group = app.group(candidate.group);
        let NodeTier { partition, borrowed, .. } = *tier;
        let ask = TaskAsk { app, shape: &group.shape, partition, borrowed };
        let (demand, left) = (&group.shape.demand, group.pending - candidate.started);
        let cursor = *candidate
            .cursor
            .get_or_insert_with(|| self.search.shared_cursor(cluster, tier, demand));
        let found = cluster.admits(&cluster.usages, ask).and_then(|()| {
            let exclusions = self.search.exclusions.of(cluster, &group.shape);
            let mut walk = self.search.walk(tier, cursor, &exclusions);
            let node = self.search.next(cluster, tier, &mut walk).ok_or_else(|| {
                let rule = self.search.rule_to_blame(cluster, (&tier.nodes, demand), &exclusions);
                BlockReason::on(partition, rule)
            })?;
            Ok((node, walk))
        });
        let (node, mut walk) = match found {
            Ok(found) => found,
            // The task is larger than every node of the tier, so freed room must not wake it.
            Err(cause @ BlockReason::NoRoom { .. })
                if self.search.large_enough(cluster, demand).is_disjoint(&tier.nodes) =>
            {
                candidate.blockers.add_reason(candidate.group, cause);
                return Attempt::Blocked;
            }
            Err(cause) => {
                candidate.blockers.add_reason_and_wake(candidate.group, cause);
                // Watch now: the tasks that its affinity rules select may change while the
                // candidate tries its other tiers.
                self.watch(candidate.app, candidate.group, &candidate.blockers);
                return Attempt::Blocked;
            }
        };
        let may_reopen_tier =
            candidate.at > 0 && candidate.blockers.awaits_affinity() && has_spread(&group.shape);
        // Some limits always admit a first task, and must not admit a whole batch in its place.
        let batch = match candidate.started {
            0 => 1,
            _ => batch_size(cluster, ask, left, (node, self.search.peers(&walk)), room_share),
        };
        let (mut first, mut slots) = (Some(node), 0..batch);
        let count = self.cluster.start_tasks(candidate.app, candidate.group, |cluster| {
            slots.next()?;
            let node = first.take().or_else(|| self.search.next(cluster, tier, &mut walk))?;
            Some(NewTask::on(node, borrowed))
        });
        self.count_starts(candidate.app, count);
        candidate.started += count;
        match count < left {
            true if may_reopen_tier => Attempt::RetryBestTier,
            true => Attempt::MoreWaiting,
            false => Attempt::Done,
        }
    }

    /// Places a whole gang or none of it. A gang is queued once, on the partition of its best tier,
    /// and tries all its tiers in that one attempt.
    fn place_gang(&mut self, candidate: &mut Candidate, scope: TierScope) -> Attempt {
        match self.plan_in_free_room(candidate.app, candidate.group, scope) {
            Ok(plan) => {
                self.start_all(candidate.app, &plan);
                Attempt::Done
            }
            Err(blockers) => {
                (candidate.blockers, candidate.at) = (blockers, candidate.tiers.len());
                Attempt::Blocked
            }
        }
    }

    /// Placements in free room for an application's gang, or for one task of `group`.
    pub(super) fn plan_in_free_room(
        &mut self,
        id: AppId,
        group: GroupId,
        scope: TierScope,
    ) -> Result<Plan, Blockers> {
        let cluster = &*self.cluster;
        let app = cluster.apps.get(id).ok_or_else(Blockers::default)?;
        Placer::new(cluster, &mut self.feasibility, app, group, scope)
            .in_free_room(&mut self.search, &Plan::over(cluster))
    }

    /// Parks a candidate that has run out of tiers, reserving room for it if it may. Returns what
    /// blocked it, unless it was trying to borrow.
    fn mark_unschedulable(
        &mut self,
        candidate: Candidate,
        scope: TierScope,
    ) -> Option<BlockedGroup> {
        let Candidate { app: id, group, mut blockers, .. } = candidate;
        if scope == TierScope::Borrowed {
            // Keep the reason from the application's own partitions, unless it is "no nodes".
            let reason = self.blocked_apps.get(&id).and_then(|blockers| blockers.reason);
            if reason.is_some_and(|(_, cause)| cause != BlockReason::NoNodes) {
                blockers.reason = None;
            }
            self.block(id, group, blockers);
            return None;
        }
        let no_nodes = no_nodes_reason(self.cluster, self.cluster.apps.get(id)?);
        blockers.add_reason_and_wake(group, no_nodes);
        let may_borrow = self.set_wake_timers(id, group, &blockers);
        let may_reserve =
            !self.cluster.orders_by_task_priority() && !self.out_of_turn.contains(id.0);
        if blockers.awaits_room()
            && may_reserve
            && !(may_borrow && self.plan_in_free_room(id, group, TierScope::Borrowed).is_ok())
            && self.reserve(id, group)
        {
            blockers.reason = Some((group, BlockReason::Reserving));
        }
        let reason = blockers.reason;
        self.block(id, group, blockers);
        reason.map(|(_, cause)| (id, group, cause))
    }

    /// Wakes blocked work when it will have waited long enough to reserve or to preempt. Returns
    /// whether it may borrow, and if so adds it to `borrowers`.
    pub(super) fn set_wake_timers(
        &mut self,
        id: AppId,
        group: GroupId,
        blockers: &Blockers,
    ) -> bool {
        let cluster = &mut *self.cluster;
        let Some(app) = cluster.apps.get(id) else { return false };
        let now = cluster.now_or_zero();
        let mut may_borrow = true;
        for (_, group) in app.groups_starting_with(group) {
            may_borrow &= !cluster.lenders(app.meta.queue, &group.shape).is_empty();
            // Work that only a change of nodes can unblock gains nothing by reserving or
            // preempting.
            if blockers.waits.is_empty() {
                continue;
            }
            for &partition in group.partitions.iter() {
                let policy = cluster.partitions.policy_of(partition);
                let deadline = |delay: Option<_>| delay.map(|delay| group.since().after(delay));
                if blockers.awaits_room()
                    && let Some(at) = deadline(policy.reserve_after)
                {
                    let at = at.max(app.backoff.retry_at);
                    if at > now {
                        cluster.backlog.wake_at(id, at);
                    }
                }
                match deadline(policy.preempt_after) {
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
