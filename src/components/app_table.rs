//! The table of applications, on `/apps` and on a queue's page.

use std::sync::Arc;

use allot_model::owner::Figure;
use allot_service::{Snapshot, trials};

use crate::prelude::*;

const MAX_ID_CHARS: usize = 34;

/// What differs between the uses of an [`app_table`].
#[derive(Clone, Copy)]
pub struct AppTableOptions {
    /// Names the table for screen readers, so no two on a page may share it.
    pub label: &'static str,
    /// Whether it has a column of queues.
    pub queue: bool,
}

/// The applications that pass `filter`, with why each waits. If the server is too busy to work that
/// out, the rows have only their scheduler's message.
pub async fn explained(
    snapshot: Arc<Snapshot>,
    filter: AppFilter,
    paging: Paging,
) -> Result<AppList, QueryError> {
    let (tried, asked) = (snapshot.clone(), filter.clone());
    let list = trials::run(move || tried.apps(&asked, paging)).await;
    list.unwrap_or_else(|_| query::apps(&snapshot.cluster, &filter, paging))
}

/// Its state, or `stalled` if it runs only in that its tasks hold room.
pub fn state_badge(app: &AppRow) -> AnyView {
    let is_stalled = app.state == AppState::Running && app.stalled >= app.running.max(1);
    if is_stalled { badge("warn", "stalled") } else { app_badge(app.state) }
}

pub fn app_table(apps: &[AppRow], sort: &TableSort, options: AppTableOptions) -> AnyView {
    app_table_of(None, apps, sort, options)
}

/// With a `resource`, two columns of its amounts stand in for the requests in words.
pub fn app_table_of(
    resource: Option<&ResourceName>,
    apps: &[AppRow],
    sort: &TableSort,
    AppTableOptions { label, queue }: AppTableOptions,
) -> AnyView {
    let any = |has: fn(&AppRow) -> bool| apps.iter().any(has);
    let shown = Shown {
        kind: any(|app| app.kind.is_some()),
        reason: any(|app| !app.reason().is_empty()),
        // A workload's id starts with its namespace.
        queue: queue
            && any(|app| app.id.split_once('/').is_none_or(|(first, _)| first != app.queue.name())),
        user: any(|app| !app.user.is_empty()),
        age: any(|app| app.age_seconds.is_some()),
        resource,
    };
    let mut head = vec![sort.column("", nouns().app.title(), "id")];
    head.extend(shown.kind.then(|| sort.column("", "Kind", "kind")));
    head.push(sort.column("", "State", "state"));
    head.extend(shown.reason.then(|| sort.column("reason", "Why", "cause")));
    head.extend(shown.queue.then(|| sort.column("", nouns().queue.title(), "queue")));
    head.extend(shown.user.then(|| sort.column("", "User", "user")));
    head.extend([
        sort.column("num", "Running", "running"),
        sort.column("num", "Waiting", "pending"),
    ]);
    if let Some(resource) = resource {
        let title = format::resource_title(resource);
        head.push(sort.column("num", format!("{title} used"), &format!("used:{resource}")));
        head.push(sort.column("num", format!("{title} pending"), &format!("wanted:{resource}")));
    } else {
        let key =
            if any(|app| app.running > 0 && app.pending == 0) { "used:cpu" } else { "wanted:cpu" };
        head.push(sort.column_with_tooltip("num", "Requests", key, "Sorts by CPU"));
    }
    head.extend(shown.age.then(|| sort.column("num", "Age", "age")));
    let rows = apps.iter().map(|app| table_row(app, &shown));
    block("stacked apps", [table(label, head, rows)])
}

/// The columns that some row has a value for.
struct Shown<'a> {
    kind: bool,
    reason: bool,
    queue: bool,
    user: bool,
    age: bool,
    resource: Option<&'a ResourceName>,
}

fn table_row(app: &AppRow, shown: &Shown) -> AnyView {
    let name = all([
        styled_link("", links::app(&app.id), middle_ellipsis_to(&app.id, MAX_ID_CHARS)),
        when(app.gang, || badge("plain", "gang")),
        app.name
            .as_ref()
            .map_or_else(nothing, |name| span("note", middle_ellipsis_to(name, MAX_ID_CHARS))),
    ]);
    let whole = || AppShare {
        running: app.running,
        pending: app.pending,
        used: app.used.clone(),
        wanted: app.wanted.clone(),
    };
    let share = app.on_partition.clone().unwrap_or_else(whole);
    let known = |figure, value| if app.lacks(figure) { muted(Figure::UNKNOWN) } else { value };
    let count = |count| if count == 0 { muted("0") } else { number(count) };
    let of = |count, words| when(count > 0, || note(format!("{} {words}", integer(count))));

    let queue = || {
        let name = middle_ellipsis_to(nouns().queue_name(&app.queue), 22);
        styled_link("quiet", links::queue(&app.queue, None, None), name)
    };

    let mut cells = Vec::new();
    cells.extend(shown.kind.then(|| cell("", muted(app.kind.as_deref().unwrap_or_default()))));
    cells.push(cell("", state_badge(app)));
    cells.extend(shown.reason.then(|| cell("reason", reason(app))));
    cells.extend(shown.queue.then(|| cell("", known(Figure::Queue, queue()))));
    cells.extend(shown.user.then(|| cell("", middle_ellipsis_to(&app.user, 14))));
    let running = known(Figure::RunningTasks, count(share.running));
    let running = all([running, of(app.stalled, "stalled"), of(app.preempted, "preempted")]);
    cells.push(cell("num running", running));
    cells.push(cell("num waiting", known(Figure::PendingTasks, count(share.pending))));
    if let Some(resource) = shown.resource {
        let amount = |amounts: &Resources| match amounts.get(resource) {
            0 => muted("0"),
            amount => text(format::amount(resource, amount)),
        };
        cells.push(cell("num used", known(Figure::Used, amount(&share.used))));
        cells.push(cell("num pending", known(Figure::Pending, amount(&share.wanted))));
    } else {
        cells.push(cell("num requests", requests(app, &share)));
    }
    let age = || text(app.age_seconds.map(format::duration).unwrap_or_default());
    cells.extend(shown.age.then(|| cell("num age", age())));
    row("", name, cells)
}

/// A long sentence is cut by the style sheet, and is whole in its tooltip and on its own page.
fn reason(app: &AppRow) -> AnyView {
    let (words, verdict) = (app.reason(), app.why.as_ref().map(|why| why.verdict.as_str()));
    when(!words.is_empty(), || {
        view! { <p data-verdict=verdict title=words.to_owned()>{prose(words)}</p> }.into_any()
    })
}

fn requests(app: &AppRow, AppShare { running, pending, used, wanted }: &AppShare) -> AnyView {
    let runs = *running > 0 || (app.lacks(Figure::RunningTasks) && !used.is_zero());
    let waits = *pending > 0 || (app.lacks(Figure::PendingTasks) && !wanted.is_zero());
    all([
        when(runs, || text(brief_resources(used))),
        when(waits, || note(format!("waits for {}", brief_resources(wanted)))),
        when(!app.reserved.is_zero(), || {
            note(format!("{} reserved", brief_resources(&app.reserved)))
        }),
        when(!runs && !waits, || {
            let is_unknown = app.lacks(Figure::Used) || app.lacks(Figure::Pending);
            muted(if is_unknown { Figure::UNKNOWN } else { "nothing" })
        }),
    ])
}
