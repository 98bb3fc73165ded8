//! Converts a Pod or a pod template, by the same code.

use std::sync::Arc;

use allot_model::format::{excerpt, printable};
use allot_model::report::ReasonCode;
use allot_model::spec::NodeTerm;
use allot_model::workload::Hold;

use super::schema::{self, PodObject, PodStatus, PodTemplateSpec};
use super::{
    Annotations, DEFAULT_SCHEDULER, DeviceClaim, OwnerRef, Pod, PodPhase, PodSpec, PodTemplate,
    ThinList, VolumeClaim, affinity, labels, resources,
};
use crate::objects::schema::AnnotationMap;
use crate::objects::storage::ClaimSpec;
use crate::objects::{FieldErrors, InvalidValue, constraints};

const KEPT_ANNOTATIONS: [&str; 3] = ["allot/", "yunikorn.apache.org/", "spark"];
/// YuniKorn writes this on each pod, with a value of its own.
const SCHEDULED_AT: &str = "yunikorn.apache.org/scheduled-at";
/// How much of a kubelet's message is quoted, in characters.
const MAX_MESSAGE_LENGTH: usize = 300;

impl Pod {
    /// However malformed the pod is, the result counts on its node. It is held if it has errors.
    pub fn convert(object: PodObject, errors: &mut FieldErrors) -> Self {
        let PodObject { metadata, spec: given, status } = object;
        let owner = metadata.controller().map(|owner| OwnerRef {
            kind: owner.kind.clone(),
            name: owner.name.clone(),
            uid: owner.uid.clone(),
        });
        let namespace = errors.namespace(metadata.namespace);
        let mut spec = convert_spec(&given, &status, false, errors);
        let claims = named_for(&volume_claims(&given, errors), &metadata.name);
        spec.refusal = errors.first_message().map(|error| {
            Hold::new(ReasonCode::Held, format!("It is malformed: {}.", printable(&error)))
        });

        let phase = phase(&given, &status);
        let is_daemon = owner.as_ref().is_some_and(|owner| owner.kind == "DaemonSet");
        let only_node = if is_daemon { take_only_node(&mut spec.constraints.any_of) } else { None };
        let is_terminating = !metadata.deletion_timestamp.is_empty();
        let may_stall = matches!(phase, PodPhase::Bound { .. }) && !is_terminating;
        Self {
            namespace: namespace.into(),
            name: metadata.name.into(),
            uid: metadata.uid.into(),
            owner: owner.map(Arc::new),
            created: crate::objects::schema::seconds(&metadata.creation_timestamp),
            labels: labels(metadata.labels).into(),
            is_mirror: metadata.annotations.contains_key("kubernetes.io/config.mirror"),
            annotations: kept_annotations(metadata.annotations),
            spec: Arc::new(spec),
            claims,
            device_claims: device_claims(&given, &status),
            only_node: if matches!(phase, PodPhase::Waiting { .. }) { only_node } else { None },
            phase,
            is_terminating,
            is_ready: (status.condition("Ready"))
                .map_or(status.phase != "Pending", |ready| ready.status == "True")
                && may_stall,
            stall: if may_stall { stall(&status).map(Arc::new) } else { None },
        }
    }
}

impl PodTemplate {
    pub fn convert(given: PodTemplateSpec, errors: &mut FieldErrors) -> Self {
        let (PodTemplateSpec { metadata, spec: given }, status) = (given, PodStatus::default());
        let spec = convert_spec(&given, &status, true, errors);
        Self {
            labels: labels(metadata.labels),
            annotations: kept_annotations(metadata.annotations),
            spec: Arc::new(PodSpec { node_name: given.node_name.clone(), ..spec }),
            claims: volume_claims(&given, errors).into(),
            device_claims: device_claims(&given, &status),
        }
    }

