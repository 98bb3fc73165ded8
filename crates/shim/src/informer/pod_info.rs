//! A pod as the scheduler sees it, once it has been resolved against the other objects.

use std::ops::Deref;
use std::sync::Arc;

use allot_kube::objects::cluster::ClusterObjects;
use allot_kube::objects::pods::{Interner, Pod, PodPhase};
use allot_kube::workloads::{Intent, TopOwner, group_spec, top_owner};
use allot_model::affinity::InterTaskRules;
use allot_model::disruption::OnDrain;
use allot_model::spec::{Constraints, GroupSpec};
use allot_model::workload::Hold;
use allot_model::{LabelKey, PartitionName, Resources};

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
    pub created: u64,
    /// Shared among pods with the same requirements.
    pub requirements: Arc<PodRequirements>,
    /// `None` if the pod names another scheduler.
    pub intent: Option<Arc<SchedulingSpec>>,
    pub state: SchedulingState,
    pub is_terminating: bool,
}

/// What a pod needs of a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodRequirements {
    /// The pod's role in its workload, else the name of its first container.
    pub group_name: String,
    /// The effective request, including 1 of the `pods` resource.
    pub request: Resources,
    /// `unmodelled` names each hard constraint that is not implemented.
    pub constraints: Constraints,
    /// The pod's labels, host ports, pod affinity and topology spread.
    pub affinity: Arc<InterTaskRules>,
    pub on_drain: OnDrain,
    /// Why the pod cannot be placed yet: a claim that is missing or unbound, say.
    pub hold: Option<Hold>,
}

/// What a pod's labels, annotations and spec ask of Allot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SchedulingSpec {
    /// The application's name, from Allot's, YuniKorn's or Spark's keys.
    pub application: Option<String>,
    /// The kind and the name of the pod's top owner, else `Pod` and its own name.
    pub owner: (String, String),
    /// The name of the pod's own controller, if that is not the top owner.
    pub controller: Option<String>,
    /// As written, and unchecked.
    pub queue: Option<String>,
    /// The service account.
    pub account: String,
    /// In order of preference.
    pub partitions: Vec<PartitionName>,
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

/// The parts that [`PodInfo`]s share.
#[derive(Default)]
pub(crate) struct PodInfoInterner {
    requirements: Interner<PodRequirements>,
    rules: Interner<InterTaskRules>,
    specs: Interner<SchedulingSpec>,
}

impl PodInfoInterner {
    /// `scheduler` is the `schedulerName` of Allot's pods.
    pub fn describe(&mut self, pod: &Pod, objects: &ClusterObjects, scheduler: &str) -> PodInfo {
        let resolved = objects.resolve(pod);
        let GroupSpec { name: group_name, resources, constraints, on_drain, hold, .. } =
            group_spec(pod, &resolved, objects);
        let (request, affinity) = (resources, self.rules.intern(resolved.affinity));
        let requirements =
            PodRequirements { group_name, request, constraints, affinity, on_drain, hold };
        let is_ours = pod.spec.scheduler_name == scheduler;
        PodInfo {
            created: pod.created.unwrap_or_default(),
            requirements: self.requirements.intern(requirements),
            intent: is_ours.then(|| self.specs.intern(SchedulingSpec::of(pod, objects))),
            state: SchedulingState::of(pod),
            is_terminating: pod.is_terminating,
        }
    }
}

impl SchedulingSpec {
    fn of(pod: &Pod, objects: &ClusterObjects) -> Self {
        let Intent { queue, partitions, gang_size, within, is_driver, .. } = Intent::of(pod);
        let TopOwner { kind, name, is_labelled } = top_owner(pod, objects);
        let controller = pod.owner.as_ref().filter(|controller| controller.name != name);
        let account = &pod.spec.service_account;
        Self {
            application: is_labelled.then(|| name.clone()),
            controller: controller.map(|controller| controller.name.clone()),
            owner: (kind, name),
            queue,
            account: if account.is_empty() { "default".into() } else { account.clone() },
            partitions,
            gang_size,
            within,
            is_driver,
            priority: pod.spec.priority,
            never_preempts: pod.spec.never_preempts,
        }
    }
}

impl SchedulingState {
    fn of(pod: &Pod) -> Self {
        match &pod.phase {
            PodPhase::Waiting { .. } if pod.is_gated() => Self::Gated,
            PodPhase::Waiting { nominated, .. } => Self::Waiting { nominated: nominated.clone() },
            PodPhase::Bound { node } => Self::Bound(node.clone()),
            PodPhase::Succeeded => Self::Succeeded,
            PodPhase::Failed => Self::Failed,
        }
    }
}
