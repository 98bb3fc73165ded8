//! The log of what has happened.
//!
//! Invariant: it is bounded, and its ids rise by one. Tasks start and end far more often than
//! anything else happens, so those events have a ring of their own and never push out the others.

mod record;

use std::sync::Arc;

use allot_model::Resources;
use allot_model::report::{Event, EventKind};

pub(crate) use self::record::{Deed, TaskEvent};
use crate::Cluster;
use crate::state::ids::Tick;

const MOST_ROUTINE: usize = 20_000;
pub(crate) const MOST_NOTABLE: usize = 10_000;

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub id: u64,
    pub at: Tick,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    /// Put in words only if somebody reads it.
    Task(TaskEvent),
    Worded(Arc<Event>),
}

impl Body {
    pub fn kind(&self) -> EventKind {
        match self {
            Self::Task(event) => event.kind(),
            Self::Worded(event) => event.kind,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    routine: imbl::Vector<Entry>,
    notable: imbl::Vector<Entry>,
    pub latest: u64,
    /// The highest id that has been dropped.
    pub dropped: u64,
    /// The time, for a cluster that has no clock of its own.
    pub read_at: Tick,
}

impl Log {
    pub fn push(&mut self, at: Tick, body: Body) {
        let (ring, most) = match body.kind() {
            EventKind::Placed | EventKind::Released => (&mut self.routine, MOST_ROUTINE),
            _ => (&mut self.notable, MOST_NOTABLE),
        };
        if ring.len() >= most {
            self.dropped = self.dropped.max(ring.pop_front().map_or(0, |oldest| oldest.id));
        }
        self.latest += 1;
        ring.push_back(Entry { id: self.latest, at, body });
    }

    /// The entries with ids above `id`, in no order.
    pub fn after(&self, id: u64) -> impl Iterator<Item = &Entry> {
        let rings = [&self.routine, &self.notable].into_iter();
        rings.flat_map(move |ring| ring.iter().rev().take_while(move |entry| entry.id > id))
    }
}

/// An event that is about nothing yet. The log gives it its id and its time.
pub(crate) fn event(kind: EventKind, message: String) -> Event {
    Event {
        id: 0,
        at: 0,
        age_seconds: 0,
        kind,
        message,
        app: None,
        queue: None,
        task: None,
        node: None,
        partition: None,
        resources: Resources::default(),
        preemptor: None,
    }
}

impl Cluster {
    /// Takes over the log of the reading before this one, and adds `news` to it.
    pub fn continue_log(&mut self, previous: &Self, now: Tick, news: Vec<Event>) {
        self.log = Log { read_at: now, ..previous.log.clone() };
        for event in news {
            self.log.push(Tick(event.at), Body::Worded(Arc::new(event)));
        }
    }
}
