//! What `/nodes` shows: its rows, and the choice of its columns and facets.

use allot_model::label_titles;
use allot_model::query::NodeSortKey;

use super::{MAX_COLUMNS, NO_COLUMNS, NodesData};
use crate::components::holders::{holder_list, max_holders};
use crate::prelude::*;
use crate::ssr::PageRequest;

const MAX_MENU_KEYS: usize = 150;
const MAX_LABEL_FACETS: usize = 16;
/// How many partitions or taints a facet lists, unless the parameter `all` names it.
const MAX_CHOICES: usize = 12;
/// The most nodes whose queues are summed at each refresh. `/queues` does it for any number.
const MAX_NODES_WITH_HOLDERS: u64 = 2000;
/// With more label columns than this, there is room only for CPU, memory and GPUs.
const MAX_COLUMNS_BESIDE_DEVICES: usize = 2;

pub fn read(request: &PageRequest) -> Result<NodesData, QueryError> {
    let (cluster, params, window) = (request.cluster, &request.params, request.window()?);
    let filter = NodeFilter::from_params(params)?;
    let order: NodeOrder = params.read("sort")?.unwrap_or_default();
    let mut list = query::nodes(cluster, &filter, &order, window)?;
    let held = list.items.iter().filter(|node| !node.reserved.is_zero());
    let reservations = held
        .filter_map(|node| query::node(cluster, &node.name, Paging::first(0)).ok()?.reservation)
        .collect();

    let keys = query::labels(cluster, &NodeFilter::default(), Paging::ALL)?;
    let columns = label_columns(params, &keys, &list)?;
    let mut facets = query::facets(cluster, &filter)?;
    facets.labels.truncate(MAX_LABEL_FACETS);
    for node in &mut list.items {
        node.labels.retain(|key, _| columns.contains(key));
        node.taints.sort_by_key(|taint| cluster.count_nodes_with(taint));
    }
    let cut = |name, choices: &mut Vec<ValueCount>| {
        let count = choices.len() as u64;
        if !params.all("all").any(|facet| facet == name) {
            choices.truncate(MAX_CHOICES);
        }
        count
    };
    let partition_count = cut("partition", &mut facets.partitions);
    let taint_count = cut("taint", &mut facets.taints);

    let whole = query::partition(cluster, None)?;
    let resources = shown_resources(&sum_resources([&whole.capacity, &whole.not_ready.capacity]));
    let words = cluster.nouns();
    let (partition, tasks) = (words.partition.title(), words.task.titles());
    let mut taken = vec!["Node", "State", "Taint", &partition, &tasks];
    taken.extend(resources.iter().map(|resource| resource_title_among(resource, &resources)));
    let facet_keys: Vec<_> = facets.labels.iter().map(|row| row.key.clone()).collect();
    let is_plain = |(name, _): (&str, &str)| matches!(name, "selector" | "partition");
    Ok(NodesData {
        reservations,
        window,
        cluster_nodes: whole.nodes,
        resource_columns: resource_columns(&resources, &list, &order, columns.len()),
        column_titles: label_titles(&columns, &taken),
        facet_titles: label_titles(&facet_keys, &taken),
        columns,
        key_count: keys.total,
        keys: keys.items.into_iter().take(MAX_MENU_KEYS).map(|row| row.key).collect(),
        is_partitioned: cluster.has_nodes_in_several_partitions(),
        facets,
        partition_count,
        taint_count,
        search_words: cluster.search_words(&filter.selector).join(", "),
        holders: holders(request, &filter, &list, &resources)?,
        has_queue_view: params.only(&links::NODE_FILTERS).iter().all(is_plain)
            && (filter.selector.is_empty() || cluster.knows_queues_by_node()),
        may_change: crate::pages::admin::server::controls::may_change(params),
        resources,
        list,
    })
}

/// The chosen label columns, or else the cluster's usual ones that a listed node has.
fn label_columns(
    params: &Params,
    keys: &LabelList,
    list: &NodeList,
) -> Result<Vec<LabelKey>, QueryError> {
    if params.get("column").is_none() {
        let mut columns = default_columns(&keys.items, keys.nodes);
        if list.total == list.items.len() as u64 {
            columns.retain(|key| list.items.iter().any(|node| node.labels.contains_key(key)));
        }
        return Ok(columns);
    }
    let mut columns = Vec::new();
    for key in params.all("column").filter(|&key| key != NO_COLUMNS) {
        let key = key.parse().map_err(|error| QueryError::bad("column", error))?;
        if columns.len() < MAX_COLUMNS && !columns.contains(&key) {
            columns.push(key);
        }
    }
    Ok(columns)
}

/// The main resources of `capacity`, and every kind of GPU however many there are.
fn shown_resources(capacity: &Resources) -> Vec<ResourceName> {
    let main = main_resources(capacity);
    let mut resources = capacity.present();
    resources.retain(|resource| resource.is_gpu() || main.contains(resource));
    resources
}

/// Those of `resources` that a matching node has and that there is room for, and the sorted one.
fn resource_columns(
    resources: &[ResourceName],
    list: &NodeList,
    order: &NodeOrder,
    label_columns: usize,
) -> Vec<ResourceName> {
    let present = sum_resources([&list.capacity, &list.not_ready.capacity, &list.used]);
    let has_gpus = present.present().iter().any(ResourceName::is_gpu);
    let has_room = |resource: &ResourceName| {
        resource.is_gpu()
            || !resource.is_accelerator()
            || (resource.is_gpu_slice() && !has_gpus)
            || label_columns <= MAX_COLUMNS_BESIDE_DEVICES
    };
    let mut columns = resources.to_vec();
    columns.retain(|resource| present.get(resource) > 0 && has_room(resource));
    if let NodeSortKey::Used(sorted) | NodeSortKey::Free(sorted) | NodeSortKey::Queue(sorted) =
        &order.key
        && !columns.contains(sorted)
    {
        columns.push(sorted.clone());
    }
    columns
}

/// Who holds the nodes that a filter has picked out: a line for each resource that is scarce there.
fn holders(
    request: &PageRequest,
    filter: &NodeFilter,
    list: &NodeList,
    resources: &[ResourceName],
) -> Result<Option<ServerHtml>, QueryError> {
    if *filter == NodeFilter::default() || !(1..=MAX_NODES_WITH_HOLDERS).contains(&list.total) {
        return Ok(None);
    }
    let (cluster, page_url) = (request.cluster, request.page_url);
    let state = filter.state.unwrap_or_default();
    let counted = NodeFilter { state: Some(state), ..filter.clone() };
    let mut lines = Vec::new();
    for resource in query::scarce_resources(cluster, &counted)? {
        let (queues, total) = query::holders(cluster, &counted, &resource, max_holders(page_url))?;
        lines.extend(
            queues.filter(|queues| !queues.is_empty()).map(|queues| (resource, queues, total)),
        );
    }
    let nodes = request.params.only(&links::NODE_FILTERS).with("state", state.as_str());
    let line = |(resource, queues, total): &(ResourceName, Vec<QueueUse>, u64)| {
        let title = format!("{} held by", resource_title_among(resource, resources));
        block("held-by", [muted(title), holder_list(queues, *total, resource, &nodes, page_url)])
    };
    Ok((!lines.is_empty()).then(|| request.html(|| block("card pad", lines.iter().map(line)))))
}
