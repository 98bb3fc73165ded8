//! Gathers the quotas and LimitRanges of a namespace as the rules of its queue.

use std::collections::BTreeSet;

use allot_model::PerResource;
use allot_model::admission::{AdmissionRules, Measure, ObjectUse, QuotaScope};
use allot_model::spec::{QueueSpec, QuotaAccounting};

use super::object_use::volume_claim;
use super::policy::{NamespaceSelection, Policy, Rule};
use crate::objects::cluster::{Availability, ClusterObjects};
use crate::objects::kind::{ObjectId, ObjectKind};

/// Gives the queue of `namespace` its rules, and the max that follows from them.
pub fn apply(namespace: &str, objects: &ClusterObjects, queue: &mut QueueSpec) {
    set_rules(rules(namespace, objects), queue);
}

/// Puts the policies of a what-if's file on a queue. The core merges them into the queue's own.
pub fn propose(policies: &[&Policy], queue: &mut QueueSpec) {
    set_rules(gather(policies.iter().copied()), queue);
}

/// For a cluster that has lost its objects, as an export has: puts its queues' bounds back as
/// LimitRanges, from which new pods take their defaults.
pub fn restore_limit_ranges(queues: &[QueueSpec], objects: &mut ClusterObjects) {
    for queue in queues {
        let (namespace, bounds) = (queue.path.name(), &queue.rules.admission.bounds);
        for own in bounds.chunk_by(|a, b| a.name == b.name) {
            let policy = Policy { namespace: namespace.into(), rule: Rule::LimitRange(own.into()) };
            let id = ObjectId::new(ObjectKind::LimitRange, namespace, &own[0].name);
            objects.put_new(id, policy.into());
        }
    }
}

/// Makes the answers about new pods `unknown` if quotas might refuse them unseen.
pub fn apply_to_root(objects: &ClusterObjects, root: &mut QueueSpec) {
    for kind in [ObjectKind::ResourceQuota, ObjectKind::ClusterResourceQuota] {
        if objects.availability(kind) == Availability::Forbidden {
            root.rules.unmodelled.push(format!("the {}s, which it may not read", kind.name()));
        }
    }
}

pub fn has_rules(namespace: &str, objects: &ClusterObjects) -> bool {
    policies(namespace, objects).next().is_some()
}

impl Policy {
    /// The namespaces that it applies to.
    pub fn namespaces(&self, objects: &ClusterObjects) -> Vec<String> {
        let Rule::ClusterQuota(_, selection) = &self.rule else {
            return vec![self.namespace().into()];
        };
        let known = objects.namespaces().map(|(name, _)| name);
        let all: BTreeSet<_> = known.chain(selection.listed.iter().map(String::as_str)).collect();
        all.into_iter().filter(|name| selection.has(name, objects)).map(Into::into).collect()
    }
}

impl NamespaceSelection {
    /// The status lags behind a change of labels, and the namespace itself may not have been read.
    fn has(&self, name: &str, objects: &ClusterObjects) -> bool {
        self.listed.contains(name)
            || objects.namespace(name).is_some_and(|namespace| {
                let has_annotation = |(key, value)| namespace.annotations.get(key) == Some(value);
                self.labels.matches(|key| namespace.labels.get(key).map(String::as_str))
                    && self.annotations.iter().all(has_annotation)
            })
    }
}

pub(super) fn rules(namespace: &str, objects: &ClusterObjects) -> AdmissionRules {
    let mut rules = gather(policies(namespace, objects));
    let mut scopes = rules.quotas.iter().flat_map(|quota| &quota.scopes);
    if scopes.any(|scope| matches!(scope, QuotaScope::PriorityClass(_))) {
        rules.default_priority_class = objects.default_priority_class().map(Into::into);
    }
    if !objects.is_missing(ObjectKind::PersistentVolumeClaim) {
        count_claims(&mut rules, namespace, objects);
    }
    rules
}

fn policies<'a>(
    namespace: &'a str,
    objects: &'a ClusterObjects,
) -> impl Iterator<Item = &'a Policy> {
    let shared = objects.policies("").filter(move |policy| match &policy.rule {
        Rule::ClusterQuota(_, selection) => selection.has(namespace, objects),
        _ => false,
    });
    objects.policies(namespace).chain(shared).map(|policy| &**policy)
}

fn gather<'a>(policies: impl Iterator<Item = &'a Policy>) -> AdmissionRules {
    let mut rules = AdmissionRules::default();
    for policy in policies {
        match &policy.rule {
            Rule::LimitRange(bounds) => rules.bounds.extend_from_slice(bounds),
            Rule::Quota(quota) | Rule::ClusterQuota(quota, _) => {
                // A cluster quota may be there both as itself and as applied to the namespace.
                let mut known = rules.quotas.iter();
                if !known
                    .any(|known| known.name == quota.name && known.is_shared == quota.is_shared)
                {
                    rules.quotas.push(quota.clone());
                }
            }
        }
    }
    rules
}

/// Counts the terms on volume claims for which a quota's status has no figure.
fn count_claims(rules: &mut AdmissionRules, namespace: &str, objects: &ClusterObjects) {
    let is_on_claims =
        |name: &str| name.ends_with("persistentvolumeclaims") || name.ends_with("requests.storage");
    for quota in rules.quotas.iter_mut().filter(|quota| !quota.is_shared) {
        let mut claims: Option<Vec<ObjectUse>> = None;
        for index in 0..quota.terms.len() {
            let term = &quota.terms[index];
            let (Measure::Objects(name), None) = (&term.measure, term.used) else { continue };
            if !is_on_claims(name) {
                continue;
            }
            let claims = claims.get_or_insert_with(|| {
                let all =
                    objects.claims(namespace).map(|claim| volume_claim("", &claim.spec, objects));
                all.filter(|claim| quota.covers_object(claim)).collect()
            });
            let used = claims.iter().filter_map(|claim| claim.amounts.get(name)).sum();
            quota.terms[index].used = Some(used);
        }
    }
}

fn set_rules(rules: AdmissionRules, queue: &mut QueueSpec) {
    let max = rules.max();
    if max != PerResource::Unset {
        queue.quota.max = max;
        queue.accounting = QuotaAccounting::Admitted { reported: rules.reported() };
    }
    queue.rules.admission = rules;
}
