//! One queue's settings. Those at their default are left out.

use std::collections::BTreeSet;

use allot_model::access::Acl;
use allot_model::owner::QueueState;
use allot_model::policy::{Ordering, Sharing};
use allot_model::spec::{Accounting, Constraints, Preference, QueueSpec};
use allot_model::{Factor, Guarantee, PartitionName, Quota, ResourceName, Setting, Toleration};

use super::node::{Map, Node};

pub(super) fn of(queue: &QueueSpec) -> Map {
    let policy = &queue.policy;
    let ordering = |ordering| match ordering {
        Ordering::Fifo => Node::bare("fifo"),
        Ordering::Fair => Node::bare("fair"),
    };
    let names = |names: &Vec<PartitionName>| Node::List(names.iter().map(Node::text).collect());
    let state = Some(queue.state).filter(|&state| state != QueueState::Open);

    let mut map = quota(&queue.quota);
    map.put("closed", policy.closed.then(|| Node::bare(true)));
    map.put("state", state.map(|state| Node::bare(state.as_str())));
    map.put("access", queue.access.as_ref().map(names));
    map.put("defaultPartition", Node::texts(&queue.default_partitions));
    map.put("partitions", partitions(queue).some());
    map.put("maxApplications", queue.max_applications.map(Node::bare));
    map.put("maxApplicationsPerUser", policy.max_applications_per_user.map(Node::bare));
    map.put("preemptible", (!queue.preemptible).then(|| Node::bare(false)));
    map.put("ordering", policy.ordering.map(ordering));
    map.append(sharing(&policy.sharing));
    map.put("acl", policy.acl.as_ref().map(acl));
    map.put("defaults", defaults(&policy.defaults).some());
    map.put("template", policy.template.as_deref().map(|template| Node::Map(of(template))));
    map
}

/// What `queue` has that no key can say, a phrase each.
pub(super) fn unwritten(queue: &QueueSpec) -> Vec<String> {
    let (rules, policy) = (&queue.rules, &queue.policy);
    let mut sharings = policy.sharing_on.values().chain([&policy.sharing]);
    let mut access = queue.access.iter().flatten();
    let has = [
        (queue.provisioned.is_some(), "the rule that it runs only where it has a capacity"),
        (queue.accounting != Accounting::Placed, "the rule that waiting work counts as used"),
        (!rules.members.is_empty(), "its limits on groups and named users"),
        (!rules.user_weights.is_empty(), "its weights of users"),
        (rules.max_submitted.is_some(), "its limit on waiting applications"),
        (rules.max_submitted_per_user.is_some(), "its limit on a user's waiting applications"),
        (rules.memory_only, "the rule that only memory counts"),
        (access.any(|name| name.as_str() == "*"), "its access to a partition called `*`"),
        (!policy.defaults.any_of.is_empty(), "its default node affinity"),
        (sharings.any(|it| it.user_factor.is_some_and(is_zero)), "its user limit factor of 0"),
    ];
    let own = has.into_iter().filter(|&(has, _)| has).map(|(_, what)| what.to_owned());
    let named = rules.unmodelled.iter().chain(&policy.defaults.unmodelled).chain(&queue.notes);
    let inherited = policy.template.iter().flat_map(|template| unwritten(template));
    own.chain(named.cloned()).chain(inherited.map(|what| format!("template: {what}"))).collect()
}

fn is_zero(factor: Factor) -> bool {
    factor.millionths() == 0
}

fn partitions(queue: &QueueSpec) -> Map {
    let sharing_on = &queue.policy.sharing_on;
    let names: BTreeSet<_> = queue.partitions.keys().chain(sharing_on.keys()).collect();
    let entries = names.into_iter().map(|name| {
        let mut map = queue.partitions.get(name).map(quota).unwrap_or_default();
        map.append(sharing_on.get(name).map(sharing).unwrap_or_default());
        (name, Node::Map(map))
    });
    entries.collect()
}

fn quota(quota: &Quota) -> Map {
    let mut map = Map::default();
    map.put("guaranteed", setting(&quota.guaranteed));
    map.put("max", setting(&quota.max));
    map
}

fn setting<T: Copy + Into<Guarantee>>(setting: &Setting<T>) -> Option<Node> {
    let value = |value: T, resource: &ResourceName| match value.into() {
        Guarantee::Amount(amount) => Node::bare(resource.spell(amount)),
        relative => Node::bare(relative.describe(resource)),
    };
    match setting {
        Setting::Unset => None,
        // The only amount that is the same of every resource is 0.
        Setting::Every(every) => Some(value(*every, &ResourceName::cpu())),
        Setting::Each(each) => {
            Map::from_iter(each.iter().map(|(name, &it)| (name, value(it, name)))).some()
        }
    }
}

fn sharing(sharing: &Sharing) -> Map {
    let max = sharing.user_max.iter().map(|(name, most)| (name, Node::bare(name.spell(most))));
    let mut limit = Map::default();
    limit.put("max", Map::from_iter(max).some());
    limit.put("minimumPercent", sharing.minimum_user_percent.map(Node::bare));
    limit.put("factor", sharing.user_factor.filter(|&it| !is_zero(it)).map(Node::bare));

    let mut map = Map::default();
    map.put("userLimit", limit.some());
    map.put("driverShare", sharing.driver_share.map(|share| Node::bare(format!("{share}%"))));
    map
}

fn acl(acl: &Acl) -> Node {
    let mut map = Map::default();
    map.put("users", Node::texts(&acl.users));
    map.put("groups", Node::texts(&acl.groups));
    map.put("namespaces", Node::texts(&acl.namespaces));
    Node::Map(map)
}

fn defaults(defaults: &Constraints) -> Map {
    let mut map = Map::default();
    map.put("selector", Some(&defaults.selector).filter(|it| !it.is_empty()).map(Node::text));
    map.put("preferred", Node::list(defaults.preferred.iter().map(preference)));
    map.put("tolerations", Node::list(defaults.tolerations.iter().map(toleration)));
    map
}

fn preference(preference: &Preference) -> Node {
    let mut map = Map::default();
    map.put("selector", Node::text(&preference.selector));
    map.put("weight", Node::bare(preference.weight));
    Node::Map(map)
}

/// The short form, unless a `:` or `=` in its parts would split it elsewhere.
fn toleration(toleration: &Toleration) -> Node {
    if toleration.to_string().parse::<Toleration>().is_ok_and(|read| read == *toleration) {
        return Node::text(toleration);
    }
    let mut map = Map::default();
    map.put("key", toleration.key.as_ref().map(Node::text));
    map.put("operator", Node::bare(if toleration.value.is_some() { "Equal" } else { "Exists" }));
    map.put("value", toleration.value.as_ref().map(Node::text));
    map.put("effect", toleration.effect.map(|effect| Node::bare(format!("{effect:?}"))));
    Node::Map(map)
}
