//! `/labels`: every label key, with how many nodes have it and its commonest values.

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
        let window = request.window()?;
        let list = query::labels(request.cluster, &filter, window)?;
        Ok(LabelsData { list, window })
    })
}

#[component]
pub fn LabelsPage() -> impl IntoView {
    live_page(read_labels, |data| {
        let finder = view! { <SelectorBox placeholder="Only the labels of the nodes that match this selector" /> };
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
            let mut head = columns(&["Key"], &["Nodes", "Values"]);
            head.push(column("wide", "Commonest values, with their nodes"));
            let rows =
                table("Label keys", head, list.items.iter().map(|row| key_row(row, page_url)));
            let keys = format::count(list.total, "key");
            let title = format!("{} on {}", keys, format::count(list.nodes, "node"));
            card(title, nothing(), [rows, pager(page_url, *window, list.total)])
        }
    };
    stack([active_filters(page_url, &links::NODE_FILTERS[1..]), content])
}

fn key_row(key: &LabelRow, page_url: &PageUrl) -> AnyView {
    let filter = page_url.params.only(&links::NODE_FILTERS);
    let by_value = filter.url(&links::label(&key.key));
    let having = links::selector_param(&filter)
        .unwrap_or_default()
        .and([Requirement { key: key.key.clone(), test: Operator::Exists }]);
    let chips = key.examples.iter().map(|example| {
        let content = all([text(value_text(&example.value)), count_suffix(example.nodes)]);
        let href = links::narrow_to_label(&filter, &key.key, Some(&example.value)).url("/nodes");
        styled_link("chip", href, content)
    });
    let others = key.values.saturating_sub(key.examples.len() as u64);
    let more = (others > 0).then(|| {
        let words = text(format!("{} more", integer(others)));
        styled_link("more", by_value.clone(), words)
    });
    let cells = vec![
        figure(linked_count(key.nodes, filter.with("selector", having).url("/nodes")), None),
        figure(linked_count(key.values, by_value.clone()), None),
        cell("wide", block("chips", chips.chain(more))),
    ];
    row("", link(by_value, key.key.as_str()), cells)
}
