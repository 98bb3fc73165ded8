//! `applications`. A task with a `node` is running there; every other task waits.

use std::time::Duration;

use allot_model::QueuePath;
use allot_model::spec::{AppSpec, GroupSpec, RunningTask};

use super::error::ValueError;
use super::field::{Field, FieldReader};
use super::nodes::constraints;
use crate::duration::parse_duration;
use crate::limits::NODE_NAME;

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

/// An application that is only tried on a copy of a cluster does not need an id.
pub(super) fn application(
    reader: &mut FieldReader,
    field: Field,
    needs_id: bool,
) -> Option<AppSpec> {
    let mapping = reader.mapping(field, &APP_KEYS)?;
    let id = needs_id.then(|| reader.required(&mapping, "id"));
    let id = id.map_or(Some(String::new()), |id| reader.name(id));
    let queue = match mapping.get("queue") {
        None => Some(QueuePath::root()),
        named => reader.scalar(named, QueuePath::lenient),
    };
    // An application with a lease may ask for its tasks later.
    let has_lease = mapping.get("lease").is_some();
    let tasks = if has_lease { mapping.get("tasks") } else { reader.required(&mapping, "tasks") };
    let priority = mapping.get("priority");
    let priority =
        priority.and_then(|field| reader.check(field, field.value.integer("a 32-bit integer")));
    let groups = reader.each(tasks, group);
    if let Some(tasks) = tasks
        && !has_lease
        && groups.as_ref().is_some_and(Vec::is_empty)
    {
        reader.error(tasks, "an application needs at least one task");
    }
    let app = AppSpec {
        user: reader.parse(mapping.get("user")).unwrap_or_default(),
        priority: priority.unwrap_or_default(),
        partitions: reader.partitions(mapping.get("partition")),
        defaults: constraints(reader, &mapping),
        tags: reader.labels(mapping.get("tags")),
        lease: reader.scalar(mapping.get("lease"), lease),
        gang: reader.flag(mapping.get("gang")).unwrap_or_default(),
        within: reader.parse(mapping.get("within")),
        at: reader.scalar(mapping.get("at"), parse_duration).unwrap_or_default(),
        groups: groups.unwrap_or_default(),
        ..AppSpec::new("", QueuePath::root())
    };

    if let Some(within) = mapping.get("within")
        && !app.gang
    {
        reader.error(within, "it applies only with `gang: true`");
    }
    if let Some(tasks) = tasks
        && app.groups.iter().filter(|group| group.driver).count() > 1
    {
        reader.error(tasks, "only one entry may be the driver");
    }
    Some(AppSpec { id: id?, queue: queue?, ..app })
}

pub(super) fn group(reader: &mut FieldReader, field: Field) -> Option<GroupSpec> {
    let mapping = reader.mapping(field, &TASK_KEYS)?;
    let count = reader.count(mapping.get("count")).unwrap_or(1);
    let mut group = GroupSpec {
        name: reader.parse(mapping.get("name")).unwrap_or_default(),
        resources: reader.resources(mapping.get("resources")),
        constraints: constraints(reader, &mapping),
        partitions: reader.partitions(mapping.get("partition")),
        driver: reader.flag(mapping.get("driver")).unwrap_or_default(),
        duration: reader.scalar(mapping.get("duration"), parse_duration),
        ..GroupSpec::default()
    };
    match mapping.get("node") {
        None => group.pending = count,
        Some(node) => group.running = running(reader, node, count as usize)?,
    }
    Some(group)
}

fn running(reader: &mut FieldReader, field: Field, count: usize) -> Option<Vec<RunningTask>> {
    let node = reader.name(Some(field))?;
    let counter = &mut reader.defs.task_count;
    // Past the limit there is one error, and not one for each further task.
    if counter.is_exceeded() {
        return None;
    }
    let within_limit = NODE_NAME.check(node.len()).and_then(|()| counter.add(count));
    let within_limit = within_limit.and_then(|()| reader.defs.copied_bytes.add(node.len() * count));
    reader.check(field, within_limit)?;
    reader.defs.named_nodes.push((node.clone(), reader.location(field)));
    Some(vec![RunningTask { node, name: None }; count])
}

fn lease(text: &str) -> Result<Duration, ValueError> {
    let lease = parse_duration(text)?;
    if lease.as_millis() > 0 { Ok(lease) } else { Err(ValueError::ZeroLease) }
}
