//! Converts a ResourceQuota to a queue's max. Only unscoped limits on requests become part of the
//! max. Every other term is named in a note, so that none is dropped silently.

use std::collections::BTreeMap;

use allot_model::format::excerpt;
use allot_model::spec::{QueueSpec, QuotaAccounting};
use allot_model::{Max, PerResource, ResourceName, Resources};

use super::{FieldErrors, Object, request};

/// Prefixes of the terms that are not part of a max, but by which a quota can still refuse a pod.
const POD_TERMS: [&str; 4] = ["limits.", "count/pods", "ephemeral-storage", "hugepages-"];

#[derive(Debug, PartialEq)]
pub struct Quota {
    pub namespace: String,
    pub name: String,
    /// Whether it has scopes, and so covers only some of the namespace's pods.
    scoped: bool,
    hard: Resources,
    /// The API server's own count against `hard`, which includes pending pods.
    used: Resources,
    /// The terms that are not in `hard`, as `name=quantity`.
    other_terms: Vec<String>,
}

pub(super) fn convert(object: Object, errors: &mut FieldErrors) -> Quota {
    let Object { metadata, spec, status, .. } = object;
    let mut quota = Quota {
        namespace: errors.namespace(metadata.namespace),
        name: metadata.name,
        scoped: !spec.scopes.is_empty() || !spec.scope_selector.match_expressions.is_empty(),
        hard: Resources::default(),
        used: Resources::default(),
        other_terms: Vec::new(),
    };
    for (term, quantity) in if spec.hard.is_empty() { &status.hard } else { &spec.hard } {
        let resource = if quota.scoped { None } else { requested_resource(term) };
        let Some(resource) = resource else {
            quota.other_terms.push(excerpt(&format!("{term}={}", quantity.0)));
            continue;
        };
        if let Some(hard) = errors.check(term, quantity.amount(&resource)) {
            // `cpu` and `requests.cpu` may both be there.
            let least = quota.hard.listed(&resource).map_or(hard, |other| other.min(hard));
            quota.hard.set(resource.clone(), least);
        }
        let used = status.used.get(term).map(|used| used.amount(&resource));
        if let Some(used) = used.and_then(|used| errors.check(term, used)) {
            quota.used.set(resource, used);
        }
    }
    quota
}

pub(super) fn requested_resource(term: &str) -> Option<ResourceName> {
    let bare = matches!(term, "cpu" | "memory" | "pods").then_some(term);
    bare.or(term.strip_prefix("requests."))?.parse().ok()
}

/// Sets the max of a namespace's queue to the lowest of its quotas, for each resource.
pub(crate) fn apply(quotas: &[&Quota], queue: &mut QueueSpec) {
    let mut least = BTreeMap::new();
    let mut reported = Resources::default();
    for quota in quotas {
        for (resource, hard) in quota.hard.iter() {
            let least = least.entry(resource.clone()).or_insert(hard);
            *least = hard.min(*least);
        }
        // Unscoped quotas count the same pods, so their counts differ only while one is stale.
        reported = request::largest(reported, &quota.used);
        let can_refuse_pods =
            |term: &String| quota.scoped || POD_TERMS.iter().any(|prefix| term.starts_with(prefix));
        let name = excerpt(&quota.name);
        if quota.other_terms.iter().any(can_refuse_pods) {
            queue.rules.unmodelled.push(format!("all the terms of ResourceQuota {name}"));
        }
        if !quota.other_terms.is_empty() {
            let what = if quota.scoped { "has scopes, so its terms" } else { "has terms that" };
            let terms = quota.other_terms.join(", ");
            queue.notes.push(format!("ResourceQuota `{name}` {what} are not modelled: {terms}."));
        }
    }
    if !least.is_empty() {
        let max = least.into_iter().map(|(resource, hard)| (resource, Max::Amount(hard)));
        queue.quota.max = PerResource::ByResource(max.collect());
        queue.accounting = QuotaAccounting::Admitted { reported };
    }
}
