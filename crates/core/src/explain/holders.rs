//! Finds the queues or applications that hold the resources which waiting work needs.

use std::cmp::Reverse;

use allot_model::report::ResourceHolder;

use crate::prelude::*;
use crate::quota::QueueTerm;

const MAX_HOLDERS: usize = 5;

/// The largest users of the limit in `cause`: leaf queues for a parent's max, else applications.
pub(super) fn of_limit(cluster: &Cluster, asker: &App, cause: BlockReason) -> Vec<ResourceHolder> {
    let Some(queue) = cause.queue() else { return Vec::new() };
    let scope = cause.scope();
    if let BlockReason::Max { resource, .. } = cause
        && !cluster.tree.get(queue).is_leaf()
    {
        let leaves =
            cluster.tree.walk(queue, |_| true).filter(|&id| cluster.tree.get(id).is_leaf());
        let held =
            leaves.map(|id| (id, cluster.usages.usage(id, scope).placed(scope, resource, true)));
        return queues(cluster, held);
    }
    let mut apps = cluster.apps.by_queue.get(&queue).cloned().unwrap_or_default();
    let mut waiting = if cause.resource().is_none() { apps.clone() } else { RoaringBitmap::new() };
    cluster.apps.by_state.narrow(&mut waiting, &AppState::Waiting);
    cluster.apps.by_state.narrow(&mut apps, &AppState::Running);
    apps.extend(
        waiting.iter().filter(|&id| cluster.apps.get(AppId(id)).is_some_and(App::has_slot)),
    );
    if let Some(partition) = scope.partition() {
        cluster.apps.by_partition.narrow(&mut apps, &partition);
    }
    let apps = apps.iter().filter_map(|id| cluster.apps.get(AppId(id)));
    let apps = apps.filter(|app| !cause.binds_user() || app.meta.user == asker.meta.user);
    let is_groups =
        matches!(cause, BlockReason::GroupMax { .. } | BlockReason::GroupApplicationCap { .. });
    let apps =
        apps.filter(|app| !is_groups || cluster.charged_group(app) == cluster.charged_group(asker));
    let drivers_only =
        matches!(cause, BlockReason::DriverShare { .. } | BlockReason::UserDriverShare { .. });
    let held = |app, resource| allocation(cluster, app, scope, resource, drivers_only);
    let top = greatest(apps.map(|app| (app, cause.resource().map_or(1, |id| held(app, id)))));
    top.map(|(app, amount)| of_app(app, amount)).collect()
}

/// The applications that add the most to a quota's term.
pub(super) fn of_term(cluster: &Cluster, term: QueueTerm<'_>) -> Vec<ResourceHolder> {
    greatest(cluster.term_holders(term)).map(|(app, amount)| of_app(app, amount)).collect()
}

pub(super) fn of_app(app: &App, amount: Amount) -> ResourceHolder {
    ResourceHolder { app: Some(app.meta.id.to_string()), queue: app.meta.path.clone(), amount }
}

/// The queues that hold the most of `resource` on `nodes`; none if the source does not say.
pub(super) fn of_nodes(
    cluster: &Cluster,
    nodes: &RoaringBitmap,
    resource: ResourceId,
) -> Vec<ResourceHolder> {
    if !cluster.lists_tasks {
        return Vec::new();
    }
    let (mut allocations, mut held) = (Allocations::default(), BTreeMap::<QueueId, Amount>::new());
    cluster.nodes.visit(nodes, |sign, sums| allocations.apply_all(sign, &sums.queues));
    for allocation in allocations.iter() {
        *held.entry(allocation.queue).or_default() += allocation.used().get(resource);
    }
    queues(cluster, held.into_iter())
}

fn queues(cluster: &Cluster, held: impl Iterator<Item = (QueueId, Amount)>) -> Vec<ResourceHolder> {
    let held = greatest(held).map(|(id, amount)| (cluster.tree.path(id).clone(), amount));
    held.map(|(queue, amount)| ResourceHolder { app: None, queue, amount }).collect()
}

fn greatest<T>(all: impl Iterator<Item = (T, Amount)>) -> impl Iterator<Item = (T, Amount)> {
    let mut all: Vec<_> = all.filter(|&(_, amount)| amount > 0).collect();
    all.sort_by_key(|&(_, amount)| Reverse(amount));
    all.into_iter().take(MAX_HOLDERS)
}

/// What an application holds at `scope`; 0 if its source does not say.
fn allocation(
    cluster: &Cluster,
    app: &App,
    scope: Scope,
    resource: ResourceId,
    drivers_only: bool,
) -> Amount {
    if let Some(totals) = app.meta.totals() {
        let is_known = !drivers_only && (scope == Scope::Cluster || totals.partitions.len() == 1);
        return if is_known { totals.used.get(cluster.catalog.name(resource)) } else { 0 };
    }
    let each = |group: &TaskGroup| {
        if drivers_only && !group.shape.driver { 0 } else { group.shape.demand.get(resource) }
    };
    match scope {
        Scope::Partition(partition) if app.presence.len() > 1 => {
            let there =
                app.tasks.values().filter(|task| cluster.charge_key(task).partition == partition);
            there.map(|task| each(app.group(task.group))).sum()
        }
        _ => app.groups.iter().map(|group| each(group) * Amount::from(group.running)).sum(),
    }
}
