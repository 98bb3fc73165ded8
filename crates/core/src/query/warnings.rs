//! Settings that are valid but unlikely to do what their author meant.

use allot_model::semantics::ExcessGuarantees;
use allot_model::{Guarantee, Max, Quota};

use crate::prelude::*;
use crate::state::selector_overlap::overlap;

/// The most nodes, and the most applications, that get a warning each.
const MAX_WARNINGS_PER_KIND: usize = 20;

impl Cluster {
    /// Doubtful settings, overcommitted nodes and rejected applications.
    pub fn warnings(&self) -> Vec<SpecIssue> {
        let partitions = self.partitions.in_order().iter();
        let mut warnings: Vec<_> = partitions.filter_map(|&id| self.empty_partition(id)).collect();
        warnings.extend(self.overlaps());
        warnings.extend(self.tree.iter().flat_map(|(id, _)| self.quota_warnings(id)));
        warnings.extend(self.overfull_nodes().take(MAX_WARNINGS_PER_KIND));
        warnings.extend(self.rejections().take(MAX_WARNINGS_PER_KIND));
        warnings
    }

    /// Warns of a label value that a queue names as a partition but no node has: a likely typo.
    fn empty_partition(&self, id: PartitionId) -> Option<SpecIssue> {
        let partition = self.partitions.get(id);
        let vacant = self.nodes.by_partition.count(&id) == 0 && !self.nodes.all().is_empty();
        if !vacant || !partition.declared || partition.configured {
            return None;
        }
        let selector = self.partitions.defining_selector(id)?;
        let warning = format!("is named by a queue, but has no node with `{selector}`");
        Some(IssueSubject::Partition(partition.name.clone()).issue(warning))
    }

    fn overlaps(&self) -> Vec<SpecIssue> {
        let partitions = self.partitions.in_order().iter().map(|&id| self.partitions.get(id));
        let claims: Vec<_> = partitions
            .filter_map(|partition| Some((&partition.name, partition.selector.as_ref()?)))
            .collect();
        let mut warnings = Vec::new();
        for (index, &(name, selector)) in claims.iter().enumerate() {
            for &(first, first_selector) in &claims[..index] {
                if let Some(extent) = self.overlap_of(selector, first_selector) {
                    let warning =
                        format!("overlaps `{first}`{extent}; `{first}` comes first and wins");
                    warnings.push(IssueSubject::Partition(name.clone()).issue(warning));
                }
            }
        }
        warnings
    }

    /// Words the overlap of two selectors, judged on the nodes or, with no nodes, on their terms.
    fn overlap_of(&self, one: &Selector, other: &Selector) -> Option<String> {
        if self.nodes.all().is_empty() {
            return overlap(one, other).then(|| ": one node can match both selectors".into());
        }
        let mut both = self.nodes.matching(one);
        self.nodes.labels.narrow(&mut both, other);
        let example = format::excerpt(&self.nodes.each(&both).next()?.1.info.name);
        Some(format!(" on {}, such as `{example}`", format::count(both.len(), "node")))
    }

    fn quota_warnings(&self, queue: QueueId) -> Vec<SpecIssue> {
        // A limit on all resources must be checked even when the catalog is empty.
        let cpu = ResourceName::cpu();
        let mut resources: Vec<_> = self.catalog.iter().map(|(_, name)| name).collect();
        if resources.is_empty() {
            resources.push(&cpu);
        }
        let scales_guarantees =
            self.tree.owner.semantics.guarantees == ExcessGuarantees::ScaledToParent;
        let mut warnings = Vec::new();
        for scope in self.limits.scopes() {
            for &resource in &resources {
                let check = QuotaCheck { cluster: self, queue, scope, resource };
                warnings.extend(check.max_above_max());
                warnings.extend(check.guarantee_above_max());
                if scales_guarantees {
                    warnings.extend(check.over_guaranteed());
                }
            }
        }
        let mut seen = HashSet::new();
        warnings.retain(|warning| seen.insert(warning.clone()));
        let subject = || self.tree.get(queue).subject();
        warnings.into_iter().map(|warning| subject().issue(warning)).collect()
    }

    fn overfull_nodes(&self) -> impl Iterator<Item = SpecIssue> {
        self.nodes.each(self.nodes.all()).filter_map(|(_, node)| {
            let (used, capacity) = (&node.sums.totals.used, &node.sums.totals.capacity);
            let (resource, used) = used.iter().find(|&(id, used)| used > capacity.get(id))?;
            let amounts = [used, capacity.get(resource)];
            let shown = Precision::comparing(self.catalog.name(resource), &amounts);
            let [used, capacity] = amounts.map(|amount| shown.named(amount));
            let warning = format!("is overfull: its tasks request {used}, and it has {capacity}");
            Some(IssueSubject::Node(node.info.name.to_string()).issue(warning))
        })
    }

    fn rejections(&self) -> impl Iterator<Item = SpecIssue> {
        let rejected = self.apps.by_state.get(&AppState::Rejected).into_iter().flatten();
        rejected.filter_map(|id| {
            let app = self.apps.get(AppId(id))?;
            let warning = format!("is rejected. {}", app.message.as_ref()?);
            Some(IssueSubject::App(app.meta.id.to_string()).issue(warning))
        })
    }
}

