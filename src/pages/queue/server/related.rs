//! A queue's children, and the queues with which it shares a limit.

use allot_model::query::{QueueOrder, QueueSortKey};

use super::{QueueData, cut_note, related_queue_url};
use crate::prelude::*;
use crate::ssr::request::PageRequest;

const LISTED: Paging = Paging::first(12);
/// How many of the partitions on which a queue holds a shared max are named.
const MAX_PLACES: usize = 3;

/// The first children of one queue, at one scope.
pub struct RelatedQueues {
    parent: QueuePath,
    partition: Option<PartitionName>,
    list: QueueList,
    /// The parameter that sorts them.
    sort: &'static str,
    /// For each of `list`, the partitions on which it uses the resource, the greatest use first.
    /// Empty unless the scope is wider than the page's.
    places: Vec<Vec<PartitionName>>,
}

fn read(
    request: &PageRequest<'_>,
    parent: QueuePath,
    partition: Option<PartitionName>,
    resource: &ResourceName,
    sort: &'static str,
) -> Result<RelatedQueues, QueryError> {
    let by_use = QueueOrder { key: QueueSortKey::Used, resource: None, descending: true };
    let order = request.params.read(sort)?.unwrap_or(by_use);
    let list = query::queue_children(
        request.cluster,
        &parent,
        partition.as_ref(),
        (resource, &order),
        LISTED,
    )?;
    Ok(RelatedQueues { parent, partition, list, sort, places: Vec::new() })
}

pub fn children(
    request: &PageRequest<'_>,
    row: &QueueRow,
    resource: &ResourceName,
) -> Result<RelatedQueues, QueryError> {
    read(request, row.path.clone(), row.partition.clone(), resource, "childSort")
}

/// The children of the ancestor whose max binds the queue, at the scope of that max; or else its
/// siblings. A top-level queue that its own limit binds shares nothing, and gets `None`.
pub fn sharers(
    request: &PageRequest<'_>,
    QueueDetail { row, .. }: &QueueDetail,
    resource: &ResourceName,
) -> Result<Option<RelatedQueues>, QueryError> {
    let binding = row.headroom_from.get(resource).cloned().flatten();
    if binding.as_ref() == Some(&row.path) && row.path.depth() == 1 {
        return Ok(None);
    }
    let ancestor = binding.filter(|binding| *binding != row.path);
    let is_wider = ancestor.is_some()
        && row.partition.is_some()
        && row.headroom_bound.get(resource) == Some(&HeadroomBound::ClusterMax);
    let Some(parent) = ancestor.or_else(|| row.path.parent()) else { return Ok(None) };
    let partition = if is_wider { None } else { row.partition.clone() };
    let mut sharers = read(request, parent, partition, resource, "siblingSort")?;
    if is_wider {
        for queue in &sharers.list.items {
            let mut places = query::queue_partitions(request.cluster, &queue.path)?;
            places.retain(|place| place.used.get(resource) > 0);
            places.sort_by_key(|place| std::cmp::Reverse(place.used.get(resource)));
            sharers.places.push(places.into_iter().map(|place| place.partition).collect());
        }
    }
    Ok(Some(sharers))
}

pub fn children_card(data: &QueueData, page_url: &PageUrl) -> AnyView {
    related_card("Its children".into(), "Children", &data.children, data, page_url)
}

pub fn sharers_card(data: &QueueData, sharers: &RelatedQueues, page_url: &PageUrl) -> AnyView {
    let (nouns, parent) = (nouns(), &sharers.parent);
    let title = match &sharers.partition {
        None if data.detail.row.partition.is_some() => {
            format!("Who holds the {} of {parent}, on all {}", nouns.max, nouns.partition.many)
        }
        Some(partition) if parent.depth() == 0 => {
            format!("The {} that share {partition}", nouns.queue.many)
        }
        None if parent.depth() == 0 => format!("The {} that share the cluster", nouns.queue.many),
        _ => format!("The {} that share {parent}", nouns.queue.many),
    };
    related_card(title, "Siblings", sharers, data, page_url)
}

fn related_card(
    title: String,
    label: &'static str,
    related: &RelatedQueues,
    data: &QueueData,
    page_url: &PageUrl,
) -> AnyView {
    let (own, resource, list) = (&data.detail.row, &data.resource, &related.list);
    let Some(first) = list.items.first() else { return nothing() };
    let rows: Vec<_> = list.items.iter().map(|queue| (queue, resource)).collect();
    let mut columns = QueueColumns::of(&rows).as_asked(page_url);
    columns.knows_nodes = data.nodes.is_some();
    let table_row = |(place, queue): (usize, &QueueRow)| {
        let is_own = queue.path.contains(&own.path);
        let name = middle_ellipsis_to(queue.path.name(), 28);
        let (name, marker) = match related.partition == own.partition {
            true if queue.path == own.path => (name, "this one"),
            true => (styled_link("", related_queue_url(&queue.path, page_url), name), "above it"),
            false => (
                styled_link("", links::queue(&queue.path, None, Some(resource)), name),
                if queue.path == own.path { "this one" } else { "above it" },
            ),
        };
        let badges = if is_own { badge("plain", marker) } else { queue_badges(queue) };
        let places = related.places.get(place).map(|names| places(&queue.path, names, resource));
        let name = all([queue_dot(&queue.path), name, badges, all(places)]);
        row(if is_own { "marked" } else { "" }, name, columns.cells(queue, resource))
    };
    let capacity = amount_among(resource, first.capacity.get(resource), &data.resources);
    let sort = TableSort::new(page_url, related.sort, "-used");
    let head = columns.head(nouns().queue.title(), format!("Share of {capacity}"), Some(&sort));
    let rows = table(label, head, list.items.iter().enumerate().map(table_row));
    let subtree = links::partition_params(related.partition.as_ref()).with("resource", resource);
    let subtree = subtree.with("queue", &related.parent).with("show", "all");
    let rest = cut_note(list.items.len(), list.total, subtree.url("/queues"));
    let noun = block("about", [muted(resource_title_among(resource, &data.resources))]);
    card(title, all([noun, rest]), [block("queue-table", [rows])])
}

/// Names the partitions on which `queue` uses `resource`. Its own page has them all.
fn places(queue: &QueuePath, names: &[PartitionName], resource: &ResourceName) -> AnyView {
    let place = |name: &PartitionName| {
        link(links::queue(queue, Some(name), Some(resource)), format!("on {name}"))
    };
    let rest = names.len().saturating_sub(MAX_PLACES);
    let rest = (rest > 0)
        .then(|| link(links::queue(queue, None, Some(resource)), format!("and {rest} more")));
    when(!names.is_empty(), || {
        span("note list", all(names.iter().take(MAX_PLACES).map(place).chain(rest)))
    })
}
