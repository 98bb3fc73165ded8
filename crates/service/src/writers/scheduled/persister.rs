//! Saves what each batch and its round changed, or rolls them back if the store fails.
//!
//! Invariant: a state is published only once it is saved, unless the backend cannot roll back.

use std::sync::Arc;
use std::time::Duration;

use allot_core::{Cluster, ClusterTime};

use super::state::{PendingWrites, WriterState};
use crate::admin::{AdminContext, FILES_DIGEST_KIND};
use crate::store::{ClusterRows, Json, StoreError};

/// How soon a failed store is tried again, if no change arrives sooner.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Persister {
    context: Arc<AdminContext>,
    /// The last saved state; `None` while the store has nothing of this cluster.
    pub stored: Option<Cluster>,
    /// Why the last save failed, if it did.
    pub failure: Option<StoreError>,
    /// Set after a rollback. No round runs on a timer before then, since it would be undone too.
    pub retry_at: Option<ClusterTime>,
}

impl Persister {
    pub fn new(context: Arc<AdminContext>, stored: Option<Cluster>) -> Self {
        Self { context, stored, failure: None, retry_at: None }
    }

    /// Saves `state`. An error means that `state` has been rolled back to its last saved value.
    pub fn save(&mut self, state: &mut WriterState, now: ClusterTime) -> Result<(), StoreError> {
        let (pending, cluster) = (std::mem::take(&mut state.pending), state.cluster().clone());
        let failure = self.write(&cluster, &pending).err();
        match (&self.failure, &failure) {
            (Some(_), None) => tracing::warn!("the store takes changes again"),
            (None, Some(cause)) => tracing::error!("changes are refused: the store fails: {cause}"),
            _ => {}
        }
        self.failure = failure.clone();
        self.retry_at = None;
        match failure {
            None => self.stored = Some(cluster.clone()),
            Some(cause) if state.backend.roll_back(self.stored.as_ref()) => {
                state.current = self.context.published.load().1.clone();
                self.retry_at = Some(now.after(RETRY_INTERVAL));
                return Err(cause);
            }
            failure => state.pending = PendingWrites { failure, ..pending },
        }
        self.context.published.store(Arc::new((cluster, state.current.clone())));
        Ok(())
    }

    fn write(&self, cluster: &Cluster, pending: &PendingWrites) -> Result<(), StoreError> {
        let AdminContext { store, name, capabilities, .. } = &*self.context;
        // An in-memory store would only hold a second copy of the cluster.
        let saves_work = store.is_durable() && capabilities.owns_work;
        let delta = saves_work.then(|| cluster.delta_since(self.stored.as_ref()));
        // A new event alone is worth a write: its id is a client's cursor, so must not be reused.
        let latest_event = self.stored.as_ref().map(|stored| stored.counters().latest_event);
        let delta = delta.filter(|delta| {
            let has_new_event = Some(delta.counters.latest_event) != latest_event;
            !delta.is_empty() || has_new_event || self.failure.is_some()
        });
        if delta.is_none() && pending.is_empty() {
            return Ok(());
        }
        store.write(|db| {
            let rows = ClusterRows::find_or_insert(db, name)?;
            delta.iter().try_for_each(|delta| rows.save(delta))?;
            pending.versions.iter().try_for_each(|version| rows.add_version(version))?;
            if let Some(digest) = &pending.files_digest {
                rows.put_document(FILES_DIGEST_KIND, Json(digest))?;
            }
            pending.audit_entries.iter().try_for_each(|entry| entry.insert(db, name))
        })
    }
}
