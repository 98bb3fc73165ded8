//! What to tell the author of a selector that leaves no node.

use allot_model::selector::{Operator, Requirement};

use super::funnel::listed;
use crate::prelude::*;

/// A note on a term that leaves no node: where its matches are, or what was probably meant.
pub(super) fn mismatch_note(cluster: &Cluster, term: &Requirement) -> Option<String> {
    let nodes = cluster.nodes_matching(term);
    if !nodes.is_empty() {
        let homes =
            cluster.nodes.by_partition.iter().filter(|(_, members)| !members.is_disjoint(&nodes));
        let homes = listed(homes.map(|(&id, _)| &cluster.partitions.get(id).name), "and");
        return Some(format!("on its own that matches {}, in {homes}", count(nodes.len(), "node")));
    }
    if let Some(corrected_term) = corrected_term(cluster, term) {
        return Some(format!("did you mean {corrected_term}?"));
    }
    let Some(index) = cluster.nodes.labels.key(&term.key) else {
        return Some(format!("no node has the label {}", term.key));
    };
    let values = listed(index.values.iter().map(|(value, _)| excerpt(&value.0)), "and");
    Some(format!("{} has the values {values}", term.key))
}

/// `term` with a misspelt key or values replaced by the nearest that some node has.
pub(super) fn corrected_term(cluster: &Cluster, term: &Requirement) -> Option<Requirement> {
    let labels = &cluster.nodes.labels;
    let names = || labels.keys().map(|(key, _)| key.as_str());
    // People leave out a key's prefix at least as often as they misspell it.
    let stem = |key: &'_ str| key.rsplit('/').next().unwrap_or_default().to_lowercase();
    let key = nearest(term.key.as_str(), names())
        .or_else(|| names().find(|key| stem(key) == stem(term.key.as_str())))?;
    let (key, index) = labels.keys().find(|(known, _)| known.as_str() == key)?;
    let test = match &term.test {
        Operator::In(values) => {
            let known = || index.values.iter().map(|(value, _)| &*value.0);
            let near: Vec<_> =
                values.iter().filter_map(|value| nearest(value, known())).map(Into::into).collect();
            if near.is_empty() { term.test.clone() } else { Operator::In(near) }
        }
        test => test.clone(),
    };
    Some(Requirement { key: key.clone(), test }).filter(|corrected_term| corrected_term != term)
}
