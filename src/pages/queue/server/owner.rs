//! A queue as its cluster's own scheduler reports it, with its users and their limits.

use allot_model::owner::{SchedulerKind, UserUsage};

use super::QueueData;
use crate::components::owner_facts::{fact_card, fact_lines};
use crate::prelude::*;

const USERS_LISTED: usize = 25;

/// The owner's figures for the queue on the chosen partition, then those across all partitions.
pub fn owner_cards(QueueDetail { row, cluster, owner, .. }: &QueueDetail) -> AnyView {
    let owner = owner.title();
    let here = row.partition.as_ref().map_or_else(nothing, |partition| {
        fact_card(format!("As {owner} reports it on {partition}"), lines(row))
    });
    let title = format!("As {owner} reports it on all {}", nouns().partition.many);
    let everywhere = fact_card(title, lines(cluster));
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

pub fn user_card(data: &QueueData, page_url: &PageUrl) -> AnyView {
    if data.users.is_empty() {
        return nothing();
    }
    let sort = TableSort::new(page_url, "userSort", "").paged_by("users");
    let mut users: Vec<_> = data.users.iter().collect();
    sort.apply(&mut users, |user, key| match key {
        "name" => user.name.as_str().into(),
        "used" => user.used.as_ref().map(|used| used.get(&data.resource)).into(),
        "limit" => user.max.get(&data.resource).into(),
        "apps" => user.running_applications.into(),
        _ => SortValue::Missing,
    });
    let head = vec![
        sort.column("", "User or group", "name"),
        sort.column("", "Uses", "used"),
        sort.column("", "Limit", "limit"),
        sort.column("num", nouns().app.titles(), "apps"),
    ];
    let title = match data.detail.owner {
        SchedulerKind::Allot => "Users".into(),
        owner => format!("Users, as {} reports them", owner.title()),
    };
    let offset = page_url.params.read("users").ok().flatten().unwrap_or(0);
    let window = Paging { offset, limit: USERS_LISTED };
    let more = pager_by("users", page_url, window, users.len() as u64);
    card(
        title,
        nothing(),
        [block("users", [table("Users", head, window.cut(users).map(user_row))]), more],
    )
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
