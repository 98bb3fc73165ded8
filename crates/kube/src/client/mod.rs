//! The requests by which Allot reads an API server. Each is bounded in time and in size.

mod config;
pub mod error;
pub mod request;
pub mod thread;

use std::fmt::Display;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use allot_formats::source::SourceError;
use futures_util::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use http::header::{ACCEPT_ENCODING, HeaderValue};
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use kube::core::Request;
use kube::core::params::{ListParams, WatchParams};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout, timeout_at};

pub use self::config::{KubeOptions, check_name};
use self::error::{Ask, Cause, Role};

const PAGE_SIZE: u32 = 500;
/// For a reply that costs the server nothing.
pub const PATIENCE: Duration = Duration::from_secs(8);
/// The API server's own limit on a request.
const PAGE_PATIENCE: Duration = Duration::from_secs(60);
/// The server ends a watch after this long, so one that outlives it has lost its connection.
const WATCH_SECONDS: u32 = 30;
const MOST_PAGE_BYTES: u64 = 256 << 20;
/// Several times the largest object that etcd takes.
const MOST_EVENT_BYTES: u64 = 16 << 20;

/// Objects to follow.
#[derive(Clone, Debug)]
pub struct Interest {
    /// The path of their API group and its version.
    pub group: &'static str,
    /// Their name in URLs and in RBAC rules.
    pub resource: &'static str,
    pub namespace: Option<String>,
    /// A field selector.
    pub fields: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
    /// Whether they only add detail, and are done without if denied.
    pub is_optional: bool,
}

impl Interest {
    /// All of a resource of the core group.
    pub fn all(resource: &'static str) -> Self {
        let (namespace, fields, labels) = Default::default();
        Self { group: "/api/v1", resource, namespace, fields, labels, is_optional: false }
    }

    fn collection(&self) -> Request {
        let namespace = self.namespace.as_ref().map(|it| format!("/namespaces/{}", segment(it)));
        Request::new(format!("{}{}/{}", self.group, namespace.unwrap_or_default(), self.resource))
    }
}

/// A name as one segment of a path.
pub fn segment(name: &str) -> impl Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(name, ESCAPED)
}

#[derive(Clone)]
pub struct Api {
    client: Client,
    /// Its host and port, without any credentials that its URL has.
    server: Arc<str>,
    role: Role,
}

