//! Explains one application's waiting work, by comparing the cluster before and after a round.
//!
//! Reasons describe the state after the round, so they count the work that would start first. The
//! funnel and the queue's row describe the cluster as shown, so they agree with its pages.

use allot_model::report::{Explanation, PendingRequest, Preemption, QueueRow};

use super::funnel::Funnel;
use super::trial::StartGoal;
use super::verdict::{Evaluation, Evaluator};
use super::{forecast, limits, nodes, suggest};
use crate::prelude::*;
use crate::query;

pub(super) struct Diagnosis<'a> {
    pub original: &'a Cluster,
    pub before: &'a Cluster,
    /// The cluster after the round, less this work's own reservation, which is no obstacle to it.
    pub after: Cluster,
    pub id: AppId,
    /// The group that is blocked, or else the first to start.
    pub group: GroupId,
    pub goal: StartGoal,
    pub evaluation: Evaluation,
    pub is_refused: bool,
    /// How many tasks of other applications the round starts.
    others: u64,
    reservation: Option<Reason>,
    preemption: Option<Preemption>,
}

/// The order in which reasons are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ReasonOrder {
    Binding,
    Nodes,
    Limit,
    /// A reason that rules out only some partitions, or that matters only once a limit lifts.
    Lesser,
    Reserving,
    Preempting,
    NotModelled,
    QueuePosition,
}

impl<'a> Diagnosis<'a> {
    /// `None` if the application has no waiting task.
    pub fn new(
        original: &'a Cluster,
        before: &'a Cluster,
        id: AppId,
        goal: StartGoal,
        is_refused: bool,
    ) -> Option<Self> {
        let (first, mut after) = (before.next_group(id)?, before.clone());
        let started = after.run_round(None).round.started;
        let own = after.apps.get(id)?.next_task.wrapping_sub(before.apps.get(id)?.next_task);
        let evaluation = Evaluator::new(before).evaluate(&after, id, goal);
        let group = evaluation.cause.map_or(first, |(group, _)| group);
        // Refused work never joins a round, so it is explained by the state before one.
        let (mut after, others) =
            if is_refused { (before.clone(), 0) } else { (after, started - u64::from(own)) };
        let waits = evaluation.verdict == Verdict::Waits && !is_refused;
        let preemption = waits.then(|| forecast::preemption(&after, id, group)).flatten();
        let reservation = waits.then(|| forecast::reservation(&after, id, group)).flatten();
        after.take_own_reservation(id, group);
        Some(Self {
            original,
            before,
            after,
            id,
            group,
            goal,
            evaluation,
            is_refused,
            others,
            reservation,
            preemption,
        })
    }

    pub fn fill_answer(self, answer: &mut Explanation) {
        let Some(app) = self.before.apps.get(self.id) else { return };
        let partition = self.evaluation.cause.and_then(|(_, cause)| cause.partition());
        let partition = partition.or(app.group(self.group).partitions.first().copied());
        answer.verdict = self.evaluation.verdict;
        answer.request = Some(request(self.before, app, self.group));
        answer.funnel = Funnel::shown_on(self.original, self.before, app, self.group).steps;
        answer.queue = self.queue_row(app, partition);
        answer.starts = forecast::starts(app, &self.after, self.id);
        answer.line =
            (!self.is_refused).then(|| forecast::queue_position(self.before, self.id, app));
        if answer.verdict != Verdict::Starts {
            answer.reasons = self.reasons(answer);
        }
        let is_barred = self.is_refused && self.before.current_refusal(self.id).is_some();
        let is_held = matches!(self.evaluation.cause, Some((_, BlockReason::Held)));
        if (answer.verdict != Verdict::Starts && !is_held) || is_barred {
            answer.suggestions = suggest::suggestions(&self);
        }
        answer.preemption = self.preemption;
    }

