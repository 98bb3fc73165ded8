//! Each source has one thread, which owns its state; all others see only its snapshots. So no
//! source waits for another, and none is read more often for having more viewers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use allot_sources::demo::Demo;

use crate::{Attached, Hub, Snapshot};

/// A cluster that changes as time passes.
pub trait Feed: Send + 'static {
    /// The pause between two steps.
    const PAUSE: Duration;

    /// Makes the changes that are due after `elapsed` more time.
    fn step(&mut self, elapsed: Duration);

    /// The present state.
    fn snapshot(&self) -> Snapshot;
}

impl Feed for Demo {
    const PAUSE: Duration = Duration::from_secs(1);

    fn step(&mut self, elapsed: Duration) {
        Demo::step(self, elapsed);
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot { cluster: self.cluster().clone(), source: self.source() }
    }
}

/// A handle on the writers. Their threads end once every clone is dropped.
#[derive(Clone, Debug, Default)]
pub struct Writer {
    hub: Hub,
    stopped: Arc<AtomicBool>,
}

impl Writer {
    /// Where they publish. A cluster that never changes is published there directly.
    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// Publishes the state of `feed` now, and again after each of its steps.
    pub fn start<F: Feed>(&self, mut feed: F) -> io::Result<()> {
        self.hub.publish(feed.snapshot());
        let (hub, pulse) = (self.hub.clone(), self.pulse());
        let run = move || {
            let mut last = Instant::now();
            while pulse.is_watched() {
                thread::sleep(F::PAUSE);
                let now = Instant::now();
                feed.step(now - last);
                hub.publish(feed.snapshot());
                last = now;
            }
        };
        thread::Builder::new().name("writer".into()).spawn(run).map(drop)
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
    pub(crate) fn has_stopped(&self) -> bool {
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
