//! The scheduler's settings and state, as parts of other reports.

use std::cmp::Reverse;

use allot_model::Limit;
use allot_model::owner::UserUsage;
use allot_model::policy::UserLimitPolicy;
use allot_model::report::{
    GuaranteeUsage, PlacementSettings, PreferredTerm, ReservationRow, SharingLimits,
};

use crate::prelude::*;
use crate::state::ratio::{millionths, percentage};

const MAX_RESERVATIONS: usize = 50;

pub(super) fn placement_settings(
    cluster: &Cluster,
    partition: PartitionId,
) -> Option<PlacementSettings> {
    let policy = cluster.partitions.policy_of(partition);
    cluster.tree.owner.semantics.is_native.then(|| PlacementSettings {
        packing: policy.packing,
        spare_accelerators: policy.spare_accelerators,
        reserve_after_seconds: policy.reserve_after.map(|delay| delay.as_secs()),
        preempt_after_seconds: policy.preempt_after.map(|delay| delay.as_secs()),
    })
}

pub(crate) fn preferred(constraints: &Constraints) -> Vec<PreferredTerm> {
    let all = constraints.preferred.iter();
    all.map(|each| PreferredTerm { selector: each.selector.clone(), weight: each.weight }).collect()
}

/// The reservations of `apps` on the nodes that are `wanted`.
pub(super) fn reservations(
    cluster: &Cluster,
    apps: impl IntoIterator<Item = AppId>,
    wanted: impl Fn(NodeId) -> bool,
) -> Vec<ReservationRow> {
    let held = apps
        .into_iter()
        .flat_map(|id| cluster.reserved_by_node(id).into_iter().map(move |held| (id, held)));
    let rows = held.filter(|(_, (node, _))| wanted(*node)).filter_map(|(id, (node, amounts))| {
        let app = cluster.apps.get(id)?;
        Some(ReservationRow {
            app: app.meta.id.to_string(),
            queue: app.meta.path.clone(),
            node: cluster.nodes.name(node)?.into(),
            resources: cluster.catalog.sparse(&amounts),
            age_seconds: cluster.now_or_zero().since(app.reservation.as_ref()?.made) / 1000,
        })
    });
    rows.take(MAX_RESERVATIONS).collect()
}

pub(super) fn queue_reservations(
    cluster: &Cluster,
    queue: QueueId,
    scope: Scope,
) -> Vec<ReservationRow> {
    let apps = cluster.apps.by_queue.get(&queue).map(|apps| apps & &*cluster.apps.reserving);
    let in_scope =
        |node| scope == Scope::Cluster || scope.partition() == cluster.nodes.partition_of(node);
    reservations(cluster, apps.into_iter().flatten().map(AppId), in_scope)
}

pub(super) fn guarantee_usage(
    cluster: &Cluster,
    queue: QueueId,
    scope: Scope,
) -> Option<GuaranteeUsage> {
    let scope =
        scope.partition().map_or(scope, |partition| cluster.guarantee_scope(queue, partition));
    let guarantee = cluster.guarantee_at(queue, scope);
    let usage = cluster.usages.usage(queue, scope);
    let resource = guarantee.map(|guarantee| guarantee.share(usage).1);
    (cluster.tree.owner.semantics.is_native && queue != QueueId::ROOT).then(|| GuaranteeUsage {
        share: guarantee
            .zip(resource)
            .and_then(|(guarantee, id)| percentage(usage.own(id), guarantee.amounts.get(id))),
        resource: resource.map(|resource| cluster.catalog.name(resource).clone()),
        partition: cluster.scope_name(scope),
        below_guarantee: guarantee
            .is_some_and(|guarantee| guarantee.is_unmet(|resource| usage.own(resource))),
    })
}

pub(super) fn sharing(cluster: &Cluster, queue: QueueId, scope: Scope) -> SharingLimits {
    let setting = |pick: fn(&UserLimitPolicy) -> Option<Factor>| match scope {
        Scope::Partition(partition) => cluster.relative_limit(queue, partition, pick),
        Scope::Cluster => Some((scope, pick(cluster.tree.get(queue).sharing(scope)?)?)),
    };
    let number = |(_, factor): (Scope, Factor)| factor.millionths() as f64 / Factor::ONE as f64;
    let factor = setting(|sharing| sharing.user_factor);
    let share = setting(|sharing| sharing.driver_share);
    // Amounts are shown only at the scope where they apply: elsewhere they would not match usage.
    let binds_here = |&(at, _): &(Scope, Factor)| at == scope && is_binding(cluster, queue, scope);
    let user_max = |resource| {
        let own = cluster.tree.get(queue).sharing(scope);
        let fixed = own.and_then(|sharing| sharing.user_max.listed(cluster.catalog.name(resource)));
        let limit = factor.filter(binds_here).into_iter();
        let by_factor = limit.flat_map(|limit| cluster.factor_max(queue, limit));
        let by_factor = by_factor.filter(|&(id, _)| id == resource).map(|(_, most)| most);
        fixed.into_iter().chain(by_factor).min()
    };
    let driver_max = |id| Some(cluster.driver_max(queue, share.filter(binds_here)?, id));
    SharingLimits {
        user_max: cluster.by_resource(|id, _| user_max(id)),
        minimum_user_percent: setting(|sharing| sharing.minimum_user_percent).map(number),
        user_factor: factor.map(number),
        driver_share: share.map(number),
        driver_max: cluster.by_resource(|id, _| driver_max(id)),
        drivers: cluster.catalog.sparse(&cluster.usages.usage(queue, scope).drivers),
    }
}

/// A limit relative to a guarantee applies across the cluster only if the queue has a partition
/// with no guarantee of its own.
fn is_binding(cluster: &Cluster, queue: QueueId, scope: Scope) -> bool {
    scope != Scope::Cluster
        || cluster.open_partitions(queue).any(|id| cluster.guarantee_scope(queue, id) == scope)
}

/// In a queue with user limits: how many users have work at `scope`, and the `most` largest.
pub(super) fn users(
    cluster: &Cluster,
    queue: QueueId,
    scope: Scope,
    most: usize,
) -> (usize, Vec<UserUsage>) {
    let capacity = cluster.nodes.capacity(scope);
    let accounts = cluster.usages.account(queue).users.iter();
    let mut accounts: Vec<_> =
        accounts.filter(|(_, account)| !account.usage(scope).is_idle()).collect();
    accounts.sort_by_cached_key(|(_, account)| {
        let used = account.usage(scope).used.iter();
        Reverse(used.map(|(resource, used)| millionths(used, capacity.get(resource))).max())
    });
    let max = sharing(cluster, queue, scope).user_max;
    let max_applications = cluster.tree.get(queue).spec.policy.max_applications_per_user;
    let rows = accounts.iter().take(most).map(|(name, account)| UserUsage {
        name: name.to_string(),
        used: Some(cluster.catalog.dense(&account.usage(scope).used)),
        max: max.iter().map(|(name, most)| (name.clone(), Limit::AtMost(most))).collect(),
        running_applications: Some(account.running_apps),
        max_applications: max_applications.map(u64::from),
        ..UserUsage::default()
    });
    (accounts.len(), rows.collect())
}
