//! A pod's requests and limits, and its effective request: what kube-scheduler sets aside for it.
//!
//! An existing pod's sums are in thousandths of every resource, as the API server keeps them, and
//! are rounded up once.

use std::collections::HashMap;

use allot_model::{Amount, Quantity, ResourceName, Resources, Unit};

use super::schema::{Container, PodSpec, PodStatus};
use crate::objects::FieldErrors;
use crate::objects::schema::ResourceList;

/// A pod's resources after the API server's defaults. An amount of 0 differs from none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodResources {
    /// The init containers in their order, then the others.
    pub containers: Vec<ContainerResources>,
    pub pod_requests: Resources,
    pub pod_limits: Resources,
    pub overhead: Resources,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ContainerResources {
    pub name: String,
    pub role: ContainerRole,
    pub requests: Resources,
    pub limits: Resources,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ContainerRole {
    App,
    /// It ends before the next container starts.
    Init,
    /// An init container that keeps running.
    Sidecar,
}

impl PodResources {
    /// The pod's total requests, with its overhead.
    pub fn requests(&self) -> Resources {
        let mut total = replaced(self.peak(|container| &container.requests), &self.pod_requests);
        total.add(&self.overhead);
        total
    }

    /// The pod's total limits. Its overhead counts only for a resource that has a limit.
    pub fn limits(&self) -> Resources {
        let mut total = replaced(self.peak(|container| &container.limits), &self.pod_limits);
        total.add(&only(&self.overhead, |resource| total.get(resource) > 0));
        total
    }

    /// Whether the pod's QoS class is BestEffort: it has no request or limit of CPU or memory.
    pub fn is_best_effort(&self) -> bool {
        let each = self.containers.iter().flat_map(|each| [&each.requests, &each.limits]);
        let mut all = each.chain([&self.pod_requests, &self.pod_limits]).flat_map(Resources::iter);
        !all.any(|(resource, amount)| amount > 0 && matches!(resource.as_str(), "cpu" | "memory"))
    }

    fn peak(&self, amounts: fn(&ContainerResources) -> &Resources) -> Resources {
        peak(self.containers.iter().map(|container| (container.role, amounts(container))))
    }

    fn rounded(mut self) -> Self {
        let each =
            self.containers.iter_mut().flat_map(|each| [&mut each.requests, &mut each.limits]);
        each.chain([&mut self.pod_requests, &mut self.pod_limits, &mut self.overhead])
            .for_each(|amounts| *amounts = rounded(amounts));
        self
    }
}

/// The most that the containers need at any one time. Init containers run in order, each beside the
/// sidecars that started before it.
fn peak<'a>(containers: impl Iterator<Item = (ContainerRole, &'a Resources)>) -> Resources {
    let (mut running, mut peak) = (Resources::default(), Resources::default());
    for (role, amounts) in containers {
        if role == ContainerRole::Init {
            let mut beside_sidecars = running.clone();
            beside_sidecars.add(amounts);
            peak = largest(peak, &beside_sidecars);
        } else {
            running.add(amounts);
        }
    }
    largest(running, &peak)
}

/// What a pod with these total requests takes of a node.
pub(super) fn on_node(requests: Resources) -> Resources {
    let mut request = only(&requests, |resource| requests.get(resource) > 0);
    request.set(ResourceName::pods(), 1);
    request
}

/// A pod's effective request, and its resources as stated.
pub(super) fn read(
    spec: &PodSpec,
    status: &PodStatus,
    errors: &mut FieldErrors,
) -> (Resources, PodResources) {
    let stated = stated(spec, errors);
    let mut total = held(&stated, status, errors);
    total.add(&stated.overhead);
    (on_node(rounded(&total)), stated.rounded())
}

