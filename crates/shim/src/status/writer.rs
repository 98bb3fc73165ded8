//! Conditions and events, sent a few at a time while no order waits.
//!
//! Invariant: a condition is written only to the version of a pod that was seen to wait.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use allot_formats::source::SourceError;
use allot_kube::client::request::{Call, collection, member};
use futures_util::future::{join, join_all};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::connection::worker::Worker;
use crate::informer::store::Said;
use crate::{Notice, PodId};

/// The most conditions, and the most events, that are sent in one turn.
const BATCH: usize = 10;
/// The least time between two turns.
const GAP: Duration = Duration::from_millis(100);
/// The longest that a turn gives way to orders.
const LONGEST_DELAY: Duration = Duration::from_secs(1);
/// With more events than this unsent, the oldest are dropped.
const MOST_EVENTS: usize = 5_000;
/// The least time between two `FailedScheduling` events of one pod for one reason.
const EVENT_GAP: Duration = Duration::from_secs(60);

struct Condition {
    reason: &'static str,
    message: Arc<str>,
    nominated: Option<Arc<str>>,
}

struct Event {
    pod: PodId,
    reason: &'static str,
    message: String,
    is_warning: bool,
}

#[derive(Default)]
struct Unsent {
    conditions: HashMap<PodId, Condition>,
    /// The keys of those, oldest first.
    turns: VecDeque<PodId>,
    events: VecDeque<Event>,
}

pub(crate) struct Notices<'a> {
    worker: &'a Worker,
    unsent: RefCell<Unsent>,
    added: Notify,
}

impl Unsent {
    fn add_condition(&mut self, pod: PodId, condition: Condition) {
        if self.conditions.insert(pod.clone(), condition).is_none() {
            self.turns.push_back(pod);
        }
    }

    fn add_event(&mut self, event: Event) {
        if self.events.len() == MOST_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(event);
    }
}

impl<'a> Notices<'a> {
    pub fn new(worker: &'a Worker) -> Self {
        Self { worker, unsent: RefCell::default(), added: Notify::new() }
    }

    pub fn add(&self, notices: Vec<(PodId, Notice)>) {
        if self.worker.mailbox.term().is_none() {
            return;
        }
        let (mut unsent, mut books) = (self.unsent.borrow_mut(), self.worker.books.borrow_mut());
        for (pod, notice) in notices {
            match notice {
                Notice::Waiting { .. } if books.wait(&pod).is_none() => {}
                Notice::Waiting { reason, message, nominated } => {
                    let condition = Condition { reason, message: message.into(), nominated };
                    unsent.add_condition(pod, condition);
                }
                Notice::Event { reason, message, is_warning } => {
                    unsent.add_event(Event { pod, reason, message, is_warning });
                }
            }
        }
        self.added.notify_one();
    }

    /// Sends what is added, for ever. A turn ends before the next begins, which keeps each pod's
    /// conditions in order.
    pub async fn send(&self) {
        let mut open_orders = self.worker.open_orders.subscribe();
        loop {
            while self.is_idle() {
                self.added.notified().await;
            }
            timeout(LONGEST_DELAY, open_orders.wait_for(|&open| open == 0)).await.ok();
            if self.worker.mailbox.term().is_none() {
                self.unsent.take();
                continue;
            }
            let (conditions, events) = self.next_turn();
            let conditions = conditions.into_iter().map(|(pod, it)| self.write_condition(pod, it));
            let events = events.into_iter().map(|event| self.write_event(event));
            join(join(join_all(conditions), join_all(events)), sleep(GAP)).await;
        }
    }

    fn is_idle(&self) -> bool {
        let unsent = self.unsent.borrow();
        unsent.turns.is_empty() && unsent.events.is_empty()
    }

    fn next_turn(&self) -> (Vec<(PodId, Condition)>, Vec<Event>) {
        let (mut unsent, mut books) = (self.unsent.borrow_mut(), self.worker.books.borrow_mut());
        let Unsent { conditions, turns, events } = &mut *unsent;
        let due = std::iter::from_fn(|| conditions.remove_entry(&turns.pop_front()?));
        let due =
            due.filter(|(pod, it)| books.wait(pod).is_some_and(|wait| wait.said != it.said()));
        (due.take(BATCH).collect(), events.drain(..BATCH.min(events.len())).collect())
    }

    async fn write_condition(&self, pod: PodId, condition: Condition) {
        let Condition { reason, message, nominated } = &condition;
        let mut entry = json!({"type": "PodScheduled", "status": "False", "reason": reason, "message": message});
        let (version, is_reworded) = {
            let mut books = self.worker.books.borrow_mut();
            let Some(wait) = books.wait(&pod) else { return };
            // Otherwise the merge keeps the time that it has.
            if wait.said.condition.is_none() {
                entry["lastTransitionTime"] = json!(now());
            }
            (wait.version.clone(), wait.said.condition != condition.said().condition)
        };
        let patch = json!({
            "metadata": {"resourceVersion": version},
            "status": {"conditions": [entry], "nominatedNodeName": nominated},
        });
        let path = member(&pod.namespace, "pods", &pod.name) + "/status";
        let call = Call::merge_lists(path, &patch);
        let written = self.worker.api().call("patch a pod's status", call).await;
        self.note("conditions", "Pods are not told why they wait", &written);

        let (mut unsent, mut books) = (self.unsent.borrow_mut(), self.worker.books.borrow_mut());
        let Some(wait) = books.wait(&pod) else { return };
        match written {
            Ok(_) => {
                // The watch has yet to bring this change.
                if wait.version == version {
                    wait.said = condition.said();
                }
                let is_due = |(at, why): (Instant, _)| why != *reason || at.elapsed() >= EVENT_GAP;
                if is_reworded && wait.last_event.is_none_or(is_due) {
                    wait.last_event = Some((Instant::now(), *reason));
                    let (reason, message) = ("FailedScheduling", message.to_string());
                    unsent.add_event(Event { pod, reason, message, is_warning: true });
                }
            }
            Err(SourceError { status: None | Some(401 | 409 | 429 | 500..), .. })
                if !unsent.conditions.contains_key(&pod) =>
            {
                unsent.add_condition(pod, condition);
            }
            Err(_) => {}
        }
    }

    async fn write_event(&self, Event { pod, reason, message, is_warning }: Event) {
        let (scheduler, now) = (&self.worker.options.scheduler, now());
        // A pod's name may leave no room for more.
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
        let call = Call::post(collection(&pod.namespace, "events"), &event);
        let written = self.worker.api().call("create an event", call).await;
        self.note("events", "Pods get no events", &written);
    }

    /// Tells of a lack of permission, until a write succeeds.
    fn note(&self, topic: &'static str, effect: &str, written: &Result<Vec<u8>, SourceError>) {
        let notes = match written {
            Ok(_) => Vec::new(),
            // A namespace that is on its way out takes nothing new, from anyone.
            Err(SourceError { status: Some(403), message }) if !message.contains("terminated") => {
                vec![format!("{effect}: {message}")]
            }
            Err(_) => return,
        };
        self.worker.mailbox.set_notes(topic, notes);
    }
}

impl Condition {
    fn said(&self) -> Said {
        let condition = Some((self.reason.into(), self.message.clone()));
        Said { condition, nominated: self.nominated.clone() }
    }
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
