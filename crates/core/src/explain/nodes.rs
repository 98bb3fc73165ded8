//! Reasons that concern nodes: the funnel step that leaves none, or a gang that does not fit.

use allot_model::report::{FunnelStep, StepKind};
use allot_model::selector::{Operator, Requirement};

use super::funnel::{Funnel, funnel, listed};
use super::holders;
use super::verdict::{Evaluation, fill_emptied};
use crate::prelude::*;
use crate::scheduler::{FeasibilityCache, NodeSearch, Placer, Plan, TierRequest, TierScope};
use crate::state::ratio::share;

/// `open` lists the partitions on which no limit blocks the work. If there are any, free room
/// elsewhere would not help, and is ignored.
pub(super) fn reasons(
    cluster: &Cluster,
    app: &App,
    id: GroupId,
    open: &[PartitionId],
    evaluation: Evaluation,
) -> Vec<Reason> {
    let group = app.group(id);
    let whole = funnel(cluster, app, id);
    let narrowed = (!open.is_empty() && !whole.after(StepKind::Room).is_empty() && !app.meta.gang)
        .then(|| {
            let demand = cluster.catalog.sparse(&group.shape.demand);
            Funnel::new(cluster, (&group.shape, demand), open, &[])
        });
    let funnel = narrowed.as_ref().unwrap_or(&whole);
    let partitions = if narrowed.is_some() { open } else { &group.partitions };
    let lenders = cluster.lenders(app.meta.queue, &group.shape);
    // If any node suits the task, name only the partitions that have such nodes.
    let suited = funnel.after(StepKind::Tolerated);
    let is_home = |id: &&PartitionId| cluster.has_any_in(**id, suited);
    let named = match suited.is_empty() {
        true => partitions.to_vec(),
        false => partitions.iter().chain(&lenders).filter(is_home).copied().collect(),
    };
    let shortage = NodeShortage { cluster, demand: &group.shape.demand, funnel, partitions: named };
    let is_roomless =
        funnel.dead_end().is_none_or(|index| funnel.steps[index].kind == StepKind::Room);
    let mut reasons = Vec::new();
    if app.meta.gang && is_roomless {
        reasons.extend(shortage.unlabelled(app).or_else(|| gang(cluster, app, id, evaluation)));
    }
    reasons.extend(funnel.dead_end().map(|index| shortage.dead_end(index)));
    if is_roomless && !reasons.is_empty() {
        reasons.extend(shortage.tainted_room());
    }
    let partition = match partitions {
        [only] => Some(cluster.partition_name(*only)),
        _ => None,
    };
    reasons.into_iter().map(|reason| Reason { partition: partition.clone(), ..reason }).collect()
}

/// Whether the cause would go away as other work ended.
pub(super) fn is_temporary(code: ReasonCode) -> bool {
    matches!(
        code,
        ReasonCode::NoRoom
            | ReasonCode::Fragmentation
            | ReasonCode::GangShort
            | ReasonCode::PortTaken
            | ReasonCode::TaskAffinity
            | ReasonCode::TaskAntiAffinity
            | ReasonCode::Spread
    )
}

/// The reason code for a funnel step that leaves no node.
pub(super) fn code(kind: StepKind) -> ReasonCode {
    match kind {
        StepKind::All | StepKind::Partition => ReasonCode::EmptyPartition,
        StepKind::Selector | StepKind::Affinity => ReasonCode::NoMatchingNode,
        StepKind::Ready => ReasonCode::NodesNotReady,
        StepKind::Tolerated => ReasonCode::UntoleratedTaint,
        StepKind::LargeEnough => ReasonCode::TooLarge,
        StepKind::Room => ReasonCode::NoRoom,
        StepKind::Ports => ReasonCode::PortTaken,
        StepKind::TaskAffinity => ReasonCode::TaskAffinity,
        StepKind::TaskAntiAffinity => ReasonCode::TaskAntiAffinity,
        StepKind::Spread => ReasonCode::Spread,
    }
}

struct NodeShortage<'a> {
    cluster: &'a Cluster,
    demand: &'a Amounts,
    funnel: &'a Funnel<'a>,
    partitions: Vec<PartitionId>,
}

