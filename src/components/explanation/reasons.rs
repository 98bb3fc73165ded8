//! The reasons why work waits, each with its numbers and with who holds what the work needs.

use allot_core::Cluster;
use allot_model::Amount;
use allot_model::report::{Reason, ReasonCode, ResourceHolder};

use crate::prelude::*;

/// Only the first reasons get a row of numbers under their sentence.
const MAX_REASONS_WITH_NUMBERS: usize = 3;

pub fn reasons_card(reasons: &[Reason], cluster: &Cluster) -> AnyView {
    let items = reasons.iter().enumerate();
    let items = items.map(|(place, reason)| item(reason, place, reasons.len(), cluster));
    when(!reasons.is_empty(), || {
        card("Reasons", nothing(), [view! { <ol class="entries">{all(items)}</ol> }.into_any()])
    })
}

fn item(reason: &Reason, place: usize, of: usize, cluster: &Cluster) -> AnyView {
    let binding = when(place == 0 && of > 1, || all([badge("plain", "binding"), text(" ")]));
    let holders = reason.holders.iter().map(|held| holder(held, reason, cluster));
    let holders = when(!reason.holders.is_empty(), || {
        block("list holders", [muted("Held by")].into_iter().chain(holders))
    });
    let stop = if reason.message.ends_with(['.', '?']) { "" } else { "." };
    view! {
        <li>
            <p>{binding} {format!("{}{stop} ", reason.message)} {source(reason)}</p>
            {when(place < MAX_REASONS_WITH_NUMBERS, || numbers(reason))}
            {holders}
        </li>
    }
    .into_any()
}

/// A link to the queue whose limit is the reason, or to the applications that wait ahead.
fn source(reason: &Reason) -> AnyView {
    let Some(queue) = &reason.queue else { return nothing() };
    let (href, words) = match reason.code {
        ReasonCode::BehindOthers => (links::pending_apps(queue, None), "See the line"),
        _ => {
            let (partition, resource) = (reason.partition.as_ref(), reason.resource.as_ref());
            (links::queue(queue, partition, resource), "See the queue")
        }
    };
    styled_link("more", href, text(words))
}

fn numbers(reason: &Reason) -> AnyView {
    let figures = [
        ("Limit", reason.limit),
        ("Used", reason.used),
        (if reason.limit.is_some() { "Left" } else { "Room in all" }, reason.left),
        ("Most on one node", reason.largest),
        ("Needed", reason.needed),
        ("Short by", reason.short_by),
    ];
    let figures =
        figures.into_iter().filter_map(|(name, value)| Some((name, amount(reason, value?))));
    let figures: Vec<_> = figures.map(|(name, words)| (name, text(words))).collect();
    // A single number is already in the sentence, and has nothing to be compared with.
    when(figures.len() > 1, || block("sums", [facts(figures)]))
}

fn holder(holder: &ResourceHolder, reason: &Reason, cluster: &Cluster) -> AnyView {
    let name = match &holder.app {
        Some(id) if cluster.has_app(id) => link(links::app(id), id),
        // The work of a trial exists only on the cluster's copy, and has no page.
        Some(_) => text("this work"),
        None => {
            let href = links::running_apps(&holder.queue, reason.partition.as_ref());
            link(href, holder.queue.as_str())
        }
    };
    let held =
        when(reason.resource.is_some(), || muted(format!(" {}", amount(reason, holder.amount))));
    span("", all([name, held]))
}

fn amount(reason: &Reason, amount: Amount) -> String {
    match &reason.resource {
        Some(resource) => format::named_amount(resource, amount),
        None => format::integer(amount),
    }
}
