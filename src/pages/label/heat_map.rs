//! The heat map: a square for each node, or for several on a large cluster.
//!
//! A square fills from the bottom as well as darkening, so colour is not its only signal.

use super::server::LabelData;
use super::values::value_name;
use crate::prelude::*;

/// The class and the meaning of each [`HeatCell::band`].
const LEVELS: [(&str, &str); 6] = [
    ("cell heat-0", "idle"),
    ("cell heat-1", "up to 25%"),
    ("cell heat-2", "up to 50%"),
    ("cell heat-3", "up to 75%"),
    ("cell heat-4", "under 100%"),
    ("cell heat-5", "full"),
];

pub fn heat_card(data: &LabelData, filter: &Params) -> AnyView {
    let noun = &data.noun;
    let title = format!("Share of {noun} requested, node by node");
    let rows =
        data.groups.groups.iter().zip(&data.heat.rows).filter(|(_, cells)| !cells.is_empty());
    let rows: Vec<_> = rows.map(|(group, cells)| heat_row(data, group, cells, filter)).collect();
    if rows.is_empty() {
        let body = [empty(format!("No ready node here has any {noun}"), nothing())];
        return card(title, nothing(), body);
    }
    let size = format::count(data.heat.nodes_per_cell, "ready node");
    let scale = match data.heat.nodes_per_cell {
        1 => "A square is one ready node".into(),
        _ => format!("A square is up to {size} that are about as full"),
    };
    let legend =
        LEVELS.map(|(class, meaning)| span("key", all([span(class, nothing()), text(meaning)])));
    card(title, muted(scale), [block("heat", rows), block("legend", legend)])
}

fn heat_row(data: &LabelData, group: &LabelGroup, cells: &[HeatCell], filter: &Params) -> AnyView {
    let fullest_first = links::narrow_to_label(filter, &data.groups.key, group.value.as_deref())
        .with("state", "ready")
        .with("sort", format!("-used:{}", data.resource));
    let mut before = 0;
    let squares = cells.iter().map(|cell| {
        let (href, subject) = match &cell.name {
            Some(name) => (links::node(name), name.clone()),
            None => (fullest_first.with("offset", before).with("limit", cell.nodes).url("/nodes"), format::count(cell.nodes, "node")),
        };
        before += cell.nodes;
        let (class, _) = LEVELS[HeatCell::band(cell.percent)];
        // Not tabbable: there are hundreds, and the value's link lists the same nodes.
        view! { <a class=class rel=link_rel(&href) href=links::href(href) tabindex="-1" title=format!("{subject}: {}% requested", cell.percent)></a> }
    });
    let squares = view! { <div class="cells" aria-hidden="true">{squares.collect_view()}</div> };
    let count = |wanted: fn(u8) -> bool| {
        cells.iter().filter(|cell| wanted(cell.percent)).map(|cell| cell.nodes).sum::<u64>()
    };
    let (full, idle) = (count(|percent| percent >= 100), count(|percent| percent == 0));
    let summary = format!("{}: {full} full, {idle} idle", format::count(before, "node"));
    let name = block("", [value_name(data, group, filter), span("unseen", text(summary))]);
    block("strip", [name, squares.into_any()])
}
