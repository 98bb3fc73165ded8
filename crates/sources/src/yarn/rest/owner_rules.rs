//! YARN's user weights, application caps and AM limits, which `why` and `fit` need to predict it.

use allot_model::external_rules::{DriverLimit, ExternalRules};
use allot_model::spec::ReportedUser;
use allot_model::{Factor, Guarantee, Max, PerResource, QueuePath, Quota};

use super::lenient::JerseyNumber;
use super::queue_capacity_and_max::LimitContext;
use super::reply::{PartitionCapacity, Queue};
use crate::yarn::{labels, policy, saturating_difference};

/// The rules that do not depend on the partition.
pub(super) fn common(queue: &Queue) -> ExternalRules {
    let cap = |count: Option<JerseyNumber>| count.and_then(|count| count.count().try_into().ok());
    let weights = queue.users.0.iter().filter_map(|user| {
        let weight = policy::factor(user.user_weight?.number())?;
        (weight != Factor::whole(1)).then(|| (user.username.clone(), weight))
    });
    ExternalRules {
        user_weights: weights.collect(),
        max_submitted: cap(queue.max_applications),
        max_submitted_per_user: cap(queue.max_applications_per_user),
        ..ExternalRules::default()
    }
}

/// A leaf's AM limit on the partition of `label`.
pub(super) fn driver_limit(queue: &Queue, label: &str) -> Option<DriverLimit> {
    let row = queue.capacity_on(label)?;
    let mut base = row.effective_min_resource.as_ref()?.amounts.clone();
    // On the default partition the limit may grow with idle room, up to the queue's max.
    if let ("", Some(max)) = (label, row.effective_max()) {
        max.iter().for_each(|(name, max)| base.set(name.clone(), max.max(base.get(name))));
    }
    Some(DriverLimit {
        amount: queue.usage_on(label)?.am_limit.as_ref()?.amounts.clone(),
        share: policy::percent(row.max_am_limit_percentage?.number())?,
        base,
    })
}

/// `quota` with percentages in place of the amounts that YARN derived from them, so that the
/// limits follow the partition's size when nodes are added or removed in a trial.
pub(super) fn shares(
    quota: &Quota,
    row: &PartitionCapacity,
    above: &PartitionCapacity,
    limits: &LimitContext,
) -> Quota {
    let mut shares = quota.clone();
    // `capacity` is 0 for a weight, but the absolute one is there in every mode.
    let (own, parents) = (row.absolute_capacity.number(), above.absolute_capacity.number());
    if row.configured_min_resource.amounts.is_zero() && own > 0.0 && parents > 0.0 {
        let share = policy::percent(100.0 * own / parents).map(Guarantee::Percent);
        shares.guaranteed = share.map_or(shares.guaranteed, PerResource::All);
    }
    let max = row.own_percent().and_then(|percent| policy::percent(percent.number()));
    let is_share = row.configured_max_resource.amounts.is_zero() && !limits.is_closed(row);
    if is_share && let Some(max) = max {
        let each = limits.limited.iter().map(|name| (name.clone(), Max::Percent(max)));
        shares.max = PerResource::ByResource(each.collect());
    }
    shares
}

/// What each user of a leaf holds on each partition.
pub(super) fn users(queue: &Queue, path: &QueuePath) -> Vec<ReportedUser> {
    let rows =
        queue.users.0.iter().flat_map(|user| user.resources.0.iter().map(move |row| (user, row)));
    let users = rows.map(|(user, row)| ReportedUser {
        path: path.clone(),
        partition: labels::partition(&row.partition_name),
        user: user.username.clone(),
        used: saturating_difference(&row.used.amounts, &row.reserved.amounts),
        drivers: row.am_used.as_ref().map(|am_used| am_used.amounts.clone()).unwrap_or_default(),
    });
    let mut users: Vec<_> =
        users.filter(|user| !(user.used.is_zero() && user.drivers.is_zero())).collect();
    users.sort_by(|a, b| (&a.user, &a.partition).cmp(&(&b.user, &b.partition)));
    users
}
