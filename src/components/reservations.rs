//! Reservations: room that is held on nodes for waiting work.

use crate::prelude::*;

/// The most reservations that a report lists. A list of this length may have been cut.
const MAX_LISTED: usize = 50;

/// The table of reservations. `of_one_app` leaves out the columns of application and queue.
pub fn reservation_card(reservations: &[ReservationRow], of_one_app: bool) -> AnyView {
    when(!reservations.is_empty(), || {
        let mut head = vec![column("", "Node")];
        if !of_one_app {
            head.extend([column("", "Application"), column("", "Queue")]);
        }
        head.extend([column("", "Room"), column("num", "Held for")]);
        let table_row = |held: &ReservationRow| {
            let mut cells = Vec::new();
            if !of_one_app {
                cells.push(cell("name", app_link(&held.app)));
                cells.push(cell("name", queue_link(&held.queue)));
            }
            cells.push(cell("", text(brief_resources(&held.resources))));
            cells.push(cell("num", text(format::duration(held.age_seconds))));
            row("", node_link(&held.node), cells)
        };
        let nodes = format::count(reservations.len() as u64, "node");
        let nodes =
            if reservations.len() < MAX_LISTED { nodes } else { format!("The first {nodes}") };
        let rows = table("Reserved nodes", head, reservations.iter().map(table_row));
        card("Reservations", muted(nodes), [rows])
    })
}

/// Says for which application a node is reserved, and since when.
pub fn reservation_callout(held: &ReservationRow) -> AnyView {
    let room = brief_resources(&held.resources);
    let sentence = all([
        span("strong", text("Reserved")),
        text(format!(" {} ago for ", format::duration(held.age_seconds))),
        app_link(&held.app),
        text(" of "),
        link(links::queue(&held.queue, None, None), held.queue.as_str()),
        text(format!(". Room for {room} is held for it as the tasks here end.")),
    ]);
    callout("info", sentence)
}

/// A short form of [`reservation_callout`], for a table cell.
pub fn reservation_note(held: &ReservationRow) -> AnyView {
    let age = format!(", {}", format::duration(held.age_seconds));
    span("note held", all([text("for "), app_link(&held.app), text(age)]))
}
