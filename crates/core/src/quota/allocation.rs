//! The smallest and the largest task that an owner allocates.

use crate::prelude::*;

impl Cluster {
    /// The step to which the owner rounds requests and limits up; 0 rounds nothing.
    pub(crate) fn min_allocation(&self, name: &ResourceName) -> Amount {
        let rules = self.enforced_rules();
        let configured = self.tree.root_rules().min_allocation.listed(name);
        let default = by_name(name, rules.min_memory, rules.min_cpu);
        if rules.is_native { 0 } else { configured.unwrap_or(default) }
    }

    /// One minimum allocation of every resource that the owner counts.
    pub(crate) fn smallest_task(&self) -> Amounts {
        self.counted_amounts(|resource| self.min_allocation(self.catalog.name(resource)))
    }

    /// The bound on one task in `leaf` that the source gives, with the queue that sets it.
    pub(crate) fn max_allocation(
        &self,
        leaf: QueueId,
        name: &ResourceName,
    ) -> Option<(QueueId, Amount)> {
        let own =
            |queue| Some((queue, self.tree.get(queue).spec.rules.max_allocation.listed(name)?));
        // A queue may allow more than its parent, but not more than the cluster.
        let nearest = self.tree.lineage(leaf).find_map(own);
        own(QueueId::ROOT).into_iter().chain(nearest).min_by_key(|&(_, max)| max)
    }

    /// The owner's bound on one task where nobody has set one.
    pub(crate) fn default_max_allocation(&self, name: &ResourceName) -> Option<Amount> {
        let rules = self.enforced_rules();
        Some(by_name(name, rules.max_memory, rules.max_cpu)).filter(|&max| max > 0)
    }

    /// The most of a resource that any one node has; `None` if no listed node has any.
    pub(crate) fn largest_node(&self, name: &ResourceName) -> Option<Amount> {
        let (resource, down) = (self.catalog.id(name)?, self.nodes.by_state.get(&NodeState::Down));
        let sizes = self.nodes.by_size.iter();
        let live = sizes.filter(|(_, nodes)| down.is_none_or(|down| !nodes.is_subset(down)));
        live.map(|(size, _)| size.get(resource)).max().filter(|&most| most > 0)
    }

    /// What a task in `leaf` is given if it asks for `asked`. Rounding stops at the largest task.
    pub(crate) fn allocated(&self, leaf: QueueId, name: &ResourceName, asked: Amount) -> Amount {
        let step = self.min_allocation(name);
        let rounded = asked.max(step).checked_next_multiple_of(step).unwrap_or(asked);
        if rounded == asked {
            return asked;
        }
        let max = self.max_allocation(leaf, name).map(|(_, max)| max);
        max.into_iter().chain(self.largest_node(name)).fold(rounded, Amount::min).max(asked)
    }

    pub(super) fn rounded_up(&self, resource: ResourceId, amount: Amount) -> Amount {
        let step = self.min_allocation(self.catalog.name(resource));
        amount.checked_next_multiple_of(step).unwrap_or(amount)
    }

    pub(crate) fn rounded_down(&self, resource: ResourceId, amount: Amount) -> Amount {
        let step = self.min_allocation(self.catalog.name(resource));
        amount - amount.checked_rem(step).unwrap_or(0)
    }

    /// `amount` of each resource that the owner counts.
    pub(super) fn counted_amounts(&self, amount: impl Fn(ResourceId) -> Amount) -> Amounts {
        let mut amounts = Amounts::default();
        for (resource, _) in self.catalog.iter().filter(|(_, name)| self.counts(name)) {
            amounts.set(resource, amount(resource));
        }
        amounts
    }
}

fn by_name(name: &ResourceName, memory: Amount, cpu: Amount) -> Amount {
    match name.as_str() {
        "memory" => memory,
        "cpu" => cpu,
        _ => 0,
    }
}
