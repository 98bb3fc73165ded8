//! The HTTP client behind every polled source.
//!
//! Invariant: it sends nothing but GET, and a credential goes only to a scheme, host and port that
//! the user gave. So redirects are followed here, not by the library, and no proxy is used.

use std::io::{self, Cursor, Read};
use std::time::{Duration, Instant};

use allot_formats::source::SourceError;
use allot_model::format::excerpt;
use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Certificate, StatusCode, Url};

use super::address::{self, Address, display_url};
use super::body::{LimitedBody, ReplyLimits, root_cause};
use super::credentials::{Credentials, RequestCredentials, redact};
use super::diagnosis::{CredentialUse, ReplyStart};
use super::{FetchResult, RestApi};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REDIRECTS: usize = 4;
/// How much of a body is read to tell what it is.
const REPLY_START_BYTES: u64 = 8 << 10;

/// One system's REST API, on whichever of its servers answers.
pub struct HttpClient {
    address: Address,
    credentials: Credentials,
    limits: ReplyLimits,
    client: Client,
    /// The certificates that `client` was built to trust, and their variable.
    authority: Option<(String, String)>,
    /// The server to ask first: the one that answered last.
    active: usize,
    /// The current credentials for each server of `address`.
    auth: Vec<RequestCredentials>,
    response_time: Duration,
    /// Whether replies add to `response_time`.
    is_paced: bool,
    /// Whether the latest request failed, and some server refused its credentials.
    was_refused: bool,
}

/// A reply that starts as JSON does.
type JsonBody = io::Chain<Cursor<Vec<u8>>, LimitedBody>;

/// Why a request got no reply, as the rest of a sentence that starts with its URL.
#[derive(Debug, thiserror::Error)]
enum RequestError {
    #[error("cannot be reached: connecting timed out")]
    ConnectTimeout,
    #[error("{}", .0.too_slow())]
    Timeout(ReplyLimits),
    #[error(
        "is not trusted: {0}; if a private authority signed its certificate, \
         name that authority's in ALLOT_SOURCE_CA_FILE"
    )]
    Untrusted(String),
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("broke off before it answered: {0}")]
    Disconnected(String),
    #[error("redirects to {target}, which looks like a login page; {}", .sent.advice())]
    LoginRedirect { target: String, sent: CredentialUse },
    #[error("redirects to {0}, which is not encrypted; Allot does not follow")]
    InsecureRedirect(String),
    #[error("redirects in a circle, as two standbys do while neither is active")]
    RedirectLoop,
}

impl RequestError {
    fn at(self, url: &Url) -> SourceError {
        SourceError::new(format!("{} {self}", display_url(url)))
    }
}

impl HttpClient {
    /// Connects to nothing yet, and fails only if a credential or a certificate is unusable.
    pub fn new(
        address: Address,
        credentials: Credentials,
        limits: ReplyLimits,
    ) -> FetchResult<Self> {
        let authority = credentials.authority()?;
        let mut http = Self {
            address,
            credentials,
            limits,
            client: client(authority.as_ref())?,
            authority,
            active: 0,
            auth: Vec::new(),
            response_time: Duration::ZERO,
            is_paced: true,
            was_refused: false,
        };
        http.refresh().map(|()| http)
    }

    /// The time that the source has spent on replies since this was last called.
    pub(super) fn take_response_time(&mut self) -> Duration {
        std::mem::take(&mut self.response_time)
    }

    /// The credentials of the latest request, if it failed because they were refused.
    pub(super) fn refused_credentials(&self) -> Option<&[RequestCredentials]> {
        self.was_refused.then_some(&self.auth)
    }

    /// The credentials that a request would carry now.
    pub(super) fn current_credentials(&mut self) -> FetchResult<&[RequestCredentials]> {
        self.refresh().map(|()| &*self.auth)
    }

    pub(super) fn redact(&self, text: &str) -> String {
        self.auth.iter().fold(text.into(), |text: String, auth| redact(&text, &auth.secrets))
    }

