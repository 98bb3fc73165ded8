//! Chooses the victims that make room for a task.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use roaring::{MultiOps, RoaringBitmap};

use super::eligibility::{EvictedUsage, Preemptor};
use super::victims::{Victim, VictimClass, VictimOnNode, VictimsByNode};
use crate::scheduler::placement::TierRequest;
use crate::scheduler::plan::Plan;
use crate::state::blocked::Blocked;
use crate::state::ids::NodeId;
use crate::state::resources::{Amounts, Sign};

/// When cheap victims use up what a queue can spare before there is room, so many of them are
/// passed over, one more each try.
const MAX_PASSED_OVER: usize = 8;

/// The costliest victim that room on a node needs, and then how many victims it needs.
type PreemptionCost = (Option<Victim>, usize);

/// Nodes by the cost of preempting there, shared by requests that are alike. A stored cost is a
/// lower bound, and is worked out in full only for the node that comes first.
#[derive(Default)]
pub(super) struct CandidateNodes {
    nodes: Option<BinaryHeap<Reverse<(PreemptionCost, NodeId)>>>,
    /// For each max that is in the way, those who count against it, the cheapest last.
    under_max: HashMap<Blocked, Vec<Victim>>,
}

/// The leaves in which a preemptor may evict, and the nodes where they run or room is reserved.
pub(super) struct PreemptionScope {
    queues: RoaringBitmap,
    nodes: RoaringBitmap,
}

impl PreemptionScope {
    pub fn of(cluster: &crate::Cluster, preemptor: &Preemptor) -> Self {
        let open = cluster
            .nodes
            .by_queue
            .iter()
            .filter(|&(&queue, _)| preemptor.may_preempt_in(cluster, queue));
        let (queues, nodes): (_, Vec<_>) = open.map(|(queue, nodes)| (queue.0, nodes)).unzip();
        Self { queues, nodes: nodes.union() | cluster.nodes.reserved() }
    }
}

/// The search for victims for one request.
pub(super) struct VictimSearch<'a> {
    pub request: &'a TierRequest<'a>,
    pub preemptor: &'a Preemptor,
    pub scope: &'a PreemptionScope,
    pub victims_by_node: &'a mut VictimsByNode,
    /// The nodes on which no preemptor could make room for a task of this size.
    pub unresolvable: &'a mut RoaringBitmap,
    /// How many times a node has been looked at.
    pub effort: &'a mut u64,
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
            let Some(victims) = self.clear(plan, node) else { continue };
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

    /// Evicts the cheapest victim that counts against the max in `blocked`. False if there is none.
    pub fn evict_under_max(
        &mut self,
        candidates: &mut CandidateNodes,
        plan: &mut Plan,
        blocked: Blocked,
    ) -> bool {
        let Blocked::Max { queue, scope, resource } = blocked else { return false };
        let tree = &self.request.cluster.tree;
        let victims = candidates.under_max.entry(blocked).or_insert_with(|| {
            let counts = |on_node: &VictimOnNode| {
                on_node.held.get(resource) > 0
                    && (on_node.victim.class != VictimClass::Borrower
                        || scope.partition().is_none())
                    && tree.lineage(on_node.queue).any(|above| above == queue)
            };
            let on_nodes = self.nodes().into_iter().flat_map(|node| self.on(plan, NodeId(node)));
            let mut all: Vec<_> = on_nodes.filter(counts).map(|on_node| on_node.victim).collect();
            all.sort_unstable_by_key(|&victim| Reverse(victim));
            all
        });
        while let Some(victim) = victims.pop() {
            if !is_taken(plan, victim) && self.may_evict(plan, victim, &mut Vec::new()) {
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

    fn lack(&self, plan: &Plan, node: NodeId) -> Amounts {
        let mut lack = Amounts::default();
        for (resource, needed) in self.request.shape().demand.iter() {
            lack.set(resource, plan.lack(self.request.cluster, node, resource, needed));
        }
        lack
    }

    /// The price of room on `node` if guarantees were no obstacle.
    fn min_cost(&mut self, plan: &Plan, node: NodeId) -> Option<PreemptionCost> {
        let (cluster, on_nodes, lack) =
            (self.request.cluster, self.on(plan, node), self.lack(plan, node));
        let last = last_needed(&on_nodes, &lack);
        // Its own placements are in no other preemptor's way.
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
    fn clear(&mut self, plan: &Plan, node: NodeId) -> Option<Vec<Victim>> {
        let (lack, mut on_nodes) = (self.lack(plan, node), self.on(plan, node));
        *self.effort += on_nodes.len() as u64;
        on_nodes.retain(|on_node| self.may_evict(plan, on_node.victim, &mut Vec::new()));
        on_nodes.retain(|on_node| !self.is_affinity_target(plan, on_node.victim, node));
        for passed_over in 0..=on_nodes.len().min(MAX_PASSED_OVER) {
            let (mut lack, mut evicted, mut chosen, mut was_refused) =
                (lack.clone(), Vec::new(), Vec::new(), false);
            for VictimOnNode { victim, held, .. } in &on_nodes[passed_over..] {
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

    /// What the preemptor might take on `node`, cheapest first.
    fn on(&mut self, plan: &Plan, node: NodeId) -> Vec<VictimOnNode> {
        let cluster = self.request.cluster;
        let victims_by_node = self.victims_by_node.on(self.request.cluster, node);
        *self.effort += 1;
        let is_other = |on_node: &&VictimOnNode| {
            on_node.queue != self.request.app.meta.queue
                || cluster
                    .apps
                    .get(on_node.victim.app())
                    .is_some_and(|app| !std::ptr::eq(app, self.request.app))
        };
        let tasks = victims_by_node
            .iter()
            .filter(|on_node| self.scope.queues.contains(on_node.queue.0))
            .filter(is_other);
        let on_nodes = VictimOnNode::reserved(cluster, node).into_iter().chain(tasks.cloned());
        on_nodes.filter(|on_node| !is_taken(plan, on_node.victim)).collect()
    }

    /// Whether `victim` may go on top of `evicted`, to which it is then added.
    fn may_evict(&self, plan: &Plan, victim: Victim, evicted: &mut Vec<EvictedUsage<'a>>) -> bool {
        let (cluster, before) = (self.request.cluster, evicted.len());
        let Some(app) = cluster.apps.get(victim.app()) else { return false };
        let queue = app.meta.queue;
        if !cluster.tree.get(queue).preemptible {
            return false;
        }
        if self.preemptor.outranks(app) {
            return victim.is_there(app);
        }
        if victim.class == VictimClass::Reservation {
            let partition = self.request.tier.partition;
            return app.reservation.is_some()
                && self.preemptor.may_preempt_from(
                    cluster,
                    &plan.usages,
                    queue,
                    partition,
                    evicted,
                );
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

/// The one of `on_nodes` with which they make up for `lack`, when taken in order.
fn last_needed<'a>(
    on_nodes: impl IntoIterator<Item = &'a VictimOnNode>,
    lack: &Amounts,
) -> Option<Victim> {
    let mut lack = lack.clone();
    let last = on_nodes.into_iter().find(|on_node| {
        lack.apply(Sign::Remove, &on_node.held);
        lack.is_zero()
    });
    last.map(|on_node| on_node.victim)
}

fn is_taken(plan: &Plan, victim: Victim) -> bool {
    plan.victims.iter().any(|taken| taken.target == victim.target)
}
