//! YARN's node label routes under `/ws/v1/cluster`, so that existing scripts keep working.
//!
//! A write is translated to one batch of edits, which is applied like any other admin's. Its body
//! is not read until its caller has been authorized.

mod exception;
mod routes;

use allot_model::format::excerpt;
use allot_service::Writers;
use allot_sources::yarn::admin::AdminRequestError::{self, Argument};
use axum::extract::{Path, Query, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, RequestPartsExt, Router};

pub(crate) use self::exception::RemoteException;
pub use self::routes::yarn_routes;
use self::routes::{Handler, ROUTES, Route};
use crate::api::upload;
use crate::{Caller, Problem, QueryPool};

const BASE: &str = "/ws/v1/cluster";
/// Room for 50,000 nodes with long names.
const MAX_MEBIBYTES: usize = 8;

#[derive(Clone)]
struct YarnState {
    writers: Writers,
    query_pool: QueryPool,
}

/// A request's parameters. As in YARN, unknown ones are ignored; here so is `user.name`.
struct YarnParams {
    /// The node in the path; empty on a route that has none.
    node: String,
    /// Empty values are kept, since YARN takes `labels=` for a label.
    query: Vec<(String, String)>,
}

pub(crate) fn router(writers: Writers, query_pool: QueryPool) -> Router {
    let mut router = Router::new();
    for route in ROUTES {
        let handler =
            any(move |State(yarn): State<YarnState>, request: Request| yarn.answer(route, request));
        router = router.route(&route.pattern(), handler.clone());
        router = router.route(&format!("{}/", route.pattern()), handler);
    }
    // Catch all of `/ws`, since the console would answer an unknown path with HTML.
    for pattern in ["/ws", "/ws/", "/ws/{*rest}"] {
        router = router.route(pattern, any(unknown));
    }
    router.with_state(YarnState { writers, query_pool })
}

async fn unknown(address: Uri) -> RemoteException {
    let path = excerpt(address.path());
    let detail = format!("there is no `{path}`; of YARN's routes, Allot has those for node labels");
    Problem::new(StatusCode::NOT_FOUND, detail).into()
}

impl YarnState {
    async fn answer(self, route: &Route, request: Request) -> Result<Response, RemoteException> {
        let (mut head, body) = request.into_parts();
        let method = if head.method == Method::HEAD { Method::GET } else { head.method.clone() };
        if method != route.method() {
            return Err(Problem::method_not_allowed(vec![&route.method()], &head.method).into());
        }
        let snapshots = self.writers.snapshots().clone();
        match route.handler {
            // The access middleware has already refused callers who may not read.
            Handler::Read(read) => {
                let params = YarnParams::of(&mut head).await?;
                let reply = self.query_pool.run(move || -> Result<Response, RemoteException> {
                    let snapshot = snapshots.find(params.get("cluster")).map_err(Problem::from)?;
                    Ok(Json(read(&snapshot.cluster, &params)?).into_response())
                });
                reply.await?
            }
            Handler::Write(role, read) => {
                let caller = head.extensions.remove::<Caller>().unwrap_or_default();
                let authorized =
                    caller.authorize(role, "yarn", format!("POST {}", head.uri.path()));
                let authorized = authorized
                    .map_err(|why| RemoteException::unauthorized(&caller, route.path, &why))?;
                let params = YarnParams::of(&mut head).await?;
                let body = upload::receive(body, MAX_MEBIBYTES).await?;
                let snapshot = snapshots.find(params.get("cluster")).map_err(Problem::from)?;
                let name = &snapshot.source.name;
                let handle =
                    self.writers.handle(Some(name)).ok_or_else(|| read_only_cluster(name))?;
                let plan = move || read(&params, &body)?.to_batch(&snapshot.cluster);
                let batch = self.query_pool.run(plan).await??;
                if !batch.edits.is_empty() {
                    handle.edit(&authorized, batch).await?;
                }
                Ok(StatusCode::OK.into_response())
            }
        }
    }
}

/// A 404, which is what YARN gives when its labels are not centrally managed.
fn read_only_cluster(cluster: &str) -> Problem {
    let detail = format!("Allot only reads cluster `{cluster}`, and cannot change its labels");
    Problem::new(StatusCode::NOT_FOUND, detail)
}

impl YarnParams {
    async fn of(head: &mut Parts) -> Result<Self, AdminRequestError> {
        let names = head.extract::<Path<Vec<String>>>().await;
        let Path(names) = names.map_err(|error| Argument(error.body_text()))?;
        let Query(query) =
            Query::try_from_uri(&head.uri).map_err(|error| Argument(error.body_text()))?;
        Ok(Self { node: names.concat(), query })
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.query.iter().rfind(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// Each `labels` is one name: commas are not split.
    fn labels(&self) -> Vec<String> {
        let labels = self.query.iter().filter(|(given, _)| given == "labels");
        labels.map(|(_, value)| value.clone()).collect()
    }
}
