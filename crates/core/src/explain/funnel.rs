//! The funnel: how many nodes are left after each predicate, down to those with room for a task.
//!
//! Each step is a filter of the nodes query, and counts what that filter lists. So a step's link
//! always shows the nodes that it counted. Only the last steps, on pod affinity, have no filter.

use allot_model::Params;
use allot_model::query::NodeFilter;
use allot_model::report::{FunnelStep, StepKind};
use allot_model::selector::{Operator, Requirement};

use crate::prelude::*;

/// The most names that one label or note lists.
const MAX_NAMED: usize = 3;

pub(super) struct Funnel<'a> {
    cluster: &'a Cluster,
    filter: NodeFilter,
    pub steps: Vec<FunnelStep>,
    /// The nodes that are left after each step.
    pub sets: Vec<RoaringBitmap>,
}

/// The funnel of a group on its own partitions and those from which it may borrow.
pub(super) fn funnel<'a>(cluster: &'a Cluster, app: &App, group: GroupId) -> Funnel<'a> {
    Funnel::shown_on(cluster, cluster, app, group)
}

impl<'a> Funnel<'a> {
    /// Like [`funnel`], over the nodes of `cluster`, for an application that is in its copy
    /// `trial`.
    pub fn shown_on(cluster: &'a Cluster, trial: &Cluster, app: &App, group: GroupId) -> Self {
        let TaskGroup { shape, partitions, .. } = app.group(group);
        let demand = trial.catalog.sparse(&shape.demand);
        let lenders = trial.lenders(app.meta.queue, shape);
        Self::new(cluster, (shape, demand), partitions, &lenders)
    }

    pub fn new(
        cluster: &'a Cluster,
        (shape, demand): (&TaskShape, Resources),
        own: &[PartitionId],
        lenders: &[PartitionId],
    ) -> Self {
        let mut funnel =
            Self { cluster, filter: NodeFilter::default(), steps: Vec::new(), sets: Vec::new() };
        funnel.step(StepKind::All, "All nodes".into(), |_| {});
        funnel.partitions(own, lenders);
        funnel.constraints(&shape.constraints);
        let size = format::resources(&demand);
        funnel.step(StepKind::LargeEnough, format!("Large enough for {size}"), |filter| {
            filter.predicates.size = demand.clone()
        });
        funnel.step(StepKind::Room, "With room for it now".into(), |filter| {
            (filter.predicates.size, filter.predicates.room) = (Default::default(), demand);
        });
        funnel.affinity(shape);
        funnel
    }

    /// The nodes that are left after the last step of `kind`.
    pub fn after(&self, kind: StepKind) -> &RoaringBitmap {
        &self.sets[self.steps.iter().rposition(|step| step.kind == kind).unwrap_or(0)]
    }

    /// The index of the step that leaves no node.
    pub fn dead_end(&self) -> Option<usize> {
        self.steps.iter().skip(1).position(|step| step.left == 0).map(|index| index + 1)
    }

    fn partitions(&mut self, own: &[PartitionId], lenders: &[PartitionId]) {
        let cluster = self.cluster;
        let name = |&id: &PartitionId| cluster.partition_name(id);
        let names = |ids: &[PartitionId]| listed(ids.iter().map(name), "or");
        let label = match (own, lenders) {
            ([], _) => "In a partition that it may use".into(),
            (_, []) => format!("In {}", names(own)),
            _ => format!("In {}, or borrowed from {}", names(own), names(lenders)),
        };
        let is_all = own.len() + lenders.len() == cluster.partitions.in_order().len();
        self.step(StepKind::Partition, label, |filter| match (own, lenders) {
            ([], _) => filter.predicates.any_of = vec![Default::default()],
            ([only], []) => filter.partition = Some(name(only)),
            _ if is_all => {}
            _ => filter.predicates.partitions = own.iter().chain(lenders).map(name).collect(),
        });
    }

    fn constraints(&mut self, constraints: &Constraints) {
        for term in constraints.selector.requirements() {
            self.step(StepKind::Selector, format!("Matching {term}"), |filter| {
                filter.selector = std::mem::take(&mut filter.selector).and([term.clone()]);
            });
            let note = self.is_dead_end().then(|| mismatch_note(self.cluster, term)).flatten();
            self.note(note);
        }
        if !constraints.any_of.is_empty() {
            let terms = constraints.any_of.iter().map(allot_model::predicates::spell);
            self.step(StepKind::Affinity, format!("Matching {}", listed(terms, "or")), |filter| {
                if filter.predicates.any_of.is_empty() {
                    filter.predicates.any_of = constraints.any_of.clone();
                }
            });
            // The label already lists the alternatives, so note only a term that matches no node.
            let terms = constraints.any_of.iter().flat_map(|term| term.selector.requirements());
            let mut terms = terms.filter(|term| self.cluster.nodes_matching(term).is_empty());
            let note = || terms.find_map(|term| mismatch_note(self.cluster, term));
            let note = self.is_dead_end().then(note).flatten();
            self.note(note);
        }
        let matching = self.sets.last().cloned().unwrap_or_default();
        self.step(StepKind::Ready, "Ready".into(), |filter| filter.state = Some(NodeState::Ready));
        let states = [NodeState::Cordoned, NodeState::Down].into_iter().filter_map(|state| {
            let nodes = self.cluster.nodes.by_state.get(&state)?.intersection_len(&matching);
            (nodes > 0).then(|| format!("{} {}", format::integer(nodes.into()), state.as_str()))
        });
        let states: Vec<_> = states.collect();
        self.note((!states.is_empty()).then(|| states.join(", ")));
        self.step(StepKind::Tolerated, "With no taint that keeps it off".into(), |filter| {
            filter.predicates.tolerations = Some(constraints.tolerations.clone());
        });
        let ready = self.after(StepKind::Ready);
        let taints = self.cluster.nodes.by_taint.iter();
        let taints = taints.filter(|(taint, nodes)| {
            taint.repels(&constraints.tolerations) && !nodes.is_disjoint(ready)
        });
        let taints = listed(taints.map(|(taint, _)| taint), "and");
        self.note((!taints.is_empty()).then(|| format!("tainted {taints}")));
    }

