//! The nodes from which affinity rules and host ports exclude a task. Every way of starting a task
//! asks here.

use allot_model::affinity::{AffinityTerm, InterTaskRules, Spread};
use roaring::MultiOps;

use super::TaskClass;
use crate::prelude::*;

/// Each rule that bears on one more task, with the nodes on which the task would break it.
#[derive(Default)]
pub(crate) struct Exclusions(pub Vec<(AffinityRule, RoaringBitmap)>);

impl Exclusions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn nodes(&self) -> RoaringBitmap {
        self.0.iter().map(|(_, nodes)| nodes).union()
    }

    /// The rule that excludes the last of `nodes` to remain, when the rules are applied in order.
    pub fn blame(&self, nodes: impl IntoIterator<Item = u32>) -> Option<AffinityRule> {
        let first = |node| self.0.iter().position(|(_, excluded)| excluded.contains(node));
        nodes.into_iter().filter_map(first).max().map(|last| self.0[last].0)
    }
}

impl AffinityIndex {
    /// Whether any rule, its own or a running task's, restricts a task of `shape`.
    pub fn restricts(&self, shape: &TaskShape) -> bool {
        let own = shape.affinity.as_deref();
        own.is_some_and(|own| own.has_rules() || self.anti_affinity_against(own).next().is_some())
    }

    pub fn exclusions(&self, nodes: &Nodes, shape: &TaskShape) -> Exclusions {
        let own = if self.restricts(shape) { shape.affinity.as_deref() } else { None };
        let Some(own) = own else { return Exclusions::default() };
        let near = |key, classes: &RoaringBitmap| in_domains_of(nodes, key, &self.hosts(classes));
        let mut exclusions = Vec::new();
        if !own.ports.is_empty() {
            exclusions.push((AffinityRule::Ports, self.port_conflicts(own)));
        }
        if !own.affinity.is_empty() {
            exclusions.push((AffinityRule::Affinity, self.without_affinity(nodes, own)));
        }
        for (index, AffinityTerm { tasks, domain }) in (0..).zip(&own.anti_affinity) {
            let excluded = near(domain, &self.matching([tasks]));
            exclusions.push((AffinityRule::AntiAffinity(index), excluded));
        }
        let against = self.anti_affinity_against(own);
        let repelled = against.map(|(rule, classes)| near(&rule.domain, classes)).union();
        if !repelled.is_empty() {
            exclusions.push((AffinityRule::ExistingAntiAffinity, repelled));
        }
        for (index, spread) in (0..).zip(&own.spread) {
            let excluded = self.over_skew(nodes, own, spread, &shape.constraints);
            exclusions.push((AffinityRule::Spread(index), excluded));
        }
        Exclusions(exclusions)
    }

    /// The anti-affinity terms of running tasks that match `own`, each with the classes that have
    /// it.
    fn anti_affinity_against<'a>(
        &'a self,
        own: &'a InterTaskRules,
    ) -> impl Iterator<Item = (&'a AffinityTerm, &'a RoaringBitmap)> {
        let terms = self.by_anti_affinity.iter().map(|(rule, classes)| (rule, &**classes));
        terms.filter(|(rule, _)| own.matches(&rule.tasks))
    }

    fn port_conflicts(&self, own: &InterTaskRules) -> RoaringBitmap {
        let classes = own.ports.iter().filter_map(|port| self.by_port.get(&port.number)).union();
        let clashes = |class: &&TaskClass| {
            class.affinity.ports.iter().any(|held| own.ports.iter().any(|port| port.clashes(held)))
        };
        self.each(&classes).filter(clashes).map(|class| &class.nodes).union()
    }

    /// The nodes that lack the affinity targets which `own` needs.
    fn without_affinity(&self, nodes: &Nodes, own: &InterTaskRules) -> RoaringBitmap {
        let hosts = self.hosts(&self.matching(own.affinity.iter().map(|rule| &rule.tasks)));
        let near: Vec<_> =
            own.affinity.iter().map(|term| in_domains_of(nodes, &term.domain, &hosts)).collect();
        // A task on a node that has none of the labels is in no domain, and so satisfies no
        // affinity.
        let is_first = near.iter().all(RoaringBitmap::is_empty)
            && own.affinity.iter().all(|rule| own.matches(&rule.tasks));
        let open = if is_first { labelled(nodes, &own.affinity) } else { near.intersection() };
        nodes.all() - open
    }

    /// The nodes on which one more task would break `spread`.
    fn over_skew(
        &self,
        nodes: &Nodes,
        own: &InterTaskRules,
        spread: &Spread,
        constraints: &Constraints,
    ) -> RoaringBitmap {
        let Some(index) = nodes.labels.key(&spread.of.domain) else { return nodes.all().clone() };
        let mut counted = labelled(nodes, own.spread.iter().map(|spread| &spread.of));
        if spread.honours_selector {
            counted &= nodes.selected(constraints);
        }
        if !spread.among.is_empty() {
            let matching = |term| nodes.matching_term(&Selector::default(), term);
            counted &= spread.among.iter().map(matching).union();
        }
        if spread.honours_taints {
            nodes.keep_tolerated(&mut counted, &constraints.tolerations);
        }

        // Matching tasks by node id; `None` for a node that does not count toward the spread.
        let mut tasks = vec![None::<u64>; counted.max().map_or(0, |last| last as usize + 1)];
        counted.iter().for_each(|node| tasks[node as usize] = Some(0));
        let classes = self.matching([&spread.of.tasks]);
        for class in self.each(&classes).filter(|class| !class.affinity.leaving) {
            let more = class.more.iter().map(|(node, &more)| (node.0, more));
            for (node, count) in class.nodes.iter().map(|node| (node, 1)).chain(more) {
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
        let least = if sums().count() < spread.min_domains as usize { None } else { sums().min() };
        let most = least.unwrap_or(0) + u64::from(spread.max_skew);
        let itself = u64::from(own.matches(&spread.of.tasks));
        let open = domains.iter().filter(|(_, sum)| sum.unwrap_or(0) + itself <= most);
        nodes.all() - open.map(|&(members, _)| members).union()
    }
}

/// The nodes that have the labels of all of `rules`.
fn labelled<'a>(nodes: &Nodes, rules: impl IntoIterator<Item = &'a AffinityTerm>) -> RoaringBitmap {
    rules.into_iter().fold(nodes.all().clone(), |left, rule| {
        nodes.labels.key(&rule.domain).map(|index| left & &index.nodes).unwrap_or_default()
    })
}

/// The nodes that share a value of `key` with one of `hosts`.
fn in_domains_of(nodes: &Nodes, key: &LabelKey, hosts: &RoaringBitmap) -> RoaringBitmap {
    match nodes.labels.key(key) {
        None => RoaringBitmap::new(),
        // Each node has a value of its own, as with a host name.
        Some(index) if index.values.len() as u64 == index.nodes.len() => hosts & &index.nodes,
        Some(index) => {
            let hosting = index.values.iter().filter(|(_, members)| !members.is_disjoint(hosts));
            hosting.map(|(_, members)| members).union()
        }
    }
}
