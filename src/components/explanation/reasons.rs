//! The reasons why work waits, each with its numbers and with who holds what the work needs.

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
    view! {
        <li>
            <p>{binding} {prose(&format!("{} ", sentence(&reason.message)))} {source(reason)}</p>
            {when(place < MAX_REASONS_WITH_NUMBERS, || numbers(reason))}
            {holders}
        </li>
    }
    .into_any()
}

/// A link to the queue whose limit is the reason, or to the applications that wait ahead.
fn source(reason: &Reason) -> AnyView {
    let Some(queue) = &reason.queue else { return nothing() };
    if reason.code == ReasonCode::BehindOthers {
        return styled_link("more", links::pending_apps(queue, None), text("See the line"));
    }
    let href = links::queue(queue, reason.partition.as_ref(), reason.resource.as_ref());
    styled_link("more", href, text(format!("See the {}", nouns().queue)))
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
    let fact = |(name, value): (_, Option<_>)| Some((name, text(amount(reason, value?))));
    let figures: Vec<_> = figures.into_iter().filter_map(fact).collect();
    // A single number is already in the sentence, and has nothing to be compared with.
    when(figures.len() > 1, || block("sums", [facts(figures)]))
}

fn holder(holder: &ResourceHolder, reason: &Reason, cluster: &Cluster) -> AnyView {
    let queue = &holder.queue;
    let name = match &holder.app {
        Some(id) if cluster.has_app(id) => app_link(id),
        // The work of a trial exists only on the cluster's copy, and has no page.
        Some(_) => text("this work"),
        None => {
            link(links::running_apps(queue, reason.partition.as_ref()), nouns().queue_name(queue))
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
