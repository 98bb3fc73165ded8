//! Resource-hours over a period. The server draws all of it.

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::layout::{all, heading};
use crate::components::markup::Markup;
use crate::loader::{Reply, still_page};

#[server(prefix = "/fn", endpoint = "usage", input = GetUrl)]
async fn read_usage(url: String) -> Reply<Markup> {
    Ok(crate::console::history::usage::page(&url).await)
}

#[component]
pub fn UsagePage() -> impl IntoView {
    still_page(read_usage, |feed| all([heading("Usage"), feed.region(|markup, _| markup.place())]))
}
