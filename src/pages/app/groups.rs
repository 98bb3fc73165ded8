//! What each group of an application's tasks asks for, and the nodes that it can use.

use crate::prelude::*;

/// The most partitions named for one group of tasks.
const MAX_PARTITIONS: usize = 4;

/// A column of task counts: its title, its sort key, its classes, and its figure for a group.
type CountColumn = (&'static str, &'static str, &'static str, fn(&GroupRow) -> u64);
const COUNT_COLUMNS: [CountColumn; 3] = [
    ("Running", "running", "num running", |group| group.running),
    ("Waiting", "pending", "num waiting", |group| group.pending),
    ("Ended", "ended", "num ended", |group| group.ended),
];

pub fn card_of(detail: &AppDetail, page_url: &PageUrl) -> AnyView {
    // A source that lists no running tasks has groups only for the waiting ones.
    let counts = match detail.tasks.total == detail.app.running {
        false => &COUNT_COLUMNS[1..2],
        true if detail.groups.iter().all(|group| group.ended == 0) => &COUNT_COLUMNS[..2],
        true => &COUNT_COLUMNS[..],
    };
    let sort = TableSort::new(page_url, "groupSort", "").paged_by("");
    let mut head = vec![
        sort.column("", nouns().task.titles(), "name"),
        column("", "Constraints"),
        sort.column("num", "Nodes that it can use", "nodes"),
        column("", nouns().partition.titles()),
    ];
    head.extend(counts.iter().map(|&(title, key, ..)| sort.column("num", title, key)));
    let mut groups: Vec<_> = detail.groups.iter().collect();
    sort.apply(&mut groups, |group, key| match key {
        "name" => group.name.as_str().into(),
        "nodes" => group.usable_nodes.into(),
        _ => counts.iter().find(|column| column.1 == key).map(|column| column.3(group)).into(),
    });
    let rows = groups.into_iter().map(|group| group_row(group, &detail.app, counts));
    let cut = when(detail.group_count > detail.groups.len() as u64, || {
        muted(format!("The first {} of {} groups", detail.groups.len(), detail.group_count))
    });
    when(detail.group_count > 0, || {
        card(
            "What it asks for",
            cut,
            [block("stacked apps groups", [table("Task groups", head, rows)])],
        )
    })
}

fn group_row(group: &GroupRow, app: &AppRow, counts: &[CountColumn]) -> AnyView {
    let name = all([
        middle_ellipsis(&group.name),
        when(group.driver, || badge("plain", "driver")),
        note(format!("{} each", brief_resources(&group.resources))),
    ]);
    let usable = match group.usable_nodes {
        0 => span("closed", text("0")),
        nodes => link(format!("/nodes?{}", group.usable_filter), integer(nodes)),
    };
    // Nearly every partition is open to a pod, and its selectors and taints do the choosing.
    let partitions = if app.kind.is_some() && nouns().task.one == "pod" {
        &group.eligible_partitions
    } else {
        &group.partitions
    };
    let named = partitions.iter().take(MAX_PARTITIONS);
    let named = named.map(|name| link(links::queue(&app.queue, Some(name), None), name.as_str()));
    let others = match partitions.len() {
        0 => Some(muted("none")),
        1..=MAX_PARTITIONS => None,
        count => Some(muted(format!("{} more", count - MAX_PARTITIONS))),
    };
    let mut cells = vec![
        cell("constraints", constraints(group)),
        cell("num usable", usable),
        cell("wrap", span("list", all(named.chain(others)))),
    ];
    cells.extend(counts.iter().map(|(_, _, class, count)| cell(class, number(count(group)))));
    row("", name, cells)
}

/// Where a group with no selector may run. A pod names no partition, and any other task is kept to
/// its own.
fn any_node(group: &GroupRow) -> String {
    match group.partitions.as_slice() {
        _ if nouns().task.one == "pod" => "any node".into(),
        [only] => format!("any node in {only}"),
        _ => format!("any node in its {}", nouns().partition.many),
    }
}

fn constraints(group: &GroupRow) -> AnyView {
    let is_any = |found: &NodeMatch| {
        found.selector.is_empty()
            && found.named.is_empty()
            && found.not_named.is_empty()
            && !found.each_named
    };
    let alternative = |(index, found): (usize, &NodeMatch)| {
        let names = found.named.iter().map(|name| all([muted("on "), node_link(name)]));
        let exceptions = found.not_named.iter().map(|name| muted(format!("except {name}")));
        let own = when(found.each_named, || muted("each on its own node"));
        let any = when(is_any(found), || muted(any_node(group)));
        let first = [when(index > 0, || muted("or")), any, selector_chip(&found.selector)];
        block("chips", first.into_iter().chain(names).chain(exceptions).chain([own]))
    };
    let requires = when(group.requirement_count > 0, || {
        let more = match group.requirement_count.saturating_sub(group.requirements.len() as u64) {
            0 => String::new(),
            more => format!(" and {} more", integer(more)),
        };
        note(format!("limited by {}{more}", group.requirements.join(", ")))
    });
    let tolerates = when(!group.tolerations.is_empty(), || {
        note(format!("tolerates {}", group.tolerations.join(", ")))
    });
    let alternatives = group.matches.iter().enumerate().map(alternative);
    all(alternatives.chain([requires, preferences(&group.preferred), tolerates]))
}
