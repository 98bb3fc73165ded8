//! The impact of a what-if or of an admin's change: totals, then what is worst, and last the queues.

use super::{drain, queues};
use crate::components::verdict::{app_name, loss_table};
use crate::prelude::*;

/// The most rows in each list.
pub const MAX_ROWS: usize = 100;

/// `answer` must not be cut to a page, because the totals are summed from its rows.
pub fn view(answer: &WhatIf) -> AnyView {
    let is_harmful = answer.blocked_by_count
        + answer.stranded_count
        + answer.over_limit_count
        + answer.never_count
        > 0;
    let summary = when(!is_idle(answer), || {
        notice(if is_harmful { "warn" } else { "info" }, &answer.summary)
    });
    all([summary, totals(answer), details(answer)])
}

fn is_idle(answer: &WhatIf) -> bool {
    answer.queue_count + answer.app_count + answer.unblocked_count + answer.over_limit_count == 0
        && answer.preempted_count + answer.displaced_count == 0
}

pub fn details(answer: &WhatIf) -> AnyView {
    let estimate = "This is an estimate: another scheduler decides, and Allot applies what it knows of its rules.";
    let notes = answer
        .estimate
        .then_some(estimate)
        .into_iter()
        .chain(answer.notes.iter().map(String::as_str));
    let notes: Vec<_> = notes.map(|words| view! { <li>{words.to_owned()}</li> }).collect();
    let idle =
        "No queue's guarantee, max or headroom would change, and no work would start or stop.";
    let is_drain = answer.displaced_count > 0;
    all([
        when(is_idle(answer), || notice("info", idle)),
        drain::harm_cards(answer),
        over_limit(answer),
        unblocked(answer),
        verdicts(answer),
        preempted(answer),
        drain::displaced_card(answer),
        queues::queues_card(&answer.queues, is_drain),
        when(!notes.is_empty(), || {
            view! { <ul class="callout info notes">{notes}</ul> }.into_any()
        }),
    ])
}

pub fn totals(answer: &WhatIf) -> AnyView {
    let [task, app, _] = answer.nouns();
    let running = format!("running {task}");
    // Work that was running, and would start again elsewhere, is not counted.
    let others = answer.other_verdicts();
    let starting = others.iter().filter(|app| app.after == Verdict::Starts).count()
        + answer.unblocked.iter().filter(|app| app.tasks > 0).count();
    // The summary names the stranded work apart from the rest.
    let never = if answer.stranded_count > 0 {
        "Could never start, with the stranded"
    } else {
        "Could never start"
    };
    let displaced = |part: fn(&DisplacedApp) -> u64| answer.displaced.iter().map(part).sum();
    let total = |title: &str, count: u64, is_harm: bool, noun: &str| {
        let value = span(if is_harm && count > 0 { "closed" } else { "" }, number(count));
        tile(title.into(), value, [note(format!("{noun}{}", if count == 1 { "" } else { "s" }))])
    };
    let held = answer.blocked_by.iter().map(|row| &row.budget);
    let budgets = held.collect::<std::collections::BTreeSet<_>>().len() as u64;
    let tiles = [
        when(budgets > 0, || total("Blocked by", budgets, true, "disruption budget")),
        when(answer.displaced_count > 0, || {
            total("Stranded", displaced(|row| row.stranded), true, task)
        }),
        when(answer.over_limit_count > 0, || {
            total("Exceeded", answer.over_limit_count, true, "limit")
        }),
        total("Would start", starting as u64, false, app),
        total(never, answer.never_count, true, app),
        total("Preempted", answer.preempted.iter().map(|loss| loss.tasks).sum(), true, &running),
        total("Displaced", displaced(|row| row.tasks), false, &running),
    ];
    block("tiles", tiles)
}

/// A card with a table of the first `rows`; nothing if there are none.
pub fn list_card<T>(
    title: &'static str,
    head: Vec<AnyView>,
    rows: impl IntoIterator<Item = T>,
    draw: impl Fn(T) -> AnyView,
) -> AnyView {
    let (total, rows) = first_rows(rows, draw);
    when(total > 0, || card(title, truncation_note(rows.len(), total), [table(title, head, rows)]))
}

/// How many `rows` there are, and the first of them drawn.
pub fn first_rows<T>(
    rows: impl IntoIterator<Item = T>,
    draw: impl Fn(T) -> AnyView,
) -> (u64, Vec<AnyView>) {
    let mut rows = rows.into_iter();
    let drawn: Vec<_> = rows.by_ref().take(MAX_ROWS).map(draw).collect();
    ((drawn.len() + rows.count()) as u64, drawn)
}

/// A card that shows only its title until it is opened.
pub fn folded_card(title: &'static str, tools: AnyView, body: AnyView) -> AnyView {
    view! {
        <details class="card folded">
            <summary class="card-head"><h2>{title}</h2><span class="tools">{tools}</span></summary>
            {body}
        </details>
    }
    .into_any()
}

fn over_limit(answer: &WhatIf) -> AnyView {
    let head = columns(&[&capitalised(answer.nouns()[2]), "On"], &["Used", "Limit"]);
    list_card("Over the limit", head, &answer.over_limit, |limit| {
        let cells = vec![
            cell("wrap", text(limit.title())),
            cell("num", span("closed", text(limit.used_text()))),
            cell("num", text(limit.limit_text())),
        ];
        row("", queue_link(&limit.queue), cells)
    })
}

fn unblocked(answer: &WhatIf) -> AnyView {
    let mut head = columns(&[&capitalised(answer.nouns()[1])], &["Would start", "Would wait"]);
    head.push(column("", "Then held back by"));
    list_card("Unblocked", head, &answer.unblocked, |app| {
        let cells = vec![
            cell("num", number(app.tasks)),
            cell("num", number(app.waiting)),
            held_back_by(app.reason.as_ref()),
        ];
        row("", app_name(&app.app, &app.queue), cells)
    })
}

fn held_back_by(reason: Option<&String>) -> AnyView {
    cell("wrap", reason.map_or_else(|| muted("nothing"), text))
}

fn verdicts(answer: &WhatIf) -> AnyView {
    let noun = capitalised(answer.nouns()[1]);
    let head = columns(&[&noun, "Before", "After", "Then held back by"], &[]);
    let (total, rows) = first_rows(answer.other_verdicts(), |app| {
        let cells = vec![
            cell("", verdict_badge(app.before)),
            cell("", verdict_badge(app.after)),
            held_back_by(app.reason.as_ref()),
        ];
        row("", app_name(&app.id, &app.queue), cells)
    });
    when(total > 0, || {
        let tools = all([truncation_note(rows.len(), total), estimate_badge(answer.estimate)]);
        card(format!("{noun}s"), tools, [table("Changed verdicts", head, rows)])
    })
}

fn preempted(answer: &WhatIf) -> AnyView {
    let shown = &answer.preempted[..answer.preempted.len().min(MAX_ROWS)];
    when(!shown.is_empty(), || {
        let tools = truncation_note(shown.len(), answer.preempted_count);
        card("Preempted work", tools, [loss_table("Preempted work", shown)])
    })
}
