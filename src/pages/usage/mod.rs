//! Resource-hours over a period. The server draws all of it.

#[cfg(feature = "ssr")]
mod server;

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::layout::{all, heading};
use crate::components::server_html::Markup;
use crate::page_data::{Reply, still_page};

#[server(prefix = "/fn", endpoint = "usage", input = GetUrl)]
async fn read_usage(url: String) -> Reply<Markup> {
    Ok(server::page(&url).await)
}

#[component]
pub fn UsagePage() -> impl IntoView {
    still_page(read_usage, |feed| all([heading("Usage"), feed.region(|markup, _| markup.place())]))
}
