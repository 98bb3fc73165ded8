//! Decides whether an application starts, waits or can never start, and finds the main cause.

use allot_model::policy::NodeScoring;

use super::trial::StartGoal;
use crate::prelude::*;
use crate::scheduler::{
    Blockers, FeasibilityCache, NodeSearch, Placer, Plan, TierRequest, TierScope,
};

#[derive(Clone, Copy, Debug)]
pub(super) struct Evaluation {
    pub verdict: Verdict,
    /// For `Never`, what blocks the work on an empty cluster; for `Waits`, what blocks it now.
    pub cause: Option<(GroupId, BlockReason)>,
}

/// Evaluates the applications of one cluster, sharing its node caches between them.
pub(super) struct Evaluator<'a> {
    before: &'a Cluster,
    /// `before` with no queue usage. Its nodes are still loaded, so only their capacity may be
    /// read.
    empty: Cluster,
    feasibility: FeasibilityCache,
    search: NodeSearch,
}

impl<'a> Evaluator<'a> {
    pub fn new(before: &'a Cluster) -> Self {
        let mut empty = before.clone();
        empty.usages = UsageTable::new(&before.tree);
        let feasibility = FeasibilityCache::default();
        Self { before, empty, feasibility, search: NodeSearch::default() }
    }

    /// `after` is `before` after one round, and must be the same in every call.
    pub fn evaluate(&mut self, after: &Cluster, id: AppId, goal: StartGoal) -> Evaluation {
        if goal.is_met(self.before, after, id) {
            return Evaluation { verdict: Verdict::Starts, cause: None };
        }
        let Some((app, first)) = after.apps.get(id).zip(after.next_group(id)) else {
            return Evaluation { verdict: Verdict::None, cause: None };
        };
        // `StartGoal::All` needs every group to be possible; other goals need only the first.
        let groups = app.waiting().map(|(group, _)| group);
        let mut groups =
            groups.filter(|&group| group == first || (goal == StartGoal::All && !app.meta.gang));
        if let Some(gated) = app.gated_group(first) {
            return Evaluation { verdict: Verdict::Waits, cause: Some((gated, BlockReason::Held)) };
        }
        if let Some(blockers) = groups.find_map(|group| self.on_empty(app, group).err()) {
            return Evaluation { verdict: Verdict::Never, cause: blockers.reason };
        }
        let cause = match app.blocked {
            // The scheduler stopped at the unmodelled constraint; look for a definite cause too.
            Some((group, BlockReason::NotModelled)) => {
                let placer =
                    Placer::new(after, &mut self.feasibility, app, group, TierScope::OwnUnscored);
                let plainer =
                    placer.in_free_room(&mut self.search, &Plan::ignoring_unmodelled(after)).err();
                plainer.and_then(|blockers| blockers.reason).or(app.blocked)
            }
            other => other,
        };
        Evaluation { verdict: Verdict::Waits, cause }
    }

    fn on_empty(&mut self, app: &App, group: GroupId) -> Result<(), Blockers> {
        let (cluster, base) = (&self.empty, Plan::ignoring_unmodelled(&self.empty));
        let mut attempt = |tier_scope| {
            let fill = &mut |plan: &mut Plan, request: &TierRequest<'_>| {
                fill_emptied(&mut self.search, plan, request, |plan| request.admitted(plan))
            };
            Placer::new(cluster, &mut self.feasibility, app, group, tier_scope)
                .plan_all(&base, fill)
                .map(drop)
        };
        // A gang needs scored tiers: where one task goes decides what is left for the rest.
        let scope = if app.meta.gang { TierScope::Own } else { TierScope::OwnUnscored };
        let Err(own) = attempt(scope) else { return Ok(()) };
        // If the work has no nodes of its own, report why it could not borrow.
        let has_nodes = own.reason.is_some_and(|(_, cause)| cause != BlockReason::NoNodes);
        attempt(TierScope::Borrowed).map_err(|lent| if has_nodes { own } else { lent })
    }
}

/// Places the tasks of `request` as if its nodes were empty, checking `allowed` before each.
pub(super) fn fill_emptied(
    search: &mut NodeSearch,
    plan: &mut Plan,
    request: &TierRequest<'_>,
    allowed: impl Fn(&Plan) -> Result<(), BlockReason>,
) -> Result<(), BlockReason> {
    allowed(plan)?;
    let mut nodes = search.large_enough(request.cluster, &request.shape().demand) & request.nodes;
    if nodes.is_empty() {
        return Err(BlockReason::TooLarge { partition: request.tier.partition });
    }
    let goal = plan.placements.len() + request.count as usize;
    // Follow the packing policy: one task on each node in turn, or fill each node.
    let each = if request.packing == NodeScoring::Pack { request.count } else { 1 };
    while !nodes.is_empty() {
        let mut full = RoaringBitmap::new();
        for node in nodes.iter().map(NodeId) {
            for _ in 0..each {
                if !request.would_fit(plan, node, &Amounts::ZERO) {
                    full.insert(node.0);
                    break;
                }
                allowed(plan)?;
                request.place(plan, node);
                if plan.placements.len() == goal {
                    return Ok(());
                }
            }
        }
        nodes -= full;
    }
    Err(request.no_room())
}
