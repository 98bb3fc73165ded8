//! Binds and evictions.
//!
//! Invariant: an order is sent only within the term in which it was decided, and the server is told
//! to give it up before another replica can have taken over.

use std::time::{Duration, Instant};

use allot_formats::source::SourceError;
use allot_kube::client::request::{Call, member};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::connection::worker::Worker;
use crate::{Link, Order, Outcome};

const MOST_PATIENCE: Duration = Duration::from_secs(30);

pub(crate) async fn carry_out(
    worker: &Worker,
    mut queued: UnboundedReceiver<(Option<u64>, Order)>,
) {
    let orders = stream::poll_fn(|context| queued.poll_recv(context));
    let each = |(term, order)| async move {
        let outcome = send(worker, term, &order).await;
        worker.mailbox.post_outcome(order, outcome);
        worker.open_orders.send_modify(|open| *open -= 1);
    };
    orders.for_each_concurrent(Link::IN_FLIGHT, each).await;
}

async fn send(worker: &Worker, decided_in: Option<u64>, order: &Order) -> Outcome {
    let Some(term) = worker.mailbox.term().filter(|term| Some(term.number) == decided_in) else {
        return Outcome::Dropped;
    };
    let patience = term.expiry.saturating_duration_since(Instant::now()).min(MOST_PATIENCE);
    let (Order::Bind(pod, _) | Order::TryEviction(pod) | Order::Evict(pod)) = order;
    let (deed, path, body) = if let Order::Bind(_, node) = order {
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
        let is_trial = matches!(order, Order::TryEviction(_));
        ("evict a pod", if is_trial { "eviction?dryRun=All&" } else { "eviction?" }, eviction)
    };
    let pod = member(&pod.namespace, "pods", &pod.name);
    let path = format!("{pod}/{path}timeout={}ms", patience.as_millis().max(1));
    match worker.api().call(deed, Call::post(path, &body).within(patience)).await {
        Ok(_) => Outcome::Done,
        Err(error) => failed(!matches!(order, Order::Bind(..)), error),
    }
}

fn failed(is_eviction: bool, SourceError { status, message }: SourceError) -> Outcome {
    match status {
        Some(404) if is_eviction => Outcome::Done,
        // Another pod has the name now.
        Some(409) if is_eviction && message.contains("UID in") => Outcome::Done,
        // The server calls it a fault of its own if two budgets cover one pod.
        Some(500) if is_eviction && message.contains("PodDisruptionBudget") => {
            Outcome::Refused(message)
        }
        Some(400..=499) if status != Some(408) => Outcome::Refused(message),
        _ => Outcome::Unknown(message),
    }
}
