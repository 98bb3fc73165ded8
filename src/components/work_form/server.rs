//! Parses the fields of [`super::work_fields`]. Every invalid field is reported, not just the
//! first.

use allot_formats::duration::parse_duration;
use allot_model::spec::{AppSpec, Constraints, GroupSpec};
use allot_model::typed_amount;

use super::FieldChoices;
use crate::prelude::*;
use crate::ssr::form_reader::ValueError::NotAnInteger;
use crate::ssr::form_reader::{
    ValueError, count, known_resources, partition, resource, short_text,
};

/// The error of an empty `queue` field, when the work is refused.
pub const QUEUE_NEEDED: &str = "name a leaf queue, since no placement rule gives one";
const MAX_TASKS: u32 = 1_000_000;
/// A field accepts any name, so a cluster with more queues or partitions loses only suggestions.
const MAX_CHOICES: usize = 200;
const MAX_RESOURCES_NAMED: usize = 6;

/// The application that `values` describe, with an empty id. This checks that the partition and the
/// resources exist; whether the application is admitted is for the scheduler to say.
pub fn read_app_spec(values: &Params, cluster: &Cluster) -> Result<AppSpec, Vec<FieldError>> {
    let mut fields = FormReader::new(values);
    let queue = fields.read("queue", QueuePath::lenient);
    let partitions = fields.read("partition", |text| partition(text, cluster));
    let known = known_resources(cluster);
    if values.get("resources").is_none_or(|text| text.trim().is_empty()) {
        fields.errors.push(field_error("resources", "say what each task needs, such as cpu=1"));
    }
    let resources = fields.read("resources", |text| resources(text, &known));
    let count = fields.read("count", |text| count(text, MAX_TASKS));
    let selector = fields.read("selector", links::parse_selector);
    let tolerations =
        fields.read("tolerations", |text| comma_separated(text).map(str::parse).collect());
    let priority =
        fields.read("priority", |text| text.parse().map_err(|_| NotAnInteger(text.into())));
    let duration = fields.read("duration", parse_duration);
    let user = fields.read("user", short_text);
    let gang = fields.read("gang", str::parse);
    if !fields.errors.is_empty() {
        return Err(fields.errors);
    }
    let (selector, tolerations) = (selector.unwrap_or_default(), tolerations.unwrap_or_default());
    let group = GroupSpec {
        name: "task".into(),
        resources: resources.unwrap_or_default(),
        constraints: Constraints { selector, tolerations, ..Constraints::default() },
        duration,
        pending: count.unwrap_or(1),
        ..GroupSpec::default()
    };
    Ok(AppSpec {
        user: user.unwrap_or_default(),
        priority: priority.unwrap_or(0),
        partitions: partitions.into_iter().collect(),
        gang: gang.unwrap_or(false),
        groups: vec![group],
        ..AppSpec::new("", queue.unwrap_or_else(QueuePath::root))
    })
}

pub fn field_choices(cluster: &Cluster) -> Result<FieldChoices, QueryError> {
    // Every queue has exactly one row on the partition `default`.
    let filter = QueueFilter { partition: Some(PartitionName::default()), ..Default::default() };
    let queues = query::queues(cluster, &filter, Paging::first(MAX_CHOICES))?.items;
    let partitions = query::partitions(cluster, Paging::first(MAX_CHOICES)).items;
    let resources = known_resources(cluster);
    Ok(FieldChoices {
        queues: queues.iter().filter(|row| row.leaf).map(|row| row.path.to_string()).collect(),
        partitions: partitions.into_iter().filter_map(|row| Some(row.name?.to_string())).collect(),
        resources: resources.iter().take(MAX_RESOURCES_NAMED).map(ToString::to_string).collect(),
    })
}

fn resources(text: &str, known: &[ResourceName]) -> Result<Resources, ValueError> {
    let mut resources = Resources::default();
    for item in typed_amount::items(text) {
        let (name, amount) = typed_amount::name_and_amount(item)
            .ok_or_else(|| ValueError::MissingAmount(item.into()))?;
        let name = resource(name, known)?;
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
