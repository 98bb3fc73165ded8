//! The liveness and readiness probes. Neither runs a query, so both answer under any load.

use allot_service::Writers;
use axum::Router;
use axum::extract::State;

use crate::problem::Problem;
use crate::router::read_only;

/// A kubelet calls these directly, so they skip the host check, the base path and the rate limit.
pub(crate) const PROBES: [&str; 2] = ["/healthz", "/readyz"];

pub(crate) fn router(writers: Writers) -> Router {
    let [liveness, readiness] = PROBES;
    let routes = Router::new().route(liveness, read_only(alive)).route(readiness, read_only(ready));
    routes.with_state(writers)
}

async fn alive(State(writers): State<Writers>) -> Result<&'static str, Problem> {
    if writers.has_stopped() {
        let detail = "the writer has stopped, so the figures no longer change; restart the server";
        return Err(Problem::unavailable(detail));
    }
    Ok("ok\n")
}

async fn ready(State(writers): State<Writers>) -> Result<&'static str, Problem> {
    let snapshots = writers.snapshots();
    // One source that is down must not take the others out of service with it.
    if !snapshots.is_ready() {
        snapshots.find(None)?;
    }
    Ok("ok\n")
}
