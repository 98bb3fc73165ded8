//! The queue tree on many partitions at once.

use std::cmp::Reverse;

use allot_model::owner::Figure;
use allot_model::query::QueueOrder;
use allot_model::report::{MatrixCell, MatrixColumn, MatrixRow, QueueMatrix, UsageBar};

use super::queue_order::{default_resource, walk_in_order};
use super::queues::UsageView;
use super::tree::ToggledQueues;
use crate::prelude::*;
use crate::state::ratio::millionths;

/// What a user has chosen to see of the matrix.
#[derive(Clone, Debug)]
pub struct MatrixOptions {
    /// Without one, each partition shows the resource that is scarce there.
    pub resource: Option<ResourceName>,
    pub folds: ToggledQueues,
    /// Whether to list the empty rows and columns.
    pub show_all: bool,
    pub sort: Option<QueueOrder>,
    /// The column whose figures `sort` compares.
    pub sort_partition: Option<PartitionName>,
    pub columns: Paging,
}

/// The visible queues on the visible partitions. If every column is empty, as in a cluster with no
/// work and no guarantee, nothing is left out.
pub fn queue_matrix(
    cluster: &Cluster,
    options: &MatrixOptions,
    paging: Paging,
) -> QueryResult<QueueMatrix> {
    let (view, is_open) = (UsageView::whole(cluster), options.folds.is_open(cluster, false));
    let mut columns = Vec::new();
    for row in super::partitions(cluster, Paging::ALL).items {
        let scope = cluster.find_scope(row.name.as_ref())?;
        let resource = options.resource.clone().unwrap_or_else(|| default_resource(cluster, &row));
        let capacity = row.capacity.get(&resource);
        let partition = row.name.unwrap_or_default();
        columns.push((scope, MatrixColumn { partition, resource, capacity }));
    }
    let is_empty_in = |queue, (scope, column): &(Scope, MatrixColumn)| {
        view.is_idle_below(queue, *scope, &column.resource)
    };
    let is_sorted_by = |(_, column): &&(Scope, MatrixColumn)| {
        options.sort_partition.as_ref() == Some(&column.partition)
    };
    let sort_column = columns.iter().find(is_sorted_by).or(columns.first()).cloned();

    let filled: Vec<_> =
        columns.iter().filter(|column| !is_empty_in(QueueId::ROOT, column)).cloned().collect();
    let has_any = !filled.is_empty();
    let empty_columns = if has_any { columns.len() - filled.len() } else { 0 };
    if has_any && !options.show_all {
        columns = filled;
    }
    let column_total = columns.len() as u64;
    let columns: Vec<_> = options.columns.cut(columns).collect();

    let greatest_share = |queue| {
        let share = |(scope, column): &(Scope, MatrixColumn)| {
            let gauge = view.gauge(queue, *scope, &column.resource);
            millionths(gauge.used.saturating_add(gauge.pending), gauge.capacity)
        };
        columns.iter().map(share).max()
    };
    let is_flat = cluster.is_flat_below(QueueId::ROOT);
    let sort = |children: &mut Vec<QueueId>| match (&options.sort, &sort_column) {
        (Some(order), Some((scope, column))) => {
            view.sort(children, *scope, &column.resource, order)
        }
        _ if is_flat => children.sort_by_cached_key(|&child| Reverse(greatest_share(child))),
        _ => {}
    };
    let mut visible = walk_in_order(cluster, QueueId::ROOT, &is_open, sort);
    let is_filled = |&queue: &QueueId| {
        !has_any || queue == QueueId::ROOT || !columns.iter().all(|each| is_empty_in(queue, each))
    };
    let filled: Vec<_> = visible.iter().copied().filter(is_filled).collect();
    let empty_rows = visible.len() - filled.len();
    if !options.show_all {
        visible = filled;
    }

    let row = |queue| MatrixRow {
        path: cluster.tree.path(queue).clone(),
        expanded: (!cluster.tree.get(queue).children.is_empty()).then(|| is_open(queue)),
        cells: Vec::from_iter(
            columns.iter().map(|(scope, column)| cell(&view, queue, *scope, &column.resource)),
        ),
    };
    Ok(QueueMatrix {
        total: visible.len() as u64,
        column_total,
        empty_rows: empty_rows as u64,
        empty_columns: empty_columns as u64,
        items: paging.cut(visible).map(row).collect(),
        columns: columns.iter().map(|(_, column)| column.clone()).collect(),
    })
}

fn cell(
    view: &UsageView<'_>,
    queue: QueueId,
    scope: Scope,
    resource: &ResourceName,
) -> Option<MatrixCell> {
    let row = view.cluster.has_access_or_work(queue, scope).then(|| view.row(queue, scope))?;
    let limits = (row.shares.is_some() || row.lacks(Figure::Headroom)).then(|| {
        let guaranteed = row.amount_text(Figure::Guaranteed, resource);
        format!("guaranteed {guaranteed} · max {}", row.max_text(resource))
    });
    // What a queue holds on other partitions is in the other cells of its row.
    let gauge = UsageBar { held: 0, held_pending: 0, ..row.gauge(resource) };
    Some(MatrixCell { gauge, headroom: row.headroom.get(resource), limits })
}
