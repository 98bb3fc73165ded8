//! How a change bears on the waiting work that it does not displace.

use std::cmp::Reverse;

use allot_model::report::{UnblockedApp, VerdictChange};

use super::Forecast;
use super::drain::DrainOutcome;
use crate::explain::bottlenecks::BottleneckKeys;
use crate::explain::trial::StartGoal;
use crate::explain::verdict::{Evaluation, Evaluator};
use crate::prelude::*;

/// The applications whose verdict differs, those that the change helps, and a note on those of
/// which only the owner knows why they wait.
pub(super) fn compare(
    before: &Forecast,
    after: &Forecast,
    drain: &DrainOutcome,
) -> (Vec<VerdictChange>, Vec<UnblockedApp>, Option<String>) {
    let (mut old, mut new) = (Evaluator::new(&before.start), Evaluator::new(&after.start));
    let (mut keys, mut changes, mut unblocked) =
        (BottleneckKeys::default(), Vec::new(), Vec::new());
    let mut unexplained = Vec::new();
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
        let mut was = old.evaluate(&before.next, id, goal);
        let mut is = new.evaluate(&after.next, id, goal);
        if was.verdict == Verdict::None && app.pending > 0 {
            // A victim of which only some tasks start again has not come back.
            is = new.evaluate(&after.next, id, StartGoal::Rest);
        }
        // A change cannot be said to lift a cause that Allot does not find.
        let is_unfound = matches!(was.verdict, Verdict::Starts | Verdict::Unknown);
        let old_app = before.start.apps.get(id).filter(|_| is_unfound);
        let stated = old_app.and_then(|app| before.start.stated_cause(app, None));
        let mut pending_before = before.pending(id);
        if let Some((message, old_app)) = stated.zip(old_app) {
            was.verdict = Verdict::Unknown;
            let is_lifted = is.verdict == Verdict::Starts
                && before.start.is_lifted_by_new_nodes(&after.next, id, message);
            if !is_lifted && matches!(is.verdict, Verdict::Starts | Verdict::Unknown) {
                unexplained.push((&old_app.meta.id, message));
                continue;
            }
            pending_before = if is_lifted { old_app.pending } else { 0 };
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
        let tasks = pending_before.saturating_sub(app.pending);
        let is_limited =
            |evaluation: Evaluation| evaluation.cause.is_some_and(|(_, cause)| cause.is_limit());
        let is_let_in = is_limited(was) && !is_limited(is) && is.verdict != Verdict::Never;
        if is_let_in || (tasks > 0 && StartGoal::Next.is_met(&after.start, &after.next, id)) {
            let reason = title(new.evaluate(&after.next, id, StartGoal::Rest));
            unblocked.push(UnblockedApp { app: name, queue, tasks, waiting: app.pending, reason });
        }
    }
    unblocked.sort_by_key(|row| Reverse(row.tasks));
    let note = unexplained.first().map(|(id, message)| {
        let others = match unexplained.len() as u64 - 1 {
            0 => String::new(),
            more => format!(" The same goes for {}.", count(more, "other application")),
        };
        format!(
            "{}. That is about {}. Allot finds no such cause, and cannot tell whether the change lifts it.{others}",
            before.start.quoted_briefly(message),
            excerpt(id)
        )
    });
    (changes, unblocked, note)
}
