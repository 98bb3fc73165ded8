//! Converts a pod's node selector, node affinity and tolerations.
//!
//! A preferred term only affects scores, so one that Allot cannot express is left out without an
//! error.

use std::collections::BTreeMap;

use allot_formats::taint::toleration;
use allot_model::selector::{Operator, Requirement};
use allot_model::spec::{Constraints, NodeTerm, Preference};
use allot_model::{Selector, Toleration};

use super::schema::{
    self, LabelSelector, NodeAffinity, NodeSelector, NodeSelectorTerm, SelectorRequirement,
};
use super::{FieldErrors, InvalidValue};

const AFFINITY: &str = "node affinity";

pub(super) fn convert(
    labels: &BTreeMap<String, String>,
    NodeAffinity { required, preferred }: &NodeAffinity,
    tolerated: &[schema::Toleration],
    errors: &mut FieldErrors,
) -> Constraints {
    let selector = node_selector(labels, errors);
    let any_of = required.as_ref().map(|required| node_terms(required, errors));
    if any_of.as_ref().is_some_and(Vec::is_empty) {
        errors.add(AFFINITY, InvalidValue::NoAffinityTerms);
    }
    Constraints {
        selector,
        any_of: any_of.unwrap_or_default(),
        tolerations: tolerations(tolerated, errors),
        preferred: preferred.iter().filter_map(preference).collect(),
        ..Constraints::default()
    }
}

pub(super) fn node_selector(
    labels: &BTreeMap<String, String>,
    errors: &mut FieldErrors,
) -> Selector {
    let each = labels.iter().filter_map(|(key, value)| {
        Some(Requirement::exactly(errors.check("nodeSelector", key.parse())?, Some(value)))
    });
    each.collect()
}

pub(super) fn node_terms(given: &NodeSelector, errors: &mut FieldErrors) -> Vec<NodeTerm> {
    given.node_selector_terms.iter().map(|term| node_term(term, errors)).collect()
}

pub(super) fn tolerations(
    given: &[schema::Toleration],
    errors: &mut FieldErrors,
) -> Vec<Toleration> {
    (given.iter())
        // These operators are behind a feature gate that is off, and so tolerate nothing.
        .filter(|given| !matches!(given.operator.as_str(), "Lt" | "Gt"))
        .filter_map(|given| {
            let read = toleration(&given.key, &given.operator, &given.value, &given.effect);
            errors.check("tolerations", read)
        })
        .collect()
}

fn preference(given: &schema::PreferredSchedulingTerm) -> Option<Preference> {
    let term = &given.preference;
    let weight = u8::try_from(given.weight).ok().filter(|weight| (1..=100).contains(weight))?;
    // An empty term matches no node, where an empty selector would match all.
    if term.match_expressions.is_empty() || !term.match_fields.is_empty() {
        return None;
    }
    let requirements = (term.match_expressions.iter())
        .map(|term| Some(Requirement { key: term.key.parse().ok()?, test: test(term).ok()? }));
    Some(Preference { selector: requirements.collect::<Option<_>>()?, weight })
}

/// An invalid requirement is recorded in `errors` and left out, so the result may select too much.
pub fn label_selector(given: &LabelSelector, field: &str, errors: &mut FieldErrors) -> Selector {
    let labels = given.match_labels.iter();
    let labels = labels.map(|(key, value)| (key, Ok(Operator::In(vec![value.clone()]))));
    let expressions = given.match_expressions.iter().map(|term| (&term.key, test(term)));
    checked_selector(labels.chain(expressions), field, errors)
}

fn checked_selector<'a>(
    requirements: impl Iterator<Item = (&'a String, Result<Operator, InvalidValue>)>,
    field: &str,
    errors: &mut FieldErrors,
) -> Selector {
    let valid = requirements.filter_map(|(key, test)| {
        let key = errors.check(field, key.parse())?;
        Some(Requirement { key, test: errors.check(field, test)? })
    });
    valid.collect()
}

fn node_term(term: &NodeSelectorTerm, errors: &mut FieldErrors) -> NodeTerm {
    let expressions = term.match_expressions.iter().map(|term| (&term.key, test(term)));
    let selector = checked_selector(expressions, AFFINITY, errors);
    let mut converted = NodeTerm { selector, ..NodeTerm::default() };
    for field in &term.match_fields {
        match (field.key.as_str(), field.operator.as_str(), field.values.as_slice()) {
            ("metadata.name", "In", [name]) => converted.named.push(name.clone()),
            ("metadata.name", "NotIn", [name]) => converted.not_named.push(name.clone()),
            _ => errors.add("matchFields", InvalidValue::MatchFields),
        }
    }
    converted
}

fn test(requirement: &SelectorRequirement) -> Result<Operator, InvalidValue> {
    let SelectorRequirement { operator, values, .. } = requirement;
    let bound = || match values.as_slice() {
        [value] if let Ok(bound) = value.parse() => Ok(bound),
        _ => Err(InvalidValue::NotOneInteger { operator: operator.clone() }),
    };
    match operator.as_str() {
        "In" | "NotIn" if values.is_empty() => {
            Err(InvalidValue::NoValues { operator: operator.clone() })
        }
        "In" => Ok(Operator::In(values.clone())),
        "NotIn" => Ok(Operator::NotIn(values.clone())),
        "Exists" => Ok(Operator::Exists),
        "DoesNotExist" => Ok(Operator::Absent),
        "Gt" => bound().map(Operator::Above),
        "Lt" => bound().map(Operator::Below),
        other => Err(InvalidValue::UnknownOperator(other.into())),
    }
}
