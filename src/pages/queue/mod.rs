//! One queue on one partition, beside its totals and settings across all partitions.

#[cfg(feature = "ssr")]
mod admission;
mod cluster_wide;
mod limits;
mod owner;
mod scheduling;

use allot_model::owner::QueueState;

use crate::components::app_table::app_table;
use crate::components::work_form::submit_button;
use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct QueueData {
    detail: QueueDetail,
    resource: ResourceName,
    /// The first few partitions that the queue may use or has work on.
    partitions: Vec<PartitionName>,
    /// The ancestor whose max limits the queue's headroom (or else its parent), with that
    /// ancestor's children.
    sharers: Option<(QueuePath, QueueList)>,
    children: QueueList,
    /// How many nodes run the queue's work; `None` if the source does not say.
    nodes: Option<u64>,
    apps: AppList,
    timeline: EventPage,
    takes_work: bool,
    /// Who may submit to the queue, in words. `None` unless Allot is the scheduler.
    admitted: Option<String>,
    /// Whether an admin has closed the queue or an ancestor, as opposed to a max of 0.
    is_closed_by_admin: bool,
    admin: Option<ServerHtml>,
    admission: Option<ServerHtml>,
    history: Option<ServerHtml>,
}

#[server(prefix = "/fn", endpoint = "queue", input = GetUrl)]
async fn read_queue(url: String) -> ServerFnResult<QueueData> {
    use crate::pages::admin::server::controls;

    const LISTED: Paging = Paging::first(12);
    let mut answer = crate::ssr::query_cluster(&url, |request| {
        let cluster = request.cluster;
        let unknown = |_| QueryError::unknown("queue", &request.name);
        let path = QueuePath::lenient(&request.name).map_err(unknown)?;
        let partition: Option<PartitionName> = request.params.read("partition")?;
        let detail = query::queue(cluster, &path, partition.as_ref())?;
        let resource = request.resource(&query::partition(cluster, partition.as_ref())?)?;

        let subtree = QueueFilter { queue: Some(path.clone()), ..QueueFilter::default() };
        let own = query::queues(cluster, &subtree, LISTED)?;
        let own = own.items.into_iter().filter(|row| row.path == path);
        let partitions = own.filter_map(|row| row.partition).collect();
        let children = |parent: &QueuePath| {
            query::queue_children(cluster, parent, partition.as_ref(), &resource, LISTED)
        };
        let binding = detail.row.headroom_from.get(&resource).cloned().flatten();
        let shared = binding.filter(|binding| *binding != path).or_else(|| path.parent());
        let sharers =
            shared.map(|parent| children(&parent).map(|list| (parent, list))).transpose()?;
        let queue = Some(path.clone());
        let apps =
            AppFilter { queue: queue.clone(), partition: partition.clone(), ..Default::default() };
        let nodes = NodeFilter { queue, partition: partition.clone(), ..Default::default() };

        let closer =
            detail.row.closed_by.as_ref().map(|closer| query::queue(cluster, closer, None));
        Ok(QueueData {
            admitted: detail.standing.as_ref().map(|_| controls::describe_acl(cluster, &path)),
            is_closed_by_admin: closer.transpose()?.is_some_and(|closer| closer.settings.closed),
            admin: controls::queue_tools(request.page_url, &detail),
            admission: admission::admission_cards(request.page_url, &detail),
            nodes: crate::ssr::count_nodes(cluster, &nodes).ok(),
            children: children(&path)?,
            apps: query::apps(cluster, &apps, LISTED)?,
            timeline: request.timeline()?,
            takes_work: request.takes_work(),
            detail,
            partitions,
            sharers,
            resource,
            history: None,
        })
    })?;
    if let Ok(data) = &mut answer {
        let row = &data.detail.row;
        let subject = links::partition_params(row.partition.as_ref()).with("queue", &row.path);
        data.history = history_card(&url, subject, &data.resource).await;
    }
    Ok(answer)
}

#[component]
pub fn QueuePage() -> impl IntoView {
    titled_by_name(live_page(read_queue, |data| data.render(body)))
}

fn body(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let row = &data.detail.row;
    let resource_tabs = resource_switch(page_url, &resources(row), &data.resource);
    let switches = block("page-head", [partition_switch(data, page_url), resource_tabs]);
    let children = when(!row.leaf, || {
        let title = "Its children".into();
        related_queues_card(title, "Children", &row.path, &data.children, data, page_url)
    });
    let sharers = data.sharers.as_ref().map_or_else(nothing, |(parent, list)| {
        let title = format!("The queues that share {parent}");
        related_queues_card(title, "Siblings", parent, list, data, page_url)
    });
    let main = stack([
        figures(data),
        optional_html(&data.admission),
        optional_html(&data.history),
        scheduling::scheduling_card(&data.detail),
        children,
        sharers,
        reservation_card(&data.detail.reservations, false),
        owner::user_card(&data.detail),
        owner::owner_cards(&data.detail),
    ]);
    let side = stack([limits::limit_card(data), cluster_wide::cluster_wide_card(data)]);
    let content = stack([
        switches,
        limits::headroom_summary(data),
        warnings(&data.detail),
        block("with-side", [main, side]),
        apps(data),
        timeline_card(&data.timeline, &links::event_filter(page_url)),
    ]);
    all([title(data, page_url), content])
}

