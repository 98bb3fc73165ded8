//! An explanation in one sentence: its verdict, and then its main reason.

use allot_model::format::duration;
use allot_model::report::{Explanation, PlannedStarts};

use super::trial::StartGoal;
use crate::prelude::*;

pub(super) fn summary(
    answer: &Explanation,
    app: &App,
    goal: StartGoal,
    is_refused: bool,
) -> String {
    let is_trial = goal == StartGoal::All;
    let Some(reason) = answer.reasons.first() else {
        return match (answer.verdict, app.state()) {
            (Verdict::Starts, _) => starts(&answer.starts, is_trial),
            (Verdict::Waits | Verdict::Never, _) => {
                "It waits for the scheduler's next round.".into()
            }
            (_, AppState::Running) => "Nothing waits: all its tasks have started.".into(),
            (_, AppState::Waiting) => "Nothing waits: it has not asked for any task.".into(),
            (_, state) => format!("Nothing waits: it has {}.", state.as_str()),
        };
    };
    let cause = reason.message.trim_end_matches('.');
    let stop = if cause.ends_with('?') { "" } else { "." };
    let PlannedStarts { tasks, of, .. } = answer.starts;
    let verdict = match answer.verdict {
        _ if reason.code == ReasonCode::NotModelled => return format!("{cause}{stop}"),
        Verdict::Never if is_refused && is_trial => "It would be rejected".into(),
        Verdict::Never if is_refused => "It was rejected".into(),
        Verdict::Never if tasks > 0 => "Not all of it can start, even on an empty cluster".into(),
        Verdict::Never => "It cannot start, even on an empty cluster".into(),
        _ if tasks > 0 => {
            let (some, all) = (integer(tasks.into()), count(of, "task"));
            format!("{some} of {all} would start now, and the rest would wait")
        }
        _ => {
            let waits = if is_trial { "It would wait" } else { "It waits" };
            match answer.preemption.as_ref().map(|preemption| preemption.in_seconds) {
                None => waits.into(),
                Some(0) => format!("{waits}, and is about to preempt"),
                Some(seconds) => format!("{waits}, and may preempt in {}", duration(seconds)),
            }
        }
    };
    format!("{verdict}: {}{stop}", lowered(cause))
}

fn starts(
    PlannedStarts { tasks, of, node_count, nodes }: &PlannedStarts,
    is_trial: bool,
) -> String {
    let start = if is_trial { "would start" } else { "can start" };
    let place = match nodes.as_slice() {
        [only] => only.node.clone(),
        _ => count(*node_count, "node"),
    };
    let which = match (*tasks, *of) {
        (_, 1) => "It".into(),
        (2, 2) => "Both tasks".into(),
        (some, all) if some == all => format!("All {}", count(all, "task")),
        (some, all) => format!("{} of its {}", integer(some.into()), count(all, "waiting task")),
    };
    format!("{which} {start} now, on {place}.")
}

/// Lower-cases a sentence's first word, so that it can follow a colon. Only the words with which
/// Allot's own sentences start are changed: any other may be a name.
fn lowered(sentence: &str) -> String {
    const OPENINGS: &str = "Group The It Its No None Only Other Queue User Partition Drivers Room";
    let is_opening = |word| OPENINGS.split(' ').any(|opening| opening == word);
    match sentence.split_once(' ').filter(|(first, _)| is_opening(*first)) {
        Some((first, rest)) => format!("{} {rest}", first.to_lowercase()),
        None => sentence.into(),
    }
}
