//! Which waiting applications are worth trying.
//!
//! Invariant: an application with waiting tasks is due, or nothing that blocked it has changed
//! since it was tried. So a backlog that cannot run costs the scheduler nothing.

use std::sync::Arc;

use roaring::RoaringBitmap;

use crate::ids::{AppId, PartitionId, QueueId};
use crate::postings::Postings;
use crate::vector::Sign;

/// A change that could let blocked work start. A change of nodes wakes everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wait {
    /// A task stops on this partition.
    Room(PartitionId),
    /// A task stops in this queue or below it.
    Queue(QueueId),
}

/// Its sets may still list applications that no longer wait; readers leave those out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Backlog {
    due: Arc<RoaringBitmap>,
    parked: Postings<Wait>,
}

impl Backlog {
    pub fn due(&self) -> &RoaringBitmap {
        &self.due
    }

    pub fn wake(&mut self, app: AppId) {
        Arc::make_mut(&mut self.due).insert(app.0);
    }

    pub fn wake_all(&mut self, pending: &Arc<RoaringBitmap>) {
        *self = Self { due: pending.clone(), parked: Postings::default() };
    }

    pub fn release(&mut self, wait: Wait) {
        if let Some(apps) = self.parked.take(&wait) {
            *Arc::make_mut(&mut self.due) |= &*apps;
        }
    }

    pub fn park(&mut self, app: AppId, wait: Wait) {
        self.parked.apply(Sign::Add, &wait, app.0);
    }

    pub fn mark_all_tried(&mut self) {
        self.due = Arc::default();
    }
}
