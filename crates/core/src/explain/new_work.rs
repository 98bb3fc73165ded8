//! Whether work that has not been submitted would start.

use allot_model::report::{Explanation, PlannedStarts};

use super::diagnosis::Round;
use super::estimate::intake::Intake;
use super::trial::StartGoal;
use super::verdict::Evaluator;
use super::{Question, explain, forecast, summary};
use crate::prelude::*;
use crate::query;

/// The most tasks that [`fit`] tries at once.
pub const MAX_TASKS: u64 = 10_000;
/// The most task groups that [`fit`] tries at once.
pub const MAX_GROUPS: usize = 10_000;
/// The most nodes that an answer lists.
const MAX_NODES: usize = 50;

/// What would happen to `spec` if it were submitted now. Its id is ignored. If its queue is `root`
/// and the cluster has no placement rules, the question is about the whole cluster.
pub fn fit(cluster: &Cluster, spec: AppSpec) -> Result<Explanation, QueryError> {
    fit_together(cluster, vec![spec])
}

/// What would happen if all of `specs` were submitted now, in order. The starts are those of all,
/// and the rest of the answer is about the one that fares worst.
pub fn fit_together(cluster: &Cluster, specs: Vec<AppSpec>) -> Result<Explanation, QueryError> {
    check_size(&specs)?;
    let groups = specs.iter().flat_map(|spec| &spec.groups);
    let mut trial = cluster.trial_for(groups.map(|group| &group.constraints));
    let (is_several, mut apps) = (specs.len() > 1, Vec::new());
    let (mut whole_cluster, mut intakes) = (None, Vec::new());
    for mut spec in specs {
        let given = std::mem::take(&mut spec.id);
        let stem = if is_several { format!("{} (new)", excerpt(&given)) } else { "(new)".into() };
        let mut names = (0..).map(|primes| format!("{stem}{}", "'".repeat(primes)));
        spec.id = names.find(|name| trial.apps.id(name).is_none()).unwrap_or_default();
        let mut unlimited = None;
        if trial.names_no_queue(&spec) {
            whole_cluster = whole_cluster.or_else(|| trial.add_unlimited_queue());
            unlimited = whole_cluster.as_ref().and_then(|path| trial.tree.id(path));
            spec.queue = whole_cluster.clone().unwrap_or(spec.queue);
        }
        let (id, intake) = submit(&mut trial, spec, unlimited)?;
        apps.push((id, given));
        intakes.push(intake);
    }
    let refusals = apps.iter().zip(&intakes);
    let refusals: Vec<_> = refusals
        .map(|(&(id, _), intake)| trial.requeue_rejected(id).or_else(|| intake.refusal.clone()))
        .collect();
    let round = Round::of(&trial);
    let mut evaluator = Evaluator::new(&trial);
    let severity = |&index: &usize| match &refusals[index] {
        _ if !is_several => 0,
        _ if intakes[index].is_in_doubt() => 3,
        Some(_) => 0,
        None => match evaluator.evaluate(&round.after, apps[index].0, StartGoal::All).verdict {
            Verdict::Never => 1,
            Verdict::Waits => 2,
            Verdict::Unknown => 3,
            Verdict::Starts => 4,
            Verdict::None => 5,
        },
    };
    let worst = (0..apps.len()).min_by_key(severity).unwrap_or(0);
    let ((id, given), refusal) = (&apps[worst], refusals[worst].clone());
    let question = Question { id: *id, goal: StartGoal::All, is_new: true, task: None };
    let mut answer = explain(cluster, &trial, &round, question, refusal);
    let intake = intakes.swap_remove(worst);
    let is_unplaced = intake.is_unplaced;
    intake.amend(&trial, *id, &mut answer);
    if is_several {
        let accepted = apps.iter().zip(&refusals).filter(|(_, refusal)| refusal.is_none());
        let accepted: Vec<_> = accepted.map(|(&(id, _), _)| id).collect();
        answer.starts = starts_of(&trial, &round.after, &accepted);
        answer.starts.of =
            apps.iter().filter_map(|&(id, _)| Some(trial.apps.get(id)?.pending)).sum();
        answer.app = (answer.verdict != Verdict::Starts).then(|| given.clone());
        let noun = trial.apps.get(*id).map_or("task", |app| trial.noun_for(app));
        answer.summary = summary::of_several(&answer, apps.len(), noun);
    }
    if is_unplaced {
        (answer.queue, answer.line) = (None, None);
        answer.request.iter_mut().for_each(|request| request.queue = QueuePath::root());
    }
    if let Some(request) = &mut answer.request
        && Some(&request.queue) == whole_cluster.as_ref()
    {
        request.queue = QueuePath::root();
        let partition = answer.queue.take().and_then(|row| row.partition);
        answer.queue = query::queue_row(cluster, &request.queue, partition.as_ref()).ok();
        answer.line = None;
        answer
            .notes
            .push("It names no queue, so only the nodes were tried, and no queue's limits.".into());
    }
    Ok(answer)
}

