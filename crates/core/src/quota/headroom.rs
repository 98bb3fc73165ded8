//! How much more a queue can get: what is left of each max, and of the nodes' free room.

use allot_model::report::HeadroomBound::{self, ClusterMax, FreeRoom, PartitionMax};
use allot_model::spec::QuotaAccounting;

use crate::prelude::*;

/// How much more of a resource a queue can get, and what stops it there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Headroom {
    pub amount: Amount,
    pub from: Option<QueueId>,
    pub bound: HeadroomBound,
}

/// The free room of some ready nodes, less that of some among them.
#[derive(Clone, Copy)]
pub(crate) struct NodeRoom<'a> {
    pub totals: &'a TotalsByScope,
    /// The free room of the nodes that are left out, by partition.
    pub without: &'a BTreeMap<PartitionId, Amounts>,
}

impl NodeRoom<'_> {
    fn free(self, partition: PartitionId, resource: ResourceId) -> Amount {
        let all = self.totals.get(Scope::Partition(partition)).ready.free.get(resource);
        all.saturating_sub(self.without.get(&partition).map_or(0, |free| free.get(resource)))
    }
}

impl Cluster {
    /// Whether waiting work already counts against the max of `queue` at `scope`.
    pub(crate) fn counts_pending(&self, queue: QueueId, scope: Scope) -> bool {
        scope == Scope::Cluster && self.tree.get(queue).spec.accounting != QuotaAccounting::Placed
    }

    /// What counts against a max of `queue` at `scope`, by its owner's rule.
    pub(crate) fn held(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
        absolute: bool,
    ) -> Amount {
        let usage = self.usages.usage(queue, scope);
        let placed = usage.placed(scope, resource, absolute);
        match (scope, &self.tree.get(queue).spec.accounting) {
            (Scope::Cluster, QuotaAccounting::Admitted { reported }) => {
                let reported = reported.listed(self.catalog.name(resource));
                reported.unwrap_or_else(|| self.existing_demand(queue, resource))
            }
            _ => placed,
        }
    }

    /// What is left of `max`. A shrunken partition can leave a queue over it, with nothing left.
    pub(crate) fn left(&self, step: ScopedLimits<'_>, resource: ResourceId, max: OwnMax) -> Amount {
        max.amount.saturating_sub(self.held(step.queue, step.scope, resource, max.absolute))
    }

    /// How far `queue` is over its own max, if it is.
    pub(crate) fn over(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    ) -> Option<Amount> {
        let max = self.limits.of(queue, scope)?.max(resource)?;
        let held = self.held(queue, scope, resource, max.absolute);
        held.checked_sub(max.amount).filter(|&over| over > 0)
    }

    /// The headroom of `queue` at `scope`, given the `nodes`' room. A max wins a tie
    /// with the room.
    pub(crate) fn headroom(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
        nodes: NodeRoom<'_>,
    ) -> Headroom {
        let room = match scope {
            Scope::Partition(partition) if !self.tree.get(queue).may_use(partition) => {
                return Headroom { amount: 0, from: None, bound: HeadroomBound::NoAccess };
            }
            Scope::Partition(partition) if !self.is_provisioned(queue, partition) => {
                return Headroom { amount: 0, from: None, bound: HeadroomBound::NoCapacity };
            }
            Scope::Partition(partition) => {
                Headroom { amount: nodes.free(partition, resource), from: None, bound: FreeRoom }
            }
            Scope::Cluster => self.summed_headroom(queue, resource, nodes),
        };
        self.tightest(self.limits_on_path(queue, scope), resource)
            .filter(|max| max.amount <= room.amount)
            .unwrap_or(room)
    }

    fn tightest<'a>(
        &self,
        steps: impl Iterator<Item = ScopedLimits<'a>>,
        resource: ResourceId,
    ) -> Option<Headroom> {
        let maxima = steps.filter_map(|step| Some((step, step.limits.max(resource)?)));
        let left = maxima.map(|(step, max)| (self.left(step, resource, max), !max.forbids, step));
        let (amount, _, step) = left.min_by_key(|&(amount, allowed, _)| (amount, allowed))?;
        let bound = if step.scope == Scope::Cluster { ClusterMax } else { PartitionMax };
        Some(Headroom { amount, from: Some(step.queue), bound })
    }

    /// The sum of the headroom of `queue` on each partition that it may use. `from` is the queue
    /// whose max withholds the most free room, if any max binds.
    fn summed_headroom(
        &self,
        queue: QueueId,
        resource: ResourceId,
        nodes: NodeRoom<'_>,
    ) -> Headroom {
        let mut sum = Headroom { amount: 0, from: None, bound: FreeRoom };
        let mut most_withheld = None;
        let usable = self.open_partitions(queue).filter(|&id| self.is_provisioned(queue, id));
        for partition in usable {
            let scope = Scope::Partition(partition);
            if nodes.totals.get(scope).ready.capacity.get(resource) == 0 {
                continue;
            }
            let free = nodes.free(partition, resource);
            let steps = self.limits_on_path(queue, scope).filter(|step| step.scope == scope);
            let max = self.tightest(steps, resource).filter(|max| max.amount <= free);
            sum.amount = sum.amount.saturating_add(max.map_or(free, |max| max.amount));
            if let Some(max) = max.filter(|max| most_withheld < Some(free - max.amount)) {
                most_withheld = Some(free - max.amount);
                sum = Headroom { from: max.from, bound: HeadroomBound::PartitionSum, ..sum };
            }
        }
        sum
    }

    /// Whether the `capacity_on` of `queue` lets its work start on `partition`.
    pub(super) fn is_provisioned(&self, queue: QueueId, partition: PartitionId) -> bool {
        let name = &self.partitions.get(partition).name;
        let only = &self.tree.get(queue).spec.capacity_on;
        name.is_default() || only.as_ref().is_none_or(|only| only.contains(name))
    }

    /// The partitions that `queue` may use, in display order.
    pub(crate) fn open_partitions(&self, queue: QueueId) -> impl Iterator<Item = PartitionId> {
        let all = self.partitions.in_order().iter().copied();
        all.filter(move |&partition| self.tree.get(queue).may_use(partition))
    }

    /// How many pending tasks of a group fit under the absolute maxima after `ahead` is charged,
    /// and the queue with the tightest max. `None` if only node capacity limits them.
    pub fn tasks_within_max(
        &self,
        app: &str,
        group: u32,
        ahead: &Resources,
    ) -> Option<(u64, QueuePath)> {
        let (_, app) = self.apps.named(app)?;
        let (group, ahead) = (app.groups.get(group as usize)?, self.catalog.vector(ahead));
        let within = |&partition: &PartitionId| {
            let each = group.shape.demand.iter().filter(|&(_, needed)| needed > 0);
            let bounds = each.flat_map(|(resource, needed)| {
                let maxima = self.maxima(app.meta.queue, Scope::Partition(partition), resource);
                let ahead = ahead.get(resource);
                maxima.filter(|(_, max)| max.absolute).map(move |(step, max)| {
                    (self.left(step, resource, max).saturating_sub(ahead) / needed, step.queue)
                })
            });
            bounds.min()
        };
        let bounds: Option<Vec<_>> = group.partitions.iter().map(within).collect();
        let (tasks, queue) = bounds?.into_iter().max()?;
        let tasks = u64::try_from(tasks).unwrap_or(u64::MAX);
        let is_short = app.meta.gang && tasks < group.pending.into();
        Some((if is_short { 0 } else { tasks }, self.tree.path(queue).clone()))
    }
}
