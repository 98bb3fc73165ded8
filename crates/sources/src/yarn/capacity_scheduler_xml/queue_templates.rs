//! The settings of the queues that YARN creates on demand, by either of its two mechanisms.

use std::collections::BTreeSet;
use std::mem;

use allot_formats::{Definitions, FileId};
use allot_model::spec::QueueSpec;
use allot_model::{Factor, Guarantee, PerResource, QueuePath};

use super::capacity_rules::QueueCapacities;
use super::properties::{PREFIX, Properties};
use super::{
    AM_SHARE, DEFAULT_AM_SHARE, InheritedSettings, QueueReader, USER_FACTOR, USER_PERCENT,
    am_limit, queue_limits,
};
use crate::reported_fields::ReportedFields;
use crate::yarn::labels::AccessibleLabels;
use crate::yarn::{ResourceCalculator, policy};

pub(super) const FLEXIBLE: &str = "auto-queue-creation-v2";
const LEGACY_TEMPLATE: &str = "leaf-queue-template";
/// How many levels YARN creates below a queue, unless `maximum-queue-depth` says otherwise.
const DEFAULT_DEPTH: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AutoCreation {
    /// `auto-create-child-queue`: leaves under a parent that has no other children.
    Legacy,
    /// `auto-queue-creation-v2`: queues by weight, under any parent.
    Flexible,
}

/// Gives `parent` the templates that a `scheduler` reply reports. The keys of `settings` are those
/// of a configuration, after the queue's path. A malformed one is left out.
pub(in crate::yarn) fn add_templates(
    parent: &mut QueueSpec,
    access: &AccessibleLabels,
    calculator: ResourceCalculator,
    settings: Vec<(String, String)>,
) {
    let (mut properties, mut defs) = (Properties::default(), Definitions::default());
    for (key, value) in settings {
        properties.set(&format!("{PREFIX}{}.{key}", parent.path), &value, 1);
    }
    let mut reader = QueueReader::new(&properties, FileId::ALL, &mut defs);
    reader.config.calculator = calculator;
    let mut own = InheritedSettings::default();
    (own.access, own.is_unpreemptible) = (access.clone(), !parent.preemptible);
    if let Some(creation) = reader.creation(&parent.path) {
        reader.templates(parent, creation, &own);
    }
}

