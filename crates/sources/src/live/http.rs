//! The HTTP client behind every polled source.
//!
//! Invariant: it sends nothing but GET, and a credential goes only to a scheme, host and port that
//! the user gave. So redirects are followed here, not by the library, and no proxy is used.

use std::io::{self, Cursor, Read};
use std::time::{Duration, Instant};

use allot_model::format::excerpt;
use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Certificate, StatusCode, Url};

use super::address::{self, Address, shown};
use super::body::{Body, Bounds, root_cause};
use super::credentials::{Credentials, Presented, redact};
use super::diagnosis::{Glimpse, Sent};
use super::{Fetch, SourceError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_REDIRECTS: usize = 4;
/// How much of a body is read to tell what it is.
const GLIMPSE_BYTES: u64 = 8 << 10;

/// One system's REST API, on whichever of its servers answers.
pub struct Http {
    address: Address,
    credentials: Credentials,
    bounds: Bounds,
    client: Client,
    /// The certificates that `client` was built to trust, and their variable.
    authority: Option<(String, String)>,
    /// The server to ask first: the one that answered last.
    active: usize,
    /// What was last presented to each server.
    presented: Vec<Presented>,
    answering: Duration,
}

/// A reply that starts as JSON does.
type Json = io::Chain<Cursor<Vec<u8>>, Body>;

impl Http {
    /// Connects to nothing yet, and fails only if a credential or a certificate is unusable.
    pub fn new(
        address: Address,
        credentials: Credentials,
        bounds: Bounds,
    ) -> Result<Self, SourceError> {
        let authority = credentials.authority()?;
        let client = client(authority.as_ref())?;
        let (active, presented, answering) = Default::default();
        let mut http =
            Self { address, credentials, bounds, client, authority, active, presented, answering };
        http.refresh().map(|()| http)
    }

    /// The time that the source has spent on replies since this was last called.
    pub(super) fn take_answering(&mut self) -> Duration {
        std::mem::take(&mut self.answering)
    }

    /// `text` without the credentials.
    pub(super) fn redact(&self, text: &str) -> String {
        self.presented.iter().fold(text.into(), |text: String, it| redact(&text, &it.secrets))
    }

    /// Takes up any credential or certificate whose file has changed.
    fn refresh(&mut self) -> Result<(), SourceError> {
        let servers = self.address.servers().iter();
        self.presented =
            servers.map(|it| self.credentials.present(it)).collect::<Result<_, _>>()?;
        let authority = self.credentials.authority()?;
        if authority != self.authority {
            (self.client, self.authority) = (client(authority.as_ref())?, authority);
        }
        Ok(())
    }

    /// Asks one server, and any that it redirects to.
    fn ask(&mut self, server: usize, path: &str) -> Result<Json, SourceError> {
        let (asked, mut url) = (Instant::now(), self.address.servers()[server].locate(path));
        let mut given = Some(server);
        for _ in 0..=MOST_REDIRECTS {
            let fail = |fault: &str| SourceError::new(format!("{} {fault}", shown(&url)));
            let sent = match given {
                Some(index) if !self.presented[index].is_empty() => Sent::Credentials,
                None if !self.presented[server].is_empty() => Sent::Withheld,
                _ => Sent::Nothing,
            };
            let response = self.send(&url, given, asked).map_err(|fault| fail(&fault))?;
            let Some(target) = redirect(&url, &response) else {
                let json = self.open(&url, response, asked, sent)?;
                self.active = given.unwrap_or(server);
                return Ok(json);
            };
            url = follow(&url, target, path, sent).map_err(|fault| fail(&fault))?;
            given = self.address.servers().iter().position(|server| server.serves(&url));
        }
        let fault = "redirects in a circle, as two standbys do while neither is active";
        Err(SourceError::new(format!("{} {fault}", shown(&url))))
    }

    /// Sends one request, with the credentials of the `given` server if it is one.
    fn send(&self, url: &Url, given: Option<usize>, asked: Instant) -> Result<Response, String> {
        let (mut url, presented) = (url.clone(), given.map(|index| &self.presented[index]));
        for (name, value) in presented.iter().flat_map(|presented| &presented.query) {
            url.query_pairs_mut().append_pair(name, value);
        }
        let request = (self.client.get(url).header(ACCEPT, "application/json"))
            .headers(presented.map(|it| it.headers.clone()).unwrap_or_default())
            .timeout(self.bounds.timeout.saturating_sub(asked.elapsed()));
        request.send().map_err(|error| {
            let error = error.without_url();
            match root_cause(&error) {
                _ if error.is_timeout() && error.is_connect() => {
                    "cannot be reached: connecting timed out".into()
                }
                _ if error.is_timeout() => self.bounds.too_slow(),
                cause if cause.contains("certificate") => format!(
                    "is not trusted: {cause}; if a private authority signed its certificate, \
                     name that authority's in ALLOT_SOURCE_CA_FILE"
                ),
                cause if error.is_connect() => format!("cannot be reached: {cause}"),
                cause => format!("broke off before it answered: {cause}"),
            }
        })
    }

    /// The body of `response`, if its start is that of a good reply.
    fn open(
        &mut self,
        url: &Url,
        response: Response,
        asked: Instant,
        sent: Sent,
    ) -> Result<Json, SourceError> {
        let (status, headers) = (response.status(), response.headers().clone());
        let (mut body, mut start) = (Body::new(response, self.bounds, asked), Vec::new());
        let fault = match body.by_ref().take(GLIMPSE_BYTES).read_to_end(&mut start) {
            Err(error) if status == StatusCode::OK => format!(": {error}"),
            _ => {
                let text = &self.redact(&String::from_utf8_lossy(&start));
                match (Glimpse { status, headers: &headers, text, sent }).fault() {
                    Some(fault) => format!(" {fault}"),
                    None => return Ok(Cursor::new(start).chain(body)),
                }
            }
        };
        self.account(&body);
        let status = Some(status.as_u16()).filter(|&status| status >= 400);
        Err(SourceError { status, message: shown(url) + &fault })
    }

    /// Counts the time that a reply took. One that timed out is left to the back-off: twenty times
    /// the time-out would hide the source's recovery for minutes.
    fn account(&mut self, body: &Body) {
        if body.fault != Some(io::ErrorKind::TimedOut) {
            self.answering += body.asked.elapsed();
        }
    }
}

impl Fetch for Http {
    fn get(&mut self, path: &str) -> Result<Box<dyn Read + '_>, SourceError> {
        self.refresh()?;
        let (first, servers) = (self.active, self.address.servers().len());
        let mut failures: Vec<SourceError> = Vec::new();
        for server in (first..servers).chain(0..first) {
            match self.ask(server, path) {
                Ok(json) => return Ok(Box::new(Reply { json, http: self })),
                // The server that has been answering knows no such thing, so its peer does not.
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
struct Reply<'a> {
    json: Json,
    http: &'a mut Http,
}

impl Read for Reply<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.json.read(buffer)
    }
}

impl Drop for Reply<'_> {
    fn drop(&mut self) {
        let (_, body) = self.json.get_ref();
        self.http.account(body);
        // A server that begins every reply and ends none must not keep its peer from being asked.
        if body.fault.is_some() {
            self.http.active = (self.http.active + 1) % self.http.address.servers().len();
        }
    }
}

