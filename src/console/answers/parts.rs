//! What more than one kind of answer shows.

use allot_model::format;
use allot_model::report::{Loss, Verdict};
use leptos::prelude::*;

use crate::components::chips::{badge, queue_link};
use crate::components::figures::{brief, figure};
use crate::components::layout::*;
use crate::links;

pub fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Starts => "good",
        Verdict::Waits => "warn",
        Verdict::Never => "bad",
        Verdict::None => "plain",
    }
}

pub fn verdict_badge(verdict: Verdict) -> AnyView {
    badge(tone(verdict), if verdict == Verdict::None { "nothing waits" } else { verdict.as_str() })
}

/// Marks what Allot makes of another scheduler's rules.
pub fn estimate_badge(is_estimate: bool) -> AnyView {
    when(is_estimate, || badge("plain", "estimate"))
}

pub fn number(count: u64) -> AnyView {
    text(format::integer(count.into()))
}

/// Says so if a list has only the first `shown` of `total`.
pub fn cut_note(shown: usize, total: u64) -> AnyView {
    when((shown as u64) < total, || {
        muted(format!("The first {shown} of {}", format::integer(total.into())))
    })
}

pub fn loss_table(label: &'static str, losses: &[Loss]) -> AnyView {
    let head = vec![
        column("", "Application"),
        column("", "Queue"),
        column("num", "Tasks"),
        column("", "They hold"),
    ];
    let line = |loss: &Loss| {
        let cells = vec![
            cell("name", queue_link(&loss.queue)),
            figure(number(loss.tasks), None),
            cell("wrap", text(brief(&loss.resources))),
        ];
        row("", link(links::app(&loss.app), &loss.app), cells)
    };
    table(label, head, losses.iter().map(line).collect())
}
