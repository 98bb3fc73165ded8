//! `applications`. A task with a `node` is running there; every other task waits.

use std::time::Duration;

use allot_model::QueuePath;
use allot_model::spec::{AppSpec, GroupSpec, RunningTask};

use super::field::{Field, Reader};
use super::nodes::constraints;
use crate::files::limits::{NODE_NAME, parse_duration};

const APP_KEYS: [&str; 14] = [
    "id",
    "queue",
    "user",
    "priority",
    "partition",
    "selector",
    "preferred",
    "tolerations",
    "tags",
    "gang",
    "within",
    "lease",
    "at",
    "tasks",
];
const TASK_KEYS: [&str; 10] = [
    "name",
    "count",
    "resources",
    "selector",
    "preferred",
    "tolerations",
    "partition",
    "driver",
    "duration",
    "node",
];

pub(super) fn application(reader: &mut Reader, field: Field) -> Option<AppSpec> {
    entry(reader, field, true)
}

/// An application that is only to be tried, and so may have no id.
pub(super) fn trial(reader: &mut Reader, field: Field) -> Option<AppSpec> {
    entry(reader, field, false)
}

fn entry(reader: &mut Reader, field: Field, needs_id: bool) -> Option<AppSpec> {
    let record = reader.record(field, &APP_KEYS)?;
    let id = needs_id.then(|| reader.required(&record, "id"));
    let id = id.map_or(Some(String::new()), |id| reader.name(id));
    let queue = match record.get("queue") {
        None => Some(QueuePath::root()),
        named => reader.scalar(named, QueuePath::lenient),
    };
    // One that holds a lease can ask for its tasks later.
    let is_open = record.get("lease").is_some();
    let tasks = if is_open { record.get("tasks") } else { reader.required(&record, "tasks") };
    let priority = record.get("priority");
    let priority = priority.and_then(|it| reader.check(it, it.value.integer("a 32-bit integer")));
    let groups = reader.each(tasks, group);
    if let Some(tasks) = tasks.filter(|_| !is_open && groups.as_ref().is_some_and(Vec::is_empty)) {
        reader.error(tasks, "an application needs at least one task");
    }
    let app = AppSpec {
        user: reader.parse(record.get("user")).unwrap_or_default(),
        priority: priority.unwrap_or_default(),
        partitions: reader.partitions(record.get("partition")),
        defaults: constraints(reader, &record),
        tags: reader.tags(record.get("tags")),
        lease: reader.scalar(record.get("lease"), lease),
        gang: reader.flag(record.get("gang")).unwrap_or_default(),
        within: reader.parse(record.get("within")),
        at: reader.scalar(record.get("at"), parse_duration).unwrap_or_default(),
        groups: groups.unwrap_or_default(),
        ..AppSpec::new("", QueuePath::root())
    };

    if let Some(within) = record.get("within").filter(|_| !app.gang) {
        reader.error(within, "it applies only with `gang: true`");
    }
    if let Some(tasks) = tasks.filter(|_| app.groups.iter().filter(|it| it.driver).count() > 1) {
        reader.error(tasks, "only one entry may be the driver");
    }
    Some(AppSpec { id: id?, queue: queue?, ..app })
}

pub(super) fn group(reader: &mut Reader, field: Field) -> Option<GroupSpec> {
    let record = reader.record(field, &TASK_KEYS)?;
    let count = reader.count(record.get("count")).unwrap_or(1);
    let mut group = GroupSpec {
        name: reader.parse(record.get("name")).unwrap_or_default(),
        resources: reader.resources(record.get("resources")),
        constraints: constraints(reader, &record),
        partitions: reader.partitions(record.get("partition")),
        driver: reader.flag(record.get("driver")).unwrap_or_default(),
        duration: reader.scalar(record.get("duration"), parse_duration),
        ..GroupSpec::default()
    };
    match record.get("node") {
        None => group.pending = count,
        Some(node) => group.running = running(reader, node, count as usize)?,
    }
    Some(group)
}

fn running(reader: &mut Reader, field: Field, count: usize) -> Option<Vec<RunningTask>> {
    let node = reader.name(Some(field))?;
    let budget = &mut reader.draft.task_budget;
    // Past the limit there is one error, and not one for each further task.
    if budget.is_overdrawn() {
        return None;
    }
    let room = NODE_NAME.check(node.len()).and_then(|()| budget.spend(count));
    let room = room.and_then(|()| reader.draft.copy_budget.spend(node.len() * count));
    reader.check(field, room)?;
    reader.draft.named_nodes.push((node.clone(), reader.place(field)));
    Some(vec![RunningTask { node, name: None }; count])
}

fn lease(text: &str) -> Result<Duration, String> {
    let lease = Some(parse_duration(text)?).filter(|lease| lease.as_millis() > 0);
    lease.ok_or_else(|| "it would run out at once; give a time such as 30s".into())
}
