//! The queue tree as the console shows it: folded, and at one scope.

use allot_model::query::{QueueFilter, QueueOrder};
use allot_model::report::{QueueList, QueueTree, QueueTreeRow};

use super::queue_order::{QueueSearch, walk_in_order};
use super::queues::UsageView;
use crate::prelude::*;

/// A tree opens to the deepest level at which it has no more rows than this.
const MAX_ROWS_UNFOLDED: usize = 60;
/// A tree of no more rows than this fits on a screen, and so keeps its rows of zeros.
const MAX_ROWS_WITH_IDLE: usize = 12;

/// The parent queues that a user has folded or unfolded, reversing their initial state.
#[derive(Clone, Debug, Default)]
pub struct ToggledQueues(pub Vec<QueuePath>);

impl ToggledQueues {
    /// A test of whether a queue's children are visible. With `opens_whole`, all are at first.
    pub(super) fn is_open<'a>(
        &self,
        cluster: &'a Cluster,
        opens_whole: bool,
    ) -> impl Fn(QueueId) -> bool + use<'a> {
        let mut at_depth = [0; QueuePath::MAX_DEPTH];
        cluster.tree.iter().for_each(|(_, queue)| at_depth[queue.spec.path.depth()] += 1);
        let rows_to = |depth: usize| at_depth[..=depth].iter().sum::<usize>();
        let fits = |&depth: &usize| opens_whole || rows_to(depth) <= MAX_ROWS_UNFOLDED;
        let deepest = (1..QueuePath::MAX_DEPTH).take_while(fits).last().unwrap_or(1);
        let toggled: HashSet<_> = self.0.iter().filter_map(|path| cluster.tree.id(path)).collect();
        move |queue| (cluster.tree.path(queue).depth() < deepest) != toggled.contains(&queue)
    }
}

/// What a user has chosen to see of the tree.
#[derive(Clone, Debug)]
pub struct TreeOptions {
    pub resource: ResourceName,
    pub folds: ToggledQueues,
    /// Whether to list the queues that have no access, and those whose row is all zeros.
    pub show_all: bool,
}

/// The visible rows of the tree at the scope of `filter`.
pub fn queue_tree(
    cluster: &Cluster,
    filter: &QueueFilter,
    TreeOptions { resource, folds, show_all }: &TreeOptions,
    paging: Paging,
) -> QueryResult<QueueTree> {
    let search = QueueSearch::of(cluster, &filter.selector);
    let view = UsageView::new(cluster, &search.nodes)?;
    let scope = cluster.find_scope(filter.partition.as_ref())?;
    let top = cluster.find_top(filter.queue.as_ref())?;
    let is_search = !search.words.is_empty();
    let is_open = folds.is_open(cluster, is_search);
    let is_ranked = filter.sort.is_none() && cluster.is_flat_below(top);
    let sort = |children: &mut Vec<QueueId>| match &filter.sort {
        Some(order) => view.sort(children, scope, resource, order),
        None if is_ranked => view.rank(children, scope, resource),
        None => {}
    };
    // A tree that starts below the root opens at least its first level.
    let is_top_folded = folds.0.contains(cluster.tree.path(top));
    let is_open = |queue| if queue == top { !is_top_folded } else { is_open(queue) };
    let mut visible = walk_in_order(cluster, top, is_open, sort);
    let below_top = || cluster.tree.walk(top, |_| true);
    let is_relevant = |queue| cluster.has_access_or_work(queue, scope);

    let (mut no_access, mut idle) = (0, Vec::<QueueId>::new());
    if is_search {
        let found = below_top().filter(|&queue| search.finds(cluster.tree.path(queue)));
        let with_ancestors: HashSet<_> =
            found.flat_map(|queue| cluster.tree.lineage(queue)).collect();
        visible.retain(|queue| with_ancestors.contains(queue));
    } else {
        no_access = below_top().filter(|&queue| !is_relevant(queue)).count() as u64;
        let is_idle = |queue| view.is_idle_below(queue, scope, resource);
        if visible.len() > MAX_ROWS_WITH_IDLE && !is_idle(top) {
            idle.extend(visible.iter().filter(|&&queue| is_relevant(queue) && is_idle(queue)));
        }
        if !show_all {
            let idle: HashSet<&QueueId> = idle.iter().collect();
            visible.retain(|queue| is_relevant(*queue) && !idle.contains(queue));
        }
    }
    let waits = |&&queue: &&QueueId| cluster.usages.usage(queue, scope).pending_tasks > 0;
    let row = |queue| QueueTreeRow { row: view.row(queue, scope), expanded: is_open(queue) };
    Ok(QueueTree {
        total: visible.len() as u64,
        no_access,
        idle: idle.len() as u64,
        idle_waiting: idle.iter().filter(waits).count() as u64,
        is_ranked,
        items: paging.cut(visible).map(row).collect(),
        node_selector: search.nodes.to_string(),
        name_words: search.words,
    })
}

