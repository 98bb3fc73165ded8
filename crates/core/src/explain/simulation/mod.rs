//! Runs a scenario in virtual time, and reports what happened.
//!
//! Invariant: virtual time jumps from one moment at which something can happen to the next, so a
//! run costs what happens in it, however long it lasts. Every run ends.

mod statistics;

use std::time::Duration;

use allot_model::report::Simulation;

use self::statistics::Statistics;
use crate::{ClusterTime, Scenario};

/// A run stops, unsettled, after this many rounds or starts: a short scenario can ask for billions.
const MAX_ROUNDS: u64 = 5_000_000;
const MAX_STARTS: u64 = 10_000_000;

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimulationProgress {
    /// The virtual time that has passed.
    pub elapsed: Duration,
    /// How many tasks have started.
    pub started: u64,
    /// How many tasks wait, or are still to arrive.
    pub remaining: u64,
}

impl Scenario {
    /// Runs for `until`, its last moment included, or with `None` until nothing more can happen.
    ///
    /// `progress` is called after each round. A run that passes 5,000,000 rounds or 10,000,000
    /// starts stops there, and is reported as not settled.
    pub fn run(
        &mut self,
        until: Option<Duration>,
        mut progress: impl FnMut(SimulationProgress),
    ) -> Simulation {
        let start = self.cluster().now().unwrap_or_default();
        let end = until.map(|until| start.after(until));
        let mut statistics = Statistics::new(self.cluster(), start);
        let mut to_come = self.arriving(ClusterTime(u64::MAX));
        let mut now = start;
        for _ in 0..MAX_ROUNDS {
            to_come -= self.arriving(now);
            statistics.count(self.step(now));
            let elapsed = Duration::from_millis(now.0 - start.0);
            let remaining = to_come + statistics::waiting(self.cluster());
            progress(SimulationProgress { elapsed, started: statistics.started, remaining });
            if statistics.started > MAX_STARTS {
                break;
            }
            let wake = self.next_wake().filter(|&wake| end.is_none_or(|end| wake <= end));
            now = now.max(wake.or(end).unwrap_or(now));
            statistics.record_until(self.cluster(), now);
            if wake.is_none() {
                break;
            }
        }
        let settled = self.next_wake().is_none();
        self.cluster_mut().advance(now);
        statistics.report(self.cluster(), settled)
    }
}