impl NodeShortage<'_> {
    fn names(&self, conjunction: &str) -> String {
        listed(self.partitions.iter().map(|&id| &self.cluster.partitions.get(id).name), conjunction)
    }

    fn dead_end(&self, index: usize) -> Reason {
        let FunnelStep { kind, label, removed, note, .. } = &self.funnel.steps[index];
        let names = self.names("or");
        let note = note.as_ref().map(|note| format!("; {note}")).unwrap_or_default();
        let (nodes, are) = (matching(*removed), if *removed == 1 { "is" } else { "are" });
        let message = match kind {
            StepKind::All | StepKind::Partition if self.partitions.is_empty() => {
                "No partition that its queue may use suits it".into()
            }
            StepKind::All | StepKind::Partition if self.partitions.len() == 1 => {
                format!("Partition {names} has no nodes")
            }
            StepKind::All | StepKind::Partition => format!("No node is in {names}"),
            StepKind::Selector | StepKind::Affinity => {
                let term = label.trim_start_matches("Matching ");
                let earlier = self.funnel.steps[2..index].iter().any(|step| step.removed > 0);
                let also = if earlier { " as well as the terms before it" } else { "" };
                format!("No node in {names} matches {term}{also}{note}")
            }
            StepKind::Ready => format!("No matching node in {names} is ready{note}"),
            StepKind::Tolerated => {
                let (names, tainted) = (self.names("and"), note.trim_start_matches("; "));
                format!("The {nodes} in {names} {are} {tainted}, which it does not tolerate")
            }
            StepKind::Ports
            | StepKind::TaskAffinity
            | StepKind::TaskAntiAffinity
            | StepKind::Spread => {
                let asked = label.trim_start_matches("Each ");
                format!("No matching node in {names} with room for it {asked}")
            }
            StepKind::LargeEnough => return self.too_large(),
            StepKind::Room => return self.no_room(),
        };
        Reason::new(code(*kind), message)
    }

    fn too_large(&self) -> Reason {
        let nodes = self.funnel.after(StepKind::Tolerated);
        let sizes =
            self.cluster.nodes.by_size.iter().filter(|(_, members)| !members.is_disjoint(nodes));
        let sizes: Vec<_> = sizes.map(|(size, _)| size).collect();
        let fits = sizes.iter().filter_map(|size| scarcest(self.demand, |id| size.get(id)));
        let (_, resource, largest) = fits.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let (name, needed) = (self.cluster.catalog.name(resource), self.demand.get(resource));
        let (needs, names) = (named_amount(name, needed), self.names("or"));
        let message = if sizes.iter().any(|size| size.get(resource) > largest) {
            let all = format::resources(&self.cluster.catalog.sparse(self.demand));
            let has = named_amount(name, largest);
            format!(
                "It needs {all} on one node, and the matching node in {names} that comes nearest has {has}"
            )
        } else if largest == 0 {
            format!("It needs {needs}, and no matching node in {names} has any")
        } else {
            let has = format::amount(name, largest);
            format!(
                "It needs {needs} on one node, and no matching node in {names} has more than {has}"
            )
        };
        Reason {
            resource: Some(name.clone()),
            needed: Some(needed),
            largest: Some(largest),
            short_by: Some(needed.saturating_sub(largest)),
            ..Reason::new(ReasonCode::TooLarge, message)
        }
    }

    fn no_room(&self) -> Reason {
        let (cluster, nodes) = (self.cluster, self.funnel.after(StepKind::LargeEnough));
        let suited = self.funnel.after(StepKind::Tolerated);
        let mut free = Amounts::default();
        cluster.nodes.visit(suited, |sign, sums| free.apply(sign, &sums.totals.free));
        let lacking = self.demand.iter().find(|&(resource, needed)| free.get(resource) < needed);
        let most_free = |id| nodes.iter().map(|node| room(cluster, NodeId(node), id)).max();
        let (resource, largest) = match lacking {
            Some((resource, _)) => (resource, most_free(resource).unwrap_or(0)),
            None => closest_fit(cluster, nodes, self.demand).unwrap_or_default().1,
        };
        let (name, needed, left) =
            (cluster.catalog.name(resource), self.demand.get(resource), free.get(resource));
        let have = if suited.len() == 1 { "has" } else { "have" };
        let subject = format!("The {} in {} {have}", matching(suited.len()), self.names("and"));
        let (needs, most) = (format::amount(name, needed), format::amount(name, largest));
        let total = match left {
            0 => format!("no {}", format::resource_noun(name)),
            _ => named_amount(name, left),
        };
        let is_most = || suited.iter().all(|node| room(cluster, NodeId(node), resource) <= largest);
        let spread = match lacking {
            Some(_) => String::new(),
            None if is_most() => format!(" in all, but at most {most} on any one"),
            None => format!(" in all, but {most} on the one that comes nearest to fitting it"),
        };
        let code = if lacking.is_some() { ReasonCode::NoRoom } else { ReasonCode::Fragmentation };
        let message = format!("{subject} {total} free{spread}, and it needs {needs}");
        Reason {
            resource: Some(name.clone()),
            needed: Some(needed),
            left: Some(left),
            largest: Some(largest),
            short_by: Some(needed.saturating_sub(largest)),
            holders: holders::of_nodes(cluster, suited, resource),
            ..Reason::new(code, message)
        }
    }

    /// The reason, if a gang must stay within one value of a label that none of its nodes has.
    fn unlabelled(&self, app: &App) -> Option<Reason> {
        let (key, suited) = (app.meta.within.as_ref()?, self.funnel.after(StepKind::Tolerated));
        let term = Requirement { key: key.clone(), test: Operator::Exists };
        self.cluster.nodes_matching(&term).is_disjoint(suited).then(|| {
            let names = self.names("or");
            let message = format!(
                "The gang must stay on one value of {key}, and no matching node in {names} has that label"
            );
            Reason::new(ReasonCode::NoMatchingNode, message)
        })
    }

    /// The reason, if some nodes have room and only a taint keeps the task off them.
    fn tainted_room(&self) -> Option<Reason> {
        let tainted = self.funnel.after(StepKind::Ready) - self.funnel.after(StepKind::Tolerated);
        let with_room = self.cluster.nodes_with_room(&tainted, self.demand).count();
        let step = self.funnel.steps.iter().find(|step| step.kind == StepKind::Tolerated)?;
        let note = step.note.as_ref()?;
        let nodes = count(with_room as u64, "other node");
        let are = if with_room == 1 { "has room but is" } else { "have room but are" };
        let message = format!("{nodes} {are} {note}, which it does not tolerate");
        (with_room > 0).then(|| Reason::new(ReasonCode::UntoleratedTaint, message))
    }
}

