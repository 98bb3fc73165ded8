//! The hard constraints of pods that Allot does not check.
//!
//! Invariant: a pod that kube-scheduler could refuse for such a reason is never said to start.

use allot_model::rules::Repulsion;
use allot_model::spec::QueueSpec;

use super::FieldErrors;
use super::constraints::label_selector;
use super::schema::Spec;

pub const VOLUME_CLAIMS: &str = "its persistent volume claims";
pub const REPULSION: &str = "the anti-affinity of running pods";
/// How kube-scheduler words that one.
const REPULSION_MESSAGE: &str = "existing pods anti-affinity";

/// Those of a waiting pod. `message` is what its scheduler has said of it.
pub(super) fn of_pending_pod(spec: &Spec, message: Option<&str>) -> Vec<String> {
    let containers = spec.containers.iter().chain(&spec.init_containers);
    let mut ports = containers.flat_map(|container| &container.ports);
    let mut volumes = spec.volumes.iter();
    let mut spreads = spec.topology_spread_constraints.iter();
    let [with, without] = [&spec.affinity.pod_affinity, &spec.affinity.pod_anti_affinity]
        .map(|affinity| !affinity.required_during_scheduling_ignored_during_execution.is_empty());
    let all = [
        (!spec.scheduling_gates.is_empty(), "its scheduling gates"),
        (with, "its pod affinity"),
        (without, "its pod anti-affinity"),
        (
            spreads.any(|spread| spread.when_unsatisfiable != "ScheduleAnyway"),
            "its topology spread",
        ),
        // On the host's network every port is a host port.
        (ports.any(|port| port.host_port > 0 || spec.host_network), "its host ports"),
        (
            volumes.any(|volume| {
                volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some()
            }),
            VOLUME_CLAIMS,
        ),
        (!spec.resource_claims.is_empty(), "its resource claims"),
        (message.is_some_and(|text| text.contains(REPULSION_MESSAGE)), REPULSION),
    ];
    applicable(all).collect()
}

/// The descriptions whose condition is true.
pub fn applicable(
    all: impl IntoIterator<Item = (bool, &'static str)>,
) -> impl Iterator<Item = String> {
    all.into_iter().filter(|&(applies, _)| applies).map(|(_, description)| description.into())
}

/// The pods that a running pod keeps away.
pub(super) fn anti_affinity_terms(spec: &Spec) -> Vec<Repulsion> {
    let terms =
        &spec.affinity.pod_anti_affinity.required_during_scheduling_ignored_during_execution;
    // A term with no selector matches no pod.
    let repulsions = terms.iter().filter_map(|term| {
        let anywhere = !term.namespaces.is_empty() || term.namespace_selector.is_some();
        // A requirement that cannot be read is left out, which errs toward doubt.
        let selector =
            label_selector(term.label_selector.as_ref()?, "", &mut FieldErrors::default());
        Some(Repulsion { selector, anywhere })
    });
    repulsions.collect()
}

/// Gives a namespace's queue the repulsions of its pods, once each and in a fixed order.
pub(crate) fn set_anti_affinity<'a>(
    all: impl Iterator<Item = &'a Repulsion>,
    queue: &mut QueueSpec,
) {
    let mut all: Vec<_> = all.cloned().collect();
    all.sort_by_cached_key(|term| (term.selector.to_string(), term.anywhere));
    all.dedup();
    queue.rules.repels = all;
}
