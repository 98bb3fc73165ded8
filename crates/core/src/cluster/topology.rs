//! Nodes join, change and leave. Usage follows its node, and percentages follow the capacity.

use std::collections::HashSet;
use std::sync::Arc;

use allot_model::spec::NodeSpec;

use super::books::Outcome;
use super::{Cluster, check_name};
use crate::finding::{Finding, Subject};
use crate::ids::{PartitionId, TaskId};
use crate::vector::Sign;

impl Cluster {
    /// Adds nodes, or replaces those of the same names, which keep their tasks. All or none.
    pub fn put_nodes(&mut self, nodes: Vec<NodeSpec>) -> Result<(), Vec<Finding>> {
        self.transact(|cluster, faults| cluster.add_nodes(nodes, faults))
    }

    /// Removes a node; its tasks wait again. False if there is none of that name.
    pub fn remove_node(&mut self, name: &str) -> bool {
        let Some(id) = self.nodes.id(name) else { return false };
        for task in self.tasks_on(name) {
            self.stop_task(task, Outcome::WaitsAgain);
        }
        self.nodes.remove(id);
        self.settle_topology();
        self.changed();
        true
    }

    pub(super) fn add_nodes(&mut self, nodes: Vec<NodeSpec>, faults: &mut Vec<Finding>) {
        let (sorted, partitions) = (self.nodes.in_name_order().len(), self.partitions.clone());
        let mut seen = HashSet::new();
        for node in nodes {
            let repeated = self.nodes.id(&node.name).is_some_and(|id| seen.contains(&id));
            let name = node.name.clone();
            let outcome = if repeated {
                Err(Subject::Node(name.clone()).finding("is given twice"))
            } else {
                self.add_node(node)
            };
            seen.extend(self.nodes.id(&name));
            if let Err(fault) = outcome {
                // A fault of the cluster's would be found again at each further node.
                if fault.subject != Subject::Cluster
                    || faults.iter().all(|known| known.subject != Subject::Cluster)
                {
                    faults.push(fault);
                }
            }
        }
        self.nodes.sort(sorted);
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
        home.or_else(|novelty| Arc::make_mut(&mut self.partitions).learn(novelty))
            .map_err(|fault| Subject::Cluster.finding(fault))
    }

    fn tasks_on(&self, name: &str) -> Vec<TaskId> {
        self.nodes
            .id(name)
            .and_then(|id| self.nodes.get(id))
            .map(|node| node.tasks.clone())
            .unwrap_or_default()
    }

    fn settle_topology(&mut self) {
        self.refresh_limits();
        self.backlog.wake_all(&self.apps.pending);
    }
}
