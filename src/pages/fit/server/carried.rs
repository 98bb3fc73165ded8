//! The constraints of some work for which the form has no field, in words.

use allot_model::affinity::AffinityTerm;
use allot_model::disruption::OnDrain;
use allot_model::predicates;
use allot_model::spec::{AppSpec, GroupSpec, RequirementOrigin};

use crate::components::work_form::server::joined;
use crate::prelude::*;

/// The most values that are named for one kind of constraint.
const MAX_VALUES: usize = 4;

/// Each kind of constraint with its values, of the `chosen` groups of `app` and of `app` itself.
pub fn constraints(app: &AppSpec, chosen: &[usize]) -> Vec<(&'static str, String)> {
    let mut kinds: Vec<(&'static str, Vec<String>)> = Vec::new();
    let groups = chosen.iter().filter_map(|&index| app.groups.get(index));
    for (kind, value) in groups.flat_map(of_group).chain(of_app(app, chosen)) {
        match kinds.iter_mut().find(|(known, _)| *known == kind) {
            // One value more than is named shows that the list is cut.
            Some((_, values)) if values.len() > MAX_VALUES || values.contains(&value) => {}
            Some((_, values)) => values.push(value),
            None => kinds.push((kind, vec![value])),
        }
    }
    let in_words = |(kind, mut values): (&'static str, Vec<String>)| {
        values.iter_mut().skip(MAX_VALUES).for_each(|value| *value = "and more".into());
        (kind, values.join("; "))
    };
    kinds.into_iter().map(in_words).collect()
}

fn of_app(app: &AppSpec, chosen: &[usize]) -> Vec<(&'static str, String)> {
    let mut list = Vec::from_iter(app.within.iter().map(|key| ("All within one", key.to_string())));
    // A pod's tags only repeat its namespace and labels.
    if app.workload.is_none() {
        list.extend(app.tags.iter().map(|(key, value)| ("Tags", format!("{key}={value}"))));
    }
    let mut is_chosen = vec![false; app.groups.len()];
    chosen.iter().for_each(|&index| is_chosen[index] = true);
    let others = app.groups.iter().zip(is_chosen).filter(|(_, is_chosen)| !is_chosen);
    list.extend(
        others.map(|(group, _)| ("Other groups", group_title(group, group.pending.into()))),
    );
    list
}

/// `executor: 4 × 2 CPU, 8 GiB`.
pub fn group_title(group: &GroupSpec, tasks: u64) -> String {
    let size = format!("{} × {}", integer(tasks), brief_resources(&group.resources));
    if group.name.is_empty() { size } else { format!("{}: {size}", group.name) }
}

fn of_group(group: &GroupSpec) -> Vec<(&'static str, String)> {
    let own = &group.constraints;
    let mut list = Vec::new();
    if !own.any_of.is_empty() {
        let terms: Vec<_> = own.any_of.iter().map(predicates::spell).collect();
        list.push(("Node affinity", terms.join(" or ")));
    }
    list.extend(own.preferred.iter().map(|term| ("Preferred nodes", term.selector.to_string())));
    list.extend(own.required.iter().map(|required| {
        let kind = match required.origin {
            RequirementOrigin::BoundVolume | RequirementOrigin::UnboundClaim => "Volume claims",
            RequirementOrigin::RuntimeClass => "Runtime class",
            RequirementOrigin::DeviceClaim => "Device claims",
        };
        (kind, required.name.clone())
    }));
    if let Some(rules) = &group.affinity {
        let by_domain = |term: &AffinityTerm| format!("by {}", term.domain);
        let ports = rules.ports.iter().map(|port| format!("{}/{}", port.number, port.protocol));
        list.extend(
            Some(joined(ports)).filter(|text| !text.is_empty()).map(|text| ("Host ports", text)),
        );
        list.extend(rules.affinity.iter().map(|term| ("Pod affinity", by_domain(term))));
        list.extend(rules.anti_affinity.iter().map(|term| ("Pod anti-affinity", by_domain(term))));
        list.extend(rules.spread.iter().map(|spread| {
            ("Topology spread", format!("{}, skew {}", by_domain(&spread.of), spread.max_skew))
        }));
        list.extend(rules.device_room.iter().map(|room| ("Device claims", room.claim.clone())));
    }
    let is_one_per_node = group.affinity.as_ref().is_some_and(|rules| rules.one_per_node);
    if is_one_per_node || group.on_drain == OnDrain::Stays {
        list.push(("Placement", "one on each node".into()));
    }
    list.extend(group.driver.then(|| ("Driver", "it starts before the rest".to_owned())));
    list.extend(group.hold.iter().map(|hold| ("Held", hold.message.clone())));
    list.extend(own.unmodelled.iter().map(|what| ("Not checked", what.clone())));
    list
}
