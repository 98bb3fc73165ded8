//! The card with a queue's totals and settings across all partitions.

use allot_model::owner::Figure;

use super::QueueData;
use crate::prelude::*;

pub fn cluster_wide_card(data: &QueueData) -> AnyView {
    let QueueDetail { row, cluster, settings, .. } = &data.detail;
    let path = &row.path;
    let totals = when(row.partition.is_some(), || {
        let table_row = |resource: &ResourceName| {
            let used = match cluster.amount(Figure::Used, resource) {
                Some(used) => linked_amount(resource, used, links::running_apps(path, None)),
                None => muted(Figure::UNKNOWN),
            };
            let href = links::queue(path, None, Some(resource));
            let cells = vec![
                figure(used, None),
                figure(text(cluster.max_text(resource)), cluster.max_source(resource)),
                figure(quiet_link(href, cluster.amount_text(Figure::Headroom, resource)), None),
            ];
            crate::components::layout::row("", text(format::resource_title(resource)), cells)
        };
        let head = columns(&["Resource"], &["Used", "Max", "Headroom"]);
        let resources = main_resources(&cluster.capacity);
        table("Figures across the cluster", head, resources.iter().map(table_row))
    });

    let partitions = |names: &[PartitionName]| {
        let partition_link = |name| link(links::queue(path, Some(name), None), name.as_str());
        span("list", all(names.iter().map(partition_link)))
    };
    let waiting = param("queue", path).with("state", "waiting").url("/apps");
    let yes_or_no = |yes: bool| text(if yes { "yes" } else { "no" });
    let running = links::running_apps(path, None);
    let max = settings.max_applications.map(|max| number(max.into()));
    let default = match settings.default_partitions.as_slice() {
        [] => muted("by each task's selector"),
        names => partitions(names),
    };
    let mut list = vec![
        ("Running applications", linked_count(settings.running_applications, running)),
        ("Max applications", max.unwrap_or_else(|| muted(format::NOT_APPLICABLE))),
        ("Waiting applications", linked_count(settings.waiting_applications, waiting)),
        ("Access", settings.access.as_deref().map_or_else(|| text("all partitions"), partitions)),
        ("Default partition", default),
        ("Preemptible", yes_or_no(settings.preemptible)),
    ];
    if let Some(most) = settings.max_applications_per_user {
        list.insert(2, ("Max applications of one user", text(integer(most))));
    }
    list.extend(data.admitted.as_ref().map(|who| ("May submit", text(who))));
    list.extend(settings.automatic.then(|| ("Origin", text("made automatically"))));
    let quota = "Its max is a resource quota, which counts waiting pods as well as running ones.";
    let notes = settings.counts_pending.then(|| block("pad muted", [text(quota)]));
    card("On all partitions", nothing(), [totals, facts(list), all(notes)])
}
