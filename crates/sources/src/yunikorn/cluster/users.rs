//! The usage and the limits of each user and group in a queue.
//!
//! The usage replies list only those who run something, so the configuration adds the others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use allot_model::owner::UserUsage;
use allot_model::spec::QueueSpec;
use allot_model::{Limit, Limits, ResourceName, Resources};

use super::queues::QueueTree;
use crate::yunikorn::rest::{Amounts, UserOrGroupUsage};

/// The usage of each user and group in one queue, keyed by `(is_group, name)`.
type UsageByPrincipal<'a> = BTreeMap<(bool, &'a str), UserUsage>;

/// Gives each of `queues` its users and groups.
pub(super) fn add(queues: &mut [QueueSpec], tree: &QueueTree, usage: &[UserOrGroupUsage]) {
    let mut by_queue = HashMap::<&str, UsageByPrincipal>::new();
    for UserOrGroupUsage { user, group, root } in usage {
        let (is_group, name) = if user.is_empty() { (true, group) } else { (false, user) };
        let mut below = vec![root];
        while let Some(queue) = below.pop() {
            below.extend(&queue.children);
            let members = by_queue.entry(&queue.path).or_default();
            members.entry((is_group, name)).or_insert_with(|| UserUsage {
                name: name.clone(),
                group: is_group,
                used: Some(queue.used.resources()),
                max: limits(&queue.max),
                running_applications: Some(queue.running.len() as u64),
                max_applications: queue.max_applications.cap(),
                facts: Vec::new(),
            });
        }
    }

    let reports = |group: bool| usage.iter().any(|usage| usage.user.is_empty() == group);
    let reported = [reports(false), reports(true)];
    for (path, _) in tree.iter() {
        for limit in tree.limits(path).unwrap_or_default() {
            let users = limit.users.iter().map(|name| (false, name));
            for (group, name) in users.chain(limit.groups.iter().map(|name| (true, name))) {
                // A name that the usage reply omits runs nothing. The wildcard `*` has no usage.
                let idle = reported[usize::from(group)] && name != "*";
                let members = by_queue.entry(path.as_str()).or_default();
                let member = members.entry((group, name)).or_insert_with(|| UserUsage {
                    name: name.clone(),
                    group,
                    used: idle.then(Resources::default),
                    running_applications: idle.then_some(0),
                    ..UserUsage::default()
                });
                if member.max == Limits::default() && member.max_applications.is_none() {
                    member.max = limits(&limit.max.0);
                    member.max_applications = limit.max_applications.cap();
                }
            }
        }
    }

    let by_size = [ResourceName::cpu(), ResourceName::memory()];
    for queue in queues {
        let members = by_queue.remove(queue.path.as_str()).unwrap_or_default();
        queue.owner.users = members.into_values().collect();
        queue.owner.users.sort_by_key(|member| {
            let used = member.used.as_ref();
            Reverse(used.map(|used| by_size.each_ref().map(|resource| used.get(resource))))
        });
    }
}

fn limits(max: &Amounts) -> Limits {
    max.limits().map(|(name, amount)| (name, Limit::AtMost(amount))).collect()
}
