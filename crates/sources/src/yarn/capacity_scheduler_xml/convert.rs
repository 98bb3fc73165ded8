//! `allot convert` for a `capacity-scheduler.xml`: ACLs, closed labels, and the keys that are lost.
//!
//! A key is listed as lost unless it is known here to be carried over or at its default, so one
//! that a later release of YARN adds is never missed.

use std::collections::{HashMap, HashSet};

use allot_model::format::excerpt;
use allot_model::spec::{Config, QueueSpec};
use allot_model::{Max, PerResource, QueuePath};

use super::properties::{Properties, parse_number};
use super::{ADMINISTER, AM_SHARE, LABELS, PER_USER, SUBMIT, USER_FACTOR, USER_PERCENT};
use crate::loader::{ConversionReport, InheritedAcls, setting};
use crate::yarn::{labels, policy};

/// The report's subject for keys that belong to no queue.
const SCHEDULER: &str = "scheduler";

/// The scheduler-wide keys that are carried over. The calculator gets its own line in the report.
const CARRIED: [&str; 8] = [
    "resource-calculator",
    "legacy-queue-mode.enabled",
    "queue-mappings-override.enable",
    "max-parallel-apps",
    PER_USER,
    AM_SHARE,
    USER_PERCENT,
    USER_FACTOR,
];

const SCHEDULER_DEFAULTS: &[(&str, &str)] = &[
    ("application.fail-fast", "false"),
    ("mapping-rule-format", "legacy"),
    ("maximum-applications", "10000"),
    ("multi-node-placement-enabled", "false"),
    ("node-locality-delay", "40"),
    ("per-node-heartbeat.maximum-container-assignments", "100"),
    ("per-node-heartbeat.maximum-offswitch-assignments", "1"),
    ("per-node-heartbeat.multiple-assignments-enabled", "true"),
    ("rack-locality-additional-delay", "-1"),
    ("reservations-continue-look-all-nodes", "true"),
    ("workflow-priority-mappings-override.enable", "false"),
];

const QUEUE_DEFAULTS: &[(&str, &str)] = &[
    ("acl_application_max_priority", "*"),
    ("auto-queue-creation-v2.max-queues", "1000"),
    ("default-application-lifetime", "-1"),
    ("default-application-priority", "0"),
    ("intra-queue-preemption.disable_preemption", "false"),
    ("maximum-allocation-mb", "-1"),
    ("maximum-allocation-vcores", "-1"),
    ("maximum-application-lifetime", "-1"),
    ("maximum-applications", "-1"),
    ("ordering-policy", "utilization"),
    ("ordering-policy.fair.enable-size-based-weight", "false"),
    ("priority", "0"),
    ("reservable", "false"),
    (USER_FACTOR, "1"),
    (USER_PERCENT, "100"),
];

/// The parts of the file that only a conversion needs.
#[derive(Default)]
pub(crate) struct RawConfig {
    pub properties: Properties,
    /// For each queue with a template, the prefixes of that template's keys.
    pub(super) templates: HashMap<QueuePath, Vec<String>>,
    /// The `queue-mappings` that became no rule.
    pub(super) unmapped: Vec<String>,
}

impl RawConfig {
    pub(crate) fn apply(self, config: &mut Config, report: &mut ConversionReport) {
        self.list_keys(&config.queues, report);
        self.add_acls(&mut config.queues, report);
        close_unprovisioned(config, report);
        if config.queues.first().is_some_and(|root| root.rules.memory_only) {
            let what = "the default `resource-calculator`: Allot counts every resource, not \
                        memory alone. Each max still limits only memory";
            report.add_lost(SCHEDULER, what);
        }
        let preempts = "Allot preempts unless `scheduling.preemptAfter` is `never`; YARN does \
                        only if yarn-site.xml says so";
        report.add_difference(SCHEDULER, preempts);
        for partition in config.partitions.iter().filter(|partition| partition.selector.is_none()) {
            let kind = if partition.exclusive { "exclusive" } else { "shared" };
            let advice = format_args!("it is {kind}; assign its nodes, or give it a `selector`");
            report.add_difference(format_args!("partition {}", partition.name), advice);
        }
    }

    fn value(&self, key: &str) -> Option<String> {
        self.properties.get(key)?.0.ok()
    }

