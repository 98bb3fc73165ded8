//! The queue tree on one partition or across the cluster.

use allot_model::policy::NodeScoring;

use super::{QueuesData, TreeData, show_all_link};
use crate::prelude::*;

pub fn tree_card(page: &QueuesData, data: &TreeData, page_url: &PageUrl) -> AnyView {
    let TreeData { tree, scope, resource, .. } = data;
    let is_narrowed = !tree.node_selector.is_empty();
    let these = format::count(data.nodes, if is_narrowed { "matching node" } else { "node" });
    let nodes = links::partition_params(scope.name.as_ref()).with("selector", &tree.node_selector);
    let order = match tree.name_words.is_empty() {
        false => format!("Names with {}", tree.name_words.join(" and ")),
        true if tree.is_ranked => "Waiting and fullest first".into(),
        true => String::new(),
    };
    let about = [
        scope.selector.as_ref().map_or_else(nothing, selector_chip),
        when(scope.shared, || badge("plain", "shared")),
        link(nodes.url("/nodes"), these),
        active_filters(page_url, &["queue"]),
        muted(order),
    ];
    let tools = all([
        block("about", about),
        resource_tabs(page_url, &data.offered, Some(resource), None),
        help_link("concepts#resolved-max-and-headroom"),
    ]);
    let title = scope.name.as_ref().map_or("Cluster", |name| name.as_str());
    if tree.total == 0 && tree.no_access == 0 || (is_narrowed && data.nodes == 0) {
        let clear = link(page_url.with("selector", ""), "Clear the filter");
        return card(title, tools, [empty(format!("No {} or node matches", nouns().queue), clear)]);
    }

    let narrowed = when(is_narrowed, || {
        let warning = "Usage and free room are those of the matching nodes. Limits and pending work are not narrowed, and a limit counts usage on every node.";
        notice("info", warning)
    });
    let has_rules = scope.name.is_some() || data.partition_total <= 1;
    let body = [
        narrowed,
        tree_table(page, data, page_url),
        pager(page_url, page.window, tree.total),
        when(has_rules, || placement_rules(scope)),
    ];
    card(title, tools, body)
}

/// The table, with the link to its hidden rows and its legend.
fn tree_table(page: &QueuesData, data: &TreeData, page_url: &PageUrl) -> AnyView {
    let TreeData { tree, resource, .. } = data;
    let rows: Vec<_> = tree.items.iter().map(|branch| (&branch.row, resource)).collect();
    let mut columns = QueueColumns::of(&rows).as_asked(page_url);
    columns.knows_nodes = data.knows_nodes;
    columns.selector = &tree.node_selector;
    let table_row = |QueueTreeRow { row: queue, expanded }: &QueueTreeRow| {
        let chosen = page_url.params.get("resource").map(|_| resource);
        let href = links::queue(&queue.path, queue.partition.as_ref(), chosen);
        let expanded = (!queue.leaf).then_some(*expanded);
        let name = tree_node_name(page_url, &queue.path, expanded, href, queue_badges(queue));
        row("", name, columns.cells(queue, resource))
    };
    let gauges: Vec<_> = rows.iter().map(|(queue, _)| columns.gauge(queue, resource)).collect();
    let capacity = gauges.first().map_or(0, |gauge| gauge.capacity);
    let scale = match rows.first().is_some_and(|(queue, _)| queue.shares.is_some()) {
        true => format!("{}, with no nodes", format::resource_title(resource)),
        false => format!("Share of {}", amount_among(resource, capacity, &page.resources)),
    };
    let queue = nouns().queue;
    let head = columns.head(queue.title(), scale, Some(&TableSort::new(page_url, "sort", "")));

    let mut hidden = Vec::new();
    if tree.idle > 0 {
        let noun = noun_among(resource, &page.resources);
        let mut words = format!("{} with no {noun}", queue.count(tree.idle));
        if tree.idle_waiting > 0 {
            words += &format!(" ({} waiting for other resources)", integer(tree.idle_waiting));
        }
        hidden.push(words);
    }
    if tree.no_access > 0 {
        hidden.push(format!("{} with no access", queue.count(tree.no_access)));
    }
    all([
        block("queue-table", [table("Queue tree", head, tree.items.iter().map(table_row))]),
        show_all_link(&hidden, page_url),
        legend_with_scales(Some(columns.scale), &gauges, page_url),
    ])
}

/// How Allot's scheduler places work on a partition.
fn placement_rules(partition: &PartitionRow) -> AnyView {
    let Some(placing) = &partition.placing else { return nothing() };
    let after = |seconds: Option<u64>| {
        seconds.map_or_else(|| "never".into(), |wait| format!("after {}", format::duration(wait)))
    };
    let packing = match placing.packing {
        NodeScoring::Spread => "spread, emptiest node first",
        NodeScoring::Pack => "pack, fullest node first",
    };
    let mut rules = vec![
        ("Packing", text(packing)),
        ("Reserves", text(after(placing.reserve_after_seconds))),
        ("Preempts", text(after(placing.preempt_after_seconds))),
    ];
    if partition.capacity.present().iter().any(ResourceName::is_accelerator) {
        let used = if placing.spare_accelerators { "used last" } else { "used like any other" };
        rules.push(("Accelerator nodes", text(format!("{used} by other work"))));
    }
    if partition.shared {
        rules.push(("Idle room", text("lent to default work")));
    }
    block("rules", [facts(rules)])
}
