//! Computes a pod's effective request: what kube-scheduler sets aside for it on a node.
//!
//! Sums are in thousandths of every resource, as the API server keeps them, and are rounded up
//! once.

use std::collections::HashMap;

use allot_model::{Quantity, ResourceName, Resources, Unit};

use super::{Container, ContainerStatus, FieldErrors, ResourceList, Spec, Status};

pub(super) fn effective(spec: &Spec, status: &Status, errors: &mut FieldErrors) -> Resources {
    let resize =
        status.condition("PodResizePending").map_or(&status.resize, |pending| &pending.reason);
    let mut calculator = RequestCalculator { infeasible: resize == "Infeasible", errors };

    let containers = calculator.containers(spec, status);
    let mut total = calculator.with_pod_level(containers, spec, status);
    total.add(&calculator.thousandths(&spec.overhead));

    let rounded = total.iter().filter(|&(_, amount)| amount > 0).map(|(resource, amount)| {
        let per_unit = if resource.unit() == Unit::Millicores { 1 } else { 1000 };
        (resource.clone(), amount.div_ceil(per_unit))
    });
    rounded.chain([(ResourceName::pods(), 1)]).collect()
}

/// A pod's requests as desired in its spec, as allocated by the node, and as actuated. They differ
/// during a resize, when the pod holds the largest of the three sums.
type ResizeStages = [Resources; 3];

struct RequestCalculator<'a> {
    /// Whether the node has refused a resize, so that the spec says more than the pod holds.
    infeasible: bool,
    errors: &'a mut FieldErrors,
}

impl RequestCalculator<'_> {
    /// The most that the containers need at any one time.
    fn containers(&mut self, spec: &Spec, status: &Status) -> Resources {
        let statuses = status.container_statuses.iter().chain(&status.init_container_statuses);
        let statuses: HashMap<_, _> =
            statuses.map(|status| (status.name.as_str(), status)).collect();
        let status_of = |container: &Container| statuses.get(container.name.as_str()).copied();

        // Init containers run in order, each beside the sidecars that started before it.
        let mut running = ResizeStages::default();
        let mut peak = Resources::default();
        for container in &spec.init_containers {
            if container.restart_policy == "Always" {
                self.add_container(&mut running, container, status_of(container));
            } else {
                let mut beside_sidecars = running.clone();
                self.add_container(&mut beside_sidecars, container, None);
                peak = beside_sidecars.iter().fold(peak, largest);
            }
        }
        for container in &spec.containers {
            self.add_container(&mut running, container, status_of(container));
        }
        running.iter().fold(peak, largest)
    }

    fn add_container(
        &mut self,
        [desired_sum, allocated_sum, actuated_sum]: &mut ResizeStages,
        container: &Container,
        status: Option<&ContainerStatus>,
    ) {
        // A limit stands in for a request that is left out.
        let limits = self.thousandths(&container.resources.limits);
        let desired = replaced(limits, &self.thousandths(&container.resources.requests));
        let mut stated = |list| Some(self.thousandths(list)).filter(|amounts| !amounts.is_zero());
        let allocated = status.and_then(|status| stated(&status.allocated_resources));
        let actuated = status.and_then(|status| stated(&status.resources.requests));
        let granted = allocated.as_ref().or(actuated.as_ref()).unwrap_or(&desired);
        desired_sum.add(if self.infeasible { granted } else { &desired });
        allocated_sum.add(granted);
        actuated_sum.add(actuated.as_ref().unwrap_or(granted));
    }

    /// Replaces the sums of the `containers` with the pod-level resources, where the pod has any.
    fn with_pod_level(&mut self, containers: Resources, spec: &Spec, status: &Status) -> Resources {
        // A limit alone stands in only for a resource that no container asks for.
        let limits = self.thousandths(&spec.resources.limits);
        let limits = only(&limits, |resource| containers.listed(resource).is_none());
        let requested = replaced(limits, &self.thousandths(&spec.resources.requests));
        let allocated = self.thousandths(&status.allocated_resources);
        let mut granted = largest(allocated, &self.thousandths(&status.resources.requests));
        if !self.infeasible || granted.is_zero() {
            granted = largest(granted, &requested);
        }
        let applies = |resource: &ResourceName| {
            let name = resource.as_str();
            requested.listed(resource).is_some()
                && (matches!(name, "cpu" | "memory") || name.starts_with("hugepages-"))
        };
        replaced(containers, &only(&granted, applies))
    }

    fn thousandths(&mut self, list: &ResourceList) -> Resources {
        let amounts = list.iter().filter_map(|(name, text)| {
            let resource = self.errors.check("resources", name.parse())?;
            let amount = text.0.parse().and_then(|quantity: Quantity| {
                // The first call rejects a fraction of a GPU. Reading it as CPU gives thousandths.
                quantity.of(&resource).and(quantity.of(&ResourceName::cpu()))
            });
            Some((resource, self.errors.check(name, amount)?))
        });
        amounts.collect()
    }
}

pub(super) fn largest(mut left: Resources, right: &Resources) -> Resources {
    for (resource, amount) in right.iter() {
        left.set(resource.clone(), amount.max(left.get(resource)));
    }
    left
}

fn replaced(mut old: Resources, new: &Resources) -> Resources {
    new.iter().for_each(|(resource, amount)| old.set(resource.clone(), amount));
    old
}

fn only(amounts: &Resources, keep: impl Fn(&ResourceName) -> bool) -> Resources {
    let kept = amounts.iter().filter(|(resource, _)| keep(resource));
    kept.map(|(resource, amount)| (resource.clone(), amount)).collect()
}
