//! Labels and selectors as chips (small links that filter the nodes), and states as badges.

use allot_model::Selector;

use crate::prelude::*;

/// The most characters of a node's name that a link shows.
const MAX_NODE_CHARS: usize = 30;
/// The longest first label of a host's name that is kept whole.
const MAX_HOST_CHARS: usize = 21;

/// `key=value` and then `suffix`, linking to the nodes that have that label.
#[cfg(feature = "ssr")]
pub fn label_chip(key: &LabelKey, value: &str, suffix: AnyView) -> AnyView {
    let href = links::narrow_to_label(&Params::default(), key, Some(value)).url("/nodes");
    styled_link("chip", href, all([span("muted", text(format!("{key}="))), text(value), suffix]))
}

pub fn selector_chip(selector: &Selector) -> AnyView {
    when(!selector.is_empty(), || {
        styled_link("chip", links::nodes_matching(selector), text(selector.to_string()))
    })
}

/// A task's preferred node affinity: each selector with its weight.
#[cfg(feature = "ssr")]
pub fn preferences(preferred: &[PreferredTerm]) -> AnyView {
    all(preferred.iter().map(|PreferredTerm { selector, weight }| {
        let weight = muted(format!(" weight {weight}"));
        span("note preference", all([text("prefers "), selector_chip(selector), weight]))
    }))
}

pub fn app_link(id: &str) -> AnyView {
    link(links::app(id), id)
}

pub fn node_link(name: &str) -> AnyView {
    // What tells hosts of one domain apart is their first label, or else their port.
    let host = name.split_once('.').map(|(host, _)| host.chars().count());
    let shown = match host {
        Some(host @ 8..=MAX_HOST_CHARS) if name.len() > MAX_NODE_CHARS => elide(name, host, 8),
        _ => middle_ellipsis_to(name, MAX_NODE_CHARS),
    };
    styled_link("", links::node(name), shown)
}

/// A taint's pattern as people say it: without an empty value, and without the usual effect.
pub fn taint_words(pattern: &str) -> String {
    let words = pattern.strip_suffix(":NoSchedule").unwrap_or(pattern);
    words.trim_end_matches('=').replace("=:", ":")
}

pub fn with_tooltip(tooltip: String, content: AnyView) -> AnyView {
    view! { <span title=tooltip>{content}</span> }.into_any()
}

#[cfg(feature = "ssr")]
pub fn queue_link(queue: &QueuePath) -> AnyView {
    quiet_link(links::queue(queue, None, None), nouns().queue_name(queue))
}

#[cfg(feature = "ssr")]
pub fn partition_link(partition: &PartitionName) -> AnyView {
    quiet_link(links::queues(Some(partition), None), partition.as_str())
}

/// `tone` is `plain`, `good`, `warn` or `bad`.
pub fn badge(tone: &'static str, words: impl Into<String>) -> AnyView {
    let words: String = words.into();
    view! { <span class=format!("badge {tone}")>{words}</span> }.into_any()
}

pub fn node_badge(state: NodeState) -> AnyView {
    let tone = match state {
        NodeState::Ready => "good",
        NodeState::Cordoned => "warn",
        NodeState::Down => "bad",
    };
    badge(tone, state.as_str())
}

#[cfg(feature = "ssr")]
pub fn app_badge(state: AppState) -> AnyView {
    let tone = match state {
        AppState::Running => "good",
        AppState::Waiting => "warn",
        AppState::Rejected | AppState::Failed => "bad",
        AppState::Finished => "plain",
    };
    badge(tone, state.as_str())
}

/// A chip for each of the parameters `names` that is set, linking to the page without it.
pub fn active_filters(page_url: &PageUrl, names: &[&str]) -> AnyView {
    let filter = |(name, value): (&str, &str)| {
        let words = match (name, value) {
            ("pending", _) => format!("with waiting {}", nouns().task.many),
            ("tolerate", "-") => "no taint that keeps work off".into(),
            ("tolerate", _) => format!("taint tolerated: {value}"),
            ("taint", _) => format!("taint: {}", value.replace("=:", ":")),
            ("partition", _) => format!("{}: {value}", nouns().partition),
            ("queue", _) => format!("{}: {value}", nouns().queue),
            ("anyOf", _) => format!("any of: {value}"),
            ("require", _) => format!("one of: {value}"),
            ("port", _) => format!("host port free: {value}"),
            ("antiAffinity", _) => format!("anti-affinity: {value}"),
            ("taskLabels", _) => "clear of running tasks' anti-affinity".into(),
            ("spreadKey", _) => format!("also spread by: {value}"),
            ("among", _) => "left by a step of an explanation".into(),
            ("size" | "room", _) => format!("{name} for: {value}"),
            _ => format!("{name}: {value}"),
        };
        let others = page_url.params.without("offset").toggled(name, value);
        let content = all([span("unseen", text("Remove filter ")), text(words)]);
        in_page_link("chip removable", others.url(&page_url.path), false, content)
    };
    block("filters", page_url.params.only(names).iter().map(filter))
}
