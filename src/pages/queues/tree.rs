//! The queue tree at one scope, all rows on one scale.

use allot_model::format;
use allot_model::report::{Branch, QueueTree};
use leptos::prelude::*;

use super::QueuesData;
use crate::address::Address;
use crate::components::bar::legend;
use crate::components::chips::{active_filters, badge, selector_chip};
use crate::components::layout::*;
use crate::components::pager::pager;
use crate::components::queue_cells::{branch_name, queue_badges, queue_cells, queue_columns};
use crate::links;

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
    card(title, tools, [narrowed, rows, foot, pager(address, data.window, tree.total)])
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
