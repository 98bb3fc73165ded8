//! The usage history of every cluster, whatever its source.
//!
//! A frame holds one cluster's usage over one interval, as a record for each queue, partition, user
//! and label value. The [`Sampler`] adds to the frame of the current minute. Finished frames go to
//! the store, where they are merged into wider ones as they age.
//!
//! Invariant: each observed second is in exactly one frame, and time that is in none is a gap.

mod archive;
mod chart;
mod codec;
mod demo_past;
mod frame;
mod hours;
mod query;
mod reader;
mod record;
mod sample;
mod sampler;
mod slice;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use allot_model::format::printable;
use allot_model::query::QueryError;

use self::archive::{KeyRange, MINUTE};
use self::chart::ChartBuilder;
pub use self::demo_past::{DemoPast, DemoPastOptions};
use self::frame::{Frame, FrameContents, FrameHeader, RecordKey, RecordKind};
use self::hours::HoursBuilder;
pub use self::query::GroupBy;
use self::query::HistoryQuery;
use self::reader::ChartCache;
use self::record::{ResourceUsage, UsageRecord};
use self::sample::group_of;
pub use self::sampler::{Sampler, SamplerOptions};
use self::slice::{FrameSlice, ReadPlan};
use crate::{Snapshots, Store, StoreError};

#[derive(Clone, Debug, thiserror::Error)]
pub enum HistoryError {
    #[error(transparent)]
    Query(#[from] QueryError),
    #[error("cannot read the history: {0}")]
    Store(#[from] StoreError),
}

/// The saved and unsaved frames of all clusters; clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct HistoryStore(Arc<HistoryInner>);

#[derive(Debug, Default)]
struct HistoryInner {
    store: Store,
    /// Readers hold this lock while they read the store, so they see each frame exactly once.
    unsaved: RwLock<UnsavedFrames>,
    charts: Mutex<ChartCache>,
}

#[derive(Debug, Default)]
struct UnsavedFrames {
    /// Each cluster's frames, oldest first.
    frames: BTreeMap<String, Vec<Frame>>,
    /// Whether the last attempt to save failed, so that a full disk is logged once.
    is_failing: bool,
}

impl HistoryStore {
    /// Uses `store` if it is durable, else a separate in-memory one: an in-memory store has a
    /// single connection, on which a long query would block the scheduler.
    pub(crate) fn new(store: &Store) -> Self {
        let store = if store.is_durable() { store.clone() } else { Store::default() };
        Self(Arc::new(HistoryInner { store, ..HistoryInner::default() }))
    }

    /// Counts `sample` for the time from `from` to `to`.
    fn observe(&self, cluster: &str, sample: &Frame, mut from: u64, to: u64) {
        let mut unsaved = self.0.unsaved.write().unwrap_or_else(PoisonError::into_inner);
        let frames = unsaved.frames.entry(cluster.into()).or_default();
        while from < to {
            let minute = Frame::around(from, MINUTE);
            let end = to.min(minute.header.start + MINUTE);
            if frames.last().is_none_or(|last| last.header.start != minute.header.start) {
                frames.push(minute);
            }
            frames.last_mut().into_iter().for_each(|frame| frame.observe(sample, from, end));
            from = end;
        }
        self.clear_chart_cache();
    }

    /// Saves the minutes that are over by `now`, and downsamples old frames. With `None` it saves
    /// every minute, and downsamples nothing. A frame that cannot be saved becomes a gap.
    fn save(&self, now: Option<u64>) {
        let mut unsaved = self.0.unsaved.write().unwrap_or_else(PoisonError::into_inner);
        let UnsavedFrames { frames, is_failing } = &mut *unsaved;
        for (cluster, frames) in frames {
            let is_over = |frame: &Frame| now.is_none_or(|now| frame.header.start + MINUTE <= now);
            let over = frames.partition_point(is_over);
            if over == 0 {
                continue;
            }
            let store = &self.0.store;
            let save = |frame| archive::save_frame(store, cluster, frame);
            let downsample =
                |()| now.map_or(Ok(()), |now| archive::downsample(store, cluster, now));
            let saved = frames.drain(..over).try_for_each(save).and_then(downsample);
            if let Err(cause) = &saved
                && !*is_failing
            {
                let cluster = printable(cluster);
                tracing::warn!("cannot save the history of cluster {cluster}: {cause}");
            }
            *is_failing = saved.is_err();
            self.clear_chart_cache();
        }
    }

    fn clear_chart_cache(&self) {
        self.0.charts.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// Queries the history of every cluster, as of one moment. Its methods block.
#[derive(Clone, Debug)]
pub struct HistoryReader {
    history: HistoryStore,
    snapshots: Snapshots,
    now: u64,
}

impl HistoryReader {
    pub(crate) fn new(history: &HistoryStore, snapshots: &Snapshots, now: u64) -> Self {
        Self { history: history.clone(), snapshots: snapshots.clone(), now }
    }
}
