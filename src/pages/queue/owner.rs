//! A queue as its cluster's own scheduler reports it, with its users and their limits.

use allot_model::owner::{SchedulerKind, UserUsage};

use crate::components::owner_facts::{fact_card, fact_lines};
use crate::prelude::*;

/// The owner's figures for the queue on the chosen partition, then those across all partitions.
pub fn owner_cards(QueueDetail { row, cluster, owner, .. }: &QueueDetail) -> AnyView {
    let owner = owner.title();
    let here = row.partition.as_ref().map_or_else(nothing, |partition| {
        fact_card(format!("As {owner} reports it on {partition}"), lines(row))
    });
    let everywhere = fact_card(format!("As {owner} reports it on all partitions"), lines(cluster));
    block("reported", [here, everywhere])
}

fn lines(row: &QueueRow) -> Vec<(String, AnyView)> {
    let mut headroom: Vec<_> = row.owner_headroom.iter().flatten().collect();
    headroom.sort_by_key(|(resource, _)| resource.prominence());
    let headroom = headroom.into_iter().map(|(resource, &amount)| {
        let title = format!("Headroom, {}", format::resource_noun(resource));
        (title, text(format::signed_amount(resource, amount)))
    });
    headroom.chain(fact_lines(&row.owner_facts)).collect()
}

pub fn user_card(detail: &QueueDetail) -> AnyView {
    when(!detail.users.is_empty(), || {
        let head = columns(&["User or group", "Uses", "Limit"], &["Applications"]);
        let cut = when(detail.user_count > detail.users.len() as u64, || {
            muted(format!("The first {} of {}", detail.users.len(), detail.user_count))
        });
        let title = match detail.owner {
            SchedulerKind::Allot => "Users".into(),
            owner => format!("Users, as {} reports them", owner.title()),
        };
        card(title, cut, [table("Users", head, detail.users.iter().map(user_row))])
    })
}

fn user_row(user: &UserUsage) -> AnyView {
    let name = match user.name.as_str() {
        "*" => "everyone else",
        "" => "unknown",
        name => name,
    };
    let others = user.facts.iter().map(|fact| format!("{}: {}", fact.title, fact.value.describe()));
    let name = all([
        text(name),
        when(user.group, || badge("plain", "group")),
        note(others.collect::<Vec<_>>().join(" · ")),
    ]);
    let mut limits: Vec<_> = user.max.iter().collect();
    limits.sort_by_key(|(resource, _)| resource.prominence());
    let limits = limits.into_iter().filter_map(|(resource, limit)| match limit {
        Limit::AtMost(most) => Some(format::named_amount(resource, most)),
        Limit::Unlimited => None,
    });
    let limits: Vec<_> = limits.collect();
    let most = user.max_applications.map_or_else(|| format::NOT_APPLICABLE.into(), integer);
    let used = user.used.as_ref().map(brief_resources);
    let or_unknown = |words: Option<String>| words.map_or_else(|| muted("unknown"), text);
    let limits =
        if limits.is_empty() { muted(format::NOT_APPLICABLE) } else { text(limits.join(", ")) };
    let running = or_unknown(user.running_applications.map(integer));
    let cells = vec![
        cell("", or_unknown(used)),
        cell("", limits),
        figure(running, [format!("max {most}")]),
    ];
    row("", name, cells)
}
