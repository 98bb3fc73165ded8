//! Renders a queue's page: first its waiting work and its limits, then what explains them.

mod admission;
mod cluster_wide;
mod figures;
mod limits;
mod owner;
mod related;
mod scheduling;
mod work;

use allot_core::query::QueueOnPartition;
use allot_model::owner::{QueueState, UserUsage};

use crate::pages::admin::server::controls;
use crate::prelude::*;
use crate::ssr::request::PageRequest;

/// With more partitions than this, only those where the queue has work get a tab.
const MAX_PARTITION_TABS: usize = 6;

struct QueueData {
    detail: QueueDetail,
    resource: ResourceName,
    /// Every resource that the cluster has.
    resources: Vec<ResourceName>,
    /// The partitions that the queue may use or has work on.
    partitions: Vec<QueueOnPartition>,
    /// Whether the cluster has more than one partition.
    is_divided: bool,
    children: related::RelatedQueues,
    /// The children of the ancestor whose max limits the queue's headroom, or else its siblings.
    sharers: Option<related::RelatedQueues>,
    /// How many nodes run the queue's work; `None` if the source does not say.
    nodes: Option<u64>,
    users: Vec<UserUsage>,
    timeline: EventPage,
    takes_work: bool,
    /// Who may submit to the queue, in words. `None` unless Allot is the scheduler.
    admitted: Option<String>,
    /// Whether an admin has closed the queue or an ancestor, as opposed to a max of 0.
    is_closed_by_admin: bool,
    admin: Option<ServerHtml>,
}

pub async fn page(url: &str) -> ServerFnResult<ServerHtml> {
    let answer = crate::ssr::query_cluster(url, |request| {
        let data = read(&request)?;
        let apps = work::AppQueries::new(&request, &data.detail.row)?;
        Ok((data, apps))
    })?;
    let (data, apps) = match answer {
        Ok(answer) => answer,
        Err(error) => return Ok(Err(error)),
    };
    let apps = match apps.run().await {
        Ok(apps) => apps,
        Err(error) => return Ok(Err(PageError::Refused(error))),
    };
    let row = &data.detail.row;
    let subject = links::partition_params(row.partition.as_ref()).with("queue", &row.path);
    let history = history_card(url, subject, &data.resource).await;
    let page_url = PageUrl::parse(url);
    Ok(Ok(ServerHtml::render(&page_url, || body(&data, &apps, &history, &page_url))))
}

fn read(request: &PageRequest<'_>) -> Result<QueueData, QueryError> {
    let cluster = request.cluster;
    let unknown = |_| QueryError::unknown("queue", &request.name);
    let path = QueuePath::lenient(&request.name).map_err(unknown)?;
    let partition: Option<PartitionName> = request.params.read("partition")?;
    let detail = query::queue(cluster, &path, partition.as_ref())?;
    let scope = query::partition(cluster, partition.as_ref())?;
    let scarce = || detail.row.scarce(query::default_resource(cluster, &scope));
    let resource = request.params.read("resource")?.unwrap_or_else(scarce);

    let queue = Some(path.clone());
    let nodes = NodeFilter { queue, partition: partition.clone(), ..Default::default() };
    let closer = detail.row.closed_by.as_ref().map(|closer| query::queue(cluster, closer, None));
    Ok(QueueData {
        resources: detail.cluster.capacity.present(),
        partitions: query::queue_partitions(cluster, &path)?,
        is_divided: query::partitions(cluster, Paging::first(0)).total > 1,
        children: related::children(request, &detail.row, &resource)?,
        sharers: related::sharers(request, &detail, &resource)?,
        nodes: crate::ssr::count_nodes(cluster, &nodes).ok(),
        users: query::queue_users(cluster, &path, partition.as_ref())?,
        timeline: request.timeline()?,
        takes_work: request.takes_work(),
        admitted: detail.standing.as_ref().map(|_| controls::describe_acl(cluster, &path)),
        is_closed_by_admin: closer.transpose()?.is_some_and(|closer| closer.settings.closed),
        admin: controls::queue_tools(request.page_url, &detail),
        detail,
        resource,
    })
}

