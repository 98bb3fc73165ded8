//! Chooses the victims that make room for a task.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use roaring::MultiOps;

use super::eligibility::{EvictedUsage, PreemptionRights};
use super::victims::{Victim, VictimClass, VictimOnNode, VictimsByNode};
use crate::prelude::*;
use crate::scheduler::placement::TierRequest;
use crate::scheduler::plan::Plan;

/// The cheapest victims may use up what their queue can spare before they have freed enough room.
/// The search then retries without the first, then the first two, and so on up to this many.
const MAX_SKIPPED: usize = 8;

/// The cost of making room on a node: the costliest victim, and then the number of victims.
type PreemptionCost = (Option<Victim>, usize);

/// Nodes by the cost of preempting there, shared by requests that are alike. A stored cost is a
/// lower bound, and is worked out in full only for the node that comes first.
#[derive(Default)]
pub(super) struct CandidateNodes {
    nodes: Option<BinaryHeap<Reverse<(PreemptionCost, NodeId)>>>,
    /// For each queue max that blocks the preemptor, the victims that count against it, cheapest
    /// last.
    under_max: HashMap<BlockReason, Vec<Victim>>,
}

/// The leaves in which a preemptor may evict, and the nodes where they run or room is reserved.
pub(super) struct PreemptionScope {
    queues: RoaringBitmap,
    nodes: RoaringBitmap,
}

impl PreemptionScope {
    pub fn of(cluster: &Cluster, preemptor: &PreemptionRights) -> Self {
        let by_queue = cluster.nodes.by_queue.iter();
        let open = by_queue.filter(|&(&queue, _)| preemptor.may_preempt_in(cluster, queue));
        let (queues, nodes): (_, Vec<_>) = open.map(|(queue, nodes)| (queue.0, nodes)).unzip();
        Self { queues, nodes: nodes.union() | cluster.nodes.reserved() }
    }
}

/// The search for victims for one request.
pub(super) struct VictimSearch<'a> {
    pub request: &'a TierRequest<'a>,
    pub preemptor: &'a PreemptionRights,
    pub scope: &'a PreemptionScope,
    pub victims_by_node: &'a mut VictimsByNode,
    /// The nodes on which no preemptor could make room for a task of this size.
    pub unresolvable: &'a mut RoaringBitmap,
    /// Counts the nodes and victims examined, which sets the delay before the next preemption
    /// sweep.
    pub examined: &'a mut u64,
}

impl<'a> VictimSearch<'a> {
    /// Evicts the cheapest victims that make room for one task on one node, and gives that node.
    pub fn make_room(
        &mut self,
        candidates: &mut CandidateNodes,
        plan: &mut Plan,
    ) -> Option<NodeId> {
        let nodes = candidates.nodes.get_or_insert_with(|| {
            let nodes = (self.nodes() - &*self.unresolvable).into_iter().map(NodeId);
            nodes.filter_map(|node| Some(Reverse((self.min_cost(plan, node)?, node)))).collect()
        });
        let (excluded, mut passed) = (self.request.excluded(plan), Vec::new());
        let found = loop {
            let Some(candidate @ Reverse((stored, node))) = nodes.pop() else { break None };
            if excluded.contains(node.0) {
                passed.push(candidate);
                continue;
            }
            let Some(victims) = self.choose_victims(plan, node) else { continue };
            let cost = (victims.last().copied(), victims.len());
            nodes.push(Reverse((cost, node)));
            if cost <= stored {
                victims.into_iter().for_each(|victim| self.evict(plan, victim));
                break Some(node);
            }
        };
        nodes.extend(passed);
        found
    }

    /// Evicts the cheapest victim that counts against the max in `cause`. False if there is none.
    pub fn evict_under_max(
        &mut self,
        candidates: &mut CandidateNodes,
        plan: &mut Plan,
        cause: BlockReason,
    ) -> bool {
        let BlockReason::Max { queue, scope, resource } = cause else { return false };
        let tree = &self.request.cluster.tree;
        let victims = candidates.under_max.entry(cause).or_insert_with(|| {
            let counts = |on_node: &VictimOnNode| {
                on_node.held.get(resource) > 0
                    && (on_node.victim.class != VictimClass::Borrower
                        || scope.partition().is_none())
                    && tree.lineage(on_node.queue).any(|above| above == queue)
            };
            let victims =
                self.nodes().into_iter().flat_map(|node| self.possible_victims(plan, NodeId(node)));
            let mut all: Vec<_> = victims.filter(counts).map(|on_node| on_node.victim).collect();
            all.sort_unstable_by_key(|&victim| Reverse(victim));
            all
        });
        while let Some(victim) = victims.pop() {
            if !is_evicted(plan, victim) && self.may_evict(plan, victim, &mut Vec::new()) {
                self.evict(plan, victim);
                return true;
            }
        }
        false
    }

    fn evict(&self, plan: &mut Plan, victim: Victim) {
        victim.free(Sign::Add, self.request.cluster, plan);
        plan.victims.push(victim);
    }

    fn nodes(&self) -> RoaringBitmap {
        &self.scope.nodes & self.request.nodes
    }

    /// What `node` lacks for one more of the request's tasks.
    fn lack(&self, plan: &Plan, node: NodeId) -> Amounts {
        let mut lack = Amounts::default();
        for (resource, needed) in self.request.shape().demand.iter() {
            lack.set(resource, plan.shortfall(self.request.cluster, node, resource, needed));
        }
        lack
    }

