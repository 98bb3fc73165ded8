//! Reservations keep large tasks and gangs from starving behind small ones.
//!
//! A reservation must not starve others in its turn. So few are made, and one that sees no task end
//! on its nodes gives way to work that could use its room. Its holder is twice as patient the next
//! time, and so outlasts any tasks that do end.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use roaring::RoaringBitmap;

use super::Scheduler;
use super::blockers::Hold;
use super::feasibility::Reach;
use super::node_search::Search;
use super::placement::{Call, Work};
use super::plan::Draft;
use crate::Cluster;
use crate::state::apps::{App, Reservation, Shape, Task};
use crate::state::blocked::Blocked;
use crate::state::ids::{AppId, GroupId, NodeId, Tick};
use crate::state::nodes::Loads;
use crate::state::resources::{Sign, Vector};

/// How many applications of one leaf may hold a reservation at once.
const MOST_IN_A_QUEUE: u64 = 4;
/// How many more nodes than it needs are compared for a reservation, emptiest first.
const SPARE_CANDIDATES: usize = 32;
/// How long a first reservation may go without progress while it keeps other work waiting.
const PATIENCE: Duration = Duration::from_mins(5);
/// How long an application that has had its reservation taken away makes no other.
const BAR: Duration = Duration::from_secs(10);

