//! Usage from a source that gives sums for nodes and for queues, but not the tasks behind them.

use allot_model::{PartitionName, QueuePath, Resources};

use super::Cluster;
use crate::finding::{Finding, Subject};
use crate::ids::QueueId;
use crate::vector::Vector;

/// Sums that are added to those of the cluster's tasks.
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// The load on nodes.
    pub nodes: Vec<NodeFigures>,
    /// The usage of leaf queues. Their ancestors' follows from it.
    pub queues: Vec<QueueFigures>,
}

/// The load on one node.
#[derive(Clone, Debug, Default)]
pub struct NodeFigures {
    /// The node's name.
    pub name: String,
    /// What the cluster's queues use of it.
    pub used: Resources,
    /// What other schedulers use of it, beside `used`.
    pub foreign: Resources,
    /// Room held on it for work that waits, beside `used`.
    pub reserved: Resources,
}

/// The usage of one queue on one partition.
#[derive(Clone, Debug)]
pub struct QueueFigures {
    /// The queue.
    pub path: QueuePath,
    /// The partition.
    pub partition: PartitionName,
    /// What it uses.
    pub used: Resources,
    /// The part of `used` that it borrows.
    pub borrowed: Resources,
    /// Room held for it, beside `used`.
    pub reserved: Resources,
    /// What it waits for.
    pub pending: Resources,
}

impl Cluster {
    /// Adds usage that has no tasks, all or none. If any queue's usage comes this way, which queue
    /// uses which node is unknown, and reports say so.
    pub fn add_figures(&mut self, figures: &Figures) -> Result<(), Vec<Finding>> {
        self.transact(|cluster, faults| {
            for node in &figures.nodes {
                if let Err(fault) = cluster.add_node_figures(node) {
                    faults.push(Subject::Node(node.name.clone()).finding(fault));
                }
            }
            for queue in &figures.queues {
                if let Err(fault) = cluster.add_queue_figures(queue) {
                    faults.push(Subject::Queue(queue.path.clone()).finding(fault));
                }
            }
            cluster.refresh_limits();
        })
    }

    fn add_node_figures(&mut self, figures: &NodeFigures) -> Result<(), String> {
        let node = self.nodes.id(&figures.name).ok_or("has figures but does not exist")?;
        let [used, foreign, reserved] =
            self.vectors([&figures.used, &figures.foreign, &figures.reserved])?;
        self.itemised &= used.is_zero();
        self.nodes.change_load(node, |totals| {
            totals.used.add(&used);
            totals.used.add(&foreign);
            totals.foreign.add(&foreign);
            totals.reserved.add(&reserved);
        });
        Ok(())
    }

    fn add_queue_figures(&mut self, figures: &QueueFigures) -> Result<(), String> {
        let queue = self.tree.id(&figures.path).ok_or("has figures but does not exist")?;
        let partition = self
            .partitions
            .id(&figures.partition)
            .ok_or_else(|| self.partitions.unknown(&figures.partition))?;
        let [used, borrowed, reserved, pending] =
            self.vectors([&figures.used, &figures.borrowed, &figures.reserved, &figures.pending])?;
        if borrowed.iter().any(|(resource, amount)| amount > used.get(resource)) {
            return Err("borrows more than it uses".into());
        }
        self.itemised &= used.is_zero();
        self.ledger.post(&self.tree, queue, &[partition], |usage| {
            usage.used.add(&used);
            usage.borrowed.add(&borrowed);
            usage.reserved.add(&reserved);
            usage.pending.add(&pending);
        });
        self.ledger
            .post(&self.tree, QueueId::ROOT, &[partition], |usage| usage.preferred.add(&pending));
        Ok(())
    }

    fn vectors<const N: usize>(&mut self, all: [&Resources; N]) -> Result<[Vector; N], String> {
        self.learn_resources(
            all.iter().flat_map(|resources| resources.iter().map(|(name, _)| name)),
        )?;
        Ok(all.map(|resources| self.catalog.vector(resources)))
    }
}
