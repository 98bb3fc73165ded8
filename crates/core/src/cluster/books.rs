//! The entries that a task makes in the books as it waits, starts and stops.
//!
//! Each kind of entry has one function, which takes a [`Sign`] and so also undoes it.

use std::sync::Arc;

use allot_model::NodeState;
use allot_model::report::AppState;

use super::Cluster;
use crate::apps::{App, Task, TaskNames};
use crate::ids::{AppId, GroupId, NodeId, PartitionId, QueueId, TaskId};
use crate::ledger::Usage;
use crate::schedule::Wait;
use crate::vector::Sign;

/// A task about to be recorded: its node if the cluster has it, and any names from its source.
pub(crate) type Start = (Option<NodeId>, Option<Arc<TaskNames>>);

/// A partition, and whether the node there is ready.
type Place = (PartitionId, bool);

/// What becomes of a task that stops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Finished,
    WaitsAgain,
}

impl Cluster {
    /// Runs `change` on an application, and moves it in the indexes if its state changes.
    pub(crate) fn change_app<T>(
        &mut self,
        id: AppId,
        change: impl FnOnce(&mut App) -> T,
    ) -> Option<T> {
        let app = Arc::make_mut(self.apps.records.get_mut(&id)?);
        let (before, waited) = (app.state(), app.pending > 0);
        let result = change(app);
        let (after, waits) = (app.state(), app.pending > 0);
        if waits != waited {
            let sign = if waits { Sign::Add } else { Sign::Remove };
            sign.mark(Arc::make_mut(&mut self.apps.pending), id.0);
            app.blocked = None;
        }
        if after != before {
            self.book_state(Sign::Remove, id, before);
            self.book_state(Sign::Add, id, after);
        }
        Some(result)
    }

    pub(super) fn book_state(&mut self, sign: Sign, id: AppId, state: AppState) {
        let Some(app) = self.apps.get(id) else { return };
        self.ledger.count_app(sign, &self.tree, app.head.queue, state);
        self.apps.by_state.apply(sign, &state, id.0);
    }

    /// Makes `count` more or fewer tasks of a group wait.
    pub(crate) fn book_pending(&mut self, sign: Sign, id: AppId, group: GroupId, count: u32) {
        let Some(app) = self.apps.get(id).filter(|_| count > 0) else { return };
        let (queue, mut entry) = (app.head.queue, app.group(group).clone());
        let before = entry.pending;
        if before == 0 {
            entry.partitions = self.partitions_for(queue, &entry.shape).into();
        }
        entry.pending = if sign == Sign::Add {
            before.saturating_add(count)
        } else {
            before.saturating_sub(count)
        };
        let count = u64::from(entry.pending.abs_diff(before));
        let demand = entry.shape.demand.times(count);
        self.ledger.post(&self.tree, queue, &entry.partitions, |usage| {
            usage.pending.apply(sign, &demand);
            sign.apply(&mut usage.pending_tasks, count);
        });
        if let Some(&first) = entry.partitions.first() {
            let prefer = |usage: &mut Usage| usage.preferred.apply(sign, &demand);
            self.ledger.post(&self.tree, QueueId::ROOT, &[first], prefer);
        }
        if (before == 0) != (entry.pending == 0) {
            for &partition in entry.partitions.iter() {
                self.book_presence(sign, id, partition, 1);
            }
        }
        self.change_app(id, |app| {
            app.groups[group.index()] = entry;
            sign.apply(&mut app.pending, count);
        });
        if sign == Sign::Add {
            self.backlog.wake(id);
        }
    }

    /// Books all waiting work afresh, for when the partitions open to it may have changed.
    pub(super) fn rebook_pending(&mut self) {
        for id in self.apps.pending.clone().iter().map(AppId) {
            for (group, count) in self.waiting_counts(id) {
                self.book_pending(Sign::Remove, id, group, count);
                self.book_pending(Sign::Add, id, group, count);
            }
        }
    }

    pub(super) fn waiting_counts(&self, id: AppId) -> Vec<(GroupId, u32)> {
        self.apps
            .get(id)
            .into_iter()
            .flat_map(App::waiting)
            .map(|(id, group)| (id, group.pending))
            .collect()
    }

