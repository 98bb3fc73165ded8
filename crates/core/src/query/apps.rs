//! Lists of applications, and one application.

use std::borrow::Cow;

use allot_model::query::AppFilter;
use allot_model::report::{
    AppCounts, AppDetail, AppList, AppRow, TaskList, TaskRow, WaitingTaskList, WaitingTaskRow,
};
use memchr::memmem::Finder;

use super::app_groups::group_rows;
use super::events::aged;
use super::policy::reservations;
use crate::prelude::*;

/// The applications that pass `filter`.
pub fn apps(cluster: &Cluster, filter: &AppFilter, paging: Paging) -> QueryResult<AppList> {
    let index = &cluster.apps;
    let queue = cluster.find_top(filter.queue.as_ref())?;
    let mut set = index.by_queue.get(&queue).cloned().unwrap_or_default();
    if let Some(partition) = &filter.partition {
        index.by_partition.narrow(&mut set, &cluster.find_partition(partition)?);
    }
    if filter.pending {
        set &= &*index.pending | &*index.uncharged_pending | cluster.with_unreported_pending();
    }
    if let Some(search) = &filter.search {
        set = containing(index, set, search);
    }
    let waiting = cluster.shown_as_waiting() & &set;
    let states = count_states(cluster, &waiting, Some(&set));
    let in_state = |state| index.by_state.get(&state).map(|apps| apps & &set).unwrap_or_default();
    let mut parts = match filter.state {
        None | Some(AppState::Waiting) => {
            vec![in_state(AppState::Waiting), in_state(AppState::Running) & &waiting]
        }
        Some(state) => vec![in_state(state)],
    };
    if filter.state.is_none() {
        parts.extend(AppState::ALL.map(|state| in_state(state) - &waiting));
    }
    let page = paging.cut(parts.iter().flatten()).filter_map(|id| index.get(AppId(id)));
    Ok(AppList {
        total: parts.iter().map(RoaringBitmap::len).sum(),
        states,
        items: page.map(|app| row(cluster, app)).collect(),
    })
}

/// Those of `set` that have `text` in their id, user or name, or in the name of a task or an owner.
fn containing(index: &Apps, set: RoaringBitmap, text: &str) -> RoaringBitmap {
    let mut found: RoaringBitmap = index.texts.containing(text).into_iter().collect();
    let text = text.to_lowercase();
    let (finder, qualified) = (Finder::new(&text), text.split_once('/'));
    let has_text = |app: &App, name: &str| {
        let has_capitals = name.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii());
        let name = if has_capitals { Cow::Owned(name.to_lowercase()) } else { Cow::Borrowed(name) };
        finder.find(name.as_bytes()).is_some()
            || qualified.zip(app.meta.id.split_once('/')).is_some_and(|(asked, (namespace, _))| {
                namespace.ends_with(asked.0) && name.starts_with(asked.1)
            })
    };
    let unmatched = &set - &found;
    let others = index.with_other_names().filter(|(id, app)| {
        unmatched.contains(id.0) && app.other_names().any(|name| has_text(app, name))
    });
    found.extend(others.map(|(id, _)| id.0));
    set & found
}

/// Counts the applications of `set`, or all. `waiting` is those of them that are listed as waiting.
pub(super) fn count_states(
    cluster: &Cluster,
    waiting: &RoaringBitmap,
    set: Option<&RoaringBitmap>,
) -> AppCounts {
    let count = |state, among: Option<&RoaringBitmap>| {
        let Some(apps) = cluster.apps.by_state.get(&state) else { return 0 };
        among.map_or_else(|| apps.len(), |among| apps.intersection_len(among))
    };
    AppCounts {
        waiting: waiting.len(),
        running: count(AppState::Running, set),
        partly_running: count(AppState::Running, Some(waiting)),
        rejected: count(AppState::Rejected, set),
        failed: count(AppState::Failed, set),
        finished: count(AppState::Finished, set),
    }
}

