//! Reads a queue's `capacity` and `maximum-capacity` on each label.

use std::collections::BTreeMap;

use allot_model::format::excerpt;
use allot_model::owner::FieldValue;
use allot_model::spec::QueueSpec;
use allot_model::{Factor, Guarantee, PartitionName, PerResource, Quota};

use super::capacity_rules::{LabelCapacity, QueueCapacities};
use super::capacity_value::CapacityValue;
use super::properties::parse_number;
use super::refusals::Release;
use super::setting_error::SettingError;
use super::{AM_SHARE, DEFAULT_AM_SHARE, InheritedSettings, LABELS, QueueReader, am_limit};
use crate::reported_fields::ReportedFields;
use crate::yarn::labels;
use crate::yarn::rest::queue_fields;

impl QueueReader<'_> {
    /// Reads the quota on each label of a queue that is not the root.
    pub fn quotas(
        &mut self,
        spec: &mut QueueSpec,
        own: &InheritedSettings,
        is_leaf: bool,
    ) -> QueueCapacities {
        let path = spec.path.clone();
        let mut capacities = QueueCapacities::new(path.as_str());
        let am_share = self.number(&format!("{path}.{AM_SHARE}")).or_else(|| self.number(AM_SHARE));
        for (partition, prefix) in self.label_prefixes(path.as_str()) {
            let mut fields = ReportedFields::default();
            let written = self.label_capacity(&prefix, &partition, &mut fields);
            let quota = self.quota(&written);
            let line = written.line;
            // YARN counts a capacity in its sums whether or not the queue may use it.
            capacities.labels.insert(partition.clone(), written);
            if !own.access.allows(&partition) {
                let nothing = PerResource::All(Guarantee::Percent(Factor::whole(0)));
                if quota.guaranteed != PerResource::Unset && quota.guaranteed != nothing {
                    let problem = format!(
                        "gives capacity on `{partition}` to a queue with no access to it; add it to `{path}.{LABELS}`"
                    );
                    self.warn(&format!("{prefix}.capacity"), line, problem);
                }
                continue;
            }
            if is_leaf {
                let on_label = self.number(&format!("{prefix}.{AM_SHARE}"));
                let share = on_label.or(am_share).unwrap_or(DEFAULT_AM_SHARE);
                self.config.derived.am_shares.insert((path.clone(), partition.clone()), share);
                spec.policy.sharing_on.insert(partition.clone(), am_limit(share));
            }
            spec.owner_by_partition.entry(partition.clone()).or_default().facts = fields.0;
            spec.partitions.insert(partition, quota);
        }
        spec.capacity_on = Some(spec.partitions.keys().cloned().collect());
        capacities
    }

    /// Whatever its keys say, the root has all of every partition. They only bound its children.
    pub fn root_capacities(&mut self) -> QueueCapacities {
        let mut root = QueueCapacities::new("root");
        // From 3.4 the root has every label that any key names; before, only those of its own keys.
        let mut of_others = BTreeMap::new();
        for (key, line) in self.properties.under("") {
            if let Some((path, rest)) = key.split_once(LABELS)
                && let Some((label, _)) = rest.strip_prefix('.').and_then(|it| it.split_once('.'))
                && path != "root."
            {
                of_others.entry(labels::partition(label)).or_insert((label, line));
            }
        }
        for (partition, prefix) in self.label_prefixes("root") {
            let mut written = LabelCapacity { prefix: prefix.clone(), ..LabelCapacity::default() };
            let capacity = self.properties.get(&format!("{prefix}.capacity"));
            let capacity = capacity.and_then(|(text, _)| text.ok());
            let capacity = capacity.and_then(|text| CapacityValue::parse_capacity(&text).ok());
            written.capacity = capacity.filter(CapacityValue::is_absolute);
            self.number(&format!("{prefix}.{AM_SHARE}"));
            if partition.is_default() {
                let key = "root.maximum-capacity";
                written.max = self.parsed(key, |text| CapacityValue::parse_max(text, false));
                written.max_line = self.line(key).unwrap_or(1);
            } else if self.warn_of_negative_root(&prefix) && !of_others.contains_key(&partition) {
                continue;
            }
            root.labels.insert(partition, written);
        }
        for (partition, (label, line)) in of_others {
            let key = format!("root.{LABELS}.{label}.capacity");
            if self.line(&key).is_none() {
                let warning = format!(
                    "`{}` is not set. Hadoop 3.3 and earlier then give root 0% of `{partition}`, \
                     so no queue is guaranteed any; 3.4 gives it 100%. Set it to 100",
                    excerpt(&key)
                );
                self.config.refusals.add_caution(Release::UpTo33, line, warning);
            }
            let implied = || LabelCapacity { is_implied: true, ..LabelCapacity::default() };
            root.labels.entry(partition).or_insert_with(implied);
        }
        root
    }

    /// Old distributions ship -1 here. Returns whether the root's label has such a value.
    fn warn_of_negative_root(&mut self, prefix: &str) -> bool {
        let mut is_negative = false;
        for key in ["capacity", "maximum-capacity"].map(|name| format!("{prefix}.{name}")) {
            if let Some((Ok(text), line)) = self.properties.get(&key)
                && parse_number(&text).is_some_and(|number| number < 0.0)
            {
                let problem = format!(
                    "is {}, which Hadoop 3.3.0 and releases near it refuse. 3.3.6 and 3.4 read it \
                     as 100, and do not start unless root's children share all of that label out. \
                     Remove it",
                    excerpt(&text)
                );
                self.warn(&key, line, problem);
                is_negative = true;
            }
        }
        is_negative
    }

    /// The start of the keys of `default`, and of each label that has a key under `path`.
    pub fn label_prefixes(&self, path: &str) -> BTreeMap<PartitionName, String> {
        let keys = self.properties.under(&format!("{path}.{LABELS}."));
        let named = keys.filter_map(|(key, _)| Some(key.split_once('.')?.0));
        let prefixes =
            named.map(|label| (labels::partition(label), format!("{path}.{LABELS}.{label}")));
        prefixes.chain([(PartitionName::default(), path.into())]).collect()
    }

    /// The `capacity` and `maximum-capacity` under `prefix`.
    pub fn label_capacity(
        &mut self,
        prefix: &str,
        partition: &PartitionName,
        fields: &mut ReportedFields,
    ) -> LabelCapacity {
        let written = |text: &str| match parse_number(text) {
            Some(percent) => FieldValue::Percent(if percent == -1.0 { 100.0 } else { percent }),
            None => FieldValue::Text(excerpt(text)),
        };
        let [key, max_key] = ["capacity", "maximum-capacity"].map(|it| format!("{prefix}.{it}"));
        let properties = self.properties;
        let is_padded = |key: &str, text: &str| {
            text.starts_with('[') && properties.untrimmed(key).is_some_and(|whole| whole != text)
        };
        let capacity = self.parsed(&key, |text| {
            fields.add(queue_fields::CONFIGURED_CAPACITY, written(text));
            if is_padded(&key, text) {
                return Err(SettingError::PaddedVector);
            }
            CapacityValue::parse_capacity(text)
        });
        // 3.4 takes these maxima as not set.
        let mut refused_by_33 = None;
        let max = self.parsed(&max_key, |text| {
            fields.add(queue_fields::CONFIGURED_MAX, written(text));
            refused_by_33 = match CapacityValue::parse_max(text, !partition.is_default()) {
                Ok(_) if is_padded(&max_key, text) => Some(SettingError::PaddedVector),
                Err(problem @ SettingError::UnknownUnit(_)) => Some(problem),
                max => return max,
            };
            Ok(CapacityValue::Percent(100.0))
        });
        if let Some((problem, line)) = refused_by_33.zip(self.line(&max_key)) {
            self.refuse(&[Release::UpTo33], &max_key, line, problem);
        }
        let line = self.line(&key).or(self.line(&max_key)).unwrap_or(1);
        let max_line = self.line(&max_key).unwrap_or(line);
        LabelCapacity { prefix: prefix.into(), capacity, max, line, max_line, is_implied: false }
    }

    pub fn quota(&self, LabelCapacity { capacity, max, .. }: &LabelCapacity) -> Quota {
        Quota {
            guaranteed: capacity.as_ref().map(CapacityValue::guarantee).unwrap_or_default(),
            max: max.as_ref().map(|max| max.max(self.config.calculator)).unwrap_or_default(),
        }
    }
}
