//! How many tasks a candidate starts before the scheduling queue is consulted again.
//!
//! Batches of one task give the exact fair order, but pay for re-ranking queues at every task.
//! While room is plentiful the order does not matter: a queue gets its share of that room whoever
//! goes first. So a batch takes a small fraction of that share, and shrinks to one task as room
//! runs short.

use allot_model::policy::Ordering;
use allot_model::semantics::UserLimitMode;

use crate::prelude::*;
use crate::quota::TaskAsk;
use crate::state::ratio::share;

const MAX_BATCH: f64 = 32.0;
/// The fraction of its computed bound that a batch takes. That bound comes from the first node
/// tried, and would be too high for later nodes, which are fuller.
const BATCH_FRACTION: f64 = 0.25;

/// The batch size for `ask`, of which `left` tasks wait and the limits admit at least one.
///
/// `node` is the next node, and `peers` more are equally loaded. `room_share` is the fraction of
/// free room that the queue is sure to get.
pub(super) fn batch_size(
    cluster: &Cluster,
    ask: TaskAsk<'_>,
    left: u32,
    (node, peers): (NodeId, usize),
    room_share: f64,
) -> u32 {
    let TaskAsk { app, shape, partition, borrowed } = ask;
    let leaf = app.meta.queue;
    let tasks_in = |room: Amount, needed| share(room, needed).floor();
    let free = |resource| cluster.nodes.utilization.free(node, resource);
    let placements = shape.demand.iter().map(|(id, needed)| tasks_in(free(id), needed));
    let mut room = placements.fold(MAX_BATCH, f64::min) * peers as f64;
    // Under fair ordering, or fairness between users, the order changes with every task.
    let is_reordered = cluster.tree.get(leaf).ordering == Ordering::Fair
        || cluster.tree.lineage(leaf).any(|queue| cluster.tree.get(queue).has_min_user_percent);
    // A task with affinity rules changes where the next may go.
    if room * room_share * BATCH_FRACTION < 2.0
        || is_reordered
        || shape.driver
        || shape.affinity_rules().is_some()
    {
        return 1;
    }
    // The headroom under an ancestor's max is shared with other queues too.
    let scope = if borrowed { Scope::Cluster } else { Scope::Partition(partition) };
    for step in cluster.limits_on_path(leaf, scope).filter(|step| step.queue != leaf) {
        for (resource, needed) in shape.demand.iter() {
            let left = step.limits.max(resource).map(|max| cluster.left(step, resource, max));
            room = left.map_or(room, |left| room.min(tasks_in(left, needed)));
        }
    }
    let size = ((room * room_share * BATCH_FRACTION).min(MAX_BATCH) as u32).min(left);
    let batch = TaskShape { demand: shape.demand.times(size.into()), ..shape.clone() };
    let is_allowed =
        size > 1 && cluster.admits(&cluster.usages, TaskAsk { shape: &batch, ..ask }).is_ok();
    if is_allowed && admits_last(cluster, ask, size) { size } else { 1 }
}

/// Whether the last task of a batch passes a user limit that looks only at what is already held.
fn admits_last(cluster: &Cluster, ask: TaskAsk<'_>, size: u32) -> bool {
    if cluster.enforced_rules().user_limits != UserLimitMode::SharedAmongActiveUsers {
        return true;
    }
    let key = ChargeKey { partition: ask.partition, ready: true, borrowed: ask.borrowed };
    let mut usages = cluster.usages.clone();
    usages.charge(Sign::Add, &cluster.tree, (&ask.app.meta, ask.shape), key, (size - 1).into());
    cluster.admits(&usages, ask).is_ok()
}
