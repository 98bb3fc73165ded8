//! The page for an address that is no page.

use leptos::prelude::*;
use leptos_meta::Title;

use crate::components::empty_states::trouble;
use crate::components::layout::link;

#[component]
pub fn NotFoundPage() -> impl IntoView {
    #[cfg(feature = "ssr")]
    crate::ssr::respond_with(axum::http::StatusCode::NOT_FOUND);
    view! {
        <Title text="Not found" />
        {trouble(true, "There is no page at this address".into(), link("/".into(), "Back to the overview"))}
    }
}
