//! `applications`. A task with a `node` is running there; every other task waits.

use std::time::Duration;

use allot_model::QueuePath;
use allot_model::format::excerpt;
use allot_model::spec::{AppSpec, Constraints, GroupSpec, RunningTask};

use super::field::{Field, Reader};
use super::nodes::{selector, toleration};
use crate::files::limits::NODE_NAME;

const APP_KEYS: [&str; 9] =
    ["id", "queue", "user", "priority", "partition", "gang", "within", "at", "tasks"];
const TASK_KEYS: [&str; 9] = [
    "name",
    "count",
    "resources",
    "selector",
    "tolerations",
    "partition",
    "driver",
    "duration",
    "node",
];

/// A hundred years, so that sums of times stay far from overflow.
const LONGEST: Duration = Duration::from_hours(100 * 8766);

pub(super) fn application(reader: &mut Reader, field: Field) -> Option<()> {
    let record = reader.record(field, &APP_KEYS)?;
    let [id, queue, tasks] = ["id", "queue", "tasks"].map(|key| reader.required(&record, key));
    let (id, queue) = (reader.name(id), reader.scalar(queue, QueuePath::lenient));
    let priority = record.get("priority");
    let priority = priority.and_then(|it| reader.check(it, it.value.integer("a 32-bit integer")));
    let groups = reader.each(tasks, group);
    if let Some(tasks) = tasks.filter(|_| groups.as_ref().is_some_and(Vec::is_empty)) {
        reader.error(tasks, "an application needs at least one task");
    }
    let app = AppSpec {
        user: reader.parse(record.get("user")).unwrap_or_default(),
        priority: priority.unwrap_or_default(),
        partitions: reader.partitions(record.get("partition")),
        gang: reader.flag(record.get("gang")).unwrap_or_default(),
        within: reader.parse(record.get("within")),
        at: reader.scalar(record.get("at"), duration).unwrap_or_default(),
        groups: groups.unwrap_or_default(),
        ..AppSpec::new("", QueuePath::root())
    };

    if let Some(within) = record.get("within").filter(|_| !app.gang) {
        reader.error(within, "it applies only with `gang: true`");
    }
    if let Some(tasks) = tasks.filter(|_| app.groups.iter().filter(|it| it.driver).count() > 1) {
        reader.error(tasks, "only one entry may be the driver");
    }
    reader.draft.add_app(AppSpec { id: id?, queue: queue?, ..app }, reader.place(field));
    Some(())
}

fn group(reader: &mut Reader, field: Field) -> Option<GroupSpec> {
    let record = reader.record(field, &TASK_KEYS)?;
    let count = reader.count(record.get("count")).unwrap_or(1);
    let mut group = GroupSpec {
        name: reader.parse(record.get("name")).unwrap_or_default(),
        resources: reader.resources(record.get("resources")),
        constraints: Constraints {
            selector: selector(reader, record.get("selector")).unwrap_or_default(),
            any_of: Vec::new(),
            tolerations: reader.one_or_more(record.get("tolerations"), toleration),
        },
        partitions: reader.partitions(record.get("partition")),
        driver: reader.flag(record.get("driver")).unwrap_or_default(),
        duration: reader.scalar(record.get("duration"), duration),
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

fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err(format!("`{}` is over the limit of 100 years", excerpt(text))),
        Err(_) => Err(format!("`{}` is not a time such as 90s, 15m or 1h30m", excerpt(text))),
    }
}
