//! The queue tree, from the `queues` reply where there is one, else from the configuration.
//!
//! Invariant: every queue follows its parent, and siblings are in the order of their names, since
//! YuniKorn's own order changes from one reply to the next. Root's max is the cluster's size, and
//! never a quota.

use std::collections::BTreeMap;
use std::mem;

use allot_model::owner::{FieldValue, QueueState};
use allot_model::spec::QueueSpec;
use allot_model::{Amount, Guarantee, Max, PerResource, QueuePath, format, natural_order};

use crate::reported_fields::{FieldName, ReportedFields};
use crate::yunikorn::queues_yaml::{
    IGNORED_LIMITS, QueueConfig, QuotaKind, UserLimit, has_capitals,
};
use crate::yunikorn::rest::{Amounts, Flag, Partition, Queue, Template};

/// What is known of one queue. With neither a reply nor a configuration, only that it exists.
#[derive(Default)]
pub(super) struct QueueEntry<'a> {
    pub reply: Option<Queue>,
    pub config: Option<&'a QueueConfig>,
    pub has_children: bool,
}

/// The queues of one partition. The root is always among them.
pub(super) struct QueueTree<'a>(BTreeMap<QueuePath, QueueEntry<'a>>);

impl<'a> QueueTree<'a> {
    /// Where several replies have a queue, the first wins.
    pub fn new(mut replies: Vec<Queue>, config: Option<&'a QueueConfig>) -> Self {
        let mut tree = Self(BTreeMap::from([(QueuePath::root(), QueueEntry::default())]));
        replies.reverse();
        while let Some(mut reply) = replies.pop() {
            replies.append(&mut reply.children);
            if let Ok(path) = reply.path.parse() {
                tree.add(&path).reply.get_or_insert(reply);
            }
        }
        // A configuration adds no queue to a tree that the scheduler itself reported.
        let grows = !tree.is_reported();
        let mut configs = Vec::from_iter(config.map(|root| (QueuePath::root(), root)));
        while let Some((path, config)) = configs.pop() {
            if grows || tree.0.contains_key(&path) {
                tree.add(&path).config = Some(config);
                configs.extend(config.children(&path));
            }
        }
        tree
    }

