//! Handles every `POST` under `/admin`.
//!
//! Invariant: no field is acted on for anybody but an admin. A refused form is shown again with
//! what was typed, and its cause goes to the audit log.

use std::sync::Arc;

use allot_server::{AccessDenied, AuditedRefusal, Caller};
use allot_service::WriteError;
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::CACHE_CONTROL;
use axum::response::{IntoResponse, Redirect};

use super::change::{self, AdminAction};
use super::tokens;
use crate::prelude::*;
use crate::ssr::post::{BodyLimit, FormReply, joined_causes, read_form};

/// A posted form and its outcome. It reaches the page that replies through the request's
/// extensions.
pub struct AdminPost {
    pub values: Params,
    pub outcome: PostOutcome,
}

pub enum PostOutcome {
    /// The admin went back from the preview to the form.
    Reopened,
    Previewed(Box<Preview>),
    /// The change was applied, but has notes that the history does not keep, or made no new
    /// version.
    AppliedWithNotes(Applied),
    TokenCreated(NewToken),
    Refused(StatusCode, Vec<FieldError>),
    /// The change conflicts with one of the `later` versions, made since its form was opened.
    Outdated {
        cause: String,
        later: VersionList,
    },
    Denied(AccessDenied),
}

pub enum PostResponse {
    Render(PostOutcome),
    Redirect(String),
}

impl PostResponse {
    /// Refuses a form for a `cause` that belongs to none of its fields.
    pub fn invalid(cause: &str) -> Self {
        Self::Render(PostOutcome::invalid(vec![field_error("", cause)]))
    }
}

impl PostOutcome {
    pub fn invalid(errors: Vec<FieldError>) -> Self {
        Self::Refused(StatusCode::UNPROCESSABLE_ENTITY, errors)
    }

    pub fn refused(field: &str, error: &WriteError) -> Self {
        Self::Refused(status(error), vec![field_error(field, error)])
    }

    pub fn errors(&self) -> &[FieldError] {
        match self {
            Self::Refused(_, errors) => errors,
            _ => &[],
        }
    }

    fn refusal(&self) -> Option<(StatusCode, String)> {
        match self {
            Self::Refused(status, errors) => Some((*status, joined_causes(errors))),
            Self::Outdated { cause, .. } => Some((StatusCode::CONFLICT, cause.clone())),
            Self::Denied(denied) => Some((denied.status(), denied.to_string())),
            _ => None,
        }
    }
}

/// The REST API's status for `error`, except that an unknown name in a form is 422 and not 404.
pub fn status(error: &WriteError) -> StatusCode {
    match error {
        WriteError::Unknown(_) | WriteError::Refused(_) => StatusCode::UNPROCESSABLE_ENTITY,
        WriteError::Conflict(_) | WriteError::Stale(_) => StatusCode::CONFLICT,
        WriteError::Forbidden(_) => StatusCode::FORBIDDEN,
        WriteError::Unsaved(_) => StatusCode::INSUFFICIENT_STORAGE,
        WriteError::Busy | WriteError::Stopped | WriteError::Unread(_) => {
            StatusCode::SERVICE_UNAVAILABLE
        }
    }
}

pub async fn post(State(console): State<ConsoleState>, request: Request) -> FormReply {
    let caller: Caller = request.extensions().get().cloned().unwrap_or_default();
    let (values, mut request) = read_form(request, BodyLimit::PASTED_FILE).await?;
    let page_url = PageUrl::parse(&request.uri().to_string());
    let outcome = match handle(&console, &caller, &page_url, &values).await {
        PostResponse::Render(outcome) => outcome,
        PostResponse::Redirect(page) => {
            let page = links::with_cluster(page, page_url.params.get("cluster").map(Into::into));
            return Ok(Redirect::to(&page).into_response());
        }
    };
    let refusal = outcome.refusal();
    let has_secret = matches!(outcome, PostOutcome::TokenCreated(_));
    request.extensions_mut().insert(Arc::new(AdminPost { values, outcome }));
    let mut response = console.render(request, None).await;
    if let Some((status, cause)) = refusal {
        *response.status_mut() = status;
        response.extensions_mut().insert(AuditedRefusal(cause));
    }
    if has_secret {
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    Ok(response)
}

async fn handle(
    console: &ConsoleState,
    caller: &Caller,
    page_url: &PageUrl,
    values: &Params,
) -> PostResponse {
    let action = AdminAction::of(values).map(|action| format!(" {}", action.name()));
    let action = format!("POST {}{}", page_url.path, action.unwrap_or_default());
    let authorized = match caller.authorize(Role::Admin, "console", action) {
        Ok(authorized) => authorized,
        Err(denied) => return PostResponse::Render(PostOutcome::Denied(denied)),
    };
    if page_url.path == tokens::PAGE {
        return tokens::change(&console.access, &authorized, values).await;
    }
    let name = page_url.params.get("cluster");
    match (console.writers.handle(name), console.writers.snapshots().find(name)) {
        (Some(handle), Ok(now)) => {
            change::handle_step(&handle, &now.cluster, &authorized, page_url, values).await
        }
        _ => PostResponse::invalid("Allot does not schedule this cluster"),
    }
}
