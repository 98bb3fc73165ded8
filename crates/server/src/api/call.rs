//! A write on its way in. Invariant: none of its body is read until its token has been accepted.

use allot_core::Cluster;
use allot_model::Params;
use allot_model::query::QueryError;
use axum::body::{Body, Bytes};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::Serialize;

use super::reply::Reply;
use super::{Api, upload};
use crate::Desk;
use crate::problem::Problem;

const MOST_MEBIBYTES: usize = 1;
const HOW_TO_SCHEDULE: &str = "`allot serve` takes changes with --demo, or --file and --schedule";

pub(super) struct Call {
    pub api: Api,
    pub desk: Desk,
    /// The first name in the path, decoded; empty on a route that has none.
    pub name: String,
    /// Likewise the second.
    pub part: String,
    pub params: Params,
    body: Bytes,
}

pub(super) fn authorize(api: &Api, headers: &HeaderMap) -> Result<(), Problem> {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let mut detail = String::from(match header.filter(|it| it.0.eq_ignore_ascii_case("bearer")) {
        Some((_, token)) if api.token.accepts(token.trim()) => return Ok(()),
        Some(_) => "that is not this server's admin token",
        None => "a change needs the admin token, as `Authorization: Bearer TOKEN`",
    });
    // Such a server prints no token, so its user would look for one in vain.
    if api.writer.desks().is_empty() && api.writer.hub().is_ready() {
        detail += &format!("; also, this server only reads its clusters: {HOW_TO_SCHEDULE}");
    }
    Err(Problem::new(StatusCode::UNAUTHORIZED, detail).with_header(WWW_AUTHENTICATE, "Bearer"))
}

impl Call {
    pub async fn receive(
        api: Api,
        names: Vec<String>,
        params: Params,
        body: Body,
    ) -> Result<Self, Problem> {
        let cluster = api.writer.hub().find(params.get("cluster"))?.source.name.clone();
        let desk = api.writer.desk(Some(&cluster)).ok_or_else(|| {
            let detail = format!("Allot only reads cluster `{cluster}`; {HOW_TO_SCHEDULE}");
            Problem::new(StatusCode::CONFLICT, detail)
        })?;
        let body = upload::receive(body, MOST_MEBIBYTES).await?;
        let mut names = names.into_iter();
        let [name, part] = [(); 2].map(|()| names.next().unwrap_or_default());
        Ok(Self { api, desk, name, part, params, body })
    }

    /// What `read` makes of the body, away from the threads that serve connections.
    pub async fn body<T: Send + 'static, E: ToString>(
        &self,
        read: impl FnOnce(&[u8]) -> Result<T, E> + Send + 'static,
    ) -> Result<T, Problem> {
        let body = self.body.clone();
        let read = self.api.readers.run(move || read(&body).map_err(|error| error.to_string()));
        read.await?.map_err(|cause| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, cause))
    }

    /// Refuses a body on a route that would pass over it, as parameters sent in one would be.
    pub fn expect_no_body(&self) -> Result<(), Problem> {
        if matches!(self.body.trim_ascii(), b"" | b"{}") {
            return Ok(());
        }
        let detail = "this route takes no body; its parameters go in the address";
        Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail))
    }

    /// The answer: `report` of the state that followed the change.
    pub async fn answer<T: Serialize>(
        &self,
        cluster: Cluster,
        report: impl FnOnce(&Cluster) -> Result<T, QueryError> + Send + 'static,
    ) -> Result<Response, Problem> {
        let reply = self.api.readers.run(move || Reply::json(&report(&cluster)?)).await??;
        Ok(reply.into_response("", self.api.readers.clone()))
    }
}
