//! Limits set against usage: the resolved max and the headroom, each with where it comes from.
//!
//! This is the only quota arithmetic. The scheduler decides with it and the reports show it.

mod admit;
mod owners;
mod resolve;
mod sharing;
mod standing;

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_model::Amount;
use allot_model::report::Bound;
use allot_model::semantics::ClusterGuarantee;
use allot_model::spec::Accounting;

pub(crate) use self::admit::{Breach, Claim};
use self::resolve::ScopeLimits;
pub(crate) use self::resolve::{Cap, QueueLimits};
pub(crate) use self::standing::Promise;
use crate::Cluster;
use crate::ids::{PartitionId, QueueId, ResourceId, Scope};
use crate::nodes::Pools;
use crate::tree::Tree;
use crate::vector::{Catalog, Vector};

/// The worked-out limits at every scope where a queue has a quota.
#[derive(Clone, Debug, Default)]
pub(crate) struct Limits(Arc<BTreeMap<Scope, Arc<ScopeLimits>>>);

impl Limits {
    pub fn new(tree: &Tree, catalog: &Catalog, pools: &Pools) -> Self {
        let partitions = tree
            .iter()
            .flat_map(|(_, queue)| queue.partition_quotas.keys().map(|&id| Scope::Partition(id)));
        let mut scopes = BTreeMap::new();
        for scope in partitions.chain([Scope::Cluster]) {
            let resolve = || {
                Arc::new(ScopeLimits::new(tree, catalog, scope, &pools.get(scope).ready.capacity))
            };
            scopes.entry(scope).or_insert_with(resolve);
        }
        Self(Arc::new(scopes))
    }

    /// Works out again the scopes whose size or resources have changed.
    pub fn refresh(&mut self, tree: &Tree, catalog: &Catalog, pools: &Pools) {
        for (&scope, limits) in Arc::make_mut(&mut self.0) {
            let capacity = &pools.get(scope).ready.capacity;
            if !limits.is_current(catalog, capacity) {
                *limits = Arc::new(ScopeLimits::new(tree, catalog, scope, capacity));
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
pub(crate) struct Step<'a> {
    pub queue: QueueId,
    pub scope: Scope,
    pub limits: &'a QueueLimits,
}

/// How much more of a resource a queue can get, and what stops it there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Headroom {
    pub amount: Amount,
    pub from: Option<QueueId>,
    pub bound: Bound,
}

impl Cluster {
    /// The limits that bind `queue` at `scope`, nearest first. On a partition both scopes do.
    pub(crate) fn steps(&self, queue: QueueId, scope: Scope) -> impl Iterator<Item = Step<'_>> {
        let scopes =
            move || scope.partition().map(Scope::Partition).into_iter().chain([Scope::Cluster]);
        let places = self
            .tree
            .lineage(queue)
            .flat_map(move |queue| scopes().map(move |scope| (queue, scope)));
        places.filter_map(|(queue, scope)| {
            Some(Step { queue, scope, limits: self.limits.of(queue, scope)? })
        })
    }

    /// What `queue` is promised at `scope`. The root has all that is ready.
    pub(crate) fn guaranteed(&self, queue: QueueId, scope: Scope) -> Vector {
        if queue == QueueId::ROOT {
            return self.nodes.pools().get(scope).ready.capacity.clone();
        }
        let is_sum = self.tree.semantics.cluster_guarantee == ClusterGuarantee::SumOfPartitions;
        if scope == Scope::Cluster && is_sum {
            let mut sum = Vector::default();
            for &partition in self.tree.get(queue).partition_quotas.keys() {
                sum.add(&self.guaranteed(queue, Scope::Partition(partition)));
            }
            return sum;
        }
        self.limits.of(queue, scope).map(|limits| limits.guaranteed.clone()).unwrap_or_default()
    }

    /// Every max on `resource` that binds `queue` at `scope`, nearest first.
    pub(crate) fn caps(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    ) -> impl Iterator<Item = (Step<'_>, Cap)> {
        self.steps(queue, scope).filter_map(move |step| Some((step, step.limits.cap(resource)?)))
    }

    /// The queue whose `max: 0` closes `queue` at `scope`.
    pub(crate) fn closed_by(&self, queue: QueueId, scope: Scope) -> Option<QueueId> {
        self.steps(queue, scope).find(|step| step.limits.closed).map(|step| step.queue)
    }

    /// Whether waiting work already counts against the max of `queue` at `scope`.
    pub(crate) fn counts_pending(&self, queue: QueueId, scope: Scope) -> bool {
        scope == Scope::Cluster && self.tree.get(queue).spec.accounting != Accounting::Placed
    }

    /// What counts against a max of `queue` at `scope`, by its owner's rule.
    pub(crate) fn held(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
        absolute: bool,
    ) -> Amount {
        let usage = self.ledger.usage(queue, scope);
        let placed = usage.placed(scope, resource, absolute);
        match (scope, &self.tree.get(queue).spec.accounting) {
            (Scope::Cluster, Accounting::Admitted { reported }) => {
                let pending = usage.pending.get(resource);
                let reported = reported.listed(self.catalog.name(resource));
                reported.unwrap_or(placed.saturating_add(pending))
            }
            _ => placed,
        }
    }

    /// What is left of `cap`. A shrunken partition can leave a queue over it, with nothing left.
    pub(crate) fn left(&self, step: Step<'_>, resource: ResourceId, cap: Cap) -> Amount {
        cap.amount.saturating_sub(self.held(step.queue, step.scope, resource, cap.absolute))
    }

    /// How far `queue` is over its own max, if it is.
    pub(crate) fn over(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    ) -> Option<Amount> {
        let cap = self.limits.of(queue, scope)?.cap(resource)?;
        self.held(queue, scope, resource, cap.absolute)
            .checked_sub(cap.amount)
            .filter(|&over| over > 0)
    }

    /// The least max on the path; `None` is unlimited. Of equal ones, a written zero wins, then
    /// the nearest.
    pub(crate) fn resolved_max(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    ) -> Option<(Step<'_>, Cap)> {
        self.caps(queue, scope, resource).min_by_key(|(_, cap)| (cap.amount, !cap.forbids))
    }

    /// The headroom of `queue` at `scope`, given the nodes' room in `pools`. A max wins a tie
    /// with the room.
    pub(crate) fn headroom(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
        pools: &Pools,
    ) -> Headroom {
        let room = match scope {
            Scope::Partition(partition) if !self.tree.get(queue).may_use(partition) => {
                return Headroom { amount: 0, from: None, bound: Bound::NoAccess };
            }
            Scope::Partition(partition) if !self.is_provisioned(queue, partition) => {
                return Headroom { amount: 0, from: None, bound: Bound::NoCapacity };
            }
            Scope::Partition(_) => free_room(pools, scope, resource),
            Scope::Cluster => self.summed_headroom(queue, resource, pools),
        };
        self.tightest(self.steps(queue, scope), resource)
            .filter(|max| max.amount <= room.amount)
            .unwrap_or(room)
    }

    fn tightest<'a>(
        &self,
        steps: impl Iterator<Item = Step<'a>>,
        resource: ResourceId,
    ) -> Option<Headroom> {
        let caps = steps.filter_map(|step| Some((step, step.limits.cap(resource)?)));
        let left = caps.map(|(step, cap)| (self.left(step, resource, cap), !cap.forbids, step));
        let (amount, _, step) = left.min_by_key(|&(amount, allowed, _)| (amount, allowed))?;
        let bound =
            if step.scope == Scope::Cluster { Bound::ClusterMax } else { Bound::PartitionMax };
        Some(Headroom { amount, from: Some(step.queue), bound })
    }

