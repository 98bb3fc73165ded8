//! The overview's "Needs attention" card.

use super::server::list_toggle;
use crate::prelude::*;

pub fn card_of(overview: &Overview, page_url: &PageUrl) -> AnyView {
    if overview.attention.is_empty() {
        let calm =
            format!("Nothing. Every node is ready, and no {} is short of room.", nouns().partition);
        return card("Needs attention", nothing(), [block("pad", [muted(calm)])]);
    }
    let list =
        view! { <ul class="concerns">{overview.attention.iter().map(item).collect_view()}</ul> };
    card("Needs attention", list_toggle(page_url, "attention", overview.total), [list.into_any()])
}

fn item(alert: &Alert) -> AnyView {
    let to = |href| (styled_link("", href, prose(&alert.title)), nothing());
    let (title, more) = match &alert.subject {
        AlertSubject::Nodes(state) => to(param("state", state.as_str()).url("/nodes")),
        AlertSubject::Apps(AppState::Rejected) => to(links::apps_in(AppState::Rejected)),
        // The title counts only some of the applications in that state, so it is no link.
        AlertSubject::Apps(state) => {
            let words = format!("See all that are {}", state.as_str());
            (
                span("", prose(&alert.title)),
                all([text(" "), styled_link("more", links::apps_in(*state), text(words))]),
            )
        }
        AlertSubject::Queue { path, partition, resource } => {
            to(links::queue(path, partition.as_ref(), resource.as_ref()))
        }
        AlertSubject::Partition { name, resource } => {
            to(links::queues(Some(name), resource.as_ref()))
        }
    };
    let severity = match alert.severity {
        Severity::Critical => badge("bad", "Critical"),
        Severity::Warning => badge("warn", "Warning"),
        Severity::Note => badge("plain", "Note"),
    };
    let detail = span("muted", all([prose(&alert.detail), more]));
    view! { <li>{severity} {title} {detail}</li> }.into_any()
}
