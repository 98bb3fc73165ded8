//! The table of applications, on `/apps` and on a queue's page.

use allot_model::owner::Figure;

use crate::prelude::*;

/// Its state, or `stalled` if it runs only in that its tasks hold room.
pub fn state_badge(app: &AppRow) -> AnyView {
    let is_stalled = app.state == AppState::Running && app.stalled >= app.running.max(1);
    if is_stalled { badge("warn", "stalled") } else { app_badge(app.state) }
}

pub fn app_table(apps: &[AppRow]) -> AnyView {
    let timed = apps.iter().any(|app| app.age_seconds.is_some());
    let has_users = apps.iter().any(|app| !app.user.is_empty());
    let has_kinds = apps.iter().any(|app| app.kind.is_some());
    let mut head = columns(&["Application"], &[]);
    head.extend(has_kinds.then(|| column("", "Kind")));
    head.extend(columns(&["State", "Queue"], &[]));
    head.extend(has_users.then(|| column("", "User")));
    head.extend([column("num", "Running"), column("num", "Waiting"), column("", "Requests")]);
    head.extend(timed.then(|| column("num", "Age")));

    let table_row = |app: &AppRow| {
        let href = links::app(&app.id);
        let name = all([
            link(href.clone(), &app.id),
            app.name.as_ref().map_or_else(nothing, |name| muted(format!(" {name}"))),
            when(app.gang, || badge("plain", "gang")),
            when(!app.message.is_empty(), || span("note message", text(&app.message))),
        ]);
        let known = |figure, value| if app.lacks(figure) { muted(Figure::UNKNOWN) } else { value };
        let runs = app.running > 0 || (app.lacks(Figure::RunningTasks) && !app.used.is_zero());
        let waits = app.pending > 0 || (app.lacks(Figure::PendingTasks) && !app.wanted.is_zero());
        let requests = all([
            when(runs, || text(brief_resources(&app.used))),
            when(waits, || {
                let waits = text(format!("waits for {}", brief_resources(&app.wanted)));
                span(if runs { "note" } else { "muted" }, waits)
            }),
            when(!app.reserved.is_zero(), || {
                note(format!("{} reserved", brief_resources(&app.reserved)))
            }),
            when(!runs && !waits, || {
                let is_unknown = app.lacks(Figure::Used) || app.lacks(Figure::Pending);
                muted(if is_unknown { Figure::UNKNOWN } else { "nothing" })
            }),
        ]);
        let preempted =
            (app.preempted > 0).then(|| format!("{} preempted", integer(app.preempted)));
        let stalled = (app.stalled > 0).then(|| format!("{} stalled", integer(app.stalled)));
        let mut cells = Vec::new();
        cells.extend(has_kinds.then(|| cell("", text(app.kind.as_deref().unwrap_or_default()))));
        cells.extend([
            cell("", state_badge(app)),
            cell("", known(Figure::Queue, queue_link(&app.queue))),
        ]);
        cells.extend(has_users.then(|| cell("", text(&app.user))));
        cells.extend([
            figure(
                known(Figure::RunningTasks, linked_count(app.running, href.clone())),
                stalled.into_iter().chain(preempted),
            ),
            figure(known(Figure::PendingTasks, linked_count(app.pending, href)), None),
            cell("", requests),
        ]);
        cells.extend(
            timed.then(|| {
                cell("num", text(app.age_seconds.map(format::duration).unwrap_or_default()))
            }),
        );
        row("", name, cells)
    };
    table("Application list", head, apps.iter().map(table_row))
}
