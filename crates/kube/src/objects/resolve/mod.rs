//! Works out what a pod needs of a node, and what holds it back, from the objects that it names.
//!
//! Invariant: a rule whose objects are not known becomes `unmodelled`, and never a hold or a
//! requirement. A running pod gets the constraints that its replacement would have, for drains.

mod devices;
mod new_pod;
#[cfg(test)]
mod tests;
mod unbound_claims;
mod volumes;

use std::sync::Arc;

use allot_model::affinity::InterTaskRules;
use allot_model::format::excerpt;
use allot_model::report::ReasonCode;
use allot_model::spec::{Constraints, NodeRequirement, NodeSpec, NodeTerm, RequirementOrigin};
use allot_model::workload::Hold;
use allot_model::{ResourceName, Resources, Selector};

pub(super) use self::devices::DeviceMatches;
use super::cluster::{Availability, ClusterObjects, variant};
use super::kind::{ObjectId, ObjectKind};
use super::pods::{Pod, SpreadConstraint, is_per_pod_label, namespace_label};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resolved {
    /// The pod's own request, with its volume attachments and its devices.
    pub request: Resources,
    pub constraints: Constraints,
    pub affinity: Arc<InterTaskRules>,
    /// Only a waiting pod has one.
    pub hold: Option<Hold>,
    pub max_pods: Option<PodLimit>,
    /// How many pods of its scheduling group must start together.
    pub gang: Option<u32>,
    /// What is not known about the resources of a running pod, in a sentence for its queue.
    pub note: Option<String>,
}

/// How many waiting pods like this one can start, whatever room the nodes have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodLimit {
    pub count: u32,
    /// Why the others cannot.
    pub hold: Hold,
}

/// Pods with equal keys resolve alike. It compares addresses, so it is valid only while its pod lives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SharingKey {
    namespace: Arc<str>,
    spec: usize,
    labels: usize,
    is_waiting: bool,
    has_ended: bool,
    is_terminating: bool,
}

/// One pod's resolution in progress.
struct Resolver<'a> {
    objects: &'a ClusterObjects,
    pod: &'a Pod,
    replicas: u32,
    resolved: Resolved,
}

impl ClusterObjects {
    pub fn resolve(&self, pod: &Pod) -> Resolved {
        self.resolve_replicas(pod, 1)
    }

    /// Resolves a new pod that stands for `replicas` pods, which share the claims that it names.
    pub fn resolve_replicas(&self, pod: &Pod, replicas: u32) -> Resolved {
        let (request, constraints) = (pod.spec.request.clone(), pod.spec.constraints.clone());
        let resolved = Resolved { request, constraints, ..Resolved::default() };
        let mut resolver = Resolver { objects: self, pod, replicas, resolved };
        resolver.add_affinity();
        if !pod.has_ended() {
            resolver.add_holds();
            resolver.add_scheduling_group();
            resolver.add_node_rules();
            resolver.add_volumes();
            resolver.add_devices();
        }
        resolver.resolved
    }

    /// `None` for a pod that has something of its own, such as a claim.
    pub fn sharing_key(&self, pod: &Pod) -> Option<SharingKey> {
        let has_own_label = pod.labels.own.iter().any(|(key, _)| {
            self.selected_labels.contains(key) || pod.spec.selected_keys().any(|own| own == key)
        });
        let has_claims = !pod.claims.is_empty() || !pod.device_claims.is_empty();
        (!has_own_label && !has_claims && pod.only_node.is_none()).then(|| SharingKey {
            namespace: pod.namespace.clone(),
            spec: Arc::as_ptr(&pod.spec).addr(),
            labels: Arc::as_ptr(&pod.labels.shared).addr(),
            is_waiting: pod.is_waiting(),
            has_ended: pod.has_ended(),
            is_terminating: pod.is_terminating,
        })
    }

    /// Adds the resources that a node has through other objects: attach limits, local volumes and
    /// devices. `node` must be as it was converted.
    pub fn resolve_node(&self, node: &mut NodeSpec) {
        self.add_volume_resources(node);
        self.add_device_resources(node);
    }

