//! Nodes. YuniKorn gives their names and sizes, and Kubernetes their labels, taints and cordons.

use std::collections::BTreeMap;

use allot_model::spec::NodeSpec;
use allot_model::{Labels, NodeState};

use crate::yunikorn::rest::{Flag, Node};

/// In 1.2, the attribute that holds all labels as JSON.
const PACKED_LABELS: &str = "si.io/nodelabels";

/// Up to 1.4, the attribute that tells whether the node answers.
const READY: &str = "ready";

/// `described` is the same node as Kubernetes has it.
pub(super) fn spec(node: &Node, described: Option<&NodeSpec>) -> NodeSpec {
    let own_state = if node.attributes.get(READY).is_some_and(|ready| ready == "false") {
        NodeState::Down
    } else if node.schedulable == Some(Flag(false)) {
        NodeState::Cordoned
    } else {
        NodeState::Ready
    };
    let from_attributes = || NodeSpec { labels: labels(node), ..NodeSpec::default() };
    let described = described.cloned().unwrap_or_else(from_attributes);
    NodeSpec {
        name: node.name.clone(),
        resources: node.capacity.resources(),
        state: described.state.max(own_state),
        ..described
    }
}

/// The Kubernetes labels among a node's attributes. Only releases 1.2 to 1.4 send any.
pub(super) fn labels(node: &Node) -> Labels {
    let packed = node.attributes.get(PACKED_LABELS);
    let packed: BTreeMap<String, String> =
        packed.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let is_own = |key: &str| key == READY || key.starts_with("si.io/") || key.starts_with("si/");
    let spread = node.attributes.iter().filter(|(key, _)| !is_own(key));
    let all = packed.iter().chain(spread);
    all.filter_map(|(key, value)| Some((key.parse().ok()?, value.clone()))).collect()
}
