//! The state that a writer's thread owns, which is all that a change can touch.

use allot_core::Cluster;
use allot_model::report::VersionRow;

use super::backend::Backend;
use crate::admin::{Changeset, ConfigVersion, FilesDigest};
use crate::audit::{AuditEntry, AuthorizedAction, Category};
use crate::store::versions::NewVersion;
use crate::{StoreError, WriteError, WriteResult};

pub(crate) struct WriterState {
    pub(super) backend: Box<dyn Backend>,
    pub current: ConfigVersion,
    pub(super) pending: PendingWrites,
}

/// What is saved with the cluster, in the same transaction, at the end of a batch.
#[derive(Default)]
pub(super) struct PendingWrites {
    pub versions: Vec<NewVersion>,
    pub files_digest: Option<FilesDigest>,
    pub audit_entries: Vec<AuditEntry>,
    /// Set if these are left from an earlier batch, which could be neither saved nor undone.
    pub failure: Option<StoreError>,
}

impl PendingWrites {
    pub fn is_empty(&self) -> bool {
        self.versions.is_empty() && self.files_digest.is_none() && self.audit_entries.is_empty()
    }
}

impl WriterState {
    pub(super) fn new(backend: impl Backend + 'static, current: ConfigVersion) -> Self {
        Self { backend: Box::new(backend), current, pending: PendingWrites::default() }
    }

    pub fn cluster(&mut self) -> &mut Cluster {
        self.backend.cluster_mut()
    }

    /// Has the backend carry out an admin's changeset, unless an earlier one is still unsaved.
    pub fn apply_changeset(&mut self, changeset: Changeset) -> WriteResult<Changeset> {
        match &self.pending.failure {
            Some(cause) => Err(WriteError::Unsaved(cause.clone())),
            None => self.backend.apply_changeset(changeset),
        }
    }

    /// Puts a changeset in force, as the next version if it changes anything. `user` is empty for
    /// a changeset that comes from the server's files or a ConfigMap.
    pub fn commit(&mut self, changeset: Changeset, user: String, comment: String) {
        let Changeset { cluster, config, nodes, files_digest, changes, is_change, .. } = changeset;
        self.pending.files_digest = files_digest;
        if is_change {
            let (version, at) = (self.current.version + 1, cluster.now().unwrap_or_default().0);
            let in_force = config.clone().unwrap_or_else(|| self.current.config.clone());
            *self.cluster() = cluster;
            self.current = ConfigVersion { version, config: in_force };
            let row = VersionRow { version, at, user, changes, comment };
            self.pending.versions.push(NewVersion { row, config, nodes });
        }
    }

    /// Adds an audit entry for a change, with the version that it made, if any.
    pub fn record(&mut self, authorized: AuthorizedAction, detail: String, version: Option<u64>) {
        let (category, detail) = match version {
            Some(number) => (Category::Admin, format!("Version {number}: {detail}")),
            None => (Category::Routine, detail),
        };
        self.pending.audit_entries.push(AuditEntry::done(category, &authorized, &detail));
    }
}
