//! The impact of a what-if or of an admin's change: totals, then applications, then queues.

use super::queues;
use crate::components::verdict::{app_name, loss_table};
use crate::prelude::*;

/// The most rows in each list.
pub const MAX_ROWS: usize = 100;

fn first<T>(rows: &[T]) -> &[T] {
    &rows[..rows.len().min(MAX_ROWS)]
}

/// `answer` must not be cut to a page, because the totals are summed from its rows.
pub fn view(answer: &WhatIf) -> AnyView {
    all([totals(answer), details(answer)])
}

pub fn details(answer: &WhatIf) -> AnyView {
    let estimate = "This is an estimate: another scheduler decides, and Allot applies what it knows of its rules.";
    let notes = answer
        .estimate
        .then_some(estimate)
        .into_iter()
        .chain(answer.notes.iter().map(String::as_str));
    let notes: Vec<_> = notes.map(|words| view! { <li>{words.to_owned()}</li> }).collect();
    let is_idle = answer.queue_count + answer.app_count == 0
        && answer.preempted_count + answer.displaced_count == 0;
    let idle =
        "No queue's guarantee, max or headroom would change, and no work would start or stop.";
    all([
        when(!notes.is_empty(), || {
            view! { <ul class="callout info notes">{notes}</ul> }.into_any()
        }),
        when(is_idle, || notice("info", idle)),
        verdicts(answer),
        losses("Preempted work", &answer.preempted),
        losses("Work displaced from drained nodes", &answer.displaced),
        queues::queues_card(&answer.queues),
    ])
}

pub fn totals(answer: &WhatIf) -> AnyView {
    let apps = |test: fn(&&VerdictChange) -> bool| answer.apps.iter().filter(test).count() as u64;
    // Work that was running, and would start again elsewhere, is not counted.
    let would_start = apps(|app| app.after == Verdict::Starts && app.before != Verdict::None);
    let never_start = apps(|app| app.after == Verdict::Never);
    let tasks = |losses: &[LostTasks]| losses.iter().map(|loss| loss.tasks).sum();
    let total = |title: &str, count: u64, is_harm: bool, (one, many): (&str, &str)| {
        let value = span(if is_harm && count > 0 { "closed" } else { "" }, number(count));
        tile(title.into(), value, [note(if count == 1 { one } else { many })])
    };
    let (apps, running) = (("application", "applications"), ("running task", "running tasks"));
    let tiles = [
        total("Would start", would_start, false, apps),
        total("Could never start", never_start, true, apps),
        total("Preempted", tasks(&answer.preempted), true, running),
        total("Displaced", tasks(&answer.displaced), true, running),
    ];
    block("tiles", tiles)
}

fn verdicts(answer: &WhatIf) -> AnyView {
    let head = columns(&["Application", "Before", "After", "Then held back by"], &[]);
    let table_row = |app: &VerdictChange| {
        let cells = vec![
            cell("", verdict_badge(app.before)),
            cell("", verdict_badge(app.after)),
            cell("wrap", app.reason.as_ref().map_or_else(|| muted("nothing"), text)),
        ];
        row("", app_name(&app.id, &app.queue), cells)
    };
    when(!answer.apps.is_empty(), || {
        let rows: Vec<_> = first(&answer.apps).iter().map(table_row).collect();
        let tools =
            all([truncation_note(rows.len(), answer.app_count), estimate_badge(answer.estimate)]);

        card("Applications", tools, [table("Changed verdicts", head, rows)])
    })
}

fn losses(title: &'static str, losses: &[LostTasks]) -> AnyView {
    when(!losses.is_empty(), || {
        let (shown, total) = (first(losses), losses.len() as u64);
        let tools = match shown.len() == losses.len() {
            true => muted(format::count(total, "application")),
            false => truncation_note(shown.len(), total),
        };
        card(title, tools, [loss_table(title, shown)])
    })
}