fn matching(nodes: u64) -> String {
    if nodes == 1 { "one matching node".into() } else { count(nodes, "matching node") }
}

fn room(cluster: &Cluster, node: NodeId, resource: ResourceId) -> Amount {
    cluster.nodes.utilization.free(node, resource)
}

/// The node whose free room comes nearest to `demand`, with its scarcest resource and how much of
/// that it has free.
pub(super) fn closest_fit(
    cluster: &Cluster,
    nodes: &RoaringBitmap,
    demand: &Amounts,
) -> Option<(NodeId, (ResourceId, Amount))> {
    let score = |node| Some((node, scarcest(demand, |id| room(cluster, node, id))?));
    let scored = nodes.iter().map(NodeId).filter_map(score);
    let best = scored.max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0));
    best.map(|(node, (_, resource, amount))| (node, (resource, amount)))
}

/// The resource of which `offer` covers the least of `demand`: the share covered, the resource, and
/// the amount offered.
fn scarcest(
    demand: &Amounts,
    offer: impl Fn(ResourceId) -> Amount,
) -> Option<(f64, ResourceId, Amount)> {
    let parts = demand.iter().map(|(id, needed)| (share(offer(id), needed), id, offer(id)));
    parts.min_by(|a, b| a.0.total_cmp(&b.0))
}

/// The reason, if the nodes cannot hold a whole gang even when queue limits are ignored.
fn gang(cluster: &Cluster, app: &App, group: GroupId, evaluation: Evaluation) -> Option<Reason> {
    if app.pending < 2 {
        return None;
    }
    let is_hopeless = evaluation.verdict == Verdict::Never;
    let mut search = NodeSearch::default();
    let placed = max_placed(cluster, app, group, &mut |plan, request| {
        if is_hopeless {
            return fill_emptied(&mut search, plan, request, |_| Ok(()));
        }
        let mut finder = request.finder(plan);
        (0..request.count).try_for_each(|_| {
            let node =
                finder.next(request, &mut search, plan, |_| true).ok_or(request.no_room())?;
            request.place(plan, node);
            Ok(())
        })
    })?;
    let within =
        app.meta.within.as_ref().map(|key| format!(" on one value of {key}")).unwrap_or_default();
    let has = if placed > 1 { "have room" } else { "has room" };
    let room = if is_hopeless { "would fit" } else { has };
    let members = integer(app.pending.into());
    let some = if placed == 0 { "None".into() } else { format!("Only {}", integer(placed.into())) };
    let message = format!(
        "{some} of the gang's {members} tasks {room}{within}, and they must start together"
    );
    Some(Reason {
        needed: Some(app.pending.into()),
        left: Some(placed.into()),
        short_by: Some(app.pending.saturating_sub(placed).into()),
        ..Reason::new(ReasonCode::GangShort, message)
    })
}

/// The most members of a gang that `fill` places in any one attempt; `None` if it places them all.
pub(super) fn max_placed(
    cluster: &Cluster,
    app: &App,
    group: GroupId,
    fill: &mut dyn FnMut(&mut Plan, &TierRequest<'_>) -> Result<(), BlockReason>,
) -> Option<u64> {
    let (base, mut most) = (Plan::ignoring_unmodelled(cluster), 0);
    let placer = Placer::new(cluster, &mut FeasibilityCache::default(), app, group, TierScope::Own);
    let outcome = placer.plan_all(&base, &mut |plan, request| {
        let outcome = fill(plan, request);
        most = most.max(plan.placements.len() as u64);
        outcome
    });
    outcome.is_err().then_some(most)
}
