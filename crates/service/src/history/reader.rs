//! The two history queries, for pages and REST alike: a chart, and resource-hours.
//!
//! Neither needs a snapshot, so a cluster whose source is down still shows its history.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError};

use allot_core::{Cluster, query};
use allot_model::query::{NodeFilter, Paging, QueryError};
use allot_model::report::{Period, UsageHistory, UsagePartKind, UsageReport};
use allot_model::{LabelKey, Params, ResourceName, format};

use super::{
    ChartBuilder, Frame, FrameContents, FrameHeader, FrameSlice, GroupBy, HistoryError,
    HistoryQuery, HistoryReader, HoursBuilder, ReadPlan, archive,
};
use crate::{NoSnapshot, Snapshot};

/// A period that ends now is cut at the latest sample, if that is at most this many seconds old.
/// The time since then is not a gap, since the next sample will cover it.
const MAX_SAMPLE_LAG: u64 = 30;
const DEFAULT_PARTS: usize = 10;
const MAX_PARTS: usize = 100;
const MAX_CACHED_CHARTS: usize = 32;

/// Recent charts, by cluster, parameters and end time. Pages poll more often than charts change.
pub(super) type ChartCache = VecDeque<((String, Params, u64), Arc<UsageHistory>)>;

/// The cluster that a query is about, with all its frames, oldest first.
struct ClusterFrames<'a> {
    reader: &'a HistoryReader,
    cluster: QueriedCluster,
    saved: Vec<FrameHeader>,
    unsaved: &'a [Frame],
}

struct QueriedCluster {
    name: String,
    snapshot: Option<Arc<Snapshot>>,
}

/// What the frames of a period contained, for the notes under a report.
#[derive(Default)]
struct ScanSummary {
    contents: FrameContents,
    seconds: u64,
    has_record: bool,
    has_unknown: bool,
    has_other: bool,
}

impl HistoryReader {
    /// The use of one resource over time. `params` are those of `GET /api/v1/history`.
    pub fn chart(&self, params: &Params) -> Result<Arc<UsageHistory>, HistoryError> {
        let (subject, query) = (self.subject(params)?, HistoryQuery::read(params, None)?);
        let most = params.read("limit")?.unwrap_or(DEFAULT_PARTS).min(MAX_PARTS);
        self.with_frames(subject, |frames| {
            let (from, to) = query.period(frames.present())?;
            let key = (frames.cluster.name.clone(), params.clone(), to);
            let charts = || self.history.0.charts.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some((_, known)) = charts().iter().find(|(asked, _)| *asked == key) {
                return Ok(known.clone());
            }
            let mut chart = ChartBuilder::new(&query, to - from);
            let wanted = Some(&query.resource);
            let period = frames.scan(&query, wanted, |slice| chart.add(slice))?;
            let chart = Arc::new(chart.finish(period, most));
            let mut charts = charts();
            charts.push_front((key, chart.clone()));
            charts.truncate(MAX_CACHED_CHARTS);
            Ok(chart)
        })
    }

    /// Resource-hours. `params` are those of `GET /api/v1/usage`; `paging` gives the page.
    pub fn hours(&self, params: &Params, paging: Paging) -> Result<UsageReport, HistoryError> {
        let (subject, query) =
            (self.subject(params)?, HistoryQuery::read(params, Some(GroupBy::Queue))?);
        let mut hours = HoursBuilder::default();
        let period = self
            .with_frames(subject, |frames| frames.scan(&query, None, |slice| hours.add(slice)))?;
        Ok(hours.finish(&query, period, paging))
    }

    /// For how many seconds the cluster that `params` name has had a history, gaps included.
    pub fn age(&self, params: &Params) -> Result<u64, HistoryError> {
        self.with_frames(self.subject(params)?, |frames| {
            let first = frames.headers().map(|header| header.from).min();
            Ok(first.map_or(0, |first| self.now.saturating_sub(first)))
        })
    }

    fn subject(&self, params: &Params) -> Result<QueriedCluster, QueryError> {
        let asked = params.get("cluster");
        let (name, snapshot) = match self.snapshots.find(asked) {
            Ok(found) => (found.source.name.clone(), Some(found)),
            Err(NoSnapshot::Unread(source)) => (asked.map_or(source.name, Into::into), None),
            Err(NoSnapshot::Unknown(error)) => return Err(error),
        };
        Ok(QueriedCluster { name, snapshot })
    }

    fn with_frames<T>(
        &self,
        cluster: QueriedCluster,
        read: impl FnOnce(&ClusterFrames) -> Result<T, HistoryError>,
    ) -> Result<T, HistoryError> {
        let shared = &self.history.0;
        let unsaved = shared.unsaved.read().unwrap_or_else(PoisonError::into_inner);
        let saved = shared.store.read(|db| archive::headers(db, &cluster.name))?;
        let unsaved = unsaved.frames.get(&cluster.name).map_or(&[][..], Vec::as_slice);
        read(&ClusterFrames { reader: self, cluster, saved, unsaved })
    }
}

