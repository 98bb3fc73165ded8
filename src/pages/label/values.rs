//! The table of a label's values: each one's nodes, the queues that hold them, and what is left.

use super::server::LabelData;
use crate::components::holders::{holder_colours, holder_list};
use crate::prelude::*;

pub fn value_card(data: &LabelData, filter: &Params, page_url: &PageUrl) -> AnyView {
    let (groups, resource) = (&data.groups.groups, &data.resource);
    let scale = groups.iter().map(|group| group.capacity.get(resource)).max().unwrap_or(0);
    let full = match resource.is_gpu() {
        true => format!("{} {}", format::amount(resource, scale), data.noun),
        false => format::named_amount(resource, scale),
    };
    let split = match groups.iter().any(|group| group.queues.is_some()) {
        true => format!("Requested by {}, on a scale of {full}", nouns().queue),
        false => format!("Share requested, on a scale of {full}"),
    };
    let sort = TableSort::new(page_url, "sort", "value");
    let by_amount = |title, key| sort.column("num", title, &format!("{key}:{resource}"));
    let head = vec![
        sort.column("", "Value", "value"),
        sort.column("num", "Nodes", "nodes"),
        column("wide", split),
        by_amount("Requested", "used"),
        by_amount("Capacity", "capacity"),
        by_amount("Free", "free"),
    ];
    let rows = all(groups.iter().map(|group| {
        let these = links::narrow_to_label(filter, &data.groups.key, group.value.as_deref());
        let usage = usage_by_queue(group, resource, scale, &these, page_url);
        value_row(value_name(data, group, filter), usage, group, resource, &these)
    }));
    let total = when(data.groups.total > 1, || total_row(data, filter));
    let table = view! {
        <div class="scroll values" role="region" aria-label="Values" tabindex="0">
            <table>
                <thead><tr>{head}</tr></thead>
                <tbody>{rows}</tbody>
                <tfoot>{total}</tfoot>
            </table>
        </div>
    };
    let unknown = when(groups.iter().any(|group| group.queues.is_none()), || {
        let words = format!(
            "The split by {0} is unknown: this source does not say which {0} uses which node.",
            nouns().queue
        );
        block("legend", [text(words)])
    });
    let body = [table.into_any(), unknown, pager(page_url, data.window, data.groups.total)];
    card("By value", resources(data, page_url), body)
}

/// The choice of resource. An order by an amount follows it.
fn resources(data: &LabelData, page_url: &PageUrl) -> AnyView {
    let order = page_url.params.get("sort").and_then(|sort| sort.split_once(':'));
    let choice = |resource: &ResourceName| {
        let mut params = page_url.params.with("resource", resource);
        if let Some((key, _)) = order {
            params = params.with("sort", format!("{key}:{resource}"));
        }
        let title = resource_title_among(resource, &data.resources);
        switch_link(params.url(&page_url.path), *resource == data.resource, title)
    };
    let choices = data.resources.iter().map(choice);
    when(!data.resources.is_empty(), || switch("Resource", choices.collect()))
}

pub fn value_name(data: &LabelData, group: &LabelGroup, filter: &Params) -> AnyView {
    let href = links::narrow_to_label(filter, &data.groups.key, group.value.as_deref());
    match &group.value {
        Some(value) => styled_link("chip", href.url("/nodes"), middle_ellipsis(value_text(value))),
        None => styled_link("quiet muted", href.url("/nodes"), text("not set")),
    }
}

fn usage_by_queue(
    group: &LabelGroup,
    resource: &ResourceName,
    scale: Amount,
    these: &Params,
    page_url: &PageUrl,
) -> AnyView {
    let gauge = UsageBar::of(resource, &group.used, &group.capacity);
    if gauge.capacity == 0 && resource.is_gpu() {
        return other_gpus(group, page_url);
    }
    let Some(queues) = &group.queues else {
        return split_bar(&gauge, scale, &[("used", gauge.used)]);
    };
    let colours = holder_colours(queues);
    let amounts = queues.iter().map(|usage| usage.used.get(resource));
    let mut fill: Vec<BarSegment> = colours.iter().map(String::as_str).zip(amounts).collect();
    let rest = gauge.used.saturating_sub(fill.iter().map(|&(_, amount)| amount).sum());
    fill.push(("tone-other", rest));
    let ready = these.with("state", "ready");
    let holders = holder_list(queues, group.queue_count, resource, &ready, page_url);
    all([split_bar(&gauge, scale, &fill), holders])
}

/// For a group without the chosen kind of GPU: links to the kinds and slices that it has instead.
fn other_gpus(group: &LabelGroup, page_url: &PageUrl) -> AnyView {
    let mut kinds = group.capacity.present();
    kinds.retain(|kind| kind.is_gpu() || kind.is_gpu_slice());
    let words = muted(if kinds.is_empty() { "none" } else { "none of these, but" });
    let links = kinds.iter().map(|kind| {
        let params = page_url.params.without("sort").with("resource", kind);
        toggle_link(params.url(&page_url.path), kind.as_str())
    });
    span("list", all([words].into_iter().chain(links)))
}

fn total_row(data: &LabelData, filter: &Params) -> AnyView {
    let NodeList { total, capacity, used, free, reserved, maybe_reserved, not_ready, .. } =
        data.totals.clone();
    let all_nodes = LabelGroup {
        value: None,
        nodes: total,
        capacity,
        used,
        free,
        reserved,
        maybe_reserved,
        not_ready,
        queues: None,
        queue_count: 0,
    };
    value_row(text("Total"), nothing(), &all_nodes, &data.resource, filter)
}

/// `these` is the filter of the group's nodes.
fn value_row(
    name: AnyView,
    usage: AnyView,
    group: &LabelGroup,
    resource: &ResourceName,
    these: &Params,
) -> AnyView {
    let amount_link = |amounts: &Resources, key: &str| {
        let rows = these.with("state", "ready").with("sort", format!("-{key}:{resource}"));
        linked_amount(resource, amounts.get(resource), rows.url("/nodes"))
    };
    let if_any = |amounts: &Resources, sign: &str, words: &str| {
        let amount = amounts.get(resource);
        (amount > 0).then(|| format!("{sign}{} {words}", format::amount(resource, amount)))
    };
    let capacity = group.capacity.get(resource);
    let share = format!("{} of capacity", format::percent(group.used.get(resource), capacity));
    let held = [
        if_any(&group.reserved, "", "reserved"),
        if_any(&group.maybe_reserved, "", "of it may be reserved"),
    ];
    let unready = if_any(&group.not_ready.capacity, "+", "unready");
    // A source may report a reservation for a whole partition and for none of its nodes, whose free
    // amounts then add up to more.
    let free = match group.reserved.get(resource) {
        0 => amount_link(&group.free, "free"),
        _ => text(format::amount(resource, group.free.get(resource))),
    };
    let cells = vec![
        node_count_cell(group.nodes, &group.not_ready, these),
        cell("wide", usage),
        figure(amount_link(&group.used, "used"), (capacity > 0).then_some(share)),
        figure(amount_link(&group.capacity, "used"), unready),
        figure(free, held.into_iter().flatten()),
    ];
    row("", name, cells)
}