/// One application, with a page of its tasks. `name` is read as by [`Cluster::app_id`].
pub fn app(cluster: &Cluster, name: &str, tasks: Paging) -> QueryResult<AppDetail> {
    let FoundApp { id, app, task: named_task } = cluster.find_named(name)?;
    let ids = tasks.cut(app.tasks.numbers()).map(|number| TaskId { app: id, number });
    let items = ids.filter_map(|task| task_row(cluster, task)).collect();
    let (group_count, groups) = group_rows(cluster, app);
    let preemptions = app.preemptions.iter().rev();
    Ok(AppDetail {
        app: row(cluster, app),
        within: app.meta.within.clone(),
        named_task: named_task.map(|task| task.name().into()),
        group_count,
        groups,
        waiting: waiting_tasks(cluster, app, tasks),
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
    let unreported = app.unreported();
    if let Some(work) = unreported {
        wanted.add(&cluster.catalog.vector(&work.pending));
    }
    let message = app.blocked.map(|(group, cause)| cause.describe(cluster, app, group));
    let reported = || app.message.as_deref().or_else(|| task_message(app)).map(Into::into);
    let kind = meta.workload.as_ref().map(|workload| &workload.kind);
    AppRow {
        id: meta.id.to_string(),
        name: observed.and_then(|observed| observed.name.clone()),
        kind: kind.filter(|kind| !kind.is_empty()).cloned(),
        queue: meta.listed_queue().clone(),
        user: meta.user.to_string(),
        state: app.state(),
        priority: meta.priority,
        gang: meta.gang,
        running,
        pending,
        stalled: app.stalled().len() as u64,
        preempted: app.preempted.saturating_add(observed.map_or(0, |observed| observed.preempted)),
        used: cluster.catalog.dense(&used),
        wanted: cluster.catalog.dense(&wanted),
        reserved: cluster.catalog.dense(&reserved),
        message: message.or_else(reported).unwrap_or_default(),
        age_seconds: app_age(cluster, meta),
        unknown: unreported.map(|work| work.figures.clone()).unwrap_or_default(),
        unknown_cause: unreported.map(|work| format!("{}.", work.cause)),
    }
}

fn app_age(cluster: &Cluster, meta: &AppMeta) -> Option<u64> {
    let created = meta.workload.as_ref().and_then(|workload| workload.created);
    match (cluster.source_state().time.zip(created), meta.observed()) {
        (Some((now, created)), _) => Some(now.saturating_sub(created)),
        (None, Some(observed)) => observed.age_seconds,
        (None, None) => age(cluster, meta.submitted?),
    }
}

fn age(cluster: &Cluster, since: ClusterTime) -> Option<u64> {
    Some(cluster.now()?.since(since) / 1000)
}

/// What the source says of an application that has no message of its own.
fn task_message(app: &App) -> Option<&str> {
    let hold = app.waiting().find_map(|(_, group)| group.shape.hold.as_ref());
    let hold = hold.or_else(|| Some(&app.stalled().first()?.cause));
    hold.map(|hold| hold.message.as_str())
}

/// A page of the stalled tasks and the named waiting ones.
fn waiting_tasks(cluster: &Cluster, app: &App, paging: Paging) -> WaitingTaskList {
    if app.stalled().is_empty() && app.named_waiting().next().is_none() {
        return WaitingTaskList::default();
    }
    let running = app.tasks.values().filter_map(|task| Some((task.name()?, task.group)));
    let running: HashMap<_, _> = running.collect();
    let resources = |group| cluster.catalog.sparse(&app.group(group).shape.demand);
    let stalled = app.stalled().iter().map(|task| WaitingTaskRow {
        name: task.name.clone(),
        resources: running.get(&*task.name).copied().map(resources).unwrap_or_default(),
        stalled: true,
        node: Some(task.node.clone()),
        message: Some(task.cause.message.clone()),
    });
    // The names are those of the last reading, and a round may have started some since.
    let waiting = app.named_waiting().filter(|(_, task)| !running.contains_key(&*task.name));
    let waiting: Vec<_> = waiting.collect();
    let total = (app.stalled().len() + waiting.len()) as u64;
    let waiting = waiting.into_iter().map(|(group, task)| {
        let hold = app.group(group).shape.hold.as_ref().map(|hold| &hold.message);
        WaitingTaskRow {
            name: task.name.clone(),
            resources: resources(group),
            stalled: false,
            node: task.nominated.clone(),
            message: hold.or(task.message.as_ref()).cloned(),
        }
    });
    WaitingTaskList { total, items: paging.cut(stalled.chain(waiting)).collect() }
}

pub(super) fn task_row(cluster: &Cluster, id: TaskId) -> Option<TaskRow> {
    let (app, task, shape) = cluster.apps.task(id)?;
    let partition = task.node.and_then(|node| cluster.nodes.partition_of(node));
    let stem = if shape.name.is_empty() { "task" } else { &shape.name };
    let stalled = app.stalled().iter().find(|stalled| task.name() == Some(&stalled.name));
    Some(TaskRow {
        name: task.name().map_or_else(|| format!("{stem}-{}", id.number), Into::into),
        number: id.number,
        group: app.group(task.group).name(task.group),
        borrowed: task.borrowed,
        stalled: stalled.map(|stalled| stalled.cause.message.clone()),
        app: app.meta.id.to_string(),
        queue: cluster.tree.path(app.meta.queue).clone(),
        node: cluster.node_name_of(task).unwrap_or_default().into(),
        partition: partition.map(|id| cluster.partition_name(id)),
        resources: cluster.catalog.sparse(&shape.demand),
        age_seconds: age(cluster, task.started),
    })
}
