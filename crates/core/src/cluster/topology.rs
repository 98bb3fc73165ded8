//! Nodes join, change and leave. Usage follows its node, and percentages follow the capacity.

use std::collections::HashSet;
use std::sync::Arc;

use allot_model::spec::NodeSpec;

use super::books::Outcome;
use super::{Cluster, check_name};
use crate::finding::{Finding, Subject};
use crate::ids::{PartitionId, TaskId};
use crate::partitions::Home;
use crate::vector::Sign;

impl Cluster {
    /// Adds nodes, or replaces those of the same names, which keep their tasks. All or none.
    pub fn put_nodes(&mut self, nodes: Vec<NodeSpec>) -> Result<(), Vec<Finding>> {
        self.transact(|cluster, faults| cluster.add_nodes(nodes, faults))
    }

    /// Removes a node; its tasks wait again, and a gang that loses one waits again whole. False if
    /// there is no node of that name.
    pub fn remove_node(&mut self, name: &str) -> bool {
        let Some(id) = self.nodes.id(name) else { return false };
        for task in self.tasks_on(name) {
            if self.apps.get(task.app).is_some_and(|app| app.head.gang) {
                self.stop_all(task.app, Outcome::WaitsAgain);
            } else {
                self.stop_task(task, Outcome::WaitsAgain);
            }
        }
        self.nodes.remove(id);
        self.settle_topology();
        self.changed();
        true
    }

    pub(super) fn add_nodes(&mut self, mut nodes: Vec<NodeSpec>, faults: &mut Vec<Finding>) {
        // A node may be assigned to a partition that another node's label makes.
        nodes.sort_by_key(|node| node.partition.is_some());
        let (partitions, mut seen) = (self.partitions.clone(), HashSet::new());
        let mut cluster_faulted = false;
        for node in nodes {
            let outcome = if seen.insert(node.name.clone()) {
                self.add_node(node)
            } else {
                Err(Subject::Node(node.name).finding("is given twice"))
            };
            let Err(fault) = outcome else { continue };
            // A fault of the cluster's would be found again at each further node.
            if fault.subject != Subject::Cluster || !std::mem::replace(&mut cluster_faulted, true) {
                faults.push(fault);
            }
        }
        self.nodes.sort();
        if !Arc::ptr_eq(&partitions, &self.partitions) {
            self.rebook_pending();
        }
        self.settle_topology();
    }

    fn add_node(&mut self, node: NodeSpec) -> Result<(), Finding> {
        let subject = || Subject::Node(node.name.clone());
        check_name(&node.name, subject)?;
        let partition = self.partition_for(&node)?;
        self.learn_resources(node.resources.iter().map(|(name, _)| name))
            .map_err(|fault| subject().finding(fault))?;

        let tasks = self.tasks_on(&node.name);
        let capacity = self.catalog.vector(&node.resources);
        tasks.iter().for_each(|&task| self.book_running(Sign::Remove, task));
        self.nodes.put(node, capacity, partition);
        tasks.iter().for_each(|&task| self.book_running(Sign::Add, task));
        Ok(())
    }

    fn partition_for(&mut self, node: &NodeSpec) -> Result<PartitionId, Finding> {
        let home = self
            .partitions
            .home_of(node)
            .map_err(|fault| Subject::Node(node.name.clone()).finding(fault))?;
        match home {
            Home::Known(id) => Ok(id),
            Home::New(novelty) => Arc::make_mut(&mut self.partitions)
                .learn(novelty)
                .map_err(|fault| Subject::Cluster.finding(fault)),
        }
    }

    pub(super) fn tasks_on(&self, name: &str) -> Vec<TaskId> {
        self.nodes
            .id(name)
            .and_then(|id| self.nodes.get(id))
            .map(|node| node.tasks.clone())
            .unwrap_or_default()
    }

    pub(super) fn settle_topology(&mut self) {
        self.refresh_limits();
        self.backlog.wake_all(&self.apps.pending);
    }
}
