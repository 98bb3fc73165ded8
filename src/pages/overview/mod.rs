//! The overview: what needs attention and why work waits, then each partition's size, use and
//! waiting demand.

#[cfg(feature = "ssr")]
mod attention;
#[cfg(feature = "ssr")]
mod bottlenecks;
#[cfg(feature = "ssr")]
mod partitions;
#[cfg(feature = "ssr")]
mod server;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "overview", input = GetUrl)]
async fn read_overview(url: String) -> ServerFnResult<ServerHtml> {
    crate::ssr::query_cluster_async(&url, server::page).await
}

#[component]
pub fn OverviewPage() -> impl IntoView {
    live_html_page(|| heading("Overview"), read_overview)
}
