//! The entries that a task makes in the books as it waits, starts and stops.
//!
//! Each kind of entry has one function, which takes a [`Sign`] and so also undoes it.

use std::sync::Arc;

use allot_model::NodeState;
use allot_model::neighbours::Neighbours;
use allot_model::report::AppState;
use smallvec::SmallVec;

use super::Cluster;
use crate::state::apps::{App, Head, Shape, Task, TaskNames};
use crate::state::backlog::Wait;
use crate::state::events::{Body, Deed, TaskEvent};
use crate::state::ids::{AppId, GroupId, NodeId, PartitionId, QueueId, TaskId, Tick};
use crate::state::resources::Sign;
use crate::state::usage::{Footing, Usage};

/// A task about to be recorded.
pub(crate) struct Start {
    /// `None` if the cluster does not list it.
    pub node: Option<NodeId>,
    pub borrowed: bool,
    pub names: Option<Arc<TaskNames>>,
    /// Its number and its start, if it has been in the books before.
    pub resumed: Option<(u32, Tick)>,
}

impl Start {
    /// A task that Allot itself starts.
    pub fn on(node: NodeId, borrowed: bool) -> Self {
        Self { node: Some(node), borrowed, names: None, resumed: None }
    }
}

/// What becomes of a task that stops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Finished,
    Failed,
    WaitsAgain,
    /// It was preempted, and the system that runs it decides whether another takes its place.
    Evicted,
}

/// When some tasks began to wait, and how many did then.
pub(crate) type Arrivals = SmallVec<[(Tick, u32); 1]>;

impl Cluster {
    /// Runs `change` on an application, and moves it in the indexes if its state changes.
    pub(crate) fn change_app<T>(
        &mut self,
        id: AppId,
        change: impl FnOnce(&mut App) -> T,
    ) -> Option<T> {
        let now = self.time();
        let app = Arc::make_mut(self.apps.records.get_mut(&id)?);
        let (before, waited, rank) = (app.state(), app.pending > 0, app.rank());
        let result = change(app);
        let (after, waits) = (app.state(), app.pending > 0);
        if rank != app.rank() {
            rank.inspect(|old| self.apps.by_rank.apply(Sign::Remove, old, id.0));
            app.rank().inspect(|new| self.apps.by_rank.apply(Sign::Add, new, id.0));
        }
        if waits != waited {
            let sign = if waits { Sign::Add } else { Sign::Remove };
            sign.mark(Arc::make_mut(&mut self.apps.pending), id.0);
            app.blocked = None;
        }
        if after != before {
            app.changed = now;
            self.book_state(Sign::Remove, id, before);
            self.book_state(Sign::Add, id, after);
            if !before.has_ended() && after.has_ended() {
                self.record_end(id, after);
            }
        }
        Some(result)
    }

    pub(super) fn book_state(&mut self, sign: Sign, id: AppId, state: AppState) {
        let Some(app) = self.apps.get(id) else { return };
        self.ledger.count_app(sign, &self.tree, &app.head, state);
        self.apps.by_state.apply(sign, &state, id.0);
    }

    /// Makes `count` more tasks of a group wait, from now.
    pub(crate) fn add_pending(&mut self, id: AppId, group: GroupId, count: u32) {
        let Some(app) = self.apps.get(id) else { return };
        let (now, count) = (self.time(), count.min(u32::MAX - app.group(group).pending));
        if count == 0 {
            return;
        }
        if app.head.gang {
            self.unreserve(id, "its gang has changed");
        }
        self.book_pending(Sign::Add, id, group, count, |arrivals| match arrivals.last_mut() {
            Some((at, waiting)) if *at == now => *waiting += count,
            _ => arrivals.push((now, count)),
        });
        self.backlog.wake(id);
    }