    /// `what`, with the kind that is needed to judge it; `None` if that kind's objects are known.
    fn unknown_without(&self, kind: ObjectKind, what: &str) -> Option<String> {
        match self.availability(kind) {
            Availability::Read | Availability::NotServed => None,
            Availability::NotInFiles => Some(format!("{what}, since no file has a {kind}")),
            Availability::Forbidden => {
                Some(format!("{what}, without permission to list {}", kind.resource()))
            }
        }
    }
}

fn add_unmodelled(constraints: &mut Constraints, what: String) {
    if !constraints.unmodelled.contains(&what) {
        constraints.unmodelled.push(what);
    }
}

fn selecting(selector: Selector) -> NodeTerm {
    NodeTerm { selector, ..NodeTerm::default() }
}

fn named(node: &str) -> NodeTerm {
    NodeTerm { named: vec![node.into()], ..NodeTerm::default() }
}

impl Resolver<'_> {
    /// The first hold is the one that is kept.
    fn hold(&mut self, code: ReasonCode, message: String) {
        if self.pod.is_waiting() {
            self.resolved.hold.get_or_insert(Hold::new(code, message));
        }
    }

    fn unmodelled(&mut self, what: impl Into<String>) {
        add_unmodelled(&mut self.resolved.constraints, what.into());
    }

    /// Whether the objects of `kind` are known. If they are not, `what` becomes unmodelled.
    fn knows(&mut self, kind: ObjectKind, what: &str) -> bool {
        let unknown = self.objects.unknown_without(kind, what);
        unknown.map(|unknown| self.unmodelled(unknown)).is_none()
    }

    /// Marks what kube-scheduler does for a waiting pod and Allot's own scheduler does not.
    fn needs_kube_scheduler(&mut self, what: &str) -> bool {
        let is_lacking = self.objects.allot_schedules && self.pod.is_waiting();
        if is_lacking {
            self.unmodelled(what);
        }
        is_lacking
    }

    fn require(&mut self, origin: RequirementOrigin, name: &str, any_of: Vec<NodeTerm>) {
        let requirement = NodeRequirement { origin, name: name.into(), any_of };
        self.resolved.constraints.required.push(requirement);
    }

    fn request(&mut self, resource: ResourceName, count: u64) {
        let total = self.resolved.request.get(&resource).saturating_add(count.into());
        self.resolved.request.set(resource, total);
    }

    fn id(&self, kind: ObjectKind, name: &Arc<str>) -> ObjectId {
        ObjectId { namespace: self.pod.namespace.clone(), kind, name: name.clone() }
    }

    /// Whether other pods use the claim too.
    fn may_share(&self, claim: &ObjectId) -> bool {
        self.replicas > 1 || self.objects.users.all(claim).any(|(_, name)| *name != self.pod.name)
    }

    fn add_holds(&mut self) {
        let (pod, spec) = (self.pod, &self.pod.spec);
        if let Some(refusal) = &spec.refusal {
            self.hold(refusal.code, refusal.message.clone());
        }
        if pod.is_terminating {
            self.hold(
                ReasonCode::Deleted,
                "It is being deleted, so no scheduler will place it.".into(),
            );
        }
        if !spec.gates.is_empty() {
            let names: Vec<_> =
                spec.gates.iter().map(|gate| format!("`{}`", excerpt(gate))).collect();
            let message = match names.as_slice() {
                [gate] => format!(
                    "The scheduling gate {gate} holds it until a controller removes the gate."
                ),
                _ => format!(
                    "The scheduling gates {} hold it until they are all removed.",
                    names.join(", ")
                ),
            };
            self.hold(ReasonCode::SchedulingGate, message);
        }
        let is_other =
            self.objects.scheduler.as_ref().is_some_and(|own| **own != *spec.scheduler_name);
        if is_other && spec.node_name.is_empty() {
            let name = excerpt(&spec.scheduler_name);
            if pod.is_waiting() {
                let message = format!(
                    "It names the scheduler `{name}`, and only that scheduler can start it."
                );
                self.hold(ReasonCode::OtherScheduler, message);
            } else {
                self.unmodelled(format!("its scheduler, {name}"));
            }
        }
    }

    fn add_scheduling_group(&mut self) {
        let (kind, name) = (ObjectKind::PodGroup, &self.pod.spec.scheduling_group);
        if name.is_empty() || self.needs_kube_scheduler("its scheduling group") {
            return;
        }
        if let Some(group) =
            self.objects.get(kind, &self.pod.namespace, name).and_then(variant!(PodGroup))
        {
            self.resolved.gang = group.min_count.filter(|&count| count > 1);
            return;
        }
        let cause = match self.objects.availability(kind) {
            Availability::Forbidden => {
                self.knows(kind, "its scheduling group");
                return;
            }
            Availability::NotInFiles => "no file has that PodGroup",
            Availability::Read | Availability::NotServed => "that PodGroup does not exist",
        };
        let message =
            format!("It waits for its scheduling group `{}`, and {cause}.", excerpt(name));
        self.hold(ReasonCode::SchedulingGroup, message);
    }

    fn add_node_rules(&mut self) {
        if let Some(node) = &self.pod.only_node {
            let terms = &mut self.resolved.constraints.any_of;
            terms.iter_mut().for_each(|term| term.named.push(node.to_string()));
            if terms.is_empty() {
                terms.push(named(node));
            }
        }
        // Admission has merged the class's selector into the pod's. Moving it tells where it came from.
        let name = &self.pod.spec.runtime_class;
        let class =
            self.objects.get(ObjectKind::RuntimeClass, "", name).and_then(variant!(RuntimeClass));
        let own = self.pod.spec.constraints.selector.requirements();
        if let Some(class) = class
            && !class.nodes.is_empty()
            && class.nodes.requirements().iter().all(|requirement| own.contains(requirement))
        {
            // A spread counts the nodes that the selector matches, so it must then stay there too.
            if !self.pod.spec.spread.iter().any(SpreadConstraint::honours_selector) {
                let rest = own.iter().filter(|own| !class.nodes.requirements().contains(own));
                self.resolved.constraints.selector = rest.cloned().collect();
            }
            self.require(
                RequirementOrigin::RuntimeClass,
                name,
                vec![selecting(class.nodes.clone())],
            );
        }
    }

    fn add_affinity(&mut self) {
        let (objects, pod) = (self.objects, self.pod);
        let mut rules = InterTaskRules {
            labels: (*pod.labels.shared).clone(),
            ports: pod.spec.ports.clone(),
            spread: pod.spec.spread.iter().map(|spread| spread.of(pod)).collect(),
            leaving: pod.is_terminating,
            ..InterTaskRules::default()
        };
        let own = pod.labels.own.iter().filter(|(key, _)| objects.selected_labels.contains(key));
        rules.labels.extend(own.map(|(key, value)| (key.clone(), value.to_string())));
        rules.labels.insert(namespace_label(), pod.namespace.to_string());

        for term in &pod.spec.affinity {
            let mut selected = Vec::new();
            if let Some(selector) = term.namespace_selector() {
                // Fewer namespaces weaken an anti-affinity, but would make an affinity fail wrongly.
                let is_known = self
                    .knows(ObjectKind::Namespace, "the namespaces that its pod affinity selects");
                if !is_known && !term.is_anti {
                    continue;
                }
                let matching = objects.namespaces().filter(|(_, namespace)| {
                    selector.matches(|key| namespace.labels.get(key).map(String::as_str))
                });
                selected.extend(matching.map(|(name, _)| name));
            }
            let terms = if term.is_anti { &mut rules.anti_affinity } else { &mut rules.affinity };
            terms.push(term.of(pod, &selected));
        }

        // Only a pod that is not in the cluster can select on labels that the core has not been given.
        let is_hidden = |key: &&_| !objects.selected_labels.contains(*key);
        let keys = pod.spec.selected_keys().filter(|key| is_per_pod_label(key.as_str()));
        for key in keys.filter(is_hidden) {
            self.unmodelled(format!("its rules about other pods' label {key}"));
            let is_judged =
                |tasks: &Selector| tasks.requirements().iter().all(|test| test.key != *key);
            rules.affinity.retain(|term| is_judged(&term.tasks));
            rules.anti_affinity.retain(|term| is_judged(&term.tasks));
            rules.spread.retain(|spread| is_judged(&spread.of.tasks));
        }
        self.resolved.affinity = Arc::new(rules);
    }
}
