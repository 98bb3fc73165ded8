//! Finds the first page of nodes in a given sort order, without sorting them all.
//!
//! Ties go by name. Nodes that lack the sort key come last in either direction.

use std::collections::BinaryHeap;

use allot_model::query::{NodeOrder, NodeSortKey};

use super::subset_usage::QueueSubtree;
use crate::prelude::*;

/// The first `count` nodes of `set` in `order`. `queue` is the one that the filter names.
pub(super) fn first_in_order(
    cluster: &Cluster,
    set: &RoaringBitmap,
    order: &NodeOrder,
    queue: &QueueSubtree,
    count: usize,
) -> QueryResult<Vec<NodeId>> {
    let nodes = &cluster.nodes;
    let sorter = NodeSorter { cluster, set, descending: order.descending, count };
    Ok(match &order.key {
        NodeSortKey::Name => sorter.by_name(set, order.descending, count),
        NodeSortKey::Partition => {
            let partitions = cluster.partitions.in_order().iter();
            sorter.by_group(partitions.filter_map(|id| nodes.by_partition.get(id)))
        }
        NodeSortKey::State => {
            sorter.by_group(NodeState::ALL.iter().filter_map(|state| nodes.by_state.get(state)))
        }
        NodeSortKey::Label(key) => {
            let index = cluster.find_key(key)?;
            let mut first = sorter.by_group(index.occurrences(set).map(|value| value.nodes));
            first.extend(sorter.by_name(&(set - &index.nodes), false, count - first.len()));
            first
        }
        NodeSortKey::Tasks => sorter.by_measure(|node| Some(nodes.utilization.tasks(node).into())),
        NodeSortKey::Free(resource) => sorter.by_utilization(resource, |usage| usage.free)?,
        NodeSortKey::Queue(resource) => {
            let resource = cluster.find_resource(resource)?;
            sorter.by_measure(|node| Some(queue.used_on(&nodes.get(node)?.sums).get(resource)))
        }
        // The bits of a non-negative float sort as the float does.
        NodeSortKey::Used(resource) => {
            sorter.by_utilization(resource, |usage| usage.share.to_bits().into())?
        }
    })
}

struct NodeSorter<'a> {
    cluster: &'a Cluster,
    set: &'a RoaringBitmap,
    descending: bool,
    count: usize,
}

impl NodeSorter<'_> {
    fn by_name(&self, set: &RoaringBitmap, descending: bool, count: usize) -> Vec<NodeId> {
        let place = |node| self.cluster.nodes.order.place(NodeId(node));
        let keys =
            set.iter().map(|node| (if descending { !place(node) } else { place(node) }, node));
        least(keys, count).map(|(_, node)| NodeId(node)).collect()
    }

    /// The first nodes of `groups`, which must be in ascending order. Within a group, by name.
    fn by_group<'g>(
        &self,
        mut groups: impl DoubleEndedIterator<Item = &'g RoaringBitmap>,
    ) -> Vec<NodeId> {
        let mut first = Vec::new();
        while first.len() < self.count {
            let next = if self.descending { groups.next_back() } else { groups.next() };
            let Some(group) = next else { break };
            first.extend(self.by_name(&(group & self.set), false, self.count - first.len()));
        }
        first
    }

    fn by_utilization(
        &self,
        resource: &ResourceName,
        measure: impl Fn(ResourceUse) -> u128,
    ) -> QueryResult<Vec<NodeId>> {
        let resource = self.cluster.find_resource(resource)?;
        Ok(self.by_measure(|node| self.cluster.nodes.utilization.of(node, resource).map(&measure)))
    }

    fn by_measure(&self, measure: impl Fn(NodeId) -> Option<u128>) -> Vec<NodeId> {
        let keys = self.set.iter().map(NodeId).map(|node| {
            let rank = measure(node).map(|rank| if self.descending { !rank } else { rank });
            (rank.is_none(), rank.unwrap_or(0), self.cluster.nodes.order.place(node), node)
        });
        least(keys, self.count).map(|(.., node)| node).collect()
    }
}

/// The `count` least of `keys`, in order.
pub(super) fn least<K: Ord>(
    mut keys: impl Iterator<Item = K>,
    count: usize,
) -> std::vec::IntoIter<K> {
    // A max-heap of the least keys so far: most keys are rejected by one comparison with its top.
    let mut best: BinaryHeap<K> = keys.by_ref().take(count).collect();
    keys.for_each(|key| {
        if best.peek().is_some_and(|worst| key < *worst) {
            best.pop();
            best.push(key);
        }
    });
    best.into_sorted_vec().into_iter()
}
