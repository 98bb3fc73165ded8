//! The node funnel: how many nodes each predicate rules out, and how many are feasible after it.

use crate::prelude::*;

pub fn funnel_card(steps: &[FunnelStep], noun: &str) -> AnyView {
    let Some(first) = steps.first() else { return nothing() };
    let mut head = vec![column("", "Nodes"), column("share minor", "Share of all")];
    head.extend(columns(&[], &["Ruled out", "Left"]));
    let rows = steps.iter().map(|step| table_row(step, first.left));
    card(format!("Nodes for one {noun}"), nothing(), [table("Node funnel", head, rows)])
}

fn table_row(step: &FunnelStep, nodes: u64) -> AnyView {
    let href = Params::parse(&step.nodes).url("/nodes");
    let name = all([link(href, &step.label), step.note.clone().map_or_else(nothing, note)]);
    let fill = [("used", step.left.into()), ("past", step.removed.into())];
    let words = format!("{} of {} left", integer(step.left), format::count(nodes, "node"));
    let removed = match (step.kind, step.removed) {
        (StepKind::All, _) => nothing(),
        (_, 0) => muted("0"),
        (_, removed) => text(format!("−{}", integer(removed))),
    };
    let is_dead_end = step.left == 0 && step.removed > 0;
    let cells = vec![
        cell("share minor", share_bar(words, nodes.into(), &fill)),
        figure(removed, None),
        figure(span(if is_dead_end { "closed" } else { "strong" }, number(step.left)), None),
    ];
    row("", name, cells)
}
