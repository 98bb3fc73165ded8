//! What an application's master may do after submission. Each call is safe to repeat, but for
//! cancelling a count.

use crate::prelude::*;

/// The most requests that one application may make.
const MAX_REQUESTS: usize = 10_000;

/// Why a change to an application was not made.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AppError {
    /// There is no such application, request or task.
    #[error(transparent)]
    Unknown(#[from] QueryError),
    #[error(transparent)]
    Conflict(#[from] AppConflict),
    #[error(transparent)]
    Refused(#[from] Unsatisfiable),
}

/// How a change to an application clashes with what has already happened.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AppConflict {
    #[error("`{0}` is already the name of another request")]
    NameTaken(String),
    #[error("Application `{app_id}` was rejected{}", because(reason.as_deref()))]
    Rejected { app_id: String, reason: Option<Arc<str>> },
    #[error("Application `{app_id}` has ended{}", because(reason.as_deref()))]
    Ended { app_id: String, reason: Option<Arc<str>> },
}

fn because(reason: Option<&str>) -> String {
    reason.map(|reason| format!(": {reason}")).unwrap_or_default()
}

/// Why a request for more tasks could never be granted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unsatisfiable {
    #[error("The request {0}")]
    Resources(TooManyResources),
    #[error("An application may make {} requests", integer(MAX_REQUESTS as u128))]
    TooManyRequests,
    #[error("The application already has a driver")]
    SecondDriver,
    /// The application's queue has been removed, or is no longer a leaf.
    #[error("Queue {0} takes no more work")]
    QueueGone(QueuePath),
    /// A check that a new submission also has to pass.
    #[error("{}", .0.message)]
    Admission(Box<Reason>),
}

impl Cluster {
    /// Asks for more tasks, under a name. The same request again changes nothing.
    pub fn add_request(&mut self, app: &str, spec: GroupSpec) -> Result<(), AppError> {
        let (id, _) = self.open_app(app)?;
        let mut next = self.clone();
        next.register_resources(spec.resources.names()).map_err(Unsatisfiable::Resources)?;
        let (_, found) = next.open_app(app)?;
        let (meta, name) = (&found.meta, excerpt(&spec.name));
        let group = next.group(&spec, meta.queue, meta.options.as_deref());
        if let Some(known) = found.groups.iter().find(|known| known.shape.name == spec.name) {
            if known.shape == group.shape && known.asked() == u64::from(spec.pending) {
                return Ok(());
            }
            return Err(AppConflict::NameTaken(name).into());
        }
        if found.groups.len() >= MAX_REQUESTS {
            return Err(Unsatisfiable::TooManyRequests.into());
        }
        if group.shape.driver && found.groups.iter().any(|known| known.shape.driver) {
            return Err(Unsatisfiable::SecondDriver.into());
        }
        let queue = next.tree.get(meta.queue);
        if queue.spec.path != meta.path || !queue.is_leaf() {
            return Err(Unsatisfiable::QueueGone(meta.path.clone()).into());
        }
        let waiting = found.waiting().map(|(_, group)| (&*group.shape, group.pending));
        let waiting: Vec<_> = waiting.chain([(&*group.shape, spec.pending)]).collect();
        // A draining queue lets its applications grow, but lets none that has ended come back.
        let ended = found.state().has_ended().then(|| next.state_refusal(meta.queue)).flatten();
        if let Some(reason) = ended.or_else(|| next.refusal(meta.queue, meta.gang, &waiting)) {
            return Err(Unsatisfiable::Admission(Box::new(reason)).into());
        }
        let index = GroupId::at(found.groups.len());
        next.change_app(id, |app| app.groups.push(group));
        next.add_pending(id, index, spec.pending);
        let tasks = count(spec.pending.into(), "more task");
        let text = EventText::plain(format!("asked for {tasks}, as `{name}`"));
        next.record_app(id, EventKind::Submitted, text);
        next.changed();
        *self = next;
        Ok(())
    }

