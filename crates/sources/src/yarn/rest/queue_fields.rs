//! The fields that YARN reports of a queue, kept for display. Keys are YARN's names for them.

use allot_model::Resources;
use allot_model::owner::{FieldValue, ReportedField};

use super::lenient::JerseyNumber;
use super::queue_capacity_and_max::LimitContext;
use super::reply::{PartitionCapacity, Queue};
use crate::reported_fields::{FieldName, ReportedFields};
use crate::yarn::Resource;

// The fields that several modules report.
pub(crate) const CONFIGURED_CAPACITY: FieldName = ("configuredCapacity", "Configured capacity");
pub(crate) const CONFIGURED_MAX: FieldName = ("configuredMaxCapacity", "Configured max");
pub(crate) const ABSOLUTE_CAPACITY: FieldName =
    ("absoluteCapacity", "Absolute capacity, of the partition");
pub(crate) const ABSOLUTE_MAX: FieldName =
    ("absoluteMaxCapacity", "Absolute max, of the partition");
pub(crate) const AM_PERCENT: FieldName = ("maxAMLimitPercentage", "AM share");
pub(crate) const AM_LIMIT: FieldName = ("amLimit", "AM limit");
pub(crate) const USER_PERCENT: FieldName = ("userLimit", "Minimum user limit");
pub(crate) const USER_FACTOR: FieldName = ("userLimitFactor", "User limit factor");
pub(crate) const MAX_APPLICATIONS: FieldName =
    ("maxApplications", "Max applications, running or waiting");
pub(crate) const ORDERING: FieldName = ("orderingPolicy", "Ordering policy");
pub(super) const INACTIVE_APPLICATIONS: FieldName =
    ("numPendingApplications", "Applications not yet activated");
pub(super) const AM_USED: FieldName = ("amUsed", "AM use");

impl ReportedFields {
    pub(super) fn count(&mut self, name: FieldName, count: Option<JerseyNumber>) {
        self.add(
            name,
            count.and_then(JerseyNumber::known).map(|count| FieldValue::Count(count.count())),
        );
    }

    pub(super) fn percent(&mut self, name: FieldName, percent: impl Into<Option<JerseyNumber>>) {
        self.add(
            name,
            percent
                .into()
                .and_then(JerseyNumber::known)
                .map(|percent| FieldValue::Percent(percent.number())),
        );
    }

    pub(super) fn amounts<'a>(&mut self, name: FieldName, value: impl Into<Option<&'a Resources>>) {
        self.add(name, value.into().cloned().map(FieldValue::Resources));
    }
}

/// A user limit factor, where -1 turns the limit off.
pub(crate) fn factor(number: f64) -> FieldValue {
    if number < 0.0 { FieldValue::Unlimited } else { FieldValue::Number(number) }
}

pub(super) fn amounts(resource: Option<&Resource>) -> Option<&Resources> {
    resource.map(|resource| &resource.amounts)
}

/// A queue's figures that do not depend on the partition.
pub(super) fn common(queue: &Queue) -> Vec<ReportedField> {
    let enabled =
        |disabled: Option<JerseyNumber>| disabled.map(|flag| FieldValue::Flag(!flag.flag()));
    let mut fields = ReportedFields::default();
    fields.text(("mode", "Capacity mode"), queue.mode.as_deref());
    fields.count(("numApplications", "Applications"), queue.num_applications);
    let active = queue.num_active_applications;
    fields.count(("numActiveApplications", "Schedulable applications"), active);
    fields.count(INACTIVE_APPLICATIONS, queue.num_pending_applications);
    fields.count(("numContainers", "Containers"), queue.num_containers);
    fields.count(MAX_APPLICATIONS, queue.max_applications);
    let per_user = queue.max_applications_per_user;
    fields.count(("maxApplicationsPerUser", "Max applications per user"), per_user);
    fields.percent(USER_PERCENT, queue.user_limit);
    fields.add(USER_FACTOR, queue.user_limit_factor.map(|scalar| factor(scalar.number())));
    fields.text(ORDERING, queue.ordering_policy_info.as_deref());
    fields.add(("preemption", "Preemption"), enabled(queue.preemption_disabled));
    let within_queue = enabled(queue.intra_queue_preemption_disabled);
    fields.add(("intraQueuePreemption", "Preemption within the queue"), within_queue);
    let priority = queue.default_priority.map(|priority| FieldValue::Number(priority.number()));
    fields.add(("defaultPriority", "Default priority"), priority);
    let creates = queue.auto_creation_eligibility.as_deref().filter(|&how| how != "off");
    fields.text(("autoCreationEligibility", "Creates queues on demand"), creates);
    fields.0
}

