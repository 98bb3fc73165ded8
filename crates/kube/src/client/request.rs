//! Single requests, which may write. Unlike a list's failure, a refusal quotes the server's reason.

use std::time::Duration;

use allot_formats::source::SourceError;
use allot_model::format::printable;
use futures_util::AsyncBufRead;
use http::Method;
use http::header::CONTENT_TYPE;
use kube::core::Status;
use serde_json::Value;
use tokio::time::timeout;

use super::error::{Ask, Cause};
use super::{Api, MOST_EVENT_BYTES, PATIENCE, parse, read_whole, segment};

/// The most characters that are kept of a text that the server gives.
const LONGEST_TEXT: usize = 500;
/// The reason that the client makes up for a reply that is not a Status.
const NO_STATUS: &str = "Failed to parse error data";

pub struct Call {
    method: Method,
    path: String,
    content_type: &'static str,
    body: Vec<u8>,
    patience: Duration,
}

impl Call {
    pub fn get(path: String) -> Self {
        let content_type = "application/json";
        Self { method: Method::GET, path, content_type, body: Vec::new(), patience: PATIENCE }
    }

    pub fn post(path: String, body: &Value) -> Self {
        Self { method: Method::POST, body: body.to_string().into(), ..Self::get(path) }
    }

    pub fn put(path: String, body: &Value) -> Self {
        Self { method: Method::PUT, ..Self::post(path, body) }
    }

    pub fn delete(path: String, body: &Value) -> Self {
        Self { method: Method::DELETE, ..Self::post(path, body) }
    }

    /// A JSON merge patch, in which `null` removes a key.
    pub fn merge(path: String, body: &Value) -> Self {
        let content_type = "application/merge-patch+json";
        Self { method: Method::PATCH, content_type, ..Self::post(path, body) }
    }

    /// A patch that also merges lists, such as conditions by their types.
    pub fn merge_lists(path: String, body: &Value) -> Self {
        Self { content_type: "application/strategic-merge-patch+json", ..Self::merge(path, body) }
    }

    pub fn within(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }
}

/// The path of the objects of a resource of the core group in a namespace.
pub fn collection(namespace: &str, resource: &str) -> String {
    format!("/api/v1/namespaces/{}/{resource}", segment(namespace))
}

/// The path of one of those objects.
pub fn member(namespace: &str, resource: &str, name: &str) -> String {
    format!("{}/{}", collection(namespace, resource), segment(name))
}

/// A text of the server's, short and printable.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

impl Api {
    /// Makes a call whose aim is `deed`, which reads after "to", and gives the reply.
    pub async fn call(&self, deed: &str, call: Call) -> Result<Vec<u8>, SourceError> {
        let patience = call.patience;
        let reply = async {
            let body = read_whole(self.open(deed, call).await?, MOST_EVENT_BYTES).await;
            // A redirect or a login page must not pass for a deed done.
            let is_json = |body: &[u8]| body.trim_ascii_start().starts_with(b"{");
            let body = body.and_then(|it| if is_json(&it) { Ok(it) } else { Err(Cause::Foreign) });
            body.map_err(|cause| self.fail(Ask::To(deed), cause))
        };
        let reply = timeout(patience, reply).await;
        reply.unwrap_or_else(|_| Err(self.fail(Ask::To(deed), Cause::Silence)))
    }

    /// Makes a call, and gives the object that comes back.
    pub async fn object(&self, deed: &str, call: Call) -> Result<Value, SourceError> {
        parse(&self.call(deed, call).await?).map_err(|cause| self.fail(Ask::To(deed), cause))
    }

    /// Makes a call, and gives the reply as it streams in, however long that takes.
    pub async fn open(
        &self,
        deed: &str,
        call: Call,
    ) -> Result<impl AsyncBufRead + use<>, SourceError> {
        let request = http::Request::builder().method(call.method).uri(call.path);
        let request = request.header(CONTENT_TYPE, call.content_type).body(call.body);
        let reply = match request {
            Ok(request) => timeout(call.patience, self.client.request_stream(request)).await,
            Err(error) => Ok(Err(kube::Error::HttpError(error))),
        };
        match reply.map_err(|_| self.fail(Ask::To(deed), Cause::Silence))? {
            Ok(body) => Ok(body),
            Err(kube::Error::Api(status)) if let Some(message) = reason(&status) => {
                Err(SourceError { status: Some(status.code), message })
            }
            Err(error) => Err(self.fail(Ask::To(deed), error.into())),
        }
    }
}

/// The server's own words, unless they are a proxy's or may be about the credentials.
fn reason(status: &Status) -> Option<String> {
    if status.code == 401 || status.reason == NO_STATUS || status.message.is_empty() {
        return None;
    }
    let causes = status.details.iter().flat_map(|details| &details.causes);
    let causes = causes.map(|it| it.message.as_str()).filter(|it| !status.message.contains(it));
    let parts: Vec<_> = [status.message.as_str()].into_iter().chain(causes).collect();
    Some(quoted(&parts.join(" ")))
}
