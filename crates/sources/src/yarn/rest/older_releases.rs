//! Fills in the fields that a `scheduler` reply lacks, where they follow exactly from others.
//!
//! Before 2.8 a reply has no rows by partition, only flat figures for the default one.

use std::collections::{HashMap, HashSet};

use allot_model::Resources;
use allot_model::owner::Figure;
use allot_model::spec::{AppSpec, ClusterSpec, ReportedQueue};

use super::lenient::JerseyNumber;
use super::reply::{PartitionCapacity, PartitionUsage, Queue};
use crate::yarn::Resource;

pub(super) fn complete(root: &mut Queue) {
    let types_leaves = root.walk().skip(1).any(|queue| queue.kind.is_some());
    complete_below(root, None, types_leaves);
}

/// A parent's label, absolute capacity and absolute max on each partition.
type AbsoluteShares = [(String, JerseyNumber, JerseyNumber)];

fn complete_below(queue: &mut Queue, above: Option<&AbsoluteShares>, types_leaves: bool) {
    // Before 3.3 only its lack of a leaf's type and settings shows that a childless queue is a parent.
    if types_leaves && queue.kind.is_none() && queue.user_limit.is_none() {
        queue.queue_type.get_or_insert_with(|| "parent".into());
    }
    add_default_rows(queue);
    for row in &mut queue.capacities.0 {
        let all = JerseyNumber::of(100.0);
        let parents = above.map_or(Some((all, all)), |above| {
            let same = above.iter().find(|(label, ..)| *label == row.partition_name);
            same.map(|&(_, capacity, max)| (capacity, max))
        });
        let Some((capacity, max)) = parents else { continue };
        row.absolute_capacity = row.absolute_capacity.or(percent_of(row.capacity, capacity));
        row.absolute_max_capacity = row.absolute_max_capacity.or(percent_of(row.max_capacity, max));
        row.capacity = row.capacity.or(ratio(row.absolute_capacity, capacity));
        row.max_capacity = row.max_capacity.or(ratio(row.absolute_max_capacity, max));
    }
    // A queue with no application holds nothing, and waits for nothing.
    if queue.num_applications.is_some_and(JerseyNumber::is_zero) {
        for row in &mut queue.resources.0 {
            for absent in [&mut row.used, &mut row.pending].into_iter().filter(|it| !it.is_given) {
                *absent = Resource::of(Resources::default());
            }
        }
    }
    let rows = queue.capacities.0.iter();
    let own: Vec<_> = rows
        .map(|row| (row.partition_name.clone(), row.absolute_capacity, row.absolute_max_capacity))
        .collect();
    queue.queues.0.iter_mut().for_each(|child| complete_below(child, Some(&own), types_leaves));
}

fn add_default_rows(queue: &mut Queue) {
    if queue.capacities.0.is_empty() {
        queue.is_default_only = true;
        queue.capacities.0.push(PartitionCapacity {
            capacity: queue.capacity,
            used_capacity: queue.used_capacity,
            max_capacity: queue.max_capacity,
            absolute_capacity: queue.absolute_capacity,
            absolute_used_capacity: queue.absolute_used_capacity,
            absolute_max_capacity: queue.absolute_max_capacity,
            ..PartitionCapacity::default()
        });
    }
    if queue.resources.0.is_empty() && (queue.is_leaf() || queue.resources_used.is_given) {
        queue.resources.0.push(PartitionUsage {
            used: queue.resources_used.clone(),
            ..PartitionUsage::default()
        });
    }
    if let Some(row) = queue.resources.0.iter_mut().find(|row| row.partition_name.is_empty()) {
        row.am_used = row.am_used.take().or(queue.am_used.take());
        row.am_limit = row.am_limit.take().or(queue.am_limit.take());
        row.user_am_limit = row.user_am_limit.take().or(queue.user_am_limit.take());
    }
    for user in queue.users.0.iter_mut().filter(|user| user.resources.0.is_empty()) {
        let (used, am_used) = (user.resources_used.clone(), user.am_used.take());
        user.resources.0.push(PartitionUsage { used, am_used, ..PartitionUsage::default() });
    }
}

fn percent_of(percent: JerseyNumber, whole: JerseyNumber) -> JerseyNumber {
    let both = percent.known().zip(whole.known());
    both.map(|_| JerseyNumber::of(percent.number() * whole.number() / 100.0)).unwrap_or_default()
}

/// `part` as a percentage of `whole`; unknown if that is 0.
fn ratio(part: JerseyNumber, whole: JerseyNumber) -> JerseyNumber {
    part.known()
        .map(|_| JerseyNumber::of(100.0 * part.number() / whole.number()))
        .unwrap_or_default()
}

/// Gives a leaf that reports no pending sum that of its applications, if each lists its requests.
pub(super) fn sum_pending(
    spec: &mut ClusterSpec,
    usage: &mut [ReportedQueue],
    of_apps: &[ReportedQueue],
) {
    if spec.config.queues.iter().all(|queue| queue.unreported.is_empty()) {
        return;
    }
    let mut sums = HashMap::<_, Resources>::new();
    of_apps
        .iter()
        .for_each(|row| sums.entry((&row.path, &row.partition)).or_default().add(&row.pending));
    let lacks_sum = |app: &&AppSpec| {
        let work = app.observed.as_ref().and_then(|status| status.unreported.as_ref());
        work.is_some_and(|work| work.figures.contains(&Figure::Pending))
    };
    let in_doubt: HashSet<_> = spec.apps.iter().filter(lacks_sum).map(|app| &app.queue).collect();
    let mut queues: HashMap<_, _> =
        spec.config.queues.iter_mut().map(|it| (it.path.clone(), it)).collect();
    for row in usage.iter_mut().filter(|row| !in_doubt.contains(&row.path)) {
        let figures =
            queues.get_mut(&row.path).and_then(|it| it.unreported.get_mut(&row.partition));
        let Some(figures) = figures.filter(|it| it.contains(&Figure::Pending)) else { continue };
        if let Some(sum) = sums.get(&(&row.path, &row.partition)).cloned() {
            figures.retain(|&figure| figure != Figure::Pending);
            row.pending = sum;
        }
    }
}
