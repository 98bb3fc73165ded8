//! A queue's settings other than its capacity and labels: limits on users, applications and
//! containers, ordering and ACLs.

use std::collections::BTreeMap;

use allot_model::external_rules::UserOrGroupLimit;
use allot_model::format::{excerpt, number};
use allot_model::owner::FieldValue;
use allot_model::spec::QueueSpec;
use allot_model::submission::SubmitAcl;
use allot_model::{Amount, Factor, QueuePath, ResourceName, Resources};

use super::capacity_value::{amount, resource};
use super::properties::{Properties, parse_integer};
use super::refusals::Release;
use super::setting_error::{SettingError, SettingResult};
use super::{
    ADMINISTER, InheritedSettings, PER_USER, QueueReader, SUBMIT, USER_FACTOR, USER_PERCENT, items,
};
use crate::reported_fields::ReportedFields;
use crate::yarn::rest::queue_fields;
use crate::yarn::{MIB, ResourceCalculator, VCORE, policy};

const DEFAULT_MAX_APPLICATIONS: u32 = 10_000;
const LEAF_ORDERINGS: [&str; 4] = ["fifo", "fair", "fifo-with-partitions", "fifo-for-pending-apps"];
const PARENT_ORDERINGS: [&str; 2] = ["utilization", "priority-utilization"];
const CALCULATORS: &str = "org.apache.hadoop.yarn.util.resource.";

/// Scheduler-wide whole numbers that Allot does not use, and YARN reads when it starts.
const UNUSED_INTEGERS: [&str; 4] = [
    "node-locality-delay",
    "rack-locality-additional-delay",
    "per-node-heartbeat.maximum-container-assignments",
    "per-node-heartbeat.maximum-offswitch-assignments",
];

/// A user's weight, with its key and line.
pub(super) type UserWeights = BTreeMap<String, (f64, String, usize)>;

