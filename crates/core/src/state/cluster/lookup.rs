//! Turns the names that users give into ids, with a suggestion for a near miss, and scopes into
//! names.

use allot_model::report::wording::scope_phrase;

use crate::prelude::*;

pub(crate) type QueryResult<T> = Result<T, QueryError>;

fn not_found<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> QueryError {
    let nearest = nearest(name, known).map(excerpt);
    QueryError::NotFound { kind: kind.into(), name: excerpt(name), nearest }
}

impl Cluster {
    /// The partitions that reports list, in order. Where labels have taken every node from `default`
    /// it is left out, unless Allot schedules the cluster: an admin may then assign it nodes.
    pub(crate) fn listed_partitions(&self) -> &[PartitionId] {
        let (all, default) = (self.partitions.in_order(), PartitionId::DEFAULT);
        let is_unused = !self.partitions.label_keys().is_empty()
            && matches!(self.mode, Mode::ReadOnly | Mode::Estimate { .. })
            && !self.partitions.get(default).declared
            && self.nodes.by_partition.count(&default) == 0
            && self.usages.usage(QueueId::ROOT, Scope::Partition(default)).is_idle();
        if is_unused && all.len() > 1 { &all[1..] } else { all }
    }

    pub(crate) fn find_partition(&self, name: &PartitionName) -> QueryResult<PartitionId> {
        let known = self.partitions.names();
        self.partitions.id(name).ok_or_else(|| not_found("partition", name.as_str(), known))
    }

    pub(crate) fn find_node(&self, name: &str) -> QueryResult<(NodeId, &Node)> {
        let known = self.nodes.each(self.nodes.all()).map(|(_, node)| &*node.info.name);
        let found = self.nodes.id(name).and_then(|id| Some((id, self.nodes.get(id)?)));
        found.ok_or_else(|| not_found("node", name, known))
    }

    pub(crate) fn find_scope(&self, partition: Option<&PartitionName>) -> QueryResult<Scope> {
        partition.map_or(Ok(Scope::Cluster), |name| self.find_partition(name).map(Scope::Partition))
    }

    pub(crate) fn find_queue(&self, path: &QueuePath) -> QueryResult<QueueId> {
        let known = self.tree.iter().map(|(_, queue)| queue.spec.path.as_str());
        self.tree.id(path).ok_or_else(|| not_found("queue", path.as_str(), known))
    }

    /// The queue of that name, or the root if there is no name.
    pub(crate) fn find_top(&self, path: Option<&QueuePath>) -> QueryResult<QueueId> {
        path.map_or(Ok(QueueId::ROOT), |path| self.find_queue(path))
    }

    pub(crate) fn find_resource(&self, name: &ResourceName) -> QueryResult<ResourceId> {
        let known = self.catalog.iter().map(|(_, name)| name.as_str());
        self.catalog.id(name).ok_or_else(|| not_found("resource", name.as_str(), known))
    }

    pub(crate) fn find_key(&self, key: &LabelKey) -> QueryResult<&KeyIndex> {
        let known = self.nodes.labels.keys().map(|(key, _)| key.as_str());
        self.nodes.labels.key(key).ok_or_else(|| not_found("label key", key.as_str(), known))
    }

    /// What the cluster's users call a task.
    pub fn task_noun(&self) -> &'static str {
        if self.tree.owner.semantics.terminology.has_pods { "pod" } else { self.nouns().task.one }
    }

    pub(crate) fn partition_name(&self, partition: PartitionId) -> PartitionName {
        self.partitions.get(partition).name.clone()
    }

    pub(crate) fn scope_partition(&self, scope: Scope) -> Option<&PartitionName> {
        scope.partition().map(|partition| &self.partitions.get(partition).name)
    }

    pub(crate) fn scope_name(&self, scope: Scope) -> Option<PartitionName> {
        self.scope_partition(scope).cloned()
    }

    /// `across the cluster` or `on gpu`.
    pub(crate) fn scope_phrase(&self, scope: Scope) -> String {
        scope_phrase(self.scope_partition(scope))
    }
}