    fn affinity(&mut self, shape: &TaskShape) {
        for (rule, excluded) in self.cluster.affinity.exclusions(&self.cluster.nodes, shape).0 {
            let left = self.sets.last().map(|nodes| nodes - excluded).unwrap_or_default();
            self.add(rule.step(), format!("Each {}", rule.requirement(shape)), left);
        }
    }

    fn step(&mut self, kind: StepKind, label: String, narrow: impl FnOnce(&mut NodeFilter)) {
        narrow(&mut self.filter);
        self.add(kind, label, self.cluster.select(&self.filter).unwrap_or_default());
    }

    fn add(&mut self, kind: StepKind, label: String, nodes: RoaringBitmap) {
        let left = nodes.len();
        let before = self.sets.last().map_or(nodes.len(), RoaringBitmap::len);
        let NodeFilter { selector, partition, state, predicates, .. } = &self.filter;
        let params = Params::default()
            .plus("selector", selector)
            .plus("partition", partition.as_ref().map_or("", |name| name.as_str()))
            .plus("state", state.map_or("", NodeState::as_str));
        let query = predicates.add_to(params).to_string().trim_start_matches('?').into();
        let removed = before - left;
        self.steps.push(FunnelStep { kind, label, removed, left, nodes: query, note: None });
        self.sets.push(nodes);
    }

    fn is_dead_end(&self) -> bool {
        self.steps.last().is_some_and(|step| step.left == 0 && step.removed > 0)
    }

    fn note(&mut self, note: Option<String>) {
        self.steps.last_mut().into_iter().zip(note).for_each(|(step, note)| step.note = Some(note));
    }
}

/// A note on a term that leaves no node: where its matches are, or what was probably meant.
fn mismatch_note(cluster: &Cluster, term: &Requirement) -> Option<String> {
    let nodes = cluster.nodes_matching(term);
    if !nodes.is_empty() {
        let homes =
            cluster.nodes.by_partition.iter().filter(|(_, members)| !members.is_disjoint(&nodes));
        let homes = listed(homes.map(|(&id, _)| &cluster.partitions.get(id).name), "and");
        return Some(format!("on its own that matches {}, in {homes}", count(nodes.len(), "node")));
    }
    if let Some(corrected_term) = corrected_term(cluster, term) {
        return Some(format!("did you mean {corrected_term}?"));
    }
    let Some(index) = cluster.nodes.labels.key(&term.key) else {
        return Some(format!("no node has the label {}", term.key));
    };
    let values = listed(index.values.iter().map(|(value, _)| excerpt(&value.0)), "and");
    Some(format!("{} has the values {values}", term.key))
}

/// `term` with a misspelt key or values replaced by the nearest that some node has.
pub(super) fn corrected_term(cluster: &Cluster, term: &Requirement) -> Option<Requirement> {
    let labels = &cluster.nodes.labels;
    let names = || labels.keys().map(|(key, _)| key.as_str());
    // People leave out a key's prefix at least as often as they misspell it.
    let stem = |key: &'_ str| key.rsplit('/').next().unwrap_or_default().to_lowercase();
    let key = nearest(term.key.as_str(), names())
        .or_else(|| names().find(|key| stem(key) == stem(term.key.as_str())))?;
    let (key, index) = labels.keys().find(|(known, _)| known.as_str() == key)?;
    let test = match &term.test {
        Operator::In(values) => {
            let known = || index.values.iter().map(|(value, _)| &*value.0);
            let near: Vec<_> =
                values.iter().filter_map(|value| nearest(value, known())).map(Into::into).collect();
            if near.is_empty() { term.test.clone() } else { Operator::In(near) }
        }
        test => test.clone(),
    };
    Some(Requirement { key: key.clone(), test }).filter(|corrected_term| corrected_term != term)
}

/// `a`, `a or b`, `a, b or c`, `a, b, c or 4 more`.
pub(super) fn listed<T: ToString>(items: impl Iterator<Item = T>, conjunction: &str) -> String {
    let mut items = items.fuse();
    let mut names: Vec<_> = items.by_ref().take(MAX_NAMED).map(|item| item.to_string()).collect();
    names.extend(Some(items.count()).filter(|&more| more > 0).map(|more| format!("{more} more")));
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => names.concat(),
    }
}
