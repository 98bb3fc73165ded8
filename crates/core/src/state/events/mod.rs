//! The event log.
//!
//! Invariant: it is bounded, and its ids rise by one. Tasks start and end far more often than
//! anything else happens, so those events have a ring of their own and never push out the others.

mod emit;

use allot_model::report::MessageParts;

pub(crate) use self::emit::{TaskAction, TaskEvent};
use crate::prelude::*;

const MAX_ROUTINE: usize = 20_000;
pub(crate) const MAX_NOTABLE: usize = 10_000;

#[derive(Clone, Debug)]
pub(crate) struct LogEntry {
    pub id: u64,
    pub at: ClusterTime,
    pub body: EventBody,
}

#[derive(Clone, Debug)]
pub(crate) enum EventBody {
    /// Formatted only when somebody reads it.
    Task(TaskEvent),
    Formatted(Arc<Event>),
}

impl EventBody {
    pub fn kind(&self) -> EventKind {
        match self {
            Self::Task(event) => event.kind(),
            Self::Formatted(event) => event.kind,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct EventLog {
    routine: imbl::Vector<LogEntry>,
    notable: imbl::Vector<LogEntry>,
    pub latest: u64,
    /// The highest id that has been dropped.
    pub dropped: u64,
    /// The time, for a cluster that has no clock of its own.
    pub read_at: ClusterTime,
}

impl EventLog {
    pub fn push(&mut self, at: ClusterTime, body: EventBody) {
        let (ring, most) = match body.kind() {
            EventKind::Placed | EventKind::Released => (&mut self.routine, MAX_ROUTINE),
            _ => (&mut self.notable, MAX_NOTABLE),
        };
        if ring.len() >= most {
            self.dropped = self.dropped.max(ring.pop_front().map_or(0, |oldest| oldest.id));
        }
        self.latest += 1;
        ring.push_back(LogEntry { id: self.latest, at, body });
    }

    /// The entries with ids above `id`, in no order.
    pub fn after(&self, id: u64) -> impl Iterator<Item = &LogEntry> {
        let rings = [&self.routine, &self.notable].into_iter();
        rings.flat_map(move |ring| ring.iter().rev().take_while(move |entry| entry.id > id))
    }
}

/// What an event's message says after its subject, in full and as [`MessageParts`].
pub(crate) struct EventText {
    pub full: String,
    pub parts: MessageParts,
}

impl EventText {
    fn new(full: String, action: String) -> Self {
        Self { full, parts: MessageParts { action, ..MessageParts::default() } }
    }

    pub fn plain(text: String) -> Self {
        Self::new(text.clone(), text)
    }

    /// The action leaves out the `was` that the full text starts with.
    pub fn passive(action: String) -> Self {
        Self::new(format!("was {action}"), action)
    }

    /// The action leaves out the node.
    pub fn on_node(verb: &str, node: &str, rest: &str) -> Self {
        Self::new(format!("{verb} on {node}{rest}"), format!("{verb}{rest}"))
    }
}

/// An event with only a message. The caller adds what it is about, and the log its id and time.
pub(crate) fn event(kind: EventKind, subject: &str, text: EventText) -> Event {
    let message = format!("{subject} {}", text.full);
    Event { kind, message, parts: text.parts, ..Event::default() }
}

impl Cluster {
    /// Takes over the log of the `previous` snapshot, and adds `events` to it.
    pub fn continue_log(&mut self, previous: &Self, now: ClusterTime, events: Vec<Event>) {
        self.log = EventLog { read_at: now, ..previous.log.clone() };
        for event in events {
            self.log.push(ClusterTime(event.at), EventBody::Formatted(Arc::new(event)));
        }
    }
}
