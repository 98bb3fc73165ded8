//! Lists and watches objects, and recovers when that fails, like client-go's Reflector.
//!
//! Invariant: each [`EventHandler`] holds the server's state at its watcher's resource version. A
//! kind whose history has expired is listed again while the others keep watching. Any other failure
//! of a required kind closes every watch, and they resume from their versions; a kind that has sent
//! an oversized event is listed again instead. An optional kind fails and recovers on its own.

pub(crate) mod delta_queue;
mod informer;
mod list_watch;
mod optional;
mod run;
pub mod store;

use serde_json::value::RawValue;

pub(crate) use self::delta_queue::DeltaBatch;
pub use self::informer::DeltaSink;
pub(crate) use self::informer::Informer;
pub use self::list_watch::Watcher;
pub use self::optional::{OptionalWatcher, Unavailable};
pub use self::run::{Watchers, run_watchers};
use crate::client::ApiClient;
use crate::client::error::ApiError;

/// Why the watched objects are not current.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WatchError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("the API server's history of changes has expired, so Allot is listing again")]
    HistoryExpired,
    #[error("Allot is listing again, to be sure that it has missed nothing")]
    RelistRequested,
    #[error("Allot has stopped following this cluster")]
    Stopped,
}

/// Receives the objects of one kind, as unparsed JSON.
pub trait EventHandler {
    fn put(&mut self, object: &RawValue);

    fn remove(&mut self, object: &RawValue);

    /// Starts a list. If a page fails, no event follows until another list has begun and finished.
    fn begin_relist(&mut self);

    fn add_listed(&mut self, object: &RawValue);

    /// Called after the last page. Every object that was not listed has been deleted.
    fn finish_relist(&mut self);

    /// Called if the kind is optional and cannot be read. No event follows until a list has begun
    /// and finished.
    fn set_unavailable(&mut self, _why: Unavailable) {}
}

/// Receives the health of a set of watchers.
pub trait WatchObserver {
    /// Whether the objects still count as current for a grace period after history has expired.
    const TOLERATES_RELIST: bool;

    fn set_health(&self, health: Result<(), WatchError>);

    fn is_current(&self) -> bool;

    fn set_version(&self, _version: Option<String>) {}

    /// Called with the new client when the credentials have been renewed.
    fn set_client(&self, _api: &ApiClient) {}

    /// Resolves, with a resource's name, when the observer wants that resource listed again.
    fn relist_requested(&self) -> impl Future<Output = &'static str> {
        std::future::pending()
    }
}

/// Reports [`WatchError::Stopped`] when dropped, so that old data never passes for current after
/// the thread has ended.
pub struct StopGuard<'a, M: WatchObserver>(pub &'a M);

impl<M: WatchObserver> Drop for StopGuard<'_, M> {
    fn drop(&mut self) {
        self.0.set_health(Err(WatchError::Stopped));
    }
}