    /// Takes the `count` tasks of a group that have waited longest off the waiting list, and tells
    /// when they joined it.
    pub(crate) fn take_pending(&mut self, id: AppId, group: GroupId, count: u32) -> Arrivals {
        let mut taken = Arrivals::new();
        let Some(app) = self.apps.get(id) else { return taken };
        let waiting = app.group(group).pending;
        let count = count.min(waiting);
        if count == 0 {
            return taken;
        }
        if app.head.gang
            || (count == waiting && app.reserved().iter().any(|seat| seat.group == group))
        {
            self.unreserve(id, "it no longer waits for it");
        }
        self.book_pending(Sign::Remove, id, group, count, |arrivals| {
            let mut left = count;
            arrivals.retain(|(at, waiting)| {
                let leaving = left.min(*waiting);
                (left, *waiting) = (left - leaving, *waiting - leaving);
                taken.extend((leaving > 0).then_some((*at, leaving)));
                *waiting > 0
            });
        });
        taken
    }

    /// `count` is above 0, and within what the group can gain or lose.
    fn book_pending(
        &mut self,
        sign: Sign,
        id: AppId,
        group: GroupId,
        count: u32,
        note: impl FnOnce(&mut Arrivals),
    ) {
        let Some(app) = self.apps.get(id) else { return };
        let (head, entry) = (app.head.clone(), app.group(group));
        let before = entry.pending;
        let after = if sign == Sign::Add { before + count } else { before - count };
        let partitions = match before {
            0 => self.partitions_for(head.queue, &entry.shape).into(),
            _ => entry.partitions.clone(),
        };
        let demand = entry.shape.demand.times(count.into());
        self.ledger.post_for(&self.tree, &head, &partitions, |usage| {
            usage.pending.apply(sign, &demand);
            sign.apply(&mut usage.pending_tasks, count.into());
        });
        if let Some(&first) = partitions.first() {
            let prefer = |usage: &mut Usage| usage.preferred.apply(sign, &demand);
            self.ledger.post(&self.tree, QueueId::ROOT, &[first], prefer);
        }
        if before == 0 || after == 0 {
            partitions.iter().for_each(|&partition| self.book_presence(sign, id, partition, 1));
            self.pass_turns(head.queue);
        }
        self.change_app(id, |app| {
            let entry = &mut app.groups[group.index()];
            (entry.pending, entry.partitions) = (after, partitions);
            note(&mut entry.arrivals);
            sign.apply(&mut app.pending, count.into());
        });
    }

    /// Books all waiting work afresh, for when the partitions open to it may have changed.
    pub(super) fn rebook_pending(&mut self) {
        // It has not ended for being off the books a moment, so nothing is logged.
        let log = self.log.clone();
        for id in self.apps.pending.clone().iter().map(AppId) {
            for (group, count) in self.waiting_counts(id) {
                self.book_pending(Sign::Remove, id, group, count, |_| {});
                self.book_pending(Sign::Add, id, group, count, |_| {});
            }
        }
        self.log = log;
        for id in self.apps.reserving.clone().iter().map(AppId) {
            self.unreserve(id, "its partitions may have changed");
        }
        self.backlog.wake_all(&self.apps.pending);
    }

    pub(super) fn waiting_counts(&self, id: AppId) -> Vec<(GroupId, u32)> {
        let waiting = self.apps.get(id).into_iter().flat_map(App::waiting);
        waiting.map(|(id, group)| (id, group.pending)).collect()
    }

