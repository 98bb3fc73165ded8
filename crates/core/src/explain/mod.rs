//! Why work waits, whether it would fit, and what a change would do.
//!
//! There are no rules here. Every verdict comes from running the scheduler on a copy, and every
//! reason from the checks with which the scheduler decides. The cluster itself is never changed.

mod bottlenecks;
mod funnel;
mod holders;
mod judge;
mod limits;
mod outlook;
mod rehearsal;
mod room;
mod suggest;
mod what_if;

use allot_model::format::{count, duration, integer};
use allot_model::owner::Owner;
use allot_model::query::QueryError;
use allot_model::report::{AppState, Explanation, Reason, ReasonCode, Request, Starts, Verdict};
use allot_model::spec::AppSpec;

pub use self::bottlenecks::bottlenecks;
use self::judge::{Judge, Ruling};
use self::rehearsal::Goal;
pub use self::what_if::what_if;
use crate::apps::App;
use crate::ids::{AppId, GroupId, PartitionId, Scope};
use crate::schedule::Blocked;
use crate::{Cluster, query};

/// The most tasks that [`fit`] tries at once.
pub const MOST_TASKS: u64 = 10_000;
/// The most groups of them.
pub const MOST_GROUPS: usize = 100;

/// Why an application's next waiting task or gang waits, if it does.
pub fn why(cluster: &Cluster, name: &str) -> Result<Explanation, QueryError> {
    let (id, _) = cluster.find_app(name)?;
    Ok(explain(cluster, cluster.for_rehearsal(), id, Goal::Next))
}

/// What would become of `spec` if it were submitted now. Its id plays no part.
pub fn fit(cluster: &Cluster, spec: AppSpec) -> Result<Explanation, QueryError> {
    let tasks: u64 = spec.groups.iter().map(|group| u64::from(group.pending)).sum();
    if !(1..=MOST_TASKS).contains(&tasks) || spec.groups.len() > MOST_GROUPS {
        let most = integer(MOST_TASKS.into());
        let cause =
            format!("from 1 to {most} tasks, of up to {MOST_GROUPS} kinds, can be tried at once");
        return Err(QueryError::bad("count", cause));
    }
    if spec.groups.iter().any(|group| !group.running.is_empty()) {
        return Err(QueryError::bad("tasks", "a task that already runs cannot be tried"));
    }
    let mut stage = cluster.for_rehearsal();
    let mut names = (0..).map(|primes| format!("(new){}", "'".repeat(primes)));
    let id = names.find(|name| stage.apps.id(name).is_none()).unwrap_or_default();
    let spec = AppSpec { id: id.clone(), observed: None, message: None, lease: None, ..spec };
    let path = spec.queue.clone();
    stage.submit(spec).map_err(|fault| {
        let cause = fault.message.replace(&format!("application `{id}`"), "the work");
        let is_unknown = cause.contains("does not exist");
        cluster
            .find_queue(&path)
            .err()
            .filter(|_| is_unknown)
            .unwrap_or(QueryError::bad("queue", cause))
    })?;
    let (id, _) = stage.find_app(&id)?;
    Ok(explain(cluster, stage, id, Goal::All))
}

/// `stage` is `shown` made ready for a round, and has the application.
fn explain(shown: &Cluster, mut stage: Cluster, id: AppId, goal: Goal) -> Explanation {
    let owner = stage.tree.owner;
    let mut answer = Explanation {
        verdict: Verdict::None,
        summary: String::new(),
        reasons: Vec::new(),
        estimate: owner != Owner::Allot,
        owner,
        owner_message: None,
        request: None,
        funnel: Vec::new(),
        line: None,
        queue: None,
        starts: Starts::default(),
        preemption: None,
        suggestions: Vec::new(),
    };
    let Some(app) = stage.apps.get(id).cloned() else { return answer };
    let told = app.message.as_deref().filter(|_| !app.head.rejected && app.ended.is_none());
    answer.owner_message = told.filter(|_| answer.estimate).map(Into::into);
    let refusal = stage.reopen(id);
    if let Some(group) = stage.next_group(id) {
        let case = Case::new(shown, &stage, id, group, goal, refusal.is_some());
        if let Some(case) = case {
            case.tell(&mut answer);
        }
    }
    if let Some(refusal) = refusal {
        answer.verdict = Verdict::Never;
        answer.reasons.insert(0, refusal);
    }
    answer.summary = summary(&answer, &app, goal);
    answer
}

