//! All that a writer's thread owns, which is all that a change can touch.
//!
//! Invariant: what is kept of ended applications is bounded, however long the server runs.

use std::sync::Arc;

use allot_core::Cluster;
use allot_model::QueuePath;
use allot_model::report::VersionRow;
use allot_model::spec::Config;

use super::Engine;
use crate::StoreError;
use crate::admin::{ConfigVersion, FilesDigest, Revision};
use crate::audit::{Act, AuditEntry, Category};
use crate::store::versions::NewVersion;

/// How many applications stay listed after they end.
const MAX_ENDED_APPS: usize = 10_000;

pub(crate) struct WriterState {
    pub(super) engine: Box<dyn Engine>,
    pub current: ConfigVersion,
    pub(super) pending: PendingWrites,
    /// The shim's configuration as of the latest version, if there is a shim.
    pub(super) shim_config: Arc<Config>,
}

/// What a turn has to store beside the cluster itself.
#[derive(Default)]
pub(super) struct PendingWrites {
    pub versions: Vec<NewVersion>,
    pub files_digest: Option<FilesDigest>,
    pub audit_entries: Vec<AuditEntry>,
    /// Why all that is still to be stored, though it has been made in Kubernetes.
    pub failure: Option<StoreError>,
}

impl PendingWrites {
    pub fn is_empty(&self) -> bool {
        self.versions.is_empty() && self.files_digest.is_none() && self.audit_entries.is_empty()
    }
}

impl WriterState {
    pub(super) fn new(mut engine: Box<dyn Engine>, current: ConfigVersion) -> Self {
        let shim_config = engine.shim().map(|shim| shim.config().clone()).unwrap_or_default();
        Self { engine, current, pending: PendingWrites::default(), shim_config }
    }

    pub fn cluster(&mut self) -> &mut Cluster {
        self.engine.cluster_mut()
    }

    /// Puts a revision in force, as the next version if it changes anything.
    pub fn commit(&mut self, revision: Revision, user: String, comment: String) {
        let Revision { cluster, config, nodes, files_digest, changes, is_change, .. } = revision;
        self.pending.files_digest = files_digest;
        if is_change {
            let (version, at) = (self.current.version + 1, cluster.now().unwrap_or_default().0);
            let in_force = config.clone().unwrap_or_else(|| self.current.config.clone());
            (*self.cluster(), self.current) =
                (cluster, ConfigVersion { version, config: in_force });
            let row = VersionRow { version, at, user, changes, comment };
            self.pending.versions.push(NewVersion { row, config, nodes });
        }
    }

    /// Enters a change in the audit log, with what it did and the version that it made.
    pub fn record(&mut self, authorized: Act, detail: String, version: Option<u64>) {
        self.pending.audit_entries.push(match version {
            Some(number) => AuditEntry::done(
                Category::Admin,
                &authorized,
                &format!("Version {number}: {detail}"),
            ),
            None => AuditEntry::done(Category::Routine, &authorized, &detail),
        });
    }

    /// Forgets the oldest of the ended applications.
    pub(super) fn sweep(&mut self) {
        self.cluster().forget_ended(MAX_ENDED_APPS);
    }

    /// Lets go of the queues that were removed and have now drained.
    pub(super) fn retire_queues(&mut self) {
        // The shim's go with their last applications.
        if self.engine.shim().is_some() {
            return;
        }
        let config = self.current.config.clone();
        let is_removed = |path: &QueuePath| !config.queues.iter().any(|queue| queue.path == *path);
        if self.engine.cluster().drained_queues().any(is_removed) {
            // This configuration is in force already, so it has no fault.
            self.cluster().set_config(&config).ok();
        }
    }
}
