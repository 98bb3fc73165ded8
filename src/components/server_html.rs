//! HTML that the server renders and the client only inserts. That keeps the reports behind it, and
//! the code that renders them, out of the WebAssembly client.
//!
//! Invariant: only Leptos's own rendering makes a [`ServerHtml`], so all text in it is escaped. It
//! holds plain links and forms, and nothing reactive.

use leptos::prelude::*;
use leptos::wasm_bindgen::JsCast;
use leptos::web_sys::HtmlElement;
use serde::{Deserialize, Serialize};

use super::layout::nothing;

#[derive(Clone, Serialize, Deserialize)]
pub struct ServerHtml(String);

impl ServerHtml {
    /// Renders the view that `draw` returns, with its links on the cluster that `page_url` selects.
    #[cfg(feature = "ssr")]
    pub fn render(page_url: &crate::page_url::PageUrl, draw: impl FnOnce() -> AnyView) -> Self {
        Owner::new().with(|| {
            crate::page_url::SelectedCluster::provide_for(page_url);
            Self(draw().to_html())
        })
    }

    pub fn view(&self) -> AnyView {
        view! { <div class="stack markup" inner_html=self.0.clone()></div> }.into_any()
    }
}

pub fn optional_html(html: &Option<ServerHtml>) -> AnyView {
    html.as_ref().map_or_else(nothing, ServerHtml::view)
}

/// Call before a [`ServerHtml`] is replaced: it moves the keyboard's focus to the same link or
/// table in the new HTML.
pub fn keep_focus() {
    let find = |selector: &str| document().query_selector(selector).ok().flatten();
    let Some(focused) = find(".markup :focus-visible") else { return };
    let selector = ["href", "aria-label"]
        .into_iter()
        .find_map(|name| Some(format!(".markup [{name}=\"{}\"]", focused.get_attribute(name)?)));
    request_animation_frame(move || {
        if !focused.is_connected()
            && let Some(replacement) = selector.as_deref().and_then(find)
        {
            _ = replacement.unchecked_into::<HtmlElement>().focus();
        }
    });
}
