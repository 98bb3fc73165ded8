//! Reservations keep large tasks and gangs from starving behind small ones.
//!
//! A reservation must not starve other work either. So few are made, and one whose nodes see no
//! task end before a timeout expires if other work could use its room. Each expiry doubles the
//! holder's timeout, so it eventually outlasts any task that does end.

use std::collections::VecDeque;
use std::time::Duration;

use super::SchedulingRound;
use super::allocate::BlockedGroup;
use super::blockers::Blockers;
use super::feasibility::TierScope;
use super::node_search::NodeSearch;
use super::placement::{Placer, TierRequest, has_spread};
use super::plan::Plan;
use crate::prelude::*;

/// How many applications of one leaf may hold a reservation at once.
const MAX_RESERVATIONS_PER_QUEUE: u64 = 4;
/// How many nodes, beyond those it needs, a reservation compares. The emptiest are taken.
const SPARE_CANDIDATES: usize = 32;
/// How long a first reservation may go without progress while it keeps other work waiting.
const RESERVATION_TIMEOUT: Duration = Duration::from_mins(5);
/// How long an application must wait to reserve again after its reservation is revoked.
const RESERVATION_BACKOFF: Duration = Duration::from_secs(10);

impl SchedulingRound<'_> {
    /// Starts the reserved work of `apps`, if it now fits on its reserved nodes or anywhere else.
    pub(super) fn allocate_reserved(&mut self, apps: &RoaringBitmap) {
        let mut stalled = Vec::new();
        for id in (apps & &*self.cluster.apps.reserving).into_iter().map(AppId) {
            let Some(reservation) = self.cluster.take_reservation(id) else { continue };
            let group = reservation.placements.first().map(|first| first.group).unwrap_or_default();
            match self.plan_reserved(id, group, &reservation) {
                Ok(plan) => {
                    self.start_all(id, &plan);
                    self.consume_reservation(id, &reservation);
                }
                Err(Some(mut blockers)) => {
                    self.set_wake_timers(id, group, &blockers);
                    blockers.reason = Some((group, BlockReason::Reserving));
                    self.block(id, group, blockers);
                    self.cluster.restore_reservation(id, reservation);
                    match self.cluster.apps.get(id).map(expires_at) {
                        Some(at) if at > self.cluster.now_or_zero() => {
                            self.cluster.backlog.wake_at(id, at)
                        }
                        _ => stalled.push((id, group, BlockReason::Reserving)),
                    }
                }
                Err(None) => {
                    self.cluster.restore_reservation(id, reservation);
                    self.revoke(id, "it could no longer start there");
                }
            }
        }
        // A timed-out reservation may be blocked by others that have timed out too: expire those.
        for (id, group, cause) in stalled {
            if let Some(reservation) = self.cluster.take_reservation(id) {
                let holders = self.blocking_holders(id, group, cause, &unreserved(self.cluster));
                self.cluster.restore_reservation(id, reservation);
                self.expire_if_stalled(id, &holders);
            }
        }
    }

    /// Plans reserved work, once the caller has taken `reservation` off the cluster. `Err(Some(_))`
    /// means that the work must go on waiting, and `Err(None)` that the reservation is now invalid.
    fn plan_reserved(
        &mut self,
        id: AppId,
        group: GroupId,
        reservation: &Reservation,
    ) -> Result<Plan, Option<Blockers>> {
        let cluster = &*self.cluster;
        let is_startable = |app: &&App| app.startable().any(|(startable, _)| startable == group);
        let app = cluster.apps.get(id).filter(is_startable).ok_or(None)?;
        let (mut own, mut base) = (Plan::over(cluster), Plan::over(cluster));
        for &placement in &reservation.placements {
            own.place(cluster, app, placement);
            base.mark_freed(placement.node);
        }
        // Work with constraints that Allot does not model holds a reservation only if the cluster's
        // own scheduler made it, having checked them.
        let is_allowed = own.satisfies_affinity(cluster, app)
            && matches!(own.check_limits(cluster, app), Ok(()) | Err(BlockReason::NotModelled));
        // A nominee's victims may hold its host port, say, until they end.
        if !is_allowed && !cluster.orders_by_task_priority() {
            return Err(None);
        }
        if is_allowed && own.fits(cluster) {
            return Ok(own);
        }
        Placer::new(cluster, &mut self.feasibility, app, group, TierScope::Own)
            .in_free_room(&mut self.search, &base)
            .map_err(Some)
    }

    /// Cleans up after a reservation that was taken off the cluster, and whose work has started.
    pub(super) fn consume_reservation(&mut self, id: AppId, reservation: &Reservation) {
        self.cluster.change_app(id, |app| app.backoff.expiries = 0);
        self.cluster.wake_after_release(id, reservation);
        self.search.invalidate(reservation.placements.iter().map(|placement| placement.node));
    }

    /// Revokes a reservation, and bars its holder from reserving for [`RESERVATION_BACKOFF`].
    pub(super) fn revoke(&mut self, id: AppId, because: &str) {
        let until = self.cluster.now_or_zero().after(RESERVATION_BACKOFF);
        self.search.invalidate(self.cluster.reserved_by_node(id).into_keys());
        self.cluster.unreserve(id, because);
        self.cluster.change_app(id, |app| app.backoff.retry_at = until);
    }

    /// Reserves room for an application's gang, or one task of `group`, if it may and should.
    pub(super) fn reserve(&mut self, id: AppId, group: GroupId) -> bool {
        let class = self.equivalence_class(id, group);
        if let Some(class) = &class
            && (!class.may_reserve() || self.unreservable.contains(class))
        {
            return false;
        }
        let cluster = &*self.cluster;
        let Some(app) = cluster.apps.get(id).filter(|app| may_reserve(cluster, app)) else {
            return false;
        };
        let (reserved, search) = (cluster.nodes.reserved(), &mut self.search);
        let placer = Placer::new(cluster, &mut self.feasibility, app, group, TierScope::Own);
        let found = placer.plan_all(&Plan::over(cluster), &mut |plan, request| {
            fill(search, &reserved, plan, request)
        });
        // If the application's own driver may be what kept it off a node, the failure says nothing
        // about the rest of its equivalence class.
        let is_typical = found.is_ok()
            || !app.groups.iter().any(|group| group.shape.driver && group.running > 0);
        let Some(plan) = found.ok().filter(|plan| is_worthwhile(cluster, app, &reserved, plan))
        else {
            if is_typical {
                self.unreservable.extend(class);
            }
            return false;
        };
        let ends = plan.nodes().map(|node| drained_at(cluster, &plan, node, &Amounts::ZERO));
        let expected = ends.collect::<Option<Vec<_>>>().and_then(|ends| ends.into_iter().max());
        self.cluster.reserve(id, plan.placements, expected.unwrap_or_default());
        if let Some(at) = self.cluster.apps.get(id).map(expires_at) {
            self.cluster.backlog.wake_at(id, at);
        }
        true
    }

    /// For each `stuck` group that only others' reservations block, records that reason, and
    /// expires those reservations if they have timed out.
    pub(super) fn expire_blocking_reservations(&mut self, stuck: Vec<BlockedGroup>) {
        let (mut base, mut known) = (None, HashMap::<_, Vec<AppId>>::new());
        for (id, group, cause) in stuck {
            let reserving = &self.cluster.apps.reserving;
            if reserving.is_empty() || reserving.contains(id.0) {
                continue;
            }
            let class = self.equivalence_class(id, group);
            let holders =
                class.as_ref().and_then(|class| known.get(class)).cloned().unwrap_or_else(|| {
                    let base = base.get_or_insert_with(|| unreserved(self.cluster));
                    let holders = self.blocking_holders(id, group, cause, base);
                    known.extend(class.clone().map(|class| (class, holders.clone())));
                    holders
                });
            if let Some(&by) = holders.first() {
                let blockers = self.blocked_apps.entry(id).or_default();
                blockers.add_reason_and_wake(group, BlockReason::Reserved { by });
            }
            if self.expire_if_stalled(id, &holders) {
                (base, known) = (None, HashMap::new());
                // Start the work now, before another reservation can take the freed room.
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

    /// The applications whose reservations are all that blocks a group. `base` is a plan with every
    /// reservation released.
    fn blocking_holders(
        &mut self,
        id: AppId,
        group: GroupId,
        cause: BlockReason,
        base: &Plan,
    ) -> Vec<AppId> {
        let cluster = &*self.cluster;
        let Some(app) = cluster.apps.get(id).filter(|app| app.group(group).pending > 0) else {
            return Vec::new();
        };
        let placer =
            Placer::new(cluster, &mut self.feasibility, app, group, TierScope::OwnUnscored);
        let Ok(plan) = placer.in_free_room(&mut self.search, base) else { return Vec::new() };
        let mut holders: RoaringBitmap =
            plan.nodes().filter_map(|node| Some(cluster.nodes.holders.get(&node)?.0)).collect();
        if let Some(below) = cause.queue().and_then(|queue| cluster.apps.by_queue.get(&queue)) {
            holders |= below & &*cluster.apps.reserving;
        }
        holders.into_iter().map(AppId).collect()
    }

    /// Revokes the reservations of `holders` and returns true if all have timed out. Otherwise
    /// wakes `id` when the last one will.
    fn expire_if_stalled(&mut self, id: AppId, holders: &[AppId]) -> bool {
        let expiries =
            holders.iter().filter_map(|&holder| self.cluster.apps.get(holder)).map(expires_at);
        let Some(at) = expiries.max() else { return false };
        if at > self.cluster.now_or_zero() {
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

/// A plan in which every reservation is released.
fn unreserved(cluster: &Cluster) -> Plan {
    let mut plan = Plan::over(cluster);
    for id in cluster.apps.reserving.iter() {
        plan.free_reservation(Sign::Add, cluster, AppId(id));
    }
    plan
}

fn expires_at(app: &App) -> ClusterTime {
    let timeout = RESERVATION_TIMEOUT.saturating_mul(2_u32.saturating_pow(app.backoff.expiries));
    app.backoff.progress.after(timeout)
}

fn may_reserve(cluster: &Cluster, app: &App) -> bool {
    let siblings = cluster.apps.by_queue.get(&app.meta.queue);
    app.reservation.is_none()
        && app.backoff.retry_at <= cluster.now_or_zero()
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
) -> Result<(), BlockReason> {
    let (cluster, demand) = (request.cluster, &request.shape().demand);
    let delay = cluster.partitions.policy_of(request.tier.partition).reserve_after;
    if !request.app.group(request.group).has_waited(delay, cluster.now_or_zero()) {
        return Err(request.no_room());
    }
    let goal = plan.placements.len() + request.count as usize;
    match request.fill(search, plan, |node| !reserved.contains(node.0)) {
        Err(BlockReason::NoRoom { .. } | BlockReason::Affinity { .. }) => {}
        outcome => return outcome,
    }
    let mut excluded = request.excluded(plan);
    let mut open = (search.large_enough(cluster, demand) & request.nodes) - reserved;
    // Excluded nodes stay excluded, unless further placements can even out a topology spread.
    if request.count == 1 || !has_spread(request.shape()) {
        open -= &excluded;
    }
    let by_load = (0..LoadIndex::LEVELS).flat_map(|level| cluster.nodes.loads.at(level) & &open);
    let with_room = by_load.map(NodeId).filter(|&node| would_fit(request, plan, node));
    let mut nodes: Vec<_> =
        with_room.take(goal - plan.placements.len() + SPARE_CANDIDATES).collect();
    nodes.sort_by_cached_key(|&node| {
        drained_at(cluster, plan, node, demand).unwrap_or(ClusterTime(u64::MAX))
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

/// Whether one more task would fit `node` once it drains. Other schedulers' work stays, and so does
/// the application's own driver, which waits for this task.
fn would_fit(request: &TierRequest<'_>, plan: &Plan, node: NodeId) -> bool {
    let foreign = request.cluster.nodes.get(node).map(|node| node.sums.totals.foreign.clone());
    let mut staying = foreign.unwrap_or_default();
    let own = tasks_on(request.cluster, node)
        .filter(|(app, _, shape)| shape.driver && std::ptr::eq(*app, request.app));
    own.for_each(|(_, _, shape)| staying.add(&shape.demand));
    request.would_fit(plan, node, &staying)
}

/// When `node` will have room for the plan's placements and `more`. `None` if tasks of known
/// duration do not free enough.
fn drained_at(cluster: &Cluster, plan: &Plan, node: NodeId, more: &Amounts) -> Option<ClusterTime> {
    let mut lack = Amounts::default();
    for (resource, _) in more.iter().chain(plan.taken(node).into_iter().flat_map(Amounts::iter)) {
        lack.set(resource, plan.shortfall(cluster, node, resource, more.get(resource)));
    }
    let ends = tasks_on(cluster, node)
        .filter_map(|(_, task, shape)| Some((task.started.after(shape.duration?), &shape.demand)));
    let mut ends: Vec<_> = ends.collect();
    if lack.is_zero() {
        return Some(cluster.now_or_zero());
    }
    ends.sort_by_key(|&(at, _)| at);
    ends.into_iter().find_map(|(at, demand)| {
        lack.apply(Sign::Remove, demand);
        lack.is_zero().then_some(at)
    })
}

/// Whether a reservation is justified. A single task is not, if any one task that ends on its node
/// would make room for it. And after a partition's first reservation, half its nodes must stay free
/// of them.
fn is_worthwhile(cluster: &Cluster, app: &App, reserved: &RoaringBitmap, plan: &Plan) -> bool {
    let is_large = match plan.placements.as_slice() {
        [placement] => tasks_on(cluster, placement.node).any(|(_, _, shape)| {
            let lack = |resource| plan.shortfall(cluster, placement.node, resource, 0);
            let mut demand = app.group(placement.group).shape.demand.iter();
            demand.any(|(id, needed)| lack(id) > 0 && needed.max(lack(id)) > shape.demand.get(id))
        }),
        _ => true,
    };
    let wanted: RoaringBitmap = plan.nodes().map(|node| node.0).collect();
    is_large
        && cluster.nodes.by_partition.iter().all(|(_, members)| {
            let held = members.intersection_len(reserved);
            let more = members.intersection_len(&wanted);
            held == 0 || more == 0 || 2 * (held + more) <= members.len()
        })
}

fn tasks_on(cluster: &Cluster, node: NodeId) -> impl Iterator<Item = (&App, &Task, &TaskShape)> {
    let ids = cluster.nodes.get(node).into_iter().flat_map(|node| &node.tasks);
    ids.filter_map(|&id| cluster.apps.task(id)).map(|(app, task, shape)| (app, task, &**shape))
}
