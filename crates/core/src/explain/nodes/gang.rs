//! A gang that the nodes cannot hold whole.

use crate::explain::verdict::{Evaluation, fill_emptied};
use crate::prelude::*;
use crate::scheduler::{FeasibilityCache, NodeSearch, Placer, Plan, TierRequest, TierScope};

/// The reason, if the nodes cannot hold a whole gang even when queue limits are ignored.
pub(super) fn reason(
    cluster: &Cluster,
    app: &App,
    group: GroupId,
    evaluation: Evaluation,
) -> Option<Reason> {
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
pub(in crate::explain) fn max_placed(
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
