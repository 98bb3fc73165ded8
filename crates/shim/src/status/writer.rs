//! Writes pod conditions and events in small batches, which yield to binds and evictions.
//!
//! Invariant: a condition is written only to the resource version of a pod that was seen pending.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use allot_kube::client::{ApiError, ApiRequest, collection_path, object_path};
use futures_util::future::{join, join_all};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::connection::worker::Worker;
use crate::informer::store::PodStatusFields;
use crate::{PodId, StatusUpdate};

/// The most conditions, and the most events, in one batch.
const BATCH_SIZE: usize = 10;
const MIN_BATCH_INTERVAL: Duration = Duration::from_millis(100);
/// The longest that a batch waits for binds and evictions to finish.
const MAX_YIELD_TO_ACTIONS: Duration = Duration::from_secs(1);
/// With more events than this unsent, the oldest are dropped.
const MAX_QUEUED_EVENTS: usize = 5_000;
/// The least time between two `FailedScheduling` events of one pod for one reason.
const MIN_EVENT_INTERVAL: Duration = Duration::from_secs(60);

struct PodCondition {
    reason: &'static str,
    message: Arc<str>,
    nominated: Option<Arc<str>>,
}

struct PodEvent {
    pod: PodId,
    reason: &'static str,
    message: String,
    is_warning: bool,
}

#[derive(Default)]
struct WriteQueue {
    conditions: HashMap<PodId, PodCondition>,
    /// The keys of `conditions`.
    oldest_first: VecDeque<PodId>,
    events: VecDeque<PodEvent>,
}

pub(crate) struct StatusWriter<'a> {
    worker: &'a Worker,
    queue: RefCell<WriteQueue>,
    added: Notify,
}

impl WriteQueue {
    fn add_condition(&mut self, pod: PodId, condition: PodCondition) {
        if self.conditions.insert(pod.clone(), condition).is_none() {
            self.oldest_first.push_back(pod);
        }
    }

    fn add_event(&mut self, event: PodEvent) {
        if self.events.len() == MAX_QUEUED_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(event);
    }
}

impl<'a> StatusWriter<'a> {
    pub fn new(worker: &'a Worker) -> Self {
        Self { worker, queue: RefCell::default(), added: Notify::new() }
    }

    pub fn add(&self, status_updates: Vec<(PodId, StatusUpdate)>) {
        if self.worker.updates.term().is_none() {
            return;
        }
        let (mut queue, mut store) = (self.queue.borrow_mut(), self.worker.store.borrow_mut());
        for (pod, status_update) in status_updates {
            match status_update {
                StatusUpdate::Waiting { .. } if store.pending_pod(&pod).is_none() => {}
                StatusUpdate::Waiting { reason, message, nominated } => {
                    let condition = PodCondition { reason, message: message.into(), nominated };
                    queue.add_condition(pod, condition);
                }
                StatusUpdate::Event { reason, message, is_warning } => {
                    queue.add_event(PodEvent { pod, reason, message, is_warning });
                }
            }
        }
        self.added.notify_one();
    }

    /// Sends what is queued, for ever. A batch ends before the next begins, which keeps each pod's
    /// conditions in order.
    pub async fn send(&self) {
        let mut open_actions = self.worker.open_actions.subscribe();
        loop {
            while self.is_idle() {
                self.added.notified().await;
            }
            timeout(MAX_YIELD_TO_ACTIONS, open_actions.wait_for(|&open| open == 0)).await.ok();
            if self.worker.updates.term().is_none() {
                self.queue.take();
                continue;
            }
            let (conditions, events) = self.next_batch();
            let conditions =
                conditions.into_iter().map(|(pod, condition)| self.write_condition(pod, condition));
            let events = events.into_iter().map(|event| self.write_event(event));
            join(join(join_all(conditions), join_all(events)), sleep(MIN_BATCH_INTERVAL)).await;
        }
    }

    fn is_idle(&self) -> bool {
        let queue = self.queue.borrow();
        queue.oldest_first.is_empty() && queue.events.is_empty()
    }

