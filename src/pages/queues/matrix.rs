//! Every queue on every partition. Each column is on the scale of its own partition.

use super::QueuesData;
use crate::prelude::*;

pub fn matrix_card(
    data: &QueuesData,
    columns: &[(PartitionName, ResourceName)],
    matrix: &QueueMatrix,
    page_url: &PageUrl,
) -> AnyView {
    let partition_head = |((name, resource), partition): (&(PartitionName, _), &PartitionRow)| {
        let size = note(format::named_amount(resource, partition.capacity.get(resource)));
        view! { <th scope="col" class="meter">{link(links::queues(Some(name), Some(resource)), name.as_str())} {size}</th> }.into_any()
    };
    let partitions = columns.iter().zip(&data.partitions.items).map(partition_head);
    let head = [column("", "Queue")].into_iter().chain(partitions);
    let table_row = |queue: &MatrixRow| {
        let href = links::queue(&queue.path, None, None);
        let name = tree_node_name(page_url, &queue.path, queue.expanded, href, nothing());
        let cells = queue.cells.iter().zip(columns).map(|(found, (partition, _))| {
            let content = found.as_ref().map(|found| matrix_cell(&queue.path, partition, found));
            cell("meter", content.unwrap_or_else(|| muted("no access")))
        });
        row("", name, cells.collect())
    };
    let rows = table("Queues by partition", head.collect(), matrix.items.iter().map(table_row));

    let chosen = page_url.params.get("resource");
    let choice = |value: &str, title: &str| {
        switch_link(page_url.with("resource", value), chosen.unwrap_or_default() == value, title)
    };
    let resources = data.partitions.cluster.capacity.present();
    let named = resources.iter().map(|name| choice(name.as_str(), format::resource_title(name)));
    let tools =
        switch("Resource", [choice("", "Each partition's own")].into_iter().chain(named).collect());
    let cells = matrix.items.iter().flat_map(|row| row.cells.iter().flatten());
    let gauges: Vec<_> = cells.map(|cell| cell.gauge.clone()).collect();
    let foot = block("card-foot", [legend(&gauges)]);
    let body = [block("matrix", [rows]), foot, pager(page_url, data.window, matrix.total)];
    card("Every queue on every partition", tools, body)
}

fn matrix_cell(queue: &QueuePath, partition: &PartitionName, cell: &MatrixCell) -> AnyView {
    let MatrixCell { gauge, headroom, limits } = cell;
    let amount = |amount| format::amount(&gauge.resource, amount);
    let reading = when(gauge.capacity > 0, || {
        let max = if gauge.closed {
            span("closed", text(gauge.max_text()))
        } else {
            text(format!("max {}", gauge.max_text()))
        };
        let used = all([span("ink", text(amount(gauge.used))), text(" used · "), max]);
        let headroom = all([text("headroom "), span("ink strong", text(amount(*headroom)))]);
        span("reading", all([span("", used), span("", headroom)]))
    });
    let reading = limits.as_ref().map_or(reading, |limits| span("reading", text(limits)));
    let href = links::queue(queue, Some(partition), Some(&gauge.resource));
    styled_link("whole", href, all([bar(gauge), reading]))
}
