//! The REST API. One table of routes drives the router, the check of parameters and the OpenAPI
//! document, so the three cannot disagree.

mod freshness;
mod openapi;
mod parameter;
mod reply;
mod request;
mod routes;

use allot_model::Params;
use allot_model::format::excerpt;
use allot_model::query::QueryError;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};

use self::reply::Reply;
use self::request::Request;
use self::routes::{Answer, ROUTES, Route};
use crate::problem::Problem;
use crate::readers::Readers;
use crate::service::read_only;

const BASE: &str = "/api/v1";
const DOCUMENT: &str = "/api/v1/openapi.json";

pub(crate) fn router(readers: Readers) -> Router {
    let mut router = Router::new().route(DOCUMENT, read_only(async || Json(openapi::document())));
    for route in ROUTES {
        // Label keys and application ids contain `/`, so a name takes the rest of the path.
        let pattern = route.address().replace('{', "{*");
        let handler = move |State(readers), path, uri| answer(route, readers, path, uri);
        router = router.route(&pattern, read_only(handler));
    }
    // These would otherwise get the console's page for an unknown address, which is HTML.
    for pattern in ["/api", "/api/", "/api/{*rest}"] {
        router = router.route(pattern, any(unknown_route));
    }
    router.with_state(readers)
}

async fn answer(
    route: &'static Route,
    readers: Readers,
    path: Result<RawPathParams, RawPathParamsRejection>,
    uri: Uri,
) -> Result<Response, Problem> {
    let path = path.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the path is not UTF-8"))?;
    let name = path.iter().map(|(_, name)| name).collect::<String>();
    let params = Params::parse(uri.query().unwrap_or_default());
    parameter::check(&params, route.parameters)?;
    let ask = readers.read(move |hub| match route.answer {
        Answer::OfAll(answer) => Ok((HeaderMap::new(), answer(hub, &params))),
        Answer::OfOne(answer) => {
            let snapshot = hub.find(params.get("cluster"))?;
            let (cluster, source) = (&snapshot.cluster, &snapshot.source_now());
            let request = Request { cluster, source, name: &name, params: &params };
            Ok((freshness::headers(source), answer(&request)))
        }
    });
    let (headers, reply) = ask.await?;
    Ok((headers, reply.map(|reply: Reply| reply.into_response(route.id, readers))).into_response())
}

async fn unknown_route(uri: Uri) -> Problem {
    let known: Vec<_> = ROUTES.iter().map(Route::address).chain([DOCUMENT.into()]).collect();
    let nearest = allot_core::nearest(uri.path(), known.iter().map(String::as_str));
    let (name, nearest) = (excerpt(uri.path()), nearest.map(Into::into));
    QueryError::NotFound { kind: "route".into(), name, nearest }.into()
}
