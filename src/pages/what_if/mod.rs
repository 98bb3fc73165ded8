//! `/whatif`: what some changes to the cluster would do. It is rendered only on the server.

#[cfg(feature = "ssr")]
pub mod server;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "whatif", input = GetUrl)]
async fn read_what_if(url: String) -> ServerFnResult<ServerHtml> {
    Ok(server::page(&url).await)
}

#[component]
pub fn WhatIfPage() -> impl IntoView {
    server_html_page("What if?", read_what_if)
}
