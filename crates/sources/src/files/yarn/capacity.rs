//! The values of `capacity` and `maximum-capacity`: `30`, `3w`, `[memory=4096,vcores=4]`, or a mix
//! such as `[memory=50%,vcores=2w]`. An error is the end of a sentence about the key.

use std::collections::BTreeMap;

use allot_model::format::excerpt;
use allot_model::{Amount, Factor, Guarantee, Max, ResourceName, Setting};

use crate::yarn::resource::{Calculator, MIB, VCORE, multiple};

const MOST_WEIGHT: f64 = 10_000.0;

pub(super) fn guarantee(text: &str) -> Result<Setting<Guarantee>, String> {
    let Some(vector) = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) else {
        return share(text).map(Setting::Every);
    };
    let entries = vector.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    entries.map(entry).collect::<Result<_, _>>().map(Setting::Each)
}

/// A max that limits nothing, being 100% or -1, is unset.
pub(super) fn max(
    text: &str,
    on_label: bool,
    calculator: Calculator,
) -> Result<Setting<Max>, String> {
    match number(text) {
        Some(-1.0) if on_label => {
            return Err("is -1, which YARN refuses for a label; write 100".into());
        }
        Some(-1.0) => return Ok(Setting::Unset),
        _ => {}
    }
    let limit = |setting| match setting {
        Guarantee::Weight(_) => Err("is a weight; a max is a percentage or amounts".to_owned()),
        Guarantee::Percent(percent) => {
            Ok((percent < Factor::whole(100)).then_some(Max::Percent(percent)))
        }
        // In a list of amounts, YARN reads 0 as not given.
        Guarantee::Amount(amount) => Ok((amount > 0).then_some(Max::Amount(amount))),
    };
    let mut each = BTreeMap::new();
    match guarantee(text)? {
        Setting::Every(setting) => match limit(setting)? {
            Some(max) if max.forbids() || calculator == Calculator::EveryResource => {
                return Ok(Setting::Every(max));
            }
            max => each.extend(max.map(|max| (ResourceName::memory(), max))),
        },
        Setting::Each(settings) => {
            for (name, setting) in settings {
                each.extend(
                    limit(setting)?.filter(|_| calculator.limits(&name)).map(|max| (name, max)),
                );
            }
        }
        Setting::Unset => {}
    }
    Ok(if each.is_empty() { Setting::Unset } else { Setting::Each(each) })
}

pub(super) fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// A weight, or a percentage with or without its sign.
fn share(text: &str) -> Result<Guarantee, String> {
    let factor = |digits: &str, most: f64| {
        let number = number(digits).filter(|number| (0.0..=most).contains(number))?;
        format!("{:.6}", number.abs()).parse().ok()
    };
    let share = match text.strip_suffix('w') {
        Some(weight) => factor(weight, MOST_WEIGHT).map(Guarantee::Weight),
        None => factor(text.strip_suffix('%').unwrap_or(text), 100.0).map(Guarantee::Percent),
    };
    share.ok_or_else(|| {
        format!(
            "has `{}`, which is not a percentage from 0 to 100, a weight from 0w to 10000w, or \
             amounts such as [memory=4096,vcores=4]",
            excerpt(text)
        )
    })
}

fn entry(text: &str) -> Result<(ResourceName, Guarantee), String> {
    let malformed = || {
        format!(
            "has `{}`, which is not a resource and its amount, such as memory=4Gi",
            excerpt(text)
        )
    };
    let (name, value) = text.split_once('=').ok_or_else(malformed)?;
    let (name, plain) = match name.trim() {
        "memory" | "memory-mb" => (ResourceName::memory(), MIB),
        "vcores" => (ResourceName::cpu(), VCORE),
        other => (other.parse().map_err(|_| malformed())?, 1),
    };
    let value = value.trim();
    if value.ends_with(['%', 'w']) {
        return Ok((name, share(value)?));
    }
    let digits = value.trim_end_matches(char::is_alphabetic);
    let unit = match &value[digits.len()..] {
        "" => Some(plain),
        unit => multiple(unit).filter(|_| plain != VCORE),
    };
    let count = number(digits).filter(|count| (0.0..=i64::MAX as f64).contains(count));
    let (count, unit) = count.zip(unit).ok_or_else(malformed)?;
    Ok((name, Guarantee::Amount((count * unit as f64) as Amount)))
}
