//! One pod: what Kubernetes says of it, and what the shim has decided.

use std::sync::Arc;

use super::AppNumber;
use crate::{PodView, Stage};

pub(crate) struct Pod {
    pub view: PodView,
    /// `None` if it names another scheduler.
    pub app: Option<AppNumber>,
    /// The room that it has been given, until Kubernetes shows it bound.
    pub seat: Option<Seat>,
    /// Whether it has been preempted, and its room given to others.
    pub is_victim: bool,
    /// Why it sits out for a while, after a bind that was refused.
    pub setback: Option<Arc<str>>,
    /// How many of its binds have been refused.
    pub refusals: u32,
}

#[derive(Clone)]
pub(crate) struct Seat {
    pub node: Arc<str>,
    pub borrowed: bool,
    /// The books' serial when it was given, which tells it from the pod's other seats.
    pub serial: u64,
    pub stage: Binding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binding {
    Unsent,
    Sent,
    /// A bind has had no clear answer, so the pod may be on the node whatever a later one says.
    Unsure,
}

/// What a pod is to the core.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role<'a> {
    Waits,
    Holds(&'a Arc<str>),
    Succeeded,
    Failed,
    Absent,
}

impl Pod {
    pub fn new(view: PodView, app: Option<AppNumber>) -> Self {
        Self { view, app, seat: None, is_victim: false, setback: None, refusals: 0 }
    }

    /// The node that Kubernetes has it on.
    pub fn node(&self) -> Option<&Arc<str>> {
        node_of(&self.view)
    }

    /// Once all that the shim has decided has been carried out.
    pub fn planned(&self) -> Role<'_> {
        if self.is_victim { Role::Absent } else { self.present() }
    }

    /// While victims are still there.
    pub fn present(&self) -> Role<'_> {
        match (&self.view.stage, &self.seat) {
            (Stage::Bound(node), _) | (Stage::Waiting { .. }, Some(Seat { node, .. })) => {
                Role::Holds(node)
            }
            (Stage::Waiting { .. }, None) if !self.view.is_leaving => Role::Waits,
            (Stage::Waiting { .. } | Stage::Gated, _) => Role::Absent,
            (Stage::Succeeded, _) => Role::Succeeded,
            (Stage::Failed, _) => Role::Failed,
        }
    }

    /// Takes in a new view. False if the core would see no difference, as when a pod turns up on
    /// the node that it was given.
    pub fn update(&mut self, mut view: PodView) -> bool {
        let old = &self.view;
        let is_alike = (old.labels == view.labels && old.wish == view.wish)
            && old.is_leaving == view.is_leaving;
        let is_same = match (self.present(), &view.stage) {
            // What it asked of a node no longer matters, and keeping that keeps it in its group.
            (Role::Holds(given), Stage::Bound(node)) => {
                let (old, new) = (&old.form, &view.form);
                let is_kept = old.request == new.request
                    && old.neighbours.ports == new.neighbours.ports
                    && old.neighbours.without == new.neighbours.without;
                given == node && is_kept
            }
            (_, Stage::Waiting { .. }) => {
                matches!(old.stage, Stage::Waiting { .. }) && old.form == view.form
            }
            (_, stage) => old.stage == *stage,
        };
        if is_same {
            view.form = old.form.clone();
        }
        if !matches!(view.stage, Stage::Waiting { .. }) {
            (self.seat, self.setback) = (None, None);
        }
        self.is_victim &= !matches!(view.stage, Stage::Succeeded | Stage::Failed);
        self.view = view;
        !(is_same && is_alike)
    }
}

pub(super) fn node_of(view: &PodView) -> Option<&Arc<str>> {
    if let Stage::Bound(node) = &view.stage { Some(node) } else { None }
}
