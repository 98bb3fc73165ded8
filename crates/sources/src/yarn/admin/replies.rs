//! What the label routes answer, as YARN 3.5 writes it: scalars are not quoted, a list of one is a
//! list, and an empty list or map is left out.

use std::collections::BTreeMap;

use allot_core::{Cluster, query};
use allot_model::admin::host_of;
use allot_model::report::PartitionRow;
use allot_model::{Amount, NodeState, PartitionName, ResourceName};
use serde_json::{Value, json};

use super::NodeId;
use super::view::LabelView;
use crate::yarn::labels::{self, DEFAULT};
use crate::yarn::{MIB, VCORE};

/// `get-node-labels`: every label, with its size.
pub fn node_labels(cluster: &Cluster) -> Value {
    let view = LabelView::of(cluster);
    let labelled = view.labels.iter().filter(|(label, _)| !label.is_empty());
    list("nodeLabelInfo", labelled.map(|(label, row)| label_info_with_size(label, row)))
}

/// `get-rm-node-labels`: the same with the default partition, and how many nodes each has.
pub fn rm_node_labels(cluster: &Cluster) -> Value {
    let item = |(label, row): (&String, &PartitionRow)| {
        let mut item = label_info_with_size(if label.is_empty() { DEFAULT } else { label }, row);
        item["activeNMs"] = (row.nodes - row.not_ready.nodes()).into();
        item
    };
    list("nodeLabelInfo", LabelView::of(cluster).labels.iter().map(item))
}

/// `nodes/{id}/get-labels`: the label of one node or host.
pub fn labels_of(cluster: &Cluster, id: &NodeId) -> Value {
    let view = LabelView::of(cluster);
    labels_in(&view, &view.partition_of(&view.name(id)))
}

/// `get-node-to-labels`: the label of every node and host that has one.
pub fn node_to_labels(cluster: &Cluster) -> Value {
    let view = LabelView::of(cluster);
    let entry = |(id, partition)| json!({"key": id, "value": labels_in(&view, &partition)});
    map("nodeToLabels", mappings(&view).into_iter().map(entry))
}

/// `label-mappings`: the nodes and hosts of the `wanted` labels, or of all if none is given.
pub fn label_mappings(cluster: &Cluster, wanted: &[String]) -> Value {
    let view = LabelView::of(cluster);
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for (id, partition) in mappings(&view) {
        members.entry(partition).or_default().push(id);
    }
    let chosen =
        view.labels.iter().filter(|(label, _)| wanted.is_empty() || wanted.contains(label));
    let entries = chosen.filter_map(|(label, row)| {
        let value = json!({"nodes": members.get(row.name.as_ref()?)?, "partitionInfo": size(row)});
        Some(json!({"key": label_info(label, row), "value": value}))
    });
    map("labelsToNodes", entries)
}

/// The partition of each labelled node and host, by id. As in YARN, a node that is down and has its
/// host's label is listed only as that host.
fn mappings(view: &LabelView) -> BTreeMap<String, PartitionName> {
    let mut all: BTreeMap<_, _> = view.assignments_from("").collect();
    for node in query::members(view.cluster) {
        let follows_host = || {
            !all.contains_key(node.name)
                && host_of(node.name).is_some_and(|host| all.contains_key(host))
        };
        if node.state != NodeState::Down || !follows_host() {
            all.insert(node.name, node.partition.clone());
        }
    }
    let id = |name: &str| if host_of(name).is_some() { name.into() } else { format!("{name}:0") };
    let labelled = all.into_iter().filter(|(_, partition)| !partition.is_default());
    labelled.map(|(name, partition)| (id(name), partition)).collect()
}

fn labels_in(view: &LabelView, partition: &PartitionName) -> Value {
    let label = labels::label(partition);
    let row = if partition.is_default() { None } else { view.labels.get(label) };
    list("nodeLabelInfo", row.map(|row| label_info(label, row)))
}

fn label_info(label: &str, row: &PartitionRow) -> Value {
    json!({"name": label, "exclusivity": !row.shared})
}

fn label_info_with_size(label: &str, row: &PartitionRow) -> Value {
    let mut item = label_info(label, row);
    item["partitionInfo"] = size(row);
    item
}

/// All that the partition's ready nodes have, which YARN calls available.
fn size(PartitionRow { capacity, .. }: &PartitionRow) -> Value {
    let long = |amount: Amount| i64::try_from(amount).unwrap_or(i64::MAX);
    let kind = |name: &str, units: &str, value: i64| {
        json!({
            "maximumAllocation": i64::MAX,
            "minimumAllocation": 0,
            "name": name,
            "resourceType": "COUNTABLE",
            "units": units,
            "value": value,
        })
    };
    let memory_and_cpu = [ResourceName::memory(), ResourceName::cpu()];
    let memory = long(capacity.get(&ResourceName::memory()) / MIB);
    let vcores = long(capacity.get(&ResourceName::cpu()) / VCORE);
    let mut kinds = vec![kind("memory-mb", "Mi", memory), kind("vcores", "", vcores)];
    let others = capacity.iter().filter(|(name, _)| !memory_and_cpu.contains(name));
    kinds.extend(others.map(|(name, amount)| kind(name.as_str(), "", long(amount))));
    json!({"resourceAvailable": {
        "memory": memory,
        "vCores": vcores,
        "resourceInformations": {"resourceInformation": kinds},
    }})
}

fn list(key: &str, items: impl IntoIterator<Item = Value>) -> Value {
    let items = Vec::from_iter(items);
    Value::from_iter((!items.is_empty()).then_some((key, items)))
}

fn map(key: &str, entries: impl IntoIterator<Item = Value>) -> Value {
    let entries = Vec::from_iter(entries);
    Value::from_iter((!entries.is_empty()).then(|| (key, list("entry", entries))))
}
