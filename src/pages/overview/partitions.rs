//! The overview's table of partitions, each drawn on the resource that is scarce there.

use crate::prelude::*;

/// A longer list opens with the fullest; a shorter one is in the configured order.
const MAX_UNSORTED: usize = 4;

pub fn card_of(
    list: &PartitionList,
    resources: &[ResourceName],
    window: Paging,
    page_url: &PageUrl,
) -> AnyView {
    let noun = nouns().partition;
    if list.cluster.nodes == 0 && list.cluster.capacity.is_zero() {
        return card(noun.titles(), nothing(), [no_nodes()]);
    }
    let mut rows: Vec<_> = list.items.iter().collect();
    let total = rows.len();
    let sort = TableSort::new(page_url, "sort", if total > MAX_UNSORTED { "-scarce" } else { "" });
    sort.apply(&mut rows, |row, key| {
        let share =
            |name: &ResourceName| SortValue::share(row.used.get(name), row.capacity.get(name));
        match key {
            "name" => row.name.as_ref().map(PartitionName::as_str).into(),
            "nodes" => row.nodes.into(),
            "pending" => row.pending_tasks.into(),
            "scarce" => row.scarce().as_ref().map(share).into(),
            _ => key
                .strip_prefix("used:")
                .and_then(|name| name.parse::<ResourceName>().ok())
                .as_ref()
                .map(share)
                .into(),
        }
    });
    let mut head = vec![
        sort.column("", noun.title(), "name"),
        sort.column("num", "Nodes", "nodes"),
        sort.column("meter", "Scarcest resource", "scarce"),
    ];
    for resource in resources {
        let title = format!("{} requested", resource_title_among(resource, resources));
        head.push(sort.column("num minor", title, &format!("used:{resource}")));
    }
    head.push(sort.column("num", "Waiting", "pending"));
    let rows = window.cut(rows).map(|partition| table_row(partition, resources));
    let rows = block("pools", [table("Partition list", head, rows)]);
    let advice =
        when(total == 1, || muted("Start Allot with --partition-by KEY to split by a label"));
    let tools = all([advice, help_link("concepts#partitions")]);
    card(noun.titles(), tools, [rows, pager(page_url, window, total as u64)])
}

fn table_row(partition: &PartitionRow, resources: &[ResourceName]) -> AnyView {
    let name = partition.name.as_ref();
    let words = name.map_or("", PartitionName::as_str);
    // A partition that is named after a label's value needs no selector beside its name.
    let selector = partition.selector.as_ref().filter(|selector| {
        selector.requirements().len() > 1 || !selector.to_string().ends_with(&format!("={words}"))
    });
    let title = all([
        link(links::queues(name, None), words),
        when(partition.shared, || badge("plain", "shared")),
        selector.map_or_else(nothing, |selector| span("note minor", selector_chip(selector))),
    ]);
    let scarce = partition.scarce().filter(|resource| partition.capacity.get(resource) > 0);
    let scarce = scarce.map_or_else(
        || muted("no ready node"),
        |resource| {
            let title = span("resource", text(resource_title_among(&resource, resources)));
            block("scarce", [title, block("", [meter(&partition.gauge(&resource))])])
        },
    );
    let mut cells = vec![
        node_count_cell(partition.nodes, &partition.not_ready, &links::partition_params(name)),
        cell("meter", scarce),
    ];
    cells
        .extend(resources.iter().map(|resource| cell("num minor", requested(partition, resource))));
    let tasks = nouns().task.count(partition.pending_tasks);
    let tasks =
        linked(partition.pending_tasks == 0, tasks, links::pending_apps(&QueuePath::root(), name));
    let demand = when(!partition.pending.is_zero(), || {
        span("note minor", text(brief_resources(&partition.pending)))
    });
    cells.push(cell("num requests", all([tasks, demand])));
    row("", title, cells)
}

fn requested(partition: &PartitionRow, resource: &ResourceName) -> AnyView {
    let (used, capacity) = (partition.used.get(resource), partition.capacity.get(resource));
    if capacity == 0 && used == 0 {
        return muted("none");
    }
    let [part, whole] = [used, capacity].map(|amount| format::amount(resource, amount));
    all([text(format!("{part} of {whole}")), note(format::percent(used, capacity))])
}
