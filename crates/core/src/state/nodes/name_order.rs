//! The nodes in the order of their names.
//!
//! Invariant: the list and the places agree, so that comparing two names is comparing two numbers.

use std::sync::OnceLock;

use allot_model::natural_order;

use crate::state::{NodeId, TextIndex};

#[derive(Debug, Default)]
pub(crate) struct NameOrder {
    list: Vec<NodeId>,
    /// By node id.
    places: Vec<u32>,
    /// The names by place. The first search builds it, so the writer never pays for it.
    texts: OnceLock<TextIndex>,
}

impl NameOrder {
    fn new(list: Vec<NodeId>) -> Self {
        let mut places = vec![0; list.iter().max().map_or(0, |last| last.index() + 1)];
        list.iter().zip(0..).for_each(|(node, place)| places[node.index()] = place);
        Self { list, places, texts: OnceLock::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.list.iter().copied()
    }

    pub fn place(&self, node: NodeId) -> u32 {
        self.places.get(node.index()).copied().unwrap_or(u32::MAX)
    }

    pub fn at(&self, place: u32) -> Option<NodeId> {
        self.list.get(place as usize).copied()
    }

    /// The nodes' names, each under its place.
    pub(super) fn texts<'a>(&self, name: impl Fn(NodeId) -> &'a str) -> &TextIndex {
        self.texts.get_or_init(|| {
            let mut texts = TextIndex::default();
            self.iter().zip(0..).for_each(|(node, place)| texts.push(place, &[name(node)]));
            texts
        })
    }

    pub(super) fn without(&self, node: NodeId) -> Self {
        Self::new(self.iter().filter(|&other| other != node).collect())
    }

    /// Merges `added` in, which looks up few of the names that are already in order.
    pub(super) fn with<'a>(&self, added: &[NodeId], name: impl Fn(NodeId) -> &'a str) -> Self {
        let mut added: Vec<_> = added.iter().map(|&node| (name(node), node)).collect();
        added.sort_by(|a, b| natural_order(a.0, b.0));
        let mut merged = Vec::with_capacity(self.list.len() + added.len());
        let mut rest = self.list.as_slice();
        for (new, node) in added {
            let place = rest.partition_point(|&old| natural_order(name(old), new).is_lt());
            let (before, after) = rest.split_at(place);
            merged.extend_from_slice(before);
            merged.push(node);
            rest = after;
        }
        merged.extend_from_slice(rest);
        Self::new(merged)
    }
}
