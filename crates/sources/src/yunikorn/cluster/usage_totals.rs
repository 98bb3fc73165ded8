//! Usage that is known only as sums: other schedulers' pods, reservations, and tasks that were not
//! saved.
//!
//! Invariant: whatever is given as a task is never given as a sum too. Sums hide which queue uses
//! which node, so they are used only where tasks really are missing.

use std::collections::{BTreeMap, HashMap, HashSet};

use allot_formats::source::PodPlacements;
use allot_model::spec::{
    AppSpec, AppTotals, GroupSpec, QueueSpec, ReportedNode, ReportedPartition, ReportedQueue,
};
use allot_model::{Amount, PartitionName, QueuePath, Resources};

use super::apps;
use super::queues::QueueTree;
use crate::yunikorn::rest::{Amounts, Application, Node, Partition};

/// The node that each request has reserved, by the request's key.
pub(super) fn reservations(nodes: &[Node]) -> HashMap<&str, &str> {
    let mut reserved = HashMap::new();
    for node in nodes {
        let keys = node.reservations.iter().filter_map(|key| key.rsplit('|').next());
        reserved.extend(keys.map(|key| (key, node.name.as_str())));
    }
    reserved
}

/// The usage of each node that has any. With `lacks_tasks` it includes the allocations that
/// `apps` do not account for.
pub(super) fn on_nodes(
    nodes: &[Node],
    apps: &[Application],
    reservations: &HashMap<&str, &str>,
    lacks_tasks: bool,
) -> Vec<ReportedNode> {
    let mut wanted = HashMap::<&str, Resources>::new();
    for request in apps.iter().flat_map(|app| app.requests()) {
        if let Some(node) = reservations.get(request.key.as_str()) {
            wanted.entry(node).or_default().add(&request.resources.resources());
        }
    }
    let mut listed = HashMap::<&str, (Resources, usize)>::new();
    let apps_to_subtract = if lacks_tasks { apps } else { &[] };
    for task in apps_to_subtract.iter().flat_map(|app| &app.allocations) {
        let (used, tasks) = listed.entry(&task.node).or_default();
        used.add(&task.resources.resources());
        *tasks += 1;
    }

    let rows = nodes.iter().map(|node| {
        let name = node.name.as_str();
        let foreign = node.occupied.resources();
        let mut row = ReportedNode { name: name.into(), foreign, ..ReportedNode::default() };
        // A request reserves a node because it does not fit yet, and holds only what is free.
        if let Some(wanted) = wanted.get(name) {
            row.reserved = combine(wanted, &node.available.resources(), Amount::min);
        }
        if lacks_tasks {
            let (used, tasks) = listed.remove(name).unwrap_or_default();
            row.used = combine(&node.allocated.resources(), &used, Amount::saturating_sub);
            row.tasks = node.allocations.len().saturating_sub(tasks) as u64;
        }
        row
    });
    rows.filter(|node| !(node.used.is_zero() && node.foreign.is_zero() && node.reserved.is_zero()))
        .collect()
}

/// Adds to `rows` the labels, ports and rules of the bound pods that are no task of `apps`.
pub(super) fn add_foreign_rules(
    rows: &mut Vec<ReportedNode>,
    nodes: &[Node],
    apps: &[Application],
    pods: &PodPlacements,
) {
    let tasks = apps.iter().flat_map(|app| app.allocations.iter().chain(app.requests()));
    let own: HashSet<_> = tasks.filter_map(|task| task.tags.pod()).collect();
    let mut by_node = HashMap::<&str, BTreeMap<_, _>>::new();
    for (name, (node, pod)) in pods.iter().filter(|(name, _)| !own.contains(*name)) {
        if let (Some(node), Some(rules)) = (node, &pod.affinity) {
            by_node.entry(node).or_default().insert(name, rules.clone());
        }
    }
    for row in rows.iter_mut() {
        row.foreign_rules.extend(by_node.remove(&*row.name).unwrap_or_default().into_values());
    }
    rows.extend(nodes.iter().filter_map(|node| {
        let foreign_rules = by_node.remove(&*node.name)?.into_values().collect();
        Some(ReportedNode { name: node.name.clone(), foreign_rules, ..ReportedNode::default() })
    }));
}

/// The usage of the busy leaves that none of `apps` is in.
pub(super) fn unlisted_leaves(tree: &QueueTree, apps: &[Application]) -> Vec<ReportedQueue> {
    let covered: HashSet<_> = apps.iter().filter(|app| !app.has_ended()).map(apps::queue).collect();
    let leaves = tree.leaves().filter(|(path, _)| !covered.contains(*path));
    let rows = leaves.map(|(path, queue)| {
        let pending = queue.pending.as_ref().map(Amounts::resources).unwrap_or_default();
        let used = usage(path.clone(), queue.allocated.resources());
        ReportedQueue { pending_tasks: pods(&pending), pending, ..used }
    });
    rows.filter(|queue| !(queue.used.is_zero() && queue.pending.is_zero())).collect()
}

