//! The two questions that the history answers, for pages and the API alike.
//!
//! A cluster that cannot be read just now still has a past, so neither needs a snapshot.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError};

use allot_core::query;
use allot_model::query::{NodeFilter, QueryError, Window};
use allot_model::report::{Period, UsageHistory, UsagePartKind, UsageReport};
use allot_model::{Params, ResourceName, format};

use super::chart::Chart;
use super::frame::{Contents, Frame, Head};
use super::hours::Hours;
use super::question::{GroupBy, Question};
use super::slice::{Plan, Slice};
use super::{HistoryError, Past, archive};
use crate::{Absent, Snapshot};

/// A period that ends now ends at the latest sample, if that is at most this many seconds old. The
/// time since then is no gap: the next sample will stand for it.
const LAG: u64 = 30;
const USUAL_PARTS: usize = 10;
const MOST_PARTS: usize = 100;
const MOST_REMEMBERED: usize = 32;

/// The latest charts, by cluster, parameters and end. Pages ask far more often than they change.
pub(super) type Remembered = VecDeque<((String, Params, u64), Arc<UsageHistory>)>;

/// The cluster that a question is about.
struct Subject {
    name: String,
    snapshot: Option<Arc<Snapshot>>,
}

/// What a pass over a period has met.
#[derive(Default)]
struct Survey {
    contents: Contents,
    seconds: u64,
    has_line: bool,
    has_unknown: bool,
    has_other: bool,
}

impl Past {
    /// The use of one resource over time. `params` are those of `GET /api/v1/history`.
    pub fn chart(&self, params: &Params) -> Result<Arc<UsageHistory>, HistoryError> {
        let (subject, question) = (self.subject(params)?, Question::read(params, None)?);
        let most = params.read("limit")?.unwrap_or(USUAL_PARTS).min(MOST_PARTS);
        self.with_frames(&subject, |frames| {
            let (from, to) = question.period(self.present(frames))?;
            let key = (subject.name.clone(), params.clone(), to);
            let charts = || self.history.0.charts.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some((_, known)) = charts().iter().find(|(asked, _)| *asked == key) {
                return Ok(known.clone());
            }
            let mut chart = Chart::new(&question, to - from);
            let wanted = Some(&question.resource);
            let period = self.scan(&subject, &question, frames, wanted, |it| chart.add(it))?;
            let chart = Arc::new(chart.finish(period, most));
            let mut charts = charts();
            charts.push_front((key, chart.clone()));
            charts.truncate(MOST_REMEMBERED);
            Ok(chart)
        })
    }

    /// Resource-hours. `params` are those of `GET /api/v1/usage`, but for the `window`.
    pub fn hours(&self, params: &Params, window: Window) -> Result<UsageReport, HistoryError> {
        let (subject, question) =
            (self.subject(params)?, Question::read(params, Some(GroupBy::Queue))?);
        let mut hours = Hours::default();
        let period = self.with_frames(&subject, |frames| {
            self.scan(&subject, &question, frames, None, |slice| hours.add(slice))
        })?;
        Ok(hours.finish(&question, period, window))
    }

    /// For how many seconds the cluster that `params` name has had a history, gaps included.
    pub fn age(&self, params: &Params) -> Result<u64, HistoryError> {
        self.with_frames(&self.subject(params)?, |frames| {
            Ok(frames.heads().map(|head| self.now.saturating_sub(head.from)).max().unwrap_or(0))
        })
    }

    fn subject(&self, params: &Params) -> Result<Subject, QueryError> {
        let asked = params.get("cluster");
        match self.hub.find(asked) {
            Ok(it) => Ok(Subject { name: it.source.name.clone(), snapshot: Some(it) }),
            Err(Absent::Unread(source)) => {
                Ok(Subject { name: asked.map_or(source.name, Into::into), snapshot: None })
            }
            Err(Absent::Unknown(error)) => Err(error),
        }
    }

    fn with_frames<T>(
        &self,
        subject: &Subject,
        read: impl FnOnce(&Frames) -> Result<T, HistoryError>,
    ) -> Result<T, HistoryError> {
        let shared = &self.history.0;
        let unsaved = shared.unsaved.read().unwrap_or_else(PoisonError::into_inner);
        let saved = shared.store.read(|db| archive::heads(db, &subject.name))?;
        read(&Frames {
            saved,
            unsaved: unsaved.frames.get(&subject.name).map_or(&[], Vec::as_slice),
        })
    }

    fn present(&self, frames: &Frames) -> u64 {
        let latest = frames.heads().map(|head| head.to).max();
        latest.filter(|&latest| latest.abs_diff(self.now) <= LAG).unwrap_or(self.now)
    }

