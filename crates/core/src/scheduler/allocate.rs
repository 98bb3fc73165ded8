//! Gives free room to waiting work, a task or a gang at a time, in the order of the line.
//!
//! Work that cannot start leaves the line, so it never holds up work that can.

use roaring::RoaringBitmap;

use super::Scheduler;
use super::batch_size::stride;
use super::blockers::Hold;
use super::feasibility::Reach;
use super::placement::{Work, nowhere};
use super::plan::Draft;
use super::scheduling_queue::{Bid, Line, Turn};
use crate::quota::Claim;
use crate::state::blocked::Blocked;
use crate::state::cluster::Start;
use crate::state::ids::{AppId, GroupId};

/// What came of one turn.
enum Step {
    /// A task started, and more wait.
    Continues,
    /// Likewise, and that may have evened a spread which closed a better route.
    Returns,
    Done,
    /// It can get no further on this route.
    Blocked,
}

impl Scheduler<'_> {
    /// Tries the applications that are due, until none is.
    pub(super) fn serve_due(&mut self) {
        while !self.is_spent() {
            let mut due = RoaringBitmap::new();
            loop {
                let woken = self.cluster.backlog.take_due(&self.cluster.apps.pending);
                if woken.is_empty() {
                    break;
                }
                woken.iter().for_each(|id| drop(self.holds.remove(&AppId(id))));
                self.serve_reservations(&woken);
                due |= woken;
            }
            if due.is_empty() {
                return;
            }
            self.unreservable.clear();
            let stuck = self.serve(&due, Reach::Own);
            self.weigh_reservations(stuck);
        }
    }

    /// Lends what the owners of shared partitions have left idle.
    pub(super) fn lend(&mut self) {
        let borrowers = std::mem::take(&mut self.borrowers);
        self.serve(&borrowers, Reach::Lent);
    }

    /// Gives the groups that are left waiting, each with what stopped it.
    fn serve(&mut self, apps: &RoaringBitmap, reach: Reach) -> Vec<(AppId, GroupId, Blocked)> {
        let (mut line, mut stuck) = (Line::default(), Vec::new());
        self.outcome.tried += apps.len();
        apps.iter().for_each(|id| self.enter(&mut line, AppId(id), reach));
        while let Some(turn) = line.next(self.cluster).filter(|_| !self.is_spent()) {
            let step = self.take_turn(&mut line, turn, reach);
            if matches!(step, Step::Continues) {
                continue;
            }
            let Some(mut bid) = line.take(turn) else { continue };
            let started = std::mem::take(&mut bid.started);
            self.settle(bid.app, bid.group, started);
            if started > 0 && reach == Reach::Lent {
                // Those that are left may have waited less long, which moves their deadlines.
                self.cluster.backlog.wake(bid.app);
            }
            let is_driver =
                self.cluster.apps.get(bid.app).is_some_and(|app| app.group(bid.group).shape.driver);
            if is_driver && started > 0 && self.has_only_just_begun(&bid, started) {
                self.enter_followers(&mut line, bid.app);
            }
            if !matches!(step, Step::Done) {
                let at = if matches!(step, Step::Returns) { 0 } else { bid.at + 1 };
                (bid.at, bid.trail) = (at, None);
                if let Some(bid) = line.push(self.cluster, bid) {
                    stuck.extend(self.give_up(bid, reach));
                }
            }
        }
        for bid in line.into_bids() {
            self.settle(bid.app, bid.group, bid.started);
            self.cluster.backlog.wake(bid.app);
        }
        stuck
    }

    /// Puts in line what an application may start: its gang as one bid, else a bid for each group.
    fn enter(&mut self, line: &mut Line, id: AppId, reach: Reach) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        // The work for which it holds a reservation has been tried already.
        let reserved =
            app.reserved().first().filter(|_| reach == Reach::Own).map(|seat| seat.group);
        let groups = app.startable().map(|(group, _)| group);
        let groups: Vec<_> = match app.head.gang {
            true => groups.take(reserved.is_none().into()).collect(),
            false => groups.filter(|&group| Some(group) != reserved).collect(),
        };
        groups.into_iter().for_each(|group| self.enter_group(line, id, group, reach));
    }

    fn has_only_just_begun(&self, bid: &Bid, started: u32) -> bool {
        self.cluster.apps.get(bid.app).is_some_and(|app| app.group(bid.group).running == started)
    }

    /// Puts in line the groups that waited for their driver.
    fn enter_followers(&mut self, line: &mut Line, id: AppId) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        let reserved = app.reserved().first().map(|seat| seat.group);
        let followers =
            app.startable().filter(|&(id, group)| !group.shape.driver && Some(id) != reserved);
        let followers: Vec<_> = followers.map(|(group, _)| group).collect();
        followers.into_iter().for_each(|group| self.enter_group(line, id, group, Reach::Own));
    }

    fn enter_group(&mut self, line: &mut Line, id: AppId, group: GroupId, reach: Reach) {
        let Some(app) = self.cluster.apps.get(id) else { return };
        if let Some(held) = app.held(group) {
            return self.hold(
                id,
                group,
                Hold { reason: Some((held, Blocked::Held)), ..Hold::default() },
            );
        }
        let bid = Bid::new(id, group, self.atlas.routes(self.cluster, app, group, reach));
        if let Some(bid) = line.push(self.cluster, bid) {
            self.give_up(bid, reach);
        }
    }

    fn take_turn(&mut self, line: &mut Line, turn: Turn, reach: Reach) -> Step {
        let (cluster, part) = (&*self.cluster, line.part(turn));
        let Some(bid) = line.bid(turn) else { return Step::Done };
        let Some((app, route)) = cluster.apps.get(bid.app).zip(bid.routes.get(bid.at)) else {
            return Step::Done;
        };
        if app.head.gang {
            return self.seat_gang(bid, reach);
        }
        let (group, partition, borrowed) = (app.group(bid.group), route.partition, route.borrowed);
        let (claim, left) =
            (Claim { app, shape: &group.shape, partition, borrowed }, group.pending - bid.started);
        let trail = *bid
            .trail
            .get_or_insert_with(|| self.search.trail(cluster, route, &group.shape.demand));
        let found = cluster.admits(&cluster.ledger, claim).and_then(|()| {
            let bars = cluster.census.bars(&cluster.nodes, &group.shape);
            let mut way = self.search.way(route, trail, &bars);
            let node = self.search.next(cluster, route, &mut way).ok_or_else(|| {
                let roomy = (!bars.is_empty())
                    .then(|| self.search.roomy(cluster, &route.nodes, &group.shape.demand));
                Blocked::on(partition, roomy.and_then(|nodes| bars.blame(nodes)))
            })?;
            Ok((node, way))
        });
        let (node, mut way) = match found {
            Ok(found) => found,
            // No end of other work can make room for it, so none wakes it.
            Err(blocked @ Blocked::NoRoom { .. })
                if self
                    .search
                    .large_enough(cluster, &group.shape.demand)
                    .is_disjoint(&route.nodes) =>
            {
                bid.hold.blame(bid.group, blocked);
                return Step::Blocked;
            }
            Err(blocked) => {
                bid.hold.note(bid.group, blocked);
                // At once, since its neighbours may change while it tries its other routes.
                self.watch(bid.app, bid.group, &bid.hold);
                return Step::Blocked;
            }
        };
        let returns = bid.at > 0
            && bid.hold.awaits_neighbours()
            && group.shape.rules().is_some_and(|rules| !rules.spread.is_empty());
        // Some limits let a first task pass, which must not let a whole turn pass.
        let length = match bid.started {
            0 => 1,
            _ => stride(cluster, claim, left, (node, self.search.peers(&way)), part),
        };
        let (mut first, mut turns) = (Some(node), 0..length);
        let count = self.cluster.start_tasks(bid.app, bid.group, |cluster| {
            turns.next()?;
            let node = first.take().or_else(|| self.search.next(cluster, route, &mut way))?;
            Some(Start::on(node, borrowed))
        });
        self.count_starts(bid.app, count);
        bid.started += count;
        match count < left {
            true if returns => Step::Returns,
            true => Step::Continues,
            false => Step::Done,
        }
    }

    /// A gang takes its turn once, in the lane of its best route, and tries all its routes then.
    fn seat_gang(&mut self, bid: &mut Bid, reach: Reach) -> Step {
        match self.free_seats(bid.app, bid.group, reach) {
            Ok(draft) => {
                self.start_all(bid.app, &draft);
                Step::Done
            }
            Err(hold) => {
                (bid.hold, bid.at) = (hold, bid.routes.len());
                Step::Blocked
            }
        }
    }

    /// Seats in free room for an application's gang, or for one task of `group`.
    pub(super) fn free_seats(
        &mut self,
        id: AppId,
        group: GroupId,
        reach: Reach,
    ) -> Result<Draft, Hold> {
        let cluster = &*self.cluster;
        let app = cluster.apps.get(id).ok_or_else(Hold::default)?;
        Work::next(cluster, &mut self.atlas, app, group, reach)
            .in_free_room(&mut self.search, &Draft::over(cluster))
    }

    /// Deals with a bid that has no route left: it reserves, or is noted for what may yet help it.
    fn give_up(&mut self, bid: Bid, reach: Reach) -> Option<(AppId, GroupId, Blocked)> {
        let Bid { app: id, group, mut hold, .. } = bid;
        if reach == Reach::Lent {
            // Its owner is told of its own partitions, unless they have no nodes for it.
            let told = self.holds.get(&id).and_then(|hold| hold.reason);
            hold.reason =
                hold.reason.filter(|_| told.is_none_or(|reason| reason.1 == Blocked::NoNodes));
            self.hold(id, group, hold);
            return None;
        }
        hold.note(group, nowhere(self.cluster, self.cluster.apps.get(id)?));
        let may_borrow = self.await_chances(id, group, &hold);
        if hold.awaits_room()
            && !self.out_of_turn.contains(id.0)
            && !(may_borrow && self.free_seats(id, group, Reach::Lent).is_ok())
            && self.reserve(id, group)
        {
            hold.reason = Some((group, Blocked::Reserving));
        }
        let reason = hold.reason;
        self.hold(id, group, hold);
        reason.map(|(_, blocked)| (id, group, blocked))
    }

    /// Sets blocked work up to reserve and to preempt once it has waited long enough, and to
    /// borrow. True if it may borrow.
    pub(super) fn await_chances(&mut self, id: AppId, group: GroupId, hold: &Hold) -> bool {
        let cluster = &mut *self.cluster;
        let Some(app) = cluster.apps.get(id) else { return false };
        let now = cluster.time();
        let mut may_borrow = true;
        for (_, group) in app.company(group) {
            may_borrow &= !cluster.lenders(app.head.queue, &group.shape).is_empty();
            // Work that waits for nothing but a change of nodes gains nothing by waiting.
            for &partition in group.partitions.iter().filter(|_| !hold.waits.is_empty()) {
                let rules = cluster.partitions.rules(partition);
                let deadline = |delay: Option<_>| delay.map(|delay| group.since().after(delay));
                let reserves = deadline(rules.reserve_after).filter(|_| hold.awaits_room());
                if let Some(at) =
                    reserves.map(|at| at.max(app.patience.barred_until)).filter(|&at| at > now)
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
