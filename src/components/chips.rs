//! Labels and selectors as chips (small links that filter the nodes), and states as badges.

use allot_model::Selector;

use crate::prelude::*;

/// A label's value, linking to the nodes that match `filter` and have `key=value`.
pub fn value_chip(filter: &Params, key: &LabelKey, value: &str) -> AnyView {
    let href = links::narrow_to_label(filter, key, Some(value)).url("/nodes");
    styled_link("chip", href, text(value_text(value)))
}

/// `key=value` and then `suffix`, linking to the nodes that have that label.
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
    link(links::node(name), name)
}

pub fn queue_link(queue: &QueuePath) -> AnyView {
    quiet_link(links::queue(queue, None, None), queue.as_str())
}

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
            ("pending", _) => "with waiting tasks".into(),
            ("tolerate", "-") => "no taint that keeps work off".into(),
            ("tolerate", _) => format!("taint tolerated: {value}"),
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
