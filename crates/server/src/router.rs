//! Assembles all routes, and the middleware that applies to every request.

use std::any::Any;

use allot_model::LabelKey;
use allot_service::Writers;
use axum::Router;
use axum::handler::Handler;
use axum::http::header::X_CONTENT_TYPE_OPTIONS;
use axum::http::{HeaderValue, Method};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use tower_http::CompressionLevel;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::access::middleware;
use crate::{Access, BasePath, Problem, QueryPool, api, health, metrics, yarn_admin};

/// Replies are compressed as they are made. Brotli's higher levels cost far more than they save.
const COMPRESSION: CompressionLevel = CompressionLevel::Precise(4);

#[derive(Clone, Debug, Default)]
pub struct RouterOptions {
    /// The label keys by whose values `/metrics` groups nodes; if empty, the instance type.
    pub metrics_labels: Vec<LabelKey>,
    pub base_path: BasePath,
    pub access: Access,
}

/// The REST API, YARN's routes, metrics and probes. `console` answers every other path.
pub fn service(writers: &Writers, options: RouterOptions, console: Router) -> Router {
    let query_pool = QueryPool::new(writers.snapshots().clone());
    let nosniff = HeaderValue::from_static("nosniff");
    let routes = console
        .merge(api::router(writers.clone(), query_pool.clone(), options.access.clone()))
        .merge(yarn_admin::router(writers.clone(), query_pool.clone()))
        .merge(metrics::router(writers.clone(), query_pool, options.metrics_labels))
        .merge(health::router(writers.clone()));
    // Inside the access middleware, so that a change whose handler panics is audited.
    let routes = routes.layer(CatchPanicLayer::custom(after_panic));
    let routes = routes.layer(from_fn_with_state(options.access, middleware::authorize));
    let routes = options.base_path.mount(routes);
    routes
        .layer(SetResponseHeaderLayer::overriding(X_CONTENT_TYPE_OPTIONS, nosniff))
        .layer(CompressionLayer::new().quality(COMPRESSION))
}

/// Answers GET and HEAD with `handler`, and any other method with a problem.
pub(crate) fn read_only<T: 'static, S: Clone + Send + Sync + 'static>(
    handler: impl Handler<T, S>,
) -> MethodRouter<S> {
    get(handler)
        .fallback(async |method: Method| Problem::method_not_allowed(vec![&Method::GET], &method))
}

fn after_panic(_: Box<dyn Any + Send>) -> Response {
    // The panic's own message and place are on standard error already.
    Problem::internal("its handler panicked").into_response()
}
