//! Unix time that never jumps: the system clock is read once, and a monotonic one from then on. So
//! setting the date neither expires a lease nor delays a task's end.

use std::time::{Duration, Instant};

use allot_core::ClusterTime;

use crate::time::since_epoch;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: ClusterTime,
    started: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self { origin: ClusterTime::default().after(since_epoch()), started: Instant::now() }
    }

    pub fn now(&self) -> ClusterTime {
        self.origin.after(self.started.elapsed())
    }

    pub(super) fn until(&self, moment: ClusterTime) -> Duration {
        Duration::from_millis(moment.0.saturating_sub(self.now().0))
    }
}
