//! Words other schedulers' limits in their own terms, and qualifies verdicts on their clusters.

use allot_model::report::Explanation;
use allot_model::semantics::{DriverLimitMode, QuotaCharge, Terminology, UserLimitMode};

use crate::prelude::*;
use crate::quota::Violation;

/// Adds a caveat to `answer`, and softens a `Never`, if the owner has nodes that Allot did not try.
pub(super) fn qualify(cluster: &Cluster, app: &App, answer: &mut Explanation) {
    if !matches!(answer.verdict, Verdict::Waits | Verdict::Never) {
        return;
    }
    let Some(caveat) = unlisted_nodes(cluster, app) else { return };
    let is_held = app.startable().any(|(_, group)| group.shape.hold.is_some());
    if is_held {
        return answer.reasons.retain(|reason| reason.code != ReasonCode::EmptyPartition);
    }
    // A share of a size that is not known works out as a limit of 0, which holds nothing back.
    if cluster.hides_size() {
        (answer.verdict, answer.reasons) = (Verdict::Unknown, vec![caveat]);
        return answer.suggestions.clear();
    }
    // More nodes would not lift a limit, so limits stay ahead of the caveat.
    let is_limit = |reason: &Reason| {
        reason.limit.is_some()
            || matches!(reason.code, ReasonCode::QueueClosed | ReasonCode::NoCapacity)
    };
    let (limits, mut rest): (Vec<_>, Vec<_>) =
        std::mem::take(&mut answer.reasons).into_iter().partition(is_limit);
    rest.retain(|reason| !matches!(reason.code, ReasonCode::EmptyPartition));
    if limits.iter().all(|reason| {
        reason.limit.is_some()
            && (reason.needed <= reason.limit || reason.code == ReasonCode::DriverShare)
    }) {
        answer.verdict = if limits.is_empty() { Verdict::Unknown } else { Verdict::Waits };
    }
    answer.reasons = limits.into_iter().chain([caveat]).chain(rest).collect();
}

/// A caveat for saved API replies that give a partition's capacity but not its nodes.
pub(super) fn unlisted_nodes(cluster: &Cluster, app: &App) -> Option<Reason> {
    if !cluster.nodes.all().is_empty() {
        return None;
    }
    let (_, group) = app.startable().next()?;
    let is_unsized = cluster.hides_size();
    let has_size = |&id| is_unsized || !cluster.nodes.capacity(Scope::Partition(id)).is_zero();
    let message = "Allot cannot tell whether a node has room for it, since no file lists the nodes";
    group.partitions.iter().any(has_size).then(|| Reason::new(ReasonCode::NotModelled, message))
}

/// Words a violation in the owner's terms. `None` if Allot's own wording applies.
pub(super) fn sentence(
    cluster: &Cluster,
    app: &App,
    violation: Violation,
    needed: Amount,
) -> Option<String> {
    let Violation { cause, limit, held } = violation;
    let path = cluster.tree.path(cause.queue()?);
    let place = cluster.scope_phrase(cause.scope());
    let user = excerpt(&app.meta.user);
    let group = excerpt(cluster.charged_group(app).unwrap_or_default());
    if let BlockReason::GroupApplicationCap { .. } = cause {
        let (running, most) = (integer(held), count(limit as u64, "application"));
        return Some(format!(
            "Group {group} already runs {running} of {most} in {path}, the most that it may"
        ));
    }
    let name = cluster.catalog.name(cause.resource()?);
    let shown = Precision::exceeding(name, [held, needed, limit]);
    let (has, most, needs) = (shown.amount(held), shown.named(limit), shown.amount(needed));
    let (rules, owner) = (cluster.enforced_rules(), cluster.tree.owner.name.title());
    let task = cluster.task_noun();
    let Terminology { driver_limit, drivers, .. } = rules.terminology;
    Some(match cause {
        BlockReason::Max { scope: Scope::Cluster, .. }
            if rules.quota_charge == QuotaCharge::AtCreation =>
        {
            let namespace = path.name();
            let pods = if app.meta.gang { "pods that need" } else { "a pod that needs" };
            format!(
                "The quota of namespace {namespace} has {has} of its {most} taken, so {owner} refuses to create {pods} {needs}"
            )
        }
        BlockReason::DriverShare { .. }
            if rules.driver_limits == DriverLimitMode::PerQueueAndUser =>
        {
            format!(
                "The {driver_limit} of {path} {place} is {most}, of which other {drivers} hold {has}, and this one needs {needs}"
            )
        }
        BlockReason::UserDriverShare { .. } => format!(
            "The {driver_limit} per user of {path} {place} is {most}, of which {user}'s other {drivers} hold {has}, and this one needs {needs}"
        ),
        BlockReason::UserFactor { .. }
            if rules.user_limits == UserLimitMode::SharedAmongActiveUsers =>
        {
            format!(
                "User {user} holds {has} in {path} {place}, which is over the user limit of {most}"
            )
        }
        BlockReason::UserMax { .. }
            if rules.user_limits == UserLimitMode::NamedUsersAndGroups && needed <= limit =>
        {
            format!(
                "User {user} holds {has} of a limit of {most} in {path}, and the {task} needs {needs}"
            )
        }
        BlockReason::GroupMax { .. } => format!(
            "Group {group} holds {has} of the {most} that it may have in {path}, and the {task} needs {needs}"
        ),
        _ => return None,
    })
}
