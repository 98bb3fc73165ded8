//! A client for the API server. Lists and watches are here, and requests about one object are in
//! [`request`]. Every request is bounded in time and in size.

mod config;
pub mod error;
pub mod request;
pub mod thread;

use std::fmt::Display;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, TryStreamExt};
use http::StatusCode;
use http::header::{ACCEPT_ENCODING, HeaderValue, RETRY_AFTER};
use http_body_util::BodyExt;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use kube::core::Request;
use kube::core::params::{ListParams, WatchParams};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

pub use self::config::{ConfigError, KubeOptions, check_name};
pub use self::error::{ApiError, ClientRole, StartError};
use self::error::{Operation, RequestFailure};
pub use self::request::{ApiRequest, collection_path, object_path, sanitize_message};
pub use self::thread::ClientThread;

const PAGE_SIZE: u32 = 500;
/// The time allowed for a request that is cheap for the server, unlike a list.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(8);
/// The time allowed for one page of a list, which is the API server's own limit on a request.
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
/// The server ends a watch after this long, so one that outlives it has lost its connection.
const WATCH_SECONDS: u32 = 30;
const MAX_PAGE_BYTES: u64 = 256 << 20;
/// Several times the largest object that etcd takes.
const MAX_OBJECT_BYTES: u64 = 16 << 20;

/// Which objects to list and watch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WatchSpec {
    /// The path of the API group and its version, such as `/api/v1`.
    pub group: String,
    /// The resource's name in URLs and in RBAC rules, such as `pods`.
    pub resource: &'static str,
    pub namespace: Option<String>,
    /// A field selector.
    pub fields: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
    /// The time allowed for one page of a list, if that is less than the server allows.
    pub page_timeout: Option<Duration>,
}

impl WatchSpec {
    pub const CORE_GROUP: &str = "/api/v1";

    /// Every object of a resource of the core group, in all namespaces.
    pub fn all(resource: &'static str) -> Self {
        Self { group: Self::CORE_GROUP.into(), resource, ..Self::default() }
    }

    fn collection(&self) -> Request {
        let namespace =
            self.namespace.as_ref().map(|name| format!("/namespaces/{}", segment(name)));
        Request::new(format!("{}{}/{}", self.group, namespace.unwrap_or_default(), self.resource))
    }
}

/// Escapes a name for use as one segment of a URL's path.
pub fn segment(name: &str) -> impl Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(name, ESCAPED)
}

#[derive(Clone)]
pub struct ApiClient {
    client: Client,
    /// The server's host and port, without any credentials that its URL has.
    server: Arc<str>,
    pub(crate) role: ClientRole,
}

/// The `metadata` of a list, or of the object in a watch event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ListMeta {
    pub resource_version: String,
    /// The token for a list's next page; empty or absent on its last.
    pub r#continue: Option<String>,
}

#[derive(Deserialize)]
struct ListPage<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl ApiClient {
    /// Reads the kubeconfig and runs any credential plugin, but sends no request.
    pub(crate) async fn new(options: &mut KubeOptions, role: ClientRole) -> Result<Self, ApiError> {
        let config = config::load(options).await?;
        let authority = config.cluster_url.authority().map_or("", |authority| authority.as_str());
        let server = authority.rsplit('@').next().unwrap_or_default().into();
        let operation = Operation::Version;
        match Client::try_from(config) {
            Ok(client) => Ok(Self { client, server, role }),
            Err(kube::Error::RustlsTls(cause)) => {
                Err(ConfigError::Certificates { cause: cause.to_string() }.into())
            }
            Err(error) => Err(ApiError::Failed { server, role, operation, failure: error.into() }),
        }
    }

    /// The default namespace of the kubeconfig's context, or of the service account.
    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Whether a credential plugin's certificate has run out. Tokens renew themselves.
    pub(crate) fn has_expired(&self) -> bool {
        self.client.valid_until().is_some_and(|end| end <= Timestamp::now())
    }

    pub(crate) fn fail(&self, operation: Operation, failure: RequestFailure) -> ApiError {
        ApiError::Failed { server: self.server.clone(), role: self.role, operation, failure }
    }

