//! Placements for work that starts whole or not at all: a gang, or one task.
//!
//! A gang whose tasks are all alike is placed whenever it fits. Mixed shapes are a bin-packing
//! problem, so a few orders are tried, hardest group first, each with the partition's packing and
//! then packed tight. Such a gang, or one with affinity rules, may wait although some arrangement
//! would hold it.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::rc::Rc;

use allot_model::policy::NodeScoring;

use super::blockers::Blockers;
use super::feasibility::{FeasibilityCache, NodeTier, TierScope};
use super::node_search::{NodeCursor, NodeSearch};
use super::plan::Plan;
use crate::prelude::*;
use crate::quota::TaskAsk;
use crate::state::ratio::millionths;

/// How many plans of non-zero cost are compared, when a gang has a choice of topology domains.
const MAX_COMPARED: usize = 32;

/// How many of a gang's groups get a try at being placed first.
const MAX_ORDERS: usize = 4;

/// Some tasks of one group, and where they may go.
struct GroupRequest {
    group: GroupId,
    count: u32,
    tiers: Rc<[NodeTier]>,
}

/// Plans placements for tasks of one application that must start together.
pub(crate) struct Placer<'a> {
    cluster: &'a Cluster,
    app: &'a App,
    /// In placement order: groups with required pod affinity last, so that their targets are
    /// placed; otherwise fewest feasible nodes first, then largest tasks, since the others fit
    /// around those.
    parts: Vec<GroupRequest>,
}

/// A request to place some tasks of one group on the nodes of one tier.
pub(crate) struct TierRequest<'a> {
    pub cluster: &'a Cluster,
    pub app: &'a App,
    pub group: GroupId,
    pub tier: &'a NodeTier,
    pub nodes: &'a RoaringBitmap,
    /// How many placements are wanted.
    pub count: u32,
    pub packing: NodeScoring,
}

/// Adds a request's placements to a plan. On failure, those that it could add stay in the plan.
pub(crate) type PlaceFn<'a> =
    &'a mut dyn FnMut(&mut Plan, &TierRequest<'_>) -> Result<(), BlockReason>;

impl<'a> Placer<'a> {
    /// A placer for all the waiting tasks of `app` if it is a gang, else for one task of `group`.
    pub fn new(
        cluster: &'a Cluster,
        feasibility: &mut FeasibilityCache,
        app: &'a App,
        group: GroupId,
        scope: TierScope,
    ) -> Self {
        let mut tiers = |group| feasibility.tiers(cluster, app, group, scope);
        let mut part = |group, count| GroupRequest { group, count, tiers: tiers(group) };
        if !app.meta.gang {
            return Self { cluster, app, parts: vec![part(group, 1)] };
        }
        let mut parts: Vec<_> = app.waiting().map(|(id, group)| part(id, group.pending)).collect();
        let capacity = cluster.nodes.capacity(Scope::Cluster);
        parts.sort_by_cached_key(|part| {
            let shape = &app.group(part.group).shape;
            let demand = shape.demand.iter();
            let needs_target =
                shape.affinity_rules().is_some_and(|rules| !rules.affinity.is_empty());
            let size =
                demand.map(|(resource, needed)| millionths(needed, capacity.get(resource))).max();
            let feasible: u64 = part.tiers.iter().map(|tier| tier.nodes.len()).sum();
            (needs_target, feasible, Reverse(size))
        });
        Self { cluster, app, parts }
    }

    /// Places the tasks in the room that is free in `base`, evicting nothing.
    pub fn in_free_room(&self, search: &mut NodeSearch, base: &Plan) -> Result<Plan, Blockers> {
        self.plan_all(base, &mut |plan, request| request.fill(search, plan, |_| true))
    }

    /// Places every task on a copy of `base`, using `fill` for each tier. Returns the cheapest plan
    /// found, or what blocked the tasks.
    pub fn plan_all(&self, base: &Plan, fill: PlaceFn<'_>) -> Result<Plan, Blockers> {
        let (mut blockers, mut best, mut compared) = (Blockers::default(), None::<Plan>, 0);
        // Try every domain on each group's best tier alone, before any domain on all tiers.
        let has_choice =
            self.app.meta.within.is_some() && self.parts.iter().any(|part| part.tiers.len() > 1);
        for depth in has_choice.then_some(1).into_iter().chain([usize::MAX]) {
            for domain in self.domains() {
                match self.in_domain(base, domain, depth, fill) {
                    Ok(plan) if plan.cost == 0 => return Ok(plan),
                    Ok(plan) => {
                        best = best.filter(|best| best.cost <= plan.cost).or(Some(plan));
                        compared += 1;
                    }
                    Err(found) => blockers.merge(found),
                }
                if compared == MAX_COMPARED {
                    break;
                }
            }
            if let Some(best) = best {
                return Ok(best);
            }
        }
        if blockers.reason.is_none() {
            let group = self.parts.first().map(|part| part.group).unwrap_or_default();
            blockers.add_reason_and_wake(group, no_nodes_reason(self.cluster, self.app));
        }
        Err(blockers)
    }

