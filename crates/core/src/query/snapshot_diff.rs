//! Derives events for a cluster that Allot only reads, by comparing two snapshots of it.
//!
//! Every message starts with [`PREFIX`], because an event's time is when Allot noticed the change,
//! not when it happened. Nodes and applications that the snapshots share in memory are skipped by
//! comparing pointers, so a large cluster that is updated incrementally is cheap to compare.

use crate::prelude::*;
use crate::state::events::{MAX_NOTABLE, event};

/// A node or application in the old snapshot and in the new; `None` where it is absent.
type BeforeAfter<'a, T> = (Option<&'a T>, Option<&'a T>);

impl Cluster {
    /// The events that explain how the snapshot `previous` became this one, all dated `now`: those
    /// of nodes, then those of applications. Only the first 10,000 are returned.
    pub fn events_since(&self, previous: &Self, now: ClusterTime) -> Vec<Event> {
        let snapshots = SnapshotPair { old: previous, new: self };
        let nodes =
            changed_pairs(nodes(previous), nodes(self), is_same_node, |node| &node.info.name);
        // Applications are equal only if they have the same address.
        let apps = changed_pairs(apps(previous), apps(self), App::eq, |app| &app.meta.id);
        let events = nodes.flat_map(|change| snapshots.node_events(change));
        let events = events.chain(apps.flat_map(|change| snapshots.app_events(change)));
        events.take(MAX_NOTABLE).map(|event| Event { at: now.0, ..event }).collect()
    }
}

fn nodes(cluster: &Cluster) -> impl Iterator<Item = (u32, &Node)> {
    cluster.nodes.each(cluster.nodes.all()).map(|(id, node)| (id.0, node))
}

fn apps(cluster: &Cluster) -> impl Iterator<Item = (u32, &App)> {
    cluster.apps.records.iter().map(|(id, app)| (id.0, &**app))
}

fn partition_of(cluster: &Cluster, node: &Node) -> PartitionName {
    cluster.partition_name(node.sums.partition)
}

/// Ignores the node's usage, since a change of usage is not a node event.
fn is_same_node(old: &Node, new: &Node) -> bool {
    let place = |node: &Node| (node.sums.partition, node.sums.state);
    std::ptr::eq(old, new) || (Arc::ptr_eq(&old.info, &new.info) && place(old) == place(new))
}

