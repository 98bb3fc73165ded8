//! The routes that change a cluster. Each needs a token, and answers once the scheduler has had
//! a round on the change.

use std::time::Duration;

use allot_model::Params;
use allot_model::body::{Application, Node, Tasks};
use allot_model::report::{AppRow, Cancelled, Heartbeat, NodeRow};
use reqwest::blocking::Response;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use serde::Serialize;

use crate::list::param;
use crate::{Client, Error};

/// An application that the server has taken in.
#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    /// It, after its first round.
    pub app: AppRow,
    /// False if that very application was there already.
    pub is_new: bool,
}

impl Client {
    /// Submits an application. A rejection is a [`Error::Problem`] with status 422 and the reason.
    pub fn submit(&self, app: &Application) -> Result<Submission, Error> {
        let response = self.upload(Method::POST, &["apps"], Params::default(), app)?;
        let is_new = response.status() == StatusCode::CREATED;
        Ok(Submission { app: self.json(response)?, is_new })
    }

    /// Frees all that an application holds, and forgets it.
    pub fn remove_app(&self, app: &str) -> Result<(), Error> {
        self.act(Method::DELETE, &["apps", app], Params::default()).map(drop)
    }

    /// Asks for more tasks, which must have a name. The same request again adds nothing.
    pub fn request(&self, app: &str, tasks: &Tasks) -> Result<AppRow, Error> {
        let route = ["apps", app, "requests", &tasks.name];
        self.json(self.upload(Method::PUT, &route, Params::default(), tasks)?)
    }

    /// Withdraws `count` of a request's waiting tasks, or all. Gives how many there were.
    pub fn cancel(&self, app: &str, request: &str, count: Option<u32>) -> Result<u32, Error> {
        let route = ["apps", app, "requests", request, "cancel"];
        let response = self.act(Method::POST, &route, param("count", count))?;
        self.json(response).map(|Cancelled { cancelled }| cancelled)
    }

    /// Renews the lease, and gives the application's first 10,000 tasks and its events since
    /// `cursor`, which is 0 at first. If there are none, it waits up to `wait`, in whole seconds.
    pub fn heartbeat(&self, app: &str, cursor: u64, wait: Duration) -> Result<Heartbeat, Error> {
        let params = param("after", Some(cursor)).plus("wait", wait.as_secs());
        let request = self.request_to(Method::POST, &["apps", app, "heartbeat"], params)?;
        self.json(self.send(request.timeout(self.timeout.saturating_add(wait)))?)
    }

    /// Ends the task with that number.
    pub fn release(&self, app: &str, task: u32, failed: bool) -> Result<(), Error> {
        let route = ["apps", app, "tasks", &task.to_string(), "release"];
        self.act(Method::POST, &route, param("failed", Some(failed))).map(drop)
    }

    /// Ends an application, which frees all that it holds and keeps its record.
    pub fn finish(&self, app: &str, failed: bool) -> Result<AppRow, Error> {
        self.json(self.act(
            Method::POST,
            &["apps", app, "finish"],
            param("failed", Some(failed)),
        )?)
    }

    /// Adds a node, or replaces the one of that name.
    pub fn put_node(&self, name: &str, node: &Node) -> Result<NodeRow, Error> {
        self.json(self.upload(Method::PUT, &["nodes", name], Params::default(), node)?)
    }

    /// Removes a node. Its tasks wait again.
    pub fn remove_node(&self, name: &str) -> Result<(), Error> {
        self.act(Method::DELETE, &["nodes", name], Params::default()).map(drop)
    }

    pub(crate) fn act(
        &self,
        method: Method,
        route: &[&str],
        params: Params,
    ) -> Result<Response, Error> {
        self.send(self.request_to(method, route, params)?.timeout(self.timeout))
    }

    pub(crate) fn upload(
        &self,
        method: Method,
        route: &[&str],
        params: Params,
        body: &impl Serialize,
    ) -> Result<Response, Error> {
        let body = serde_json::to_vec(body).map_err(|error| Error::Invalid(error.to_string()))?;
        let request = self.request_to(method, route, params)?.timeout(self.timeout);
        self.send(request.header(CONTENT_TYPE, "application/json").body(body))
    }
}
