//! Which queues, partitions and resources get a line in `allot queues`.

use std::collections::BTreeSet;

use allot_model::Limit;
use allot_model::owner::{Figure, QueueState};
use allot_model::query::QueueFilter;

use crate::prelude::*;

/// From this share of its limit, a minor resource or a quota term is worth a line.
pub const NEAR_LIMIT_PERCENT: u128 = 80;

pub type Line<'a> = (&'a QueueRow, ResourceName);

pub fn is_near_limit(used: u128, limit: u128) -> bool {
    used > 0 && used.saturating_mul(100) >= limit.saturating_mul(NEAR_LIMIT_PERCENT)
}

/// A line for each row and each of the `chosen` resources, or else its relevant ones.
pub fn all<'a>(rows: &'a [QueueRow], chosen: Option<&[ResourceName]>) -> Vec<Line<'a>> {
    let lines = rows.iter().flat_map(|row| {
        let resources = chosen.map_or_else(|| relevant_resources(row), <[_]>::to_vec);
        resources.into_iter().map(move |resource| (row, resource))
    });
    lines.collect()
}

/// Keeps the lines that tell something. The queue that `filter` names keeps all those of the scope
/// that was asked for. `is_chosen` says that the user named the resources.
pub fn fold(lines: &mut Vec<Line<'_>>, filter: &QueueFilter, is_chosen: bool) {
    // A partition on which no queue has a setting only splits up the figures across the cluster.
    let with_settings =
        lines.iter().filter(|(row, name)| row.path.depth() > 0 && has_setting(row, name));
    let with_settings: BTreeSet<_> = with_settings.map(|(row, _)| row.partition.clone()).collect();
    lines.retain(|(row, name)| {
        let is_named = filter.queue.as_ref() == Some(&row.path);
        let is_asked_scope = row.partition == filter.partition;
        let is_close = matches!(row.resolved_max.get(name),
            Limit::AtMost(max) if is_near_limit(row.used.get(name) + row.pending.get(name), max));
        let is_exhausted = row.amount(Figure::Headroom, name) == Some(0);
        let is_worth_a_line = is_chosen || is_main(name) || is_close || is_exhausted;
        // A max of 0 on one resource that the queue does not ask for is a row of zeros too.
        let is_barred =
            !is_chosen && row.closed_by.is_none() && row.max.get(name) == Limit::AtMost(0);
        let is_special = is_asked_scope && (row.state != QueueState::Open || row.path.depth() == 0);
        (is_named && is_asked_scope)
            || ((is_asked_scope || is_named || with_settings.contains(&row.partition))
                && is_worth_a_line
                && (has_work(row, name) || (has_setting(row, name) && !is_barred) || is_special))
    });
}

/// A figure that is unknown may be work.
fn has_work(row: &QueueRow, name: &ResourceName) -> bool {
    let amounts = [&row.used, &row.used_not_ready, &row.reserved, &row.pending];
    amounts.iter().any(|amounts| amounts.get(name) > 0) || row.lacks(Figure::Used)
}

/// Whether the queue itself has a guarantee or a max at the row's scope.
fn has_setting(row: &QueueRow, name: &ResourceName) -> bool {
    let has_share = |shares: &QueueShares| shares.guaranteed.contains_key(name);
    row.guaranteed.get(name) > 0
        || row.max.get(name) != Limit::Unlimited
        || row.configured_max.contains_key(name)
        || row.shares.as_ref().is_some_and(has_share)
}

/// The resources that get a line for `row`: the main ones of its partition, and any other that it
/// uses, waits for or is limited by. Never empty, so that every queue is listed.
fn relevant_resources(row: &QueueRow) -> Vec<ResourceName> {
    let mut names = main_resources(&row.capacity);
    names.extend(row.shares.iter().flat_map(|shares| shares.resources.iter().cloned()));
    for (name, capacity) in row.capacity.iter() {
        let held = row.used.get(name) + row.used_not_ready.get(name);
        // Work is pending on each partition that it may use, even one that lacks the resource.
        let wanted = row.pending.get(name) > 0 && (capacity > 0 || row.partition.is_none());
        // `max: 50%` and `max: 0` cover every resource, and so single out none.
        let open = row.closed_by.is_none();
        let is_amount = |max: &String| !max.ends_with('%');
        let limited = open
            && row.resolved_from.get(name) == Some(&row.path)
            && row.configured_max.get(name).map_or(capacity > 0, is_amount);
        let exhausted = open && row.amount(Figure::Headroom, name) == Some(0);
        let in_play = (held > 0 || wanted) && (is_main(name) || exhausted);
        if (limited || in_play) && !names.contains(name) {
            names.push(name.clone());
        }
    }
    if names.is_empty() {
        names.push(ResourceName::cpu());
    }
    names.sort_by_key(ResourceName::prominence);
    names
}
