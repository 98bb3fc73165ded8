//! A cluster that Allot runs itself: nodes and applications come through its API or from files.

use allot_core::{Cluster, ClusterTime, RoundResult};
use allot_model::QueuePath;
use allot_model::report::SourceStatus;
use allot_model::spec::Config;

use super::{Backend, Capabilities};
use crate::{SimulatedWorkload, Snapshot, Snapshots};

pub(crate) struct StandaloneBackend<E>(pub E);

pub(crate) const CAPABILITIES: Capabilities =
    Capabilities { owns_work: true, owns_nodes: true, elects_leader: false };

impl<E: SimulatedWorkload> Backend for StandaloneBackend<E> {
    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn cluster(&self) -> &Cluster {
        self.0.cluster()
    }

    fn cluster_mut(&mut self) -> &mut Cluster {
        self.0.cluster_mut()
    }

    fn step(&mut self, now: ClusterTime, config: &Config) -> RoundResult {
        let is_removed = |path: &QueuePath| !config.queues.iter().any(|queue| queue.path == *path);
        if self.cluster().drained_queues().any(is_removed) {
            // Setting the configuration again drops the removed queues that have now drained.
            // It cannot fail, since it is already in force.
            self.cluster_mut().set_config(config).ok();
        }
        self.0.step(now)
    }

    fn next_wake(&self) -> Option<ClusterTime> {
        self.0.next_wake()
    }

    fn roll_back(&mut self, stored: Option<&Cluster>) -> bool {
        if let Some(stored) = stored {
            self.0.rewind(stored.clone());
        }
        true
    }

    fn publish(&self, source: SourceStatus, snapshots: &Snapshots) -> Snapshot {
        let snapshot = Snapshot::new(self.cluster().clone(), source);
        snapshots.publish(snapshot.clone());
        snapshot
    }
}
