//! Reads a queue's `capacity` and `maximum-capacity` on each label. A value is `30`, `3w`,
//! `[memory=4096,vcores=4]`, or a mix such as `[memory=50%,vcores=2w]`.

use std::collections::BTreeMap;

use allot_model::format::excerpt;
use allot_model::owner::FieldValue;
use allot_model::spec::QueueSpec;
use allot_model::{
    Amount, Factor, Guarantee, Max, PartitionName, PerResource, Quota, ResourceName,
};

use super::properties::parse_number;
use super::setting_error::{SettingError, SettingResult};
use super::{AM_SHARE, DEFAULT_AM_SHARE, InheritedSettings, LABELS, QueueReader, am_limit};
use crate::reported_fields::ReportedFields;
use crate::yarn::rest::queue_fields;
use crate::yarn::{MIB, ResourceCalculator, VCORE, labels, unit_multiplier};

const MAX_WEIGHT: f64 = 10_000.0;

impl QueueReader<'_> {
    /// Reads the quota on each label of a queue that is not the root.
    pub fn quotas(&mut self, spec: &mut QueueSpec, own: &InheritedSettings, is_leaf: bool) {
        let path = spec.path.clone();
        let keys = self.properties.under(&format!("{path}.{LABELS}."));
        let named = keys.filter_map(|(key, _)| Some(key.split_once('.')?.0));
        let prefixes =
            named.map(|label| (labels::partition(label), format!("{path}.{LABELS}.{label}")));
        let mut prefixes: BTreeMap<_, _> = prefixes.collect();
        prefixes.insert(PartitionName::default(), path.to_string());

        let am_share = self.number(&format!("{path}.{AM_SHARE}")).or_else(|| self.number(AM_SHARE));
        for (partition, prefix) in prefixes {
            let mut fields = ReportedFields::default();
            let quota = self.quota(&prefix, &partition, &mut fields);
            if !own.access.allows(&partition) {
                let nothing = PerResource::All(Guarantee::Percent(Factor::whole(0)));
                if quota.guaranteed != PerResource::Unset && quota.guaranteed != nothing {
                    let key = format!("{prefix}.capacity");
                    let line = self.properties.get(&key).map_or(1, |(_, line)| line);
                    let problem = format!(
                        "gives capacity on `{partition}` to a queue with no access to it; add it to `{path}.{LABELS}`"
                    );
                    self.reject(&key, line, problem);
                }
                continue;
            }
            if is_leaf {
                let on_label = self.number(&format!("{prefix}.{AM_SHARE}"));
                let share = on_label.or(am_share).unwrap_or(DEFAULT_AM_SHARE);
                self.config.am_shares.insert((path.clone(), partition.clone()), share);
                spec.policy.sharing_on.insert(partition.clone(), am_limit(share));
            }
            spec.owner_by_partition.entry(partition.clone()).or_default().facts = fields.0;
            spec.partitions.insert(partition, quota);
        }
        spec.capacity_on = Some(spec.partitions.keys().cloned().collect());
    }

    /// The `capacity` and `maximum-capacity` under `prefix`.
    pub fn quota(
        &mut self,
        prefix: &str,
        partition: &PartitionName,
        fields: &mut ReportedFields,
    ) -> Quota {
        let calculator = self.config.calculator;
        let written = |text: &str| match parse_number(text) {
            Some(percent) => FieldValue::Percent(if percent < 0.0 { 100.0 } else { percent }),
            None => FieldValue::Text(excerpt(text)),
        };
        let guaranteed = self.parsed(&format!("{prefix}.capacity"), |text| {
            fields.add(queue_fields::CONFIGURED_CAPACITY, written(text));
            guarantee(text)
        });
        let max = self.parsed(&format!("{prefix}.maximum-capacity"), |text| {
            fields.add(queue_fields::CONFIGURED_MAX, written(text));
            max(text, !partition.is_default(), calculator)
        });
        Quota { guaranteed: guaranteed.unwrap_or_default(), max: max.unwrap_or_default() }
    }
}

fn guarantee(text: &str) -> SettingResult<PerResource<Guarantee>> {
    let Some(vector) = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) else {
        return share(text).map(PerResource::All);
    };
    super::items(vector).map(entry).collect::<Result<_, _>>().map(PerResource::ByResource)
}

/// A max that limits nothing, being 100% or -1, is unset.
fn max(
    text: &str,
    on_label: bool,
    calculator: ResourceCalculator,
) -> SettingResult<PerResource<Max>> {
    match parse_number(text) {
        Some(-1.0) if on_label => return Err(SettingError::UnlimitedOnLabel),
        Some(-1.0) => return Ok(PerResource::Unset),
        _ => {}
    }
    let limit = |setting| match setting {
        Guarantee::Weight(_) => Err(SettingError::WeightAsMax),
        Guarantee::Percent(percent) => {
            Ok((percent < Factor::whole(100)).then_some(Max::Percent(percent)))
        }
        // In a list of amounts, YARN reads 0 as not given.
        Guarantee::Amount(amount) => Ok((amount > 0).then_some(Max::Amount(amount))),
    };
    let mut each = BTreeMap::new();
    match guarantee(text)? {
        PerResource::All(setting) => match limit(setting)? {
            Some(max) if max.forbids() || calculator == ResourceCalculator::Dominant => {
                return Ok(PerResource::All(max));
            }
            max => each.extend(max.map(|max| (ResourceName::memory(), max))),
        },
        PerResource::ByResource(settings) => {
            for (name, setting) in settings {
                if let Some(max) = limit(setting)?
                    && calculator.limits(&name)
                {
                    each.insert(name, max);
                }
            }
        }
        PerResource::Unset => {}
    }
    Ok(if each.is_empty() { PerResource::Unset } else { PerResource::ByResource(each) })
}

/// A weight, or a percentage with or without its sign.
fn share(text: &str) -> SettingResult<Guarantee> {
    let factor = |digits: &str, max: f64| {
        let number = parse_number(digits).filter(|number| (0.0..=max).contains(number))?;
        format!("{:.6}", number.abs()).parse().ok()
    };
    let share = match text.strip_suffix('w') {
        Some(weight) => factor(weight, MAX_WEIGHT).map(Guarantee::Weight),
        None => factor(text.strip_suffix('%').unwrap_or(text), 100.0).map(Guarantee::Percent),
    };
    share.ok_or_else(|| SettingError::NotCapacity(text.into()))
}

fn entry(text: &str) -> SettingResult<(ResourceName, Guarantee)> {
    let malformed = || SettingError::NotAmount(text.into());
    let (name, value) = text.split_once('=').ok_or_else(malformed)?;
    let (name, default_unit) = match name.trim() {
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
        "" => Some(default_unit),
        _ if default_unit == VCORE => None,
        unit => unit_multiplier(unit),
    };
    let count = parse_number(digits).filter(|count| (0.0..=i64::MAX as f64).contains(count));
    let (count, unit) = count.zip(unit).ok_or_else(malformed)?;
    Ok((name, Guarantee::Amount((count * unit as f64) as Amount)))
}
