//! YuniKorn's policies as those of Allot's own scheduler.
//!
//! Invariant: a limit or a delay that has no counterpart is named in its queue's notes.

use std::time::Duration;

use allot_model::external_rules::UserOrGroupLimit;
use allot_model::owner::UserUsage;
use allot_model::policy::{Delay, NodeScoring, Ordering, PartitionPolicy};
use allot_model::spec::QueueSpec;
use allot_model::{Guarantee, Max, QueuePath, Quota};

use super::queues::{QueueTree, disables_preemption, setting};
use crate::yunikorn::queues_yaml::{ChildTemplate, PartitionSetup, UserLimit};
use crate::yunikorn::rest::{Flag, Partition};

const ORDER: &str = "application.sort.policy";
const DELAY: &str = "preemption.delay";
/// YuniKorn's fixed delay before it reserves a node.
const RESERVE_AFTER: Duration = Duration::from_secs(2);

/// What the scheduler reports wins over what a configuration beside it says.
pub(super) fn partition(
    reply: Option<&Partition>,
    setup: Option<&PartitionSetup>,
    tree: &QueueTree,
) -> PartitionPolicy {
    let reported =
        reply.map(|reply| &reply.node_sorting.policy).filter(|policy| !policy.is_empty());
    let sorting = reported.or(setup.map(|setup| &setup.node_sorting));
    let preemption = reply.and_then(|reply| reply.preemption).or_else(|| setup?.preemption);
    PartitionPolicy {
        packing: sorting.is_some_and(|policy| policy == "binpacking").then_some(NodeScoring::Pack),
        spare_accelerators: Some(false),
        reserve_after: Some(Delay::After(RESERVE_AFTER)),
        preempt_after: match preemption {
            Some(Flag(false)) => Some(Delay::Never),
            _ => delay(tree, &QueuePath::root()).map(Delay::After),
        },
    }
}

fn delay(tree: &QueueTree, path: &QueuePath) -> Option<Duration> {
    let delay = humantime::parse_duration(tree.property(path, DELAY)?).ok();
    delay.filter(|delay| !delay.is_zero())
}

pub(super) fn add_to_queues(queues: &mut [QueueSpec], tree: &QueueTree) {
    let usual = delay(tree, &QueuePath::root()).or(PartitionPolicy::PREEMPT_AFTER.duration());
    for queue in queues {
        let path = &queue.path;
        // A dynamic queue does not inherit its parent's order, and from 1.7 reports its own.
        let own = tree.reply(path).map(|reply| reply.sorting.as_str());
        let own = own.filter(|name| queue.automatic && !name.is_empty() && !tree.is_parent(path));
        queue.policy.ordering = tree.property(path, ORDER).or(own).map(ordering);
        let property = |key| tree.property(path, key);
        let limits = tree.limits(path).unwrap_or_default();
        let names_anyone = |limit: &UserLimit| {
            !limit.groups.is_empty() || limit.users.iter().any(|user| user != "*")
        };
        let is_fence = |policy: &str| policy.eq_ignore_ascii_case("fence");
        let unapplied = [
            (limits.iter().any(names_anyone), "limits on groups and named users"),
            (delay(tree, path).is_some_and(|own| Some(own) != usual), "own preemption delay"),
            (property("preemption.policy").is_some_and(is_fence), "preemption fence"),
            (property("priority.offset").is_some_and(|offset| offset != "0"), "priority offset"),
        ];
        let unapplied = unapplied.into_iter().filter_map(|(is_set, name)| is_set.then_some(name));
        let unapplied = Vec::from_iter(unapplied).join(", or its ");
        if !unapplied.is_empty() {
            queue.notes.push(format!("Allot's scheduler does not apply its {unapplied}."));
        }
        queue.rules.user_limits = match tree.limits(path) {
            Some(_) => limits.iter().flat_map(members).collect(),
            None => queue.owner.users.iter().filter_map(reported).collect(),
        };
        if let Some(limit) = limits.iter().find(|limit| limit.users.iter().any(|user| user == "*"))
        {
            queue.policy.sharing.user_max = limit.max.0.limits().collect();
            queue.policy.max_applications_per_user = limit.max_applications.cap_u32();
        }
    }
}

/// The users and groups that a limit names, except the user `*`, which becomes Allot's `userLimit`.
fn members(limit: &UserLimit) -> impl Iterator<Item = UserOrGroupLimit> {
    let users = limit.users.iter().filter(|&name| name != "*").map(|name| (name, false));
    let groups = limit.groups.iter().map(|name| (name, true));
    users.chain(groups).map(|(name, group)| UserOrGroupLimit {
        name: name.clone(),
        group,
        max: limit.max.0.limits().collect(),
        max_applications: limit.max_applications.cap_u32(),
    })
}

/// A user's or group's limit as a usage reply gives it, for a queue with no configured ones.
fn reported(member: &UserUsage) -> Option<UserOrGroupLimit> {
    let max = member.max.iter().filter_map(|(name, max)| Some((name.clone(), Option::from(max)?)));
    let limit = UserOrGroupLimit {
        name: member.name.clone(),
        group: member.group,
        max: max.collect(),
        max_applications: member.max_applications.map(|max| max.try_into().unwrap_or(u32::MAX)),
    };
    (limit.max.iter().next().is_some() || limit.max_applications.is_some()).then_some(limit)
}

/// The settings of a queue that is made under `parent`: the nearest child template above it.
pub(super) fn template(parent: &QueuePath, tree: &QueueTree) -> QueueSpec {
    let configs: Vec<_> = parent.lineage().filter_map(|path| tree.config(&path)).collect();
    let mut child = QueueSpec::new(QueuePath::root());
    child.preemptible = !configs.iter().any(|config| disables_preemption(&config.properties));
    let mut templates = configs.iter().map(|config| &config.template);
    let Some(template) = templates.find(|&template| *template != ChildTemplate::default()) else {
        return child;
    };
    child.quota = Quota {
        guaranteed: setting(&template.resources.guaranteed.0, Guarantee::Amount),
        max: setting(&template.resources.max.0, Max::Amount),
    };
    child.max_applications = template.max_applications.cap_u32();
    child.preemptible &= !disables_preemption(&template.properties);
    child.policy.ordering = template.properties.get(ORDER).map(|name| ordering(name));
    child
}

/// YuniKorn takes any other name, the retired `stateaware` among them, as fifo.
fn ordering(name: &str) -> Ordering {
    if name.eq_ignore_ascii_case("fair") { Ordering::Fair } else { Ordering::Fifo }
}
