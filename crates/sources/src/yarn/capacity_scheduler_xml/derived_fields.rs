//! The figures that YARN would work out from a configuration, once there are nodes.
//!
//! They depend on each queue's part of each partition, which the core already computes from
//! percentages and weights. So the core is asked, on a cluster with no work.

use std::collections::HashMap;

use allot_core::{Cluster, query};
use allot_model::owner::{FieldValue, SchedulerProfile};
use allot_model::report::QueueRow;
use allot_model::spec::{ClusterSpec, Config, QueueSpec, ReportedUsage};
use allot_model::{Amount, Factor, Guarantee, PartitionName, PerResource, QueuePath, ResourceName};

use crate::reported_fields::ReportedFields;
use crate::yarn::rest::queue_fields;

/// YARN's default `yarn.scheduler.minimum-allocation-mb`.
const DEFAULT_MINIMUM_ALLOCATION: Amount = 1 << 30;

/// The settings that the figures follow from, and that no queue keeps.
#[derive(Default)]
pub(crate) struct DerivedInputs {
    /// For each leaf on each partition, the fraction that application masters may take.
    pub(super) am_shares: HashMap<(QueuePath, PartitionName), f64>,
    /// The cluster's `maximum-applications`, of which a leaf with none of its own gets its share.
    pub(super) max_applications: u32,
}

pub(crate) fn add(spec: &mut ClusterSpec, inputs: &DerivedInputs) {
    let DerivedInputs { am_shares, max_applications } = inputs;
    let memory = ResourceName::memory();
    let step =
        spec.config.queues.first().and_then(|root| root.rules.min_allocation.listed(&memory));
    let step = step.unwrap_or(DEFAULT_MINIMUM_ALLOCATION).max(1);
    let partitions = spec.figures.partitions.clone();
    let trial = ClusterSpec {
        config: Config { owner: SchedulerProfile::ALLOT, ..spec.config.clone() },
        nodes: spec.nodes.clone(),
        apps: Vec::new(),
        figures: ReportedUsage { partitions, ..ReportedUsage::default() },
        ..ClusterSpec::default()
    };
    // If the trial does not build, the errors are reported when the real cluster is built.
    let Ok(trial) = Cluster::build(trial) else { return };
    for queue in &mut spec.config.queues {
        // A leaf's largest part of any partition; unknown if one of them has no nodes.
        let is_leaf = am_shares.contains_key(&(queue.path.clone(), PartitionName::default()));
        let mut largest_share = is_leaf.then_some(0.0);
        for partition in Vec::from_iter(queue.owner_by_partition.keys().cloned()) {
            let Ok(detail) = query::queue(&trial, &queue.path, Some(&partition)) else { continue };
            let am_share = am_shares.get(&(queue.path.clone(), partition.clone())).copied();
            let fields = fields_of(&detail.row, &partition, am_share, step);
            let size = detail.row.capacity.get(&memory);
            let share = (size > 0).then(|| detail.row.guaranteed.get(&memory) as f64 / size as f64);
            largest_share = largest_share.zip(share).map(|(largest, share)| share.max(largest));
            shrink_amounts(queue, &partition, &detail.row);
            queue.owner_by_partition.entry(partition).or_default().facts.extend(fields.0);
        }
        // The small addend keeps a share that was rounded down to bytes from losing an application.
        let by_share =
            largest_share.map(|share| (f64::from(*max_applications) * share + 1e-3) as u32);
        cap_applications(queue, by_share);
    }
}

/// Sets a leaf's caps on applications. A user's follows from the queue's, and from the user limits.
fn cap_applications(queue: &mut QueueSpec, by_share: Option<u32>) {
    let Some(max) = queue.rules.max_submitted.or(by_share) else { return };
    let number = |factor: Factor| factor.millionths() as f64 / Factor::ONE as f64;
    let sharing = &queue.policy.sharing;
    let percent = sharing.minimum_user_percent.map_or(100.0, number);
    let part = sharing.user_factor.map_or(1.0, |factor| number(factor) * percent / 100.0);
    queue.rules.max_submitted = Some(max);
    queue.rules.max_submitted_per_user = Some(max.min((f64::from(max) * part) as u32));
}

/// YARN scales guarantees that are amounts down to what their parent has.
fn shrink_amounts(queue: &mut QueueSpec, partition: &PartitionName, row: &QueueRow) {
    if row.capacity.is_zero() {
        return;
    }
    let guaranteed = queue.partitions.get_mut(partition).map(|quota| &mut quota.guaranteed);
    let Some(PerResource::ByResource(settings)) = guaranteed else { return };
    for (resource, setting) in settings {
        if let Guarantee::Amount(amount) = setting {
            *amount = row.guaranteed.get(resource);
        }
    }
}

/// Absolute capacity, max and AM limit. All go by memory, which both of YARN's calculators count.
fn fields_of(
    row: &QueueRow,
    partition: &PartitionName,
    am_share: Option<f64>,
    step: Amount,
) -> ReportedFields {
    let memory = ResourceName::memory();
    let (size, guaranteed) = (row.capacity.get(&memory), row.guaranteed.get(&memory));
    let max = Option::from(row.resolved_max.get(&memory)).map_or(size, |max: Amount| max.min(size));
    let percent = |fraction: f64| FieldValue::Percent((fraction * 1e6).round() / 1e4);
    let of_size = |amount: Amount| (size > 0).then(|| percent(amount as f64 / size as f64));

    let mut fields = ReportedFields::default();
    fields.add(queue_fields::ABSOLUTE_CAPACITY, of_size(guaranteed));
    fields.add(queue_fields::ABSOLUTE_MAX, of_size(max));
    let am_share = am_share.map(|share| share.clamp(0.0, 1.0));
    fields.add(queue_fields::AM_PERCENT, am_share.map(percent));
    if let Some(share) = am_share
        && size > 0
    {
        // On `default` the base grows with the room that other queues leave, up to the max.
        let base = if partition.is_default() { max.max(guaranteed) } else { guaranteed };
        let units = ((base as f64 * share) as Amount).div_ceil(step);
        let limit = units.saturating_mul(step);
        let name = (queue_fields::AM_LIMIT.0, "AM limit, on an idle cluster");
        fields.add(name, FieldValue::Resources([(memory, limit)].into_iter().collect()));
    }
    fields
}
