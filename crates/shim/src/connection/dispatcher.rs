//! Binds and evictions.
//!
//! Invariant: an order is sent only within the term in which it was decided, and the server is told
//! to give it up before another replica can have taken over.

use std::time::{Duration, Instant};

use allot_formats::source::SourceError;
use allot_kube::client::request::{ApiRequest, object_path};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::connection::worker::Worker;
use crate::{ActionResult, ApiConnection, PodAction};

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
    let (PodAction::Bind(pod, _) | PodAction::DryRunEviction(pod) | PodAction::Evict(pod)) = action;
    let (description, path, body) = if let PodAction::Bind(_, node) = action {
        let binding = json!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"namespace": pod.namespace, "name": pod.name, "uid": pod.uid},
            "target": {"kind": "Node", "name": node},
        });
        ("bind a pod", "binding?", binding)
    } else {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.namespace, "name": pod.name},
            "deleteOptions": {"preconditions": {"uid": pod.uid}},
        });
        let is_dry_run = matches!(action, PodAction::DryRunEviction(_));
        ("evict a pod", if is_dry_run { "eviction?dryRun=All&" } else { "eviction?" }, eviction)
    };
    let pod = object_path(&pod.namespace, "pods", &pod.name);
    let path = format!("{pod}/{path}timeout={}ms", timeout.as_millis().max(1));
    match worker.api().call(description, ApiRequest::post(path, &body).with_timeout(timeout)).await
    {
        Ok(_) => ActionResult::Done,
        Err(error) => failed(!matches!(action, PodAction::Bind(..)), error),
    }
}

fn failed(is_eviction: bool, SourceError { status, message }: SourceError) -> ActionResult {
    match status {
        Some(404) if is_eviction => ActionResult::Done,
        // Another pod has the name now.
        Some(409) if is_eviction && message.contains("UID in") => ActionResult::Done,
        // The server calls it a fault of its own if two budgets cover one pod.
        Some(500) if is_eviction && message.contains("PodDisruptionBudget") => {
            ActionResult::Refused(message)
        }
        Some(400..=499) if status != Some(408) => ActionResult::Refused(message),
        _ => ActionResult::Unknown(message),
    }
}
