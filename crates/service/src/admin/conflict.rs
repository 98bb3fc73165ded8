//! Optimistic concurrency for admins' edits.
//!
//! A batch that was written at an earlier version is refused if it changes a queue, a partition, a
//! policy or a node that has been changed since. Changes to different things do not conflict.

use std::collections::{BTreeMap, BTreeSet};

use allot_model::format::excerpt;
use allot_model::spec::Config;

use super::{AdminContext, Changeset, ConfigVersion};
use crate::error::{StaleVersion, WriteResult};

const MAX_VERSIONS_READ: usize = 100;

pub(super) fn check(
    context: &AdminContext,
    base: u64,
    now: &ConfigVersion,
    changeset: &Changeset,
) -> WriteResult {
    let latest = now.version;
    if base == latest {
        return Ok(());
    }
    if base == 0 || base > latest {
        return Err(StaleVersion::NoSuchBase { base, latest }.into());
    }
    let since = usize::try_from(latest - base).unwrap_or(usize::MAX).min(MAX_VERSIONS_READ);
    let (then, old_nodes, later) = context.read(|rows| {
        Ok((rows.config_at(base)?, rows.overrides_at(base)?, rows.versions(latest, since)?))
    })?;
    let own = changeset.config.iter().flat_map(|config| differences(&now.config, config));
    let others = differences(&then, &now.config);
    let nodes = changeset.nodes.iter();
    let nodes =
        nodes.filter(|node| old_nodes.get(&node.name).is_some_and(|old| *old != node.before));
    let subjects: Vec<_> = (own.filter(|subject| others.contains(subject)))
        .chain(nodes.map(|node| format!("node {}", excerpt(&node.name))))
        .collect();
    if subjects.is_empty() {
        return Ok(());
    }
    let author =
        |user: &str| if user.is_empty() { "the server's files".into() } else { excerpt(user) };
    let authors: BTreeSet<_> = later.iter().map(|version| author(&version.user)).collect();
    let authors = Vec::from_iter(authors);
    Err(StaleVersion::ChangedSince { base, latest, subjects, authors }.into())
}

/// The queues, partitions and policies that differ between two configurations, by display name.
fn differences(a: &Config, b: &Config) -> BTreeSet<String> {
    let queues = changed_names([&a.queues, &b.queues], |queue| format!("queue {}", queue.path));
    let partitions =
        changed_names([&a.partitions, &b.partitions], |spec| format!("partition {}", spec.name));
    let policies =
        [(a.policy != b.policy, "`scheduling`"), (a.placement != b.placement, "`placement`")];
    let policies = policies.into_iter().filter(|policy| policy.0).map(|policy| policy.1.into());
    queues.into_iter().chain(partitions).chain(policies).collect()
}

fn changed_names<T: PartialEq>(lists: [&Vec<T>; 2], name: fn(&T) -> String) -> Vec<String> {
    let [a, b] =
        lists.map(|list| list.iter().map(|item| (name(item), item)).collect::<BTreeMap<_, _>>());
    a.keys().chain(b.keys()).filter(|&name| a.get(name) != b.get(name)).cloned().collect()
}
