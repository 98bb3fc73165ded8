//! Queries the cluster for `/queues`.

use allot_core::query::{MatrixOptions, ToggledQueues, TreeOptions};

use super::{PartitionTile, QueuesData, QueuesView, TreeData};
use crate::prelude::*;
use crate::ssr::request::{PageRequest, window};

/// As many partitions as fit side by side at 1,280 px.
const MAX_PARTITIONS: usize = 12;

pub fn read(request: PageRequest<'_>) -> Result<QueuesData, QueryError> {
    let (cluster, params) = (request.cluster, &request.params);
    let offset = params.read("partitions")?.unwrap_or(0);
    let partition_window = Paging { offset, limit: MAX_PARTITIONS };
    let window = window(params, 100)?;
    let folds = ToggledQueues(params.all("fold").filter_map(|path| path.parse().ok()).collect());
    let (resource, show_all) = (params.read("resource")?, params.get("show") == Some("all"));

    let content = if params.get("view") == Some("matrix") {
        // A column's header sorts by `used@PARTITION`.
        let order = params.get("sort").unwrap_or_default();
        let (order, partition) = order.split_once('@').unwrap_or((order, ""));
        let order = param("sort", order).with("partition", partition);
        let options = MatrixOptions {
            resource,
            folds,
            show_all,
            sort: order.read("sort")?,
            sort_partition: order.read("partition")?,
            columns: partition_window,
        };
        QueuesView::Matrix(query::queue_matrix(cluster, &options, window)?)
    } else {
        let filter = QueueFilter::from_params(params)?;
        let scope = query::partition(cluster, filter.partition.as_ref())?;
        let resource = resource.unwrap_or_else(|| query::default_resource(cluster, &scope));
        let options = TreeOptions { resource, folds, show_all };
        let mut tree = query::queue_tree(cluster, &filter, &options, window)?;
        tree.items.iter_mut().for_each(|branch| branch.row.owner_facts.clear());
        let nodes =
            links::partition_params(scope.name.as_ref()).with("selector", &tree.node_selector);
        let (tiles, partition_total) = tiles(cluster, partition_window);
        QueuesView::Tree(Box::new(TreeData {
            nodes: crate::ssr::count_nodes(cluster, &NodeFilter::from_params(&nodes)?)?,
            offered: resources_of(cluster, &scope),
            resource: options.resource,
            knows_nodes: cluster.knows_queues_by_node(),
            history: None,
            tree,
            scope,
            tiles,
            partition_total,
        }))
    };
    let resources = resources_of(cluster, &query::partition(cluster, None)?);
    Ok(QueuesData { resources, partition_window, window, content })
}

/// The resources that `scope` has, or that work waits for there.
fn resources_of(cluster: &Cluster, scope: &PartitionRow) -> Vec<ResourceName> {
    let mut resources = scope.capacity.clone();
    resources.add(&scope.pending);
    for name in query::share_resources(cluster) {
        resources.set(name, 1);
    }
    resources.present()
}

/// The tiles of the cluster and of the partitions in `window`, and how many partitions there are.
fn tiles(cluster: &Cluster, window: Paging) -> (Vec<PartitionTile>, u64) {
    let PartitionList { cluster: whole, mut items, .. } = query::partitions(cluster, Paging::ALL);
    items.retain(|partition| !is_unused_default(partition));
    let tile = |row: &PartitionRow| PartitionTile {
        name: row.name.clone(),
        nodes: row.nodes,
        gauge: row.scarce().map(|resource| row.gauge(&resource)),
    };
    ([&whole].into_iter().chain(window.cut(&items)).map(tile).collect(), items.len() as u64)
}

/// Whether this is an empty `default` partition. It always exists, but is hidden where other
/// partitions claim every node.
fn is_unused_default(partition: &PartitionRow) -> bool {
    partition.nodes == 0
        && partition.capacity.is_zero()
        && partition.name.as_ref().is_some_and(PartitionName::is_default)
}
