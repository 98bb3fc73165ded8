//! Lists of nodes, and one node.

use allot_model::query::{NodeFilter, NodeOrder, NodeSortKey, QueryError, Window};
use allot_model::report::{NodeDetail, NodeList, NodeRow, TaskList};
use allot_model::{NodeState, Resources};
use roaring::RoaringBitmap;

use super::not_found;
use crate::Cluster;
use crate::ids::NodeId;
use crate::nodes::{Node, Pool, Totals};
use crate::vector::{Sign, Vector};

/// The nodes that pass `filter`, with totals for all of them.
pub fn nodes(
    cluster: &Cluster,
    filter: &NodeFilter,
    order: &NodeOrder,
    window: Window,
) -> Result<NodeList, QueryError> {
    let set = cluster.select(filter)?;
    let mut pool = Pool::default();
    cluster.nodes.visit(&set, |block| pool.apply(Sign::Add, block.state, &block.totals));
    let ids = window.cut(first_in_order(cluster, &set, order, window.end())?);
    Ok(NodeList {
        total: set.len(),
        capacity: cluster.catalog.dense(&pool.ready.capacity),
        used: cluster.catalog.dense(&pool.ready.used),
        free: cluster.catalog.dense(&pool.ready.free),
        not_ready: cluster.not_ready(&pool),
        items: ids.filter_map(|id| cluster.nodes.get(id)).map(|node| row(cluster, node)).collect(),
    })
}

/// One node, with the wanted part of its tasks.
pub fn node(cluster: &Cluster, name: &str, tasks: Window) -> Result<NodeDetail, QueryError> {
    let known = cluster.nodes.each(cluster.nodes.all()).map(|(_, node)| &*node.facts.name);
    let node = cluster
        .nodes
        .id(name)
        .and_then(|id| cluster.nodes.get(id))
        .ok_or_else(|| not_found("node", name, known))?;
    let partition = cluster.partitions.get(node.block.partition);
    let partition_reason = match (&partition.selector, cluster.partitions.by_label()) {
        _ if node.facts.assigned => "assigned to it".into(),
        (Some(selector), _) => format!("matches {selector}"),
        (None, Some(key)) if partition.value.is_some() => format!("by its value of {key}"),
        (None, Some(key)) => format!("has no label {key}"),
        (None, None) => "no other partition claims it".into(),
    };
    let items =
        tasks.cut(&node.tasks).filter_map(|&task| super::apps::task_row(cluster, task)).collect();
    Ok(NodeDetail {
        node: row(cluster, node),
        partition_reason,
        queues: cluster.top_queues(&node.block.queues, &node.block.totals.capacity),
        tasks: TaskList { total: node.tasks.len() as u64, items },
    })
}

fn row(cluster: &Cluster, node: &Node) -> NodeRow {
    let (facts, totals) = (&node.facts, &node.block.totals);
    // Beside every resource that the node lists, so that idle reads 0 and absent stays absent.
    let listed = |vector: &Vector| -> Resources {
        let mut amounts: Resources =
            facts.resources.iter().map(|(name, _)| (name.clone(), 0)).collect();
        amounts.add(&cluster.catalog.sparse(vector));
        amounts
    };
    NodeRow {
        name: facts.name.to_string(),
        partition: cluster.partitions.get(node.block.partition).name.clone(),
        state: node.block.state,
        labels: facts
            .labels
            .iter()
            .map(|(key, value)| (key.clone(), value.0.to_string()))
            .collect(),
        taints: facts.taints.clone(),
        capacity: facts.resources.clone(),
        used: listed(&totals.used),
        foreign: cluster.catalog.sparse(&totals.foreign),
        reserved: cluster.catalog.sparse(&totals.reserved),
        free: listed(&totals.free),
        tasks: node.tasks.len() as u64,
    }
}

