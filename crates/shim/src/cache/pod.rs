//! One pod: what Kubernetes says of it, and what the shim has decided.

use std::sync::Arc;

use super::AppNumber;
use crate::{PodInfo, SchedulingState};

pub(crate) struct Pod {
    pub info: PodInfo,
    /// `None` if it names another scheduler.
    pub app: Option<AppNumber>,
    /// The room that it has been given, until Kubernetes shows it bound.
    pub placement: Option<Placement>,
    /// Whether it has been preempted, and its room given to others.
    pub is_victim: bool,
    /// Why it sits out for a while, after a bind that was refused.
    pub backoff_reason: Option<Arc<str>>,
    /// How many of its binds have been refused.
    pub failed_binds: u32,
}

#[derive(Clone)]
pub(crate) struct Placement {
    pub node: Arc<str>,
    pub borrowed: bool,
    /// The books' serial when it was given, which tells it from the pod's other seats.
    pub generation: u64,
    pub state: BindState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BindState {
    Unsent,
    Sent,
    /// A bind has had no clear answer, so the pod may be on the node whatever a later one says.
    Unconfirmed,
}

/// What a pod is to the core.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PodRole<'a> {
    Pending,
    OnNode(&'a Arc<str>),
    Succeeded,
    Failed,
    Absent,
}

impl Pod {
    pub fn new(info: PodInfo, app: Option<AppNumber>) -> Self {
        Self { info, app, placement: None, is_victim: false, backoff_reason: None, failed_binds: 0 }
    }

    /// The node that Kubernetes has it on.
    pub fn node(&self) -> Option<&Arc<str>> {
        node_of(&self.info)
    }

    /// Once all that the shim has decided has been carried out.
    pub fn planned(&self) -> PodRole<'_> {
        if self.is_victim { PodRole::Absent } else { self.actual() }
    }

    /// While victims are still there.
    pub fn actual(&self) -> PodRole<'_> {
        match (&self.info.state, &self.placement) {
            (SchedulingState::Bound(node), _)
            | (SchedulingState::Waiting { .. }, Some(Placement { node, .. })) => {
                PodRole::OnNode(node)
            }
            (SchedulingState::Waiting { .. }, None) if !self.info.is_terminating => {
                PodRole::Pending
            }
            (SchedulingState::Waiting { .. } | SchedulingState::Gated, _) => PodRole::Absent,
            (SchedulingState::Succeeded, _) => PodRole::Succeeded,
            (SchedulingState::Failed, _) => PodRole::Failed,
        }
    }

    /// Takes in a new view. False if the core would see no difference, as when a pod turns up on
    /// the node that it was given.
    pub fn update(&mut self, mut info: PodInfo) -> bool {
        let old = &self.info;
        let is_alike = (old.labels == info.labels && old.intent == info.intent)
            && old.is_terminating == info.is_terminating;
        let is_same = match (self.actual(), &info.state) {
            // What it asked of a node no longer matters, and keeping that keeps it in its group.
            (PodRole::OnNode(given), SchedulingState::Bound(node)) => {
                let (old, new) = (&old.requirements, &info.requirements);
                let is_kept = old.request == new.request
                    && old.neighbours.ports == new.neighbours.ports
                    && old.neighbours.without == new.neighbours.without;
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