    /// A pod as its controller sends it, before the API server's admission plugins change it.
    pub(crate) fn to_pod(&self, namespace: &str, name: &str) -> Pod {
        Pod {
            namespace: namespace.into(),
            name: name.into(),
            uid: Arc::default(),
            owner: None,
            created: None,
            labels: self.labels.clone().into(),
            annotations: self.annotations.clone(),
            spec: self.spec.clone(),
            claims: named_for(&self.claims, name),
            device_claims: self.device_claims.clone(),
            only_node: text(&self.spec.node_name),
            phase: PodPhase::Waiting { message: None, nominated: None },
            is_terminating: false,
            is_ready: false,
            is_mirror: false,
            stall: None,
        }
    }
}

fn convert_spec(
    given: &schema::PodSpec,
    status: &PodStatus,
    is_template: bool,
    errors: &mut FieldErrors,
) -> PodSpec {
    let container = given.containers.first().map(|container| container.name.clone());
    if container.is_none() {
        errors.add("spec.containers", InvalidValue::NoContainers);
    }
    let (request, resources) = resources::read(given, status, errors);
    let node_affinity = &given.affinity.node_affinity;
    let mut constraints =
        constraints::convert(&given.node_selector, node_affinity, &given.tolerations, errors);
    constraints.unmodelled = unmodelled(given);
    constraints.tolerations.shrink_to_fit();
    let or = |name: &str, default| String::from(if name.is_empty() { default } else { name });
    let group = given.scheduling_group.as_ref().map(|group| group.pod_group_name.clone());
    PodSpec {
        container: container.unwrap_or_default(),
        request,
        resources,
        priority: given.priority.unwrap_or_default(),
        priority_class: given.priority_class_name.clone(),
        never_preempts: given.preemption_policy == "Never",
        scheduler_name: or(&given.scheduler_name, DEFAULT_SCHEDULER),
        service_account: or(&given.service_account_name, "default"),
        has_deadline: given.active_deadline_seconds.is_some(),
        restarts_always: matches!(given.restart_policy.as_str(), "" | "Always"),
        host_network: given.host_network,
        runtime_class: given.runtime_class_name.clone(),
        node_name: String::new(),
        constraints,
        ports: affinity::ports(given),
        affinity: trimmed(affinity::terms(&given.affinity, is_template, errors)),
        spread: trimmed(affinity::spread(given, errors)),
        inline_disks: given.volumes.iter().filter_map(|volume| volume.migrated_driver()).collect(),
        gates: given.scheduling_gates.iter().map(|gate| gate.name.clone()).collect(),
        scheduling_group: group.unwrap_or_default(),
        refusal: None,
        has_cross_namespace_affinity: affinity::crosses_namespaces(&given.affinity),
    }
}

/// Names the filters of kube-scheduler that apply to this pod and that Allot does not implement.
fn unmodelled(spec: &schema::PodSpec) -> Vec<String> {
    let has_disk = spec.volumes.iter().any(|volume| {
        let cloud_disk = volume.aws_elastic_block_store.or(volume.gce_persistent_disk);
        cloud_disk.or(volume.iscsi).or(volume.rbd).is_some()
    });
    let containers = spec.containers.iter().chain(&spec.init_containers);
    let mut restarts = containers.flat_map(|container| &container.restart_policy_rules);
    let restarts_all = restarts.any(|rule| rule.action == "RestartAllContainers");
    let needs_user_namespace = spec.host_network && spec.host_users == Some(false);
    let all = [
        (has_disk, "conflicts over its EBS, GCE, iSCSI or RBD disks"),
        (spec.workload_ref.is_some(), "its scheduling group"),
        (restarts_all, "the node feature that restarts all its containers"),
        (needs_user_namespace, "the node feature for a user namespace on the host's network"),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, what)| what.into()).collect()
}

fn text(given: &str) -> Option<Arc<str>> {
    (!given.is_empty()).then(|| given.into())
}

fn phase(spec: &schema::PodSpec, status: &PodStatus) -> PodPhase {
    match status.phase.as_str() {
        "Succeeded" => PodPhase::Succeeded,
        "Failed" => PodPhase::Failed,
        _ if let Some(node) = text(&spec.node_name) => PodPhase::Bound { node },
        _ => {
            let refusal = status.condition("PodScheduled").filter(|found| found.status == "False");
            let message = refusal.and_then(|refusal| text(&refusal.message));
            PodPhase::Waiting { message, nominated: text(&status.nominated_node_name) }
        }
    }
}

