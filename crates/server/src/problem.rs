//! Errors as RFC 9457 problem documents. Every failure of the API takes this form.

use allot_model::query::QueryError;
use allot_model::report::Source;
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use crate::Absent;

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
}

fn as_number<S: Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self { r#type: "about:blank", title, status, detail: detail.into(), parameter: None }
    }

    pub fn not_ready() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the cluster is still being read")
    }

    /// A fault of Allot's own. Its cause goes to the log and not to the client.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!("a request failed: {cause}");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the request failed; the server's log says why",
        )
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

impl From<Absent> for Problem {
    fn from(absent: Absent) -> Self {
        match absent {
            Absent::Unknown(error) => error.into(),
            Absent::Unread(Source { name, stale: Some(cause), .. }) => {
                let detail = format!("cannot read cluster `{name}`: {cause}");
                Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
            }
            Absent::Unread(_) => Self::not_ready(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, [(CONTENT_TYPE, MEDIA_TYPE)], Json(self)).into_response()
    }
}
