//! The server-side plumbing that all pages share. This file has the routes and sets HTTP statuses.

mod assets;
mod document;
pub mod form_reader;
pub mod pastes;
pub mod post;
mod rendering;
pub mod request;
pub mod trial;

use allot_server::Access;
use allot_service::Writers;
use axum::Router;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::middleware::from_fn;
use axum::response::Response;
use axum::routing::{get, post};
use leptos_axum::{
    LeptosRoutes, ResponseOptions, generate_route_list_with_exclusions,
    render_app_async_with_context,
};

pub use self::assets::HAS_CLIENT;
use self::document::document;
use self::post::PostedForm;
pub use self::request::{
    PageRequest, account_label, caller, clusters, count_nodes, query_cluster, query_cluster_async,
};
use crate::app::App;
use crate::pages::{admin, fit, sign_in, submit, what_if};
use crate::prelude::*;

/// The state of every handler, and the context of every page and server function.
#[derive(Clone)]
pub struct ConsoleState {
    pub writers: Writers,
    pub access: Access,
}

impl ConsoleState {
    /// Renders the page at the URL of `request`, with any `posted` form as context.
    pub async fn render(self, request: Request, posted: Option<PostedForm>) -> Response {
        let context = move || {
            provide_context(self.clone());
            posted.clone().into_iter().for_each(provide_context);
        };
        let page = render_app_async_with_context(context, document)(request);
        rendering::run_to_completion(page).await
    }
}

/// Every route of the console, with the 404 page as the fallback.
pub fn router(writers: Writers, access: Access) -> Router {
    let console = ConsoleState { writers, access };
    let forms = Router::new()
        .route("/sign-in", get(sign_in::server::page_or_token_link).post(sign_in::server::sign_in))
        .route("/sign-out", post(sign_in::server::sign_out))
        .route("/submit", post(submit::server::submit))
        .route("/admin", post(admin::server::post))
        .route("/admin/{*name}", post(admin::server::post))
        .route("/fit", post(fit::server::post_manifest))
        .route("/whatif", post(what_if::server::edit))
        .route_layer(from_fn(post::require_same_origin))
        .with_state(console.clone());
    let pages = generate_route_list_with_exclusions(App, Some(vec!["/sign-in".into()]));
    let context = move || provide_context(console.clone());
    let options = LeptosOptions::builder().output_name("allot").build();
    Router::new()
        .leptos_routes_with_context(&options, pages, context.clone(), document)
        .fallback(get(render_app_async_with_context(context, document)))
        .layer(from_fn(rendering::complete_pages))
        .route("/assets/{hash}/{name}", get(assets::serve))
        .with_state(options)
        .merge(forms)
}

/// Gives the page that is being rendered the HTTP status that goes with `error`.
pub fn set_error_status(error: &PageError) {
    set_response_status(match error {
        PageError::Refused(QueryError::BadParameter { .. }) => StatusCode::BAD_REQUEST,
        PageError::Refused(QueryError::NotFound { .. }) | PageError::Gone(_) => {
            StatusCode::NOT_FOUND
        }
        PageError::Unread(_) | PageError::Unreachable => StatusCode::SERVICE_UNAVAILABLE,
    });
}

/// Sets the status of a page that renders its own error, but not when the client has called the
/// server function: it would take any status but success for a lost connection.
pub fn set_page_status(status: StatusCode) {
    if use_context::<Parts>().is_some_and(|request| !request.uri.path().starts_with("/fn/")) {
        set_response_status(status);
    }
}

pub fn set_response_status(status: StatusCode) {
    if let Some(response) = use_context::<ResponseOptions>() {
        response.set_status(status);
    }
}
