//! The nodes that a task's neighbours close to it. Every way of starting a task asks here.

use allot_model::LabelKey;
use allot_model::neighbours::{Nearby, Neighbours, Spread};
use allot_model::spec::Constraints;
use roaring::{MultiOps, RoaringBitmap};

use super::{Census, Kind, Rule};
use crate::state::apps::Shape;
use crate::state::nodes::Nodes;

/// Each rule that bears on one more task, with the nodes on which the task would break it.
#[derive(Default)]
pub(crate) struct Bars(pub Vec<(Rule, RoaringBitmap)>);

impl Bars {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn nodes(&self) -> RoaringBitmap {
        self.0.iter().map(|(_, nodes)| nodes).union()
    }

    /// The rule that closes the last of `nodes`, if they are taken in order and any closes one.
    pub fn blame(&self, nodes: impl IntoIterator<Item = u32>) -> Option<Rule> {
        let first = |node| self.0.iter().position(|(_, barred)| barred.contains(node));
        nodes.into_iter().filter_map(first).max().map(|last| self.0[last].0)
    }
}

impl Census {
    /// Whether any rule bears on such a task.
    pub fn binds(&self, shape: &Shape) -> bool {
        let own = shape.neighbours.as_deref();
        own.is_some_and(|own| own.has_rules() || self.repelling(own).next().is_some())
    }

    pub fn bars(&self, nodes: &Nodes, shape: &Shape) -> Bars {
        let Some(own) = shape.neighbours.as_deref().filter(|_| self.binds(shape)) else {
            return Bars::default();
        };
        let near = |key, kinds: &RoaringBitmap| around(nodes, key, &self.hosts(kinds));
        let mut bars = Vec::new();
        bars.extend((!own.ports.is_empty()).then(|| (Rule::Ports, self.clashing(own))));
        bars.extend((!own.with.is_empty()).then(|| (Rule::With, self.lonely(nodes, own))));
        for (index, Nearby { tasks, domain }) in (0..).zip(&own.without) {
            bars.push((Rule::Without(index), near(domain, &self.matching([tasks]))));
        }
        let repelled = self.repelling(own).map(|(rule, kinds)| near(&rule.domain, kinds)).union();
        bars.extend((!repelled.is_empty()).then_some((Rule::Repelled, repelled)));
        for (index, spread) in (0..).zip(&own.spread) {
            let counted = counted(nodes, own, spread, &shape.constraints);
            bars.push((Rule::Spread(index), self.crowded(nodes, own, spread, &counted)));
        }
        Bars(bars)
    }

    /// The rules of running tasks that keep such a task away, each with the kinds that have it.
    fn repelling<'a>(
        &'a self,
        own: &'a Neighbours,
    ) -> impl Iterator<Item = (&'a Nearby, &'a RoaringBitmap)> {
        let repellers = self.repellers.iter().map(|(rule, kinds)| (rule, &**kinds));
        repellers.filter(|(rule, _)| own.matches(&rule.tasks))
    }

    fn clashing(&self, own: &Neighbours) -> RoaringBitmap {
        let kinds = own.ports.iter().filter_map(|port| self.by_port.get(&port.number)).union();
        let clashes = |kind: &&Kind| {
            kind.neighbours.ports.iter().any(|held| own.ports.iter().any(|port| port.clashes(held)))
        };
        self.each(&kinds).filter(clashes).map(|kind| &kind.nodes).union()
    }

    /// The nodes that lack the company which `own` needs.
    fn lonely(&self, nodes: &Nodes, own: &Neighbours) -> RoaringBitmap {
        let hosts = self.hosts(&self.matching(own.with.iter().map(|rule| &rule.tasks)));
        let near: Vec<_> =
            own.with.iter().map(|term| around(nodes, &term.domain, &hosts)).collect();
        // A task on a node that has none of the labels is in no domain, and so is nobody's company.
        let is_first = near.iter().all(RoaringBitmap::is_empty)
            && own.with.iter().all(|rule| own.matches(&rule.tasks));
        let open = if is_first { labelled(nodes, &own.with) } else { near.intersection() };
        nodes.all() - open
    }

    /// The nodes on which one more task would break `spread`, given those that are `counted`.
    fn crowded(
        &self,
        nodes: &Nodes,
        own: &Neighbours,
        spread: &Spread,
        counted: &RoaringBitmap,
    ) -> RoaringBitmap {
        let Some(index) = nodes.labels.key(&spread.of.domain) else { return nodes.all().clone() };
        let mut tasks = vec![None::<u64>; counted.max().map_or(0, |last| last as usize + 1)];
        counted.iter().for_each(|node| tasks[node as usize] = Some(0));
        let kinds = self.matching([&spread.of.tasks]);
        for kind in self.each(&kinds).filter(|kind| !kind.neighbours.leaving) {
            let more = kind.more.iter().map(|(node, &more)| (node.0, more));
            for (node, count) in kind.nodes.iter().map(|node| (node, 1)).chain(more) {
                if let Some(Some(sum)) = tasks.get_mut(node as usize) {
                    *sum += u64::from(count);
                }
            }
        }
        // A domain has no sum if none of its nodes counts.
        let sum = |members: &RoaringBitmap| {
            members.iter().filter_map(|node| *tasks.get(node as usize)?).reduce(|a, b| a + b)
        };
        let domains: Vec<_> =
            index.values.iter().map(|(_, members)| (members, sum(members))).collect();
        let sums = || domains.iter().filter_map(|&(_, sum)| sum);
        let least = sums().min().filter(|_| sums().count() >= spread.min_domains as usize);
        let most = least.unwrap_or(0) + u64::from(spread.max_skew);
        let itself = u64::from(own.matches(&spread.of.tasks));
        let open = domains.iter().filter(|(_, sum)| sum.unwrap_or(0) + itself <= most);
        nodes.all() - open.map(|&(members, _)| members).union()
    }
}

/// The nodes whose domains and tasks count toward a spread.
fn counted(
    nodes: &Nodes,
    own: &Neighbours,
    spread: &Spread,
    constraints: &Constraints,
) -> RoaringBitmap {
    let mut counted = labelled(nodes, own.spread.iter().map(|spread| &spread.of));
    if spread.honours_selector {
        counted &= nodes.selected(constraints);
    }
    if !spread.among.is_empty() {
        counted &=
            nodes.selected(&Constraints { any_of: spread.among.clone(), ..Constraints::default() });
    }
    if spread.honours_taints {
        nodes.keep_tolerated(&mut counted, &constraints.tolerations);
    }
    counted
}

/// The nodes that have the labels of all of `rules`.
fn labelled<'a>(nodes: &Nodes, rules: impl IntoIterator<Item = &'a Nearby>) -> RoaringBitmap {
    rules.into_iter().fold(nodes.all().clone(), |left, rule| {
        nodes.labels.key(&rule.domain).map(|index| left & &index.nodes).unwrap_or_default()
    })
}

/// The nodes that share a value of `key` with one of `hosts`.
fn around(nodes: &Nodes, key: &LabelKey, hosts: &RoaringBitmap) -> RoaringBitmap {
    match nodes.labels.key(key) {
        None => RoaringBitmap::new(),
        // Each node has a value of its own, as with a host name.
        Some(index) if index.values.len() as u64 == index.nodes.len() => hosts & &index.nodes,
        Some(index) => index
            .values
            .iter()
            .filter(|(_, members)| !members.is_disjoint(hosts))
            .map(|(_, members)| members)
            .union(),
    }
}
