//! The table of nodes, with its sorting, its choice of columns and its download.

use super::{NO_COLUMNS, NodesData};
use crate::prelude::*;

pub fn node_card(data: &NodesData, page_url: &PageUrl) -> AnyView {
    if data.cluster_nodes == 0 {
        return block("card", [no_nodes()]);
    }
    if data.list.total == 0 {
        let advice = all([
            text("Keys and values are case-sensitive. "),
            link("/labels".into(), "See every label"),
            text(" or "),
            link("/nodes".into(), "clear the filters"),
        ]);
        return empty_card("No node matches", advice);
    }
    let rows = data.list.items.iter().map(|node| node_row(node, data, page_url));
    let change = when(data.may_change, || {
        let form = filters(page_url, &links::NODE_FILTERS).url("/admin");
        button_link(form, "Change nodes")
    });
    let columns = column_chooser(data, page_url);
    let tools = all([related_queues(page_url), columns, download(data, page_url), change]);
    let pages = pager(page_url, data.window, data.list.total);
    let body = [table("Node list", head(data, page_url), rows), pages];
    card(format::count(data.list.total, "node"), tools, body)
}

fn head(data: &NodesData, page_url: &PageUrl) -> Vec<AnyView> {
    let sort = page_url.params.get("sort").unwrap_or("name");
    // A first click sorts numbers descending (`is_number`), and names ascending.
    let sortable = |class: &'static str, title: &str, tooltip: String, key: String, is_number| {
        let order = sort.strip_suffix(&key).and_then(|sign| match sign {
            "" => Some("ascending"),
            "-" => Some("descending"),
            _ => None,
        });
        let descend = order.map_or(is_number, |order| order == "ascending");
        let href = page_url.with("sort", format!("{}{key}", if descend { "-" } else { "" }));
        let title = in_page_link("sort", href, false, text(title));
        view! { <th scope="col" class=class aria-sort=order title=tooltip>{title}</th> }.into_any()
    };
    let plain = |class, title: &str, key: &str| {
        sortable(class, title, format!("Sort by {key}"), key.into(), key == "tasks")
    };
    let names = [("Node", "name"), ("State", "state"), ("Partition", "partition")];
    let mut head = Vec::from(names.map(|(title, key)| plain("", title, key)));
    for key in &data.columns {
        head.push(sortable("", short_key(key), key.to_string(), format!("label:{key}"), false));
    }
    head.extend(data.resources.iter().map(|resource| {
        let title = format!("{} requested", format::resource_title(resource));
        let tooltip = format!("Sort by the share of {resource} requested");
        sortable("meter", &title, tooltip, format!("used:{resource}"), true)
    }));
    head.push(plain("num", "Tasks", "tasks"));
    head
}

fn node_row(node: &NodeRow, data: &NodesData, page_url: &PageUrl) -> AnyView {
    let state =
        if node.state == NodeState::Ready { muted("ready") } else { node_badge(node.state) };
    let held = data.reservations.iter().find(|held| held.node == node.name);
    let state = all([
        state,
        when(!node.taints.is_empty(), || badge("plain", "tainted")),
        when(!node.reserved.is_zero(), || badge("warn", "reserved")),
        held.map_or_else(nothing, reservation_note),
    ]);
    let mut cells = vec![cell("", state), cell("", partition_link(&node.partition))];
    let label = |key| match node.labels.get(key) {
        Some(value) => value_chip(&page_url.params, key, value),
        None => muted("not set"),
    };
    cells.extend(data.columns.iter().map(|key| cell("", label(key))));

    cells.extend(data.resources.iter().map(|resource| cell("meter", meter(&node.gauge(resource)))));
    cells.push(figure(linked_count(node.tasks, links::node(&node.name)), None));
    row("", node_link(&node.name), cells)
}

fn with_columns<'a>(params: &Params, columns: impl IntoIterator<Item = &'a LabelKey>) -> Params {
    columns.into_iter().fold(params.without("column"), |params, key| params.plus("column", key))
}

fn column_chooser(data: &NodesData, page_url: &PageUrl) -> AnyView {
    let choice = |key: &LabelKey| {
        let params = with_columns(&page_url.params, &data.columns).toggled("column", key.as_str());
        let params =
            if params.get("column").is_none() { params.plus("column", NO_COLUMNS) } else { params };
        in_page_link("check", params.url("/nodes"), data.columns.contains(key), text(key.as_str()))
    };
    let choices = data.keys.iter().map(choice);
    when(!data.keys.is_empty(), || menu("Label columns".into(), choices.collect()))
}

/// The page's parameters called `names`, for a link. A pasted `nodeSelector:` block becomes a plain
/// selector, as the REST API needs.
fn filters(page_url: &PageUrl, names: &[&str]) -> Params {
    let selector = links::selector_param(&page_url.params).unwrap_or_default();
    page_url.params.only(names).with("selector", selector)
}

fn related_queues(page_url: &PageUrl) -> AnyView {
    link(filters(page_url, &["partition"]).url("/queues"), "Queues on these nodes")
}

/// The link to a CSV of every matching node, with the chosen label columns, or with all labels if
/// none were chosen.
fn download(data: &NodesData, page_url: &PageUrl) -> AnyView {
    let chosen = if page_url.params.get("column").is_some() { &data.columns[..] } else { &[] };
    let href = with_columns(&filters(page_url, &links::NODE_FILTERS), chosen)
        .with("sort", page_url.params.get("sort").unwrap_or_default())
        .with("format", "csv")
        .url("/api/v1/nodes");
    view! { <a class="button" href=links::href(href) download="nodes.csv">"Download CSV"</a> }
        .into_any()
}