/// One application's waiting work, before and after a round.
struct Case<'a> {
    shown: &'a Cluster,
    before: &'a Cluster,
    after: Cluster,
    id: AppId,
    /// The group that is held back, else the first to start.
    group: GroupId,
    goal: Goal,
    ruling: Ruling,
    is_refused: bool,
    /// How many tasks of other applications the round starts.
    others: u64,
}

impl<'a> Case<'a> {
    fn new(
        shown: &'a Cluster,
        before: &'a Cluster,
        id: AppId,
        first: GroupId,
        goal: Goal,
        is_refused: bool,
    ) -> Option<Self> {
        let mut after = before.clone();
        let started = after.run_round(None).round.started;
        let own =
            u64::from(after.apps.get(id)?.next_task.wrapping_sub(before.apps.get(id)?.next_task));
        let ruling = Judge::new(before).rule(&after, id, goal);
        let group = ruling.cause.map_or(first, |(group, _)| group);
        // What is refused takes nothing, so it is explained by the state that it was refused in.
        let (after, others) = if is_refused { (before.clone(), 0) } else { (after, started - own) };
        Some(Self { shown, before, after, id, group, goal, ruling, is_refused, others })
    }

    fn tell(&self, answer: &mut Explanation) {
        let Some(app) = self.before.apps.get(self.id) else { return };
        let group = app.group(self.group);
        let partition = self.ruling.cause.and_then(|(_, blocked)| blocked.partition());
        let partition = partition.or(group.partitions.first().copied());
        answer.verdict = self.ruling.verdict;
        answer.request = Some(request(self.before, app, self.group));
        answer.funnel = funnel::funnel(self.before, app, self.group).steps;
        answer.queue = self.queue_row(app, partition);
        answer.starts = outlook::starts(app, &self.after, self.id);
        if !self.is_refused {
            answer.line = Some(outlook::place_in_line(self.before, self.id, app));
        }
        if answer.verdict == Verdict::Waits && !self.is_refused {
            answer.preemption = outlook::preemption(&self.after, self.id, self.group);
        }
        if answer.verdict != Verdict::Starts {
            answer.reasons = self.reasons(answer);
        }
        if answer.verdict != Verdict::Starts || self.is_refused {
            answer.suggestions = suggest::suggestions(self);
        }
    }

    /// The binding one comes first, then those of its kind, then the rest.
    fn reasons(&self, answer: &Explanation) -> Vec<Reason> {
        let Some(app) = self.after.apps.get(self.id) else { return Vec::new() };
        let binding = self.ruling.cause.map(|(_, blocked)| blocked);
        let limits = limits::check(&self.after, app, self.group);
        let room = room::reasons(&self.after, app, self.group, &limits.open, self.ruling);
        let is_limit = binding.is_some_and(Blocked::is_limit);
        let mut ranked: Vec<_> =
            room.into_iter().map(|reason| (if is_limit { 3 } else { 1 }, reason)).collect();
        for (blocked, reason) in limits.reasons {
            ranked.push((if Some(blocked) == binding { 0 } else { 2 }, reason));
        }
        let reservation = app
            .blocked
            .and_then(|(_, blocked)| outlook::reservation(&self.after, app, self.group, blocked));
        ranked.extend(
            reservation.map(|it| (if it.code == ReasonCode::Reserving { 4 } else { 0 }, it)),
        );
        let unmodelled = outlook::unmodelled(app);
        ranked.extend(
            unmodelled.map(|it| (if binding == Some(Blocked::NotModelled) { 0 } else { 6 }, it)),
        );
        ranked.extend(
            answer.preemption.as_ref().map(|preemption| (5, outlook::preempting(preemption))),
        );
        ranked.extend(
            answer
                .line
                .as_ref()
                .and_then(|line| outlook::behind(line, app, self.others))
                .map(|it| (7, it)),
        );
        ranked.sort_by_key(|&(rank, _)| rank);
        let mut reasons: Vec<_> = ranked.into_iter().map(|(_, reason)| reason).collect();
        // A gang can be stopped by several limits and pools together, and by no one of them alone.
        if let Some(blocked) =
            binding.filter(|_| reasons.iter().all(|it| it.code == ReasonCode::BehindOthers))
        {
            reasons.insert(
                0,
                Reason::new(blocked.code(), blocked.describe(&self.after, app, self.group)),
            );
        }
        reasons
    }

