//! What quotas and LimitRanges look at in a pod.

use allot_model::ResourceName;
use allot_model::admission::{AdmissionRequest, Measure, TaskClass, Unstated};

use crate::objects::pods::{ContainerResources, PodResources, PodSpec};

/// What quotas count of the pod itself.
pub(super) fn request(spec: &PodSpec) -> AdmissionRequest {
    let class = TaskClass {
        has_deadline: spec.has_deadline,
        best_effort: spec.resources.is_best_effort(),
        priority_class: Some(spec.priority_class.clone()).filter(|name| !name.is_empty()),
        cross_namespace_affinity: spec.has_cross_namespace_affinity(),
    };
    let (limits, unstated) = (spec.resources.limits(), unstated(&spec.resources));
    AdmissionRequest { limits, class, unstated, ..AdmissionRequest::default() }
}

/// A quota on CPU or memory demands them of every container, unless the pod has resources of its
/// own.
fn unstated(resources: &PodResources) -> Vec<Unstated> {
    if resources.pod_requests.names().chain(resources.pod_limits.names()).next().is_some() {
        return Vec::new();
    }
    let compute = [ResourceName::cpu(), ResourceName::memory()];
    let measures = compute.clone().map(Measure::Request).into_iter();
    let left_out = measures.chain(compute.map(Measure::Limit)).filter_map(|measure| {
        let lacks = |container: &&ContainerResources| match &measure {
            Measure::Limit(resource) => container.limits.listed(resource).is_none(),
            Measure::Request(resource) => container.requests.listed(resource).is_none(),
            _ => false,
        };
        let container = resources.containers.iter().find(lacks)?.name.clone();
        Some(Unstated { measure, container })
    });
    left_out.collect()
}
