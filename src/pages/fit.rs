//! Whether work that has not been submitted would start. The server draws all of it.

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::layout::{all, heading};
use crate::components::markup::Markup;
use crate::loader::{Reply, still_page};

#[server(prefix = "/fn", endpoint = "fit", input = GetUrl)]
async fn read_fit(url: String) -> Reply<Markup> {
    Ok(crate::console::answers::fit::page(&url).await)
}

#[component]
pub fn FitPage() -> impl IntoView {
    still_page(read_fit, |feed| {
        all([heading("Would it fit?"), feed.region(|markup, _| markup.place())])
    })
}
