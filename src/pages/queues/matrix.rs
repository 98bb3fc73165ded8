//! Every queue on every partition.

use super::{QueuesData, short_noun, show_all_link};
use crate::prelude::*;

/// With more columns than this, a cell has room only for what is used and pending.
const MAX_FULL_COLUMNS: usize = 4;

pub fn matrix_card(data: &QueuesData, matrix: &QueueMatrix, page_url: &PageUrl) -> AnyView {
    let nouns = nouns();
    let has_guarantees = matrix.items.iter().any(|row| {
        row.path.depth() > 0 && row.cells.iter().flatten().any(|cell| cell.gauge.guaranteed > 0)
    });
    let gauge_of = |cell: &MatrixCell| {
        let gauge = &cell.gauge;
        let guaranteed = if has_guarantees { gauge.guaranteed } else { 0 };
        UsageBar { guaranteed, ..gauge.clone() }
    };
    let sort = TableSort::new(page_url, "sort", "");
    let mut head = vec![sort.column("", nouns.queue.title(), "name")];
    let (mut gauges, mut scales) = (Vec::<UsageBar>::new(), Vec::<BarScale>::new());
    for (place, MatrixColumn { partition, resource, capacity }) in matrix.columns.iter().enumerate()
    {
        let cells = matrix.items.iter().filter_map(|row| row.cells.get(place)?.as_ref());
        let own: Vec<_> = cells.filter(|cell| !is_empty(cell)).map(gauge_of).collect();
        let scale = BarScale::asked(page_url).unwrap_or(BarScale::suited_to(&own));
        let size = match resource.is_accelerator() {
            true => format!("{} {}", integer(*capacity), short_noun(resource, &data.resources)),
            false => format::named_amount(resource, *capacity),
        };
        let remark = if scale == BarScale::OwnLimit { "\nown limits" } else { "" };
        let title = format!("{partition}\n{size}{remark}");
        head.push(sort.column("meter", title, &format!("used@{partition}")));
        gauges.extend(own);
        scales.push(scale);
    }
    let is_brief = matrix.columns.len() > MAX_FULL_COLUMNS;
    let table_row = |queue: &MatrixRow| {
        let href = links::queue(&queue.path, None, None);
        let name = tree_node_name(page_url, &queue.path, queue.expanded, href, nothing());
        let content = |found: &Option<MatrixCell>, column: &MatrixColumn, scale: BarScale| {
            let Some(found) = found else { return muted("no access") };
            if is_brief && is_empty(found) {
                return span("unseen", text("0"));
            }
            let href = links::queue(&queue.path, Some(&column.partition), Some(&column.resource));
            // Only the bar is a link: the queue's page has no rows that add up to the amounts.
            let place = span("unseen", text(format!("On {}: ", column.partition)));
            let bar = scale.bar(&gauge_of(found));
            all([styled_link("whole", href, all([place, bar])), reading(found, is_brief)])
        };
        let cells = queue.cells.iter().zip(&matrix.columns).zip(&scales);
        let cells =
            cells.map(|((found, column), &scale)| cell("meter", content(found, column, scale)));
        row("", name, cells.collect())
    };
    let rows = table("Queues by partition", head, matrix.items.iter().map(table_row));

    let chosen = page_url.params.get("resource");
    let current = data.resources.iter().find(|name| Some(name.as_str()) == chosen);
    let scarce = switch_link(page_url.with("resource", ""), chosen.is_none(), "Scarce on each");
    let first = scales.first().copied().unwrap_or(BarScale::Capacity);
    let scale = scales.iter().all(|&scale| scale == first).then_some(first);
    let shares = format!("Bars are shares of each {}", nouns.partition);
    let scale_words = match scale {
        Some(BarScale::Capacity) => shares,
        Some(BarScale::OwnLimit) => format!("Bars are against each {}'s own limit", nouns.queue),
        None => format!("{shares}, or of own limits where a column says so"),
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
        legend_with_scales(scale, &gauges, page_url),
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
        None if gauge.capacity == 0 && gauge.pending == 0 => return nothing(),
        None if is_brief || gauge.capacity == 0 => {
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
