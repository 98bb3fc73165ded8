//! The changes to work and nodes that need more than one call to the core.
//!
//! Invariant: each may be sent twice, as a client does that has lost an answer.

use allot_core::query;
use allot_model::format::{excerpt, integer};
use allot_model::query::Window;
use allot_model::report::{AppDetail, AppState};
use allot_model::spec::{AppSpec, GroupSpec, NodeSpec};

use super::WriteError;
use super::state::State;
use crate::store::fingerprint;

/// The most tasks that one application may have running or waiting.
const MOST_TASKS: u64 = 1_000_000;
/// The most requests that one application may make.
const MOST_REQUESTS: u64 = 10_000;

impl State {
    /// Takes in an application. False if that very one is there already.
    pub fn submit(&mut self, spec: AppSpec) -> Result<bool, WriteError> {
        check(&spec)?;
        let id = spec.id.clone();
        // Tried first, since looking for an application that is not there costs a search for
        // its like.
        if let Err(finding) = self.cluster().submit(spec.clone()) {
            let Ok(earlier) = self.app(&id) else {
                return Err(WriteError::Refused(finding.message));
            };
            if earlier.app.state != AppState::Rejected {
                let taken = format!("another application has the id `{}`", excerpt(&id));
                let is_repeat = self.cluster().receipt(&id) == Some(fingerprint(&spec));
                return if is_repeat { Ok(false) } else { Err(WriteError::Conflict(taken)) };
            }
            // A rejected one never held anything, so it makes way for a second attempt.
            self.remove_app(&id)?;
            return self.submit(spec);
        }
        let app = self.app(&id)?.app;
        if app.state == AppState::Rejected {
            return Err(WriteError::Refused(app.message));
        }
        self.cluster().set_receipt(&id, fingerprint(&spec));
        Ok(true)
    }

    pub fn remove_app(&mut self, id: &str) -> Result<(), WriteError> {
        self.app(id)?;
        self.cluster().remove_app(id);
        Ok(())
    }

    pub fn add_request(&mut self, id: &str, request: GroupSpec) -> Result<(), WriteError> {
        // On a copy, since only the core knows whether this is a repeat that adds nothing.
        let mut changed = self.cluster().clone();
        changed.add_request(id, request)?;
        let AppDetail { app, group_count, .. } = query::app(&changed, id, Window::first(0))?;
        check_size(app.running + app.pending, group_count)?;
        *self.cluster() = changed;
        Ok(())
    }

    pub fn put_node(&mut self, node: NodeSpec) -> Result<(), WriteError> {
        self.cluster().register_nodes(vec![node]).map_err(|findings| {
            let messages: Vec<_> = findings.into_iter().map(|it| it.message).collect();
            WriteError::Refused(messages.join("; "))
        })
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
