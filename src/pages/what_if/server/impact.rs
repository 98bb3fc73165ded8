//! The impact of a what-if or of an admin's change: the harm first, and the rest folded under it.
//!
//! Invariant: the answer is not cut to a page, because the totals are summed from its rows.

use std::collections::BTreeSet;

use allot_model::Noun;

use super::queues;
use super::work_lists::{WorkLists, is_worse};
use crate::prelude::*;

fn is_harmful(answer: &WhatIf) -> bool {
    answer.blocked_by_count + answer.over_limit_count + answer.preempted_count > 0
        || answer.displaced.iter().any(|app| !app.comes_back())
        || answer.other_verdicts().into_iter().any(is_worse)
}

fn affects_work(answer: &WhatIf) -> bool {
    answer.app_count + answer.unblocked_count + answer.over_limit_count > 0
        || answer.preempted_count + answer.displaced_count > 0
}

/// The outcome in a few sentences, with its totals.
pub fn summary(answer: &WhatIf) -> AnyView {
    let (tone, word) = match is_harmful(answer) {
        true => ("bad", "harm"),
        false if affects_work(answer) => ("good", "no harm"),
        false => ("plain", "no harm"),
    };
    let sentence = view! { <p class="sentence">{answer.summary.clone()}</p> }.into_any();
    let badges = block("chips", [badge(tone, word), estimate_badge(answer.estimate)]);
    view! {
        <section class="card verdict" data-tone=tone aria-label="Outcome">
            {block("verdict-head", [badges, sentence])}
            {totals(answer)}
        </section>
    }
    .into_any()
}

/// The lists. `page_url` is `None` in the reply to a form.
pub fn details(answer: &WhatIf, page_url: Option<&PageUrl>) -> AnyView {
    let lists = WorkLists { answer, page_url };
    let is_idle = answer.queue_count == 0 && !affects_work(answer);
    let idle =
        "No queue's guarantee, max or headroom would change, and no work would start or stop.";
    let estimate = "This is an estimate: another scheduler decides, and Allot applies what it \
                    knows of its rules.";
    let notes = answer.estimate.then_some(estimate).into_iter();
    let notes = notes.chain(answer.notes.iter().map(String::as_str));
    let notes: Vec<_> = notes.map(|words| view! { <li>{words.to_owned()}</li> }).collect();
    all([
        // The page's summary says so too.
        when(is_idle && page_url.is_none(), || notice("info", idle)),
        lists.harm(),
        lists.others(!is_harmful(answer)),
        queues::queues_card(answer, !is_harmful(answer) && answer.displaced_count == 0, page_url),
        when(!notes.is_empty(), || {
            view! { <ul class="callout info notes">{notes}</ul> }.into_any()
        }),
    ])
}

/// A tile for each total that is not 0, the harm first.
pub fn totals(answer: &WhatIf) -> AnyView {
    let (task, app) = (nouns().task, nouns().app);
    let budget = Noun { one: "disruption budget", many: "disruption budgets" };
    let limit = Noun { one: "limit", many: "limits" };
    // Work that was running, and would start again elsewhere, is not counted.
    let others = answer.other_verdicts();
    let starting = others.iter().filter(|app| app.after == Verdict::Starts).count()
        + answer.unblocked.iter().filter(|app| app.tasks > 0).count();
    let displaced = |part: fn(&DisplacedApp) -> u64| answer.displaced.iter().map(part).sum::<u64>();
    let budgets: BTreeSet<_> = answer.blocked_by.iter().map(|row| &row.budget).collect();
    let totals = [
        ("Blocked by", budgets.len() as u64, budget, true),
        ("Exceeded", answer.over_limit_count, limit, true),
        ("Stranded", displaced(|row| row.stranded), task, true),
        ("Could never start", answer.never_count, app, true),
        ("Preempted", answer.preempted.iter().map(|loss| loss.tasks).sum::<u64>(), task, true),
        ("Displaced", displaced(|row| row.tasks), task, false),
        ("Would start", starting as u64, app, false),
    ];
    let tiles = totals.into_iter().filter(|&(_, count, ..)| count > 0);
    let tiles = tiles.map(|(title, count, noun, is_harm)| {
        let value = span(if is_harm { "closed" } else { "" }, number(count));
        tile(title.into(), value, [note(if count == 1 { noun.one } else { noun.many })])
    });
    let tiles: Vec<_> = tiles.collect();
    when(!tiles.is_empty(), || block("tiles impact", tiles))
}
