//! Trials that start from an application which the cluster already has.

use allot_model::report::Explanation;
use allot_model::workload::Workload;

use super::diagnosis::{Diagnosis, Round};
use super::suggest::siblings;
use super::{MAX_TASKS, Question, explain};
use crate::prelude::*;

/// New work like the application that `name` means: its queue, and all the constraints of each
/// task that runs or waits. Of an application that has ended, it has every task that was asked for.
pub fn copy_of(cluster: &Cluster, name: &str) -> QueryResult<AppSpec> {
    let FoundApp { app, .. } = cluster.find_named(name)?;
    let mut spec = as_new(cluster, app);
    for (group, own) in spec.groups.iter_mut().zip(&app.groups) {
        let others = match app.is_open() {
            true => own.running,
            false => own.finished.saturating_add(own.failed).saturating_add(own.cancelled),
        };
        let is_ending = own.shape.is_leaving()
            || group.hold.as_ref().is_some_and(|hold| hold.code == ReasonCode::Deleted);
        group.pending = if is_ending { 0 } else { group.pending.saturating_add(others) };
    }
    spec.groups.retain(|group| group.pending > 0);
    if spec.groups.is_empty() {
        let (id, tasks) = (excerpt(&app.meta.id), cluster.nouns().task.many);
        let cause = format!("the source does not say what the {tasks} of `{id}` ask for");
        return Err(QueryError::bad("like", cause));
    }
    Ok(spec)
}

/// The waiting tasks of `app`, without anything that its scheduler has recorded of it.
fn as_new(cluster: &Cluster, app: &App) -> AppSpec {
    let spec = cluster.describe_request(app);
    let workload = spec.workload.as_deref().map(|Workload { kind, runs_to_completion, .. }| {
        let (kind, runs_to_completion) = (kind.clone(), *runs_to_completion);
        Arc::new(Workload { kind, runs_to_completion, ..Workload::default() })
    });
    let as_new = |group| GroupSpec { waiting: Vec::new(), finished: 0, failed: 0, ..group };
    AppSpec {
        // Each group already has what it takes from them.
        defaults: Constraints::default(),
        groups: spec.groups.into_iter().map(as_new).collect(),
        message: None,
        observed: None,
        workload,
        ..spec
    }
}

/// The tasks that `why` is about, ready to be tried with another request. They stay in their
/// application, and so keep its place in the queue, as they do when a suggestion is tried.
pub struct WaitingRequest<'a> {
    cluster: &'a Cluster,
    trial: Cluster,
    question: Question,
    refusal: Option<Reason>,
    /// The application's group for each of the groups of `spec`.
    groups: Vec<GroupId>,
    spec: AppSpec,
}

impl<'a> WaitingRequest<'a> {
    /// `name` is that of an application, or of one of its tasks or owners.
    pub fn of(cluster: &'a Cluster, name: &str) -> QueryResult<Self> {
        let FoundApp { id, app, task } = cluster.find_named(name)?;
        let nothing_waits =
            || QueryError::bad("instead", format!("nothing of `{}` waits", excerpt(&app.meta.id)));
        let mut trial = cluster.trial_for(app.waiting_constraints());
        let id = trial.renumber_rejected(id).unwrap_or(id);
        let refusal = trial.requeue_rejected(id);
        let question = Question { id, goal: cluster.goal_for(app), is_new: true, task: None };
        let blocked = match task {
            Some(FoundTask::Waiting { group, .. }) => Some(group),
            _ => Diagnosis::new(cluster, &trial, &Round::of(&trial), question, refusal.is_some())
                .map(|diagnosis| diagnosis.group),
        };
        let (blocked, waiting) = blocked.zip(trial.apps.get(id)).ok_or_else(nothing_waits)?;
        let groups: Vec<_> =
            siblings(waiting, blocked, trial.has_pods(waiting)).map(|(id, _)| id).collect();
        if groups.is_empty() {
            return Err(nothing_waits());
        }
        let mut spec = as_new(&trial, waiting);
        spec.groups = groups.iter().filter_map(|id| spec.groups.get(id.index()).cloned()).collect();
        Ok(Self { cluster, trial, question, refusal, groups, spec })
    }

    /// What the tasks ask for now. Their application's other groups are left out.
    pub fn spec(&self) -> &AppSpec {
        &self.spec
    }

    /// What would happen if the tasks asked for `changed`, which has the groups of [`Self::spec`].
    /// Only their counts, resources, constraints, partitions and durations are read.
    pub fn fit(self, changed: &[GroupSpec]) -> QueryResult<Explanation> {
        let Self { cluster, mut trial, question, mut refusal, groups, spec } = self;
        let total =
            |groups: &[GroupSpec]| groups.iter().map(|new| u64::from(new.pending)).sum::<u64>();
        if total(changed) > total(&spec.groups).max(MAX_TASKS) {
            let cause = format!("at most {} can be tried at once", count(MAX_TASKS, "task"));
            return Err(QueryError::bad("count", cause));
        }
        let (id, is_refused) = (question.id, refusal.is_some());
        for ((&group, old), new) in groups.iter().zip(&spec.groups).zip(changed) {
            if new.pending == 0 {
                trial.take_pending(id, group, u32::MAX);
            } else if new != old {
                let demand = trial.catalog.vector(&new.resources);
                trial.reshape(id, (group, is_refused), new.pending, |shape| {
                    (shape.demand, shape.duration) = (demand, new.duration);
                    shape.constraints.clone_from(&new.constraints);
                    shape.asked.clone_from(&new.partitions);
                });
            }
        }
        if spec.groups != changed {
            refusal = trial.refusal_after_change(id, refusal);
        }
        let answer = explain(cluster, &trial, &Round::of(&trial), question, refusal);
        // What others said is about the request as it is now.
        Ok(Explanation { owner_message: None, autoscaler_message: None, ..answer })
    }
}

impl Cluster {
    /// Why an application would be refused now that it asks for something else. An owner's
    /// rejection stands unless it was about a resource, since Allot cannot tell what would lift it.
    fn refusal_after_change(&self, id: AppId, old: Option<Reason>) -> Option<Reason> {
        let app = self.apps.get(id)?;
        let is_owners = app.meta.observation.is_some() && app.state() == AppState::Rejected;
        match old {
            Some(old) if is_owners && old.resource.is_none() => Some(old),
            Some(_) => self.state_refusal(app.meta.queue).or_else(|| self.current_refusal(id)),
            None => self.current_refusal(id),
        }
    }
}
