//! The usage bars of the partitions and queues that a change affects. The preview finds them, and
//! the confirmation shows their current state.
//!
//! They are passed between the two as parameters, so that a confirmation is a URL like any other
//! view.

use super::partitions;
use crate::prelude::*;

/// The parameter whose value is a partition's name.
const PARTITION_PARAM: &str = "resized";
/// The parameter whose value is `QUEUE RESOURCE PARTITION`. Only the partition may contain spaces.
const QUEUE_PARAM: &str = "bar";
pub const PARAMETERS: [&str; 2] = [PARTITION_PARAM, QUEUE_PARAM];

/// The most partitions, and the most queues, to keep the URL short.
const MAX_BARS: usize = 8;

/// The parameters that name the partitions whose size changes, and the queues whose limits do.
pub fn changed_by(outcome: &WhatIf) -> Params {
    let kept = outcome.queues.iter().filter_map(|change| Some((change, change.after.as_ref()?)));
    let (mut roots, queues): (Vec<_>, Vec<_>) =
        kept.partition(|(_, after)| after.path.depth() == 0);
    // Partitions that grow come first: many may lose nodes to one, which must not be cut off.
    roots.sort_by_key(|(change, after)| {
        let before = change.before.as_ref();
        let had = |name: &ResourceName| before.map_or(0, |before| before.capacity.get(name));
        after.capacity.present().iter().all(|name| after.capacity.get(name) <= had(name))
    });
    let resized = roots.into_iter().filter_map(|(change, after)| {
        let is_same =
            change.before.as_ref().is_some_and(|before| before.capacity == after.capacity);
        if is_same { None } else { Some((PARTITION_PARAM, after.partition.as_ref()?.to_string())) }
    });
    let limited = queues.into_iter().filter_map(|(change, after)| {
        let partition = after.partition.as_ref().map_or("", PartitionName::as_str);
        Some((QUEUE_PARAM, format!("{} {} {partition}", after.path, changed_resource(change)?)))
    });
    let all = resized.take(MAX_BARS).chain(limited.take(MAX_BARS));
    all.fold(Params::default(), |params, (name, value)| params.plus(name, value))
}

/// A resource whose guarantee or max changes, preferably the partition's signature resource.
fn changed_resource(QueueChange { before, after }: &QueueChange) -> Option<ResourceName> {
    let capacity = &after.as_ref()?.capacity;
    let limits = |row: &Option<QueueRow>, name: &ResourceName| {
        row.as_ref().map(|row| (row.guaranteed.get(name), row.resolved_max.get(name)))
    };
    let is_named = after.as_ref()?.partition.as_ref().is_some_and(|name| !name.is_default());
    let signature = if is_named { capacity.signature() } else { None };
    let mut resources = signature.into_iter().chain(capacity.present());
    resources.find(|name| limits(before, name) != limits(after, name))
}

/// The tables of the partitions and queues that `params` name, if the cluster still has them.
/// `page_url` is `None` in the reply to a form, which does not sort.
pub fn cards(params: &Params, cluster: &Cluster, page_url: Option<&PageUrl>) -> AnyView {
    let [partition_sort, queue_sort] = ["partitionSort", "queueSort"]
        .map(|parameter| page_url.map(|url| TableSort::new(url, parameter, "").paged_by("")));
    let partition = |name: &str| {
        let name: PartitionName = name.parse().ok()?;
        let found = query::partition(cluster, Some(&name)).ok()?;
        Some((name, found))
    };
    let mut partitions: Vec<_> =
        params.all(PARTITION_PARAM).take(MAX_BARS).filter_map(partition).collect();
    if let Some(sort) = partition_sort {
        sort.apply(&mut partitions, |(_, found), key| partitions::sort_value(found, key));
    }
    let mut queues: Vec<_> =
        params.all(QUEUE_PARAM).take(MAX_BARS).filter_map(|param| queue(param, cluster)).collect();
    if let Some(sort) = queue_sort {
        sort.apply(&mut queues, |(queue, resource), key| match key {
            "name" => queue.path.as_str().into(),
            _ => queue_sort_value(queue, resource, key),
        });
    }
    let columns =
        QueueColumns::of(&Vec::from_iter(queues.iter().map(|(queue, name)| (queue, name))));
    let gauges: Vec<_> = queues.iter().map(|(queue, name)| columns.gauge(queue, name)).collect();
    all([
        when(!partitions.is_empty(), || {
            let name =
                TableSort::column_or_plain(partition_sort, "", nouns().partition.title(), "name");
            let head = [name].into_iter().chain(partitions::figure_columns(partition_sort));
            let rows = partitions.iter().map(|(name, found)| {
                row("", partitions::title(name, found), partitions::figures(found).into())
            });
            let rows = table("Resized partitions", head.collect(), rows);
            card("Partitions now", nothing(), [rows])
        }),
        when(!queues.is_empty(), || {
            let head =
                columns.head("Queue".into(), "Share of its scope".into(), queue_sort.as_ref());
            let rows = table(
                "Queues with new limits",
                head,
                queues.iter().map(|queue| queue_row(queue, &columns)),
            );
            let every = link("/queues?view=matrix".into(), "All queues");
            card(
                "Queues now",
                every,
                [rows, block("card-foot", [scaled_legend(&gauges, columns.scale)])],
            )
        }),
    ])
}

fn queue(bar: &str, cluster: &Cluster) -> Option<(QueueRow, ResourceName)> {
    let mut parts = bar.splitn(3, ' ');
    let path: QueuePath = parts.next()?.parse().ok()?;
    let resource = parts.next()?.parse().ok()?;
    let partition: Option<PartitionName> = parts.next().and_then(|name| name.parse().ok());
    Some((query::queue(cluster, &path, partition.as_ref()).ok()?.row, resource))
}

fn queue_row((queue, resource): &(QueueRow, ResourceName), columns: &QueueColumns) -> AnyView {
    let href = links::queue(&queue.path, queue.partition.as_ref(), Some(resource));
    let scope = scope_phrase(queue.partition.as_ref());
    let about = note(format!("{} {scope}", format::resource_title(resource)));
    let name = all([link(href, queue.path.as_str()), queue_badges(queue), about]);
    row("", name, columns.cells(queue, resource))
}
