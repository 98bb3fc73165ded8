//! What stands in for rows when there are none, or no answer at all.

use allot_model::query::QueryError;
use leptos::prelude::*;

use super::chips::badge;
use super::layout::{all, block, callout, link, nothing, subject_heading, text};
use super::timeline::{Timeline, timeline_card};
use crate::links;
use crate::page_data::Failure;
use crate::page_url::Address;

/// An empty list inside a card: what is missing, and what to do about it.
pub fn empty(title: impl Into<String>, advice: AnyView) -> AnyView {
    block("empty", [block("empty-title", [text(title)]), block("muted", [advice])])
}

pub fn no_nodes() -> AnyView {
    empty(
        "No nodes",
        text(
            "This source lists none. As files, Allot reads the output of kubectl get nodes, or a CSV inventory.",
        ),
    )
}

/// A whole page's worth of trouble. Pages about one thing have no heading until they have data.
pub fn trouble(is_heading: bool, title: String, advice: AnyView) -> AnyView {
    let title = if is_heading {
        view! { <h1>{title}</h1> }.into_any()
    } else {
        view! { <h2>{title}</h2> }.into_any()
    };
    block("card empty trouble", [title, block("muted", [advice])])
}

pub fn failure(failure: &Failure, address: &Address) -> AnyView {
    let (title, advice) = match failure {
        Failure::Refused(QueryError::BadParameter { parameter, .. })
            if parameter == "selector" && links::selector_in(&address.params).is_err() =>
        {
            (
                "This selector cannot be read".into(),
                link(address.with("selector", ""), "Clear the selector"),
            )
        }
        Failure::Refused(QueryError::BadParameter { parameter, cause }) => {
            let way_out = if address.params.get(parameter).is_some() {
                link(address.with(parameter, ""), "Leave it out")
            } else {
                section_link(address)
            };
            (
                format!("The {parameter} in this address is not valid"),
                all([text(format!("{cause}. ")), way_out]),
            )
        }
        Failure::Refused(QueryError::NotFound { kind, name, .. }) if kind == "cluster" => (
            format!("There is no cluster “{name}”"),
            view! { <a href=crate::links::mounted("/clusters")>"See all clusters"</a> }.into_any(),
        ),
        Failure::Refused(QueryError::NotFound { kind, name, nearest }) => {
            let suggestion = nearest.as_ref().map_or_else(nothing, |nearest| {
                all([
                    text("Did you mean "),
                    link(corrected(address, kind, nearest), nearest),
                    text("? "),
                ])
            });
            let reason =
                if kind == "application" { "It may have ended and been forgotten. " } else { "" };
            (
                format!("There is no {kind} “{name}”"),
                all([suggestion, text(reason), section_link(address)]),
            )
        }
        Failure::Gone(timeline) => return gone(timeline, address),
        Failure::Unread(None) => {
            ("The cluster is still being read".into(), text("Its figures come in a moment."))
        }
        Failure::Unread(Some(cause)) => (
            "The cluster has not been read yet".into(),
            text(format!("{}. Allot keeps trying.", cause.trim_end_matches('.'))),
        ),
        Failure::Unreachable => (
            "Allot does not answer".into(),
            text("This page fills in by itself once the server is back."),
        ),
    };
    let has_heading = address.name().is_empty() || matches!(address.section(), "labels" | "admin");
    trouble(!has_heading, title, advice)
}

/// What is left of an application, a node or a queue that the cluster no longer has.
fn gone(timeline: &Timeline, address: &Address) -> AnyView {
    let (section, words) = match address.section() {
        "apps" => ("Applications", "This application has ended and been forgotten."),
        "nodes" => ("Nodes", "This node has left the cluster."),
        _ => ("Queues", "This queue has been removed."),
    };
    let trail = vec![link(format!("/{}", address.section()), section)];
    let notice = callout("info", text(format!("{words} These events are what is left of it.")));
    let events = timeline_card(timeline, &links::event_filter(address));
    all([
        subject_heading(trail, address.name(), badge("plain", "gone")),
        block("stack", [notice, events]),
    ])
}

/// The address with `nearest` in place of the unknown name, wherever that stood.
fn corrected(address: &Address, kind: &str, nearest: &str) -> String {
    let parameter = if kind == "queue" && address.section() == "queues" { "" } else { kind };
    match address.params.get(parameter) {
        Some(_) => address.with(parameter, nearest),
        None if address.name().is_empty() => address.with("sort", ""),
        None => address.params.url(&links::named(address.section(), nearest)),
    }
}

fn section_link(address: &Address) -> AnyView {
    let section = address.section();
    let words = match section {
        "" | "submit" | "fit" | "whatif" => return link("/".into(), "Back to the overview"),
        "apps" => "See all applications".into(),
        _ => format!("See all {section}"),
    };
    link(format!("/{section}"), words)
}
