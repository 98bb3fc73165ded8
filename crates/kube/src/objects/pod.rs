//! Converts a Pod to one task. A pod uses its node's resources from when it is bound until it ends.

use std::ops::Deref;

use allot_model::Resources;
use allot_model::external_rules::AntiAffinityTerm;
use allot_model::spec::{Constraints, NodeTerm};

use super::{FieldErrors, InvalidValue, Object, constraints, request, unmodelled};

/// The labels by which a pod may name its queue; the first that it has counts.
const QUEUE_LABELS: [&str; 2] = ["yunikorn.apache.org/queue", "queue"];

#[derive(Debug, PartialEq)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    /// Its controlling owner, else the pod itself.
    pub owner: PodOwner,
    /// In RFC 3339 at UTC, which sorts as text; empty if it is not given.
    pub created: String,
    /// The queue that its labels ask for.
    pub queue: Option<String>,
    pub priority: i32,
    /// Its first container's name.
    pub container: String,
    pub request: Resources,
    pub constraints: Constraints,
    /// Its required anti-affinity terms. Empty unless it is bound.
    pub anti_affinity: Vec<AntiAffinityTerm>,
    pub phase: PodPhase,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct PodOwner {
    pub kind: String,
    pub name: String,
}

/// `Text` is the type of its strings, which the reader's store interns.
#[derive(Debug, PartialEq)]
pub enum PodPhase<Text = String> {
    /// It has no node, and its scheduler may have said why.
    Waiting { message: Option<Text> },
    /// It has a node, though it may not have started there, or may be terminating.
    Bound { node: Text },
    /// The API server refused to create it. `created` is the time of the refusal.
    Refused { message: Text },
    /// It has ended with every container successful.
    Succeeded,
    /// It has ended with some container failed.
    Failed,
}

impl<Text: Deref<Target = str>> PodPhase<Text> {
    pub(crate) fn map_text<New>(&self, mut map: impl FnMut(&str) -> New) -> PodPhase<New> {
        match self {
            Self::Waiting { message } => PodPhase::Waiting { message: message.as_deref().map(map) },
            Self::Bound { node } => PodPhase::Bound { node: map(node) },
            Self::Refused { message } => PodPhase::Refused { message: map(message) },
            Self::Succeeded => PodPhase::Succeeded,
            Self::Failed => PodPhase::Failed,
        }
    }
}

impl Pod {
    pub(crate) fn is_refused(&self) -> bool {
        matches!(self.phase, PodPhase::Refused { .. })
    }
}

pub fn convert(object: Object, errors: &mut FieldErrors) -> Pod {
    let Object { mut metadata, spec, status, .. } = object;
    let container = spec.containers.first().map(|container| container.name.clone());
    if container.is_none() {
        errors.add("spec.containers", InvalidValue::NoContainers);
    }
    let request = request::effective(&spec, &status, errors);
    let mut constraints = constraints::convert(
        &spec.node_selector,
        &spec.affinity.node_affinity,
        &spec.tolerations,
        errors,
    );
    // Each pod of a DaemonSet has an affinity for its own node. Dropping that once the pod is bound
    // makes the DaemonSet one group of tasks, not one for each node.
    let own_node = NodeTerm { named: vec![spec.node_name.clone()], ..NodeTerm::default() };
    if constraints.any_of == [own_node] {
        constraints.any_of = Vec::new();
    }

    let phase = match status.phase.as_str() {
        "Succeeded" => PodPhase::Succeeded,
        "Failed" => PodPhase::Failed,
        _ if !spec.node_name.is_empty() => PodPhase::Bound { node: spec.node_name.clone() },
        _ => {
            let refusal = status.condition("PodScheduled");
            let refusal =
                refusal.filter(|found| found.status == "False" && !found.message.is_empty());
            PodPhase::Waiting { message: refusal.map(|refusal| refusal.message.clone()) }
        }
    };
    // Running pods list no unmodelled constraints, which would needlessly split their groups.
    let mut anti_affinity = Vec::new();
    match &phase {
        PodPhase::Waiting { message } => {
            constraints.unmodelled = unmodelled::of_pending_pod(&spec, message.as_deref())
        }
        PodPhase::Bound { .. } => anti_affinity = unmodelled::anti_affinity_terms(&spec),
        _ => {}
    }
    let owner = match metadata.owner_references.into_iter().find(|owner| owner.controller) {
        Some(owner) => PodOwner { kind: owner.kind, name: owner.name },
        None => PodOwner { kind: "Pod".into(), name: metadata.name.clone() },
    };
    Pod {
        namespace: errors.namespace(metadata.namespace),
        name: metadata.name,
        owner,
        created: metadata.creation_timestamp,
        queue: QUEUE_LABELS.iter().find_map(|key| metadata.labels.remove(*key)),
        priority: spec.priority,
        container: container.unwrap_or_default(),
        request,
        constraints,
        anti_affinity,
        phase,
    }
}
