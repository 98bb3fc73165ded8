//! The table of nodes, with its sorting, its choice of columns and its download.

use super::{MAX_COLUMNS, NO_COLUMNS, NodesData};
use crate::prelude::*;

/// The most characters of a label's value or a partition's name in a row.
const MAX_VALUE_CHARS: usize = 24;
const MAX_TAINT_CHARS: usize = 18;

/// What the resource columns give, out of each node's capacity.
#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Used,
    Free,
    /// The requests of the queue that the filter names.
    Queue,
}

impl Measure {
    /// The parameter `show`, or else what the list is sorted by, so that a link to the nodes with
    /// the most of something shows it.
    fn of(params: &Params) -> Self {
        let sorted =
            params.get("sort").and_then(|sort| sort.trim_start_matches('-').split_once(':'));
        match params.get("show").or(sorted.map(|(key, _)| key)) {
            Some("free") => Self::Free,
            Some("queue") if params.get("queue").is_some() => Self::Queue,
            _ => Self::Used,
        }
    }

    /// Its name in the parameters `show` and `sort`.
    fn key(self) -> &'static str {
        match self {
            Self::Used => "used",
            Self::Free => "free",
            Self::Queue => "queue",
        }
    }
}

pub fn node_card(data: &NodesData, page_url: &PageUrl) -> AnyView {
    if data.cluster_nodes == 0 {
        return block("card", [no_nodes()]);
    }
    if data.list.total == 0 {
        let advice = all([
            text("A selector's keys and values are case-sensitive. "),
            link("/labels".into(), "See every label"),
            text(" or "),
            link("/nodes".into(), "clear the filters"),
        ]);
        return empty_card("No node matches", advice);
    }
    let measure = Measure::of(&page_url.params);
    let rows = data.list.items.iter().map(|node| node_row(node, data, measure, page_url));
    let change = when(data.may_change, || {
        let form = filters(page_url, &links::NODE_FILTERS).url("/admin");
        button_link(form, "Change nodes")
    });
    let queues = when(data.has_queue_view, || {
        let words = format!("{} on these nodes", nouns().queue.titles());
        link(filters(page_url, &["partition"]).url("/queues"), words)
    });
    let (measures, columns) = (measures(measure, page_url), column_chooser(data, page_url));
    let help = help_link("console#nodes-and-labels");
    let tools = all([queues, measures, columns, download(page_url), change, help]);
    let is_cut =
        page_url.params.all("column").count() > MAX_COLUMNS && data.columns.len() == MAX_COLUMNS;
    let cut = when(is_cut, || {
        notice(
            "info",
            format!(
                "Only the first {MAX_COLUMNS} of the chosen label columns are shown. The CSV has them all."
            ),
        )
    });
    let list = block("node-list", [table("Node list", head(data, measure, page_url), rows)]);
    let body = [cut, list, pager(page_url, data.window, data.list.total)];
    card(format::count(data.list.total, "node"), tools, body)
}

fn measures(current: Measure, page_url: &PageUrl) -> AnyView {
    let params = &page_url.params;
    let choice = |measure: Measure, words: String| {
        let href = params.with("show", measure.key()).url("/nodes");
        switch_link(href, measure == current, words)
    };
    let mut choices =
        vec![choice(Measure::Used, "Requested".into()), choice(Measure::Free, "Free".into())];
    choices.extend(
        params.get("queue").map(|queue| choice(Measure::Queue, format!("Requested by {queue}"))),
    );
    switch("Amounts", choices)
}

fn head(data: &NodesData, measure: Measure, page_url: &PageUrl) -> Vec<AnyView> {
    // Sorting by another column must not change what the amounts mean.
    let mut kept = page_url.clone();
    if measure != Measure::Used {
        kept.params = kept.params.with("show", measure.key());
    }
    let sort = TableSort::new(&kept, "sort", "name");
    let state = if data.taint_count > 0 { "State, taints" } else { "State" };
    let mut head = vec![sort.column("", "Node", "name"), sort.column("state", state, "state")];
    if data.is_partitioned {
        head.push(sort.column("minor", nouns().partition.title(), "partition"));
    }
    for (key, title) in data.columns.iter().zip(&data.column_titles) {
        head.push(sort.column_with_tooltip("minor", title, &format!("label:{key}"), key.as_str()));
    }
    for resource in &data.resource_columns {
        let (title, key) = (resource_title_among(resource, &data.resources), measure.key());
        let order = if measure == Measure::Used { "the share requested" } else { "the amount" };
        let tooltip = format!("Sort by {order} of {resource}");
        head.push(sort.column_with_tooltip(
            "num gauge",
            title,
            &format!("{key}:{resource}"),
            tooltip,
        ));
    }
    head.push(sort.column("num minor", nouns().task.titles(), "tasks"));
    head
}

