//! `/events`: the event log, newest first.

use crate::components::event_table::run_table;
use crate::prelude::*;

/// The parameters that filter by a name, each with its field's label.
const NAME_FILTERS: [(&str, &str); 4] =
    [("app", "Application"), ("queue", "Queue"), ("node", "Node"), ("partition", "Partition")];

#[server(prefix = "/fn", endpoint = "events", input = GetUrl)]
async fn read_events(url: String) -> ServerFnResult<EventPage> {
    use crate::components::event_table::server::page;
    crate::ssr::query_cluster(&url, |request| {
        page(request.cluster, &request.params, request.window()?)
    })
}

#[component]
pub fn EventsPage() -> impl IntoView {
    live_page(read_events, |data| {
        let page_url = use_page_url();
        let filters = move || page_url.with(filter_form);
        stack([heading("Events"), filters.into_any(), data.render(body)])
    })
}

fn filter_form(page_url: &PageUrl) -> AnyView {
    let form_state = FormState { values: &page_url.params, errors: &[] };
    let fields = NAME_FILTERS.map(|(name, label)| form_state.input(name, label, "any", ""));
    let kept = hidden_fields(&page_url.params.only(&["kind", "each", "cluster"]));
    let content = block("fields inline", [all(fields), actions("Filter", false, kept)]);
    form("get", "/events".into(), content)
}

/// The page's parameters that filter the events.
fn filter(page_url: &PageUrl) -> Params {
    page_url.params.only(&["app", "queue", "node", "partition", "kind"])
}

fn body(timeline: &EventPage, page_url: &PageUrl) -> AnyView {
    if !timeline.is_kept {
        let advice = "Allot logs what changes while it schedules or follows a cluster. Files that it only shows have no events.";
        return empty_card("No events", text(advice));
    }
    let newest = page_url.params.without("before").without("offset");
    let is_newest = newest == page_url.params;
    let advice = all([
        text("Names must be whole, and the log holds only the latest events. "),
        link("/events".into(), "Clear the filters"),
    ]);
    let content = match (timeline.total, timeline.runs.is_empty()) {
        (0, _) => empty("No event matches", advice),
        (_, true) => empty("Nothing this old is still in the log", nothing()),
        (_, false) => run_table("Event list", &timeline.runs, &filter(page_url)),
    };
    let pager = when(!is_newest || timeline.older.is_some(), || {
        let older = newest.with("before", timeline.older.unwrap_or(0)).url("/events");
        let steps = [
            muted(if is_newest { "The newest events" } else { "Older events" }),
            pager_button("Newest", newest.url("/events"), !is_newest),
            pager_button("Older", older, timeline.older.is_some()),
        ];
        block("pager", steps)
    });
    let is_each = page_url.params.get("each") == Some("true");
    let rows = |title, each: &str| {
        let href = page_url.params.without("limit").with("each", each).url("/events");
        switch_link(href, is_each != each.is_empty(), title)
    };
    let rows = switch("Rows", vec![rows("Folded", ""), rows("Each event", "true")]);
    all([
        block("", [kind_switch(&newest.without("limit"))]),
        card(format::count(timeline.total, "event"), rows, [content, pager]),
    ])
}

fn kind_switch(params: &Params) -> AnyView {
    let current = params.get("kind").unwrap_or_default();
    let choice = |kind: &str| {
        let title = if kind.is_empty() { "all" } else { kind };
        switch_link(params.with("kind", kind).url("/events"), kind == current, title)
    };
    let kinds = [""].into_iter().chain(EventKind::ALL.map(EventKind::as_str));
    switch("Kind", kinds.map(choice).collect())
}
