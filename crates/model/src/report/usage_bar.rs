//! The figures behind one usage bar.

use crate::{Limit, ResourceName, Resources, format};

reports! {
    /// The use of one resource, with the limits on it.
    pub struct UsageBar {
        /// The resource.
        pub resource: ResourceName,
        /// The capacity of the pool. At 0 no bar is drawn.
        pub capacity: u128,
        /// Whether the pool is one node, in any state, and not a set of ready ones.
        pub one_node: bool,
        /// What running tasks request.
        pub used: u128,
        /// The part of `used` that is borrowed.
        pub borrowed: u128,
        /// Resources reserved for waiting work.
        pub reserved: u128,
        /// What waiting work asks for.
        pub pending: u128,
        /// The guarantee; 0 is none.
        pub guaranteed: u128,
        /// The resolved max.
        #[cfg_attr(feature = "openapi", schema(value_type = Option<u128>))]
        pub max: Limit,
        /// Whether `max` was written as zero.
        pub closed: bool,
    }
}

impl UsageBar {
    /// Plain usage of a pool, with no limits.
    pub fn of(resource: &ResourceName, used: &Resources, capacity: &Resources) -> Self {
        Self {
            resource: resource.clone(),
            capacity: capacity.get(resource),
            one_node: false,
            used: used.get(resource),
            borrowed: 0,
            reserved: 0,
            pending: 0,
            guaranteed: 0,
            max: Limit::Unlimited,
            closed: false,
        }
    }

    /// The max as people read it: an amount, `N/A` or `Closed`.
    pub fn max_text(&self) -> String {
        if self.closed { "Closed".into() } else { format::limit(&self.resource, self.max) }
    }

    /// Everything that the bar shows, in words. Each percentage names what it is of.
    pub fn describe(&self) -> String {
        let amount = |amount| format::named_amount(&self.resource, amount);
        let used = format::amount(&self.resource, self.used);
        let mut parts = vec![match self.max {
            _ if self.closed => format!("Closed, with {} requested", amount(self.used)),
            Limit::AtMost(max) => format!("{used} of max {} requested", amount(max)),
            Limit::Unlimited => format!("{} requested", amount(self.used)),
        }];
        if self.guaranteed > 0 {
            let own = format::percent(self.used.saturating_sub(self.borrowed), self.guaranteed);
            parts.push(format!("{own} of the {} guaranteed", amount(self.guaranteed)));
        }
        if self.capacity > 0 {
            let base = if self.one_node { "allocatable" } else { "on ready nodes" };
            let share = format::percent(self.used, self.capacity);
            parts.push(format!("{share} of the {} {base}", amount(self.capacity)));
        }
        for (extra, word) in
            [(self.borrowed, "borrowed"), (self.reserved, "reserved"), (self.pending, "pending")]
        {
            if extra > 0 {
                parts.push(format!("{} {word}", amount(extra)));
            }
        }
        parts.join("; ")
    }
}
