//! Reasons that concern nodes: the funnel step that leaves none, or a gang that does not fit.

mod gang;
mod requirements;
mod room;
mod task_rules;

use allot_model::report::{FunnelStep, StepKind};
use allot_model::selector::{Operator, Requirement};

pub(super) use self::gang::max_placed;
pub(super) use self::room::closest_fit;
use super::funnel::{Funnel, funnel, listed, states_of, taints_of};
use super::verdict::Evaluation;
use crate::prelude::*;

/// Past this many partitions, a sentence about a pod names none.
const MAX_POOLS_NAMED: usize = 3;

pub(super) struct NodeReason {
    pub reason: Reason,
    /// Whether the cause would go away as other work ended.
    pub is_temporary: bool,
}

/// `open` lists the partitions on which no limit blocks the work. If there are any, free room
/// elsewhere would not help, and is ignored.
pub(super) fn reasons(
    cluster: &Cluster,
    app: &App,
    id: GroupId,
    open: &[PartitionId],
    evaluation: Evaluation,
) -> Vec<NodeReason> {
    let group = app.group(id);
    let whole = funnel(cluster, app, id);
    let narrowed = (!open.is_empty() && whole.dead_end().is_none() && !app.meta.gang)
        .then(|| Funnel::new((cluster, cluster), (app, &group.shape), open, &[]));
    let funnel = narrowed.as_ref().unwrap_or(&whole);
    let partitions = if narrowed.is_some() { open } else { &group.partitions };
    let lenders = cluster.lenders(app.meta.queue, &group.shape);
    // If any node suits the task, name only the partitions that have such nodes.
    let is_pod = cluster.has_pods(app);
    let suited = [funnel.before(StepKind::Room), funnel.after(StepKind::Tolerated)];
    let matched = is_pod.then(|| funnel.before(StepKind::Ready));
    let named = match suited.into_iter().chain(matched).find(|nodes| !nodes.is_empty()) {
        None => partitions.to_vec(),
        Some(nodes) => {
            let all = partitions.iter().chain(&lenders).copied();
            all.filter(|&id| cluster.has_any_in(id, nodes)).collect()
        }
    };
    let shortage =
        NodeShortage { cluster, app, shape: &group.shape, funnel, partitions: named, is_pod };
    let dead_end = funnel.dead_end();
    let room_step = funnel.steps.iter().position(|step| step.kind == StepKind::Room);
    let is_temporary = dead_end.is_none() || dead_end >= room_step;
    let mut reasons = Vec::new();
    if is_temporary {
        reasons.extend(
            shortage.lasting_rule(id, evaluation).or_else(|| shortage.lasting_load(evaluation)),
        );
    }
    let is_roomless = reasons.is_empty() && (dead_end.is_none() || dead_end == room_step);
    let unlabelled = (app.meta.gang && is_roomless).then(|| shortage.unlabelled()).flatten();
    let is_temporary = is_temporary && unlabelled.is_none();
    if app.meta.gang && is_roomless {
        reasons.extend(unlabelled.or_else(|| gang::reason(cluster, app, id, evaluation)));
    }
    for reason in dead_end.into_iter().flat_map(|index| shortage.dead_end(index)) {
        if reasons.iter().all(|known| known.code != reason.code) {
            reasons.push(reason);
        }
    }
    let mut reasons: Vec<_> =
        reasons.into_iter().map(|reason| NodeReason { reason, is_temporary }).collect();
    if is_roomless && !reasons.is_empty() {
        let tainted = shortage.tainted_room();
        reasons.extend(tainted.map(|reason| NodeReason { reason, is_temporary: false }));
    }
    if let [only] = partitions {
        let name = cluster.partition_name(*only);
        reasons.iter_mut().for_each(|found| found.reason.partition = Some(name.clone()));
    }
    reasons
}

