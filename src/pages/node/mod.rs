//! One node: what runs there, and its resources, taints and labels.

#[cfg(feature = "ssr")]
mod server;
#[cfg(feature = "ssr")]
mod tasks;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "node", input = GetUrl)]
async fn read_node(url: String) -> ServerFnResult<ServerHtml> {
    crate::ssr::query_cluster(&url, |request| server::render(&request))
}

#[component]
pub fn NodePage() -> impl IntoView {
    titled_by_name(live_html_page(nothing, read_node))
}
