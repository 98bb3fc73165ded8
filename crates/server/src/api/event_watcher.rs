//! Watches one cluster's event log across snapshots, for streams and long polls.
//!
//! Each matching event is returned once and in order, or `missed` says that some may have been
//! lost. None is returned once the caller's credentials have expired or been revoked.

use std::time::Duration;

use allot_core::{Cluster, query};
use allot_model::query::{EventFilter, Paging, QueryError};
use allot_model::report::Event;
use allot_service::Subscription;
use tokio::time::{Instant, sleep, timeout_at};

use super::ApiState;
use crate::{AccessDenied, Caller, Problem};

const MAX_EVENTS_PER_BATCH: usize = 1000;
/// The least time between two reads, so that watchers stay cheap however often a writer publishes.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct EventWatcher {
    api: ApiState,
    caller: Caller,
    cluster: String,
    /// Its `after` is the cursor. Without one, watching starts from the latest event.
    filter: EventFilter,
    subscription: Subscription,
}

pub(super) struct EventBatch {
    pub events: Vec<Event>,
    /// The id of the last event that was examined, matching or not.
    pub cursor: u64,
    pub missed: bool,
}

impl EventWatcher {
    pub fn new(api: ApiState, caller: Caller, cluster: String, filter: EventFilter) -> Self {
        let subscription = api.writers.snapshots().subscribe();
        Self { api, caller, cluster, filter, subscription }
    }

    /// Whether the server is stopping, after which [`Self::next`] no longer waits.
    pub fn is_closed(&self) -> bool {
        self.subscription.is_closed()
    }

    /// Waits up to `wait` for the next events, and returns them with the state that has them.
    pub async fn next(&mut self, wait: Duration) -> Result<(EventBatch, Cluster), Problem> {
        let deadline = Instant::now() + wait;
        loop {
            let (name, filter) = (self.cluster.clone(), self.filter.clone());
            let read_events = self.api.query_pool.read(move |snapshots| {
                let cluster = snapshots.find(Some(&name))?.cluster.clone();
                Ok((read_events(&cluster, filter)?, cluster))
            });
            let (batch, cluster) = read_events.await?;
            if !self.api.access.is_still_authenticated(&self.caller) {
                return Err(AccessDenied::WrongToken.into());
            }
            self.filter.after = Some(batch.cursor);
            let is_over = self.is_closed() || Instant::now() >= deadline;
            if is_over || batch.missed || !batch.events.is_empty() {
                return Ok((batch, cluster));
            }
            // Holding an old state while waiting would keep its memory alive.
            drop(cluster);
            sleep(MIN_POLL_INTERVAL).await;
            timeout_at(deadline, self.subscription.next()).await.ok();
        }
    }
}

fn read_events(cluster: &Cluster, filter: EventFilter) -> Result<EventBatch, QueryError> {
    let limit = filter.after.map_or(0, |_| MAX_EVENTS_PER_BATCH);
    let list = query::events(cluster, &filter, Paging::first(limit))?;
    let is_cut = list.total > list.items.len() as u64;
    let cursor = match list.items.last() {
        Some(last) if is_cut => last.id,
        _ => list.latest,
    };
    Ok(EventBatch { events: list.items, cursor, missed: list.missed })
}
