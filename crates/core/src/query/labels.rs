//! Label keys, and nodes grouped by the values of one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use allot_model::query::{NodeFilter, QueryError, Window};
use allot_model::report::{LabelGroup, LabelGroups, LabelList, LabelRow, ValueCount};
use allot_model::{LabelKey, NodeState};
use roaring::RoaringBitmap;

use crate::Cluster;
use crate::nodes::{Holdings, KeyIndex, Pool};
use crate::vector::Sign;

const MOST_EXAMPLES: usize = 8;

/// The label keys of the nodes that pass `filter`.
pub fn labels(
    cluster: &Cluster,
    filter: &NodeFilter,
    window: Window,
) -> Result<LabelList, QueryError> {
    let set = cluster.select(filter)?;
    let keys: Vec<_> =
        cluster.nodes.labels.keys().filter(|(_, index)| !index.nodes.is_disjoint(&set)).collect();
    let items = window.cut(&keys).map(|(key, index)| row(key, index, &set)).collect();
    Ok(LabelList { total: keys.len() as u64, nodes: set.len(), items })
}

/// At most `most` keys by which the nodes that pass `filter` could be narrowed further: those
/// with few values that do not all agree, the most widely carried first.
pub fn facets(
    cluster: &Cluster,
    filter: &NodeFilter,
    most: usize,
) -> Result<Vec<LabelRow>, QueryError> {
    let set = cluster.select(filter)?;
    let coarse = cluster.nodes.labels.keys().filter(|(_, index)| !index.fine);
    let mut rows: Vec<_> = coarse.map(|(key, index)| row(key, index, &set)).collect();
    let is_unique = |row: &LabelRow| row.values > MOST_EXAMPLES as u64 && row.values == row.nodes;
    rows.retain(|row| {
        row.nodes > 0 && (row.values > 1 || row.nodes < set.len()) && !is_unique(row)
    });
    rows.sort_by_key(|row| (row.key.as_str().contains("beta.kubernetes.io/"), Reverse(row.nodes)));
    rows.truncate(most);
    Ok(rows)
}

fn row(key: &LabelKey, index: &KeyIndex, set: &RoaringBitmap) -> LabelRow {
    let mut examples: Vec<_> = value_counts(index, set)
        .take(if index.fine { MOST_EXAMPLES } else { usize::MAX })
        .collect();
    let values = if index.fine { distinct_values(index, set) } else { examples.len() };
    examples.sort_by_key(|&(_, nodes)| Reverse(nodes));
    let examples = examples
        .into_iter()
        .take(MOST_EXAMPLES)
        .map(|(value, nodes)| ValueCount { value: value.into(), nodes });
    LabelRow {
        key: key.clone(),
        nodes: index.nodes.intersection_len(set),
        values: values as u64,
        examples: examples.collect(),
    }
}

/// Each value that nodes of `set` have, in order, with how many have it.
pub(super) fn value_counts<'a>(
    index: &'a KeyIndex,
    set: &'a RoaringBitmap,
) -> impl Iterator<Item = (&'a str, u64)> {
    index
        .values
        .iter()
        .map(|(value, nodes)| (&*value.0, nodes.intersection_len(set)))
        .filter(|&(_, count)| count > 0)
}

fn distinct_values(index: &KeyIndex, set: &RoaringBitmap) -> usize {
    if index.nodes.is_subset(set) {
        index.values.len()
    } else if index.values.len() as u64 == index.nodes.len() {
        index.nodes.intersection_len(set) as usize
    } else {
        value_counts(index, set).count()
    }
}

/// The nodes that pass `filter`, grouped by their value of `key`.
pub fn label_groups(
    cluster: &Cluster,
    key: &LabelKey,
    filter: &NodeFilter,
    window: Window,
) -> Result<LabelGroups, QueryError> {
    let (index, set) = (cluster.find_key(key)?, cluster.select(filter)?);
    let total = distinct_values(index, &set) + usize::from(!set.is_subset(&index.nodes));
    let groups =
        split(index, &set, window).map(|(value, nodes)| group(cluster, value, &nodes)).collect();
    Ok(LabelGroups { key: key.clone(), total: total as u64, groups })
}

/// The wanted parts of `set` by value; the part without the label comes last. None is empty.
pub(super) fn split<'a>(
    index: &'a KeyIndex,
    set: &'a RoaringBitmap,
    window: Window,
) -> impl Iterator<Item = (Option<&'a str>, RoaringBitmap)> {
    let present = index.values.iter().filter(|(_, nodes)| !nodes.is_disjoint(set)).map(Some);
    let absent = (!set.is_subset(&index.nodes)).then_some(None);
    window.cut(present.chain(absent)).map(move |part| match part {
        Some((value, nodes)) => (Some(&*value.0), nodes & set),
        None => (None, set - &index.nodes),
    })
}

fn group(cluster: &Cluster, value: Option<&str>, nodes: &RoaringBitmap) -> LabelGroup {
    let (mut pool, mut holdings) = (Pool::default(), Holdings::default());
    cluster.nodes.visit(nodes, |block| {
        pool.apply(Sign::Add, block.state, &block.totals);
        if block.state == NodeState::Ready {
            holdings.apply_all(Sign::Add, &block.queues);
        }
    });
    LabelGroup {
        value: value.map(Into::into),
        nodes: nodes.len(),
        capacity: cluster.catalog.dense(&pool.ready.capacity),
        used: cluster.catalog.dense(&pool.ready.used),
        free: cluster.catalog.dense(&pool.ready.free),
        not_ready: cluster.not_ready(&pool),
        queues: cluster.top_queues(&holdings, &pool.ready.capacity),
    }
}

/// The names of the nodes that pass `filter`, under `KEY=VALUE` for each of their labels, or for
/// `key` alone. It is the one answer that is not paged.
pub fn label_nodes(
    cluster: &Cluster,
    key: Option<&LabelKey>,
    filter: &NodeFilter,
) -> Result<BTreeMap<String, Vec<String>>, QueryError> {
    key.map(|key| cluster.find_key(key)).transpose()?;
    let set = cluster.select(filter)?;
    let mut names: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for node in cluster
        .nodes
        .in_name_order()
        .iter()
        .filter(|id| set.contains(id.0))
        .filter_map(|&id| cluster.nodes.get(id))
    {
        for (label, value) in
            node.facts.labels.iter().filter(|(label, _)| key.is_none_or(|key| key == label))
        {
            names
                .entry(format!("{label}={}", value.0))
                .or_default()
                .push(node.facts.name.to_string());
        }
    }
    Ok(names)
}
