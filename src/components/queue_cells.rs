//! A queue's quota and usage of one resource, as the cells of a table row. The resolved max is
//! always shown with the headroom, and each says where it comes from.

use allot_model::owner::{Figure, QueueState};

use crate::prelude::*;

/// The headers of the columns that [`queue_cells`] fills, after one for the row's subject.
pub fn queue_columns(subject: &'static str, scale: String) -> Vec<AnyView> {
    let figures = columns(&[], &["Used", "Guaranteed", "Max", "Headroom", "Pending"]);
    [column("", subject), column("wide", scale)].into_iter().chain(figures).collect()
}

/// `is_narrowed` says that the row covers only the nodes that match a selector.
pub fn queue_cells(row: &QueueRow, resource: &ResourceName, is_narrowed: bool) -> Vec<AnyView> {
    let (gauge, partition) = (row.gauge(resource), row.partition.as_ref());
    let amount = |amount| format::amount(resource, amount);
    let explained = |class, words: String| {
        styled_link(class, links::queue(&row.path, partition, Some(resource)), text(words))
    };
    let apart = |amount_apart, words: &str| {
        (amount_apart > 0).then(|| words.replace("{}", &amount(amount_apart)))
    };

    let scope = if partition.is_some() { "partition" } else { "cluster" };
    let base = if is_narrowed { "these nodes" } else { scope };
    let used_notes = [
        (gauge.used > 0 && gauge.capacity > 0)
            .then(|| format!("{} of {base}", format::percent(gauge.used, gauge.capacity))),
        apart(gauge.borrowed, "{} of it borrowed"),
        apart(gauge.reserved, "+{} reserved"),
        apart(row.used_not_ready.get(resource), "+{} on unready nodes"),
    ];
    let reported = |figure, href| match row.amount(figure, resource) {
        Some(amount) => linked_amount(resource, amount, href),
        None => muted(Figure::UNKNOWN),
    };
    let used = reported(Figure::Used, links::running_apps(&row.path, partition));

    let guaranteed = if row.amount(Figure::Guaranteed, resource).is_none() {
        figure(text(row.amount_text(Figure::Guaranteed, resource)), None)
    } else if gauge.guaranteed == 0 && !row.configured_guarantee.contains_key(resource) {
        figure(muted("none"), None)
    } else {
        let setting = row.configured_guarantee.get(resource);
        let setting = setting.filter(|setting| **setting != amount(gauge.guaranteed));
        let own = gauge.used.saturating_sub(gauge.borrowed);
        let in_use = (gauge.guaranteed > 0)
            .then(|| format!("{} of it used", format::percent(own, gauge.guaranteed)));
        let setting = setting.map(|setting| span("setting", text(setting)));
        figure(all(setting.into_iter().chain([text(amount(gauge.guaranteed))])), in_use)
    };

    let max = match gauge.max {
        _ if row.lacks(Figure::Max) || row.max_share(resource).is_some() => text(row.max_text(resource)),
        Limit::Unlimited => view! { <span class="muted" title="No max on its path: unlimited">{gauge.max_text()}</span> }.into_any(),
        Limit::AtMost(_) => explained(if gauge.closed { "quiet closed" } else { "quiet" }, gauge.max_text()),
    };
    let headroom = explained("quiet strong", row.amount_text(Figure::Headroom, resource));
    let owners = row.owner_headroom.as_ref().and_then(|theirs| theirs.get(resource).copied());
    let owners = owners.filter(|&theirs| u128::try_from(theirs) != Ok(row.headroom.get(resource)));
    let owners = owners
        .map(|theirs| format!("its scheduler says {}", format::signed_amount(resource, theirs)));
    let tainted = apart(row.headroom_tainted.get(resource), "{} of it on tainted nodes");
    let over = apart(row.over.get(resource), "over by {}");
    let pending = reported(Figure::Pending, links::pending_apps(&row.path, partition));
    vec![
        cell("wide", bar(&gauge)),
        figure(used, used_notes.into_iter().flatten()),
        guaranteed,
        figure(max, row.max_source(resource).into_iter().chain(over)),
        figure(headroom, [row.headroom_source(resource)].into_iter().chain(tainted).chain(owners)),
        figure(pending, None),
    ]
}

pub fn queue_badges(row: &QueueRow) -> AnyView {
    all([
        when(row.closed_by.is_some(), || badge("bad", "Closed")),
        when(row.state != QueueState::Open, || badge("warn", row.state.as_str())),
        when(!row.access, || badge("plain", "no access")),
        when(!row.over.is_zero(), || badge("bad", "over max")),
        when(row.over.is_zero() && row.quota_terms.iter().any(QuotaTermUse::is_exceeded), || {
            badge("bad", "over quota")
        }),
        when(row.leaf && row.pending_tasks > 0, || {
            badge("warn", format!("{} waiting", integer(row.pending_tasks)))
        }),
    ])
}

/// A queue's name at its depth in a tree. `expanded` is `None` for a leaf.
pub fn tree_node_name(
    page_url: &PageUrl,
    path: &QueuePath,
    expanded: Option<bool>,
    href: String,
    badges: AnyView,
) -> AnyView {
    let toggle = match expanded {
        None => span("fold", text("")),
        Some(expanded) => {
            let label = format!("{} {path}", if expanded { "Collapse" } else { "Expand" });
            let href = page_url.toggled("fold", path.as_str());
            view! { <a class="fold" href=links::href(href) data-noscroll="" aria-label=label aria-expanded=expanded.to_string()></a> }.into_any()
        }
    };
    view! {
        <span class="branch" data-depth=path.depth().min(8).to_string()>
            {toggle}
            <a rel=link_rel(&href) href=links::href(href) title=path.to_string()>{path.name().to_owned()}</a>
            {badges}
        </span>
    }
    .into_any()
}

/// The title of a column of bars whose full width is a partition, or the cluster for none.
pub fn scope_scale(partition: Option<&PartitionName>) -> String {
    format!("Share of the {}", if partition.is_some() { "partition" } else { "cluster" })
}