impl QueueReader<'_> {
    pub(super) fn scheduler_settings(&mut self) {
        let key = "resource-calculator";
        if let Some((class, line)) = self.text(key) {
            if class.contains("Dominant") {
                self.config.calculator = ResourceCalculator::Dominant;
            }
            let is_hadoops = matches!(
                class.strip_prefix(CALCULATORS),
                Some("DefaultResourceCalculator" | "DominantResourceCalculator")
            );
            // A class in another package may be the operator's own.
            if !is_hadoops && (class.starts_with("org.apache.hadoop.") || !class.contains('.')) {
                let problem = format!(
                    "is `{}`, which is no class; Hadoop has `{CALCULATORS}DominantResourceCalculator` \
                     and `DefaultResourceCalculator` in the same package",
                    excerpt(&class)
                );
                self.error(key, line, problem);
            }
        }
        for key in UNUSED_INTEGERS {
            self.integer(key);
        }
        self.parsed("workflow-priority-mappings", |list| {
            let is_valid = |mapping: &&str| {
                let parts = Vec::from_iter(mapping.split(':').map(str::trim));
                matches!(parts[..], [_, _, priority] if priority.parse::<i32>().is_ok())
            };
            let wrong = items(list).find(|mapping| !is_valid(mapping));
            wrong.map_or(Ok(()), |mapping| Err(SettingError::NotWorkflowMapping(mapping.into())))
        });
        let derived_from = self.count("maximum-applications").unwrap_or(DEFAULT_MAX_APPLICATIONS);
        self.config.derived.max_applications = derived_from;
    }

    /// `user.max-parallel-apps`, and the same for named users.
    pub(super) fn parallel_apps_per_user(&mut self, root: &mut QueueSpec) {
        root.policy.max_applications_per_user = self.parallel_apps(PER_USER);
        for (key, _) in self.properties.under("user.") {
            if let Some(name) = key.strip_suffix(".max-parallel-apps")
                && let max_applications @ Some(_) = self.parallel_apps(&format!("user.{key}"))
            {
                let limit =
                    UserOrGroupLimit { name: name.into(), max_applications, ..Default::default() };
                root.rules.user_limits.push(limit);
            }
        }
    }

    pub(super) fn limits(
        &mut self,
        spec: &mut QueueSpec,
        own: &mut InheritedSettings,
        is_leaf: bool,
    ) {
        let path = spec.path.to_string();
        spec.max_applications = (self.parallel_apps(&format!("{path}.max-parallel-apps")))
            .or_else(|| self.parallel_apps("max-parallel-apps"));
        spec.rules.max_allocation = self.max_allocation(&path);
        spec.rules.acl = acl(self.properties, std::slice::from_ref(&path));
        self.integer(&format!("{path}.priority"));
        self.lifetimes(&path, own);
        self.user_weights(spec, &mut own.user_weights);

        let mut fields = ReportedFields::default();
        if is_leaf {
            self.leaf_limits(spec, &own.user_weights, &mut fields);
        }
        self.ordering(spec, is_leaf, &mut fields);
        spec.owner.facts = fields.0;
    }

    fn leaf_limits(
        &mut self,
        spec: &mut QueueSpec,
        weights: &UserWeights,
        fields: &mut ReportedFields,
    ) {
        let path = &spec.path;
        let mut setting =
            |name: &str| self.number(&format!("{path}.{name}")).or_else(|| self.number(name));
        let percent = setting(USER_PERCENT).unwrap_or(100.0);
        let factor = setting(USER_FACTOR).unwrap_or(1.0);
        fields.add(queue_fields::USER_PERCENT, FieldValue::Percent(percent));
        fields.add(queue_fields::USER_FACTOR, queue_fields::factor(factor));
        spec.policy.sharing = policy::user_limits(percent, Some(factor));
        let key = format!("{path}.{USER_PERCENT}");
        if let Some((Ok(text), line)) = self.properties.get(&key)
            && !text.is_empty()
            && parse_integer(&text).is_none()
            && super::parse_number(&text).is_some()
        {
            self.refuse(&[Release::UpTo33], &key, line, SettingError::NotInteger(text));
        }

        let max = self.count(&format!("{path}.maximum-applications"));
        let usual = self.count("global-queue-max-application").filter(|&max| max > 0);
        spec.rules.max_submitted = max.or(usual);
        fields.add(queue_fields::MAX_APPLICATIONS, max.map(|max| FieldValue::Count(max.into())));
        self.integer(&format!("{path}.default-application-priority"));
        self.parsed(&format!("{path}.acl_application_max_priority"), |acl| {
            let pairs = acl.split(['[', ']', ' ']).filter_map(|pair| pair.split_once('='));
            let mut priorities = pairs.filter(|(name, _)| name.ends_with("_priority"));
            let wrong = priorities.find(|(_, value)| value.parse::<i32>().is_err());
            wrong.map_or(Ok(()), |(_, value)| Err(SettingError::NotPriority(value.into())))
        });

        let max_weight = 100.0 / percent as f32;
        for (user, (weight, key, line)) in weights {
            if *weight < 0.0 || *weight as f32 > max_weight {
                // 3.3 does not see the weight of a user with any other character in their name.
                let is_plain = user.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                let releases = if is_plain { &Release::BOTH[..] } else { &[Release::From34] };
                let problem = format!(
                    "must be from 0 to 100 / {}, the `{USER_PERCENT}` of `{path}`",
                    number(percent)
                );
                self.refuse(releases, key, *line, problem);
            } else if let Some(weight) =
                policy::factor(*weight).filter(|&it| it != Factor::whole(1))
            {
                spec.rules.user_weights.insert(user.clone(), weight);
            }
        }
    }

    /// Adds the queue's own weights to those that it inherits.
    fn user_weights(&mut self, spec: &mut QueueSpec, weights: &mut UserWeights) {
        let prefix = format!("{}.user-settings.", spec.path);
        for (name, line) in self.properties.under(&prefix) {
            let key = format!("{prefix}{name}");
            if let Some(user) = name.strip_suffix(".weight")
                && let Some(weight) = self.number(&key)
            {
                weights.insert(user.into(), (weight, key, line));
            }
        }
        if self.properties.has_under(&prefix) {
            spec.notes.push("Allot's scheduler does not apply its users' weights.".into());
        }
    }

    fn ordering(&mut self, spec: &mut QueueSpec, is_leaf: bool, fields: &mut ReportedFields) {
        let key = format!("{}.ordering-policy", spec.path);
        let Some((name, _)) = self.text(&key) else { return };
        fields.text(queue_fields::ORDERING, Some(name.as_str()));
        if is_leaf {
            spec.policy.ordering = policy::ordering(&name);
            let note =
                || format!("Allot has no order `{}`, and schedules it as fifo.", excerpt(&name));
            spec.notes.extend(spec.policy.ordering.is_none().then(note));
        }
    }

    /// `is_leaf` is by release, in the order of [`Release::BOTH`].
    pub(super) fn check_ordering(&mut self, path: &QueuePath, is_leaf: [bool; 2]) {
        let key = format!("{path}.ordering-policy");
        let Some((name, line)) = self.text(&key) else { return };
        for (release, is_leaf) in Release::BOTH.into_iter().zip(is_leaf) {
            let (kind, known) = if is_leaf {
                ("leaf", &LEAF_ORDERINGS[..])
            } else {
                ("parent", &PARENT_ORDERINGS[..])
            };
            if !known.contains(&name.as_str()) && !name.contains('.') {
                let (name, known) = (excerpt(&name), known.join(", "));
                let problem = format!("is `{name}`; a {kind} takes {known} or a class's name");
                self.refuse(&[release], &key, line, problem);
            }
        }
    }

    fn lifetimes(&mut self, path: &str, own: &mut InheritedSettings) {
        let seconds = |text: &str| parse_integer(text).ok_or(SettingError::NotInteger(text.into()));
        let max = self.parsed(&format!("{path}.maximum-application-lifetime"), seconds);
        own.max_lifetime = max.filter(|&max| max >= 0).unwrap_or(own.max_lifetime);
        let key = format!("{path}.default-application-lifetime");
        if let Some((default, line)) = self.parsed(&key, seconds).zip(self.line(&key))
            && own.max_lifetime > 0
            && default > own.max_lifetime
            && path != "root"
        {
            let max = own.max_lifetime;
            self.error(&key, line, format!("is over the `maximum-application-lifetime` of {max}"));
        }
    }

    /// The largest container under `prefix`. The newer key hides both of the older ones.
    pub(super) fn max_allocation(&mut self, prefix: &str) -> Resources {
        let key = format!("{prefix}.maximum-allocation");
        let mut amounts = self.parsed(&key, resource_list).unwrap_or_default();
        if self.line(&key).is_none() {
            let older =
                [("mb", ResourceName::memory(), MIB), ("vcores", ResourceName::cpu(), VCORE)];
            for (suffix, name, unit) in older {
                if let Some(count) = self.count(&format!("{key}-{suffix}")) {
                    amounts.set(name, Amount::from(count) * unit);
                }
            }
        }
        amounts.iter().filter(|&(_, max)| max > 0).map(|(name, max)| (name.clone(), max)).collect()
    }

    /// A negative limit lets no application run.
    pub(super) fn parallel_apps(&mut self, key: &str) -> Option<u32> {
        self.integer(key).map(|max| max.try_into().unwrap_or(0))
    }

    /// A whole number, of which a negative one is not set.
    pub(super) fn count(&mut self, key: &str) -> Option<u32> {
        self.integer(key)?.try_into().ok()
    }

    fn integer(&mut self, key: &str) -> Option<i32> {
        self.parsed(key, |text| {
            let number = parse_integer(text).and_then(|number| number.try_into().ok());
            number.ok_or_else(|| SettingError::NotInteger(text.into()))
        })
    }
}

