//! The one thread that changes a cluster. It owns the state; all others see only its snapshots.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use allot_sources::demo::Demo;

use crate::{Hub, Snapshot};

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

/// A handle on the writer. Its thread ends once every clone is dropped.
#[derive(Clone, Debug, Default)]
pub struct Writer {
    hub: Hub,
    stopped: Arc<AtomicBool>,
}

impl Writer {
    /// Where it publishes. A cluster that never changes is published there directly.
    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// Publishes the state of `feed` now, and again after each of its steps.
    pub fn start<F: Feed>(&self, mut feed: F) -> io::Result<()> {
        self.hub.publish(feed.snapshot());
        let (hub, pulse) = (self.hub.clone(), Pulse(self.stopped.clone()));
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

    /// Whether its thread has died, which leaves the last snapshot in place for good.
    pub(crate) fn has_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }
}

/// Held by the thread, so that its end is recorded even if that is a panic.
struct Pulse(Arc<AtomicBool>);

impl Pulse {
    fn is_watched(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
