//! Changes that would start waiting work.
//!
//! Invariant: a change is offered only if a round on a copy with that change starts the work.

mod limits;
mod nodes;
mod request;

use allot_model::report::Suggestion;

use super::diagnosis::Case;
use super::funnel::{Funnel, funnel};
use super::trial::Goal;
use crate::Cluster;
use crate::scheduler::Outcome;
use crate::state::apps::App;
use crate::state::ids::PartitionId;

const MOST_SUGGESTIONS: usize = 4;
const MOST_TRIALS: u32 = 16;
/// Trials stop once they have between them tried so many applications and started so many tasks of
/// other work. So an answer costs no more on a large cluster, but offers less from far back in line.
const MOST_EFFORT: u64 = 12_000;

pub(super) fn suggestions(case: &Case<'_>) -> Vec<Suggestion> {
    let Some(app) = case.before.apps.get(case.id) else { return Vec::new() };
    let partitions = super::limits::suited_partitions(case.before, app, case.group);
    let funnel = funnel(&case.after, app, case.group);
    let mut lab = Lab { case, app, partitions, funnel, found: Vec::new(), trials: 0, effort: 0 };
    // Nothing but the queue's reopening helps work that it turned away.
    if case.is_refused && case.before.state_refusal(app.head.queue).is_some() {
        return Vec::new();
    }
    lab.correct_selector();
    lab.raise_limits();
    lab.ask_less();
    lab.ask_fewer();
    lab.use_partition();
    lab.tolerate();
    lab.uncordon();
    lab.loosen_selector();
    lab.add_nodes();
    lab.found
}

/// The trials for one case.
struct Lab<'a> {
    case: &'a Case<'a>,
    /// As it is before the round.
    app: &'a App,
    /// Those of its partitions that have nodes for it.
    partitions: Vec<PartitionId>,
    /// As it is after the round.
    funnel: Funnel<'a>,
    found: Vec<Suggestion>,
    trials: u32,
    effort: u64,
}

impl Lab<'_> {
    fn is_done(&self) -> bool {
        self.found.len() >= MOST_SUGGESTIONS
            || self.trials >= MOST_TRIALS
            || self.effort >= MOST_EFFORT
    }

    /// How many tasks of the group must start.
    fn wanted(&self) -> u32 {
        let all = self.case.goal == Goal::All || self.app.head.gang;
        if all { self.app.group(self.case.group).pending } else { 1 }
    }

    /// A copy after `change` and a round, which with `halt` ends as soon as the work has started.
    /// The flag is whether it has. `None` if the change cannot be made, or trials have run out.
    fn trial(
        &mut self,
        halt: bool,
        change: impl FnOnce(&mut Cluster) -> Option<()>,
    ) -> Option<(Cluster, bool)> {
        let Case { before, id, goal, is_refused, .. } = *self.case;
        if self.is_done() {
            return None;
        }
        let mut copy = before.clone();
        change(&mut copy)?;
        let is_taken = !is_refused || copy.standing_refusal(id).is_none();
        let tasks = if goal == Goal::All { self.app.pending } else { 1 };
        let most_starts = MOST_EFFORT - self.effort + tasks;
        let Outcome { round, tried, .. } =
            copy.run_short_round(halt.then_some((id, tasks)), most_starts);
        self.trials += 1;
        self.effort += tried + round.started.saturating_sub(tasks);
        let starts = is_taken && goal.is_met(before, &copy, id);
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