    fn queue_row(
        &self,
        app: &App,
        partition: Option<PartitionId>,
    ) -> Option<allot_model::report::QueueRow> {
        let name = partition.and_then(|id| self.before.scope_name(Scope::Partition(id)));
        // A queue that would be made on demand is not yet in the cluster that is shown.
        let mut clusters = [self.shown, self.before].into_iter();
        clusters.find_map(|cluster| query::queue_row(cluster, &app.head.path, name.as_ref()).ok())
    }
}

fn request(cluster: &Cluster, app: &App, id: GroupId) -> Request {
    let group = app.group(id);
    let name = |&partition| cluster.partitions.get(partition).name.clone();
    Request {
        queue: app.head.path.clone(),
        group: group.name(id),
        tasks: group.pending.into(),
        gang: app.head.gang,
        resources: cluster.catalog.sparse(&group.shape.demand),
        selector: group.shape.constraints.selector.clone(),
        preferred: query::preferred(&group.shape.constraints),
        partitions: group.partitions.iter().map(name).collect(),
    }
}

fn summary(answer: &Explanation, app: &App, goal: Goal) -> String {
    let Starts { tasks, of, node_count, .. } = answer.starts;
    let cause = answer.reasons.first().map_or("", |reason| reason.message.trim_end_matches('.'));
    let stop = if cause.ends_with('?') { "" } else { "." };
    let (cause, nodes) = (lowered(cause), count(node_count, "node"));
    let would = if goal == Goal::All { "would start" } else { "can start" };
    match (answer.verdict, answer.reasons.first().map(|reason| reason.code)) {
        (Verdict::None, _) => match app.state() {
            AppState::Running => "Nothing waits: all its tasks have started.".into(),
            AppState::Waiting => "Nothing waits: it has not asked for any task.".into(),
            state => format!("Nothing waits: it has {}.", state.as_str()),
        },
        (Verdict::Starts, _) if of == 1 => {
            let node = answer.starts.nodes.first().map_or("", |landing| &landing.node);
            format!("It {would} now, on {node}.")
        }
        (Verdict::Starts, _) if tasks == of => {
            format!("All {} {would} now, on {nodes}.", count(of, "task"))
        }
        (Verdict::Starts, _) => format!(
            "{} of its {} waiting tasks {would} now.",
            integer(tasks.into()),
            integer(of.into())
        ),
        (_, Some(ReasonCode::NotModelled)) => {
            format!("{}{stop}", answer.reasons[0].message.trim_end_matches('.'))
        }
        (Verdict::Never, _) if app.head.rejected || app.state().has_ended() => {
            format!(
                "It {} rejected: {cause}{stop}",
                if goal == Goal::All { "would be" } else { "was" }
            )
        }
        (Verdict::Never, _) => format!("It cannot start, even on an empty cluster: {cause}{stop}"),
        (Verdict::Waits, _) if tasks > 0 => {
            format!(
                "{} of {} would start now, and the rest would wait: {cause}{stop}",
                integer(tasks.into()),
                count(of, "task")
            )
        }
        (Verdict::Waits, _) => {
            let preempts = answer.preemption.as_ref().filter(|it| it.in_seconds > 0);
            let until =
                preempts.map(|it| format!(", until it may preempt in {}", duration(it.in_seconds)));
            let waits = if goal == Goal::All { "would wait" } else { "waits" };
            format!("It {waits}{}: {cause}{stop}", until.unwrap_or_default())
        }
    }
}

/// A sentence as the end of another. Only the words that Allot's own sentences start with are
/// lowered: any other may be a name.
fn lowered(sentence: &str) -> String {
    const OPENINGS: [&str; 12] = [
        "The",
        "It",
        "Its",
        "No",
        "None",
        "Only",
        "Each",
        "Queue",
        "User",
        "Partition",
        "Drivers",
        "Room",
    ];
    match sentence.split_once(' ').filter(|(first, _)| OPENINGS.contains(first)) {
        Some((first, rest)) => format!("{} {rest}", first.to_lowercase()),
        None => sentence.into(),
    }
}
