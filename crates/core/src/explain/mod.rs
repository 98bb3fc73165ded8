//! Why work waits, whether it would fit, and what a change would do.
//!
//! There are no rules here. Every verdict comes from running the scheduler on a copy, and every
//! reason from the checks with which the scheduler decides. The cluster itself is never changed.

mod bottlenecks;
mod cordons;
mod diagnosis;
mod estimate;
mod existing_work;
mod forecast;
mod funnel;
mod holders;
mod lasting;
mod limits;
mod new_work;
mod nodes;
mod owner_message;
mod owner_wording;
mod placed_tasks;
mod rivals;
mod selector_hints;
pub(crate) mod simulation;
mod suggest;
mod summary;
mod trial;
mod unreported;
mod verdict;
mod waiting_work;
mod what_if;

use allot_model::report::Explanation;
use allot_model::selector::Requirement;

use self::diagnosis::{Diagnosis, Round};
pub use self::existing_work::{WaitingRequest, copy_of};
pub use self::new_work::{MAX_GROUPS, MAX_TASKS, fit, fit_together};
use self::trial::StartGoal;
use self::waiting_work::SharedRound;
pub use self::waiting_work::{WaitingWork, apps, bottlenecks};
pub use self::what_if::{compare, what_if};
use crate::prelude::*;

impl Cluster {
    /// Whether any of `nodes` is in `partition`.
    fn has_any_in(&self, partition: PartitionId, nodes: &RoaringBitmap) -> bool {
        self.nodes.by_partition.get(&partition).is_some_and(|members| !members.is_disjoint(nodes))
    }

    fn is_undivided(&self) -> bool {
        self.partitions.in_order().len() == 1
    }

    fn nodes_matching(&self, term: &Requirement) -> RoaringBitmap {
        self.nodes.matching(&Selector::default().and([term.clone()]))
    }

    /// Whether the tasks of `app` are pods, which their owner changes by editing a manifest.
    fn has_pods(&self, app: &App) -> bool {
        app.meta.workload.is_some() || self.tree.owner.semantics.terminology.has_pods
    }

    fn noun_for(&self, app: &App) -> &'static str {
        if self.has_pods(app) { "pod" } else { self.task_noun() }
    }

    /// What must start for `why` to say that `app` starts: all of a workload, else its next task.
    fn goal_for(&self, app: &App) -> StartGoal {
        if self.has_pods(app) { StartGoal::All } else { StartGoal::Next }
    }
}

/// How much of an explanation is wanted.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// Only the verdict and the summary.
    Summary,
    Whole,
}

/// What an explanation is about.
#[derive(Clone, Copy)]
struct Question {
    id: AppId,
    goal: StartGoal,
    /// Whether the application is only being tried.
    is_new: bool,
    /// One waiting task: its group, and its place among that group's waiting tasks, from 0.
    task: Option<(GroupId, u32)>,
}

/// Why an application's waiting work waits, if it does. `name` may also be that of one of its owners,
/// or of one task, which the answer is then about.
pub fn why(cluster: &Cluster, name: &str) -> Result<Explanation, QueryError> {
    let FoundApp { id, app, task } = cluster.find_named(name)?;
    let noun = cluster.noun_for(app);
    let mut answer = match task {
        Some(FoundTask::Running { task, stalled }) => {
            placed_tasks::explain(cluster, app, task, stalled)
        }
        Some(FoundTask::Waiting { group, task }) => {
            let mut named = app.group(group).named.iter().flat_map(|named| named.iter());
            let place = named.position(|other| other.name == task.name).unwrap_or(0) as u32;
            let answer = why_waiting(cluster, (id, app), Some((group, place)), Depth::Whole, None);
            Explanation { owner_message: task.message.clone(), ..answer }
        }
        None => {
            let mut answer = why_all(cluster, (id, app), Depth::Whole, None);
            let last = name.rsplit('/').next().unwrap_or(name);
            if name != &*app.meta.id && app.aliases().any(|alias| alias == last) {
                let (name, id) = (excerpt(last), excerpt(&app.meta.id));
                answer.notes.push(format!(
                    "{name} is not a {noun} that runs or waits: it has ended, or it owns {noun}s. This answer is about all of {id}."
                ));
            }
            answer
        }
    };
    answer.app = Some(app.meta.id.to_string());
    answer.task = task.map(|task| task.name().into());
    Ok(answer)
}