fn client(authority: Option<&(String, String)>) -> Result<Client, SourceError> {
    // This fails only if a provider is installed already, which does as well.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let certificates = authority.map_or(Ok(Vec::new()), |(pem, variable)| {
        let certificates = Certificate::from_pem_bundle(pem.as_bytes()).ok();
        certificates
            .filter(|certificates| !certificates.is_empty())
            .ok_or_else(|| SourceError::new(format!("{variable} must give certificates in PEM")))
    })?;
    let builder = || {
        Client::builder()
            .user_agent(concat!("allot/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(Policy::none())
            .no_proxy()
    };
    // A small container has no authorities of its own, and plain HTTP needs none.
    (builder().tls_certs_merge(certificates.clone()).build())
        .or_else(|_| builder().tls_certs_only(certificates).build())
        .map_err(|error| SourceError::new(format!("cannot set up TLS: {}", root_cause(&error))))
}

/// Where a reply to `url` sends the client, if anywhere.
fn redirect(url: &Url, response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
    url.join(location?.to_str().ok()?).ok()
}

/// The URL to ask after `from` has redirected a request for `path` to `target`. Only the same
/// question is ever put to another server, as a standby would have it.
fn follow(from: &Url, mut target: Url, path: &str, sent: Sent) -> Result<Url, String> {
    let question = path.split('?').next().unwrap_or(path).trim_start_matches('/');
    let place = excerpt(&shown(&target));
    if !target.path().ends_with(question.strip_prefix("ws").unwrap_or(question)) {
        return Err(format!(
            "redirects to {place}, which looks like a login page; {}",
            sent.advice()
        ));
    }
    if target.scheme() != "https" && target.scheme() != from.scheme() {
        return Err(format!("redirects to {place}, which is not encrypted; Allot does not follow"));
    }
    address::bare(&mut target);
    // A standby repeats the query that it was sent, credentials and all.
    target.set_query(from.query());
    Ok(target)
}
