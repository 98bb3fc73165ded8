//! Where the thread that follows a cluster leaves news for the one that reads it.
//!
//! Changes to one object merge, so the backlog is bounded by the cluster's size however slow the
//! reader is. Changes that are posted together are taken together.

use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use allot_formats::source::SourceError;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::Monitor;
use super::store::{Change, Key};

pub(crate) type Changes = IndexMap<Key, Change>;

#[derive(Default)]
pub(crate) struct Feed {
    state: Mutex<State>,
    bell: Condvar,
}

#[derive(Default)]
struct State {
    /// `None` until the first attempt to read the cluster has ended.
    health: Option<Result<(), SourceError>>,
    health_changed: bool,
    version: Option<String>,
    changes: Changes,
}

/// What has happened since the last news.
pub(crate) struct News {
    pub version: Option<String>,
    pub changes: Changes,
}

impl Feed {
    /// Waits for news, for `patience` at most once there is anything to tell. While the cluster
    /// cannot be followed it gives the reason, and keeps the changes for later.
    pub fn take(&self, patience: Duration) -> Result<News, SourceError> {
        let state = self.bell.wait_while(self.lock(), |state| state.health.is_none());
        let state = state.unwrap_or_else(PoisonError::into_inner);
        let waited = self.bell.wait_timeout_while(state, patience, |state| {
            !state.health_changed && (state.changes.is_empty() || !state.is_current())
        });
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.health_changed = false;
        state.health.clone().transpose()?;
        Ok(News { version: state.version.clone(), changes: mem::take(&mut state.changes) })
    }

    pub fn post(&self, changes: impl IntoIterator<Item = (Key, Change)>) {
        let mut state = self.lock();
        for (key, change) in changes {
            match state.changes.entry(key) {
                Entry::Occupied(earlier) if earlier.get().old == change.new => {
                    earlier.swap_remove();
                }
                Entry::Occupied(mut earlier) => earlier.get_mut().new = change.new,
                Entry::Vacant(first) => {
                    first.insert(change);
                }
            }
        }
        self.bell.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Monitor for Feed {
    const IS_LENIENT: bool = true;

    fn set_health(&self, health: Result<(), SourceError>) {
        let (mut state, health) = (self.lock(), Some(health));
        state.health_changed |= state.health != health;
        state.health = health;
        self.bell.notify_all();
    }

    fn is_current(&self) -> bool {
        self.lock().is_current()
    }

    fn set_version(&self, version: Option<String>) {
        self.lock().version = version;
    }
}

impl State {
    fn is_current(&self) -> bool {
        matches!(self.health, Some(Ok(())))
    }
}
