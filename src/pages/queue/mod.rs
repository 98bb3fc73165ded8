//! One queue on one partition, beside its totals and settings across all partitions.

#[cfg(feature = "ssr")]
mod server;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "queue", input = GetUrl)]
async fn read_queue(url: String) -> ServerFnResult<ServerHtml> {
    server::page(&url).await
}

#[component]
pub fn QueuePage() -> impl IntoView {
    titled_by_name(live_html_page(nothing, read_queue))
}
