//! Label keys, the useful ones first, and the other ways to narrow a set of nodes.

use std::cmp::Reverse;

use allot_model::KeyRank;
use allot_model::label_order::{KeyOrder, KeySortKey};
use allot_model::query::NodeFilter;
use allot_model::report::{LabelList, LabelRow, NodeFacets, Redundancy, ValueCount};

use super::node_order::least;
use crate::prelude::*;

const MAX_EXAMPLES: usize = 8;

/// The label keys of the nodes that pass `filter`, the most useful first.
pub fn labels(cluster: &Cluster, filter: &NodeFilter, paging: Paging) -> QueryResult<LabelList> {
    labels_by(cluster, filter, KeyOrder::default(), paging)
}

pub fn labels_by(
    cluster: &Cluster,
    filter: &NodeFilter,
    order: KeyOrder,
    paging: Paging,
) -> QueryResult<LabelList> {
    let set = cluster.select(filter)?;
    let mut rows: Vec<_> = ranked_rows(cluster, &set, |_, _| true).into_iter().zip(0..).collect();
    rows.sort_by(|(a, a_place): &(LabelRow, u32), (b, b_place)| {
        let ascending = match order.key {
            KeySortKey::Useful => a_place.cmp(b_place),
            KeySortKey::Key => a.key.cmp(&b.key),
            KeySortKey::Nodes => a.nodes.cmp(&b.nodes),
            KeySortKey::Values => a.values.cmp(&b.values),
        };
        if order.descending { ascending.reverse() } else { ascending }
    });
    let total = rows.len() as u64;
    Ok(LabelList { total, nodes: set.len(), items: paging.cut(rows).map(|(row, _)| row).collect() })
}

/// The ways to narrow the nodes that pass `filter`.
pub fn facets(cluster: &Cluster, filter: &NodeFilter) -> QueryResult<NodeFacets> {
    let set = cluster.select(filter)?;
    let mut labels = ranked_rows(cluster, &set, |rank, index| !index.fine || rank.role().is_some());
    labels.retain(LabelRow::narrows);

    // Counted without the filter's own partition, so that another can be chosen in its place.
    let anywhere = match filter.partition {
        Some(_) => cluster.select(&NodeFilter { partition: None, ..filter.clone() })?,
        None => set.clone(),
    };
    let partitions = cluster.nodes.by_partition.iter().map(|(&id, nodes)| ValueCount {
        value: cluster.partition_name(id).to_string(),
        nodes: nodes.intersection_len(&anywhere),
    });
    let taints = cluster.nodes.by_taint.iter().map(|(taint, nodes)| ValueCount {
        value: taint.exact_pattern(),
        nodes: nodes.intersection_len(&set),
    });
    let (partitions, taints) = (commonest_first(partitions), commonest_first(taints));
    let mut untainted = set;
    cluster.nodes.keep_tolerated(&mut untainted, &[]);
    Ok(NodeFacets { labels, partitions, taints, untainted: untainted.len() })
}

fn commonest_first(counts: impl Iterator<Item = ValueCount>) -> Vec<ValueCount> {
    let mut counts: Vec<_> = counts.filter(|count| count.nodes > 0).collect();
    counts.sort_by(|a, b| b.nodes.cmp(&a.nodes).then_with(|| a.value.cmp(&b.value)));
    counts
}

/// A row for each `wanted` key that a node of `set` has, the most useful first.
fn ranked_rows(
    cluster: &Cluster,
    set: &RoaringBitmap,
    wanted: impl Fn(KeyRank, &KeyIndex) -> bool,
) -> Vec<LabelRow> {
    let mut keys: Vec<_> = (cluster.nodes.labels.keys())
        .map(|(key, index)| (KeyRank::of(key), key, index))
        .filter(|&(rank, _, index)| wanted(rank, index) && !index.nodes.is_disjoint(set))
        .collect();
    keys.sort_by_cached_key(|&(rank, _, index)| (rank, Reverse(index.nodes.intersection_len(set))));

    let (mut useful, mut redundant) = (Vec::<(LabelRow, &KeyIndex)>::new(), Vec::new());
    for (rank, key, index) in keys {
        let mut row = row(key, index, set);
        row.role = rank.role();
        // Keys of two roles answer two questions, even where they happen to divide the nodes alike.
        let is_original = |(earlier, earlier_index): &&(LabelRow, &KeyIndex)| {
            (row.role.is_none() || row.role == earlier.role)
                && (row.nodes, row.values) == (earlier.nodes, earlier.values)
                && groups_within(index, earlier_index, set)
        };
        // A few nodes may well differ in a key that groups many.
        let is_telling = row.values > MAX_EXAMPLES as u64 || rank == KeyRank::Incidental;
        let redundancy = if row.values == 1 && row.nodes == set.len() {
            Some(Redundancy::Constant)
        } else if row.values == row.nodes && row.values > 1 && is_telling {
            Some(Redundancy::Unique)
        } else {
            useful.iter().find(is_original).map(|(first, _)| Redundancy::Mirrors(first.key.clone()))
        };
        row.names_partitions = row.role.is_none_or(|role| role == allot_model::LabelRole::Pool)
            && names_partitions(cluster, index);
        row.redundancy = redundancy;
        match row.redundancy {
            None => useful.push((row, index)),
            Some(_) => redundant.push(row),
        }
    }
    redundant.sort_by_key(|row| match row.redundancy {
        Some(Redundancy::Unique) => 0,
        Some(Redundancy::Mirrors(_)) => 1,
        _ => 2,
    });
    useful.into_iter().map(|(row, _)| row).chain(redundant).collect()
}

/// Whether the nodes of `set` that share a value of `key` also share one of `other`.
fn groups_within(key: &KeyIndex, other: &KeyIndex, set: &RoaringBitmap) -> bool {
    key.values.iter().all(|(_, nodes)| {
        let group = nodes & set;
        group.min().is_none_or(|first| {
            let number = other.domain_numbers().get(first as usize).copied().flatten();
            number.is_some_and(|number| group.is_subset(other.domain(number).1))
        })
    })
}

/// Whether the nodes of each value of `key` are exactly those of some partition.
fn names_partitions(cluster: &Cluster, key: &KeyIndex) -> bool {
    key.values.iter().all(|(_, nodes)| {
        let partition = nodes.min().and_then(|first| cluster.nodes.partition_of(NodeId(first)));
        partition.and_then(|id| cluster.nodes.by_partition.get(&id)) == Some(nodes)
    })
}

fn row(key: &LabelKey, index: &KeyIndex, set: &RoaringBitmap) -> LabelRow {
    let mut values = 0;
    let by_count = index.occurrences(set).map(|occurrence| {
        values += 1;
        (Reverse(occurrence.count), values, occurrence.value)
    });
    let examples = least(by_count, MAX_EXAMPLES)
        .map(|(Reverse(nodes), _, value)| ValueCount { value: value.into(), nodes })
        .collect();
    LabelRow {
        key: key.clone(),
        nodes: index.nodes.intersection_len(set),
        values,
        examples,
        role: None,
        redundancy: None,
        names_partitions: false,
    }
}
