//! The kinds of object that Allot reads, and where an API server serves each.

use std::fmt;
use std::sync::Arc;

use allot_formats::syntax::Fragment;
use serde::de::IgnoredAny;

use super::schema::{ResourceList, empty_if_null};
use crate::api_types;

const V1: &[&str] = &["v1"];
const DRA: &[&str] = &["v1", "v1beta2", "v1beta1"];
const NAMESPACED: bool = true;
const CLUSTER: bool = false;

struct KindInfo {
    name: &'static str,
    group: &'static str,
    versions: &'static [&'static str],
    resource: &'static str,
    is_namespaced: bool,
}

macro_rules! kinds {
    ($($kind:ident: $name:literal, $group:literal, $versions:expr, $resource:literal, $scope:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum ObjectKind {
            $($kind,)*
        }

        impl ObjectKind {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$kind),*];

            fn info(self) -> KindInfo {
                match self {
                    $(Self::$kind => KindInfo {
                        name: $name,
                        group: $group,
                        versions: $versions,
                        resource: $resource,
                        is_namespaced: $scope,
                    },)*
                }
            }
        }
    };
}

kinds! {
    Node: "Node", "", V1, "nodes", CLUSTER;
    Pod: "Pod", "", V1, "pods", NAMESPACED;
    Namespace: "Namespace", "", V1, "namespaces", CLUSTER;
    ResourceQuota: "ResourceQuota", "", V1, "resourcequotas", NAMESPACED;
    LimitRange: "LimitRange", "", V1, "limitranges", NAMESPACED;
    ClusterResourceQuota:
        "ClusterResourceQuota", "quota.openshift.io", V1, "clusterresourcequotas", CLUSTER;
    AppliedClusterResourceQuota: "AppliedClusterResourceQuota", "quota.openshift.io", V1,
        "appliedclusterresourcequotas", NAMESPACED;
    Event: "Event", "", V1, "events", NAMESPACED;
    ReplicaSet: "ReplicaSet", "apps", V1, "replicasets", NAMESPACED;
    Deployment: "Deployment", "apps", V1, "deployments", NAMESPACED;
    StatefulSet: "StatefulSet", "apps", V1, "statefulsets", NAMESPACED;
    DaemonSet: "DaemonSet", "apps", V1, "daemonsets", NAMESPACED;
    Job: "Job", "batch", V1, "jobs", NAMESPACED;
    CronJob: "CronJob", "batch", V1, "cronjobs", NAMESPACED;
    ReplicationController: "ReplicationController", "", V1, "replicationcontrollers", NAMESPACED;
    PodDisruptionBudget: "PodDisruptionBudget", "policy", V1, "poddisruptionbudgets", NAMESPACED;
    PersistentVolumeClaim: "PersistentVolumeClaim", "", V1, "persistentvolumeclaims", NAMESPACED;
    PersistentVolume: "PersistentVolume", "", V1, "persistentvolumes", CLUSTER;
    StorageClass: "StorageClass", "storage.k8s.io", V1, "storageclasses", CLUSTER;
    CsiNode: "CSINode", "storage.k8s.io", V1, "csinodes", CLUSTER;
    CsiDriver: "CSIDriver", "storage.k8s.io", V1, "csidrivers", CLUSTER;
    CsiStorageCapacity:
        "CSIStorageCapacity", "storage.k8s.io", V1, "csistoragecapacities", NAMESPACED;
    RuntimeClass: "RuntimeClass", "node.k8s.io", V1, "runtimeclasses", CLUSTER;
    PriorityClass: "PriorityClass", "scheduling.k8s.io", V1, "priorityclasses", CLUSTER;
    ResourceSlice: "ResourceSlice", "resource.k8s.io", DRA, "resourceslices", CLUSTER;
    ResourceClaim: "ResourceClaim", "resource.k8s.io", DRA, "resourceclaims", NAMESPACED;
    ResourceClaimTemplate:
        "ResourceClaimTemplate", "resource.k8s.io", DRA, "resourceclaimtemplates", NAMESPACED;
    DeviceClass: "DeviceClass", "resource.k8s.io", DRA, "deviceclasses", CLUSTER;
    PodGroup: "PodGroup", "scheduling.k8s.io", &["v1alpha2"], "podgroups", NAMESPACED;
}

api_types! {
    struct Shape {
        spec: ShapeSpec,
        status: ShapeStatus,
    }

    struct ShapeSpec {
        containers: Vec<IgnoredAny>,
        hard: ResourceList,
    }

    struct ShapeStatus {
        allocatable: ResourceList,
        capacity: ResourceList,
    }
}

impl ObjectKind {
    /// The kind called `name`. A kind of the same name in another API group gives `None`.
    pub fn named(api_version: &str, name: &str) -> Option<Self> {
        let kind = Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))?;
        match (kind, api_version.split_once('/').map(|(group, _)| group)) {
            // Volcano and the coscheduling plugin have a PodGroup too.
            (Self::PodGroup, None) => None,
            (_, None) | (Self::Event, Some("events.k8s.io")) => Some(kind),
            (_, Some(group)) => (group == kind.group()).then_some(kind),
        }
    }

    /// Infers the kind of an object that does not state it, from fields that only one kind has.
    pub fn by_shape(object: Fragment) -> Option<Self> {
        let Shape { spec, status } = object.parse().ok()?;
        if !spec.containers.is_empty() {
            Some(Self::Pod)
        } else if !status.allocatable.is_empty() || status.capacity.contains_key("cpu") {
            Some(Self::Node)
        } else if !spec.hard.is_empty() {
            Some(Self::ResourceQuota)
        } else {
            None
        }
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Its API group; empty for the core group.
    pub fn group(self) -> &'static str {
        self.info().group
    }

    /// The versions that Allot can read, newest first.
    pub fn versions(self) -> &'static [&'static str] {
        self.info().versions
    }

    /// Its name in URLs and in RBAC rules.
    pub fn resource(self) -> &'static str {
        self.info().resource
    }

    pub fn is_namespaced(self) -> bool {
        self.info().is_namespaced
    }

    /// Whether a cluster can be read without it.
    pub fn is_optional(self) -> bool {
        !matches!(self, Self::Node | Self::Pod)
    }

    /// Whether its objects make pods, themselves or through others.
    pub fn is_owner(self) -> bool {
        (Self::ReplicaSet..=Self::ReplicationController).contains(&self)
    }
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Names one object of a cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    /// Empty for a kind that has no namespace.
    pub namespace: Arc<str>,
    pub kind: ObjectKind,
    pub name: Arc<str>,
}

impl ObjectId {
    pub fn new(kind: ObjectKind, namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), kind, name: name.into() }
    }
}