    /// Reloads the credentials and the certificate authority, whose files may have changed.
    fn refresh(&mut self) -> FetchResult<()> {
        let servers = self.address.servers.iter();
        self.auth =
            servers.map(|server| self.credentials.for_server(server)).collect::<Result<_, _>>()?;
        let authority = self.credentials.authority()?;
        if authority != self.authority {
            self.client = client(authority.as_ref())?;
            self.authority = authority;
        }
        Ok(())
    }

    /// Asks one server, and any that it redirects to.
    fn ask(&mut self, server: usize, path: &str) -> FetchResult<JsonBody> {
        let (started, mut url) = (Instant::now(), self.address.servers[server].locate(path));
        let mut known = Some(server);
        for _ in 0..=MAX_REDIRECTS {
            let sent = match known {
                Some(index) if !self.auth[index].is_empty() => CredentialUse::Credentials,
                None if !self.auth[server].is_empty() => CredentialUse::Withheld,
                _ => CredentialUse::Nothing,
            };
            let response = self.send(&url, known, started).map_err(|error| error.at(&url))?;
            let Some(target) = redirect(&url, &response) else {
                let json = self.open(&url, response, started, sent)?;
                self.active = known.unwrap_or(server);
                return Ok(json);
            };
            url = next_url(&url, target, path, sent).map_err(|error| {
                self.was_refused |= matches!(
                    error,
                    RequestError::LoginRedirect { sent: CredentialUse::Credentials, .. }
                );
                error.at(&url)
            })?;
            known = self.address.servers.iter().position(|server| server.serves(&url));
        }
        Err(RequestError::RedirectLoop.at(&url))
    }

    /// Sends one request, with the credentials of the configured server at index `known`, if any.
    fn send(
        &self,
        url: &Url,
        known: Option<usize>,
        started: Instant,
    ) -> Result<Response, RequestError> {
        let (mut url, auth) = (url.clone(), known.map(|index| &self.auth[index]));
        for (name, value) in auth.iter().flat_map(|auth| &auth.query) {
            url.query_pairs_mut().append_pair(name, value);
        }
        let request = (self.client.get(url).header(ACCEPT, "application/json"))
            .headers(auth.map(|auth| auth.headers.clone()).unwrap_or_default())
            .timeout(self.limits.timeout.saturating_sub(started.elapsed()));
        request.send().map_err(|error| {
            let error = error.without_url();
            match root_cause(&error) {
                _ if error.is_timeout() && error.is_connect() => RequestError::ConnectTimeout,
                _ if error.is_timeout() => RequestError::Timeout(self.limits),
                cause if cause.contains("certificate") => RequestError::Untrusted(cause),
                cause if error.is_connect() => RequestError::Unreachable(cause),
                cause => RequestError::Disconnected(cause),
            }
        })
    }

    /// The body of `response`, if its start is that of a good reply.
    fn open(
        &mut self,
        url: &Url,
        response: Response,
        started: Instant,
        sent: CredentialUse,
    ) -> FetchResult<JsonBody> {
        let (status, headers) = (response.status(), response.headers().clone());
        let (mut body, mut start) = (LimitedBody::new(response, self.limits, started), Vec::new());
        let problem = match body.by_ref().take(REPLY_START_BYTES).read_to_end(&mut start) {
            Err(error) if status == StatusCode::OK => format!(": {error}"),
            _ => {
                let text = &self.redact(&String::from_utf8_lossy(&start));
                let reply = ReplyStart { status, headers: &headers, text, sent };
                self.was_refused |=
                    matches!(sent, CredentialUse::Credentials) && reply.refuses_credentials();
                match reply.problem() {
                    Some(problem) => format!(" {problem}"),
                    None => return Ok(Cursor::new(start).chain(body)),
                }
            }
        };
        self.add_response_time(&body);
        let status = Some(status.as_u16()).filter(|&status| status >= 400);
        Err(SourceError { status, message: display_url(url) + &problem })
    }

