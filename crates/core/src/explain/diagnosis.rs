//! Explains one application's waiting work, by comparing the cluster before and after a round.
//!
//! Reasons describe the state after the round, so they count the work that would start first. The
//! funnel and the queue's row describe the cluster as shown, so they agree with its pages.

use allot_model::report::{Explanation, PendingRequest, Preemption, QueuePosition, QueueRow};

use super::funnel::Funnel;
use super::nodes::NodeReason;
use super::rivals::Rivals;
use super::summary::lowered;
use super::trial::StartGoal;
use super::verdict::{Evaluation, Evaluator};
use super::{Depth, Question, forecast, limits, nodes, suggest};
use crate::prelude::*;
use crate::query;

/// The most further groups of one workload that get a reason of their own.
const MAX_OTHER_GROUPS: usize = 3;

/// What one round makes of a trial copy.
#[derive(Clone, Debug)]
pub(super) struct Round {
    pub after: Cluster,
    /// How many tasks it started.
    started: u64,
}

impl Round {
    pub fn of(before: &Cluster) -> Self {
        let mut after = before.clone();
        let started = after.run_round(None).round.started;
        Self { after, started }
    }

    /// For a question whose answer no round could change.
    pub fn skipped(before: &Cluster) -> Self {
        Self { after: before.clone(), started: 0 }
    }
}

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
    /// Whether the application is only being tried.
    pub is_new: bool,
    pub is_refused: bool,
    pub rivals: Rivals,
    /// The workload's other groups that wait, the worst first.
    other_groups: Vec<(GroupId, Evaluation)>,
    /// How many tasks of other applications the round starts.
    others: u64,
    reservation: Option<Reason>,
    preemption: Option<Preemption>,
}

/// The order in which reasons are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ReasonOrder {
    /// Admission refuses the task before any scheduler sees it.
    NotCreated,
    Held,
    Binding,
    Nodes,
    Limit,
    /// A reason that rules out only some partitions, or that matters only once a limit lifts.
    Lesser,
    Reserving,
    Preempting,
    OtherGroup,
    NotModelled,
    QueuePosition,
}

