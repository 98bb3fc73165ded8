//! The verdict on an application, and the one cause that binds it.

use allot_model::policy::Packing;
use allot_model::report::Verdict;
use roaring::RoaringBitmap;

use super::trial::StartGoal;
use crate::Cluster;
use crate::scheduler::{
    Blockers, FeasibilityCache, NodeSearch, Placer, Plan, TierRequest, TierScope,
};
use crate::state::apps::App;
use crate::state::blocked::Blocked;
use crate::state::ids::{AppId, GroupId, NodeId};
use crate::state::resources::Amounts;
use crate::state::usage::UsageTable;

#[derive(Clone, Copy, Debug)]
pub(super) struct Evaluation {
    pub verdict: Verdict,
    /// For `never` what stops it on an empty cluster, and for `waits` what stops it now.
    pub cause: Option<(GroupId, Blocked)>,
}

/// Rules on the applications of one cluster, sharing what it works out about the nodes.
pub(super) struct Evaluator<'a> {
    before: &'a Cluster,
    /// The same with nothing in its usage table. Its nodes are taken by their size alone.
    empty: Cluster,
    feasibility: FeasibilityCache,
    search: NodeSearch,
}

impl<'a> Evaluator<'a> {
    pub fn new(before: &'a Cluster) -> Self {
        let mut empty = before.clone();
        empty.usages = UsageTable::new(&before.tree);
        Self {
            before,
            empty,
            feasibility: FeasibilityCache::default(),
            search: NodeSearch::default(),
        }
    }

    /// `after` is the evaluator's cluster after a round, and the same for every call.
    pub fn evaluate(&mut self, after: &Cluster, id: AppId, goal: StartGoal) -> Evaluation {
        if goal.is_met(self.before, after, id) {
            return Evaluation { verdict: Verdict::Starts, cause: None };
        }
        let Some((app, first)) = after.apps.get(id).zip(after.next_group(id)) else {
            return Evaluation { verdict: Verdict::None, cause: None };
        };
        // For all to start, none may be hopeless; the next is simply the first.
        let groups = app.waiting().map(|(group, _)| group);
        let mut groups =
            groups.filter(|&group| group == first || (goal == StartGoal::All && !app.meta.gang));
        if let Some(held) = app.held(first) {
            return Evaluation { verdict: Verdict::Waits, cause: Some((held, Blocked::Held)) };
        }
        if let Some(blockers) = groups.find_map(|group| self.on_empty(app, group).err()) {
            return Evaluation { verdict: Verdict::Never, cause: blockers.reason };
        }
        let cause = match app.blocked {
            // The scheduler looked no further, but a plainer cause may stand behind that one.
            Some((group, Blocked::NotModelled)) => {
                let work =
                    Placer::next(after, &mut self.feasibility, app, group, TierScope::OwnUnscored);
                let plainer =
                    work.in_free_room(&mut self.search, &Plan::ignoring_unmodelled(after)).err();
                plainer.and_then(|blockers| blockers.reason).or(app.blocked)
            }
            blocked => blocked,
        };
        Evaluation { verdict: Verdict::Waits, cause }
    }

    fn on_empty(&mut self, app: &App, group: GroupId) -> Result<(), Blockers> {
        let (cluster, base) = (&self.empty, Plan::ignoring_unmodelled(&self.empty));
        let mut attempt = |tier_scope| {
            let fill = &mut |plan: &mut Plan, request: &TierRequest<'_>| {
                fill_emptied(&mut self.search, plan, request, |plan| request.admitted(plan))
            };
            Placer::next(cluster, &mut self.feasibility, app, group, tier_scope)
                .plan_all(&base, fill)
                .map(drop)
        };
        // Where one of a gang's tasks goes decides what is left for the rest.
        attempt(if app.meta.gang { TierScope::Own } else { TierScope::OwnUnscored }).or_else(
            |own| {
                // Of work that has no nodes of its own, the nodes that it could borrow tell more.
                let has_nodes = own.reason.is_some_and(|(_, blocked)| blocked != Blocked::NoNodes);
                attempt(TierScope::Borrowed).map_err(|lent| if has_nodes { own } else { lent })
            },
        )
    }
}

/// Places the tasks of `request` as if its nodes had nothing on them, for as long as they are
/// `allowed`.
pub(super) fn fill_emptied(
    search: &mut NodeSearch,
    plan: &mut Plan,
    request: &TierRequest<'_>,
    allowed: impl Fn(&Plan) -> Result<(), Blocked>,
) -> Result<(), Blocked> {
    allowed(plan)?;
    let mut nodes = search.large_enough(request.cluster, &request.shape().demand) & request.nodes;
    if nodes.is_empty() {
        return Err(Blocked::TooLarge { partition: request.tier.partition });
    }
    let goal = plan.placements.len() + request.count as usize;
    // As the scheduler would on empty nodes: one task on each in turn, or each node to the brim.
    let each = if request.packing == Packing::Pack { request.count } else { 1 };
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
