//! Counts and amounts of resources, as table cells, meters and tiles.

use crate::prelude::*;

/// A number in a table, with notes in small print under it.
pub fn figure(value: AnyView, notes: impl IntoIterator<Item = String>) -> AnyView {
    cell("num", all([value].into_iter().chain(notes.into_iter().map(note))))
}

/// A count in small print, to follow the name of what it counts.
pub fn count_suffix(count: u64) -> AnyView {
    all([text(" "), span("count", number(count))])
}

/// A number that links to the rows that it counts. Zero is muted, and is no link.
pub fn linked(is_zero: bool, number: String, href: String) -> AnyView {
    if is_zero { muted(number) } else { quiet_link(href, number) }
}

pub fn linked_count(count: u64, href: String) -> AnyView {
    linked(count == 0, integer(count), href)
}

pub fn linked_amount(resource: &ResourceName, amount: Amount, href: String) -> AnyView {
    linked(amount == 0, format::amount(resource, amount), href)
}

/// A bar with `used of capacity` under it.
#[cfg(feature = "ssr")]
pub fn meter(gauge: &UsageBar) -> AnyView {
    let UsageBar { resource, used, capacity, .. } = gauge;
    let amount = |amount| format::amount(resource, amount);
    if *capacity == 0 {
        let requested = when(*used > 0, || note(format!("{} requested", amount(*used))));
        return all([bar(gauge), requested]);
    }
    let amounts = format!("{} of {}", amount(*used), amount(*capacity));
    let reserved =
        when(gauge.reserved > 0, || note(format!("{} reserved", amount(gauge.reserved))));
    all([bar(gauge), caption([amounts, format::percent(*used, *capacity)]), reserved])
}

/// The two texts under a bar, one at each end.
fn caption(texts: [String; 2]) -> AnyView {
    block("reading", texts.map(|words| span("", text(words))))
}

/// A box with one headline figure.
pub fn tile(title: String, value: AnyView, body: impl IntoIterator<Item = AnyView>) -> AnyView {
    let head = [block("tile-title", [text(title)]), block("tile-value", [value])];
    block("tile", head.into_iter().chain(body))
}

/// A tile with the usage of one resource on some ready nodes. `href` lists those nodes.
pub fn usage_tile(title: &str, gauge: &UsageBar, free: Amount, href: Option<String>) -> AnyView {
    let UsageBar { resource, used, capacity, .. } = gauge;
    let amount = |amount| format::amount(resource, amount);
    let figure = href.map_or_else(|| text(amount(*used)), |href| quiet_link(href, amount(*used)));
    let value = all([figure, muted(format!(" of {}", amount(*capacity)))]);
    let share = format!("{} requested", format::percent(*used, *capacity));
    let mut room = format!("{} free", amount(free));
    if gauge.reserved > 0 {
        room = format!("{} reserved, {room}", amount(gauge.reserved));
    }
    let body = [bar(gauge), caption([share, room])];
    tile(title.into(), value, body)
}

/// Links to the cordoned nodes and to the down nodes, among those that `filter` selects.
pub fn not_ready_links(not_ready: &NotReady, filter: &Params) -> AnyView {
    let states = [(not_ready.cordoned, NodeState::Cordoned), (not_ready.down, NodeState::Down)];
    let links = states.into_iter().filter(|&(count, _)| count > 0).map(|(count, state)| {
        let href = filter.without("offset").with("state", state.as_str()).url("/nodes");
        link(href, format!("{} {}", integer(count), state.as_str()))
    });
    span("note list", all(links))
}

/// A table cell with a count of nodes, and links to the cordoned and down among them. `filter`
/// selects the nodes on `/nodes`.
#[cfg(feature = "ssr")]
pub fn node_count_cell(nodes: u64, not_ready: &NotReady, filter: &Params) -> AnyView {
    let count = linked_count(nodes, filter.url("/nodes"));
    cell("num", all([count, not_ready_links(not_ready, filter)]))
}
