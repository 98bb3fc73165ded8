//! Figures that a source hides or omits, which reports show as unknown and never as 0.

use allot_model::Limits;
use allot_model::owner::{Figure, UnreportedWork};
use allot_model::report::{Alert, AlertSubject, QueueRow, Severity};

use super::overview::RankedAlert;
use crate::prelude::*;

impl App {
    pub(crate) fn unreported(&self) -> Option<&UnreportedWork> {
        self.meta.observed()?.unreported.as_ref()
    }
}

impl Cluster {
    /// The running and waiting applications that lack figures, in order of submission.
    pub(crate) fn unreported_apps(&self) -> impl Iterator<Item = (AppId, &App, &UnreportedWork)> {
        // A source that lists every task has none, and does not pay for the scan.
        let may_omit = !self.reported_usage.queues.is_empty()
            || !self.tree.get(QueueId::ROOT).spec.unreported.is_empty();
        let mut active = RoaringBitmap::new();
        for state in [AppState::Waiting, AppState::Running] {
            if may_omit && let Some(apps) = self.apps.by_state.get(&state) {
                active |= apps;
            }
        }
        active.into_iter().map(AppId).filter_map(|id| {
            let app = self.apps.get(id)?;
            Some((id, app, app.unreported()?))
        })
    }

    /// The applications that are known to have waiting tasks which no group describes.
    pub(super) fn with_unreported_pending(&self) -> RoaringBitmap {
        let waiting = self.unreported_apps().filter(|(_, _, work)| !work.pending.is_zero());
        waiting.map(|(id, _, _)| id.0).collect()
    }

    /// The applications that reports list as waiting.
    pub(crate) fn shown_as_waiting(&self) -> RoaringBitmap {
        self.apps.listed_as_waiting() | self.with_unreported_pending()
    }

    /// Takes out of `row` what the source does not give for `queue` at `scope`.
    pub(super) fn omit_unreported(&self, row: &mut QueueRow, queue: QueueId, scope: Scope) {
        let here = self.scope_partition(scope);
        // The source knows nothing of partitions that are made from a label.
        let is_split = self.partitions.by_label().is_some();
        for (partition, figures) in &self.tree.get(queue).spec.unreported {
            match here {
                Some(name) if name == partition || is_split => row.unknown.extend(figures),
                Some(_) => {}
                // A max on one partition is none across the cluster, but it binds the headroom.
                None => row.unknown.extend(figures.iter().map(|&figure| match figure {
                    Figure::Max => Figure::Headroom,
                    figure => figure,
                })),
            }
        }
        if row.lacks(Figure::Used) || row.lacks(Figure::Max) {
            row.unknown.push(Figure::Headroom);
        }
        row.unknown.sort();
        row.unknown.dedup();
        if row.lacks(Figure::Used) {
            (row.used, row.used_of_guarantee, row.used_of_capacity) = Default::default();
        }
        if row.lacks(Figure::Pending) {
            row.pending = Resources::default();
        }
        if row.lacks(Figure::Guaranteed) {
            (row.guaranteed, row.used_of_guarantee) = Default::default();
        }
        if row.lacks(Figure::Max) {
            (row.max, row.resolved_max) = (Limits::default(), Limits::default());
            row.resolved_from.clear();
        }
        if row.lacks(Figure::Headroom) {
            (row.headroom, row.headroom_tainted) = Default::default();
            (row.headroom_from, row.headroom_bound) = Default::default();
        }
    }
}

/// An alert for each cause of unknown figures among the active applications.
pub(super) fn alerts(cluster: &Cluster) -> Vec<RankedAlert> {
    let mut by_cause = BTreeMap::<_, (u64, AppState)>::new();
    for (_, app, work) in cluster.unreported_apps() {
        let (apps, state) = by_cause.entry(&work.cause).or_insert((0, AppState::Running));
        *apps += 1;
        if app.state() == AppState::Waiting || !work.pending.is_zero() {
            *state = AppState::Waiting;
        }
    }
    let alerts = by_cause.into_iter().map(|(cause, (apps, state))| {
        let alert = Alert {
            severity: Severity::Warning,
            title: format!("{} with unknown figures", cluster.nouns().app.count(apps)),
            detail: format!("{cause}."),
            subject: AlertSubject::Apps(state),
        };
        (apps, alert)
    });
    alerts.collect()
}
