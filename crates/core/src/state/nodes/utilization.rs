//! The values by which nodes are sorted and drawn, kept in columns beside the nodes' records.
//!
//! Invariant: each is what its node's record gives. A query that must weigh every node reads them
//! here, many times faster than it could follow a pointer to each record.

use super::column::NodeColumn;
use crate::prelude::*;
use crate::state::ratio::{percent, share};

/// How full one node is of one resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ResourceUse {
    pub free: Amount,
    /// The part in use; 1 is all.
    pub share: f64,
    pub percent: u8,
    pub ready: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Utilization {
    resources: Arc<Vec<NodeColumn<Option<ResourceUse>>>>,
    tasks: NodeColumn<u32>,
}

impl Utilization {
    /// `None` if the node has none of the resource.
    pub fn of(&self, node: NodeId, resource: ResourceId) -> Option<ResourceUse> {
        self.resources.get(resource.index())?.get(node)
    }

    pub fn free(&self, node: NodeId, resource: ResourceId) -> Amount {
        self.of(node, resource).map_or(0, |usage| usage.free)
    }

    pub fn tasks(&self, node: NodeId) -> u32 {
        self.tasks.get(node)
    }

    pub fn has_room(&self, node: NodeId, demand: &Amounts) -> bool {
        demand.iter().all(|(resource, needed)| {
            self.of(node, resource).is_some_and(|usage| needed <= usage.free)
        })
    }

    /// Copies the usage of `node` into the columns, and returns its dominant share in use.
    pub(super) fn update(&mut self, id: NodeId, node: &Node) -> f64 {
        let mut load: f64 = 0.0;
        let (totals, columns) = (&node.sums.totals, Arc::make_mut(&mut self.resources));
        for (resource, capacity) in totals.capacity.iter() {
            if columns.len() <= resource.index() {
                columns.resize_with(resource.index() + 1, NodeColumn::default);
            }
            let used = totals.used.get(resource);
            let usage = ResourceUse {
                free: totals.free.get(resource),
                share: share(used, capacity),
                percent: percent(used, capacity),
                ready: node.sums.state == NodeState::Ready,
            };
            load = load.max(usage.share);
            columns[resource.index()].set(id, Some(usage));
        }
        self.tasks.set(id, node.task_count().try_into().unwrap_or(u32::MAX));
        load
    }

    /// Forgets which resources a node had.
    pub(super) fn clear(&mut self, id: NodeId) {
        Arc::make_mut(&mut self.resources).iter_mut().for_each(|column| column.set(id, None));
    }
}
