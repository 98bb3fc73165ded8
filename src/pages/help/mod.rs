//! `/help`: the manual, which is part of the binary so that it needs no network.

#[cfg(feature = "ssr")]
mod server;

use leptos_meta::Title;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "help", input = GetUrl)]
async fn read_help(url: String) -> ServerFnResult<ServerHtml> {
    Ok(server::page(&PageUrl::parse(&url)).map_err(PageError::Refused))
}

#[component]
pub fn HelpPage() -> impl IntoView {
    let page = static_page(read_help, |data| data.render(|html, _| html.view()));
    view! { <Title text="Help" /> {page} }
}