impl Cluster {
    /// Whether `top` has several children, and all are leaves. Their order then shows no structure.
    pub(super) fn is_flat_below(&self, top: QueueId) -> bool {
        let children = &self.tree.get(top).children;
        children.len() > 1 && children.iter().all(|&child| self.tree.get(child).children.is_empty())
    }
}

impl UsageView<'_> {
    /// Whether `top` and every queue below it are known to neither use, wait for nor be guaranteed
    /// `resource`. The root's guarantee is only the capacity, and does not count.
    pub fn is_idle_below(&self, top: QueueId, scope: Scope, resource: &ResourceName) -> bool {
        let (tree, partition) = (&self.cluster.tree, self.cluster.scope_partition(scope));
        let is_here = |name: &PartitionName| partition.is_none_or(|here| here == name);
        self.shares.is_none()
            && tree.walk(top, |_| true).all(|queue| {
                let gauge = self.gauge(queue, scope, resource);
                [gauge.used, gauge.reserved, gauge.pending] == [0; 3]
                    && (gauge.guaranteed == 0 || queue == QueueId::ROOT)
                    && !tree.get(queue).spec.unreported.iter().any(|(name, _)| is_here(name))
            })
    }
}

/// The children of `parent` that may use a scope or have work there, in `order` of `resource`.
pub fn queue_children(
    cluster: &Cluster,
    parent: &QueuePath,
    partition: Option<&PartitionName>,
    (resource, order): (&ResourceName, &QueueOrder),
    paging: Paging,
) -> QueryResult<QueueList> {
    let (parent, scope) = (cluster.find_queue(parent)?, cluster.find_scope(partition)?);
    let mut children = cluster.tree.get(parent).children.clone();
    children.retain(|&child| cluster.has_access_or_work(child, scope));
    let view = UsageView::whole(cluster);
    view.sort(&mut children, scope, resource, order);
    Ok(QueueList {
        total: children.len() as u64,
        items: paging.cut(children).map(|child| view.row(child, scope)).collect(),
    })
}

/// What a queue has on one partition.
#[derive(Clone, Debug)]
pub struct QueueOnPartition {
    pub partition: PartitionName,
    /// On ready nodes.
    pub used: Resources,
    /// Whether any of its tasks run there or wait for it.
    pub has_work: bool,
}

/// Every partition that a queue may use or has work on.
pub fn queue_partitions(cluster: &Cluster, path: &QueuePath) -> QueryResult<Vec<QueueOnPartition>> {
    let queue = cluster.find_queue(path)?;
    let scopes = cluster.every_scope().into_iter();
    let on_partition = |scope| {
        let usage = cluster.usages.usage(queue, scope);
        Some(QueueOnPartition {
            partition: cluster.scope_name(scope)?,
            used: cluster.catalog.sparse(&usage.used),
            has_work: !usage.is_idle(),
        })
    };
    Ok(scopes
        .filter(|&scope| cluster.has_access_or_work(queue, scope))
        .filter_map(on_partition)
        .collect())
}
