//! The syntax of a `capacity` or a `maximum-capacity`: `30`, `3w`, `[memory=4096,vcores=4]`, or a
//! mix such as `[memory=50%,vcores=2w]`.

use std::collections::BTreeMap;

use allot_model::{Amount, Factor, Guarantee, Max, PerResource, ResourceName, Resources};

use super::properties::parse_number;
use super::setting_error::{SettingError, SettingResult};
use crate::yarn::{MIB, ResourceCalculator, VCORE, unit_multiplier};

const MAX_WEIGHT: f64 = 10_000.0;

#[derive(Clone, Debug)]
pub(super) enum CapacityValue {
    Percent(f64),
    Weight(f64),
    Vector(BTreeMap<ResourceName, Guarantee>),
}

impl CapacityValue {
    pub fn parse_capacity(text: &str) -> SettingResult<Self> {
        match Self::parse(text)? {
            Self::Percent(percent) if !(0.0..=100.0).contains(&percent) => {
                Err(SettingError::NotCapacity(text.into()))
            }
            value => Ok(value),
        }
    }

    /// YARN checks the range of a max only on a label, and takes a weight only there.
    pub fn parse_max(text: &str, on_label: bool) -> SettingResult<Self> {
        match (Self::parse(text)?, on_label) {
            (Self::Percent(-1.0), true) => Err(SettingError::UnlimitedOnLabel),
            (Self::Percent(-1.0), false) => Ok(Self::Percent(100.0)),
            (Self::Weight(_), false) => Err(SettingError::WeightAsMax),
            (_, true) => Self::parse_capacity(text),
            (value, false) => Ok(value),
        }
    }

    fn parse(text: &str) -> SettingResult<Self> {
        let malformed = || SettingError::NotCapacity(text.into());
        if let Some(vector) = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) {
            // YARN passes over an entry with no value.
            let entries = vector.trim().split(',').filter(|entry| entry.contains('='));
            let is_mixed = vector.contains('%');
            let entries = entries.map(|text| entry(text, is_mixed));
            let entries: BTreeMap<_, _> = entries.collect::<Result<_, _>>()?;
            return if vector.is_empty() { Err(malformed()) } else { Ok(Self::Vector(entries)) };
        }
        match text.strip_suffix('w').map(parse_number) {
            // A weight of -1 is YARN's way to set none.
            Some(Some(-1.0)) => Some(Self::Percent(0.0)),
            Some(weight) => weight.filter(|n| (0.0..=MAX_WEIGHT).contains(n)).map(Self::Weight),
            None if text.ends_with('%') => return Err(SettingError::PercentSign(text.into())),
            None => parse_number(text).map(Self::Percent),
        }
        .ok_or_else(malformed)
    }

    /// Whether it has a weight, or a share of one resource. Both came with Hadoop 3.4.
    pub fn needs_34(&self) -> bool {
        !matches!(self, Self::Percent(_)) && !self.is_absolute()
    }

    pub fn is_absolute(&self) -> bool {
        let is_amount = |setting: &Guarantee| matches!(setting, Guarantee::Amount(_));
        matches!(self, Self::Vector(entries) if entries.values().all(is_amount))
    }

    /// The amounts of an absolute value. YARN takes those with no memory as not set.
    pub fn amounts(&self) -> Option<Resources> {
        let Self::Vector(entries) = self else { return None };
        let amounts = entries.iter().map(|(name, setting)| match setting {
            Guarantee::Amount(amount) => Some((name.clone(), *amount)),
            _ => None,
        });
        let amounts: Resources = amounts.collect::<Option<_>>()?;
        (amounts.get(&ResourceName::memory()) > 0).then_some(amounts)
    }

    pub fn guarantee(&self) -> PerResource<Guarantee> {
        match self {
            Self::Percent(percent) => PerResource::All(Guarantee::Percent(factor(*percent))),
            Self::Weight(weight) => PerResource::All(Guarantee::Weight(factor(*weight))),
            Self::Vector(entries) => PerResource::ByResource(entries.clone()),
        }
    }

    /// A max that limits nothing, such as 100%, is unset.
    pub fn max(&self, calculator: ResourceCalculator) -> PerResource<Max> {
        let limit = |setting| match setting {
            Guarantee::Weight(_) => None,
            Guarantee::Percent(percent) => {
                (percent < Factor::whole(100)).then_some(Max::Percent(percent))
            }
            // In a list of amounts, YARN reads 0 as not given.
            Guarantee::Amount(amount) => (amount > 0).then_some(Max::Amount(amount)),
        };
        let mut each = BTreeMap::new();
        match self.guarantee() {
            PerResource::All(setting) => match limit(setting) {
                Some(max) if max.forbids() || calculator == ResourceCalculator::Dominant => {
                    return PerResource::All(max);
                }
                max => each.extend(max.map(|max| (ResourceName::memory(), max))),
            },
            PerResource::ByResource(settings) => {
                let limited = settings.into_iter().filter(|(name, _)| calculator.limits(name));
                each.extend(limited.filter_map(|(name, setting)| Some((name, limit(setting)?))));
            }
            PerResource::Unset => {}
        }
        if each.is_empty() { PerResource::Unset } else { PerResource::ByResource(each) }
    }
}

/// A negative number becomes 0.
fn factor(number: f64) -> Factor {
    Factor::from_millionths((number * Factor::ONE as f64).round() as u64)
}

/// Only in a vector with a percentage, which `is_mixed`, does YARN take fractions of an amount and
/// spaces around it.
fn entry(text: &str, is_mixed: bool) -> SettingResult<(ResourceName, Guarantee)> {
    let malformed = || SettingError::NotAmount(text.trim().into());
    let (name, value) = text.split_once('=').ok_or_else(malformed)?;
    let (resource, default_unit) = resource(name).ok_or_else(malformed)?;
    let share = |digits: &str, max: f64| {
        parse_number(digits).filter(|number| (0.0..=max).contains(number)).map(factor)
    };
    let setting = if let Some(percent) = value.trim().strip_suffix('%') {
        share(percent, 100.0).map(Guarantee::Percent)
    } else if let Some(weight) = value.trim().strip_suffix('w') {
        share(weight, MAX_WEIGHT).map(Guarantee::Weight)
    } else if value.starts_with(|c: char| c.is_ascii_digit()) && value.ends_with(['B', 'b', 'g']) {
        return Err(SettingError::UnknownUnit(text.trim().into()));
    } else if is_mixed || !value.contains([' ', '.']) {
        amount(value.trim(), default_unit).map(Guarantee::Amount)
    } else {
        None
    };
    Ok((resource, setting.ok_or_else(malformed)?))
}

/// One of YARN's resource types, with the unit of an amount that names none.
pub(super) fn resource(name: &str) -> Option<(ResourceName, Amount)> {
    Some(match name.trim() {
        "memory" | "memory-mb" => (ResourceName::memory(), MIB),
        "vcores" => (ResourceName::cpu(), VCORE),
        other => (other.parse().ok()?, 1),
    })
}

/// An amount such as `4096` or `4Gi`.
pub(super) fn amount(text: &str, default_unit: Amount) -> Option<Amount> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[digits.len()..] {
        "" => default_unit,
        _ if default_unit == VCORE => return None,
        unit => unit_multiplier(unit)?,
    };
    let count = parse_number(digits).filter(|count| (0.0..=i64::MAX as f64).contains(count))?;
    Some((count * unit as f64) as Amount)
}