/// In thousandths.
fn stated(spec: &PodSpec, errors: &mut FieldErrors) -> PodResources {
    let init_role = |container: &Container| {
        if container.is_sidecar() { ContainerRole::Sidecar } else { ContainerRole::Init }
    };
    let init = spec.init_containers.iter().map(|container| (container, init_role(container)));
    let all = init.chain(spec.containers.iter().map(|container| (container, ContainerRole::App)));
    let containers = all.map(|(container, role)| {
        // A limit stands in for a request that is left out.
        let limits = thousandths(&container.resources.limits, errors);
        let requests =
            replaced(limits.clone(), &thousandths(&container.resources.requests, errors));
        ContainerResources { name: container.name.clone(), role, requests, limits }
    });
    let mut stated = PodResources {
        containers: containers.collect(),
        pod_requests: only(&thousandths(&spec.resources.requests, errors), is_pod_level),
        pod_limits: only(&thousandths(&spec.resources.limits, errors), is_pod_level),
        overhead: thousandths(&spec.overhead, errors),
    };
    if !spec.resources.limits.is_empty() {
        // A pod-level limit stands in only for a resource that no container asks for.
        let containers = only(&stated.peak(|container| &container.requests), is_pod_level);
        let defaults = replaced(stated.pod_limits.clone(), &containers);
        stated.pod_requests = replaced(defaults, &stated.pod_requests);
    }
    stated
}

/// What the pod holds without its overhead, in thousandths. During a resize its requests as desired,
/// as allocated by the node and as actuated differ, and it holds the largest of the three sums.
fn held(stated: &PodResources, status: &PodStatus, errors: &mut FieldErrors) -> Resources {
    let resize =
        status.condition("PodResizePending").map_or(&status.resize, |pending| &pending.reason);
    // The node has refused a resize, so that the spec says more than the pod holds.
    let is_infeasible = resize == "Infeasible";

    let statuses = status.container_statuses.iter().chain(&status.init_container_statuses);
    let statuses: HashMap<_, _> = statuses.map(|status| (status.name.as_str(), status)).collect();
    let stages = stated.containers.iter().map(|container| {
        let status = match container.role {
            ContainerRole::Init => None,
            _ => statuses.get(container.name.as_str()),
        };
        let mut given = |list| Some(thousandths(list, errors)).filter(|amounts| !amounts.is_zero());
        let allocated = status.and_then(|status| given(&status.allocated_resources));
        (allocated, status.and_then(|status| given(&status.resources.requests)))
    });
    let stages: Vec<_> = stages.collect();
    let stage = |pick: for<'a> fn(&'a ResizeStages) -> Option<&'a Resources>| {
        let each = stated.containers.iter().zip(&stages);
        peak(each.map(|(each, stages)| (each.role, pick(stages).unwrap_or(&each.requests))))
    };
    let allocated = stage(|(allocated, actuated)| allocated.as_ref().or(actuated.as_ref()));
    let actuated = stage(|(allocated, actuated)| actuated.as_ref().or(allocated.as_ref()));
    let mut containers = largest(allocated, &actuated);
    if !is_infeasible {
        containers = largest(containers, &stage(|_| None));
    }

    let allocated = thousandths(&status.allocated_resources, errors);
    let mut granted = largest(allocated, &thousandths(&status.resources.requests, errors));
    if !is_infeasible || granted.is_zero() {
        granted = largest(granted, &stated.pod_requests);
    }
    replaced(containers, &only(&granted, |resource| stated.pod_requests.listed(resource).is_some()))
}

/// A container's requests as allocated and as actuated, where its status has them.
type ResizeStages = (Option<Resources>, Option<Resources>);

fn is_pod_level(resource: &ResourceName) -> bool {
    matches!(resource.as_str(), "cpu" | "memory") || resource.as_str().starts_with("hugepages-")
}

fn thousandths(list: &ResourceList, errors: &mut FieldErrors) -> Resources {
    let amounts = list.iter().filter_map(|(name, text)| {
        let resource = errors.check("resources", name.parse())?;
        let amount = text.0.parse().and_then(|quantity: Quantity| {
            // The first call rejects a fraction of a GPU. Reading it as CPU gives thousandths.
            quantity.of(&resource).and(quantity.of(&ResourceName::cpu()))
        });
        Some((resource, errors.check(name, amount)?))
    });
    amounts.collect()
}

fn rounded(thousandths: &Resources) -> Resources {
    let per_unit = |resource: &ResourceName| -> Amount {
        if resource.unit() == Unit::Millicores { 1 } else { 1000 }
    };
    let each = thousandths.iter();
    each.map(|(resource, amount)| (resource.clone(), amount.div_ceil(per_unit(resource)))).collect()
}

