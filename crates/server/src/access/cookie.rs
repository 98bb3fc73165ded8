//! The sign-in cookie. It holds its own secret, never a token, and scripts cannot read it.

use allot_service::tokens::SIGN_IN_LIFETIME;
use axum::http::HeaderMap;
use axum::http::header::COOKIE;

use super::{ClientInfo, ReadAccess};

const NAME: &str = "allot-sign-in";
/// A browser sends one cookie for each base path on this host at which it has signed in.
const MAX_COOKIES_TRIED: usize = 4;

/// The value of `Set-Cookie`. An empty `secret` removes the cookie.
pub(super) fn set(client: &ClientInfo, read_access: ReadAccess, secret: &str) -> String {
    let age = if secret.is_empty() { 0 } else { SIGN_IN_LIFETIME.as_secs() };
    // Where reading needs the cookie, a link from a chat or an alert must bring it along.
    let sites = if read_access == ReadAccess::SignedIn { "Lax" } else { "Strict" };
    let secure = if client.is_secure { "; Secure" } else { "" };
    let name = name(client);
    format!("{name}={secret}; Path=/; Max-Age={age}; HttpOnly; SameSite={sites}{secure}")
}

/// The secrets in a request's cookies.
pub(super) fn secrets<'a>(
    client: &ClientInfo,
    headers: &'a HeaderMap,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let name = name(client);
    // Another application's cookie on the same line need not be ASCII.
    let lines = headers.get_all(COOKIE).into_iter().map(|line| line.as_bytes());
    let pairs = lines.flat_map(|line| line.split(|&byte| byte == b';'));
    let secret = move |pair: &'a [u8]| {
        str::from_utf8(pair).ok()?.trim().strip_prefix(name.as_str())?.strip_prefix('=')
    };
    pairs.filter_map(secret).take(MAX_COOKIES_TRIED)
}

/// The name includes the port, since browsers share cookies among all ports of a host.
fn name(client: &ClientInfo) -> String {
    let port = client.host.as_ref().and_then(|host| host.rsplit_once(':')?.1.parse().ok());
    port.map_or_else(|| NAME.into(), |port: u16| format!("{NAME}-{port}"))
}