/// A queue's figures on one partition. `above` is its parent's row there.
pub(super) fn on_partition(
    queue: &Queue,
    label: &str,
    above: Option<&PartitionCapacity>,
    limits: &LimitContext,
) -> Vec<ReportedField> {
    let mut fields = ReportedFields::default();
    let row = queue.capacity_on(label);
    if let Some(row) = row {
        let weight = row.weight.map(JerseyNumber::number).filter(|&weight| weight >= 0.0);
        let is_given = row.capacity.known().is_some() || weight.is_some();
        fields.add(CONFIGURED_CAPACITY, is_given.then(|| configured_capacity(row, weight)));
        fields.add(("weight", "Weight"), weight.map(FieldValue::Number));
        fields.percent(ABSOLUTE_CAPACITY, row.absolute_capacity);
        let effective_min = amounts(row.effective_min_resource.as_ref());
        fields.amounts(("effectiveMinResource", "Effective capacity"), effective_min);

        let closes = limits.is_closed(row) && !above.is_some_and(|above| limits.is_closed(above));
        let max = match (row.own_amounts(above), row.own_percent()) {
            _ if closes => Some(FieldValue::Percent(0.0)),
            (Some(amounts), _) => Some(FieldValue::Resources(amounts.clone())),
            (None, Some(percent)) => Some(FieldValue::Percent(percent.number())),
            (None, None) => row.max_capacity.known().map(|_| FieldValue::Percent(100.0)),
        };
        fields.add(CONFIGURED_MAX, max);
        fields.percent(ABSOLUTE_MAX, row.absolute_max_capacity);
        fields.amounts(("effectiveMaxResource", "Effective max"), row.effective_max());
        fields.percent(("usedCapacity", "Used, of its capacity"), row.used_capacity);
        fields.percent(
            ("absoluteUsedCapacity", "Used, of the partition"),
            row.absolute_used_capacity,
        );
    }

    let Some(usage) = queue.usage_on(label) else { return fields.0 };
    fields.amounts(("used", "Used, with what is reserved"), usage.used.given());
    fields.amounts(("reserved", "Reserved"), usage.reserved.given());
    fields.amounts(("pending", "Pending, with what is reserved"), usage.pending.given());
    // Only a leaf runs application masters.
    let Some(limit) = &usage.am_limit else { return fields.0 };
    let counted =
        |limit: &Resource| FieldValue::Resources(limits.calculator.counted(&limit.amounts));
    fields.percent(AM_PERCENT, row.and_then(|row| row.max_am_limit_percentage));
    fields.add(AM_LIMIT, counted(limit));
    fields.amounts(AM_USED, amounts(usage.am_used.as_ref()));
    // The limit per user is 0 until the queue first has an application on the partition.
    let per_user = usage.user_am_limit.as_ref().filter(|limit| !limit.amounts.is_zero());
    fields.add(("userAmLimit", "AM limit per user"), per_user.map(counted));
    fields.0
}

/// The capacity as it was written. From 3.4 only the vector has it: `capacity` may be derived.
fn configured_capacity(row: &PartitionCapacity, weight: Option<f64>) -> FieldValue {
    let entries =
        row.queue_capacity_vector_info.iter().flat_map(|vector| &vector.capacity_vector_entries.0);
    let mut entries: Vec<_> = entries
        .map(|entry| (&entry.resource_name, without_zero_fraction(&entry.resource_value)))
        .filter(|(_, value)| value != "0")
        .collect();
    entries.sort();
    let amounts = &row.configured_min_resource.amounts;
    let is_share = |(_, value): &(_, String)| value.ends_with(['%', 'w']);
    match entries.as_slice() {
        [(_, first), rest @ ..]
            if entries.iter().all(is_share) && rest.iter().all(|(_, value)| value == first) =>
        {
            let percent = first.strip_suffix('%').and_then(|number| number.parse().ok());
            let percent = percent.filter(|percent: &f64| percent.is_finite());
            percent.map_or_else(|| FieldValue::Text(first.clone()), FieldValue::Percent)
        }
        _ if entries.iter().any(is_share) => {
            let parts: Vec<_> =
                entries.iter().map(|(name, value)| format!("{name}={value}")).collect();
            FieldValue::Text(format!("[{}]", parts.join(", ")))
        }
        _ if !amounts.is_zero() => FieldValue::Resources(amounts.clone()),
        _ => weight.map_or(FieldValue::Percent(row.capacity.number()), |weight| {
            FieldValue::Text(format!("{weight}w"))
        }),
    }
}

/// `3w` for `3.0w`.
fn without_zero_fraction(value: &str) -> String {
    let number = value.trim_end_matches(['%', 'w']);
    format!("{}{}", number.strip_suffix(".0").unwrap_or(number), &value[number.len()..])
}
