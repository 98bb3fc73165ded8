//! Converts NodeManagers to nodes, named by their ids, since one host may run several.

use std::collections::BTreeSet;

use allot_model::spec::{NodeSpec, ReportedNode};
use allot_model::{Amount, LabelKey, NodeState, ResourceName, Resources};

use super::reply::{Attribute, Node};
use crate::yarn::{MIB, VCORE, labels, memory_and_cpu, saturating_difference};

/// The nodes by name, and the load on each. Adds to `incomplete` the ready ones whose size or load
/// the reply omits.
pub(super) fn convert(
    mut nodes: Vec<Node>,
    incomplete: &mut BTreeSet<String>,
) -> (Vec<NodeSpec>, Vec<ReportedNode>) {
    // A node that rejoins while the reply is written is listed as both active and inactive.
    nodes.sort_by(|a, b| (&a.id, state(a)).cmp(&(&b.id, state(b))));
    nodes.dedup_by(|later, first| later.id == first.id);
    nodes.into_iter().map(|written| node(written, incomplete)).unzip()
}

fn node(node: Node, incomplete: &mut BTreeSet<String>) -> (NodeSpec, ReportedNode) {
    let (used, total) = (used(&node), node.total_resource.given().cloned());
    let has_size = total.is_some() || available(&node).is_some();
    if state(&node) == NodeState::Ready && (used.is_none() || !has_size) {
        incomplete.insert(node.id.clone());
    }
    let used = used.unwrap_or_default();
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
    let is_retired = matches!(node.state.as_str(), "DECOMMISSIONED" | "SHUTDOWN");
    (spec, ReportedNode { name: node.id, used, tasks, is_retired, ..ReportedNode::default() })
}

fn state(node: &Node) -> NodeState {
    match node.state.as_str() {
        "RUNNING" => NodeState::Ready,
        "DECOMMISSIONING" => NodeState::Cordoned,
        _ => NodeState::Down,
    }
}

fn used(node: &Node) -> Option<Resources> {
    let flat = |used| memory_and_cpu(used, node.used_virtual_cores);
    let rest = || Some(saturating_difference(node.total_resource.given()?, &available(node)?));
    let given =
        node.used_resource.given().cloned().or_else(|| node.used_memory_mb.known().map(flat));
    given.or_else(rest).or_else(|| node.num_containers.is_zero().then(Resources::default))
}

fn available(node: &Node) -> Option<Resources> {
    let flat = |available| memory_and_cpu(available, node.available_virtual_cores);
    node.available_resource.given().cloned().or_else(|| node.avail_memory_mb.known().map(flat))
}

/// For releases that give no total: used plus available, of which the latter may be negative.
fn size(node: &Node, used: &Resources) -> Resources {
    let mut size = used.clone();
    size.add(&node.available_resource.amounts);
    for (name, used, available, unit) in [
        (ResourceName::memory(), node.used_memory_mb, node.avail_memory_mb, MIB),
        (ResourceName::cpu(), node.used_virtual_cores, node.available_virtual_cores, VCORE),
    ] {
        if available.known().is_some() {
            size.set(name, (used.number() + available.number()) as Amount * unit);
        }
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
