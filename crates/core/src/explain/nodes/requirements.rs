//! Volumes, runtime classes and device claims that keep a task off the nodes which suit it.

use allot_model::predicates::spell;
use allot_model::report::StepKind;
use allot_model::spec::{NodeRequirement, NodeTerm, RequirementOrigin};

use super::NodeShortage;
use crate::explain::funnel::listed;
use crate::prelude::*;

impl NodeShortage<'_> {
    /// The sentence for the requirement that leaves no node at the funnel's step `index`.
    pub(super) fn unmet_requirement(&self, index: usize) -> String {
        // The requirements' steps follow that of the size, in order.
        let first = self.funnel.steps.iter().position(|step| step.kind == StepKind::LargeEnough);
        let place = first.and_then(|first| index.checked_sub(first + 1));
        let requirement = place.and_then(|place| self.shape.constraints.required.get(place));
        let Some(requirement) = requirement else { return String::new() };
        let allowed = self.cluster.nodes.matching_any(&requirement.any_of);
        let needs = self.restriction(requirement);
        if requirement.any_of.is_empty() {
            return format!("The {needs}");
        }
        let Some(there) = self.why_unsuited(&allowed) else {
            return format!("The {needs}, and the cluster has no such node");
        };
        let suited = &self.funnel.sets[index - 1];
        let mut keys = requirement.any_of.iter().flat_map(|term| term.selector.requirements());
        let elsewhere = keys.find_map(|term| self.values_of(&term.key, suited)).map(|values| {
            match suited.len() {
                1 => format!("; the one node that otherwise suits it is in {values}"),
                many => {
                    format!("; the {} that otherwise suit it are in {values}", count(many, "node"))
                }
            }
        });
        format!("The {needs}, and {there}{}", elsewhere.unwrap_or_default())
    }

    /// A clause to follow a lack of room, if a requirement keeps the task off nodes that have some.
    pub(super) fn confinement(&self) -> Option<String> {
        let others = self.funnel.after(StepKind::LargeEnough) - self.funnel.before(StepKind::Room);
        let others: RoaringBitmap = self.cluster.nodes_with_room(&others, &self.size()).collect();
        let mut required = self.shape.constraints.required.iter();
        let requirement = required.find(|requirement| {
            !others.is_subset(&self.cluster.nodes.matching_any(&requirement.any_of))
        })?;
        let have = if others.len() == 1 { "has" } else { "have" };
        let (others, needs) = (count(others.len(), "other node"), self.restriction(requirement));
        Some(format!("; {others} {have} room, but the {needs}"))
    }

    /// Where a requirement allows the task, worded to follow "the".
    fn restriction(&self, NodeRequirement { origin, name, any_of }: &NodeRequirement) -> String {
        let name = excerpt(name);
        let subject = match origin {
            RequirementOrigin::BoundVolume => format!("volume of its claim {name} can be used"),
            RequirementOrigin::UnboundClaim => {
                format!("volume for its claim {name} can be provided")
            }
            RequirementOrigin::RuntimeClass => format!("runtime class {name} is"),
            RequirementOrigin::DeviceClaim => format!("devices for its claim {name} are"),
        };
        // A source may add terms for labels that this cluster does not use, which would only confuse.
        let is_met = |term: &&NodeTerm| {
            !self.cluster.nodes.matching_term(&Selector::default(), term).is_empty()
        };
        let met: Vec<_> = any_of.iter().filter(is_met).collect();
        let shown = if met.is_empty() { any_of.iter().take(1).collect() } else { met };
        if shown.iter().all(|&term| *term == NodeTerm::default()) {
            return format!("{subject} on no node");
        }
        let place = |term: &NodeTerm| match term.named.first() {
            Some(node) => format!("node {}", excerpt(node)),
            None => format!("nodes with {}", spell(term)),
        };
        format!("{subject} only on {}", listed(shown.into_iter().map(place), "or"))
    }
}
