//! Which partitions a task may use, and which applications can be refused at once.

use allot_model::report::ReasonCode::{GangOverMax, NoAccess, UnknownPartition};

use crate::prelude::*;

impl Cluster {
    /// A task's partitions, best first: those asked for, else its queue's default, else those
    /// that its selector implies. All are open to the queue.
    pub(crate) fn partitions_for(&self, queue: QueueId, shape: &TaskShape) -> Vec<PartitionId> {
        let queue = self.tree.get(queue);
        let mut wanted = if !shape.asked.is_empty() {
            shape.asked.iter().filter_map(|name| self.partitions.id(name)).collect()
        } else if !queue.default_partitions.is_empty() {
            queue.default_partitions.clone()
        } else {
            self.partitions.implied_by(&shape.constraints)
        };
        let mut seen = roaring::RoaringBitmap::new();
        wanted.retain(|&partition| queue.may_use(partition) && seen.insert(partition.0));
        wanted
    }

    /// The shared partitions whose idle room such a task may borrow: if it is `default` work that
    /// can be preempted, those that are not among its own.
    pub(crate) fn lenders(&self, queue: QueueId, shape: &TaskShape) -> Vec<PartitionId> {
        if shape.non_preemptible { Vec::new() } else { self.lenders_if_running(queue, shape) }
    }

    /// The partitions on which such a task counts as a borrower if it already runs there. Unlike
    /// `lenders`, this ignores `non_preemptible`, which may have been set after the task started.
    pub(super) fn lenders_if_running(&self, queue: QueueId, shape: &TaskShape) -> Vec<PartitionId> {
        let mut shared: Vec<_> = self.partitions.shared().collect();
        // Allot lends only what it can take back. Other owners lend to any queue.
        let is_barred = || !self.tree.get(queue).preemptible && self.enforced_rules().is_native;
        if shared.is_empty() || shape.driver || is_barred() {
            return Vec::new();
        }
        let own = self.partitions_for(queue, shape);
        shared.retain(|id| own.contains(&PartitionId::DEFAULT) && !own.contains(id));
        shared
    }

    /// Why these waiting tasks can never start, whatever nodes come.
    pub(crate) fn refusal(
        &self,
        queue: QueueId,
        gang: bool,
        waiting: &[(&TaskShape, u32)],
    ) -> Option<Reason> {
        let mut asked = waiting.iter().flat_map(|(shape, _)| &shape.asked);
        let refused = asked.find_map(|name| self.partition_refusal(queue, name));
        refused.or_else(|| if gang { self.gang_refusal(queue, waiting) } else { None })
    }

    fn partition_refusal(&self, queue: QueueId, name: &PartitionName) -> Option<Reason> {
        let path = self.tree.path(queue);
        let reason = match self.partitions.id(name) {
            Some(partition) if self.tree.get(queue).may_use(partition) => return None,
            Some(_) => {
                let name = excerpt(name.as_str());
                Reason::new(NoAccess, format!("Queue {path} may not use partition `{name}`"))
            }
            None => Reason::new(UnknownPartition, format!("It {}", self.partitions.unknown(name))),
        };
        Some(Reason { queue: Some(path.clone()), partition: Some(name.clone()), ..reason })
    }

    fn gang_refusal(&self, queue: QueueId, waiting: &[(&TaskShape, u32)]) -> Option<Reason> {
        let mut whole = Amounts::default();
        let mut by_choice: BTreeMap<Vec<PartitionId>, Amounts> = BTreeMap::new();
        for &(shape, count) in waiting {
            let demand = shape.demand.times(count.into());
            whole.add(&demand);
            by_choice.entry(self.partitions_for(queue, shape)).or_default().add(&demand);
        }
        self.over_absolute_max(queue, Scope::Cluster, &whole).or_else(|| {
            by_choice.iter().find_map(|(partitions, demand)| {
                let over = |&id| self.over_absolute_max(queue, Scope::Partition(id), demand);
                partitions.iter().map(over).collect::<Option<Vec<_>>>()?.into_iter().next()
            })
        })
    }

    /// Percentages of the capacity refuse nothing, since clusters grow.
    fn over_absolute_max(&self, queue: QueueId, scope: Scope, demand: &Amounts) -> Option<Reason> {
        demand.iter().find_map(|(resource, needed)| {
            let maxima = self.maxima(queue, scope, resource);
            let (step, max) = maxima
                .filter(|(_, max)| max.absolute && max.amount < needed)
                .min_by_key(|(_, max)| (max.amount, !max.forbids))?;
            let name = self.catalog.name(resource);
            let shown = Precision::comparing(name, &[needed, max.amount]);
            let (whole, limit) = (shown.named(needed), shown.named(max.amount));
            let (queue, place) = (self.tree.path(step.queue), self.scope_phrase(step.scope));
            let message = format!(
                "The gang needs {whole} at once, but the {name} max of {queue} {place} is {limit}"
            );
            Some(Reason {
                queue: Some(queue.clone()),
                partition: self.scope_name(step.scope),
                resource: Some(name.clone()),
                limit: Some(max.amount),
                needed: Some(needed),
                short_by: Some(needed - max.amount),
                ..Reason::new(GangOverMax, message)
            })
        })
    }
}
