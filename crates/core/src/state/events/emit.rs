//! Words and logs the events of a cluster. A read-only cluster has no clock, and logs nothing.

use allot_model::report::EventKind::{self, Label, Lost, Rejected, Submitted};

use super::event;
use crate::prelude::*;

type NodeChange = (EventKind, EventText);

/// The most changed labels that one event names.
const MAX_LABELS: usize = 8;

/// A task's start or end, in the form that is cheapest to keep.
#[derive(Clone, Debug)]
pub(crate) struct TaskEvent {
    pub meta: Arc<AppMeta>,
    pub shape: Arc<TaskShape>,
    pub node: Arc<str>,
    pub number: u32,
    pub partition: PartitionName,
    pub action: TaskAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TaskAction {
    Started,
    Borrowed,
    Finished,
    Failed,
}

impl TaskEvent {
    pub fn kind(&self) -> EventKind {
        match self.action {
            TaskAction::Started | TaskAction::Borrowed => EventKind::Placed,
            TaskAction::Finished | TaskAction::Failed => EventKind::Released,
        }
    }

    pub fn to_event(&self, cluster: &Cluster) -> Event {
        let (verb, end) = match self.action {
            TaskAction::Started => ("started", ""),
            TaskAction::Borrowed => ("started", ", on borrowed room"),
            TaskAction::Finished => ("ended", ""),
            TaskAction::Failed => ("failed", ""),
        };
        self.with(cluster, self.kind(), EventText::on_node(verb, &self.node, end))
    }

    /// An event about the same task, whose message is its name followed by `text`.
    pub fn with(&self, cluster: &Cluster, kind: EventKind, mut text: EventText) -> Event {
        let task = format!("Task {}", self.number);
        let subject = format!("{task} of {}", self.meta.id);
        text.parts.task = Some(task);
        Event {
            task: Some(self.number),
            node: Some(self.node.to_string()),
            partition: Some(self.partition.clone()),
            resources: cluster.catalog.sparse(&self.shape.demand),
            ..about(&self.meta, event(kind, &subject, text))
        }
    }
}

fn about(meta: &AppMeta, event: Event) -> Event {
    Event { app: Some(meta.id.to_string()), queue: Some(meta.path.clone()), ..event }
}

impl Cluster {
    /// Logs the event that `make` builds, and returns it with its id and time.
    pub(crate) fn record(
        &mut self,
        make: impl FnOnce(&Self) -> Option<Event>,
    ) -> Option<Arc<Event>> {
        let now = self.now()?;
        let event = Arc::new(Event { id: self.log.latest + 1, at: now.0, ..make(self)? });
        self.log.push(now, EventBody::Formatted(event.clone()));
        Some(event)
    }

    /// Logs an event whose message is the application's id followed by `text`.
    pub(crate) fn record_app(&mut self, id: AppId, kind: EventKind, text: EventText) {
        self.record(|cluster| {
            let meta = &cluster.apps.get(id)?.meta;
            Some(about(meta, event(kind, &meta.id, text)))
        });
    }

    pub(crate) fn record_arrival(&mut self, id: AppId, tasks: u64) {
        let (Some(_), Some(app)) = (self.now(), self.apps.get(id)) else { return };
        let (path, tasks) = (&app.meta.path, count(tasks, "task"));
        let (kind, action) = match &app.message {
            Some(reason) if app.meta.rejected => (Rejected, format!("rejected: {reason}")),
            _ => (Submitted, format!("submitted to {path} with {tasks}")),
        };
        self.record_app(id, kind, EventText::passive(action));
    }

    pub(crate) fn record_end(&mut self, id: AppId, state: AppState) {
        let (Some(_), Some(app)) = (self.now(), self.apps.get(id)) else { return };
        let text = match &app.message {
            Some(reason) if app.ended.is_some() => format!("{}: {reason}", state.as_str()),
            _ => state.as_str().into(),
        };
        self.record_app(id, EventKind::Finished, EventText::plain(text));
    }

    /// Logs that a running task is to wait again, because of `cause`.
    pub(crate) fn record_lost(&mut self, id: TaskId, cause: &str, plural_cause: Option<&str>) {
        self.record(|cluster| {
            let mut text = EventText::plain(format!("waits again: {cause}"));
            text.parts.plural_action = plural_cause.map(|cause| format!("wait again: {cause}"));
            Some(cluster.task_event(id, TaskAction::Failed)?.with(cluster, Lost, text))
        });
    }

    /// Logs one event for each node of a reservation, whose name goes between `verb` and `end`.
    pub(crate) fn record_reservation(&mut self, id: AppId, kind: EventKind, verb: &str, end: &str) {
        for (node, held) in self.reserved_by_node(id) {
            self.record(|cluster| {
                let (meta, node) = (&cluster.apps.get(id)?.meta, cluster.nodes.get(node)?);
                let text = EventText::on_node(verb, &node.info.name, end);
                Some(Event {
                    node: Some(node.info.name.to_string()),
                    partition: Some(cluster.partition_name(node.sums.partition)),
                    resources: cluster.catalog.sparse(&held),
                    ..about(meta, event(kind, &meta.id, text))
                })
            });
        }
    }

    pub(crate) fn record_node(&mut self, name: &str, partition: PartitionId, change: NodeChange) {
        self.record(|cluster| {
            let (kind, text) = change;
            let partition = Some(cluster.partition_name(partition));
            Some(Event { node: Some(name.into()), partition, ..event(kind, name, text) })
        });
    }

    /// How `spec`, in `partition`, differs from the node of its name: nothing if not at all.
    pub(crate) fn node_changes(&self, spec: &NodeSpec, partition: PartitionId) -> Vec<NodeChange> {
        let change = |text| (EventKind::Node, EventText::plain(text));
        let home = &self.partitions.get(partition).name;
        let Some(node) = self.nodes.named(&spec.name) else {
            let size = format::resources(&spec.resources);
            return vec![change(format!("joined {home} with {size}"))];
        };
        let (info, mut changes) = (&node.info, Vec::new());
        if node.sums.state != spec.state {
            changes.push(change(format!("is now {}", spec.state.as_str())));
        }
        if info.resources != spec.resources {
            changes.push(change(format!("now has {}", format::resources(&spec.resources))));
        }
        if info.taints != spec.taints {
            let taints = count(spec.taints.len() as u64, "taint");
            changes.push(change(format!("had its taints changed, and has {taints}")));
        }
        let old =
            |key| info.labels.iter().find(|(known, _)| known == key).map(|(_, value)| &*value.0);
        let set = spec.labels.iter().filter(|&(key, value)| old(key) != Some(value));
        let removed = info.labels.iter().filter(|(key, _)| !spec.labels.contains_key(key));
        let mut labels: Vec<_> = (set.map(|(key, value)| format!("{key}={}", excerpt(value))))
            .chain(removed.map(|(key, _)| format!("{key} removed")))
            .collect();
        if labels.len() > MAX_LABELS {
            let more = labels.split_off(MAX_LABELS).len();
            labels.push(format!("and {more} more"));
        }
        if !labels.is_empty() {
            changes.push((Label, EventText::passive(format!("relabelled: {}", labels.join(", ")))));
        }
        if node.sums.partition != partition {
            let from = &self.partitions.get(node.sums.partition).name;
            changes.push((Label, EventText::plain(format!("moved from {from} to {home}"))));
        }
        changes
    }
}