    /// A lower bound on the cost of making room on `node`: guarantees are ignored.
    fn min_cost(&mut self, plan: &Plan, node: NodeId) -> Option<PreemptionCost> {
        let cluster = self.request.cluster;
        let (victims, lack) = (self.possible_victims(plan, node), self.lack(plan, node));
        let last = last_needed(&victims, &lack);
        // `unresolvable` is shared with other preemptors, so it must not reflect this plan's
        // placements.
        if last.is_none() && plan.taken(node).is_none() {
            let reserved = VictimOnNode::reserved(cluster, node);
            let victims_by_node = self.victims_by_node.on(cluster, node);
            if last_needed(reserved.iter().chain(&*victims_by_node), &lack).is_none() {
                self.unresolvable.insert(node.0);
            }
        }
        Some((Some(last?), 1))
    }

    /// The victims that make room on `node`, cheapest first.
    fn choose_victims(&mut self, plan: &Plan, node: NodeId) -> Option<Vec<Victim>> {
        let (lack, mut victims) = (self.lack(plan, node), self.possible_victims(plan, node));
        *self.examined += victims.len() as u64;
        victims.retain(|on_node| self.may_evict(plan, on_node.victim, &mut Vec::new()));
        victims.retain(|on_node| !self.is_affinity_target(plan, on_node.victim, node));
        for skipped in 0..=victims.len().min(MAX_SKIPPED) {
            let (mut lack, mut was_refused) = (lack.clone(), false);
            let (mut evicted, mut chosen) = (Vec::new(), Vec::new());
            for VictimOnNode { victim, held, .. } in &victims[skipped..] {
                if !lack.iter().any(|(resource, _)| held.get(resource) > 0) {
                    continue;
                }
                if self.may_evict(plan, *victim, &mut evicted) {
                    lack.apply(Sign::Remove, held);
                    chosen.push(*victim);
                } else {
                    was_refused = true;
                }
            }
            if lack.is_zero() || !was_refused {
                return lack.is_zero().then_some(chosen);
            }
        }
        None
    }

    /// Whether the preemptor's affinity needs `victim` if it is to start on `node`.
    fn is_affinity_target(&self, plan: &Plan, victim: Victim, node: NodeId) -> bool {
        self.request.shape().affinity_rules().is_some_and(|rules| !rules.affinity.is_empty()) && {
            let mut without = plan.clone();
            victim.free(Sign::Add, self.request.cluster, &mut without);
            self.request.excluded(&without).contains(node.0)
        }
    }

    /// The possible victims on `node` that the plan has not evicted yet, cheapest first.
    fn possible_victims(&mut self, plan: &Plan, node: NodeId) -> Vec<VictimOnNode> {
        let cluster = self.request.cluster;
        let victims_by_node = self.victims_by_node.on(cluster, node);
        *self.examined += 1;
        let own = self.request.app;
        let is_other = |id| cluster.apps.get(id).is_some_and(|app| !std::ptr::eq(app, own));
        let tasks = victims_by_node.iter().filter(|VictimOnNode { queue, victim, .. }| {
            self.scope.queues.contains(queue.0)
                && (*queue != own.meta.queue || is_other(victim.app()))
        });
        let victims = VictimOnNode::reserved(cluster, node).into_iter().chain(tasks.cloned());
        victims.filter(|on_node| !is_evicted(plan, on_node.victim)).collect()
    }

    /// Whether `victim` may be evicted in addition to `evicted`. If so, its usage is added to that.
    fn may_evict(&self, plan: &Plan, victim: Victim, evicted: &mut Vec<EvictedUsage<'a>>) -> bool {
        let (cluster, before) = (self.request.cluster, evicted.len());
        let Some(app) = cluster.apps.get(victim.app()) else { return false };
        let queue = app.meta.queue;
        if !cluster.tree.get(queue).preemptible {
            return false;
        }
        if self.preemptor.outranks(app) {
            return victim.exists(app);
        }
        if victim.class == VictimClass::Reservation {
            let (usages, partition) = (&plan.usages, self.request.tier.partition);
            return app.reservation.is_some()
                && self.preemptor.may_preempt_from(cluster, usages, queue, partition, evicted);
        }
        let tasks = victim.tasks(cluster).into_iter().filter_map(|id| app.tasks.get(id.number));
        evicted.extend(tasks.map(|task| EvictedUsage {
            queue,
            charge_key: cluster.charge_key(task),
            demand: &app.group(task.group).shape.demand,
        }));
        let own = evicted[before..].iter().filter(|eviction| !eviction.charge_key.borrowed);
        let mut partitions: Vec<_> = own.map(|eviction| eviction.charge_key.partition).collect();
        partitions.dedup();
        let is_allowed = evicted.len() > before
            && partitions.iter().all(|&id| {
                self.preemptor.may_preempt_from(cluster, &plan.usages, queue, id, evicted)
            });
        if !is_allowed {
            evicted.truncate(before);
        }
        is_allowed
    }
}

/// The last victim needed to make up for `lack`, taking `victims` in order.
fn last_needed<'a>(
    victims: impl IntoIterator<Item = &'a VictimOnNode>,
    lack: &Amounts,
) -> Option<Victim> {
    let mut lack = lack.clone();
    let last = victims.into_iter().find(|on_node| {
        lack.apply(Sign::Remove, &on_node.held);
        lack.is_zero()
    });
    last.map(|on_node| on_node.victim)
}

fn is_evicted(plan: &Plan, victim: Victim) -> bool {
    plan.victims.iter().any(|taken| taken.target == victim.target)
}
