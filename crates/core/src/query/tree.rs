//! The queue tree as the console shows it: folded, at one scope or on many partitions at once.

use std::cmp::Reverse;

use allot_model::owner::Figure;
use allot_model::query::QueueFilter;
use allot_model::report::{MatrixCell, MatrixRow, QueueList, QueueMatrix, QueueTree, QueueTreeRow};

use super::queues::UsageView;
use crate::prelude::*;

/// A tree opens to the deepest level at which it has no more rows than this.
const MAX_ROWS_UNFOLDED: usize = 60;

/// The parent queues that a user has folded or unfolded, reversing their initial state.
#[derive(Clone, Debug, Default)]
pub struct ToggledQueues(pub Vec<QueuePath>);

impl ToggledQueues {
    /// A test of whether a queue's children are visible.
    fn is_open<'a>(&self, cluster: &'a Cluster) -> impl Fn(QueueId) -> bool + 'a {
        let mut at_depth = [0; QueuePath::MAX_DEPTH];
        cluster.tree.iter().for_each(|(_, queue)| at_depth[queue.spec.path.depth()] += 1);
        let rows_to = |depth: usize| at_depth[..=depth].iter().sum::<usize>();
        let fits = |&depth: &usize| rows_to(depth) <= MAX_ROWS_UNFOLDED;
        let deepest = (1..QueuePath::MAX_DEPTH).take_while(fits).last().unwrap_or(1);
        let toggled: HashSet<_> = self.0.iter().filter_map(|path| cluster.tree.id(path)).collect();
        move |queue| (cluster.tree.path(queue).depth() < deepest) != toggled.contains(&queue)
    }
}

/// The visible rows of the tree at the scope of `filter`. Queues with neither access nor work
/// there are listed only if `show_all`.
pub fn queue_tree(
    cluster: &Cluster,
    filter: &QueueFilter,
    folds: &ToggledQueues,
    show_all: bool,
    paging: Paging,
) -> QueryResult<QueueTree> {
    let view = UsageView::new(cluster, &filter.selector)?;
    let scope = cluster.find_scope(filter.partition.as_ref())?;
    let top = cluster.find_top(filter.queue.as_ref())?;
    let is_open = folds.is_open(cluster);
    let is_relevant = |queue| cluster.has_access_or_work(queue, scope);
    let unfolded = cluster.tree.walk(top, &is_open);
    let visible: Vec<_> = unfolded.filter(|&queue| show_all || is_relevant(queue)).collect();
    let row = |queue| QueueTreeRow { row: view.row(queue, scope), expanded: is_open(queue) };
    Ok(QueueTree {
        total: visible.len() as u64,
        no_access: cluster.tree.walk(top, |_| true).filter(|&id| !is_relevant(id)).count() as u64,
        items: paging.cut(visible).map(row).collect(),
    })
}

/// The visible queues on each of `columns`: a partition and the resource to show for it.
pub fn queue_matrix(
    cluster: &Cluster,
    columns: &[(PartitionName, ResourceName)],
    folds: &ToggledQueues,
    paging: Paging,
) -> QueryResult<QueueMatrix> {
    let resolved = columns.iter().map(|(name, shown)| Ok((cluster.find_scope(Some(name))?, shown)));
    let columns = resolved.collect::<Result<Vec<_>, QueryError>>()?;
    let (view, is_open) = (UsageView::whole(cluster), folds.is_open(cluster));
    let cell = |queue, scope: Scope, resource| {
        let row = cluster.has_access_or_work(queue, scope).then(|| view.row(queue, scope))?;
        let limits = (row.shares.is_some() || row.lacks(Figure::Headroom)).then(|| {
            let guaranteed = row.amount_text(Figure::Guaranteed, resource);
            format!("guaranteed {guaranteed} · max {}", row.max_text(resource))
        });
        let headroom = row.headroom.get(resource);
        Some(MatrixCell { gauge: row.gauge(resource), headroom, limits })
    };
    let row = |queue| MatrixRow {
        path: cluster.tree.path(queue).clone(),
        expanded: (!cluster.tree.get(queue).children.is_empty()).then(|| is_open(queue)),
        cells: columns.iter().map(|&(scope, resource)| cell(queue, scope, resource)).collect(),
    };
    let visible: Vec<_> = cluster.tree.walk(QueueId::ROOT, &is_open).collect();
    Ok(QueueMatrix { total: visible.len() as u64, items: paging.cut(visible).map(row).collect() })
}

/// The children of `parent` that may use a scope or have work there, the greatest user of
/// `resource` first.
pub fn queue_children(
    cluster: &Cluster,
    parent: &QueuePath,
    partition: Option<&PartitionName>,
    resource: &ResourceName,
    paging: Paging,
) -> QueryResult<QueueList> {
    let (parent, scope) = (cluster.find_queue(parent)?, cluster.find_scope(partition)?);
    let mut children = cluster.tree.get(parent).children.clone();
    children.retain(|&child| cluster.has_access_or_work(child, scope));
    if let Some(resource) = cluster.catalog.id(resource) {
        let used = |child| cluster.usages.usage(child, scope).used.get(resource);
        children.sort_by_cached_key(|&child| Reverse(used(child)));
    }
    let view = UsageView::whole(cluster);
    Ok(QueueList {
        total: children.len() as u64,
        items: paging.cut(children).map(|child| view.row(child, scope)).collect(),
    })
}
