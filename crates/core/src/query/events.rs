//! Filters and pages the event log.

use allot_model::query::EventFilter;
use allot_model::report::EventList;

use crate::prelude::*;

/// The events that pass `filter`: newest first, or with `after` oldest first.
///
/// An `after` above the latest event id must date from before a restart, so every event is returned
/// and `missed` is set.
pub fn events(cluster: &Cluster, filter: &EventFilter, paging: Paging) -> QueryResult<EventList> {
    let log = &cluster.log;
    let after = filter.after.filter(|&after| after <= log.latest).unwrap_or(0);
    let meant = filter.app.as_deref().map(|name| cluster.apps_called(name)).unwrap_or_default();
    let meant = if let [found] = &meant[..] { Some(&*found.app.meta.id) } else { None };
    let mut found: Vec<_> =
        log.after(after).filter(|entry| matches_filter(entry, filter, meant)).collect();
    // The log's two ring buffers are each in order already, so a stable sort only merges them.
    found.sort_by_key(|entry| entry.id);
    if filter.after.is_none() {
        found.reverse();
    }
    Ok(EventList {
        total: found.len() as u64,
        latest: log.latest,
        missed: filter.after.is_some_and(|after| after < log.dropped || after > log.latest),
        items: paging.cut(found).map(|entry| to_event(cluster, entry)).collect(),
    })
}

/// What filters match an event by. A preemption has a second application and queue: the
/// preemptor's.
struct EventSubjects<'a> {
    apps: [Option<&'a str>; 2],
    queues: [Option<&'a QueuePath>; 2],
    node: Option<&'a str>,
    partition: Option<&'a PartitionName>,
}

/// `meant` is the id of the application that the filter's name now finds. The name itself still
/// matches, since it may be the id of one that has gone.
fn matches_filter(entry: &LogEntry, filter: &EventFilter, meant: Option<&str>) -> bool {
    let about = match &entry.body {
        EventBody::Task(task) => EventSubjects {
            apps: [Some(&task.meta.id), None],
            queues: [Some(&task.meta.path), None],
            node: Some(&task.node),
            partition: Some(&task.partition),
        },
        EventBody::Formatted(event) => EventSubjects {
            apps: [event.app.as_deref(), event.preemptor.as_ref().map(|by| by.app.as_str())],
            queues: [event.queue.as_ref(), event.preemptor.as_ref().map(|by| &by.queue)],
            node: event.node.as_deref(),
            partition: event.partition.as_ref(),
        },
    };
    let is_about = |app| about.apps.contains(&Some(app));
    filter.kind.is_none_or(|kind| kind == entry.body.kind())
        && filter.app.as_deref().is_none_or(|app| is_about(app) || meant.is_some_and(is_about))
        && filter.node.as_deref().is_none_or(|node| about.node == Some(node))
        && filter.partition.as_ref().is_none_or(|name| about.partition == Some(name))
        && (filter.queue.as_ref())
            .is_none_or(|top| about.queues.iter().flatten().any(|path| top.contains(path)))
}

fn to_event(cluster: &Cluster, LogEntry { id, at, body }: &LogEntry) -> Event {
    let event = match body {
        EventBody::Task(task) => task.to_event(cluster),
        EventBody::Formatted(event) => Event::clone(event),
    };
    aged(cluster, Event { id: *id, at: at.0, ..event })
}

/// Sets the age of `event` by the cluster's clock or, if it has none, by when it was last read.
pub(super) fn aged(cluster: &Cluster, event: Event) -> Event {
    let now = cluster.now().unwrap_or(cluster.log.read_at);
    Event { age_seconds: now.since(ClusterTime(event.at)) / 1000, ..event }
}
