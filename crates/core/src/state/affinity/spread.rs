//! Counts the tasks that a topology spread constraint selects, by domain.

use allot_model::affinity::{InterTaskRules, Spread};
use roaring::MultiOps;

use super::exclusions::labelled;
use crate::prelude::*;

/// The cost is in proportion to the selected tasks and the domains, not to the nodes.
pub(crate) struct SpreadCounts<'a> {
    key: &'a KeyIndex,
    /// The nodes that count toward the spread.
    counted: RoaringBitmap,
    /// The selected tasks on those nodes, by the number of their domain.
    tasks: Vec<u64>,
    /// How many domains have a node that counts.
    pub domains: u64,
    /// The tasks of the emptiest domain; 0 if there are fewer domains than the spread asks for.
    pub least: u64,
    /// Set for a task that counts no node but its own: the selected tasks on each node, if they can
    /// matter.
    pub by_node: Option<BTreeMap<u32, u64>>,
}

impl AffinityIndex {
    /// `None` if no node has the spread's label.
    pub fn spread_counts<'a>(
        &self,
        nodes: &'a Nodes,
        (own, constraints): (&InterTaskRules, &Constraints),
        spread: &Spread,
    ) -> Option<SpreadCounts<'a>> {
        let key = nodes.labels.key(&spread.of.domain)?;
        let mut counted = labelled(nodes, own.spread.iter().map(|spread| &spread.of));
        if spread.honours_selector {
            counted &= nodes.selected(constraints);
        }
        if !spread.among.is_empty() {
            counted &= nodes.matching_any(&spread.among);
        }
        if spread.honours_taints {
            nodes.keep_tolerated(&mut counted, &constraints.tolerations);
        }
        let (mut tasks, domain_of) = (vec![0; key.values.len()], key.domain_numbers());
        // Each task of such a group selects its own node, as a DaemonSet's pod does.
        let mut by_node = (own.one_per_node && spread.honours_selector).then(BTreeMap::new);
        let classes = self.matching([&spread.of.tasks]);
        for class in self.each(&classes).filter(|class| !class.affinity.leaving) {
            let more = class.more.iter().map(|(node, &more)| (node.0, more));
            let on_nodes = class.nodes.iter().map(|node| (node, 1)).chain(more);
            for (node, count) in on_nodes.filter(|&(node, _)| counted.contains(node)) {
                if let Some(by_node) = by_node.as_mut().filter(|_| spread.min_domains > 1) {
                    *by_node.entry(node).or_default() += u64::from(count);
                }
                if let Some(&Some(domain)) = domain_of.get(node as usize) {
                    tasks[domain as usize] += u64::from(count);
                }
            }
        }
        let domains = key.count_domains(&counted);
        let occupied = || tasks.iter().copied().filter(|&count| count > 0);
        let is_each_occupied = occupied().count() as u64 == domains;
        let has_floor = is_each_occupied && domains >= spread.min_domains.into();
        let least = if has_floor { occupied().min().unwrap_or(0) } else { 0 };
        Some(SpreadCounts { key, counted, tasks, domains, least, by_node })
    }
}

impl SpreadCounts<'_> {
    /// The nodes on which one more task of `own` keeps within the skew of `spread`.
    pub fn open(&self, own: &InterTaskRules, spread: &Spread) -> RoaringBitmap {
        let itself = u64::from(own.matches(&spread.of.tasks));
        if let Some(by_node) = &self.by_node {
            // Its one domain is also the emptiest, unless the spread asks for more domains.
            let full = by_node.iter().filter(|&(_, tasks)| tasks + itself > spread.max_skew.into());
            return &self.key.nodes - full.map(|(node, _)| node).collect::<RoaringBitmap>();
        }
        let Some(most) = (self.least + u64::from(spread.max_skew)).checked_sub(itself) else {
            return RoaringBitmap::new();
        };
        let full = (0..).zip(&self.tasks).filter(|&(_, &tasks)| tasks > most);
        &self.key.nodes - full.map(|(domain, _)| self.key.domain(domain).1).union()
    }

    /// Each domain that counts: its value, its nodes that count, and its tasks.
    pub fn each(&self) -> impl Iterator<Item = (&str, RoaringBitmap, u64)> {
        (0..).zip(&self.tasks).filter_map(|(domain, &tasks)| {
            let (value, nodes) = self.key.domain(domain);
            let nodes = nodes & &self.counted;
            (!nodes.is_empty()).then_some((value, nodes, tasks))
        })
    }
}