    fn list_keys(&self, queues: &[QueueSpec], report: &mut ConversionReport) {
        let by_path: HashMap<_, _> =
            queues.iter().map(|queue| (queue.path.as_str(), queue)).collect();
        let parents = parents(queues);
        for (key, _) in self.properties.under("") {
            let value = self.properties.written(key).trim();
            let filled = self.value(key).unwrap_or_else(|| value.into());
            // Splits the key into queue path and setting from the right, so the deepest queue wins.
            let mut splits = key.rmatch_indices('.').map(|(at, _)| (&key[..at], &key[at + 1..]));
            match splits.find_map(|(path, name)| Some((*by_path.get(path)?, name))) {
                Some((queue, name)) => {
                    let is_leaf = !parents.contains(&queue.path);
                    let is_kept = is_carried(queue, is_leaf, name, &filled)
                        || self.is_in_template(queue, key, &filled)
                        || is_default(QUEUE_DEFAULTS, name, &filled);
                    if !is_kept {
                        report.add_lost(&queue.path, setting(name, value) + remark(name));
                    }
                }
                None if key == "queue-mappings" && !self.maps_in_json() => {
                    for mapping in &self.unmapped {
                        report.add_lost(SCHEDULER, format!("`{}` in `{key}`", excerpt(mapping)));
                    }
                }
                None if CARRIED.contains(&key) || is_default(SCHEDULER_DEFAULTS, key, &filled) => {}
                None => report.add_lost(SCHEDULER, setting(key, value)),
            }
        }
        // Their values are left out, since in other Hadoop files they may be passwords.
        for key in self.properties.others() {
            report.add_lost(SCHEDULER, format_args!("`{}`, which is not its key", excerpt(key)));
        }
    }

    fn maps_in_json(&self) -> bool {
        self.value("mapping-rule-format").is_some_and(|format| format == "json")
    }

    /// Whether `key` is a setting of the template of `queue` that its children get.
    fn is_in_template(&self, queue: &QueueSpec, key: &str, value: &str) -> bool {
        let mut prefixes = self.templates.get(&queue.path).into_iter().flatten();
        let name = prefixes.find_map(|prefix| key.strip_prefix(prefix)?.strip_prefix('.'));
        let Some((name, child)) = name.zip(queue.policy.template.as_deref()) else { return false };
        match on_label(name) {
            Some((label, "capacity" | "maximum-capacity")) => has_quota(child, label),
            Some(_) => false,
            None => is_leaf_setting(name, value) || is_default(QUEUE_DEFAULTS, name, value),
        }
    }

    /// Those who may administer a queue may submit to it too.
    fn add_acls(&self, queues: &mut [QueueSpec], report: &mut ConversionReport) {
        let mut grants = InheritedAcls::default();
        let (mut is_restricted, mut is_open) = (false, true);
        for queue in queues {
            let path = queue.path.clone();
            let unset = if path.depth() == 0 { "*" } else { "" };
            let [submit, administer] = [SUBMIT, ADMINISTER]
                .map(|name| self.properties.untrimmed(&format!("{path}.{name}")))
                .map(|acl| acl.unwrap_or_else(|| unset.into()));
            let grant = grants.apply(queue, &[&submit, &administer], report);
            is_restricted |= submit.trim() != "*" && submit.trim() != unset;
            is_open &= grant.everybody;

            let Some(child) = queue.policy.template.as_deref_mut() else { continue };
            let mut own = grant.clone();
            for name in [SUBMIT, ADMINISTER] {
                let mut prefixes = self.templates.get(&path).into_iter().flatten();
                let acl = prefixes
                    .find_map(|prefix| self.properties.untrimmed(&format!("{prefix}.{name}")));
                own.add(&acl.unwrap_or_default(), &path, report);
            }
            child.policy.acl = own.acl_unless_inherited(&grant);
        }
        if !is_open {
            let how = "Allot always applies ACLs; YARN does only with `yarn.acl.enable`";
            report.add_difference(SCHEDULER, how);
        } else if is_restricted {
            let why = format_args!(
                "no `acl` is written. Its `{SUBMIT}` or `{ADMINISTER}` is `*`, as each is unless \
                 set, and so YARN admits everybody to every queue"
            );
            report.add_difference(QueuePath::root(), why);
        }
    }
}

