//! `nodes`, and the ways to pick them: selectors, preferences and tolerations. Taints and
//! tolerations read in the form in which Allot shows them, or as Kubernetes' maps.

use allot_model::selector::Requirement;
use allot_model::spec::{Constraints, NodeSpec, Preference};
use allot_model::{Selector, Taint, Toleration};

use super::field::{Field, Reader, Record};
use crate::kubernetes;

pub(super) const KEYS: [&str; 7] =
    ["name", "count", "labels", "resources", "state", "taints", "partition"];

pub(super) fn add(reader: &mut Reader, field: Field) -> Option<()> {
    let record = reader.record(field, &KEYS)?;
    let settings = settings(reader, &record);
    let name = reader.required(&record, "name");
    let name = reader.name(name);

    let count = match record.get("count") {
        Some(count) => Some(reader.count(Some(count))?),
        None => None,
    };
    let node = NodeSpec { name: name?, ..settings };
    reader.draft.add_node(node, count, reader.place(field));
    if let Some(count) = count.filter(|_| !reader.draft.node_budget.is_overdrawn()) {
        let room =
            reader.draft.copy_budget.spend(field.value.size().saturating_mul(count as usize));
        reader.check(field, room)?;
    }
    Some(())
}

/// Everything of a node but its name.
pub(super) fn settings(reader: &mut Reader, record: &Record) -> NodeSpec {
    NodeSpec {
        name: String::new(),
        labels: reader.map(record.get("labels"), |reader, _, value| reader.label_value(value)),
        resources: reader.resources(record.get("resources")),
        state: reader.parse(record.get("state")).unwrap_or_default(),
        taints: reader.one_or_more(record.get("taints"), taint),
        partition: reader.parse(record.get("partition")),
    }
}

/// The `selector`, `preferred` and `tolerations` of a task, or the defaults for tasks.
pub(super) fn constraints(reader: &mut Reader, record: &Record) -> Constraints {
    Constraints {
        selector: selector(reader, record.get("selector")).unwrap_or_default(),
        tolerations: reader.one_or_more(record.get("tolerations"), toleration),
        preferred: reader.one_or_more(record.get("preferred"), preference),
        ..Constraints::default()
    }
}

/// `{selector, weight}`, or a selector alone.
fn preference(reader: &mut Reader, field: Field) -> Option<Preference> {
    if ["selector", "weight"].iter().all(|key| field.value.get(key).is_none()) {
        return Some(Preference { selector: selector(reader, Some(field))?, weight: 1 });
    }
    let record = reader.record(field, &["selector", "weight"])?;
    let weight = record.get("weight").map_or(Some(1), |weight| {
        let number = weight.value.text().and_then(|text| text.parse().ok());
        let number = number.filter(|number| (1..=100).contains(number));
        reader.check(
            weight,
            number.ok_or_else(|| weight.value.mismatch("a whole number from 1 to 100")),
        )
    });
    let wanted = reader.required(&record, "selector");
    Some(Preference { selector: selector(reader, wanted)?, weight: weight? })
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

fn toleration(reader: &mut Reader, field: Field) -> Option<Toleration> {
    if !field.is_map() {
        return reader.scalar(Some(field), str::parse::<Toleration>);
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
