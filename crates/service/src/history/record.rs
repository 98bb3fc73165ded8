//! The usage of one queue, partition, user or label value over one interval.
//!
//! Usage is kept as amount times seconds, in integers, so merging intervals is exact.

use allot_model::{Amount, ResourceName, Resources};

/// One resource of a [`UsageRecord`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ResourceUsage {
    /// Amount times seconds.
    pub used: Amount,
    /// The greatest amount in any sample.
    pub peak: Amount,
    /// A queue's guarantee, or the capacity of anything else, times seconds.
    pub allotted: Amount,
    /// A queue's highest resolved max in the interval; `None` is unlimited.
    pub max: Option<Amount>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct UsageRecord {
    /// How many seconds were recorded.
    pub seconds: u64,
    /// A resource that is not listed has the default usage: none, with no limit.
    pub by_resource: Vec<(ResourceName, ResourceUsage)>,
}

impl UsageRecord {
    /// One second of these amounts. A resource that `max` does not list is unlimited.
    pub fn of(names: &[ResourceName], [used, allotted, max]: [&Resources; 3]) -> Self {
        let by_resource = names.iter().filter_map(|name| {
            let (used, allotted, max) = (used.get(name), allotted.get(name), max.listed(name));
            let usage = ResourceUsage { used, peak: used, allotted, max };
            (usage != ResourceUsage::default()).then(|| (name.clone(), usage))
        });
        Self { seconds: 1, by_resource: by_resource.collect() }
    }

    pub fn usage(&self, resource: &ResourceName) -> ResourceUsage {
        self.listed(resource).unwrap_or_default()
    }

    fn listed(&self, resource: &ResourceName) -> Option<ResourceUsage> {
        self.by_resource.iter().find(|(name, _)| name == resource).map(|&(_, usage)| usage)
    }

    /// Adds `other`, which covers another interval, as if it had lasted `times` as long.
    pub fn merge(&mut self, other: &Self, times: u64) {
        if other.seconds == 0 {
            return;
        }
        let is_first = self.seconds == 0;
        for (name, _) in &other.by_resource {
            if self.listed(name).is_none() {
                self.by_resource.push((name.clone(), ResourceUsage::default()));
            }
        }
        let sum =
            |mine: Amount, theirs: Amount| mine.saturating_add(theirs.saturating_mul(times.into()));
        for (name, mine) in &mut self.by_resource {
            let theirs = other.usage(name);
            let loosest = mine.max.zip(theirs.max).map(|(mine, theirs)| mine.max(theirs));
            *mine = ResourceUsage {
                used: sum(mine.used, theirs.used),
                peak: mine.peak.max(theirs.peak),
                allotted: sum(mine.allotted, theirs.allotted),
                max: if is_first { theirs.max } else { loosest },
            };
        }
        self.seconds = self.seconds.saturating_add(other.seconds.saturating_mul(times));
    }

    /// Multiplies every amount by `numerator / denominator`, rounding down.
    pub fn scale(&mut self, numerator: u64, denominator: u64) {
        let scaled = |amount: Amount| {
            amount.saturating_mul(numerator.into()) / Amount::from(denominator.max(1))
        };
        for (_, usage) in &mut self.by_resource {
            let ResourceUsage { used, peak, allotted, max } = *usage;
            let [used, peak, allotted] = [used, peak, allotted].map(scaled);
            *usage = ResourceUsage { used, peak, allotted, max: max.map(scaled) };
        }
    }

    /// This record less all of `parts`, which cover the same interval.
    pub fn minus<'a>(&self, parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let by_resource = self.by_resource.iter().filter_map(|(name, usage)| {
            let less = |of: fn(ResourceUsage) -> Amount| {
                let amounts = parts.clone().map(|part| of(part.usage(name)));
                amounts.fold(of(*usage), Amount::saturating_sub)
            };
            let (used, allotted) = (less(|usage| usage.used), less(|usage| usage.allotted));
            (used > 0 || allotted > 0).then(|| {
                (name.clone(), ResourceUsage { used, allotted, ..ResourceUsage::default() })
            })
        });
        Self { seconds: self.seconds, by_resource: by_resource.collect() }
    }

    pub fn amounts(&self, of: fn(&ResourceUsage) -> Amount) -> Resources {
        self.by_resource.iter().map(|(name, usage)| (name.clone(), of(usage))).collect()
    }

    pub fn is_idle(&self) -> bool {
        self.by_resource.iter().all(|(_, usage)| usage.used == 0)
    }
}
