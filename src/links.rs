//! Builds the URLs of pages, so that each is spelled in one place.
//!
//! Invariant: a URL has no base path (the prefix under which a proxy serves Allot) until it goes
//! into an attribute, through [`href`] or [`with_base_path`]. The server adds it to redirects.

pub use allot_model::page_path as detail_page;
use allot_model::predicates::NodePredicates;
use allot_model::selector::Requirement;
use allot_model::{LabelKey, Params, PartitionName, QueuePath, ResourceName, Selector};
use leptos::prelude::use_context;

use crate::page_url::{PageUrl, SelectedCluster};

/// The parameters that filter nodes. `selector` is first, so `[1..]` is all the others.
pub const NODE_FILTERS: [&str; 18] = {
    let mut names = ["selector"; 18];
    [names[1], names[2], names[3], names[4]] = ["partition", "state", "queue", "taint"];
    names.split_at_mut(5).1.copy_from_slice(&NodePredicates::PARAMETERS);
    names
};

/// A query string of one parameter, or of none if `value` is empty.
pub fn param(name: &str, value: impl ToString) -> Params {
    Params::default().with(name, value)
}

/// Adds the `cluster` parameter to `url`, unless it has one.
pub fn with_cluster(url: String, cluster: Option<String>) -> String {
    let Some(cluster) = cluster else { return url };
    let page_url = PageUrl::parse(&url);
    match page_url.params.get("cluster") {
        Some(_) => url,
        None => page_url.params.plus("cluster", cluster).url(&page_url.path),
    }
}

/// `url` on the selected cluster, as the target of a redirect.
pub fn with_selected_cluster(url: String) -> String {
    with_cluster(url, use_context::<SelectedCluster>().and_then(SelectedCluster::name))
}

/// `url` on the selected cluster and under the base path, for a link or a form.
pub fn href(url: String) -> String {
    with_base_path(&with_selected_cluster(url))
}

/// `url` under the server's base path, as the browser must request it.
#[cfg(feature = "ssr")]
pub fn with_base_path(url: &str) -> String {
    let base = leptos::prelude::with_context(|request: &axum::http::request::Parts| {
        request.extensions.get::<allot_server::BasePath>().cloned()
    });
    base.flatten().unwrap_or_default().join(url)
}

#[cfg(not(feature = "ssr"))]
pub fn with_base_path(url: &str) -> String {
    [crate::page_url::router_base(), url].concat()
}

pub fn node(name: &str) -> String {
    detail_page("nodes", name)
}

pub fn app(id: &str) -> String {
    detail_page("apps", id)
}

/// `/fit` for a copy of the application `id`, with all its constraints.
#[cfg(feature = "ssr")]
pub fn fit_like(id: &str) -> String {
    param("like", id).url("/fit")
}

/// `/whatif` with no changes yet, which also says how each would affect the application `id`.
#[cfg(feature = "ssr")]
pub fn what_if_for(id: &str) -> String {
    param("app", id).url("/whatif")
}

#[cfg(feature = "ssr")]
pub fn what_if_drained(node: &str) -> String {
    param("change", format!("drain node {node}")).url("/whatif")
}

pub fn label(key: &LabelKey) -> String {
    detail_page("labels", key.as_str())
}

/// The `partition` parameter, or no parameter for the whole cluster.
pub fn partition_params(partition: Option<&PartitionName>) -> Params {
    param("partition", partition.map_or("", PartitionName::as_str))
}

fn scope(partition: Option<&PartitionName>, resource: Option<&ResourceName>) -> Params {
    partition_params(partition).with("resource", resource.map_or("", ResourceName::as_str))
}

#[cfg(feature = "ssr")]
pub fn queues(partition: Option<&PartitionName>, resource: Option<&ResourceName>) -> String {
    scope(partition, resource).url("/queues")
}

pub fn queue(
    path: &QueuePath,
    partition: Option<&PartitionName>,
    resource: Option<&ResourceName>,
) -> String {
    scope(partition, resource).url(&detail_page("queues", path.as_str()))
}

pub fn nodes_matching(selector: &Selector) -> String {
    param("selector", selector).url("/nodes")
}

/// `params` with `key=value` added to their selector, or `!key` if there is no value.
pub fn narrow_to_label(params: &Params, key: &LabelKey, value: Option<&str>) -> Params {
    let selector =
        selector_param(params).unwrap_or_default().and([Requirement::exactly(key.clone(), value)]);
    params.without("offset").with("selector", selector)
}

/// Parses the `selector` parameter, which may also be a pasted `nodeSelector:` block.
pub fn selector_param(params: &Params) -> Result<Selector, allot_model::SelectorError> {
    parse_selector(params.get("selector").unwrap_or_default())
}

pub fn parse_selector(text: &str) -> Result<Selector, allot_model::SelectorError> {
    allot_model::selector::from_pasted(text).map_or_else(|| Selector::lenient(text), Ok)
}

/// The parameters of `/events` that select the events of the application, node or queue at
/// `page_url`. For any other page they are empty.
#[cfg(feature = "ssr")]
pub fn event_filter(page_url: &PageUrl) -> Params {
    match page_url.section() {
        "apps" => param("app", page_url.name()),
        "nodes" => param("node", page_url.name()),
        "queues" if !page_url.name().is_empty() => {
            page_url.params.only(&["partition"]).with("queue", page_url.name())
        }
        _ => Params::default(),
    }
}

fn app_filter(queue: &QueuePath, partition: Option<&PartitionName>) -> Params {
    partition_params(partition).with("queue", if queue.depth() == 0 { "" } else { queue.as_str() })
}

/// The applications whose requests add up to a queue's usage of `resource`.
pub fn queue_used(
    queue: &QueuePath,
    partition: Option<&PartitionName>,
    resource: &ResourceName,
) -> String {
    app_filter(queue, partition).with("state", "running").with("resource", resource).url("/apps")
}

/// The applications whose waiting tasks add up to a queue's pending `resource`.
pub fn queue_pending(
    queue: &QueuePath,
    partition: Option<&PartitionName>,
    resource: &ResourceName,
) -> String {
    app_filter(queue, partition).with("pending", true).with("resource", resource).url("/apps")
}

/// The ready nodes that match `selector`, each with a queue's own requests of `resource` there.
pub fn queue_nodes(
    queue: &QueuePath,
    partition: Option<&PartitionName>,
    resource: &ResourceName,
    selector: &str,
) -> String {
    let nodes = partition_params(partition).with("selector", selector).with("state", "ready");
    nodes.with("queue", queue).with("sort", format!("-queue:{resource}")).url("/nodes")
}

#[cfg(feature = "ssr")]
pub fn apps_in(state: allot_model::report::AppState) -> String {
    param("state", state.as_str()).url("/apps")
}

/// `cause` is a bottleneck's id, or `starts`.
#[cfg(feature = "ssr")]
pub fn apps_by_cause(cause: &str) -> String {
    param("cause", cause).url("/apps")
}

#[cfg(feature = "ssr")]
pub fn all_apps(queue: &QueuePath, partition: Option<&PartitionName>) -> String {
    app_filter(queue, partition).url("/apps")
}

#[cfg(feature = "ssr")]
pub fn running_apps(queue: &QueuePath, partition: Option<&PartitionName>) -> String {
    app_filter(queue, partition).with("state", "running").url("/apps")
}

#[cfg(feature = "ssr")]
pub fn pending_apps(queue: &QueuePath, partition: Option<&PartitionName>) -> String {
    app_filter(queue, partition).with("pending", true).url("/apps")
}