/// Marks each queue whose `maxapplications` is reached by applications that are not among `apps`.
pub(super) fn mark_unlisted_slots(
    queues: &mut [QueueSpec],
    tree: &QueueTree,
    apps: &[Application],
) {
    let mut listed = HashMap::<QueuePath, u64>::new();
    for app in apps.iter().filter(|app| apps::holds_slot(app, tree)) {
        apps::queue(app).lineage().for_each(|path| *listed.entry(path).or_default() += 1);
    }
    for queue in queues {
        let Some(reply) = tree.reply(&queue.path) else { continue };
        let known = listed.get(&queue.path).copied().unwrap_or(0);
        if reply
            .max_applications
            .cap()
            .is_some_and(|cap| known < cap && cap <= reply.slots_in_use())
        {
            let path = &queue.path;
            let phrase =
                format!("the `maxapplications` of {path}, which YuniKorn reports as reached");
            queue.rules.unmodelled.push(phrase);
        }
    }
}

/// Whether a node runs an application that is not among `apps`.
pub(super) fn runs_unlisted_apps(nodes: &[Node], apps: &[Application]) -> bool {
    let listed: HashSet<_> = apps.iter().map(|app| app.id.as_str()).collect();
    let mut allocations = nodes.iter().flat_map(|node| &node.allocations);
    allocations.any(|allocation| !listed.contains(allocation.application.as_str()))
}

/// For a cluster whose nodes are not listed: replaces each application's running tasks by their
/// sum, and returns every queue's usage, from its own reply where there is one.
pub(super) fn sum_up(tree: &QueueTree, apps: &mut [AppSpec]) -> Vec<ReportedQueue> {
    let mut unreported = BTreeMap::new();
    for app in apps {
        let mut totals = AppTotals::default();
        let mut row = usage(app.queue.clone(), Resources::default());
        for GroupSpec { resources, running, pending, .. } in &mut app.groups {
            let times =
                |n: u64| combine(resources, resources, |amount, _| amount * Amount::from(n));
            totals.running += running.len() as u64;
            totals.used.add(&times(running.len() as u64));
            row.pending_tasks += u64::from(*pending);
            row.pending.add(&times((*pending).into()));
            running.clear();
        }
        app.groups.retain(|group| group.pending > 0);
        if totals.running + row.pending_tasks > 0 {
            totals.partitions.push(PartitionName::default());
            if !tree.is_reported() && tree.reply(&app.queue).is_none() {
                row.used = totals.used.clone();
                unreported.insert(app.id.as_str(), row);
            }
        }
        if let Some(observed) = &mut app.observed {
            observed.totals = Some(totals);
        }
    }
    unlisted_leaves(tree, &[]).into_iter().chain(unreported.into_values()).collect()
}

/// The size and load of a cluster whose nodes are not listed, if a reply gives them.
pub(super) fn cluster_totals(
    tree: &QueueTree,
    partition: Option<&Partition>,
) -> Option<ReportedPartition> {
    let root = tree.reply(&QueuePath::root()).map(|root| (&root.max, &root.allocated));
    let (capacity, used) =
        root.or(partition.map(|partition| (&partition.size.capacity, &partition.size.used)))?;
    let (capacity, used) = (capacity.resources(), used.resources());
    Some(ReportedPartition { capacity, used, ..ReportedPartition::default() })
}

pub(super) fn usage(path: QueuePath, used: Resources) -> ReportedQueue {
    ReportedQueue {
        path,
        partition: PartitionName::default(),
        used,
        borrowed: Resources::default(),
        reserved: Resources::default(),
        pending: Resources::default(),
        pending_tasks: 0,
    }
}

/// The number of pods behind `sum`: each pod requests 1 of the resource `pods`.
fn pods(sum: &Resources) -> u64 {
    sum.get(&allot_model::ResourceName::pods()).try_into().unwrap_or(u64::MAX)
}

/// Applies `rule` to each amount in `left` and its counterpart, and keeps what is above 0.
fn combine(
    left: &Resources,
    right: &Resources,
    rule: impl Fn(Amount, Amount) -> Amount,
) -> Resources {
    let amounts = left.iter().map(|(name, amount)| (name.clone(), rule(amount, right.get(name))));
    amounts.filter(|&(_, amount)| amount > 0).collect()
}
