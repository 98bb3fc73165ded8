//! Answers about tasks that have a node: those that run, and those that hold room but do not.

use allot_model::report::Explanation;
use allot_model::workload::StalledTask;

use super::summary::{capitalized, lowered};
use crate::prelude::*;

/// The answer for one named task that has a node.
pub(super) fn explain(
    cluster: &Cluster,
    app: &App,
    task: &Task,
    stalled: Option<&StalledTask>,
) -> Explanation {
    let (noun, name) = (cluster.noun_for(app), excerpt(task.name().unwrap_or_default()));
    let mut answer = super::blank_answer(cluster);
    let node = task.node.and_then(|node| cluster.nodes.name(node)).or(task.unlisted_node());
    let node = excerpt(node.unwrap_or_default());
    let is_leaving = app.group(task.group).shape.is_leaving();
    let is_down = task.node.and_then(|node| cluster.nodes.get(node));
    let is_down = is_down.is_none_or(|node| node.sums.state == NodeState::Down);
    let state = match () {
        () if is_leaving => format!("is terminating on {node}"),
        () if is_down => format!("is bound to {node}, which is down"),
        () => format!("runs on {node}"),
    };
    answer.summary = format!("{} {name} does not wait: it {state}.", capitalized(noun));
    if let Some(stalled) = stalled {
        add_stalled(&mut answer, std::slice::from_ref(stalled), noun);
    }
    let others = app.pending + app.stalled().len() as u64 - u64::from(stalled.is_some());
    if others > 0 {
        let (tasks, id) = (count(others, &format!("other {noun}")), excerpt(&app.meta.id));
        let wait = if others == 1 { "waits" } else { "wait" };
        answer.summary += &format!(" {tasks} of {id} {wait}: ask about that to see why.");
    }
    answer
}

/// Adds a reason for each cause among `stalled`. They lead the answer if nothing else is wrong.
pub(super) fn add_stalled(answer: &mut Explanation, stalled: &[StalledTask], noun: &str) {
    let mut by_code = BTreeMap::<_, Vec<_>>::new();
    stalled.iter().for_each(|task| by_code.entry(task.cause.code).or_default().push(task));
    let reasons = by_code.into_iter().filter_map(|(code, tasks)| {
        let (StalledTask { name, node, cause }, others) = tasks.split_first()?;
        let (name, node) = (excerpt(name), excerpt(node));
        let cause = lowered(cause.message.trim_end_matches('.'));
        let others = match others.len() as u64 {
            0 => String::new(),
            more => format!(". So it is with {}", count(more, &format!("more {noun}"))),
        };
        let noun = capitalized(noun);
        let message = format!("{noun} {name} is bound to {node} but does not run: {cause}{others}");
        Some(Reason::new(code, message))
    });
    answer.reasons.extend(reasons);
    if matches!(answer.verdict, Verdict::Starts | Verdict::None)
        && let Some(first) = answer.reasons.first()
    {
        (answer.verdict, answer.summary) = (Verdict::Waits, format!("{}.", first.message));
    }
}
