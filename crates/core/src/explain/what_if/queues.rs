//! The rows of the queue tree that differ between two clusters.

use allot_model::admission::AdmissionRules;
use allot_model::query::QueueFilter;
use allot_model::report::{QueueChange, QueueRow};

use crate::prelude::*;
use crate::query;

/// How many rows differ, and the requested page of them. A large tree has too many rows to hold
/// them all, so they are made a queue at a time.
pub(super) fn queue_changes(
    before: &Cluster,
    after: &Cluster,
    paging: Paging,
) -> QueryResult<(u64, Vec<QueueChange>)> {
    let (mut total, mut page) = (0, Vec::new());
    let mut add = |change| {
        page.extend((paging.offset..paging.end()).contains(&total).then_some(change));
        total += 1;
    };
    let removed = paths(before).filter(|path| after.tree.id(path).is_none());
    for path in paths(after).chain(removed) {
        let mut old = rows(before, path)?;
        let has_new_rules = admission(before, path) != admission(after, path);
        for row in rows(after, path)? {
            let place = old.iter().position(|old| old.partition == row.partition);
            let before = place.map(|place| old.remove(place));
            if before.as_ref().is_none_or(|before| !is_alike(before, &row))
                || (has_new_rules && row.partition.is_none())
            {
                // The owner's own values describe the unchanged cluster, so leave them out.
                let after = QueueRow { owner_headroom: None, owner_facts: Vec::new(), ..row };
                add(QueueChange { before, after: Some(after) });
            }
        }
        old.into_iter().for_each(|row| add(QueueChange { before: Some(row), after: None }));
    }
    Ok((total as u64, page))
}

fn paths(cluster: &Cluster) -> impl Iterator<Item = &QueuePath> {
    cluster.tree.walk(QueueId::ROOT, |_| true).map(|id| cluster.tree.path(id))
}

fn admission<'a>(cluster: &'a Cluster, path: &QueuePath) -> Option<&'a AdmissionRules> {
    cluster.tree.id(path).map(|id| &cluster.tree.get(id).spec.rules.admission)
}

/// The rows of one queue, without those of the queues below it.
fn rows(cluster: &Cluster, path: &QueuePath) -> QueryResult<Vec<QueueRow>> {
    if cluster.tree.id(path).is_none() {
        return Ok(Vec::new());
    }
    let filter = QueueFilter { queue: Some(path.clone()), ..QueueFilter::default() };
    let scopes = Paging { offset: 0, limit: cluster.partitions.in_order().len() + 1 };
    let mut rows = query::queues(cluster, &filter, scopes)?.items;
    rows.retain(|row| row.path == *path);
    Ok(rows)
}

/// Whether two rows agree. A resource that only one lists counts as 0, or unlimited, in the other.
fn is_alike(a: &QueueRow, b: &QueueRow) -> bool {
    let amounts_of = |row: &QueueRow, name| {
        let amounts = [&row.guaranteed, &row.headroom, &row.used].map(|amounts| amounts.get(name));
        (amounts, row.max.get(name), row.resolved_max.get(name))
    };
    let mut names = a.capacity.iter().chain(b.capacity.iter());
    (a.state, a.access, &a.closed_by) == (b.state, b.access, &b.closed_by)
        && names.all(|(name, _)| amounts_of(a, name) == amounts_of(b, name))
}
