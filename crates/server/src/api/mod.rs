//! The REST API. One table of routes drives the router, the check of parameters and the OpenAPI
//! document, so the three cannot disagree.

mod access;
mod admin;
mod event_stream;
mod event_watcher;
mod freshness;
mod history;
mod openapi;
mod parameter;
mod parameter_sets;
mod reads;
mod reply;
mod route_match;
mod routes;
mod snapshot_request;
mod trials;
pub(crate) mod upload;
mod writer_request;
mod writes;

use std::sync::Arc;

use allot_model::Params;
use allot_model::access::Role;
use allot_service::{AuthorizedAction, Writers};
use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use axum::routing::any;
use tokio::sync::Semaphore;

use self::event_watcher::{EventBatch, EventWatcher};
use self::reply::{HandlerResult, Reply, ReplyResult};
use self::routes::{BodySpec, Handler, Route};
use self::snapshot_request::SnapshotRequest;
use self::trials::TrialRequest;
use self::writer_request::WriterRequest;
use crate::router::read_only;
use crate::{Access, AccessDenied, Caller, QueryPool, RequiredAccess};

const BASE: &str = "/api/v1";
const OPENAPI_PATH: &str = "/api/v1/openapi.json";

#[derive(Clone)]
struct ApiState {
    writers: Writers,
    query_pool: QueryPool,
    access: Access,
    /// Limits how many trials' uploaded bodies are in memory at once.
    uploads: Arc<Semaphore>,
}

/// A request whose caller may use its route, and whose parameters are ones that the route takes.
struct ServerRequest {
    api: ApiState,
    route: &'static Route,
    caller: Caller,
    head: Parts,
    /// The path parameters, decoded.
    names: Vec<String>,
    params: Params,
    body: Body,
}

impl ServerRequest {
    /// Authorizes a change, which the audit log names by the request's method and path.
    fn authorize(&self) -> Result<AuthorizedAction, AccessDenied> {
        let needs = match self.route.access {
            RequiredAccess::Needs(role) => role,
            // Fail closed, so that a mistake in the route table cannot let readers make changes.
            RequiredAccess::Read => Role::Admin,
        };
        let action = format!("{} {}", self.head.method, self.head.uri.path());
        self.caller.authorize(needs, "api", action)
    }
}

pub(crate) fn router(writers: Writers, query_pool: QueryPool, access: Access) -> Router {
    let mut router = Router::new().route(OPENAPI_PATH, read_only(openapi::serve));
    // Catch all of `/api`, since the console would answer an unknown path with HTML.
    for pattern in ["/api", "/api/", "/api/{*rest}"] {
        router = router.route(pattern, any(answer));
    }
    let uploads = Arc::new(Semaphore::new(trials::MAX_UPLOADS));
    router.with_state(ApiState { writers, query_pool, access, uploads })
}

async fn answer(State(api): State<ApiState>, request: axum::extract::Request) -> HandlerResult {
    let (mut head, body) = request.into_parts();
    let caller = head.extensions.remove::<Caller>().unwrap_or_default();
    let (route, names) = route_match::find(&head.method, head.uri.path())?;
    let refuse = |denied| writer_request::denied_problem(&api, route, denied);
    caller.check(route.access).map_err(refuse)?;
    let params = Params::parse(head.uri.query().unwrap_or_default());
    parameter::check(&params, route.parameters)?;
    let query_pool = api.query_pool.clone();
    let respond = |reply: Reply| reply.into_response(route.id, query_pool.clone());
    let request = ServerRequest { api, route, caller, head, names, params, body };
    match &route.handler {
        Handler::AllClusters(answer) => {
            query_pool.read(move |snapshots| answer(snapshots, &request.params)).await.map(respond)
        }
        Handler::Snapshot(answer) => {
            let ask = query_pool.read(move |snapshots| {
                let (name, params) = (&request.names.concat(), &request.params);
                let snapshot = snapshots.find(params.get("cluster"))?;
                let (cluster, source) = (&snapshot.cluster, &snapshot.source_now());
                let request =
                    SnapshotRequest { cluster, waiting: &snapshot.waiting, source, name, params };
                Ok((freshness::headers(source), answer(request)))
            });
            let (headers, reply) = ask.await?;
            Ok((headers, reply.map(respond)).into_response())
        }
        Handler::History(answer) => {
            let reader = request.api.writers.history();
            query_pool.run(move || answer(&reader, &request.params)).await?.map(respond)
        }
        Handler::Stream => event_stream::open(request).await,
        Handler::Trial(run) => trials::answer(request, *run).await,
        Handler::Scheduled(run) => run(WriterRequest::receive(request).await?).await,
        Handler::Server(run) => run(request).await,
    }
}
