//! Stores what each turn changed, or takes the turn back.
//!
//! Invariant: a state is published only once it is in the store.

use std::sync::Arc;
use std::time::Duration;

use allot_core::{Cluster, Tick};

use super::state::{Journal, State};
use crate::admin::{Office, SEED};
use crate::store::records::Rows;
use crate::store::{Json, StoreError};

/// How soon a store that has failed is tried again, if no change asks for it sooner.
const RETRY_STEP: Duration = Duration::from_secs(1);

pub(super) struct Keeper {
    office: Arc<Office>,
    /// `None` while the store has nothing of this cluster.
    stored: Option<Cluster>,
    /// Why the last turn was taken back, and when to try again.
    pub failure: Option<(StoreError, Tick)>,
}

impl Keeper {
    pub fn new(office: Arc<Office>, stored: Option<Cluster>) -> Self {
        Self { office, stored, failure: None }
    }

    /// Stores `state`. If that fails, `state` is again as it was last stored.
    pub fn keep(&mut self, state: &mut State, now: Tick) -> Result<(), StoreError> {
        let (journal, cluster) = (std::mem::take(&mut state.journal), state.cluster().clone());
        let outcome = self.write(&cluster, &journal);
        match (&outcome, &self.failure) {
            (Ok(()), None) | (Err(_), Some(_)) => {}
            (Ok(()), Some(_)) => tracing::warn!("the store takes changes again"),
            (Err(cause), None) => tracing::error!("changes are refused: the store fails: {cause}"),
        }
        self.failure = outcome.clone().err().map(|cause| (cause, now.after(RETRY_STEP)));
        if let Some(cause) = outcome.as_ref().err().filter(|_| self.office.is_hosted) {
            self.office.published.store(Arc::new((cluster, state.edition.clone())));
            state.journal = Journal { failure: Some(cause.clone()), ..journal };
            return Ok(());
        }
        if outcome.is_ok() {
            self.office.published.store(Arc::new((cluster.clone(), state.edition.clone())));
            self.stored = Some(cluster);
        } else if let Some(stored) = &self.stored {
            state.engine.rewind(stored.clone());
            state.edition = self.office.published.load().1.clone();
        }
        outcome
    }

    /// The failure, if the store has nothing of the cluster because of it.
    pub fn unstored(&self) -> Option<StoreError> {
        self.failure.clone().filter(|_| self.stored.is_none()).map(|(cause, _)| cause)
    }

    fn write(&self, cluster: &Cluster, journal: &Journal) -> Result<(), StoreError> {
        let Office { store, name, is_hosted, .. } = &*self.office;
        // In memory, the cluster itself is the only copy that is needed.
        let keeps_work = store.is_durable() && !is_hosted;
        let delta = keeps_work.then(|| cluster.delta_since(self.stored.as_ref()));
        // An event's id is stored too, since a reader may ask for those after it.
        let latest_event = self.stored.as_ref().map(|stored| stored.marks().latest_event);
        let delta = delta.filter(|it| {
            !it.is_empty() || Some(it.marks.latest_event) != latest_event || self.failure.is_some()
        });
        if delta.is_none() && journal.is_empty() {
            return Ok(());
        }
        store.write(|db| {
            let rows = Rows::enter(db, name)?;
            delta.iter().try_for_each(|delta| rows.save(delta))?;
            journal.versions.iter().try_for_each(|version| rows.add_version(version))?;
            journal.seed.iter().try_for_each(|seed| rows.put_document(SEED, Json(seed)))?;
            journal.acts.iter().try_for_each(|done| done.insert(db, name))
        })
    }
}
