//! A request's client address, host and origin.
//!
//! `X-Forwarded-*` headers count only if the connection itself is from a trusted proxy.

use std::net::{IpAddr, SocketAddr};

use axum::extract::ConnectInfo;
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;

use super::{AccessPolicy, Proxy};

#[derive(Clone, Debug, Default)]
pub(super) struct ClientInfo {
    pub address: Option<IpAddr>,
    pub is_proxied: bool,
    /// The host and port that the client asked for.
    pub host: Option<String>,
    /// Whether the client's own connection has TLS.
    pub is_secure: bool,
    pub origin: BrowserOrigin,
}

/// What a browser says about the page that made it send a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum BrowserOrigin {
    /// The request does not say. A browser always does for a write, so such a write is a program's.
    #[default]
    Unstated,
    Own,
    Foreign,
}

impl ClientInfo {
    pub fn of(request: &Parts, proxy: &Proxy) -> Self {
        let headers = &request.headers;
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        let peer = peer.map(|peer| peer.0.ip().to_canonical());
        let is_proxied = peer.is_some_and(|peer| proxy.is_trusted(peer));
        // The first of a list is what the outermost proxy saw.
        let forwarded = |name| {
            let list = if is_proxied { text(headers, name)? } else { return None };
            list.split(',').next().map(str::trim).filter(|first| !first.is_empty())
        };
        let host = forwarded("x-forwarded-host").or_else(|| text(headers, HOST.as_str()));
        let is_secure = forwarded("x-forwarded-proto") == Some("https")
            || text(headers, ORIGIN.as_str()).is_some_and(|origin| origin.starts_with("https:"));
        Self {
            address: peer.map(|peer| client_address(peer, headers, proxy)),
            is_proxied,
            host: host.map(Into::into),
            is_secure,
            origin: origin(headers, host),
        }
    }

    /// The host that the request was sent to, if it is not one of this server's. This stops DNS
    /// rebinding, where a site points its own name at the server to become same-origin.
    ///
    /// `Host` is checked even beside `X-Forwarded-Host`, which such a page can set, and which is
    /// trusted if the browser is on the proxy's machine.
    pub fn foreign_host(&self, headers: &HeaderMap, policy: &AccessPolicy) -> Option<String> {
        let direct =
            headers.get_all(HOST).iter().map(|host| String::from_utf8_lossy(host.as_bytes()));
        let mut hosts = direct.chain(self.host.as_deref().map(Into::into));
        hosts.find(|host| !is_own(host, policy)).map(Into::into)
    }
}

fn is_own(host: &str, policy: &AccessPolicy) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_end_matches('.').to_ascii_lowercase();
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || name == "localhost"
        || policy.hosts.iter().any(|pattern| pattern.matches(&name))
}

/// Each proxy appends the address that it saw, so read backwards while the hops are trusted.
fn client_address(peer: IpAddr, headers: &HeaderMap, proxy: &Proxy) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lines.flat_map(|line| line.to_str().unwrap_or_default().rsplit(','));
    let mut nearest = peer;
    while proxy.is_trusted(nearest)
        && let Some(hop) = hops.next().and_then(|hop| hop_address(hop.trim()))
    {
        nearest = hop.to_canonical();
    }
    nearest
}

fn hop_address(hop: &str) -> Option<IpAddr> {
    hop.parse().ok().or_else(|| hop.parse().ok().map(|with_port: SocketAddr| with_port.ip()))
}

/// Browsers send `Sec-Fetch-Site` only over HTTPS and to localhost. Where they do, it holds even
/// behind a proxy that rewrites `Host`.
fn origin(headers: &HeaderMap, host: Option<&str>) -> BrowserOrigin {
    let is_from_host = || {
        let origin = text(headers, ORIGIN.as_str()).and_then(|origin| origin.split_once("://"));
        origin.zip(host).is_some_and(|((_, from), host)| from.eq_ignore_ascii_case(host))
    };
    match (headers.contains_key(ORIGIN), text(headers, "sec-fetch-site")) {
        (false, None | Some("same-origin")) => BrowserOrigin::Unstated,
        (true, Some("same-origin")) => BrowserOrigin::Own,
        (true, None) if is_from_host() => BrowserOrigin::Own,
        _ => BrowserOrigin::Foreign,
    }
}

pub(super) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text(headers, AUTHORIZATION.as_str())?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
