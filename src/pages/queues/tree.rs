//! The queue tree at one scope, all rows on one scale.

use allot_model::policy::Packing;
use allot_model::report::{Branch, PartitionRow, QueueTree};
use allot_model::{ResourceName, format};
use leptos::prelude::*;

use super::QueuesData;
use crate::components::bar::legend;
use crate::components::chips::{active_filters, badge, selector_chip};
use crate::components::layout::*;
use crate::components::pager::pager;
use crate::components::queue_cells::{branch_name, queue_badges, queue_cells, queue_columns};
use crate::links;
use crate::page_url::Address;

pub fn tree_card(data: &QueuesData, tree: &QueueTree, nodes: u64, address: &Address) -> AnyView {
    let (scope, resource) = (&data.scope, &data.resource);
    let is_narrowed = address.params.get("selector").is_some();
    let line = |Branch { row: queue, expanded }: &Branch| {
        let href = links::queue(
            &queue.path,
            queue.partition.as_ref(),
            address.params.get("resource").map(|_| resource),
        );
        let name = branch_name(
            address,
            &queue.path,
            (!queue.leaf).then_some(*expanded),
            href,
            queue_badges(queue),
        );
        row("", name, queue_cells(queue, resource, is_narrowed))
    };
    let gauges: Vec<_> = tree.items.iter().map(|branch| branch.row.gauge(resource)).collect();
    let scale = format!(
        "Share of {}",
        format::named_amount(resource, gauges.first().map_or(0, |gauge| gauge.capacity))
    );
    let rows =
        table("Queue tree", queue_columns("Queue", scale), tree.items.iter().map(line).collect());

    let these = format::count(nodes, if is_narrowed { "matching node" } else { "node" });
    let about = block(
        "about",
        [
            scope.selector.as_ref().map_or_else(nothing, selector_chip),
            when(scope.shared, || badge("plain", "shared")),
            link(address.params.only(&["selector", "partition"]).url("/nodes"), these),
            active_filters(address, &["queue"]),
        ],
    );
    let narrowed = when(is_narrowed, || {
        callout(
            "info",
            text(
                "Used and free room are those of the matching nodes. Guarantees, maxima and pending work are not narrowed, and a max counts all of a queue's usage.",
            ),
        )
    });
    let mut offered = scope.capacity.clone();
    offered.add(&scope.pending);
    let tools = all([about, resource_switch(address, &offered.present(), resource)]);
    let foot = block("card-foot", [legend(&gauges), hidden_queues(tree, address)]);
    let title = scope.name.as_ref().map_or("All partitions", |name| name.as_str());
    let rules = when(scope.name.is_some() || data.partitions.total == 1, || placing(scope));
    card(title, tools, [narrowed, rows, foot, pager(address, data.window, tree.total), rules])
}

/// How Allot's scheduler places work on a partition.
fn placing(partition: &PartitionRow) -> AnyView {
    let Some(placing) = &partition.placing else { return nothing() };
    let after = |seconds: Option<u64>| {
        seconds.map_or_else(|| "never".into(), |wait| format!("after {}", format::duration(wait)))
    };
    let packing = match placing.packing {
        Packing::Spread => "spread, emptiest node first",
        Packing::Pack => "pack, fullest node first",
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

fn hidden_queues(tree: &QueueTree, address: &Address) -> AnyView {
    when(tree.no_access > 0, || {
        let (verb, value) =
            if address.params.get("show").is_some() { ("Hide", "") } else { ("Show", "all") };
        control(
            "",
            address.with("show", value),
            false,
            text(format!("{verb} {} with no access", format::count(tree.no_access, "queue"))),
        )
    })
}
