//! The page for an address that is no page.

use leptos::prelude::*;
use leptos_meta::Title;

use crate::components::layout::link;
use crate::components::states::trouble;

#[component]
pub fn NotFoundPage() -> impl IntoView {
    #[cfg(feature = "ssr")]
    crate::console::respond_with(axum::http::StatusCode::NOT_FOUND);
    view! {
        <Title text="Not found" />
        {trouble(true, "There is no page at this address".into(), link("/".into(), "Back to the overview"))}
    }
}
