//! `/admin` and the pages under it. They are rendered only on the server.

#[cfg(feature = "ssr")]
pub mod server;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "admin", input = GetUrl)]
async fn read_admin(url: String) -> ServerFnResult<ServerHtml> {
    Ok(server::page(&url).await)
}

#[component]
pub fn AdminPage() -> impl IntoView {
    server_html_page("Admin", read_admin)
}