    /// Places every task within `domain`, on the first `depth` tiers of its group.
    fn in_domain(
        &self,
        base: &Plan,
        domain: Option<&RoaringBitmap>,
        depth: usize,
        fill: PlaceFn<'_>,
    ) -> Result<Plan, Blockers> {
        let mut blockers = Blockers::default();
        for first in 0..self.parts.len().min(MAX_ORDERS) {
            let order = || self.parts[first..].iter().chain(&self.parts[..first]);
            for packing in [None, Some(NodeScoring::Pack)] {
                let (mut plan, walk) = (base.clone(), (domain, depth, packing));
                let fails = |part| !self.place(&mut plan, part, walk, fill, &mut blockers);
                match order().position(fails) {
                    None => return Ok(plan),
                    // A group that fails when placed first fails in any order, unless it lacks an
                    // affinity target that another group supplies.
                    Some(0) if !blockers.awaits_affinity() => return Err(blockers),
                    Some(_) => {}
                }
            }
        }
        Err(blockers)
    }

    /// Returns whether all of `part` was placed. Even then, `blockers` waits on each tier that ran
    /// out: tasks that spill to the next tier may take room that the rest of the gang needs.
    fn place(
        &self,
        plan: &mut Plan,
        part: &GroupRequest,
        (domain, depth, packing): (Option<&RoaringBitmap>, usize, Option<NodeScoring>),
        fill: PlaceFn<'_>,
        blockers: &mut Blockers,
    ) -> bool {
        let (cluster, app, group) = (self.cluster, self.app, part.group);
        let (goal, mut causes) = (plan.placements.len() + part.count as usize, Blockers::default());
        let (mut tiers, mut placed) = (part.tiers.iter().take(depth), plan.placements.len());
        loop {
            let Some(tier) = tiers.next() else {
                // Start over if later tiers may have evened out a spread that blocked an earlier
                // one.
                let has_grown = std::mem::replace(&mut placed, plan.placements.len()) < placed;
                if !has_grown || !causes.awaits_affinity() {
                    break;
                }
                tiers = part.tiers.iter().take(depth);
                continue;
            };
            let nodes = domain
                .map_or(Cow::Borrowed(&tier.nodes), |domain| Cow::Owned(domain & &tier.nodes));
            if nodes.is_empty() {
                continue;
            }
            let count = (goal - plan.placements.len()) as u32;
            let packing = packing.unwrap_or(cluster.partitions.policy_of(tier.partition).packing);
            let request = TierRequest { cluster, app, group, tier, nodes: &nodes, count, packing };
            match fill(plan, &request) {
                Ok(()) => {
                    blockers.merge(Blockers { reason: None, ..causes });
                    return true;
                }
                Err(cause) => causes.add_reason_and_wake(group, cause),
            }
        }
        causes.add_reason_and_wake(group, no_nodes_reason(cluster, app));
        blockers.merge(causes);
        false
    }

    /// The topology domains to try in turn; `None` is every node. A gang with `within` gets one for
    /// each value of that label, or only the one in which some of its tasks already run.
    fn domains(&self) -> impl Iterator<Item = Option<&'a RoaringBitmap>> + use<'a> {
        let within = if self.app.meta.gang { self.app.meta.within.as_ref() } else { None };
        let anchor = self.app.tasks.values().find_map(|task| task.node);
        let key = within.or_else(|| self.affinity_domain());
        let index = key.and_then(|key| self.cluster.nodes.labels.key(key));
        let values =
            index.into_iter().flat_map(|index| index.values.iter()).map(|(_, nodes)| nodes);
        let anchored = values.filter(move |nodes| anchor.is_none_or(|node| nodes.contains(node.0)));
        within.is_none().then_some(None).into_iter().chain(anchored.map(Some))
    }

    /// The topology key of a gang's affinity to its own members. The first member placed fixes the
    /// domain for the rest and may pick one that is too small, so each domain is worth a try.
    fn affinity_domain(&self) -> Option<&'a LabelKey> {
        let members = || self.parts.iter().map(|part| &self.app.group(part.group).shape);
        let is_member =
            |tasks| members().flat_map(|shape| &shape.affinity).any(|member| member.matches(tasks));
        let is_many = self.parts.iter().map(|part| u64::from(part.count)).sum::<u64>() > 1;
        let rule = members().find_map(|shape| shape.affinity.as_ref()?.affinity.first())?;
        (is_many && is_member(&rule.tasks)).then_some(&rule.domain)
    }
}

/// The reason to report for work that has no feasible node.
pub(super) fn no_nodes_reason(cluster: &Cluster, app: &App) -> BlockReason {
    let closed = |queue| BlockReason::Closed { queue, scope: Scope::Cluster };
    cluster.closed_by(app.meta.queue, Scope::Cluster).map_or(BlockReason::NoNodes, closed)
}

