//! Why all the waiting work of one state of a cluster waits, for lists that are read often.
//!
//! Invariant: a row's sentence comes from the code that answers [`why`](super::why), which here
//! leaves out only what the sentence does not depend on.

use std::sync::OnceLock;

use allot_model::query::{AppFilter, AppSortKey};
use allot_model::report::{AppList, Bottlenecks, WaitSummary};

use super::bottlenecks::by_cause;
use super::diagnosis::Round;
use super::{Depth, why_all};
use crate::prelude::*;
use crate::query::{self, AppFacets, AppsByCause};

/// A sentence costs a few passes over the nodes. One page gets as many sentences as make this many
/// nodes in all, but at least `MIN_SENTENCES`.
const MAX_VISITED_NODES: u64 = 2_500_000;
const MIN_SENTENCES: u64 = 50;

/// Works out each part on first use, and keeps it. Every call must be given the same cluster.
#[derive(Debug, Default)]
pub struct WaitingWork {
    causes: Arc<OnceLock<AppsByCause>>,
    round: OnceLock<SharedRound>,
    sentences: OnceLock<HashMap<AppId, OnceLock<(Verdict, String)>>>,
}

/// A trial copy that opens no cordoned node, and its round.
#[derive(Debug)]
pub(super) struct SharedRound {
    pub trial: Cluster,
    pub round: Round,
}

impl SharedRound {
    fn of(trial: Cluster) -> Self {
        Self { round: Round::of(&trial), trial }
    }
}

impl WaitingWork {
    /// For the same state at a later time. The causes hold, but a sentence may count down to a
    /// preemption.
    pub fn later(&self) -> Self {
        Self { causes: self.causes.clone(), ..Self::default() }
    }

    /// The first call costs a round and an evaluation of each waiting application.
    pub fn bottlenecks(&self, cluster: &Cluster) -> &Bottlenecks {
        &self.causes(cluster).report
    }

    /// The applications that pass `filter`, each with why it waits if it does. A page without
    /// waiting rows costs no round, unless it is chosen or ordered by cause.
    pub fn apps(
        &self,
        cluster: &Cluster,
        filter: &AppFilter,
        paging: Paging,
    ) -> QueryResult<AppList> {
        let is_by_cause = filter.cause.is_some()
            || filter.sort.as_ref().is_some_and(|order| order.key == AppSortKey::Cause);
        let causes = is_by_cause.then(|| self.causes(cluster));
        let (mut list, ids) = query::apps_with_ids(cluster, filter, causes, paging)?;
        let sentences = self.sentences.get_or_init(|| {
            // The message of an application that Allot itself rejected already is Allot's sentence.
            let rejected = cluster.apps.by_state.get(&AppState::Rejected).into_iter().flatten();
            let by_owner = rejected
                .filter(|&id| cluster.apps.get(AppId(id)).is_some_and(|app| !app.meta.rejected));
            let ids = cluster.shown_as_waiting().into_iter().chain(by_owner);
            ids.map(|id| (AppId(id), OnceLock::new())).collect()
        });
        let rows = list.items.iter_mut().zip(ids);
        let rows = rows
            .filter_map(|(row, id)| Some((row, id, cluster.apps.get(id)?, sentences.get(&id)?)));
        let most = (MAX_VISITED_NODES / cluster.nodes.all().len().max(1)).max(MIN_SENTENCES);
        for ((row, id, app, sentence), place) in rows.zip(0..) {
            let causes = self.causes(cluster);
            let cause = causes.place_of(id).and_then(|place| causes.report.items.get(place));
            let (verdict, summary) = match cause {
                Some(cause) if place >= most => (cause.verdict, format!("{}.", cause.title)),
                None if place >= most && causes.about_to_start.contains(id.0) => {
                    (Verdict::Starts, "It can start now.".into())
                }
                _ => sentence.get_or_init(|| self.sentence(cluster, id, app)).clone(),
            };
            row.why =
                Some(WaitSummary { verdict, summary, cause: cause.map(|row| row.id.clone()) });
        }
        Ok(list)
    }

    pub fn facets(&self, cluster: &Cluster, filter: &AppFilter) -> QueryResult<AppFacets> {
        query::app_facets(cluster, filter, Some(self.causes(cluster)))
    }

    fn sentence(&self, cluster: &Cluster, id: AppId, app: &App) -> (Verdict, String) {
        let needs_own = cluster.tolerated_cordons(app.waiting_constraints()).is_some();
        let shared = (!needs_own).then(|| self.round(cluster));
        let answer = why_all(cluster, (id, app), Depth::Summary, shared);
        (answer.verdict, answer.summary)
    }

    fn round(&self, cluster: &Cluster) -> &SharedRound {
        self.round.get_or_init(|| SharedRound::of(cluster.for_trial()))
    }

    fn causes(&self, cluster: &Cluster) -> &AppsByCause {
        self.causes.get_or_init(|| {
            let constraints = || {
                let waiting =
                    cluster.apps.pending.iter().filter_map(|id| cluster.apps.get(AppId(id)));
                waiting.flat_map(App::waiting_constraints)
            };
            let own = cluster.tolerated_cordons(constraints());
            let own = own.map(|_| SharedRound::of(cluster.trial_for(constraints())));
            let SharedRound { trial, round } = own.as_ref().unwrap_or_else(|| self.round(cluster));
            by_cause(cluster, trial, &round.after)
        })
    }
}

/// [`WaitingWork::bottlenecks`], for a cluster that is asked once.
pub fn bottlenecks(cluster: &Cluster, paging: Paging) -> Bottlenecks {
    let work = WaitingWork::default();
    let all = work.bottlenecks(cluster);
    Bottlenecks { items: paging.cut(&all.items).cloned().collect(), ..*all }
}

/// [`WaitingWork::apps`], for a cluster that is asked once.
pub fn apps(cluster: &Cluster, filter: &AppFilter, paging: Paging) -> QueryResult<AppList> {
    WaitingWork::default().apps(cluster, filter, paging)
}
