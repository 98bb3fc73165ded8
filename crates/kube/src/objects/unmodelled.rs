//! Names the hard constraints of a pod that Allot does not check when it only reads a cluster.
//!
//! Invariant: a pod that kube-scheduler could refuse for such a reason is never said to start.

use allot_model::external_rules::AntiAffinityTerm;
use allot_model::spec::QueueSpec;

use super::{FieldErrors, Spec, label_selector};

pub const VOLUME_CLAIMS: &str = "its persistent volume claims";
pub const RUNNING_POD_ANTI_AFFINITY: &str = "the anti-affinity of running pods";
/// How kube-scheduler words a conflict with the anti-affinity of a running pod.
const ANTI_AFFINITY_MESSAGE: &str = "existing pods anti-affinity";

/// The unmodelled constraints of a pending pod. `message` is that of its `PodScheduled` condition.
pub(super) fn of_pending_pod(spec: &Spec, message: Option<&str>) -> Vec<String> {
    let containers = spec.containers.iter().chain(&spec.init_containers);
    let mut ports = containers.flat_map(|container| &container.ports);
    let mut claims =
        spec.volumes.iter().map(|volume| volume.persistent_volume_claim.or(volume.ephemeral));
    let mut spreads = spec.topology_spread_constraints.iter();
    let must_spread = spreads.any(|spread| spread.when_unsatisfiable != "ScheduleAnyway");
    let has_conflict = message.is_some_and(|text| text.contains(ANTI_AFFINITY_MESSAGE));
    applicable(&[
        (!spec.scheduling_gates.is_empty(), "its scheduling gates"),
        (!spec.affinity.pod_affinity.required.is_empty(), "its pod affinity"),
        (!spec.affinity.pod_anti_affinity.required.is_empty(), "its pod anti-affinity"),
        (must_spread, "its topology spread"),
        // On the host's network every port is a host port.
        (ports.any(|port| port.host_port > 0 || spec.host_network), "its host ports"),
        (claims.any(|claim| claim.is_some()), VOLUME_CLAIMS),
        (!spec.resource_claims.is_empty(), "its resource claims"),
        (has_conflict, RUNNING_POD_ANTI_AFFINITY),
    ])
}

/// The descriptions whose condition is true.
pub fn applicable(all: &[(bool, &str)]) -> Vec<String> {
    all.iter().filter(|(applies, _)| *applies).map(|&(_, description)| description.into()).collect()
}

/// A pod's required anti-affinity terms.
pub(super) fn anti_affinity_terms(spec: &Spec) -> Vec<AntiAffinityTerm> {
    // A term with no selector matches no pod.
    let terms = spec.affinity.pod_anti_affinity.required.iter().filter_map(|term| {
        let anywhere = !term.namespaces.is_empty() || term.namespace_selector.is_some();
        // An invalid requirement is left out, so more pods are reported as unmodelled, never fewer.
        let selector =
            label_selector(term.label_selector.as_ref()?, "", &mut FieldErrors::default());
        Some(AntiAffinityTerm { selector, all_namespaces: anywhere })
    });
    terms.collect()
}

/// Records on a namespace's queue the anti-affinity terms of its pods, sorted and deduplicated.
pub(crate) fn set_anti_affinity<'a>(
    all: impl Iterator<Item = &'a AntiAffinityTerm>,
    queue: &mut QueueSpec,
) {
    let mut all: Vec<_> = all.cloned().collect();
    all.sort_by_cached_key(|term| (term.selector.to_string(), term.all_namespaces));
    all.dedup();
    queue.rules.anti_affinity = all;
}