impl Scheduler<'_> {
    /// Starts the work of those of `apps` that hold a reservation, if it now has room anywhere.
    pub(super) fn serve_reservations(&mut self, apps: &RoaringBitmap) {
        let mut stalled = Vec::new();
        for id in (apps & &*self.cluster.apps.reserving).into_iter().map(AppId) {
            let Some(reservation) = self.cluster.lift_reservation(id) else { continue };
            let group = reservation.seats.first().map(|seat| seat.group).unwrap_or_default();
            match self.redeem(id, group, &reservation) {
                Ok(draft) => {
                    self.start_all(id, &draft);
                    self.use_up(id, &reservation);
                }
                Err(Some(mut hold)) => {
                    self.await_chances(id, group, &hold);
                    hold.reason = Some((group, Blocked::Reserving));
                    self.hold(id, group, hold);
                    self.cluster.restore_reservation(id, reservation);
                    match self.cluster.apps.get(id).map(lapses_at) {
                        Some(at) if at > self.cluster.time() => {
                            self.cluster.backlog.wake_at(id, at)
                        }
                        _ => stalled.push((id, group, Blocked::Reserving)),
                    }
                }
                Err(None) => {
                    self.cluster.restore_reservation(id, reservation);
                    self.revoke(id, "it could no longer start there");
                }
            }
        }
        // One whose own nodes do not come free may be kept waiting by another that has stalled too.
        for (id, group, blocked) in stalled {
            if let Some(reservation) = self.cluster.lift_reservation(id) {
                let holders =
                    self.holders_in_the_way(id, group, blocked, &unreserved(self.cluster));
                self.cluster.restore_reservation(id, reservation);
                self.outwait(id, &holders);
            }
        }
    }

    /// Seats for work whose reservation has been lifted. The error is `None` if it may not keep it.
    fn redeem(
        &mut self,
        id: AppId,
        group: GroupId,
        reservation: &Reservation,
    ) -> Result<Draft, Option<Hold>> {
        let cluster = &*self.cluster;
        let app = cluster
            .apps
            .get(id)
            .filter(|app| app.startable().any(|startable| startable.0 == group))
            .ok_or(None)?;
        let (mut own, mut base) = (Draft::over(cluster), Draft::over(cluster));
        for &seat in &reservation.seats {
            own.seat(cluster, app, seat);
            base.open(seat.node);
        }
        // Only its owner can have reserved for such work, having checked what Allot cannot.
        if own.is_lawful(cluster, app).is_err_and(|blocked| blocked != Blocked::NotModelled)
            || !own.keeps_rules(cluster, app)
        {
            return Err(None);
        }
        if own.fits(cluster) {
            return Ok(own);
        }
        Work::next(cluster, &mut self.atlas, app, group, Reach::Own)
            .in_free_room(&mut self.search, &base)
            .map_err(Some)
    }

    /// Ends a lifted reservation whose work has started.
    pub(super) fn use_up(&mut self, id: AppId, reservation: &Reservation) {
        self.cluster.change_app(id, |app| app.patience.lapses = 0);
        self.cluster.forgo(id, reservation);
        self.search.reopen(reservation.seats.iter().map(|seat| seat.node));
    }

    /// Takes a reservation away, and keeps its holder from making it again at once.
    pub(super) fn revoke(&mut self, id: AppId, because: &str) {
        let until = self.cluster.time().after(BAR);
        self.search.reopen(self.cluster.reserved_by_node(id).into_keys());
        self.cluster.unreserve(id, because);
        self.cluster.change_app(id, |app| app.patience.barred_until = until);
    }

    /// Reserves room for an application's gang, or one task of `group`, if it may and should.
    pub(super) fn reserve(&mut self, id: AppId, group: GroupId) -> bool {
        let likeness = self.likeness(id, group);
        if likeness
            .as_ref()
            .is_some_and(|class| !class.may_reserve() || self.unreservable.contains(class))
        {
            return false;
        }
        let cluster = &*self.cluster;
        let Some(app) = cluster.apps.get(id).filter(|app| may_reserve(cluster, app)) else {
            return false;
        };
        let (reserved, search) = (cluster.nodes.reserved(), &mut self.search);
        let work = Work::next(cluster, &mut self.atlas, app, group, Reach::Own);
        let found = work.arrange(&Draft::over(cluster), &mut |draft, call| {
            fill(search, &reserved, draft, call)
        });
        // Its own driver may be all that kept it off a node.
        let is_typical = found.is_ok()
            || !app.groups.iter().any(|group| group.shape.driver && group.running > 0);
        let Some(draft) = found.ok().filter(|draft| is_worthwhile(cluster, app, &reserved, draft))
        else {
            self.unreservable.extend(likeness.filter(|_| is_typical));
            return false;
        };
        let ends =
            draft.seats.iter().map(|seat| clear_at(cluster, &draft, seat.node, &Vector::ZERO));
        let expected = ends.collect::<Option<Vec<_>>>().and_then(|ends| ends.into_iter().max());
        self.cluster.reserve(id, draft.seats, expected.unwrap_or_default());
        if let Some(at) = self.cluster.apps.get(id).map(lapses_at) {
            self.cluster.backlog.wake_at(id, at);
        }
        true
    }

    /// Finds which of the `stuck` work could start but for the reservations of others.
    pub(super) fn weigh_reservations(&mut self, stuck: Vec<(AppId, GroupId, Blocked)>) {
        let (mut base, mut known) = (None, HashMap::<_, Vec<AppId>>::new());
        for (id, group, blocked) in stuck {
            let reserving = &self.cluster.apps.reserving;
            if reserving.is_empty() || reserving.contains(id.0) {
                continue;
            }
            let likeness = self.likeness(id, group);
            let holders =
                likeness.as_ref().and_then(|class| known.get(class)).cloned().unwrap_or_else(
                    || {
                        let base = base.get_or_insert_with(|| unreserved(self.cluster));
                        let holders = self.holders_in_the_way(id, group, blocked, base);
                        known.extend(likeness.clone().map(|likeness| (likeness, holders.clone())));
                        holders
                    },
                );
            if let Some(&by) = holders.first() {
                self.holds.entry(id).or_default().note(group, Blocked::Reserved { by });
            }
            if self.outwait(id, &holders) {
                (base, known) = (None, HashMap::new());
                // At once, or another reservation could be made on the room that lapsed for it.
                while self.cluster.apps.get(id).is_some_and(|app| app.group(group).pending > 0)
                    && !self.is_spent()
                    && let Ok(draft) = self.free_seats(id, group, Reach::Own)
                {
                    self.start_all(id, &draft);
                    self.cluster.backlog.wake(id);
                }
            }
        }
    }

    /// Those whose reservations alone keep some work from starting. `base` has none of them.
    fn holders_in_the_way(
        &mut self,
        id: AppId,
        group: GroupId,
        blocked: Blocked,
        base: &Draft,
    ) -> Vec<AppId> {
        let cluster = &*self.cluster;
        let Some(app) = cluster.apps.get(id).filter(|app| app.group(group).pending > 0) else {
            return Vec::new();
        };
        let work = Work::next(cluster, &mut self.atlas, app, group, Reach::Whole);
        let Ok(draft) = work.in_free_room(&mut self.search, base) else { return Vec::new() };
        let mut holders: RoaringBitmap = draft
            .seats
            .iter()
            .filter_map(|seat| cluster.nodes.holders.get(&seat.node))
            .map(|id| id.0)
            .collect();
        if let Some(below) = blocked.queue().and_then(|queue| cluster.apps.by_queue.get(&queue)) {
            holders |= below & &*cluster.apps.reserving;
        }
        holders.into_iter().map(AppId).collect()
    }

    /// Lets the reservations of `holders` lapse if all have stalled, else has `id` woken by then.
    fn outwait(&mut self, id: AppId, holders: &[AppId]) -> bool {
        let lapses =
            holders.iter().filter_map(|&holder| self.cluster.apps.get(holder)).map(lapses_at);
        let Some(at) = lapses.max() else { return false };
        if at > self.cluster.time() {
            self.cluster.backlog.wake_at(id, at);
            return false;
        }
        for &holder in holders {
            self.revoke(holder, "nothing there has ended, and other work can use it");
            self.cluster.change_app(holder, |app| {
                app.patience.lapses = app.patience.lapses.saturating_add(1)
            });
        }
        true
    }
}