/// Where a list or an object stands in the server's history.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Position {
    pub resource_version: String,
    /// The token for a list's next page; empty or absent on its last.
    pub r#continue: Option<String>,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Position,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl Api {
    /// Reads the configuration and runs any credential plugin, but sends nothing.
    pub async fn new(options: &mut KubeOptions, role: Role) -> Result<Self, SourceError> {
        let config = config::load(options).await?;
        let authority = config.cluster_url.authority().map_or("", |it| it.as_str());
        let server = authority.rsplit('@').next().unwrap_or_default();
        let server = Arc::<str>::from(server);
        match Client::try_from(config) {
            Ok(client) => Ok(Self { client, server, role }),
            Err(kube::Error::RustlsTls(cause)) => Err(SourceError::new(format!(
                "the kubeconfig's certificates cannot be used for TLS: {cause}"
            ))),
            Err(error) => Err(Cause::from(error).explain(&server, role, Ask::Version)),
        }
    }

    /// Another like this, with the credentials that the configuration has now.
    pub async fn renewed(&self, options: &mut KubeOptions) -> Result<Self, SourceError> {
        Self::new(options, self.role).await
    }

    /// The namespace of the credentials.
    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Whether a credential plugin's certificate has run out. Tokens renew themselves.
    pub fn has_expired(&self) -> bool {
        self.client.valid_until().is_some_and(|end| end <= Timestamp::now())
    }

    pub fn fail(&self, ask: Ask, cause: Cause) -> SourceError {
        cause.explain(&self.server, self.role, ask)
    }

    /// The server's release; `None` if it answers, but will not say.
    pub async fn version(&self) -> Result<Option<String>, SourceError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            git_version: String,
        }
        let request = Request::new("/version").list(&ListParams::default());
        let reply = async {
            let body = self.client.request_stream(request.map_err(kube::Error::BuildRequest)?);
            let body = read_whole(body.await?, MOST_EVENT_BYTES).await?;
            parse::<Version>(&body)
        };
        match within(PATIENCE, reply).await {
            Ok(Version { git_version }) => Ok(Some(git_version.trim_start_matches('v').into())),
            Err(Cause::Status(403 | 404)) => Ok(None),
            Err(cause) => Err(self.fail(Ask::Version, cause)),
        }
    }

    /// Gives `visit` each object of the page that `token` leads to, or of the first page.
    pub async fn page(
        &self,
        interest: &Interest,
        token: Option<String>,
        visit: impl FnMut(&RawValue),
    ) -> Result<Position, Cause> {
        let params = ListParams {
            limit: Some(PAGE_SIZE),
            continue_token: token,
            field_selector: interest.fields.clone(),
            label_selector: interest.labels.clone(),
            ..ListParams::default()
        };
        let request = interest.collection().list(&params).map_err(kube::Error::BuildRequest)?;
        let reply =
            async { read_whole(self.client.request_stream(request).await?, MOST_PAGE_BYTES).await };
        let body = within(PAGE_PATIENCE, reply).await?;
        let Page { metadata, items } = parse(&body)?;
        if metadata.resource_version.is_empty() {
            return Err(Cause::Foreign);
        }
        items.into_iter().flatten().for_each(visit);
        Ok(metadata)
    }

    /// Opens a watch on the changes after `version`.
    pub async fn watch(&self, interest: &Interest, version: &str) -> Result<Watch, Cause> {
        let params = WatchParams {
            field_selector: interest.fields.clone(),
            label_selector: interest.labels.clone(),
            ..WatchParams::default().timeout(WATCH_SECONDS)
        };
        let request = interest.collection().watch(&params, version);
        let mut request = request.map_err(kube::Error::BuildRequest)?;
        // Newer servers compress each event apart, and the client would decode only the first.
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let body = within(PATIENCE, async { Ok(self.client.request_stream(request).await?) });
        let body = Box::pin(body.await?);
        let deadline = Instant::now() + Duration::from_secs(WATCH_SECONDS.into()) + PATIENCE;
        Ok(Watch { body, deadline })
    }
}

/// An open watch.
pub struct Watch {
    body: Pin<Box<dyn AsyncBufRead>>,
    deadline: Instant,
}

impl Watch {
    /// The next event, unparsed; `None` once the watch has ended, in good order or not.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Cause> {
        let (mut line, mut body) = (Vec::new(), (&mut self.body).take(MOST_EVENT_BYTES));
        let read = timeout_at(self.deadline, body.read_until(b'\n', &mut line)).await;
        match read.map_err(|_| Cause::Silence)? {
            Ok(_) if line.ends_with(b"\n") => Ok(Some(line)),
            Ok(_) if body.limit() == 0 => Err(Cause::TooLarge),
            Ok(_) if line.first().is_some_and(|&first| first != b'{') => Err(Cause::Foreign),
            // Half an event is sent again by the next watch.
            _ => Ok(None),
        }
    }
}

async fn within<T>(
    patience: Duration,
    reply: impl Future<Output = Result<T, Cause>>,
) -> Result<T, Cause> {
    timeout(patience, reply).await.unwrap_or(Err(Cause::Silence))
}

async fn read_whole(body: impl AsyncBufRead, most: u64) -> Result<Vec<u8>, Cause> {
    let (mut bytes, mut body) = (Vec::new(), Box::pin(body).take(most));
    body.read_to_end(&mut bytes).await.map_err(|_| Cause::CutOff)?;
    if body.limit() == 0 { Err(Cause::TooLarge) } else { Ok(bytes) }
}

pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Cause> {
    serde_json::from_slice(body).map_err(|error| {
        if error.is_eof() && !body.trim_ascii().is_empty() { Cause::CutOff } else { Cause::Foreign }
    })
}
