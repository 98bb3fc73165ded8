//! YARN's ACLs, allocation sizes, user weights, application caps and AM limits, which `why` and
//! `fit` need to predict it.

use allot_model::external_rules::{DriverLimit, ExternalRules};
use allot_model::spec::ReportedUser;
use allot_model::submission::SubmitAcl;
use allot_model::{Factor, Guarantee, Max, PerResource, QueuePath, Quota, Resources};

use super::lenient::JerseyNumber;
use super::queue_capacity_and_max::LimitContext;
use super::reply::{PartitionCapacity, Queue};
use crate::yarn::{labels, policy, saturating_difference};

/// The rules that do not depend on the partition.
pub(super) fn common(queue: &Queue) -> ExternalRules {
    let cap = |count: Option<JerseyNumber>| count?.known()?.count().try_into().ok();
    let weights = queue.users.0.iter().filter_map(|user| {
        let weight = policy::factor(user.user_weight?.known()?.number())?;
        (weight != Factor::whole(1)).then(|| (user.username.clone(), weight))
    });
    let active_waiting = queue.users.0.iter().filter(|user| {
        user.is_active.is_some_and(JerseyNumber::flag) && user.num_active_applications.is_zero()
    });
    let limited = queue.maximum_allocation.amounts.iter().filter(|&(_, amount)| amount > 0);
    ExternalRules {
        max_allocation: limited.map(|(name, amount)| (name.clone(), amount)).collect(),
        acl: acl(queue),
        is_parent: !queue.is_leaf() && queue.queues.0.is_empty(),
        user_weights: weights.collect(),
        active_waiting_users: active_waiting.map(|user| user.username.clone()).collect(),
        max_submitted: cap(queue.max_applications),
        max_submitted_per_user: cap(queue.max_applications_per_user),
        ..ExternalRules::default()
    }
}

/// Those who administer a queue may also submit to it.
fn acl(queue: &Queue) -> SubmitAcl {
    let acls = queue.queue_acls.0.iter();
    let acls = acls.filter(|acl| matches!(&*acl.access_type, "SUBMIT_APP" | "ADMINISTER_QUEUE"));
    SubmitAcl::parse(acls.filter_map(|acl| acl.access_control_list.as_deref()))
}

/// Whether `yarn.acl.enable` could change an answer: some leaf is not open to everyone.
pub(super) fn has_restrictive_acls(queue: &Queue) -> bool {
    !queue.queue_acls.0.is_empty()
        && !acl(queue).everyone
        && (queue.queues.0.is_empty()
            || queue.creation().is_some()
            || queue.queues.0.iter().any(has_restrictive_acls))
}

/// The minimum allocation. YARN gives it only inside the amounts that a queue leaves unset.
pub(super) fn min_allocation(root: &Queue) -> Resources {
    let rows = root.walk().flat_map(|queue| &queue.capacities.0);
    let all = rows.flat_map(|row| [&row.configured_min_resource, &row.configured_max_resource]);
    let given = all.map(|resource| &resource.min_allocation).find(|least| !least.is_zero());
    given.cloned().unwrap_or_default()
}

/// The settings by which `queue` creates queues on demand, keyed as in its configuration. Empty if
/// it creates none.
pub(super) fn template_settings(queue: &Queue) -> Vec<(String, String)> {
    let Some(creation) = queue.creation() else { return Vec::new() };
    let mut settings = vec![(format!("{creation}.enabled"), "true".to_owned())];
    // A legacy template's keys come with their prefix.
    for (prefix, template) in [
        ("", &queue.leaf_queue_template),
        ("auto-queue-creation-v2.template.", &queue.auto_queue_template_properties),
        ("auto-queue-creation-v2.leaf-template.", &queue.auto_queue_leaf_template_properties),
        ("auto-queue-creation-v2.parent-template.", &queue.auto_queue_parent_template_properties),
    ] {
        settings
            .extend(template.0.iter().map(|it| (format!("{prefix}{}", it.name), it.value.clone())));
    }
    // No reply has the scheduler-wide defaults, but a leaf made from the same template shows them.
    let made = queue.queues.0.iter().find(|child| child.is_auto_created_leaf_queue.flag());
    let user_limits = made.into_iter().flat_map(|leaf| {
        [
            ("minimum-user-limit-percent", leaf.user_limit),
            ("user-limit-factor", leaf.user_limit_factor),
        ]
    });
    for (key, value) in user_limits {
        let key = format!("leaf-queue-template.{key}");
        if let Some(value) = value.filter(|_| settings.iter().all(|(known, _)| *known != key)) {
            settings.push((key, value.number().to_string()));
        }
    }
    settings
}

/// A leaf's AM limit on the partition of `label`.
pub(super) fn driver_limit(queue: &Queue, label: &str) -> Option<DriverLimit> {
    let row = queue.capacity_on(label)?;
    let mut base = row.effective_min_resource.as_ref()?.amounts.clone();
    // On the default partition the limit may grow with idle room, up to the queue's max.
    if let ("", Some(max)) = (label, row.effective_max()) {
        max.iter().for_each(|(name, max)| base.set(name.clone(), max.max(base.get(name))));
    }
    let usage = queue.usage_on(label)?;
    Some(DriverLimit {
        amount: usage.am_limit.as_ref()?.amounts.clone(),
        per_user: usage.user_am_limit.as_ref().map(|it| it.amounts.clone()).unwrap_or_default(),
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
    // Outside legacy mode `capacity` may be 0, but the absolute one is there in every mode.
    let (own, parents) = (row.absolute_capacity.number(), above.absolute_capacity.number());
    let weight = row.weight.and_then(JerseyNumber::known).filter(|it| it.number() >= 0.0);
    if let Some(weight) = weight.and_then(|weight| policy::factor(weight.number())) {
        shares.guaranteed = PerResource::All(Guarantee::Weight(weight));
    } else if row.configured_min_resource.amounts.is_zero() && own > 0.0 && parents > 0.0 {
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
