//! One application: why it waits, what it asks for, which nodes suit it, and where its tasks run.

#[cfg(feature = "ssr")]
mod groups;
#[cfg(feature = "ssr")]
mod server;
#[cfg(feature = "ssr")]
mod tasks;
#[cfg(feature = "ssr")]
mod why;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "app", input = GetUrl)]
async fn read_app(url: String) -> ServerFnResult<ServerHtml> {
    crate::ssr::query_cluster_async(&url, server::page).await
}

#[component]
pub fn AppPage() -> impl IntoView {
    titled_by_name(live_html_page(nothing, read_app))
}
