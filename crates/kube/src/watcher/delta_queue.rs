//! Passes changes from the informer's thread to the reader's, like client-go's DeltaFIFO.
//!
//! Changes to one object merge, so the backlog is bounded by the cluster's size however slow the
//! reader is. Changes that are pushed together are taken together.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::{DeltaSink, Unavailable, WatchError, WatchObserver};
use crate::cache::Delta;
use crate::objects::kind::{ObjectId, ObjectKind};

type Deltas = IndexMap<ObjectId, Delta>;
type Outcomes = BTreeMap<ObjectKind, Result<(), Unavailable>>;

#[derive(Default)]
pub(crate) struct DeltaQueue {
    state: Mutex<DeltaQueueState>,
    changed: Condvar,
}

#[derive(Default)]
struct DeltaQueueState {
    /// `None` until the first attempt to read the cluster has ended.
    health: Option<Result<(), WatchError>>,
    health_changed: bool,
    version: Option<String>,
    deltas: Deltas,
    watched: Outcomes,
}

/// What has changed since the last [`DeltaQueue::take`], and the API server's version.
pub(crate) struct DeltaBatch {
    pub version: Option<String>,
    pub deltas: Deltas,
    /// The kinds that have been listed, or found unavailable.
    pub watched: Outcomes,
}

impl DeltaQueue {
    /// Blocks until the first list has succeeded or failed, and then for up to `timeout` until
    /// something changes. While the watch is down it returns the error, and keeps the changes.
    pub fn take(&self, timeout: Duration) -> Result<DeltaBatch, WatchError> {
        let state = self.changed.wait_while(self.lock(), |state| state.health.is_none());
        let state = state.unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_timeout_while(state, timeout, |state| {
            let is_unchanged = state.deltas.is_empty() && state.watched.is_empty();
            !state.health_changed && (is_unchanged || !state.is_current())
        });
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.health_changed = false;
        state.health.clone().transpose()?;
        let (deltas, watched) = (mem::take(&mut state.deltas), mem::take(&mut state.watched));
        Ok(DeltaBatch { version: state.version.clone(), deltas, watched })
    }

    fn lock(&self) -> MutexGuard<'_, DeltaQueueState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl DeltaSink for DeltaQueue {
    fn push(&self, id: ObjectId, delta: Delta) {
        self.lock().merge(id, delta);
        self.changed.notify_all();
    }

    fn push_list(
        &self,
        kind: ObjectKind,
        outcome: Result<(), Unavailable>,
        deltas: impl Iterator<Item = (ObjectId, Delta)>,
    ) {
        let mut state = self.lock();
        state.deltas.reserve(deltas.size_hint().0);
        deltas.for_each(|(id, delta)| state.merge(id, delta));
        state.watched.insert(kind, outcome);
        self.changed.notify_all();
    }
}

impl WatchObserver for DeltaQueue {
    const TOLERATES_RELIST: bool = true;

    fn set_health(&self, health: Result<(), WatchError>) {
        let (mut state, health) = (self.lock(), Some(health));
        state.health_changed |= state.health != health;
        state.health = health;
        self.changed.notify_all();
    }

    fn is_current(&self) -> bool {
        self.lock().is_current()
    }

    fn set_version(&self, version: Option<String>) {
        self.lock().version = version;
    }
}

impl DeltaQueueState {
    fn merge(&mut self, id: ObjectId, delta: Delta) {
        match self.deltas.entry(id) {
            Entry::Occupied(earlier) if earlier.get().old == delta.new => {
                earlier.swap_remove();
            }
            Entry::Occupied(mut earlier) => earlier.get_mut().new = delta.new,
            Entry::Vacant(first) => {
                first.insert(delta);
            }
        }
    }

    fn is_current(&self) -> bool {
        matches!(self.health, Some(Ok(())))
    }
}
