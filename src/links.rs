//! The URL of every view, so that each is spelled in one place.
//!
//! Invariant: an address has no base path until it goes into an attribute, by way of [`here`] or
//! [`mounted`]. A redirect gets it from the server, on its way out.

use allot_model::selector::Requirement;
use allot_model::sieve::Sieve;
use allot_model::{LabelKey, Params, PartitionName, QueuePath, ResourceName, Selector};
use leptos::prelude::use_context;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::page_url::{Address, ChosenCluster};

/// The parameters that select nodes, the selector first.
pub const NODE_FILTERS: [&str; 9] = {
    let [within, any_of, tolerate, size, room] = Sieve::PARAMETERS;
    ["selector", "partition", "state", "queue", within, any_of, tolerate, size, room]
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub fn named(section: &str, name: &str) -> String {
    format!("/{section}/{}", utf8_percent_encode(name, RESERVED))
}

/// `href` on `cluster`, unless it names a cluster itself.
pub fn on_cluster(href: String, cluster: Option<String>) -> String {
    let Some(cluster) = cluster else { return href };
    let address = Address::parse(&href);
    match address.params.get("cluster") {
        Some(_) => href,
        None => address.params.plus("cluster", cluster).url(&address.path),
    }
}

/// `href` on the cluster that is being shown, as a place to be redirected to.
pub fn on_this_cluster(href: String) -> String {
    on_cluster(href, use_context::<ChosenCluster>().and_then(ChosenCluster::name))
}

/// `href` on the cluster that is being shown, for an anchor or a form.
pub fn here(href: String) -> String {
    mounted(&on_this_cluster(href))
}

/// `href` as the browser must ask for it: under the server's base path.
#[cfg(feature = "ssr")]
pub fn mounted(href: &str) -> String {
    let base = leptos::prelude::with_context(|request: &axum::http::request::Parts| {
        request.extensions.get::<allot_server::BasePath>().cloned()
    });
    base.flatten().unwrap_or_default().join(href)
}

#[cfg(not(feature = "ssr"))]
pub fn mounted(href: &str) -> String {
    [crate::page_url::router_base(), href].concat()
}

pub fn node(name: &str) -> String {
    named("nodes", name)
}

pub fn app(id: &str) -> String {
    named("apps", id)
}

pub fn label(key: &LabelKey) -> String {
    named("labels", key.as_str())
}

/// The parameter for a partition; none across the cluster.
pub fn scope(partition: Option<&PartitionName>) -> Params {
    Params::default().with("partition", partition.map_or("", PartitionName::as_str))
}

fn scope_and_resource(
    partition: Option<&PartitionName>,
    resource: Option<&ResourceName>,
) -> Params {
    scope(partition).with("resource", resource.map_or("", ResourceName::as_str))
}

pub fn queues(partition: Option<&PartitionName>, resource: Option<&ResourceName>) -> String {
    scope_and_resource(partition, resource).url("/queues")
}

pub fn queue(
    path: &QueuePath,
    partition: Option<&PartitionName>,
    resource: Option<&ResourceName>,
) -> String {
    scope_and_resource(partition, resource).url(&named("queues", path.as_str()))
}

pub fn nodes_matching(selector: &Selector) -> String {
    Params::default().with("selector", selector).url("/nodes")
}

/// The parameters that narrow `params` to the nodes with one more label, or without its key.
pub fn narrowed(params: &Params, key: &LabelKey, value: Option<&str>) -> Params {
    let selector =
        selector_in(params).unwrap_or_default().and([Requirement::exactly(key.clone(), value)]);
    params.without("offset").with("selector", selector)
}

/// The `selector` parameter, where a pasted `nodeSelector:` block counts as one.
pub fn selector_in(params: &Params) -> Result<Selector, allot_model::SelectorError> {
    read_selector(params.get("selector").unwrap_or_default())
}

pub fn read_selector(text: &str) -> Result<Selector, allot_model::SelectorError> {
    allot_model::selector::from_pasted(text).map_or_else(|| text.parse(), Ok)
}

/// The parameters of `/events` that select those of the application, node or queue at `address`.
/// On any other page there are none.
pub fn event_filter(address: &Address) -> Params {
    match address.section() {
        "apps" => Params::default().with("app", address.name()),
        "nodes" => Params::default().with("node", address.name()),
        "queues" if !address.name().is_empty() => {
            address.params.only(&["partition"]).with("queue", address.name())
        }
        _ => Params::default(),
    }
}

fn apps_of(queue: &QueuePath, partition: Option<&PartitionName>) -> Params {
    scope(partition).with("queue", if queue.depth() == 0 { "" } else { queue.as_str() })
}

pub fn all_apps(queue: &QueuePath, partition: Option<&PartitionName>) -> String {
    apps_of(queue, partition).url("/apps")
}

pub fn running_apps(queue: &QueuePath, partition: Option<&PartitionName>) -> String {
    apps_of(queue, partition).with("state", "running").url("/apps")
}

pub fn pending_apps(queue: &QueuePath, partition: Option<&PartitionName>) -> String {
    apps_of(queue, partition).with("pending", true).url("/apps")
}
