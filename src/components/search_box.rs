//! A search box that filters a list, by the `search` parameter, as the user types.

use super::url_input::UrlInput;
use crate::prelude::*;

#[component]
pub fn SearchBox(#[prop(into)] label: String) -> impl IntoView {
    let param = UrlInput::new("search", |_| true);

    let field = view! {
        <input
            node_ref=param.input
            name="search"
            value=param.text.get_untracked()
            aria-label=label.clone()
            placeholder=label
            autocomplete="off"
            spellcheck="false"
            on:input=move |_| param.edited()
        />
    };
    param.form(field.into_any(), "Search", || ())
}
