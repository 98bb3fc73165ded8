//! The figures behind one usage bar.

use crate::owner::SchedulerKind;
use crate::{Amount, Limit, Nouns, ResourceName, Resources, format};

/// From this percentage of its max, a queue is nearly at it.
const NEARLY_AT_MAX: Amount = 90;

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
        /// What counts against `max`, which may be more than is used in this pool.
        pub held: u128,
        /// The part of `held` that is waiting work.
        pub held_pending: u128,
        /// Whether `max` was written as zero.
        pub closed: bool,
    }
}

/// How full a queue is: `part` of `whole`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fullness {
    pub part: Amount,
    pub whole: Amount,
    pub base: FullnessBase,
}

/// What the `whole` of a [`Fullness`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FullnessBase {
    Max,
    Guarantee,
    Capacity,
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
            held: 0,
            held_pending: 0,
            closed: false,
        }
    }

    /// The max as people read it: an amount, `N/A` or `Closed`.
    pub fn max_text(&self) -> String {
        if self.closed { "Closed".into() } else { format::limit(&self.resource, self.max) }
    }

    /// Usage against the max; with none, or one of 0, against the guarantee; else against the pool.
    pub fn fullness(&self) -> Fullness {
        let (part, whole, base) = match self.max {
            Limit::AtMost(max) if max > 0 => (self.held, max, FullnessBase::Max),
            _ if self.guaranteed > 0 && self.guaranteed != self.capacity => {
                (self.used.saturating_sub(self.borrowed), self.guaranteed, FullnessBase::Guarantee)
            }
            _ => (self.used, self.capacity, FullnessBase::Capacity),
        };
        Fullness { part, whole, base }
    }

    pub fn is_nearly_at_max(&self) -> bool {
        let Fullness { part, whole, base } = self.fullness();
        base == FullnessBase::Max && part.saturating_mul(100) >= whole.saturating_mul(NEARLY_AT_MAX)
    }

    /// Everything that the bar shows, in words. Each percentage names what it is of.
    pub fn describe(&self) -> String {
        self.describe_in(Nouns::of(SchedulerKind::Allot))
    }

    /// [`Self::describe`], in a scheduler's own words.
    pub fn describe_in(&self, nouns: &Nouns) -> String {
        let amount = |amount| format::named_amount(&self.resource, amount);
        let used = format::amount(&self.resource, self.used);
        let mut parts = vec![match self.max {
            _ if self.closed => format!("Closed, with {} requested", amount(self.used)),
            Limit::AtMost(max) => format!("{used} of {} {} requested", nouns.max, amount(max)),
            Limit::Unlimited => format!("{} requested", amount(self.used)),
        }];
        if self.held > self.used.saturating_add(self.reserved) {
            parts.push(format!("{} counted against the {}", amount(self.held), nouns.max));
        }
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