    /// Records running tasks of one group, whatever the limits, and tells how many. `next` gives
    /// each in turn, and sees the nodes with those before it on them.
    pub(crate) fn start_tasks(
        &mut self,
        id: AppId,
        group: GroupId,
        mut next: impl FnMut(&Self) -> Option<Start>,
    ) -> u32 {
        let Some(app) = self.apps.get(id) else { return 0 };
        let (head, shape) = (app.head.clone(), app.group(group).shape.clone());
        let (mut next_task, mut tasks) = (app.next_task, SmallVec::<[_; 1]>::new());
        while let Some(Start { node, borrowed, names, resumed }) = next(self) {
            let (number, started) = resumed.unwrap_or((next_task, self.time()));
            next_task = next_task.wrapping_add(resumed.is_none().into());
            let task = Task { group, node, started, borrowed, names };
            self.put_on_node(TaskId { app: id, number }, &task, (&head, &shape));
            tasks.push((self.footing(&task), number, task));
        }
        for run in tasks.chunk_by(|a, b| a.0 == b.0) {
            let (footing, count) = (run[0].0, run.len() as u64);
            self.ledger.charge(Sign::Add, &self.tree, (&head, &shape), footing, count);
            self.book_presence(Sign::Add, id, footing.partition, count);
        }
        let count = tasks.len() as u32;
        if count > 0 {
            if let Some(neighbours) = &shape.neighbours {
                self.book_neighbours(
                    Sign::Add,
                    neighbours,
                    tasks.iter().filter_map(|entry| entry.2.node),
                );
            }
            self.change_app(id, |app| {
                let running = &mut app.groups[group.index()].running;
                (*running, app.next_task) = (running.saturating_add(count), next_task);
                tasks.into_iter().for_each(|(_, number, task)| app.tasks.insert(number, task));
            });
            self.backlog.stir();
            self.pass_turns(head.queue);
        }
        count
    }

    /// All that a start enters task by task.
    fn put_on_node(&mut self, id: TaskId, task: &Task, (head, shape): (&Arc<Head>, &Arc<Shape>)) {
        if let Some(duration) = shape.duration {
            self.apps.endings.insert((task.started.after(duration), id));
        }
        let Some(node) = task.node else { return };
        self.nodes.charge(Sign::Add, node, id, (head.queue, task.borrowed), &shape.demand);
        if let Some((now, node)) = self.now().zip(self.nodes.get(node)) {
            let event = TaskEvent {
                head: head.clone(),
                shape: shape.clone(),
                node: node.facts.name.clone(),
                number: id.number,
                partition: self.partitions.get(node.block.partition).name.clone(),
                deed: if task.borrowed { Deed::Borrowed } else { Deed::Started },
            };
            self.log.push(now, Body::Task(event));
        }
    }

    /// Stops all the running tasks of an application.
    pub(super) fn stop_all(&mut self, app: AppId, outcome: Outcome) {
        self.task_ids(app).into_iter().for_each(|task| self.stop_task(task, outcome));
    }

    pub(crate) fn task_ids(&self, app: AppId) -> Vec<TaskId> {
        let numbers = self.apps.get(app).into_iter().flat_map(|app| app.tasks.numbers());
        numbers.map(|number| TaskId { app, number }).collect()
    }

    /// Takes a running task off the books, and wakes whatever waited for its room. If it is to
    /// wait again, the caller logs why.
    pub(crate) fn stop_task(&mut self, id: TaskId, outcome: Outcome) {
        let Some(app) = self.apps.get(id.app) else { return };
        let Some(task) = app.tasks.get(id.number).cloned() else { return };
        let (queue, shape) = (app.head.queue, app.group(task.group).shape.clone());
        // The rest of a gang may have been tied to where this task ran.
        if app.head.gang && app.pending > 0 {
            self.backlog.wake(id.app);
        }
        self.book_running(Sign::Remove, id);
        if let Some(duration) = shape.duration {
            self.apps.endings.remove(&(task.started.after(duration), id));
        }
        match outcome {
            Outcome::Finished => self.record_task(id, Deed::Finished),
            Outcome::Failed => self.record_task(id, Deed::Failed),
            Outcome::WaitsAgain => self.add_pending(id.app, task.group, 1),
            Outcome::Evicted => {}
        }
        self.change_app(id.app, |app| {
            app.tasks.remove(id.number);
            let group = &mut app.groups[task.group.index()];
            group.running -= 1;
            group.finished = group.finished.saturating_add((outcome == Outcome::Finished).into());
            group.failed = group.failed.saturating_add((outcome == Outcome::Failed).into());
        });
        if let Some(node) = task.node {
            self.take_off_node(id, node, (queue, task.borrowed), &shape);
            self.note_progress(node);
        }
        self.free_up(queue, self.footing(&task).partition);
    }