/// The reason code for a funnel step that leaves no node.
pub(super) fn code(kind: StepKind) -> ReasonCode {
    match kind {
        StepKind::All | StepKind::Partition => ReasonCode::EmptyPartition,
        StepKind::Selector | StepKind::Affinity | StepKind::OnePerNode => {
            ReasonCode::NoMatchingNode
        }
        StepKind::Ready => ReasonCode::NodesNotReady,
        StepKind::Tolerated => ReasonCode::UntoleratedTaint,
        StepKind::LargeEnough => ReasonCode::TooLarge,
        StepKind::Volume | StepKind::LocalVolumes => ReasonCode::VolumeNodes,
        StepKind::RuntimeClass => ReasonCode::RuntimeClass,
        StepKind::DeviceClaim => ReasonCode::DeviceClaim,
        StepKind::Room => ReasonCode::NoRoom,
        StepKind::AttachLimit => ReasonCode::AttachLimit,
        StepKind::Ports => ReasonCode::PortTaken,
        StepKind::TaskAffinity => ReasonCode::TaskAffinity,
        StepKind::TaskAntiAffinity => ReasonCode::TaskAntiAffinity,
        StepKind::Spread => ReasonCode::Spread,
    }
}

struct NodeShortage<'a> {
    cluster: &'a Cluster,
    app: &'a App,
    shape: &'a TaskShape,
    funnel: &'a Funnel<'a>,
    partitions: Vec<PartitionId>,
    is_pod: bool,
}