/// Checks one queue's quota of one resource at one scope. Each check returns a warning, worded to
/// follow the queue's name.
struct QuotaCheck<'a> {
    cluster: &'a Cluster,
    queue: QueueId,
    scope: Scope,
    resource: &'a ResourceName,
}

impl QuotaCheck<'_> {
    fn max_above_max(&self) -> Option<String> {
        let Max::Amount(own) = self.quota(self.queue)?.max.get(self.resource)? else { return None };
        let (from, scope, max) = self.max_below(own)?;
        let (own, max, from) = (self.amount(own), self.amount(max), self.cluster.tree.path(from));
        let (here, there) = (self.place(), self.cluster.scope_phrase(scope));
        Some(format!("has a max of {own} {here}, above the {max} that `{from}` may hold {there}"))
    }

    fn guarantee_above_max(&self) -> Option<String> {
        let Guarantee::Amount(own) = self.guarantee(self.queue)? else { return None };
        let (from, _, max) = self.max_below(own)?;
        let (own, max, from) = (self.amount(own), self.amount(max), self.cluster.tree.path(from));
        Some(format!("is guaranteed {own} {}, above the max of {max} on `{from}`", self.place()))
    }

    /// Warns if the children's guarantees add up to more than the queue's own.
    fn over_guaranteed(&self) -> Option<String> {
        let (mut amounts, mut millionths, mut has_guarantees): (Amount, u128, _) = (0, 0, false);
        for setting in self.children().filter_map(|child| self.guarantee(child)) {
            has_guarantees |= setting != Guarantee::Amount(0);
            match setting {
                Guarantee::Amount(amount) => amounts = amounts.saturating_add(amount),
                Guarantee::Percent(percent) => millionths += u128::from(percent.millionths()),
                Guarantee::Weight(_) => {}
            }
        }
        let whole = 100 * u128::from(Factor::ONE);
        let sum = if !has_guarantees {
            return None;
        } else if millionths > whole {
            format!("{} of its own", format::percent(millionths, whole))
        } else if self.queue != QueueId::ROOT && self.guarantee(self.queue).is_none() {
            return self.nothing_to_share();
        } else {
            let own = self.known_guarantee().filter(|&own| own < amounts)?;
            format!("{}, which exceeds its own {}", self.amount(amounts), self.amount(own))
        };
        let place = self.place();
        Some(format!(
            "has children whose guarantees {place} add up to {sum}; they shrink in proportion"
        ))
    }

    /// For a queue with no guarantee of the resource, whose children have some.
    fn nothing_to_share(&self) -> Option<String> {
        let named = |queue| self.quota(queue).into_iter().flat_map(|q| q.guaranteed.resources());
        let of = if self.children().flat_map(named).any(|name| name == self.resource) {
            format!("{} ", format::resource_noun(self.resource))
        } else if named(self.queue).next().is_none() {
            String::new()
        } else {
            // The children's shares cover all resources and the parent names only some: no mistake.
            return None;
        };
        let place = self.place();
        Some(format!(
            "has no {of}guarantee {place}, so its children's guarantees exceed it and come to 0"
        ))
    }

    /// The queue's guarantee as an amount. `None` if it is a share of a scope with no ready nodes.
    fn known_guarantee(&self) -> Option<Amount> {
        if let Some(Guarantee::Amount(amount)) = self.guarantee(self.queue) {
            return Some(amount);
        }
        let resource = self.cluster.catalog.id(self.resource)?;
        self.has_nodes(self.scope)
            .then(|| self.cluster.guaranteed(self.queue, self.scope).get(resource))
    }

    /// The lowest max on the queue's path, if it is below `amount`. Ignores shares of a scope with
    /// no ready nodes, and the max of 0 that stands for a closed queue.
    fn max_below(&self, amount: Amount) -> Option<(QueueId, Scope, Amount)> {
        let resource = self.cluster.catalog.id(self.resource)?;
        let maxima = self.cluster.maxima(self.queue, self.scope, resource).filter(|(step, max)| {
            let is_closing = step.scope == Scope::Cluster
                && self.cluster.tree.get(step.queue).spec.policy.closed;
            max.amount < amount && (max.absolute || self.has_nodes(step.scope)) && !is_closing
        });
        maxima.map(|(step, max)| (step.queue, step.scope, max.amount)).min_by_key(|found| found.2)
    }

    fn has_nodes(&self, scope: Scope) -> bool {
        self.cluster.nodes.totals_at(scope).ready.nodes > 0
    }

    fn children(&self) -> impl Iterator<Item = QueueId> {
        self.cluster.tree.get(self.queue).children.iter().copied()
    }

    fn quota(&self, queue: QueueId) -> Option<&Quota> {
        self.cluster.tree.get(queue).quota(self.scope)
    }

    fn guarantee(&self, queue: QueueId) -> Option<Guarantee> {
        self.quota(queue)?.guaranteed.get(self.resource)
    }

    fn amount(&self, amount: Amount) -> String {
        format::exact_named_amount(self.resource, amount)
    }

    fn place(&self) -> String {
        self.cluster.scope_phrase(self.scope)
    }
}
