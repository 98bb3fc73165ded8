//! HTML that the server renders and the client only inserts. That keeps the reports behind it, and
//! the code that renders them, out of the WebAssembly client.
//!
//! Invariant: only Leptos's own rendering makes a [`ServerHtml`], so all text in it is escaped. It
//! holds plain links and forms, and nothing reactive.

mod patch;

use leptos::prelude::*;
use leptos::tachys::html::element::InnerHtmlValue;
use leptos::wasm_bindgen::JsCast;
use leptos::web_sys::{Element, HtmlElement};
use serde::{Deserialize, Serialize};

use super::layout::nothing;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerHtml(String);

impl ServerHtml {
    /// Renders the view that `draw` returns, with its links on the cluster that `page_url` selects.
    /// The view has `page_url` as context.
    #[cfg(feature = "ssr")]
    pub fn render(page_url: &crate::page_url::PageUrl, draw: impl FnOnce() -> AnyView) -> Self {
        Owner::new().with(|| {
            crate::page_url::SelectedCluster::provide_for(page_url);
            provide_context(page_url.clone());
            Self(draw().to_html())
        })
    }

    pub fn view(&self) -> AnyView {
        leptos::html::div().class("stack markup").inner_html(self.clone()).into_any()
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

/// As a `String` does, except that new HTML is patched in, and does not replace the old.
impl InnerHtmlValue for ServerHtml {
    type AsyncOutput = Self;
    type State = (Element, String);
    type Cloneable = Self;
    type CloneableOwned = Self;

    fn html_len(&self) -> usize {
        self.0.len()
    }

    fn to_html(self, buffer: &mut String) {
        buffer.push_str(&self.0);
    }

    fn to_template(_: &mut String) {}

    fn hydrate<const FROM_SERVER: bool>(self, element: &Element) -> Self::State {
        InnerHtmlValue::hydrate::<FROM_SERVER>(self.0, element)
    }

    fn build(self, element: &Element) -> Self::State {
        InnerHtmlValue::build(self.0, element)
    }

    fn rebuild(self, (element, last): &mut Self::State) {
        if self.0 != *last {
            patch::patch(element, last, &self.0);
            *last = self.0;
        }
    }

    fn into_cloneable(self) -> Self {
        self
    }

    fn into_cloneable_owned(self) -> Self {
        self
    }

    fn dry_resolve(&mut self) {}

    async fn resolve(self) -> Self {
        self
    }
}

pub fn optional_html(html: &Option<ServerHtml>) -> AnyView {
    html.as_ref().map_or_else(nothing, ServerHtml::view)
}

/// Call before a [`ServerHtml`] is updated: if the focused link or table moves, the keyboard's focus
/// follows it.
pub fn keep_focus() {
    let find = |selector: &str| document().query_selector(selector).ok().flatten();
    let Some(focused) = find(".markup :focus-visible") else { return };
    let selector = ["href", "aria-label"]
        .into_iter()
        .find_map(|name| Some(format!(".markup [{name}=\"{}\"]", focused.get_attribute(name)?)));
    let Some(selector) = selector else { return };
    request_animation_frame(move || {
        if focused.matches(&selector) == Ok(false)
            && let Some(moved) = find(&selector)
        {
            _ = moved.unchecked_into::<HtmlElement>().focus();
        }
    });
}
