//! What the nodes lack: the step at which the funnel runs dry, or seats for a whole gang.

use allot_model::Amount;
use allot_model::format::{self, count, integer, named_amount};
use allot_model::report::{FunnelStep, Reason, ReasonCode, StepKind, Verdict};
use roaring::RoaringBitmap;

use super::funnel::{Funnel, funnel, listed};
use super::holders;
use super::judge::{Ruling, fill_emptied};
use crate::Cluster;
use crate::apps::App;
use crate::ids::{GroupId, NodeId, PartitionId, ResourceId};
use crate::schedule::{Atlas, Blocked, Call, Draft, Reach, Search, Work};
use crate::share::share;
use crate::vector::Vector;

/// `open` is the partitions on which no limit stops the work. If there are any, room elsewhere
/// would not help it, and is left out.
pub(super) fn reasons(
    cluster: &Cluster,
    app: &App,
    id: GroupId,
    open: &[PartitionId],
    ruling: Ruling,
) -> Vec<Reason> {
    let group = app.group(id);
    let whole = funnel(cluster, app, id);
    let narrowed = (!open.is_empty() && !whole.after(StepKind::Room).is_empty() && !app.head.gang)
        .then(|| Funnel::new(cluster, &group.shape, open, &[]));
    let funnel = narrowed.as_ref().unwrap_or(&whole);
    let partitions = if narrowed.is_some() { open } else { &group.partitions };
    let scene = Scene { cluster, demand: &group.shape.demand, funnel, partitions };
    let is_roomless =
        funnel.dead_end().is_none_or(|index| funnel.steps[index].kind == StepKind::Room);
    let mut reasons = Vec::new();
    if app.head.gang && app.pending > 1 && is_roomless {
        reasons.extend(gang(cluster, app, id, ruling));
    }
    reasons.extend(funnel.dead_end().map(|index| scene.dead_end(index)));
    if is_roomless && !reasons.is_empty() {
        reasons.extend(scene.tainted_room());
    }
    let partition = match partitions {
        [only] => Some(cluster.partitions.get(*only).name.clone()),
        _ => None,
    };
    reasons.into_iter().map(|reason| Reason { partition: partition.clone(), ..reason }).collect()
}

/// The reason that it is when a step leaves no node.
pub(super) fn code(kind: StepKind) -> ReasonCode {
    match kind {
        StepKind::All | StepKind::Partition => ReasonCode::EmptyPartition,
        StepKind::Selector | StepKind::Affinity => ReasonCode::NoMatchingNode,
        StepKind::Ready => ReasonCode::NodesNotReady,
        StepKind::Tolerated => ReasonCode::UntoleratedTaint,
        StepKind::LargeEnough => ReasonCode::TooLarge,
        StepKind::Room => ReasonCode::NoRoom,
    }
}

struct Scene<'a> {
    cluster: &'a Cluster,
    demand: &'a Vector,
    funnel: &'a Funnel<'a>,
    partitions: &'a [PartitionId],
}