fn body(
    data: &QueueData,
    apps: &work::QueueApps,
    history: &Option<ServerHtml>,
    page_url: &PageUrl,
) -> AnyView {
    let detail = &data.detail;
    let resources = figures::resources(&detail.row);
    let tabs = resource_tabs(page_url, &resources, Some(&data.resource), None);
    let sharers =
        || all(data.sharers.iter().map(|sharers| related::sharers_card(data, sharers, page_url)));
    // Those who hold a max that binds the queue explain its limits. Mere neighbours come later.
    let binding = detail.row.headroom_from.get(&data.resource).and_then(Option::as_ref);
    let is_bound_by_ancestor = binding.is_some_and(|queue| *queue != detail.row.path);
    let has_partitions = data.is_divided || detail.row.partition.is_some();
    let main = stack([
        admission::quota_card(&detail.cluster.quota_terms, page_url),
        optional_html(history),
        scheduling::scheduling_card(detail),
        reservation_card(&detail.reservations, Some(&detail.row), page_url),
        owner::user_card(data, page_url),
        admission::limit_range_card(&detail.limit_ranges, page_url),
        owner::owner_cards(detail),
    ]);
    let side = stack([
        limits::limit_card(data, page_url),
        cluster_wide::partition_card(data, page_url),
        cluster_wide::cluster_wide_card(data, page_url),
    ]);
    stack([
        title(data, page_url),
        block("page-head", [when(has_partitions, || partition_switch(data, page_url)), tabs]),
        limits::headroom_summary(data),
        warnings(detail),
        work::waiting_card(data, apps, page_url),
        figures::figures_card(data, page_url),
        related::children_card(data, page_url),
        when(is_bound_by_ancestor, sharers),
        work::apps_card(data, apps, page_url),
        when(!is_bound_by_ancestor, sharers),
        block("with-side", [main, side]),
        timeline_card(&data.timeline, &links::event_filter(page_url)),
    ])
}

/// Warnings about the queue's state and settings, without which its figures would mislead.
fn warnings(detail: &QueueDetail) -> AnyView {
    let apps = nouns().app.many;
    let state = match detail.row.state {
        QueueState::Open => None,
        QueueState::Draining => Some(format!(
            "It is draining: it takes no new {apps}, and goes once its work has ended."
        )),
        QueueState::Stopped => {
            Some(format!("It is stopped: it takes no new {apps}. Those that it has go on."))
        }
    };
    all(state.iter().chain(&detail.settings.notes).map(|words| notice("warn", words)))
}

/// If only `shown` of `total` rows are listed, says so, and links to all of them at `href`.
fn cut_note(shown: usize, total: u64, href: String) -> AnyView {
    when(total > shown as u64, || {
        all([muted(format!("{shown} of {}", integer(total))), link(href, "Show all")])
    })
}

/// The URL of another queue, with this page's partition and resource.
fn related_queue_url(path: &QueuePath, page_url: &PageUrl) -> String {
    page_url.params.only(&["partition", "resource"]).url(&links::queue(path, None, None))
}

fn title(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let row = &data.detail.row;
    let ancestors: Vec<_> = std::iter::successors(row.path.parent(), QueuePath::parent).collect();
    let tree = page_url.params.only(&["partition", "resource"]).url("/queues");
    let ancestor = |path: &QueuePath| link(related_queue_url(path, page_url), path.name());
    let trail = [link(tree, nouns().queue.titles())];
    let trail = trail.into_iter().chain(ancestors.iter().rev().map(ancestor));
    let name = format!("{}{}", row.path.name(), row.partition_suffix());
    let tools = optional_html(&data.admin);
    subject_heading(trail.collect(), name, all([queue_badges(row), tools]))
}

/// Tabs for the whole cluster and a few partitions, and a menu of all the others.
fn partition_switch(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let current = data.detail.row.partition.as_ref();
    let href =
        |partition: Option<&PartitionName>| links::partition_params(partition).url(&page_url.path);
    let tab =
        |name: &PartitionName| switch_link(href(Some(name)), Some(name) == current, name.as_str());
    let all_fit = data.partitions.len() <= MAX_PARTITION_TABS;
    let shown = data.partitions.iter().filter(|each| all_fit || each.has_work);
    let mut shown: Vec<_> = shown.take(MAX_PARTITION_TABS).map(|each| &each.partition).collect();
    if let Some(current) = current.filter(|current| !shown.contains(current)) {
        shown.push(current);
    }
    let others = data.partitions.iter().map(|each| &each.partition);
    let others: Vec<_> = others
        .filter(|name| !shown.contains(name))
        .map(|name| in_page_link("choice", href(Some(name)), false, text(name.as_str())))
        .collect();
    let whole =
        switch_link(href(None), current.is_none(), format!("All {}", nouns().partition.many));
    let tabs = switch("Partition", [whole].into_iter().chain(shown.into_iter().map(tab)).collect());
    let more = when(!others.is_empty(), || menu(format!("{} more", others.len()), others));
    block("tabs", [tabs, more])
}
