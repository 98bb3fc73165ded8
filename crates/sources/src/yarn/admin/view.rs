//! A cluster in YARN's terms: partitions as labels, and nodes by their ids.
//!
//! Invariant: a question about one node takes no time that grows with the number of nodes.

use std::collections::BTreeMap;

use allot_core::{Cluster, query};
use allot_model::PartitionName;
use allot_model::admin::{Overrides, host_of};
use allot_model::query::Paging;
use allot_model::report::PartitionRow;

use super::NodeId;
use crate::yarn::labels;

pub(super) struct LabelView<'a> {
    pub cluster: &'a Cluster,
    /// Each partition by its label, which is empty for `default`.
    pub labels: BTreeMap<String, PartitionRow>,
}

impl<'a> LabelView<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let rows = query::partitions(cluster, Paging::ALL).items.into_iter();
        let labels = rows.filter_map(|row| Some((labels::label(row.name.as_ref()?).into(), row)));
        Self { cluster, labels: labels.collect() }
    }

    pub fn partition(&self, label: &str) -> Option<&PartitionName> {
        self.labels.get(label)?.name.as_ref()
    }

    /// Allot's name for `id`. A node that is called by its host alone answers to any port.
    pub fn name(&self, id: &NodeId) -> String {
        if id.port == 0 {
            return id.host.clone();
        }
        let name = id.to_string();
        if !self.has(&name) && self.has(&id.host) { id.host.clone() } else { name }
    }

    pub fn has(&self, node: &str) -> bool {
        query::member(self.cluster, node).is_some()
    }

    /// The partition that an admin has assigned to the node or host with exactly this name.
    pub fn assigned(&self, name: &str) -> Option<PartitionName> {
        assigned_partition(self.cluster.overrides_on(name)?)
    }

    /// The assigned partitions of the nodes and hosts whose names begin with `start`.
    pub fn assignments_from(&self, start: &str) -> impl Iterator<Item = (&'a str, PartitionName)> {
        let all =
            self.cluster.overrides_from(start).take_while(move |entry| entry.0.starts_with(start));
        all.filter_map(|(name, overrides)| Some((name, assigned_partition(overrides)?)))
    }

    /// The partition of a node or a host, whether or not it has registered.
    pub fn partition_of(&self, name: &str) -> PartitionName {
        match query::member(self.cluster, name) {
            Some(node) => node.partition.clone(),
            None => {
                self.assigned(name).or_else(|| self.assigned(host_of(name)?)).unwrap_or_default()
            }
        }
    }
}

fn assigned_partition(overrides: &Overrides) -> Option<PartitionName> {
    overrides.partition.clone().or_else(|| overrides.unassigned.then(PartitionName::default))
}