    fn reasons(&self, answer: &Explanation) -> Vec<Reason> {
        let Some(app) = self.after.apps.get(self.id) else { return Vec::new() };
        let binding = self.evaluation.cause.map(|cause| cause.1);
        let waits = answer.verdict == Verdict::Waits;
        let limits = limits::check(&self.after, app, self.group);
        let mut ranked = Vec::new();
        for (cause, reason) in limits.reasons {
            // Work that only waits can start somewhere, so a limit that it can never meet must be
            // on another partition.
            let is_elsewhere = waits && (reason.needed > reason.limit || cause.queue().is_none());
            let rank = match Some(cause) == binding {
                _ if is_elsewhere => ReasonOrder::Lesser,
                true => ReasonOrder::Binding,
                false => ReasonOrder::Limit,
            };
            ranked.push((rank, reason));
        }
        for reason in nodes::reasons(&self.after, app, self.group, &limits.open, self.evaluation) {
            let is_elsewhere = waits && !nodes::is_temporary(reason.code);
            let is_later = binding.is_some_and(BlockReason::is_limit)
                && ranked.iter().any(|&(rank, _)| rank == ReasonOrder::Binding);
            let rank =
                if is_elsewhere || is_later { ReasonOrder::Lesser } else { ReasonOrder::Nodes };
            ranked.push((rank, reason));
        }
        ranked.extend(self.reservation.clone().map(|reason| match reason.code {
            ReasonCode::Reserving => (ReasonOrder::Reserving, reason),
            _ => (ReasonOrder::Binding, reason),
        }));
        let is_unsure = binding == Some(BlockReason::NotModelled);
        let unsure = if is_unsure { ReasonOrder::Binding } else { ReasonOrder::NotModelled };
        ranked.extend(forecast::unmodelled(app).map(|reason| (unsure, reason)));
        // Add the scheduler's own reason if none above covers it: several limits and partitions may
        // block a gang together, and nothing above reports a hold or affinity within a gang.
        let is_missing = |cause: &BlockReason| match cause {
            BlockReason::Held | BlockReason::Affinity { .. } => {
                ranked.iter().all(|(_, reason)| reason.code != cause.code())
            }
            _ => ranked.iter().all(|entry| entry.0 > ReasonOrder::Reserving),
        };
        if let Some(cause) = binding.filter(is_missing) {
            let message = cause.describe(&self.after, app, self.group);
            ranked.push((ReasonOrder::Binding, Reason::new(cause.code(), message)));
        }
        if let Some(preemption) = &self.preemption {
            ranked.push((ReasonOrder::Preempting, forecast::preempting(preemption)));
        }
        let position = if waits { answer.line.as_ref() } else { None };
        let behind = position.and_then(|position| forecast::behind(position, app, self.others));
        ranked.extend(behind.map(|reason| (ReasonOrder::QueuePosition, reason)));
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked.into_iter().map(|(_, reason)| reason).collect()
    }

    fn queue_row(&self, app: &App, partition: Option<PartitionId>) -> Option<QueueRow> {
        let name = partition.map(|id| self.before.partition_name(id));
        // A queue that would be made on demand is not yet in the cluster that is shown.
        let mut clusters = [self.original, self.before].into_iter();
        clusters.find_map(|cluster| query::queue_row(cluster, &app.meta.path, name.as_ref()).ok())
    }
}

/// Whether `reason` only says again what `refusal` does.
pub(super) fn repeats(refusal: &Reason, reason: &Reason) -> bool {
    match (refusal.code, reason.code) {
        (ReasonCode::NoAccess | ReasonCode::UnknownPartition, ReasonCode::EmptyPartition) => true,
        (ReasonCode::GangOverMax, ReasonCode::QueueMax) => {
            (&refusal.queue, &refusal.partition, &refusal.resource)
                == (&reason.queue, &reason.partition, &reason.resource)
        }
        _ => false,
    }
}

fn request(cluster: &Cluster, app: &App, id: GroupId) -> PendingRequest {
    let group = app.group(id);
    let name = |&partition| cluster.partition_name(partition);
    PendingRequest {
        queue: app.meta.path.clone(),
        group: group.name(id),
        tasks: group.pending.into(),
        gang: app.meta.gang,
        resources: cluster.catalog.sparse(&group.shape.demand),
        selector: group.shape.constraints.selector.clone(),
        preferred: query::preferred(&group.shape.constraints),
        partitions: group.partitions.iter().map(name).collect(),
    }
}
