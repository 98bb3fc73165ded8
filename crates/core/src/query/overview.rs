//! What needs attention, most urgent first.

use std::cmp::Reverse;

use allot_model::report::wording::is_main;
use allot_model::report::{Alert, AlertSubject, Overview, Severity};

use crate::prelude::*;
use crate::state::ratio::millionths;

/// The most partitions that an alert about nodes names.
const MAX_PLACES: usize = 3;

/// An alert, with the number of nodes, tasks or applications that it affects.
pub(super) type RankedAlert = (u64, Alert);

/// The cluster at a glance, with at most `most` alerts.
pub fn overview(cluster: &Cluster, most: usize) -> Overview {
    let mut alerts: Vec<RankedAlert> = Vec::new();
    alerts.extend(nodes_in(cluster, NodeState::Down));
    alerts.extend(nodes_in(cluster, NodeState::Cordoned));
    alerts.extend(rejections(cluster));
    alerts.extend(super::unreported::alerts(cluster));
    // Reported work is on nodes that exist, so without their size nothing can be said to be short.
    let has_size = !cluster.hides_size();
    if has_size {
        alerts.extend(super::shortages::alerts(cluster));
    }
    for (queue, _) in cluster.tree.iter() {
        for (scope, usage) in cluster.usages.account(queue).scopes() {
            alerts.extend(QueueAtScope { cluster, queue, scope, usage }.alert(has_size));
        }
    }
    alerts.sort_by_key(|(affected, alert)| (alert.severity, Reverse(*affected)));
    let leaves = cluster.tree.iter().filter(|(_, queue)| queue.is_leaf());
    Overview {
        apps: super::app_list::count_states(cluster, &cluster.shown_as_waiting(), None),
        leaf_queues: leaves.count() as u64,
        total: alerts.len() as u64,
        attention: alerts.into_iter().take(most).map(|(_, alert)| alert).collect(),
    }
}

fn nodes_in(cluster: &Cluster, state: NodeState) -> Option<RankedAlert> {
    let by_state = cluster.nodes.totals_at(Scope::Cluster);
    let totals = if state == NodeState::Down { &by_state.down } else { &by_state.cordoned };
    let in_state = cluster.nodes.by_state.get(&state)?;
    let retired = cluster.reported_usage.nodes.iter().filter(|node| node.is_retired);
    let retired = retired.filter_map(|node| Some(cluster.nodes.id(&node.name)?.0));
    let retired = retired.collect::<RoaringBitmap>() & in_state;
    let nodes = &(in_state - &retired);
    let shares = cluster.partitions.in_order().iter().filter_map(|&id| {
        let members = cluster.nodes.by_partition.get(&id)?;
        Some((id, members.intersection_len(nodes), members.len()))
    });
    let mut shares: Vec<_> = shares.filter(|&(_, some, _)| some > 0).collect();
    shares.sort_by_key(|&(_, some, all)| Reverse(millionths(some.into(), all.into())));
    let (some, all) = shares.first().map_or((0, 1), |&(_, some, all)| (some, all));
    // Clusters lose single nodes all the time, and spot pools a few at once.
    let severity = match state {
        NodeState::Down
            if nodes.len() > 1
                && (some * 2 > all && some > 1
                    || is_many(nodes.len(), cluster.nodes.all().len())) =>
        {
            Severity::Critical
        }
        NodeState::Down if is_many(some, all) => Severity::Warning,
        _ => Severity::Note,
    };
    let mut places: Vec<_> = shares
        .iter()
        .take(MAX_PLACES)
        .map(|&(id, some, all)| {
            let [some, all] = [some, all].map(|nodes| integer(nodes.into()));
            format!("{some} of {all} in {}", cluster.partition_name(id))
        })
        .collect();
    places.extend((shares.len() > MAX_PLACES).then(|| "and others".into()));
    let has_places = cluster.nodes.by_partition.len() > 1 && !places.is_empty();
    let mut place = if has_places { places.join(", ") + ". " } else { String::new() };
    if !retired.is_empty() {
        place += &format!("{} retired on purpose. ", count(retired.len(), "node"));
    }
    let named = |(resource, amount)| (cluster.catalog.name(resource).clone(), amount);
    let main = totals.capacity.iter().map(named).filter(|(name, _)| is_main(name));
    let main = format::resources(&main.collect());
    let alert = Alert {
        severity,
        title: format!("{} {}", count(totals.nodes, "node"), state.as_str()),
        detail: format!("{place}Left out of every capacity and percentage: {main}."),
        subject: AlertSubject::Nodes(state),
    };
    (totals.nodes > 0).then_some((totals.nodes, alert))
}

