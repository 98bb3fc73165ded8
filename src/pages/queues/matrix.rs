//! Every queue on every partition.

use super::{QueuesData, show_all_link};
use crate::prelude::*;

/// With more columns than this, a cell has room only for what is used and pending.
const MAX_FULL_COLUMNS: usize = 4;

pub fn matrix_card(data: &QueuesData, matrix: &QueueMatrix, page_url: &PageUrl) -> AnyView {
    let nouns = nouns();
    let sort = TableSort::new(page_url, "sort", "");
    let mut head = vec![sort.column("", nouns.queue.title(), "name")];
    for MatrixColumn { partition, resource, capacity } in &matrix.columns {
        let title = format!("{partition}\n{}", amount_among(resource, *capacity, &data.resources));
        head.push(sort.column("meter", title, &format!("used@{partition}")));
    }

    let has_guarantees = matrix.items.iter().any(|row| {
        row.path.depth() > 0 && row.cells.iter().flatten().any(|cell| cell.gauge.guaranteed > 0)
    });
    let gauge_of = |cell: &MatrixCell| {
        let gauge = &cell.gauge;
        let guaranteed = if has_guarantees { gauge.guaranteed } else { 0 };
        UsageBar { guaranteed, ..gauge.clone() }
    };
    let cells = matrix.items.iter().flat_map(|row| row.cells.iter().flatten());
    let gauges: Vec<_> = cells.filter(|cell| !is_empty(cell)).map(gauge_of).collect();
    let scale = BarScale::asked(page_url).unwrap_or(BarScale::suited_to(&gauges));
    let is_brief = matrix.columns.len() > MAX_FULL_COLUMNS;
    let table_row = |queue: &MatrixRow| {
        let href = links::queue(&queue.path, None, None);
        let name = tree_node_name(page_url, &queue.path, queue.expanded, href, nothing());
        let cells = queue.cells.iter().zip(&matrix.columns).map(|(found, column)| {
            let content = match found {
                None => muted("no access"),
                Some(found) if is_brief && is_empty(found) => span("unseen", text("0")),
                Some(found) => {
                    let gauge = gauge_of(found);
                    let href =
                        links::queue(&queue.path, Some(&column.partition), Some(&gauge.resource));
                    // The link's text must not start with an amount: no rows add up to one there.
                    let place = span("unseen", text(format!("On {}: ", column.partition)));
                    styled_link(
                        "whole",
                        href,
                        all([place, scale.bar(&gauge), reading(found, is_brief)]),
                    )
                }
            };
            cell("meter", content)
        });
        row("", name, cells.collect())
    };
    let rows = table("Queues by partition", head, matrix.items.iter().map(table_row));

    let chosen = page_url.params.get("resource");
    let current = data.resources.iter().find(|name| Some(name.as_str()) == chosen);
    let scarce = switch_link(page_url.with("resource", ""), chosen.is_none(), "Scarce on each");
    let scale_words = match scale {
        BarScale::Capacity => format!("Bars are shares of each {}", nouns.partition),
        BarScale::OwnLimit => format!("Bars are against each {}'s own limit", nouns.queue),
    };
    let tools = all([
        block("about", [muted(scale_words)]),
        resource_tabs(page_url, &data.resources, current, Some(scarce)),
    ]);
    let mut hidden = Vec::new();
    for (noun, count) in [(nouns.queue, matrix.empty_rows), (nouns.partition, matrix.empty_columns)]
    {
        if count > 0 {
            hidden.push(format!("{} with nothing here", noun.count(count)));
        }
    }
    let body = [
        block(if is_brief { "matrix brief-cells" } else { "matrix" }, [rows]),
        show_all_link(&hidden, page_url),
        scale.legend(&gauges, page_url),
        pager(page_url, data.window, matrix.total),
    ];
    card(format!("By {}", nouns.partition), tools, body)
}

fn is_empty(MatrixCell { gauge, limits, .. }: &MatrixCell) -> bool {
    limits.is_none() && [gauge.used, gauge.reserved, gauge.pending, gauge.guaranteed] == [0; 4]
}

fn reading(MatrixCell { gauge, headroom, limits }: &MatrixCell, is_brief: bool) -> AnyView {
    let amount = |amount| format::amount(&gauge.resource, amount);
    let used = span("ink", text(amount(gauge.used)));
    let content = match limits {
        Some(limits) => text(limits),
        None if gauge.capacity == 0 => return nothing(),
        None if is_brief => {
            let pending = || span("pending-amount", text(format!("+{}", amount(gauge.pending))));
            all([used, when(gauge.pending > 0, pending)])
        }
        None => {
            let max = match gauge.closed {
                true => span("closed", text(gauge.max_text())),
                false => text(format!("{} {}", nouns().max, gauge.max_text())),
            };
            let headroom = all([text("headroom "), span("ink strong", text(amount(*headroom)))]);
            all([span("", all([used, text(" used · "), max])), span("", headroom)])
        }
    };
    span("reading", content)
}
