//! The filters and the pages of the event log.

use crate::components::event_table::{self, run_table};
use crate::prelude::*;
use crate::ssr::PageRequest;

pub fn page(request: &PageRequest) -> Result<ServerHtml, QueryError> {
    let timeline = event_table::server::page(request.cluster, &request.params, request.window()?)?;
    Ok(request.html(|| body(&timeline, request.page_url)))
}

fn filter_form(page_url: &PageUrl) -> AnyView {
    let names = [
        ("app", nouns().app.title()),
        ("queue", nouns().queue.title()),
        ("node", "Node".into()),
        ("partition", nouns().partition.title()),
    ];
    let fields = names.map(|(name, label)| {
        let (id, value) = (format!("field-{name}"), page_url.params.get(name).map(String::from));
        view! {
            <div class="field">
                <label for=id.clone()>{label}</label>
                <input id=id type="text" name=name value=value placeholder="any" autocomplete="off" spellcheck="false" />
            </div>
        }
        .into_any()
    });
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
        return empty_card("No events", all([text(advice), help_link("api#events")]));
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
        filter_form(page_url),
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
