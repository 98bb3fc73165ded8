//! One pod in the cache: what Kubernetes reports of it, and what the shim has decided.

use std::sync::Arc;

use super::AppNumber;
use crate::{PodInfo, SchedulingState};

pub(crate) struct Pod {
    pub info: PodInfo,
    /// `None` if it names another scheduler.
    pub app: Option<AppNumber>,
    /// Where it is assumed, until the watch shows it bound.
    pub placement: Option<Placement>,
    /// Whether it has been preempted, so that its resources count as free for planning.
    pub is_victim: bool,
    /// Set while it backs off after a refused bind.
    pub backoff_reason: Option<Arc<str>>,
    /// How many of its binds have been refused.
    pub failed_binds: u32,
}

pub(crate) struct Placement {
    pub node: Arc<str>,
    /// Whether the pod borrows idle room from a shared partition.
    pub borrowed: bool,
    /// The cache's generation when the pod was assumed, which identifies this placement.
    pub generation: u64,
    pub state: BindState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BindState {
    Unsent,
    Sent,
    /// A bind got no clear answer, so the pod may be on the node even if a retry is refused.
    Unconfirmed,
}

/// How a pod counts in the core's cluster. `OnNode` covers both bound and assumed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PodAccounting<'a> {
    Pending,
    OnNode(&'a Arc<str>),
    Succeeded,
    Failed,
    Absent,
}

impl Placement {
    pub fn new(node: Arc<str>, borrowed: bool, generation: u64) -> Self {
        Self { node, borrowed, generation, state: BindState::Unsent }
    }
}

impl Pod {
    pub fn new(info: PodInfo, app: Option<AppNumber>) -> Self {
        Self { info, app, placement: None, is_victim: false, backoff_reason: None, failed_binds: 0 }
    }

    /// The node to which the watch shows it bound.
    pub fn node(&self) -> Option<&Arc<str>> {
        node_of(&self.info)
    }

    /// Whether it is assumed on a node, and no bind has been sent yet.
    pub fn is_bind_unsent(&self) -> bool {
        matches!(self.placement, Some(Placement { state: BindState::Unsent, .. }))
    }

    /// Its role once all victims have terminated.
    pub fn planned(&self) -> PodAccounting<'_> {
        if self.is_victim { PodAccounting::Absent } else { self.actual() }
    }

    /// Its role now, when a victim still uses its node.
    pub fn actual(&self) -> PodAccounting<'_> {
        use SchedulingState::*;

        match (&self.info.state, &self.placement) {
            (Bound(node), _) | (Waiting { .. }, Some(Placement { node, .. })) => {
                PodAccounting::OnNode(node)
            }
            (Waiting { .. }, None) if !self.info.is_terminating => PodAccounting::Pending,
            (Waiting { .. } | Gated, _) => PodAccounting::Absent,
            (Succeeded, _) => PodAccounting::Succeeded,
            (Failed, _) => PodAccounting::Failed,
        }
    }

    /// Stores `info`, and returns whether the core would see a difference. It would not when an
    /// assumed pod turns up bound to the same node.
    pub fn update(&mut self, mut info: PodInfo) -> bool {
        let old = &self.info;
        let is_alike = old.intent == info.intent && old.is_terminating == info.is_terminating;
        let is_same = match (self.actual(), &info.state) {
            // A bound pod's node constraints no longer matter; the old ones keep it in its group.
            (PodAccounting::OnNode(given), SchedulingState::Bound(node)) => {
                let (old, new) = (&old.requirements, &info.requirements);
                let is_kept = old.request == new.request
                    && old.affinity.labels == new.affinity.labels
                    && old.affinity.leaving == new.affinity.leaving
                    && old.affinity.ports == new.affinity.ports
                    && old.affinity.anti_affinity == new.affinity.anti_affinity;
                given == node && is_kept
            }
            (_, SchedulingState::Waiting { .. }) => {
                matches!(old.state, SchedulingState::Waiting { .. })
                    && old.requirements == info.requirements
            }
            (_, state) => old.state == *state,
        };
        if is_same {
            info.requirements = old.requirements.clone();
        }
        if !matches!(info.state, SchedulingState::Waiting { .. }) {
            (self.placement, self.backoff_reason) = (None, None);
        }
        self.is_victim &=
            !matches!(info.state, SchedulingState::Succeeded | SchedulingState::Failed);
        self.info = info;
        !(is_same && is_alike)
    }
}

pub(super) fn node_of(info: &PodInfo) -> Option<&Arc<str>> {
    if let SchedulingState::Bound(node) = &info.state { Some(node) } else { None }
}
