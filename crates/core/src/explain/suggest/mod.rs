//! Changes that would start waiting work.
//!
//! Invariant: a change is offered only if a round on a copy with that change starts the work:
//! every waiting pod of a workload that no hold keeps back, else the next task or gang.

mod limits;
mod manifest;
mod nodes;
mod request;
mod task_rules;
mod tolerations;

use allot_model::change::WhatIfChange;
use allot_model::report::{Suggestion, SuggestionCode};

use super::diagnosis::Diagnosis;
use super::funnel::{Funnel, funnel};
use super::rivals::Rivals;
use super::trial::StartGoal;
use crate::prelude::*;
use crate::scheduler::RoundDetail;

const MAX_SUGGESTIONS: usize = 4;
const MAX_TRIALS: u32 = 16;
/// The budget of all trials together, in applications tried plus other work's tasks started. So an
/// answer costs no more on a large cluster, but work far back in a queue gets fewer suggestions.
const MAX_EFFORT: u64 = 12_000;
/// Trying a pod means working out its rules over all nodes, so it counts once more for this many.
const NODES_PER_EFFORT: u64 = 250;

pub(super) fn suggestions(diagnosis: &Diagnosis<'_>) -> Vec<Suggestion> {
    let Some(app) = diagnosis.before.apps.get(diagnosis.id) else { return Vec::new() };
    let partitions = super::limits::suited_partitions(diagnosis.before, app, diagnosis.group);
    let funnel = funnel(&diagnosis.after, app, diagnosis.group);
    let is_pod = diagnosis.before.has_pods(app);
    let mut suggester = Suggester {
        diagnosis,
        app,
        is_pod,
        partitions,
        funnel,
        rivals: diagnosis.rivals.clone(),
        found: Vec::new(),
        trials: 0,
        effort: 0,
    };
    // Work that a queue refused because of its state is helped only by reopening the queue.
    if diagnosis.is_refused && diagnosis.before.state_refusal(app.meta.queue).is_some() {
        return Vec::new();
    }
    suggester.correct_selector();
    suggester.correct_node_affinity();
    suggester.raise_limits();
    suggester.relax_rule();
    suggester.ask_less();
    suggester.ask_fewer();
    suggester.use_partition();
    suggester.tolerate();
    suggester.uncordon();
    suggester.loosen_selector();
    suggester.add_nodes();
    suggester.found
}

/// The waiting groups to which a change of the manifest of the group `own` applies. Pods of one
/// template differ in their names, claims and nodes, and so may be in several groups.
pub(super) fn siblings(
    app: &App,
    own: GroupId,
    is_pod: bool,
) -> impl Iterator<Item = (GroupId, &TaskGroup)> {
    let shape = &app.group(own).shape;
    app.waiting().filter(move |&(id, group)| {
        let is_alike = group.shape.demand == shape.demand
            && group.shape.constraints.selector == shape.constraints.selector;
        id == own || (is_pod && is_alike && group.shape.hold.is_none())
    })
}

/// A suggestion that an admin make `changes`.
fn changing(code: SuggestionCode, message: String, changes: &[WhatIfChange]) -> Suggestion {
    let changes = changes.iter().map(ToString::to_string).collect();
    Suggestion { changes, ..Suggestion::new(code, message) }
}

fn apply<'a>(
    cluster: &mut Cluster,
    changes: impl IntoIterator<Item = &'a WhatIfChange>,
) -> Option<()> {
    changes.into_iter().try_for_each(|change| cluster.apply_change(change).ok().map(drop))
}

/// Tries changes for one diagnosis, and collects those that work.
struct Suggester<'a> {
    diagnosis: &'a Diagnosis<'a>,
    /// The application before the round.
    app: &'a App,
    is_pod: bool,
    /// The group's partitions that have feasible nodes.
    partitions: Vec<PartitionId>,
    /// The group's funnel after the round.
    funnel: Funnel<'a>,
    rivals: Rivals,
    found: Vec<Suggestion>,
    trials: u32,
    effort: u64,
}

impl Suggester<'_> {
    fn is_done(&self) -> bool {
        self.found.len() >= MAX_SUGGESTIONS
            || self.trials >= MAX_TRIALS
            || self.effort >= MAX_EFFORT
    }

    fn siblings(&self) -> impl Iterator<Item = (GroupId, &TaskGroup)> {
        siblings(self.app, self.diagnosis.group, self.is_pod)
    }

    /// How many tasks of the group and its siblings must start.
    fn wanted(&self) -> u32 {
        let all = self.diagnosis.goal == StartGoal::All || self.app.meta.gang;
        if all {
            self.siblings().fold(0, |sum, (_, group)| group.pending.saturating_add(sum))
        } else {
            1
        }
    }

    /// Applies `change` to a copy and runs a round, which with `stop_after` ends once the work has
    /// started. Returns the copy and whether the work started; `None` if `change` fails or the
    /// budget is spent.
    fn trial(
        &mut self,
        stop_after: bool,
        change: impl FnOnce(&mut Cluster) -> Option<()>,
    ) -> Option<(Cluster, bool)> {
        let Diagnosis { before, id, goal, is_refused, .. } = *self.diagnosis;
        if self.is_done() {
            return None;
        }
        let mut copy = self.rivals.copy_of(before);
        change(&mut copy)?;
        let is_accepted = !is_refused || copy.current_refusal(id).is_none();
        let unheld = |cluster: &Cluster| -> u64 {
            let groups = cluster.apps.get(id).into_iter().flat_map(App::waiting);
            let groups = groups.filter(|(_, group)| group.shape.hold.is_none());
            groups.map(|(_, group)| u64::from(group.pending)).sum()
        };
        let tasks = if goal == StartGoal::All { unheld(&copy).max(1) } else { 1 };
        let max_starts = MAX_EFFORT - self.effort + tasks;
        let RoundDetail { round, tried, .. } =
            copy.run_short_round(stop_after.then_some((id, tasks)), max_starts);
        self.trials += 1;
        self.effort += match self.is_pod {
            true => (tried + round.started) * (1 + before.nodes.all().len() / NODES_PER_EFFORT),
            false => tried + round.started.saturating_sub(tasks),
        };
        let starts = match goal {
            StartGoal::All if self.is_pod => unheld(&copy) == 0,
            _ => goal.is_met(before, &copy, id),
        };
        let starts = is_accepted && starts;
        Some((copy, starts))
    }

    /// Offers `suggestion` if `change` starts the work.
    fn offer(
        &mut self,
        suggestion: Suggestion,
        change: impl FnOnce(&mut Cluster) -> Option<()>,
    ) -> bool {
        let works = self.trial(false, change).is_some_and(|(_, starts)| starts);
        self.found.extend(works.then_some(suggestion));
        works
    }
}
