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
use allot_service::Writers;
use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::any;
use tokio::sync::Semaphore;

use self::access::ServerRequest;
use self::reply::{HandlerResult, Reply};
use self::routes::Handler;
use self::snapshot_request::SnapshotRequest;
use self::writer_request::WriterRequest;
use crate::query_pool::QueryPool;
use crate::router::read_only;
use crate::{Access, Caller};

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
    caller.check(route.rule).map_err(refuse)?;
    let params = Params::parse(head.uri.query().unwrap_or_default());
    parameter::check(&params, route.parameters)?;
    let respond = |reply: Reply| reply.into_response(route.id, api.query_pool.clone());
    match &route.handler {
        Handler::AllClusters(answer) => {
            api.query_pool.read(move |snapshots| answer(snapshots, &params)).await.map(respond)
        }
        Handler::Snapshot(answer) => {
            let ask = api.query_pool.read(move |snapshots| {
                let snapshot = snapshots.find(params.get("cluster"))?;
                let (cluster, source) = (&snapshot.cluster, &snapshot.source_now());
                let request =
                    SnapshotRequest { cluster, source, name: &names.concat(), params: &params };
                Ok((freshness::headers(source), answer(request)))
            });
            let (headers, reply) = ask.await?;
            Ok((headers, reply.map(respond)).into_response())
        }
        Handler::History(answer) => {
            let reader = api.writers.history();
            api.query_pool.run(move || answer(&reader, &params)).await?.map(respond)
        }
        Handler::Stream => event_stream::open(api, caller, &params, &head.headers).await,
        Handler::Trial(run) => trials::answer(api, route, *run, names.concat(), params, body).await,
        Handler::Scheduled(run) => {
            run(WriterRequest::receive(api, route, caller, head, names, params, body).await?).await
        }
        Handler::Server(run) => {
            let (action, name) = (writer_request::action(&head), names.concat());
            run(ServerRequest { api, caller, action, name, params, body }).await
        }
    }
}
