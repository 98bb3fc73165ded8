//! Requests about one object, which may write. If the server refuses one, the error quotes its
//! reason, which the error of a list or a watch never does.

use std::time::Duration;

use allot_model::format::printable;
use futures_util::AsyncBufRead;
use http::Method;
use http::header::CONTENT_TYPE;
use kube::core::Status;
use serde_json::Value;
use tokio::time::timeout;

use super::error::{ApiError, Operation, RequestFailure};
use super::{ApiClient, MAX_OBJECT_BYTES, REQUEST_TIMEOUT, parse, read_whole, segment};

const MAX_MESSAGE_CHARS: usize = 500;
/// The reason that the kube client sets when an error's body is not a Status object.
const NO_STATUS: &str = "Failed to parse error data";

pub struct ApiRequest {
    method: Method,
    path: String,
    content_type: &'static str,
    body: Vec<u8>,
    timeout: Duration,
}

impl ApiRequest {
    pub fn get(path: String) -> Self {
        let content_type = "application/json";
        Self { method: Method::GET, path, content_type, body: Vec::new(), timeout: REQUEST_TIMEOUT }
    }

    pub fn post(path: String, body: &Value) -> Self {
        Self { method: Method::POST, body: body.to_string().into(), ..Self::get(path) }
    }

    pub fn put(path: String, body: &Value) -> Self {
        Self { method: Method::PUT, ..Self::post(path, body) }
    }

    pub(crate) fn delete(path: String, body: &Value) -> Self {
        Self { method: Method::DELETE, ..Self::post(path, body) }
    }

    /// A JSON merge patch, in which `null` removes a key.
    pub fn merge_patch(path: String, body: &Value) -> Self {
        let content_type = "application/merge-patch+json";
        Self { method: Method::PATCH, content_type, ..Self::post(path, body) }
    }

    /// A patch that also merges lists by key, such as conditions by their `type`.
    pub fn strategic_merge_patch(path: String, body: &Value) -> Self {
        let content_type = "application/strategic-merge-patch+json";
        Self { content_type, ..Self::merge_patch(path, body) }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

/// The path of a namespace's objects of one resource of the core group.
pub fn collection_path(namespace: &str, resource: &str) -> String {
    format!("/api/v1/namespaces/{}/{resource}", segment(namespace))
}

pub fn object_path(namespace: &str, resource: &str, name: &str) -> String {
    format!("{}/{}", collection_path(namespace, resource), segment(name))
}

/// Makes a text from the server safe to show: bounded in length, and printable.
pub fn sanitize_message(text: &str) -> String {
    match text.char_indices().nth(MAX_MESSAGE_CHARS) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

impl ApiClient {
    /// Sends `call` and returns the reply's body. `action` names the request in errors, and is
    /// worded to follow "to", such as "bind a pod".
    pub async fn call(&self, action: &'static str, call: ApiRequest) -> Result<Vec<u8>, ApiError> {
        let fail = |cause| self.fail(Operation::Other(action), cause);
        let reply = timeout(call.timeout, async {
            let body =
                read_whole(self.open(action, call).await?, MAX_OBJECT_BYTES).await.map_err(fail)?;
            // A redirect or a login page must not count as success.
            let is_json = body.trim_ascii_start().starts_with(b"{");
            if is_json { Ok(body) } else { Err(fail(RequestFailure::NotKubernetes)) }
        });
        reply.await.map_err(|_| fail(RequestFailure::Timeout))?
    }

    /// As [`Self::call`], with the reply parsed.
    pub async fn object(&self, action: &'static str, call: ApiRequest) -> Result<Value, ApiError> {
        parse(&self.call(action, call).await?)
            .map_err(|cause| self.fail(Operation::Other(action), cause))
    }

    /// As [`Self::call`], with the reply as a stream. The timeout covers only its headers.
    pub(crate) async fn open(
        &self,
        action: &'static str,
        call: ApiRequest,
    ) -> Result<impl AsyncBufRead + use<>, ApiError> {
        let request = http::Request::builder().method(call.method).uri(call.path);
        let request = request.header(CONTENT_TYPE, call.content_type).body(call.body);
        let fail = |cause| self.fail(Operation::Other(action), cause);
        let request = request.map_err(|error| fail(kube::Error::HttpError(error).into()))?;
        let reply = timeout(call.timeout, self.client.request_stream(request)).await;
        match reply.map_err(|_| fail(RequestFailure::Timeout))? {
            Ok(body) => Ok(body),
            Err(kube::Error::Api(status)) if let Some(message) = reason(&status) => {
                Err(ApiError::Refused { status: status.code, message })
            }
            Err(error) => Err(fail(error.into())),
        }
    }
}

/// The API server's reason for a refusal; `None` if the reply may be a proxy's, or may quote the
/// credentials.
fn reason(status: &Status) -> Option<String> {
    if status.code == 401 || status.reason == NO_STATUS || status.message.is_empty() {
        return None;
    }
    let causes = status.details.iter().flat_map(|details| &details.causes);
    let causes =
        causes.map(|cause| cause.message.as_str()).filter(|cause| !status.message.contains(cause));
    let parts: Vec<_> = [status.message.as_str()].into_iter().chain(causes).collect();
    Some(sanitize_message(&parts.join(" ")))
}
