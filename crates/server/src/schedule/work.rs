//! The changes to work and nodes that need more than one call to the core.
//!
//! Invariant: each may be sent twice, as a client does that has lost an answer. Whose an
//! application is, and whom a queue admits, is checked on the state that is changed.

use allot_core::{Cluster, in_words, query};
use allot_model::QueuePath;
use allot_model::access::{Identity, Role};
use allot_model::format::{excerpt, integer};
use allot_model::query::Window;
use allot_model::report::{AppDetail, AppState};
use allot_model::spec::{AppSpec, GroupSpec, NodeSpec};

use super::WriteError;
use super::state::State;
use crate::Act;
use crate::store::fingerprint;

/// The most tasks that one application may have running or waiting.
const MOST_TASKS: u64 = 1_000_000;
/// The most requests that one application may make.
const MOST_REQUESTS: u64 = 10_000;

/// `spec` as `who` may submit it. A submitter's is their own, whatever user it names, and the queue
/// in which it would be placed must admit them.
pub fn claim(cluster: &Cluster, who: &Identity, spec: AppSpec) -> Result<AppSpec, WriteError> {
    if who.role == Role::Admin {
        return Ok(spec);
    }
    let spec = AppSpec { user: who.user.clone(), ..spec };
    check_acl(cluster, who, &cluster.queue_of(&spec)).map(|()| spec)
}

impl State {
    /// Takes in an application. False if that very one is there already.
    pub fn submit(&mut self, act: Act, spec: AppSpec) -> Result<bool, WriteError> {
        check(&spec)?;
        let spec = claim(self.cluster(), &act.who, spec)?;
        let id = spec.id.clone();
        // Tried first, since looking for an application that is not there costs a search for
        // its like.
        if let Err(finding) = self.cluster().submit(spec.clone()) {
            let Ok(earlier) = self.app(&id) else {
                return Err(WriteError::Refused(finding.message));
            };
            if earlier.app.state != AppState::Rejected || !owns(&act.who, &earlier.app.user) {
                let taken = format!("another application has the id `{}`", excerpt(&id));
                let is_repeat = self.cluster().receipt(&id) == Some(fingerprint(&spec));
                return if is_repeat { Ok(false) } else { Err(WriteError::Conflict(taken)) };
            }
            // A rejected one never held anything, so it makes way for a second attempt.
            self.remove_app(&id)?;
            return self.submit(act, spec);
        }
        let app = self.app(&id)?.app;
        if app.state == AppState::Rejected {
            return Err(WriteError::Refused(app.message));
        }
        self.cluster().set_receipt(&id, fingerprint(&spec));
        self.record(act, format!("Submitted application `{id}` to {}.", app.queue), None);
        Ok(true)
    }

    /// Refuses to let `who` change an application that is somebody else's.
    pub fn check_owner(&self, who: &Identity, id: &str) -> Result<(), WriteError> {
        if who.role == Role::Admin || owns(who, &self.app(id)?.app.user) {
            return Ok(());
        }
        let (id, user) = (excerpt(id), excerpt(&who.user));
        Err(WriteError::Forbidden(format!(
            "application `{id}` is not yours, and `{user}` is no admin"
        )))
    }

    pub fn remove_app(&mut self, id: &str) -> Result<(), WriteError> {
        self.app(id)?;
        self.cluster().remove_app(id);
        Ok(())
    }

    pub fn add_request(
        &mut self,
        who: &Identity,
        id: &str,
        request: GroupSpec,
    ) -> Result<(), WriteError> {
        // On a copy, since only the core knows whether this is a repeat that adds nothing.
        let mut changed = self.cluster().clone();
        changed.add_request(id, request)?;
        let AppDetail { app, group_count, .. } = query::app(&changed, id, Window::first(0))?;
        check_acl(&changed, who, &app.queue)?;
        check_size(app.running + app.pending, group_count)?;
        *self.cluster() = changed;
        Ok(())
    }

    pub fn put_node(&mut self, node: NodeSpec) -> Result<(), WriteError> {
        self.cluster().register_nodes(vec![node]).map_err(|it| WriteError::Refused(in_words(&it)))
    }

    pub fn remove_node(&mut self, name: &str) -> Result<(), WriteError> {
        query::node(self.cluster(), name, Window::first(0))?;
        self.cluster().remove_node(name);
        Ok(())
    }

    fn app(&self, id: &str) -> Result<AppDetail, WriteError> {
        Ok(query::app(self.engine.cluster(), id, Window::first(0))?)
    }
}

fn owns(who: &Identity, user: &str) -> bool {
    who.role == Role::Admin || who.user == user
}

fn check_acl(cluster: &Cluster, who: &Identity, queue: &QueuePath) -> Result<(), WriteError> {
    let Some((holder, _)) = cluster.acl_of(queue).filter(|(_, acl)| !acl.admits(who)) else {
        return Ok(());
    };
    let (user, whose) = (
        excerpt(&who.user),
        if holder == queue { "its ACL".into() } else { format!("the ACL of {holder}") },
    );
    let cause = format!(
        "queue {queue} does not admit `{user}`: {whose} lists neither them nor their groups"
    );
    Err(WriteError::Forbidden(cause))
}

/// Refuses what a scenario may say and a submission may not.
fn check(spec: &AppSpec) -> Result<(), WriteError> {
    let fault = if matches!(spec.id.as_str(), "." | "..") {
        // Clients resolve these in an address, so the application could never be reached.
        "an application's id cannot be `.` or `..`"
    } else if !spec.at.is_zero() {
        "`at` is for scenarios; an application is submitted when it is sent"
    } else if spec.groups.iter().any(|group| !group.running.is_empty()) {
        "`node` is for scenarios, since it passes every limit; choose nodes with `selector`"
    } else {
        let tasks = spec.groups.iter().map(|group| u64::from(group.pending)).sum();
        return check_size(tasks, spec.groups.len() as u64);
    };
    Err(WriteError::Refused(fault.into()))
}

fn check_size(tasks: u64, requests: u64) -> Result<(), WriteError> {
    for (given, most, noun) in [(tasks, MOST_TASKS, "tasks"), (requests, MOST_REQUESTS, "requests")]
    {
        if given > most {
            let (given, most) = (integer(given.into()), integer(most.into()));
            let cause = format!("an application may have {most} {noun} at most, not {given}");
            return Err(WriteError::Refused(cause));
        }
    }
    Ok(())
}
