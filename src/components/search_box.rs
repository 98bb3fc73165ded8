//! A box that narrows a list by plain text as it is typed.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;

use super::url_input::UrlInput;

#[component]
pub fn SearchBox(label: &'static str) -> impl IntoView {
    let param = UrlInput::new("search", |_| true);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        param.submit();
    };
    view! {
        <form class="finder" role="search" method="get" on:submit=submit>
            <div class="finder-field">
                <input
                    node_ref=param.input
                    name="search"
                    value=param.text.get_untracked()
                    aria-label=label
                    placeholder=label
                    autocomplete="off"
                    spellcheck="false"
                    on:input=move |_| param.edited()
                />
            </div>
            {param.hidden_fields()}
            <button class="button" type="submit">"Search"</button>
        </form>
    }
    .into_any()
}
