//! A request to a cluster's writer. Its body is not read until its caller has been authorized.

use allot_core::Cluster;
use allot_model::Params;
use allot_model::query::QueryError;
use allot_service::{AppHandle, AuthorizedAction, WriterHandle};
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Serialize;

use super::{ApiState, Handler, HandlerResult, Reply, Route, ServerRequest, upload};
use crate::{AccessDenied, Caller, Problem};

const MAX_MEBIBYTES: usize = 1;
const HOW_TO_SCHEDULE: &str = "`allot serve` takes changes with --demo, or --file and --schedule";

pub(super) struct WriterRequest {
    pub api: ApiState,
    pub handle: WriterHandle,
    pub caller: Caller,
    pub authorized: AuthorizedAction,
    pub head: Parts,
    /// The first path parameter, decoded; empty on a route that has none.
    pub name: String,
    /// The second path parameter: the name of an application's request, or a task's number.
    pub item: String,
    pub params: Params,
    body: Bytes,
}

/// The response to a caller who does not have the access that a route requires.
pub(super) fn denied_problem(api: &ApiState, route: &Route, denied: AccessDenied) -> Problem {
    // A read-only server prints no token, so say why rather than let the user search for one.
    let is_read_only = api.writers.handles().is_empty() && api.writers.snapshots().is_ready();
    let problem = Problem::from(denied);
    if is_read_only && matches!(route.handler, Handler::Scheduled(_)) {
        let hint = format!("also, this server only reads its clusters: {HOW_TO_SCHEDULE}");
        return problem.and(&hint);
    }
    problem
}

impl WriterRequest {
    pub async fn receive(request: ServerRequest) -> Result<Self, Problem> {
        let authorized = request.authorize()?;
        let ServerRequest { api, route, caller, head, names, params, body } = request;
        let cluster = api.writers.snapshots().find(params.get("cluster"))?.source.name.clone();
        let handle = api.writers.handle(Some(&cluster)).ok_or_else(|| {
            let detail = format!("Allot only reads cluster `{cluster}`; {HOW_TO_SCHEDULE}");
            Problem::new(StatusCode::CONFLICT, detail)
        })?;
        let max = route.upload.map_or(MAX_MEBIBYTES, |spec| spec.max_mebibytes);
        let body = upload::receive(body, max).await?;
        let mut names = names.into_iter();
        let [name, item] = [(); 2].map(|()| names.next().unwrap_or_default());
        Ok(Self { api, handle, caller, authorized, head, name, item, params, body })
    }

    /// The application that the first path parameter names.
    pub fn app(&self) -> AppHandle<'_> {
        self.handle.app(&self.authorized, &self.name)
    }

    /// Parses the body with `read`, off the async runtime's threads.
    pub async fn body<T: Send + 'static, E: ToString + 'static>(
        &self,
        read: impl FnOnce(&[u8]) -> Result<T, E> + Send + 'static,
    ) -> Result<T, Problem> {
        let body = self.body.clone();
        let invalid = |error: E| Problem::unprocessable(error.to_string());
        self.api.query_pool.run(move || read(&body).map_err(invalid)).await?
    }

    /// Refuses a body on a route that takes none, since parameters sent in it would be ignored.
    pub fn expect_no_body(&self) -> Result<(), Problem> {
        if matches!(self.body.trim_ascii(), b"" | b"{}") {
            return Ok(());
        }
        let detail = "this route takes no body; its parameters go in the address";
        Err(Problem::unprocessable(detail))
    }

    /// Responds with `report` of `cluster`, the state that followed the change.
    pub async fn answer<T: Serialize>(
        &self,
        cluster: Cluster,
        report: impl FnOnce(&Cluster) -> Result<T, QueryError> + Send + 'static,
    ) -> HandlerResult {
        let reply = self.api.query_pool.run(move || Reply::json(&report(&cluster)?)).await??;
        Ok(reply.into_response("", self.api.query_pool.clone()))
    }
}
