//! The values of one label key, with the nodes that have each.
//!
//! Invariant: `ValueTable` is a copy of the inverted index, laid out for reading. The first query
//! that needs it builds it, and any change drops it, so the writer never pays for it.

use std::cmp::Ordering;
use std::sync::OnceLock;

use allot_model::natural_order;

use crate::prelude::*;

/// A key with more values than this tells nodes apart more than it groups them.
const MAX_COARSE_VALUES: usize = 64;

/// A label's value, ordered as people expect: `9` before `10`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LabelValue(pub Arc<str>);

impl Ord for LabelValue {
    fn cmp(&self, other: &Self) -> Ordering {
        natural_order(&self.0, &other.0)
    }
}

impl PartialOrd for LabelValue {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct KeyIndex {
    /// The nodes that have the key.
    pub nodes: RoaringBitmap,
    pub values: InvertedIndex<LabelValue>,
    /// Whether the key is fine-grained, as a host name or a rack is. Once set, it stays set.
    pub fine: bool,
    table: OnceLock<Arc<ValueTable>>,
}

type ValueRow = (LabelValue, Arc<RoaringBitmap>);

#[derive(Debug)]
struct ValueTable {
    /// In value order.
    rows: Vec<ValueRow>,
    /// The row of each node that has the key, by node id.
    row_of: OnceLock<Vec<Option<u32>>>,
    texts: TextIndex,
}

/// One value, as it occurs in some set of nodes.
#[derive(Clone, Copy)]
pub(crate) struct ValueInSet<'a> {
    pub value: &'a str,
    /// All the nodes that have it, in the set or not.
    pub nodes: &'a RoaringBitmap,
    /// How many of them are in the set.
    pub count: u64,
}

impl KeyIndex {
    /// Adds or removes one node's value. True if that made the key fine-grained.
    pub(super) fn apply(&mut self, sign: Sign, node: NodeId, value: &LabelValue) -> bool {
        self.table.take();
        self.values.apply(sign, value, node.0);
        sign.apply_to_set(&mut self.nodes, node.0);
        let became_fine = !self.fine && self.values.len() > MAX_COARSE_VALUES;
        self.fine |= became_fine;
        became_fine
    }

    /// The values that nodes of `set` have, in order.
    pub fn occurrences<'a>(
        &'a self,
        set: &RoaringBitmap,
    ) -> impl DoubleEndedIterator<Item = ValueInSet<'a>> + use<'a> {
        let rows = self.table().rows.iter().zip(self.counts(set));
        rows.filter_map(|(row, count)| occurrence(row, count))
    }

    /// Those of the [`occurrences`](Self::occurrences) that contain `text`, in any letter case.
    pub fn containing<'a>(
        &'a self,
        text: &str,
        set: &RoaringBitmap,
    ) -> impl Iterator<Item = ValueInSet<'a>> + use<'a> {
        let (table, counts) = (self.table(), self.counts(set));
        let rows = table.texts.containing(text).into_iter().map(|row| row as usize);
        rows.filter_map(move |row| occurrence(&table.rows[row], counts[row]))
    }

    /// The nodes of each value that contains `text`, in any letter case.
    pub fn nodes_like(&self, text: &str) -> impl Iterator<Item = &RoaringBitmap> {
        let table = self.table();
        table.texts.containing(text).into_iter().map(|row| &*table.rows[row as usize].1)
    }

    /// For each value, how many nodes of `set` have it. A coarse key is counted by value and a fine
    /// one by node, which is the cheaper way for each.
    fn counts(&self, set: &RoaringBitmap) -> Vec<u32> {
        let rows = &self.table().rows;
        if !self.fine {
            return rows.iter().map(|(_, nodes)| nodes.intersection_len(set) as u32).collect();
        }
        let (mut counts, row_of) = (vec![0; rows.len()], self.domain_numbers());
        let present = set.iter().filter_map(|node| *row_of.get(node as usize)?);
        present.for_each(|row| counts[row as usize] += 1);
        counts
    }

    /// Whether each node has a value of its own, as with a host name.
    pub fn is_unique(&self) -> bool {
        self.values.len() as u64 == self.nodes.len()
    }

    /// How many values the nodes of `set` have.
    pub fn count_domains(&self, set: &RoaringBitmap) -> u64 {
        if self.is_unique() {
            return self.nodes.intersection_len(set);
        }
        self.table().rows.iter().filter(|(_, nodes)| !nodes.is_disjoint(set)).count() as u64
    }

    /// The place of each node's value among the values in order, by node id.
    pub fn domain_numbers(&self) -> &[Option<u32>] {
        let ValueTable { rows, row_of, .. } = self.table();
        row_of.get_or_init(|| {
            let mut row_of = vec![None; self.nodes.max().map_or(0, |last| last as usize + 1)];
            for ((_, nodes), row) in rows.iter().zip(0..) {
                nodes.iter().for_each(|node| row_of[node as usize] = Some(row));
            }
            row_of
        })
    }

    /// The values, each under the number that [`Self::domain`] takes.
    pub fn value_texts(&self) -> &TextIndex {
        &self.table().texts
    }

    /// The value at a place that [`Self::domain_numbers`] gave, with its nodes.
    pub fn domain(&self, number: u32) -> (&str, &RoaringBitmap) {
        let (value, nodes) = &self.table().rows[number as usize];
        (&value.0, nodes)
    }

    fn table(&self) -> &ValueTable {
        self.table.get_or_init(|| {
            let rows: Vec<_> = self.values.shared().collect();
            let mut texts = TextIndex::default();
            for ((value, _), row) in rows.iter().zip(0..) {
                texts.push(row, &[&value.0]);
            }
            Arc::new(ValueTable { rows, row_of: OnceLock::new(), texts })
        })
    }
}

fn occurrence((value, nodes): &ValueRow, count: u32) -> Option<ValueInSet<'_>> {
    (count > 0).then(|| ValueInSet { value: &value.0, nodes, count: count.into() })
}
