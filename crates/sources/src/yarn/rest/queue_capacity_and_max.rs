//! Reads a queue's guarantee and max on one partition from the `scheduler` reply.
//!
//! YARN reports a max for every queue, inherited or not. Only one that the queue sets itself is
//! kept, so that the core finds the ancestor that an inherited one comes from, or finds none.

use std::collections::{BTreeMap, BTreeSet};

use allot_model::{Amount, Factor, Guarantee, Max, PerResource, Quota, ResourceName, Resources};

use super::lenient::JerseyNumber;
use super::reply::{PartitionCapacity, Queue};
use crate::yarn::{ResourceCalculator, VCORE};

/// What the whole reply says about how to read any one queue's limits.
pub(super) struct LimitContext<'a> {
    pub calculator: ResourceCalculator,
    /// The resources that a max applies to.
    pub limited: BTreeSet<ResourceName>,
    /// The labels on which a max of 0% is a setting. Outside legacy mode percentages are derived
    /// from amounts, so that on an empty partition they are all 0.
    zero_is_set: BTreeSet<&'a str>,
}

impl<'a> LimitContext<'a> {
    pub fn new(root: &'a Queue, calculator: Option<ResourceCalculator>) -> Self {
        let calculator = calculator.unwrap_or_else(|| infer_calculator(root));
        let sizes = root.capacities.0.iter().filter_map(PartitionCapacity::effective_max);
        let listed = sizes.flat_map(|size| size.iter().map(|(name, _)| name.clone()));
        let all = listed.chain([ResourceName::cpu(), ResourceName::memory()]);

        let rows = root.capacities.0.iter();
        let filled = rows.filter(|row| row.effective_max().is_none_or(|size| !size.is_zero()));
        let below = root.walk().skip(1).flat_map(|queue| &queue.capacities.0);
        let open = below.filter(|row| row.absolute_max_capacity.flag());
        Self {
            calculator,
            limited: all.filter(|resource| calculator.limits(resource)).collect(),
            zero_is_set: filled.chain(open).map(|row| &*row.partition_name).collect(),
        }
    }

    /// The quota in `row`. `above` is the parent's row for the same partition.
    pub fn quota(&self, row: &PartitionCapacity, above: Option<&PartitionCapacity>) -> Quota {
        let guaranteed = match &row.effective_min_resource {
            Some(min) if min.amounts.is_zero() => PerResource::Unset,
            Some(min) => {
                let each =
                    min.amounts.iter().map(|(name, min)| (name.clone(), Guarantee::Amount(min)));
                PerResource::ByResource(each.collect())
            }
            None if row.capacity.flag() => {
                PerResource::All(Guarantee::Percent(percent(row.capacity)))
            }
            None => PerResource::Unset,
        };
        Quota { guaranteed, max: self.max(row, above) }
    }

    /// Whether the queue or an ancestor has a max of 0. `maxCapacity` does not tell: it then reads
    /// 100.
    pub fn is_closed(&self, row: &PartitionCapacity) -> bool {
        row.absolute_max_capacity.is_zero()
            && row.configured_max_resource.amounts.is_zero()
            && row.effective_max().is_none_or(Resources::is_zero)
            && self.zero_is_set.contains(row.partition_name.as_str())
    }

    fn max(&self, row: &PartitionCapacity, above: Option<&PartitionCapacity>) -> PerResource<Max> {
        if self.is_closed(row) {
            let inherited = above.is_some_and(|above| self.is_closed(above));
            return if inherited { PerResource::Unset } else { PerResource::All(Max::Amount(0)) };
        }
        let (amounts, share) = (row.own_amounts(above), row.own_percent().map(percent));
        let own = |resource: &ResourceName| {
            let effective =
                |row: &PartitionCapacity| row.effective_max().map(|max| max.get(resource));
            let configured = amounts.map_or(0, |amounts| amounts.get(resource));
            let (own, parents) = (effective(row), above.and_then(effective));
            let tighter = own.zip(parents).is_some_and(|(own, parents)| own < parents);
            let is_set = configured > 0 || tighter || (amounts.is_none() && share.is_some());
            is_set.then(|| max_of(own, configured, share)).flatten()
        };
        let each: BTreeMap<_, _> =
            self.limited.iter().filter_map(|name| Some((name.clone(), own(name)?))).collect();
        if each.is_empty() { PerResource::Unset } else { PerResource::ByResource(each) }
    }
}

/// YARN's effective max, unless that is absent or 0. An amount of 0 would forbid the resource,
/// where the partition merely has too little of it; so then the setting itself stands.
fn max_of(effective: Option<Amount>, configured: Amount, share: Option<Factor>) -> Option<Max> {
    match (effective, configured) {
        (Some(amount @ 1..), _) | (_, amount @ 1..) => Some(Max::Amount(amount)),
        _ => share.map(Max::Percent),
    }
}

impl PartitionCapacity {
    pub fn effective_max(&self) -> Option<&Resources> {
        self.effective_max_resource.as_ref().map(|max| &max.amounts)
    }

    /// The max that the queue itself sets as amounts; those that are 0 are unset.
    pub fn own_amounts(&self, above: Option<&Self>) -> Option<&Resources> {
        // A queue that sets none reports its parent's.
        let amounts = &self.configured_max_resource.amounts;
        let inherited =
            above.is_some_and(|above| above.configured_max_resource.amounts == *amounts);
        (!amounts.is_zero() && !inherited).then_some(amounts)
    }

    /// The max that the queue itself sets as a percentage of its parent's.
    pub fn own_percent(&self) -> Option<JerseyNumber> {
        Some(self.max_capacity).filter(|max| max.flag() && max.number() < 100.0)
    }
}

/// A percentage that is known to be above 0, and stays so however small it is.
fn percent(number: JerseyNumber) -> Factor {
    format!("{:.4}", number.number().clamp(0.0001, 100.0)).parse().unwrap_or(Factor::whole(100))
}

/// No reply names the calculator. `DefaultResourceCalculator` refuses other resource types, and
/// gives every AM limit a single vcore.
fn infer_calculator(root: &Queue) -> ResourceCalculator {
    let mut sizes = root.capacities.0.iter().filter_map(|row| row.effective_max_resource.as_ref());
    let usages = root.walk().flat_map(|queue| &queue.resources.0);
    let mut limits = usages.filter_map(|usage| usage.am_limit.as_ref());
    let cpu = ResourceName::cpu();
    let counts_more = sizes.any(|size| size.has_other_types)
        || limits.any(|limit| limit.amounts.get(&cpu) > VCORE);
    if counts_more { ResourceCalculator::Dominant } else { ResourceCalculator::MemoryOnly }
}
