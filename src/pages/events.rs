//! The event log, newest first.

use allot_model::report::EventKind;
use allot_model::{Params, format};
use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::components::empty_states::empty;
use crate::components::form::{Field, Filled, actions, form, hidden_fields};
use crate::components::layout::*;
use crate::components::pager::step;
use crate::components::timeline::{Timeline, run_table};
use crate::page_data::{Reply, page};
use crate::page_url::{Address, use_address};

/// The filters that take a name, each with its label.
const NAMES: [(&str, &str); 4] =
    [("app", "Application"), ("queue", "Queue"), ("node", "Node"), ("partition", "Partition")];

#[server(prefix = "/fn", endpoint = "events", input = GetUrl)]
async fn read_events(url: String) -> Reply<Timeline> {
    crate::ssr::answer(&url, |request| {
        crate::components::timeline::server::page(
            request.cluster,
            &request.params,
            request.window()?,
        )
    })
}

#[component]
pub fn EventsPage() -> impl IntoView {
    page(read_events, |feed| {
        let address = use_address();
        let filters = move || address.with(filter_form);
        block("stack", [heading("Events"), filters.into_any(), feed.region(body)])
    })
}

fn filter_form(address: &Address) -> AnyView {
    let filled = Filled { values: &address.params, faults: &[] };
    let fields = NAMES.map(|(name, label)| filled.field(Field::text(name, label, "any"), "", &[]));
    let kept = hidden_fields(&address.params.only(&["kind", "each", "cluster"]));
    let content = block("fields inline", [all(fields), actions("Filter", false, kept)]);
    form("get", "/events".into(), content)
}

/// The parameters that say which events are wanted.
fn filter(address: &Address) -> Params {
    address.params.only(&["app", "queue", "node", "partition", "kind"])
}

fn body(timeline: &Timeline, address: &Address) -> AnyView {
    if !timeline.is_kept {
        let advice = "Allot logs what changes while it schedules or follows a cluster. Files that it only shows have no events.";
        return block("card", [empty("No events", text(advice))]);
    }
    let newest = address.params.without("before").without("offset");
    let is_newest = newest == address.params;
    let content = match (timeline.total, timeline.runs.is_empty()) {
        (0, _) => empty(
            "No event matches",
            all([
                text("Names must be whole, and the log holds only the latest events. "),
                link("/events".into(), "Clear the filters"),
            ]),
        ),
        (_, true) => empty("Nothing this old is still in the log", nothing()),
        (_, false) => run_table("Event list", &timeline.runs, &filter(address)),
    };
    let pager = when(!is_newest || timeline.older.is_some(), || {
        let older = newest.with("before", timeline.older.unwrap_or(0)).url("/events");
        let steps = [
            muted(if is_newest { "The newest events" } else { "Older events" }),
            step("Newest", newest.url("/events"), !is_newest),
            step("Older", older, timeline.older.is_some()),
        ];
        block("pager", steps)
    });
    let is_each = address.params.get("each") == Some("true");
    let rows = |title, each: &str| {
        let href = address.params.without("limit").with("each", each).url("/events");
        control("", href, is_each != each.is_empty(), text(title))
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
        control("", params.with("kind", kind).url("/events"), kind == current, text(title))
    };
    switch(
        "Kind",
        [""].into_iter().chain(EventKind::ALL.map(EventKind::as_str)).map(choice).collect(),
    )
}
