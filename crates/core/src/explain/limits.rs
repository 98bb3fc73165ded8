//! The limits that hold work back, each with its numbers.

use std::ops::ControlFlow;

use super::estimate::refusal;
use super::holders;
use crate::prelude::*;
use crate::quota::{TaskAsk, Violation};

/// Work may have hundreds of partitions, so only the first few limits are reported.
const MAX_REASONS: usize = 8;

pub(super) struct LimitReasons {
    pub reasons: Vec<(BlockReason, Reason)>,
    /// The partitions on which no limit would block the work, once it is created.
    pub open: Vec<PartitionId>,
}

impl LimitReasons {
    fn has_room_for(&self, cause: BlockReason) -> bool {
        self.reasons.len() < MAX_REASONS && self.reasons.iter().all(|known| known.0 != cause)
    }
}

pub(super) fn check(cluster: &Cluster, app: &App, group: GroupId) -> LimitReasons {
    let mut limits = LimitReasons { reasons: Vec::new(), open: Vec::new() };
    // What keeps tasks from being created comes first, that of `group` before the others'.
    let others = app.waiting().map(|(other, _)| other).filter(|&other| other != group);
    for refused in [group].into_iter().chain(others) {
        for &found in cluster.refusals(app, refused).iter() {
            let Refusal { cause, hard, used, needed } = found;
            if limits.has_room_for(cause) {
                let violation = Violation { cause, limit: hard, held: used };
                let worded = refusal::reason(cluster, app, refused, found);
                let worded =
                    worded.unwrap_or_else(|| reason(cluster, app, refused, violation, needed));
                limits.reasons.push((cause, worded));
            }
        }
    }
    for partition in suited_partitions(cluster, app, group) {
        let found = violations(cluster, app, group, partition);
        if found.is_empty() {
            limits.open.push(partition);
        }
        for (violation, needed) in found {
            if limits.has_room_for(violation.cause) {
                let reason = reason(cluster, app, group, violation, needed);
                limits.reasons.push((violation.cause, reason));
            }
        }
    }
    limits
}

/// The partitions of a group that have nodes for it; if none has, the first of them.
pub(super) fn suited_partitions(cluster: &Cluster, app: &App, group: GroupId) -> Vec<PartitionId> {
    let group = app.group(group);
    let eligible = cluster.nodes.eligible(&group.shape.constraints);
    let suits = |id: &&PartitionId| cluster.has_any_in(**id, &eligible);
    let suited: Vec<_> = group.partitions.iter().filter(suits).copied().collect();
    if suited.is_empty() { group.partitions.iter().take(1).copied().collect() } else { suited }
}

/// Each limit that one task of `group`, or the whole gang, would exceed on `partition`, with the
/// amount that it needs. The limits on its creation are left out.
pub(super) fn violations(
    cluster: &Cluster,
    app: &App,
    group: GroupId,
    partition: PartitionId,
) -> Vec<(Violation, Amount)> {
    let mut found = Vec::<(Violation, _)>::new();
    for shape in asked_shapes(app, group, partition) {
        let ask = TaskAsk { app, shape: &shape, partition, borrowed: false };
        let _: ControlFlow<()> = cluster.violations(&cluster.usages, ask, |violation| {
            let cause = violation.cause;
            let is_new = found.iter().all(|(known, _)| known.cause != cause);
            if is_new && cause != BlockReason::NotModelled {
                found.push((violation, cause.resource().map_or(1, |id| shape.demand.get(id))));
            }
            ControlFlow::Continue(())
        });
    }
    found
}

/// The requests to check against limits: one task's or, for a gang, the sum of the members that may
/// use `partition`, and then each driver's.
fn asked_shapes(app: &App, group: GroupId, partition: PartitionId) -> Vec<TaskShape> {
    let created =
        |shape: &TaskShape| TaskShape { uncreated: false, admission: None, ..shape.clone() };
    let shape = created(&app.group(group).shape);
    if !app.meta.gang {
        return vec![shape];
    }
    let (mut demand, mut drivers) = (Amounts::default(), Vec::new());
    for (_, member) in app.waiting().filter(|(_, member)| member.partitions.contains(&partition)) {
        demand.add(&member.shape.demand.times(member.pending.into()));
        if member.shape.driver {
            drivers.push(created(&member.shape));
        }
    }
    [TaskShape { demand, driver: false, ..shape }].into_iter().chain(drivers).collect()
}

pub(super) fn reason(
    cluster: &Cluster,
    app: &App,
    group: GroupId,
    violation: Violation,
    needed: Amount,
) -> Reason {
    let Violation { cause, limit, held } = violation;
    let scope = cause.scope();
    let path = cluster.tree.path(cause.limiter().unwrap_or(app.meta.queue));
    let resource = cause.resource().map(|id| cluster.catalog.name(id));
    let message = super::owner_wording::sentence(cluster, app, violation, needed)
        .or_else(|| sentence(cluster, app, violation, needed))
        .unwrap_or_else(|| cause.describe(cluster, app, group));
    let reason = Reason {
        queue: Some(path.clone()),
        partition: cluster.scope_name(scope),
        user: cause.binds_user().then(|| app.meta.user.to_string()),
        resource: resource.cloned(),
        holders: holders::of_limit(cluster, app, cause),
        ..Reason::new(cause.code(), message)
    };
    let has_numbers = cause.queue().is_some() && !matches!(cause, BlockReason::OthersTurn { .. });
    if has_numbers { reason.against(limit, held, needed) } else { reason }
}

/// Words a violation with its amounts. `None` for a limit that has none.
fn sentence(cluster: &Cluster, app: &App, violation: Violation, needed: Amount) -> Option<String> {
    let Violation { cause, limit, held } = violation;
    let path = cluster.tree.path(cause.queue()?);
    let place = cluster.scope_phrase(cause.scope());
    let user = app.meta.user_phrase();
    let Some(name) = cause.resource().map(|id| cluster.catalog.name(id)) else {
        let apps = format!("{} of {}", integer(held), count(limit as u64, "application"));
        return match cause {
            BlockReason::ApplicationCap { .. } if limit == 0 => {
                Some(format!("{path} may run no applications"))
            }
            BlockReason::ApplicationCap { .. } => {
                Some(format!("{path} already runs {apps}, the most that it may"))
            }
            BlockReason::UserApplicationCap { .. } => {
                Some(format!("{user} already runs {apps} in {path}, the most that one user may"))
            }
            _ => None,
        };
    };
    let work = match cause {
        BlockReason::DriverShare { .. } => "driver",
        _ if app.meta.gang => "gang",
        _ => cluster.task_noun(),
    };
    let shown = Precision::exceeding(name, [held, needed, limit]);
    let (most, needs) = (shown.named(limit), shown.amount(needed));
    let holds = match held > limit {
        true => format!("{}, more than the {}", shown.named(held), shown.amount(limit)),
        false => format!("{} of the {most}", shown.amount(held)),
    };
    let state = match cause {
        BlockReason::Max { .. } | BlockReason::UserMax { .. } if needed > limit => {
            let kind = if cause.binds_user() { "user limit" } else { "max" };
            let needs = shown.named(needed);
            return Some(format!(
                "The {work} needs {needs}, but the {kind} of {path} {place} is {most}"
            ));
        }
        BlockReason::Max { .. } => format!("{path} holds {holds} that it may have {place}"),
        BlockReason::DriverShare { .. } => {
            format!("Drivers hold {holds} that they may have in {path} {place}")
        }
        _ => format!("{user} holds {holds} that one user may have in {path} {place}"),
    };
    Some(format!("{state}, and the {work} needs {needs}"))
}
