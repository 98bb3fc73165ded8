//! The table of events, newest first. Similar events of one moment form a run, shown as one row.

pub mod server;

use crate::prelude::*;

/// One page of the event log, folded into runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EventPage {
    /// Whether the cluster has logged any event. One that is only read from files never does.
    pub is_kept: bool,
    /// How many events match the filter, on all pages together.
    pub total: u64,
    pub runs: Vec<EventRun>,
    /// The `before` parameter that leads to the next page, if there is one.
    pub older: Option<u64>,
}

/// Events with the same time, kind and application, shown as one row.
#[derive(Clone, Debug, PartialEq)]
pub struct EventRun {
    /// The run's newest event, but with the resources of all summed, and a message for the whole
    /// row.
    pub event: Event,
    /// Whether each event is about one task.
    pub of_tasks: bool,
    pub count: u64,
    /// Whether the log may have dropped the run's oldest events, so that `count` is too low.
    pub may_be_more: bool,
    /// The first few of the events' nodes, by name.
    pub nodes: Vec<String>,
    pub node_count: u64,
}

/// The latest events of the page's subject. `filter` selects the same events on `/events`.
pub fn timeline_card(timeline: &EventPage, filter: &Params) -> AnyView {
    when(timeline.is_kept, || {
        if timeline.runs.is_empty() {
            let advice = text("The log holds only the cluster's latest events.");
            return card("Events", nothing(), [empty("No recent event", advice)]);
        }
        let every = link(filter.url("/events"), format::count(timeline.total, "event"));
        card("Events", every, [run_table("Event list", &timeline.runs, filter)])
    })
}

/// The table of `runs`. An application, queue or node that `filter` fixes for every row gets no
/// column.
pub fn run_table(label: &'static str, runs: &[EventRun], filter: &Params) -> AnyView {
    let varies = |parameter, name: fn(&EventRun) -> Option<&str>| {
        runs.iter().any(|run| name(run).is_some_and(|name| Some(name) != filter.get(parameter)))
    };
    let apps = varies("app", |run| run.event.app.as_deref());
    let queues = apps && varies("queue", |run| Some(run.event.queue.as_ref()?.as_str()));
    let nodes = varies("node", |run| run.event.node.as_deref());

    let page_url = use_context::<PageUrl>().unwrap_or_default();
    // The log is read newest first, so a header reorders only the rows that are shown.
    let sort = TableSort::new(&page_url, "eventSort", "-when").paged_by("");
    let mut runs: Vec<_> = runs.iter().collect();
    sort.apply(&mut runs, |run, key| sort_value(run, key));
    let newest = runs.iter().map(|run| run.event.at / 1000).max().unwrap_or(0);
    let when = all([text("When, "), time_as(newest, TimeFormat::Zone)]);
    let column =
        |class, title: &str, key| sort.column_with_tooltip(class, title, key, "Sort these rows");
    let mut head = vec![sort.column_of("when", when, "when"), column("kind", "Event", "kind")];
    head.extend(apps.then(|| column("", &nouns().app.title(), "app")));
    head.extend(queues.then(|| column("", &nouns().queue.title(), "queue")));
    head.extend(nodes.then(|| column("", "Nodes", "node")));
    head.push(column("", "Details", "details"));

    let table_row = |run: &EventRun| {
        let event = &run.event;
        let app = || event.app.as_ref().map_or_else(nothing, |id| app_link(id));
        let queue = || event.queue.as_ref().map_or_else(nothing, queue_link);
        let mut cells = vec![cell("kind", kind_badge(event.kind))];
        cells.extend(apps.then(|| cell("name", app())));
        cells.extend(queues.then(|| cell("name", queue())));
        cells.extend(nodes.then(|| cell("name", node_links(run, filter))));
        cells.push(cell("details", details(run, filter)));
        row("", time_as(event.at / 1000, TimeFormat::Seconds), cells)
    };
    block("timeline", [table(label, head, runs.into_iter().map(table_row))])
}

fn sort_value(EventRun { event, nodes, .. }: &EventRun, key: &str) -> SortValue {
    match key {
        "when" => event.id.into(),
        "kind" => event.kind.as_str().into(),
        "app" => event.app.as_deref().into(),
        "queue" => event.queue.as_ref().map(QueuePath::as_str).into(),
        "node" => nodes.first().map(String::as_str).into(),
        "details" => event.message.as_str().into(),
        _ => SortValue::Missing,
    }
}

fn kind_badge(kind: EventKind) -> AnyView {
    let tone = match kind {
        EventKind::Placed => "good",
        EventKind::Reserved | EventKind::Preempted => "warn",
        EventKind::Rejected | EventKind::Lost => "bad",
        _ => "plain",
    };
    badge(tone, kind.as_str())
}

/// The URL that lists each event of a run on its own row.
fn unfolded_url(EventRun { event, count, .. }: &EventRun, filter: &Params) -> String {
    filter
        .with("app", event.app.as_deref().unwrap_or_default())
        .with("kind", event.kind.as_str())
        .with("before", event.id + 1)
        .with("limit", count)
        .with("each", true)
        .url("/events")
}

fn node_links(run: &EventRun, filter: &Params) -> AnyView {
    let named = run.nodes.iter().map(|name| node_link(name));
    let others = run.node_count.saturating_sub(run.nodes.len() as u64);
    let others = (others > 0).then(|| {
        let words = format!("+{} more", format::integer(others.into()));
        styled_link("muted", unfolded_url(run, filter), text(words))
    });
    span("list", all(named.chain(others)))
}

fn details(run: &EventRun, filter: &Params) -> AnyView {
    let event = &run.event;
    let task = nouns().task;
    let counted = |noun: &str| {
        let qualifier = if run.may_be_more { "At least " } else { "" };
        link(unfolded_url(run, filter), format!("{qualifier}{}", format::count(run.count, noun)))
    };
    let amounts = when(!event.resources.is_zero(), || {
        muted(format!(" · {}", brief_resources(&event.resources)))
    });
    if let Some(preemptor) = &event.preemptor {
        let number = if run.count == 1 { event.task } else { None };
        let tasks = number
            .map_or_else(|| counted(task.one), |number| text(format!("{} {number}", task.title())));
        return all([tasks, amounts, cause(preemptor)]);
    }
    let words = match (run.count, run.of_tasks) {
        (1, _) => text(&event.message),
        (_, true) => all([counted(task.one), text(format!(" {}", event.message))]),
        (_, false) => all([text(format!("{} · ", event.message)), counted("event")]),
    };
    all([words, amounts])
}

fn cause(Preemptor { app, queue, reason }: &Preemptor) -> AnyView {
    let why = match reason {
        PreemptionReason::Guarantee => ", which was below its guarantee",
        PreemptionReason::Reclaim => ", which took back borrowed room",
        PreemptionReason::Priority => ", which has a higher priority",
    };
    let queue = link(links::queue(queue, None, None), queue.as_str());
    span("note", all([text("by "), app_link(app), text(" of "), queue, text(why)]))
}