/// Removes the affinity for its own node that each pod of a DaemonSet has.
fn take_only_node(terms: &mut Vec<NodeTerm>) -> Option<Arc<str>> {
    let [NodeTerm { selector, named, not_named }] = terms.as_slice() else { return None };
    let ([node], true) = (named.as_slice(), selector.is_empty() && not_named.is_empty()) else {
        return None;
    };
    let node = node.as_str().into();
    *terms = Vec::new();
    Some(node)
}

fn kept_annotations(AnnotationMap(mut all): AnnotationMap) -> Arc<Annotations> {
    let is_kept = |key: &str| KEPT_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix));
    all.retain(|key, _| is_kept(key) && key != SCHEDULED_AT);
    Arc::new(if all.is_empty() { Annotations::new() } else { all })
}

fn volume_claims(spec: &schema::PodSpec, errors: &mut FieldErrors) -> Vec<VolumeClaim> {
    let claims = spec.volumes.iter().filter_map(|volume| {
        if let Some(claim) = &volume.persistent_volume_claim {
            let name = claim.claim_name.as_str().into();
            return Some(VolumeClaim { name, template: None, is_ephemeral: false });
        }
        let template =
            ClaimSpec::convert(&volume.ephemeral.as_ref()?.volume_claim_template, errors);
        let name = volume.name.as_str().into();
        Some(VolumeClaim { name, template: Some(Arc::new(template)), is_ephemeral: true })
    });
    let mut claims: Vec<_> = claims.collect();
    claims.sort_by(|a, b| (a.is_ephemeral, &a.name).cmp(&(b.is_ephemeral, &b.name)));
    claims.dedup();
    claims
}

/// Gives each ephemeral claim the name that it has for the pod called `pod`.
fn named_for(claims: &[VolumeClaim], pod: &str) -> ThinList<VolumeClaim> {
    let each = claims.iter().cloned().map(|mut claim| {
        if claim.is_ephemeral {
            claim.name = format!("{pod}-{}", claim.name).into();
        }
        claim
    });
    each.collect()
}

/// `items` without spare capacity, since each workload keeps them.
fn trimmed<T>(mut items: Vec<T>) -> Vec<T> {
    items.shrink_to_fit();
    items
}

fn device_claims(spec: &schema::PodSpec, status: &PodStatus) -> ThinList<DeviceClaim> {
    let each = spec.resource_claims.iter().filter_map(|claim| {
        let made = status.resource_claim_statuses.iter().find(|made| made.name == claim.name);
        let name = match made {
            // A status without a name says that the pod needs no claim here.
            Some(made) => Some(text(&made.resource_claim_name)?),
            None => text(&claim.resource_claim_name),
        };
        Some(DeviceClaim { name, template: text(&claim.resource_claim_template_name) })
    });
    each.collect()
}

fn stall(status: &PodStatus) -> Option<Hold> {
    status.init_container_statuses.iter().chain(&status.container_statuses).find_map(|container| {
        let waiting = &container.state.waiting;
        let (code, cause) = match waiting.reason.as_str() {
            "ErrImagePull"
            | "ImagePullBackOff"
            | "ErrImageNeverPull"
            | "InvalidImageName"
            | "ImageInspectError"
            | "RegistryUnavailable"
            | "SignatureValidationFailed" => (ReasonCode::ImagePull, "cannot pull its image"),
            "CreateContainerConfigError" | "CreateContainerError" => {
                (ReasonCode::NotStarted, "cannot be created")
            }
            "RunContainerError" | "PreStartHookError" => (ReasonCode::NotStarted, "cannot be run"),
            _ => return None,
        };
        let said: String = waiting.message.chars().take(MAX_MESSAGE_LENGTH).collect();
        let said = printable(said.trim_end_matches('.'));
        let (name, colon) = (excerpt(&container.name), if said.is_empty() { "" } else { ": " });
        let reason = &waiting.reason;
        Some(Hold::new(code, format!("Its container `{name}` {cause} ({reason}){colon}{said}.")))
    })
}
