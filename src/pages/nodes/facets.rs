//! The facets beside the list of nodes: further filters, each with how many nodes it would leave.

use super::NodesData;
use crate::prelude::*;

pub fn facets(data: &NodesData, page_url: &PageUrl) -> AnyView {
    let by_parameter = |name: &str, value: &str, nodes: u64| {
        let is_set = page_url.params.get(name) == Some(value);
        choice(page_url.with(name, if is_set { "" } else { value }), is_set, text(value), nodes)
    };
    let partitions = data.partitions.iter().filter(|(_, nodes)| *nodes > 0);
    let partitions =
        partitions.map(|(name, nodes)| by_parameter("partition", name.as_str(), *nodes));
    let not_ready = &data.list.not_ready;
    let counts = [data.list.total - not_ready.nodes(), not_ready.cordoned, not_ready.down];
    let states = NodeState::ALL.into_iter().zip(counts).filter(|&(_, nodes)| nodes > 0);
    let states = states.map(|(state, nodes)| by_parameter("state", state.as_str(), nodes));

    let by_partition = facet(text("Partition"), partitions.collect());
    let mut groups = vec![by_partition, facet(text("State"), states.collect())];
    groups.extend(data.facets.iter().map(|row| label_facet(row, data.list.total, page_url)));
    view! { <nav class="facets" aria-label="Narrow the nodes">{groups}</nav> }.into_any()
}

fn label_facet(row: &LabelRow, matching: u64, page_url: &PageUrl) -> AnyView {
    let narrowed = |value| links::narrow_to_label(&page_url.params, &row.key, value).url("/nodes");
    let values = row.examples.iter().map(|example| {
        let href = narrowed(Some(&example.value));
        choice(href, false, text(value_text(&example.value)), example.nodes)
    });
    let mut choices: Vec<_> = values.collect();
    if row.nodes < matching {
        choices.push(choice(narrowed(None), false, muted("not set"), matching - row.nodes));
    }
    let by_value = page_url.params.only(&links::NODE_FILTERS).url(&links::label(&row.key));
    if row.values > row.examples.len() as u64 {
        let words = text(format!("All {} values", row.values));
        choices.push(styled_link("more", by_value.clone(), words));
    }
    facet(quiet_link(by_value, row.key.as_str()), choices)
}

fn facet(title: AnyView, choices: Vec<AnyView>) -> AnyView {
    when(!choices.is_empty(), || {
        view! { <div class="facet"><h2>{title}</h2> {choices}</div> }.into_any()
    })
}

fn choice(href: String, is_set: bool, name: AnyView, nodes: u64) -> AnyView {
    let content = all([span("", name), muted(integer(nodes))]);
    in_page_link("choice", href, is_set, content)
}
