//! The queue tree on one partition or across the cluster. All its bars have one scale.

use allot_model::policy::NodeScoring;

use super::QueuesData;
use crate::prelude::*;

pub fn tree_card(data: &QueuesData, tree: &QueueTree, nodes: u64, page_url: &PageUrl) -> AnyView {
    let (scope, resource) = (&data.scope, &data.resource);
    let is_narrowed = page_url.params.get("selector").is_some();
    let table_row = |QueueTreeRow { row: queue, expanded }: &QueueTreeRow| {
        let chosen = page_url.params.get("resource").map(|_| resource);
        let href = links::queue(&queue.path, queue.partition.as_ref(), chosen);
        let expanded = (!queue.leaf).then_some(*expanded);
        let name = tree_node_name(page_url, &queue.path, expanded, href, queue_badges(queue));
        row("", name, queue_cells(queue, resource, is_narrowed))
    };
    let gauges: Vec<_> = tree.items.iter().map(|branch| branch.row.gauge(resource)).collect();
    let capacity = gauges.first().map_or(0, |gauge| gauge.capacity);
    let shares = tree.items.first().and_then(|branch| branch.row.shares.as_ref());
    let scale = match shares {
        Some(_) => format!("{}, with no nodes", format::resource_title(resource)),
        None => format!("Share of {}", format::named_amount(resource, capacity)),
    };
    let rows = table("Queue tree", queue_columns("Queue", scale), tree.items.iter().map(table_row));

    let these = format::count(nodes, if is_narrowed { "matching node" } else { "node" });
    let about = [
        scope.selector.as_ref().map_or_else(nothing, selector_chip),
        when(scope.shared, || badge("plain", "shared")),
        link(page_url.params.only(&["selector", "partition"]).url("/nodes"), these),
        active_filters(page_url, &["queue"]),
    ];

    let narrowed = when(is_narrowed, || {
        let warning = "Used and free room are those of the matching nodes. Guarantees, maxima and pending work are not narrowed, and a max counts all of a queue's usage.";
        notice("info", warning)
    });
    let mut offered = scope.capacity.clone();
    offered.add(&scope.pending);
    for name in shares.iter().flat_map(|shares| &shares.resources) {
        offered.set(name.clone(), 1);
    }
    let tools =
        all([block("about", about), resource_switch(page_url, &offered.present(), resource)]);
    let foot = block("card-foot", [legend(&gauges), hidden_queues(tree, page_url)]);
    let title = scope.name.as_ref().map_or("All partitions", |name| name.as_str());
    let rules = when(scope.name.is_some() || data.partitions.total == 1, || placement_rules(scope));
    card(title, tools, [narrowed, rows, foot, pager(page_url, data.window, tree.total), rules])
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

fn hidden_queues(tree: &QueueTree, page_url: &PageUrl) -> AnyView {
    when(tree.no_access > 0, || {
        let (verb, value) =
            if page_url.params.get("show").is_some() { ("Hide", "") } else { ("Show", "all") };
        let words = format!("{verb} {} with no access", format::count(tree.no_access, "queue"));
        toggle_link(page_url.with("show", value), words)
    })
}
