//! Converts a Node. Its resources are its allocatable ones, which default to its capacity.

use allot_formats::taint::taint_effect;
use allot_model::spec::NodeSpec;
use allot_model::{NodeState, Taint};

use super::FieldErrors;
use super::schema::{Condition, ObjectMeta, ResourceList, empty_if_null};
use crate::api_types;

api_types! {
    struct NodeObject {
        metadata: ObjectMeta,
        spec: NodeFields,
        status: NodeStatus,
    }

    struct NodeFields {
        unschedulable: bool,
        taints: Vec<TaintFields>,
    }

    struct TaintFields {
        key: String,
        value: String,
        effect: String,
    }

    struct NodeStatus {
        conditions: Vec<Condition>,
        allocatable: ResourceList,
        capacity: ResourceList,
    }
}

pub fn convert(object: NodeObject, errors: &mut FieldErrors) -> NodeSpec {
    let NodeObject { metadata, spec, status } = object;
    let state = match status.conditions.iter().find(|condition| condition.r#type == "Ready") {
        Some(ready) if ready.status != "True" => NodeState::Down,
        _ if spec.unschedulable => NodeState::Cordoned,
        _ => NodeState::Ready,
    };
    let labels = (metadata.labels.into_iter())
        .filter_map(|(key, value)| Some((errors.check("labels", key.parse())?, value)))
        .collect();
    let taints = (spec.taints.into_iter())
        .filter_map(|taint| {
            let effect = errors.check("taints", taint_effect(&taint.effect))?;
            Some(Taint { key: taint.key, value: taint.value, effect })
        })
        .collect();
    let offered = if status.allocatable.is_empty() { status.capacity } else { status.allocatable };
    let resources = errors.resources(&offered);
    NodeSpec { name: metadata.name, labels, taints, resources, state, partition: None }
}
