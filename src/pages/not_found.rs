//! The 404 page.

use leptos_meta::Title;

use crate::components::empty_states::error_panel;
use crate::prelude::*;

#[component]
pub fn NotFoundPage() -> impl IntoView {
    #[cfg(feature = "ssr")]
    crate::ssr::set_response_status(axum::http::StatusCode::NOT_FOUND);
    view! {
        <Title text="Not found" />
        {error_panel(true, "There is no page at this address".into(), link("/".into(), "Back to the overview"))}
    }
}
