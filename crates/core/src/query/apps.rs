//! Lists of applications, and one application.

use allot_model::query::AppFilter;
use allot_model::report::{
    AppCounts, AppDetail, AppList, AppRow, GroupRow, NodeMatch, TaskList, TaskRow,
};

use super::events::aged;
use super::policy::{preferred, reservations};
use crate::prelude::*;

const MAX_GROUPS: usize = 50;

/// The applications that pass `filter`.
pub fn apps(cluster: &Cluster, filter: &AppFilter, paging: Paging) -> QueryResult<AppList> {
    let index = &cluster.apps;
    let queue = cluster.find_top(filter.queue.as_ref())?;
    let mut set = index.by_queue.get(&queue).cloned().unwrap_or_default();
    if let Some(partition) = &filter.partition {
        index.by_partition.narrow(&mut set, &cluster.find_partition(partition)?);
    }
    if filter.pending {
        set &= &*index.pending | &*index.uncharged_pending;
    }
    if let Some(search) = &filter.search {
        set &= index.texts.containing(search).into_iter().collect::<RoaringBitmap>();
    }
    let is_wanted = |state: &AppState| filter.state.is_none_or(|wanted| wanted == *state);
    let wanted = AppState::ALL.into_iter().filter(is_wanted);
    let parts: Vec<_> =
        wanted.filter_map(|state| Some(index.by_state.get(&state)? & &set)).collect();
    let page = paging.cut(parts.iter().flatten()).filter_map(|id| index.get(AppId(id)));
    Ok(AppList {
        total: parts.iter().map(RoaringBitmap::len).sum(),
        states: count_states(|state| {
            index.by_state.get(&state).map_or(0, |apps| apps.intersection_len(&set))
        }),
        items: page.map(|app| row(cluster, app)).collect(),
    })
}

pub(super) fn count_states(count: impl Fn(AppState) -> u64) -> AppCounts {
    let [waiting, running, rejected, failed, finished] = AppState::ALL.map(count);
    AppCounts { waiting, running, rejected, failed, finished }
}

/// One application, with a page of its running tasks.
pub fn app(cluster: &Cluster, name: &str, tasks: Paging) -> QueryResult<AppDetail> {
    let (id, app) = cluster.find_app(name)?;
    let ids = tasks.cut(app.tasks.numbers()).map(|number| TaskId { app: id, number });
    let items = ids.filter_map(|task| task_row(cluster, task)).collect();
    let groups = app.groups.iter().take(MAX_GROUPS).zip((0..).map(GroupId));
    let preemptions = app.preemptions.iter().rev();
    Ok(AppDetail {
        app: row(cluster, app),
        within: app.meta.within.clone(),
        group_count: app.groups.len() as u64,
        groups: groups.map(|(group, id)| group_row(cluster, app, id, group)).collect(),
        tasks: TaskList { total: app.tasks.len() as u64, items },
        owner_facts: app.meta.observed().map(|observed| observed.facts.clone()).unwrap_or_default(),
        reservations: reservations(cluster, [id], |_| true),
        preemptions: preemptions.map(|event| aged(cluster, Event::clone(event))).collect(),
        lease_seconds: app.expires.map(|at| at.since(cluster.now_or_zero()).div_ceil(1000)),
    })
}

