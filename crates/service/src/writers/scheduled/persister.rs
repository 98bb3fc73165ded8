//! Stores what each turn changed, or takes the turn back.
//!
//! Invariant: a state is published only once it is in the store.

use std::sync::Arc;
use std::time::Duration;

use allot_core::{Cluster, Tick};

use super::state::{PendingWrites, WriterState};
use crate::admin::{AdminContext, FILES_DIGEST_KIND};
use crate::store::records::ClusterRows;
use crate::store::{Json, StoreError};

/// How soon a store that has failed is tried again, if no change asks for it sooner.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Persister {
    context: Arc<AdminContext>,
    /// `None` while the store has nothing of this cluster.
    stored: Option<Cluster>,
    /// Why the last turn was taken back, and when to try again.
    pub failure: Option<(StoreError, Tick)>,
}

impl Persister {
    pub fn new(context: Arc<AdminContext>, stored: Option<Cluster>) -> Self {
        Self { context, stored, failure: None }
    }

    /// Stores `state`. If that fails, `state` is again as it was last stored.
    pub fn save(&mut self, state: &mut WriterState, now: Tick) -> Result<(), StoreError> {
        let (pending, cluster) = (std::mem::take(&mut state.pending), state.cluster().clone());
        let outcome = self.write(&cluster, &pending);
        match (&outcome, &self.failure) {
            (Ok(()), None) | (Err(_), Some(_)) => {}
            (Ok(()), Some(_)) => tracing::warn!("the store takes changes again"),
            (Err(cause), None) => tracing::error!("changes are refused: the store fails: {cause}"),
        }
        self.failure = outcome.clone().err().map(|cause| (cause, now.after(RETRY_INTERVAL)));
        if let Some(cause) = outcome.as_ref().err().filter(|_| self.context.is_hosted) {
            self.context.published.store(Arc::new((cluster, state.current.clone())));
            state.pending = PendingWrites { failure: Some(cause.clone()), ..pending };
            return Ok(());
        }
        if outcome.is_ok() {
            self.context.published.store(Arc::new((cluster.clone(), state.current.clone())));
            self.stored = Some(cluster);
        } else if let Some(stored) = &self.stored {
            state.engine.rewind(stored.clone());
            state.current = self.context.published.load().1.clone();
        }
        outcome
    }

    /// The failure, if the store has nothing of the cluster because of it.
    pub fn unstored(&self) -> Option<StoreError> {
        self.failure.clone().filter(|_| self.stored.is_none()).map(|(cause, _)| cause)
    }

    fn write(&self, cluster: &Cluster, pending: &PendingWrites) -> Result<(), StoreError> {
        let AdminContext { store, name, is_hosted, .. } = &*self.context;
        // In memory, the cluster itself is the only copy that is needed.
        let keeps_work = store.is_durable() && !is_hosted;
        let delta = keeps_work.then(|| cluster.delta_since(self.stored.as_ref()));
        // An event's id is stored too, since a reader may ask for those after it.
        let latest_event = self.stored.as_ref().map(|stored| stored.marks().latest_event);
        let delta = delta.filter(|it| {
            !it.is_empty() || Some(it.marks.latest_event) != latest_event || self.failure.is_some()
        });
        if delta.is_none() && pending.is_empty() {
            return Ok(());
        }
        store.write(|db| {
            let rows = ClusterRows::find_or_insert(db, name)?;
            delta.iter().try_for_each(|delta| rows.save(delta))?;
            pending.versions.iter().try_for_each(|version| rows.add_version(version))?;
            pending.files_digest.iter().try_for_each(|files_digest| {
                rows.put_document(FILES_DIGEST_KIND, Json(files_digest))
            })?;
            pending.audit_entries.iter().try_for_each(|done| done.insert(db, name))
        })
    }
}
