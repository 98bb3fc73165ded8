//! Reads the usage and limit of each user of a leaf queue from the `scheduler` reply.
//!
//! YARN keeps a limit for each user on each partition, but reports only the one that it worked out
//! last. That becomes a user's max only where it can be no other partition's.

use std::cmp::Reverse;

use allot_model::owner::{FieldValue, UserUsage};
use allot_model::{Limit, ResourceName, Resources};

use super::queue_fields::{AM_USED, INACTIVE_APPLICATIONS, amounts};
use super::reply::{PartitionUsage, Queue, User};
use crate::reported_fields::ReportedFields;
use crate::yarn::ResourceCalculator;

/// The users with work on the partition of `label`, or with `None` all of them.
pub(super) fn list(
    queue: &Queue,
    label: Option<&str>,
    calculator: ResourceCalculator,
) -> Vec<UserUsage> {
    let users = queue.users.0.iter().filter_map(|user| convert(user, label, calculator));
    let mut users: Vec<_> = users.collect();
    let memory = ResourceName::memory();
    users.sort_by_cached_key(|user| {
        (Reverse(user.used.as_ref().map(|used| used.get(&memory))), user.name.clone())
    });
    users
}

fn convert(user: &User, label: Option<&str>, calculator: ResourceCalculator) -> Option<UserUsage> {
    let rows = || user.resources.0.iter().filter(|row| has_work(row));
    let row = match label {
        // A user whose applications are all held back has no work on any partition yet.
        Some("") if rows().next().is_none() => None,
        Some(label) => Some(rows().find(|row| row.partition_name == label)?),
        None => None,
    };
    let limit = calculator.counted(&user.user_resource_limit.amounts);
    let limit = Some(limit).filter(|limit| !limit.is_zero());
    let max = if rows().count() <= 1 { limit.as_ref() } else { None };
    let max = max.into_iter().flat_map(Resources::iter);

    let mut fields = ReportedFields::default();
    let title = "Limit, on the partition last scheduled";
    fields.amounts(("userResourceLimit", title), limit.as_ref());
    let weight = user.user_weight.map(|weight| FieldValue::Number(weight.number()));
    fields.add(("userWeight", "Weight"), weight);
    fields.amounts(AM_USED, row.and_then(|row| amounts(row.am_used.as_ref())));
    fields.count(INACTIVE_APPLICATIONS, user.num_pending_applications);
    let is_active = user.is_active.map(|active| FieldValue::Flag(active.flag()));
    fields.add(("isActive", "Asks for more"), is_active);
    Some(UserUsage {
        name: user.username.clone(),
        used: row.map_or(&user.resources_used, |row| &row.used).given().cloned(),
        max: max.map(|(name, amount)| (name.clone(), Limit::AtMost(amount))).collect(),
        running_applications: user.num_active_applications.known().map(|count| count.count()),
        facts: fields.0,
        ..UserUsage::default()
    })
}

fn has_work(row: &PartitionUsage) -> bool {
    let all = [Some(&row.used), Some(&row.pending), row.am_used.as_ref()];
    all.into_iter().flatten().any(|resource| !resource.amounts.is_zero())
}
