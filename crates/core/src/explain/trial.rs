//! Makes a trial copy of a cluster ready for a round, and changes the waiting work on it.

use crate::prelude::*;

/// How much of an application's waiting work must start for the verdict to be `starts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StartGoal {
    /// Any one task starts.
    Next,
    /// Every waiting task starts.
    All,
    /// The round starts what it can, and the verdict is about the first task that still waits.
    Rest,
}

impl StartGoal {
    pub fn is_met(self, before: &Cluster, after: &Cluster, id: AppId) -> bool {
        before.apps.get(id).zip(after.apps.get(id)).is_some_and(|(before, after)| {
            // A task that is preempted in the round that starts it has not started.
            let has_new_task = after.tasks.since(before.next_task).next().is_some();
            has_new_task && (self == Self::Next || after.pending == 0)
        })
    }
}

impl Cluster {
    /// A copy that has a clock, and all its waiting work charged.
    pub(super) fn for_trial(&self) -> Self {
        let mut trial = self.clone();
        if self.tree.owner.semantics.is_native {
            trial.advance(self.now_or_zero());
            trial.clear_down_nodes();
        } else if self.now().is_none() {
            // The clock does not advance, since only the owner can end its tasks. A cluster that
            // already has a clock is one that Allot schedules, whoever configured it.
            trial.mode = Mode::Estimate { now: self.now_or_zero() };
        }
        trial.charge_reported_work();
        trial.track_creations();
        trial
    }

    /// The first group of an application that may start now.
    pub(super) fn next_group(&self, id: AppId) -> Option<GroupId> {
        self.apps.get(id)?.startable().next().map(|(group, _)| group)
    }

    /// Why an application was refused, if it was. One that Allot refused is made to wait like any
    /// other, so that its other obstacles, and what would help, can be found.
    pub(super) fn requeue_rejected(&mut self, id: AppId) -> Option<Reason> {
        let app = self.apps.get(id)?;
        let queue = app.meta.queue;
        let message = app.message.as_deref().unwrap_or_default().to_owned();
        if !app.meta.rejected {
            if let Some(refusal) = self.owner_refusal(app) {
                return Some(refusal);
            }
            let diagnostic = self.tree.owner.semantics.stopped_queue_diagnostic;
            let blames_queue = diagnostic.is_some_and(|word| message.contains(word));
            return match app.state() {
                AppState::Rejected => Some(self.observed_refusal(id, message)),
                AppState::Failed if blames_queue => self.state_refusal(queue),
                _ => None,
            };
        }
        let asked: Vec<_> = app.groups.iter().map(|group| group.cancelled).collect();
        self.change_app(id, |app| {
            app.meta = Arc::new(AppMeta { rejected: false, ..AppMeta::clone(&app.meta) })
        });
        for (index, count) in asked.into_iter().enumerate() {
            self.add_pending(id, GroupId::at(index), count);
        }
        let refusal = self.state_refusal(queue).or_else(|| self.current_refusal(id));
        let outdated = || format!("{message}. That has changed since: submit it again");
        Some(refusal.unwrap_or_else(|| Reason::new(ReasonCode::Rejected, outdated())))
    }

    fn observed_refusal(&self, id: AppId, message: String) -> Reason {
        let owner = self.tree.owner.name.title();
        let queue = self.apps.get(id).map(|app| app.meta.path.clone());
        let message =
            if message.is_empty() { format!("{owner} does not say why") } else { message };
        Reason { queue, ..Reason::new(ReasonCode::Rejected, message) }
    }

    /// Why an application's waiting tasks would be refused if they were submitted now.
    pub(super) fn current_refusal(&self, id: AppId) -> Option<Reason> {
        let app = self.apps.get(id).filter(|app| app.meta.observation.is_none())?;
        let waiting: Vec<_> =
            app.waiting().map(|(_, group)| (&*group.shape, group.pending)).collect();
        self.refusal(app.meta.queue, app.meta.gang, &waiting)
    }

    /// Frees the room that is held for the waiting tasks of `group`, or for their gang.
    pub(super) fn take_own_reservation(&mut self, id: AppId, group: GroupId) {
        let is_own = |app: &App| {
            app.reserved().iter().any(|placement| app.meta.gang || placement.group == group)
        };
        if self.apps.get(id).is_some_and(is_own) {
            self.take_reservation(id);
        }
    }

    /// Replaces the waiting tasks of `group` with `count` of a changed shape, and returns their
    /// group. The application keeps its place in the queue. Unless it `is_new`, the tasks form a
    /// new last group, as a new request from a YARN application master would.
    pub(super) fn reshape(
        &mut self,
        id: AppId,
        (group, is_new): (GroupId, bool),
        count: u32,
        change: impl FnOnce(&mut TaskShape),
    ) -> Option<GroupId> {
        let app = self.apps.get(id)?;
        let mut shape = TaskShape::clone(&app.group(group).shape);
        let old_demand = shape.demand.clone();
        change(&mut shape);
        for (resource, from) in old_demand.iter() {
            let mut to = shape.demand.get(resource);
            if to < from {
                to = self.allocated(app.meta.queue, self.catalog.name(resource), to);
                shape.demand.set(resource, to);
            }
            if let Some(request) = shape.admission.as_mut().filter(|_| to != from) {
                Arc::make_mut(request).resize(self.catalog.name(resource), from, to);
            }
        }
        // Work that is left with no selector of its own gets its queue's.
        shape.constraints = shape.constraints.or(&self.tree.get(app.meta.queue).defaults);
        self.take_pending(id, group, u32::MAX);
        let group = self.change_app(id, |app| {
            if !is_new {
                app.groups.push(TaskGroup::of(shape));
                return GroupId::at(app.groups.len() - 1);
            }
            app.groups[group.index()] = TaskGroup::of(shape);
            group
        })?;
        self.add_pending(id, group, count);
        Some(group)
    }
}
