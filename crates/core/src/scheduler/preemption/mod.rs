//! Preemption: work that has waited too long takes room from borrowers and from queues that are
//! over their guarantees, and in a steered cluster from lower priorities in its own queue.
//!
//! Invariant: victims stop only in the same step as their preemptor starts, so nobody is preempted
//! in vain, and nobody else can take the room in between.

mod eligibility;
mod victim_search;
mod victims;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use allot_model::report::{Event, EventKind, PreemptionReason, Preemptor};
use roaring::RoaringBitmap;

pub(crate) use self::eligibility::Claimant;
use self::victim_search::{Grounds, Hunt, Offers};
use self::victims::Stock;
pub(crate) use self::victims::{Prey, Victim};
use super::equivalence::Likeness;
use super::feasibility::{Atlas, Reach};
use super::node_search::{Search, Size};
use super::placement::{Call, Work};
use super::plan::Draft;
use super::scheduling_queue::{Bid, Line};
use super::{Eviction, Scheduler};
use crate::Cluster;
use crate::state::apps::{App, Group};
use crate::state::blocked::Blocked;
use crate::state::cluster::Outcome;
use crate::state::events::Deed;
use crate::state::ids::{AppId, GroupId, PartitionId, TaskId, Tick};
use crate::state::resources::Sign;

/// How many of its preemptions an application keeps.
const MOST_REMEMBERED: usize = 20;

/// What one sweep has found out. A preemption only makes victims scarcer, or frees room that is
/// served out afterwards, so all of it holds until the sweep ends.
#[derive(Default)]
struct Market {
    stock: Stock,
    grounds: HashMap<Claimant, Grounds>,
    /// For single tasks, by standing, route and size.
    offers: HashMap<(Claimant, usize, Size), Offers>,
    /// For tasks of each size, the nodes that all their victims together would not clear.
    barren: HashMap<Size, RoaringBitmap>,
    hopeless: HashSet<Likeness>,
    effort: u64,
}

