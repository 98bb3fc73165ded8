//! `/search`: everything that has some text in its name. It is rendered only on the server.

#[cfg(feature = "ssr")]
pub mod server;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "search", input = GetUrl)]
async fn read_search(url: String) -> ServerFnResult<ServerHtml> {
    crate::ssr::query_cluster(&url, |request| server::page(&request))
}

#[component]
pub fn SearchPage() -> impl IntoView {
    server_html_page("Search", read_search)
}
