//! The cards with a queue's totals and settings across all partitions.

use allot_model::owner::{Figure, SchedulerKind};

use super::QueueData;
use crate::prelude::*;

const PARTITIONS_LISTED: usize = 12;

/// On which partitions the queue uses the page's resource, unless that is only the page's own.
pub fn partition_card(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let (queue, resource) = (&data.detail.row, &data.resource);
    let mut places: Vec<_> = data.partitions.iter().collect();
    places.retain(|place| place.used.get(resource) > 0);
    let is_elsewhere =
        places.iter().any(|place| Some(&place.partition) != queue.partition.as_ref());
    if !is_elsewhere || data.partitions.len() < 2 || data.detail.cluster.lacks(Figure::Used) {
        return nothing();
    }
    let sort = TableSort::new(page_url, "partitionSort", "-used").paged_by("partitions");
    sort.apply(&mut places, |place, key| match key {
        "name" => place.partition.as_str().into(),
        _ => place.used.get(resource).into(),
    });
    let offset = page_url.params.read("partitions").ok().flatten().unwrap_or(0);
    let window = Paging { offset, limit: PARTITIONS_LISTED };
    let rows = window.cut(&places).map(|place| {
        let href = links::queue(&queue.path, Some(&place.partition), Some(resource));
        let name = styled_link("", href, middle_ellipsis_to(place.partition.as_str(), 28));
        let is_current = Some(&place.partition) == queue.partition.as_ref();
        let used = text(format::amount(resource, place.used.get(resource)));
        row(if is_current { "marked" } else { "" }, name, vec![figure(used, None)])
    });
    let head = vec![
        sort.column("", nouns().partition.title(), "name"),
        sort.column("num", "Used", "used"),
    ];
    let more = pager_by("partitions", page_url, window, places.len() as u64);
    let title = format!("Where it uses {}", noun_among(resource, &data.resources));
    card(title, nothing(), [table("Usage by partition", head, rows), more])
}

pub fn cluster_wide_card(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let detail = &data.detail;
    let totals = when(detail.row.partition.is_some(), || totals(data, page_url));
    let quota = "Its quota counts waiting pods as well as running ones.";
    let notes = detail.settings.counts_pending.then(|| block("pad muted", [text(quota)]));
    card("Across the cluster", nothing(), [totals, facts(settings(data)), all(notes)])
}

fn totals(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let cluster = &data.detail.cluster;
    let mut resources = cluster.capacity.present();
    resources.retain(|name| name.prominence() <= 2 || *name == data.resource);
    let sort = TableSort::new(page_url, "totalSort", "");
    sort.apply(&mut resources, |name, key| match key {
        "name" => resource_title_among(name, &data.resources).into(),
        _ => queue_sort_value(cluster, name, key),
    });
    let table_row = |resource: &ResourceName| {
        let cells = vec![
            figure(text(cluster.amount_text(Figure::Used, resource)), None),
            figure(text(cluster.max_text(resource)), cluster.max_source(resource)),
            figure(text(cluster.amount_text(Figure::Headroom, resource)), None),
        ];
        let href = links::queue(&cluster.path, None, Some(resource));
        row("", link(href, resource_title_among(resource, &data.resources)), cells)
    };
    let head = vec![
        sort.column("", "Resource", "name"),
        sort.column("num", "Used", "used"),
        sort.column("num", nouns().max.title(), "max"),
        sort.column("num", "Headroom", "headroom"),
    ];
    table("Figures across the cluster", head, resources.iter().map(table_row))
}

fn settings(data: &QueueData) -> Vec<(String, AnyView)> {
    let QueueDetail { row, settings, owner, .. } = &data.detail;
    let (path, nouns) = (&row.path, nouns());
    let apps = nouns.app.many;
    let waiting = param("queue", path).with("state", "waiting").url("/apps");
    let running = links::running_apps(path, None);
    let mut list = vec![
        (format!("Running {apps}"), linked_count(settings.running_applications, running)),
        (format!("Waiting {apps}"), linked_count(settings.waiting_applications, waiting)),
    ];
    // A namespace has none of the settings below.
    if *owner == SchedulerKind::Kubernetes {
        return list;
    }
    let max = settings.max_applications.map(|max| number(max.into()));
    list.push((format!("Max {apps}"), max.unwrap_or_else(|| muted(format::NOT_APPLICABLE))));
    if let Some(most) = settings.max_applications_per_user {
        list.push((format!("Max {apps} of one user"), text(integer(most))));
    }
    // Nor does a YuniKorn queue know of node pools.
    if *owner != SchedulerKind::YuniKorn {
        let partitions = |names: &[PartitionName]| {
            let partition_link = |name| link(links::queue(path, Some(name), None), name.as_str());
            span("list", all(names.iter().map(partition_link)))
        };
        let everywhere = || text(format!("all {}", nouns.partition.many));
        let default = match settings.default_partitions.as_slice() {
            [] => muted(format!("by each {}'s selector", nouns.task)),
            names => partitions(names),
        };
        list.push((
            "Access".into(),
            settings.access.as_deref().map_or_else(everywhere, partitions),
        ));
        list.push((format!("Default {}", nouns.partition), default));
    }
    list.push(("Preemptible".into(), text(if settings.preemptible { "yes" } else { "no" })));
    list.extend(data.admitted.as_ref().map(|who| ("May submit".into(), text(who))));
    list.extend(settings.automatic.then(|| ("Origin".into(), text("made automatically"))));
    list
}
