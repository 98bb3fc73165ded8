//! The URL of every view, so that each is spelled in one place.
//!
//! Invariant: an address has no base path until it goes into an attribute, by way of [`href`] or
//! [`with_base_path`]. A redirect gets it from the server, on its way out.

use allot_model::selector::Requirement;
use allot_model::sieve::Sieve;
use allot_model::{LabelKey, Params, PartitionName, QueuePath, ResourceName, Selector};
use leptos::prelude::use_context;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::page_url::{PageUrl, SelectedCluster};

/// The parameters that select nodes, the selector first.
pub const NODE_FILTERS: [&str; 9] = {
    let [within, any_of, tolerate, size, room] = Sieve::PARAMETERS;
    ["selector", "partition", "state", "queue", within, any_of, tolerate, size, room]
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub fn detail_page(section: &str, name: &str) -> String {
    format!("/{section}/{}", utf8_percent_encode(name, RESERVED))
}

/// `href` on `cluster`, unless it names a cluster itself.
pub fn with_cluster(url: String, cluster: Option<String>) -> String {
    let Some(cluster) = cluster else { return url };
    let page_url = PageUrl::parse(&url);
    match page_url.params.get("cluster") {
        Some(_) => url,
        None => page_url.params.plus("cluster", cluster).url(&page_url.path),
    }
}

/// `href` on the cluster that is being shown, as a place to be redirected to.
pub fn with_selected_cluster(url: String) -> String {
    with_cluster(url, use_context::<SelectedCluster>().and_then(SelectedCluster::name))
}

/// `href` on the cluster that is being shown, for an anchor or a form.
pub fn href(url: String) -> String {
    with_base_path(&with_selected_cluster(url))
}

/// `href` as the browser must ask for it: under the server's base path.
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

pub fn label(key: &LabelKey) -> String {
    detail_page("labels", key.as_str())
}

/// The parameter for a partition; none across the cluster.
pub fn partition_params(partition: Option<&PartitionName>) -> Params {
    Params::default().with("partition", partition.map_or("", PartitionName::as_str))
}

fn partition_and_resource_params(
    partition: Option<&PartitionName>,
    resource: Option<&ResourceName>,
) -> Params {
    partition_params(partition).with("resource", resource.map_or("", ResourceName::as_str))
}

pub fn queues(partition: Option<&PartitionName>, resource: Option<&ResourceName>) -> String {
    partition_and_resource_params(partition, resource).url("/queues")
}

pub fn queue(
    path: &QueuePath,
    partition: Option<&PartitionName>,
    resource: Option<&ResourceName>,
) -> String {
    partition_and_resource_params(partition, resource).url(&detail_page("queues", path.as_str()))
}

pub fn nodes_matching(selector: &Selector) -> String {
    Params::default().with("selector", selector).url("/nodes")
}

/// The parameters that narrow `params` to the nodes with one more label, or without its key.
pub fn narrow_to_label(params: &Params, key: &LabelKey, value: Option<&str>) -> Params {
    let selector =
        selector_param(params).unwrap_or_default().and([Requirement::exactly(key.clone(), value)]);
    params.without("offset").with("selector", selector)
}

/// The `selector` parameter, where a pasted `nodeSelector:` block counts as one.
pub fn selector_param(params: &Params) -> Result<Selector, allot_model::SelectorError> {
    parse_selector(params.get("selector").unwrap_or_default())
}

pub fn parse_selector(text: &str) -> Result<Selector, allot_model::SelectorError> {
    allot_model::selector::from_pasted(text).map_or_else(|| text.parse(), Ok)
}

/// The parameters of `/events` that select those of the application, node or queue at `address`.
/// On any other page there are none.
pub fn event_filter(page_url: &PageUrl) -> Params {
    match page_url.section() {
        "apps" => Params::default().with("app", page_url.name()),
        "nodes" => Params::default().with("node", page_url.name()),
        "queues" if !page_url.name().is_empty() => {
            page_url.params.only(&["partition"]).with("queue", page_url.name())
        }
        _ => Params::default(),
    }
}

fn app_filter(queue: &QueuePath, partition: Option<&PartitionName>) -> Params {
    partition_params(partition).with("queue", if queue.depth() == 0 { "" } else { queue.as_str() })
}

pub fn all_apps(queue: &QueuePath, partition: Option<&PartitionName>) -> String {
    app_filter(queue, partition).url("/apps")
}

pub fn running_apps(queue: &QueuePath, partition: Option<&PartitionName>) -> String {
    app_filter(queue, partition).with("state", "running").url("/apps")
}

pub fn pending_apps(queue: &QueuePath, partition: Option<&PartitionName>) -> String {
    app_filter(queue, partition).with("pending", true).url("/apps")
}
