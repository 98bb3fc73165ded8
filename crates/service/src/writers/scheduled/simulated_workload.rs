//! Simulated workloads for a cluster that Allot runs itself: a scenario, or the demo.

use std::time::Duration;

use allot_core::{Cluster, ClusterTime, RoundResult, Scenario};
use allot_sources::demo::Demo;

const DEMO_STEP_INTERVAL: Duration = Duration::from_secs(1);

/// A cluster, with the work that arrives and ends in it as time passes.
pub trait SimulatedWorkload: Send + 'static {
    fn cluster(&self) -> &Cluster;

    fn cluster_mut(&mut self) -> &mut Cluster;

    /// Applies the arrivals and completions that are due at `now`, and runs a scheduling round.
    fn step(&mut self, now: ClusterTime) -> RoundResult;

    /// When the next step is due; `None` if only a change from outside can make it due.
    fn next_wake(&self) -> Option<ClusterTime>;

    /// Resumes from `cluster`: the state that was last saved, in this run or an earlier one.
    fn rewind(&mut self, cluster: Cluster) {
        *self.cluster_mut() = cluster;
    }
}

impl SimulatedWorkload for Scenario {
    fn cluster(&self) -> &Cluster {
        Scenario::cluster(self)
    }

    fn cluster_mut(&mut self) -> &mut Cluster {
        Scenario::cluster_mut(self)
    }

    fn step(&mut self, now: ClusterTime) -> RoundResult {
        Scenario::step(self, now)
    }

    fn next_wake(&self) -> Option<ClusterTime> {
        Scenario::next_wake(self)
    }

    fn rewind(&mut self, cluster: Cluster) {
        Scenario::rewind(self, cluster);
    }
}

/// The demo in real time.
#[derive(Debug)]
pub struct LiveDemo {
    demo: Demo,
    stepped: ClusterTime,
}

impl From<Demo> for LiveDemo {
    fn from(demo: Demo) -> Self {
        Self { stepped: demo.cluster().now().unwrap_or_default(), demo }
    }
}

impl SimulatedWorkload for LiveDemo {
    fn cluster(&self) -> &Cluster {
        self.demo.cluster()
    }

    fn cluster_mut(&mut self) -> &mut Cluster {
        self.demo.cluster_mut()
    }

    fn step(&mut self, now: ClusterTime) -> RoundResult {
        let elapsed = Duration::from_millis(now.0.saturating_sub(self.stepped.0));
        self.stepped = self.stepped.max(now);
        self.demo.step(elapsed)
    }

    // A large demo has a task ending every millisecond, which is no reason for a round.
    fn next_wake(&self) -> Option<ClusterTime> {
        Some(self.stepped.after(DEMO_STEP_INTERVAL))
    }

    fn rewind(&mut self, cluster: Cluster) {
        self.stepped = cluster.now().unwrap_or(self.stepped);
        self.demo.resume(cluster);
    }
}
