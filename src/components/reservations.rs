//! Reservations: room that is held on nodes for waiting work.

use crate::prelude::*;

/// The most reservations that a report lists. A list of this length may have been cut.
#[cfg(feature = "ssr")]
const MAX_LISTED: usize = 50;

/// The table of the reservations of `queue`, or of one application for `None`.
#[cfg(feature = "ssr")]
pub fn reservation_card(
    reservations: &[ReservationRow],
    queue: Option<&QueueRow>,
    page_url: &PageUrl,
) -> AnyView {
    if reservations.is_empty() {
        return nothing();
    }
    let sort = TableSort::new(page_url, "reservationSort", "");
    let mut rows: Vec<_> = reservations.iter().collect();
    sort.apply(&mut rows, |held, key| match key {
        "node" => held.node.as_str().into(),
        "app" => held.app.as_str().into(),
        "queue" => held.queue.as_str().into(),
        "room" => held.resources.get(&ResourceName::cpu()).into(),
        "age" => held.age_seconds.into(),
        _ => SortValue::Missing,
    });
    let has_queues = queue.is_some_and(|queue| !queue.leaf);
    let mut head = vec![sort.column("", "Node", "node")];
    head.extend(queue.map(|_| sort.column("", nouns().app.title(), "app")));
    head.extend(has_queues.then(|| sort.column("", nouns().queue.title(), "queue")));
    head.push(sort.column_with_tooltip("", "Room", "room", "Sorts by CPU"));
    head.push(sort.column("num", "Held for", "age"));
    let table_row = |held: &ReservationRow| {
        let mut cells = Vec::from_iter(queue.map(|_| cell("name", app_link(&held.app))));
        cells.extend(has_queues.then(|| cell("name", queue_link(&held.queue))));
        cells.push(cell("", text(brief_resources(&held.resources))));
        cells.push(cell("num", text(format::duration(held.age_seconds))));
        row("", node_link(&held.node), cells)
    };
    let nodes = format::count(reservations.len() as u64, "node");
    let size = if reservations.len() < MAX_LISTED {
        muted(nodes)
    } else {
        let waiting = queue.map(|queue| links::pending_apps(&queue.path, queue.partition.as_ref()));
        let rest = waiting.map(|href| link(href, format!("All waiting {}", nouns().app.many)));
        all([muted(format!("The first {nodes}")), all(rest)])
    };
    let rows = table("Reserved nodes", head, rows.into_iter().map(table_row));
    card("Reservations", size, [block("stacked", [rows])])
}

/// Says for which application a node is reserved, and since when.
#[cfg(feature = "ssr")]
pub fn reservation_callout(held: &ReservationRow) -> AnyView {
    let room = brief_resources(&held.resources);
    let sentence = all([
        span("strong", text("Reserved")),
        text(format!(" {} ago for ", format::duration(held.age_seconds))),
        app_link(&held.app),
        text(" of "),
        link(links::queue(&held.queue, None, None), held.queue.as_str()),
        text(format!(". Room for {room} is held for it as the {} here end.", nouns().task.many)),
    ]);
    callout("info", sentence)
}

/// A short form of [`reservation_callout`], for a table cell.
pub fn reservation_note(held: &ReservationRow) -> AnyView {
    let age = format!(", {}", format::duration(held.age_seconds));
    span("note held", all([text("for "), app_link(&held.app), text(age)]))
}
