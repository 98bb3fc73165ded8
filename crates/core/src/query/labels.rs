//! Nodes grouped by the values of a label.

use allot_model::label_order::{ValueOrder, ValueSortKey};
use allot_model::query::NodeFilter;
use allot_model::report::{LabelGroup, LabelGroups};

use super::node_order::least;
use super::node_room::SetTotals;
use crate::prelude::*;

/// The order of the groups, and which of each group's queues are listed.
#[derive(Clone, Debug)]
pub struct GroupLayout {
    pub order: ValueOrder,
    /// Lists the queues that use this, by amount. Without it, they go by their greatest share.
    pub resource: Option<ResourceName>,
    pub max_queues: usize,
}

impl Default for GroupLayout {
    fn default() -> Self {
        Self { order: ValueOrder::default(), resource: None, max_queues: 20 }
    }
}

/// The nodes that pass `filter`, grouped by their value of `key`.
pub fn label_groups(
    cluster: &Cluster,
    key: &LabelKey,
    filter: &NodeFilter,
    paging: Paging,
) -> QueryResult<LabelGroups> {
    label_groups_by(cluster, key, filter, &GroupLayout::default(), paging)
}

pub fn label_groups_by(
    cluster: &Cluster,
    key: &LabelKey,
    filter: &NodeFilter,
    layout: &GroupLayout,
    paging: Paging,
) -> QueryResult<LabelGroups> {
    let (index, set) = (cluster.find_key(key)?, cluster.select(filter)?);
    let values: Vec<_> = index.occurrences(&set).collect();
    let ready =
        |place: usize| cluster.totals_of(&(values[place].nodes & &set), |_| false, |_, _| {});
    let resource = match &layout.order.key {
        ValueSortKey::Used(name) | ValueSortKey::Capacity(name) | ValueSortKey::Free(name) => {
            Some(cluster.find_resource(name)?)
        }
        ValueSortKey::Value | ValueSortKey::Nodes => None,
    };
    let measure = |place: usize| match (&layout.order.key, resource) {
        (ValueSortKey::Used(_), Some(id)) => ready(place).totals.ready.used.get(id),
        (ValueSortKey::Capacity(_), Some(id)) => ready(place).totals.ready.capacity.get(id),
        (ValueSortKey::Free(_), Some(id)) => ready(place).totals.ready.free.get(id),
        (ValueSortKey::Nodes, _) => values[place].count.into(),
        _ => place as Amount,
    };
    let ranks = (0..values.len()).map(|place| {
        (if layout.order.descending { !measure(place) } else { measure(place) }, place)
    });
    let present = least(ranks, paging.end()).map(|(_, place)| Some(values[place].value));
    let absent = (!set.is_subset(&index.nodes)).then_some(None);
    let groups = paging
        .cut(present.chain(absent))
        .map(|value| group(cluster, value, &nodes_with(index, value, &set), layout))
        .collect();
    let total = values.len() + usize::from(absent.is_some());
    Ok(LabelGroups { key: key.clone(), total: total as u64, groups })
}

/// The nodes of `set` that have `value`, or that lack the label if that is `None`.
pub(super) fn nodes_with(
    index: &KeyIndex,
    value: Option<&str>,
    set: &RoaringBitmap,
) -> RoaringBitmap {
    let Some(value) = value else { return set - &index.nodes };
    index.values.get(&LabelValue(value.into())).map(|nodes| nodes & set).unwrap_or_default()
}

fn group(
    cluster: &Cluster,
    value: Option<&str>,
    nodes: &RoaringBitmap,
    layout: &GroupLayout,
) -> LabelGroup {
    let mut allocations = Allocations::default();
    let by_queue = |sign, sums: &NodeAggregate| {
        if sums.state == NodeState::Ready {
            allocations.apply_all(sign, &sums.queues);
        }
    };
    let SetTotals { totals, maybe_reserved } = cluster.totals_of(nodes, |_| false, by_queue);
    let resource = layout.resource.as_ref().map(|name| cluster.catalog.id(name));
    if resource == Some(None) {
        // No queue uses a resource that the cluster has never seen.
        allocations = Allocations::default();
    }
    let (queues, queue_count) = cluster.top_queues(
        &allocations,
        &totals.ready.capacity,
        resource.flatten(),
        layout.max_queues,
    );
    LabelGroup {
        value: value.map(Into::into),
        nodes: nodes.len(),
        capacity: cluster.catalog.dense(&totals.ready.capacity),
        used: cluster.catalog.dense(&totals.ready.used),
        free: cluster.catalog.dense(&totals.ready.free),
        reserved: cluster.catalog.dense(&totals.ready.reserved),
        maybe_reserved: cluster.catalog.sparse(&maybe_reserved),
        not_ready: cluster.not_ready(&totals),
        queues,
        queue_count,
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
