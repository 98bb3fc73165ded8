//! The settings of the queues that YARN creates on demand, by either of its two mechanisms.

use std::collections::BTreeSet;

use allot_model::spec::QueueSpec;
use allot_model::{Factor, Guarantee, PartitionName, PerResource, QueuePath};

use super::{
    AM_SHARE, DEFAULT_AM_SHARE, InheritedSettings, LABELS, QueueReader, USER_FACTOR, USER_PERCENT,
    am_limit,
};
use crate::reported_fields::ReportedFields;
use crate::yarn::{labels, policy};

const FLEXIBLE: &str = "auto-queue-creation-v2";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AutoCreation {
    /// `auto-create-child-queue`: leaves under a parent that has no other children.
    Legacy,
    /// `auto-queue-creation-v2`: queues by weight, under any parent.
    Flexible,
}

impl QueueReader<'_> {
    pub(super) fn creation(&mut self, path: &QueuePath) -> Option<AutoCreation> {
        let mut is_on = |key: &str| self.flag(&format!("{path}.{key}.enabled")) == Some(true);
        let flexible = is_on(FLEXIBLE).then_some(AutoCreation::Flexible);
        flexible.or_else(|| is_on("auto-create-child-queue").then_some(AutoCreation::Legacy))
    }

    pub(super) fn template(
        &mut self,
        parent: &mut QueueSpec,
        creation: AutoCreation,
        own: &InheritedSettings,
    ) {
        let path = &parent.path;
        // If both prefixes give a setting, the first wins.
        let prefixes = match creation {
            AutoCreation::Legacy => vec![format!("{path}.leaf-queue-template")],
            AutoCreation::Flexible => {
                ["leaf-template", "template"].map(|kind| format!("{path}.{FLEXIBLE}.{kind}")).into()
            }
        };
        let mut child = QueueSpec::new(QueuePath::root());
        let disabled =
            prefixes.iter().find_map(|prefix| self.flag(&format!("{prefix}.disable_preemption")));
        child.preemptible = !disabled.unwrap_or(own.is_unpreemptible);
        let order =
            prefixes.iter().find_map(|prefix| self.text(&format!("{prefix}.ordering-policy")));
        child.policy.ordering = order.and_then(|(name, _)| policy::ordering(&name));
        child.max_applications =
            self.setting(&prefixes, "max-parallel-apps", None).map(|max| max as u32);

        // Each new sibling shrinks a weight's share, so YARN lifts the user and AM limits.
        let lifted = |value: f64| (creation == AutoCreation::Flexible).then_some(value);
        let percent = self.setting(&prefixes, USER_PERCENT, None).unwrap_or(100.0);
        let factor = self.setting(&prefixes, USER_FACTOR, lifted(-1.0)).unwrap_or(1.0);
        child.policy.sharing = policy::user_limits(percent, Some(factor));
        let share = self.setting(&prefixes, AM_SHARE, lifted(1.0)).unwrap_or(DEFAULT_AM_SHARE);

        let mut partitions = BTreeSet::from([PartitionName::default()]);
        for prefix in &prefixes {
            let keys = self.properties.under(&format!("{prefix}.{LABELS}."));
            let named = keys.filter_map(|(key, _)| Some(labels::partition(key.split_once('.')?.0)));
            partitions.extend(named.filter(|name| own.access.allows(name)));
        }
        for partition in partitions {
            let label = format!(".{LABELS}.{partition}");
            let label = if partition.is_default() { "" } else { &label };
            let quota = child.partitions.entry(partition.clone()).or_default();
            for prefix in &prefixes {
                let prefix = format!("{prefix}{label}");
                let given = self.quota(&prefix, &partition, &mut ReportedFields::default());
                fill(&mut quota.guaranteed, given.guaranteed);
                fill(&mut quota.max, given.max);
            }
            if creation == AutoCreation::Flexible {
                fill(&mut quota.guaranteed, PerResource::All(Guarantee::Weight(Factor::whole(1))));
            }
            child.policy.sharing_on.insert(partition, am_limit(share));
        }

        let note = "YARN creates queues under it on demand, which a configuration does not list.";
        parent.notes.push(note.into());
        let deeper = [format!("{path}.{FLEXIBLE}.parent-template."), format!("{path}.*.")];
        if deeper.iter().any(|prefix| self.properties.has_under(prefix)) {
            parent.notes.push("Allot's scheduler makes only leaves under it, not parents.".into());
        }
        parent.policy.template = Some(Box::new(child));
        self.config.raw.templates.insert(parent.path.clone(), prefixes);
    }

    /// A number from the template, else `usual`, else the scheduler-wide setting.
    fn setting(&mut self, prefixes: &[String], name: &str, usual: Option<f64>) -> Option<f64> {
        let own = prefixes.iter().find_map(|prefix| self.number(&format!("{prefix}.{name}")));
        own.or(usual).or_else(|| self.number(name))
    }
}

fn fill<T>(setting: &mut PerResource<T>, other: PerResource<T>) {
    if matches!(setting, PerResource::Unset) {
        *setting = other;
    }
}
