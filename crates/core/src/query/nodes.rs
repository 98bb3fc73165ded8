//! Lists of nodes, and one node.

use std::cell::OnceCell;
use std::cmp::Reverse;

use allot_model::admin::host_of;
use allot_model::query::{NodeFilter, NodeOrder};
use allot_model::report::{
    NodeDetail, NodeList, NodeRow, OverrideList, OverrideRow, QueueUse, TaskList,
};

use super::node_order::first_in_order;
use super::node_room::SetTotals;
use super::subset_usage::QueueSubtree;
use crate::prelude::*;

/// The nodes that pass `filter`, with totals for all of them.
pub fn nodes(
    cluster: &Cluster,
    filter: &NodeFilter,
    order: &NodeOrder,
    paging: Paging,
) -> QueryResult<NodeList> {
    let set = cluster.select(filter)?;
    // Of nodes that are not listed, only the partition is known, and that they are ready.
    let takes_unlisted = |id| {
        let partition = Some(cluster.partition_name(id));
        let widest = NodeFilter {
            partition: filter.partition.as_ref().and(partition),
            state: filter.state.and(Some(NodeState::Ready)),
            ..NodeFilter::default()
        };
        *filter == widest
    };
    let (queue, mut queue_used) =
        (QueueSubtree::of(cluster, filter.queue.as_ref())?, Amounts::default());
    let of_queue = |sign, sums: &NodeAggregate| {
        if filter.queue.is_some() && sums.state == NodeState::Ready {
            queue_used.apply(sign, &queue.used_on(sums));
        }
    };
    let SetTotals { totals, maybe_reserved } = cluster.totals_of(&set, takes_unlisted, of_queue);
    let ids = paging.cut(first_in_order(cluster, &set, order, &queue, paging.end())?);
    let item = |node: &Node| NodeRow {
        queue_used: filter
            .queue
            .as_ref()
            .map(|_| cluster.catalog.sparse(&queue.used_on(&node.sums))),
        ..row(cluster, node)
    };
    Ok(NodeList {
        total: set.len(),
        capacity: cluster.catalog.dense(&totals.ready.capacity),
        used: cluster.catalog.dense(&totals.ready.used),
        free: cluster.catalog.dense(&totals.ready.free),
        reserved: cluster.catalog.dense(&totals.ready.reserved),
        maybe_reserved: cluster.catalog.sparse(&maybe_reserved),
        not_ready: cluster.not_ready(&totals),
        queue_used: filter.queue.as_ref().map(|_| cluster.catalog.sparse(&queue_used)),
        items: ids.filter_map(|id| cluster.nodes.get(id)).map(item).collect(),
    })
}

/// The resources that matter most on the nodes that pass `filter`. If most of them have GPUs, those
/// are every kind of GPU, the commonest first, and then every kind of slice. Otherwise it is the most
/// prominent resource that any has.
pub fn scarce_resources(cluster: &Cluster, filter: &NodeFilter) -> QueryResult<Vec<ResourceName>> {
    let set = cluster.select(filter)?;
    let mut present: Vec<_> = (cluster.nodes.by_resource.iter())
        .map(|(&id, nodes)| (cluster.catalog.name(id), nodes & &set))
        .filter(|(_, nodes)| !nodes.is_empty())
        .collect();
    present.sort_by_key(|(name, nodes)| (name.prominence(), Reverse(nodes.len())));
    let gpus: Vec<_> =
        present.iter().filter(|(name, _)| name.is_gpu() || name.is_gpu_slice()).collect();
    let with_gpus = gpus.iter().fold(RoaringBitmap::new(), |all, (_, nodes)| all | nodes);
    let scarce =
        if 2 * with_gpus.len() > set.len() { gpus } else { present.iter().take(1).collect() };
    Ok(scarce.into_iter().map(|(name, _)| ResourceName::clone(name)).collect())
}

/// The first `most` of the queues that use `resource` on the nodes that pass `filter`, and how many
/// there are. `None` if the source does not say.
pub fn holders(
    cluster: &Cluster,
    filter: &NodeFilter,
    resource: &ResourceName,
    most: usize,
) -> QueryResult<(Option<Vec<QueueUse>>, u64)> {
    let (resource, mut allocations) = (cluster.find_resource(resource)?, Allocations::default());
    let set = cluster.select(filter)?;
    cluster.nodes.visit(&set, |sign, sums| allocations.apply_all(sign, &sums.queues));
    Ok(cluster.top_queues(&allocations, &Amounts::default(), Some(resource), most))
}

/// One node, with a page of its tasks.
pub fn node(cluster: &Cluster, name: &str, tasks: Paging) -> QueryResult<NodeDetail> {
    let (id, node) = cluster.find_node(name)?;
    let holder = cluster.nodes.holders.get(&id).copied();
    let partition_reason = match node.info.assigned {
        true => "assigned to it".into(),
        false => cluster.partitions.reason(node.sums.partition, &cluster.describe_node(node)),
    };
    let items =
        tasks.cut(&node.tasks).filter_map(|&task| super::apps::task_row(cluster, task)).collect();
    Ok(NodeDetail {
        node: row(cluster, node),
        partition_reason,
        queues: cluster
            .top_queues(&node.sums.queues, &node.sums.totals.capacity, None, usize::MAX)
            .0,
        reservation: super::policy::reservations(cluster, holder, |node| node == id).pop(),
        tasks: TaskList { total: node.tasks.len() as u64, items },
        admin: cluster.overridden(name),
    })
}

/// The part of a node's free room that may be reserved, if the source does not say on which node a
/// reservation is.
pub fn maybe_reserved_on(cluster: &Cluster, name: &str) -> QueryResult<Resources> {
    let (_, node) = cluster.find_node(name)?;
    Ok(cluster.catalog.sparse(&cluster.node_totals(node).1))
}

/// What admins have set on nodes and hosts, whether or not those have registered.
pub fn overrides(cluster: &Cluster, paging: Paging) -> OverrideList {
    let hosts = OnceCell::<HashSet<_>>::new();
    let is_host = |name| {
        let all = || cluster.node_names(&Selector::default()).filter_map(host_of).collect();
        hosts.get_or_init(all).contains(name)
    };
    let rows = paging.cut(cluster.overrides_from("")).map(|(name, set)| OverrideRow {
        name: name.into(),
        registered: cluster.has_node(name) || is_host(name),
        set: set.clone(),
    });
    OverrideList { total: cluster.overrides.set.len() as u64, items: rows.collect() }
}

fn row(cluster: &Cluster, node: &Node) -> NodeRow {
    let (info, (totals, _)) = (&node.info, cluster.node_totals(node));
    // Lists every resource that the node has, so that an idle one reads 0 and is not left out.
    let listed = |vector: &Amounts| -> Resources {
        let mut amounts: Resources =
            info.resources.iter().map(|(name, _)| (name.clone(), 0)).collect();
        amounts.add(&cluster.catalog.sparse(vector));
        amounts
    };
    NodeRow {
        name: info.name.to_string(),
        partition: cluster.partition_name(node.sums.partition),
        state: node.sums.state,
        labels: info.labels.iter().map(|(key, value)| (key.clone(), value.0.to_string())).collect(),
        taints: info.taints.clone(),
        capacity: info.resources.clone(),
        used: listed(&totals.used),
        foreign: cluster.catalog.sparse(&totals.foreign),
        reserved: cluster.catalog.sparse(&totals.reserved),
        free: listed(&totals.free),
        tasks: node.task_count(),
        queue_used: None,
    }
}