impl QueueReader<'_> {
    /// If both mechanisms are on, YARN uses the older.
    pub(super) fn creation(&mut self, path: &QueuePath) -> Option<AutoCreation> {
        let mut is_on = |key: &str| self.flag(&format!("{path}.{key}.enabled")) == Some(true);
        let legacy = is_on("auto-create-child-queue").then_some(AutoCreation::Legacy);
        let creation = legacy.or_else(|| is_on(FLEXIBLE).then_some(AutoCreation::Flexible))?;
        self.creation.insert(path.clone(), creation);
        Some(creation)
    }

    /// The capacities of a legacy template, the only part of any that YARN reads when it starts.
    pub(super) fn template_capacities(&mut self, path: &QueuePath) -> QueueCapacities {
        let mut template = QueueCapacities::new(&format!("{path}.{LEGACY_TEMPLATE}"));
        for (partition, prefix) in self.label_prefixes(&template.path) {
            let written = self.label_capacity(&prefix, &partition, &mut ReportedFields::default());
            template.labels.insert(partition, written);
        }
        template
    }

    pub(super) fn templates(
        &mut self,
        parent: &mut QueueSpec,
        creation: AutoCreation,
        own: &InheritedSettings,
    ) {
        let was_in_template = mem::replace(&mut self.is_in_template, true);
        let path = parent.path.to_string();
        let depth = (self.count(&format!("{path}.{FLEXIBLE}.maximum-queue-depth")))
            .or_else(|| self.count(&format!("{FLEXIBLE}.maximum-queue-depth")))
            .unwrap_or(DEFAULT_DEPTH);
        let prefixes = match creation {
            AutoCreation::Legacy => vec![format!("{path}.{LEGACY_TEMPLATE}")],
            AutoCreation::Flexible => flexible_prefixes(&path, "leaf-template", depth),
        };
        parent.policy.template = Some(Box::new(self.leaf(&prefixes, creation, own)));
        parent.rules.is_parent = true;
        if creation == AutoCreation::Flexible && depth >= 2 {
            let prefixes = flexible_prefixes(&path, "parent-template", depth);
            let mut between = self.created_queue(&prefixes, creation, own);
            let below = flexible_prefixes(&format!("{path}.*"), "leaf-template", depth);
            between.policy.template = Some(Box::new(self.leaf(&below, creation, own)));
            between.rules.is_parent = true;
            parent.rules.parent_template = Some(Box::new(between));
        }
        self.is_in_template = was_in_template;

        let deeper = [format!("{path}.{FLEXIBLE}.parent-template."), format!("{path}.*.")];
        if deeper.iter().any(|prefix| self.properties.has_under(prefix)) {
            parent.notes.push("Allot's scheduler makes only leaves under it, not parents.".into());
        }
        self.config.raw.templates.insert(parent.path.clone(), prefixes);
    }

    /// In legacy queue mode YARN starts, and then fails to create each queue, unless the children
    /// of the queue at `index` have weights. Allot's own scheduler still uses the template.
    pub(super) fn warn_of_blocked_creation(&mut self, index: usize) {
        let Some((parent, _)) = self.config.queues.get_mut(index) else { return };
        let templates = [&mut parent.policy.template, &mut parent.rules.parent_template];
        for template in templates.into_iter().flatten() {
            let rule = "YARN's refusal to create a queue beside siblings that have no weights";
            template.rules.unmodelled.push(rule.into());
        }
        let key = format!("{}.{FLEXIBLE}.enabled", parent.path);
        let problem = "creates no queue until the queue's children have weights, or \
                       `legacy-queue-mode.enabled` is false";
        self.warn(&key, self.line(&key).unwrap_or(1), problem);
    }

    /// If several of `prefixes` give a setting, the first wins.
    fn created_queue(
        &mut self,
        prefixes: &[String],
        creation: AutoCreation,
        own: &InheritedSettings,
    ) -> QueueSpec {
        let mut child = QueueSpec::new(QueuePath::root());
        let disabled = keys(prefixes, "disable_preemption").find_map(|key| self.flag(&key));
        child.preemptible = !disabled.unwrap_or(own.is_unpreemptible);
        let mut limits = keys(prefixes, "max-parallel-apps").chain(["max-parallel-apps".into()]);
        child.max_applications = limits.find_map(|key| self.parallel_apps(&key));
        child.rules.acl = queue_limits::acl(self.properties, prefixes);

        for prefix in prefixes.iter().rev() {
            for (name, max) in self.max_allocation(prefix).iter() {
                child.rules.max_allocation.set(name.clone(), max);
            }
        }
        for prefix in prefixes {
            for (partition, prefix) in self.label_prefixes(prefix) {
                if own.access.allows(&partition) {
                    let fields = &mut ReportedFields::default();
                    let written = self.label_capacity(&prefix, &partition, fields);
                    let given = self.quota(&written);
                    let quota = child.partitions.entry(partition).or_default();
                    fill(&mut quota.guaranteed, given.guaranteed);
                    fill(&mut quota.max, given.max);
                }
            }
        }
        if creation == AutoCreation::Flexible {
            for quota in child.partitions.values_mut() {
                fill(&mut quota.guaranteed, PerResource::All(Guarantee::Weight(Factor::whole(1))));
            }
        }
        child
    }

    fn leaf(
        &mut self,
        prefixes: &[String],
        creation: AutoCreation,
        own: &InheritedSettings,
    ) -> QueueSpec {
        let mut child = self.created_queue(prefixes, creation, own);
        let order = keys(prefixes, "ordering-policy").find_map(|key| self.text(&key));
        child.policy.ordering = order.and_then(|(name, _)| policy::ordering(&name));

        // Each new sibling shrinks a weight's share, so YARN lifts the user and AM limits.
        let is_flexible = creation == AutoCreation::Flexible;
        let lifted = |value: f64| is_flexible.then_some(value);
        let percent = self.setting(prefixes, USER_PERCENT, None).unwrap_or(100.0);
        let factor = self.setting(prefixes, USER_FACTOR, lifted(-1.0)).unwrap_or(1.0);
        child.policy.sharing = policy::user_limits(percent, Some(factor));
        let share = self.setting(prefixes, AM_SHARE, lifted(1.0)).unwrap_or(DEFAULT_AM_SHARE);
        for partition in BTreeSet::from_iter(child.partitions.keys().cloned()) {
            child.policy.sharing_on.insert(partition, am_limit(share));
        }
        if is_flexible {
            child.rules.max_submitted =
                keys(prefixes, "maximum-applications").find_map(|key| self.count(&key));
        }
        child
    }

    /// A number from the template, else `usual`, else the scheduler-wide setting.
    fn setting(&mut self, prefixes: &[String], name: &str, usual: Option<f64>) -> Option<f64> {
        let own = keys(prefixes, name).find_map(|key| self.number(&key));
        own.or(usual).or_else(|| self.number(name))
    }
}

fn keys(prefixes: &[String], name: &str) -> impl Iterator<Item = String> {
    prefixes.iter().map(move |prefix| format!("{prefix}.{name}"))
}

/// Where the settings of a queue made under `path` may be: in the template of its `kind`, then in
/// the common one. Each may be written with `*` for up to `depth` of the path's last parts.
fn flexible_prefixes(path: &str, kind: &str, depth: u32) -> Vec<String> {
    let mut parts: Vec<_> = path.split('.').collect();
    let mut paths = vec![path.to_owned()];
    for index in (1..parts.len()).rev().take(depth as usize) {
        parts[index] = "*";
        paths.push(parts.join("."));
    }
    paths.dedup();
    let of_kind = |kind| paths.iter().map(move |path| format!("{path}.{FLEXIBLE}.{kind}"));
    of_kind(kind).chain(of_kind("template")).collect()
}

fn fill<T>(setting: &mut PerResource<T>, other: PerResource<T>) {
    if matches!(setting, PerResource::Unset) {
        *setting = other;
    }
}
