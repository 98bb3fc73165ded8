//! Admins' changes to labels, partitions and queues, whether from the console, the CLI or REST.
//!
//! A preview and a real edit build the same [`StagedEdits`], on a copy of the cluster that is
//! dropped if any edit fails. A batch that changes anything becomes exactly one version.

mod conflict;
mod files;
mod nodes;
mod partitions;
mod queues;
mod staging;
mod versions;

use std::sync::Arc;

use allot_core::{Cluster, explain};
use allot_model::admin::Batch;
use allot_model::query::Paging;
use allot_model::report::{Applied, Preview, VersionDiff, WhatIf};
use allot_model::spec::Config;
use arc_swap::ArcSwap;

pub use self::files::ReloadFiles;
pub(crate) use self::files::{FILES_DIGEST_KIND, FilesDigest};
use self::nodes::NodesByHost;
pub(crate) use self::queues::in_tree_order;
pub(crate) use self::staging::{Changeset, StagedEdits, abridge, list_some};
use crate::store::records::ClusterRows;
use crate::writers::scheduled::{Capabilities, WriterState};
use crate::{AuthorizedAction, Store, WriteError, WriteResult, WriterHandle, trials};

/// A version of the configuration as admins wrote it: without the queues that were created on
/// demand, or that were removed and are still draining.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConfigVersion {
    pub version: u64,
    pub config: Arc<Config>,
}

/// What edits need beside the cluster. The writer's thread and previews share it.
pub(crate) struct AdminContext {
    pub name: String,
    pub store: Store,
    pub reload_files: Option<ReloadFiles>,
    pub capabilities: Capabilities,
    /// The latest published state, which previews start from.
    pub published: ArcSwap<(Cluster, ConfigVersion)>,
}

impl AdminContext {
    pub fn read<T>(&self, load: impl FnOnce(ClusterRows) -> rusqlite::Result<T>) -> WriteResult<T> {
        self.store.read(|db| load(ClusterRows::of(db, &self.name)?)).map_err(WriteError::Unread)
    }

    /// Applies `batch` to a copy of `cluster`, and checks it against the versions since its base.
    fn stage(&self, cluster: &Cluster, at: &ConfigVersion, batch: Batch) -> WriteResult<Changeset> {
        let base = batch.base.or_else(|| batch.edits.iter().find_map(versions::base_version_in));
        let mut staged = StagedEdits::new(self, cluster, at);
        staged.apply_batch(batch)?;
        let changeset = staged.finish()?;
        base.map_or(Ok(()), |base| conflict::check(self, base, at, &changeset))?;
        Ok(changeset)
    }
}

impl WriterHandle {
    /// The number of the version in force, and its configuration.
    pub fn settings(&self) -> (u64, Arc<Config>) {
        let current = &self.context.published.load().1;
        (current.version, current.config.clone())
    }

    /// What `batch` would do. Each list is cut to `paging`.
    pub async fn preview(&self, batch: Batch, paging: Paging) -> WriteResult<Preview> {
        let context = self.context.clone();
        let work = move || {
            let (cluster, current) = &*context.published.load_full();
            let changeset = context.stage(cluster, current, batch)?;
            let moves_work = !changeset.nodes.is_empty();
            let outcome = explain::compare(cluster, &changeset.cluster, moves_work, paging)?;
            let Changeset { config, nodes, changes, notes, is_change, .. } = changeset;
            let config = config.map(|config| versions::diff(&current.config, &config));
            Ok(Preview {
                base: current.version,
                changed: is_change,
                difference: VersionDiff {
                    config: config.unwrap_or_default(),
                    node_count: nodes.len() as u64,
                    nodes: paging.cut(nodes).collect(),
                },
                outcome: WhatIf { changes, notes: [notes, outcome.notes].concat(), ..outcome },
            })
        };
        trials::run(work).await.map_err(|_| WriteError::Busy)?
    }

    /// Applies `batch`, and returns once it is saved and published. The caller checks the role.
    pub async fn edit(&self, authorized: &AuthorizedAction, batch: Batch) -> WriteResult<Applied> {
        let (context, authorized) = (self.context.clone(), authorized.clone());
        let change = move |state: &mut WriterState| {
            let (cluster, comment) = (state.cluster().clone(), batch.comment.clone());
            let changeset = context.stage(&cluster, &state.current, batch)?;
            let changeset = state.apply_changeset(changeset)?;
            let (changed, changes, notes) =
                (changeset.is_change, changeset.changes.clone(), changeset.notes.clone());
            state.commit(changeset, authorized.who.user.clone(), comment);
            let (version, durable) = (state.current.version, context.store.is_durable());
            state.record(authorized, changes.join("; "), changed.then_some(version));
            Ok(Applied { version, changed, changes, notes, durable })
        };
        // The edit ends its batch, since the next edit reads this version from the store.
        Ok(self.send(change, true).await?.0)
    }
}
