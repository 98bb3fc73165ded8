//! Label keys, and nodes grouped by the values of one.

use std::cmp::Reverse;

use allot_model::query::NodeFilter;
use allot_model::report::{LabelGroup, LabelGroups, LabelList, LabelRow, ValueCount};

use super::node_room::SetTotals;
use crate::prelude::*;

const MAX_EXAMPLES: usize = 8;

/// The label keys of the nodes that pass `filter`.
pub fn labels(cluster: &Cluster, filter: &NodeFilter, paging: Paging) -> QueryResult<LabelList> {
    let set = cluster.select(filter)?;
    let keys: Vec<_> =
        cluster.nodes.labels.keys().filter(|(_, index)| !index.nodes.is_disjoint(&set)).collect();
    let items = paging.cut(&keys).map(|(key, index)| row(key, index, &set)).collect();
    Ok(LabelList { total: keys.len() as u64, nodes: set.len(), items })
}

/// Up to `most` label keys that would narrow the nodes that pass `filter`: keys with few values, on
/// which those nodes differ. The keys on most nodes come first.
pub fn facets(cluster: &Cluster, filter: &NodeFilter, most: usize) -> QueryResult<Vec<LabelRow>> {
    let set = cluster.select(filter)?;
    let coarse = cluster.nodes.labels.keys().filter(|(_, index)| !index.fine);
    let mut rows: Vec<_> = coarse.map(|(key, index)| row(key, index, &set)).collect();
    let is_unique = |row: &LabelRow| row.values > MAX_EXAMPLES as u64 && row.values == row.nodes;
    rows.retain(|row| {
        row.nodes > 0 && (row.values > 1 || row.nodes < set.len()) && !is_unique(row)
    });
    rows.sort_by_key(|row| (row.key.as_str().contains("beta.kubernetes.io/"), Reverse(row.nodes)));
    rows.truncate(most);
    Ok(rows)
}

fn row(key: &LabelKey, index: &KeyIndex, set: &RoaringBitmap) -> LabelRow {
    let mut occurrences = index.occurrences(set);
    let weighed = if index.fine { MAX_EXAMPLES } else { usize::MAX };
    let mut examples: Vec<_> = occurrences.by_ref().take(weighed).collect();
    let values = examples.len() + occurrences.count();
    examples.sort_by_key(|example| Reverse(example.count));
    examples.truncate(MAX_EXAMPLES);
    let examples =
        examples.iter().map(|top| ValueCount { value: top.value.into(), nodes: top.count });
    let nodes = index.nodes.intersection_len(set);
    LabelRow { key: key.clone(), nodes, values: values as u64, examples: examples.collect() }
}

/// The nodes that pass `filter`, grouped by their value of `key`.
pub fn label_groups(
    cluster: &Cluster,
    key: &LabelKey,
    filter: &NodeFilter,
    paging: Paging,
) -> QueryResult<LabelGroups> {
    let (index, set) = (cluster.find_key(key)?, cluster.select(filter)?);
    let total = index.occurrences(&set).count() + usize::from(!set.is_subset(&index.nodes));
    let groups =
        split(index, &set, paging).map(|(value, nodes)| group(cluster, value, &nodes)).collect();
    Ok(LabelGroups { key: key.clone(), total: total as u64, groups })
}

/// A page of the non-empty groups of `set` by label value. Nodes without the label come last.
pub(super) fn split<'a>(
    index: &'a KeyIndex,
    set: &'a RoaringBitmap,
    paging: Paging,
) -> impl Iterator<Item = (Option<&'a str>, RoaringBitmap)> {
    let present = index.occurrences(set).map(Some);
    let absent = (!set.is_subset(&index.nodes)).then_some(None);
    paging.cut(present.chain(absent)).map(move |part| match part {
        Some(occurrence) => (Some(occurrence.value), occurrence.nodes & set),
        None => (None, set - &index.nodes),
    })
}

fn group(cluster: &Cluster, value: Option<&str>, nodes: &RoaringBitmap) -> LabelGroup {
    let mut allocations = Allocations::default();
    let by_queue = |sign, sums: &NodeAggregate| {
        if sums.state == NodeState::Ready {
            allocations.apply_all(sign, &sums.queues);
        }
    };
    let SetTotals { totals, maybe_reserved } = cluster.totals_of(nodes, |_| false, by_queue);
    LabelGroup {
        value: value.map(Into::into),
        nodes: nodes.len(),
        capacity: cluster.catalog.dense(&totals.ready.capacity),
        used: cluster.catalog.dense(&totals.ready.used),
        free: cluster.catalog.dense(&totals.ready.free),
        reserved: cluster.catalog.dense(&totals.ready.reserved),
        maybe_reserved: cluster.catalog.sparse(&maybe_reserved),
        not_ready: cluster.not_ready(&totals),
        queues: cluster.top_queues(&allocations, &totals.ready.capacity),
    }
}

/// The names of the nodes that pass `filter`, under `KEY=VALUE` for each of their labels, or for
/// `key` alone. It is the one answer that is not paged.
pub fn label_nodes(
    cluster: &Cluster,
    key: Option<&LabelKey>,
    filter: &NodeFilter,
) -> QueryResult<BTreeMap<String, Vec<String>>> {
    key.map(|key| cluster.find_key(key)).transpose()?;
    let set = cluster.select(filter)?;
    let in_order = cluster.nodes.order.iter().filter(|id| set.contains(id.0));
    let mut names: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for info in in_order.filter_map(|id| cluster.nodes.get(id)).map(|node| &node.info) {
        for (label, value) in &info.labels {
            if key.is_none_or(|key| key == label) {
                names.entry((label, &*value.0)).or_default().push(info.name.to_string());
            }
        }
    }
    Ok(names.into_iter().map(|((key, value), names)| (format!("{key}={value}"), names)).collect())
}
