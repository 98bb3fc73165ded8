//! Signing in, and the check that every write from the console passes.
//!
//! Invariant: a write needs both the admin token, in a cookie that scripts cannot read and other
//! sites cannot send, and the browser's word that the form was on one of this server's own pages.
//! Server functions only read.

use allot_model::Params;
use allot_server::AdminToken;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, COOKIE, HOST, ORIGIN, REFERRER_POLICY, SET_COOKIE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Console;

/// `GET /sign-in`: the link that `allot serve` prints, or with no token the page that asks for one.
pub async fn follow_link(State(console): State<Console>, request: Request) -> Response {
    let params = Params::parse(request.uri().query().unwrap_or_default());
    match params.get("token") {
        Some(_) => admit(&console.token, &params, request.headers()),
        None => console.render(request, None).await,
    }
}

/// `POST /sign-in`.
pub async fn sign_in(State(console): State<Console>, headers: HeaderMap, form: String) -> Response {
    admit(&console.token, &Params::parse(&form), &headers)
}

/// `POST /sign-out`.
pub async fn sign_out(headers: HeaderMap) -> Response {
    ([(SET_COOKIE, cookie(&headers, "") + "; Max-Age=0")], Redirect::to("/sign-in")).into_response()
}

/// Redirects whether the token is right or wrong, so that neither stays in the address bar.
fn admit(token: &AdminToken, params: &Params, headers: &HeaderMap) -> Response {
    let next = params.get("next").filter(|next| is_local(next));
    let offered = params.get("token").unwrap_or_default().trim();
    let private = [(CACHE_CONTROL, "no-store"), (REFERRER_POLICY, "same-origin")];
    if token.accepts(offered) {
        let cookie = [(SET_COOKIE, cookie(headers, offered))];
        return (private, cookie, Redirect::to(next.unwrap_or("/"))).into_response();
    }
    let again = Params::default().with("refused", true).with("next", next.unwrap_or_default());
    (private, Redirect::to(&again.url("/sign-in"))).into_response()
}

/// Whether `url` is a path on this server. Browsers read `//` and `/\` as the start of a host.
fn is_local(url: &str) -> bool {
    url.starts_with('/')
        && !url.starts_with("//")
        && url.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}

pub fn is_signed_in(token: &AdminToken, headers: &HeaderMap) -> bool {
    let name = cookie_name(headers);
    let lines = headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.split(';'))
        .filter_map(|pair| pair.trim().strip_prefix(&name)?.strip_prefix('='))
        .any(|value| token.accepts(&percent_decode_str(value).decode_utf8_lossy()))
}

/// Refuses a POST that a page of another origin made. `SameSite` alone would let one through from
/// another port or subdomain.
pub async fn own_pages_only(request: Request, next: Next) -> Response {
    if request.method() == Method::POST && !is_same_origin(request.headers()) {
        let cause = "This form was not sent from Allot's own pages. Programs use /api/v1.\n";
        return (StatusCode::FORBIDDEN, cause).into_response();
    }
    next.run(request).await
}

/// Browsers send `Sec-Fetch-Site` only over HTTPS and to localhost. Where they do, it holds even
/// behind a proxy that rewrites `Host`.
fn is_same_origin(headers: &HeaderMap) -> bool {
    let origin = header(headers, ORIGIN.as_str()).and_then(|origin| origin.split_once("://"));
    match (origin, header(headers, "sec-fetch-site")) {
        (None, _) => false,
        (Some(_), Some(site)) => site == "same-origin",
        (Some((_, host)), None) => header(headers, HOST.as_str()) == Some(host),
    }
}

fn cookie(headers: &HeaderMap, token: &str) -> String {
    let is_secure = header(headers, "x-forwarded-proto") == Some("https")
        || header(headers, ORIGIN.as_str()).is_some_and(|origin| origin.starts_with("https:"));
    format!(
        "{}={}; Path=/; HttpOnly; SameSite=Strict{}",
        cookie_name(headers),
        utf8_percent_encode(token, NON_ALPHANUMERIC),
        if is_secure { "; Secure" } else { "" }
    )
}

/// Browsers keep cookies by host alone, so two servers on one machine need a name each.
fn cookie_name(headers: &HeaderMap) -> String {
    let port =
        header(headers, HOST.as_str()).and_then(|host| host.rsplit_once(':')?.1.parse().ok());
    port.map_or_else(|| "allot-token".into(), |port: u16| format!("allot-token-{port}"))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
