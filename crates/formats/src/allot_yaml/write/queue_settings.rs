//! One queue's settings. Those at their default are left out.

use std::collections::BTreeSet;

use allot_model::access::Acl;
use allot_model::owner::QueueState;
use allot_model::policy::{Ordering, UserLimitPolicy};
use allot_model::spec::{Constraints, Preference, QueueSpec, QuotaAccounting};
use allot_model::{Factor, Guarantee, PartitionName, PerResource, Quota, ResourceName, Toleration};

use super::yaml_tree::{YamlMap, YamlNode};

pub(super) fn of(queue: &QueueSpec) -> YamlMap {
    let policy = &queue.policy;
    let names =
        |names: &Vec<PartitionName>| YamlNode::List(names.iter().map(YamlNode::text).collect());
    let state = Some(queue.state).filter(|&state| state != QueueState::Open);

    let mut map = quota(&queue.quota);
    map.put("closed", policy.closed.then(|| YamlNode::bare(true)));
    map.put("state", state.map(|state| YamlNode::bare(state.as_str())));
    map.put("access", queue.access.as_ref().map(names));
    map.put("defaultPartition", YamlNode::texts(&queue.default_partitions));
    map.put("partitions", partitions(queue).some());
    map.put("maxApplications", queue.max_applications.map(YamlNode::bare));
    map.put("maxApplicationsPerUser", policy.max_applications_per_user.map(YamlNode::bare));
    map.put("preemptible", (!queue.preemptible).then(|| YamlNode::bare(false)));
    map.put("ordering", policy.ordering.map(Ordering::as_str).map(YamlNode::bare));
    map.append(sharing(&policy.sharing));
    map.put("acl", policy.acl.as_ref().map(acl));
    map.put("defaults", defaults(&policy.defaults).some());
    map.put("template", policy.template.as_deref().map(|template| YamlNode::Map(of(template))));
    map
}

/// The settings of `queue` that an `allot.yaml` cannot express, a phrase each.
pub(super) fn unwritten(queue: &QueueSpec) -> Vec<String> {
    let (rules, policy) = (&queue.rules, &queue.policy);
    let mut sharings = policy.sharing_on.values().chain([&policy.sharing]);
    let has_zero_factor = sharings.any(|sharing| sharing.user_factor.is_some_and(is_zero));
    let mut access = queue.access.iter().flatten();
    let has = [
        (queue.capacity_on.is_some(), "the rule that it runs only where it has a capacity"),
        (queue.accounting != QuotaAccounting::Placed, "the rule that waiting work counts as used"),
        (!rules.user_limits.is_empty(), "its limits on groups and named users"),
        (!rules.user_weights.is_empty(), "its weights of users"),
        (rules.max_submitted.is_some(), "its limit on waiting applications"),
        (rules.max_submitted_per_user.is_some(), "its limit on a user's waiting applications"),
        (rules.memory_only, "the rule that only memory counts"),
        (access.any(|name| name.as_str() == "*"), "its access to a partition called `*`"),
        (!policy.defaults.any_of.is_empty(), "its default node affinity"),
        (has_zero_factor, "its user limit factor of 0"),
    ];
    let own = has.into_iter().filter(|&(has, _)| has).map(|(_, what)| what.to_owned());
    let named = rules.unmodelled.iter().chain(&policy.defaults.unmodelled).chain(&queue.notes);
    let inherited = policy.template.iter().flat_map(|template| unwritten(template));
    own.chain(named.cloned()).chain(inherited.map(|what| format!("template: {what}"))).collect()
}

fn is_zero(factor: Factor) -> bool {
    factor.millionths() == 0
}

fn partitions(queue: &QueueSpec) -> YamlMap {
    let sharing_on = &queue.policy.sharing_on;
    let names: BTreeSet<_> = queue.partitions.keys().chain(sharing_on.keys()).collect();
    let entries = names.into_iter().map(|name| {
        let mut map = queue.partitions.get(name).map(quota).unwrap_or_default();
        map.append(sharing_on.get(name).map(sharing).unwrap_or_default());
        (name, YamlNode::Map(map))
    });
    entries.collect()
}

fn quota(quota: &Quota) -> YamlMap {
    let mut map = YamlMap::default();
    map.put("guaranteed", setting(&quota.guaranteed));
    map.put("max", setting(&quota.max));
    map
}

fn setting<T: Copy + Into<Guarantee>>(setting: &PerResource<T>) -> Option<YamlNode> {
    let value = |value: T, resource: &ResourceName| match value.into() {
        Guarantee::Amount(amount) => YamlNode::bare(resource.spell(amount)),
        relative => YamlNode::bare(relative.describe(resource)),
    };
    match setting {
        PerResource::Unset => None,
        // The only amount that is the same of every resource is 0.
        PerResource::All(every) => Some(value(*every, &ResourceName::cpu())),
        PerResource::ByResource(each) => {
            YamlMap::from_iter(each.iter().map(|(name, &own)| (name, value(own, name)))).some()
        }
    }
}

fn sharing(sharing: &UserLimitPolicy) -> YamlMap {
    let max = sharing.user_max.iter().map(|(name, max)| (name, YamlNode::bare(name.spell(max))));
    let mut limit = YamlMap::default();
    limit.put("max", YamlMap::from_iter(max).some());
    limit.put("minimumPercent", sharing.minimum_user_percent.map(YamlNode::bare));
    limit.put("factor", sharing.user_factor.filter(|&factor| !is_zero(factor)).map(YamlNode::bare));

    let mut map = YamlMap::default();
    map.put("userLimit", limit.some());
    map.put("driverShare", sharing.driver_share.map(|share| YamlNode::bare(format!("{share}%"))));
    map
}

fn acl(acl: &Acl) -> YamlNode {
    let mut map = YamlMap::default();
    map.put("users", YamlNode::texts(&acl.users));
    map.put("groups", YamlNode::texts(&acl.groups));
    map.put("namespaces", YamlNode::texts(&acl.namespaces));
    YamlNode::Map(map)
}

fn defaults(defaults: &Constraints) -> YamlMap {
    let mut map = YamlMap::default();
    if !defaults.selector.is_empty() {
        map.put("selector", YamlNode::text(&defaults.selector));
    }
    map.put("preferred", YamlNode::list(defaults.preferred.iter().map(preference)));
    map.put("tolerations", YamlNode::list(defaults.tolerations.iter().map(toleration)));
    map
}

fn preference(preference: &Preference) -> YamlNode {
    let mut map = YamlMap::default();
    map.put("selector", YamlNode::text(&preference.selector));
    map.put("weight", YamlNode::bare(preference.weight));
    YamlNode::Map(map)
}

/// The short form, unless a `:` or `=` in its parts would split it elsewhere.
fn toleration(toleration: &Toleration) -> YamlNode {
    if toleration.to_string().parse::<Toleration>().is_ok_and(|read| read == *toleration) {
        return YamlNode::text(toleration);
    }
    let mut map = YamlMap::default();
    map.put("key", toleration.key.as_deref().map(YamlNode::text));
    let operator = if toleration.value.is_some() { "Equal" } else { "Exists" };
    map.put("operator", YamlNode::bare(operator));
    map.put("value", toleration.value.as_deref().map(YamlNode::text));
    map.put("effect", toleration.effect.map(|effect| YamlNode::bare(effect.as_str())));
    YamlNode::Map(map)
}
