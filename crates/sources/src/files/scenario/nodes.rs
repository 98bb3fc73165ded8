//! `nodes`, and the ways to pick them: selectors and tolerations. Taints and tolerations read in
//! the form in which Allot shows them, or as Kubernetes' maps.

use allot_model::selector::Requirement;
use allot_model::spec::NodeSpec;
use allot_model::{Selector, Taint, Toleration};

use super::field::{Field, Reader};
use crate::kubernetes;

const NODE_KEYS: [&str; 7] =
    ["name", "count", "labels", "resources", "state", "taints", "partition"];

pub(super) fn node(reader: &mut Reader, field: Field) -> Option<()> {
    let record = reader.record(field, &NODE_KEYS)?;
    let labels = reader.map(record.get("labels"), |reader, _, value| reader.label_value(value));
    let resources = reader.resources(record.get("resources"));
    let state = reader.parse(record.get("state")).unwrap_or_default();
    let taints = reader.one_or_more(record.get("taints"), taint);
    let partition = reader.parse(record.get("partition"));
    let name = reader.required(&record, "name");
    let name = reader.name(name);

    let count = match record.get("count") {
        Some(count) => Some(reader.count(Some(count))?),
        None => None,
    };
    let node = NodeSpec { name: name?, labels, taints, resources, state, partition };
    reader.draft.add_node(node, count, reader.place(field));
    if let Some(count) = count.filter(|_| !reader.draft.node_budget.is_overdrawn()) {
        let room =
            reader.draft.copy_budget.spend(field.value.size().saturating_mul(count as usize));
        reader.check(field, room)?;
    }
    Some(())
}

/// A selector as text, or as the map of a pod's `nodeSelector`.
pub(super) fn selector(reader: &mut Reader, field: Option<Field>) -> Option<Selector> {
    if !field?.is_map() {
        return reader.parse(field);
    }
    let labels = reader.map(field, |reader, _, value| reader.label_value(value));
    Some(labels.into_iter().map(|(key, value)| Requirement::exactly(key, Some(&value))).collect())
}

fn taint(reader: &mut Reader, field: Field) -> Option<Taint> {
    if !field.is_map() {
        return reader.scalar(Some(field), |text| match split(text) {
            (key, value, Some(effect)) if !key.is_empty() => Ok(Taint {
                key: key.into(),
                value: value.unwrap_or_default().into(),
                effect: kubernetes::taint_effect(effect)?,
            }),
            _ => Err(field.value.mismatch("`key=value:Effect` or `key:Effect`")),
        });
    }
    let record = reader.record(field, &["key", "value", "effect"])?;
    let (key, effect) = (reader.required(&record, "key"), reader.required(&record, "effect"));
    let (key, effect) = (reader.name(key), reader.scalar(effect, kubernetes::taint_effect));
    let value = reader.parse(record.get("value")).unwrap_or_default();
    Some(Taint { key: key?, value, effect: effect? })
}

pub(super) fn toleration(reader: &mut Reader, field: Field) -> Option<Toleration> {
    if !field.is_map() {
        return reader.scalar(Some(field), |text| {
            let (key, value, effect) = split(text);
            let key = match key {
                "" => return Err(field.value.mismatch("a taint's key, or `*`")),
                "*" => "",
                key => key,
            };
            let operator = if value.is_some() { "Equal" } else { "Exists" };
            let (value, effect) = (value.unwrap_or_default(), effect.unwrap_or_default());
            kubernetes::toleration(key, operator, value, effect)
        });
    }
    let keys = ["key", "operator", "value", "effect"];
    let record = reader.record(field, &keys)?;
    let [key, operator, value, effect] =
        keys.map(|key| reader.parse::<String>(record.get(key)).unwrap_or_default());
    reader.check(field, kubernetes::toleration(&key, &operator, &value, &effect))
}

/// The parts of `key=value:Effect`.
fn split(text: &str) -> (&str, Option<&str>, Option<&str>) {
    let (rest, effect) = text.rsplit_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
    let (key, value) = rest.split_once('=').map_or((rest, None), |(a, b)| (a, Some(b)));
    (key, value, effect)
}
