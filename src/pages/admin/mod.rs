//! Everything under `/admin`. The server draws all of it.

#[cfg(feature = "ssr")]
pub mod server;

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::layout::{all, heading};
use crate::components::server_html::Markup;
use crate::page_data::{Reply, still_page};

#[server(prefix = "/fn", endpoint = "admin", input = GetUrl)]
async fn read_admin(url: String) -> Reply<Markup> {
    Ok(server::page(&url).await)
}

#[component]
pub fn AdminPage() -> impl IntoView {
    still_page(read_admin, |feed| all([heading("Admin"), feed.region(|markup, _| markup.place())]))
}
