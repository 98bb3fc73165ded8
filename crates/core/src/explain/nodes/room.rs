//! A task that is larger than its nodes, or than what they have free.

use std::cmp::Reverse;

use allot_model::report::StepKind;

use super::{NodeShortage, are, matching};
use crate::explain::funnel::{listed, states_of, taints_of, volume_resource};
use crate::explain::verdict::Evaluation;
use crate::explain::{holders, lasting};
use crate::prelude::*;
use crate::state::ratio::share;

impl NodeShortage<'_> {
    /// The task's demand without the resources that count volumes, which have their own steps.
    pub(super) fn size(&self) -> Amounts {
        let mut size = self.shape.demand.clone();
        for (resource, _) in self.shape.demand.iter() {
            if volume_resource(self.cluster.catalog.name(resource)).is_some() {
                size.set(resource, 0);
            }
        }
        size
    }

    pub(super) fn too_large(&self) -> Vec<Reason> {
        let (nodes, demand) = (self.funnel.after(StepKind::Tolerated), self.size());
        let sizes =
            self.cluster.nodes.by_size.iter().filter(|(_, members)| !members.is_disjoint(nodes));
        let sizes: Vec<_> = sizes.map(|(size, _)| size).collect();
        let fits = sizes.iter().filter_map(|size| scarcest(&demand, |id| size.get(id)));
        let (_, resource, largest) = fits.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let (name, needed) = (self.cluster.catalog.name(resource), demand.get(resource));
        let shown = Precision::comparing(name, &[needed, largest]);
        let (needs, place) = (self.amount_of(resource, needed, shown), self.place("or"));
        let larger = self.larger_nodes(&demand);
        let message = if sizes.iter().any(|size| size.get(resource) > largest) {
            let all = format::resources(&self.cluster.catalog.sparse(&demand).without_own_slot());
            let has = shown.named(largest);
            format!(
                "It needs {all} on one node, and the matching node{place} that comes nearest has {has}"
            )
        } else if largest > 0 {
            let has = shown.amount(largest);
            format!("It needs {needs} on one node, and no matching node{place} has more than {has}")
        } else if let Some((code, nodes, state)) = larger {
            // What keeps it off the only nodes of its kind is the cause, and not their absence.
            let (which, are) = (matching(nodes), are(nodes));
            let message = format!("It needs {needs}, and the {which} with that much {are} {state}");
            return vec![Reason::new(code, message)];
        } else {
            format!("It needs {needs}, and no matching node{place} has any")
        };
        let reason = Reason {
            resource: Some(name.clone()),
            needed: Some(needed),
            largest: Some(largest),
            short_by: Some(needed.saturating_sub(largest)),
            ..Reason::new(ReasonCode::TooLarge, message)
        };
        let larger = larger.map(|(code, nodes, state)| {
            Reason::new(code, format!("{} {} {state}", count(nodes, "larger node"), are(nodes)))
        });
        [reason].into_iter().chain(larger).collect()
    }

    /// The reason, if the task can never start because of the tasks that belong to its nodes.
    pub(super) fn lasting_load(&self, evaluation: Evaluation) -> Option<Reason> {
        let (Verdict::Never, Some((_, BlockReason::TooLarge { .. }))) =
            (evaluation.verdict, evaluation.cause)
        else {
            return None;
        };
        let (cluster, nodes, demand) =
            (self.cluster, self.funnel.before(StepKind::Room), self.size());
        let rooms = lasting::rooms_on(cluster, nodes, (self.app, self.shape));
        let fits = rooms.filter_map(|room| scarcest(&demand, |id| room.get(id)));
        let (_, resource, largest) =
            fits.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 < 1.0)?;
        let (name, needed) = (cluster.catalog.name(resource), demand.get(resource));
        let shown = Precision::comparing(name, &[needed, largest]);
        let (needs, most) = (self.amount_of(resource, needed, shown), shown.amount(largest));
        let message = format!(
            "It needs {needs}, and DaemonSets and static pods leave at most {most} on any matching node{}",
            self.place("or")
        );
        Some(Reason {
            resource: Some(name.clone()),
            needed: Some(needed),
            largest: Some(largest),
            short_by: Some(needed.saturating_sub(largest)),
            ..Reason::new(ReasonCode::TooLarge, message)
        })
    }

    /// How many matching nodes are large enough, and what keeps the task off them.
    fn larger_nodes(&self, demand: &Amounts) -> Option<(ReasonCode, u64, String)> {
        let large = self.cluster.nodes.at_least(demand);
        let ready = self.funnel.after(StepKind::Ready) & &large;
        if let Some(taints) = taints_of(self.cluster, &ready, &self.shape.constraints.tolerations) {
            let state = format!("tainted {taints}, which it does not tolerate");
            return Some((ReasonCode::UntoleratedTaint, ready.len(), state));
        }
        let others = self.funnel.before(StepKind::Ready) & large;
        let state = format!("not ready ({})", states_of(self.cluster, &others)?);
        Some((ReasonCode::NodesNotReady, others.len(), state))
    }

    /// Why none of `nodes`, which are large enough, has room. `subject` names them.
    pub(super) fn no_room(&self, nodes: &RoaringBitmap, subject: &str) -> Reason {
        let (cluster, demand) = (self.cluster, self.size());
        let mut free = Amounts::default();
        cluster.nodes.visit(nodes, |sign, sums| free.apply(sign, &sums.totals.free));
        let short_on = |(resource, needed)| {
            let short = nodes.iter().filter(|&node| room(cluster, NodeId(node), resource) < needed);
            (resource, short.count() as u64)
        };
        let mut shortages: Vec<_> =
            demand.iter().map(short_on).filter(|entry| entry.1 > 0).collect();
        // Among resources that are short everywhere, a device is what its owner came for.
        shortages.sort_by_key(|&(id, nodes)| {
            Reverse((
                nodes,
                cluster.catalog.name(id).is_accelerator(),
                free.get(id) < demand.get(id),
            ))
        });
        let (resource, largest) = match shortages.first() {
            Some(&(resource, short)) if short == nodes.len() => {
                let each = nodes.iter().map(|node| room(cluster, NodeId(node), resource));
                (resource, each.max().unwrap_or(0))
            }
            _ => closest_fit(cluster, nodes, &demand).unwrap_or_default().1,
        };
        let (name, needed, left) =
            (cluster.catalog.name(resource), demand.get(resource), free.get(resource));
        let have = if nodes.len() == 1 { "has" } else { "have" };
        let shown = Precision::comparing(name, &[needed, largest, left]);
        let (needs, most) = (shown.amount(needed), shown.amount(largest));
        let total = match left {
            0 => format!("no {}", resource_noun(name)),
            _ => self.amount_of(resource, left, shown),
        };
        let (code, spread) = if left < needed {
            (ReasonCode::NoRoom, String::new())
        } else if shortages.contains(&(resource, nodes.len())) {
            (ReasonCode::Fragmentation, format!(" in all, but at most {most} on any one"))
        } else {
            let nearest =
                format!(" in all, but {most} on the one that comes nearest to fitting it");
            (ReasonCode::Fragmentation, nearest)
        };
        shortages.retain(|&(other, _)| self.is_pod && other != resource);
        let others = shortages.iter().map(|&(other, short)| {
            let usual = Precision::comparing(cluster.catalog.name(other), &[]);
            let needs = self.amount_of(other, demand.get(other), usual);
            if nodes.len() == 1 { needs } else { format!("{needs} on {}", count(short, "node")) }
        });
        let others = match shortages.is_empty() {
            true => String::new(),
            false => format!(" (also short: {})", listed(others, "and")),
        };
        // The trial has released the application's own reservation, which other figures leave out.
        let is_holder = self.app.meta.observed().is_some_and(|seen| !seen.reservations.is_empty());
        let is_released = is_holder && self.app.reserved().is_empty();
        let own = if is_released && left > 0 { " or reserved for it" } else { "" };
        let message =
            format!("{subject} {have} {total} free{own}{spread}, and it needs {needs}{others}");
        Reason {
            resource: Some(name.clone()),
            needed: Some(needed),
            left: Some(left),
            largest: Some(largest),
            short_by: Some(needed.saturating_sub(largest)),
            holders: holders::of_nodes(cluster, nodes, resource),
            ..Reason::new(code, message)
        }
    }

    /// Why no node with room has a volume to spare, at the funnel's step `index`.
    pub(super) fn no_volumes(&self, index: usize) -> Reason {
        let (kind, catalog) = (self.funnel.steps[index].kind, &self.cluster.catalog);
        let nodes = &self.funnel.sets[index - 1];
        let most = |id| nodes.iter().map(|node| room(self.cluster, NodeId(node), id)).max();
        let short = self.shape.demand.iter().find_map(|(id, needed)| {
            let (own_kind, subject) = volume_resource(catalog.name(id))?;
            let most = most(id).unwrap_or(0);
            (own_kind == kind && most < needed).then_some((id, subject, needed, most))
        });
        let (resource, subject, needed, most) = short.unwrap_or_default();
        let (which, needs) = (matching(nodes.len()), count(needed as u64, "volume"));
        let left = if most == 0 { "none".into() } else { format!("at most {}", integer(most)) };
        let message = match kind {
            StepKind::AttachLimit => format!(
                "It must attach {needs} of {subject}, and the attach limit leaves {left} on the {which} with room for it"
            ),
            _ => format!(
                "It needs {needs} of the local class {subject}, with {left} unbound on the {which} with room for it"
            ),
        };
        Reason {
            resource: Some(catalog.name(resource).clone()),
            needed: Some(needed),
            largest: Some(most),
            short_by: Some(needed.saturating_sub(most)),
            ..Reason::new(super::code(kind), message)
        }
    }

    /// The reason, if some nodes have room and only a taint keeps the task off them.
    pub(super) fn tainted_room(&self) -> Option<Reason> {
        let mut tainted =
            self.funnel.after(StepKind::Ready) - self.funnel.after(StepKind::Tolerated);
        for requirement in &self.shape.constraints.required {
            tainted &= self.cluster.nodes.matching_any(&requirement.any_of);
        }
        tainted -= self.funnel.exclusions.nodes();
        let with_room = self.cluster.nodes_with_room(&tainted, &self.shape.demand).collect();
        let taints = taints_of(self.cluster, &with_room, &self.shape.constraints.tolerations)?;
        let nodes = count(with_room.len(), "other node");
        let are = if with_room.len() == 1 { "has room but is" } else { "have room but are" };
        let message = format!("{nodes} {are} tainted {taints}, which it does not tolerate");
        Some(Reason::new(ReasonCode::UntoleratedTaint, message))
    }

    /// `4 CPU`, or for a pod `8 GiB of memory`, the word that its manifest has.
    fn amount_of(&self, resource: ResourceId, amount: Amount, shown: Precision) -> String {
        let name = self.cluster.catalog.name(resource);
        if self.is_pod && *name == ResourceName::pods() {
            return count(amount as u64, "pod slot");
        }
        let is_unnamed = self.is_pod && amount > 0 && *name == ResourceName::memory();
        shown.named(amount) + if is_unnamed { " of memory" } else { "" }
    }
}

fn room(cluster: &Cluster, node: NodeId, resource: ResourceId) -> Amount {
    cluster.nodes.utilization.free(node, resource)
}

/// The node whose free room comes nearest to `demand`, with its scarcest resource and how much of
/// that it has free.
pub(in crate::explain) fn closest_fit(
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
