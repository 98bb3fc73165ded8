//! Converts namespaces, priority classes, runtime classes and scheduling groups.

use std::collections::BTreeMap;

use allot_model::{Labels, Resources, Selector, Toleration};

use super::pods::{Annotations, labels};
use super::schema::{self, ObjectMeta, ResourceList, empty_if_null};
use super::{FieldErrors, constraints};
use crate::api_types;

/// The annotations by which a namespace gives each of its new pods a node selector.
const NODE_SELECTOR_ANNOTATIONS: [&str; 2] =
    ["openshift.io/node-selector", "scheduler.alpha.kubernetes.io/node-selector"];

api_types! {
    struct ClassObject {
        metadata: ObjectMeta,
        // PriorityClass fields.
        value: i32,
        global_default: bool,
        preemption_policy: String,
        // RuntimeClass fields.
        overhead: Overhead,
        scheduling: Scheduling,
        // PodGroup fields.
        spec: GroupFields,
    }

    struct Overhead {
        pod_fixed: ResourceList,
    }

    struct Scheduling {
        node_selector: BTreeMap<String, String>,
        tolerations: Vec<schema::Toleration>,
    }

    struct GroupFields {
        scheduling_policy: GroupPolicy,
    }

    struct GroupPolicy {
        gang: Option<GangPolicy>,
    }

    struct GangPolicy {
        min_count: u32,
    }
}

#[derive(Debug, PartialEq)]
pub struct Namespace {
    pub labels: Labels,
    pub annotations: Annotations,
    pub is_terminating: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct PriorityClass {
    pub value: i32,
    pub is_default: bool,
    pub never_preempts: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct RuntimeClass {
    pub overhead: Resources,
    pub nodes: Selector,
    pub tolerations: Vec<Toleration>,
}

#[derive(Debug, PartialEq)]
pub(super) struct PodGroup {
    /// How many of its pods must start together; `None` if each starts by itself.
    pub min_count: Option<u32>,
}

impl Namespace {
    pub(super) fn convert(ClassObject { mut metadata, .. }: ClassObject) -> Self {
        metadata.labels.insert("kubernetes.io/metadata.name".into(), metadata.name);
        Self {
            labels: labels(metadata.labels),
            annotations: metadata.annotations.0,
            is_terminating: !metadata.deletion_timestamp.is_empty(),
        }
    }

    /// What admission adds to the node selector of each new pod.
    pub(super) fn node_selector(&self) -> Option<Selector> {
        NODE_SELECTOR_ANNOTATIONS
            .into_iter()
            .find_map(|key| self.annotations.get(key)?.parse().ok())
    }
}

impl PriorityClass {
    pub fn convert(given: ClassObject) -> Self {
        let never_preempts = given.preemption_policy == "Never";
        Self { value: given.value, is_default: given.global_default, never_preempts }
    }

    /// One of the two classes that every cluster has.
    pub fn built_in(name: &str) -> Option<Self> {
        let value = match name {
            "system-cluster-critical" => 2_000_000_000,
            "system-node-critical" => 2_000_001_000,
            _ => return None,
        };
        Some(Self { value, is_default: false, never_preempts: false })
    }
}

impl RuntimeClass {
    pub fn convert(given: ClassObject, errors: &mut FieldErrors) -> Self {
        Self {
            overhead: errors.resources(&given.overhead.pod_fixed),
            nodes: constraints::node_selector(&given.scheduling.node_selector, errors),
            tolerations: constraints::tolerations(&given.scheduling.tolerations, errors),
        }
    }
}

impl PodGroup {
    pub fn convert(given: ClassObject) -> Self {
        Self { min_count: given.spec.scheduling_policy.gang.map(|gang| gang.min_count) }
    }
}
