//! How many tasks one turn starts.
//!
//! Turns of one task give the exact order, but pay for a change of queue at every task. While room
//! is plentiful the order settles nothing: a queue will get its part of that room whoever goes
//! first. So a turn takes a small fraction of that part, and is one task again as room runs short.

use allot_model::Amount;
use allot_model::policy::Ordering;

use crate::Cluster;
use crate::quota::TaskAsk;
use crate::state::apps::TaskShape;
use crate::state::ids::{NodeId, Scope};
use crate::state::ratio::share;

const MAX_BATCH: f64 = 32.0;
/// The fraction, which leaves a margin for nodes that turn out smaller or fuller than the first.
const BATCH_FRACTION: f64 = 0.25;

/// The length of a turn of `ask`, which the limits allow one task and which has `left` waiting.
///
/// `node` is its next node, and `peers` more are as full as that one. `part` is the least part of
/// any room that its queue can count on.
pub(super) fn batch_size(
    cluster: &Cluster,
    ask: TaskAsk<'_>,
    left: u32,
    (node, peers): (NodeId, usize),
    part: f64,
) -> u32 {
    let TaskAsk { app, shape, partition, borrowed } = ask;
    let leaf = app.meta.queue;
    let tasks_in = |room: Amount, needed| share(room, needed).floor();
    let free = |resource| cluster.nodes.utilization.free(node, resource);
    let placements = shape.demand.iter().map(|(id, needed)| tasks_in(free(id), needed));
    let mut room = placements.fold(MAX_BATCH, f64::min) * peers as f64;
    // Inside these queues the order changes with every task.
    let is_shared_out = cluster.tree.get(leaf).ordering == Ordering::Fair
        || cluster.tree.lineage(leaf).any(|queue| cluster.tree.get(queue).takes_turns);
    // A task with affinity rules changes where the next may go.
    if room * part * BATCH_FRACTION < 2.0
        || is_shared_out
        || shape.driver
        || shape.affinity_rules().is_some()
    {
        return 1;
    }
    // A max above its queue is room that it shares too.
    let scope = if borrowed { Scope::Cluster } else { Scope::Partition(partition) };
    for step in cluster.limits_on_path(leaf, scope).filter(|step| step.queue != leaf) {
        for (resource, needed) in shape.demand.iter() {
            let left = step.limits.cap(resource).map(|cap| cluster.left(step, resource, cap));
            room = left.map_or(room, |left| room.min(tasks_in(left, needed)));
        }
    }
    let length = ((room * part * BATCH_FRACTION).min(MAX_BATCH) as u32).min(left);
    let whole = TaskShape { demand: shape.demand.times(length.into()), ..shape.clone() };
    let is_allowed =
        length > 1 && cluster.admits(&cluster.usages, TaskAsk { shape: &whole, ..ask }).is_ok();
    if is_allowed { length } else { 1 }
}
