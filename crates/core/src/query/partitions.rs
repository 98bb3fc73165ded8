//! The size, use and waiting demand of partitions.

use allot_model::report::{PartitionList, PartitionRow};

use crate::prelude::*;

/// The partitions, and the cluster as a whole.
pub fn partitions(cluster: &Cluster, paging: Paging) -> PartitionList {
    let all = cluster.listed_partitions();
    let items = paging.cut(all).map(|&id| row(cluster, Scope::Partition(id))).collect();
    PartitionList { total: all.len() as u64, cluster: row(cluster, Scope::Cluster), items }
}

/// One partition, or the whole cluster for `None`.
pub fn partition(cluster: &Cluster, name: Option<&PartitionName>) -> QueryResult<PartitionRow> {
    Ok(row(cluster, cluster.find_scope(name)?))
}

fn row(cluster: &Cluster, scope: Scope) -> PartitionRow {
    let totals = cluster.nodes.totals_at(scope);
    let usage = cluster.usages.usage(QueueId::ROOT, scope);
    let named = |vector| cluster.catalog.dense(vector);
    PartitionRow {
        name: cluster.scope_name(scope),
        selector: scope.partition().and_then(|id| cluster.partitions.defining_selector(id)),
        shared: scope.partition().is_some_and(|id| cluster.partitions.get(id).shared),
        placing: scope.partition().and_then(|id| super::policy::placement_settings(cluster, id)),
        nodes: totals.nodes(),
        capacity: named(&totals.ready.capacity),
        used: named(&totals.ready.used),
        foreign: named(&totals.ready.foreign),
        reserved: named(&totals.ready.reserved),
        free: named(&totals.ready.free),
        not_ready: cluster.not_ready(totals),
        pending: named(&usage.pending),
        pending_tasks: usage.pending_tasks,
    }
}
