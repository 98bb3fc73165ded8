//! Badges and tables that explanations, what-ifs and the overview share.

use crate::prelude::*;

pub fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Starts => "good",
        Verdict::Waits => "warn",
        Verdict::Never => "bad",
        Verdict::Unknown => "warn",
        Verdict::None => "plain",
    }
}

pub fn verdict_badge(verdict: Verdict) -> AnyView {
    badge(tone(verdict), if verdict == Verdict::None { "nothing waits" } else { verdict.as_str() })
}

/// Marks a result as Allot's estimate of what another scheduler would do.
pub fn estimate_badge(is_estimate: bool) -> AnyView {
    let about =
        "The cluster's own scheduler decides. This is what Allot makes of its rules and figures.";
    when(is_estimate, || {
        view! { <span class="badge plain" title=about>"estimate"</span> }.into_any()
    })
}

/// Says so if a list has only the first `shown` of `total`.
pub fn truncation_note(shown: usize, total: u64) -> AnyView {
    when((shown as u64) < total, || muted(format!("The first {shown} of {}", integer(total))))
}

/// An application, with its queue under it.
pub fn app_name(id: &str, queue: &QueuePath) -> AnyView {
    all([app_link(id), span("note", queue_link(queue))])
}

pub fn loss_table(label: &'static str, losses: &[LostTasks]) -> AnyView {
    let head = columns(&[&nouns().app.title()], &[&nouns().task.titles(), "They hold"]);
    let table_row = |loss: &LostTasks| {
        let holds = text(brief_resources(&loss.resources));
        let cells = vec![figure(number(loss.tasks), None), figure(holds, None)];
        row("", app_name(&loss.app, &loss.queue), cells)
    };
    table(label, head, losses.iter().map(table_row))
}
