//! A pod as the scheduler sees it. No Kubernetes type is part of it.

use std::ops::Deref;
use std::sync::Arc;

use allot_model::affinity::InterTaskRules;
use allot_model::spec::Constraints;
use allot_model::{LabelKey, Labels, Resources};

/// Identifies a pod. An earlier or later pod of the same name has another `uid`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PodId(Arc<PodIdentity>);

/// The content of a [`PodId`]. Many lists hold each pod's id, so the id is only a pointer to this.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PodIdentity {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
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

/// A pod that is bound to a node, or that names Allot as its scheduler.
#[derive(Clone, Debug, PartialEq)]
pub struct PodInfo {
    /// The creation time, in seconds since 1970.
    pub created: i64,
    /// Shared among pods with the same requirements.
    pub requirements: Arc<PodRequirements>,
    /// Shared among pods with the same labels.
    pub labels: Arc<Labels>,
    /// `None` if the pod names another scheduler.
    pub intent: Option<Arc<SchedulingSpec>>,
    pub state: SchedulingState,
    pub is_terminating: bool,
}

/// What a pod needs of a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodRequirements {
    /// The name of the pod's first container.
    pub container: String,
    /// The effective request, including 1 of the `pods` resource.
    pub request: Resources,
    /// For a pending pod, `any_of` includes its volumes' node affinity, and `unmodelled` names each
    /// hard constraint that is not implemented.
    pub constraints: Constraints,
    /// Host ports, pod affinity and topology spread. The pod's own labels are not in here yet: the
    /// cache adds those that some rule selects on.
    pub affinity: InterTaskRules,
    /// Why the pod cannot be placed yet, in a sentence: a claim that is missing or unbound, say.
    pub blocker: Option<String>,
}

/// What a pod's labels, annotations and spec ask of Allot. Names are as written, and unchecked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SchedulingSpec {
    /// The application's name, from Allot's, YuniKorn's or Spark's keys.
    pub application: Option<String>,
    /// The kind and the name of the pod's controller, else `Pod` and its own name.
    pub owner: (String, String),
    pub queue: Option<String>,
    /// The service account.
    pub account: String,
    /// In order of preference.
    pub partitions: Vec<String>,
    /// How many pods of the application must start together.
    pub gang_size: Option<u32>,
    /// A node label: the whole gang must run on nodes that have the same value of it.
    pub within: Option<LabelKey>,
    pub is_driver: bool,
    pub priority: i32,
    /// Whether the pod has `preemptionPolicy: Never`.
    pub never_preempts: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SchedulingState {
    /// The pod has scheduling gates, so no scheduler may place it yet.
    Gated,
    /// The pod has no node.
    Waiting {
        /// The pod's `nominatedNodeName`.
        nominated: Option<Arc<str>>,
    },
    /// The pod is bound to this node, and has not ended.
    Bound(Arc<str>),
    Succeeded,
    Failed,
}
