//! Admission of a pod that does not exist yet.

use std::sync::Arc;

use allot_model::admission::{AdmissionRequest, Declared, Subject};

use super::object_use::{device_claim, volume_claim};
use super::request::request;
use super::rules::rules;
use crate::objects::cluster::{Availability, ClusterObjects};
use crate::objects::kind::ObjectKind;
use crate::objects::pods::{Pod, PodResources};

/// Gives the pod's containers the defaults of its namespace's LimitRanges. Where admission depends
/// on a kind that was not read, that becomes an unmodelled constraint.
pub fn set_defaults(pod: &mut Pod, objects: &ClusterObjects) {
    let rules = rules(&pod.namespace, objects);
    if !rules.bounds.is_empty() {
        let mut resources = pod.spec.resources.clone();
        for container in &mut resources.containers {
            rules.set_defaults(&mut container.requests, &mut container.limits);
        }
        Arc::make_mut(&mut pod.spec).set_resources(resources);
    }

    let mut unknown = Vec::new();
    if objects.availability(ObjectKind::LimitRange) == Availability::Forbidden
        && !request(&pod.spec).unstated.is_empty()
    {
        unknown.push("the defaults of the namespace's LimitRanges, which it may not read".into());
    }
    let mut templates = pod.claims.iter().filter_map(|claim| claim.template.as_ref());
    if objects.is_missing(ObjectKind::StorageClass)
        && templates.any(|claim| claim.class.is_none())
        && rules.terms().any(|(_, term)| term.name.contains(".storageclass."))
    {
        unknown.push("the quota on its default StorageClass, which was not read".into());
    }
    if !unknown.is_empty() {
        Arc::make_mut(&mut pod.spec).constraints.unmodelled.extend(unknown);
    }
}

/// What admission checks of the pod, after [`set_defaults`], and of the claims that are made for it.
pub fn new_request(pod: &Pod, objects: &ClusterObjects) -> AdmissionRequest {
    let resources = &pod.spec.resources;
    let containers = resources.containers.iter().map(|container| Declared {
        subject: Subject::Container,
        name: container.name.clone(),
        requests: container.requests.clone(),
        limits: container.limits.clone(),
    });
    // A LimitRange does not count a runtime's overhead.
    let own = PodResources { overhead: Default::default(), ..resources.clone() };
    let (requests, limits) = (own.requests(), own.limits());
    let whole = Declared { subject: Subject::Task, name: String::new(), requests, limits };

    let new =
        pod.claims.iter().filter(|claim| objects.claim(&pod.namespace, &claim.name).is_none());
    let volumes =
        new.filter_map(|claim| Some(volume_claim(&claim.name, claim.template.as_ref()?, objects)));
    let devices =
        pod.device_claims.iter().filter(|claim| claim.name.is_none()).filter_map(|claim| {
            let devices = objects.requested_devices(&pod.namespace, claim);
            Some(device_claim(claim.template.as_ref()?, &devices))
        });
    let mut request = request(&pod.spec);
    if objects.availability(ObjectKind::LimitRange) == Availability::Forbidden {
        // An unread default may supply what a quota demands.
        request.unstated.clear();
    }
    AdmissionRequest {
        declared: containers.chain([whole]).collect(),
        objects: volumes.chain(devices).collect(),
        ..request
    }
}

/// Whether the API server would refuse the pod now. A term that its quota's status has not counted
/// is taken for unused.
pub fn would_refuse(pod: &Pod, request: &AdmissionRequest, objects: &ClusterObjects) -> bool {
    let rules = rules(&pod.namespace, objects);
    request.over_own_limit().is_some()
        || rules.broken_bound(request).is_some()
        || rules.demanded(request).is_some()
        || rules.terms().any(|(quota, term)| {
            let charge = quota.charge(term, |resource| pod.spec.request.get(resource), request);
            charge.tasks_within(term.hard.saturating_sub(term.used.unwrap_or(0))) == 0
        })
}
