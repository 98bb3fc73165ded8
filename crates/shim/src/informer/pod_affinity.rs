//! Reads a pod's host ports, pod affinity, anti-affinity and topology spread, as kube-scheduler
//! does.
//!
//! The core knows no namespaces, so a term's namespaces become a requirement on
//! [`namespace_label`].

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use allot_kube::objects::{FieldErrors, label_selector};
use allot_model::affinity::{AffinityTerm, HostPort, InterTaskRules, Spread};
use allot_model::selector::{Operator, Requirement};
use allot_model::{Labels, Selector};

use super::schema::{Pod, PodAffinityTerm, PodSpec, TopologySpreadConstraint};
use crate::namespace_label;

const AFFINITY: &str = "pod affinity";
const ANTI_AFFINITY: &str = "pod anti-affinity";
const SPREAD: &str = "topology spread";

pub(crate) type NamespaceLabels = HashMap<Arc<str>, Labels>;

/// An affinity term with a `namespaceSelector`, which must be resolved again as namespaces change.
pub(crate) struct NamespaceSelectorTerm {
    is_anti: bool,
    /// The term, not yet restricted to any namespace.
    term: AffinityTerm,
    /// The term applies to the namespaces that it names, and to those that its selector matches.
    named: Vec<String>,
    selected: Selector,
}

impl NamespaceSelectorTerm {
    pub fn add_to(&self, affinity: &mut InterTaskRules, namespaces: &NamespaceLabels) {
        let selected = (namespaces.iter())
            .filter(|(_, labels)| self.selected.matches(|key| labels.get(key).map(String::as_str)));
        let names = selected.map(|(name, _)| &**name).chain(self.named.iter().map(String::as_str));
        let tasks = self.term.tasks.clone().and([in_namespaces(names)]);
        let domain = self.term.domain.clone();
        rules(affinity, self.is_anti).push(AffinityTerm { tasks, domain });
    }
}

/// The pod's affinity, and the terms that can be added to it only once namespaces are known.
pub(crate) fn read(
    pod: &Pod,
    errors: &mut FieldErrors,
) -> (InterTaskRules, Vec<NamespaceSelectorTerm>) {
    let spreads = pod.spec.topology_spread_constraints.iter();
    let spreads = spreads.filter(|constraint| constraint.when_unsatisfiable != "ScheduleAnyway");
    let mut affinity = InterTaskRules {
        ports: ports(&pod.spec),
        spread: spreads.filter_map(|constraint| spread(constraint, pod, errors)).collect(),
        ..InterTaskRules::default()
    };
    let mut namespace_terms = Vec::new();
    let with = pod.spec.affinity.pod_affinity.required.iter().map(|term| (term, false));
    let without = pod.spec.affinity.pod_anti_affinity.required.iter().map(|term| (term, true));
    // The API server has merged `matchLabelKeys` and `mismatchLabelKeys` into each selector.
    for (term, is_anti) in with.chain(without) {
        let PodAffinityTerm { label_selector: selector, namespaces: named, .. } = term;
        let field = if is_anti { ANTI_AFFINITY } else { AFFINITY };
        let Some(domain) = errors.check(field, term.topology_key.parse()) else { continue };
        let tasks = match selector {
            Some(selector) => label_selector(selector, field, errors),
            None if is_anti => continue,
            None => no_pods(),
        };
        let namespaces = term.namespace_selector.as_ref();
        let tasks = match namespaces.map(|selector| label_selector(selector, field, errors)) {
            None if named.is_empty() => tasks.and([in_namespaces([&*pod.metadata.namespace])]),
            None => tasks.and([in_namespaces(named.iter().map(String::as_str))]),
            Some(selected) if selected.is_empty() => tasks,
            Some(selected) => {
                let (term, named) = (AffinityTerm { tasks, domain }, named.clone());
                namespace_terms.push(NamespaceSelectorTerm { is_anti, term, named, selected });
                continue;
            }
        };
        rules(&mut affinity, is_anti).push(AffinityTerm { tasks, domain });
    }
    (affinity, namespace_terms)
}

fn rules(affinity: &mut InterTaskRules, is_anti: bool) -> &mut Vec<AffinityTerm> {
    if is_anti { &mut affinity.anti_affinity } else { &mut affinity.affinity }
}

fn in_namespaces<'a>(namespaces: impl IntoIterator<Item = &'a str>) -> Requirement {
    let sorted = BTreeSet::from_iter(namespaces).into_iter().map(Into::into);
    Requirement { key: namespace_label(), test: Operator::In(sorted.collect()) }
}

/// Selects no pod, since each has a namespace.
fn no_pods() -> Selector {
    Selector::from_iter([in_namespaces([""])])
}

fn spread(given: &TopologySpreadConstraint, pod: &Pod, errors: &mut FieldErrors) -> Option<Spread> {
    let domain = errors.check(SPREAD, given.topology_key.parse())?;
    let own = given.match_label_keys.iter().filter_map(|key| {
        Some(Requirement::exactly(key.parse().ok()?, Some(pod.metadata.labels.get(key)?)))
    });
    let selector = given.label_selector.as_ref();
    let tasks = selector.map(|selector| label_selector(selector, SPREAD, errors).and(own));
    // In a spread constraint an empty selector matches no pod, like a null one.
    let tasks = match tasks.filter(|tasks| !tasks.is_empty()) {
        Some(tasks) => tasks.and([in_namespaces([pod.metadata.namespace.as_str()])]),
        None => no_pods(),
    };
    Some(Spread {
        of: AffinityTerm { tasks, domain },
        max_skew: given.max_skew,
        min_domains: given.min_domains.max(1),
        honours_selector: given.node_affinity_policy != "Ignore",
        among: Vec::new(),
        honours_taints: given.node_taints_policy == "Honor",
    })
}

fn ports(spec: &PodSpec) -> Vec<HostPort> {
    let sidecars =
        spec.init_containers.iter().filter(|container| container.restart_policy == "Always");
    let ports = sidecars.chain(&spec.containers).flat_map(|container| &container.ports);
    let ports = ports.filter_map(|port| {
        let is_implied = spec.host_network && port.host_port == 0;
        let number = if is_implied { port.container_port } else { port.host_port };
        (number > 0).then(|| HostPort {
            address: Some(port.host_ip.clone()).filter(|ip| !matches!(&**ip, "" | "0.0.0.0")),
            protocol: if port.protocol.is_empty() { "TCP".into() } else { port.protocol.clone() },
            number,
        })
    });
    ports.collect()
}
