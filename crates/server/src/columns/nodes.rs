//! The columns of nodes, and of nodes summed by label or by partition.

use std::cmp::Reverse;

use allot_core::{Cluster, query};
use allot_model::format::integer;
use allot_model::label_order::KeyOrder;
use allot_model::query::{NodeFilter, NodeOrder, Paging, QueryError};
use allot_model::report::wording::value_text;
use allot_model::report::{LabelGroup, LabelRow, NodeRow, PartitionRow};
use allot_model::{LabelKey, ResourceName, label_titles};

use super::{Columns, Csv, CsvResult, left, of_cluster, or_empty, right};

/// The most label keys that get a CSV column without being asked for.
const MAX_LABEL_COLUMNS: usize = 200;
/// A label's example values are listed until their cell is this many bytes long.
const MAX_EXAMPLES_WIDTH: usize = 56;
/// What a label's column may not be called.
const OTHER_NODE_TITLES: [&str; 10] = [
    "Name",
    "Partition",
    "Node pool",
    "Node label",
    "State",
    "Tasks",
    "Pods",
    "Containers",
    "Reserved",
    "Taints",
];

/// As CSV, this is an inventory that Allot can read back. Each of `labels` gets a column, and in
/// a table with room for them so does each of `minor_labels`.
pub fn nodes(
    resources: &[ResourceName],
    labels: &[LabelKey],
    minor_labels: &[LabelKey],
) -> Columns<NodeRow> {
    let mut columns = Columns::<NodeRow>::new(resources)
        .both("name", left(1, "Name").name(), |node| node.name.clone())
        .both("partition", left(2, "{partition}").name(), |node| node.partition.clone())
        .both("state", left(3, "State"), |node| node.state.as_str())
        .count("tasks", right(4, "{tasks}").minor(), |node| node.tasks)
        .csv_amounts("", |node, name| or_empty(node.capacity.listed(name)))
        .csv_amounts("used_", |node, name| or_empty(node.used.listed(name)))
        .table_usage(5, |node| Some((&node.used, &node.capacity)))
        .table_amounts(left(6, "Reserved").minor().optional(), |node| &node.reserved)
        .table(left(8, "Taints").minor().optional(), |node| {
            node.taints.iter().map(|taint| &*taint.key).collect::<Vec<_>>().join(",")
        });
    for (index, key) in labels.iter().enumerate() {
        if !labels[..index].contains(key) {
            // An inventory's `gpu` is a count, so a label of that name needs another header.
            let headers = columns.csv.iter().map(|(header, _)| header.as_str());
            let is_taken = (headers.chain(["cpu", "memory", "gpu"]))
                .any(|header| header.eq_ignore_ascii_case(key.as_str()));
            let header = if is_taken { format!("label:{key}") } else { key.to_string() };
            let key = key.clone();
            columns = columns.csv(&header, move |node| or_empty(node.labels.get(&key)));
        }
    }
    let keys = [labels, minor_labels].concat();
    let titles = label_titles(&keys, &OTHER_NODE_TITLES);
    for (index, (key, title)) in keys.into_iter().zip(titles).enumerate() {
        let heading = left(7, &title).name();
        let heading =
            if index < labels.len() { heading.essential() } else { heading.minor().optional() };
        columns = columns.table(heading, move |node| {
            or_empty(node.labels.get(&key).map(|value| value_text(value)))
        });
    }
    columns
}

pub fn labels() -> Columns<LabelRow> {
    Columns::<LabelRow>::new(&[])
        .both("key", left(1, "Key").name(), |label| label.key.clone())
        .count("nodes", right(2, "Nodes").essential(), |label| label.nodes)
        .count("values", right(3, "Values"), |label| label.values)
        .table(left(4, "Examples (nodes)").minor(), examples)
}

/// Nodes by their value of one label. In CSV, `present` tells an empty value from no label.
pub fn label_groups(resources: &[ResourceName]) -> Columns<LabelGroup> {
    Columns::<LabelGroup>::new(resources)
        .csv("value", |group| or_empty(group.value.as_ref()))
        .csv("present", |group| group.value.is_some())
        .table(left(1, "Value").name(), |group| {
            group.value.as_deref().map_or("<none>", value_text).to_owned()
        })
        .count("nodes", right(2, "Nodes").essential(), |group| group.nodes)
        .count("not_ready_nodes", right(4, "Not ready").minor().optional(), |group| {
            group.not_ready.nodes()
        })
        .csv_amounts("", |group, name| group.capacity.get(name))
        .csv_amounts("used_", |group, name| group.used.get(name))
        .table_usage(3, |group| Some((&group.used, &group.capacity)))
        .csv_amounts("free_", |group, name| group.free.get(name))
        .csv_amounts("not_ready_", |group, name| group.not_ready.capacity.get(name))
        .csv_amounts("used_not_ready_", |group, name| group.not_ready.used.get(name))
        .table_amounts(left(5, "Used not ready").minor().optional(), |group| &group.not_ready.used)
}

