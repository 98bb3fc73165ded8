//! Updates the cache's nodes, and the configuration that sorts them into partitions.
//!
//! Invariant: a node whose partition label names no partition goes where its other labels put it,
//! and a node that the core rejects gets no pod. Both are reported in a note.

use std::sync::Arc;

use allot_core::{Cluster, SpecIssue, join_messages, query};
use allot_kube::workloads::QueueResolver;
use allot_model::format::{count, excerpt};
use allot_model::query::Paging;
use allot_model::selector::{Operator, Requirement};
use allot_model::spec::{Config, NodeSpec};
use allot_model::{NodeState, PartitionName, Selector};

use super::Cache;
use crate::partition_label;

impl Cache {
    pub fn update_nodes(&mut self, changes: Vec<(Arc<str>, Option<NodeSpec>)>) {
        if changes.is_empty() {
            return;
        }
        let (partitions, mut nodes, mut gone) = (self.partition_count(), Vec::new(), Vec::new());
        for (name, node) in changes {
            self.node_problems.remove(&name);
            if node.is_some() && !self.cluster.has_node(&name) {
                let apps: Vec<_> = self.pods_on(&name).filter_map(|(_, pod)| pod.app).collect();
                self.dirty_apps.extend(apps);
                self.dirty_nodes.insert(name.clone());
            }
            match node {
                Some(node) => nodes.push(self.with_partition(node)),
                None => gone.push(name),
            }
        }
        if self.cluster.put_nodes(nodes.clone()).is_err() {
            for node in nodes {
                let name = Arc::from(node.name.as_str());
                if let Err(issues) = self.cluster.put_nodes(vec![node]) {
                    self.mark_unusable(&name, join_messages(&issues));
                }
            }
        }
        if !gone.is_empty() {
            self.cluster.unlist_nodes(gone.iter().map(|name| &**name));
        }
        // Pods that were rejected for naming an unknown partition may now be valid.
        if self.partition_count() != partitions {
            self.dirty_apps.extend(&self.waiting);
        }
        self.invalidate_placements();
    }

    /// Marks a node as down, since the cache cannot account for it correctly.
    pub(super) fn mark_unusable(&mut self, name: &Arc<str>, error: String) {
        if let Some(node) = self.cluster.report_of(name) {
            self.cluster.put_nodes(vec![NodeSpec { state: NodeState::Down, ..node }]).ok();
        }
        self.node_problems.insert(name.clone(), format!("{} gets no pod: {error}", excerpt(name)));
        self.invalidate_placements();
    }

    fn partition_count(&self) -> u64 {
        query::partitions(&self.cluster, Paging::first(0)).total
    }

    /// `node`, in the partition that its label names if there is one of that name.
    fn with_partition(&mut self, node: NodeSpec) -> NodeSpec {
        let Some(label) = node.labels.get(&partition_label()) else {
            return NodeSpec { partition: None, ..node };
        };
        let is_known = |name: &PartitionName| query::partition(&self.cluster, Some(name)).is_ok();
        let partition = label.parse().ok().filter(is_known);
        if partition.is_none() {
            let (name, label) = (excerpt(&node.name), excerpt(label));
            let error = format!("{name} is labelled for partition `{label}`, which does not exist");
            self.node_problems.insert(node.name.as_str().into(), error);
        }
        NodeSpec { partition, ..node }
    }

    /// A copy of the cluster with `config` applied, or what is wrong with `config`.
    pub fn reconfigured(&self, config: &Config) -> Result<Cluster, Vec<SpecIssue>> {
        let stays = |name| config.partitions.iter().any(|partition| partition.name == name);
        let is_stranded = |node: &NodeSpec| node.partition.clone().is_some_and(|name| !stays(name));
        let stranded = self.labelled().filter(is_stranded);
        let mut next = self.cluster.clone();
        next.put_nodes(stranded.map(|node| NodeSpec { partition: None, ..node }).collect())?;
        next.set_config(config).map(|()| next)
    }

    /// Installs the `cluster` that [`Cache::reconfigured`] has just returned for `config`.
    pub fn adopt(&mut self, cluster: Cluster, config: &Config) {
        (self.cluster, self.queues) = (cluster, QueueResolver::new(config));
        let nodes = self.labelled().map(|node| (node.name.as_str().into(), Some(node))).collect();
        self.update_nodes(nodes);
        self.invalidate_all();
    }

    /// The nodes that have a partition label.
    fn labelled(&self) -> impl Iterator<Item = NodeSpec> {
        let has_label = Requirement { key: partition_label(), test: Operator::Exists };
        let names = self.cluster.node_names(&Selector::from_iter([has_label]));
        names.filter_map(|name| self.cluster.report_of(name))
    }

    /// A sentence about the nodes that have problems, if any do.
    pub fn node_note(&self) -> Option<String> {
        let first = self.node_problems.values().min()?;
        Some(match self.node_problems.len() as u64 - 1 {
            0 => format!("Node {first}."),
            more => format!("Node {first}. There are faults in {} too.", count(more, "other node")),
        })
    }
}
