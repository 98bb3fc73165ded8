//! `/queues`: the tree on a chosen partition, or a matrix of every queue on every partition.

mod matrix;
#[cfg(feature = "ssr")]
mod read;
mod tree;

use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct QueuesData {
    /// Every resource that the cluster has or that work waits for.
    resources: Vec<ResourceName>,
    partition_window: Paging,
    window: Paging,
    content: QueuesView,
}

#[derive(Clone, Serialize, Deserialize)]
enum QueuesView {
    Tree(Box<TreeData>),
    Matrix(QueueMatrix),
}

#[derive(Clone, Serialize, Deserialize)]
struct TreeData {
    tree: QueueTree,
    /// How many nodes the tree's figures cover.
    nodes: u64,
    /// Whether the source says which queue uses which node.
    knows_nodes: bool,
    /// The chosen partition, or the whole cluster.
    scope: PartitionRow,
    resource: ResourceName,
    /// The resources that may be chosen at this scope.
    offered: Vec<ResourceName>,
    /// The whole cluster, and then one page of the partitions.
    tiles: Vec<PartitionTile>,
    partition_total: u64,
    history: Option<ServerHtml>,
}

#[derive(Clone, Serialize, Deserialize)]
struct PartitionTile {
    name: Option<PartitionName>,
    nodes: u64,
    /// Of its scarce resource; `None` with no ready capacity.
    gauge: Option<UsageBar>,
}

#[server(prefix = "/fn", endpoint = "queues", input = GetUrl)]
async fn read_queues(url: String) -> ServerFnResult<QueuesData> {
    let mut answer = crate::ssr::query_cluster(&url, read::read)?;
    if let Ok(QueuesData { content: QueuesView::Tree(data), .. }) = &mut answer {
        let subject = links::partition_params(data.scope.name.as_ref());
        let subject = subject.with("by", "queue").with("depth", 1);
        data.history = history_card(&url, subject, &data.resource).await;
    }
    Ok(answer)
}

#[component]
pub fn QueuesPage() -> impl IntoView {
    live_page(read_queues, |data| {
        let page_url = use_page_url();
        let is_matrix = Memo::new(move |_| {
            page_url.with(|page_url| page_url.params.get("view") == Some("matrix"))
        });
        let head = move || {
            let views = page_url.with(|page_url| view_switch(page_url, is_matrix.get()));
            block("page-head", [heading(nouns().queue.titles()), views])
        };
        let finder = move || {
            (!is_matrix.get()).then(|| view! { <SelectorBox placeholder="Part of a name, or a selector to count only the nodes that match it" /> })
        };
        all([head.into_any(), finder.into_any(), data.render(body)])
    })
}

fn view_switch(page_url: &PageUrl, is_matrix: bool) -> AnyView {
    let kept = page_url.params.only(&["resource", "fold", "scale"]);
    let tree_url = if is_matrix { kept.url("/queues") } else { page_url.url() };
    let tree = switch_link(tree_url, !is_matrix, "Tree");
    let matrix = switch_link(kept.with("view", "matrix").url("/queues"), is_matrix, "Matrix");
    switch("View", vec![tree, matrix])
}

fn body(data: &QueuesData, page_url: &PageUrl) -> AnyView {
    match &data.content {
        QueuesView::Tree(tree) => stack([
            when(tree.partition_total > 1, || partition_switch(data, tree, page_url)),
            partition_pager(data, tree.partition_total, page_url),
            tree::tree_card(data, tree, page_url),
            optional_html(&tree.history),
        ]),
        QueuesView::Matrix(matrix) => stack([
            partition_pager(data, matrix.column_total, page_url),
            matrix::matrix_card(data, matrix, page_url),
        ]),
    }
}

fn partition_pager(data: &QueuesData, total: u64, page_url: &PageUrl) -> AnyView {
    let window = data.partition_window;
    when(window.offset > 0 || total > window.limit as u64, || {
        let steps = pager_by("partitions", page_url, window, total);
        block("partition-pager", [muted(nouns().partition.titles()), steps])
    })
}

fn partition_switch(data: &QueuesData, tree: &TreeData, page_url: &PageUrl) -> AnyView {
    let choice = |tile: &PartitionTile| {
        let name = tile.name.as_ref().map_or("", PartitionName::as_str);
        let title = all([
            span("strong", middle_ellipsis_to(if name.is_empty() { "Cluster" } else { name }, 24)),
            span("muted size", text(format::count(tile.nodes, "node"))),
        ]);
        let reading = tile.gauge.as_ref().map(|gauge| {
            let share = format::percent(gauge.used, gauge.capacity);
            let size = amount_among(&gauge.resource, gauge.capacity, &data.resources);
            let noun = short_noun(&gauge.resource, &data.resources);
            let short = span("note brief", text(format!("{share} {noun}")));
            all([bar(gauge), span("note size", text(format!("{share} of {size}"))), short])
        });
        let kept = page_url.params.only(&["selector", "fold", "partitions", "scale"]);
        let href = kept.with("partition", name).url("/queues");
        let content =
            all([span("tile-line", title), reading.unwrap_or_else(|| note("no ready capacity"))]);
        in_page_link("tile", href, tile.name == tree.scope.name, content)
    };
    let choices = all(tree.tiles.iter().map(choice));
    view! { <nav class="partition-tiles" aria-label="Partition">{choices}</nav> }.into_any()
}

/// A resource's name for a narrow place: without its domain, unless that tells two vendors apart.
fn short_noun<'a>(resource: &'a ResourceName, others: &[ResourceName]) -> &'a str {
    let last_part = |name: &'a str| name.rsplit('/').next().unwrap_or(name);
    let noun = noun_among(resource, others);
    let is_shared =
        |other: &ResourceName| other != resource && other.as_str().ends_with(last_part(noun));
    if others.iter().any(is_shared) { noun } else { last_part(noun) }
}

/// A link that shows the `hidden` rows and columns, which are given in words, or hides them again.
fn show_all_link(hidden: &[String], page_url: &PageUrl) -> AnyView {
    when(!hidden.is_empty(), || {
        let is_shown = page_url.params.get("show") == Some("all");
        let (verb, value) = if is_shown { ("Hide", "") } else { ("Show", "all") };
        let words = format!("{verb} {}", hidden.join(" and "));
        block("folded-rows", [toggle_link(page_url.with("show", value), words)])
    })
}
