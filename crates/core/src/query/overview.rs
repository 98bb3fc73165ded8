//! What needs attention, most urgent first.

use std::cmp::Reverse;

use allot_model::NodeState;
use allot_model::format::{self, count, named_amount, resource_noun};
use allot_model::report::{AppState, Concern, Overview, Severity, Subject};

use crate::Cluster;
use crate::ids::{PartitionId, QueueId, ResourceId, Scope};
use crate::ledger::Usage;

/// The cluster at a glance, with at most `most` concerns.
pub fn overview(cluster: &Cluster, most: usize) -> Overview {
    // Each concern comes with the number of tasks or nodes that it affects.
    let mut concerns: Vec<(u64, Concern)> = Vec::new();
    concerns.extend(nodes_in(cluster, NodeState::Down));
    concerns.extend(nodes_in(cluster, NodeState::Cordoned));
    concerns.extend(rejections(cluster));
    concerns.extend(
        cluster
            .partitions
            .in_order()
            .iter()
            .filter_map(|&partition| short_of_room(cluster, partition)),
    );
    for (queue, _) in cluster.tree.iter() {
        for (scope, usage) in cluster.ledger.account(queue).scopes() {
            concerns.extend(
                held_by_max(cluster, queue, scope, usage)
                    .map(|concern| (usage.pending_tasks, concern)),
            );
        }
    }
    concerns.sort_by_key(|(affected, concern)| (concern.severity, Reverse(*affected)));
    Overview {
        apps: super::apps::count_states(|state| cluster.apps.by_state.count(&state)),
        leaf_queues: cluster.tree.iter().filter(|(_, queue)| queue.children.is_empty()).count()
            as u64,
        total: concerns.len() as u64,
        attention: concerns.into_iter().take(most).map(|(_, concern)| concern).collect(),
    }
}

fn nodes_in(cluster: &Cluster, state: NodeState) -> Option<(u64, Concern)> {
    let pool = cluster.nodes.pools().get(Scope::Cluster);
    let (totals, severity) = if state == NodeState::Down {
        (&pool.down, Severity::Critical)
    } else {
        (&pool.cordoned, Severity::Note)
    };
    let main = cluster.catalog.sparse(&totals.capacity);
    let main = main
        .iter()
        .filter(|(name, _)| name.prominence() < 4)
        .map(|(name, amount)| (name.clone(), amount))
        .collect();
    let concern = Concern {
        severity,
        title: format!("{} {}", count(totals.nodes, "node"), state.as_str()),
        detail: format!("Left out of every capacity and percentage: {}.", format::resources(&main)),
        subject: Subject::Nodes(state),
    };
    (totals.nodes > 0).then_some((totals.nodes, concern))
}

fn rejections(cluster: &Cluster) -> Option<(u64, Concern)> {
    let rejected = cluster.apps.by_state.get(&AppState::Rejected)?;
    let latest = &cluster.apps.get(crate::ids::AppId(rejected.max()?))?.head;
    let concern = Concern {
        severity: Severity::Warning,
        title: format!("{} rejected", count(rejected.len(), "application")),
        detail: format!(
            "{}: {}.",
            latest.id,
            latest.message.as_ref()?.trim_end_matches(['.', '?'])
        ),
        subject: Subject::Apps(AppState::Rejected),
    };
    Some((rejected.len(), concern))
}

/// A partition with less free room than its waiting work asks for.
fn short_of_room(cluster: &Cluster, partition: PartitionId) -> Option<(u64, Concern)> {
    let scope = Scope::Partition(partition);
    let (ready, usage) =
        (&cluster.nodes.pools().get(scope).ready, cluster.ledger.usage(QueueId::ROOT, scope));
    let name = cluster.partitions.get(partition).name.clone();
    // Work that may go to several partitions is no concern of one that lacks what it needs.
    let anywhere = |resource| {
        cluster.partitions.by_label().is_some()
            && cluster.nodes.pools().get(Scope::Cluster).ready.capacity.get(resource) > 0
    };
    let relevant = |&(resource, _): &(ResourceId, u128)| {
        ready.capacity.get(resource) > 0 || !anywhere(resource)
    };
    let short = usage
        .pending
        .iter()
        .filter(relevant)
        .filter(|&(resource, pending)| pending > ready.free.get(resource));
    let free_share = |resource| {
        ready.free.get(resource).saturating_mul(1000).checked_div(ready.capacity.get(resource))
    };
    let (resource, pending) = short.min_by_key(|&(resource, _)| free_share(resource))?;
    let resource_name = cluster.catalog.name(resource);
    let (noun, amount) =
        (resource_noun(resource_name), |amount| named_amount(resource_name, amount));
    let (free, capacity) = (ready.free.get(resource), ready.capacity.get(resource));
    let asked = format!("Waiting work asks for {}", amount(pending));
    let (severity, title, detail) = match (capacity, free) {
        (0, _) => (
            Severity::Critical,
            format!("{name} has no {noun}"),
            format!("{asked}, and no ready node there has any."),
        ),
        (_, 0) => (
            Severity::Warning,
            format!("{name} is full"),
            format!("{asked}; all {} are taken.", amount(capacity)),
        ),
        _ => (
            Severity::Warning,
            format!("{name} is short of {noun}"),
            format!(
                "{asked}; {} of {} are free.",
                format::amount(resource_name, free),
                amount(capacity)
            ),
        ),
    };
    let subject = Subject::Partition { name, resource: Some(resource_name.clone()) };
    Some((usage.pending_tasks, Concern { severity, title, detail, subject }))
}

/// A queue whose own max at `scope` is passed, or holds back waiting work.
fn held_by_max(cluster: &Cluster, queue: QueueId, scope: Scope, usage: &Usage) -> Option<Concern> {
    let limits = cluster.limits.of(queue, scope)?;
    let (path, place) = (cluster.tree.path(queue), cluster.scope_phrase(scope));
    let concern = |severity, title: String, detail: String, resource: Option<ResourceId>| {
        let resource = resource.map(|resource| cluster.catalog.name(resource).clone());
        Concern {
            severity,
            title,
            detail,
            subject: Subject::Queue {
                path: path.clone(),
                partition: cluster.scope_name(scope),
                resource,
            },
        }
    };
    if limits.closed {
        let detail = format!(
            "It starts nothing {place}, and has {} waiting.",
            count(usage.pending_tasks, "task")
        );
        return (usage.pending_tasks > 0)
            .then(|| concern(Severity::Warning, format!("{path} is closed"), detail, None));
    }
    limits
        .caps
        .iter()
        .filter_map(|&(resource, cap)| {
            let name = cluster.catalog.name(resource);
            let (held, pending) =
                (cluster.held(queue, scope, resource, cap.absolute), usage.pending.get(resource));
            let holds = format!(
                "It holds {} of its {} {place}",
                format::amount(name, held),
                named_amount(name, cap.amount)
            );
            let asking = if cluster.counts_pending(queue, scope) { 0 } else { pending };
            let (title, detail) = if held > cap.amount {
                (format!("{path} is over its max"), format!("{holds}."))
            } else if held + asking > cap.amount && (cap.amount > 0 || cap.forbids) {
                (
                    format!("{path} wants more than its max"),
                    format!(
                        "{holds}, and waiting work asks for {} more.",
                        named_amount(name, pending)
                    ),
                )
            } else {
                return None;
            };
            let left_share =
                cap.amount.saturating_sub(held).saturating_mul(1000).checked_div(cap.amount);
            Some((left_share, concern(Severity::Warning, title, detail, Some(resource))))
        })
        .min_by_key(|(left_share, _)| *left_share)
        .map(|(_, concern)| concern)
}
