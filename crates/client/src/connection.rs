//! Builds and sends requests to one server.
//!
//! The token goes only to the address that was given, so no redirect is followed and no proxy is
//! used.

use std::time::Duration;

use allot_model::Params;
use reqwest::blocking::{self, RequestBuilder, Response};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Method, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, InvalidRequest, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The default limit for a whole reply, and the longest silence within a download.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A running Allot. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Client {
    http: blocking::Client,
    base: Url,
    token: Option<HeaderValue>,
    cluster: Option<String>,
    pub(crate) timeout: Duration,
}

impl Client {
    /// A client of the server at `url`, which is the console's address. It connects to nothing yet.
    pub fn new(url: &str) -> Result<Self> {
        let base = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut base = base.ok_or(InvalidRequest::NotHttpUrl)?;
        if url.contains('@') || base.query().is_some() {
            return Err(InvalidRequest::UrlWithCredentials.into());
        }
        let path = base.path().trim_end_matches('/').trim_end_matches("/api/v1").to_owned();
        base.set_path(&path);
        base.set_fragment(None);
        Ok(Self { http: http(&base)?, base, token: None, cluster: None, timeout: DEFAULT_TIMEOUT })
    }

    /// Presents a token with each request.
    pub fn with_token(self, token: &str) -> Result<Self> {
        let mut header = HeaderValue::from_str(&format!("Bearer {}", token.trim()))
            .map_err(|_| InvalidRequest::Token)?;
        header.set_sensitive(true);
        Ok(Self { token: Some(header), ..self })
    }

    /// Asks about the cluster called `name`, not the server's first.
    pub fn with_cluster(self, name: &str) -> Self {
        Self { cluster: Some(name.into()), ..self }
    }

    /// Allows each reply this long, not 30 s. A heartbeat's wait comes on top.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// A request for the route with these segments, each of which is escaped.
    pub(crate) fn request_to(
        &self,
        method: Method,
        route: &[&str],
        params: Params,
    ) -> Result<RequestBuilder> {
        self.request_under(&["api", "v1"], method, route, params)
    }

    /// A request for a route under the path prefix `api`.
    pub(crate) fn request_under(
        &self,
        api: &[&str],
        method: Method,
        route: &[&str],
        params: Params,
    ) -> Result<RequestBuilder> {
        // URL normalisation drops these segments, and the request would go to another route.
        if let Some(name) = route.iter().find(|name| matches!(**name, "" | "." | "..")) {
            return Err(InvalidRequest::PathSegment(name.to_string()).into());
        }
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(api).extend(route);
        }
        let query = params.plus("cluster", self.cluster.as_deref().unwrap_or_default()).to_string();
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        let request = self.http.request(method, url);
        Ok(self.token.iter().fold(request, |request, token| request.header(AUTHORIZATION, token)))
    }

    /// Sends `request`, and turns a status other than 2xx into an error.
    pub(crate) fn send(&self, request: RequestBuilder) -> Result<Response> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum ErrorBody {
            Problem {
                detail: String,
            },
            Yarn {
                #[serde(rename = "RemoteException")]
                exception: YarnException,
            },
        }
        #[derive(Deserialize)]
        struct YarnException {
            message: String,
        }
        let response = request.send().map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(match self.json(response) {
            Ok(
                ErrorBody::Problem { detail }
                | ErrorBody::Yarn { exception: YarnException { message: detail } },
            ) => Error::Problem { status: status.as_u16(), detail },
            Err(_) => self.unexpected_reply(status.as_u16(), format!("its status is {status}")),
        })
    }

    /// `GET /api/v1/ROUTE`. With [`Self::post`], [`Self::put`] and [`Self::delete`], it also
    /// reaches the routes that have no method of their own. Each segment of `route` is escaped.
    pub fn get<T: DeserializeOwned>(&self, route: &[&str], params: Params) -> Result<T> {
        self.json(self.send_empty(Method::GET, route, params)?)
    }

    /// `POST /api/v1/ROUTE`, with no body.
    pub fn post<T: DeserializeOwned>(&self, route: &[&str], params: Params) -> Result<T> {
        self.json(self.send_empty(Method::POST, route, params)?)
    }

    /// `PUT /api/v1/ROUTE`, with `body` as JSON.
    pub fn put<T: DeserializeOwned>(&self, route: &[&str], body: &impl Serialize) -> Result<T> {
        self.json(self.send_json(Method::PUT, route, Params::default(), body)?)
    }

    /// `DELETE /api/v1/ROUTE`.
    pub fn delete(&self, route: &[&str]) -> Result<()> {
        self.send_empty(Method::DELETE, route, Params::default()).map(drop)
    }

    pub(crate) fn send_empty(
        &self,
        method: Method,
        route: &[&str],
        params: Params,
    ) -> Result<Response> {
        self.send(self.request_to(method, route, params)?.timeout(self.timeout))
    }

    pub(crate) fn send_json(
        &self,
        method: Method,
        route: &[&str],
        params: Params,
        body: &impl Serialize,
    ) -> Result<Response> {
        let request = self.request_to(method, route, params)?.timeout(self.timeout);
        self.send(request.header(CONTENT_TYPE, "application/json").body(encode(body)?))
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let status = response.status().as_u16();
        let body = response.bytes().map_err(|error| self.unreachable(&error))?;
        serde_json::from_slice(&body).map_err(|error| self.unexpected_reply(status, error))
    }

    /// The error for a reply that broke off, such as a download that is being read.
    pub fn unreachable(&self, error: &dyn std::error::Error) -> Error {
        Error::Unreachable { server: self.server(), cause: root_cause(error) }
    }

    pub(crate) fn unexpected_reply(&self, status: u16, cause: impl ToString) -> Error {
        Error::UnexpectedReply { server: self.server(), status, cause: cause.to_string() }
    }

    fn server(&self) -> String {
        self.base.as_str().trim_end_matches('/').into()
    }
}

pub(crate) fn encode(body: &impl Serialize) -> Result<Vec<u8>, InvalidRequest> {
    serde_json::to_vec(body).map_err(|error| InvalidRequest::Body { cause: error.to_string() })
}

fn http(base: &Url) -> Result<blocking::Client> {
    // This fails only if a provider is installed already, which does as well.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let builder = blocking::Client::builder()
        .user_agent(concat!("allot/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(DEFAULT_TIMEOUT)
        .redirect(Policy::none())
        .no_proxy();
    // A minimal container has no CA certificates, and plain HTTP needs none.
    let builder = if base.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    builder.build().map_err(|error| InvalidRequest::Tls { cause: root_cause(&error) }.into())
}

fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
