//! Configured guarantees and maxima, worked out as amounts for one scope.
//!
//! Shares are carried down the tree as exact fractions, and each is rounded down once, at the end.

use allot_model::semantics::ExcessGuarantees;
use allot_model::{Guarantee, Max};
use num_bigint::BigUint;
use num_rational::Ratio;
use num_traits::{ToPrimitive, Zero};

use crate::prelude::*;

type BigRatio = Ratio<BigUint>;
type ResourceRef<'a> = (ResourceId, &'a ResourceName);

/// One queue's own max of one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OwnMax {
    pub amount: Amount,
    /// It derives from an amount, not from the ready capacity, so usage on unready nodes counts
    /// too.
    pub absolute: bool,
    /// It was written as zero.
    pub forbids: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct QueueLimits {
    pub guaranteed: Amounts,
    /// In resource order; a resource that is not here is unlimited.
    pub maxima: Vec<(ResourceId, OwnMax)>,
    pub closed: bool,
}

impl QueueLimits {
    pub fn max(&self, resource: ResourceId) -> Option<OwnMax> {
        self.maxima.iter().find(|(id, _)| *id == resource).map(|&(_, max)| max)
    }
}

/// The limits of the queues that have any at one scope, for one size of that scope.
#[derive(Clone, Debug)]
pub(crate) struct ScopeLimits {
    pub queues: BTreeMap<QueueId, QueueLimits>,
    capacity: Amounts,
    resources: usize,
}

impl ScopeLimits {
    pub fn new(
        tree: &QueueTree,
        catalog: &ResourceCatalog,
        scope: Scope,
        totals: &TotalsByScope,
    ) -> Self {
        let capacity = &totals.get(scope).ready.capacity;
        let mut resolver = Resolver { tree, scope, queues: BTreeMap::new() };
        for (resource, name) in catalog.iter() {
            let whole = exact(capacity.get(resource));
            resolver.share_out(QueueId::ROOT, (resource, name), &whole);
            resolver.limit(QueueId::ROOT, (resource, name), &whole, false);
        }
        for (id, queue) in tree.iter() {
            if queue.quota(scope).is_some_and(|quota| quota.is_closed()) {
                resolver.queues.entry(id).or_default().closed = true;
            }
        }
        Self { queues: resolver.queues, capacity: capacity.clone(), resources: catalog.len() }
    }

    pub fn is_current(&self, catalog: &ResourceCatalog, capacity: &Amounts) -> bool {
        self.resources == catalog.len() && self.capacity.iter().eq(capacity.iter())
    }
}

struct Resolver<'a> {
    tree: &'a QueueTree,
    scope: Scope,
    queues: BTreeMap<QueueId, QueueLimits>,
}