/// The ACLs under the first of `prefixes` that has each. Those who may administer a queue may
/// submit to it too, and the root admits everyone unless it says otherwise.
pub(super) fn acl(properties: &Properties, prefixes: &[String]) -> SubmitAcl {
    let unset = if prefixes == ["root"] { "*" } else { " " };
    let texts = [SUBMIT, ADMINISTER].map(|name| {
        prefixes.iter().find_map(|prefix| properties.untrimmed(&format!("{prefix}.{name}")))
    });
    let texts = texts.iter().map(|text| text.as_deref().unwrap_or(unset));
    SubmitAcl::parse(texts.map(|text| if text.trim() == "*" { "*" } else { text }))
}

/// `memory-mb=4096,vcores=2`.
fn resource_list(text: &str) -> SettingResult<Resources> {
    let entry = |text: &str| {
        let (name, value) = text.split_once('=')?;
        let (name, unit) = resource(name)?;
        // Here YARN also takes a space before the unit, and `M` and `G` as `Mi` and `Gi`.
        let value = value.replace(' ', "");
        let binary =
            |suffix: [char; 2], unit| Some(format!("{}{unit}", value.strip_suffix(suffix)?));
        let value = binary(['m', 'M'], "Mi").or(binary(['g', 'G'], "Gi")).unwrap_or(value);
        Some((name, amount(&value, unit).filter(|_| !value.contains('.'))?))
    };
    items(text).map(|text| entry(text).ok_or(SettingError::NotAmount(text.into()))).collect()
}
