//! The settings of the queues that YARN creates on demand, by either of its two mechanisms.

use std::collections::BTreeSet;

use allot_model::spec::QueueSpec;
use allot_model::{Factor, Guarantee, PartitionName, QueuePath, Setting};

use super::{
    AM_SHARE, DEFAULT_AM_SHARE, Inherited, LABELS, Reader, USER_FACTOR, USER_PERCENT, drivers,
};
use crate::yarn::facts::Facts;
use crate::yarn::{labels, policy};

const FLEXIBLE: &str = "auto-queue-creation-v2";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Creation {
    /// Leaves under a parent that has no other children.
    Legacy,
    /// Queues by weight, under any parent.
    Flexible,
}

impl Reader<'_> {
    pub(super) fn creation(&mut self, path: &QueuePath) -> Option<Creation> {
        let mut is_on = |key: &str| self.flag(&format!("{path}.{key}.enabled")) == Some(true);
        let flexible = is_on(FLEXIBLE).then_some(Creation::Flexible);
        flexible.or_else(|| is_on("auto-create-child-queue").then_some(Creation::Legacy))
    }

    pub(super) fn template(&mut self, parent: &mut QueueSpec, creation: Creation, own: &Inherited) {
        let path = &parent.path;
        // Of two that give a setting, the first wins.
        let starts = match creation {
            Creation::Legacy => vec![format!("{path}.leaf-queue-template")],
            Creation::Flexible => {
                ["leaf-template", "template"].map(|it| format!("{path}.{FLEXIBLE}.{it}")).into()
            }
        };
        let mut child = QueueSpec::new(QueuePath::root());
        let disabled = starts.iter().find_map(|it| self.flag(&format!("{it}.disable_preemption")));
        child.preemptible = !disabled.unwrap_or(own.is_unpreemptible);
        let order = starts.iter().find_map(|it| self.text(&format!("{it}.ordering-policy")));
        child.policy.ordering = order.and_then(|(name, _)| policy::ordering(&name));
        child.max_applications =
            self.setting(&starts, "max-parallel-apps", None).map(|it| it as u32);

        // A weight's worth falls with each new sibling, so YARN lifts the limits that rest on it.
        let lifted = |value: f64| (creation == Creation::Flexible).then_some(value);
        let percent = self.setting(&starts, USER_PERCENT, None).unwrap_or(100.0);
        let factor = self.setting(&starts, USER_FACTOR, lifted(-1.0)).unwrap_or(1.0);
        child.policy.sharing = policy::user_limits(Some(percent), Some(factor));
        let share = self.setting(&starts, AM_SHARE, lifted(1.0)).unwrap_or(DEFAULT_AM_SHARE);

        for partition in self.template_partitions(&starts, own) {
            let label = if partition.is_default() {
                String::new()
            } else {
                format!(".{LABELS}.{partition}")
            };
            let quota = child.partitions.entry(partition.clone()).or_default();
            for start in &starts {
                let given =
                    self.quota(&format!("{start}{label}"), &partition, &mut Facts::default());
                fill(&mut quota.guaranteed, given.guaranteed);
                fill(&mut quota.max, given.max);
            }
            if creation == Creation::Flexible {
                fill(&mut quota.guaranteed, Setting::Every(Guarantee::Weight(Factor::whole(1))));
            }
            child.policy.sharing_on.insert(partition, drivers(share));
        }

        let note = "YARN creates queues under it on demand, which a configuration does not list.";
        parent.notes.push(note.into());
        let deeper = [format!("{path}.{FLEXIBLE}.parent-template."), format!("{path}.*.")];
        if deeper.iter().any(|start| self.properties.under(start).next().is_some()) {
            parent.notes.push("Allot's scheduler makes only leaves under it, not parents.".into());
        }
        parent.policy.template = Some(Box::new(child));
        self.read.original.templates.insert(parent.path.clone(), starts);
    }

    /// A number from the template, else `usual`, else the one for all queues.
    fn setting(&mut self, starts: &[String], name: &str, usual: Option<f64>) -> Option<f64> {
        let own = starts.iter().find_map(|start| self.number(&format!("{start}.{name}")));
        own.or(usual).or_else(|| self.number(name))
    }

    fn template_partitions(&self, starts: &[String], own: &Inherited) -> BTreeSet<PartitionName> {
        let keys = starts.iter().flat_map(|it| self.properties.under(&format!("{it}.{LABELS}.")));
        let named = keys.filter_map(|(key, _)| Some(labels::partition(key.split_once('.')?.0)));
        named.filter(|name| own.may_use(name)).chain([PartitionName::default()]).collect()
    }
}

fn fill<T>(setting: &mut Setting<T>, other: Setting<T>) {
    if matches!(setting, Setting::Unset) {
        *setting = other;
    }
}
