//! Decides whether an application starts, waits or can never start, and finds the main cause.

use allot_model::policy::NodeScoring;

use super::lasting;
use super::trial::StartGoal;
use crate::prelude::*;
use crate::scheduler::{
    Blockers, FeasibilityCache, NodeSearch, Placer, Plan, TierRequest, TierScope,
};

/// The most waiting groups of one application that are evaluated. A DaemonSet may have thousands.
const MAX_GROUPS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Evaluation {
    pub verdict: Verdict,
    /// For `Never`, what blocks the work on an empty cluster; for `Waits`, what blocks it now.
    pub cause: Option<(GroupId, BlockReason)>,
}

impl Evaluation {
    /// Of an application's groups, the one for which this is least is explained first.
    fn rank(&self, app: &App) -> u8 {
        match (self.verdict, self.hold(app)) {
            (Verdict::Never, Some(_)) => 0,
            (Verdict::Never, None) => 1,
            (Verdict::Waits, None) => 2,
            (Verdict::Waits, Some(ReasonCode::Deleted)) => 5,
            (Verdict::Waits, Some(_)) => 3,
            _ => 4,
        }
    }

    /// What two evaluations share if one reason can stand for both.
    pub fn kind(&self, app: &App) -> (Verdict, Option<ReasonCode>) {
        (self.verdict, self.hold(app).or(self.cause.map(|(_, cause)| cause.code())))
    }

    /// The code of the hold that is the cause, if one is.
    pub fn hold(&self, app: &App) -> Option<ReasonCode> {
        let (group, BlockReason::Held) = self.cause? else { return None };
        Some(app.group(group).shape.hold.as_ref()?.code)
    }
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
        if app.meta.gang || (goal != StartGoal::All && !after.has_pods(app)) {
            let evaluation = self.evaluate_group(after, app, first, goal);
            // A later group may hold the reservation, or be what the scheduler gave up on.
            let is_open = evaluation.verdict == Verdict::Waits && evaluation.hold(app).is_none();
            let blocked = app.blocked.filter(|&(_, cause)| {
                is_open && !matches!(cause, BlockReason::NotModelled | BlockReason::Held)
            });
            return Evaluation { cause: blocked.or(evaluation.cause), ..evaluation };
        }
        let each = self.evaluate_each(after, app, goal).into_iter();
        let first = each.map(|(_, evaluation)| evaluation).next();
        first.unwrap_or(Evaluation { verdict: Verdict::Waits, cause: app.blocked })
    }

    /// The groups of `app` that still wait in `after`, each with its evaluation, the worst first.
    pub fn evaluate_each(
        &mut self,
        after: &Cluster,
        app: &App,
        goal: StartGoal,
    ) -> Vec<(GroupId, Evaluation)> {
        let (held, free): (Vec<_>, Vec<_>) =
            app.waiting().partition(|(_, group)| group.shape.hold.is_some());
        let startable: RoaringBitmap = app.startable().map(|(group, _)| group.0).collect();
        let mut each = Vec::new();
        for (group, _) in held.into_iter().chain(free.into_iter().take(MAX_GROUPS)) {
            let evaluation = self.evaluate_group(after, app, group, goal);
            // A group that waits for its driver matters only if it could never follow.
            if startable.contains(group.0) || evaluation.verdict == Verdict::Never {
                each.push((group, evaluation));
            }
        }
        each.sort_by_key(|(group, evaluation)| (evaluation.rank(app), *group));
        each
    }

    /// What keeps the tasks of `group`, or their gang, waiting. `app` is as it is in `after`.
    pub fn evaluate_group(
        &mut self,
        after: &Cluster,
        app: &App,
        group: GroupId,
        goal: StartGoal,
    ) -> Evaluation {
        let refused =
            |cluster: &Cluster| Some((group, cluster.creation_refusal(app, group)?.cause));
        if let Some(cause) = refused(&self.empty) {
            return Evaluation { verdict: Verdict::Never, cause: Some(cause) };
        }
        let evaluation = self.evaluate_created(after, app, group, goal);
        match refused(after).filter(|_| evaluation.verdict != Verdict::Never) {
            Some(cause) => Evaluation { verdict: Verdict::Waits, cause: Some(cause) },
            None => evaluation,
        }
    }

    /// Like [`Self::evaluate_group`], as if no quota kept the tasks from being created.
    fn evaluate_created(
        &mut self,
        after: &Cluster,
        app: &App,
        group: GroupId,
        goal: StartGoal,
    ) -> Evaluation {
        if let Some(held) = app.gated_group(group) {
            let waits =
                Evaluation { verdict: Verdict::Waits, cause: Some((held, BlockReason::Held)) };
            return match waits.hold(app) {
                Some(
                    ReasonCode::Rejected | ReasonCode::LimitRange | ReasonCode::AdmissionRefused,
                ) => Evaluation { verdict: Verdict::Never, ..waits },
                _ => waits,
            };
        }
        if let Err(blockers) = self.on_empty(app, group) {
            return Evaluation { verdict: Verdict::Never, cause: blockers.reason };
        }
        let mut members = app.groups_starting_with(group);
        if let Some(cause) = members.find_map(|(id, _)| self.lasting_cause(after, app, id, goal)) {
            return Evaluation { verdict: Verdict::Never, cause: Some(cause) };
        }
        let blocked = app.blocked.filter(|&(blocked, _)| blocked == group || app.meta.gang);
        if blocked.is_some_and(|(_, cause)| cause != BlockReason::NotModelled) {
            return Evaluation { verdict: Verdict::Waits, cause: blocked };
        }
        // The round recorded another group's cause, or stopped at a constraint that it cannot check.
        let placer = Placer::new(after, &mut self.feasibility, app, group, TierScope::OwnUnscored);
        let outcome = placer.in_free_room(&mut self.search, &Plan::ignoring_unmodelled(after));
        let mut members = app.groups_starting_with(group);
        let unsure = members.find(|(_, member)| !member.shape.constraints.unmodelled.is_empty());
        match (outcome.err().and_then(|blockers| blockers.reason), unsure) {
            (None, Some((unsure, _))) => Evaluation {
                verdict: Verdict::Unknown,
                cause: Some((unsure, BlockReason::NotModelled)),
            },
            (cause, _) => Evaluation { verdict: Verdict::Waits, cause: cause.or(app.blocked) },
        }
    }

    /// The cause, if tasks that never make way keep those of `group` off every node that suits them.
    fn lasting_cause(
        &mut self,
        after: &Cluster,
        app: &App,
        group: GroupId,
        goal: StartGoal,
    ) -> Option<(GroupId, BlockReason)> {
        let shape = &app.group(group).shape;
        if !after.has_pods(app) && !after.affinity.restricts(shape) {
            return None;
        }
        let mut capable = RoaringBitmap::new();
        for scope in [TierScope::OwnUnscored, TierScope::Borrowed] {
            let tiers = self.feasibility.tiers(after, app, group, scope);
            tiers.iter().for_each(|tier| capable |= &tier.nodes);
        }
        capable &= self.search.large_enough(after, &shape.demand);
        let partition = after.nodes.partition_of(NodeId(capable.min()?))?;
        if after.has_pods(app) && lasting::lacks_room(after, &capable, (app, shape)) {
            return Some((group, BlockReason::TooLarge { partition }));
        }
        let rule = lasting::rule(after, app, group, &capable, goal == StartGoal::All)?.rule;
        Some(match rule {
            // Each node that could hold the task has one already.
            AffinityRule::OnePerNode => (group, BlockReason::TooLarge { partition }),
            rule => (group, BlockReason::Affinity { partition, rule }),
        })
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
