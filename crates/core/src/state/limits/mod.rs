//! Each queue's guarantee and max as amounts, kept up to date as the tree and the capacity change.
//!
//! Nothing here looks at usage: `quota` sets usage against these limits.

mod resolve;

use allot_model::semantics::ClusterGuarantee;

use self::resolve::ScopeLimits;
pub(crate) use self::resolve::{OwnMax, QueueLimits};
use crate::prelude::*;

/// The worked-out limits at every scope where a queue has a quota.
#[derive(Clone, Debug, Default)]
pub(crate) struct ResolvedLimits(Arc<BTreeMap<Scope, Arc<ScopeLimits>>>);

impl ResolvedLimits {
    pub fn new(tree: &QueueTree, catalog: &ResourceCatalog, totals: &TotalsByScope) -> Self {
        let partitions = tree.iter().flat_map(|(_, queue)| queue.partition_quotas.keys());
        let mut scopes = BTreeMap::new();
        for scope in partitions.map(|&id| Scope::Partition(id)).chain([Scope::Cluster]) {
            let resolve = || Arc::new(ScopeLimits::new(tree, catalog, scope, totals));
            scopes.entry(scope).or_insert_with(resolve);
        }
        Self(Arc::new(scopes))
    }

    /// Works out again the scopes whose size or resources have changed.
    pub fn refresh(&mut self, tree: &QueueTree, catalog: &ResourceCatalog, totals: &TotalsByScope) {
        for (&scope, limits) in Arc::make_mut(&mut self.0) {
            if !limits.is_current(catalog, &totals.get(scope).ready.capacity) {
                *limits = Arc::new(ScopeLimits::new(tree, catalog, scope, totals));
            }
        }
    }

    pub fn of(&self, queue: QueueId, scope: Scope) -> Option<&QueueLimits> {
        self.0.get(&scope)?.queues.get(&queue)
    }

    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        self.0.keys().copied()
    }
}

/// A queue at a scope where it has limits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScopedLimits<'a> {
    pub queue: QueueId,
    pub scope: Scope,
    pub limits: &'a QueueLimits,
}

impl Cluster {
    /// The limits that bind `queue` at `scope`, nearest first. On a partition, that includes the
    /// cluster-wide limits.
    pub(crate) fn limits_on_path(
        &self,
        queue: QueueId,
        scope: Scope,
    ) -> impl Iterator<Item = ScopedLimits<'_>> {
        let scopes =
            move || scope.partition().map(Scope::Partition).into_iter().chain([Scope::Cluster]);
        let with_scopes = move |queue| scopes().map(move |scope| (queue, scope));
        self.tree.lineage(queue).flat_map(with_scopes).filter_map(|(queue, scope)| {
            Some(ScopedLimits { queue, scope, limits: self.limits.of(queue, scope)? })
        })
    }

    /// The guarantee of `queue` at `scope`. The root's is all the ready capacity.
    pub(crate) fn guaranteed(&self, queue: QueueId, scope: Scope) -> Amounts {
        if queue == QueueId::ROOT {
            return self.nodes.capacity(scope).clone();
        }
        let is_sum =
            self.tree.owner.semantics.cluster_guarantee == ClusterGuarantee::SumOfPartitions;
        if scope == Scope::Cluster && is_sum {
            let mut sum = Amounts::default();
            for &partition in self.tree.get(queue).partition_quotas.keys() {
                sum.add(&self.guaranteed(queue, Scope::Partition(partition)));
            }
            return sum;
        }
        self.limits.of(queue, scope).map(|limits| limits.guaranteed.clone()).unwrap_or_default()
    }

    /// Every max on `resource` that binds `queue` at `scope`, nearest first.
    pub(crate) fn maxima(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    ) -> impl Iterator<Item = (ScopedLimits<'_>, OwnMax)> {
        self.limits_on_path(queue, scope)
            .filter_map(move |step| Some((step, step.limits.max(resource)?)))
    }

    /// The queue whose `max: 0` closes `queue` at `scope`.
    pub(crate) fn closed_by(&self, queue: QueueId, scope: Scope) -> Option<QueueId> {
        self.limits_on_path(queue, scope).find(|step| step.limits.closed).map(|step| step.queue)
    }

    /// The least max on the path; `None` is unlimited. Of equal ones, a written zero wins, then
    /// the nearest.
    pub(crate) fn resolved_max(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    ) -> Option<(ScopedLimits<'_>, OwnMax)> {
        self.maxima(queue, scope, resource).min_by_key(|(_, max)| (max.amount, !max.forbids))
    }
}
