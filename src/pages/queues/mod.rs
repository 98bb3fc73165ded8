//! `/queues`: the tree on a chosen partition, or a matrix of every queue on every partition.

mod matrix;
mod tree;

use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct QueuesData {
    partitions: PartitionList,
    partition_window: Paging,
    /// The chosen partition, or the whole cluster.
    scope: PartitionRow,
    resource: ResourceName,
    window: Paging,
    content: QueuesView,
    history: Option<ServerHtml>,
}

#[derive(Clone, Serialize, Deserialize)]
enum QueuesView {
    /// The tree, and how many nodes its figures cover.
    Tree(QueueTree, u64),
    Matrix(Vec<(PartitionName, ResourceName)>, QueueMatrix),
}

#[server(prefix = "/fn", endpoint = "queues", input = GetUrl)]
async fn read_queues(url: String) -> ServerFnResult<QueuesData> {
    use allot_core::query::ToggledQueues;

    let mut answer = crate::ssr::query_cluster(&url, |request| {
        let (cluster, params) = (request.cluster, &request.params);
        let filter = QueueFilter::from_params(params)?;
        let partition_window =
            Paging { offset: params.read("partitions")?.unwrap_or(0), limit: 11 };
        let mut partitions = query::partitions(cluster, partition_window);
        partitions.items.retain(|partition| partitions.total == 1 || !is_unused_default(partition));
        let scope = query::partition(cluster, filter.partition.as_ref())?;
        let resource = request.resource(&scope)?;
        let folds =
            ToggledQueues(params.all("fold").filter_map(|path| path.parse().ok()).collect());
        let window = crate::ssr::request::window(params, 100)?;

        let content = if params.get("view") == Some("matrix") {
            let column = |partition: &PartitionRow| {
                let name = partition.name.clone().unwrap_or_default();
                request.resource(partition).map(|resource| (name, resource))
            };
            let columns = partitions.items.iter().map(column).collect::<Result<Vec<_>, _>>()?;
            let matrix = query::queue_matrix(cluster, &columns, &folds, window)?;
            QueuesView::Matrix(columns, matrix)
        } else {
            let (selector, partition) = (filter.selector.clone(), filter.partition.clone());
            let nodes = NodeFilter { selector, partition, ..NodeFilter::default() };
            let nodes = crate::ssr::count_nodes(cluster, &nodes)?;
            let show_all = params.get("show") == Some("all");
            let mut tree = query::queue_tree(cluster, &filter, &folds, show_all, window)?;
            tree.items.iter_mut().for_each(|branch| branch.row.owner_facts.clear());
            QueuesView::Tree(tree, nodes)
        };
        let history = None;
        Ok(QueuesData { partitions, partition_window, scope, resource, window, content, history })
    })?;
    if let Ok(data @ QueuesData { content: QueuesView::Tree(..), .. }) = &mut answer {
        let subject = links::partition_params(data.scope.name.as_ref());
        let subject = subject.with("by", "queue").with("depth", 1);
        data.history = history_card(&url, subject, &data.resource).await;
    }
    Ok(answer)
}

/// Whether this is an empty `default` partition. It always exists, but is hidden where other
/// partitions claim every node.
pub fn is_unused_default(partition: &PartitionRow) -> bool {
    partition.nodes == 0
        && partition.capacity.is_zero()
        && partition.name.as_ref().is_some_and(PartitionName::is_default)
}

#[component]
pub fn QueuesPage() -> impl IntoView {
    live_page(read_queues, |data| {
        let page_url = use_page_url();
        let is_matrix = Memo::new(move |_| {
            page_url.with(|page_url| page_url.params.get("view") == Some("matrix"))
        });
        let views = move || page_url.with(|page_url| view_switch(page_url, is_matrix.get()));
        let finder = move || {
            (!is_matrix.get()).then(|| view! { <SelectorBox placeholder="Count usage and free room only on the nodes that match this selector" /> })
        };
        let head = block("page-head", [heading("Queues"), views.into_any()]);
        all([head, finder.into_any(), data.render(body)])
    })
}

fn view_switch(page_url: &PageUrl, is_matrix: bool) -> AnyView {
    let kept = page_url.params.only(&["resource", "fold", "partitions"]);
    let tree_url = if is_matrix { kept.url("/queues") } else { page_url.url() };
    let tree = switch_link(tree_url, !is_matrix, "Tree");
    let matrix = switch_link(kept.with("view", "matrix").url("/queues"), is_matrix, "Matrix");
    switch("View", vec![tree, matrix])
}

fn body(data: &QueuesData, page_url: &PageUrl) -> AnyView {
    let more = pager_by("partitions", page_url, data.partition_window, data.partitions.total);
    match &data.content {
        QueuesView::Tree(tree, nodes) => {
            let tree = tree::tree_card(data, tree, *nodes, page_url);
            let history = optional_html(&data.history);
            stack([partition_switch(data, page_url), more, tree, history])
        }
        QueuesView::Matrix(columns, matrix) => {
            stack([more, matrix::matrix_card(data, columns, matrix, page_url)])
        }
    }
}

fn partition_switch(data: &QueuesData, page_url: &PageUrl) -> AnyView {
    let choice = |partition: &PartitionRow| {
        let name = partition.name.as_ref().map_or("", PartitionName::as_str);
        let title = all([
            span("strong", text(if name.is_empty() { "All partitions" } else { name })),
            muted(format::count(partition.nodes, "node")),
        ]);
        let reading = partition.signature().map(|resource| {
            let gauge = partition.gauge(&resource);
            let share = format::percent(gauge.used, gauge.capacity);
            let capacity = format::named_amount(&resource, gauge.capacity);
            all([bar(&gauge), note(format!("{share} of {capacity}"))])
        });
        let kept = page_url.params.only(&["selector", "fold", "partitions"]);
        let href = kept.with("partition", name).url("/queues");
        let content =
            all([span("tile-line", title), reading.unwrap_or_else(|| note("no ready capacity"))]);
        in_page_link("tile", href, partition.name == data.scope.name, content)
    };
    let choices: Vec<_> =
        [&data.partitions.cluster].into_iter().chain(&data.partitions.items).map(choice).collect();
    view! { <nav class="tiles" aria-label="Partition">{choices}</nav> }.into_any()
}
