//! A queue's usage and limits, resource by resource.

use allot_model::owner::Figure;

use super::QueueData;
use crate::prelude::*;

/// A table of no more rows than this keeps its rows of zeros.
const MAX_ROWS_WITH_IDLE: usize = 3;

/// The resources that the queue's partition has, or that the queue uses, waits for or has a max on
/// there.
pub fn resources(row: &QueueRow) -> Vec<ResourceName> {
    let has_max = |name| row.forbidden.contains(name) || row.gauge(name).max != Limit::AtMost(0);
    let limited = row.resolved_from.keys().filter(|&name| row.closed_by.is_none() && has_max(name));
    let shared_out = row.shares.iter().flat_map(|shares| &shares.resources);
    let mut relevant: Resources = limited.chain(shared_out).map(|name| (name.clone(), 1)).collect();
    for amounts in [&row.capacity, &row.used_not_ready, &row.pending] {
        relevant.add(amounts);
    }
    relevant.present()
}

/// Whether the queue is known to have nothing of `resource`, and no limit that allows it some.
fn is_idle(row: &QueueRow, resource: &ResourceName) -> bool {
    let figures = [Figure::Used, Figure::Pending, Figure::Guaranteed];
    figures.into_iter().all(|figure| row.amount(figure, resource) == Some(0))
        && row.used_not_ready.get(resource) == 0
        && row.gauge(resource).fullness().base != FullnessBase::Max
}

pub fn figures_card(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let queue = &data.detail.row;
    let partition = queue.partition.as_ref();
    let title = format!("Usage and limits {}", scope_phrase(partition));
    let mut resources = resources(queue);
    if resources.is_empty() {
        let body = [empty("No ready node, no work and no limit here", nothing())];
        return card(title, nothing(), body);
    }
    let may_fold = resources.len() > MAX_ROWS_WITH_IDLE;
    let is_folded =
        |name: &ResourceName| may_fold && *name != data.resource && is_idle(queue, name);
    let idle = resources.iter().filter(|&name| is_folded(name)).count() as u64;
    let shows_all = page_url.params.get("show") == Some("all");
    resources.retain(|name| shows_all || !is_folded(name));
    resources.sort_by_key(|name| *name != data.resource);
    let sort = TableSort::new(page_url, "sort", "");
    sort.apply(&mut resources, |name, key| match key {
        "name" => resource_title_among(name, &data.resources).into(),
        _ => queue_sort_value(queue, name, key),
    });

    let rows: Vec<_> = resources.iter().map(|resource| (queue, resource)).collect();
    let mut columns = QueueColumns::of(&rows).as_asked(page_url);
    columns.knows_nodes = data.nodes.is_some();
    let gauges: Vec<_> = resources.iter().map(|name| columns.gauge(queue, name)).collect();
    // The rows have different units, so one scale would not let them be compared.
    let has_max = gauges.iter().any(|gauge| gauge.fullness().base == FullnessBase::Max);
    if has_max && !gauges.iter().any(|gauge| gauge.guaranteed > 0) {
        columns.scale = BarScale::asked(page_url).unwrap_or(BarScale::OwnLimit);
    }
    let table_row = |resource: &ResourceName| {
        let name = middle_ellipsis_to(resource_title_among(resource, &data.resources), 28);
        row("", name, columns.cells(queue, resource))
    };
    let head = columns.head("Resource".into(), scope_scale(partition), Some(&sort));
    let rows = table("Figures by resource", head, resources.iter().map(table_row));
    let fold = when(idle > 0, || {
        let (verb, value) = if shows_all { ("Hide", "") } else { ("Show", "all") };
        let words = format!("{verb} {}", format::count(idle, "unused resource"));
        toggle_link(page_url.with("show", value), words)
    });
    let href = links::partition_params(partition).with("queue", &queue.path).url("/nodes");
    let nodes = when(data.nodes > Some(0), || link(href, "Nodes it runs on"));
    let tools = all([fold, nodes, help_link("concepts#resolved-max-and-headroom")]);
    card(
        title,
        tools,
        [block("queue-table", [rows]), legend_with_scales(Some(columns.scale), &gauges, page_url)],
    )
}
