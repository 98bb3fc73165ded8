//! What some changes to the cluster would do. The server draws all of it.

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::layout::{all, heading};
use crate::components::markup::Markup;
use crate::loader::{Reply, still_page};

#[server(prefix = "/fn", endpoint = "whatif", input = GetUrl)]
async fn read_what_if(url: String) -> Reply<Markup> {
    Ok(crate::console::answers::what_if::page(&url).await)
}

#[component]
pub fn WhatIfPage() -> impl IntoView {
    still_page(read_what_if, |feed| {
        all([heading("What if?"), feed.region(|markup, _| markup.place())])
    })
}
