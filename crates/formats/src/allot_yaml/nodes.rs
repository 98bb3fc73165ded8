//! Reads `nodes`, and the selectors, preferences and tolerations that choose among them. A taint or
//! toleration is `key=value:Effect`, or a map as in Kubernetes.

use allot_model::selector::Requirement;
use allot_model::spec::{Constraints, NodeSpec, Preference};
use allot_model::{Selector, Taint, Toleration};

use super::error::ValueError;
use super::field::{Field, FieldReader, Mapping};
use crate::taint;

pub(super) const KEYS: [&str; 7] =
    ["name", "count", "labels", "resources", "state", "taints", "partition"];

pub(super) fn add(reader: &mut FieldReader, field: Field) -> Option<()> {
    let mapping = reader.mapping(field, &KEYS)?;
    let settings = settings(reader, &mapping);
    let name = reader.required(&mapping, "name");
    let name = reader.name(name);

    let count = match mapping.get("count") {
        Some(count) => Some(reader.count(Some(count))?),
        None => None,
    };
    let node = NodeSpec { name: name?, ..settings };
    reader.defs.add_node(node, count, reader.location(field));
    if let Some(count) = count
        && !reader.defs.node_count.is_exceeded()
    {
        let within_limit =
            reader.defs.copied_bytes.add(field.value.size().saturating_mul(count as usize));
        reader.check(field, within_limit)?;
    }
    Some(())
}

/// Everything of a node but its name.
pub(super) fn settings(reader: &mut FieldReader, mapping: &Mapping) -> NodeSpec {
    NodeSpec {
        name: String::new(),
        labels: reader.labels(mapping.get("labels")).into(),
        resources: reader.resources(mapping.get("resources")),
        state: reader.parse(mapping.get("state")).unwrap_or_default(),
        taints: reader.one_or_more(mapping.get("taints"), taint),
        partition: reader.parse(mapping.get("partition")),
    }
}

/// The `selector`, `preferred` and `tolerations` of a task, or the defaults for tasks.
pub(super) fn constraints(reader: &mut FieldReader, mapping: &Mapping) -> Constraints {
    Constraints {
        selector: selector(reader, mapping.get("selector")).unwrap_or_default(),
        tolerations: reader.one_or_more(mapping.get("tolerations"), toleration),
        preferred: reader.one_or_more(mapping.get("preferred"), preference),
        ..Constraints::default()
    }
}

/// `{selector, weight}`, or a selector alone.
fn preference(reader: &mut FieldReader, field: Field) -> Option<Preference> {
    if ["selector", "weight"].iter().all(|key| field.value.get(key).is_none()) {
        return Some(Preference { selector: selector(reader, Some(field))?, weight: 1 });
    }
    let mapping = reader.mapping(field, &["selector", "weight"])?;
    let weight = mapping.get("weight").map_or(Some(1), |weight| {
        let number = weight.value.text().and_then(|text| text.parse().ok());
        let number = number.filter(|number| (1..=100).contains(number));
        let mismatch = || weight.value.mismatch("a whole number from 1 to 100");
        reader.check(weight, number.ok_or_else(mismatch))
    });
    let wanted = reader.required(&mapping, "selector");
    Some(Preference { selector: selector(reader, wanted)?, weight: weight? })
}

/// A selector as text, or as the map of a pod's `nodeSelector`.
pub(super) fn selector(reader: &mut FieldReader, field: Option<Field>) -> Option<Selector> {
    if !field?.is_map() {
        return reader.parse(field);
    }
    let labels = reader.labels(field);
    Some(labels.into_iter().map(|(key, value)| Requirement::exactly(key, Some(&value))).collect())
}

fn taint(reader: &mut FieldReader, field: Field) -> Option<Taint> {
    if !field.is_map() {
        return reader.scalar(Some(field), |text| match split(text) {
            (key, value, Some(effect)) if !key.is_empty() => Ok(Taint {
                key: key.into(),
                value: value.unwrap_or_default().into(),
                effect: taint::taint_effect(effect)?,
            }),
            _ => Err(ValueError::from(field.value.mismatch("`key=value:Effect` or `key:Effect`"))),
        });
    }
    let mapping = reader.mapping(field, &["key", "value", "effect"])?;
    let (key, effect) = (reader.required(&mapping, "key"), reader.required(&mapping, "effect"));
    let (key, effect) = (reader.name(key), reader.scalar(effect, taint::taint_effect));
    let value = reader.parse(mapping.get("value")).unwrap_or_default();
    Some(Taint { key: key?, value, effect: effect? })
}

fn toleration(reader: &mut FieldReader, field: Field) -> Option<Toleration> {
    if !field.is_map() {
        return reader.scalar(Some(field), str::parse::<Toleration>);
    }
    let keys = ["key", "operator", "value", "effect"];
    let mapping = reader.mapping(field, &keys)?;
    let [key, operator, value, effect] =
        keys.map(|key| reader.parse::<String>(mapping.get(key)).unwrap_or_default());
    reader.check(field, taint::toleration(&key, &operator, &value, &effect))
}

/// The parts of `key=value:Effect`.
fn split(text: &str) -> (&str, Option<&str>, Option<&str>) {
    let (rest, effect) = text.rsplit_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
    let (key, value) = rest.split_once('=').map_or((rest, None), |(a, b)| (a, Some(b)));
    (key, value, effect)
}
