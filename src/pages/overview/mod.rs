//! The overview: what needs attention and why work waits, then each partition's size, use and waiting demand.

#[cfg(feature = "ssr")]
mod bottlenecks;

use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct OverviewData {
    overview: Overview,
    bottlenecks: Option<ServerHtml>,
    partitions: PartitionList,
    window: Paging,
    notes: Vec<String>,
}

#[server(prefix = "/fn", endpoint = "overview", input = GetUrl)]
async fn read_overview(url: String) -> ServerFnResult<OverviewData> {
    crate::ssr::query_cluster_async(&url, |request| {
        let window = request.window()?;
        let concerns = if request.params.get("attention") == Some("all") { 200 } else { 6 };
        let overview = query::overview(request.cluster, concerns);
        let partitions = query::partitions(request.cluster, window);
        let notes = request.snapshot.source.notes.clone();
        let (snapshot, page_url) = (request.snapshot.clone(), request.page_url.clone());
        Ok(async move {
            let bottlenecks = bottlenecks::render(snapshot, &page_url).await;
            OverviewData { overview, bottlenecks, partitions, window, notes }
        })
    })
    .await
}

#[component]
pub fn OverviewPage() -> impl IntoView {
    live_page(read_overview, |data| all([heading("Overview"), data.render(body)]))
}

fn body(data: &OverviewData, page_url: &PageUrl) -> AnyView {
    let resources = main_resources(&data.partitions.cluster.capacity);
    stack([
        tiles(data, &resources),
        notes(&data.notes),
        attention(&data.overview, page_url),
        optional_html(&data.bottlenecks),
        partitions(data, &resources, page_url),
    ])
}

fn tiles(data: &OverviewData, resources: &[ResourceName]) -> AnyView {
    let (cluster, apps) = (&data.partitions.cluster, data.overview.apps);
    let ready = note(format!("{} ready", integer(cluster.nodes - cluster.not_ready.nodes())));
    let body = [ready, not_ready_links(&cluster.not_ready, &Params::default())];
    let nodes = tile("Nodes".into(), linked_count(cluster.nodes, "/nodes".into()), body);
    let resource = |resource: &ResourceName| {
        let fullest = param("state", "ready").with("sort", format!("-used:{resource}"));
        resource_tile(&cluster.gauge(resource), cluster.free.get(resource), fullest.url("/nodes"))
    };
    let in_part = match apps.partly_running {
        0 => String::new(),
        partly => format!(", {} in part", integer(partly)),
    };
    let waiting =
        link(apps_in(AppState::Waiting), format!("{} waiting{in_part}", integer(apps.waiting)));
    let queues = link("/queues".into(), format::count(data.overview.leaf_queues, "leaf queue"));
    let running = all([linked_count(apps.running, apps_in(AppState::Running)), muted(" running")]);
    let apps = tile("Applications".into(), running, [span("note", waiting), span("note", queues)]);
    block("tiles", [nodes].into_iter().chain(resources.iter().map(resource)).chain([apps]))
}

fn apps_in(state: AppState) -> String {
    param("state", state.as_str()).url("/apps")
}

fn attention(overview: &Overview, page_url: &PageUrl) -> AnyView {
    if overview.attention.is_empty() {
        let calm = "Nothing. Every node is ready, and no waiting work asks for more than a max or a partition has left.";
        return card("Needs attention", nothing(), [block("pad", [muted(calm)])]);
    }
    let has_more = overview.total > overview.attention.len() as u64;
    let toggle = match (page_url.params.get("attention"), has_more) {
        (Some(_), _) => toggle_link(page_url.with("attention", ""), "Show fewer"),
        (None, true) => {
            toggle_link(page_url.with("attention", "all"), format!("Show all {}", overview.total))
        }
        (None, false) => nothing(),
    };
    let list =
        view! { <ul class="concerns">{overview.attention.iter().map(concern).collect_view()}</ul> };
    card("Needs attention", toggle, [list.into_any()])
}

fn concern(concern: &Alert) -> AnyView {
    let href = match &concern.subject {
        AlertSubject::Nodes(state) => param("state", state.as_str()).url("/nodes"),
        AlertSubject::Apps(state) => apps_in(*state),
        AlertSubject::Queue { path, partition, resource } => {
            links::queue(path, partition.as_ref(), resource.as_ref())
        }
        AlertSubject::Partition { name, resource } => links::queues(Some(name), resource.as_ref()),
    };
    let severity = match concern.severity {
        Severity::Critical => badge("bad", "Critical"),
        Severity::Warning => badge("warn", "Warning"),
        Severity::Note => badge("plain", "Note"),
    };
    view! { <li>{severity} {link(href, &concern.title)} {muted(&concern.detail)}</li> }.into_any()
}

fn partitions(data: &OverviewData, resources: &[ResourceName], page_url: &PageUrl) -> AnyView {
    let list = &data.partitions;
    if list.cluster.nodes == 0 && list.cluster.capacity.is_zero() {
        return card("Partitions", nothing(), [no_nodes()]);
    }
    let mut head = columns(&["Partition"], &["Nodes"]);
    for resource in resources {
        head.push(column("meter", format!("{} requested", format::resource_title(resource))));
    }
    head.push(column("num", "Waiting"));
    let shown = list.items.iter().filter(|partition| !super::queues::is_unused_default(partition));
    let rows = shown.map(|partition| partition_row(partition, resources));
    let rows = table("Partition list", head, rows);
    let advice =
        when(list.total == 1, || muted("Start Allot with --partition-by KEY to split by a label"));
    card("Partitions", advice, [rows, pager(page_url, data.window, list.total)])
}

fn partition_row(partition: &PartitionRow, resources: &[ResourceName]) -> AnyView {
    let name = partition.name.as_ref();
    let scope = links::partition_params(name);
    let selector = partition.selector.as_ref();
    let title = all([
        link(links::queues(name, None), name.map_or("", |name| name.as_str())),
        when(partition.shared, || badge("plain", "shared")),
        selector.map_or_else(nothing, |selector| span("note", selector_chip(selector))),
    ]);
    let nodes = node_count_cell(partition.nodes, &partition.not_ready, &scope);
    let tasks = format::count(partition.pending_tasks, "task");
    let waiting =
        linked(partition.pending_tasks == 0, tasks, links::pending_apps(&QueuePath::root(), name));
    let demand = (!partition.pending.is_zero()).then(|| brief_resources(&partition.pending));
    let waiting = figure(waiting, demand);
    let meters = resources.iter().map(|resource| cell("meter", meter(&partition.gauge(resource))));
    row("", title, [nodes].into_iter().chain(meters).chain([waiting]).collect())
}

fn notes(notes: &[String]) -> AnyView {
    when(!notes.is_empty(), || {
        let items = notes.iter().map(|note| view! { <li>{note.clone()}</li> }).collect_view();
        view! { <ul id="notes" class="callout info notes" aria-label="About this input">{items}</ul> }.into_any()
    })
}
