//! Each source has one thread, which owns its state; all others see only its snapshots. So no
//! source waits for another, and none is read more often for having more viewers.

mod attached;
pub(crate) mod scheduled;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::{io, thread};

use allot_model::report::Source;
use allot_model::spec::ClusterSpec;
use allot_shim::{Api, Options, Shim};
use arc_swap::ArcSwap;

pub use self::attached::Attached;
use self::scheduled::{InitialState, ScheduledWriter, Startup};
use crate::history::{HistoryStore, Past};
use crate::time::now;
use crate::{Bell, Clock, Desk, Engine, Hub, ReloadFiles, StartError, Store};

/// A handle on the writers. Their threads end once every clone is dropped.
#[derive(Clone, Debug, Default)]
pub struct Writer {
    snapshots: Hub,
    store: Store,
    history: HistoryStore,
    handles: Arc<ArcSwap<Vec<Desk>>>,
    stopped: Arc<AtomicBool>,
}

impl Writer {
    /// Writers that keep their clusters in `store`.
    pub fn new(store: Store) -> Self {
        Self { history: HistoryStore::new(&store), store, ..Self::default() }
    }

    /// Where they keep what must outlast the process.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// What their clusters have used up to now, as far as a [`Sampler`](crate::Sampler) has seen.
    pub fn past(&self) -> Past {
        Past::new(&self.history, &self.snapshots, now())
    }

    pub(crate) fn history_store(&self) -> &HistoryStore {
        &self.history
    }

    /// Where they publish. A cluster that never changes is published there directly.
    pub fn hub(&self) -> &Hub {
        &self.snapshots
    }

    /// Runs a first round on `engine`, or on what the store has of its cluster, and publishes it.
    /// From then on it is scheduled in real time, by `clock`, and takes changes at its [`Desk`].
    pub fn schedule(
        &self,
        source: Source,
        clock: Clock,
        engine: impl Engine,
    ) -> Result<(), StartError> {
        let initial = self.startup(&source, None).with_engine(engine)?;
        self.start(source, clock, initial, Bell::default())
    }

    /// The same for the cluster that files describe. If the store has it, only what has changed in
    /// the files is taken from them.
    pub fn schedule_files<E: Into<Box<dyn std::error::Error + Send + Sync>> + 'static>(
        &self,
        source: Source,
        spec: ClusterSpec,
        reload_files: Option<ReloadFiles<E>>,
    ) -> Result<(), StartError> {
        let clock = Clock::start();
        let initial =
            self.startup(&source, reload_files.map(boxed)).with_files(spec, clock.now())?;
        self.start(source, clock, initial, Bell::default())
    }

    /// Schedules the pods of a Kubernetes cluster, with the configuration that `files` have. `api`
    /// must ring `waker` whenever it has news.
    pub fn schedule_pods<E: Into<Box<dyn std::error::Error + Send + Sync>> + 'static>(
        &self,
        source: Source,
        (spec, reload_files): (ClusterSpec, Option<ReloadFiles<E>>),
        (api, waker): (impl Api + 'static, Bell),
        options: Options,
    ) -> Result<(), StartError> {
        let (clock, own) = (Clock::start(), waker.clone());
        let shim = |cluster| Shim::new(api, cluster, options, move || own.ring());
        let initial = self.startup(&source, reload_files.map(boxed)).with_kubernetes(
            spec,
            clock.now(),
            shim,
        )?;
        self.start(source, clock, initial, waker)
    }

    fn startup<'a>(
        &'a self,
        source: &'a Source,
        reload_files: Option<ReloadFiles<BoxError>>,
    ) -> Startup<'a> {
        Startup { store: &self.store, name: &source.name, reload_files }
    }

    fn start(
        &self,
        source: Source,
        clock: Clock,
        initial: InitialState,
        waker: Bell,
    ) -> Result<(), StartError> {
        let (mut writer, handle) =
            ScheduledWriter::new(source, clock, initial, self.snapshots.clone(), waker);
        // First, so that nobody finds the cluster and takes it for one that is only read.
        self.handles.rcu(|handles| handles.iter().chain([&handle]).cloned().collect::<Vec<_>>());
        writer.begin()?;
        let guard = self.guard();
        let run = move || {
            let _pulse = guard;
            writer.run();
        };
        Ok(thread::Builder::new().name("writer".into()).spawn(run).map(drop)?)
    }

    /// Where the cluster of that name, or the first, takes changes; `None` unless Allot schedules it.
    pub fn desk(&self, cluster: Option<&str>) -> Option<Desk> {
        let snapshot = self.snapshots.find(cluster).ok()?;
        self.handles.load().iter().find(|handle| handle.name() == snapshot.source.name).cloned()
    }

    /// The desk of each cluster that Allot schedules.
    pub fn desks(&self) -> Vec<Desk> {
        self.handles.load().to_vec()
    }

    /// Lists a live source now, and from now on publishes its readings as they come.
    pub fn attach(&self, attached: Attached) -> io::Result<()> {
        self.snapshots.expect(attached.source().clone());
        let thread = thread::Builder::new().name("source".into());
        let (snapshots, guard) = (self.snapshots.clone(), self.guard());
        thread.spawn(move || attached.poll(&snapshots, || guard.has_owner())).map(drop)
    }

    fn guard(&self) -> ThreadGuard {
        ThreadGuard(Arc::downgrade(&self.stopped))
    }

    /// Whether a thread has died, which leaves its last snapshot in place for good.
    pub fn has_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }
}

// TEMPORARY: until the CLI passes a `LoadError`.
pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;
fn boxed<E: Into<BoxError> + 'static>(reload: ReloadFiles<E>) -> ReloadFiles<BoxError> {
    Box::new(move || reload().map_err(Into::into))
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
