//! Sends the queued binds and evictions, a bounded number at a time.
//!
//! Invariant: an action is sent only within the leader term in which it was decided, with a timeout
//! that ends before another replica can take over.

use std::time::{Duration, Instant};

use allot_kube::client::{ApiClient, ApiError, ApiRequest, object_path};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;

use super::worker::Worker;
use crate::binding::request::bind;
use crate::eviction::request::evict;
use crate::{ActionResult, ApiConnection, PodAction, PodId};

const MAX_ACTION_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) async fn dispatch(
    worker: &Worker,
    mut queued: UnboundedReceiver<(Option<u64>, PodAction)>,
) {
    let actions = stream::poll_fn(|context| queued.poll_recv(context));
    let each = |(term, action)| async move {
        let result = send(worker, term, &action).await;
        worker.updates.push_result(action, result);
        worker.open_actions.send_modify(|open| *open -= 1);
    };
    actions.for_each_concurrent(ApiConnection::MAX_IN_FLIGHT, each).await;
}

async fn send(worker: &Worker, decided_in: Option<u64>, action: &PodAction) -> ActionResult {
    let Some(term) = worker.updates.term().filter(|term| Some(term.number) == decided_in) else {
        return ActionResult::Dropped;
    };
    let timeout = term.expiry.saturating_duration_since(Instant::now()).min(MAX_ACTION_TIMEOUT);
    let call = |pod| PodCall { api: worker.api(), pod, timeout };
    match action {
        PodAction::Bind(pod, node) => bind(call(pod), node).await,
        PodAction::DryRunEviction(pod) => evict(call(pod), true).await,
        PodAction::Evict(pod) => evict(call(pod), false).await,
    }
}

/// A POST to a pod's subresource, which both the client and the API server abandon after `timeout`.
pub(crate) struct PodCall<'a> {
    pub api: ApiClient,
    pub pod: &'a PodId,
    timeout: Duration,
}

impl PodCall<'_> {
    /// `subresource` includes the start of the query, and so ends in `?` or `&`.
    pub fn request(&self, subresource: &str, body: &Value) -> ApiRequest {
        let pod = object_path(&self.pod.namespace, "pods", &self.pod.name);
        let path = format!("{pod}/{subresource}timeout={}ms", self.timeout.as_millis().max(1));
        ApiRequest::post(path, body).with_timeout(self.timeout)
    }
}

impl From<ApiError> for ActionResult {
    fn from(error: ApiError) -> Self {
        match error.status() {
            Some(status @ 400..=499) if status != 408 => Self::Refused(error.to_string()),
            _ => Self::Unknown(error.to_string()),
        }
    }
}