impl Scene<'_> {
    fn dead_end(&self, index: usize) -> Reason {
        let FunnelStep { kind, label, removed, note, .. } = &self.funnel.steps[index];
        let names =
            listed(self.partitions.iter().map(|&id| &self.cluster.partitions.get(id).name), "or");
        let note = note.as_ref().map(|note| format!("; {note}")).unwrap_or_default();
        let (nodes, are) =
            (count(*removed, "matching node"), if *removed == 1 { "is" } else { "are" });
        let message = match kind {
            StepKind::All | StepKind::Partition if self.partitions.is_empty() => {
                "No partition that its queue may use suits it".into()
            }
            StepKind::All | StepKind::Partition => format!("Partition {names} has no nodes"),
            StepKind::Selector | StepKind::Affinity => {
                let term = label.trim_start_matches("Matching ");
                let earlier = self.funnel.steps[2..index].iter().any(|step| step.removed > 0);
                let also = if earlier { " as well as the terms before it" } else { "" };
                format!("No node in {names} matches {term}{also}{note}")
            }
            StepKind::Ready => format!("No matching node in {names} is ready{note}"),
            StepKind::Tolerated => {
                format!(
                    "The {nodes} {are} {}, which it does not tolerate",
                    note.trim_start_matches("; ")
                )
            }
            StepKind::LargeEnough => return self.too_large(),
            StepKind::Room => return self.no_room(&names),
        };
        Reason::new(code(*kind), message)
    }

    fn too_large(&self) -> Reason {
        let nodes = self.funnel.after(StepKind::Tolerated);
        let sizes =
            self.cluster.nodes.by_size.iter().filter(|(_, members)| !members.is_disjoint(nodes));
        let (resource, largest) =
            nearest_fit(self.demand, sizes.map(|(size, _)| |id| size.get(id))).unwrap_or_default();
        let (name, needed) = (self.cluster.catalog.name(resource), self.demand.get(resource));
        let has = match largest {
            0 => "none that otherwise suits it has any".into(),
            _ => format!("the node that comes nearest has {}", format::amount(name, largest)),
        };
        let message = format!(
            "No node is large enough: it needs {} on one, and {has}",
            named_amount(name, needed)
        );
        Reason {
            resource: Some(name.clone()),
            needed: Some(needed),
            largest: Some(largest),
            short_by: Some(needed.saturating_sub(largest)),
            ..Reason::new(ReasonCode::TooLarge, message)
        }
    }

    fn no_room(&self, names: &str) -> Reason {
        let (cluster, nodes) = (self.cluster, self.funnel.after(StepKind::LargeEnough));
        let suited = self.funnel.after(StepKind::Tolerated);
        let mut free = Vector::default();
        cluster.nodes.visit(suited, |sign, block| free.apply(sign, &block.totals.free));
        let lacking = self
            .demand
            .iter()
            .find(|&(resource, needed)| free.get(resource) < needed)
            .map(|it| it.0);
        let (resource, largest) = match lacking {
            Some(resource) => (
                resource,
                nodes.iter().map(|node| room(cluster, NodeId(node), resource)).max().unwrap_or(0),
            ),
            None => roomiest(cluster, nodes, self.demand)
                .map(|(_, nearest)| nearest)
                .unwrap_or_default(),
        };
        let (name, needed, left) =
            (cluster.catalog.name(resource), self.demand.get(resource), free.get(resource));
        let (subject, have) = match suited.len() {
            1 => (format!("The one node in {names} that suits it"), "has"),
            many => (format!("The {} nodes in {names} that suit it", integer(many.into())), "have"),
        };
        let (total, needs) = (named_amount(name, left), format::amount(name, needed));
        let (code, message) = match lacking {
            Some(_) => {
                (ReasonCode::NoRoom, format!("{subject} {have} {total} free, and it needs {needs}"))
            }
            None => {
                let largest = format::amount(name, largest);
                let message = format!(
                    "{subject} {have} {total} free in all, but the largest task that fits on one is {largest}, and it needs {needs}"
                );
                (ReasonCode::Fragmentation, message)
            }
        };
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

    /// Nodes that have room, and from which only a taint keeps the task.
    fn tainted_room(&self) -> Option<Reason> {
        let tainted = self.funnel.after(StepKind::Ready) - self.funnel.after(StepKind::Tolerated);
        let roomy = tainted
            .iter()
            .filter(|&node| self.cluster.nodes.readings.has_room(NodeId(node), self.demand))
            .count();
        let note = self
            .funnel
            .steps
            .iter()
            .find(|step| step.kind == StepKind::Tolerated)?
            .note
            .as_ref()?;
        let (nodes, are) = (
            count(roomy as u64, "matching node"),
            if roomy == 1 { "has room but is" } else { "have room but are" },
        );
        (roomy > 0).then(|| {
            Reason::new(
                ReasonCode::UntoleratedTaint,
                format!("{nodes} {are} {note}, which it does not tolerate"),
            )
        })
    }
}

