//! The handlers that sign a browser in and out.

use allot_model::Params;
use allot_server::{AuditedRefusal, Caller};
use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, REFERRER_POLICY, SET_COOKIE};
use axum::response::{IntoResponse, Redirect, Response};

use crate::ssr::ConsoleState;
use crate::ssr::post::{BodyLimit, read_form};

/// Room for a token and the longest `next` URL, percent-encoded.
const BODY_LIMIT: BodyLimit = BodyLimit::bytes(256 * 1024);

/// `GET /sign-in`. With a `token`, as in the link that `allot serve` prints, it signs in. Otherwise
/// it renders the page.
pub async fn page_or_token_link(
    State(console): State<ConsoleState>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Response {
    let params = Params::parse(request.uri().query().unwrap_or_default());
    match params.get("token") {
        Some(_) => sign_in_with_token(&console, &caller, &params).await,
        None => console.render(request, None).await,
    }
}

/// `POST /sign-in`.
pub async fn sign_in(
    State(console): State<ConsoleState>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Result<Response, Response> {
    let (values, _) = read_form(request, BODY_LIMIT).await?;
    Ok(sign_in_with_token(&console, &caller, &values).await)
}

/// `POST /sign-out`.
pub async fn sign_out(
    State(console): State<ConsoleState>,
    Extension(caller): Extension<Caller>,
) -> Response {
    let cookie = console.access.sign_out(&caller).await;
    ([(SET_COOKIE, cookie)], Redirect::to("/sign-in")).into_response()
}

/// Redirects whether the token is right or wrong, so that neither stays in the address bar.
async fn sign_in_with_token(console: &ConsoleState, caller: &Caller, params: &Params) -> Response {
    let next = params.get("next").filter(|next| is_local(next));
    let offered = params.get("token").unwrap_or_default().trim();
    let private = [(CACHE_CONTROL, "no-store"), (REFERRER_POLICY, "same-origin")];
    match console.access.sign_in(caller, offered).await {
        Ok(cookie) => {
            (private, [(SET_COOKIE, cookie)], Redirect::to(next.unwrap_or("/"))).into_response()
        }
        Err(error) => {
            let again = Params::default().with("refused", true).with("next", next.unwrap_or(""));
            let refusal = Extension(AuditedRefusal(error.to_string()));
            (private, refusal, Redirect::to(&again.url("/sign-in"))).into_response()
        }
    }
}

/// Whether `url` is a path on this server. Browsers read `//` and `/\` as the start of a host.
fn is_local(url: &str) -> bool {
    url.starts_with('/')
        && !url.starts_with("//")
        && url.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}
