//! Serving under a path prefix, behind a reverse proxy.
//!
//! Nothing behind [`BasePath::mount`] sees the prefix in a request, or puts it in a header: it is
//! stripped from requests, and added to redirects and cookies. Bodies are not rewritten, so code
//! that writes a link finds the [`BasePath`] in the request's extensions.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{LOCATION, SET_COOKIE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};

use crate::health::PROBES;
use crate::problem::Problem;

/// What every address of the server starts with, such as `/allot`. By default it is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BasePath(Arc<str>);

impl BasePath {
    /// `path`, which starts with `/`, as a client must ask for it.
    pub fn join(&self, path: &str) -> String {
        format!("{self}{path}")
    }

    /// Serves `service` under this prefix.
    pub(crate) fn mount(self, service: Router) -> Router {
        if self.0.is_empty() {
            return service;
        }
        // A layer on `service` itself would run after its routing.
        Router::new().fallback_service(service).layer(from_fn_with_state(self, strip_prefix))
    }

    fn redirect(&self, location: &str) -> Option<String> {
        (location.starts_with('/') && !location.starts_with("//")).then(|| self.join(location))
    }

    fn cookie(&self, cookie: &str) -> String {
        let attribute = |text: &str| match text.strip_prefix("Path=") {
            Some(path) => format!("Path={}", self.join(path.trim_end_matches('/'))),
            None => text.into(),
        };
        cookie.split("; ").map(attribute).collect::<Vec<_>>().join("; ")
    }
}

impl fmt::Display for BasePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BasePathError {
    #[error("each part must be a name of letters, digits, `-`, `.`, `_` and `~`")]
    Segment,
    #[error("write a path that starts with `/`, such as /allot")]
    NotAbsolute,
}

/// Accepts only characters that need no escaping in a URL, a header, HTML or a script.
impl FromStr for BasePath {
    type Err = BasePathError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let path = text.strip_suffix('/').unwrap_or(text);
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
        let is_name = |part: &str| !matches!(part, "" | "." | "..") && part.bytes().all(is_plain);
        match path.strip_prefix('/') {
            _ if path.is_empty() => Ok(Self::default()),
            Some(parts) if parts.split('/').all(is_name) => Ok(Self(path.into())),
            Some(_) => Err(BasePathError::Segment),
            None => Err(BasePathError::NotAbsolute),
        }
    }
}

async fn strip_prefix(State(base): State<BasePath>, mut request: Request, next: Next) -> Response {
    let asked = request.uri().path_and_query().map_or("", |asked| asked.as_str());
    let below = match asked.strip_prefix(&*base.0) {
        Some(below) if below.starts_with('/') => below.parse().ok(),
        Some(query) if query.is_empty() || query.starts_with('?') => {
            return Redirect::temporary(&base.join(&format!("/{query}"))).into_response();
        }
        _ => PROBES.contains(&request.uri().path()).then(|| request.uri().clone()),
    };
    let Some(below) = below else {
        // Behind a proxy that takes the base path off, a redirect to it would never end.
        let detail = format!("this server answers under {base}/, which a proxy must pass on");
        return Problem::new(StatusCode::NOT_FOUND, detail).into_response();
    };
    *request.uri_mut() = below;
    request.extensions_mut().insert(base.clone());
    let mut response = next.run(request).await;
    for (name, value) in response.headers_mut() {
        let moved = match value.to_str() {
            Ok(location) if name == LOCATION => base.redirect(location),
            Ok(cookie) if name == SET_COOKIE => Some(base.cookie(cookie)),
            _ => None,
        };
        if let Some(moved) = moved.and_then(|text| HeaderValue::try_from(text).ok()) {
            *value = moved;
        }
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_path_is_some_plain_names() {
        for (text, joined) in [("", "/x"), ("/", "/x"), ("/a/", "/a/x"), ("/a/v1.2", "/a/v1.2/x")] {
            assert_eq!(text.parse::<BasePath>().unwrap().join("/x"), joined);
        }
        for text in
            ["allot", "http://host/a", "//a", "/a//", "/a/../b", "/a b", "/a?b", "/\"", "/é"]
        {
            assert!(text.parse::<BasePath>().is_err(), "{text}");
        }
    }
}