pub fn partitions(resources: &[ResourceName]) -> Columns<PartitionRow> {
    Columns::<PartitionRow>::new(resources)
        .both("name", left(1, "Name").name(), |row| or_empty(row.name.as_ref()))
        .both("selector", left(8, "Selector").minor().optional(), |row| {
            or_empty(row.selector.as_ref())
        })
        .csv("shared", |row| row.shared)
        .table(left(7, "Shared").optional(), |row| if row.shared { "yes" } else { "" })
        .count("nodes", right(2, "Nodes").essential(), |row| row.nodes)
        .count("not_ready_nodes", right(3, "Not ready").minor().optional(), |row| {
            row.not_ready.nodes()
        })
        .count("pending_tasks", right(6, "Pending {tasks}").optional(), |row| row.pending_tasks)
        .csv_amounts("", |row, name| row.capacity.get(name))
        .csv_amounts("used_", |row, name| row.used.get(name))
        .table_usage(4, |row| Some((&row.used, &row.capacity)))
        .csv_amounts("free_", |row, name| row.free.get(name))
        .csv_amounts("pending_", |row, name| row.pending.get(name))
        .csv_amounts("not_ready_", |row, name| row.not_ready.capacity.get(name))
        .csv_amounts("used_not_ready_", |row, name| row.not_ready.used.get(name))
        .csv_amounts("reserved_", |row, name| row.reserved.get(name))
        .table_amounts(left(5, "Reserved").minor().optional(), |row| &row.reserved)
}

impl Csv {
    /// With no `labels`, the keys that most of the matching nodes have get a column each.
    pub fn nodes(
        cluster: &Cluster,
        filter: &NodeFilter,
        order: &NodeOrder,
        labels: &[LabelKey],
        paging: Paging,
    ) -> CsvResult {
        let keys = if labels.is_empty() { common_keys(cluster, filter)? } else { labels.to_vec() };
        let (cluster, filter, order) = (cluster.clone(), filter.clone(), order.clone());
        Self::new(nodes(&of_cluster(&cluster), &keys, &[]), paging, move |page| {
            Ok(query::nodes(&cluster, &filter, &order, page)?.items)
        })
    }

    pub fn labels(
        cluster: &Cluster,
        filter: &NodeFilter,
        order: KeyOrder,
        paging: Paging,
    ) -> CsvResult {
        let (cluster, filter) = (cluster.clone(), filter.clone());
        Self::new(labels(), paging, move |page| {
            Ok(query::labels_by(&cluster, &filter, order, page)?.items)
        })
    }

    pub fn label_groups(
        cluster: &Cluster,
        key: &LabelKey,
        filter: &NodeFilter,
        layout: &query::GroupLayout,
        paging: Paging,
    ) -> CsvResult {
        let (cluster, key, filter) = (cluster.clone(), key.clone(), filter.clone());
        let layout = layout.clone();
        Self::new(label_groups(&of_cluster(&cluster)), paging, move |page| {
            Ok(query::label_groups_by(&cluster, &key, &filter, &layout, page)?.groups)
        })
    }

    pub fn partitions(cluster: &Cluster, paging: Paging) -> CsvResult {
        let (columns, cluster) = (partitions(&of_cluster(cluster)), cluster.clone());
        Self::new(columns, paging, move |page| Ok(query::partitions(&cluster, page).items))
    }
}

fn common_keys(cluster: &Cluster, filter: &NodeFilter) -> Result<Vec<LabelKey>, QueryError> {
    let mut labels = query::labels(cluster, filter, Paging::ALL)?.items;
    labels.sort_by_key(|label| Reverse(label.nodes));
    let mut keys: Vec<_> = labels.into_iter().take(MAX_LABEL_COLUMNS).map(|row| row.key).collect();
    keys.sort();
    Ok(keys)
}

fn examples(label: &LabelRow) -> String {
    let (mut shown, mut width) = (Vec::new(), 0);
    for example in &label.examples {
        let text = format!("{} ({})", value_text(&example.value), integer(example.nodes.into()));
        width += text.len() + ", ".len();
        if width > MAX_EXAMPLES_WIDTH && !shown.is_empty() {
            break;
        }
        shown.push(text);
    }
    let more = if (shown.len() as u64) < label.values { ", ..." } else { "" };
    shown.join(", ") + more
}
