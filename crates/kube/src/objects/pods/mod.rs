//! A pod, as live reading, files, manifests and the scheduler all see it.
//!
//! Invariant: a [`PodSpec`] holds nothing that differs among the pods of one template, so that a
//! [`PodInterner`] stores it once. What depends on other objects is left to
//! [`ClusterObjects::resolve`](super::cluster::ClusterObjects::resolve).

mod affinity;
mod convert;
mod interner;
mod labels;
mod resources;
pub mod schema;
mod thin_list;

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_model::affinity::HostPort;
use allot_model::spec::Constraints;
use allot_model::workload::Hold;
use allot_model::{LabelKey, Labels, Resources};

pub use self::affinity::{PodAffinityTerm, SpreadConstraint};
pub use self::interner::{Interner, PodInterner};
pub(crate) use self::labels::known_key;
pub use self::labels::{NEW_REVISION, PodLabels, is_per_pod_label, labels, namespace_label};
pub use self::resources::{ContainerResources, ContainerRole, PodResources};
pub use self::thin_list::ThinList;
use super::devices::CLASS_RESOURCE_PREFIX;
use super::storage::ClaimSpec;

pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

/// A pod's namespace and name.
pub type PodKey = (Arc<str>, Arc<str>);
pub type Annotations = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
    /// Empty for a pod that does not exist yet, and after [`Self::drop_needless_uid`].
    pub uid: Arc<str>,
    /// Its controlling owner.
    pub owner: Option<Arc<OwnerRef>>,
    /// In seconds since 1970.
    pub created: Option<u64>,
    pub labels: PodLabels,
    /// Only Allot's, YuniKorn's and Spark's.
    pub annotations: Arc<Annotations>,
    pub spec: Arc<PodSpec>,
    /// Its PersistentVolumeClaims, each once.
    pub claims: ThinList<VolumeClaim>,
    pub device_claims: ThinList<DeviceClaim>,
    /// The one node that it may take, as a DaemonSet's pod has. `None` once it is bound.
    pub only_node: Option<Arc<str>>,
    pub phase: PodPhase,
    pub is_terminating: bool,
    pub is_ready: bool,
    /// Whether it stands for a static pod, which a kubelet runs from a file.
    pub is_mirror: bool,
    /// Why a bound pod's containers do not start.
    pub stall: Option<Arc<Hold>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OwnerRef {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

/// A pod uses its node's resources from when it is bound until it ends.
#[derive(Clone, Debug, PartialEq)]
pub enum PodPhase {
    /// It has no node. Its scheduler may have said why, and may have preempted for it on a node.
    Waiting {
        message: Option<Arc<str>>,
        nominated: Option<Arc<str>>,
    },
    /// It has a node, though it may not have started there, or may be terminating.
    Bound {
        node: Arc<str>,
    },
    Succeeded,
    Failed,
}

/// What the pods of one template have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSpec {
    /// Its first container's name.
    pub container: String,
    /// What kube-scheduler sets aside for it on a node, including 1 of the `pods` resource.
    pub request: Resources,
    pub resources: PodResources,
    pub priority: i32,
    pub priority_class: String,
    pub never_preempts: bool,
    pub scheduler_name: String,
    pub service_account: String,
    /// Whether it has `activeDeadlineSeconds`.
    pub has_deadline: bool,
    /// Whether its `restartPolicy` is `Always`, so that it never ends by itself.
    pub restarts_always: bool,
    pub host_network: bool,
    pub runtime_class: String,
    /// A template's `nodeName`. A pod has its node in its phase.
    pub node_name: String,
    /// Those that the spec states itself.
    pub constraints: Constraints,
    pub ports: Vec<HostPort>,
    /// Its required pod affinity and anti-affinity.
    pub affinity: Vec<PodAffinityTerm>,
    /// Its topology spread constraints that are not merely preferred.
    pub spread: Vec<SpreadConstraint>,
    /// The CSI driver of each disk that it names without a claim.
    pub inline_disks: Vec<&'static str>,
    /// The names of its scheduling gates.
    pub gates: Vec<String>,
    /// The name of its PodGroup; empty if it has none.
    pub scheduling_group: String,
    /// Why the API server would not create it, or why it cannot be read.
    pub refusal: Option<Hold>,
    has_cross_namespace_affinity: bool,
}

/// A PersistentVolumeClaim that a pod mounts.
#[derive(Clone, Debug, PartialEq)]
pub struct VolumeClaim {
    pub name: Arc<str>,
    /// What a controller makes the claim from, if it does not exist.
    pub template: Option<Arc<ClaimSpec>>,
    /// Whether the claim is made for this pod, and deleted with it.
    pub is_ephemeral: bool,
}

/// A ResourceClaim that a pod uses.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceClaim {
    /// `None` until the claim has been made from its template.
    pub name: Option<Arc<str>>,
    /// The name of the ResourceClaimTemplate from which each pod gets a claim of its own.
    pub template: Option<Arc<str>>,
}

/// The pods that an owner or a manifest would make.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodTemplate {
    pub labels: Labels,
    pub annotations: Arc<Annotations>,
    pub spec: Arc<PodSpec>,
    /// An ephemeral claim has its volume's name here, which each pod prefixes with its own.
    pub claims: Box<[VolumeClaim]>,
    pub device_claims: ThinList<DeviceClaim>,
}

impl Pod {
    pub fn key(&self) -> PodKey {
        (self.namespace.clone(), self.name.clone())
    }

    /// The node, if the pod is bound and has not ended.
    pub fn node(&self) -> Option<&Arc<str>> {
        if let PodPhase::Bound { node } = &self.phase { Some(node) } else { None }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.phase, PodPhase::Waiting { .. })
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    pub fn is_gated(&self) -> bool {
        self.is_waiting() && !self.spec.gates.is_empty()
    }

    /// Saves memory where pods are only read. The UID is then needed only to tell whether an
    /// ephemeral claim is the pod's own, and whether a pod with no creation time exists.
    pub(crate) fn drop_needless_uid(&mut self) {
        if self.created.is_some() && !self.claims.iter().any(|claim| claim.is_ephemeral) {
            self.uid = Arc::default();
        }
    }

    /// Mounts a claim that a StatefulSet makes from `template`, unless it exists.
    pub fn add_claim(&mut self, name: &str, template: Arc<ClaimSpec>) {
        let others = self.claims.iter().cloned();
        let claim =
            VolumeClaim { name: name.into(), template: Some(template), is_ephemeral: false };
        self.claims = others.filter(|other| *other.name != *name).chain([claim]).collect();
    }
}

impl PodSpec {
    /// Whether it asks for devices by the extended resource that every DeviceClass has.
    pub(crate) fn names_device_class(&self) -> bool {
        self.request.names().any(|name| name.as_str().starts_with(CLASS_RESOURCE_PREFIX))
    }

    /// The keys of other pods' labels that its rules select on.
    pub(crate) fn selected_keys(&self) -> impl Iterator<Item = &LabelKey> {
        let spread = self.spread.iter().flat_map(SpreadConstraint::keys);
        self.affinity.iter().flat_map(PodAffinityTerm::keys).chain(spread)
    }

    /// Whether a required or preferred pod affinity term looks beyond the pod's own namespace.
    pub fn has_cross_namespace_affinity(&self) -> bool {
        self.has_cross_namespace_affinity
    }

    /// Replaces the resources of a pod that does not exist yet, and its request with them.
    pub fn set_resources(&mut self, resources: PodResources) {
        self.request = resources::on_node(resources.requests());
        self.resources = resources;
    }
}
