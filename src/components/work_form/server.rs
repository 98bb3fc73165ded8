//! Reads the fields of the form into an application, and writes one back as their values.
//!
//! Invariant: the form describes one group of tasks and those like it. Only the fields that differ
//! from the application are read, so all that the form cannot express stays as it is.

use std::sync::Arc;

use allot_formats::duration::parse_duration;
use allot_model::disruption::OnDrain;
use allot_model::spec::{AppSpec, GroupSpec};
use allot_model::{Toleration, typed_amount};

pub use super::fields::field_choices;
use super::fields::queue_text;
use crate::prelude::*;
use crate::ssr::form_reader::ValueError::NotAnInteger;
use crate::ssr::form_reader::{
    ValueError, count, known_resources, partition, resource, short_text,
};

/// The error of an empty `queue` field, when the work is refused.
pub const QUEUE_NEEDED: &str = "name a leaf queue, since no placement rule gives one";
pub const FIELDS: [&str; 10] = [
    "queue",
    "partition",
    "resources",
    "count",
    "selector",
    "tolerations",
    "priority",
    "duration",
    "user",
    "gang",
];
const MAX_TASKS: u32 = 1_000_000;

/// An application of one task that asks for nothing yet.
pub fn blank_app() -> AppSpec {
    let group = GroupSpec { name: "task".into(), pending: 1, ..GroupSpec::default() };
    AppSpec { groups: vec![group], ..AppSpec::new("", QueuePath::root()) }
}

/// The application that `values` describe, with an empty id. This checks that the partition and the
/// resources exist; whether the application is admitted is for the scheduler to say.
pub fn read_app_spec(values: &Params, cluster: &Cluster) -> Result<AppSpec, Vec<FieldError>> {
    let mut app = blank_app();
    edit(&mut app, &[0], values, cluster).map(|()| app)
}

/// The indexes of the groups of `app` that differ from the one at `index` in no field of the form,
/// as replicas with volumes of their own do. That one is first.
pub fn like_groups(app: &AppSpec, index: usize) -> Vec<usize> {
    let Some(own) = app.groups.get(index) else { return Vec::new() };
    let others = app.groups.iter().enumerate();
    let others = others.filter(|&(place, group)| place != index && are_alike(own, group));
    [index].into_iter().chain(others.map(|(place, _)| place)).collect()
}

pub fn are_alike(a: &GroupSpec, b: &GroupSpec) -> bool {
    (&a.resources, a.driver, &a.partitions) == (&b.resources, b.driver, &b.partitions)
        && a.constraints.selector == b.constraints.selector
        && a.constraints.tolerations == b.constraints.tolerations
}

/// The values of the fields for the `chosen` groups of `app`.
pub fn form_values(app: &AppSpec, chosen: &[usize], cluster: &Cluster) -> Params {
    let groups = || chosen.iter().filter_map(|&index| app.groups.get(index));
    let Some(group) = groups().next() else { return Params::default() };
    let partitions = if group.partitions.is_empty() { &app.partitions } else { &group.partitions };
    let asked = group.resources.without_own_slot();
    let amounts = asked.present().into_iter();
    let amounts = amounts.map(|name| format!("{name}={}", name.spell(asked.get(&name))));
    let priority = Some(group.priority.unwrap_or(app.priority)).filter(|&priority| priority != 0);
    Params::default()
        .plus("queue", queue_text(&app.queue, cluster))
        .plus("partition", joined(partitions))
        .plus("resources", joined(amounts))
        .plus("count", groups().map(|group| u64::from(group.pending)).sum::<u64>())
        .plus("selector", &group.constraints.selector)
        .plus("tolerations", joined(&group.constraints.tolerations))
        .plus("priority", or_empty(priority))
        .plus("duration", or_empty(group.duration.map(humantime::format_duration)))
        .plus("user", &app.user)
        .plus("gang", if app.gang { "true" } else { "" })
}