/// The first `count` nodes of `set` in `order`.
fn first_in_order(
    cluster: &Cluster,
    set: &RoaringBitmap,
    order: &NodeOrder,
    count: usize,
) -> Result<Vec<NodeId>, QueryError> {
    let nodes = &cluster.nodes;
    let by_name = nodes.in_name_order().iter().copied();
    let measure = |resource, measure: fn(&Totals, _) -> u128| {
        let known = cluster.catalog.iter().map(|(_, name)| name.as_str());
        let resource = cluster
            .catalog
            .id(resource)
            .ok_or_else(|| not_found("resource", resource.as_str(), known))?;
        let rank = |(id, node): (NodeId, &Node)| {
            let totals = &node.block.totals;
            (id, (totals.capacity.get(resource) > 0).then(|| measure(totals, resource)))
        };
        Ok::<_, QueryError>(nodes.each(set).map(rank).collect())
    };
    let grouped = |groups: Vec<&RoaringBitmap>| {
        let ranked = groups
            .into_iter()
            .zip(0..)
            .flat_map(|(group, rank)| group.iter().map(move |id| (id, rank)));
        let mut ranks: Vec<_> = ranked
            .filter(|&(id, _)| set.contains(id))
            .map(|(id, rank)| (NodeId(id), Some(rank)))
            .collect();
        if let NodeSortKey::Label(key) = &order.key {
            let unlabelled =
                nodes.labels.key(key).map_or_else(|| set.clone(), |index| set - &index.nodes);
            ranks.extend(unlabelled.iter().map(|id| (NodeId(id), None)));
        }
        ranks
    };
    let ranks: Vec<(NodeId, Option<u128>)> = match &order.key {
        NodeSortKey::Name if order.descending => {
            return Ok(by_name.rev().filter(|id| set.contains(id.0)).take(count).collect());
        }
        NodeSortKey::Name => {
            return Ok(by_name.filter(|id| set.contains(id.0)).take(count).collect());
        }
        NodeSortKey::Partition => grouped(
            cluster
                .partitions
                .in_order()
                .iter()
                .filter_map(|id| nodes.by_partition.get(id))
                .collect(),
        ),
        NodeSortKey::State => {
            grouped(NodeState::ALL.iter().filter_map(|state| nodes.by_state.get(state)).collect())
        }
        NodeSortKey::Label(key) => {
            grouped(cluster.find_key(key)?.values.iter().map(|(_, nodes)| nodes).collect())
        }
        NodeSortKey::Tasks => {
            nodes.each(set).map(|(id, node)| (id, Some(node.tasks.len() as u128))).collect()
        }
        NodeSortKey::Free(resource) => {
            measure(resource, |totals, resource| totals.free.get(resource))?
        }
        NodeSortKey::Used(resource) => measure(resource, |totals, resource| {
            // The bits of a non-negative float sort as the float does.
            (super::heat::share(totals.used.get(resource), totals.capacity.get(resource)))
                .to_bits()
                .into()
        })?,
    };
    Ok(least(ranks, nodes.in_name_order(), order.descending, count))
}

/// The `count` first by rank, then by name. Those with no rank come last in either direction.
fn least(
    ranks: Vec<(NodeId, Option<u128>)>,
    by_name: &[NodeId],
    descending: bool,
    count: usize,
) -> Vec<NodeId> {
    let mut place = vec![0_u32; by_name.iter().map(|id| id.index() + 1).max().unwrap_or(0)];
    by_name.iter().zip(0..).for_each(|(id, index)| place[id.index()] = index);
    // A heap of the best so far: most nodes lose to its worst at one comparison.
    let mut best = std::collections::BinaryHeap::new();
    for (id, rank) in ranks {
        let rank =
            rank.map_or(u128::MAX, |rank| if descending { u128::MAX - 1 - rank } else { rank });
        let key = (rank, place[id.index()]);
        if best.len() < count {
            best.push(key);
        } else if let Some(mut worst) = best.peek_mut().filter(|worst| key < **worst) {
            *worst = key;
        }
    }
    best.into_sorted_vec().into_iter().map(|(_, place)| by_name[place as usize]).collect()
}
