//! Where waiting work stands among other work: what would start, who is ahead, whom it would
//! preempt.

use std::cmp::Reverse;

use allot_model::format::duration;
use allot_model::report::{LostTasks, NodeStarts, PlannedStarts, Preemption, QueuePosition};

use super::funnel::listed;
use crate::prelude::*;
use crate::scheduler::{Eviction, GroupRank, can_preempt, priority_of};

const MAX_ROWS: usize = 50;

/// The tasks that an application has in `after` and did not have in its earlier state `before`.
pub(super) fn starts(before: &App, after: &Cluster, id: AppId) -> PlannedStarts {
    let mut counts = BTreeMap::<(u32, NodeId), (u64, bool)>::new();
    let started = after.apps.get(id).into_iter().flat_map(|app| app.tasks.since(before.next_task));
    for (_, task) in started {
        if let Some(node) = task.node {
            let entry = counts.entry((after.nodes.order.place(node), node)).or_default();
            *entry = (entry.0 + 1, task.borrowed);
        }
    }
    let nodes = counts.iter().take(MAX_ROWS).filter_map(|(&(_, node), &(tasks, borrowed))| {
        let node = after.nodes.get(node)?;
        let partition = after.partition_name(node.sums.partition);
        Some(NodeStarts { node: node.info.name.to_string(), partition, tasks, borrowed })
    });
    let tasks = counts.values().map(|&(tasks, _)| tasks).sum();
    let node_count = counts.len() as u64;
    PlannedStarts { tasks, of: before.pending, node_count, nodes: nodes.collect() }
}

pub(super) fn queue_position(cluster: &Cluster, id: AppId, app: &App) -> QueuePosition {
    let place = |id, app| GroupRank::of(cluster, id, app, GroupId::default());
    let waiting = cluster.apps.pending_in(app.meta.queue);
    let others = waiting.iter().map(AppId).filter_map(|id| Some((id, cluster.apps.get(id)?)));
    let (own, mut demand, mut tasks_ahead, mut position) =
        (place(id, app), Amounts::default(), 0, 1);
    for (_, other) in others.filter(|&(id, other)| place(id, other) < own) {
        (position, tasks_ahead) = (position + 1, tasks_ahead + other.pending);
        demand.add(&other.wanted());
    }
    let demand_ahead = cluster.catalog.sparse(&demand);
    QueuePosition { position, of: waiting.len(), tasks_ahead, demand_ahead }
}

/// The reason that other work is ahead, if any is. `others` counts the tasks of other applications
/// that the trial round started.
pub(super) fn behind(place: &QueuePosition, app: &App, others: u64, noun: &str) -> Option<Reason> {
    let QueuePosition { position, of, tasks_ahead, demand_ahead } = place;
    let place = (*position > 1).then(|| {
        let (tasks, demand) = (count(*tasks_ahead, noun), format::resources(demand_ahead));
        let (position, of) = (integer((*position).into()), integer((*of).into()));
        let path = &app.meta.path;
        format!("It is number {position} of {of} waiting in {path}, behind {tasks} ({demand})")
    });
    let first = (others > 0).then(|| {
        format!("These figures count {} of other work that can start now", count(others, noun))
    });
    let message = place.into_iter().chain(first).collect::<Vec<_>>().join(". ");
    let queue = Some(app.meta.path.clone());
    (!message.is_empty()).then(|| Reason {
        queue,
        position: Some(*position),
        ..Reason::new(ReasonCode::BehindOthers, message)
    })
}

/// The reservation that an application holds, or the one that is in its way.
pub(super) fn reservation(cluster: &Cluster, id: AppId, group: GroupId) -> Option<Reason> {
    let app = cluster.apps.get(id)?;
    if cluster.orders_by_task_priority() {
        return nomination(cluster, app, group);
    }
    let (_, cause) = app.blocked?;
    let holders = match cause {
        BlockReason::Reserving => Vec::new(),
        BlockReason::Reserved { by } => vec![super::holders::of_app(cluster.apps.get(by)?, 1)],
        _ => return None,
    };
    Some(Reason { holders, ..Reason::new(cause.code(), cause.describe(cluster, app, group)) })
}

