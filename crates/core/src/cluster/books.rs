//! The entries that a task makes in the books as it waits, starts and stops.
//!
//! Each kind of entry has one function, which takes a [`Sign`] and so also undoes it.

use std::sync::Arc;

use allot_model::NodeState;
use allot_model::report::AppState;

use super::Cluster;
use crate::apps::{App, Task, TaskNames};
use crate::ids::{AppId, GroupId, NodeId, PartitionId, TaskId};
use crate::schedule::Wait;
use crate::vector::Sign;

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
            let pending = Arc::make_mut(&mut self.apps.pending);
            if waits {
                pending.insert(id.0)
            } else {
                pending.remove(id.0)
            };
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
        if (before == 0) != (entry.pending == 0) {
            entry.partitions.iter().for_each(|&partition| self.book_presence(sign, id, partition));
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

    /// Records a running task, whatever the limits.
    pub(crate) fn start_task(
        &mut self,
        id: AppId,
        group: GroupId,
        node: Option<NodeId>,
        names: Option<Arc<TaskNames>>,
    ) {
        let started = self.now.unwrap_or_default();
        let entered = self.change_app(id, |app| {
            let number = app.next_task;
            app.next_task = number.wrapping_add(1);
            app.tasks.insert(number, Task { group, node, started, names });
            app.groups[group.index()].running += 1;
            (TaskId { app: id, number }, app.head.queue, app.group(group).shape.clone())
        });
        let Some((task, queue, shape)) = entered else { return };
        if let Some(node) = node {
            self.nodes.charge(Sign::Add, node, task, queue, &shape.demand);
        }
        if let Some(duration) = shape.duration {
            self.apps.endings.insert((started.after(duration), task));
        }
        self.book_running(Sign::Add, task);
    }

    /// Takes a running task off the books, and wakes whatever waited for its room.
    pub(super) fn stop_task(&mut self, id: TaskId, outcome: Outcome) {
        let Some(app) = self.apps.get(id.app) else { return };
        let Some(task) = app.tasks.get(&id.number).cloned() else { return };
        let (queue, shape) = (app.head.queue, app.group(task.group).shape.clone());
        self.book_running(Sign::Remove, id);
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
        let (partition, _) = self.whereabouts(&task);
        for wait in self.tree.lineage(queue).map(Wait::Queue).chain([Wait::Room(partition)]) {
            self.backlog.release(wait);
        }
    }

    /// Charges a running task to its queue, on the partition where its node is now.
    pub(super) fn book_running(&mut self, sign: Sign, id: TaskId) {
        let Some(app) = self.apps.get(id.app) else { return };
        let Some(task) = app.tasks.get(&id.number) else { return };
        let (partition, ready) = self.whereabouts(task);
        let demand = &app.group(task.group).shape.demand;
        self.ledger.post(&self.tree, app.head.queue, &[partition], |usage| {
            usage.charge(sign, ready, 1, demand)
        });
        self.book_presence(sign, id.app, partition);
    }

    /// A task's partition, and whether its node is ready.
    fn whereabouts(&self, task: &Task) -> (PartitionId, bool) {
        let block = task.node.and_then(|node| self.nodes.get(node)).map(|node| &node.block);
        block.map_or((PartitionId::DEFAULT, false), |block| {
            (block.partition, block.state == NodeState::Ready)
        })
    }

    fn book_presence(&mut self, sign: Sign, id: AppId, partition: PartitionId) {
        if self
            .apps
            .records
            .get_mut(&id)
            .is_some_and(|app| Arc::make_mut(app).attend(sign, partition))
        {
            self.apps.by_partition.apply(sign, &partition, id.0);
        }
    }
}