    /// Adds the queue and its ancestors, if they are missing.
    pub fn add(&mut self, path: &QueuePath) -> &mut QueueEntry<'a> {
        for ancestor in path.lineage().skip(1) {
            if mem::replace(&mut self.0.entry(ancestor).or_default().has_children, true) {
                break;
            }
        }
        self.0.entry(path.clone()).or_default()
    }

    /// Whether the whole tree comes from the scheduler.
    pub fn is_reported(&self) -> bool {
        self.reply(&QueuePath::root()).is_some()
    }

    /// Whether the queue takes no applications itself.
    pub fn is_parent(&self, path: &QueuePath) -> bool {
        self.0.get(path).is_some_and(|entry| {
            let reported = entry.reply.as_ref().and_then(|queue| queue.leaf).map(|leaf| !leaf.0);
            entry.has_children
                || reported.or(entry.config.map(|config| config.is_parent.0)).unwrap_or_default()
        })
    }

    pub fn config(&self, path: &QueuePath) -> Option<&'a QueueConfig> {
        self.0.get(path)?.config
    }

    /// The configured limits on users and groups; `None` if they are unknown or YuniKorn ignores them.
    pub fn limits(&self, path: &QueuePath) -> Option<&'a [UserLimit]> {
        let mut configs = path.lineage().filter_map(|path| self.config(&path));
        let is_found = !configs.any(|config| has_capitals(&config.name));
        self.config(path).filter(|_| is_found).map(|config| &config.limits[..])
    }

    /// A queue's property. A reply has those that it inherits too.
    pub fn property(&self, path: &QueuePath, key: &str) -> Option<&str> {
        let reported = self.reply(path).and_then(|queue| queue.properties.get(key));
        reported.or_else(|| self.config(path)?.properties.get(key)).map(String::as_str)
    }

    pub fn reply(&self, path: &QueuePath) -> Option<&Queue> {
        self.0.get(path)?.reply.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&QueuePath, &QueueEntry<'a>)> {
        self.0.iter()
    }

    pub fn leaves(&self) -> impl Iterator<Item = (&QueuePath, &Queue)> {
        let leaves = self.iter().filter(|(_, entry)| !entry.has_children);
        leaves.filter_map(|(path, entry)| Some((path, entry.reply.as_ref()?)))
    }

    pub fn specs(&self, partition: Option<&Partition>) -> Vec<QueueSpec> {
        let mut specs: Vec<_> = self.iter().map(|(path, entry)| self.spec(path, entry)).collect();
        specs.sort_by(|left, right| {
            let (left, right) = (&left.path, &right.path);
            (left.depth().cmp(&right.depth()))
                .then_with(|| natural_order(left.as_str(), right.as_str()))
        });
        if let (Some(root), Some(partition)) = (specs.first_mut(), partition) {
            let mut fields = ReportedFields::default();
            fields.text(("nodeSortingPolicy", "Node order"), &*partition.node_sorting.policy);
            fields
                .flag(("partitionPreemption", "Preemption in this cluster"), partition.preemption);
            root.owner.facts.extend(fields.0);
        }
        specs
    }

    fn spec(&self, path: &QueuePath, entry: &QueueEntry) -> QueueSpec {
        let (mut spec, mut fields) = (QueueSpec::new(path.clone()), ReportedFields::default());
        match (&entry.reply, entry.config) {
            (Some(reply), _) => {
                add_status(&mut spec, &mut fields, reply);
                add_settings(&mut spec, &mut fields, reply);
            }
            (None, Some(config)) => add_settings(&mut spec, &mut fields, &as_reply(config)),
            (None, None) if path.depth() > 0 => {
                spec.notes.push("No file gives this queue's limits.".into());
            }
            (None, None) => {}
        }
        spec.rules.is_parent = path.depth() > 0 && !entry.has_children && self.is_parent(path);
        if entry.reply.is_none() {
            let mut configs = path.lineage().filter_map(|path| self.0.get(&path)?.config);
            spec.preemptible = !configs.any(|config| disables_preemption(&config.properties));
        }
        if let Some(config) = entry.config {
            fields.text(("submitAcl", "May submit"), &*describe_acl(&config.submit_acl));
            fields.text(("adminAcl", "May administer"), &*describe_acl(&config.admin_acl));
            if !config.limits.is_empty() && self.limits(path).is_none() {
                spec.notes.push(format!("Its {IGNORED_LIMITS}."));
            }
        }
        if path.depth() > 0 {
            spec.notes.extend(ineffective_reasons(entry).map(|reason| format!("Its {reason}.")));
        }
        spec.owner.facts = fields.0;
        spec
    }
}

/// The settings that YuniKorn would report for a queue so configured.
fn as_reply(config: &QueueConfig) -> Queue {
    let template = &config.template;
    Queue {
        max: config.resources.max.0.clone(),
        guaranteed: config.resources.guaranteed.0.clone(),
        max_applications: config.max_applications,
        properties: config.properties.clone(),
        template: Template {
            max: template.resources.max.0.clone(),
            guaranteed: template.resources.guaranteed.0.clone(),
            max_applications: template.max_applications,
        },
        ..Queue::default()
    }
}

/// Copies the queue's quota and settings to `spec`.
fn add_settings(spec: &mut QueueSpec, fields: &mut ReportedFields, queue: &Queue) {
    if spec.path.depth() > 0 {
        spec.quota.max = setting(&queue.max, Max::Amount);
        spec.quota.guaranteed = setting(&queue.guaranteed, Guarantee::Amount);
        spec.automatic = queue.managed == Some(Flag(false));
    }
    spec.max_applications = queue.max_applications.cap_u32();
    spec.preemptible =
        queue.preemption.map_or_else(|| !disables_preemption(&queue.properties), |flag| flag.0);

    fields.text(("sortingPolicy", "Order"), &*queue.sorting);
    fields.flag(("prioritySorting", "Priority comes first"), queue.priority_sorting);
    if queue.priority_offset.0 != 0 {
        fields.text(("priorityOffset", "Priority offset"), &*queue.priority_offset.0.to_string());
    }
    fields.flag(("priorityFence", "Priority fence"), queue.priority_fence);
    fields.flag(("preemptionFence", "Preemption fence"), queue.preemption_fence);
    fields.text(("preemptionDelay", "Preemption delay"), &*queue.preemption_delay);
    let template = &queue.template;
    fields.nonzero(("templateGuaranteed", "Guarantee of a dynamic child"), &template.guaranteed);
    fields.nonzero(("templateMax", "Max of a dynamic child"), &template.max);
    if let Some(cap) = template.max_applications.cap() {
        let title = "Most applications in a dynamic child";
        fields.add(("templateMaxApplications", title), FieldValue::Count(cap));
    }
    for (key, value) in &queue.properties {
        fields.text((&format!("property:{key}"), key), value.as_str());
    }
}

