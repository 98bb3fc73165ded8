//! Badges and notes that explanations, what-ifs and the overview share.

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
