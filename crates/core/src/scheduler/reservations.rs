//! Reservations keep large tasks and gangs from starving behind small ones.
//!
//! A reservation must not starve others in its turn. So few are made, and one that sees no task end
//! on its nodes gives way to work that could use its room. Its holder is twice as patient the next
//! time, and so outlasts any tasks that do end.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use roaring::RoaringBitmap;

use super::Scheduler;
use super::blockers::Blockers;
use super::feasibility::TierScope;
use super::node_search::NodeSearch;
use super::placement::{Placer, TierRequest};
use super::plan::Plan;
use crate::Cluster;
use crate::state::apps::{App, Reservation, Task, TaskShape};
use crate::state::blocked::Blocked;
use crate::state::ids::{AppId, GroupId, NodeId, Tick};
use crate::state::nodes::LoadIndex;
use crate::state::resources::{Amounts, Sign};

/// How many applications of one leaf may hold a reservation at once.
const MAX_RESERVATIONS_PER_QUEUE: u64 = 4;
/// How many more nodes than it needs are compared for a reservation, emptiest first.
const SPARE_CANDIDATES: usize = 32;
/// How long a first reservation may go without progress while it keeps other work waiting.
const RESERVATION_TIMEOUT: Duration = Duration::from_mins(5);
/// How long an application that has had its reservation taken away makes no other.
const RESERVATION_BACKOFF: Duration = Duration::from_secs(10);

