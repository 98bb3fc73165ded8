//! The writer threads. Each cluster's state is owned by one thread, and all others see only its
//! snapshots. So no source waits for another, and more viewers cause no more load on a source.
//!
//! `attached` polls a cluster that another scheduler owns; `scheduled` runs one that Allot
//! schedules.

mod read_only;
pub(crate) mod scheduled;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::{io, thread};

use arc_swap::ArcSwap;

pub use self::read_only::AttachedSource;
use crate::history::{HistoryReader, HistoryStore};
use crate::time::now;
use crate::{Snapshots, Store, WriterHandle};

/// All the writers of a server. Their threads end once every clone is dropped.
#[derive(Clone, Debug, Default)]
pub struct Writers {
    snapshots: Snapshots,
    store: Store,
    history: HistoryStore,
    handles: Arc<ArcSwap<Vec<WriterHandle>>>,
    stopped: Arc<AtomicBool>,
}

impl Writers {
    pub fn new(store: Store) -> Self {
        Self { history: HistoryStore::new(&store), store, ..Self::default() }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The usage history that a [`Sampler`](crate::Sampler) has recorded up to now.
    pub fn history(&self) -> HistoryReader {
        HistoryReader::new(&self.history, &self.snapshots, now())
    }

    pub(crate) fn history_store(&self) -> &HistoryStore {
        &self.history
    }

    /// The published snapshots. A cluster that never changes needs no writer: publish it directly.
    pub fn snapshots(&self) -> &Snapshots {
        &self.snapshots
    }

    /// The handle of the named cluster, or of the first; `None` unless Allot schedules it.
    pub fn handle(&self, cluster: Option<&str>) -> Option<WriterHandle> {
        let snapshot = self.snapshots.find(cluster).ok()?;
        self.handles.load().iter().find(|handle| handle.name() == snapshot.source.name).cloned()
    }

    /// The handle of each cluster that Allot schedules.
    pub fn handles(&self) -> Vec<WriterHandle> {
        self.handles.load().to_vec()
    }

    /// Lists a live source at once, and starts a thread that publishes its readings.
    pub fn attach(&self, attached: AttachedSource) -> io::Result<()> {
        self.snapshots.register_source(attached.source().clone());
        let thread = thread::Builder::new().name("source".into());
        let (snapshots, guard) = (self.snapshots.clone(), self.guard());
        thread.spawn(move || attached.poll(&snapshots, || guard.has_owner())).map(drop)
    }

    fn guard(&self) -> ThreadGuard {
        ThreadGuard(Arc::downgrade(&self.stopped))
    }

    /// Whether a writer thread has died, which leaves its last snapshot in place for good.
    pub fn has_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }
}

/// Held by each thread, so that its end is recorded even if that is a panic.
struct ThreadGuard(Weak<AtomicBool>);

impl ThreadGuard {
    fn has_owner(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl Drop for ThreadGuard {
    fn drop(&mut self) {
        if let Some(stopped) = self.0.upgrade() {
            stopped.store(true, Ordering::Relaxed);
        }
    }
}
