//! All that differs between a cluster that Allot runs itself and one that Kubernetes runs.

pub(super) mod kubernetes;
pub(super) mod standalone;

use std::sync::Arc;

use allot_core::{Cluster, ClusterTime, RoundResult};
use allot_model::report::SourceStatus;
use allot_model::spec::Config;

use crate::admin::Changeset;
use crate::{Snapshot, Snapshots, WriteResult};

/// The system that runs a scheduled cluster's work. Only the writer's thread calls it.
pub(crate) trait Backend: Send {
    fn capabilities(&self) -> Capabilities;

    /// The state that the scheduler decides on.
    fn cluster(&self) -> &Cluster;

    fn cluster_mut(&mut self) -> &mut Cluster;

    /// Runs one scheduling round. `config` is the configuration in force.
    fn step(&mut self, now: ClusterTime, config: &Config) -> RoundResult;

    /// When the next round is due; `None` if only a change from outside can make it due.
    fn next_wake(&self) -> Option<ClusterTime>;

    /// Carries out an admin's changeset, and returns it with what really changed.
    fn apply_changeset(&mut self, changeset: Changeset) -> WriteResult<Changeset> {
        Ok(changeset)
    }

    /// A changeset for a configuration that was changed outside Allot and differs from `current`.
    fn external_changeset(&mut self, _current: &Arc<Config>) -> Option<Changeset> {
        None
    }

    /// Returns to `stored` after a failed write to the store. False if changes cannot be undone.
    fn roll_back(&mut self, stored: Option<&Cluster>) -> bool;

    /// Publishes the state that readers should see, and returns it.
    fn publish(&self, source: SourceStatus, snapshots: &Snapshots) -> Snapshot;

    /// Stops scheduling, so that another replica can take over at once.
    fn resign(&mut self) {}
}

/// A backend's fixed properties, for previews and request handlers, which run on other threads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capabilities {
    /// Whether applications and nodes are submitted to Allot, and so are saved in its store.
    pub owns_work: bool,
    /// Whether Allot keeps admins' overrides itself, so they may name nodes that have yet to
    /// register. If not, they are written to Node objects, and a version records only their undo.
    pub owns_nodes: bool,
    /// Whether replicas elect a leader.
    pub elects_leader: bool,
}