    /// Gives `take` each slice of the period in turn; with `wanted`, those that recorded it.
    fn scan(
        &self,
        subject: &Subject,
        question: &Question,
        frames: &Frames,
        wanted: Option<&ResourceName>,
        mut take: impl FnMut(Slice),
    ) -> Result<Period, HistoryError> {
        let asked = question.period(self.present(frames))?;
        let is_within = |head: &Head| head.from < asked.1 && head.to > asked.0;
        let (plan, mut survey, (mut from, mut to)) = (Plan::of(question), Survey::default(), asked);
        let mut visit = |frame: &Frame| {
            (from, to) = (from.min(frame.head.from), to.max(frame.head.to));
            survey.contents.join(&frame.head.contents);
            let recorded = &frame.head.contents.resources;
            if wanted.is_none_or(|resource| recorded.contains(resource))
                && let Some(slice) = plan.slice(frame)
            {
                survey.add(&slice);
                take(slice);
            }
        };
        let spans = plan.spans();
        self.history.0.store.read(|db| {
            frames.saved.iter().filter(|head| is_within(head)).try_for_each(|head| {
                archive::load(db, &subject.name, head.clone(), &spans).map(|frame| visit(&frame))
            })
        })?;
        frames.unsaved.iter().filter(|frame| is_within(&frame.head)).for_each(visit);

        if let Some(snapshot) = subject.snapshot.as_ref().filter(|_| !survey.has_line) {
            check_names(snapshot, question, &survey.contents)?;
        }
        let durable = self.history.0.store.is_durable();
        let notes = survey.notes(subject, question, wanted, durable);
        let Contents { mut resources, labels, .. } = survey.contents;
        resources.sort_by_key(ResourceName::prominence);
        Ok(Period { from, to, observed_seconds: survey.seconds, durable, resources, labels, notes })
    }
}

/// All the frames of one cluster, oldest first.
struct Frames<'a> {
    saved: Vec<Head>,
    unsaved: &'a [Frame],
}

impl Frames<'_> {
    fn heads(&self) -> impl Iterator<Item = &Head> {
        self.saved.iter().chain(self.unsaved.iter().map(|frame| &frame.head))
    }
}

/// A name that is in neither the history nor the cluster is a slip, and not a thing that was idle.
fn check_names(snapshot: &Snapshot, question: &Question, met: &Contents) -> Result<(), QueryError> {
    let (cluster, partition) = (&snapshot.cluster, question.partition.as_ref());
    query::partition(cluster, partition)?;
    if let Some(path) = &question.queue {
        query::queue(cluster, path, partition)?;
    }
    let Some(key) = &question.label else { return Ok(()) };
    if question.value.is_none() && met.labels.contains(key) {
        return Ok(());
    }
    query::label_groups(cluster, key, &NodeFilter::default(), Window::first(0))?;
    let has = |value| query::value_loads(cluster, key).iter().any(|it| it.value == Some(value));
    match question.value.as_deref() {
        Some(value) if !has(value) => Err(QueryError::unknown("label", &format!("{key}={value}"))),
        _ => Ok(()),
    }
}

impl Survey {
    fn add(&mut self, slice: &Slice) {
        let has = |kind| slice.parts.iter().any(|(part, _)| part.kind == kind);
        self.seconds = self.seconds.saturating_add(slice.seconds);
        self.has_line |= slice.whole.seconds > 0;
        self.has_unknown |= has(UsagePartKind::Unknown);
        self.has_other |= has(UsagePartKind::Other);
    }

    fn notes(
        &self,
        subject: &Subject,
        question: &Question,
        wanted: Option<&ResourceName>,
        durable: bool,
    ) -> Vec<String> {
        let Contents { resources, labels, .. } = &self.contents;
        let mut notes = Vec::new();
        let label = question.label.as_ref();
        if let Some(key) = label.filter(|key| !labels.contains(key)) {
            notes.extend((!resources.is_empty()).then(|| {
                format!(
                    "This label was not recorded. `allot serve --history-label {key}` records it."
                )
            }));
        } else if let Some(resource) = wanted.filter(|it| !resources.contains(it)) {
            notes.extend((!resources.is_empty()).then(|| {
                format!("No {} was recorded in this period.", format::resource_noun(resource))
            }));
        } else if self.seconds == 0 && !resources.is_empty() {
            notes.push("This was not kept by name: it is one of too many.".into());
        }
        let sentences = [
            (self.has_unknown, "Unknown is use of which the source does not say whose it is."),
            (self.has_other, "Other includes what was too small to be kept by name."),
            (
                subject.snapshot.as_ref().is_some_and(|snapshot| !snapshot.source.live),
                "Files do not change: this is their one state, for as long as they were served.",
            ),
            (!durable, "This server has no --data, so its history is lost when it stops."),
        ];
        notes.extend(sentences.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()));
        notes
    }
}
