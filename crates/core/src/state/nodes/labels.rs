//! The label index: for each key and value, the set of nodes that have it.

use allot_model::selector::{Operator, Requirement};
use imbl::OrdMap;
use roaring::MultiOps;

use crate::prelude::*;

#[derive(Clone, Debug, Default)]
pub(crate) struct LabelIndex(OrdMap<LabelKey, Arc<KeyIndex>>);

impl LabelIndex {
    pub fn key(&self, key: &LabelKey) -> Option<&KeyIndex> {
        self.0.get(key).map(|index| &**index)
    }

    pub fn keys(&self) -> impl Iterator<Item = (&LabelKey, &KeyIndex)> {
        self.0.iter().map(|(key, index)| (key, &**index))
    }

    /// The label, sharing its memory with an equal one if a node has that already.
    pub fn intern(&self, key: LabelKey, value: &str) -> (LabelKey, LabelValue) {
        let value = LabelValue(value.into());
        let Some((key, index)) = self.0.get_key_value(&key) else { return (key, value) };
        (key.clone(), index.values.stored(&value).cloned().unwrap_or(value))
    }

    /// Adds or removes one label of one node. True if that made its key fine-grained.
    pub fn apply(&mut self, sign: Sign, node: NodeId, key: &LabelKey, value: &LabelValue) -> bool {
        let index = Arc::make_mut(self.0.entry(key.clone()).or_default());
        let became_fine = index.apply(sign, node, value);
        if index.nodes.is_empty() {
            self.0.remove(key);
        }
        became_fine
    }

    /// Keeps in `nodes` only those that match `selector`.
    pub fn narrow(&self, nodes: &mut RoaringBitmap, selector: &Selector) {
        for Requirement { key, test } in selector.requirements() {
            let Some(index) = self.key(key) else {
                if !test.accepts(None) {
                    nodes.clear();
                }
                continue;
            };
            let nodes_with = |value: &String| index.values.get(&LabelValue(value.as_str().into()));
            let having = |values: &[String]| values.iter().filter_map(nodes_with).union();
            match test {
                Operator::Exists => *nodes &= &index.nodes,
                Operator::Absent => *nodes -= &index.nodes,
                Operator::In(values) => *nodes &= having(values),
                Operator::NotIn(values) => *nodes -= having(values),
                Operator::Above(_) | Operator::Below(_) => {
                    let passing =
                        index.values.iter().filter(|(value, _)| test.accepts(Some(&value.0)));
                    *nodes &= passing.map(|(_, nodes)| nodes).union();
                }
            }
        }
    }
}
