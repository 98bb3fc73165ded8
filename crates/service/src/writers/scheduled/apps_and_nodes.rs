//! Changes to applications and nodes.
//!
//! Each is safe to repeat, as a client does that has lost a reply. Ownership and queue ACLs are
//! checked on the writer's thread, against the very state that is changed.

use allot_core::{AppError, Cluster, query};
use allot_model::QueuePath;
use allot_model::access::{Identity, Role};
use allot_model::query::Paging;
use allot_model::report::{AppDetail, AppRow, AppState};
use allot_model::spec::{AppSpec, GroupSpec, NodeSpec};

use super::state::WriterState;
use crate::error::{ConflictError, InvalidChange, PermissionError, WriteResult};
use crate::store::fingerprint;
use crate::{AuthorizedAction, WriteError, WriterHandle};

/// The most tasks that one application may have running or waiting.
const MAX_TASKS: u64 = 1_000_000;
const MAX_REQUESTS: u64 = 10_000;

/// Authorizes a submission. Unless `who` is an admin, the application's user becomes `who`, and the
/// ACL of the queue that it would be placed in must admit them.
pub fn authorize_submission(
    cluster: &Cluster,
    who: &Identity,
    spec: AppSpec,
) -> WriteResult<AppSpec> {
    if who.role == Role::Admin {
        return Ok(spec);
    }
    let spec = AppSpec { user: who.user.clone(), ..spec };
    check_acl(cluster, who, &cluster.queue_of(&spec)).map(|()| spec)
}

/// A method that returns a [`Cluster`] returns the state that was published after the change.
impl WriterHandle {
    /// Submits an application, and returns its row as of the next round.
    pub async fn submit(
        &self,
        authorized: &AuthorizedAction,
        spec: AppSpec,
    ) -> WriteResult<AppRow> {
        let id = spec.id.clone();
        let (_, cluster) = self.submit_app(authorized, spec).await?;
        Ok(query::app(&cluster, &id, Paging::first(0))?.app)
    }

    /// Submits an application. The flag is false if an identical one was already submitted.
    /// A rejection by the scheduler is an error that carries the reason.
    pub async fn submit_app(
        &self,
        authorized: &AuthorizedAction,
        spec: AppSpec,
    ) -> WriteResult<(bool, Cluster)> {
        let authorized = authorized.clone();
        self.send_work_change(move |state| state.submit(authorized, spec)).await
    }

    /// The application `id`, to be changed as `authorized`.
    pub fn app<'a>(&'a self, authorized: &'a AuthorizedAction, id: &'a str) -> AppHandle<'a> {
        AppHandle { writer: self, authorized, id }
    }

    /// Renews an application's lease, and returns its length in seconds if it has one. Heartbeats
    /// are too frequent for the audit log.
    pub async fn renew_lease(&self, who: &Identity, id: &str) -> WriteResult<Option<u64>> {
        let (who, id) = (who.clone(), id.to_owned());
        let renewal = self.send_work_change(move |state| {
            state.check_owner(&who, &id)?;
            match state.cluster().renew(&id) {
                // The application has ended. Its master learns how from the heartbeat's reply.
                Ok(()) | Err(AppError::Conflict(_)) => Ok(state.app(&id)?.lease_seconds),
                Err(error) => Err(WriteError::from(error)),
            }
        });
        Ok(renewal.await?.0)
    }

    /// Registers a node, or replaces the node of that name.
    pub async fn put_node(
        &self,
        authorized: &AuthorizedAction,
        node: NodeSpec,
    ) -> WriteResult<Cluster> {
        let detail = format!("Registered node `{}`.", node.name);
        let put = move |state: &mut WriterState| {
            Ok(state.cluster().register_nodes(vec![node]).map_err(InvalidChange::Node)?)
        };
        Ok(self.apply_audited(authorized, detail, put).await?.1)
    }

    pub async fn remove_node(&self, authorized: &AuthorizedAction, name: String) -> WriteResult {
        let detail = format!("Removed node `{name}`.");
        let remove = move |state: &mut WriterState| {
            query::node(state.cluster(), &name, Paging::first(0))?;
            Ok(state.cluster().remove_node(&name))
        };
        self.apply_audited(authorized, detail, remove).await.map(drop)
    }

    /// Applies `change`, and if it succeeds, records `detail` in the audit log.
    async fn apply_audited<T: Send + 'static>(
        &self,
        authorized: &AuthorizedAction,
        detail: String,
        change: impl FnOnce(&mut WriterState) -> WriteResult<T> + Send + 'static,
    ) -> WriteResult<(T, Cluster)> {
        let authorized = authorized.clone();
        self.send_work_change(move |state| {
            change(state).inspect(|_| state.record(authorized, detail, None))
        })
        .await
    }
}

/// Changes one application, if the caller owns it or is an admin.
pub struct AppHandle<'a> {
    writer: &'a WriterHandle,
    authorized: &'a AuthorizedAction,
    id: &'a str,
}

