//! Reads a pod's host ports, pod affinity, anti-affinity and topology spread, as kube-scheduler
//! does.
//!
//! The core knows no namespaces, so a term's namespaces become a requirement on
//! [`namespace_label`].

use std::collections::BTreeSet;

use allot_model::affinity::{AffinityTerm, HostPort, Spread};
use allot_model::selector::{Operator, Requirement};
use allot_model::{LabelKey, Selector};

use super::{Pod, namespace_label, schema};
use crate::objects::schema::{Affinity, PodAffinityTerm as GivenTerm};
use crate::objects::{FieldErrors, InvalidValue, label_selector};

const SPREAD: &str = "topology spread";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodAffinityTerm {
    pub is_anti: bool,
    /// `None` matches no pod.
    pods: Option<Selector>,
    domain: LabelKey,
    /// The term covers these namespaces and those that `namespace_selector` matches. With neither,
    /// it covers the pod's own.
    namespaces: Vec<String>,
    namespace_selector: Option<Selector>,
    /// A template's `matchLabelKeys` and `mismatchLabelKeys`. The API server has merged an existing
    /// pod's into its selector, with the values that the pod was created with.
    match_keys: Vec<LabelKey>,
    mismatch_keys: Vec<LabelKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SpreadConstraint {
    /// `None` matches no pod.
    pods: Option<Selector>,
    domain: LabelKey,
    match_keys: Vec<LabelKey>,
    max_skew: u32,
    min_domains: u32,
    honours_selector: bool,
    honours_taints: bool,
}

impl PodAffinityTerm {
    /// The selector of namespaces, if their labels are needed to judge it.
    pub fn namespace_selector(&self) -> Option<&Selector> {
        self.namespace_selector.as_ref().filter(|selector| !selector.is_empty())
    }

    /// The keys of other pods' labels that it selects on.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &LabelKey> {
        keys_of(&self.pods).chain(&self.match_keys).chain(&self.mismatch_keys)
    }

    /// The term as it applies to `pod`. `selected` are the namespaces that its selector matches.
    pub(crate) fn of(&self, pod: &Pod, selected: &[&str]) -> AffinityTerm {
        let named = self.namespaces.iter().map(String::as_str);
        let namespaces = match &self.namespace_selector {
            None if self.namespaces.is_empty() => Some(in_namespaces([&*pod.namespace])),
            Some(selector) if selector.is_empty() => None,
            _ => Some(in_namespaces(named.chain(selected.iter().copied()))),
        };
        let tasks = self.pods.clone().map_or_else(no_pods, |pods| {
            pods.and(own_values(&self.match_keys, pod, Operator::In))
                .and(own_values(&self.mismatch_keys, pod, Operator::NotIn))
                .and(namespaces)
        });
        AffinityTerm { tasks, domain: self.domain.clone() }
    }
}

impl SpreadConstraint {
    pub(crate) fn honours_selector(&self) -> bool {
        self.honours_selector
    }

    /// The keys of other pods' labels that it selects on.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &LabelKey> {
        keys_of(&self.pods).chain(&self.match_keys)
    }

    pub(crate) fn of(&self, pod: &Pod) -> Spread {
        let own = own_values(&self.match_keys, pod, Operator::In);
        // In a spread constraint an empty selector matches no pod, like a null one.
        let tasks = match self.pods.clone().map(|pods| pods.and(own)) {
            Some(pods) if !pods.is_empty() => pods.and([in_namespaces([&*pod.namespace])]),
            _ => no_pods(),
        };
        Spread {
            of: AffinityTerm { tasks, domain: self.domain.clone() },
            max_skew: self.max_skew,
            min_domains: self.min_domains,
            honours_selector: self.honours_selector,
            among: Vec::new(),
            honours_taints: self.honours_taints,
        }
    }
}

fn keys_of(pods: &Option<Selector>) -> impl Iterator<Item = &LabelKey> {
    pods.iter().flat_map(Selector::requirements).map(|requirement| &requirement.key)
}