/// Whether a task has a topology spread constraint.
pub(super) fn has_spread(shape: &TaskShape) -> bool {
    shape.affinity_rules().is_some_and(|rules| !rules.spread.is_empty())
}

impl TierRequest<'_> {
    pub fn shape(&self) -> &TaskShape {
        &self.app.group(self.group).shape
    }

    pub fn no_room(&self) -> BlockReason {
        BlockReason::NoRoom { partition: self.tier.partition }
    }

    /// The nodes that pod affinity rules out for one more task.
    pub fn excluded(&self, plan: &Plan) -> RoaringBitmap {
        plan.excluded(self.cluster, self.shape())
    }

    /// Why no node was found for one more task.
    fn obstacle(&self, search: &mut NodeSearch, plan: &Plan) -> BlockReason {
        let (cluster, demand) = (self.cluster, &self.shape().demand);
        let exclusions = plan.affinity.exclusions(&cluster.nodes, self.shape());
        if exclusions.is_empty() {
            return self.no_room();
        }
        let mut with_room = search.with_room(cluster, self.nodes, demand);
        with_room.extend(self.finder(plan).freed_nodes.iter().map(|node| node.0));
        let with_room =
            with_room.iter().filter(|&node| plan.has_room(cluster, NodeId(node), demand));
        BlockReason::on(self.tier.partition, exclusions.blame(with_room))
    }

    /// Whether the limits allow one more task.
    pub fn admitted(&self, plan: &Plan) -> Result<(), BlockReason> {
        let NodeTier { partition, borrowed, .. } = *self.tier;
        let ask = TaskAsk { app: self.app, shape: self.shape(), partition, borrowed };
        match self.cluster.admits(&plan.usages, ask) {
            Err(BlockReason::NotModelled) if plan.ignores_unmodelled => Ok(()),
            outcome => outcome,
        }
    }

    /// Whether one more task would fit `node` if it held only the plan's placements and `staying`.
    pub fn would_fit(&self, plan: &Plan, node: NodeId, staying: &Amounts) -> bool {
        let mut wanted = self.shape().demand.clone();
        plan.taken(node).into_iter().chain([staying]).for_each(|held| wanted.add(held));
        self.cluster.nodes.get(node).is_some_and(|node| {
            let has = |(id, _)| wanted.get(id) <= node.sums.totals.capacity.get(id);
            self.shape().demand.iter().all(has)
        })
    }

    pub fn place(&self, plan: &mut Plan, node: NodeId) {
        let placement = Placement { group: self.group, node, borrowed: self.tier.borrowed };
        plan.place(self.cluster, self.app, placement);
    }

    /// Places the request's tasks in free room, on the nodes that are `allowed`.
    pub fn fill(
        &self,
        search: &mut NodeSearch,
        plan: &mut Plan,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Result<(), BlockReason> {
        let mut finder = self.finder(plan);
        for _ in 0..self.count {
            self.admitted(plan)?;
            let node = finder.next(self, search, plan, &allowed);
            let node = node.ok_or_else(|| self.obstacle(search, plan))?;
            self.place(plan, node);
        }
        Ok(())
    }

    pub fn finder(&self, plan: &Plan) -> FreeNodeFinder {
        let freed = plan.freed_nodes().filter(|node| self.nodes.contains(node.0));
        FreeNodeFinder { freed_nodes: freed.collect(), cursor: NodeCursor::new(self.packing) }
    }
}

/// Finds nodes with free room for a request, counting what its plan has taken and freed.
pub(crate) struct FreeNodeFinder {
    /// The request's nodes on which the plan has freed room, which [`NodeSearch`] cannot see.
    pub freed_nodes: Vec<NodeId>,
    cursor: NodeCursor,
}

impl FreeNodeFinder {
    pub fn next(
        &mut self,
        request: &TierRequest<'_>,
        search: &mut NodeSearch,
        plan: &Plan,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let excluded = request.excluded(plan);
        let allowed = |node: NodeId| !excluded.contains(node.0) && allowed(node);
        self.walk(request, search, plan, allowed).or_else(|| {
            // Start over: new placements may have evened out a spread that ruled out a skipped
            // node.
            if !has_spread(request.shape()) {
                return None;
            }
            *self = request.finder(plan);
            self.walk(request, search, plan, allowed)
        })
    }

    fn walk(
        &mut self,
        request: &TierRequest<'_>,
        search: &mut NodeSearch,
        plan: &Plan,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let demand = &request.shape().demand;
        let fits = |node| allowed(node) && plan.has_room(request.cluster, node, demand);
        while self.freed_nodes.last().is_some_and(|&node| !fits(node)) {
            self.freed_nodes.pop();
        }
        self.freed_nodes.last().copied().or_else(|| {
            self.cursor.next(request.cluster, request.nodes, search.fit_cache(demand), fits)
        })
    }
}
