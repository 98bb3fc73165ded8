//! One queue, with the limits and settings that explain its figures.

use allot_model::owner::UserUsage;
use allot_model::report::{AncestorMax, LimitRangeRow, QueueDetail, QueueSettings};

use super::policy;
use super::queues::UsageView;
use crate::prelude::*;

const MAX_USERS: usize = 100;

/// One queue on a partition, or across the cluster for `None`.
pub fn queue(
    cluster: &Cluster,
    path: &QueuePath,
    partition: Option<&PartitionName>,
) -> QueryResult<QueueDetail> {
    let (id, scope) = (cluster.find_queue(path)?, cluster.find_scope(partition)?);
    let view = UsageView::whole(cluster);
    // A share of no nodes works out as 0, which is no limit to show.
    let has_amounts = |&(queue, scope): &(QueueId, Scope)| {
        let maxima = cluster.limits.of(queue, scope).map_or(&[][..], |limits| &limits.maxima);
        maxima.iter().all(|(_, max)| max.absolute) || !cluster.is_size_unknown()
    };
    let steps = cluster.tree.lineage(id).flat_map(|queue| {
        let limits = cluster.limits.of(queue, Scope::Cluster);
        let has_max = limits.is_some_and(|limits| !limits.maxima.is_empty());
        let across = (scope != Scope::Cluster && has_max).then_some((queue, Scope::Cluster));
        [Some((queue, scope)), across]
    });
    let (user_count, users) = users(cluster, id, scope, MAX_USERS);
    Ok(QueueDetail {
        row: view.row(id, scope),
        cluster: view.row(id, Scope::Cluster),
        limits: steps
            .flatten()
            .filter(has_amounts)
            .map(|(queue, scope)| ancestor_max(cluster, queue, scope))
            .collect(),
        free: cluster.catalog.dense(&cluster.nodes.totals_at(scope).ready.free),
        limit_ranges: limit_ranges(cluster, id),
        settings: settings(cluster, id),
        owner: cluster.tree.owner.name,
        standing: policy::guarantee_usage(cluster, id, scope),
        sharing: policy::sharing(cluster, id, scope),
        reservations: policy::queue_reservations(cluster, id, scope),
        user_count: user_count as u64,
        users,
    })
}

/// All the users and groups of a queue, of which [`queue`] gives the first.
pub fn queue_users(
    cluster: &Cluster,
    path: &QueuePath,
    partition: Option<&PartitionName>,
) -> QueryResult<Vec<UserUsage>> {
    Ok(users(cluster, cluster.find_queue(path)?, cluster.find_scope(partition)?, usize::MAX).1)
}

/// How many users there are, and the first `most` of them.
fn users(cluster: &Cluster, queue: QueueId, scope: Scope, most: usize) -> (usize, Vec<UserUsage>) {
    let reported = cluster.reported_stats(queue, scope).map(|stats| stats.users.as_slice());
    match reported.filter(|users| !users.is_empty()) {
        Some(users) => (users.len(), users.iter().take(most).cloned().collect()),
        None => policy::users(cluster, queue, scope, most),
    }
}

fn ancestor_max(cluster: &Cluster, queue: QueueId, scope: Scope) -> AncestorMax {
    let own = |resource| cluster.own_max(queue, scope, resource);
    let absolute = |resource| own(resource).is_some_and(|(_, max)| max.absolute);
    let held = |resource| cluster.held(queue, scope, resource, absolute(resource));
    AncestorMax {
        queue: cluster.tree.path(queue).clone(),
        partition: cluster.scope_name(scope),
        held: cluster.by_resource(|resource, _| Some(held(resource))),
        max: cluster.limits_by(|resource| Some(own(resource)?.1.amount)),
        configured: cluster.configured_max(queue, scope),
        left: cluster.limits_by(|id| own(id).map(|(step, max)| cluster.left(step, id, max))),
    }
}

fn limit_ranges(cluster: &Cluster, queue: QueueId) -> Vec<LimitRangeRow> {
    let mut bounds: Vec<_> = cluster.admission(queue).bounds.iter().collect();
    bounds.sort_by_key(|bound| (&bound.name, bound.subject, bound.resource.prominence()));
    let rows = bounds.into_iter().map(|bound| LimitRangeRow {
        name: bound.name.clone(),
        subject: bound.subject.noun().into(),
        resource: bound.resource.clone(),
        min: bound.min,
        max: bound.max,
        default_request: bound.default_request,
        default_limit: bound.default_limit,
        max_ratio: bound.max_ratio.map(|thousandths| thousandths as f64 / 1000.0),
    });
    rows.collect()
}

fn settings(cluster: &Cluster, id: QueueId) -> QueueSettings {
    let (queue, account) = (cluster.tree.get(id), cluster.usages.account(id));
    let name = |partition: PartitionId| cluster.partition_name(partition);
    QueueSettings {
        access: queue.access.as_ref().map(|_| cluster.open_partitions(id).map(name).collect()),
        default_partitions: queue.default_partitions.iter().copied().map(name).collect(),
        running_applications: account.running_apps,
        waiting_applications: cluster.apps.count_waiting_in(id),
        max_applications: queue.spec.max_applications,
        max_applications_per_user: queue.spec.policy.max_applications_per_user,
        ordering: queue.ordering,
        default_selector: queue.defaults.selector.clone(),
        default_preferred: policy::preferred(&queue.defaults),
        default_tolerations: queue.defaults.tolerations.iter().map(ToString::to_string).collect(),
        makes_children: queue.spec.policy.template.is_some(),
        preemptible: queue.preemptible,
        closed: queue.spec.policy.closed,
        acl: cluster.acl_of(&queue.spec.path).map(|(_, acl)| acl.clone()),
        automatic: queue.spec.automatic,
        counts_pending: cluster.counts_pending(id, Scope::Cluster),
        notes: queue.spec.notes.clone(),
    }
}