impl NodeShortage<'_> {
    fn names(&self, conjunction: &str) -> String {
        listed(self.partitions.iter().map(|&id| &self.cluster.partitions.get(id).name), conjunction)
    }

    /// ` in a or b`. Empty for a pod if it would say nothing, or read as the namespace `default`.
    fn place(&self, conjunction: &str) -> String {
        let is_vague = self.cluster.is_undivided() || self.partitions.len() > MAX_POOLS_NAMED;
        match self.partitions.is_empty() || (self.is_pod && is_vague) {
            true => String::new(),
            false => format!(" in {}", self.names(conjunction)),
        }
    }

    /// `3 matching nodes in gpu`. A pod's only node is named.
    fn subject(&self, nodes: &RoaringBitmap) -> String {
        let only = nodes.min().filter(|_| self.is_pod && nodes.len() == 1);
        match only.and_then(|node| self.cluster.nodes.name(NodeId(node))) {
            Some(name) => format!("one matching node, {},", excerpt(name)),
            None => format!("{}{}", matching(nodes.len()), self.place("and")),
        }
    }

    fn dead_end(&self, index: usize) -> Vec<Reason> {
        let FunnelStep { kind, label, removed, note, .. } = &self.funnel.steps[index];
        let (place, before) = (self.place("or"), &self.funnel.sets[index - 1]);
        let note = note.as_ref().map(|note| format!("; {note}")).unwrap_or_default();
        let nouns = self.cluster.nouns();
        let message = match kind {
            _ if self.is_pod && self.cluster.nodes.all().is_empty() => {
                "The cluster has no nodes".into()
            }
            StepKind::All | StepKind::Partition => match self.partitions.len() {
                0 => format!("No {} that its {} may use suits it", nouns.partition, nouns.queue),
                1 => format!("{} {} has no nodes", nouns.partition.title(), self.names("or")),
                _ => format!("No node is in {}", self.names("or")),
            },
            StepKind::Selector | StepKind::Affinity => {
                let term = label.trim_start_matches("Matching ");
                let mut earlier = self.funnel.steps[..index].iter();
                let earlier =
                    earlier.any(|step| step.kind == StepKind::Selector && step.removed > 0);
                let also = if earlier { " as well as the terms before it" } else { "" };
                format!("No node{place} matches {term}{also}{note}")
            }
            StepKind::OnePerNode => {
                format!("Every matching node already has one of its {}s", self.funnel.noun)
            }
            StepKind::Ready if self.is_pod => {
                let states = note.trim_start_matches("; ");
                format!("The {} {} not ready ({states})", self.subject(before), are(*removed))
            }
            StepKind::Ready => format!("No matching node{place} is ready{note}"),
            StepKind::Tolerated => {
                let (nodes, tainted) = (self.subject(before), note.trim_start_matches("; "));
                format!("The {nodes} {} {tainted}, which it does not tolerate", are(*removed))
            }
            StepKind::LargeEnough => return self.too_large(),
            // After the step for room, it is the free devices that are counted.
            StepKind::DeviceClaim
                if self.funnel.steps[..index].iter().any(|step| step.kind == StepKind::Room) =>
            {
                return Vec::from_iter(
                    self.rule_everywhere().or_else(|| self.rule_where_room_is()),
                );
            }
            StepKind::Volume | StepKind::RuntimeClass | StepKind::DeviceClaim => {
                self.unmet_requirement(index)
            }
            StepKind::Room => {
                let mut room = self.no_room(before, &format!("The {}", self.subject(before)));
                room.message += &self.confinement().unwrap_or_default();
                // Room would not help if a rule keeps the task off those nodes anyway.
                return self.rule_everywhere().into_iter().chain([room]).collect();
            }
            StepKind::AttachLimit | StepKind::LocalVolumes => return vec![self.no_volumes(index)],
            StepKind::Ports
            | StepKind::TaskAffinity
            | StepKind::TaskAntiAffinity
            | StepKind::Spread => {
                return Vec::from_iter(
                    self.rule_everywhere().or_else(|| self.rule_where_room_is()),
                );
            }
        };
        vec![Reason::new(code(*kind), message)]
    }

    /// Why none of `nodes` suits the task, as a clause that calls their place "there".
    fn why_unsuited(&self, nodes: &RoaringBitmap) -> Option<String> {
        let index = self.funnel.sets.iter().position(|left| left.is_disjoint(nodes))?;
        let last = self.funnel.sets.get(index.checked_sub(1)?)? & nodes;
        let (FunnelStep { kind, label, .. }, are) = (&self.funnel.steps[index], are(last.len()));
        let subject = format!("the {} there {are}", matching(last.len()));
        Some(match kind {
            StepKind::Partition | StepKind::Selector | StepKind::Affinity => {
                "no node there matches its selector".into()
            }
            StepKind::Ready => format!("{subject} not ready ({})", states_of(self.cluster, &last)?),
            StepKind::Tolerated => {
                let taints = taints_of(self.cluster, &last, &self.shape.constraints.tolerations)?;
                format!("{subject} tainted {taints}")
            }
            StepKind::LargeEnough => {
                let size = format::resources(
                    &self.cluster.catalog.sparse(&self.size()).without_own_slot(),
                );
                format!("no matching node there has {size}")
            }
            _ => format!("no matching node there passes the step \"{label}\""),
        })
    }

    /// The reason, if a gang must stay within one value of a label that none of its nodes has.
    fn unlabelled(&self) -> Option<Reason> {
        let (key, suited) =
            (self.app.meta.within.as_ref()?, self.funnel.after(StepKind::Tolerated));
        let term = Requirement { key: key.clone(), test: Operator::Exists };
        self.cluster.nodes_matching(&term).is_disjoint(suited).then(|| {
            let place = self.place("or");
            let message = format!(
                "The gang must stay on one value of {key}, and no matching node{place} has that label"
            );
            Reason::new(ReasonCode::NoMatchingNode, message)
        })
    }

    /// The values of `key` that `nodes` have.
    fn values_of(&self, key: &LabelKey, nodes: &RoaringBitmap) -> Option<String> {
        let index = self.cluster.nodes.labels.key(key)?;
        let values = index.occurrences(nodes).map(|found| excerpt(found.value));
        Some(listed(values, "and")).filter(|values| !values.is_empty())
    }
}

fn matching(nodes: u64) -> String {
    if nodes == 1 { "one matching node".into() } else { count(nodes, "matching node") }
}

fn are(nodes: u64) -> &'static str {
    if nodes == 1 { "is" } else { "are" }
}