    /// Records running tasks of one group, whatever the limits.
    pub(crate) fn start_tasks(&mut self, id: AppId, group: GroupId, tasks: Vec<Start>) {
        let Some(app) = self.apps.get(id) else { return };
        let (queue, shape) = (app.head.queue, app.group(group).shape.clone());
        let (first, started) = (app.next_task, self.now.unwrap_or_default());
        let numbers = || std::iter::successors(Some(first), |number| Some(number.wrapping_add(1)));

        let mut places = Vec::with_capacity(tasks.len());
        for (&(node, _), number) in tasks.iter().zip(numbers()) {
            let task = TaskId { app: id, number };
            if let Some(node) = node {
                self.nodes.charge(Sign::Add, node, task, queue, &shape.demand);
            }
            if let Some(duration) = shape.duration {
                self.apps.endings.insert((started.after(duration), task));
            }
            places.push(self.whereabouts(node));
        }
        for run in places.chunk_by(|a, b| a == b) {
            self.book_usage(Sign::Add, id, group, run[0], run.len() as u64);
        }
        self.change_app(id, |app| {
            let (count, running) = (tasks.len() as u32, &mut app.groups[group.index()].running);
            (*running, app.next_task) = (running.saturating_add(count), first.wrapping_add(count));
            for ((node, names), number) in tasks.into_iter().zip(numbers()) {
                app.tasks.insert(number, Task { group, node, started, names });
            }
        });
    }

    /// Stops all the running tasks of an application.
    pub(super) fn stop_all(&mut self, app: AppId, outcome: Outcome) {
        let tasks = self.apps.get(app).map(|app| app.tasks.clone()).unwrap_or_default();
        tasks.keys().for_each(|&number| self.stop_task(TaskId { app, number }, outcome));
    }

    /// Takes a running task off the books, and wakes whatever waited for its room.
    pub(super) fn stop_task(&mut self, id: TaskId, outcome: Outcome) {
        let Some(app) = self.apps.get(id.app) else { return };
        let Some(task) = app.tasks.get(&id.number).cloned() else { return };
        let (queue, shape) = (app.head.queue, app.group(task.group).shape.clone());
        // The rest of a gang may have been tied to where this task ran.
        if app.head.gang && app.pending > 0 {
            self.backlog.wake(id.app);
        }
        let place = self.whereabouts(task.node);
        self.book_usage(Sign::Remove, id.app, task.group, place, 1);
        if let Some(node) = task.node {
            self.nodes.charge(Sign::Remove, node, id, queue, &shape.demand);
        }
        if let Some(duration) = shape.duration {
            self.apps.endings.remove(&(task.started.after(duration), id));
        }
        if outcome == Outcome::WaitsAgain {
            self.book_pending(Sign::Add, id.app, task.group, 1);
        }
        self.change_app(id.app, |app| {
            app.tasks.remove(&id.number);
            let group = &mut app.groups[task.group.index()];
            group.running -= 1;
            group.finished = group.finished.saturating_add((outcome == Outcome::Finished).into());
        });
        for wait in self.tree.lineage(queue).map(Wait::Queue).chain([Wait::Room(place.0)]) {
            self.backlog.release(wait);
        }
    }

    /// Charges a running task to its queue, on the partition where its node is now.
    pub(super) fn book_running(&mut self, sign: Sign, id: TaskId) {
        let task = self.apps.get(id.app).and_then(|app| app.tasks.get(&id.number));
        if let Some(&Task { group, node, .. }) = task {
            self.book_usage(sign, id.app, group, self.whereabouts(node), 1);
        }
    }

    fn book_usage(&mut self, sign: Sign, id: AppId, group: GroupId, place: Place, tasks: u64) {
        let Some(app) = self.apps.get(id) else { return };
        let ((partition, ready), used) = (place, app.group(group).shape.demand.times(tasks));
        self.ledger.post(&self.tree, app.head.queue, &[partition], |usage| {
            usage.charge(sign, ready, tasks, &used)
        });
        self.book_presence(sign, id, partition, tasks);
    }

    /// A task on a node that the cluster does not list counts as on one that is down.
    fn whereabouts(&self, node: Option<NodeId>) -> Place {
        let block = node.and_then(|node| self.nodes.get(node)).map(|node| &node.block);
        block.map_or((PartitionId::DEFAULT, false), |block| {
            (block.partition, block.state == NodeState::Ready)
        })
    }

    fn book_presence(&mut self, sign: Sign, id: AppId, partition: PartitionId, count: u64) {
        let Some(app) = self.apps.records.get_mut(&id) else { return };
        if Arc::make_mut(app).attend(sign, partition, count) {
            self.apps.by_partition.apply(sign, &partition, id.0);
        }
    }
}
