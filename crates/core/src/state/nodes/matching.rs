//! The nodes that a task's selector, affinity, tolerations and size allow.

use allot_model::Toleration;
use allot_model::selector::{Operator, Requirement};
use allot_model::spec::NodeTerm;
use roaring::MultiOps;

use crate::prelude::*;

impl Nodes {
    pub fn matching(&self, selector: &Selector) -> RoaringBitmap {
        let mut nodes = self.all().clone();
        self.labels.narrow(&mut nodes, selector);
        nodes
    }

    /// As [`Self::matching`], for a selector that a person typed to find nodes: a bare word that is
    /// no label key, and so would match nothing, is looked for in names, in label values and in the
    /// names of `partitions`, which some sources know as labels.
    pub fn found_by(&self, selector: &Selector, partitions: &Partitions) -> RoaringBitmap {
        let (words, tests): (Vec<_>, Vec<_>) =
            selector.requirements().iter().cloned().partition(|part| self.is_search_word(part));
        let mut nodes = self.matching(&Selector::from_iter(tests));
        for word in words.iter().map(|word| word.key.as_str()) {
            let named = self.named_like(word);
            // A word in every name is also in each of the many values of the host name's label.
            if !nodes.is_subset(&named) {
                let labelled = self.labels.keys().flat_map(|(_, index)| index.nodes_like(word));
                let lowercase = word.to_lowercase();
                let pooled = self.by_partition.iter().filter_map(|(&id, nodes)| {
                    let name = &partitions.get(id).name;
                    let is_found = name.as_str().to_lowercase().contains(&lowercase);
                    (is_found && !name.is_default()).then_some(nodes)
                });
                nodes &= labelled.chain(pooled).union() | named;
            }
        }
        nodes
    }

    pub fn is_search_word(&self, Requirement { key, test }: &Requirement) -> bool {
        *test == Operator::Exists && self.labels.key(key).is_none()
    }

    /// The nodes whose name contains `text`, in any letter case.
    pub fn named_like(&self, text: &str) -> RoaringBitmap {
        let places = self.name_texts().containing(text).into_iter();
        places.filter_map(|place| Some(self.order.at(place)?.0)).collect()
    }

    /// The nodes that pass `selector` and one alternative of a node affinity.
    pub fn matching_term(&self, selector: &Selector, term: &NodeTerm) -> RoaringBitmap {
        if *term == NodeTerm::default() {
            return RoaringBitmap::new();
        }
        let named =
            |name: &String| self.id(name).map(|id| id.0).into_iter().collect::<RoaringBitmap>();
        let mut nodes = term.named.first().map_or_else(|| self.all().clone(), named);
        term.named.iter().skip(1).for_each(|name| nodes &= named(name));
        self.labels.narrow(&mut nodes, &term.selector);
        self.labels.narrow(&mut nodes, selector);
        term.not_named.iter().for_each(|name| nodes -= named(name));
        nodes
    }

    /// The nodes that match one of `terms`.
    pub fn matching_any(&self, terms: &[NodeTerm]) -> RoaringBitmap {
        terms.iter().map(|term| self.matching_term(&Selector::default(), term)).union()
    }

    /// The nodes that match the selector and the affinity of `constraints`.
    pub fn selected(&self, Constraints { selector, any_of, .. }: &Constraints) -> RoaringBitmap {
        let mut nodes =
            if any_of.is_empty() { self.all().clone() } else { self.matching_any(any_of) };
        self.labels.narrow(&mut nodes, selector);
        nodes
    }

    /// The ready nodes on which a task with these constraints may run, given room.
    pub fn eligible(&self, constraints: &Constraints) -> RoaringBitmap {
        let mut nodes = self.selected(constraints);
        for requirement in &constraints.required {
            nodes &= self.matching_any(&requirement.any_of);
        }
        self.by_state.narrow(&mut nodes, &NodeState::Ready);
        self.keep_tolerated(&mut nodes, &constraints.tolerations);
        nodes
    }

    /// Takes out of `nodes` those with a taint that keeps off work with these tolerations.
    pub fn keep_tolerated(&self, nodes: &mut RoaringBitmap, tolerations: &[Toleration]) {
        for (_, tainted) in self.by_taint.iter().filter(|(taint, _)| taint.repels(tolerations)) {
            *nodes -= tainted;
        }
    }

    /// The nodes that would hold `demand` if they were empty.
    pub fn at_least(&self, demand: &Amounts) -> RoaringBitmap {
        self.by_size.iter().filter(|(size, _)| size.covers(demand)).map(|(_, nodes)| nodes).union()
    }

    /// The nodes that share a value of `key` with one of `hosts`.
    pub fn in_domains_of(&self, key: &LabelKey, hosts: &RoaringBitmap) -> RoaringBitmap {
        match self.labels.key(key) {
            None => RoaringBitmap::new(),
            Some(index) if index.is_unique() => hosts & &index.nodes,
            Some(index) => index.occurrences(hosts).map(|value| value.nodes).union(),
        }
    }
}
