//! Charges and releases a task's usage as it waits, starts and stops.
//!
//! Each kind of charge has one function, which takes a [`Sign`] and so also undoes it.

use allot_model::affinity::InterTaskRules;
use smallvec::SmallVec;

use crate::prelude::*;

pub(crate) struct NewTask {
    /// `None` if the cluster does not list the node.
    pub node: Option<NodeId>,
    pub borrowed: bool,
    pub names: TaskNames,
    /// Its number and its start, if it has run before.
    pub resumed: Option<(u32, ClusterTime)>,
}

impl NewTask {
    /// A task that Allot itself starts.
    pub fn on(node: NodeId, borrowed: bool) -> Self {
        Self { node: Some(node), borrowed, names: TaskNames::NONE, resumed: None }
    }
}

/// What becomes of a task that stops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StopOutcome {
    Finished,
    Failed,
    WaitsAgain,
    /// It was preempted, and the system that runs it decides whether another takes its place.
    Evicted,
}

/// When some tasks began to wait, and how many did then.
pub(crate) type Arrivals = SmallVec<[(ClusterTime, u32); 1]>;

impl Cluster {
    /// Runs `change` on an application, and moves it in the indexes if its state changes.
    pub(crate) fn change_app<T>(
        &mut self,
        id: AppId,
        change: impl FnOnce(&mut App) -> T,
    ) -> Option<T> {
        let now = self.now_or_zero();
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
            sign.apply_to_set(Arc::make_mut(&mut self.apps.pending), id.0);
            app.blocked = None;
        }
        if after != before {
            app.changed = now;
            self.index_state(Sign::Remove, id, before);
            self.index_state(Sign::Add, id, after);
            if !before.has_ended() && after.has_ended() {
                self.record_end(id, after);
            }
        }
        Some(result)
    }

    pub(super) fn index_state(&mut self, sign: Sign, id: AppId, state: AppState) {
        let Some(app) = self.apps.get(id) else { return };
        self.usages.count_app(sign, &self.tree, &app.meta, state);
        self.apps.by_state.apply(sign, &state, id.0);
    }

    /// Makes `count` more tasks of a group wait, from now.
    pub(crate) fn add_pending(&mut self, id: AppId, group: GroupId, count: u32) {
        let Some(app) = self.apps.get(id) else { return };
        let (now, count) = (self.now_or_zero(), count.min(u32::MAX - app.group(group).pending));
        if count == 0 {
            return;
        }
        if app.meta.gang {
            self.unreserve(id, "its gang has changed");
        }
        self.charge_pending(Sign::Add, id, group, count, |arrivals| match arrivals.last_mut() {
            Some((at, waiting)) if *at == now => *waiting += count,
            _ => arrivals.push((now, count)),
        });
        self.backlog.wake(id);
    }

    /// Removes a group's `count` oldest pending tasks, and returns when they began to wait.
    pub(crate) fn take_pending(&mut self, id: AppId, group: GroupId, count: u32) -> Arrivals {
        let mut taken = Arrivals::new();
        let Some(app) = self.apps.get(id) else { return taken };
        let waiting = app.group(group).pending;
        let count = count.min(waiting);
        if count == 0 {
            return taken;
        }
        if app.meta.gang || (count == waiting && app.has_reservation_for(group)) {
            self.unreserve(id, "it no longer waits for it");
        }
        self.charge_pending(Sign::Remove, id, group, count, |arrivals| {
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
    fn charge_pending(
        &mut self,
        sign: Sign,
        id: AppId,
        group: GroupId,
        count: u32,
        note: impl FnOnce(&mut Arrivals),
    ) {
        let Some(app) = self.apps.get(id) else { return };
        let (meta, entry) = (app.meta.clone(), app.group(group));
        let before = entry.pending;
        let after = if sign == Sign::Add { before + count } else { before - count };
        let shape = entry.shape.clone();
        let (open, class) = if before == 0 {
            let open = self.partitions_for(meta.queue, &shape).into();
            let class = self.demand_class(&shape, &open);
            (open, class)
        } else {
            (entry.partitions.clone(), entry.demand_class)
        };
        let suited = class.and_then(|class| self.demand.count(sign, class, count));
        let suited = suited.as_deref().unwrap_or_default();
        let partitions = PendingPartitions { open: &open, suited };
        self.usages.wait(sign, &self.tree, (&meta, &shape), partitions, count);
        if before == 0 || after == 0 {
            suited.iter().for_each(|&partition| self.index_presence(sign, id, partition, 1));
            self.wake_competing_users(meta.queue);
        }
        self.change_app(id, |app| {
            let entry = &mut app.groups[group.index()];
            (entry.pending, entry.partitions) = (after, open);
            entry.demand_class = if after > 0 { class } else { None };
            note(&mut entry.arrivals);
            sign.apply(&mut app.pending, count.into());
        });
    }

    /// Charges all waiting work afresh, for when the partitions open to it may have changed.
    pub(super) fn recharge_pending(&mut self) {
        // An application seems to end while its tasks are released, so those events are discarded.
        let log = self.log.clone();
        for id in self.apps.pending.clone().iter().map(AppId) {
            for (group, count) in self.waiting_counts(id) {
                self.charge_pending(Sign::Remove, id, group, count, |_| {});
                self.charge_pending(Sign::Add, id, group, count, |_| {});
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

    /// Records running tasks of one group, whatever the limits, and returns how many. `next` yields
    /// each in turn, and sees the nodes already charged with the earlier ones.
    pub(crate) fn start_tasks(
        &mut self,
        id: AppId,
        group: GroupId,
        mut next: impl FnMut(&Self) -> Option<NewTask>,
    ) -> u32 {
        let Some(app) = self.apps.get(id) else { return 0 };
        let (meta, shape) = (app.meta.clone(), app.group(group).shape.clone());
        let (mut next_task, mut tasks) = (app.next_task, SmallVec::<[_; 1]>::new());
        while let Some(NewTask { node, borrowed, names, resumed }) = next(self) {
            let (number, started) = resumed.unwrap_or((next_task, self.now_or_zero()));
            next_task = next_task.wrapping_add(resumed.is_none().into());
            let task = Task { group, node, started, borrowed, names };
            let task_id = TaskId { app: id, number };
            if let Some(duration) = shape.duration {
                self.apps.endings.insert((started.after(duration), task_id));
            }
            if let Some(node) = node {
                self.nodes.charge(Sign::Add, node, task_id, (meta.queue, borrowed), &shape.demand);
                let action = if borrowed { TaskAction::Borrowed } else { TaskAction::Started };
                if let Some(now) = self.now()
                    && let Some(event) = self.event_on(node, (&meta, &shape), number, action)
                {
                    self.log.push(now, EventBody::Task(event));
                }
            }
            tasks.push((self.charge_key(&task), number, task));
        }
        for run in tasks.chunk_by(|a, b| a.0 == b.0) {
            let (charge_key, count) = (run[0].0, run.len() as u64);
            self.usages.charge(Sign::Add, &self.tree, (&meta, &shape), charge_key, count);
            self.index_presence(Sign::Add, id, charge_key.partition, count);
        }
        let count = tasks.len() as u32;
        if count > 0 {
            if tasks.iter().any(|(_, _, task)| task.name().is_some()) {
                self.apps.note_names(id);
            }
            if let Some(affinity) = &shape.affinity {
                let nodes = tasks.iter().filter_map(|(_, _, task)| task.node);
                self.index_affinity(Sign::Add, affinity, nodes);
            }
            self.change_app(id, |app| {
                let running = &mut app.groups[group.index()].running;
                (*running, app.next_task) = (running.saturating_add(count), next_task);
                tasks.into_iter().for_each(|(_, number, task)| app.tasks.insert(number, task));
            });
            self.backlog.note_usage_change();
            self.wake_competing_users(meta.queue);
        }
        count
    }

    pub(crate) fn start_task(&mut self, id: AppId, group: GroupId, task: NewTask) {
        let mut task = Some(task);
        self.start_tasks(id, group, |_| task.take());
    }

    pub(crate) fn task_ids(&self, app: AppId) -> Vec<TaskId> {
        let numbers = self.apps.get(app).into_iter().flat_map(|app| app.tasks.numbers());
        numbers.map(|number| TaskId { app, number }).collect()
    }

    /// Releases a running task, and wakes whatever waited for its room. If it is to
    /// wait again, the caller logs why.
    pub(crate) fn stop_task(&mut self, id: TaskId, stop_reason: StopOutcome) {
        let Some((app, task, shape)) = self.apps.task(id) else { return };
        let (queue, task, shape) = (app.meta.queue, task.clone(), shape.clone());
        // The rest of a gang may have been tied to where this task ran.
        if app.meta.gang && app.pending > 0 {
            self.backlog.wake(id.app);
        }
        self.charge_running(Sign::Remove, id);
        if let Some(duration) = shape.duration {
            self.apps.endings.remove(&(task.started.after(duration), id));
        }
        match stop_reason {
            StopOutcome::Finished => self.record_task(id, TaskAction::Finished),
            StopOutcome::Failed => self.record_task(id, TaskAction::Failed),
            StopOutcome::WaitsAgain => self.add_pending(id.app, task.group, 1),
            StopOutcome::Evicted => {}
        }
        if task.name().is_some() {
            self.apps.note_names(id.app);
        }
        self.change_app(id.app, |app| {
            app.tasks.remove(id.number);
            let group = &mut app.groups[task.group.index()];
            group.running -= 1;
            group.finished =
                group.finished.saturating_add((stop_reason == StopOutcome::Finished).into());
            group.failed = group.failed.saturating_add((stop_reason == StopOutcome::Failed).into());
        });
        if let Some(node) = task.node {
            self.take_off_node(id, node, (queue, task.borrowed), &shape);
            self.note_progress(node);
        }
        self.wake_for_room(queue, self.charge_key(&task).partition);
    }

    pub(super) fn take_off_node(
        &mut self,
        id: TaskId,
        node: NodeId,
        holder: (QueueId, bool),
        shape: &TaskShape,
    ) {
        self.nodes.charge(Sign::Remove, node, id, holder, &shape.demand);
        if let Some(affinity) = &shape.affinity {
            self.index_affinity(Sign::Remove, affinity, [node]);
        }
    }

    /// Adds or removes a task's affinity on each of `nodes`, and wakes the work that it may
    /// unblock.
    pub(super) fn index_affinity(
        &mut self,
        sign: Sign,
        affinity: &Arc<InterTaskRules>,
        nodes: impl IntoIterator<Item = NodeId>,
    ) {
        self.affinity.apply(sign, affinity, nodes);
        self.backlog.wake_for_affinity(sign, affinity, &self.apps.pending);
    }

    /// Wakes the work that waits for `queue` to hold less, or for room on `partition`.
    pub(super) fn wake_for_room(&mut self, queue: QueueId, partition: PartitionId) {
        for wait in self.tree.lineage(queue).map(WakeOn::Queue).chain([WakeOn::Room(partition)]) {
            self.backlog.release(wait);
        }
        self.backlog.note_usage_change();
    }

    /// Wakes the work that is blocked by a fair share among users, in `queue` or above it.
    pub(super) fn wake_competing_users(&mut self, queue: QueueId) {
        let is_shared = |&queue: &QueueId| self.tree.get(queue).has_min_user_percent;
        for queue in self.tree.lineage(queue).filter(is_shared) {
            self.backlog.release(WakeOn::UserShareChanged(queue));
        }
    }

    fn record_task(&mut self, id: TaskId, action: TaskAction) {
        if let Some((now, event)) = self.now().zip(self.task_event(id, action)) {
            self.log.push(now, EventBody::Task(event));
        }
    }

    /// `None` unless the task runs on a listed node.
    pub(crate) fn task_event(&self, id: TaskId, action: TaskAction) -> Option<TaskEvent> {
        let (app, task, shape) = self.apps.task(id)?;
        self.event_on(task.node?, (&app.meta, shape), id.number, action)
    }

    fn event_on(
        &self,
        node: NodeId,
        (meta, shape): (&Arc<AppMeta>, &Arc<TaskShape>),
        number: u32,
        action: TaskAction,
    ) -> Option<TaskEvent> {
        let node = self.nodes.get(node)?;
        Some(TaskEvent {
            meta: meta.clone(),
            shape: shape.clone(),
            node: node.info.name.clone(),
            number,
            partition: self.partition_name(node.sums.partition),
            action,
        })
    }

    /// Charges a running task to its queue, on the partition where its node is now.
    pub(super) fn charge_running(&mut self, sign: Sign, id: TaskId) {
        let Some((app, task, shape)) = self.apps.task(id) else { return };
        let charge_key = self.charge_key(task);
        self.usages.charge(sign, &self.tree, (&app.meta, shape), charge_key, 1);
        self.index_presence(sign, id.app, charge_key.partition, 1);
    }

    /// A task on a node that the cluster does not list counts as on one that is down.
    pub(crate) fn charge_key(&self, task: &Task) -> ChargeKey {
        let sums = task.node.and_then(|node| self.nodes.get(node)).map(|node| &node.sums);
        ChargeKey {
            partition: sums.map_or(PartitionId::DEFAULT, |sums| sums.partition),
            ready: sums.is_some_and(|sums| sums.state == NodeState::Ready),
            borrowed: task.borrowed,
        }
    }

    pub(super) fn index_presence(
        &mut self,
        sign: Sign,
        id: AppId,
        partition: PartitionId,
        count: u64,
    ) {
        let Some(app) = self.apps.records.get_mut(&id) else { return };
        if Arc::make_mut(app).count_presence(sign, partition, count) {
            self.apps.by_partition.apply(sign, &partition, id.0);
        }
    }
}
