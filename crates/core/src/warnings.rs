//! Settings that are valid but unlikely to do what their author meant.

use std::collections::HashSet;

use allot_model::format::{self, named_amount};
use allot_model::report::AppState;
use allot_model::{Amount, Factor, Guarantee, Max, ResourceName};

use crate::Cluster;
use crate::finding::{Finding, Subject};
use crate::ids::{AppId, QueueId, Scope};

/// The most nodes, and the most applications, that get a warning each.
const MOST_OF_A_KIND: usize = 20;

impl Cluster {
    /// What is doubtful in the configuration, and what in the state contradicts it.
    pub fn warnings(&self) -> Vec<Finding> {
        let mut warnings = self.partition_warnings();
        // A setting for every resource must be judged even if nothing names a resource.
        let cpu = ResourceName::cpu();
        let resources: Vec<_> = if self.catalog.len() == 0 {
            vec![&cpu]
        } else {
            self.catalog.iter().map(|(_, name)| name).collect()
        };
        for (id, queue) in self.tree.iter() {
            let mut said = HashSet::new();
            for (scope, &resource) in
                self.limits.scopes().flat_map(|scope| resources.iter().map(move |r| (scope, r)))
            {
                let doubts = [
                    self.max_above_ancestor(id, scope, resource),
                    self.guarantee_above_max(id, scope, resource),
                    self.overpromise(id, scope, resource),
                ];
                let new = doubts.into_iter().flatten().filter(|doubt| said.insert(doubt.clone()));
                warnings.extend(new.map(|doubt| queue.subject().finding(doubt)));
            }
        }
        warnings.extend(self.overfull_nodes().take(MOST_OF_A_KIND));
        warnings.extend(self.rejections().take(MOST_OF_A_KIND));
        warnings
    }

    fn partition_warnings(&self) -> Vec<Finding> {
        let mut warnings = Vec::new();
        let mut earlier = Vec::new();
        for &id in self.partitions.in_order() {
            let partition = self.partitions.get(id);
            let subject = || Subject::Partition(partition.name.clone());
            if !partition.configured
                && self.nodes.by_partition.count(&id) == 0
                && !self.nodes.all().is_empty()
            {
                let selector = self.partitions.defining_selector(id).unwrap_or_default();
                warnings
                    .push(subject().finding(format!(
                        "is named by a queue, but has no node with `{selector}`"
                    )));
            }
            let Some(selector) = &partition.selector else { continue };
            let matching = self.nodes.matching(selector);
            for (first, first_selector, first_matching) in &earlier {
                let both = &matching & first_matching;
                if let Some((_, example)) = self.nodes.each(&both).next() {
                    let (nodes, example) =
                        (format::count(both.len(), "node"), format::excerpt(&example.facts.name));
                    warnings.push(subject().finding(format!("overlaps `{first}` on {nodes}, such as `{example}`; `{first}` comes first and wins")));
                } else if self.nodes.all().is_empty()
                    && crate::partitions::overlap(selector, first_selector)
                {
                    warnings.push(subject().finding(format!("overlaps `{first}`: one node can match both selectors, and `{first}` then wins")));
                }
            }
            earlier.push((&partition.name, selector.clone(), matching));
        }
        warnings
    }

    /// The resolved max, unless it is a share of a pool that has no nodes to judge by.
    fn meaningful_max(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: &ResourceName,
    ) -> Option<(QueueId, Scope, Amount)> {
        let resource = self.catalog.id(resource)?;
        let caps = self.caps(queue, scope, resource);
        let known = caps.filter(|(step, cap)| {
            cap.absolute || self.nodes.pools().get(step.scope).ready.nodes > 0
        });
        known
            .map(|(step, cap)| (step.queue, step.scope, cap.amount))
            .min_by_key(|&(_, _, amount)| amount)
    }

    fn max_above_ancestor(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: &ResourceName,
    ) -> Option<String> {
        let Max::Amount(own) = self.tree.get(queue).quota(scope)?.max.get(resource)? else {
            return None;
        };
        let (from, from_scope, max) =
            self.meaningful_max(queue, scope, resource).filter(|&(_, _, max)| max < own)?;
        let (own, max) = (named_amount(resource, own), named_amount(resource, max));
        let (here, there, from) =
            (self.scope_phrase(scope), self.scope_phrase(from_scope), self.tree.path(from));
        Some(format!("has a max of {own} {here}, above the {max} that `{from}` may hold {there}"))
    }