fn row(cluster: &Cluster, app: &App) -> AppRow {
    let (mut used, mut wanted, mut reserved) = (app.used(), Amounts::default(), Amounts::default());
    for placement in app.reserved() {
        reserved.add(&app.group(placement.group).shape.demand);
    }
    let (mut running, mut pending) = (app.tasks.len() as u64, 0);
    for (index, group) in app.groups.iter().enumerate() {
        let waiting = app.shown_pending(GroupId::at(index));
        wanted.add(&group.shape.demand.times(waiting));
        pending += waiting;
    }
    let (meta, observed) = (&app.meta, app.meta.observed());
    if let Some(totals) = meta.totals() {
        (running, used) = (totals.running, cluster.catalog.vector(&totals.used));
    }
    let message = app.blocked.map(|(group, cause)| cause.describe(cluster, app, group));
    AppRow {
        id: meta.id.to_string(),
        name: observed.and_then(|observed| observed.name.clone()),
        queue: meta.listed_queue().clone(),
        user: meta.user.to_string(),
        state: app.state(),
        priority: meta.priority,
        gang: meta.gang,
        running,
        pending,
        preempted: app.preempted.saturating_add(observed.map_or(0, |observed| observed.preempted)),
        used: cluster.catalog.dense(&used),
        wanted: cluster.catalog.dense(&wanted),
        reserved: cluster.catalog.dense(&reserved),
        message: message.or_else(|| app.message.as_deref().map(Into::into)).unwrap_or_default(),
        age_seconds: observed
            .map_or_else(|| age(cluster, meta.submitted?), |observed| observed.age_seconds),
    }
}

fn age(cluster: &Cluster, since: ClusterTime) -> Option<u64> {
    Some(cluster.now()?.since(since) / 1000)
}

fn group_row(cluster: &Cluster, app: &App, id: GroupId, group: &TaskGroup) -> GroupRow {
    let shape = &group.shape;
    let partitions = cluster.partitions_for(app.meta.queue, shape);
    let eligible = cluster.nodes.eligible(&shape.constraints);
    let nodes_of =
        partitions.iter().filter_map(|partition| cluster.nodes.by_partition.get(partition));
    GroupRow {
        name: group.name(id),
        driver: shape.driver,
        resources: cluster.catalog.sparse(&shape.demand),
        running: group.running.into(),
        pending: app.shown_pending(id),
        ended: u64::from(group.finished) + u64::from(group.failed),
        matches: matches(cluster, &shape.constraints),
        preferred: preferred(&shape.constraints),
        tolerations: shape.constraints.tolerations.iter().map(ToString::to_string).collect(),
        eligible_nodes: nodes_of.map(|nodes| nodes.intersection_len(&eligible)).sum(),
        partitions: partitions.iter().map(|&id| cluster.partition_name(id)).collect(),
    }
}

/// How many nodes each alternative of a task's node affinity matches, together with its selector.
fn matches(cluster: &Cluster, constraints: &Constraints) -> Vec<NodeMatch> {
    let Constraints { selector, any_of, .. } = constraints;
    if any_of.is_empty() {
        let nodes = cluster.nodes.matching(selector).len();
        let (named, not_named) = (Vec::new(), Vec::new());
        return vec![NodeMatch { selector: selector.clone(), named, not_named, nodes }];
    }
    let alternatives = any_of.iter().map(|term| NodeMatch {
        selector: selector.clone().and(term.selector.requirements().iter().cloned()),
        named: term.named.clone(),
        not_named: term.not_named.clone(),
        nodes: cluster.nodes.matching_term(selector, term).len(),
    });
    alternatives.collect()
}

pub(super) fn task_row(cluster: &Cluster, id: TaskId) -> Option<TaskRow> {
    let (app, task, shape) = cluster.apps.task(id)?;
    let partition = task.node.and_then(|node| cluster.nodes.partition_of(node));
    let stem = if shape.name.is_empty() { "task" } else { &shape.name };
    Some(TaskRow {
        name: task.name().map_or_else(|| format!("{stem}-{}", id.number), Into::into),
        number: id.number,
        group: app.group(task.group).name(task.group),
        borrowed: task.borrowed,
        app: app.meta.id.to_string(),
        queue: cluster.tree.path(app.meta.queue).clone(),
        node: cluster.node_name_of(task).unwrap_or_default().into(),
        partition: partition.map(|id| cluster.partition_name(id)),
        resources: cluster.catalog.sparse(&shape.demand),
        age_seconds: age(cluster, task.started),
    })
}