impl<'a> Diagnosis<'a> {
    /// `None` if the application has no waiting task.
    pub fn new(
        original: &'a Cluster,
        before: &'a Cluster,
        Round { after, started }: &Round,
        Question { id, goal, is_new, task }: Question,
        is_refused: bool,
    ) -> Option<Self> {
        let (first, app, was) = (before.next_group(id)?, after.apps.get(id)?, before.apps.get(id)?);
        let own = app.next_task.wrapping_sub(was.next_task);
        let (mut evaluator, mut other_groups) = (Evaluator::new(before), Vec::new());
        let evaluation = match task {
            // A group's oldest tasks start first.
            Some((group, place)) if app.group(group).pending + place < was.group(group).pending => {
                Evaluation { verdict: Verdict::Starts, cause: None }
            }
            Some((group, _)) if app.group(group).pending > 0 => {
                evaluator.evaluate_group(after, app, group, StartGoal::Next)
            }
            _ if before.has_pods(app) && !app.meta.gang && app.pending > 0 => {
                other_groups = evaluator.evaluate_each(after, app, goal);
                let worst = (!other_groups.is_empty()).then(|| other_groups.remove(0).1);
                worst.unwrap_or_else(|| evaluator.evaluate(after, id, goal))
            }
            _ => evaluator.evaluate(after, id, goal),
        };
        let asked = task.map_or(first, |(group, _)| group);
        let group = evaluation.cause.map_or(asked, |(group, _)| group);
        // Some pods of a workload may preempt, though it can never start whole or others are held.
        let can_start_later = |evaluation: Evaluation| {
            evaluation.verdict == Verdict::Waits && evaluation.hold(app).is_none()
        };
        let is_whole_only = matches!(evaluation.cause, Some((_, BlockReason::Affinity { .. })))
            && evaluation.verdict == Verdict::Never
            && can_start_later(evaluator.evaluate_group(after, app, group, StartGoal::Next));
        let preemptor =
            (is_whole_only || can_start_later(evaluation)).then_some(group).or_else(|| {
                other_groups
                    .iter()
                    .find(|(_, other)| can_start_later(*other))
                    .map(|&(group, _)| group)
            });
        let rivals = Rivals::of(before, after, id);
        // Refused work never joins a round, so it is explained by the state before one.
        let (mut after, others) = match is_refused {
            true => (before.clone(), 0),
            false => (after.clone(), started.saturating_sub(own.into())),
        };
        let waits = can_start_later(evaluation) && !is_refused;
        let preemptor = preemptor.filter(|_| !is_refused);
        let preemption =
            preemptor.and_then(|group| forecast::preemption(&rivals.copy_of(&after), id, group));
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
            is_new,
            is_refused,
            rivals,
            other_groups,
            others,
            reservation,
            preemption,
        })
    }

    pub fn fill_answer(self, answer: &mut Explanation, depth: Depth) {
        let Some(app) = self.before.apps.get(self.id) else { return };
        answer.verdict = self.evaluation.verdict;
        let is_whole = depth == Depth::Whole;
        if is_whole {
            answer.request = Some(request(self.before, app, self.group));
            answer.funnel = Funnel::shown_on(self.original, self.before, app, self.group).steps;
            answer.queue = self.queue_row(app);
        }
        answer.starts = forecast::starts(app, &self.after, self.id);
        // The place in line is the last of the reasons, so a summary has it only if there is no cause.
        let is_last_resort = answer.verdict == Verdict::Waits && self.evaluation.cause.is_none();
        let is_in_line = (is_whole || is_last_resort)
            && !self.is_refused
            && !self.before.orders_by_task_priority();
        answer.line = is_in_line.then(|| forecast::queue_position(self.before, self.id, app));
        let mut named = app.group(self.group).named.iter().flat_map(|named| named.iter());
        if let Some(message) = named.find_map(|task| task.message.clone()) {
            answer.owner_message = answer.estimate.then_some(message);
        }
        if answer.verdict != Verdict::Starts {
            answer.reasons = self.reasons(answer);
            answer.notes.extend(self.alike_note());
        }
        if answer.verdict == Verdict::Unknown && self.goal == StartGoal::All && app.pending > 1 {
            self.add_certain_shortfall(answer);
        }
        let is_barred = self.is_refused && self.before.current_refusal(self.id).is_some();
        let is_changeable = matches!(self.evaluation.verdict, Verdict::Waits | Verdict::Never)
            && self.evaluation.hold(app).is_none()
            && answer.reasons.first().is_none_or(|first| first.code != ReasonCode::Nominated);
        if is_whole && (is_changeable || is_barred) {
            answer.suggestions = suggest::suggestions(&self);
        }
        answer.preemption = self.preemption;
    }

    /// Replaces `Unknown` if some tasks would wait even though all that Allot cannot check held.
    fn add_certain_shortfall(&self, answer: &mut Explanation) {
        let mut best = self.rivals.copy_of(self.before);
        best.change_app(self.id, |app| {
            for group in &mut app.groups {
                Arc::make_mut(&mut group.shape).constraints.unmodelled.clear();
            }
        });
        best.backlog.wake(self.id);
        let Round { after, .. } = Round::of(&best);
        let evaluation = Evaluator::new(&best).evaluate(&after, self.id, self.goal);
        let Some((reason, app)) =
            main_reason(&after, self.id, evaluation).zip(after.apps.get(self.id))
        else {
            return;
        };
        answer.verdict = evaluation.verdict;
        answer.reasons.insert(0, reason);
        let (most, all) = (answer.starts.of.saturating_sub(app.pending), answer.starts.of);
        let (most, all) = (integer(most.into()), count(all, after.noun_for(app)));
        answer.notes.push(format!(
            "At most {most} of its {all} would start in free room, and perhaps fewer."
        ));
    }

    fn reasons(&self, answer: &Explanation) -> Vec<Reason> {
        let Some(app) = self.after.apps.get(self.id) else { return Vec::new() };
        let reservation = self.reservation.clone();
        let mut ranked = obstacles(&self.after, app, self.group, self.evaluation, reservation);
        if let Some(preemption) = &self.preemption {
            ranked.push((
                ReasonOrder::Preempting,
                forecast::preempting(preemption, self.after.noun_for(app)),
            ));
        }
        let first = QueuePosition {
            position: 1,
            of: 1,
            tasks_ahead: 0,
            demand_ahead: Resources::default(),
        };
        let position = answer.line.as_ref().unwrap_or(&first);
        let behind = forecast::behind(position, app, self.others, self.after.noun_for(app))
            .filter(|_| answer.verdict == Verdict::Waits && !self.is_refused);
        ranked.extend(behind.map(|reason| (ReasonOrder::QueuePosition, reason)));
        let others = self.other_groups(app).into_iter();
        ranked.extend(others.map(|reason| (ReasonOrder::OtherGroup, reason)));
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked.into_iter().map(|(_, reason)| reason).collect()
    }

    /// Says how many pods of other groups share the kind of cause, since the reason is about one.
    fn alike_note(&self) -> Option<String> {
        let app = self.after.apps.get(self.id)?;
        let alike = self
            .other_groups
            .iter()
            .filter(|(_, other)| other.kind(app) == self.evaluation.kind(app));
        let tasks: u64 = alike.map(|&(group, _)| u64::from(app.group(group).pending)).sum();
        let is_cut = self.other_groups.len() + 1 < app.waiting().count();
        let least = if is_cut { "at least " } else { "" };
        let others = count(tasks, "more pod");
        (tasks > 0).then(|| format!("The same kind of cause holds back {least}{others}. Ask by a pod's name for its own figures."))
    }

    /// The main reason of each further kind of cause among the workload's other groups.
    fn other_groups(&self, app: &App) -> Vec<Reason> {
        let kind = |evaluation: &Evaluation| evaluation.kind(app);
        let mut seen = BTreeSet::from([kind(&self.evaluation)]);
        let new = self.other_groups.iter().filter(|(_, evaluation)| seen.insert(kind(evaluation)));
        let reasons = new.take(MAX_OTHER_GROUPS).filter_map(|&(group, evaluation)| {
            let reason = main_reason(&self.after, self.id, evaluation)?;
            let alike =
                self.other_groups.iter().filter(|(_, other)| kind(other) == kind(&evaluation));
            let tasks = alike.map(|&(other, _)| u64::from(app.group(other).pending)).sum();
            let tasks = count(tasks, &format!("other {}", self.after.noun_for(app)));
            let name = match app.group(group).named.as_deref() {
                Some([first, ..]) => first.name.clone(),
                _ => app.group(group).name(group),
            };
            let message = format!("For {tasks} ({}): {}", excerpt(&name), lowered(&reason.message));
            Some(Reason { message, ..reason })
        });
        reasons.collect()
    }

    /// The partition on which the queue's figures bear on the answer; `None` for the whole cluster.
    fn queue_scope(&self, app: &App) -> Option<PartitionId> {
        let (TaskGroup { shape, partitions, .. }, cause) =
            (app.group(self.group), self.evaluation.cause);
        let blamed = cause.and_then(|(_, cause)| cause.partition());
        if !self.before.has_pods(app) || partitions.len() < 2 {
            return blamed.or(partitions.first().copied());
        }
        if cause.is_some_and(|(_, cause)| cause.is_limit()) {
            return blamed;
        }
        // Nearly every partition is open to a pod, so being first or tried first means nothing.
        let nodes = self.before.nodes_that_could_take(shape);
        let mut suited =
            partitions.iter().copied().filter(|&id| self.before.has_any_in(id, &nodes));
        suited.next().filter(|_| suited.next().is_none())
    }

    fn queue_row(&self, app: &App) -> Option<QueueRow> {
        let name = self.queue_scope(app).map(|id| self.before.partition_name(id));
        // A queue that would be made on demand is not yet in the cluster that is shown.
        let mut clusters = [self.original, self.before].into_iter();
        clusters.find_map(|cluster| query::queue_row(cluster, &app.meta.path, name.as_ref()).ok())
    }
}

