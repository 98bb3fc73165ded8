//! Errors as YARN's web services give them. Every failure under `/ws` takes this form.

use allot_service::WriteError;
use allot_sources::yarn::admin::AdminRequestError;
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::{AccessDenied, Caller, Problem};

const BAD_REQUEST: &str = "org.apache.hadoop.yarn.webapp.BadRequestException";
const FORBIDDEN: &str = "org.apache.hadoop.yarn.webapp.ForbiddenException";
const NOT_FOUND: &str = "org.apache.hadoop.yarn.webapp.NotFoundException";
const AUTHORIZATION: &str = "org.apache.hadoop.security.authorize.AuthorizationException";
const ILLEGAL_ARGUMENT: &str = "java.lang.IllegalArgumentException";
const WEB_APPLICATION: &str = "javax.ws.rs.WebApplicationException";
/// What Hadoop calls a caller who gives no name.
const NOBODY: &str = "dr.who";

/// A problem, to be written as a `RemoteException`.
#[derive(Debug)]
pub(crate) struct RemoteException {
    problem: Problem,
    /// The Java class to report, if the status does not determine it.
    class: Option<&'static str>,
}

impl RemoteException {
    /// As in YARN, the status is 401 even for a known user who is not an admin.
    pub(super) fn unauthorized(caller: &Caller, route: &str, denied: &AccessDenied) -> Self {
        let user = caller.identity.as_ref().map_or(NOBODY, |who| who.user.as_str());
        let route = route.replace("{id}", "nodeid");
        let message = format!("User {user} not authorized for post to .../{route} ({denied})");
        let problem = Problem::new(StatusCode::UNAUTHORIZED, message);
        problem.with_header(WWW_AUTHENTICATE, "Bearer").into()
    }
}

impl From<Problem> for RemoteException {
    fn from(problem: Problem) -> Self {
        Self { problem, class: None }
    }
}

impl From<AdminRequestError> for RemoteException {
    fn from(fault: AdminRequestError) -> Self {
        let class = match fault {
            AdminRequestError::Body(_) => WEB_APPLICATION,
            AdminRequestError::Argument(_) => ILLEGAL_ARGUMENT,
            AdminRequestError::Rule(_) => BAD_REQUEST,
        };
        let problem = Problem::new(StatusCode::BAD_REQUEST, fault.to_string());
        Self { problem, class: Some(class) }
    }
}

impl From<WriteError> for RemoteException {
    fn from(error: WriteError) -> Self {
        match error {
            // YARN has one status for every broken rule.
            WriteError::Unknown(_) | WriteError::Conflict(_) | WriteError::Refused(_) => {
                AdminRequestError::Rule(error.to_string()).into()
            }
            _ => Problem::from(error).into(),
        }
    }
}

impl IntoResponse for RemoteException {
    fn into_response(self) -> Response {
        let message = self.problem.to_string();
        // The problem's status and headers stay, and so does the cause that the audit log takes.
        let (mut head, _) = self.problem.into_response().into_parts();
        head.headers.remove(CONTENT_TYPE);
        let class = self.class.unwrap_or(match head.status {
            StatusCode::BAD_REQUEST => BAD_REQUEST,
            StatusCode::UNAUTHORIZED => AUTHORIZATION,
            StatusCode::FORBIDDEN => FORBIDDEN,
            StatusCode::NOT_FOUND => NOT_FOUND,
            _ => WEB_APPLICATION,
        });
        let exception = class.rsplit('.').next();
        let body = json!({"exception": exception, "message": message, "javaClassName": class});
        (head, Json(json!({"RemoteException": body}))).into_response()
    }
}