    /// Adds the time that a reply took, which sets the next pause. A timed-out reply is left to the
    /// back-off: twenty times the time-out would hide the source's recovery for minutes.
    fn add_response_time(&mut self, body: &LimitedBody) {
        if self.is_paced && body.failure != Some(io::ErrorKind::TimedOut) {
            self.response_time += body.started.elapsed();
        }
    }
}

impl RestApi for HttpClient {
    fn set_paced(&mut self, is_paced: bool) {
        self.is_paced = is_paced;
    }

    fn get(&mut self, path: &str) -> Result<Box<dyn Read + '_>, SourceError> {
        self.was_refused = false;
        self.refresh()?;
        let (first, servers) = (self.active, self.address.servers.len());
        let mut failures: Vec<SourceError> = Vec::new();
        for server in (first..servers).chain(0..first) {
            match self.ask(server, path) {
                Ok(json) => {
                    self.was_refused = false;
                    return Ok(Box::new(ReplyReader { json, http: self }));
                }
                // An active server that lacks the route means that its peer lacks it too.
                Err(error) if matches!(error.status, Some(400 | 404)) => return Err(error),
                Err(error) if failures.contains(&error) => {}
                Err(error) => failures.push(error),
            }
        }
        let messages: Vec<_> = failures.iter().map(|error| error.message.as_str()).collect();
        let status = failures.iter().find_map(|error| error.status);
        Err(SourceError { status, message: self.redact(&messages.join("; and ")) })
    }
}

/// A good reply on its way to the parser.
struct ReplyReader<'a> {
    json: JsonBody,
    http: &'a mut HttpClient,
}

impl Read for ReplyReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.json.read(buffer)
    }
}

impl Drop for ReplyReader<'_> {
    fn drop(&mut self) {
        let (_, body) = self.json.get_ref();
        self.http.add_response_time(body);
        // A server that begins every reply and ends none must not keep its peer from being asked.
        if body.failure.is_some() {
            self.http.active = (self.http.active + 1) % self.http.address.servers.len();
        }
    }
}

fn client(authority: Option<&(String, String)>) -> FetchResult<Client> {
    // This fails only if a TLS provider is installed already, and any provider will do.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let mut certificates = Vec::new();
    if let Some((pem, variable)) = authority {
        certificates = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
        if certificates.is_empty() {
            return Err(SourceError::new(format!("{variable} must give certificates in PEM")));
        }
    }
    let builder = || {
        Client::builder()
            .user_agent(concat!("allot/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(Policy::none())
            .no_proxy()
    };
    // A minimal container image has no system certificates, and plain HTTP needs none.
    (builder().tls_certs_merge(certificates.clone()).build())
        .or_else(|_| builder().tls_certs_only(certificates).build())
        .map_err(|error| SourceError::new(format!("cannot set up TLS: {}", root_cause(&error))))
}

fn redirect(url: &Url, response: &Response) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    url.join(response.headers().get(LOCATION)?.to_str().ok()?).ok()
}

/// The URL to ask after `from` has redirected a request for `path` to `target`. A redirect is
/// followed only to the same route, which is what a standby sends.
fn next_url(
    from: &Url,
    mut target: Url,
    path: &str,
    sent: CredentialUse,
) -> Result<Url, RequestError> {
    let route = path.split('?').next().unwrap_or(path).trim_start_matches('/');
    let place = excerpt(&display_url(&target));
    if !target.path().ends_with(route.strip_prefix("ws").unwrap_or(route)) {
        return Err(RequestError::LoginRedirect { target: place, sent });
    }
    if target.scheme() != "https" && target.scheme() != from.scheme() {
        return Err(RequestError::InsecureRedirect(place));
    }
    address::strip_credentials(&mut target);
    // A standby repeats the query that it was sent, credentials and all.
    target.set_query(from.query());
    Ok(target)
}