/// The reason that [`why`](super::why) would put first. `after` has had its round.
pub(super) fn main_reason(after: &Cluster, id: AppId, evaluation: Evaluation) -> Option<Reason> {
    let ((group, _), app) = evaluation.cause.zip(after.apps.get(id))?;
    let waits = evaluation.verdict == Verdict::Waits && evaluation.hold(app).is_none();
    let reservation = waits.then(|| forecast::reservation(after, id, group)).flatten();
    let ranked = obstacles(after, app, group, evaluation, reservation).into_iter();
    ranked.min_by_key(|&(rank, _)| rank).map(|(_, reason)| reason)
}

/// All that is in the way of one group, each with its rank.
fn obstacles(
    cluster: &Cluster,
    app: &App,
    group: GroupId,
    evaluation: Evaluation,
    reservation: Option<Reason>,
) -> Vec<(ReasonOrder, Reason)> {
    let (binding, shape) = (evaluation.cause.map(|cause| cause.1), &app.group(group).shape);
    let waits = evaluation.verdict != Verdict::Never;
    let mut ranked = Vec::new();
    if let Some(hold) = &shape.hold {
        ranked.push((ReasonOrder::Held, Reason::new(hold.code, hold.message.clone())));
    }
    let limits = limits::check(cluster, app, group);
    let refusal = cluster.creation_refusal(app, group).map(|refusal| refusal.cause);
    let refusal = refusal.filter(|_| {
        waits || binding.is_none_or(|cause| !cause.is_limit() && cause != BlockReason::Held)
    });
    for (cause, reason) in limits.reasons {
        // Work that only waits can start somewhere, so a limit that it can never meet must be
        // on another partition.
        let is_elsewhere = waits && (reason.needed > reason.limit || cause.queue().is_none());
        let rank = match Some(cause) == binding {
            _ if Some(cause) == refusal => ReasonOrder::NotCreated,
            true if !waits && shape.uncreated => ReasonOrder::NotCreated,
            _ if is_elsewhere => ReasonOrder::Lesser,
            true => ReasonOrder::Binding,
            false => ReasonOrder::Limit,
        };
        ranked.push((rank, reason));
    }
    let is_later = binding.is_some_and(BlockReason::is_limit)
        && ranked.iter().any(|&(rank, _)| rank <= ReasonOrder::Binding);
    for NodeReason { reason, is_temporary } in
        nodes::reasons(cluster, app, group, &limits.open, evaluation)
    {
        let is_elsewhere = waits && !is_temporary;
        let rank = if is_elsewhere || is_later { ReasonOrder::Lesser } else { ReasonOrder::Nodes };
        ranked.push((rank, reason));
    }
    ranked.extend(reservation.map(|reason| match reason.code {
        ReasonCode::Nominated => (ReasonOrder::Held, reason),
        ReasonCode::Reserving => (ReasonOrder::Reserving, reason),
        _ => (ReasonOrder::Binding, reason),
    }));
    let is_unsure = binding == Some(BlockReason::NotModelled);
    let unsure = if is_unsure { ReasonOrder::Binding } else { ReasonOrder::NotModelled };
    ranked.extend(forecast::unmodelled(app).map(|reason| (unsure, reason)));
    // Add the scheduler's own reason if none above covers it: several limits and partitions may
    // block a gang together, and nothing above reports affinity among a gang's members.
    let is_missing = |cause: &BlockReason| match cause {
        BlockReason::Affinity { .. } if app.meta.gang => {
            ranked.iter().all(|(_, reason)| reason.code != cause.code())
        }
        _ => ranked.iter().all(|entry| entry.0 > ReasonOrder::Reserving),
    };
    if let Some(cause) = binding.filter(is_missing) {
        let message = cause.describe(cluster, app, group);
        ranked.push((ReasonOrder::Binding, Reason::new(cause.code(), message)));
    }
    ranked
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
