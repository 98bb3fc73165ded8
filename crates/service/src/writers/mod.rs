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
use self::scheduled::{Opening, Scheduler};
use crate::history::{History, Past};
use crate::time::now;
use crate::{Bell, Clock, Desk, Engine, Hub, Reread, StartError, Store};

/// A handle on the writers. Their threads end once every clone is dropped.
#[derive(Clone, Debug, Default)]
pub struct Writer {
    hub: Hub,
    store: Store,
    history: History,
    desks: Arc<ArcSwap<Vec<Desk>>>,
    stopped: Arc<AtomicBool>,
}

impl Writer {
    /// Writers that keep their clusters in `store`.
    pub fn new(store: Store) -> Self {
        Self { history: History::new(&store), store, ..Self::default() }
    }

    /// Where they keep what must outlast the process.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// What their clusters have used up to now, as far as a [`Sampler`](crate::Sampler) has seen.
    pub fn past(&self) -> Past {
        Past::new(&self.history, &self.hub, now())
    }

    pub(crate) fn history(&self) -> &History {
        &self.history
    }

    /// Where they publish. A cluster that never changes is published there directly.
    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// Runs a first round on `engine`, or on what the store has of its cluster, and publishes it.
    /// From then on it is scheduled in real time, by `clock`, and takes changes at its [`Desk`].
    pub fn schedule(
        &self,
        source: Source,
        clock: Clock,
        engine: impl Engine,
    ) -> Result<(), StartError> {
        let opening = Opening::of_engine(&self.store, &source.name, Box::new(engine))?;
        self.start(source, clock, opening, Bell::default())
    }

    /// The same for the cluster that files describe. If the store has it, only what has changed in
    /// the files is taken from them.
    pub fn schedule_files(
        &self,
        source: Source,
        spec: ClusterSpec,
        reread: Option<Reread>,
    ) -> Result<(), StartError> {
        let clock = Clock::start();
        let opening = Opening::of_files(&self.store, &source.name, (spec, reread), clock.now())?;
        self.start(source, clock, opening, Bell::default())
    }

    /// Schedules the pods of a Kubernetes cluster, with the configuration that `files` have. `api`
    /// must ring `bell` whenever it has news.
    pub fn schedule_pods(
        &self,
        source: Source,
        files: (ClusterSpec, Option<Reread>),
        (api, bell): (impl Api + 'static, Bell),
        options: Options,
    ) -> Result<(), StartError> {
        let (clock, own) = (Clock::start(), bell.clone());
        let shim = |cluster| Shim::new(api, cluster, options, move || own.ring());
        let opening = Opening::of_shim(&self.store, &source.name, files, clock.now(), shim)?;
        self.start(source, clock, opening, bell)
    }

    fn start(
        &self,
        source: Source,
        clock: Clock,
        opening: Opening,
        bell: Bell,
    ) -> Result<(), StartError> {
        let (mut scheduler, desk) = Scheduler::new(source, clock, opening, self.hub.clone(), bell);
        // First, so that nobody finds the cluster and takes it for one that is only read.
        self.desks.rcu(|desks| desks.iter().chain([&desk]).cloned().collect::<Vec<_>>());
        scheduler.begin()?;
        let pulse = self.pulse();
        let run = move || {
            let _pulse = pulse;
            scheduler.run();
        };
        Ok(thread::Builder::new().name("writer".into()).spawn(run).map(drop)?)
    }

    /// Where the cluster of that name, or the first, takes changes; `None` unless Allot schedules it.
    pub fn desk(&self, cluster: Option<&str>) -> Option<Desk> {
        let snapshot = self.hub.find(cluster).ok()?;
        self.desks.load().iter().find(|desk| desk.name() == snapshot.source.name).cloned()
    }

    /// The desk of each cluster that Allot schedules.
    pub fn desks(&self) -> Vec<Desk> {
        self.desks.load().to_vec()
    }

    /// Lists a live source now, and from now on publishes its readings as they come.
    pub fn attach(&self, attached: Attached) -> io::Result<()> {
        self.hub.expect(attached.source().clone());
        let thread = thread::Builder::new().name("source".into());
        let (hub, pulse) = (self.hub.clone(), self.pulse());
        thread.spawn(move || attached.follow(&hub, || pulse.is_watched())).map(drop)
    }

    fn pulse(&self) -> Pulse {
        Pulse(Arc::downgrade(&self.stopped))
    }

    /// Whether a thread has died, which leaves its last snapshot in place for good.
    pub fn has_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }
}

/// Held by each thread, so that its end is recorded even if that is a panic.
struct Pulse(Weak<AtomicBool>);

impl Pulse {
    fn is_watched(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        if let Some(stopped) = self.0.upgrade() {
            stopped.store(true, Ordering::Relaxed);
        }
    }
}