fn node_row(node: &NodeRow, data: &NodesData, measure: Measure, page_url: &PageUrl) -> AnyView {
    let value_link = |href: String, value: &str| {
        styled_link("quiet", href, middle_ellipsis_to(value_text(value), MAX_VALUE_CHARS))
    };
    let mut cells = vec![cell("state", state(node, data, page_url))];
    if data.is_partitioned {
        let href = page_url.with("partition", &node.partition);
        cells.push(cell("minor", value_link(href, node.partition.as_str())));
    }
    for key in &data.columns {
        let value = node.labels.get(key).map_or_else(nothing, |value| {
            let href = links::narrow_to_label(&page_url.params, key, Some(value)).url("/nodes");
            value_link(href, value)
        });
        cells.push(cell("minor", value));
    }
    for resource in &data.resource_columns {
        cells.push(cell("num gauge", amount(node, resource, measure)));
    }
    cells.push(cell("num minor", number(node.tasks)));
    row("", node_link(&node.name), cells)
}

/// What keeps work off the node: its state, its first taint and a reservation. `ready` if nothing
/// does.
fn state(node: &NodeRow, data: &NodesData, page_url: &PageUrl) -> AnyView {
    let mut parts = Vec::new();
    let is_ready = node.state == NodeState::Ready;
    if !is_ready {
        parts.push(node_badge(node.state));
    }
    let mut unnamed = &node.taints[..];
    if let (true, [first, others @ ..]) = (is_ready, unnamed) {
        let pattern = first.exact_pattern();
        let words = taint_words(&pattern);
        let name =
            middle_ellipsis_to(words.rsplit('/').next().unwrap_or_default(), MAX_TAINT_CHARS);
        let href = page_url.params.without("offset").toggled("taint", &pattern).url("/nodes");
        parts.push(styled_link("taint", href, with_tooltip(first.to_string(), name)));
        unnamed = others;
    }
    if !unnamed.is_empty() {
        let names: Vec<String> = unnamed.iter().map(ToString::to_string).collect();
        let words = if is_ready {
            format!("+{}", names.len())
        } else {
            format::count(names.len() as u64, "taint")
        };
        parts.push(with_tooltip(names.join("\n"), muted(words)));
    }
    if !node.reserved.is_zero() {
        parts.push(badge("warn", "reserved"));
    }
    parts
        .extend(data.reservations.iter().find(|held| held.node == node.name).map(reservation_note));
    if parts.is_empty() { muted("ready") } else { all(parts) }
}

/// An amount out of the node's capacity, over a thin bar of all that is requested.
fn amount(node: &NodeRow, resource: &ResourceName, measure: Measure) -> AnyView {
    let gauge = node.gauge(resource);
    if gauge.capacity == 0 && gauge.used == 0 {
        return muted("none");
    }
    let part = match (measure, &node.queue_used) {
        (Measure::Free, _) => node.free.get(resource),
        (Measure::Queue, Some(used)) => used.get(resource),
        _ => gauge.used,
    };
    let whole = muted(format!(" / {}", format::amount(resource, gauge.capacity)));
    all([text(format::amount(resource, part)), whole, when(gauge.capacity > 0, || bar(&gauge))])
}

fn column_chooser(data: &NodesData, page_url: &PageUrl) -> AnyView {
    let shown = page_url.params.without("column");
    let shown = data.columns.iter().fold(shown, |params, key| params.plus("column", key));
    let is_full = data.columns.len() >= MAX_COLUMNS;
    let choice = |key: &LabelKey| {
        let is_shown = data.columns.contains(key);
        if is_full && !is_shown {
            return span("check muted", text(key.as_str()));
        }
        let params = shown.toggled("column", key.as_str());
        let params =
            if params.get("column").is_none() { params.plus("column", NO_COLUMNS) } else { params };
        in_page_link("check", params.url("/nodes"), is_shown, text(key.as_str()))
    };
    let mut choices = vec![when(is_full, || {
        note(format!("{MAX_COLUMNS} columns are the most. Remove one to add another."))
    })];
    choices.extend(data.keys.iter().map(choice));
    choices.push(when(data.key_count > data.keys.len() as u64, || {
        styled_link(
            "check",
            "/labels".into(),
            text(format!("All {} keys", integer(data.key_count))),
        )
    }));
    when(!data.keys.is_empty(), || menu("Label columns".into(), choices))
}

/// The page's parameters called `names`, for a link. A pasted `nodeSelector:` block becomes a plain
/// selector, as the REST API needs.
fn filters(page_url: &PageUrl, names: &[&str]) -> Params {
    let selector = links::selector_param(&page_url.params).unwrap_or_default();
    page_url.params.only(names).with("selector", selector)
}

/// The link to a CSV of every matching node, with the chosen label columns, or with all labels if
/// none were chosen.
fn download(page_url: &PageUrl) -> AnyView {
    let chosen = page_url.params.all("column").filter(|&key| key != NO_COLUMNS);
    let href = chosen
        .fold(filters(page_url, &links::NODE_FILTERS), |params, key| params.plus("column", key))
        .with("sort", page_url.params.get("sort").unwrap_or_default())
        .with("format", "csv")
        .url("/api/v1/nodes");
    view! { <a class="button" href=links::href(href) download="nodes.csv">"Download CSV"</a> }
        .into_any()
}
