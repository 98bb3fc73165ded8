//! The facets above the list of nodes: further filters, each with how many nodes it would leave.

use super::NodesData;
use crate::prelude::*;

/// How many label facets show where fewer keys have a role. The others are folded.
const MIN_UNFOLDED: usize = 3;

pub fn facets(data: &NodesData, page_url: &PageUrl) -> AnyView {
    let (params, facets) = (&page_url.params, &data.facets);
    let exclusive = |name: &str, value: &str, words: AnyView, nodes: u64| {
        let is_set = params.get(name) == Some(value);
        choice(page_url.with(name, if is_set { "" } else { value }), is_set, words, nodes)
    };
    let rest = |name: &str, listed: usize, count: u64| {
        (count > listed as u64).then(|| {
            let words = text(format!("{} more", integer(count - listed as u64)));
            in_page_link("more", page_url.toggled("all", name), false, words)
        })
    };

    let mut partitions: Vec<_> = (facets.partitions.iter())
        .map(|one| exclusive("partition", &one.value, middle_ellipsis(&one.value), one.nodes))
        .collect();
    partitions.extend(rest("partition", partitions.len(), data.partition_count));
    let mut groups =
        vec![when(data.is_partitioned, || facet(text(nouns().partition.title()), partitions))];

    let mut folded = Vec::new();
    for (place, (row, title)) in facets.labels.iter().zip(&data.facet_titles).enumerate() {
        let is_shown = row.role.is_some() || place < MIN_UNFOLDED;
        let list = if is_shown { &mut groups } else { &mut folded };
        list.push(label_facet(row, title, data.list.total, page_url));
    }

    if !folded.is_empty() {
        let every_key = params.only(&links::NODE_FILTERS).url("/labels");
        folded.push(styled_link("more", every_key, text("Every label")));
        groups.push(menu("Other labels".into(), folded));
    }

    let not_ready = &data.list.not_ready;
    let counts = [data.list.total - not_ready.nodes(), not_ready.cordoned, not_ready.down];
    let states = NodeState::ALL.into_iter().zip(counts).filter(|&(_, nodes)| nodes > 0);
    let states = states
        .map(|(state, nodes)| exclusive("state", state.as_str(), text(state.as_str()), nodes));
    groups.push(when(not_ready.nodes() > 0, || facet(text("State"), states.collect())));

    let mut taints = Vec::new();
    if data.taint_count > 0 && facets.untainted > 0 {
        taints.push(exclusive("tolerate", "-", text("none that blocks"), facets.untainted));
    }
    for ValueCount { value, nodes } in &facets.taints {
        let href = params.without("offset").toggled("taint", value).url("/nodes");
        let is_set = params.all("taint").any(|set| set == value);
        taints.push(choice(href, is_set, middle_ellipsis(&taint_words(value)), *nodes));
    }
    taints.extend(rest("taint", facets.taints.len(), data.taint_count));
    groups.push(facet(text("Taint"), taints));

    view! { <nav class="facets" aria-label="Narrow the nodes">{groups}</nav> }.into_any()
}

fn label_facet(row: &LabelRow, title: &str, matching: u64, page_url: &PageUrl) -> AnyView {
    let narrowed = |value| links::narrow_to_label(&page_url.params, &row.key, value).url("/nodes");
    let values = row.examples.iter().map(|example| {
        let href = narrowed(Some(&example.value));
        choice(href, false, middle_ellipsis(value_text(&example.value)), example.nodes)
    });
    let mut choices: Vec<_> = values.collect();
    if row.nodes < matching {
        choices.push(choice(narrowed(None), false, muted("not set"), matching - row.nodes));
    }
    let by_value = page_url.params.only(&links::NODE_FILTERS).url(&links::label(&row.key));
    let others = row.values - row.examples.len() as u64;
    if others > 0 {
        let words = text(format!("{} more", integer(others)));
        choices.push(styled_link("more", by_value.clone(), words));
    }
    facet(styled_link("quiet", by_value, with_tooltip(row.key.to_string(), text(title))), choices)
}

fn facet(title: AnyView, choices: Vec<AnyView>) -> AnyView {
    when(!choices.is_empty(), || {
        let choices = block("choices", choices);
        view! { <div class="facet"><h2>{title}</h2> {choices}</div> }.into_any()
    })
}

fn choice(href: String, is_set: bool, name: AnyView, nodes: u64) -> AnyView {
    in_page_link("pick", href, is_set, all([name, count_suffix(nodes)]))
}
