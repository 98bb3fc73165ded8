//! Parses a Pod for the scheduler. However malformed it is, it still counts on its node.

use allot_kube::Object;
use allot_kube::objects::unmodelled::applicable;
use allot_kube::objects::{FieldErrors, InvalidValue, pod};
use allot_model::Labels;
use allot_model::format::printable;
use k8s_openapi::jiff::Timestamp;
use serde_json::value::RawValue;
use serde_json::{Value, from_str};

use super::pod_affinity::{self, NamespaceLabels, NamespaceSelectorTerm};
use super::pod_labels;
use super::schema::{Pod, PodSpec, StringMap};
use super::volumes::{PodVolumes, StorageState};
use crate::{PodId, PodRequirements, SchedulingSpec};

/// A pod's requirements, before the parts that depend on namespaces and volumes are added.
pub(crate) struct UnresolvedPod {
    pub requirements: PodRequirements,
    pub namespace_terms: Vec<NamespaceSelectorTerm>,
    pub mounts: PodVolumes,
    is_pending: bool,
}

pub(crate) struct ParsedPod {
    pub created: i64,
    pub unresolved: UnresolvedPod,
    pub labels: Labels,
    pub scheduling: Option<SchedulingSpec>,
    /// The first error in the pod's fields.
    pub error: Option<String>,
}

impl UnresolvedPod {
    /// Whether the requirements depend on no other object.
    pub fn is_resolved(&self) -> bool {
        self.namespace_terms.is_empty() && self.mounts.is_empty()
    }

    pub fn resolve(
        &self,
        pod: &PodId,
        namespaces: &NamespaceLabels,
        storage: &StorageState,
    ) -> PodRequirements {
        let mut requirements = self.requirements.clone();
        for term in &self.namespace_terms {
            term.add_to(&mut requirements.affinity, namespaces);
        }
        storage.add_to(&mut requirements, pod, &self.mounts, self.is_pending);
        requirements
    }
}

/// If the pod is malformed, falls back to the fields that give its identity, node and scheduler.
pub(crate) fn parse_scheduler_fields(text: &RawValue, errors: &mut FieldErrors) -> Pod {
    from_str(text.get()).unwrap_or_else(|_| {
        errors.add("spec", InvalidValue::WrongType);
        let all: Value = from_str(text.get()).unwrap_or_default();
        let text = |part: &str, field: &str| all[part][field].as_str().unwrap_or_default().into();
        let mut pod = Pod::default();
        pod.metadata.name = text("metadata", "name");
        pod.metadata.namespace = text("metadata", "namespace");
        pod.metadata.uid = text("metadata", "uid");
        pod.metadata.resource_version = text("metadata", "resourceVersion");
        pod.metadata.deletion_timestamp = text("metadata", "deletionTimestamp");
        pod.spec.node_name = text("spec", "nodeName");
        pod.spec.scheduler_name = text("spec", "schedulerName");
        pod.status.phase = text("status", "phase");
        pod
    })
}

/// Parses the fields that the reader uses too. If they are malformed, falls back to the containers.
fn parse_common_fields(text: &RawValue, name: &str, errors: &mut FieldErrors) -> Object {
    from_str(text.get()).unwrap_or_else(|_| {
        errors.add("spec", InvalidValue::WrongType);
        let mut all: Value = from_str(text.get()).unwrap_or_default();
        let containers = all.pointer_mut("/spec/containers").map(Value::take).unwrap_or_default();
        let mut object = Object::default();
        object.metadata.name = name.into();
        object.spec.containers = serde_json::from_value(containers).unwrap_or_default();
        object
    })
}

pub(crate) fn read(
    text: &RawValue,
    fields: &Pod,
    is_ours: bool,
    is_pending: bool,
    mut errors: FieldErrors,
) -> ParsedPod {
    let pod =
        pod::convert(parse_common_fields(text, &fields.metadata.name, &mut errors), &mut errors);
    let (affinity, namespace_terms) = pod_affinity::read(fields, &mut errors);
    let spec = is_ours.then(|| pod_labels::read(fields, pod.owner, pod.priority, &mut errors));
    let error = errors.first_message().as_deref().map(printable);

    let (request, mut constraints) = (pod.request, pod.constraints);
    constraints.unmodelled = if is_pending { unmodelled(&fields.spec) } else { Vec::new() };
    let blocker = match &error {
        Some(error) if is_pending => Some(format!("It is malformed: {error}.")),
        _ => None,
    };
    let requirements =
        PodRequirements { container: pod.container, request, constraints, affinity, blocker };
    let mounts = PodVolumes::of(fields);
    ParsedPod {
        created: pod.created.parse().map_or(0, Timestamp::as_second),
        unresolved: UnresolvedPod { requirements, namespace_terms, mounts, is_pending },
        labels: labels(&fields.metadata.labels),
        scheduling: spec,
        error,
    }
}

/// No label is lost here: Allot accepts every key that the API server does.
pub(crate) fn labels(given: &StringMap) -> Labels {
    given.iter().filter_map(|(key, value)| Some((key.parse().ok()?, value.clone()))).collect()
}

/// Names the filters of kube-scheduler that apply to this pod and that Allot does not implement.
fn unmodelled(spec: &PodSpec) -> Vec<String> {
    let has_disk = spec.volumes.iter().any(|volume| {
        let cloud_disk = volume.aws_elastic_block_store.or(volume.gce_persistent_disk);
        cloud_disk.or(volume.iscsi).or(volume.rbd).is_some()
    });
    let containers = spec.containers.iter().chain(&spec.init_containers);
    let mut restarts = containers.flat_map(|container| &container.restart_policy_rules);
    let restarts_all = restarts.any(|rule| rule.action == "RestartAllContainers");
    let needs_user_namespace = spec.host_network && spec.host_users == Some(false);
    applicable(&[
        (!spec.resource_claims.is_empty(), "its resource claims"),
        (has_disk, "conflicts over its EBS, GCE, iSCSI or RBD disks"),
        (spec.workload_ref.or(spec.scheduling_group).is_some(), "its scheduling group"),
        (restarts_all, "the node feature that restarts all its containers"),
        (needs_user_namespace, "the node feature for a user namespace on the host's network"),
    ])
}
