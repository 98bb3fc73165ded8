//! `/nodes`: the nodes that match a selector, with their totals, facets, and one page of rows.

mod facets;
mod list;
#[cfg(feature = "ssr")]
mod server;

use crate::prelude::*;

/// The value of the `column` parameter that asks for no label columns. Without the parameter,
/// default ones are shown.
const NO_COLUMNS: &str = "-";
const MAX_COLUMNS: usize = 12;

#[derive(Clone, Serialize, Deserialize)]
pub struct NodesData {
    /// The nodes, each with only the labels in `columns`, and with its rarest taint first.
    list: NodeList,
    /// The reservations on the listed nodes.
    reservations: Vec<ReservationRow>,
    window: Paging,
    cluster_nodes: u64,
    /// The resources that get a tile.
    resources: Vec<ResourceName>,
    /// The resources that get a column.
    resource_columns: Vec<ResourceName>,
    columns: Vec<LabelKey>,
    /// The heading of each of `columns`.
    column_titles: Vec<String>,
    /// The first of the `key_count` keys that can get a column.
    keys: Vec<LabelKey>,
    key_count: u64,
    /// Whether the cluster's nodes are in more than one partition.
    is_partitioned: bool,
    facets: NodeFacets,
    /// The heading of each of `facets.labels`.
    facet_titles: Vec<String>,
    /// How many partitions and taints there are, of which `facets` may hold only the first.
    partition_count: u64,
    taint_count: u64,
    /// The selector's words that were looked for in names and values, with commas between.
    search_words: String,
    /// The queues that hold the matching nodes.
    holders: Option<ServerHtml>,
    /// Whether `/queues` can show just these nodes.
    has_queue_view: bool,
    may_change: bool,
}

#[server(prefix = "/fn", endpoint = "nodes", input = GetUrl)]
async fn read_nodes(url: String) -> ServerFnResult<NodesData> {
    crate::ssr::query_cluster(&url, |request| server::read(&request))
}

#[component]
pub fn NodesPage() -> impl IntoView {
    live_page(read_nodes, |data| {
        let finder = view! { <SelectorBox placeholder="A name, a label value, a selector such as zone in (a,b),!spot, or a pasted nodeSelector block" /> };
        all([heading("Nodes"), finder.into_any(), data.render(body)])
    })
}

fn body(data: &NodesData, page_url: &PageUrl) -> AnyView {
    let filters = active_filters(page_url, &links::NODE_FILTERS[1..]);
    let searched = when(!data.search_words.is_empty(), || {
        note(format!(
            "No label key is called {}, so Allot looks for it in names and in label values.",
            data.search_words
        ))
    });
    let (facets, holders) = (facets::facets(data, page_url), optional_html(&data.holders));
    stack([
        filters,
        searched,
        totals(data, page_url),
        holders,
        facets,
        list::node_card(data, page_url),
    ])
}

fn totals(data: &NodesData, page_url: &PageUrl) -> AnyView {
    let list = &data.list;
    let matched = view! { <span role="status">{integer(list.total)} {muted(format!(" of {}", integer(data.cluster_nodes)))}</span> };
    let apart = when(list.not_ready.nodes() > 0, || {
        note(format!("Not in these totals: {}", brief_resources(&list.not_ready.capacity)))
    });
    let unsure = when(!list.maybe_reserved.is_zero(), || {
        note(format!("Of the free room, {} may be reserved", brief_resources(&list.maybe_reserved)))
    });
    let body = [not_ready_links(&list.not_ready, &page_url.params), apart, unsure];
    let nodes = tile("Matching nodes".into(), matched.into_any(), body);
    let resource = |resource: &ResourceName| {
        let (gauge, title) =
            (list.gauge(resource), resource_title_among(resource, &data.resources));
        if gauge.capacity == 0 {
            return tile(title.into(), muted("none"), None);
        }
        let fullest = page_url.params.without("offset").without("show").with("state", "ready");
        let href = fullest.with("sort", format!("-used:{resource}")).url("/nodes");
        usage_tile(title, &gauge, list.free.get(resource), Some(href))
    };
    block("tiles node-totals", [nodes].into_iter().chain(data.resources.iter().map(resource)))
}
