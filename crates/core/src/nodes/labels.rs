//! The label index: for each key and value, the set of nodes that have it.

use std::cmp::Ordering;
use std::sync::Arc;

use allot_model::selector::{Requirement, Test};
use allot_model::{LabelKey, Selector, natural_order};
use imbl::OrdMap;
use roaring::{MultiOps, RoaringBitmap};

use crate::ids::NodeId;
use crate::postings::Postings;
use crate::vector::Sign;

/// A key with more values than this tells nodes apart more than it groups them.
const MOST_COARSE_VALUES: usize = 64;

/// A label's value, ordered as people expect: `9` before `10`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value(pub Arc<str>);

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        natural_order(&self.0, &other.0)
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct KeyIndex {
    /// The nodes that have the key.
    pub nodes: RoaringBitmap,
    pub values: Postings<Value>,
    /// Set for good once the key has many values, as a host name or a rack has.
    pub fine: bool,
}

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
    pub fn intern(&self, key: LabelKey, value: &str) -> (LabelKey, Value) {
        let value = Value(value.into());
        match self.0.get_key_value(&key) {
            Some((key, index)) => {
                (key.clone(), index.values.stored(&value).cloned().unwrap_or(value))
            }
            None => (key, value),
        }
    }

    /// Enters or removes one label of one node. True if that made its key fine.
    pub fn apply(&mut self, sign: Sign, node: NodeId, key: &LabelKey, value: &Value) -> bool {
        let index = Arc::make_mut(self.0.entry(key.clone()).or_default());
        index.values.apply(sign, value, node.0);
        match sign {
            Sign::Add => index.nodes.insert(node.0),
            Sign::Remove => index.nodes.remove(node.0),
        };
        let became_fine = !index.fine && index.values.len() > MOST_COARSE_VALUES;
        index.fine |= became_fine;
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
            let having = |values: &[String]| {
                values
                    .iter()
                    .filter_map(|value| index.values.get(&Value(value.as_str().into())))
                    .union()
            };
            match test {
                Test::Exists => *nodes &= &index.nodes,
                Test::Absent => *nodes -= &index.nodes,
                Test::In(values) => *nodes &= having(values),
                Test::NotIn(values) => *nodes -= having(values),
                Test::Above(_) | Test::Below(_) => {
                    let passing =
                        index.values.iter().filter(|(value, _)| test.accepts(Some(&value.0)));
                    *nodes &= passing.map(|(_, nodes)| nodes).union();
                }
            }
        }
    }
}
