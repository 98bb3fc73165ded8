//! The writer threads. Each cluster's state is owned by one thread, and all others see only its
//! snapshots. So no source waits for another, and more viewers cause no more load on a source.
//!
//! `attached` polls a cluster that another scheduler owns; `scheduled` runs one that Allot
//! schedules.

mod attached;
pub(crate) mod scheduled;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::{io, thread};

use allot_model::report::Source;
use allot_model::spec::ClusterSpec;
use allot_shim::{ClusterApi, Shim, ShimOptions};
use arc_swap::ArcSwap;

pub use self::attached::AttachedSource;
use self::scheduled::{InitialState, ScheduledWriter, Startup};
use crate::error::StartResult;
use crate::history::{HistoryReader, HistoryStore};
use crate::time::now;
use crate::{Clock, Engine, ReloadFiles, Snapshots, Store, Waker, WriterHandle};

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

    /// Starts a writer for `engine`, resuming from the store if that has the cluster. It returns
    /// once the first round is published.
    pub fn schedule(&self, source: Source, clock: Clock, engine: impl Engine) -> StartResult {
        let initial = self.startup(&source, None).with_engine(engine)?;
        self.start(source, clock, initial, Waker::default())
    }

    /// Starts a writer for the cluster that files describe. If the store has the cluster, only what
    /// has changed in the files is taken from them.
    pub fn schedule_files(
        &self,
        source: Source,
        spec: ClusterSpec,
        reload_files: Option<ReloadFiles>,
    ) -> StartResult {
        let clock = Clock::start();
        let initial = self.startup(&source, reload_files).with_files(spec, clock.now())?;
        self.start(source, clock, initial, Waker::default())
    }

    /// Starts a writer that schedules a Kubernetes cluster's pods, with the configuration in
    /// `spec`. `api` must use `waker` whenever it has new events.
    pub fn schedule_pods(
        &self,
        source: Source,
        (spec, reload_files): (ClusterSpec, Option<ReloadFiles>),
        (api, waker): (impl ClusterApi + 'static, Waker),
        options: ShimOptions,
    ) -> StartResult {
        let (clock, own) = (Clock::start(), waker.clone());
        let shim = |cluster| Shim::new(api, cluster, options, move || own.wake());
        let initial =
            self.startup(&source, reload_files).with_kubernetes(spec, clock.now(), shim)?;
        self.start(source, clock, initial, waker)
    }

    fn startup<'a>(&'a self, source: &'a Source, reload_files: Option<ReloadFiles>) -> Startup<'a> {
        Startup { store: &self.store, name: &source.name, reload_files }
    }

    fn start(
        &self,
        source: Source,
        clock: Clock,
        initial: InitialState,
        waker: Waker,
    ) -> StartResult {
        let (mut writer, handle) =
            ScheduledWriter::new(source, clock, initial, self.snapshots.clone(), waker);
        // Before the first publication, or a request could find the cluster and think it read-only.
        self.handles.rcu(|handles| handles.iter().chain([&handle]).cloned().collect::<Vec<_>>());
        writer.begin()?;
        let guard = self.guard();
        let run = move || {
            let _guard = guard;
            writer.run();
        };
        Ok(thread::Builder::new().name("writer".into()).spawn(run).map(drop)?)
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
        self.snapshots.expect(attached.source().clone());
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
