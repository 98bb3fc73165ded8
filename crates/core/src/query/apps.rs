//! One application, as a row of a list and with its tasks.

use allot_model::report::{
    AppDetail, AppRow, AppShare, TaskList, TaskRow, WaitingTaskList, WaitingTaskRow,
};

use super::app_groups::group_rows;
use super::events::aged;
use super::policy::reservations;
use crate::prelude::*;

/// One application, with a page of its tasks. `name` is read as by [`Cluster::app_id`].
pub fn app(cluster: &Cluster, name: &str, tasks: Paging) -> QueryResult<AppDetail> {
    let FoundApp { id, app, task: named_task } = cluster.find_named(name)?;
    let ids = tasks.cut(app.tasks.numbers()).map(|number| TaskId { app: id, number });
    let items = ids.filter_map(|task| task_row(cluster, task)).collect();
    let (group_count, groups) = group_rows(cluster, app);
    let preemptions = app.preemptions.iter().rev();
    Ok(AppDetail {
        app: row(cluster, app, None),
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

/// An application's running or waiting tasks, whether its source lists them or only their sums.
#[derive(Default)]
pub(super) struct TaskSum {
    pub tasks: u64,
    pub amounts: Amounts,
}

/// The running tasks of `app`, on `partition` or anywhere.
pub(super) fn running(cluster: &Cluster, app: &App, partition: Option<PartitionId>) -> TaskSum {
    match (app.meta.totals(), partition) {
        (Some(all), _) => {
            TaskSum { tasks: all.running, amounts: cluster.catalog.vector(&all.used) }
        }
        (None, None) => TaskSum { tasks: app.tasks.len() as u64, amounts: app.used() },
        (None, Some(partition)) => {
            let home = |task: &Task| cluster.nodes.partition_of(task.node?);
            let mut sum = TaskSum::default();
            for task in app.tasks.values().filter(|task| home(task) == Some(partition)) {
                sum.amounts.add(&app.group(task.group).shape.demand);
                sum.tasks += 1;
            }
            sum
        }
    }
}

/// The waiting tasks of `app`: all, or those that count in the pending demand of `partition`.
pub(super) fn pending(cluster: &Cluster, app: &App, partition: Option<PartitionId>) -> TaskSum {
    let counts_on = |group: &TaskGroup, partition| match group.demand_class {
        Some(class) => cluster.demand.suits(class, partition),
        // An owner that gives sums counts a request on the partition that it names.
        None if group.pending == 0 => {
            cluster.partitions_for(app.meta.queue, &group.shape).first() == Some(&partition)
        }
        None => false,
    };
    let mut sum = TaskSum::default();
    for (index, group) in app.groups.iter().enumerate() {
        let tasks = app.shown_pending(GroupId::at(index));
        if tasks > 0 && partition.is_none_or(|partition| counts_on(group, partition)) {
            sum.amounts.add(&group.shape.demand.times(tasks));
            sum.tasks += tasks;
        }
    }
    if let Some(work) = app.unreported() {
        sum.amounts.add(&cluster.catalog.vector(&work.pending));
    }
    sum
}

/// `partition` is the one by which the list is filtered.
pub(super) fn row(cluster: &Cluster, app: &App, partition: Option<PartitionId>) -> AppRow {
    let on_partition = partition.map(|_| {
        let (running, pending) =
            (running(cluster, app, partition), pending(cluster, app, partition));
        let [used, wanted] = [&running, &pending].map(|sum| cluster.catalog.dense(&sum.amounts));
        AppShare { running: running.tasks, pending: pending.tasks, used, wanted }
    });
    let mut reserved = Amounts::default();
    for placement in app.reserved() {
        reserved.add(&app.group(placement.group).shape.demand);
    }
    let (running, pending) = (running(cluster, app, None), pending(cluster, app, None));
    let (meta, observed, unreported) = (&app.meta, app.meta.observed(), app.unreported());
    let message = app.blocked.map(|(group, cause)| cause.describe(cluster, app, group));
    let reported = || app.message.as_deref().or_else(|| task_message(app)).map(Into::into);
    AppRow {
        id: meta.id.to_string(),
        name: observed.and_then(|observed| observed.name.clone()),
        kind: meta.kind().map(Into::into),
        queue: meta.listed_queue().clone(),
        user: meta.user.to_string(),
        state: app.state(),
        priority: meta.priority,
        gang: meta.gang,
        running: running.tasks,
        pending: pending.tasks,
        stalled: app.stalled().len() as u64,
        preempted: app.preempted.saturating_add(observed.map_or(0, |observed| observed.preempted)),
        used: cluster.catalog.dense(&running.amounts),
        wanted: cluster.catalog.dense(&pending.amounts),
        reserved: cluster.catalog.dense(&reserved),
        message: message.or_else(reported).unwrap_or_default(),
        on_partition,
        why: None,
        age_seconds: app_age(cluster, meta),
        unknown: unreported.map(|work| work.figures.clone()).unwrap_or_default(),
        unknown_cause: unreported.map(|work| format!("{}.", work.cause)),
    }
}

pub(super) fn app_age(cluster: &Cluster, meta: &AppMeta) -> Option<u64> {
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
