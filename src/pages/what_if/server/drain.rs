//! What would block a drain, and what would become of the work that it displaces.

use super::impact::{first_rows, folded_card, list_card};
use crate::components::verdict::app_name;
use crate::prelude::*;

const DISPLACED: &str = "Work displaced from drained nodes";

/// The cards that someone must read before they drain, the worst first.
pub fn harm_cards(answer: &WhatIf) -> AnyView {
    all([
        blocked_by(answer),
        with_reasons("Would not come back", answer, DisplacedApp::pending),
        lost(answer),
        with_reasons("Allot cannot tell whether these come back", answer, |app| app.unknown),
    ])
}

/// The titles of a table whose rows have a subject, a number of tasks and some words.
fn head(answer: &WhatIf, subject: &str, words: &str) -> Vec<AnyView> {
    let tasks = capitalised(&format!("{}s", answer.nouns()[0]));
    vec![column("", capitalised(subject)), column("num", tasks), column("", capitalised(words))]
}

fn blocked_by(answer: &WhatIf) -> AnyView {
    let head = head(answer, "disruption budget", "why");
    list_card("Would block the drain", head, &answer.blocked_by, |block| {
        let subject =
            all([text(&block.budget), span("note", all([text("holds "), app_link(&block.app)]))]);
        row("", subject, vec![cell("num", number(block.tasks)), cell("wrap", text(&block.reason))])
    })
}

fn with_reasons(title: &'static str, answer: &WhatIf, part: fn(&DisplacedApp) -> u64) -> AnyView {
    let apps = answer.displaced.iter().filter(|app| part(app) > 0);
    list_card(title, head(answer, answer.nouns()[1], "why"), apps, |app| {
        let reason = text(or_empty(app.reason.as_ref()));
        let cells = vec![cell("num", text(app.share(part(app)))), cell("wrap", reason)];
        row("", app_name(&app.app, &app.queue), cells)
    })
}

fn lost(answer: &WhatIf) -> AnyView {
    let [_, app, queue] = answer.nouns();
    let head = head(answer, queue, &format!("{app}s"));
    list_card("No controller would make these again", head, &answer.lost, |lost| {
        let names = lost.apps.iter().map(|id| app_link(id)).chain(lost.rest().map(muted));
        let names =
            names.enumerate().map(|(place, name)| all([when(place > 0, || text(", ")), name]));
        row(
            "",
            queue_link(&lost.queue),
            vec![cell("num", number(lost.tasks)), cell("wrap", all(names))],
        )
    })
}

/// Every displaced application, those that would start again first: the others have their own cards.
pub fn displaced_card(answer: &WhatIf) -> AnyView {
    let [task, noun, _] = answer.nouns();
    let (returning, others): (Vec<_>, Vec<_>) =
        answer.displaced.iter().partition(|app| app.comes_back());
    let words = format!("{} would start again", format::count(returning.len() as u64, noun));
    let (total, rows) = first_rows(returning.into_iter().chain(others), |app| {
        let fate = match (app.stranded, app.unknown) {
            (0, 0) => badge("good", "starts again"),
            (0, _) => verdict_badge(Verdict::Unknown),
            (stranded, _) => badge("bad", format!("{} stranded", integer(stranded))),
        };
        let holds = text(brief_resources(&app.resources));
        let cells = vec![cell("", fate), cell("num", number(app.tasks)), cell("num", holds)];
        row("", app_name(&app.app, &app.queue), cells)
    });
    when(total > 0, || {
        let head = columns(
            &[&capitalised(noun), "Then"],
            &[&capitalised(&format!("{task}s")), "They hold"],
        );
        let tools = all([muted(words), truncation_note(rows.len(), total)]);
        folded_card(DISPLACED, tools, table(DISPLACED, head, rows))
    })
}
