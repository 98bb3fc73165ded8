mod devices;
mod pods;
mod touched;
mod volumes;

use allot_formats::syntax::Fragment;
use allot_model::spec::NodeTerm;
use serde_json::{Value, from_value, json};

use super::*;
use crate::objects::FieldErrors;
use crate::objects::convert::{Converted, ConvertedObject, convert};
use crate::objects::pods::PodTemplate;

/// An object in the namespace `ns`. `fields` may have more metadata.
fn object(kind: &str, name: &str, mut fields: Value) -> Value {
    fields["kind"] = kind.into();
    fields["metadata"]["name"] = name.into();
    fields["metadata"]["namespace"] = "ns".into();
    fields["metadata"]["uid"] = format!("uid-{name}").into();
    fields
}

/// A pod that waits, or is bound to `node`.
fn pod(name: &str, node: &str, mut spec: Value) -> Value {
    spec["nodeName"] = node.into();
    if spec["containers"].is_null() {
        spec["containers"] = json!([{"name": "app"}]);
    }
    object("Pod", name, json!({"spec": spec}))
}

fn converted(given: &Value) -> Converted {
    let name = given["kind"].as_str().unwrap();
    let kind = ObjectKind::ALL.into_iter().find(|kind| kind.name() == name).unwrap();
    let converted = convert(kind, Fragment::Json { text: &given.to_string(), line: 1 }).unwrap();
    assert_eq!(converted.errors, [], "{given}");
    converted
}

fn read_pod(given: &Value) -> Pod {
    let ConvertedObject::Pod(pod) = converted(given).object else { unreachable!("{given}") };
    pod
}

/// As from files: only the kinds that are among the objects are known.
fn files<'a>(all: impl IntoIterator<Item = &'a Value>) -> ClusterObjects {
    let mut objects = ClusterObjects::default();
    for Converted { id, object, .. } in all.into_iter().map(converted) {
        match object {
            ConvertedObject::Pod(pod) => objects.update_pod(None, Some(&pod)),
            ConvertedObject::Stored(stored) => objects.put(id, stored),
            _ => continue,
        };
    }
    objects
}

/// As from an API server that lets every kind be read.
fn live<'a>(all: impl IntoIterator<Item = &'a Value>) -> ClusterObjects {
    let mut objects = files(all);
    for kind in ObjectKind::ALL {
        objects.set_availability(kind, Availability::Read);
    }
    objects
}

fn new_pod(objects: &ClusterObjects, template: Value) -> Pod {
    let mut errors = FieldErrors::default();
    let template = PodTemplate::convert(from_value(template).unwrap(), &mut errors);
    assert_eq!(errors.0, []);
    objects.new_pod(&template, "ns", "new")
}

fn node_resources(objects: &ClusterObjects, name: &str) -> String {
    let given = json!({"metadata": {"labels": {"kubernetes.io/hostname": name}}});
    let ConvertedObject::Node(mut node) = converted(&object("Node", name, given)).object else {
        unreachable!()
    };
    objects.resolve_node(&mut node);
    node.resources.spell()
}

fn spell(terms: &[NodeTerm]) -> String {
    let each = terms.iter().map(|term| format!("{}{}", term.selector, term.named.join("&")));
    each.collect::<Vec<_>>().join(" | ")
}

/// What resolving adds to a pod that requests nothing, but for its affinity.
fn summary(objects: &ClusterObjects, pod: &Pod) -> String {
    let Resolved { mut request, constraints, affinity, hold, max_pods, gang, note } =
        objects.resolve(pod);
    request.remove(&ResourceName::pods());
    let mut parts = Vec::from_iter(hold.map(|hold| format!("{:?}: {}", hold.code, hold.message)));
    let required = constraints.required.iter();
    parts.extend(
        required
            .map(|each| format!("{:?} {} on [{}]", each.origin, each.name, spell(&each.any_of))),
    );
    parts.extend((!request.is_zero()).then(|| request.spell()));
    parts.extend(affinity.device_room.iter().map(|room| format!("room {:?}", room.tasks)));
    parts.extend(constraints.unmodelled.iter().map(|what| format!("unknown: {what}")));
    parts.extend(max_pods.map(|limit| format!("at most {}", limit.count)));
    parts.extend(gang.map(|size| format!("gang of {size}")));
    parts.extend(note);
    parts.join("; ")
}

/// Resolves `pod` in a live cluster that has it and `others`.
fn resolved(pod: &Value, others: &[Value]) -> String {
    summary(&live(others.iter().chain([pod])), &read_pod(pod))
}
