//! Converts NodeManagers to nodes, named by their ids, since one host may run several.

use allot_model::spec::{NodeSpec, ReportedNode};
use allot_model::{Amount, LabelKey, NodeState, ResourceName, Resources};

use super::reply::{Attribute, Node};
use crate::yarn::{MIB, VCORE, labels, memory_and_cpu};

/// The nodes by name, and the load on each.
pub(crate) fn convert(mut nodes: Vec<Node>) -> (Vec<NodeSpec>, Vec<ReportedNode>) {
    // A node that rejoins while the reply is written is listed as both active and inactive.
    nodes.sort_by(|a, b| (&a.id, state(a)).cmp(&(&b.id, state(b))));
    nodes.dedup_by(|later, first| later.id == first.id);
    nodes.into_iter().map(node).unzip()
}

fn node(mut node: Node) -> (NodeSpec, ReportedNode) {
    let used = node.used_resource.take().map(|used| used.amounts);
    let used = used.unwrap_or_else(|| memory_and_cpu(node.used_memory_mb, node.used_virtual_cores));
    let total = node.total_resource.take().map(|total| total.amounts);
    let partition = node.node_labels.0.first().map(|label| labels::partition(label));
    let spec = NodeSpec {
        name: node.id.clone(),
        resources: total.unwrap_or_else(|| size(&node, &used)),
        state: state(&node),
        partition: partition.filter(|partition| !partition.is_default()),
        labels: node.node_attributes_info.0.into_iter().filter_map(label).collect(),
        taints: Vec::new(),
    };
    let tasks = node.num_containers.count();
    (spec, ReportedNode { name: node.id, used, tasks, ..ReportedNode::default() })
}

fn state(node: &Node) -> NodeState {
    match node.state.as_str() {
        "RUNNING" => NodeState::Ready,
        "DECOMMISSIONING" => NodeState::Cordoned,
        _ => NodeState::Down,
    }
}

/// For releases that give no total: used plus available, of which the latter may be negative.
fn size(node: &Node, used: &Resources) -> Resources {
    let mut size = used.clone();
    if let Some(available) = &node.available_resource {
        size.add(&available.amounts);
    }
    for (name, used, available, unit) in [
        (ResourceName::memory(), node.used_memory_mb, node.avail_memory_mb, MIB),
        (ResourceName::cpu(), node.used_virtual_cores, node.available_virtual_cores, VCORE),
    ] {
        size.set(name, (used.number() + available.number()) as Amount * unit);
    }
    size
}

/// An attribute as the label `prefix/name`. One that no selector could name is left out.
fn label(Attribute { prefix, name, value }: Attribute) -> Option<(LabelKey, String)> {
    let key = match prefix.filter(|prefix| !prefix.is_empty()) {
        Some(prefix) => format!("{}/{name}", prefix.to_lowercase().replace('_', "-")),
        None => name,
    };
    Some((key.parse().ok()?, value.unwrap_or_default()))
}
