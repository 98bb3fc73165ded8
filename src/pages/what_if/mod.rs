//! What some changes to the cluster would do. The server draws all of it.

#[cfg(feature = "ssr")]
pub mod server;

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::layout::{all, heading};
use crate::components::server_html::Markup;
use crate::page_data::{Reply, still_page};

#[server(prefix = "/fn", endpoint = "whatif", input = GetUrl)]
async fn read_what_if(url: String) -> Reply<Markup> {
    Ok(server::page(&url).await)
}

#[component]
pub fn WhatIfPage() -> impl IntoView {
    still_page(read_what_if, |feed| {
        all([heading("What if?"), feed.region(|markup, _| markup.place())])
    })
}
