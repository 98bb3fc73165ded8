//! The routes for an application's life cycle. Each needs a token, and replies after the scheduling
//! round that follows the change.

use std::time::Duration;

use allot_model::Params;
use allot_model::body::{Application, TaskRequest};
use allot_model::report::{AppRow, HeartbeatResponse};
use reqwest::{Method, StatusCode};

use crate::list::param;
use crate::{Client, Result};

/// The reply to a submission.
#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    /// The application after its first scheduling round.
    pub app: AppRow,
    /// False if an identical application had already been submitted.
    pub is_new: bool,
}

impl Client {
    /// Submits an application. A rejection is a [`crate::Error::Problem`] with status 422 and the reason.
    pub fn submit(&self, app: &Application) -> Result<Submission> {
        let response = self.send_json(Method::POST, &["apps"], Params::default(), app)?;
        let is_new = response.status() == StatusCode::CREATED;
        Ok(Submission { app: self.json(response)?, is_new })
    }

    /// Asks for more tasks, which must have a name. The same request again adds nothing.
    pub fn request(&self, app: &str, tasks: &TaskRequest) -> Result<AppRow> {
        self.put(&["apps", app, "requests", &tasks.name], tasks)
    }

    /// Renews the lease, and gives the application's first 10,000 tasks and its events since
    /// `cursor`, which is 0 at first. With no new event, it waits up to `wait`, in whole seconds.
    pub fn heartbeat(&self, app: &str, cursor: u64, wait: Duration) -> Result<HeartbeatResponse> {
        let params = param("after", Some(cursor)).plus("wait", wait.as_secs());
        let request = self.request_to(Method::POST, &["apps", app, "heartbeat"], params)?;
        self.json(self.send(request.timeout(self.timeout.saturating_add(wait)))?)
    }

    /// Ends the task with that number.
    pub fn release(&self, app: &str, task: u32, failed: bool) -> Result<()> {
        let route = ["apps", app, "tasks", &task.to_string(), "release"];
        self.send_empty(Method::POST, &route, param("failed", Some(failed))).map(drop)
    }

    /// Ends an application, which frees all that it holds and keeps its record.
    pub fn finish(&self, app: &str, failed: bool) -> Result<AppRow> {
        self.post(&["apps", app, "finish"], param("failed", Some(failed)))
    }
}
