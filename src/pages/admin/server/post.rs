//! Every `POST` under `/admin`.
//!
//! Invariant: nothing is read from a form, let alone changed, for anybody but an admin. Whatever is
//! refused comes back with what was typed, and with its cause for the audit log.

use std::sync::Arc;

use allot_model::Params;
use allot_model::access::Role;
use allot_model::report::{Applied, NewToken, Preview, VersionList};
use allot_server::{Caller, Denied, Refusal, WriteError};
use axum::extract::{Request, State};
use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};

use super::change::{self, Deed};
use super::tokens;
use crate::components::form::Fault;
use crate::links;
use crate::page_url::Address;
use crate::ssr::Console;
use crate::ssr::form_reader::fault;
use crate::ssr::post::posted;

/// A form that was posted, for the page that answers it. It is in the request's extensions.
pub struct Posted {
    pub values: Params,
    pub outcome: Outcome,
}

pub enum Outcome {
    /// Its author has come back from the preview.
    Reopened,
    Previewed(Box<Preview>),
    /// It was applied, and there is more to say than the history holds.
    Noted(Applied),
    TokenMade(NewToken),
    Refused(StatusCode, Vec<Fault>),
    /// One of the `later` versions has changed what it changes.
    Outdated {
        cause: String,
        later: VersionList,
    },
    Denied(Denied),
}

pub enum Next {
    Show(Outcome),
    Go(String),
}

impl Outcome {
    pub fn faulty(faults: Vec<Fault>) -> Self {
        Self::Refused(StatusCode::UNPROCESSABLE_ENTITY, faults)
    }

    pub fn refused(field: &str, error: &WriteError) -> Self {
        Self::Refused(status(error), vec![fault(field, error)])
    }

    pub fn faults(&self) -> &[Fault] {
        match self {
            Self::Refused(_, faults) => faults,
            _ => &[],
        }
    }

    fn refusal(&self) -> Option<(StatusCode, String)> {
        match self {
            Self::Refused(status, faults) => {
                let causes: Vec<_> = faults.iter().map(|fault| fault.cause.as_str()).collect();
                Some((*status, causes.join(" ")))
            }
            Self::Outdated { cause, .. } => Some((StatusCode::CONFLICT, cause.clone())),
            Self::Denied(denied) => Some((denied.status(), denied.to_string())),
            Self::Reopened | Self::Previewed(_) | Self::Noted(_) | Self::TokenMade(_) => None,
        }
    }
}

/// As the API's, except that a form which names something unknown is faulty, and no missing page.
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

pub async fn post(State(console): State<Console>, request: Request) -> Result<Response, Response> {
    let caller: Caller = request.extensions().get().cloned().unwrap_or_default();
    let (values, mut request) = posted(request).await?;
    let address = Address::parse(&request.uri().to_string());
    let outcome = match answer(&console, &caller, &address, &values).await {
        Next::Show(outcome) => outcome,
        Next::Go(page) => {
            let page = links::on_cluster(page, address.params.get("cluster").map(Into::into));
            return Ok(Redirect::to(&page).into_response());
        }
    };
    let (refusal, has_secret) = (outcome.refusal(), matches!(outcome, Outcome::TokenMade(_)));
    request.extensions_mut().insert(Arc::new(Posted { values, outcome }));
    let mut response = console.render(request, None).await;
    if let Some((status, cause)) = refusal {
        *response.status_mut() = status;
        response.extensions_mut().insert(Refusal(cause));
    }
    if has_secret {
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    Ok(response)
}

async fn answer(console: &Console, caller: &Caller, address: &Address, values: &Params) -> Next {
    let deed = Deed::of(values).map(|deed| format!(" {}", deed.name())).unwrap_or_default();
    let act = match caller.act(Role::Admin, "console", format!("POST {}{deed}", address.path)) {
        Ok(act) => act,
        Err(denied) => return Next::Show(Outcome::Denied(denied)),
    };
    if address.path == tokens::PAGE {
        return tokens::change(&console.access, &act, values).await;
    }
    let name = address.params.get("cluster");
    match (console.writer.desk(name), console.writer.hub().find(name)) {
        (Some(desk), Ok(now)) => change::advance(&desk, &now.cluster, &act, address, values).await,
        _ => Next::Show(Outcome::faulty(vec![fault("", "Allot does not schedule this cluster")])),
    }
}
