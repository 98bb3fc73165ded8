//! Where a live reading gets the labels, taints and cordons that YuniKorn's replies leave out.
//!
//! Invariant: no failure here fails a reading. What was last known stays, and a note says so.

use std::time::{Duration, Instant};

use allot_model::format::duration;

use super::dump::{DumpedView, KubeView};
use super::state::State;
use crate::live::{self, Fetch, NodeSource, SourceError};

/// The dump's route since 1.7, and before.
const DUMP_ROUTES: [&str; 2] = ["/debug/fullstatedump", "/ws/v1/fullstatedump"];

/// The wait after a dump, as a multiple of the time that it took: 1% of the scheduler's time.
const DUMP_REST: u32 = 100;

/// The least wait between dumps.
const DUMP_INTERVAL: Duration = Duration::from_secs(60);

/// The least wait while there are nodes that the last dump does not have.
const EAGER_DUMP_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct LabelSources {
    kubernetes: Option<Box<dyn NodeSource>>,
    /// The last nodes that Kubernetes gave.
    watched: Option<KubeView>,
    dumped: KubeView,
    last_dump: Option<Attempt>,
}

/// One reading of the dump.
struct Attempt {
    ended: Instant,
    took: Duration,
    failure: Option<SourceError>,
}

impl Attempt {
    fn rest(&self, least: Duration) -> Duration {
        self.took.saturating_mul(DUMP_REST).max(least)
    }
}

/// Where the labels of a reading come from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Kubernetes,
    Attributes,
    Dump,
}

impl LabelSources {
    pub fn new(kubernetes: Option<Box<dyn NodeSource>>) -> Self {
        Self { kubernetes, watched: None, dumped: KubeView::default(), last_dump: None }
    }

    /// Brings the best source up to date, as far as it is due, and adds what a reader should know.
    pub fn refresh(
        &mut self,
        http: &mut dyn Fetch,
        states: &[&State],
        has_old_routes: bool,
        notes: &mut Vec<String>,
    ) -> Origin {
        match self.kubernetes.as_mut().map(|source| source.nodes()) {
            Some(Ok(nodes)) => {
                let nodes = nodes.into_iter().map(|node| (node.name.clone(), node)).collect();
                let pods = self.kubernetes.as_ref().map(|it| it.demands()).unwrap_or_default();
                self.watched = Some(KubeView { nodes, pods });
                self.dumped = KubeView::default();
            }
            Some(Err(error)) if self.watched.is_some() => notes.push(format!(
                "Node labels, taints and cordons are the last that Kubernetes gave: {error}."
            )),
            Some(Err(error)) => notes.push(format!("Kubernetes gives no nodes: {error}.")),
            None => {}
        }
        if self.watched.is_some() {
            return Origin::Kubernetes;
        }
        if states.iter().any(|state| state.has_labels()) {
            notes.push(
                "Labels come from YuniKorn's node attributes, which have no taints; --kube adds \
                 them."
                    .into(),
            );
            return Origin::Attributes;
        }
        if states.iter().any(|state| !state.nodes.is_empty()) {
            let has_news = states.iter().any(|state| state.nodes_not_in(&self.dumped) > 0);
            if self.is_dump_due(has_news) {
                self.read_dump(http, has_old_routes);
            }
            notes.extend(self.last_dump.as_ref().map(|attempt| self.dump_note(attempt)));
        }
        Origin::Dump
    }

    pub fn view(&self) -> &KubeView {
        self.watched.as_ref().unwrap_or(&self.dumped)
    }

    /// A note on the nodes of `state` that the source does not have.
    pub fn gaps(&self, origin: Origin, state: &State) -> Option<String> {
        match origin {
            Origin::Kubernetes => state.unlabelled(self.view(), "Kubernetes"),
            Origin::Dump if !self.dumped.nodes.is_empty() => {
                state.unlabelled(self.view(), "The last state dump")
            }
            Origin::Dump | Origin::Attributes => None,
        }
    }

    fn is_dump_due(&self, has_news: bool) -> bool {
        self.last_dump.as_ref().is_none_or(|last| {
            let may_help = has_news && last.failure.is_none() && !self.dumped.nodes.is_empty();
            let least = if may_help { EAGER_DUMP_INTERVAL } else { DUMP_INTERVAL };
            last.ended.elapsed() >= last.rest(least)
        })
    }

    fn read_dump(&mut self, http: &mut dyn Fetch, has_old_routes: bool) {
        let [new, old] = DUMP_ROUTES;
        let [first, second] = if has_old_routes { [old, new] } else { [new, old] };
        let started = Instant::now();
        let outcome = live::json::<DumpedView>(http, first).or_else(|error| match error.status {
            Some(404) => live::json(http, second).map_err(|_| error),
            _ => Err(error),
        });
        let failure = outcome.map(|dump| self.dumped = dump.diagnostics.into()).err();
        self.last_dump = Some(Attempt { ended: Instant::now(), took: started.elapsed(), failure });
    }

    fn dump_note(&self, attempt: &Attempt) -> String {
        let missing = |why: &str| {
            format!(
                "Node labels and taints are missing, and cordons cannot be seen: YuniKorn's REST \
                 API has none, and its state dump {why}. Add --kube to take them from Kubernetes."
            )
        };
        match (&attempt.failure, self.dumped.nodes.is_empty()) {
            (Some(error), true) => missing(&format!("cannot be read ({error})")),
            (None, true) => missing("has none either"),
            (Some(error), false) => format!(
                "Node labels, taints and cordons come from an earlier state dump, since the \
                 latest could not be read: {error}."
            ),
            (None, false) => format!(
                "Node labels, taints and cordons come from YuniKorn's state dump, which is read \
                 every {}. With --kube they are always current.",
                duration(attempt.rest(DUMP_INTERVAL).as_secs())
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_dump_is_read_less_often() {
        let rest =
            |took| Attempt { ended: Instant::now(), took, failure: None }.rest(DUMP_INTERVAL);
        assert_eq!(rest(Duration::from_millis(5)), DUMP_INTERVAL);
        assert_eq!(rest(Duration::from_secs(4)), Duration::from_secs(400));
    }
}
