//! `/submit`: the form that submits work to a cluster that Allot schedules. The URL's parameters
//! prefill it. It is rendered only on the server.

#[cfg(feature = "ssr")]
mod page;
#[cfg(feature = "ssr")]
pub mod server;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "submit", input = GetUrl)]
async fn read_submit(url: String) -> ServerFnResult<ServerHtml> {
    crate::ssr::query_cluster(&url, |request| page::render(&request))
}

#[component]
pub fn SubmitPage() -> impl IntoView {
    block("stack narrow", [server_html_page("Submit work", read_submit)])
}
