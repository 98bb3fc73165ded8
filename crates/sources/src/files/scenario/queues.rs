//! `partitions` and `queues`. Each queue is recorded before its children.

use std::collections::BTreeMap;

use allot_model::policy::{QueuePolicy, Sharing};
use allot_model::spec::{Constraints, PartitionSpec, QueueSpec};
use allot_model::{
    Guarantee, Max, PartitionName, QueuePath, Quota, QuotaError, ResourceName, Setting,
};

use super::field::{Field, Reader, Record};
use super::nodes::{constraints, selector};
use super::policy;
use crate::files::value::Data;

/// The keys of a queue that a template has too.
pub(super) const SETTINGS: [&str; 16] = [
    "guaranteed",
    "max",
    "access",
    "partitions",
    "defaultPartition",
    "maxApplications",
    "maxApplicationsPerUser",
    "preemptible",
    "ordering",
    "state",
    "closed",
    "acl",
    "userLimit",
    "driverShare",
    "defaults",
    "template",
];

pub(super) fn partition(reader: &mut Reader, field: Field) -> Option<()> {
    let keys = [&["name", "selector", "exclusive"][..], &policy::PARTITION_KEYS].concat();
    let record = reader.record(field, &keys)?;
    let selector = selector(reader, record.get("selector"));
    let exclusive = reader.flag(record.get("exclusive")).unwrap_or(true);
    let policy = policy::partition(reader, &record);
    let name = reader.required(&record, "name");
    let partition = PartitionSpec { name: reader.parse(name)?, selector, exclusive, policy };
    reader.draft.add_partition(partition, reader.place(field));
    Some(())
}

/// Reads the top-level `queues`; `None` if one had to be left out.
pub(super) fn tree(reader: &mut Reader, queues: Option<Field>) -> Option<()> {
    let alone =
        queues.is_some_and(|it| matches!(&it.value.data, Data::List(all) if all.len() == 1));
    let root = QueuePath::root();
    let path = |name: &str| match name {
        "root" if alone => Ok(root.clone()),
        "root" => Err("to configure `root`, put every other queue under it".into()),
        _ => root.child(name).map_err(|error| error.to_string()),
    };
    reader.each(queues, |reader, field| queue(reader, field, &path)).map(drop)
}

/// Reads a queue and those below it. `path_of` gives the path for its name.
fn queue(
    reader: &mut Reader,
    field: Field,
    path_of: &dyn Fn(&str) -> Result<QueuePath, String>,
) -> Option<()> {
    let record = reader.record(field, &[&["name"][..], &SETTINGS, &["queues"]].concat())?;
    let name = reader.required(&record, "name");
    let path = reader.scalar(name, path_of);
    let settings = settings(reader, &record);
    if let Some(path) = path.clone() {
        reader.draft.add_queue(QueueSpec { path, ..settings }, reader.place(field));
    }
    let path = path?;
    let child = |name: &str| path.child(name).map_err(|error| error.to_string());
    reader.each(record.get("queues"), |reader, field| queue(reader, field, &child)).map(drop)
}

/// Everything of a queue but its path.
pub(super) fn settings(reader: &mut Reader, record: &Record) -> QueueSpec {
    let access = record.get("access").map(|field| reader.partitions(Some(field)));
    let mut sharing_on = BTreeMap::new();
    let partitions = reader.map(record.get("partitions"), |reader, name: &PartitionName, field| {
        if field.value.is_null() {
            return Some(Quota::default());
        }
        let record = reader.record(field, &["guaranteed", "max", "userLimit", "driverShare"])?;
        sharing_on.insert(name.clone(), policy::sharing(reader, &record));
        Some(quota(reader, &record))
    });
    sharing_on.retain(|_, sharing| *sharing != Sharing::default());
    QueueSpec {
        quota: quota(reader, record),
        partitions,
        // No queue may use more than its parent, so all is the same as its parent's.
        access: access.filter(|names| !names.iter().any(|name| name.as_str() == "*")),
        default_partitions: reader.partitions(record.get("defaultPartition")),
        max_applications: reader.count(record.get("maxApplications").filter(is_limit)),
        preemptible: reader.flag(record.get("preemptible")).unwrap_or(true),
        state: policy::state(reader, record.get("state")).unwrap_or_default(),
        policy: QueuePolicy {
            ordering: policy::ordering(reader, record.get("ordering")),
            sharing: policy::sharing(reader, record),
            sharing_on,
            max_applications_per_user: reader
                .count(record.get("maxApplicationsPerUser").filter(is_limit)),
            defaults: defaults(reader, record.get("defaults")).unwrap_or_default(),
            acl: policy::acl(reader, record.get("acl")),
            closed: reader.flag(record.get("closed")).unwrap_or_default(),
            template: template(reader, record.get("template")),
        },
        ..QueueSpec::new(QueuePath::root())
    }
}

fn defaults(reader: &mut Reader, field: Option<Field>) -> Option<Constraints> {
    let record = reader.record(field?, &["selector", "preferred", "tolerations"])?;
    Some(constraints(reader, &record))
}

fn template(reader: &mut Reader, field: Option<Field>) -> Option<Box<QueueSpec>> {
    // One that cannot be read still makes children, lest each use of them be an error too.
    let record = reader.record(field?, &SETTINGS);
    let blank = || QueueSpec::new(QueuePath::root());
    Some(Box::new(record.map_or_else(blank, |record| settings(reader, &record))))
}

fn quota(reader: &mut Reader, record: &Record) -> Quota {
    let is_given = |field: &Field| !field.value.is_null();
    Quota {
        guaranteed: setting(reader, record.get("guaranteed"), is_given, Guarantee::parse),
        max: setting(reader, record.get("max"), is_limit, Max::parse),
    }
}

pub(super) fn is_limit(field: &Field) -> bool {
    !field.value.is_null() && field.value.text() != Some("unlimited")
}

/// One value for every resource, or a map of values. Those that fail `is_set` are left unset.
fn setting<T>(
    reader: &mut Reader,
    field: Option<Field>,
    is_set: fn(&Field) -> bool,
    parse: fn(&str, Option<&ResourceName>) -> Result<T, QuotaError>,
) -> Setting<T> {
    if !field.is_some_and(Field::is_map) {
        let every = reader.scalar(field.filter(is_set), |text| parse(text, None));
        return every.map_or(Setting::Unset, Setting::Every);
    }
    let each = reader.map(field, |reader, resource, field| {
        reader.scalar(Some(field).filter(is_set), |text| parse(text, Some(resource)))
    });
    if each.is_empty() { Setting::Unset } else { Setting::Each(each) }
}