/// The answer for all of an application's waiting and stalled tasks.
fn why_all(
    cluster: &Cluster,
    (id, app): (AppId, &App),
    depth: Depth,
    shared: Option<&SharedRound>,
) -> Explanation {
    let mut answer = why_waiting(cluster, (id, app), None, depth, shared);
    placed_tasks::add_stalled(&mut answer, app.stalled(), cluster.noun_for(app));
    answer
}

/// `shared` saves a round. It suits no application that Allot rejected, or that may use a cordoned
/// node.
fn why_waiting(
    cluster: &Cluster,
    (id, app): (AppId, &App),
    task: Option<(GroupId, u32)>,
    depth: Depth,
    shared: Option<&SharedRound>,
) -> Explanation {
    let own_trial = || cluster.trial_for(app.waiting_constraints());
    let mut trial = shared.map_or_else(own_trial, |shared| shared.trial.clone());
    // A rejected application would have to be submitted again, so it goes to the back of the queue.
    let id = trial.renumber_rejected(id).unwrap_or(id);
    let refusal = trial.requeue_rejected(id);
    let question = Question { id, goal: cluster.goal_for(app), is_new: false, task };
    let round = match shared {
        _ if trial.next_group(id).is_none() => Round::skipped(&trial),
        Some(shared) => shared.round.clone(),
        None => Round::of(&trial),
    };
    explain_to(depth, cluster, &trial, &round, question, refusal)
}

fn blank_answer(cluster: &Cluster) -> Explanation {
    let (owner, estimate) = (cluster.tree.owner.name, !cluster.tree.owner.semantics.is_native);
    Explanation { owner, estimate, ..Explanation::default() }
}

/// `original` is the cluster that the user sees, `trial` a copy of it that has the application, and
/// `round` what a round makes of that copy. `refusal` is why the application was refused, if it was.
fn explain(
    original: &Cluster,
    trial: &Cluster,
    round: &Round,
    question: Question,
    refusal: Option<Reason>,
) -> Explanation {
    explain_to(Depth::Whole, original, trial, round, question, refusal)
}

fn explain_to(
    depth: Depth,
    original: &Cluster,
    trial: &Cluster,
    round: &Round,
    question: Question,
    refusal: Option<Reason>,
) -> Explanation {
    let mut answer = blank_answer(trial);
    let Some(app) = trial.apps.get(question.id) else { return answer };
    let is_refused = refusal.is_some();
    let is_own_refusal = is_refused && app.meta.observation.is_none();
    if answer.estimate && app.is_open() && !is_own_refusal {
        answer.owner_message = app.message.as_deref().map(Into::into);
    }
    if let Some(diagnosis) = Diagnosis::new(original, trial, round, question, is_refused) {
        diagnosis.fill_answer(&mut answer, depth);
    }
    owner_wording::qualify(trial, app, &mut answer);
    if let Some(refusal) = refusal {
        answer.verdict = Verdict::Never;
        answer.reasons.retain(|reason| {
            reason.message != refusal.message && !diagnosis::repeats(&refusal, reason)
        });
        answer.reasons.insert(0, refusal);
    }
    answer.summary = summary::summary(&answer, (trial, app), question, is_refused);
    unreported::qualify(app, &mut answer);
    answer.notes.extend(estimate::refusal::assumptions(trial, app));
    if trial.orders_by_task_priority() {
        answer.summary += &summary::preemption(&answer).unwrap_or_default();
    }
    if !question.is_new {
        owner_message::defer(trial, app, question.task, &mut answer);
    }
    answer.notes.extend(summary::autoscaler_note(&answer, trial.has_pods(app)));
    if !matches!(answer.verdict, Verdict::Starts | Verdict::None) {
        let workload = app.meta.workload.as_ref();
        answer.autoscaler_message =
            workload.and_then(|workload| workload.autoscaler_message.clone());
    }
    answer
}