    /// What the partitions open to `queue` leave it between them. It comes from the queue whose
    /// max withholds the most free room, if any max binds.
    fn summed_headroom(&self, queue: QueueId, resource: ResourceId, pools: &Pools) -> Headroom {
        let mut sum = Headroom { amount: 0, from: None, bound: Bound::FreeRoom };
        let mut most_withheld = None;
        let usable = self.open_partitions(queue).filter(|&id| self.is_provisioned(queue, id));
        for scope in usable.map(Scope::Partition) {
            let free = free_room(pools, scope, resource).amount;
            if pools.get(scope).ready.capacity.get(resource) == 0 {
                continue;
            }
            let steps = self.steps(queue, scope).filter(|step| step.scope == scope);
            let max = self.tightest(steps, resource).filter(|max| max.amount <= free);
            sum.amount = sum.amount.saturating_add(max.map_or(free, |max| max.amount));
            if let Some(max) = max.filter(|max| most_withheld < Some(free - max.amount)) {
                (most_withheld, sum.from, sum.bound) =
                    (Some(free - max.amount), max.from, Bound::PartitionSum);
            }
        }
        sum
    }

    fn is_provisioned(&self, queue: QueueId, partition: PartitionId) -> bool {
        let (name, only) =
            (&self.partitions.get(partition).name, &self.tree.get(queue).spec.provisioned);
        name.is_default() || only.as_ref().is_none_or(|only| only.contains(name))
    }

    /// The partitions that `queue` may use, in the order of lists.
    pub(crate) fn open_partitions(&self, queue: QueueId) -> impl Iterator<Item = PartitionId> {
        self.partitions
            .in_order()
            .iter()
            .copied()
            .filter(move |&partition| self.tree.get(queue).may_use(partition))
    }
}

fn free_room(pools: &Pools, scope: Scope, resource: ResourceId) -> Headroom {
    Headroom {
        amount: pools.get(scope).ready.free.get(resource),
        from: None,
        bound: Bound::FreeRoom,
    }
}