impl Scheduler<'_> {
    /// Starts the work of those of `apps` that hold a reservation, if it now has room anywhere.
    pub(super) fn allocate_reserved(&mut self, apps: &RoaringBitmap) {
        let mut stalled = Vec::new();
        for id in (apps & &*self.cluster.apps.reserving).into_iter().map(AppId) {
            let Some(reservation) = self.cluster.take_reservation(id) else { continue };
            let group =
                reservation.placements.first().map(|placement| placement.group).unwrap_or_default();
            match self.plan_reserved(id, group, &reservation) {
                Ok(plan) => {
                    self.start_all(id, &plan);
                    self.consume_reservation(id, &reservation);
                }
                Err(Some(mut blockers)) => {
                    self.set_wake_timers(id, group, &blockers);
                    blockers.reason = Some((group, Blocked::Reserving));
                    self.block(id, group, blockers);
                    self.cluster.restore_reservation(id, reservation);
                    match self.cluster.apps.get(id).map(expires_at) {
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
            if let Some(reservation) = self.cluster.take_reservation(id) {
                let holders =
                    self.holders_in_the_way(id, group, blocked, &unreserved(self.cluster));
                self.cluster.restore_reservation(id, reservation);
                self.expire_if_stalled(id, &holders);
            }
        }
    }

    /// Placements for work whose reservation has been lifted. The error is `None` if it may not
    /// keep it.
    fn plan_reserved(
        &mut self,
        id: AppId,
        group: GroupId,
        reservation: &Reservation,
    ) -> Result<Plan, Option<Blockers>> {
        let cluster = &*self.cluster;
        let app = cluster
            .apps
            .get(id)
            .filter(|app| app.startable().any(|startable| startable.0 == group))
            .ok_or(None)?;
        let (mut own, mut base) = (Plan::over(cluster), Plan::over(cluster));
        for &placement in &reservation.placements {
            own.place(cluster, app, placement);
            base.open(placement.node);
        }
        // Only its owner can have reserved for such work, having checked what Allot cannot.
        if own.check_limits(cluster, app).is_err_and(|blocked| blocked != Blocked::NotModelled)
            || !own.satisfies_affinity(cluster, app)
        {
            return Err(None);
        }
        if own.fits(cluster) {
            return Ok(own);
        }
        Placer::next(cluster, &mut self.feasibility, app, group, TierScope::Own)
            .in_free_room(&mut self.search, &base)
            .map_err(Some)
    }

    /// Ends a lifted reservation whose work has started.
    pub(super) fn consume_reservation(&mut self, id: AppId, reservation: &Reservation) {
        self.cluster.change_app(id, |app| app.backoff.expiries = 0);
        self.cluster.wake_after_release(id, reservation);
        self.search.reopen(reservation.placements.iter().map(|placement| placement.node));
    }

    /// Takes a reservation away, and keeps its holder from making it again at once.
    pub(super) fn revoke(&mut self, id: AppId, because: &str) {
        let until = self.cluster.time().after(RESERVATION_BACKOFF);
        self.search.reopen(self.cluster.reserved_by_node(id).into_keys());
        self.cluster.unreserve(id, because);
        self.cluster.change_app(id, |app| app.backoff.retry_at = until);
    }

    /// Reserves room for an application's gang, or one task of `group`, if it may and should.
    pub(super) fn reserve(&mut self, id: AppId, group: GroupId) -> bool {
        let class = self.equivalence_class(id, group);
        if class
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
        let work = Placer::next(cluster, &mut self.feasibility, app, group, TierScope::Own);
        let found = work.plan_all(&Plan::over(cluster), &mut |plan, request| {
            fill(search, &reserved, plan, request)
        });
        // Its own driver may be all that kept it off a node.
        let is_typical = found.is_ok()
            || !app.groups.iter().any(|group| group.shape.driver && group.running > 0);
        let Some(plan) = found.ok().filter(|plan| is_worthwhile(cluster, app, &reserved, plan))
        else {
            self.unreservable.extend(class.filter(|_| is_typical));
            return false;
        };
        let ends = plan
            .placements
            .iter()
            .map(|placement| clear_at(cluster, &plan, placement.node, &Amounts::ZERO));
        let expected = ends.collect::<Option<Vec<_>>>().and_then(|ends| ends.into_iter().max());
        self.cluster.reserve(id, plan.placements, expected.unwrap_or_default());
        if let Some(at) = self.cluster.apps.get(id).map(expires_at) {
            self.cluster.backlog.wake_at(id, at);
        }
        true
    }

    /// Finds which of the `stuck` work could start but for the reservations of others.
    pub(super) fn expire_blocking_reservations(&mut self, stuck: Vec<(AppId, GroupId, Blocked)>) {
        let (mut base, mut known) = (None, HashMap::<_, Vec<AppId>>::new());
        for (id, group, blocked) in stuck {
            let reserving = &self.cluster.apps.reserving;
            if reserving.is_empty() || reserving.contains(id.0) {
                continue;
            }
            let class = self.equivalence_class(id, group);
            let holders =
                class.as_ref().and_then(|class| known.get(class)).cloned().unwrap_or_else(|| {
                    let base = base.get_or_insert_with(|| unreserved(self.cluster));
                    let holders = self.holders_in_the_way(id, group, blocked, base);
                    known.extend(class.clone().map(|class| (class, holders.clone())));
                    holders
                });
            if let Some(&by) = holders.first() {
                self.blocked_apps.entry(id).or_default().note(group, Blocked::Reserved { by });
            }
            if self.expire_if_stalled(id, &holders) {
                (base, known) = (None, HashMap::new());
                // At once, or another reservation could be made on the room that lapsed for it.
                while self.cluster.apps.get(id).is_some_and(|app| app.group(group).pending > 0)
                    && !self.is_over_budget()
                    && let Ok(plan) = self.plan_in_free_room(id, group, TierScope::Own)
                {
                    self.start_all(id, &plan);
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
        base: &Plan,
    ) -> Vec<AppId> {
        let cluster = &*self.cluster;
        let Some(app) = cluster.apps.get(id).filter(|app| app.group(group).pending > 0) else {
            return Vec::new();
        };
        let work = Placer::next(cluster, &mut self.feasibility, app, group, TierScope::OwnUnscored);
        let Ok(plan) = work.in_free_room(&mut self.search, base) else { return Vec::new() };
        let mut holders: RoaringBitmap = plan
            .placements
            .iter()
            .filter_map(|placement| cluster.nodes.holders.get(&placement.node))
            .map(|id| id.0)
            .collect();
        if let Some(below) = blocked.queue().and_then(|queue| cluster.apps.by_queue.get(&queue)) {
            holders |= below & &*cluster.apps.reserving;
        }
        holders.into_iter().map(AppId).collect()
    }

    /// Lets the reservations of `holders` lapse if all have stalled, else has `id` woken by then.
    fn expire_if_stalled(&mut self, id: AppId, holders: &[AppId]) -> bool {
        let expiries =
            holders.iter().filter_map(|&holder| self.cluster.apps.get(holder)).map(expires_at);
        let Some(at) = expiries.max() else { return false };
        if at > self.cluster.time() {
            self.cluster.backlog.wake_at(id, at);
            return false;
        }
        for &holder in holders {
            self.revoke(holder, "nothing there has ended, and other work can use it");
            self.cluster.change_app(holder, |app| {
                app.backoff.expiries = app.backoff.expiries.saturating_add(1)
            });
        }
        true
    }
}

/// The cluster as it would be with no reservation.
pub(crate) fn unreserved(cluster: &Cluster) -> Plan {
    let mut plan = Plan::over(cluster);
    cluster
        .apps
        .reserving
        .iter()
        .for_each(|id| plan.free_reservation(Sign::Add, cluster, AppId(id)));
    plan
}

fn expires_at(app: &App) -> Tick {
    app.backoff
        .progress
        .after(RESERVATION_TIMEOUT.saturating_mul(2_u32.saturating_pow(app.backoff.expiries)))
}

fn may_reserve(cluster: &Cluster, app: &App) -> bool {
    let siblings = cluster.apps.by_queue.get(&app.meta.queue);
    app.reservation.is_none()
        && app.backoff.retry_at <= cluster.time()
        && siblings.is_none_or(|apps| {
            apps.intersection_len(&cluster.apps.reserving) < MAX_RESERVATIONS_PER_QUEUE
        })
}

/// Places tasks in free room first, and then on the nodes that will be clear soonest.
fn fill(
    search: &mut NodeSearch,
    reserved: &RoaringBitmap,
    plan: &mut Plan,
    request: &TierRequest<'_>,
) -> Result<(), Blocked> {
    let (cluster, demand) = (request.cluster, &request.shape().demand);
    let delay = cluster.partitions.policy_of(request.tier.partition).reserve_after;
    if delay
        .is_none_or(|delay| request.app.group(request.group).since().after(delay) > cluster.time())
    {
        return Err(request.no_room());
    }
    let goal = plan.placements.len() + request.count as usize;
    match request.fill(search, plan, |node| !reserved.contains(node.0)) {
        Err(Blocked::NoRoom { .. } | Blocked::Affinity { .. }) => {}
        outcome => return outcome,
    }
    let mut excluded = request.excluded(plan);
    let mut open = (search.large_enough(cluster, demand) & request.nodes) - reserved;
    // Only a spread opens nodes as placements are added, and only for a request that wants more
    // than one.
    if request.count == 1
        || request.shape().affinity_rules().is_none_or(|rules| rules.spread.is_empty())
    {
        open -= &excluded;
    }
    let by_load = (0..LoadIndex::LEVELS).flat_map(|level| cluster.nodes.loads.at(level) & &open);
    let with_room = by_load.map(NodeId).filter(|&node| would_fit(request, plan, node));
    let mut nodes: Vec<_> =
        with_room.take(goal - plan.placements.len() + SPARE_CANDIDATES).collect();
    nodes.sort_by_cached_key(|&node| {
        clear_at(cluster, plan, node, demand).unwrap_or(Tick(u64::MAX))
    });
    let mut nodes = VecDeque::from(nodes);
    while plan.placements.len() < goal
        && let Some((at, &node)) =
            nodes.iter().enumerate().find(|(_, node)| !excluded.contains(node.0))
    {
        if !would_fit(request, plan, node) {
            nodes.remove(at);
            continue;
        }
        request.admitted(plan)?;
        request.place(plan, node);
        plan.cost += 1 + cluster.nodes.loads.level(node) as u64;
        excluded = request.excluded(plan);
    }
    if plan.placements.len() < goal { Err(request.no_room()) } else { Ok(()) }
}

/// Whether one more task would fit `node` once it is emptied. Other schedulers' work stays, and so
/// does the application's own driver, which waits for this task.
fn would_fit(request: &TierRequest<'_>, plan: &Plan, node: NodeId) -> bool {
    let foreign = request.cluster.nodes.get(node).map(|node| node.sums.totals.foreign.clone());
    let mut staying = foreign.unwrap_or_default();
    let own = tasks_on(request.cluster, node)
        .filter(|(app, _, shape)| shape.driver && std::ptr::eq(*app, request.app));
    own.for_each(|(_, _, shape)| staying.add(&shape.demand));
    request.would_fit(plan, node, &staying)
}

/// When `node` will have room for its placements and `more`, if its tasks' durations tell.
fn clear_at(cluster: &Cluster, plan: &Plan, node: NodeId, more: &Amounts) -> Option<Tick> {
    let mut lack = Amounts::default();
    for (resource, _) in more.iter().chain(plan.taken(node).into_iter().flat_map(Amounts::iter)) {
        lack.set(resource, plan.lack(cluster, node, resource, more.get(resource)));
    }
    let ends = tasks_on(cluster, node)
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
fn is_worthwhile(cluster: &Cluster, app: &App, reserved: &RoaringBitmap, plan: &Plan) -> bool {
    let is_large = match plan.placements.as_slice() {
        [placement] => tasks_on(cluster, placement.node).any(|(_, _, shape)| {
            let lack = |resource| plan.lack(cluster, placement.node, resource, 0);
            let mut demand = app.group(placement.group).shape.demand.iter();
            demand.any(|(id, needed)| lack(id) > 0 && needed.max(lack(id)) > shape.demand.get(id))
        }),
        _ => true,
    };
    let wanted: RoaringBitmap = plan.placements.iter().map(|placement| placement.node.0).collect();
    is_large
        && cluster.nodes.by_partition.iter().all(|(_, members)| {
            let held = members.intersection_len(reserved);
            let more = members.intersection_len(&wanted);
            held == 0 || more == 0 || 2 * (held + more) <= members.len()
        })
}

/// The tasks that run on `node`.
pub(super) fn tasks_on(
    cluster: &Cluster,
    node: NodeId,
) -> impl Iterator<Item = (&App, &Task, &TaskShape)> {
    cluster.nodes.get(node).into_iter().flat_map(|node| &node.tasks).filter_map(|id| {
        let app = cluster.apps.get(id.app)?;
        let task = app.tasks.get(id.number)?;
        Some((app, task, &*app.group(task.group).shape))
    })
}