    fn guarantee_above_max(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: &ResourceName,
    ) -> Option<String> {
        let Guarantee::Amount(promised) =
            self.tree.get(queue).quota(scope)?.guaranteed.get(resource)?
        else {
            return None;
        };
        let (from, _, max) =
            self.meaningful_max(queue, scope, resource).filter(|&(_, _, max)| max < promised)?;
        let (promised, max) = (named_amount(resource, promised), named_amount(resource, max));
        Some(format!(
            "is guaranteed {promised} {}, above the max of {max} on `{}`",
            self.scope_phrase(scope),
            self.tree.path(from)
        ))
    }

    /// Whether the children of `parent` are promised more than it has.
    fn overpromise(
        &self,
        parent: QueueId,
        scope: Scope,
        resource: &ResourceName,
    ) -> Option<String> {
        let setting = |queue: QueueId| self.tree.get(queue).quota(scope)?.guaranteed.get(resource);
        let settings: Vec<_> =
            self.tree.get(parent).children.iter().filter_map(|&child| setting(child)).collect();
        if settings.iter().all(|&setting| setting == Guarantee::Amount(0)) {
            return None;
        }
        let (mut amounts, mut millionths) = (0, 0);
        for setting in settings {
            match setting {
                Guarantee::Amount(amount) => amounts += amount,
                Guarantee::Percent(percent) => millionths += u128::from(percent.millionths()),
                Guarantee::Weight(_) => {}
            }
        }
        let place = self.scope_phrase(scope);
        let whole = 100 * u128::from(Factor::ONE);
        if millionths > whole {
            let sum = format::percent(millionths, whole);
            return Some(format!(
                "has children whose guarantees {place} add up to {sum} of its own; they shrink in proportion"
            ));
        }
        let has = match setting(parent) {
            Some(Guarantee::Amount(amount)) => amount,
            None if parent != QueueId::ROOT => {
                let named = |&child: &QueueId| {
                    self.tree
                        .get(child)
                        .quota(scope)
                        .is_some_and(|q| q.guaranteed.resources().any(|r| r == resource))
                };
                let noun = format!("{} ", format::resource_noun(resource));
                let of = if self.tree.get(parent).children.iter().any(named) {
                    noun.as_str()
                } else {
                    ""
                };
                let has_some = self
                    .tree
                    .get(parent)
                    .quota(scope)
                    .is_some_and(|quota| quota.guaranteed.resources().next().is_some());
                // A share of every resource under a parent that names a few is plain enough.
                return (!of.is_empty() || !has_some).then(|| format!("has no {of}guarantee {place}, so its children's guarantees exceed it and come to 0"));
            }
            _ if self.nodes.pools().get(scope).ready.nodes == 0 => return None,
            _ => self.guaranteed(parent, scope).get(self.catalog.id(resource)?),
        };
        let (amounts, has) = (amounts > has)
            .then(|| (named_amount(resource, amounts), named_amount(resource, has)))?;
        Some(format!(
            "has children whose guarantees {place} add up to {amounts}, which exceeds its own {has}; they shrink in proportion"
        ))
    }

    fn overfull_nodes(&self) -> impl Iterator<Item = Finding> {
        self.nodes.each(self.nodes.all()).filter_map(|(_, node)| {
            let totals = &node.block.totals;
            let (resource, used) = totals
                .used
                .iter()
                .find(|&(resource, used)| used > totals.capacity.get(resource))?;
            let name = self.catalog.name(resource);
            let (used, capacity) =
                (named_amount(name, used), named_amount(name, totals.capacity.get(resource)));
            Some(
                Subject::Node(node.facts.name.to_string()).finding(format!(
                    "is overfull: its tasks request {used}, and it has {capacity}"
                )),
            )
        })
    }

    fn rejections(&self) -> impl Iterator<Item = Finding> {
        let rejected = self.apps.by_state.get(&AppState::Rejected).into_iter().flatten();
        rejected.filter_map(|id| {
            let head = &self.apps.get(AppId(id))?.head;
            Some(
                Subject::App(head.id.to_string())
                    .finding(format!("is rejected. {}", head.message.as_ref()?)),
            )
        })
    }
}
