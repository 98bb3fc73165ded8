//! How a change bears on the waiting work that it does not displace.

use std::cmp::Reverse;

use allot_model::report::{UnblockedApp, VerdictChange};

use super::Forecast;
use super::drain::DrainOutcome;
use crate::explain::bottlenecks::BottleneckKeys;
use crate::explain::trial::StartGoal;
use crate::explain::verdict::{Evaluation, Evaluator};
use crate::prelude::*;

/// The applications whose verdict differs, and those that the change helps.
pub(super) fn compare(
    before: &Forecast,
    after: &Forecast,
    drain: &DrainOutcome,
) -> (Vec<VerdictChange>, Vec<UnblockedApp>) {
    let (mut old, mut new) = (Evaluator::new(&before.start), Evaluator::new(&after.start));
    let (mut keys, mut changes, mut unblocked) =
        (BottleneckKeys::default(), Vec::new(), Vec::new());
    let mut waiting = &*before.start.apps.pending | &*after.start.apps.pending;
    if !drain.displaced.is_empty() {
        // The victims of displaced work wait only once the drain is over.
        waiting |= &*after.next.apps.pending - &*before.next.apps.pending;
    }
    for id in waiting.into_iter().map(AppId).filter(|id| !drain.displaced.contains_key(id)) {
        let Some(app) = after.next.apps.get(id) else { continue };
        let mut title = |evaluation: Evaluation| {
            let (group, cause) = evaluation.cause?;
            Some(keys.of(&after.next, app, group, cause).title(&after.next))
        };
        let goal = after.next.goal_for(app);
        let was = old.evaluate(&before.next, id, goal);
        let mut is = new.evaluate(&after.next, id, goal);
        if was.verdict == Verdict::None && app.pending > 0 {
            // A victim of which only some tasks start again has not come back.
            is = new.evaluate(&after.next, id, StartGoal::Rest);
        }
        let (name, queue) = (app.meta.id.to_string(), app.meta.path.clone());
        if was.verdict != is.verdict {
            let (id, queue) = (name.clone(), queue.clone());
            let reason = title(is);
            changes.push(VerdictChange {
                id,
                queue,
                before: was.verdict,
                after: is.verdict,
                reason,
            });
        }
        let tasks = before.pending(id).saturating_sub(app.pending);
        let is_limited =
            |evaluation: Evaluation| evaluation.cause.is_some_and(|(_, cause)| cause.is_limit());
        let is_let_in = is_limited(was) && !is_limited(is) && is.verdict != Verdict::Never;
        if is_let_in || (tasks > 0 && StartGoal::Next.is_met(&after.start, &after.next, id)) {
            let reason = title(new.evaluate(&after.next, id, StartGoal::Rest));
            unblocked.push(UnblockedApp { app: name, queue, tasks, waiting: app.pending, reason });
        }
    }
    unblocked.sort_by_key(|row| Reverse(row.tasks));
    (changes, unblocked)
}
