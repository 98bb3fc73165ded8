//! The figures that YARN would work out from a configuration, once there are nodes.
//!
//! They depend on each queue's part of each partition, which the core already computes from
//! percentages and weights. So the core is asked, on a cluster with no work.

use std::collections::HashMap;

use allot_core::{Cluster, query};
use allot_model::owner::{FieldValue, SchedulerProfile};
use allot_model::report::QueueRow;
use allot_model::spec::{ClusterSpec, Config, QueueSpec, ReportedUsage};
use allot_model::{Amount, Guarantee, PartitionName, PerResource, QueuePath, ResourceName};

use crate::reported_fields::ReportedFields;
use crate::yarn::rest::queue_fields;

/// YARN's default `yarn.scheduler.minimum-allocation-mb`, which is set in another file.
const MINIMUM_ALLOCATION: Amount = 1 << 30;

/// For each leaf on each partition, the fraction that application masters may take.
pub(crate) type AmShares = HashMap<(QueuePath, PartitionName), f64>;

pub(crate) fn add(spec: &mut ClusterSpec, am_shares: &AmShares) {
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
        for partition in Vec::from_iter(queue.owner_by_partition.keys().cloned()) {
            let Ok(detail) = query::queue(&trial, &queue.path, Some(&partition)) else { continue };
            let am_share = am_shares.get(&(queue.path.clone(), partition.clone())).copied();
            let fields = fields_of(&detail.row, &partition, am_share);
            shrink_amounts(queue, &partition, &detail.row);
            queue.owner_by_partition.entry(partition).or_default().facts.extend(fields.0);
        }
    }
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
fn fields_of(row: &QueueRow, partition: &PartitionName, am_share: Option<f64>) -> ReportedFields {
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
        let units = ((base as f64 * share) as Amount).div_ceil(MINIMUM_ALLOCATION);
        let limit = units.saturating_mul(MINIMUM_ALLOCATION);
        let name = (queue_fields::AM_LIMIT.0, "AM limit, on an idle cluster");
        fields.add(name, FieldValue::Resources([(memory, limit)].into_iter().collect()));
    }
    fields
}
