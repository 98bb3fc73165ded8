//! `/events`: the event log, newest first. It is rendered only on the server.

#[cfg(feature = "ssr")]
mod server;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "events", input = GetUrl)]
async fn read_events(url: String) -> ServerFnResult<ServerHtml> {
    crate::ssr::query_cluster(&url, |request| server::page(&request))
}

#[component]
pub fn EventsPage() -> impl IntoView {
    live_html_page(|| heading("Events"), read_events)
}
