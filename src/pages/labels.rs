//! `/labels`: every label key, the useful ones first, with how many nodes have it and its commonest values.

use allot_model::LabelRole;
use allot_model::selector::{Operator, Requirement};

use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct LabelsData {
    list: LabelList,
    window: Paging,
}

#[server(prefix = "/fn", endpoint = "labels", input = GetUrl)]
async fn read_labels(url: String) -> ServerFnResult<LabelsData> {
    crate::ssr::query_cluster(&url, |request| {
        let filter = NodeFilter::from_params(&request.params)?;
        let (order, window) = (request.params.read("sort")?.unwrap_or_default(), request.window()?);
        let list = query::labels_by(request.cluster, &filter, order, window)?;
        Ok(LabelsData { list, window })
    })
}

#[component]
pub fn LabelsPage() -> impl IntoView {
    live_page(read_labels, |data| {
        let finder = view! { <SelectorBox placeholder="Only the labels of the nodes that match a selector, a name or a label value" /> };
        all([heading("Labels"), finder.into_any(), data.render(body)])
    })
}

fn body(LabelsData { list, window }: &LabelsData, page_url: &PageUrl) -> AnyView {
    let content = match (list.total, list.nodes) {
        (0, 0) if page_url.params.only(&links::NODE_FILTERS).iter().next().is_none() => {
            block("card", [no_nodes()])
        }
        (0, 0) => empty_card("No node matches", link("/labels".into(), "Clear the filters")),
        (0, _) => empty_card(
            "These nodes have no labels",
            text("In a CSV inventory, every column but the name and the resources is a label."),
        ),
        _ => {
            let sort = TableSort::new(page_url, "sort", "useful");
            let head = vec![
                sort.column("", "Key", "key"),
                sort.column_with_tooltip(
                    "minor",
                    "Meaning",
                    "useful",
                    "Sort the useful keys first",
                ),
                sort.column("num", "Nodes", "nodes"),
                sort.column("num", "Values", "values"),
                column("wide", "Commonest values, with their nodes"),
            ];
            let rows = list.items.iter().map(|row| key_row(row, list.nodes, page_url));
            let rows = block("key-list", [table("Label keys", head, rows)]);
            let keys = format::count(list.total, "key");
            let title = format!("{} on {}", keys, format::count(list.nodes, "node"));
            card(
                title,
                help_link("console#nodes-and-labels"),
                [rows, pager(page_url, *window, list.total)],
            )
        }
    };
    stack([active_filters(page_url, &links::NODE_FILTERS[1..]), content])
}

fn key_row(key: &LabelRow, matching: u64, page_url: &PageUrl) -> AnyView {
    let filter = page_url.params.only(&links::NODE_FILTERS);
    let by_value = filter.url(&links::label(&key.key));
    let has_key = (key.nodes < matching)
        .then(|| Requirement { key: key.key.clone(), test: Operator::Exists });
    let having =
        filter.with("selector", links::selector_param(&filter).unwrap_or_default().and(has_key));
    // A redundant key's values are of little interest, and stay on one line.
    let shown =
        if key.redundancy.is_some() { key.examples.len().min(1) } else { key.examples.len() };
    let chips = key.examples[..shown].iter().map(|example| {
        let content =
            all([middle_ellipsis(value_text(&example.value)), count_suffix(example.nodes)]);
        let href = links::narrow_to_label(&filter, &key.key, Some(&example.value)).url("/nodes");
        styled_link("chip", href, content)
    });
    let others = key.values.saturating_sub(shown as u64);
    let more = (others > 0).then(|| {
        let words = text(format!("{} more", integer(others)));
        styled_link("more", by_value.clone(), words)
    });
    let meaning = match &key.redundancy {
        None => text(key.role.map_or("", LabelRole::title)),
        Some(Redundancy::Constant) => muted("same on all"),
        Some(Redundancy::Unique) => muted("differs on each"),
        Some(Redundancy::Mirrors(first)) => {
            with_tooltip(first.to_string(), muted(format!("mirrors {}", short_key(first))))
        }
    };
    let cells = vec![
        cell("minor", meaning),
        figure(linked_count(key.nodes, having.url("/nodes")), None),
        figure(linked_count(key.values, having.url(&links::label(&key.key))), None),
        cell("wide", block("chips", chips.chain(more))),
    ];
    let class = if key.redundancy.is_some() { "redundant" } else { "" };
    row(class, link(by_value, key.key.as_str()), cells)
}