impl ClusterFrames<'_> {
    fn headers(&self) -> impl Iterator<Item = &FrameHeader> {
        self.saved.iter().chain(self.unsaved.iter().map(|frame| &frame.header))
    }

    fn present(&self) -> u64 {
        let (latest, now) = (self.headers().map(|header| header.to).max(), self.reader.now);
        latest.filter(|&latest| latest.abs_diff(now) <= MAX_SAMPLE_LAG).unwrap_or(now)
    }

    /// Calls `take` with each frame's slice, oldest first. With `wanted`, frames that did not
    /// record that resource are skipped.
    fn scan(
        &self,
        query: &HistoryQuery,
        wanted: Option<&ResourceName>,
        mut take: impl FnMut(FrameSlice),
    ) -> Result<Period, HistoryError> {
        let (subject, store) = (&self.cluster, &self.reader.history.0.store);
        let asked = query.period(self.present())?;
        let is_within = |header: &FrameHeader| header.from < asked.1 && header.to > asked.0;
        let (plan, mut summary) = (ReadPlan::of(query), ScanSummary::default());
        let (mut from, mut to) = asked;
        let mut visit = |frame: &Frame| {
            from = from.min(frame.header.from);
            to = to.max(frame.header.to);
            summary.contents.merge(&frame.header.contents);
            let recorded = &frame.header.contents.resources;
            if wanted.is_none_or(|resource| recorded.contains(resource))
                && let Some(slice) = plan.slice(frame)
            {
                summary.add(&slice);
                take(slice);
            }
        };
        let key_ranges = plan.key_ranges();
        store.read(|db| {
            for header in self.saved.iter().filter(|header| is_within(header)) {
                visit(&archive::load(db, &subject.name, header.clone(), &key_ranges)?);
            }
            Ok(())
        })?;
        self.unsaved.iter().filter(|frame| is_within(&frame.header)).for_each(visit);

        if let Some(snapshot) = &subject.snapshot
            && !summary.has_record
        {
            check_names(&snapshot.cluster, query, &summary.contents.labels)?;
        }
        let durable = store.is_durable();
        let notes = summary.notes(subject, query, wanted, durable);
        let FrameContents { mut resources, labels, .. } = summary.contents;
        resources.sort_by_key(ResourceName::prominence);
        let observed_seconds = summary.seconds;
        Ok(Period { from, to, observed_seconds, durable, resources, labels, notes })
    }
}

/// Refuses a name that is in neither the history nor the cluster: it is a typo, and not idle.
fn check_names(
    cluster: &Cluster,
    query: &HistoryQuery,
    recorded: &[LabelKey],
) -> Result<(), QueryError> {
    let partition = query.partition.as_ref();
    query::partition(cluster, partition)?;
    if let Some(path) = &query.queue {
        query::queue(cluster, path, partition)?;
    }
    let Some(key) = &query.label else { return Ok(()) };
    if query.value.is_none() && recorded.contains(key) {
        return Ok(());
    }
    query::label_groups(cluster, key, &NodeFilter::default(), Paging::first(0))?;
    let has =
        |value| query::label_value_usage(cluster, key).iter().any(|load| load.value == Some(value));
    match query.value.as_deref() {
        Some(value) if !has(value) => Err(QueryError::unknown("label", &format!("{key}={value}"))),
        _ => Ok(()),
    }
}

impl ScanSummary {
    fn add(&mut self, slice: &FrameSlice) {
        let has = |kind| slice.parts.iter().any(|(part, _)| part.kind == kind);
        self.seconds = self.seconds.saturating_add(slice.seconds);
        self.has_record |= slice.whole.seconds > 0;
        self.has_unknown |= has(UsagePartKind::Unknown);
        self.has_other |= has(UsagePartKind::Other);
    }

    fn notes(
        &self,
        subject: &QueriedCluster,
        query: &HistoryQuery,
        wanted: Option<&ResourceName>,
        durable: bool,
    ) -> Vec<String> {
        let FrameContents { resources, labels, .. } = &self.contents;
        let mut notes = Vec::new();
        if !resources.is_empty() {
            if let Some(key) = query.label.as_ref().filter(|key| !labels.contains(key)) {
                let command = format!("allot serve --history-label {key}");
                notes.push(format!("This label was not recorded. `{command}` records it."));
            } else if let Some(resource) = wanted.filter(|name| !resources.contains(name)) {
                let noun = format::resource_noun(resource);
                notes.push(format!("No {noun} was recorded in this period."));
            } else if self.seconds == 0 {
                notes.push("This was not kept by name: it is one of too many, or its source hides its use.".into());
            }
        }
        let is_static = subject.snapshot.as_ref().is_some_and(|snapshot| !snapshot.source.live);
        let files =
            "Files do not change: this is their one state, for as long as they were served.";
        let sentences = [
            (self.has_unknown, "Unknown is use of which the source does not say whose it is."),
            (self.has_other, "Other includes what was too small to be kept by name."),
            (is_static, files),
            (!durable, "This server has no --data, so its history is lost when it stops."),
        ];
        notes
            .extend(sentences.iter().filter(|(applies, _)| *applies).map(|&(_, note)| note.into()));
        notes
    }
}
