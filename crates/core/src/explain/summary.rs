//! An explanation in one sentence: its verdict, and then its main reason.

use allot_model::format::duration;
use allot_model::report::{Explanation, PlannedStarts, Preemption};

use super::Question;
use super::funnel::listed;
use crate::prelude::*;

pub(super) fn summary(
    answer: &Explanation,
    (cluster, app): (&Cluster, &App),
    Question { is_new, task, .. }: Question,
    is_refused: bool,
) -> String {
    let (noun, is_pod) = (cluster.noun_for(app), cluster.has_pods(app));
    let Some(reason) = answer.reasons.first() else {
        return match (answer.verdict, app.state()) {
            (Verdict::Starts, _) if task.is_some() && answer.starts.of > 1 => {
                "It can start now.".into()
            }
            (Verdict::Starts, _) => starts(&answer.starts, is_new, noun),
            (Verdict::Waits | Verdict::Never | Verdict::Unknown, _) => {
                "It waits for the scheduler's next round.".into()
            }
            (_, AppState::Running) => format!("Nothing waits: all its {noun}s have started."),
            (_, AppState::Waiting) => format!("Nothing waits: it has not asked for any {noun}."),
            (_, state) => format!("Nothing waits: it has {}.", state.as_str()),
        };
    };
    let PlannedStarts { tasks, of, .. } = answer.starts;
    let tasks = if task.is_some() { 0 } else { tasks };
    let some = || {
        let start = if is_new { "would start" } else { "can start" };
        format!("{} of {} {start} now", integer(tasks.into()), count(of, noun))
    };
    let waits = if is_new { "would wait" } else { "wait" };
    let verdict = match answer.verdict {
        Verdict::Unknown if tasks > 0 => {
            return format!("{}. For the rest, {}", some(), sentence(reason));
        }
        _ if reason.code == ReasonCode::NotModelled => return sentence(reason),
        Verdict::Never if is_refused || reason.code == ReasonCode::Rejected => {
            if is_new { "It would be rejected" } else { "It was rejected" }.into()
        }
        Verdict::Never if is_pod => {
            let about = if lacks_nodes(reason) { " on today's nodes" } else { "" };
            let verdict = match tasks {
                0 if answer.preemption.is_some() => format!("Not all of it can start{about}"),
                0 => format!("It cannot start{about}"),
                _ => format!("{}, and the rest cannot{about}", some()),
            };
            // A quota that is merely full comes first, but is not why the pod can never start.
            let is_passing = reason.limit.is_some() && reason.needed <= reason.limit;
            let lasting = answer.reasons.iter().find(|reason| is_passing && lacks_nodes(reason));
            let more = lasting.map(|reason| {
                format!(" Nor could it on today's nodes: {}", lowered(&sentence(reason)))
            });
            return format!(
                "{verdict}: {}{}",
                lowered(&sentence(reason)),
                more.unwrap_or_default()
            );
        }
        Verdict::Never if tasks > 0 => "Not all of it can start, even on an empty cluster".into(),
        Verdict::Never => "It cannot start, even on an empty cluster".into(),
        _ if tasks > 0 => format!("{}, and the rest {waits}", some()),
        _ => {
            let waits = if is_new { "It would wait" } else { "It waits" };
            match answer
                .preemption
                .as_ref()
                .filter(|_| !cluster.orders_by_task_priority())
                .map(|preemption| preemption.in_seconds)
            {
                None => waits.into(),
                Some(0) => format!("{waits}, and is about to preempt"),
                Some(seconds) => format!("{waits}, and may preempt in {}", duration(seconds)),
            }
        }
    };
    format!("{verdict}: {}", lowered(&sentence(reason)))
}

/// A sentence to add for pods that would preempt: whoever applies a manifest must not miss that.
pub(super) fn preemption(answer: &Explanation) -> Option<String> {
    let Preemption { starts, tasks, victims, .. } = answer.preemption.as_ref()?;
    let whose = listed(victims.iter().map(|loss| excerpt(&loss.app)), "and");
    let (lost, starts) = (count(*tasks, "pod"), integer((*starts).into()));
    let more = if answer.starts.tasks > 0 { " more" } else { "" };
    Some(format!(" It would preempt {lost} of {whose}, and so start {starts}{more}."))
}

/// The summary for several workloads, given the answer for the one that fares worst.
pub(super) fn of_several(answer: &Explanation, workloads: usize, noun: &str) -> String {
    let Some(app) = &answer.app else { return starts(&answer.starts, true, noun) };
    let (some, all) = (integer(answer.starts.tasks.into()), count(answer.starts.of, noun));
    let (workloads, app) = (count(workloads as u64, "workload"), excerpt(app));
    format!(
        "{some} of the {all} of {workloads} would start now. For {app}, {}",
        lowered(&answer.summary)
    )
}

/// The reminder that a pod's `Never` lasts only as long as the nodes stay as they are.
pub(super) fn autoscaler_note(answer: &Explanation, is_pod: bool) -> Option<String> {
    let is_about_nodes = answer.reasons.first().is_some_and(lacks_nodes);
    let note = "\"Never\" is about today's nodes. An autoscaler may yet add one that suits it.";
    (is_pod && answer.verdict == Verdict::Never && is_about_nodes).then(|| note.into())
}

/// Whether other nodes could remove `reason`, when it is why work can never start.
fn lacks_nodes(reason: &Reason) -> bool {
    use ReasonCode::*;
    let of_node =
        [EmptyPartition, NoMatchingNode, NodesNotReady, UntoleratedTaint, TooLarge, GangShort];
    let of_claim = [VolumeNodes, AttachLimit, RuntimeClass, DeviceClaim];
    let of_tasks = [PortTaken, TaskAffinity, TaskAntiAffinity, Spread];
    of_node.iter().chain(&of_claim).chain(&of_tasks).any(|&code| code == reason.code)
}

fn sentence(reason: &Reason) -> String {
    let cause = reason.message.trim_end_matches('.');
    format!("{cause}{}", if cause.ends_with('?') { "" } else { "." })
}

fn starts(
    PlannedStarts { tasks, of, node_count, nodes }: &PlannedStarts,
    is_trial: bool,
    noun: &str,
) -> String {
    let start = if is_trial { "would start" } else { "can start" };
    let place = match nodes.as_slice() {
        [only] => only.node.clone(),
        _ => count(*node_count, "node"),
    };
    let which = match (*tasks, *of) {
        (_, 1) => "It".into(),
        (2, 2) => format!("Both {noun}s"),
        (some, all) if some == all => format!("All {}", count(all, noun)),
        (some, all) => {
            format!("{} of its {}", integer(some.into()), count(all, &format!("waiting {noun}")))
        }
    };
    format!("{which} {start} now, on {place}.")
}

/// Lower-cases a sentence's first word, so that it can follow a colon. Only the words with which
/// Allot's own sentences start are changed: any other may be a name.
pub(super) fn lowered(sentence: &str) -> String {
    const OPENINGS: &str = "A An Every Group The It Its No Node None Not Only Other Pod Queue Quota User Partition Drivers Room";
    let is_opening = |word| OPENINGS.split(' ').any(|opening| opening == word);
    match sentence.split_once(' ').filter(|(first, _)| is_opening(*first)) {
        Some((first, rest)) => format!("{} {rest}", first.to_lowercase()),
        None => sentence.into(),
    }
}

pub(super) fn capitalized(phrase: &str) -> String {
    let mut phrase = phrase.to_owned();
    phrase.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    phrase
}
