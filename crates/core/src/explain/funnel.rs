//! The funnel: how many nodes are left after each predicate, down to those with room for a task.
//!
//! Each step is a filter of the nodes query, and counts what that filter lists. So a step's link
//! always shows the nodes that it counted.

use std::cmp::Reverse;

use allot_model::affinity::InterTaskRules;
use allot_model::predicates::{NodePredicates, RulePredicates, spell};
use allot_model::query::NodeFilter;
use allot_model::report::{FunnelStep, StepKind};
use allot_model::spec::{NodeRequirement, RequirementOrigin};
use allot_model::{Params, Toleration};

use super::selector_hints::mismatch_note;
use crate::prelude::*;
use crate::query::MAX_QUERY_BYTES;

/// The most names that one label or note lists.
const MAX_NAMED: usize = 3;
/// The prefixes of the resources that count a node's volumes, each of which is a step of its own.
const VOLUME_RESOURCES: [(&str, StepKind); 2] = [
    ("attachable-volumes-csi-", StepKind::AttachLimit),
    ("local-volumes-", StepKind::LocalVolumes),
];

pub(super) struct Funnel<'a> {
    cluster: &'a Cluster,
    filter: NodeFilter,
    pub steps: Vec<FunnelStep>,
    /// The nodes that are left after each step.
    pub sets: Vec<RoaringBitmap>,
    pub exclusions: Exclusions,
    /// What the owner's users call a task.
    pub noun: &'static str,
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
        let lenders = trial.lenders(app.meta.queue, shape);
        Self::new((cluster, trial), (app, shape), partitions, &lenders)
    }

    pub fn new(
        (cluster, trial): (&'a Cluster, &Cluster),
        (app, shape): (&App, &TaskShape),
        own: &[PartitionId],
        lenders: &[PartitionId],
    ) -> Self {
        let mut funnel = Self {
            cluster,
            filter: NodeFilter::default(),
            steps: Vec::new(),
            sets: Vec::new(),
            exclusions: cluster.affinity.exclusions(&cluster.nodes, shape),
            noun: trial.noun_for(app),
        };
        funnel.step(StepKind::All, "All nodes".into(), |_| {});
        // A misspelt value of the label that makes partitions implies none, and is the true cause.
        let is_selector_first =
            own.is_empty() && trial.partitions.implied_by(&shape.constraints).is_empty();
        if is_selector_first {
            funnel.selectors(&shape.constraints);
        }
        // In a cluster of pods, the only partition would read as the namespace `default`.
        let is_whole = trial.has_pods(app) && trial.is_undivided();
        // Pools rule out no node that the selector does not.
        let is_by_selector = trial.partitions.are_pools() && shape.asked.is_empty();
        if !is_by_selector && (!is_whole || own.is_empty()) {
            funnel.partitions(own, lenders);
        }
        if !is_selector_first {
            funnel.selectors(&shape.constraints);
        }
        funnel.one_per_node();
        funnel.ready(trial);
        // Taints mean nothing to the users of a scheduler that runs no pods.
        let semantics = &cluster.tree.owner.semantics;
        let knows_taints = semantics.is_native || semantics.terminology.has_pods;
        if knows_taints || cluster.nodes.by_taint.iter().next().is_some() {
            funnel.tolerated(&shape.constraints.tolerations);
        }
        funnel.resources(trial.catalog.sparse(&shape.demand), &shape.constraints.required);
        shape.affinity.iter().for_each(|own| funnel.task_rules(own));
        funnel
    }

    /// The nodes that are left before the first step of `kind`.
    pub fn before(&self, kind: StepKind) -> &RoaringBitmap {
        let index = self.steps.iter().position(|step| step.kind == kind);
        &self.sets[index.unwrap_or(0).saturating_sub(1)]
    }

    /// The nodes that are left after the last step of `kind`.
    pub fn after(&self, kind: StepKind) -> &RoaringBitmap {
        // Where the step for taints is left out, it would have left all the ready nodes.
        let is_last = |step: &FunnelStep| {
            step.kind == kind || (kind == StepKind::Tolerated && step.kind == StepKind::Ready)
        };
        &self.sets[self.steps.iter().rposition(is_last).unwrap_or(0)]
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
            ([], _) => format!("In a {} that it may use", cluster.nouns().partition),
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

    fn selectors(&mut self, constraints: &Constraints) {
        for term in constraints.selector.requirements() {
            self.step(StepKind::Selector, format!("Matching {term}"), |filter| {
                filter.selector = std::mem::take(&mut filter.selector).and([term.clone()]);
            });
            let note = self.is_dead_end().then(|| mismatch_note(self.cluster, term)).flatten();
            self.note(note);
        }
        if !constraints.any_of.is_empty() {
            let terms = constraints.any_of.iter().map(spell);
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
    }

    fn one_per_node(&mut self) {
        if let Some((AffinityRule::OnePerNode, taken)) = self.exclusions.0.first()
            && !taken.is_empty()
        {
            let label = format!("Without one of its {}s yet", self.noun);
            self.listed_step(StepKind::OnePerNode, label, self.left() - taken);
        }
    }

    fn ready(&mut self, trial: &Cluster) {
        let matching = self.left().clone();
        // The trial has made ready the cordoned nodes whose cordon the task tolerates.
        let mut ready = matching.clone();
        trial.nodes.by_state.narrow(&mut ready, &NodeState::Ready);
        let by_state = &self.cluster.nodes.by_state;
        if by_state.get(&NodeState::Cordoned).is_some_and(|nodes| !nodes.is_disjoint(&ready)) {
            self.listed_step(
                StepKind::Ready,
                "Ready, or cordoned, which it tolerates".into(),
                ready,
            );
        } else {
            self.step(StepKind::Ready, "Ready".into(), |filter| {
                filter.state = Some(NodeState::Ready)
            });
        }
        self.note(states_of(self.cluster, &(matching - self.left())));
    }

    fn tolerated(&mut self, tolerations: &[Toleration]) {
        let taints = taints_of(self.cluster, self.left(), tolerations);
        self.step(StepKind::Tolerated, "With only tolerated taints".into(), |filter| {
            filter.predicates.tolerations = Some(tolerations.to_vec());
        });
        self.note(taints.map(|taints| format!("tainted {taints}")));
    }

    /// The requirements follow the size, so that one of them leaves no node only if some node
    /// suits the task in every other way.
    fn resources(&mut self, mut demand: Resources, required: &[NodeRequirement]) {
        let volumes = demand.iter().filter(|(name, _)| volume_resource(name).is_some());
        let volumes: Vec<_> = volumes.map(|(name, amount)| (name.clone(), amount)).collect();
        volumes.iter().for_each(|(name, _)| demand.remove(name));
        let size = format::resources(&demand.without_own_slot());
        self.step(StepKind::LargeEnough, format!("Large enough for {size}"), |filter| {
            filter.predicates.size = demand.clone()
        });
        required.iter().for_each(|requirement| self.requirement(requirement));
        let with_room = |funnel: &Self, room: &Resources| {
            let predicates = NodePredicates { room: room.clone(), ..NodePredicates::default() };
            funnel.cluster.apply_predicates(funnel.left().clone(), &predicates).unwrap_or_default()
        };
        let left = with_room(self, &demand);
        self.rule_step(StepKind::Room, "With room for it now".into(), left, |predicates| {
            (predicates.size, predicates.room) = (Resources::default(), demand);
        });
        for (name, amount) in volumes {
            let Some((kind, subject)) = volume_resource(&name) else { continue };
            let label = match (kind, count(amount as u64, "volume")) {
                (StepKind::AttachLimit, some) => format!("Able to attach {some} more of {subject}"),
                (_, some) => format!("With {some} of the local class {subject} unbound"),
            };
            let left = with_room(self, &Resources::from_iter([(name.clone(), amount)]));
            self.rule_step(kind, label, left, |predicates| predicates.room.set(name, amount));
        }
    }

    fn requirement(&mut self, NodeRequirement { origin, name, any_of }: &NodeRequirement) {
        let name = excerpt(name);
        let (kind, label) = match origin {
            RequirementOrigin::BoundVolume => {
                (StepKind::Volume, format!("Within reach of the volume of claim {name}"))
            }
            RequirementOrigin::UnboundClaim => {
                (StepKind::Volume, format!("Where claim {name} can get a volume"))
            }
            RequirementOrigin::RuntimeClass => {
                (StepKind::RuntimeClass, format!("With runtime class {name}"))
            }
            RequirementOrigin::DeviceClaim => {
                (StepKind::DeviceClaim, format!("With the devices of claim {name}"))
            }
        };
        let left = self.left() & self.cluster.nodes.matching_any(any_of);
        self.rule_step(kind, label, left, |predicates| predicates.required.push(any_of.clone()));
    }

    fn task_rules(&mut self, own: &InterTaskRules) {
        let exclusions = std::mem::take(&mut self.exclusions);
        for (rule, excluded) in &exclusions.0 {
            let label = match rule {
                AffinityRule::OnePerNode => continue,
                AffinityRule::Ports | AffinityRule::Devices => {
                    format!("With {} free", rule.title(own, self.noun))
                }
                _ => format!("Satisfying {}", rule.title(own, self.noun)),
            };
            let left = self.left() - excluded;
            // The nodes query cannot count free devices, or a spread over the task's own node alone.
            let is_own_spread = own.one_per_node && matches!(rule, AffinityRule::Spread(_));
            if is_own_spread || *rule == AffinityRule::Devices {
                self.listed_step(rule.step(), label, left);
                continue;
            }
            self.rule_step(rule.step(), label, left, |all| add_rule(&mut all.rules, *rule, own));
        }
        self.exclusions = exclusions;
    }

    fn left(&self) -> &RoaringBitmap {
        self.sets.last().unwrap_or(self.cluster.nodes.all())
    }

    fn step(&mut self, kind: StepKind, label: String, narrow: impl FnOnce(&mut NodeFilter)) {
        narrow(&mut self.filter);
        self.add(kind, label, self.cluster.select_literally(&self.filter).unwrap_or_default());
    }

    /// A step that leaves `nodes`, by the condition that `narrow` adds. If a URL cannot carry that
    /// condition, or is too long with it, the step lists its nodes by number.
    fn rule_step(
        &mut self,
        kind: StepKind,
        label: String,
        nodes: RoaringBitmap,
        narrow: impl FnOnce(&mut NodePredicates),
    ) {
        narrow(&mut self.filter.predicates);
        let NodePredicates { required, rules, among, .. } = &self.filter.predicates;
        let (required, rules) = (required.clone(), rules.clone());
        let own = NodePredicates { required, rules, ..NodePredicates::default() };
        let params = own.add_to(Params::default());
        let is_spelled = !own.has_task_rules()
            || (among.is_none()
                && params.to_string().len() <= MAX_QUERY_BYTES
                && NodePredicates::from_params(&params).is_ok_and(|read| read == own));
        if is_spelled { self.add(kind, label, nodes) } else { self.listed_step(kind, label, nodes) }
    }

    fn listed_step(&mut self, kind: StepKind, label: String, nodes: RoaringBitmap) {
        let predicates = &mut self.filter.predicates;
        (predicates.required, predicates.rules) = Default::default();
        predicates.among = Some(self.cluster.subset_of(&nodes));
        self.add(kind, label, nodes);
    }

    fn add(&mut self, kind: StepKind, label: String, nodes: RoaringBitmap) {
        let (left, before) = (nodes.len(), self.left().len());
        let NodeFilter { selector, partition, state, predicates, .. } = &self.filter;
        let params = Params::default()
            .plus("selector", selector)
            .plus("partition", partition.as_ref().map_or("", |name| name.as_str()))
            .plus("state", state.map_or("", NodeState::as_str));
        let query = predicates.add_to(params).to_string().trim_start_matches('?').into();
        let removed = before.saturating_sub(left);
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

fn add_rule(rules: &mut RulePredicates, rule: AffinityRule, own: &InterTaskRules) {
    match rule {
        AffinityRule::OnePerNode | AffinityRule::Devices => return,
        AffinityRule::Ports => return rules.ports.clone_from(&own.ports),
        AffinityRule::AntiAffinity(index) => {
            return rules.anti_affinity.extend(own.anti_affinity.get(index as usize).cloned());
        }
        AffinityRule::ExistingAntiAffinity => {}
        AffinityRule::Affinity => rules.affinity.clone_from(&own.affinity),
        AffinityRule::Spread(index) => {
            rules.spread.extend(own.spread.get(index as usize).cloned());
            let further = own.spread.iter().skip(index as usize + 1);
            rules.spread_keys = further.map(|spread| spread.of.domain.clone()).collect();
        }
    }
    rules.labels = Some(own.labels.clone());
}

/// For a resource that counts a node's volumes: its kind of step, and its driver or class.
pub(super) fn volume_resource(name: &ResourceName) -> Option<(StepKind, &str)> {
    let mut all = VOLUME_RESOURCES.into_iter();
    all.find_map(|(prefix, kind)| Some((kind, name.as_str().strip_prefix(prefix)?)))
}

/// `2 cordoned, 1 down`; `None` if all of `nodes` are ready.
pub(super) fn states_of(cluster: &Cluster, nodes: &RoaringBitmap) -> Option<String> {
    let states = [NodeState::Cordoned, NodeState::Down].into_iter().filter_map(|state| {
        let nodes = cluster.nodes.by_state.get(&state)?.intersection_len(nodes);
        (nodes > 0).then(|| format!("{} {}", integer(nodes.into()), state.as_str()))
    });
    Some(Vec::from_iter(states).join(", ")).filter(|states| !states.is_empty())
}

/// The taints of `nodes` that are not tolerated, the commonest first.
pub(super) fn taints_of(
    cluster: &Cluster,
    nodes: &RoaringBitmap,
    tolerations: &[Toleration],
) -> Option<String> {
    let taints = cluster.nodes.by_taint.iter().filter(|(taint, _)| taint.repels(tolerations));
    let taints = taints.map(|(taint, tainted)| (taint, tainted.intersection_len(nodes)));
    let mut taints: Vec<_> = taints.filter(|&(_, nodes)| nodes > 0).collect();
    taints.sort_by_key(|&(_, nodes)| Reverse(nodes));
    (!taints.is_empty()).then(|| listed(taints.iter().map(|(taint, _)| taint), "and"))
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