/// A method that returns a [`Cluster`] returns the state that was published after the change.
impl AppHandle<'_> {
    pub async fn remove(self) -> WriteResult {
        self.change("Removed", WriterState::remove_app).await.map(drop)
    }

    /// Asks for more tasks. Repeating a request adds nothing.
    pub async fn add_request(self, request: GroupSpec) -> WriteResult<Cluster> {
        let who = self.authorized.who.clone();
        let verb = format!("Made request `{}` of", request.name);
        let added = self.change(&verb, move |state, id| {
            // The limits are checked on a changed copy, since only the core knows whether this
            // request is a repeat that adds nothing.
            let mut changed = state.cluster().clone();
            changed.add_request(id, request)?;
            let AppDetail { app, group_count, .. } = query::app(&changed, id, Paging::first(0))?;
            check_acl(&changed, &who, &app.queue)?;
            check_size(app.running + app.pending, group_count)?;
            *state.cluster() = changed;
            Ok(())
        });
        Ok(added.await?.1)
    }

    /// Withdraws `count` of a request's pending tasks, or all. Returns how many it withdrew.
    pub async fn cancel_request(self, request: String, count: Option<u32>) -> WriteResult<u32> {
        let verb = format!("Cancelled waiting tasks in request `{request}` of");
        let cancelled = self.change(&verb, move |state, id| {
            Ok(state.cluster().cancel_request(id, &request, count)?)
        });
        Ok(cancelled.await?.0)
    }

    pub async fn release_task(self, task: u32, failed: bool) -> WriteResult {
        let verb = format!("Released task {task} of");
        self.change(&verb, move |state, id| Ok(state.cluster().release(id, task, failed)?)).await?;
        Ok(())
    }

    pub async fn finish(self, failed: bool) -> WriteResult<Cluster> {
        let verb = if failed { "Ended, as failed," } else { "Finished" };
        Ok(self.change(verb, move |state, id| Ok(state.cluster().end_app(id, failed)?)).await?.1)
    }

    /// The audit log gets the sentence "`verb` application `id`."
    async fn change<T: Send + 'static>(
        self,
        verb: &str,
        change: impl FnOnce(&mut WriterState, &str) -> WriteResult<T> + Send + 'static,
    ) -> WriteResult<(T, Cluster)> {
        let (who, id) = (self.authorized.who.clone(), self.id.to_owned());
        let detail = format!("{verb} application `{id}`.");
        let checked = move |state: &mut WriterState| {
            state.check_owner(&who, &id)?;
            change(state, &id)
        };
        self.writer.apply_audited(self.authorized, detail, checked).await
    }
}

impl WriterState {
    /// Returns false if an identical application was already submitted.
    fn submit(&mut self, authorized: AuthorizedAction, spec: AppSpec) -> WriteResult<bool> {
        check(&spec)?;
        let spec = authorize_submission(self.cluster(), &authorized.who, spec)?;
        let id = spec.id.clone();
        // Submit before looking for a duplicate, since a failed lookup searches for similar ids.
        if let Err(issue) = self.cluster().submit(spec.clone()) {
            let Ok(earlier) = self.app(&id) else {
                return Err(InvalidChange::AppRejected(issue.message.to_string()).into());
            };
            let AppRow { state, user, .. } = earlier.app;
            if state != AppState::Rejected || !owns(&authorized.who, &user) {
                let is_repeat = self.cluster().submission_hash(&id) == Some(fingerprint(&spec));
                return is_repeat.then_some(false).ok_or(ConflictError::AppIdTaken(id).into());
            }
            // A rejected application never held resources, so its owner may reuse its id.
            self.remove_app(&id)?;
            return self.submit(authorized, spec);
        }
        let app = self.app(&id)?.app;
        if app.state == AppState::Rejected {
            return Err(InvalidChange::AppRejected(app.message).into());
        }
        self.cluster().set_submission_hash(&id, fingerprint(&spec));
        self.record(authorized, format!("Submitted application `{id}` to {}.", app.queue), None);
        Ok(true)
    }

    /// Refuses to let `who` change an application that is somebody else's.
    fn check_owner(&self, who: &Identity, id: &str) -> WriteResult {
        if who.role == Role::Admin || owns(who, &self.app(id)?.app.user) {
            return Ok(());
        }
        Err(PermissionError::NotAppOwner { app: id.into(), user: who.user.clone() }.into())
    }

    fn remove_app(&mut self, id: &str) -> WriteResult {
        self.app(id)?;
        self.cluster().remove_app(id);
        Ok(())
    }

    fn app(&self, id: &str) -> WriteResult<AppDetail> {
        self.backend.cluster().require_app(id)?;
        Ok(query::app(self.backend.cluster(), id, Paging::first(0))?)
    }
}

fn owns(who: &Identity, user: &str) -> bool {
    who.role == Role::Admin || who.user == user
}

fn check_acl(cluster: &Cluster, who: &Identity, queue: &QueuePath) -> WriteResult {
    let Some((holder, _)) = cluster.acl_of(queue).filter(|(_, acl)| !acl.admits(who)) else {
        return Ok(());
    };
    let (queue, holder, user) = (queue.clone(), holder.clone(), who.user.clone());
    Err(PermissionError::QueueAcl { queue, holder, user }.into())
}

/// Refuses fields that are valid in a scenario file but not in a submission.
fn check(spec: &AppSpec) -> WriteResult {
    let fault = if matches!(spec.id.as_str(), "." | "..") {
        // HTTP clients normalize these out of a URL, so the application could never be addressed.
        InvalidChange::DotAppId
    } else if !spec.at.is_zero() {
        InvalidChange::DelayedSubmission
    } else if spec.groups.iter().any(|group| !group.running.is_empty()) {
        InvalidChange::PinnedTask
    } else {
        let tasks = spec.groups.iter().map(|group| u64::from(group.pending)).sum();
        return check_size(tasks, spec.groups.len() as u64);
    };
    Err(fault.into())
}

fn check_size(tasks: u64, requests: u64) -> WriteResult {
    for (given, max, noun) in [(tasks, MAX_TASKS, "tasks"), (requests, MAX_REQUESTS, "requests")] {
        if given > max {
            return Err(InvalidChange::AppTooLarge { noun, max, given }.into());
        }
    }
    Ok(())
}
