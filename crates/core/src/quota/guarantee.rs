//! A queue's usage against its guarantee, which sets its scheduling order and its right to preempt.

use allot_model::PerResource;

use crate::prelude::*;
use crate::state::ratio::share;

/// A guarantee that is above zero in some resource.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScopedGuarantee<'a> {
    pub scope: Scope,
    pub amounts: &'a Amounts,
}

impl ScopedGuarantee<'_> {
    /// The greatest used/guarantee over the guaranteed resources, and the resource that gives it.
    pub fn share(self, usage: &Usage) -> (f64, ResourceId) {
        let shares = self.amounts.iter().map(|(id, all)| (share(usage.own(id), all), id));
        shares.reduce(|most, next| if next.0 > most.0 { next } else { most }).unwrap_or_default()
    }

    /// Whether `own` usage is below every guaranteed amount. Unlike `share`, this is exact.
    pub fn is_unmet(self, own: impl Fn(ResourceId) -> Amount) -> bool {
        self.amounts.iter().all(|(resource, amount)| own(resource) < amount)
    }
}

impl Cluster {
    /// The scope whose guarantee applies on `partition`: its own if one is set, else the cluster's.
    pub(crate) fn guarantee_scope(&self, queue: QueueId, partition: PartitionId) -> Scope {
        let scope = Scope::Partition(partition);
        match self.tree.get(queue).quota(scope) {
            Some(quota) if quota.guaranteed != PerResource::Unset => scope,
            _ => Scope::Cluster,
        }
    }

    pub(crate) fn guarantee(
        &self,
        queue: QueueId,
        partition: PartitionId,
    ) -> Option<ScopedGuarantee<'_>> {
        self.guarantee_at(queue, self.guarantee_scope(queue, partition))
    }

    pub(super) fn guaranteed_amount(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    ) -> Amount {
        self.limits.of(queue, scope).map_or(0, |limits| limits.guaranteed.get(resource))
    }

    pub(crate) fn guarantee_at(&self, queue: QueueId, scope: Scope) -> Option<ScopedGuarantee<'_>> {
        let amounts = &self.limits.of(queue, scope)?.guaranteed;
        (!amounts.is_zero()).then_some(ScopedGuarantee { scope, amounts })
    }
}