impl Scheduler<'_> {
    /// Preempts for the overdue work, in the order of the line.
    pub(super) fn preempt(&mut self) {
        let cluster = &mut *self.cluster;
        let overdue = cluster.backlog.take_sweep(&cluster.apps.pending, cluster.time());
        let (mut line, mut market) = (Line::default(), Market::default());
        overdue.iter().for_each(|id| self.enter_claims(&mut line, AppId(id)));
        while let Some(turn) = line.next(self.cluster) {
            let Some(&mut Bid { app, group, .. }) = line.bid(turn) else { break };
            if self.is_spent() || !self.preempt_for(&mut market, app, group) {
                line.take(turn);
                continue;
            }
            // Its other tasks must not lose their turn to work that they would then preempt.
            let started = self.cluster.apps.get(app).map(|app| app.group(group));
            if started.is_some_and(|group| group.shape.driver && group.running == 1) {
                self.enter_claims(&mut line, app);
            }
        }
        self.cluster.backlog.rest(market.effort);
    }

    /// Puts in line those of an application's groups that may preempt now; a gang as one bid.
    fn enter_claims(&mut self, line: &mut Line, id: AppId) {
        let cluster = &*self.cluster;
        let Some(app) = cluster.apps.get(id) else { return };
        let groups = app.startable().map(|(group, _)| group);
        let groups = groups.filter(|&group| claims(cluster, app, group, cluster.time()));
        for group in groups.take(if app.head.gang { 1 } else { usize::MAX }) {
            let routes = self.atlas.routes(cluster, app, group, Reach::Whole);
            line.push(cluster, Bid::new(id, group, routes));
        }
    }

    /// Starts an application's gang, or one task of `group`, by preemption. False if it cannot.
    fn preempt_for(&mut self, market: &mut Market, id: AppId, group: GroupId) -> bool {
        let now = self.cluster.time();
        let is_ready = |app: &&App| {
            app.startable().any(|startable| startable.0 == group)
                && claims(self.cluster, app, group, now)
        };
        let Some(app) = self.cluster.apps.get(id).filter(is_ready) else { return false };
        let holds_room = app.reserved().iter().any(|seat| seat.group == group);
        let likeness = self.likeness(id, group).filter(|_| !holds_room);
        if likeness.as_ref().is_some_and(|class| market.hopeless.contains(class)) {
            return false;
        }
        let reservation = holds_room.then(|| self.cluster.lift_reservation(id)).flatten();
        let mut base = Draft::over(self.cluster);
        reservation
            .iter()
            .flat_map(|reservation| &reservation.seats)
            .for_each(|seat| base.open(seat.node));
        let tools = (&mut self.atlas, &mut self.search, &mut *market);
        let draft = self
            .cluster
            .apps
            .get(id)
            .and_then(|app| seize(self.cluster, tools, (app, group), &base, now));
        let Some(draft) = draft else {
            market.hopeless.extend(likeness);
            reservation
                .into_iter()
                .for_each(|reservation| self.cluster.restore_reservation(id, reservation));
            return false;
        };
        draft.victims.iter().for_each(|&victim| self.evict(victim, id));
        self.search.reopen(draft.opened());
        self.start_all(id, &draft);
        draft
            .opened()
            .chain(draft.seats.iter().map(|seat| seat.node))
            .for_each(|node| market.stock.forget(node));
        reservation.into_iter().for_each(|reservation| self.use_up(id, &reservation));
        self.cluster.backlog.wake(id);
        true
    }

    fn evict(&mut self, victim: Victim, taker: AppId) {
        if let Prey::Reservation(holder) = victim.prey.0 {
            let head = |id| self.cluster.apps.get(id).map(|app| &app.head);
            let because = head(taker).zip(head(holder)).map(|(taker, holder)| {
                match taker.queue == holder.queue {
                    true => format!("{} has a higher priority", taker.id),
                    false => format!("the queue of {} is below its guarantee", taker.id),
                }
            });
            self.revoke(holder, &because.unwrap_or_default());
        }
        for task in victim.tasks(self.cluster) {
            let event = self.cluster.record(|cluster| preemption(cluster, task, taker));
            if let Some(recorder) = &mut self.recorder {
                recorder.record_stop(self.cluster, task, event.as_deref());
            }
            // The gang's reservation, if it has one, goes as its tasks wait again.
            self.search.reopen(self.cluster.reserved_by_node(task.app).into_keys());
            let group = self.cluster.apps.get(task.app).and_then(|app| app.tasks.get(task.number));
            self.outcome.evictions.extend(group.map(|running| Eviction {
                app: task.app,
                group: running.group,
                by: taker,
            }));
            let outcome = if self.cluster.mode.has_external_runtime() {
                Outcome::Evicted
            } else {
                Outcome::WaitsAgain
            };
            self.cluster.stop_task(task, outcome);
            let is_steered = self.cluster.mode.has_external_runtime();
            self.cluster.change_app(task.app, |app| remember(app, event, is_steered));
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
    let delay = cluster.partitions.rules(partition).preempt_after;
    delay.is_some_and(|delay| app.group(group).since().after(delay) <= now)
}

/// Whether the waiting tasks of `group` have the right to preempt anywhere at `now`.
pub(crate) fn claims(cluster: &Cluster, app: &App, group: GroupId, now: Tick) -> bool {
    let abstains =
        |(_, member): (_, &Group)| member.shape.never_preempts || member.shape.held.is_some();
    !app.company(group).any(abstains)
        && app.group(group).partitions.iter().any(|&partition| {
            is_overdue(cluster, app, group, partition, now)
                && Claimant::of(cluster, app, group, partition).is_some()
        })
}

/// Seats for an application's gang, or one task of a group, with no victim that it can do without.
fn seize(
    cluster: &Cluster,
    (atlas, search, market): (&mut Atlas, &mut Search, &mut Market),
    (app, group): (&App, GroupId),
    base: &Draft,
    now: Tick,
) -> Option<Draft> {
    let work = Work::next(cluster, atlas, app, group, Reach::Whole);
    let found = work.arrange(base, &mut |draft, call| {
        let partition = call.route.partition;
        let claimant = Claimant::of(cluster, app, call.group, partition);
        let Some(claimant) =
            claimant.filter(|_| is_overdue(cluster, app, call.group, partition, now))
        else {
            return call.fill(search, draft, |_| true);
        };
        let Market { stock, grounds, offers, barren, effort, .. } = &mut *market;
        let grounds =
            grounds.entry(claimant.clone()).or_insert_with(|| Grounds::of(cluster, &claimant));
        let (size, mut own) = (search.size(&call.shape().demand), Offers::default());
        // What is found with a gang's seats taken, a reservation lifted or rules to keep, holds for
        // nobody else.
        let is_peculiar =
            app.head.gang || base.opened().next().is_some() || call.shape().rules().is_some();
        let key = (claimant.clone(), call.route.id, size);
        let offers = if is_peculiar { &mut own } else { offers.entry(key).or_default() };
        let barren = barren.entry(size).or_default();
        fill(
            &mut Hunt { call, claimant: &claimant, grounds, stock, barren, effort },
            search,
            offers,
            draft,
        )
    });
    found
        .ok()
        .map(|draft| reprieve(cluster, app, draft))
        .filter(|draft| draft.keeps_rules(cluster, app))
}

fn fill(
    hunt: &mut Hunt<'_>,
    search: &mut Search,
    offers: &mut Offers,
    draft: &mut Draft,
) -> Result<(), Blocked> {
    let call: &Call<'_> = hunt.call;
    let (mut finder, mut known) = (call.finder(draft), draft.victims.len());
    for _ in 0..call.count {
        match call.admitted(draft) {
            Err(Blocked::Max { queue, .. })
                if queue != call.app.head.queue || hunt.claimant.has_rank() => {}
            outcome => outcome?,
        }
        let free = finder.next(call, search, draft, |_| true);
        let node = free.or_else(|| hunt.make_room(offers, draft)).ok_or(call.no_room())?;
        while let Err(blocked) = call.admitted(draft) {
            if !hunt.relieve(offers, draft, blocked) {
                return Err(blocked);
            }
        }
        call.seat(draft, node);
        if std::mem::replace(&mut known, draft.victims.len()) != known {
            finder.opened = call.finder(draft).opened;
        }
    }
    Ok(())
}

/// Gives back each victim without which the seats still hold, the dearest first.
fn reprieve(cluster: &Cluster, app: &App, mut draft: Draft) -> Draft {
    let mut victims = std::mem::take(&mut draft.victims);
    victims.sort_unstable();
    for victim in victims.into_iter().rev() {
        victim.free(Sign::Remove, cluster, &mut draft);
        if !draft.fits(cluster)
            || draft.is_lawful(cluster, app).is_err()
            || !draft.keeps_rules(cluster, app)
        {
            victim.free(Sign::Add, cluster, &mut draft);
            draft.victims.push(victim);
        }
    }
    draft.victims.reverse();
    draft
}

fn preemption(cluster: &Cluster, id: TaskId, taker: AppId) -> Option<Event> {
    let (task, taker) = (cluster.task_event(id, Deed::Failed)?, &cluster.apps.get(taker)?.head);
    let (app, queue) = (taker.id.to_string(), taker.path.clone());
    let victim = cluster.apps.get(id.app)?;
    let (reason, why) = if victim.tasks.get(id.number)?.borrowed {
        let partition = &task.partition;
        (PreemptionReason::Reclaim, format!("it had borrowed room on {partition}"))
    } else if victim.head.queue == taker.queue {
        (PreemptionReason::Priority, format!("it has a lower priority in {queue}"))
    } else {
        (PreemptionReason::Guarantee, format!("{queue} is below its guarantee"))
    };
    let predicate = format!("was preempted on {} for {app}: {why}", task.node);
    let event = task.with(cluster, EventKind::Preempted, &predicate);
    Some(Event { preemptor: Some(Preemptor { app, queue, reason }), ..event })
}

/// In a steered cluster all those of the latest moment stay, since they have yet to be carried out.
fn remember(app: &mut App, event: Option<Arc<Event>>, is_steered: bool) {
    app.preempted = app.preempted.saturating_add(1);
    app.preemptions.extend(event);
    let excess = app.preemptions.len().saturating_sub(MOST_REMEMBERED);
    let latest = app.preemptions.last().map(|event| event.at).filter(|_| is_steered);
    let stale = app.preemptions[..excess].partition_point(|event| Some(event.at) != latest);
    app.preemptions.drain(..stale);
}
