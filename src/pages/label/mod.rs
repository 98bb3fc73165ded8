//! One label key: the nodes, capacity and usage of each value, split by queue, and a heat map.

mod heat_map;

use std::cmp::Reverse;

use crate::prelude::*;

/// The CSS class of the queues that use too little to get a colour of their own.
const OTHER_QUEUES_TONE: &str = "tone-other";
/// How many of a value's queues are named under its bar.
const MAX_NAMED_QUEUES: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct LabelData {
    groups: LabelGroups,
    heat: HeatMap,
    window: Paging,
    resource: ResourceName,
    resources: Vec<ResourceName>,
    history: Option<ServerHtml>,
}

#[server(prefix = "/fn", endpoint = "label", input = GetUrl)]
async fn read_label(url: String) -> ServerFnResult<LabelData> {
    let mut answer = crate::ssr::query_cluster(&url, |request| {
        let key =
            request.name.parse().map_err(|_| QueryError::unknown("label key", &request.name))?;
        let (filter, window) = (NodeFilter::from_params(&request.params)?, request.window()?);
        let mut groups = query::label_groups(request.cluster, &key, &filter, window)?;
        let resources = query::partition(request.cluster, None)?.capacity.present();
        let heat_of = |resource: &ResourceName| {
            query::heat_map(request.cluster, &key, &filter, resource, window)
        };
        let gpu = resources.iter().find(|name| name.is_gpu());
        let resource = match (request.params.read("resource")?, gpu) {
            (Some(asked), _) => asked,
            (None, Some(gpu)) if covers_every_value(&heat_of(gpu)?, &groups) => gpu.clone(),
            (None, _) => resources.first().cloned().unwrap_or_else(ResourceName::cpu),
        };
        for queues in groups.groups.iter_mut().filter_map(|group| group.queues.as_mut()) {
            queues.retain(|usage| usage.used.get(&resource) > 0);
            queues.sort_by_key(|usage| Reverse(usage.used.get(&resource)));
        }
        let heat = heat_of(&resource)?;
        Ok(LabelData { heat, resources, groups, window, resource, history: None })
    })?;
    if let Ok(data) = &mut answer {
        let subject = param("label", &data.groups.key);
        data.history = history_card(&url, subject, &data.resource).await;
    }
    Ok(answer)
}

/// Whether every ready node that has the label is in `heat`. If that is the heat map of GPUs, the
/// label is about GPUs, and the page shows them by default.
#[cfg(feature = "ssr")]
fn covers_every_value(heat: &HeatMap, groups: &LabelGroups) -> bool {
    let mut labelled =
        groups.groups.iter().zip(&heat.rows).filter(|(group, _)| group.value.is_some());
    labelled.all(|(group, cells)| {
        cells.iter().map(|cell| cell.nodes).sum::<u64>() == group.nodes - group.not_ready.nodes()
    })
}

#[component]
pub fn LabelPage() -> impl IntoView {
    titled_by_name(live_page(read_label, |data| {
        let page_url = use_page_url();
        let title = move || {
            let trail = vec![link("/labels".into(), "Labels")];
            subject_heading(trail, page_url.with(PageUrl::name), nothing())
        };
        let finder =
            view! { <SelectorBox placeholder="Only the nodes that match this selector" /> };
        all([title.into_any(), finder.into_any(), data.render(body)])
    }))
}

fn body(data: &LabelData, page_url: &PageUrl) -> AnyView {
    let filters = active_filters(page_url, &links::NODE_FILTERS[1..]);
    if data.groups.total == 0 {
        let clear = link(page_url.path.clone(), "Clear the filters");
        return stack([filters, empty_card("No node matches", clear)]);
    }
    let filter = page_url.params.only(&links::NODE_FILTERS);
    let (values, heat) = (values(data, &filter, page_url), heat_map::heat_card(data, &filter));
    stack([filters, values, heat, optional_html(&data.history)])
}

/// The queues that use the most, and so get a colour each. They are in tree order, so that the
/// colours stay put when usage changes.
fn coloured_queues(data: &LabelData) -> Vec<&QueuePath> {
    let mut totals: Vec<(&QueuePath, Amount)> = Vec::new();
    for usage in data.groups.groups.iter().flat_map(|group| group.queues.iter().flatten()) {
        match totals.iter_mut().find(|(queue, _)| **queue == usage.queue) {
            Some((_, total)) => *total += usage.used.get(&data.resource),
            None => totals.push((&usage.queue, usage.used.get(&data.resource))),
        }
    }
    totals.sort_by_key(|&(_, total)| Reverse(total));
    totals.truncate(MAX_COLOURED);
    totals.sort_by_key(|&(queue, _)| queue);
    totals.into_iter().map(|(queue, _)| queue).collect()
}