/// The cluster as it would be with no reservation.
pub(crate) fn unreserved(cluster: &Cluster) -> Draft {
    let mut draft = Draft::over(cluster);
    cluster
        .apps
        .reserving
        .iter()
        .for_each(|id| draft.free_reservation(Sign::Add, cluster, AppId(id)));
    draft
}

fn lapses_at(app: &App) -> Tick {
    app.patience.progress.after(PATIENCE.saturating_mul(2_u32.saturating_pow(app.patience.lapses)))
}

fn may_reserve(cluster: &Cluster, app: &App) -> bool {
    let siblings = cluster.apps.by_queue.get(&app.head.queue);
    app.reservation.is_none()
        && app.patience.barred_until <= cluster.time()
        && siblings
            .is_none_or(|apps| apps.intersection_len(&cluster.apps.reserving) < MOST_IN_A_QUEUE)
}

/// Seats tasks in free room first, and then on the nodes that will be clear soonest.
fn fill(
    search: &mut Search,
    reserved: &RoaringBitmap,
    draft: &mut Draft,
    call: &Call<'_>,
) -> Result<(), Blocked> {
    let (cluster, demand) = (call.cluster, &call.shape().demand);
    let delay = cluster.partitions.rules(call.route.partition).reserve_after;
    if delay.is_none_or(|delay| call.app.group(call.group).since().after(delay) > cluster.time()) {
        return Err(call.no_room());
    }
    let goal = draft.seats.len() + call.count as usize;
    match call.fill(search, draft, |node| !reserved.contains(node.0)) {
        Err(Blocked::NoRoom { .. } | Blocked::Neighbours { .. }) => {}
        outcome => return outcome,
    }
    let mut barred = call.barred(draft);
    let mut open = (search.large_enough(cluster, demand) & call.nodes) - reserved;
    // Only a spread opens nodes as seats are added, and only for a call that wants more than one.
    if call.count == 1 || call.shape().rules().is_none_or(|rules| rules.spread.is_empty()) {
        open -= &barred;
    }
    let by_load = (0..Loads::LEVELS).flat_map(|level| cluster.nodes.loads.at(level) & &open);
    let roomy = by_load.map(NodeId).filter(|&node| would_fit(call, draft, node));
    let mut nodes: Vec<_> = roomy.take(goal - draft.seats.len() + SPARE_CANDIDATES).collect();
    nodes.sort_by_cached_key(|&node| {
        clear_at(cluster, draft, node, demand).unwrap_or(Tick(u64::MAX))
    });
    let mut nodes = VecDeque::from(nodes);
    while draft.seats.len() < goal
        && let Some((at, &node)) =
            nodes.iter().enumerate().find(|(_, node)| !barred.contains(node.0))
    {
        if !would_fit(call, draft, node) {
            nodes.remove(at);
            continue;
        }
        call.admitted(draft)?;
        call.seat(draft, node);
        draft.cost += 1 + cluster.nodes.loads.level(node) as u64;
        barred = call.barred(draft);
    }
    if draft.seats.len() < goal { Err(call.no_room()) } else { Ok(()) }
}

