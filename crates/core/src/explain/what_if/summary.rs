//! The outcome of a what-if in a few sentences, the worst first.

use allot_model::report::wording::capitalised;
use allot_model::report::{DisplacedApp, ExceededLimit, WhatIf};

use crate::explain::funnel::listed;
use crate::prelude::*;

/// `report` must not be cut to a page. `filled` has the limits that would be just reached.
pub(super) fn summary(report: &WhatIf, filled: &[ExceededLimit]) -> String {
    let budgets: BTreeSet<_> = report.blocked_by.iter().map(|row| &row.budget).collect();
    let blocked =
        format!("{} would block the drain.", count(budgets.len() as u64, "disruption budget"));
    let sentences = [
        (!budgets.is_empty()).then_some(blocked),
        limits(report, &report.over_limit, "over"),
        applications(report),
        limits(report, filled, "at"),
    ];
    let sentences: Vec<_> = sentences.into_iter().flatten().collect();
    let [_, app, queue] = report.nouns();
    match report.queue_count {
        _ if !sentences.is_empty() => sentences.join(" "),
        0 => format!("Nothing would differ, for any {queue} or {app}."),
        _ => format!(
            "{}s' figures would change, but no {app} would fare differently.",
            capitalised(queue)
        ),
    }
}

fn limits(report: &WhatIf, limits: &[ExceededLimit], relation: &str) -> Option<String> {
    let queues: BTreeSet<_> = limits.iter().map(|limit| &limit.queue).collect();
    let [task, _, noun] = report.nouns();
    let refused = format!("could add no {task} that counts against it");
    Some(match Vec::from_iter(queues)[..] {
        [] => return None,
        [only] => {
            let names: BTreeSet<_> =
                limits.iter().map(|limit| limit.term.as_ref().unwrap_or(&limit.resource)).collect();
            let (name, names) =
                (report.queue_name(only), listed(names.iter().map(|name| excerpt(name)), "and"));
            format!("The {noun} {name} would be {relation} its limit on {names}, and {refused}.")
        }
        ref many => format!(
            "{} would be {relation} a limit, and {refused}.",
            count(many.len() as u64, noun)
        ),
    })
}

fn applications(report: &WhatIf) -> Option<String> {
    let [task, app, _] = report.nouns();
    let displaced =
        |test: fn(&DisplacedApp) -> bool| report.displaced.iter().filter(|row| test(row)).count();
    let others = report.other_verdicts();
    let with = |verdict| others.iter().filter(|row| row.after == verdict).count();
    let starting = report.unblocked.iter().filter(|row| row.tasks > 0).count();
    let lost = format!("would lose {task}s that nothing makes again");
    let preempted = format!("would have {task}s preempted");
    let outcomes = [
        (displaced(|row| row.pending() > 0), "would not come back whole"),
        (displaced(|row| row.lost > 0), &*lost),
        (displaced(|row| row.unknown > 0) + with(Verdict::Unknown), "could not be judged"),
        (starting + with(Verdict::Starts), "would start"),
        (report.unblocked.len() - starting, "would get past a limit, but not start yet"),
        (with(Verdict::Never), "could never start"),
        (with(Verdict::Waits), "would wait"),
        (with(Verdict::None), "would no longer wait"),
        (report.preempted_count as usize, &*preempted),
        (displaced(DisplacedApp::comes_back), "would start again"),
    ];
    let mut outcomes = outcomes.into_iter().filter(|&(apps, _)| apps > 0);
    let (apps, first) = outcomes.next()?;
    let rest = outcomes.map(|(apps, outcome)| format!("; {} {outcome}", integer(apps as u128)));
    Some(format!("{} {first}{}.", count(apps as u64, app), rest.collect::<String>()))
}