    fn next_batch(&self) -> (Vec<(PodId, PodCondition)>, Vec<PodEvent>) {
        let (mut queue, mut store) = (self.queue.borrow_mut(), self.worker.store.borrow_mut());
        let WriteQueue { conditions, oldest_first, events } = &mut *queue;
        let due = std::iter::from_fn(|| conditions.remove_entry(&oldest_first.pop_front()?));
        let due = due.filter(|(pod, condition)| {
            store.pending_pod(pod).is_some_and(|pending| pending.status != condition.status())
        });
        (due.take(BATCH_SIZE).collect(), events.drain(..BATCH_SIZE.min(events.len())).collect())
    }

    async fn write_condition(&self, pod: PodId, condition: PodCondition) {
        let PodCondition { reason, message, nominated } = &condition;
        let mut entry = json!({"type": "PodScheduled", "status": "False", "reason": reason, "message": message});
        let (version, is_reworded) = {
            let mut store = self.worker.store.borrow_mut();
            let Some(pending) = store.pending_pod(&pod) else { return };
            // If the condition exists, the merge keeps its transition time.
            if pending.status.condition.is_none() {
                entry["lastTransitionTime"] = json!(now());
            }
            (pending.version.clone(), pending.status.condition != condition.status().condition)
        };
        let patch = json!({
            "metadata": {"resourceVersion": version},
            "status": {"conditions": [entry], "nominatedNodeName": nominated},
        });
        let path = object_path(&pod.namespace, "pods", &pod.name) + "/status";
        let call = ApiRequest::strategic_merge_patch(path, &patch);
        let written = self.worker.api().call("patch a pod's status", call).await;
        self.note("conditions", "Pods are not told why they wait", &written);

        let (mut queue, mut store) = (self.queue.borrow_mut(), self.worker.store.borrow_mut());
        let Some(pending) = store.pending_pod(&pod) else { return };
        match written {
            Ok(_) => {
                // The watch has not yet shown this write, so record it here.
                if pending.version == version {
                    pending.status = condition.status();
                }
                let is_due =
                    |(at, why): (Instant, _)| why != *reason || at.elapsed() >= MIN_EVENT_INTERVAL;
                if is_reworded && pending.last_event.is_none_or(is_due) {
                    pending.last_event = Some((Instant::now(), *reason));
                    let (reason, message) = ("FailedScheduling", message.to_string());
                    queue.add_event(PodEvent { pod, reason, message, is_warning: true });
                }
            }
            Err(error) => {
                let is_transient = matches!(error.status(), None | Some(401 | 409 | 429 | 500..));
                if is_transient && !queue.conditions.contains_key(&pod) {
                    queue.add_condition(pod, condition);
                }
            }
        }
    }

    async fn write_event(&self, PodEvent { pod, reason, message, is_warning }: PodEvent) {
        let (scheduler, now) = (&self.worker.options.scheduler, now());
        // Leave room for the suffix within the 253 characters that a name may have.
        let stem: String = pod.name.chars().take(200).collect();
        let name = format!("{}.{:016x}", stem.trim_end_matches(['.', '-']), fastrand::u64(..));
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": pod.namespace, "name": name},
            "involvedObject": {
                "apiVersion": "v1",
                "kind": "Pod",
                "namespace": pod.namespace,
                "name": pod.name,
                "uid": pod.uid,
            },
            "type": if is_warning { "Warning" } else { "Normal" },
            "reason": reason,
            "message": message,
            "source": {"component": scheduler},
            "reportingComponent": scheduler,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        let call = ApiRequest::post(collection_path(&pod.namespace, "events"), &event);
        let written = self.worker.api().call("create an event", call).await;
        self.note("events", "Pods get no events", &written);
    }

    /// Sets a note when a write is forbidden, and clears it when one succeeds.
    fn note(&self, topic: &'static str, effect: &str, written: &Result<Vec<u8>, ApiError>) {
        let notes = match written {
            Ok(_) => Vec::new(),
            // A terminating namespace refuses new objects from everyone: no permission is missing.
            Err(error) if error.status() == Some(403) && !error.server_says("terminated") => {
                vec![format!("{effect}: {error}")]
            }
            Err(_) => return,
        };
        self.worker.updates.set_notes(topic, notes);
    }
}

impl PodCondition {
    fn status(&self) -> PodStatusFields {
        let condition = Some((self.reason.into(), self.message.clone()));
        PodStatusFields { condition, nominated: self.nominated.clone() }
    }
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
