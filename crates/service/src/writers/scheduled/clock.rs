//! Unix time that never jumps: the system's clock is read once, and a monotonic one from then on.
//! So setting the date neither ends a lease nor holds back a task's end.

use std::time::{Duration, Instant};

use allot_core::Tick;

use crate::time::since_epoch;

/// The clock of a cluster that Allot schedules.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: Tick,
    started: Instant,
}

impl Clock {
    /// A clock that is set to the system's now.
    pub fn start() -> Self {
        Self { origin: Tick::default().after(since_epoch()), started: Instant::now() }
    }

    /// The time.
    pub fn now(&self) -> Tick {
        self.origin.after(self.started.elapsed())
    }

    pub(super) fn until(&self, moment: Tick) -> Duration {
        Duration::from_millis(moment.0.saturating_sub(self.now().0))
    }
}