    pub(super) fn take_off_node(
        &mut self,
        id: TaskId,
        node: NodeId,
        holder: (QueueId, bool),
        shape: &Shape,
    ) {
        self.nodes.charge(Sign::Remove, node, id, holder, &shape.demand);
        if let Some(neighbours) = &shape.neighbours {
            self.book_neighbours(Sign::Remove, neighbours, [node]);
        }
    }

    /// Counts a task in or out on each of `nodes`, and wakes the work whose rules that bears on.
    pub(super) fn book_neighbours(
        &mut self,
        sign: Sign,
        neighbours: &Arc<Neighbours>,
        nodes: impl IntoIterator<Item = NodeId>,
    ) {
        self.census.apply(sign, neighbours, nodes);
        self.backlog.notice(sign, neighbours, &self.apps.pending);
    }

    /// Wakes the work that waits for `queue` to hold less, or for room on `partition`.
    pub(super) fn free_up(&mut self, queue: QueueId, partition: PartitionId) {
        for wait in self.tree.lineage(queue).map(Wait::Queue).chain([Wait::Room(partition)]) {
            self.backlog.release(wait);
        }
        self.backlog.stir();
    }

    /// Wakes the users who wait for their turn in `queue` or above it.
    pub(super) fn pass_turns(&mut self, queue: QueueId) {
        for queue in self.tree.lineage(queue).filter(|&queue| self.tree.get(queue).takes_turns) {
            self.backlog.release(Wait::Turn(queue));
        }
    }

    fn record_task(&mut self, id: TaskId, deed: Deed) {
        if let Some((now, event)) = self.now().zip(self.task_event(id, deed)) {
            self.log.push(now, Body::Task(event));
        }
    }

    /// `None` unless the task runs on a listed node.
    pub(crate) fn task_event(&self, id: TaskId, deed: Deed) -> Option<TaskEvent> {
        let app = self.apps.get(id.app)?;
        let task = app.tasks.get(id.number)?;
        let node = self.nodes.get(task.node?)?;
        Some(TaskEvent {
            head: app.head.clone(),
            shape: app.group(task.group).shape.clone(),
            node: node.facts.name.clone(),
            number: id.number,
            partition: self.partitions.get(node.block.partition).name.clone(),
            deed,
        })
    }

    /// Charges a running task to its queue, on the partition where its node is now.
    pub(super) fn book_running(&mut self, sign: Sign, id: TaskId) {
        let Some(app) = self.apps.get(id.app) else { return };
        let Some(task) = app.tasks.get(id.number) else { return };
        let footing = self.footing(task);
        self.ledger.charge(sign, &self.tree, (&app.head, &app.group(task.group).shape), footing, 1);
        self.book_presence(sign, id.app, footing.partition, 1);
    }

    /// A task on a node that the cluster does not list counts as on one that is down.
    pub(crate) fn footing(&self, task: &Task) -> Footing {
        let block = task.node.and_then(|node| self.nodes.get(node)).map(|node| &node.block);
        Footing {
            partition: block.map_or(PartitionId::DEFAULT, |block| block.partition),
            ready: block.is_some_and(|block| block.state == NodeState::Ready),
            borrowed: task.borrowed,
        }
    }

    fn book_presence(&mut self, sign: Sign, id: AppId, partition: PartitionId, count: u64) {
        let Some(app) = self.apps.records.get_mut(&id) else { return };
        if Arc::make_mut(app).attend(sign, partition, count) {
            self.apps.by_partition.apply(sign, &partition, id.0);
        }
    }
}
