//! Everything under `/admin`. The server draws all of it.

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::layout::{all, heading};
use crate::components::markup::Markup;
use crate::loader::{Reply, still_page};

#[server(prefix = "/fn", endpoint = "admin", input = GetUrl)]
async fn read_admin(url: String) -> Reply<Markup> {
    Ok(crate::console::admin::page(&url).await)
}

#[component]
pub fn AdminPage() -> impl IntoView {
    still_page(read_admin, |feed| all([heading("Admin"), feed.region(|markup, _| markup.place())]))
}
