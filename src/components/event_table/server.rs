//! Reads one page of the event log, and folds it into runs.
//!
//! Invariant: a page covers consecutive events and the next starts where it stopped, so paging
//! counts each event once, however many are logged meanwhile.

use std::collections::BTreeSet;

use allot_model::query::EventFilter;

use super::{EventPage, EventRun};
use crate::prelude::*;

/// How many runs the page of an application, a queue or a node shows.
const RECENT_RUNS: usize = 12;
const MAX_NAMED_NODES: usize = 2;
/// A run of at least this many events is checked for having lost its oldest to the log's size
/// limit.
const LONG_RUN_EVENTS: u64 = 1000;

/// The latest runs of the events that `filter` selects.
pub fn recent(cluster: &Cluster, filter: &Params) -> Result<EventPage, QueryError> {
    page(cluster, filter, Paging::first(RECENT_RUNS))
}

/// One page of runs. `params` are those of an [`EventFilter`], plus `before` (an event's id) and
/// `each` (do not fold). The paging offset counts events, and its limit counts runs.
pub fn page(cluster: &Cluster, params: &Params, window: Paging) -> Result<EventPage, QueryError> {
    let filter = EventFilter { after: None, ..EventFilter::from_params(params)? };
    let newer = match params.read::<u64>("before")? {
        None => 0,
        Some(before) => {
            let since = EventFilter { after: Some(before.saturating_sub(1)), ..filter.clone() };
            let newer = query::events(cluster, &since, Paging::first(0))?;
            // An id that the log has not reached dates from before a restart.
            if before > newer.latest { 0 } else { newer.total }
        }
    };
    let start = window.offset.saturating_add(usize::try_from(newer).unwrap_or(usize::MAX));
    let each = params.read("each")?.unwrap_or(false);
    let mut builder = RunBuilder { max_runs: window.limit, each, rows: Vec::new() };
    let mut read = 0;
    loop {
        // The first read fills most pages. After a burst of similar events, the reads grow.
        let wanted = Paging { offset: start.saturating_add(read), limit: (read * 3).max(256) };
        let list = query::events(cluster, &filter, wanted)?;
        let is_last = list.items.len() < wanted.limit;
        read += list.items.len();
        let left_over = list.items.into_iter().find(|event| !builder.add(event));
        if left_over.is_some() || is_last {
            let (is_kept, older) = (list.latest > 0, left_over.map(|event| event.id + 1));
            for row in builder.rows.iter_mut().filter(|row| row.run.count >= LONG_RUN_EVENTS) {
                row.run.may_be_more = has_dropped_near(cluster, row)?;
            }
            return Ok(EventPage { is_kept, total: list.total, runs: builder.runs(), older });
        }
    }
}

/// Whether the log has dropped events from just before the run's oldest, which may have belonged to
/// the run.
fn has_dropped_near(cluster: &Cluster, row: &OpenRun) -> Result<bool, QueryError> {
    let after = Some(row.oldest.saturating_sub(LONG_RUN_EVENTS));
    let filter = EventFilter { after, ..EventFilter::default() };
    Ok(query::events(cluster, &filter, Paging::first(0))?.missed)
}

/// Folds `events`, which are newest first, into runs.
pub fn fold(events: &[Event]) -> Vec<EventRun> {
    let mut builder = RunBuilder { max_runs: events.len(), each: false, rows: Vec::new() };
    for event in events {
        builder.add(event);
    }
    builder.runs()
}

struct RunBuilder {
    max_runs: usize,
    each: bool,
    rows: Vec<OpenRun>,
}

struct OpenRun {
    run: EventRun,
    /// The id of the run's oldest event.
    oldest: u64,
    nodes: BTreeSet<String>,
}

