//! Guarantees and maxima as they are configured, before they are worked out as amounts.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::format::excerpt;
use crate::{Amount, QuantityError, ResourceName, typed_amount};

/// A percentage or a weight: a non-negative decimal, exact to six places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Factor {
    millionths: u64,
}

impl Factor {
    /// The number of millionths in 1.
    pub const ONE: u64 = 1_000_000;

    pub fn whole(number: u32) -> Self {
        Self { millionths: u64::from(number) * Self::ONE }
    }

    pub fn from_millionths(millionths: u64) -> Self {
        Self { millionths }
    }

    pub fn millionths(self) -> u64 {
        self.millionths
    }
}

impl FromStr for Factor {
    type Err = QuotaError;

    fn from_str(text: &str) -> Result<Self, QuotaError> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = format!("{whole}{fraction:0<6}");
        let well_formed = fraction.len() <= 6 && text.len() > usize::from(text.contains('.'));
        match digits.parse() {
            Ok(millionths) if well_formed && !digits.starts_with('+') => Ok(Self { millionths }),
            _ => Err(QuotaError::BadFactor(excerpt(text))),
        }
    }
}

impl fmt::Display for Factor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = format!(".{:06}", self.millionths % Self::ONE);
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        write!(f, "{}{fraction}", self.millionths / Self::ONE)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuotaError {
    #[error("`{0}` is not a non-negative number with at most six decimals")]
    BadFactor(String),
    #[error("{0}% is more than the whole")]
    OverWhole(Factor),
    #[error("a max cannot be a weight; use an amount or a percentage")]
    WeightedMax,
    #[error(
        "`{0}` does not say of which resource; write a percentage, or a map such as {{cpu: {0}}}"
    )]
    NoResource(String),
    #[error(transparent)]
    Quantity(#[from] QuantityError),
}

/// A queue's configured guarantee of one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarantee {
    Amount(Amount),
    /// A percentage of what is left of the parent's guarantee after the siblings' fixed amounts.
    Percent(Factor),
    /// A weighted share of what is left after the siblings' amounts and percentages.
    Weight(Factor),
}

impl Guarantee {
    /// Reads `16`, `40%` or `3w`, given for `resource` or, if `None`, for every resource.
    pub fn parse(text: &str, resource: Option<&ResourceName>) -> Result<Self, QuotaError> {
        if let Some(number) = text.strip_suffix('%') {
            let percent = number.trim_end().parse()?;
            return if percent > Factor::whole(100) {
                Err(QuotaError::OverWhole(percent))
            } else {
                Ok(Self::Percent(percent))
            };
        }
        if let Some(number) = text.strip_suffix('w') {
            return Ok(Self::Weight(number.parse()?));
        }
        if let Some(resource) = resource {
            return Ok(Self::Amount(typed_amount::parse(text, resource)?));
        }
        match typed_amount::parse(text, &ResourceName::memory())? {
            0 => Ok(Self::Amount(0)),
            _ => Err(QuotaError::NoResource(excerpt(text))),
        }
    }

    /// The setting as people read it: `16`, `40%` or `3w`.
    pub fn describe(self, resource: &ResourceName) -> String {
        match self {
            Self::Amount(amount) => crate::format::exact_amount(resource, amount),
            Self::Percent(percent) => format!("{percent}%"),
            Self::Weight(weight) => format!("{weight}w"),
        }
    }
}

/// The most that a queue may hold of one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Max {
    Amount(Amount),
    /// A percentage of the nearest ancestor's max; without one, of the scope's ready capacity.
    Percent(Factor),
}

impl Max {
    /// Reads `16` or `40%`, given for `resource` or, if `None`, for every resource.
    pub fn parse(text: &str, resource: Option<&ResourceName>) -> Result<Self, QuotaError> {
        match Guarantee::parse(text, resource)? {
            Guarantee::Amount(amount) => Ok(Self::Amount(amount)),
            Guarantee::Percent(percent) => Ok(Self::Percent(percent)),
            Guarantee::Weight(_) => Err(QuotaError::WeightedMax),
        }
    }

    /// Whether this was written as zero, and so is zero whatever the size of the cluster.
    pub fn forbids(self) -> bool {
        matches!(self, Self::Amount(0) | Self::Percent(Factor { millionths: 0 }))
    }

    /// The setting as people read it: `16` or `40%`.
    pub fn describe(self, resource: &ResourceName) -> String {
        Guarantee::from(self).describe(resource)
    }
}

impl From<Max> for Guarantee {
    fn from(max: Max) -> Self {
        match max {
            Max::Amount(amount) => Self::Amount(amount),
            Max::Percent(percent) => Self::Percent(percent),
        }
    }
}

/// A guarantee or a max, given once for every resource or for some by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum PerResource<T> {
    #[default]
    Unset,
    /// The same for every resource, as in `max: 80%`.
    All(T),
    /// For the resources named; the others are unset.
    ByResource(BTreeMap<ResourceName, T>),
}

impl<T: Copy> PerResource<T> {
    pub fn get(&self, resource: &ResourceName) -> Option<T> {
        match self {
            Self::Unset => None,
            Self::All(value) => Some(*value),
            Self::ByResource(values) => values.get(resource).copied(),
        }
    }

    pub fn resources(&self) -> impl Iterator<Item = &ResourceName> {
        let named = if let Self::ByResource(values) = self { Some(values.keys()) } else { None };
        named.into_iter().flatten()
    }
}

/// A queue's guarantee and max at one scope: across the cluster, or on one partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quota {
    /// Unset is 0.
    pub guaranteed: PerResource<Guarantee>,
    /// Unset is unlimited.
    pub max: PerResource<Max>,
}

impl Quota {
    /// Whether this is `max: 0`, which starts nothing at all.
    pub fn is_closed(&self) -> bool {
        matches!(self.max, PerResource::All(max) if max.forbids())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_read_back_as_written() {
        let cpu = ResourceName::cpu();
        for text in ["12.5%", "100%", "0.000001%", "3w", "0.5w", "1.5"] {
            assert_eq!(Guarantee::parse(text, Some(&cpu)).unwrap().describe(&cpu), text);
        }
    }

    #[test]
    fn ambiguous_or_impossible_settings_are_refused() {
        assert_eq!(Max::parse("0", None), Ok(Max::Amount(0)));
        assert_eq!(Max::parse("40", None), Err(QuotaError::NoResource("40".into())));
        assert_eq!(Max::parse("3w", None), Err(QuotaError::WeightedMax));
        assert_eq!(Max::parse("101%", None), Err(QuotaError::OverWhole(Factor::whole(101))));
        for text in ["%", ".%", "-5%", "+5%", "1e2%", "0.1234567%", "99999999999999999999w"] {
            assert!(
                matches!(Guarantee::parse(text, None), Err(QuotaError::BadFactor(_))),
                "{text}"
            );
        }
    }
}
