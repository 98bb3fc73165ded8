//! Edits of the partitions. Removing a partition unassigns its nodes.

use std::collections::BTreeMap;

use allot_core::query;
use allot_model::admin::Overrides;
use allot_model::spec::{Config, PartitionSpec, QueueSpec};
use allot_model::{PartitionName, Selector};

use super::staging::StagedEdits;
use crate::error::{ConflictError, InvalidChange, WriteResult};

const MAX_PARTITIONS: usize = 1000;

impl StagedEdits<'_> {
    pub(super) fn add_partition(
        &mut self,
        name: PartitionName,
        selector: Option<Selector>,
        shared: bool,
    ) -> WriteResult {
        if name.is_default() {
            return Err(InvalidChange::AddDefaultPartition.into());
        }
        if let Some(known) = self.config.partitions.iter().find(|known| known.name == name) {
            if known.selector != selector || known.exclusive == shared {
                return Err(ConflictError::PartitionExists(name).into());
            }
            self.changes.push(format!("Partition {name} is there already"));
            return Ok(());
        }
        if self.config.partitions.len() >= MAX_PARTITIONS {
            return Err(InvalidChange::TooManyPartitions(MAX_PARTITIONS).into());
        }
        self.changes.push(format!("Added {}partition {name}", if shared { "shared " } else { "" }));
        let spec = PartitionSpec { name, selector, exclusive: !shared, policy: Default::default() };
        self.config_mut().partitions.push(spec);
        Ok(())
    }

    pub(super) fn remove_partition(&mut self, name: &PartitionName) -> WriteResult {
        if name.is_default() {
            return Err(InvalidChange::RemoveDefaultPartition.into());
        }
        if !has(&self.config, name) {
            self.flush_config()?;
            query::partition(&self.cluster, Some(name))?;
            return Err(InvalidChange::RemoveDerivedPartition(name.clone()).into());
        }
        let users = self.config.queues.iter().filter(|queue| refers_to(queue, name));
        let users: Vec<_> = users.map(|queue| queue.path.clone()).collect();
        if !users.is_empty() {
            return Err(ConflictError::PartitionInUse(name.clone(), users).into());
        }
        // Earlier edits of this batch may have assigned nodes to it.
        if !self.overrides.is_empty() {
            self.flush()?;
        }
        self.config_mut().partitions.retain(|partition| partition.name != *name);
        self.changes.push(format!("Removed partition {name}"));
        Ok(())
    }

    /// Unassigns the nodes of the partitions that are in `old` but not in the edited configuration.
    pub(super) fn unassign_removed_partitions(&mut self, old: &Config) -> WriteResult {
        let gone = old.partitions.iter().map(|partition| &partition.name);
        let gone: Vec<_> =
            gone.filter(|name| !name.is_default() && !has(&self.config, name)).collect();
        if gone.is_empty() {
            return Ok(());
        }
        let is_gone = |name: &Option<_>| name.as_ref().is_some_and(|name| gone.contains(&name));
        let assigned = self.cluster.overrides_from("").filter(|(_, set)| is_gone(&set.partition));
        let mut freed: BTreeMap<_, _> = assigned
            .map(|(name, set)| (name.to_string(), Overrides { partition: None, ..set.clone() }))
            .collect();
        for name in self.cluster.node_names(&Selector::default()) {
            if self.cluster.report_of(name).is_some_and(|report| is_gone(&report.partition)) {
                let saved = || self.cluster.overrides_on(name).cloned().unwrap_or_default();
                let set = freed.entry(name.into()).or_insert_with(saved);
                set.unassigned = set.partition.is_none();
            }
        }
        Ok(self.cluster.set_overrides(freed).map_err(InvalidChange::Config)?)
    }

    /// Whether an admin has assigned any node to the partition.
    pub(super) fn has_assigned_nodes(&self, name: &PartitionName) -> bool {
        self.cluster.overrides_from("").any(|(_, set)| set.partition.as_ref() == Some(name))
    }
}

fn has(config: &Config, name: &PartitionName) -> bool {
    config.partitions.iter().any(|partition| partition.name == *name)
}

/// Whether a queue's settings, or its template's, name `partition`.
pub(super) fn refers_to(queue: &QueueSpec, partition: &PartitionName) -> bool {
    queue.access.iter().flatten().chain(&queue.default_partitions).any(|name| name == partition)
        || queue.partitions.contains_key(partition)
        || queue.policy.sharing_on.contains_key(partition)
        || queue.policy.template.as_ref().is_some_and(|template| refers_to(template, partition))
}
