//! `partitions` and `queues`. Each queue is recorded before its children.

use std::collections::BTreeMap;

use allot_model::owner::QueueState;
use allot_model::policy::{Ordering, QueuePolicy, UserLimitPolicy};
use allot_model::spec::{Constraints, PartitionSpec, QueueSpec};
use allot_model::{
    Guarantee, Max, PartitionName, PerResource, QueuePath, Quota, QuotaError, ResourceName,
};

use super::error::ValueError;
use super::field::{Field, FieldReader, Mapping};
use super::nodes::{constraints, selector};
use super::policy;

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

pub(super) fn partition(reader: &mut FieldReader, field: Field) -> Option<()> {
    let keys = [&["name", "selector", "exclusive"][..], &policy::PARTITION_KEYS].concat();
    let mapping = reader.mapping(field, &keys)?;
    let selector = selector(reader, mapping.get("selector"));
    let exclusive = reader.flag(mapping.get("exclusive")).unwrap_or(true);
    let policy = policy::partition(reader, &mapping);
    let name = reader.required(&mapping, "name");
    let partition = PartitionSpec { name: reader.parse(name)?, selector, exclusive, policy };
    reader.defs.add_partition(partition, reader.location(field));
    Some(())
}

pub(super) fn tree(reader: &mut FieldReader, queues: Option<Field>) -> Option<()> {
    let alone = queues.and_then(|field| field.value.list()).is_some_and(|all| all.len() == 1);
    let root = QueuePath::root();
    let path = |name: &str| match name {
        "root" if alone => Ok(root.clone()),
        "root" => Err(ValueError::RootHasSiblings),
        _ => root.child(name).map_err(ValueError::Name),
    };
    reader.each(queues, |reader, field| queue(reader, field, &path)).map(drop)
}

/// Reads a queue and those below it. `path_of` gives the path for its name.
fn queue(
    reader: &mut FieldReader,
    field: Field,
    path_of: &dyn Fn(&str) -> Result<QueuePath, ValueError>,
) -> Option<()> {
    let mapping = reader.mapping(field, &[&["name"][..], &SETTINGS, &["queues"]].concat())?;
    let name = reader.required(&mapping, "name");
    let path = reader.scalar(name, path_of);
    let settings = settings(reader, &mapping);
    let path = path?;
    reader.defs.add_queue(QueueSpec { path: path.clone(), ..settings }, reader.location(field));
    let child = |name: &str| path.child(name).map_err(ValueError::Name);
    reader.each(mapping.get("queues"), |reader, field| queue(reader, field, &child)).map(drop)
}

/// Everything of a queue but its path.
pub(super) fn settings(reader: &mut FieldReader, mapping: &Mapping) -> QueueSpec {
    let access = mapping.get("access").map(|field| reader.partitions(Some(field)));
    let mut sharing_on = BTreeMap::new();
    let partitions =
        reader.map(mapping.get("partitions"), |reader, name: &PartitionName, field| {
            if field.value.is_null() {
                return Some(Quota::default());
            }
            let mapping =
                reader.mapping(field, &["guaranteed", "max", "userLimit", "driverShare"])?;
            sharing_on.insert(name.clone(), policy::sharing(reader, &mapping));
            Some(quota(reader, &mapping))
        });
    sharing_on.retain(|_, sharing| *sharing != UserLimitPolicy::default());
    let limit = |key| mapping.get(key).filter(is_limit);
    let state = mapping.get("state");
    QueueSpec {
        quota: quota(reader, mapping),
        partitions,
        // `*` is the same as inheriting, since no queue may use more than its parent.
        access: access.filter(|names| !names.iter().any(|name| name.as_str() == "*")),
        default_partitions: reader.partitions(mapping.get("defaultPartition")),
        max_applications: reader.count(limit("maxApplications")),
        preemptible: reader.flag(mapping.get("preemptible")).unwrap_or(true),
        state: reader.choice(state, QueueState::ALL, QueueState::as_str).unwrap_or_default(),
        policy: QueuePolicy {
            ordering: reader.choice(mapping.get("ordering"), Ordering::ALL, Ordering::as_str),
            sharing: policy::sharing(reader, mapping),
            sharing_on,
            max_applications_per_user: reader.count(limit("maxApplicationsPerUser")),
            defaults: defaults(reader, mapping.get("defaults")).unwrap_or_default(),
            acl: policy::acl(reader, mapping.get("acl")),
            closed: reader.flag(mapping.get("closed")).unwrap_or_default(),
            template: template(reader, mapping.get("template")),
        },
        ..QueueSpec::new(QueuePath::root())
    }
}

fn defaults(reader: &mut FieldReader, field: Option<Field>) -> Option<Constraints> {
    let mapping = reader.mapping(field?, &["selector", "preferred", "tolerations"])?;
    Some(constraints(reader, &mapping))
}

fn template(reader: &mut FieldReader, field: Option<Field>) -> Option<Box<QueueSpec>> {
    // An invalid template still counts as one, so that each use of its children is no further
    // error.
    let mapping = reader.mapping(field?, &SETTINGS);
    let blank = || QueueSpec::new(QueuePath::root());
    Some(Box::new(mapping.map_or_else(blank, |mapping| settings(reader, &mapping))))
}

fn quota(reader: &mut FieldReader, mapping: &Mapping) -> Quota {
    let is_given = |field: &Field| !field.value.is_null();
    Quota {
        guaranteed: setting(reader, mapping.get("guaranteed"), is_given, Guarantee::parse),
        max: setting(reader, mapping.get("max"), is_limit, Max::parse),
    }
}

pub(super) fn is_limit(field: &Field) -> bool {
    !field.value.is_null() && field.value.text() != Some("unlimited")
}

/// One value for every resource, or a map of values. Those that fail `is_set` are left unset.
fn setting<T>(
    reader: &mut FieldReader,
    field: Option<Field>,
    is_set: fn(&Field) -> bool,
    parse: fn(&str, Option<&ResourceName>) -> Result<T, QuotaError>,
) -> PerResource<T> {
    if !field.is_some_and(Field::is_map) {
        let every = reader.scalar(field.filter(is_set), |text| parse(text, None));
        return every.map_or(PerResource::Unset, PerResource::All);
    }
    let each = reader.map(field, |reader, resource, field| {
        reader.scalar(Some(field).filter(is_set), |text| parse(text, Some(resource)))
    });
    if each.is_empty() { PerResource::Unset } else { PerResource::ByResource(each) }
}
