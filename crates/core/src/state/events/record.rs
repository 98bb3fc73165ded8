//! The words for what a cluster does. One without a clock is only being read, and records nothing.

use std::sync::Arc;

use allot_model::PartitionName;
use allot_model::format::{self, count, excerpt};
use allot_model::report::{AppState, Event, EventKind};
use allot_model::spec::NodeSpec;

use super::{EventBody, event};
use crate::Cluster;
use crate::state::apps::{AppMeta, TaskShape};
use crate::state::ids::{AppId, PartitionId};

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
        self.with(cluster, self.kind(), &format!("{verb} on {}{end}", self.node))
    }

    /// An event about the same task, whose message is its name followed by `predicate`.
    pub fn with(&self, cluster: &Cluster, kind: EventKind, predicate: &str) -> Event {
        let message = format!("Task {} of {} {predicate}", self.number, self.meta.id);
        Event {
            task: Some(self.number),
            node: Some(self.node.to_string()),
            partition: Some(self.partition.clone()),
            resources: cluster.catalog.sparse(&self.shape.demand),
            ..about(&self.meta, kind, message)
        }
    }
}

fn about(meta: &AppMeta, kind: EventKind, message: String) -> Event {
    Event { app: Some(meta.id.to_string()), queue: Some(meta.path.clone()), ..event(kind, message) }
}

impl Cluster {
    /// Logs the event that `word` gives, and gives it back with its id and time.
    pub(crate) fn record(
        &mut self,
        word: impl FnOnce(&Self) -> Option<Event>,
    ) -> Option<Arc<Event>> {
        let now = self.now()?;
        let event = Arc::new(Event { id: self.log.latest + 1, at: now.0, ..word(self)? });
        self.log.push(now, EventBody::Formatted(event.clone()));
        Some(event)
    }

    /// Logs an event whose message is the application's id followed by `predicate`.
    pub(crate) fn record_app(
        &mut self,
        id: AppId,
        kind: EventKind,
        predicate: impl FnOnce(&Self) -> String,
    ) {
        self.record(|cluster| {
            let meta = &cluster.apps.get(id)?.meta;
            Some(about(meta, kind, format!("{} {}", meta.id, predicate(cluster))))
        });
    }

    pub(crate) fn record_arrival(&mut self, id: AppId, tasks: u64) {
        let Some(app) = self.apps.get(id).filter(|_| self.now().is_some()) else { return };
        let (kind, predicate) = match &app.message {
            Some(reason) if app.meta.rejected => {
                (EventKind::Rejected, format!("was rejected: {reason}"))
            }
            _ => {
                let tasks = count(tasks, "task");
                (EventKind::Submitted, format!("was submitted to {} with {tasks}", app.meta.path))
            }
        };
        self.record_app(id, kind, |_| predicate);
    }

    pub(crate) fn record_end(&mut self, id: AppId, state: AppState) {
        self.record_app(id, EventKind::Finished, |cluster| {
            let told = cluster.apps.get(id).filter(|app| app.ended.is_some());
            match told.and_then(|app| app.message.as_deref()) {
                Some(reason) => format!("{}: {reason}", state.as_str()),
                None => state.as_str().into(),
            }
        });
    }

    /// One event for each node of a reservation; `predicate` is given that node's name.
    pub(crate) fn record_reservation(
        &mut self,
        id: AppId,
        kind: EventKind,
        predicate: impl Fn(&str) -> String,
    ) {
        let Some(meta) = self.apps.get(id).map(|app| app.meta.clone()) else { return };
        for (node, held) in self.reserved_by_node(id) {
            self.record(|cluster| {
                let node = cluster.nodes.get(node)?;
                let message = format!("{} {}", meta.id, predicate(&node.info.name));
                Some(Event {
                    node: Some(node.info.name.to_string()),
                    partition: Some(cluster.partitions.get(node.sums.partition).name.clone()),
                    resources: cluster.catalog.sparse(&held),
                    ..about(&meta, kind, message)
                })
            });
        }
    }

    /// Logs an event whose message is the node's name followed by `predicate`.
    pub(crate) fn record_node(
        &mut self,
        name: &str,
        partition: PartitionId,
        kind: EventKind,
        predicate: &str,
    ) {
        self.record(|cluster| {
            Some(Event {
                node: Some(name.into()),
                partition: Some(cluster.partitions.get(partition).name.clone()),
                ..event(kind, format!("{name} {predicate}"))
            })
        });
    }

    /// How `spec`, in `partition`, differs from the node of its name: nothing if not at all.
    pub(crate) fn node_changes(
        &self,
        spec: &NodeSpec,
        partition: PartitionId,
    ) -> Vec<(EventKind, String)> {
        let home = &self.partitions.get(partition).name;
        let Some(node) = self.nodes.named(&spec.name) else {
            return vec![(
                EventKind::Node,
                format!("joined {home} with {}", format::resources(&spec.resources)),
            )];
        };
        let (info, mut changes) = (&node.info, Vec::new());
        if node.sums.state != spec.state {
            changes.push((EventKind::Node, format!("is now {}", spec.state.as_str())));
        }
        if info.resources != spec.resources {
            changes
                .push((EventKind::Node, format!("now has {}", format::resources(&spec.resources))));
        }
        if info.taints != spec.taints {
            let taints = count(spec.taints.len() as u64, "taint");
            changes.push((EventKind::Node, format!("had its taints changed, and has {taints}")));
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
            changes.push((EventKind::Label, format!("was relabelled: {}", labels.join(", "))));
        }
        if node.sums.partition != partition {
            let from = &self.partitions.get(node.sums.partition).name;
            changes.push((EventKind::Label, format!("moved from {from} to {home}")));
        }
        changes
    }
}
