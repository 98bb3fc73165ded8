//! What a scheduling writer drives: a cluster, and the work that arrives in it by itself.

use std::time::Duration;

use allot_core::{Cluster, Round, Tick, Timeline};
use allot_sources::demo::Demo;

/// The pause between two of the demo's own steps.
const DEMO_STEP_INTERVAL: Duration = Duration::from_secs(1);

/// A cluster that changes as time passes.
pub trait Engine: Send + 'static {
    /// The present state.
    fn cluster(&self) -> &Cluster;

    /// The same, for changes from outside.
    fn cluster_mut(&mut self) -> &mut Cluster;

    /// Makes the changes that are due at `now`, and runs a round of the scheduler.
    fn step(&mut self, now: Tick) -> Round;

    /// When a step next has something to do; `None` if only a change from outside can give it any.
    fn next_wake(&self) -> Option<Tick>;

    /// Goes on from `cluster`: the state that was last stored, in this run or an earlier one.
    fn rewind(&mut self, cluster: Cluster) {
        *self.cluster_mut() = cluster;
    }
}

impl Engine for Timeline {
    fn cluster(&self) -> &Cluster {
        Timeline::cluster(self)
    }

    fn cluster_mut(&mut self) -> &mut Cluster {
        Timeline::cluster_mut(self)
    }

    fn step(&mut self, now: Tick) -> Round {
        Timeline::step(self, now)
    }

    fn next_wake(&self) -> Option<Tick> {
        Timeline::next_wake(self)
    }

    fn rewind(&mut self, cluster: Cluster) {
        Timeline::rewind(self, cluster);
    }
}

/// The demo in real time.
#[derive(Debug)]
pub struct LiveDemo {
    demo: Demo,
    stepped: Tick,
}

impl From<Demo> for LiveDemo {
    fn from(demo: Demo) -> Self {
        Self { stepped: demo.cluster().now().unwrap_or_default(), demo }
    }
}

impl Engine for LiveDemo {
    fn cluster(&self) -> &Cluster {
        self.demo.cluster()
    }

    fn cluster_mut(&mut self) -> &mut Cluster {
        self.demo.cluster_mut()
    }

    fn step(&mut self, now: Tick) -> Round {
        let elapsed = Duration::from_millis(now.0.saturating_sub(self.stepped.0));
        self.stepped = self.stepped.max(now);
        self.demo.step(elapsed)
    }

    // A large demo has a task ending every millisecond, which is no reason for a round.
    fn next_wake(&self) -> Option<Tick> {
        Some(self.stepped.after(DEMO_STEP_INTERVAL))
    }

    fn rewind(&mut self, cluster: Cluster) {
        self.stepped = cluster.now().unwrap_or(self.stepped);
        self.demo.resume(cluster);
    }
}