/// Compares each of `keys` with the pod's own value. A key that the pod lacks is ignored.
fn own_values(
    keys: &[LabelKey],
    pod: &Pod,
    test: fn(Vec<String>) -> Operator,
) -> impl Iterator<Item = Requirement> {
    keys.iter().filter_map(move |key| {
        let value = pod.labels.get(key.as_str())?;
        Some(Requirement { key: key.clone(), test: test(vec![value.into()]) })
    })
}

fn in_namespaces<'a>(namespaces: impl IntoIterator<Item = &'a str>) -> Requirement {
    let mut sorted: Vec<_> = BTreeSet::from_iter(namespaces).into_iter().map(Into::into).collect();
    // A selector with no values cannot be written down, and no namespace has the empty name.
    if sorted.is_empty() {
        sorted.push(String::new());
    }
    Requirement { key: namespace_label(), test: Operator::In(sorted) }
}

fn no_pods() -> Selector {
    Selector::from_iter([in_namespaces([])])
}

fn label_keys(keys: &[String], field: &str, errors: &mut FieldErrors) -> Vec<LabelKey> {
    keys.iter().filter_map(|key| errors.check(field, key.parse())).collect()
}

pub(super) fn terms(
    given: &Affinity,
    is_template: bool,
    errors: &mut FieldErrors,
) -> Vec<PodAffinityTerm> {
    let with = given.pod_affinity.required.iter().map(|term| (term, false));
    let without = given.pod_anti_affinity.required.iter().map(|term| (term, true));
    let terms = with.chain(without).filter_map(|(term, is_anti)| {
        let field = if is_anti { "pod anti-affinity" } else { "pod affinity" };
        let domain = errors.check(field, term.topology_key.parse())?;
        if is_anti && term.label_selector.is_none() {
            return None;
        }
        let mut keys =
            |keys| if is_template { label_keys(keys, field, errors) } else { Vec::new() };
        let (match_keys, mismatch_keys) =
            (keys(&term.match_label_keys), keys(&term.mismatch_label_keys));
        let mut selector = |given| label_selector(given, field, errors);
        Some(PodAffinityTerm {
            is_anti,
            pods: term.label_selector.as_ref().map(&mut selector),
            domain,
            namespaces: term.namespaces.clone(),
            namespace_selector: term.namespace_selector.as_ref().map(&mut selector),
            match_keys,
            mismatch_keys,
        })
    });
    terms.collect()
}

pub(super) fn crosses_namespaces(given: &Affinity) -> bool {
    let crosses =
        |term: &GivenTerm| !term.namespaces.is_empty() || term.namespace_selector.is_some();
    [&given.pod_affinity, &given.pod_anti_affinity].into_iter().any(|rules| {
        let preferred = rules.preferred.iter().map(|weighted| &weighted.pod_affinity_term);
        rules.required.iter().chain(preferred).any(crosses)
    })
}

pub(super) fn spread(spec: &schema::PodSpec, errors: &mut FieldErrors) -> Vec<SpreadConstraint> {
    let all = spec.topology_spread_constraints.iter();
    let required = all.filter(|given| given.when_unsatisfiable != "ScheduleAnyway");
    let each = required.filter_map(|given| {
        if given.max_skew == 0 {
            errors.add("maxSkew", InvalidValue::NotPodCount("0".into()));
        }
        Some(SpreadConstraint {
            domain: errors.check(SPREAD, given.topology_key.parse())?,
            pods: given.label_selector.as_ref().map(|pods| label_selector(pods, SPREAD, errors)),
            match_keys: label_keys(&given.match_label_keys, SPREAD, errors),
            max_skew: given.max_skew.max(1),
            min_domains: given.min_domains.max(1),
            honours_selector: given.node_affinity_policy != "Ignore",
            honours_taints: given.node_taints_policy == "Honor",
        })
    });
    each.collect()
}

pub(super) fn ports(spec: &schema::PodSpec) -> Vec<HostPort> {
    let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar());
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