/// Copies the queue's state and usage to `spec`. Its headroom may be negative.
fn add_status(spec: &mut QueueSpec, fields: &mut ReportedFields, queue: &Queue) {
    spec.state = match queue.status.as_str() {
        "Draining" => QueueState::Draining,
        "Stopped" => QueueState::Stopped,
        _ => QueueState::Open,
    };
    spec.owner.headroom = queue.headroom.as_ref().map(Amounts::signed);

    if spec.path.depth() == 0 {
        fields.nonzero(("clusterSize", "Size, cordoned nodes included"), &queue.max);
    }
    fields.nonzero(("allocated", "Allocated, cordoned nodes included"), &queue.allocated);
    let shares = queue.percent_of_max.signed().into_iter();
    let shares = shares.map(|(name, share)| format!("{share}% {}", format::resource_noun(&name)));
    fields.text(("absUsedCapacity", "Used of its own max"), &*Vec::from_iter(shares).join(", "));
    fields.nonzero(("preempting", "Being preempted"), &queue.preempting);
}

pub(super) fn setting<T>(amounts: &Amounts, kind: fn(Amount) -> T) -> PerResource<T> {
    let each: BTreeMap<_, _> =
        amounts.limits().map(|(name, amount)| (name, kind(amount))).collect();
    if each.is_empty() { PerResource::Unset } else { PerResource::ByResource(each) }
}

pub(super) fn disables_preemption(properties: &BTreeMap<String, String>) -> bool {
    let policy = properties.get("preemption.policy");
    policy.is_some_and(|policy| policy.eq_ignore_ascii_case("disabled"))
}

/// Why parts of a queue's quota have no effect. A discarded quota shows only in the configuration.
fn ineffective_reasons(entry: &QueueEntry) -> impl Iterator<Item = String> {
    let reported = entry.reply.as_ref().map(|queue| [&queue.max, &queue.guaranteed]);
    let configured =
        entry.config.map(|config| [&config.resources.max.0, &config.resources.guaranteed.0]);
    [(0, QuotaKind::Max), (1, QuotaKind::Guarantee)].into_iter().filter_map(move |(index, kind)| {
        let mut candidates = reported.into_iter().chain(configured).map(|both| both[index]);
        kind.ineffective_reason(candidates.find(|amounts| !amounts.is_empty())?)
    })
}

/// An ACL, which is users and then groups with a space between, in words.
fn describe_acl(acl: &str) -> String {
    if acl.trim() == "*" {
        return "everyone".into();
    }
    let (users, groups) = acl.split_once(' ').unwrap_or((acl, ""));
    let parts = [("users", users), ("groups", groups.trim())].into_iter();
    let parts = parts.filter(|(_, names)| !names.is_empty());
    let parts = parts.map(|(kind, names)| format!("{kind} {}", names.replace(',', ", ")));
    parts.collect::<Vec<_>>().join("; ")
}

impl ReportedFields {
    pub(super) fn nonzero(&mut self, name: FieldName, amounts: &Amounts) {
        self.add(name, amounts.any_positive().then(|| FieldValue::Resources(amounts.resources())));
    }

    fn flag(&mut self, name: FieldName, flag: Option<Flag>) {
        self.add(name, flag.map(|Flag(flag)| FieldValue::Flag(flag)));
    }
}
