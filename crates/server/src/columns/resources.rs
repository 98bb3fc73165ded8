//! Which resources get columns, and what those are called. A cluster may have hundreds.

use allot_core::{Cluster, query};
use allot_model::format::{self, NOT_APPLICABLE, resource_title};
use allot_model::query::Paging;
use allot_model::{Amount, Limit, ResourceName, Resources, Unit};

/// A resource's column title. Its vendor prefix is left out unless another of `among` would look
/// the same.
pub fn title<'a>(resource: &'a ResourceName, among: &[ResourceName]) -> &'a str {
    fn short(resource: &ResourceName) -> &str {
        resource_title(resource).rsplit('/').next().unwrap_or_default()
    }
    let alike = among.iter().filter(|other| short(other).eq_ignore_ascii_case(short(resource)));
    if alike.count() > 1 { resource.as_str() } else { short(resource) }
}

/// An amount for a column in which 0 is of no interest.
pub fn unless_zero(resource: &ResourceName, amount: Amount) -> String {
    if amount == 0 { String::new() } else { format::amount(resource, amount) }
}

/// The amounts of `resources` in words; empty if all are 0.
pub fn in_words(amounts: &Resources, resources: &[ResourceName]) -> String {
    let part: Resources = resources.iter().map(|name| (name.clone(), amounts.get(name))).collect();
    if part.is_zero() { String::new() } else { format::resources(&part) }
}

/// Every resource of `cluster`. CSV has them all, so that a filter does not change its header.
pub(super) fn of_cluster(cluster: &Cluster) -> Vec<ResourceName> {
    by_prominence(&query::partitions(cluster, Paging::first(0)).cluster.capacity)
}

pub(super) fn by_prominence(listed: &Resources) -> Vec<ResourceName> {
    let mut resources: Vec<_> = listed.iter().map(|(name, _)| name.clone()).collect();
    resources.sort_by_key(ResourceName::prominence);
    resources
}

/// A resource's name in a CSV header, as a node inventory spells it.
pub(super) fn resource_header(resource: &ResourceName) -> String {
    match resource.as_str() {
        name @ ("cpu" | "memory") => name.into(),
        "nvidia.com/gpu" => "gpu".into(),
        name => format!("resource:{name}"),
    }
}

pub(super) fn amount_header(resource: &ResourceName) -> String {
    let unit = match (resource.unit(), resource.as_str()) {
        (Unit::Millicores, _) => "_milli",
        (Unit::Bytes, "memory") => "_bytes",
        (Unit::Bytes, _) => " (bytes)",
        (Unit::Count, _) => "",
    };
    resource_header(resource) + unit
}

pub(super) fn exact_limit(limit: Limit) -> String {
    match limit {
        Limit::AtMost(amount) => amount.to_string(),
        Limit::Unlimited => NOT_APPLICABLE.into(),
    }
}