    /// The server's version; `None` if it answers `/version` with 403 or 404.
    pub(crate) async fn version(&self) -> Result<Option<String>, ApiError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            git_version: String,
        }
        let reply = async {
            let request = Request::new("/version").list(&ListParams::default());
            let request = request.map_err(kube::Error::BuildRequest)?;
            let read = async |body| read_whole(body, MAX_OBJECT_BYTES).await;
            parse::<Version>(&self.get(request, REQUEST_TIMEOUT, read).await?)
        };
        match reply.await {
            Ok(Version { git_version }) => Ok(Some(git_version.trim_start_matches('v').into())),
            Err(RequestFailure::Status(403 | 404)) => Ok(None),
            Err(cause) => Err(self.fail(Operation::Version, cause)),
        }
    }

    /// Whether the server is known not to have the API group and version at the path `group`.
    /// Anyone may ask that, whereas a list is forbidden before the server looks for its kind.
    pub(crate) async fn lacks_group(&self, group: &str) -> bool {
        let Ok(request) = http::Request::get(group).body(Vec::new()) else { return false };
        let read = async |body| read_whole(body, MAX_OBJECT_BYTES).await;
        self.get(request, REQUEST_TIMEOUT, read).await == Err(RequestFailure::Status(404))
    }

    /// Gives `visit` every object of `spec`, calls `after_page` after each page, and returns the
    /// resource version from which to watch.
    pub(crate) async fn list(
        &self,
        spec: &WatchSpec,
        mut visit: impl FnMut(&RawValue),
        mut after_page: impl FnMut(),
    ) -> Result<String, ApiError> {
        let mut token = None;
        loop {
            let page = self.page(spec, token, &mut visit).await;
            let page =
                page.map_err(|cause| self.fail(Operation::List(spec.clone().into()), cause))?;
            after_page();
            // A page may be empty, so only the lack of a token ends the list.
            token = page.r#continue.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(page.resource_version);
            }
        }
    }

    /// Calls `visit` with each object of one page. Without a `token` that is the first page.
    async fn page(
        &self,
        spec: &WatchSpec,
        token: Option<String>,
        visit: impl FnMut(&RawValue),
    ) -> Result<ListMeta, RequestFailure> {
        let params = ListParams {
            limit: Some(PAGE_SIZE),
            continue_token: token,
            field_selector: spec.fields.clone(),
            label_selector: spec.labels.clone(),
            ..ListParams::default()
        };
        let request = spec.collection().list(&params).map_err(kube::Error::BuildRequest)?;
        let read = async |body| read_whole(body, MAX_PAGE_BYTES).await;
        let body = self.get(request, spec.page_timeout.unwrap_or(PAGE_TIMEOUT), read).await?;
        let ListPage { metadata, items } = parse(&body)?;
        if metadata.resource_version.is_empty() {
            return Err(RequestFailure::NotKubernetes);
        }
        items.into_iter().flatten().for_each(visit);
        Ok(metadata)
    }

    /// Opens a watch on the changes after `version`.
    pub(crate) async fn watch(
        &self,
        spec: &WatchSpec,
        version: &str,
    ) -> Result<WatchStream, RequestFailure> {
        let params = WatchParams {
            field_selector: spec.fields.clone(),
            label_selector: spec.labels.clone(),
            ..WatchParams::default().timeout(WATCH_SECONDS)
        };
        let request = spec.collection().watch(&params, version);
        let mut request = request.map_err(kube::Error::BuildRequest)?;
        // Newer servers compress each event separately, and the client would decode only the first.
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let body = self.get(request, REQUEST_TIMEOUT, async |body| Ok(body)).await?;
        let deadline = Instant::now() + Duration::from_secs(WATCH_SECONDS.into()) + REQUEST_TIMEOUT;
        Ok(WatchStream { body, deadline })
    }

    /// Sends `request` and has `read` take the reply's body, both within `limit`. A 429 is sent
    /// again after its `Retry-After`, until those waits have themselves taken `limit`.
    async fn get<T>(
        &self,
        request: http::Request<Vec<u8>>,
        limit: Duration,
        read: impl AsyncFnOnce(ReplyBody) -> Result<T, RequestFailure>,
    ) -> Result<T, RequestFailure> {
        let last_retry = Instant::now() + limit;
        loop {
            let sent = Instant::now();
            let reply = async { Ok(self.client.send(request.clone().map(Into::into)).await?) };
            let reply = with_timeout(limit, reply).await?;
            let status = reply.status();
            if !status.is_client_error() && !status.is_server_error() {
                let body = reply.into_body().into_data_stream().map_err(std::io::Error::other);
                let left = limit.saturating_sub(sent.elapsed());
                return with_timeout(left, read(Box::pin(body.into_async_read()))).await;
            }
            if status != StatusCode::TOO_MANY_REQUESTS {
                return Err(RequestFailure::Status(status.as_u16()));
            }
            let header = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
            let seconds = header.and_then(|text| text.parse::<u32>().ok()).unwrap_or(1).max(1);
            drop(reply);
            let retry = Instant::now() + Duration::from_secs(seconds.into());
            sleep_until(retry.min(last_retry)).await;
            if retry > last_retry {
                return Err(RequestFailure::Status(status.as_u16()));
            }
        }
    }
}

type ReplyBody = Pin<Box<dyn AsyncBufRead>>;

pub(crate) struct WatchStream {
    body: ReplyBody,
    deadline: Instant,
}

impl WatchStream {
    /// The next event, unparsed; `None` once the watch has ended, cleanly or not.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, RequestFailure> {
        let (mut line, mut body) = (Vec::new(), (&mut self.body).take(MAX_OBJECT_BYTES));
        let read = timeout_at(self.deadline, body.read_until(b'\n', &mut line)).await;
        match read.map_err(|_| RequestFailure::Timeout)? {
            Ok(_) if line.ends_with(b"\n") => Ok(Some(line)),
            Ok(_) if body.limit() == 0 => Err(RequestFailure::TooLarge),
            Ok(_) if line.first().is_some_and(|&first| first != b'{') => {
                Err(RequestFailure::NotKubernetes)
            }
            // A truncated event is dropped: the next watch sends it again.
            _ => Ok(None),
        }
    }
}

async fn with_timeout<T>(
    limit: Duration,
    reply: impl Future<Output = Result<T, RequestFailure>>,
) -> Result<T, RequestFailure> {
    timeout(limit, reply).await.unwrap_or(Err(RequestFailure::Timeout))
}

async fn read_whole(body: impl AsyncBufRead, max_bytes: u64) -> Result<Vec<u8>, RequestFailure> {
    let (mut bytes, mut body) = (Vec::new(), Box::pin(body).take(max_bytes));
    body.read_to_end(&mut bytes).await.map_err(|_| RequestFailure::Truncated)?;
    if body.limit() == 0 { Err(RequestFailure::TooLarge) } else { Ok(bytes) }
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, RequestFailure> {
    serde_json::from_slice(body).map_err(|error| {
        if error.is_eof() && !body.trim_ascii().is_empty() {
            RequestFailure::Truncated
        } else {
            RequestFailure::NotKubernetes
        }
    })
}