/// Whether `some` nodes are at least a tenth of `all`.
fn is_many(some: u64, all: u64) -> bool {
    some * 10 >= all
}

fn rejections(cluster: &Cluster) -> Option<RankedAlert> {
    let rejected = cluster.apps.by_state.get(&AppState::Rejected)?;
    let latest = cluster.apps.get(AppId(rejected.max()?))?;
    let parsed = latest.meta.observed().and_then(|observed| observed.refusal.as_ref());
    let reason = parsed.map(|refusal| refusal.message.as_str()).or(latest.message.as_deref())?;
    let stop = if reason.ends_with('?') { "" } else { "." };
    let alert = Alert {
        severity: Severity::Warning,
        title: format!("{} rejected", cluster.nouns().app.count(rejected.len())),
        detail: format!("{}: {reason}{stop}", latest.meta.id),
        subject: AlertSubject::Apps(AppState::Rejected),
    };
    Some((rejected.len(), alert))
}

/// A queue's usage at one scope, to be set against its own max there.
struct QueueAtScope<'a> {
    cluster: &'a Cluster,
    queue: QueueId,
    scope: Scope,
    usage: &'a Usage,
}

impl QueueAtScope<'_> {
    /// An alert if the queue is closed, is over a max, or has work that a max holds back. Of
    /// several resources, it is about the one with the smallest share left.
    fn alert(&self, has_size: bool) -> Option<RankedAlert> {
        let limits = self.cluster.limits.of(self.queue, self.scope)?;
        let alert = if limits.closed {
            self.closed()?
        } else {
            let maxima = limits.maxima.iter().filter(|(_, max)| has_size || max.absolute);
            let alerts = maxima.filter_map(|&(id, max)| self.max_alert(id, max));
            alerts.min_by_key(|&(left, _)| left)?.1
        };
        Some((self.usage.pending_tasks, alert))
    }

    fn closed(&self) -> Option<Alert> {
        // A source that gives only totals says how much is pending, but not in how many tasks.
        let waiting = match self.usage.pending_tasks {
            0 if self.usage.pending.is_zero() => return None,
            0 => format::resources(&self.cluster.catalog.sparse(&self.usage.pending)),
            tasks => self.cluster.nouns().task.count(tasks),
        };
        let place = self.cluster.scope_phrase(self.scope);
        let detail = format!("It starts nothing {place}, and has {waiting} waiting.");
        Some(self.warning("is closed", detail, None))
    }

    /// The share of one max that is left, in millionths, and the alert about it if there is one.
    fn max_alert(&self, resource: ResourceId, max: OwnMax) -> Option<(Amount, Alert)> {
        let Self { cluster, queue, scope, usage } = *self;
        let held = cluster.held(queue, scope, resource, max.absolute);
        let (left, pending) = (max.amount.saturating_sub(held), usage.pending.get(resource));
        // A max that is a share of no nodes is reported for the partition instead. And where the
        // quota counts pending work, `held` already includes it.
        let holds_back = pending > left
            && (max.amount > 0 || max.forbids)
            && !cluster.counts_pending(queue, scope);
        if held <= max.amount && !holds_back {
            return None;
        }
        let name = cluster.catalog.name(resource);
        let (noun, place) = (cluster.nouns().max, cluster.scope_phrase(scope));
        let shown = Precision::comparing(name, &[held, max.amount]);
        let holds = match (held, max.amount) {
            (0, 0) => format!("It may have no {} {place}", resource_noun(name)),
            _ => format!(
                "It holds {} of its {} {place}",
                shown.amount(held),
                shown.named(max.amount)
            ),
        };
        let alert = if held > max.amount {
            self.warning(&format!("is over its {noun}"), format!("{holds}."), Some(name))
        } else {
            let (asked, more) =
                (named_amount(name, pending), if max.amount > 0 { " more" } else { "" });
            let detail = format!("{holds}, and waiting work asks for {asked}{more}.");
            self.warning(&format!("wants more than its {noun}"), detail, Some(name))
        };
        Some((millionths(left, max.amount), alert))
    }

    fn warning(&self, state: &str, detail: String, resource: Option<&ResourceName>) -> Alert {
        let path = self.cluster.tree.path(self.queue).clone();
        let partition = self.cluster.scope_name(self.scope);
        Alert {
            severity: Severity::Warning,
            title: format!("{} {state}", self.cluster.nouns().queue_name(&path)),
            detail,
            subject: AlertSubject::Queue { path, partition, resource: resource.cloned() },
        }
    }
}