fn values(data: &LabelData, filter: &Params, page_url: &PageUrl) -> AnyView {
    let (groups, resource) = (&data.groups.groups, &data.resource);
    let scale = groups.iter().map(|group| group.capacity.get(resource)).max().unwrap_or(0);
    let coloured = coloured_queues(data);
    let full = format::named_amount(resource, scale);
    let mut head = columns(&["Value"], &["Nodes"]);
    head.push(column("wide", format!("Requested by queue, on a scale of {full}")));
    head.extend(columns(&[], &["Requested", "Capacity", "Free"]));
    let tones = colours_together(&coloured.iter().map(|queue| queue.as_str()).collect::<Vec<_>>());
    let rows = groups.iter().map(|group| value_row(data, group, &coloured, &tones, scale, filter));
    let keys = coloured.iter().zip(&tones).map(|(queue, tone)| {
        swatch(tone, quiet_link(links::queue(queue, None, Some(resource)), queue.as_str()))
    });
    let legend = when(!coloured.is_empty(), || {
        block("legend", keys.chain([swatch(OTHER_QUEUES_TONE, text("others"))]))
    });
    let body =
        [table("Values", head, rows), legend, pager(page_url, data.window, data.groups.total)];
    card("By value", resource_switch(page_url, &data.resources, resource), body)
}

fn value_name(data: &LabelData, group: &LabelGroup, filter: &Params) -> AnyView {
    let key = &data.groups.key;
    if let Some(value) = &group.value {
        return value_chip(filter, key, value);
    }
    let href = links::narrow_to_label(filter, key, None).url("/nodes");
    styled_link("quiet muted", href, text("not set"))
}

fn value_row(
    data: &LabelData,
    group: &LabelGroup,
    coloured: &[&QueuePath],
    tones: &[String],
    scale: Amount,
    filter: &Params,
) -> AnyView {
    let resource = &data.resource;
    let gauge = UsageBar::of(resource, &group.used, &group.capacity);
    let these = links::narrow_to_label(filter, &data.groups.key, group.value.as_deref());
    let queues = group.queues.as_deref().unwrap_or_default();

    let used_by = |queue: &QueuePath| {
        let usage = queues.iter().find(|usage| usage.queue == *queue);
        usage.map_or(0, |usage| usage.used.get(resource))
    };
    let mut fill: Vec<BarSegment> =
        coloured.iter().zip(tones).map(|(queue, tone)| (tone.as_str(), used_by(queue))).collect();
    let rest = gauge.used.saturating_sub(fill.iter().map(|&(_, amount)| amount).sum());
    fill.push((OTHER_QUEUES_TONE, rest));
    let named = queues.iter().take(MAX_NAMED_QUEUES).map(|usage| {
        let used = format::amount(resource, usage.used.get(resource));
        let words = format!("{} {}", usage.queue.name(), used);
        quiet_link(these.with("queue", &usage.queue).url("/nodes"), words)
    });
    let by_queue = match &group.queues {
        None => Some(text("split by queue unknown")),
        Some(queues) => (queues.len() > MAX_NAMED_QUEUES).then(|| {
            let scope = these.only(&["selector", "partition"]).with("resource", resource);
            link(scope.url("/queues"), "all queues")
        }),
    };

    let sorted = |key: &str| {
        these.with("state", "ready").with("sort", format!("-{key}:{resource}")).url("/nodes")
    };
    let share = (gauge.capacity > 0)
        .then(|| format!("{} of capacity", format::percent(gauge.used, gauge.capacity)));
    let unready = Some(group.not_ready.capacity.get(resource)).filter(|&amount| amount > 0);
    let queue_list = span("note list", all(named.chain(by_queue)));
    let capacity =
        linked_amount(resource, gauge.capacity, these.with("state", "ready").url("/nodes"));
    let unready = unready.map(|amount| format!("+{} unready", format::amount(resource, amount)));
    let held = [(&group.reserved, "reserved"), (&group.maybe_reserved, "of it may be reserved")];
    let held = held.into_iter().map(|(amounts, words)| {
        let amount = amounts.get(resource);
        (amount > 0).then(|| format!("{} {words}", format::amount(resource, amount)))
    });
    let cells = vec![
        node_count_cell(group.nodes, &group.not_ready, &these),
        cell("wide", all([split_bar(&gauge, scale, &fill), queue_list])),
        figure(linked_amount(resource, gauge.used, sorted("used")), share),
        figure(capacity, unready),
        figure(linked_amount(resource, group.free.get(resource), sorted("free")), held.flatten()),
    ];
    row("", value_name(data, group, filter), cells)
}