/// The node to which the tasks of `group` are nominated, or the nominee that is in their way.
fn nomination(cluster: &Cluster, app: &App, group: GroupId) -> Option<Reason> {
    let node_names = |nodes: &BTreeSet<NodeId>| {
        listed(nodes.iter().filter_map(|&node| cluster.nodes.name(node)).map(excerpt), "and")
    };
    let own = app.reserved().iter().filter(|nominee| nominee.group == group);
    let nodes: BTreeSet<_> = own.map(|nominee| nominee.node).collect();
    if nodes.is_empty() {
        let (_, BlockReason::Reserved { by }) = app.blocked? else { return None };
        let nominee = cluster.apps.get(by)?;
        let nodes = node_names(&nominee.reserved().iter().map(|nominee| nominee.node).collect());
        let message = format!(
            "The room that it could take on {nodes} is kept for {}, which is nominated there and has at least its priority",
            excerpt(&nominee.meta.id)
        );
        let holders = vec![super::holders::of_app(nominee, 1)];
        return Some(Reason { holders, ..Reason::new(ReasonCode::ReservedForOthers, message) });
    }
    let priority = priority_of(app, &app.group(group).shape);
    let victims = nodes.iter().flat_map(|&node| cluster.terminating_below(node, priority));
    let victims: Vec<_> = victims
        .map(|(app, task)| match (task.name(), app.meta.id.split_once('/')) {
            (Some(name), Some((namespace, _))) => excerpt(&format!("{namespace}/{name}")),
            _ => excerpt(&app.meta.id),
        })
        .collect();
    let nodes = node_names(&nodes);
    let message = match victims.len() {
        0 => format!(
            "It is nominated to {nodes}, but no pod that it preempted is left there, and it still does not fit"
        ),
        count => format!(
            "It has preempted {} and is nominated to {nodes}, where it waits for {} to end",
            listed(victims.iter(), "and"),
            if count == 1 { "that pod" } else { "those pods" }
        ),
    };
    Some(Reason::new(ReasonCode::Nominated, message))
}

pub(super) fn unmodelled(app: &App) -> Option<Reason> {
    let all = app.startable().flat_map(|(_, group)| &group.shape.constraints.unmodelled);
    let all: BTreeSet<_> = all.collect();
    let names = listed(all.iter(), "or");
    let message = format!("Allot cannot tell whether it starts, since it cannot check {names}");
    (!all.is_empty()).then(|| Reason::new(ReasonCode::NotModelled, message))
}

/// What an application would preempt once `group` has waited long enough, if nothing else changed.
pub(super) fn preemption(cluster: &Cluster, id: AppId, group: GroupId) -> Option<Preemption> {
    let app = cluster.apps.get(id)?;
    let partitions = app.group(group).partitions.iter();
    let delays = partitions.filter_map(|&id| cluster.partitions.policy_of(id).preempt_after);
    let mut deadlines: Vec<_> = delays
        .map(|delay| app.group(group).since().after(delay).max(cluster.now_or_zero()))
        .collect();
    deadlines.sort();
    deadlines.dedup();
    let deadline = match cluster.orders_by_task_priority() {
        true => cluster.now_or_zero(),
        false => deadlines.into_iter().find(|&at| can_preempt(cluster, app, group, at))?,
    };
    let mut later = cluster.clone();
    later.backlog = Backlog::default();
    later.backlog.wake(id);
    // End the round once the application has started: where its victims go next is irrelevant.
    let mut evictions = later.preempt_at(deadline, Some((id, app.pending)));
    evictions.retain(|eviction| eviction.by == id);
    let lost = evictions.iter().map(|&Eviction { app, group, .. }| (app, group, 1));
    (!evictions.is_empty()).then(|| Preemption {
        in_seconds: deadline.since(cluster.now_or_zero()).div_ceil(1000),
        starts: app.pending.saturating_sub(later.apps.get(id).map_or(0, |app| app.pending)),
        tasks: evictions.len() as u64,
        victims: losses(cluster, lost).take(MAX_ROWS).collect(),
    })
}

pub(super) fn preempting(
    Preemption { in_seconds, starts, tasks, victims }: &Preemption,
    noun: &str,
) -> Reason {
    let when = match *in_seconds {
        0 => "It is about to".into(),
        seconds => format!("In {} it may", duration(seconds)),
    };
    let lost = count(*tasks, noun);
    let whose = listed(victims.iter().map(|loss| &loss.app), "and");
    let starts = integer((*starts).into());
    let message = format!("{when} preempt {lost} of {whose}, which starts {starts} of its own");
    Reason { needed: Some((*tasks).into()), ..Reason::new(ReasonCode::Preempting, message) }
}

/// Lost tasks, summed by application, the greatest loss first.
pub(super) fn losses(
    cluster: &Cluster,
    tasks: impl Iterator<Item = (AppId, GroupId, u64)>,
) -> impl Iterator<Item = LostTasks> {
    let mut sums = BTreeMap::<AppId, (u64, Amounts)>::new();
    for (id, group, count) in tasks.filter(|&(_, _, count)| count > 0) {
        let (Some(app), sum) = (cluster.apps.get(id), sums.entry(id).or_default()) else {
            continue;
        };
        sum.0 += count;
        sum.1.add(&app.group(group).shape.demand.times(count));
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|&(_, (tasks, _))| Reverse(tasks));
    sums.into_iter().filter_map(|(id, (tasks, held))| {
        let meta = &cluster.apps.get(id)?.meta;
        Some(LostTasks {
            app: meta.id.to_string(),
            queue: meta.path.clone(),
            tasks,
            resources: cluster.catalog.sparse(&held),
        })
    })
}