fn largest(mut left: Resources, right: &Resources) -> Resources {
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

#[cfg(test)]
mod tests {
    use allot_model::format;
    use serde_json::{Value, from_value, json};

    use super::*;

    #[track_caller]
    fn check(spec: Value, status: Value, expected: &str) {
        let mut errors = FieldErrors::default();
        let (request, _) =
            read(&from_value(spec).unwrap(), &from_value(status).unwrap(), &mut errors);
        assert_eq!((format::resources(&request).as_str(), errors.0), (expected, vec![]));
    }

    fn asks(cpu: u32) -> Value {
        json!({"name": "app", "resources": {"requests": {"cpu": cpu}}})
    }

    #[test]
    fn an_init_container_runs_beside_the_sidecars_before_it() {
        let sidecar = json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": 1}}});
        let (app, overhead) = (asks(1), json!({"cpu": 0.25}));
        let pod = |init| json!({"initContainers": init, "containers": [app], "overhead": overhead});
        check(pod(json!([sidecar, asks(3)])), json!({}), "4.25 CPU, 1 pod");
        check(pod(json!([asks(3), sidecar])), json!({}), "3.25 CPU, 1 pod");
        check(pod(json!([asks(1), sidecar])), json!({}), "2.25 CPU, 1 pod");
    }

    #[test]
    fn a_limit_is_the_request_only_where_there_is_none() {
        let resources = json!({"requests": {"cpu": "0"}, "limits": {"cpu": 2, "memory": "1Gi"}});
        check(json!({"containers": [{"resources": resources}]}), json!({}), "1 GiB, 1 pod");
        check(json!({"containers": [{"resources": null}]}), json!({}), "1 pod");
    }

    #[test]
    fn fractions_of_a_byte_round_up_once() {
        let container = json!({"resources": {"requests": {"memory": "400m"}}});
        check(json!({"containers": [container, container]}), json!({}), "1 B, 1 pod");
    }

    #[test]
    fn pod_level_figures_replace_cpu_and_memory_only() {
        let pod = |resources| json!({"containers": [asks(1)], "resources": resources});
        check(pod(json!({"requests": {"cpu": 4, "nvidia.com/gpu": 1}})), json!({}), "4 CPU, 1 pod");
        check(
            pod(json!({"limits": {"cpu": 4, "memory": "2Gi"}})),
            json!({}),
            "1 CPU, 2 GiB, 1 pod",
        );
    }

    #[test]
    fn containers_that_swap_sizes_hold_the_largest_sum() {
        let container = |name, cpu| json!({"name": name, "resources": {"requests": {"cpu": cpu}}});
        let spec = json!({"containers": [container("a", 1), container("b", 3)]});
        let status = json!({"containerStatuses": [container("a", 3), container("b", 1)]});
        check(spec, status, "4 CPU, 1 pod");
    }

    #[test]
    fn a_resize_holds_the_largest_figure_unless_it_is_infeasible() {
        let pod = |cpu| json!({"containers": [asks(cpu)]});
        let granted = json!([
            {"name": "app", "allocatedResources": {"cpu": 2}, "resources": {"requests": {"cpu": 3}}}
        ]);
        let refused = json!([{"type": "PodResizePending", "reason": "Infeasible"}]);
        check(pod(1), json!({"containerStatuses": granted}), "3 CPU, 1 pod");
        check(pod(9), json!({"containerStatuses": granted}), "9 CPU, 1 pod");
        check(pod(9), json!({"containerStatuses": granted, "conditions": refused}), "3 CPU, 1 pod");
    }

    #[test]
    fn a_new_pod_has_the_request_that_the_same_pod_would_be_read_with() {
        let sidecar = json!({"restartPolicy": "Always", "resources": {"limits": {"cpu": 1}}});
        let spec = json!({
            "initContainers": [sidecar, asks(3)],
            "containers": [asks(1)],
            "resources": {"limits": {"memory": "2Gi"}},
            "overhead": {"cpu": "250m", "hugepages-2Mi": "2Mi"},
        });
        let (spec, status) = (from_value(spec).unwrap(), PodStatus::default());
        let (request, stated) = read(&spec, &status, &mut FieldErrors::default());
        assert_eq!(request.spell(), "cpu=4250m,hugepages-2Mi=2Mi,memory=2Gi,pods=1");
        assert_eq!(on_node(stated.requests()), request);
        assert_eq!(stated.limits().spell(), "cpu=1250m,memory=2Gi");
    }
}