/// The queues that have children, or may get some.
fn parents(queues: &[QueueSpec]) -> HashSet<QueuePath> {
    let dynamic = queues.iter().filter(|queue| queue.policy.template.is_some());
    let dynamic = dynamic.map(|queue| queue.path.clone());
    queues.iter().filter_map(|queue| queue.path.parent()).chain(dynamic).collect()
}

fn is_carried(queue: &QueueSpec, is_leaf: bool, name: &str, value: &str) -> bool {
    let is_root = queue.path.depth() == 0;
    let is_whole = || matches!(parse_number(value), Some(100.0 | -1.0));
    let labelled = on_label(name);
    let setting = labelled.map_or(name, |(_, setting)| setting);
    match (labelled, name) {
        _ if is_root && matches!(setting, "capacity" | "maximum-capacity") => is_whole(),
        (Some((label, "capacity")), _) => {
            has_quota(queue, label) || parse_number(value) == Some(0.0)
        }
        (Some((label, "maximum-capacity")), _) => has_quota(queue, label) || is_whole(),
        (Some((label, AM_SHARE)), _) => is_leaf && has_quota(queue, label),
        (_, LABELS) => !is_root || value == labels::ANY,
        (_, ADMINISTER) => value == if is_root { "*" } else { "" },
        (_, "ordering-policy" | AM_SHARE | USER_PERCENT | USER_FACTOR) if !is_leaf => false,
        (_, "queues" | "state" | "default-node-label-expression" | "allow-zero-capacity-sum") => {
            true
        }
        (_, "auto-create-child-queue.enabled" | "auto-queue-creation-v2.enabled") => true,
        _ => is_leaf_setting(name, value),
    }
}

/// Whether the setting is carried over for a leaf, whether configured or made from a template.
fn is_leaf_setting(name: &str, value: &str) -> bool {
    match name {
        "capacity" | "maximum-capacity" | "disable_preemption" | "max-parallel-apps" => true,
        SUBMIT | AM_SHARE | USER_PERCENT | USER_FACTOR => true,
        "ordering-policy" => policy::ordering(value).is_some(),
        _ => false,
    }
}

fn remark(name: &str) -> &'static str {
    if name.ends_with(ADMINISTER) { ": they may submit, but only admins administer" } else { "" }
}

/// The label and the setting in `accessible-node-labels.LABEL.SETTING`.
fn on_label(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix(LABELS)?.strip_prefix('.')?.split_once('.')
}

fn has_quota(queue: &QueueSpec, label: &str) -> bool {
    queue.partitions.contains_key(&labels::partition(label))
}

/// Whether `value` is the default of the key `name`. A blank value counts, since it sets nothing.
fn is_default(defaults: &[(&str, &str)], name: &str, value: &str) -> bool {
    let equals = |usual: &str| {
        usual.eq_ignore_ascii_case(value)
            || parse_number(usual).is_some_and(|number| parse_number(value) == Some(number))
    };
    value.is_empty() || defaults.iter().any(|&(key, usual)| key == name && equals(usual))
}

/// Sets `max: 0` on each label to which a leaf has access but where it has no `capacity`, since
/// YARN starts nothing there.
fn close_unprovisioned(config: &mut Config, report: &mut ConversionReport) {
    let parents = parents(&config.queues);
    let all: Vec<_> = config.partitions.iter().map(|partition| partition.name.clone()).collect();
    let mut access = HashMap::new();
    for queue in &mut config.queues {
        let inherited = || access.get(&queue.path.parent()?).cloned();
        let open: Vec<_> = queue.access.clone().or_else(inherited).unwrap_or_else(|| all.clone());
        match &queue.capacity_on {
            Some(capacity_on) if !parents.contains(&queue.path) => {
                let closed =
                    open.iter().filter(|name| !name.is_default() && !capacity_on.contains(name));
                let mut names = Vec::new();
                for name in closed {
                    let quota = queue.partitions.entry(name.clone()).or_default();
                    quota.max = PerResource::All(Max::Amount(0));
                    names.push(name.as_str());
                }
                if !names.is_empty() {
                    let names = names.join(", ");
                    let how = format_args!("`max: 0` on {names}, where it has no `capacity`");
                    report.add_difference(&queue.path, how);
                }
            }
            _ => drop(access.insert(queue.path.clone(), open)),
        }
    }
}