impl Resolver<'_> {
    /// `share`, rounded down as the tree's owner does.
    fn rounded(&self, resource: &ResourceName, share: &BigRatio) -> Amount {
        let unit = if self.tree.root_rules().whole_units { whole_unit(resource) } else { 1 };
        floor(share) / unit * unit
    }

    /// Divides `whole`, the guarantee of `parent`, among its children, and so on down.
    fn share_out(&mut self, parent: QueueId, resource: ResourceRef, whole: &BigRatio) {
        let setting =
            |child: QueueId| self.tree.get(child).quota(self.scope)?.guaranteed.get(resource.1);
        let children = &self.tree.get(parent).children;
        let settings: Vec<_> = children.iter().map(|&child| setting(child)).collect();
        let as_written = self.tree.owner.semantics.guarantees == ExcessGuarantees::AsWritten;
        if !as_written && settings.iter().all(Option::is_none) {
            return;
        }
        let claims: Vec<_> =
            settings.iter().map(|setting| setting.unwrap_or(Guarantee::Amount(0))).collect();
        let shares = shares(whole, &claims);
        for ((&child, setting), share) in children.iter().zip(settings).zip(shares) {
            let share = match setting {
                Some(Guarantee::Amount(amount)) if as_written => exact(amount),
                _ => share,
            };
            if setting.is_some() {
                let amount = self.rounded(resource.1, &share);
                self.queues.entry(child).or_default().guaranteed.set(resource.0, amount);
            }
            self.share_out(child, resource, &share);
        }
    }

    /// Works out the max of `queue` and those below it. `base` is the nearest max above it.
    fn limit(&mut self, queue: QueueId, resource: ResourceRef, base: &BigRatio, absolute: bool) {
        let max =
            self.tree.get(queue).quota(self.scope).and_then(|quota| quota.max.get(resource.1));
        let own = max.map(|max| {
            let (amount, absolute) = match max {
                Max::Amount(amount) => (exact(amount), true),
                Max::Percent(percent) => (base * fraction(percent), absolute || max.forbids()),
            };
            let rounded = self.rounded(resource.1, &amount);
            let own = OwnMax { amount: rounded, absolute, forbids: max.forbids() };
            self.queues.entry(queue).or_default().maxima.push((resource.0, own));
            (amount, absolute)
        });
        let (base, absolute) =
            own.as_ref().map_or((base, absolute), |(amount, absolute)| (amount, *absolute));
        for &child in &self.tree.get(queue).children {
            self.limit(child, resource, base, absolute);
        }
    }
}

/// Each sibling's part of `whole`: amounts first, then percentages of what is left, then weights.
/// Claims of one kind that exceed what is left for them shrink in proportion.
fn shares(whole: &BigRatio, settings: &[Guarantee]) -> Vec<BigRatio> {
    let mut shares = vec![BigRatio::zero(); settings.len()];
    let mut left = whole.clone();
    for round in 0..3 {
        let ask = |setting: &Guarantee| match (round, *setting) {
            (0, Guarantee::Amount(amount)) => exact(amount),
            (1, Guarantee::Percent(percent)) => &left * fraction(percent),
            (2, Guarantee::Weight(weight)) => exact(weight.millionths().into()),
            _ => BigRatio::zero(),
        };
        let claims: Vec<_> = settings.iter().map(ask).collect();
        let claimed: BigRatio = claims.iter().sum();
        if claimed.is_zero() {
            continue;
        }
        let granted = if round == 2 { left.clone() } else { claimed.clone().min(left.clone()) };
        let scale = &granted / claimed;
        for (share, ask) in shares.iter_mut().zip(claims).filter(|(_, ask)| !ask.is_zero()) {
            *share = ask * &scale;
        }
        left -= granted;
    }
    shares
}

fn exact(amount: Amount) -> BigRatio {
    BigRatio::from_integer(amount.into())
}

fn fraction(percent: Factor) -> BigRatio {
    BigRatio::new(percent.millionths().into(), (100 * Factor::ONE).into())
}

fn floor(number: &BigRatio) -> Amount {
    number.to_integer().to_u128().unwrap_or(Amount::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn divide(whole: Amount, settings: &[&str]) -> Vec<Amount> {
        let parse = |text: &&str| Guarantee::parse(text, Some(&ResourceName::gpu())).unwrap();
        shares(&exact(whole), &settings.iter().map(parse).collect::<Vec<_>>())
            .iter()
            .map(floor)
            .collect()
    }

    #[test]
    fn amounts_come_first_then_percentages_then_weights() {
        assert_eq!(divide(32, &["1w", "75%", "16"]), [4, 12, 16]);
        assert_eq!(divide(100, &["1w", "3w", "0w"]), [25, 75, 0]);
        assert_eq!(divide(100, &["10", "10%"]), [10, 9]);
    }

    #[test]
    fn claims_past_the_whole_shrink_in_proportion() {
        assert_eq!(divide(60, &["80", "40", "50%", "1w"]), [40, 20, 0, 0]);
        assert_eq!(divide(90, &["100%", "50%", "1w"]), [60, 30, 0]);
        assert_eq!(divide(0, &["5", "50%", "1w"]), [0, 0, 0]);
    }
}
