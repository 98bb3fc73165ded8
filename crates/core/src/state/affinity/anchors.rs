//! Keys under which anti-affinity terms are indexed, so that a task meets only the terms that could
//! select it.
//!
//! A term's *anchor* is a namespace and a label that every task which it selects has; either may
//! be missing. Anchors are hashes, so a term that is found must still be checked.

use std::hash::{DefaultHasher, Hash, Hasher};

use allot_model::affinity::NAMESPACE_LABEL;
use allot_model::selector::Operator;
use allot_model::{Labels, Selector};

fn anchor(namespace: Option<&str>, label: Option<(&str, &str)>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (namespace, label).hash(&mut hasher);
    hasher.finish()
}

/// The anchors of a selector. A task that it matches has one of them among [`of_labels`].
pub(super) fn of_selector(selector: &Selector) -> Vec<u64> {
    let lists = selector.requirements().iter().filter_map(|requirement| match &requirement.test {
        Operator::In(values) => Some((requirement.key.as_str(), values.as_slice())),
        _ => None,
    });
    let namespace = lists.clone().find_map(|list| match list {
        (NAMESPACE_LABEL, [only]) => Some(only.as_str()),
        _ => None,
    });
    let labels = lists.filter(|&(key, _)| key != NAMESPACE_LABEL);
    match labels.min_by_key(|(_, values)| values.len()) {
        Some((key, values)) => {
            values.iter().map(|value| anchor(namespace, Some((key, value)))).collect()
        }
        None => vec![anchor(namespace, None)],
    }
}

/// The anchors of every selector that could match `labels`.
pub(super) fn of_labels(labels: &Labels) -> impl Iterator<Item = u64> {
    let pairs = || labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let own = pairs().find(|&(key, _)| key == NAMESPACE_LABEL).map(|(_, name)| name);
    let namespaces = own.map(Some).into_iter().chain([None]);
    namespaces.flat_map(move |namespace| {
        pairs().map(Some).chain([None]).map(move |label| anchor(namespace, label))
    })
}
