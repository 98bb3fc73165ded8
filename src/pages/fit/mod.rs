//! Whether work that has not been submitted would start. The server draws all of it.

#[cfg(feature = "ssr")]
pub mod server;

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::layout::{all, heading};
use crate::components::server_html::Markup;
use crate::page_data::{Reply, still_page};

#[server(prefix = "/fn", endpoint = "fit", input = GetUrl)]
async fn read_fit(url: String) -> Reply<Markup> {
    Ok(server::page(&url).await)
}

#[component]
pub fn FitPage() -> impl IntoView {
    still_page(read_fit, |feed| {
        all([heading("Would it fit?"), feed.region(|markup, _| markup.place())])
    })
}
