//! `/nodes`: the nodes that match a selector, with their totals, facets, and one page of rows.

mod facets;
mod list;

use crate::prelude::*;

/// The value of the `column` parameter that asks for no label columns. Without the parameter,
/// default ones are shown.
const NO_COLUMNS: &str = "-";

#[derive(Clone, Serialize, Deserialize)]
pub struct NodesData {
    /// The nodes, each with only the labels in `columns`.
    list: NodeList,
    /// The reservations on the listed nodes.
    reservations: Vec<ReservationRow>,
    window: Paging,
    cluster_nodes: u64,
    resources: Vec<ResourceName>,
    columns: Vec<LabelKey>,
    keys: Vec<LabelKey>,
    partitions: Vec<(PartitionName, u64)>,
    facets: Vec<LabelRow>,
    may_change: bool,
}

#[server(prefix = "/fn", endpoint = "nodes", input = GetUrl)]
async fn read_nodes(url: String) -> ServerFnResult<NodesData> {
    crate::ssr::query_cluster(&url, |request| {
        let (cluster, window) = (request.cluster, request.window()?);
        let filter = NodeFilter::from_params(&request.params)?;
        let order = request.params.read("sort")?.unwrap_or_default();
        let mut list = query::nodes(cluster, &filter, &order, window)?;
        let columns = label_columns(&request)?;
        list.items.iter_mut().for_each(|node| node.labels.retain(|key, _| columns.contains(key)));
        let held = list.items.iter().filter(|node| !node.reserved.is_zero());
        let reservations = held
            .filter_map(|node| query::node(cluster, &node.name, Paging::first(0)).ok()?.reservation)
            .collect();

        let all = query::partitions(cluster, Paging::first(12));
        let mut partitions = Vec::new();
        for name in all.items.into_iter().filter_map(|partition| partition.name) {
            let within = NodeFilter { partition: Some(name.clone()), ..filter.clone() };
            partitions.push((name, crate::ssr::count_nodes(cluster, &within)?));
        }
        let keys = query::labels(cluster, &NodeFilter::default(), Paging::first(150))?.items;
        let capacity = sum_resources([&all.cluster.capacity, &all.cluster.not_ready.capacity]);
        Ok(NodesData {
            list,
            reservations,
            window,
            cluster_nodes: all.cluster.nodes,
            resources: main_resources(&capacity),
            columns,
            keys: keys.into_iter().map(|row| row.key).collect(),
            partitions,
            facets: query::facets(cluster, &filter, 8)?,
            may_change: crate::pages::admin::server::controls::may_change(&request.params),
        })
    })
}

/// The chosen label columns, or else the two keys that say most about a node of this cluster.
#[cfg(feature = "ssr")]
fn label_columns(request: &crate::ssr::PageRequest) -> Result<Vec<LabelKey>, QueryError> {
    if request.params.get("column").is_some() {
        let chosen = request.params.all("column").filter(|&key| key != NO_COLUMNS).take(12);
        let parse = |key: &str| key.parse().map_err(|error| QueryError::bad("column", error));
        return chosen.map(parse).collect();
    }
    let facets = query::facets(request.cluster, &NodeFilter::default(), 50)?;
    let mut keys: Vec<_> = facets.into_iter().map(|row| row.key).collect();
    let usual = ["node.kubernetes.io/instance-type", "topology.kubernetes.io/zone"];
    keys.sort_by_key(|key| {
        usual.iter().position(|usual| *usual == key.as_str()).unwrap_or(usual.len())
    });
    keys.truncate(2);
    Ok(keys)
}

#[component]
pub fn NodesPage() -> impl IntoView {
    live_page(read_nodes, |data| {
        let finder = view! { <SelectorBox placeholder="Selector, such as zone in (a,b),!spot, or a pasted nodeSelector block" /> };
        all([heading("Nodes"), finder.into_any(), data.render(body)])
    })
}

fn body(data: &NodesData, page_url: &PageUrl) -> AnyView {
    let filters = active_filters(page_url, &links::NODE_FILTERS[1..]);
    let results =
        block("with-facets", [list::node_card(data, page_url), facets::facets(data, page_url)]);
    stack([filters, totals(data, page_url), results])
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
        let gauge = list.gauge(resource);
        if gauge.capacity == 0 {
            return tile(format::resource_title(resource).into(), muted("none"), None);
        }
        let href = page_url.with("sort", format!("-used:{resource}"));
        resource_tile(&gauge, list.free.get(resource), href)
    };
    block("tiles", [nodes].into_iter().chain(data.resources.iter().map(resource)))
}
