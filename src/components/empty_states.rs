//! What a page shows in place of its data: an empty list, or an error.

use allot_model::query::QueryError::{BadParameter, NotFound};

use crate::page_data::PageError::Refused;
use crate::prelude::*;

/// An empty list inside a card: what is missing, and what to do about it.
pub fn empty(title: impl Into<String>, advice: AnyView) -> AnyView {
    block("empty", [block("empty-title", [text(title)]), block("muted", [advice])])
}

pub fn empty_card(title: impl Into<String>, advice: AnyView) -> AnyView {
    block("card", [empty(title, advice)])
}

pub fn no_nodes() -> AnyView {
    let advice = "This source lists none. As files, Allot reads the output of kubectl get nodes, or a CSV inventory.";
    empty("No nodes", text(advice))
}

/// An error in place of a page's content. `is_heading` makes its title the `<h1>`, for a page that
/// has no heading until it has data.
pub fn error_panel(is_heading: bool, title: String, advice: AnyView) -> AnyView {
    let title = if is_heading {
        view! { <h1>{title}</h1> }.into_any()
    } else {
        view! { <h2>{title}</h2> }.into_any()
    };
    block("card empty trouble", [title, block("muted", [advice])])
}

pub fn error_view(error: &PageError, page_url: &PageUrl) -> AnyView {
    let (title, advice) = match error {
        Refused(BadParameter { parameter, .. })
            if parameter == "selector" && links::selector_param(&page_url.params).is_err() =>
        {
            let clear = link(page_url.with("selector", ""), "Clear the selector");
            ("This selector cannot be read".into(), clear)
        }
        Refused(BadParameter { parameter, cause }) => {
            let fix_link = if page_url.params.get(parameter).is_some() {
                link(page_url.with(parameter, ""), "Leave it out")
            } else {
                section_link(page_url)
            };
            let title = format!("The {parameter} in this address is not valid");
            (title, all([text(format!("{cause}. ")), fix_link]))
        }
        Refused(NotFound { kind, name, .. }) if kind == "cluster" => (
            format!("There is no cluster “{name}”"),
            view! { <a href=links::with_base_path("/clusters")>"See all clusters"</a> }.into_any(),
        ),
        Refused(NotFound { kind, name, nearest }) => {
            let suggestion = nearest.as_ref().map_or_else(nothing, |nearest| {
                let corrected = link(corrected_url(page_url, kind, nearest), nearest);
                all([text("Did you mean "), corrected, text("? ")])
            });
            let reason =
                if kind == "application" { "It may have ended and been forgotten. " } else { "" };
            let advice = all([suggestion, text(reason), way_out(page_url, kind, name)]);
            let noun = match kind.as_str() {
                "application" => nouns().app.one,
                "queue" => nouns().queue.one,
                "partition" => nouns().partition.one,
                kind => kind,
            };
            (format!("There is no {noun} “{name}”"), advice)
        }
        PageError::Gone(page) => return page.view(),
        PageError::Unread(None) => {
            ("The cluster is still being read".into(), text("Its figures come in a moment."))
        }
        PageError::Unread(Some(cause)) => (
            "The cluster has not been read yet".into(),
            text(format!("{}. Allot keeps trying.", cause.trim_end_matches('.'))),
        ),
        PageError::Unreachable => (
            "Allot does not answer".into(),
            text("This page fills in by itself once the server is back."),
        ),
    };
    let has_heading =
        page_url.name().is_empty() || matches!(page_url.section(), "labels" | "admin");
    error_panel(!has_heading, title, advice)
}

/// The page of an application, node or queue that the cluster no longer has: only its events.
#[cfg(feature = "ssr")]
pub fn gone(timeline: &EventPage, page_url: &PageUrl) -> AnyView {
    let (app, queue) = (nouns().app, nouns().queue);
    let (section, words) = match page_url.section() {
        "apps" => (app.titles(), format!("This {app} has ended and been forgotten.")),
        "nodes" => ("Nodes".into(), "This node has left the cluster.".into()),
        _ => (queue.titles(), format!("This {queue} has been removed.")),
    };
    let trail = vec![link(format!("/{}", page_url.section()), section)];
    let notice = notice("info", format!("{words} These events are what is left of it."));
    let events = timeline_card(timeline, &links::event_filter(page_url));
    all([subject_heading(trail, page_url.name(), badge("plain", "gone")), stack([notice, events])])
}

/// The page's URL with `nearest` in place of the unknown name, in the path or in a parameter.
fn corrected_url(page_url: &PageUrl, kind: &str, nearest: &str) -> String {
    let parameter = if kind == "queue" && page_url.section() == "queues" { "" } else { kind };
    match page_url.params.get(parameter) {
        Some(_) => page_url.with(parameter, nearest),
        None if page_url.name().is_empty() => page_url.with("sort", ""),
        None => page_url.params.url(&links::detail_page(page_url.section(), nearest)),
    }
}

/// Links on from the unknown `name` of a `kind` of thing: to the page without that filter, which
/// may have come from another cluster, or to a search for it.
fn way_out(page_url: &PageUrl, kind: &str, name: &str) -> AnyView {
    if page_url.params.get(kind).is_some() {
        return link(page_url.with(kind, ""), "Leave it out");
    }
    let search = link(param("q", name).url("/search"), "Search for it");
    all([search, text(" · "), section_link(page_url)])
}

fn section_link(page_url: &PageUrl) -> AnyView {
    let section = page_url.section();
    let words = match section {
        "" | "submit" | "fit" | "whatif" | "search" | "help" => {
            return link("/".into(), "Back to the overview");
        }
        "apps" => format!("See all {}", nouns().app.many),
        "queues" => format!("See all {}", nouns().queue.many),
        _ => format!("See all {section}"),
    };
    link(format!("/{section}"), words)
}
