//! The one service behind every change that an admin makes, from the console, the CLI or REST.
//!
//! Invariant: a preview and the change itself work out the same [`Draft`], on a copy that is dropped
//! if any edit fails. A draft that changes anything becomes exactly one version.

mod conflict;
mod draft;
mod files;
mod nodes;
mod partitions;
mod queues;
mod versions;

use std::sync::Arc;

use allot_core::{Cluster, explain};
use allot_model::admin::Batch;
use allot_model::query::Window;
use allot_model::report::{Applied, Difference, Preview, WhatIf};
use allot_model::spec::Config;
use arc_swap::ArcSwap;

pub(crate) use self::draft::{Draft, Revision};
pub use self::files::Reread;
pub(crate) use self::files::{SEED, Seed};
pub(crate) use self::queues::in_tree_order;
use crate::store::records::Rows;
use crate::{Act, Desk, Store, WriteError, trials};

/// A version of the configuration, as admins gave it: without the queues that are made on demand
/// and those that only drain.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edition {
    pub version: u64,
    pub config: Arc<Config>,
}

/// What edits are made with, beside the cluster itself.
pub(crate) struct Office {
    pub name: String,
    pub store: Store,
    pub reread: Option<Reread>,
    /// Whether Kubernetes runs the cluster. What admins set on nodes is then set on its Nodes.
    pub is_hosted: bool,
    /// The latest state that has been saved.
    pub published: ArcSwap<(Cluster, Edition)>,
}

impl Office {
    pub fn read<T>(
        &self,
        query: impl FnOnce(Rows) -> rusqlite::Result<T>,
    ) -> Result<T, WriteError> {
        self.store.read(|db| query(Rows::of(db, &self.name)?)).map_err(WriteError::Unread)
    }

    /// What `batch` makes of `cluster`.
    fn revise(
        &self,
        cluster: &Cluster,
        at: &Edition,
        batch: Batch,
    ) -> Result<Revision, WriteError> {
        let base = batch.base.or_else(|| batch.edits.iter().find_map(versions::base_in));
        let mut draft = Draft::new(self, cluster, at);
        draft.make_all(batch)?;
        let revision = draft.finish()?;
        base.map_or(Ok(()), |base| conflict::check(self, base, at, &revision))?;
        Ok(revision)
    }
}

impl Desk {
    /// The number of the version in force, and its configuration.
    pub fn settings(&self) -> (u64, Arc<Config>) {
        let edition = &self.office.published.load().1;
        (edition.version, edition.config.clone())
    }

    /// What `batch` would do. Each list is cut to `window`.
    pub async fn preview(&self, batch: Batch, window: Window) -> Result<Preview, WriteError> {
        let office = self.office.clone();
        let work = move || {
            let (cluster, edition) = &*office.published.load_full();
            let revision = office.revise(cluster, edition, batch)?;
            let moves_work = !revision.nodes.is_empty();
            let outcome = explain::compare(cluster, &revision.cluster, moves_work, window)?;
            let Revision { config, nodes, changes, notes, is_change, .. } = revision;
            let config = config.map(|config| versions::diff(&edition.config, &config));
            Ok(Preview {
                base: edition.version,
                changed: is_change,
                difference: Difference {
                    config: config.unwrap_or_default(),
                    node_count: nodes.len() as u64,
                    nodes: window.cut(nodes).collect(),
                },
                outcome: WhatIf { changes, notes: [notes, outcome.notes].concat(), ..outcome },
            })
        };
        trials::run(work).await.map_err(|_| WriteError::Busy)?
    }

    /// Makes `batch`, and answers once it is stored and published. The caller has checked the role.
    pub async fn edit(&self, act: &Act, batch: Batch) -> Result<Applied, WriteError> {
        let (office, act) = (self.office.clone(), act.clone());
        let change = self.apply_last(move |state| {
            let (cluster, comment) = (state.cluster().clone(), batch.comment.clone());
            let revision = office.revise(&cluster, &state.edition, batch)?;
            let revision = state.enact(revision)?;
            let (changed, changes, notes) =
                (revision.is_change, revision.changes.clone(), revision.notes.clone());
            state.adopt(revision, act.who.user.clone(), comment);
            let (version, durable) = (state.edition.version, office.store.is_durable());
            state.record(act, changes.join("; "), changed.then_some(version));
            Ok::<_, WriteError>(Applied { version, changed, changes, notes, durable })
        });
        Ok(change.await?.0)
    }
}