/// Whether one more task would fit `node` once it is emptied. Other schedulers' work stays, and so
/// does the application's own driver, which waits for this task.
fn would_fit(call: &Call<'_>, draft: &Draft, node: NodeId) -> bool {
    let foreign = call.cluster.nodes.get(node).map(|node| node.block.totals.foreign.clone());
    let mut staying = foreign.unwrap_or_default();
    let own = residents(call.cluster, node)
        .filter(|(app, _, shape)| shape.driver && std::ptr::eq(*app, call.app));
    own.for_each(|(_, _, shape)| staying.add(&shape.demand));
    call.would_fit(draft, node, &staying)
}

/// When `node` will have room for its seats and `more`, if its tasks' durations tell.
fn clear_at(cluster: &Cluster, draft: &Draft, node: NodeId, more: &Vector) -> Option<Tick> {
    let mut lack = Vector::default();
    for (resource, _) in more.iter().chain(draft.taken(node).into_iter().flat_map(Vector::iter)) {
        lack.set(resource, draft.lack(cluster, node, resource, more.get(resource)));
    }
    let ends = residents(cluster, node)
        .filter_map(|(_, task, shape)| Some((task.started.after(shape.duration?), &shape.demand)));
    let mut ends: Vec<_> = ends.collect();
    if lack.is_zero() {
        return Some(cluster.time());
    }
    ends.sort_by_key(|&(at, _)| at);
    ends.into_iter().find_map(|(at, demand)| {
        lack.apply(Sign::Remove, demand);
        lack.is_zero().then_some(at)
    })
}

/// A task that could take the place of any on its node is not large, and needs only its turn. And
/// others may reserve only while half of a partition's nodes stay open.
fn is_worthwhile(cluster: &Cluster, app: &App, reserved: &RoaringBitmap, draft: &Draft) -> bool {
    let is_large = match draft.seats.as_slice() {
        [seat] => residents(cluster, seat.node).any(|(_, _, shape)| {
            let lack = |resource| draft.lack(cluster, seat.node, resource, 0);
            let mut demand = app.group(seat.group).shape.demand.iter();
            demand.any(|(id, needed)| lack(id) > 0 && needed.max(lack(id)) > shape.demand.get(id))
        }),
        _ => true,
    };
    let wanted: RoaringBitmap = draft.seats.iter().map(|seat| seat.node.0).collect();
    is_large
        && cluster.nodes.by_partition.iter().all(|(_, members)| {
            let (held, more) =
                (members.intersection_len(reserved), members.intersection_len(&wanted));
            held == 0 || more == 0 || 2 * (held + more) <= members.len()
        })
}

/// The tasks that run on `node`.
pub(super) fn residents(
    cluster: &Cluster,
    node: NodeId,
) -> impl Iterator<Item = (&App, &Task, &Shape)> {
    cluster.nodes.get(node).into_iter().flat_map(|node| &node.tasks).filter_map(|id| {
        let app = cluster.apps.get(id.app)?;
        let task = app.tasks.get(id.number)?;
        Some((app, task, &*app.group(task.group).shape))
    })
}
