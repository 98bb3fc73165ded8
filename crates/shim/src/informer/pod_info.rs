//! A pod as the scheduler sees it. No Kubernetes type is part of it.

use std::ops::Deref;
use std::sync::Arc;

use allot_model::neighbours::Neighbours;
use allot_model::spec::Constraints;
use allot_model::{LabelKey, Labels, Resources};

/// One pod. Another of the same name, before or after it, has another `uid`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PodId(Arc<PodIdentity>);

/// What a [`PodId`] points to. Many lists hold each pod's id, so that is one word.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PodIdentity {
    /// Its namespace.
    pub namespace: Arc<str>,
    /// Its name.
    pub name: Arc<str>,
    /// Its UID.
    pub uid: Arc<str>,
}

impl From<PodIdentity> for PodId {
    fn from(names: PodIdentity) -> Self {
        Self(Arc::new(names))
    }
}

impl Deref for PodId {
    type Target = PodIdentity;

    fn deref(&self) -> &PodIdentity {
        &self.0
    }
}

/// A pod that holds room, or that is Allot's.
#[derive(Clone, Debug, PartialEq)]
pub struct PodInfo {
    /// When it was made, in seconds since 1970.
    pub created: i64,
    /// What it is like. Pods that are alike share this.
    pub requirements: Arc<PodRequirements>,
    /// Its labels. Pods with the same share them.
    pub labels: Arc<Labels>,
    /// What it asks of Allot; `None` if it names another scheduler.
    pub intent: Option<Arc<PodIntent>>,
    /// Where it is in its life.
    pub state: SchedulingState,
    /// Whether it is being deleted.
    pub is_terminating: bool,
}

/// What a pod demands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodRequirements {
    /// Its first container's name.
    pub container: String,
    /// Its effective request, its slot among it.
    pub request: Resources,
    /// While it waits, its volumes' node affinity is in `any_of`, and each hard constraint that is
    /// not implemented in `unmodelled`.
    pub constraints: Constraints,
    /// Its ports and its rules about other pods. `marks` is empty, and `leaving` false: a rule
    /// selects on a pod's labels and on [`namespace_label`](super::namespace_label).
    pub neighbours: Neighbours,
    /// Why it cannot be placed yet, in a sentence: a claim that is missing or unbound, say.
    pub blocker: Option<String>,
}

/// What a pod's labels, annotations and spec ask of Allot. Names are as written, and unchecked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodIntent {
    /// The application that it names, in any of the three conventions.
    pub application: Option<String>,
    /// The kind and the name of its controller, else `Pod` and its own name.
    pub owner: (String, String),
    /// The queue that it names.
    pub queue: Option<String>,
    /// Its service account.
    pub account: String,
    /// The partitions that it names, in order of preference.
    pub partitions: Vec<String>,
    /// How many pods of its application must start together.
    pub gang_size: Option<u32>,
    /// The label on one value of which its gang must run.
    pub within: Option<LabelKey>,
    /// Whether it is its application's driver.
    pub is_driver: bool,
    /// Its priority class's value.
    pub priority: i32,
    /// Whether it has `preemptionPolicy: Never`.
    pub never_preempts: bool,
}

/// Where a pod is in its life.
#[derive(Clone, Debug, PartialEq)]
pub enum SchedulingState {
    /// It has scheduling gates, and is nobody's to place yet.
    Gated,
    /// It has no node.
    Waiting {
        /// Its `nominatedNodeName`.
        nominated: Option<Arc<str>>,
    },
    /// It holds room on this node.
    Bound(Arc<str>),
    /// It has ended well.
    Succeeded,
    /// It has ended badly.
    Failed,
}
