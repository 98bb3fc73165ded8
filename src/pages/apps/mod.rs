//! `/apps`: the applications, waiting ones first.

#[cfg(feature = "ssr")]
mod filters;
#[cfg(feature = "ssr")]
mod server;

use crate::components::search_box::SearchBox;
use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "apps", input = GetUrl)]
async fn read_apps(url: String) -> ServerFnResult<ServerHtml> {
    crate::ssr::query_cluster_async(&url, server::page).await
}

#[component]
pub fn AppsPage() -> impl IntoView {
    let head = || {
        let by_pod = if nouns().task.one == "pod" { ", or by pod" } else { "" };
        let label = ["Search by id or user", by_pod].concat();
        let search = view! { <SearchBox label=label /> }.into_any();
        all([heading(nouns().app.titles()), search])
    };
    live_html_page(head, read_apps)
}
