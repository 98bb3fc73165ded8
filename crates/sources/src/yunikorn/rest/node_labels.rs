//! Fetches the node labels, taints and cordons that YuniKorn's replies leave out: from Kubernetes,
//! the nodes' attributes or the state dump.
//!
//! Invariant: no failure here fails a reading. What was last known stays, and a note says so.

use std::time::Instant;

use allot_formats::source::{NodeSource, SourceError};
use allot_model::format::duration;

use super::slow_request::{EAGER_INTERVAL, INTERVAL, SlowRequest};
use super::state_dump::{DumpDiagnostics, KubernetesData};
use crate::poller::{self, RestApi};
use crate::yunikorn::cluster::PartitionState;

/// The dump's route since 1.7, and before.
const DUMP_ROUTES: [&str; 2] = ["/debug/fullstatedump", "/ws/v1/fullstatedump"];

#[derive(Default)]
pub(super) struct LabelSources {
    kubernetes: Option<Box<dyn NodeSource>>,
    /// The last nodes that Kubernetes gave.
    watched: Option<KubernetesData>,
    dumped: KubernetesData,
    last_dump: Option<SlowRequest>,
}

#[derive(Clone, Copy)]
pub(super) enum LabelOrigin {
    Kubernetes,
    Attributes,
    StateDump,
}

impl LabelSources {
    pub fn new(kubernetes: Option<Box<dyn NodeSource>>) -> Self {
        Self { kubernetes, ..Self::default() }
    }

    /// Refreshes the best source of labels if that is due, and adds notes for the user.
    pub fn refresh(
        &mut self,
        http: &mut dyn RestApi,
        states: &[&PartitionState],
        has_old_routes: bool,
        notes: &mut Vec<String>,
    ) -> LabelOrigin {
        match self.kubernetes.as_mut().map(|source| source.nodes().map(|nodes| (nodes, source))) {
            Some(Ok((nodes, kubernetes))) => {
                let nodes = nodes.into_iter().map(|node| (node.name.clone(), node)).collect();
                let (pods, source) = (kubernetes.pods(), kubernetes.source_state());
                notes.extend(kubernetes.notes());
                self.watched = Some(KubernetesData { nodes, pods, source });
                self.dumped = KubernetesData::default();
            }
            Some(Err(error)) if self.watched.is_some() => notes.push(format!(
                "Node labels, taints and cordons are the last that Kubernetes gave: {error}."
            )),
            Some(Err(error)) => notes.push(format!("Kubernetes gives no nodes: {error}.")),
            None => {}
        }
        if self.watched.is_some() {
            return LabelOrigin::Kubernetes;
        }
        if states.iter().any(|state| state.has_labels()) {
            let note = "Labels come from YuniKorn's node attributes, which have no taints; --kube \
                        adds them.";
            notes.push(note.into());
            return LabelOrigin::Attributes;
        }
        if states.iter().any(|state| !state.nodes.is_empty()) {
            let has_new_nodes = states.iter().any(|state| state.nodes_not_in(&self.dumped) > 0);
            if self.is_dump_due(has_new_nodes) {
                self.read_dump(http, has_old_routes);
            }
            notes.extend(self.last_dump.as_ref().map(|attempt| self.dump_note(attempt)));
        }
        LabelOrigin::StateDump
    }

    pub fn view(&self) -> &KubernetesData {
        self.watched.as_ref().unwrap_or(&self.dumped)
    }

    /// A note on the nodes of `state` for which the source has no labels.
    pub fn gaps(&self, origin: LabelOrigin, state: &PartitionState) -> Option<String> {
        match origin {
            LabelOrigin::Kubernetes => state.unlabelled(self.view(), "Kubernetes"),
            LabelOrigin::StateDump if !self.dumped.nodes.is_empty() => {
                state.unlabelled(self.view(), "The last state dump")
            }
            LabelOrigin::StateDump | LabelOrigin::Attributes => None,
        }
    }

    fn is_dump_due(&self, has_new_nodes: bool) -> bool {
        self.last_dump.as_ref().is_none_or(|last| {
            let may_help = has_new_nodes && last.failure.is_none() && !self.dumped.nodes.is_empty();
            let min = if may_help { EAGER_INTERVAL } else { INTERVAL };
            last.is_due(min)
        })
    }

    fn read_dump(&mut self, http: &mut dyn RestApi, has_old_routes: bool) {
        let [new, old] = DUMP_ROUTES;
        let [first, second] = if has_old_routes { [old, new] } else { [new, old] };
        let started = Instant::now();
        let mut outcome = poller::json::<DumpDiagnostics>(http, first);
        if let Err(SourceError { status: Some(404), .. }) = outcome {
            outcome = poller::json(http, second).or(outcome);
        }
        let failure = outcome.map(|dump| self.dumped = dump.diagnostics.into()).err();
        self.last_dump = Some(SlowRequest::since(started, failure));
    }

    fn dump_note(&self, attempt: &SlowRequest) -> String {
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
                duration(attempt.pause(INTERVAL).as_secs())
            ),
        }
    }
}