fn room(cluster: &Cluster, node: NodeId, resource: ResourceId) -> Amount {
    cluster.nodes.readings.of(node, resource).map_or(0, |reading| reading.free)
}

/// The node whose free room comes nearest to `demand`, with its scarcest resource and how much of
/// that it has free.
pub(super) fn roomiest(
    cluster: &Cluster,
    nodes: &RoaringBitmap,
    demand: &Vector,
) -> Option<(NodeId, (ResourceId, Amount))> {
    let scored = nodes
        .iter()
        .map(NodeId)
        .filter_map(|node| Some((node, scarcest(demand, |id| room(cluster, node, id))?)));
    let best = scored.max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0));
    best.map(|(node, (_, resource, amount))| (node, (resource, amount)))
}

/// Of the offer that comes nearest to `demand`, its scarcest resource and how much it has of that.
fn nearest_fit<F: Fn(ResourceId) -> Amount>(
    demand: &Vector,
    offers: impl Iterator<Item = F>,
) -> Option<(ResourceId, Amount)> {
    let best =
        offers.filter_map(|offer| scarcest(demand, offer)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, resource, amount)| (resource, amount))
}

fn scarcest(
    demand: &Vector,
    offer: impl Fn(ResourceId) -> Amount,
) -> Option<(f64, ResourceId, Amount)> {
    let parts = demand
        .iter()
        .map(|(resource, needed)| (share(offer(resource), needed), resource, offer(resource)));
    parts.min_by(|a, b| a.0.total_cmp(&b.0))
}

/// How many of a gang's members the nodes could seat, limits aside, if that is not all.
fn gang(cluster: &Cluster, app: &App, group: GroupId, ruling: Ruling) -> Option<Reason> {
    let is_hopeless = ruling.verdict == Verdict::Never
        && matches!(ruling.cause, Some((_, Blocked::NoRoom { .. })));
    let mut search = Search::default();
    let seated = most_seated(cluster, app, group, &mut |draft, call| {
        if is_hopeless {
            return fill_emptied(&mut search, draft, call, |_| Ok(()));
        }
        let mut finder = call.finder(draft);
        (0..call.count).try_for_each(|_| {
            let node = finder.next(call, &mut search, draft, |_| true).ok_or(call.no_room())?;
            call.seat(draft, node);
            Ok(())
        })
    })?;
    let within =
        app.head.within.as_ref().map(|key| format!(" on one value of {key}")).unwrap_or_default();
    let (room, members) =
        (if is_hopeless { "would fit" } else { "have room" }, integer(app.pending.into()));
    let some = if seated == 0 { "None".into() } else { format!("Only {}", integer(seated.into())) };
    Some(Reason {
        needed: Some(app.pending.into()),
        left: Some(seated.into()),
        short_by: Some(app.pending.saturating_sub(seated).into()),
        ..Reason::new(
            ReasonCode::GangShort,
            format!("{some} of the gang's {members} tasks {room}{within}, and they start together"),
        )
    })
}

/// The most members of a gang that `fill` seats in any one attempt; `None` if it seats them all.
pub(super) fn most_seated(
    cluster: &Cluster,
    app: &App,
    group: GroupId,
    fill: &mut dyn FnMut(&mut Draft, &Call<'_>) -> Result<(), Blocked>,
) -> Option<u64> {
    let (mut base, mut most) = (Draft::hopeful(cluster), 0);
    if let Some(id) = cluster.apps.id(&app.head.id) {
        base.free_reservation(crate::vector::Sign::Add, cluster, id);
    }
    let work = Work::next(cluster, &mut Atlas::default(), app, group, Reach::Whole);
    let outcome = work.arrange(&base, &mut |draft, call| {
        let outcome = fill(draft, call);
        most = most.max(draft.seats.len() as u64);
        outcome
    });
    outcome.is_err().then_some(most)
}
