//! The body of a node's page.

use allot_model::KeyRank;

use super::tasks::{queue_card, task_card};
use crate::pages::admin::server::controls;
use crate::prelude::*;
use crate::ssr::PageRequest;

/// A node with more labels than this shows those with a role, and folds the rest.
const MAX_UNFOLDED_LABELS: usize = 16;

pub fn render(request: &PageRequest) -> Result<ServerHtml, QueryError> {
    let (page_url, window) = (request.page_url, request.window()?);
    let detail = query::node(request.cluster, &request.name, Paging::ALL)?;
    let admin = controls::node_card(&page_url.url(), request.cluster, &detail);
    let maybe_reserved = query::maybe_reserved_on(request.cluster, &request.name)?;
    let timeline = request.timeline()?;
    Ok(request.html(|| {
        let node = &detail.node;
        let idle = when(node.state != NodeState::Ready, || {
            let partition = nouns().partition;
            notice("warn", format!("This node takes no new work, and is left out of its {partition}'s capacity. What runs here counts against absolute limits only."))
        });
        let unsure = when(!maybe_reserved.is_zero(), || {
            let (amounts, partition) = (brief_resources(&maybe_reserved), nouns().partition);
            notice("info", format!("Of the free room, {amounts} may be reserved: this source reports a reservation in the {partition}, but not on which node."))
        });
        let (title, labels) = (title(&detail), labels(&detail));
        let held = detail.reservation.as_ref().map_or_else(nothing, reservation_callout);
        let main = stack([
            queue_card(node, detail.queues, page_url),
            resources(node, page_url),
            timeline_card(&timeline, &links::event_filter(page_url)),
        ]);
        let side = stack([optional_html(&admin), taints(node), labels]);
        let tasks = task_card(node, detail.tasks.items, window, page_url);
        all([title, idle, held, unsure, tiles(node), tasks, block("with-side", [main, side])])
    }))
}

fn title(NodeDetail { node, partition_reason, .. }: &NodeDetail) -> AnyView {
    let partition = all([
        text(format!("in {} ", nouns().partition)),
        link(links::queues(Some(&node.partition), None), node.partition.as_str()),
        text(format!(": {partition_reason}")),
    ]);
    let drain = links::what_if_drained(&node.name);
    let can_drain = match node.state {
        NodeState::Ready => true,
        NodeState::Cordoned => node.tasks > 0,
        NodeState::Down => false,
    };
    let drain =
        when(can_drain, || styled_link("button drain", drain, text("What if it were drained?")));
    let tainted = when(!node.taints.is_empty(), || {
        let names: Vec<_> = node.taints.iter().map(ToString::to_string).collect();
        with_tooltip(names.join("\n"), badge("plain", format::count(names.len() as u64, "taint")))
    });
    let badges = all([node_badge(node.state), tainted, span("muted", partition), drain]);
    subject_heading(vec![link("/nodes".into(), "Nodes")], node.name.clone(), badges)
}

fn tiles(node: &NodeRow) -> AnyView {
    let resources = main_resources(&node.capacity);
    let tiles = resources.iter().map(|resource| {
        let title = resource_title_among(resource, &resources);
        usage_tile(title, &node.gauge(resource), node.free.get(resource), None)
    });
    when(!resources.is_empty(), || block("tiles", tiles))
}

fn resources(node: &NodeRow, page_url: &PageUrl) -> AnyView {
    let mut names = sum_resources([&node.capacity, &node.used]).present();
    if names.is_empty() {
        return card("Resources", nothing(), [block("pad", [muted("It lists no resources.")])]);
    }
    let sort = TableSort::new(page_url, "resourceSort", "");
    sort.apply(&mut names, |name, key| match key {
        "name" => name.as_str().into(),
        "share" => SortValue::share(node.used.get(name), node.capacity.get(name)),
        "used" => node.used.get(name).into(),
        "capacity" => node.capacity.get(name).into(),
        "free" => node.free.get(name).into(),
        _ => SortValue::Missing,
    });
    let table_row = |resource: &ResourceName| {
        let gauge = node.gauge(resource);
        let amount = |amount| format::amount(resource, amount);
        let share = format::percent(gauge.used, gauge.capacity);
        let (foreign, reserved) = (node.foreign.listed(resource), node.reserved.listed(resource));
        let notes = [
            (gauge.capacity > 0).then(|| format!("{share} of allocatable")),
            foreign.map(|foreign| format!("{} by other schedulers", amount(foreign))),
            reserved.map(|reserved| format!("+{} reserved", amount(reserved))),
        ];
        let cells = vec![
            cell("wide", bar(&gauge)),
            figure(text(amount(gauge.used)), notes.into_iter().flatten()),
            figure(text(amount(gauge.capacity)), None),
            figure(text(amount(node.free.get(resource))), None),
        ];
        row("", text(resource_title_among(resource, &names)), cells)
    };
    let head = vec![
        sort.column("", "Resource", "name"),
        sort.column("wide", "Share requested", "share"),
        sort.column("num", "Requested", "used"),
        sort.column("num", "Allocatable", "capacity"),
        sort.column("num", "Free", "free"),
    ];
    card("Resources", nothing(), [table("Resource list", head, names.iter().map(table_row))])
}

fn labels(NodeDetail { node, admin, .. }: &NodeDetail) -> AnyView {
    let is_admins = |key| admin.as_ref().is_some_and(|admin| admin.set.labels.contains_key(key));
    let mut labels: Vec<_> = node.labels.iter().collect();
    labels.sort_by_cached_key(|(key, _)| KeyRank::of(key));
    let (mut shown, mut folded, mut roles) = (Vec::new(), Vec::new(), Vec::new());
    for (key, value) in labels {
        let role = KeyRank::of(key).role().filter(|role| !roles.contains(role));
        roles.extend(role);
        let chip = label_chip(key, value, when(is_admins(key), || span("by-admin", text("admin"))));
        if role.is_some() || is_admins(key) || node.labels.len() <= MAX_UNFOLDED_LABELS {
            shown.push(chip);
        } else {
            folded.push(chip);
        }
    }
    if shown.is_empty() {
        std::mem::swap(&mut shown, &mut folded);
    }
    let rest = when(!folded.is_empty(), || {
        let summary = format::count(folded.len() as u64, "more label");
        let chips = block("chips", folded);
        view! { <details class="more-labels"><summary>{summary}</summary>{chips}</details> }
            .into_any()
    });
    card("Labels", nothing(), [chips_or_none(shown), rest])
}

fn taints(node: &NodeRow) -> AnyView {
    let chips = node.taints.iter().map(|taint| {
        let href = param("taint", taint.exact_pattern()).url("/nodes");
        styled_link("chip", href, text(taint.to_string()))
    });
    when(!node.taints.is_empty(), || card("Taints", nothing(), [chips_or_none(chips.collect())]))
}

fn chips_or_none(mut chips: Vec<AnyView>) -> AnyView {
    if chips.is_empty() {
        chips.push(muted("None."));
    }
    block("pad chips", chips)
}