    /// Withdraws up to `count` waiting tasks of a request, or all of them, and tells how many.
    pub fn cancel_request(
        &mut self,
        app: &str,
        name: &str,
        count: Option<u32>,
    ) -> Result<u32, AppError> {
        let (id, app) = self.find_app_by_id(app)?;
        let index = app.groups.iter().position(|group| group.shape.name == name);
        let group = GroupId::at(index.ok_or_else(|| QueryError::unknown("request", name))?);
        let count = app.group(group).pending.min(count.unwrap_or(u32::MAX));
        self.cancel(id, group, count);
        self.backlog.wake(id);
        self.changed();
        Ok(count)
    }

    /// Ends one task. One that has already ended, or been preempted, is left as it is.
    pub fn release(&mut self, app: &str, task: u32, failed: bool) -> Result<(), AppError> {
        let (id, app) = self.find_app_by_id(app)?;
        if task >= app.next_task {
            return Err(QueryError::unknown("task", &task.to_string()).into());
        }
        self.stop_task(TaskId { app: id, number: task }, stop_reason(failed));
        self.changed();
        Ok(())
    }

    /// Starts an application's lease again. One without a lease is left as it is.
    pub fn renew(&mut self, app: &str) -> Result<(), AppError> {
        let (id, _) = self.open_app(app)?;
        self.start_lease(id);
        self.changed();
        Ok(())
    }

    /// Frees all that an application holds or waits for, and keeps its record.
    pub fn end_app(&mut self, app: &str, failed: bool) -> Result<(), AppError> {
        let (id, _) = self.find_app_by_id(app)?;
        self.end(id, if failed { AppState::Failed } else { AppState::Finished }, None);
        self.changed();
        Ok(())
    }

    /// Ends an application for good, in `state`, unless that has been done.
    pub(super) fn end(&mut self, id: AppId, state: AppState, reason: Option<&str>) {
        if self.apps.get(id).is_none_or(|app| !app.is_open()) {
            return;
        }
        let expires = self.change_app(id, |app| {
            (app.ended, app.message) = (Some(state), reason.map(Arc::from));
            app.expires.take()
        });
        if let Some(expires) = expires.flatten() {
            self.apps.leases.remove(&(expires, id));
        }
        for (group, count) in self.waiting_counts(id) {
            self.cancel(id, group, count);
        }
        let stop_reason = stop_reason(state == AppState::Failed);
        self.task_ids(id).into_iter().for_each(|task| self.stop_task(task, stop_reason));
    }

    pub(super) fn start_lease(&mut self, id: AppId) {
        let live = self.apps.get(id).filter(|app| app.is_open());
        let lease = live.and_then(|app| app.meta.options.as_ref()?.lease);
        let Some(expires) = self.now().zip(lease).map(|(now, lease)| now.after(lease)) else {
            return;
        };
        if let Some(old) = self.change_app(id, |app| app.expires.replace(expires)).flatten() {
            self.apps.leases.remove(&(old, id));
        }
        self.apps.leases.insert((expires, id));
    }

    /// Ends an application whose lease has run out. It has failed unless all its work was done.
    pub(super) fn expire(&mut self, id: AppId) {
        let Some(app) = self.apps.get(id) else { return };
        let is_idle = app.pending == 0 && app.tasks.is_empty();
        if is_idle && app.groups.iter().any(|group| group.finished > 0) {
            self.end(id, AppState::Finished, None);
        } else {
            self.end(id, AppState::Failed, Some("Its lease ran out"));
        }
    }

    fn cancel(&mut self, id: AppId, group: GroupId, count: u32) {
        self.take_pending(id, group, count);
        self.change_app(id, |app| {
            let cancelled = &mut app.groups[group.index()].cancelled;
            *cancelled = cancelled.saturating_add(count);
        });
    }

    /// An application that can still ask for tasks.
    fn open_app(&self, name: &str) -> Result<(AppId, &App), AppError> {
        let (id, app) = self.find_app_by_id(name)?;
        if app.is_open() {
            return Ok((id, app));
        }
        let (app_id, reason) = (excerpt(name), app.message.clone());
        if app.meta.rejected {
            return Err(AppConflict::Rejected { app_id, reason }.into());
        }
        Err(AppConflict::Ended { app_id, reason }.into())
    }
}

fn stop_reason(failed: bool) -> StopOutcome {
    if failed { StopOutcome::Failed } else { StopOutcome::Finished }
}