impl RunBuilder {
    /// Adds `event` to its run, or starts a new run. Returns false if that would exceed `max_runs`.
    fn add(&mut self, event: &Event) -> bool {
        // A round takes applications in turn, so a run's events need not be adjacent.
        let mut moment = self.rows.iter_mut().rev().take_while(|row| row.run.event.at == event.at);
        let similar = moment.find(|row| is_similar(&row.run.event, event));
        if let Some(row) = similar
            && !self.each
        {
            row.run.count += 1;
            row.oldest = event.id;
            row.run.event.resources.add(&event.resources);
            row.nodes.extend(event.node.clone());
            return true;
        }
        let has_room = self.rows.len() < self.max_runs;
        if has_room {
            let run = EventRun {
                event: event.clone(),
                of_tasks: event.parts.task.is_some(),
                count: 1,
                may_be_more: false,
                nodes: vec![],
                node_count: 0,
            };
            let nodes = event.node.iter().cloned().collect();
            self.rows.push(OpenRun { run, oldest: event.id, nodes });
        }
        has_room
    }

    fn runs(self) -> Vec<EventRun> {
        let finish = |OpenRun { run, nodes, .. }| EventRun {
            event: Event { message: run_message(&run.event.parts, run.count), ..run.event },
            node_count: nodes.len() as u64,
            nodes: nodes.into_iter().take(MAX_NAMED_NODES).collect(),
            ..run
        };
        self.rows.into_iter().map(finish).collect()
    }
}

fn is_similar(one: &Event, other: &Event) -> bool {
    (one.kind, &one.app, &one.preemptor) == (other.kind, &other.app, &other.preemptor)
        && one.parts.action == other.parts.action
}

/// The message for a run of `count` events, without the application and the node, which have
/// columns of their own. For several tasks, the view puts their count before it.
fn run_message(parts: &MessageParts, count: u64) -> String {
    let mut action = parts.action.clone();
    match &parts.task {
        Some(task) if count == 1 => format!("{task} {action}"),
        Some(_) => parts.plural_action.clone().unwrap_or(action),
        None => {
            action.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
            action
        }
    }
}

#[cfg(test)]
mod tests {
    use allot_model::ResourceName;
    use allot_model::report::EventKind;

    use super::*;

    fn ended(at: u64, app: &str, task: u32, how: &str) -> Event {
        let node = format!("node-{}", task % 3);
        let name = Some(format!("Task {task}"));
        Event {
            id: 1,
            at,
            kind: EventKind::Released,
            message: format!("Task {task} of {app} {how} on {node}"),
            app: Some(app.into()),
            task: Some(task),
            node: Some(node),
            resources: [(ResourceName::gpu(), 2)].into_iter().collect(),
            parts: MessageParts { task: name, action: how.into(), plural_action: None },
            ..Event::default()
        }
    }

    #[test]
    fn interleaved_applications_get_a_row_each() {
        let turn = |task| [ended(5, "a", task, "finished"), ended(5, "b", task, "finished")];
        let runs = fold(&(0..200).flat_map(turn).collect::<Vec<_>>());
        assert_eq!(runs.len(), 2);
        assert_eq!((runs[0].count, runs[0].node_count), (200, 3));
        assert_eq!(runs[0].nodes, ["node-0", "node-1"]);
        assert_eq!(runs[0].event.resources.get(&ResourceName::gpu()), 400);
    }

    #[test]
    fn another_outcome_or_moment_is_another_row() {
        let events =
            [ended(5, "a", 0, "finished"), ended(5, "a", 1, "failed"), ended(4, "a", 2, "failed")];
        let messages: Vec<_> = fold(&events).into_iter().map(|run| run.event.message).collect();
        assert_eq!(messages, ["Task 0 finished", "Task 1 failed", "Task 2 failed"]);
    }

    #[test]
    fn the_cores_messages_fold() {
        use allot_model::spec::{ClusterSpec, NodeSpec};

        let mut cluster = Cluster::build(ClusterSpec::default()).unwrap();
        cluster.advance(allot_core::ClusterTime(1));
        let node = |number| NodeSpec { name: format!("node-{number}"), ..NodeSpec::default() };
        cluster.put_nodes((0..300).map(node).collect()).unwrap();
        let timeline = recent(&cluster, &Params::default()).unwrap();
        let [run] = timeline.runs.as_slice() else { panic!("{timeline:?}") };
        assert_eq!((run.count, run.event.message.as_str()), (300, "Joined default with nothing"));
    }

    #[test]
    fn any_time_can_be_written() {
        assert_eq!(TimeFormat::Full.in_utc(u64::MAX / 1000), "31 Dec 9999 23:59 UTC");
    }
}
