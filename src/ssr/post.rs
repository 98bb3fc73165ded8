//! What the handlers of posted forms share: the CSRF check, and reading the body.
//!
//! Invariant: a form is accepted only if the browser says that it was on one of this server's own
//! pages. Server functions need no such check, because they change nothing.

use allot_server::{AccessDenied, AuditedRefusal, Caller};
use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::prelude::*;

/// The reply to a posted form. `Err` is an early reply, to a body that could not be read.
pub type FormReply = Result<Response, Response>;

/// The longest body that a form may have, and the reply to a longer one.
pub struct BodyLimit {
    bytes: usize,
    message: &'static str,
}

impl BodyLimit {
    /// Room for a pasted file of 1 MiB, percent-encoded.
    pub const PASTED_FILE: Self = Self {
        bytes: 3 * 1024 * 1024,
        message: "This form is too long. A pasted file may be up to 1 MiB.\n",
    };

    pub const fn bytes(bytes: usize) -> Self {
        Self { bytes, message: "This form is too long.\n" }
    }
}

/// A posted form, with its errors if it was refused, for the page that shows it again.
#[derive(Clone)]
pub struct PostedForm {
    pub values: Params,
    pub errors: Vec<FieldError>,
}

/// The form that was posted to the page, or else the parameters of `page_url` as a form.
pub fn posted_or_query(page_url: &PageUrl) -> PostedForm {
    use_context()
        .unwrap_or_else(|| PostedForm { values: page_url.params.clone(), errors: Vec::new() })
}

/// Reads a posted form's values, and returns them with the request, whose body is then empty.
pub async fn read_form(request: Request, limit: BodyLimit) -> Result<(Params, Request), Response> {
    let (head, body) = request.into_parts();
    let form = to_bytes(body, limit.bytes)
        .await
        .map_err(|_| (StatusCode::PAYLOAD_TOO_LARGE, limit.message).into_response())?;
    Ok((Params::parse(&String::from_utf8_lossy(&form)), Request::from_parts(head, Body::empty())))
}

/// The CSRF check: refuses a form that no page of this server sent. `SameSite` cookies alone would
/// let one through from another port or subdomain.
pub async fn require_same_origin(request: Request, next: Next) -> Response {
    let is_own = request.extensions().get().is_some_and(Caller::is_on_own_page);
    if !request.method().is_safe() && !is_own {
        let cause = "This form was not sent from Allot's own pages. Programs use /api/v1.\n";
        let refusal = Extension(AuditedRefusal(AccessDenied::ForeignPage.to_string()));
        return (StatusCode::FORBIDDEN, refusal, cause).into_response();
    }
    next.run(request).await
}

/// The causes of `errors` as one text, for the audit log.
pub fn joined_causes(errors: &[FieldError]) -> String {
    errors.iter().map(|error| error.cause.as_str()).collect::<Vec<_>>().join(" ")
}