/// Warnings about the queue's state and settings, without which its figures would mislead.
fn warnings(detail: &QueueDetail) -> AnyView {
    let state = match detail.row.state {
        QueueState::Open => None,
        QueueState::Draining => {
            Some("It is draining: it takes no new applications, and goes once its work has ended.")
        }
        QueueState::Stopped => {
            Some("It is stopped: it takes no new applications. Those that it has go on.")
        }
    };
    let notes = detail.settings.notes.iter().map(String::as_str);
    all(state.into_iter().chain(notes).map(|words| notice("warn", words)))
}

/// The URL of another queue, with this page's partition and resource.
fn related_queue_url(path: &QueuePath, page_url: &PageUrl) -> String {
    page_url.params.only(&["partition", "resource"]).url(&links::queue(path, None, None))
}

fn title(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let row = &data.detail.row;
    let ancestors: Vec<_> = std::iter::successors(row.path.parent(), QueuePath::parent).collect();
    let tree = link(page_url.params.only(&["partition", "resource"]).url("/queues"), "Queues");
    let ancestor = |path: &QueuePath| link(related_queue_url(path, page_url), path.name());
    let trail = [tree].into_iter().chain(ancestors.iter().rev().map(ancestor));
    let name = format!("{}{}", row.path.name(), row.partition_suffix());
    let tools = optional_html(&data.admin);
    subject_heading(trail.collect(), name, all([queue_badges(row), tools]))
}

fn partition_switch(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let current = data.detail.row.partition.as_ref();
    let choice = |partition: Option<&PartitionName>| {
        let title = partition.map_or("All partitions", PartitionName::as_str);
        let href = links::partition_params(partition).url(&page_url.path);
        switch_link(href, partition == current, title)
    };
    let listed =
        data.partitions.iter().chain(current.filter(|current| !data.partitions.contains(current)));
    switch("Partition", [None].into_iter().chain(listed.map(Some)).map(choice).collect())
}

/// The resources that the queue's partition has, or that the queue uses, waits for or has a max on
/// there.
fn resources(row: &QueueRow) -> Vec<ResourceName> {
    let has_max = |name| row.forbidden.contains(name) || row.gauge(name).max != Limit::AtMost(0);
    let limited = row.resolved_from.keys().filter(|&name| row.closed_by.is_none() && has_max(name));
    let shared_out = row.shares.iter().flat_map(|shares| &shares.resources);
    let mut relevant: Resources = limited.chain(shared_out).map(|name| (name.clone(), 1)).collect();
    for amounts in [&row.capacity, &row.used_not_ready, &row.pending] {
        relevant.add(amounts);
    }
    relevant.present()
}

fn figures(data: &QueueData) -> AnyView {
    let queue = &data.detail.row;
    let partition = queue.partition.as_ref();
    let title = partition.map_or("Across the cluster".into(), |name| format!("On {name}"));
    let resources = resources(queue);
    if resources.is_empty() {
        let body = [empty("No ready node, no work and no limit here", nothing())];
        return card(title, nothing(), body);
    }
    let table_row = |resource: &ResourceName| {
        row("", text(format::resource_title(resource)), queue_cells(queue, resource, false))
    };
    let head = queue_columns("Resource", scope_scale(partition));
    let rows = table("Figures by resource", head, resources.iter().map(table_row));
    let gauges: Vec<_> = resources.iter().map(|resource| queue.gauge(resource)).collect();
    let href = links::partition_params(partition).with("queue", &queue.path).url("/nodes");
    let nodes = when(data.nodes > Some(0), || link(href, "Nodes it runs on"));
    card(title, nodes, [rows, block("card-foot", [legend(&gauges)])])
}

fn related_queues_card(
    title: String,
    label: &'static str,
    parent: &QueuePath,
    list: &QueueList,
    data: &QueueData,
    page_url: &PageUrl,
) -> AnyView {
    let (own, resource) = (&data.detail.row, &data.resource);
    let table_row = |queue: &QueueRow| {
        let is_own = queue.path.contains(&own.path);
        let (name, marker) = match queue.path == own.path {
            true => (text(queue.path.name()), "this queue"),
            false => {
                (link(related_queue_url(&queue.path, page_url), queue.path.name()), "above it")
            }
        };
        let marker = when(is_own, || badge("plain", marker));
        let name = all([name, marker, when(!is_own, || queue_badges(queue))]);
        row(if is_own { "marked" } else { "" }, name, queue_cells(queue, resource, false))
    };
    let scale = format!("Share of {}", format::named_amount(resource, own.capacity.get(resource)));
    let all_of_them = when(list.total > list.items.len() as u64, || {
        let subtree = page_url.params.only(&["partition", "resource"]).with("queue", parent);
        link(subtree.url("/queues"), format!("All {}", list.total))
    });
    let rows = table(label, queue_columns("Queue", scale), list.items.iter().map(table_row));
    when(list.total > 0, || card(title, all_of_them, [rows]))
}

fn apps(data: &QueueData) -> AnyView {
    let row = &data.detail.row;
    let is_open = data.takes_work && row.leaf && row.access && row.state == QueueState::Open;
    let submit = when(is_open, || {
        submit_button(&links::partition_params(row.partition.as_ref()).with("queue", &row.path))
    });
    if data.apps.total == 0 {
        let body =
            [empty(format!("No application runs or waits{}", row.partition_suffix()), nothing())];
        return card("Applications", submit, body);
    }
    let href = links::all_apps(&row.path, row.partition.as_ref());
    let all_of_them = link(href, format!("All {}", format::count(data.apps.total, "application")));
    card("Applications", all([all_of_them, submit]), [app_table(&data.apps.items)])
}