pub fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Makes `app` and its `chosen` groups what `values` say. Every invalid field is reported, not just
/// the first. A lower count may leave groups with no task.
pub fn edit(
    app: &mut AppSpec,
    chosen: &[usize],
    values: &Params,
    cluster: &Cluster,
) -> Result<(), Vec<FieldError>> {
    let was = form_values(app, chosen, cluster);
    let typed =
        |name: &'static str| values.get(name).map(str::trim).filter(|text| !text.is_empty());
    let differs = |name: &'static str| typed(name) != was.get(name);
    let mut fields = FormReader::new(values);
    if differs("queue") {
        let queue = fields.read("queue", QueuePath::lenient).unwrap_or_else(QueuePath::root);
        if app.workload.is_some() && queue != app.queue && fields.errors.is_empty() {
            let cause = "these pods' volumes, defaults and rules belong to their namespace. To \
                         move them, change their manifest";
            fields.errors.push(field_error("queue", cause));
        }
        app.queue = queue;
    }
    if typed("resources").is_none() {
        let cause = format!("say what each {} needs, such as cpu=1", cluster.nouns().task);
        fields.errors.push(field_error("resources", cause));
    } else if differs("resources")
        && let Some(asked) = fields.read("resources", |text| resources(text, cluster))
    {
        each_of(app, chosen, |group| resize(group, asked.clone()));
    }
    if differs("count")
        && let Some(tasks) = fields.read("count", |text| count(text, MAX_TASKS))
    {
        fields.errors.extend(set_count(app, chosen, tasks).err());
    }
    if differs("partition") {
        let names = fields.read("partition", |text| partitions(text, cluster)).unwrap_or_default();
        each_of(app, chosen, |group| group.partitions.clone_from(&names));
        if chosen.len() == app.groups.len() {
            app.partitions = names;
        }
    }
    if differs("selector") {
        let selector = fields.read("selector", links::parse_selector).unwrap_or_default();
        each_of(app, chosen, |group| group.constraints.selector = selector.clone());
    }
    if differs("tolerations") {
        let parse = |text: &str| comma_separated(text).map(str::parse).collect::<Result<_, _>>();
        let tolerations: Vec<Toleration> = fields.read("tolerations", parse).unwrap_or_default();
        each_of(app, chosen, |group| group.constraints.tolerations.clone_from(&tolerations));
    }
    if differs("priority") {
        let parse = |text: &str| text.parse().map_err(|_| NotAnInteger(text.into()));
        app.priority = fields.read("priority", parse).unwrap_or(0);
        each_of(app, chosen, |group| group.priority = None);
    }
    if differs("duration") {
        let duration = fields.read("duration", parse_duration);
        each_of(app, chosen, |group| group.duration = duration);
    }
    if differs("user") {
        app.user = fields.read("user", short_text).unwrap_or_default();
    }
    if differs("gang") {
        app.gang = fields.read("gang", str::parse).unwrap_or(false);
        if !app.gang {
            app.within = None;
        }
    }
    if fields.errors.is_empty() { Ok(()) } else { Err(fields.errors) }
}

fn each_of(app: &mut AppSpec, chosen: &[usize], change: impl Fn(&mut GroupSpec)) {
    for &index in chosen {
        app.groups.get_mut(index).into_iter().for_each(&change);
    }
}

/// A pod keeps its one slot, and its limits keep their proportion to its requests.
fn resize(group: &mut GroupSpec, mut asked: Resources) {
    let slot = ResourceName::pods();
    if let (Some(own), None) = (group.resources.listed(&slot), asked.listed(&slot)) {
        asked.set(slot, own);
    }
    if let Some(admission) = &mut group.admission {
        for (name, from) in group.resources.iter() {
            Arc::make_mut(admission).resize(name, from, asked.get(name));
        }
    }
    group.resources = asked;
}

/// Takes tasks from the last groups, or adds them to the last, as a controller that scales does.
fn set_count(app: &mut AppSpec, chosen: &[usize], tasks: u32) -> Result<(), FieldError> {
    let (mut left, mut in_order) = (tasks, chosen.to_vec());
    in_order.sort_unstable();
    for &index in &in_order {
        let Some(group) = app.groups.get_mut(index) else { continue };
        group.pending = group.pending.min(left);
        left -= group.pending;
    }
    let Some(last) = in_order.last().and_then(|&index| app.groups.get_mut(index)) else {
        return Ok(());
    };
    let has_own_volume = chosen.len() > 1 && !last.constraints.required.is_empty();
    if left > 0 && (has_own_volume || last.on_drain == OnDrain::Stays) {
        let most = integer(tasks - left);
        let cause = format!("each has its own volume or node, so at most {most} can be tried here");
        return Err(field_error("count", cause));
    }
    last.pending += left;
    Ok(())
}

fn partitions(text: &str, cluster: &Cluster) -> Result<Vec<PartitionName>, ValueError> {
    comma_separated(text).map(|name| partition(name, cluster)).collect()
}

fn resources(text: &str, cluster: &Cluster) -> Result<Resources, ValueError> {
    let (known, mut resources) = (known_resources(cluster), Resources::default());
    for item in typed_amount::items(text) {
        let (name, amount) = typed_amount::name_and_amount(item)
            .ok_or_else(|| ValueError::MissingAmount(item.into()))?;
        let name = resource(name, &known)?;
        if resources.listed(&name).is_some() {
            return Err(ValueError::DuplicateResource(name));
        }
        let amount = typed_amount::parse(amount, &name)?;
        resources.set(name, amount);
    }
    if resources.is_zero() {
        return Err(ValueError::EmptyRequest);
    }
    Ok(resources)
}
