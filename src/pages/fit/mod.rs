//! Whether work that has not been submitted would start. The server draws all of it.

#[cfg(feature = "ssr")]
pub mod server;

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::layout::{all, heading};
use crate::components::server_html::ServerHtml;
use crate::page_data::{ServerFnResult, static_page};

#[server(prefix = "/fn", endpoint = "fit", input = GetUrl)]
async fn read_fit(url: String) -> ServerFnResult<ServerHtml> {
    Ok(server::page(&url).await)
}

#[component]
pub fn FitPage() -> impl IntoView {
    static_page(read_fit, |data| {
        all([heading("Would it fit?"), data.render(|html, _| html.view())])
    })
}