fn check_size(specs: &[AppSpec]) -> Result<(), QueryError> {
    let groups = || specs.iter().flat_map(|spec| &spec.groups);
    let tasks: u64 = groups().map(|group| u64::from(group.pending)).sum();
    if !(1..=MAX_TASKS).contains(&tasks) || groups().count().max(specs.len()) > MAX_GROUPS {
        let most = integer(MAX_TASKS.into());
        return Err(QueryError::bad(
            "count",
            format!("from 1 to {most} tasks can be tried at once"),
        ));
    }
    if groups().any(|group| !group.running.is_empty()) {
        return Err(QueryError::bad("tasks", "a task that already runs cannot be tried"));
    }
    Ok(())
}

/// `unlimited` is the queue that stands for the whole cluster, if the question is about that.
fn submit(
    trial: &mut Cluster,
    spec: AppSpec,
    unlimited: Option<QueueId>,
) -> Result<(AppId, Intake), QueryError> {
    let mut spec = AppSpec { observed: None, message: None, lease: None, ..spec };
    let (mut chosen, mut intake) = (None, Intake::default());
    if trial.has_intake() {
        (chosen, intake) = trial.take_in(&mut spec, unlimited)?;
        // A trial needs a leaf even for work that no queue takes, and starts nothing there.
        let stand_in = chosen.is_none().then(|| trial.add_unlimited_queue()).flatten();
        chosen = chosen.or_else(|| trial.tree.id(&stand_in?)).or(Some(QueueId::ROOT));
    }
    let has_active_users = chosen.is_some_and(|leaf| trial.has_active_users(leaf));
    let spec = trial.as_submitted(spec);
    let ids = trial.register_in(&spec, chosen).map_err(|fault| trial.submit_error(&spec, fault))?;
    trial.insert_app(ids, spec);
    trial.renew_driver_limits(ids.0, has_active_users, &mut intake);
    Ok((ids.0, intake))
}

impl Cluster {
    /// Whether neither `spec` nor any rule gives it a queue. The owner would reject such pods, so
    /// only other work is then tried on the whole cluster.
    fn names_no_queue(&self, spec: &AppSpec) -> bool {
        let rules = &self.tree.root_rules().queue_rules;
        let is_placed = spec.workload.is_some() && self.has_intake() && !rules.is_empty();
        spec.queue == QueuePath::root() && self.tree.placement.is_empty() && !is_placed
    }

    /// Adds a leaf under the root that has no limits of its own. `None` if the root is a leaf.
    fn add_unlimited_queue(&mut self) -> Option<QueuePath> {
        if self.tree.get(QueueId::ROOT).is_leaf() {
            return None;
        }
        let paths = (0..).map(|more| QueuePath::root().child(&format!("any{}", "-".repeat(more))));
        let path = paths.map_while(Result::ok).find(|path| self.tree.id(path).is_none())?;
        self.put_queues(vec![QueueSpec::new(path.clone())]).ok()?;
        Some(path)
    }
}

/// The starts of all of `apps`, by node.
fn starts_of(before: &Cluster, after: &Cluster, apps: &[AppId]) -> PlannedStarts {
    let (mut all, mut nodes) = (PlannedStarts::default(), RoaringBitmap::new());
    for (id, app) in apps.iter().filter_map(|&id| Some((id, before.apps.get(id)?))) {
        let tasks = after.apps.get(id).into_iter().flat_map(|app| app.tasks.values());
        nodes.extend(tasks.filter_map(|task| Some(task.node?.0)));
        let own = forecast::starts(app, after, id);
        all.tasks += own.tasks;
        for row in own.nodes {
            match all.nodes.iter_mut().find(|known| known.node == row.node) {
                Some(known) => known.tasks += row.tasks,
                None => all.nodes.push(row),
            }
        }
        all.nodes.sort_by(|a, b| allot_model::natural_order(&a.node, &b.node));
        all.nodes.truncate(MAX_NODES);
    }
    PlannedStarts { node_count: nodes.len(), ..all }
}
