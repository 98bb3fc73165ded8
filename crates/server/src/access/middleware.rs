//! The access middleware, which wraps every route.
//!
//! No handler sees a request for a foreign host, one over the rate limit, one from a caller who may
//! not read, or a cross-site write. Every refused change is audited here, whoever refused it.

use std::time::Duration;

use allot_model::Params;
use allot_model::format::excerpt;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CACHE_CONTROL};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{BoxError, Extension};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, timeout_at};

use super::{
    Access, AccessDenied, AuditedRefusal, AuthMethod, BrowserOrigin, Caller, RequiredAccess,
};
use crate::health::PROBES;
use crate::problem::Problem;
use crate::yarn_admin::RemoteException;

/// No route takes more, and most set a far lower limit of their own.
const MAX_BODY_BYTES: u64 = 64 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// What the sign-in page needs beside the assets. None of these reveals anything of a cluster.
const SIGN_IN_PATHS: [&str; 4] = ["/sign-in", "/sign-out", "/fn/session", "/fn/sources"];
/// These change nothing, and take a POST only because their input is long.
const READ_ONLY_POSTS: [&str; 4] = ["/fit", "/whatif", "/api/v1/fit", "/api/v1/whatif"];

pub(crate) async fn authorize(access: State<Access>, request: Request, next: Next) -> Response {
    if request.method().is_safe() && PROBES.contains(&request.uri().path()) {
        return next.run(request).await;
    }
    let (mut head, body) = request.into_parts();
    let caller = access.identify(&head);
    let change = AuditedRequest::of(&head, &caller);
    let is_private = caller.identity.is_some();
    let mut response = match refusal(&access, &caller, &head, &body) {
        Some(response) => response,
        None => {
            head.extensions.insert(caller);
            next.run(Request::from_parts(head, bounded(body))).await
        }
    };
    if let Some(change) = change {
        change.log_if_refused(&access, &response);
    }
    if is_private {
        // A shared cache ignores cookies and proxy headers, and would serve this to other users.
        let private = HeaderValue::from_static("private, no-cache");
        response.headers_mut().entry(CACHE_CONTROL).or_insert(private);
    }
    response
}

/// The response that refuses the request, if it is refused.
fn refusal(access: &Access, caller: &Caller, head: &Parts, body: &Body) -> Option<Response> {
    let path = head.uri.path();
    let respond = |problem: Problem| match via(path) {
        "yarn" => RemoteException::from(problem).into_response(),
        _ => problem.into_response(),
    };
    if let Err(problem) = admit(access, caller, head, body) {
        return Some(respond(problem));
    }
    if is_public(path) {
        return None;
    }
    let denied = caller.check(RequiredAccess::Read).err()?;
    let accept = head.headers.get(ACCEPT).and_then(|value| value.to_str().ok());
    let is_browsing =
        head.method.is_safe() || accept.is_some_and(|types| types.contains("text/html"));
    if via(path) != "console" || path.starts_with("/fn/") || path == "/metrics" || !is_browsing {
        return Some(respond(denied.into()));
    }
    let wanted = head.uri.path_and_query().map_or(path, |whole| whole.as_str());
    let sign_in = Params::default().with("next", wanted).url("/sign-in");
    Some((Extension(AuditedRefusal(denied.to_string())), Redirect::to(&sign_in)).into_response())
}

fn admit(access: &Access, caller: &Caller, head: &Parts, body: &Body) -> Result<(), Problem> {
    access.0.rate_limiter.admit(caller)?;
    if let Some(host) = caller.client.foreign_host(&head.headers, &access.0.policy) {
        let detail = format!(
            "this server does not answer to `{}`; `allot serve --allow-host NAME` adds a name",
            excerpt(&host)
        );
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    // Against CSRF: a browser adds cookies (ours or a proxy's) to any site's request, but no token.
    let has_token = matches!(caller.auth_method, AuthMethod::Token(_));
    if !head.method.is_safe() && caller.client.origin == BrowserOrigin::Foreign && !has_token {
        return Err(AccessDenied::ForeignPage.into());
    }
    if body.size_hint().lower() > MAX_BODY_BYTES {
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "no route takes so large a body"));
    }
    Ok(())
}

fn is_public(path: &str) -> bool {
    // Exactly what the assets' route matches, since any other path is rendered as a page.
    let asset = path.strip_prefix("/assets/").and_then(|rest| rest.split_once('/'));
    let is_segment = |text: &str| !text.is_empty() && !text.contains('/');
    SIGN_IN_PATHS.contains(&path)
        || asset.is_some_and(|(hash, name)| is_segment(hash) && is_segment(name))
}

/// The interface that `path` belongs to, as the audit log names it.
fn via(path: &str) -> &'static str {
    match path.split('/').nth(1) {
        Some("api") => "api",
        Some("ws") => "yarn",
        _ => "console",
    }
}

/// Wraps `body` so that it fails once it is too large or too slow.
fn bounded(body: Body) -> Body {
    if body.is_end_stream() {
        return body;
    }
    let deadline = Instant::now() + BODY_TIMEOUT;
    let start = (body.into_data_stream(), MAX_BODY_BYTES);
    Body::from_stream(stream::try_unfold(start, move |(mut parts, room)| async move {
        let Some(part) = timeout_at(deadline, parts.next()).await?.transpose()? else {
            return Ok::<_, BoxError>(None);
        };
        let room = room.checked_sub(part.len() as u64).ok_or("the body is too large")?;
        Ok(Some((part, (parts, room))))
    }))
}

/// A request for a change, as the audit log would name it.
struct AuditedRequest {
    caller: Caller,
    via: &'static str,
    /// The method and the path. The query is left out, since it may hold a token.
    action: String,
    is_dry_run: bool,
}

impl AuditedRequest {
    fn of(head: &Parts, caller: &Caller) -> Option<Self> {
        let path = head.uri.path();
        // The link that signs in is the one GET that changes anything.
        let is_change = !head.method.is_safe() || path == "/sign-in";
        (is_change && !READ_ONLY_POSTS.contains(&path)).then(|| Self {
            caller: caller.clone(),
            via: via(path),
            action: format!("{} {path}", head.method),
            is_dry_run: Params::parse(head.uri.query().unwrap_or_default()).get("dryRun")
                == Some("true"),
        })
    }

    fn log_if_refused(self, access: &Access, response: &Response) {
        let status = response.status();
        let cause = match response.extensions().get::<AuditedRefusal>() {
            _ if self.is_dry_run && !matches!(status.as_u16(), 401 | 403) => return,
            Some(AuditedRefusal(cause)) => cause.clone(),
            None if status.is_client_error() || status.is_server_error() => status.to_string(),
            None => return,
        };
        let Caller { identity, address, .. } = &self.caller;
        access.log().refused(identity.as_ref(), *address, self.via, &self.action, &cause);
    }
}
