//! The queues before and after a change, with a row for each resource whose figures differ.

use super::impact::{MAX_ROWS, folded_card};
use crate::prelude::*;

/// Reads one figure of a queue: its exact value, to compare, and its text.
type QueueColumn = fn(&QueueRow, &ResourceName) -> (Limit, String);

const GUARANTEED: QueueColumn = |row, name| amount(name, row.guaranteed.get(name));
const MAX: QueueColumn = |row, name| (row.resolved_max.get(name), row.max_text(name));
const OWN_MAX: QueueColumn =
    |row, name| (row.max.get(name), format::limit(name, row.max.get(name)));
const HEADROOM: QueueColumn = |row, name| amount(name, row.headroom.get(name));
const USED: QueueColumn = |row, name| amount(name, row.used.get(name));

const LIMITS: [QueueColumn; 3] = [GUARANTEED, MAX, OWN_MAX];

fn amount(name: &ResourceName, amount: u128) -> (Limit, String) {
    (Limit::AtMost(amount), format::amount(name, amount))
}

pub fn queues_card(changes: &[QueueChange], is_folded: bool) -> AnyView {
    let (total, mut changes) = (changes.len() as u64, Vec::from_iter(changes));
    // Queues whose limits change come first: moving a node changes the headroom of nearly all.
    changes.sort_by_cached_key(|change| {
        !resources(change).iter().any(|name| any_differs(change, &LIMITS, name))
    });
    changes.truncate(MAX_ROWS);
    when(!changes.is_empty(), || {
        let head = columns(&["Queue", "Resource"], &["Guaranteed", "Max", "Headroom", "Used"]);
        let rows = changes.iter().copied().flat_map(rows);
        let tools =
            all([truncation_note(changes.len(), total), muted("Before any waiting work starts")]);
        let table = table("Changed queues", head, rows);
        if is_folded { folded_card("Queues", tools, table) } else { card("Queues", tools, [table]) }
    })
}

fn rows(change: &QueueChange) -> Vec<AnyView> {
    let Some(queue) = change.after.as_ref().or(change.before.as_ref()) else { return Vec::new() };
    let table_row = |(place, name): (usize, &ResourceName)| {
        let href = links::queue(&queue.path, queue.partition.as_ref(), Some(name));
        let path = queue.path.as_str();
        let path = if change.before.is_some() { link(href, path) } else { text(path) };
        let scope = format!(" {}", scope_phrase(queue.partition.as_ref()));
        let (class, title) = match place {
            0 => {
                let terms = change.term_changes().into_iter().map(note);
                ("", all([path, muted(scope), change_badges(change), all(terms)]))
            }
            _ => ("continued", span("unseen", text(format!("{}{scope}", queue.path)))),
        };
        let differs = |figure| any_differs(change, &[figure], name);
        let figure = |figure| before_and_after(change, figure, name);
        // The queue's own max may change while an ancestor's lower max still decides the resolved
        // one.
        let own = when(differs(OWN_MAX) && !differs(MAX), || {
            span("note", all([text("its own "), figure(OWN_MAX)]))
        });
        let cells = vec![
            cell("", text(format::resource_title(name))),
            cell("num", figure(GUARANTEED)),
            cell("num", all([figure(MAX), own])),
            cell("num", figure(HEADROOM)),
            cell("num", figure(USED)),
        ];
        row(class, title, cells)
    };
    resources(change).iter().enumerate().map(table_row).collect()
}

/// The resources that get a row: main ones with any change, and others whose limits change. Never
/// empty.
fn resources(change: &QueueChange) -> Vec<ResourceName> {
    let capacity =
        sum_resources(change.before.iter().chain(&change.after).map(|row| &row.capacity));
    let main = main_resources(&capacity);
    let usage_differs = |name: &ResourceName| any_differs(change, &[HEADROOM, USED], name);
    let (mut shown, rest): (Vec<_>, Vec<_>) = capacity.present().into_iter().partition(|name| {
        any_differs(change, &LIMITS, name) || (main.contains(name) && usage_differs(name))
    });
    if shown.is_empty() {
        let other = rest.iter().find(|name| usage_differs(name)).or(rest.first());
        shown.push(other.cloned().unwrap_or_else(ResourceName::cpu));
    }
    shown
}

fn any_differs(change: &QueueChange, figures: &[QueueColumn], name: &ResourceName) -> bool {
    figures.iter().any(|figure| {
        let of = |row: &Option<QueueRow>| row.as_ref().map(|row| figure(row, name));
        of(&change.before) != of(&change.after)
    })
}

fn before_and_after(change: &QueueChange, figure: QueueColumn, name: &ResourceName) -> AnyView {
    let of = |row: &Option<QueueRow>| row.as_ref().map(|row| figure(row, name));
    match (of(&change.before), of(&change.after)) {
        (Some(before), Some(after)) if before != after => {
            all([muted(format!("{} → ", before.1)), span("strong", text(after.1))])
        }
        (None, Some((_, words))) => span("strong", text(words)),
        (before, _) => muted(before.map(|(_, words)| words).unwrap_or_default()),
    }
}

/// Badges for the changes to a queue's existence, state and access.
fn change_badges(change: &QueueChange) -> AnyView {
    match (&change.before, &change.after) {
        (None, _) => badge("good", "new here"),
        (_, None) => badge("bad", "gone from here"),
        (Some(before), Some(after)) => all([
            when(before.state != after.state, || {
                badge("warn", format!("now {}", after.state.as_str()))
            }),
            when(before.access && !after.access, || badge("bad", "loses access")),
            when(!before.access && after.access, || badge("good", "gains access")),
            when(before.over.is_zero() && !after.over.is_zero(), || badge("bad", "now over max")),
        ]),
    }
}
