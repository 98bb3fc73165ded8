//! `/usage`: resource-hours over a period. It is rendered only on the server.

#[cfg(feature = "ssr")]
mod server;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "usage", input = GetUrl)]
async fn read_usage(url: String) -> ServerFnResult<ServerHtml> {
    Ok(server::page(&url).await)
}

#[component]
pub fn UsagePage() -> impl IntoView {
    server_html_page("Usage", read_usage)
}
