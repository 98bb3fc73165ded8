//! Why work waits, whether it would fit, and what a change would do.
//!
//! There are no rules here. Every verdict comes from running the scheduler on a copy, and every
//! reason from the checks with which the scheduler decides. The cluster itself is never changed.

mod bottlenecks;
mod diagnosis;
mod estimate;
mod forecast;
mod funnel;
mod holders;
mod limits;
mod nodes;
mod owner_wording;
pub(crate) mod simulation;
mod suggest;
mod summary;
mod trial;
mod verdict;
mod what_if;

use allot_model::report::Explanation;
use allot_model::selector::Requirement;

pub use self::bottlenecks::bottlenecks;
use self::diagnosis::Diagnosis;
use self::trial::StartGoal;
pub use self::what_if::{compare, what_if};
use crate::prelude::*;

impl Cluster {
    /// Whether any of `nodes` is in `partition`.
    fn has_any_in(&self, partition: PartitionId, nodes: &RoaringBitmap) -> bool {
        self.nodes.by_partition.get(&partition).is_some_and(|members| !members.is_disjoint(nodes))
    }

    fn nodes_matching(&self, term: &Requirement) -> RoaringBitmap {
        self.nodes.matching(&Selector::default().and([term.clone()]))
    }
}

/// The most tasks that [`fit`] tries at once.
pub const MAX_TASKS: u64 = 10_000;
/// The most task groups that [`fit`] tries at once.
pub const MAX_GROUPS: usize = 100;

/// Why an application's next waiting task or gang waits, if it does.
pub fn why(cluster: &Cluster, name: &str) -> Result<Explanation, QueryError> {
    let ((id, _), mut trial) = (cluster.find_app(name)?, cluster.for_trial());
    // A rejected application would have to be submitted again, so it goes to the back of the queue.
    let id = trial.renumber_rejected(id).unwrap_or(id);
    Ok(explain(cluster, trial, id, StartGoal::Next))
}

/// What would happen to `spec` if it were submitted now. Its id is ignored.
pub fn fit(cluster: &Cluster, spec: AppSpec) -> Result<Explanation, QueryError> {
    let tasks: u64 = spec.groups.iter().map(|group| u64::from(group.pending)).sum();
    if !(1..=MAX_TASKS).contains(&tasks) || spec.groups.len() > MAX_GROUPS {
        let most = integer(MAX_TASKS.into());
        let cause =
            format!("from 1 to {most} tasks, of up to {MAX_GROUPS} kinds, can be tried at once");
        return Err(QueryError::bad("count", cause));
    }
    if spec.groups.iter().any(|group| !group.running.is_empty()) {
        return Err(QueryError::bad("tasks", "a task that already runs cannot be tried"));
    }
    let mut trial = cluster.for_trial();
    let mut names = (0..).map(|primes| format!("(new){}", "'".repeat(primes)));
    let id = names.find(|name| trial.apps.id(name).is_none()).unwrap_or_default();
    let spec = AppSpec { id, observed: None, message: None, lease: None, ..spec };
    let spec = trial.as_submitted(spec);
    let (id, queue) =
        trial.register(&spec).map_err(|fault| match (&fault, cluster.find_queue(&spec.queue)) {
            (SubmitError::UnknownQueue { .. }, Err(unknown)) => unknown,
            _ => QueryError::bad("queue", format!("the work {fault}")),
        })?;
    trial.insert_app((id, queue), spec);
    Ok(explain(cluster, trial, id, StartGoal::All))
}

/// `original` is the cluster that the user sees, and `trial` a copy of it that has the application.
fn explain(original: &Cluster, mut trial: Cluster, id: AppId, goal: StartGoal) -> Explanation {
    let (owner, estimate) = (trial.tree.owner.name, !trial.tree.owner.semantics.is_native);
    let mut answer = Explanation { owner, estimate, ..Explanation::default() };
    let Some(app) = trial.apps.get(id).cloned() else { return answer };
    if estimate && app.is_open() {
        answer.owner_message = app.message.as_deref().map(Into::into);
    }
    let refusal = trial.requeue_rejected(id);
    let is_refused = refusal.is_some();
    if let Some(diagnosis) = Diagnosis::new(original, &trial, id, goal, is_refused) {
        diagnosis.fill_answer(&mut answer);
    }
    owner_wording::qualify(&trial, &app, &mut answer);
    if let Some(refusal) = refusal {
        answer.verdict = Verdict::Never;
        answer.reasons.retain(|reason| !diagnosis::repeats(&refusal, reason));
        answer.reasons.insert(0, refusal);
    }
    answer.summary = summary::summary(&answer, &app, goal, is_refused);
    answer
}
