//! A cluster whose pods Allot places and Kubernetes runs, through the [`Shim`].
//!
//! Kubernetes holds the nodes and the pods, so the store has only the configuration's versions. An
//! admin's change is made in Kubernetes first, and is not undone if the store then fails.

use std::sync::Arc;

use allot_core::{Cluster, ClusterTime, RoundResult};
use allot_model::report::SourceStatus;
use allot_model::spec::Config;
use allot_shim::Shim;

use super::{Backend, Capabilities};
use crate::admin::{Changeset, in_tree_order};
use crate::{ConflictError, Snapshot, Snapshots, WriteResult};

pub(crate) struct KubernetesBackend {
    shim: Shim,
    /// The shim's configuration as of the latest version. Another pointer means a new ConfigMap.
    seen_config: Arc<Config>,
}

pub(crate) const CAPABILITIES: Capabilities =
    Capabilities { owns_work: false, owns_nodes: false, elects_leader: true };

impl KubernetesBackend {
    pub fn new(shim: Shim) -> Self {
        Self { seen_config: shim.config().clone(), shim }
    }
}

impl Backend for KubernetesBackend {
    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn cluster(&self) -> &Cluster {
        self.shim.planned()
    }

    fn cluster_mut(&mut self) -> &mut Cluster {
        self.shim.planned_mut()
    }

    fn step(&mut self, now: ClusterTime, _: &Config) -> RoundResult {
        self.shim.step(now)
    }

    fn next_wake(&self) -> Option<ClusterTime> {
        Some(self.shim.next_wake())
    }

    fn apply_changeset(&mut self, mut changeset: Changeset) -> WriteResult<Changeset> {
        let applied = self.shim.apply_admin_change(changeset.config.as_deref(), &changeset.nodes);
        changeset.nodes = applied.map_err(ConflictError::Kubernetes)?;
        changeset.is_change = changeset.config.is_some() || !changeset.nodes.is_empty();
        changeset.cluster = self.cluster().clone();
        self.seen_config = self.shim.config().clone();
        Ok(changeset)
    }

    fn external_changeset(&mut self, current: &Arc<Config>) -> Option<Changeset> {
        if Arc::ptr_eq(self.shim.config(), &self.seen_config) {
            return None;
        }
        self.seen_config = self.shim.config().clone();
        let queues = in_tree_order(self.seen_config.queues.clone());
        let config = Arc::new(Config { queues, ..Config::clone(&self.seen_config) });
        let change = format!("Took the configuration from ConfigMap {}", self.shim.config_map()?);
        (config != *current).then(|| Changeset::of_config(self.cluster().clone(), config, change))
    }

    fn roll_back(&mut self, _: Option<&Cluster>) -> bool {
        false
    }

    fn publish(&self, source: SourceStatus, snapshots: &Snapshots) -> Snapshot {
        let status = self.shim.status();
        let source = SourceStatus {
            read_at: status.read_at.map(|at| at.0 / 1000),
            version: status.version,
            notes: status.notes,
            stale: status.watch_error.or(source.stale),
            ..source
        };
        let snapshot = Snapshot::new(self.shim.actual().clone(), source);
        // Until the first list is complete, the shim's cluster would look falsely empty.
        match snapshot.source.read_at {
            Some(_) => snapshots.publish(snapshot.clone()),
            None => snapshots.register_source(snapshot.source.clone()),
        }
        snapshot
    }

    fn resign(&mut self) {
        self.shim.resign();
    }
}
