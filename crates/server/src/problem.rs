//! Errors as RFC 9457 problem documents. Every failure of the API takes this form.

use allot_model::query::QueryError;
use allot_model::report::SourceStatus;
use allot_service::fit_and_what_if::TrialInputError;
use allot_service::trials::TrialPoolFull;
use allot_service::{NoSnapshot, WriteError};
use axum::http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderName, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use crate::AuditedRefusal;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// Why a request failed, in the form of RFC 9457.
#[derive(Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub(crate) struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    r#type: &'static str,
    /// The status in words.
    title: &'static str,
    /// The HTTP status.
    #[serde(serialize_with = "as_number")]
    #[schema(value_type = u16)]
    status: StatusCode,
    /// What is wrong.
    detail: String,
    /// The parameter at fault, if one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    parameter: Option<String>,
    #[serde(skip)]
    header: Option<Box<(HeaderName, String)>>,
}

fn as_number<S: Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        let detail = detail.into();
        Self { r#type: "about:blank", title, status, detail, parameter: None, header: None }
    }

    pub fn unprocessable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }

    pub fn with_header(self, name: HeaderName, value: impl Into<String>) -> Self {
        Self { header: Some(Box::new((name, value.into()))), ..self }
    }

    /// Appends a clause to the detail.
    pub fn and(self, clause: &str) -> Self {
        Self { detail: format!("{}; {clause}", self.detail), ..self }
    }

    /// The 405 for the method `given`, at a path that takes only those `allowed`.
    pub fn method_not_allowed(allowed: Vec<&Method>, given: &Method) -> Self {
        let allowed: Vec<_> = allowed.into_iter().map(Method::as_str).collect();
        let detail = format!("this route takes {}, not {given}", allowed.join(" or "));
        let header = allowed.join(",").replace("GET", "GET,HEAD");
        Self::new(StatusCode::METHOD_NOT_ALLOWED, detail).with_header(ALLOW, header)
    }

    pub fn not_ready() -> Self {
        Self::unavailable("the cluster is still being read")
    }

    /// A fault of Allot's own. Its cause goes to the log and not to the client.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!("a request failed: {cause}");
        let detail = "the request failed; the server's log says why";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }
}

impl From<QueryError> for Problem {
    fn from(error: QueryError) -> Self {
        let detail = error.to_string();
        match error {
            QueryError::BadParameter { parameter, .. } => {
                Self { parameter: Some(parameter), ..Self::new(StatusCode::BAD_REQUEST, detail) }
            }
            QueryError::NotFound { .. } => Self::new(StatusCode::NOT_FOUND, detail),
        }
    }
}

impl From<NoSnapshot> for Problem {
    fn from(missing: NoSnapshot) -> Self {
        match missing {
            NoSnapshot::Unknown(error) => error.into(),
            NoSnapshot::Unread(SourceStatus { name, stale: Some(cause), .. }) => {
                Self::unavailable(format!("cannot read cluster `{name}`: {cause}"))
            }
            NoSnapshot::Unread(_) => Self::not_ready(),
        }
    }
}

impl From<WriteError> for Problem {
    fn from(error: WriteError) -> Self {
        let detail = error.to_string();
        let status = match error {
            WriteError::Unknown(error) => return error.into(),
            WriteError::Busy => return Self::unavailable(detail).with_header(RETRY_AFTER, "1"),
            WriteError::Conflict(_) | WriteError::Stale(_) => StatusCode::CONFLICT,
            WriteError::Forbidden(_) => StatusCode::FORBIDDEN,
            WriteError::Unsaved(_) => StatusCode::INSUFFICIENT_STORAGE,
            WriteError::Refused(_) => StatusCode::UNPROCESSABLE_ENTITY,
            WriteError::Stopped | WriteError::Unread(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, detail)
    }
}

impl From<TrialPoolFull> for Problem {
    fn from(busy: TrialPoolFull) -> Self {
        Self::unavailable(busy.to_string()).with_header(RETRY_AFTER, "1")
    }
}

impl From<TrialInputError> for Problem {
    fn from(error: TrialInputError) -> Self {
        match error {
            TrialInputError::Query(error) => error.into(),
            TrialInputError::File(_) | TrialInputError::Proposal { .. } => {
                Self::unprocessable(error.to_string())
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(mut self) -> Response {
        let header = self.header.take().map(|header| [*header]);
        let cause = Extension(AuditedRefusal(self.detail.clone()));
        (self.status, [(CONTENT_TYPE, MEDIA_TYPE)], header, cause, Json(self)).into_response()
    }
}