/// Pairs by name the items that may have changed. Both inputs are sorted by id. An item keeps its
/// id only if one snapshot was derived from the other, so ids serve only to skip unchanged items.
fn changed_pairs<'a, T: 'a>(
    old: impl Iterator<Item = (u32, &'a T)>,
    new: impl Iterator<Item = (u32, &'a T)>,
    is_same: impl Fn(&T, &T) -> bool,
    name: impl Fn(&'a T) -> &'a str,
) -> impl Iterator<Item = BeforeAfter<'a, T>> {
    let (mut old, mut pairs) = (old.peekable(), BTreeMap::<&str, BeforeAfter<T>>::new());
    for (id, after) in new {
        let mut is_unchanged = false;
        while let Some((old_id, before)) = old.next_if(|&(old_id, _)| old_id <= id) {
            is_unchanged = old_id == id && is_same(before, after);
            if !is_unchanged {
                pairs.entry(name(before)).or_default().0 = Some(before);
            }
        }
        if !is_unchanged {
            pairs.entry(name(after)).or_default().1 = Some(after);
        }
    }
    old.for_each(|(_, before)| pairs.entry(name(before)).or_default().0 = Some(before));
    pairs.into_values()
}

/// How every message starts.
const PREFIX: &str = "Since the last reading,";

fn diff_event(kind: EventKind, subject: &str, action: &str) -> Event {
    let mut text = EventText::plain(action.into());
    text.parts.action = format!("{PREFIX} {action}");
    event(kind, &format!("{PREFIX} {subject}"), text)
}

struct SnapshotPair<'a> {
    old: &'a Cluster,
    new: &'a Cluster,
}

impl SnapshotPair<'_> {
    fn node_events(&self, change: BeforeAfter<Node>) -> Vec<Event> {
        let (node, partition, actions) = match change {
            (None, None) => return Vec::new(),
            (Some(old), None) => {
                (old, partition_of(self.old, old), vec![(EventKind::Node, String::from("left"))])
            }
            (None, Some(new)) => {
                let (home, size) =
                    (partition_of(self.new, new), format::resources(&new.info.resources));
                let joined = format!("joined {home} with {size}");
                (new, home, vec![(EventKind::Node, joined)])
            }
            (Some(old), Some(new)) => {
                // Partition ids may differ between snapshots, so a move is detected by name.
                let changes =
                    self.old.node_changes(&self.new.describe_node(new), old.sums.partition);
                let mut actions: Vec<_> =
                    changes.into_iter().map(|(kind, text)| (kind, text.full)).collect();
                let (from, to) = (partition_of(self.old, old), partition_of(self.new, new));
                if from != to {
                    actions.push((EventKind::Label, format!("moved from {from} to {to}")));
                }
                (new, to, actions)
            }
        };
        let events = actions.into_iter().map(|(kind, action)| Event {
            node: Some(node.info.name.to_string()),
            partition: Some(partition.clone()),
            ..diff_event(kind, &node.info.name, &action)
        });
        events.collect()
    }

    fn app_events(&self, (old, new): BeforeAfter<App>) -> Vec<Event> {
        let Some(app) = new.or(old) else { return Vec::new() };
        let meta = &app.meta;
        let queue = meta.listed_queue();
        let own = |kind, action: &str| diff_event(kind, &meta.id, action);
        let (was, is) = (old.map(App::state), new.map(App::state));
        let mut events = Vec::new();

        if was.is_none() && is != Some(AppState::Rejected) {
            events.push(own(EventKind::Submitted, &format!("was submitted to {queue}")));
        }
        let preempted = |app: Option<&App>| {
            app.and_then(|app| app.meta.observed()).map_or(0, |observed| observed.preempted)
        };
        if let more @ 1.. = preempted(new).saturating_sub(preempted(old)) {
            let tasks = count(more, "task");
            events.push(own(EventKind::Preempted, &format!("had {tasks} preempted")));
        }
        // If the source reports totals instead of tasks, only the net change is known.
        let summed = |app: Option<&App>| {
            app.and_then(|app| app.meta.totals()).map_or(0, |totals| totals.running)
        };
        if summed(old) != summed(new) {
            let kind =
                if summed(new) > summed(old) { EventKind::Placed } else { EventKind::Released };
            let (from, to) = (integer(summed(old).into()), count(summed(new), "running task"));
            events.push(own(kind, &format!("went from {from} to {to}")));
        }
        let before = RunningTasks { cluster: self.old, app: old };
        let after = RunningTasks { cluster: self.new, app: new };
        events.extend(before.missing_from(&after, EventKind::Released, "ended"));
        events.extend(after.missing_from(&before, EventKind::Placed, "started"));

        let reason = app.message.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        events.extend(match is {
            _ if is == was => None,
            Some(AppState::Rejected) => {
                Some(own(EventKind::Rejected, &format!("was rejected{reason}")))
            }
            Some(AppState::Failed) => Some(own(EventKind::Finished, &format!("failed{reason}"))),
            Some(AppState::Finished) => Some(own(EventKind::Finished, "finished")),
            None if matches!(was, Some(AppState::Waiting | AppState::Running)) => {
                Some(own(EventKind::Finished, "ended, and is no longer listed"))
            }
            _ => None,
        });
        for event in &mut events {
            (event.app, event.queue) = (Some(meta.id.to_string()), Some(queue.clone()));
        }
        events
    }
}

/// An application's running tasks in one snapshot.
struct RunningTasks<'a> {
    cluster: &'a Cluster,
    app: Option<&'a App>,
}

impl<'a> RunningTasks<'a> {
    /// The task's name, if any, and its node's. Unlike its number, these are stable across
    /// snapshots.
    fn identity(&self, task: &'a Task) -> (Option<&'a str>, Option<&'a str>) {
        (task.name(), self.cluster.node_name_of(task))
    }

    /// An event for each task that `other` lacks. Tasks of equal identity are matched one for one.
    fn missing_from(&self, other: &Self, kind: EventKind, verb: &str) -> Vec<Event> {
        let Some(app) = self.app else { return Vec::new() };
        let mut matches = HashMap::<_, u64>::new();
        for task in other.app.iter().flat_map(|app| app.tasks.values()) {
            *matches.entry(other.identity(task)).or_default() += 1;
        }
        let unmatched = app.tasks.values().filter(|task| {
            let left = matches.get_mut(&self.identity(task)).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_none()
        });
        let events = unmatched.take(MAX_NOTABLE).map(|task| {
            let (name, node) = self.identity(task);
            let task_name = name.map_or("a task".into(), |name| format!("task {name}"));
            let subject = format!("{PREFIX} {task_name} of {}", app.meta.id);
            let mut text = EventText::plain(verb.into());
            if let Some(node) = node {
                text = EventText::on_node(verb, node, "");
                text.parts.task = Some(format!("{PREFIX} {task_name}"));
            } else {
                text.parts.action = format!("{subject} {verb}");
            }
            let listed = task.node.and_then(|id| self.cluster.nodes.get(id));
            Event {
                node: node.map(Into::into),
                partition: listed.map(|node| partition_of(self.cluster, node)),
                resources: self.cluster.catalog.sparse(&app.group(task.group).shape.demand),
                ..event(kind, &subject, text)
            }
        });
        events.collect()
    }
}
