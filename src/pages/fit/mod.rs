//! `/fit`: whether work that has not been submitted would start. It is rendered only on the server.

#[cfg(feature = "ssr")]
pub mod server;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "fit", input = GetUrl)]
async fn read_fit(url: String) -> ServerFnResult<ServerHtml> {
    Ok(server::page(&url).await)
}

#[component]
pub fn FitPage() -> impl IntoView {
    server_html_page("Would it fit?", read_fit)
}
