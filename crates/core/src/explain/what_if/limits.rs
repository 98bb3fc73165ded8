//! The limits that a change would leave a queue's work above, or just at.

use allot_model::report::ExceededLimit;

use crate::prelude::*;

/// The limits that would be exceeded newly or further, and those that are lowered to just their use.
pub(super) fn compare(
    before: &Cluster,
    after: &Cluster,
) -> (Vec<ExceededLimit>, Vec<ExceededLimit>) {
    let (mut over, mut filled) = (Vec::new(), Vec::new());
    for (id, queue) in after.tree.iter() {
        let mut reached = limits(after, id);
        reached.retain(|(limit, _)| limit.used >= limit.limit);
        if reached.is_empty() {
            continue;
        }
        let old = before.tree.id(&queue.spec.path).map(|id| limits(before, id)).unwrap_or_default();
        for (mut limit, is_fixed) in reached {
            let was = old.iter().map(|(old, _)| old).find(|old| is_same(old, &limit));
            limit.limit_before = was.map(|was| was.limit);
            if excess(&limit) > was.map_or(0, excess) {
                over.push(limit);
            } else if is_fixed && was.is_none_or(|was| was.used < was.limit) {
                filled.push(limit);
            }
        }
    }
    (over, filled)
}

fn excess(limit: &ExceededLimit) -> Amount {
    limit.used.saturating_sub(limit.limit)
}

fn is_same(a: &ExceededLimit, b: &ExceededLimit) -> bool {
    (&a.partition, &a.resource, &a.quota) == (&b.partition, &b.resource, &b.quota)
}

/// Every limit that `queue` sets itself, exceeded or not, and whether it is a fixed amount and no
/// share of the nodes.
fn limits(cluster: &Cluster, queue: QueueId) -> Vec<(ExceededLimit, bool)> {
    let spec = &cluster.tree.get(queue).spec;
    let limit = |resource: &str, unit: ResourceName, used, limit| ExceededLimit {
        queue: spec.path.clone(),
        partition: None,
        resource: resource.into(),
        quota: None,
        term: None,
        unit,
        used,
        limit,
        limit_before: None,
    };
    let (mut all, mut covered) = (Vec::new(), BTreeSet::new());
    for ((quota, term), usage) in spec.rules.admission.terms().zip(cluster.quota_terms(queue)) {
        let Some(used) = usage.used else { continue };
        let requested = quota.max_resource(term);
        let resource = requested.as_ref().map_or(&*term.name, ResourceName::as_str);
        let plain = limit(resource, usage.unit, used, usage.hard);
        all.push((
            ExceededLimit { quota: Some(usage.quota), term: Some(usage.term), ..plain },
            true,
        ));
        covered.extend(requested);
    }
    for scope in cluster.limits.scopes() {
        let maxima = cluster.limits.of(queue, scope).into_iter().flat_map(|limits| &limits.maxima);
        for &(resource, max) in maxima {
            let name = cluster.catalog.name(resource);
            if scope == Scope::Cluster && covered.contains(name) {
                continue;
            }
            let usage = cluster.usages.usage(queue, scope);
            let used = usage.placed(scope, resource, max.absolute);
            let used = used.saturating_sub(usage.reserved.get(resource));
            let partition = scope.partition().map(|id| cluster.partition_name(id));
            let plain = limit(name.as_str(), name.clone(), used, max.amount);
            all.push((ExceededLimit { partition, ..plain }, max.absolute));
        }
    }
    if let Some(most) = spec.max_applications {
        let running = cluster.usages.account(queue).running_apps;
        all.push((limit("applications", ResourceName::pods(), running.into(), most.into()), true));
    }
    all
}
