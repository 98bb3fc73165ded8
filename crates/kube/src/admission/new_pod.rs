//! Admission of a pod that does not exist yet, and of the claims that are made for a pod.

use std::sync::Arc;

use allot_model::admission::{AdmissionRequest, Declared, ObjectUse, Subject};
use allot_model::format::excerpt;
use allot_model::report::ReasonCode;
use allot_model::workload::Hold;
use allot_model::{ResourceName, Resources};

use super::object_use::{device_claim, volume_claim};
use super::request::request;
use super::rules::{has_rules, rules};
use crate::objects::cluster::{Availability, ClusterObjects};
use crate::objects::kind::ObjectKind;
use crate::objects::pods::{ContainerRole, Pod, PodResources};

/// Gives the pod's containers the defaults of its namespace's LimitRanges, and refuses it if they
/// then contradict its own resources. Where admission depends on a kind that was not read, that
/// becomes an unmodelled constraint.
pub fn set_defaults(pod: &mut Pod, objects: &ClusterObjects) {
    let rules = rules(&pod.namespace, objects);
    if !rules.bounds.is_empty() {
        let mut resources = pod.spec.resources.clone();
        for container in &mut resources.containers {
            rules.set_defaults(&mut container.requests, &mut container.limits);
        }
        Arc::make_mut(&mut pod.spec).set_resources(resources);
    }
    if let Some(conflict) = pod_level_conflict(&pod.spec.resources) {
        let defaults =
            if rules.bounds.is_empty() { "" } else { "with its LimitRange's defaults, " };
        let message = format!("The API server refuses the pod: {defaults}{conflict}.");
        let refusal = &mut Arc::make_mut(&mut pod.spec).refusal;
        refusal.get_or_insert(Hold::new(ReasonCode::AdmissionRefused, message));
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

/// How `spec.resources` contradicts itself or the containers, if it does.
fn pod_level_conflict(resources: &PodResources) -> Option<String> {
    let PodResources { containers, pod_requests, pod_limits, .. } = resources;
    let above = |amounts: &Resources, ceiling: &Resources, what: &str| {
        let (resource, most) = ceiling.iter().find(|&(name, most)| amounts.get(name) > most)?;
        let [amount, most] = [amounts.get(resource), most].map(|amount| resource.spell(amount));
        Some(format!("{resource}={amount}, which is more than the {most} in spec.resources.{what}"))
    };
    // Only a pod that has resources of its own is checked.
    pod_requests.names().chain(pod_limits.names()).next()?;
    if let Some(excess) = above(pod_requests, pod_limits, "limits") {
        return Some(format!("it requests {excess}"));
    }
    let summed = PodResources { containers: containers.clone(), ..PodResources::default() };
    if let Some(excess) = above(&summed.requests(), pod_requests, "requests") {
        return Some(format!("its containers request {excess}"));
    }
    // Huge pages cannot be overcommitted, so their limits are summed.
    let limits = summed.limits();
    let is_huge = |(name, _): &(&ResourceName, _)| name.as_str().starts_with("hugepages-");
    let huge = limits.iter().filter(is_huge).map(|(name, limit)| (name.clone(), limit));
    if let Some(excess) = above(&huge.collect(), pod_limits, "limits") {
        return Some(format!("its containers have limits of {excess}"));
    }
    containers.iter().filter(|container| container.role == ContainerRole::App).find_map(
        |container| {
            let excess = above(&container.limits, pod_limits, "limits")?;
            Some(format!("the container {} has a limit of {excess}", excerpt(&container.name)))
        },
    )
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

    let mut request = request(&pod.spec);
    if objects.availability(ObjectKind::LimitRange) == Availability::Forbidden {
        // An unread default may supply what a quota demands.
        request.unstated.clear();
    }
    AdmissionRequest {
        declared: containers.chain([whole]).collect(),
        objects: volume_claims(pod, objects).chain(device_claims(pod, objects)).collect(),
        ..request
    }
}

/// What quotas count of a pod that exists. While it waits, they may still refuse the claims that
/// controllers make for it.
pub fn existing_request(pod: &Pod, objects: &ClusterObjects) -> AdmissionRequest {
    let mut request = request(&pod.spec);
    let has_claims = !pod.claims.is_empty() || !pod.device_claims.is_empty();
    if pod.is_waiting() && has_claims && has_rules(&pod.namespace, objects) {
        if !objects.is_missing(ObjectKind::PersistentVolumeClaim) {
            request.objects.extend(volume_claims(pod, objects));
        }
        request.objects.extend(device_claims(pod, objects));
    }
    request
}

/// The volume claims that are still to be made from templates.
fn volume_claims(pod: &Pod, objects: &ClusterObjects) -> impl Iterator<Item = ObjectUse> {
    let new =
        pod.claims.iter().filter(|claim| objects.claim(&pod.namespace, &claim.name).is_none());
    new.filter_map(|claim| Some(volume_claim(&claim.name, claim.template.as_ref()?, objects)))
}

/// The device claims that are still to be made from templates.
fn device_claims(pod: &Pod, objects: &ClusterObjects) -> impl Iterator<Item = ObjectUse> {
    pod.device_claims.iter().filter(|claim| claim.name.is_none()).filter_map(|claim| {
        let devices = objects.requested_devices(&pod.namespace, claim);
        Some(device_claim(claim.template.as_ref()?, &devices))
    })
}

/// Whether the API server would refuse the pod now. A term that its quota's status has not counted
/// is taken for unused.
pub fn would_refuse(pod: &Pod, request: &AdmissionRequest, objects: &ClusterObjects) -> bool {
    let rules = rules(&pod.namespace, objects);
    pod.spec.refusal.is_some()
        || request.over_own_limit().is_some()
        || rules.broken_bound(request).is_some()
        || rules.demanded(request).is_some()
        || rules.terms().any(|(quota, term)| {
            let charge = quota.charge(term, |resource| pod.spec.request.get(resource), request);
            charge.tasks_within(term.hard.saturating_sub(term.used.unwrap_or(0))) == 0
        })
}
