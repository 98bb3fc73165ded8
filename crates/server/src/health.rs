//! The probes. Neither runs a query, so both answer however busy the readers are.

use allot_service::Writer;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;

use crate::problem::Problem;
use crate::service::read_only;

/// An orchestrator asks for these directly: by any name, outside any base path, and however busy
/// its address is.
pub(crate) const PROBES: [&str; 2] = ["/healthz", "/readyz"];

pub(crate) fn router(writer: Writer) -> Router {
    let [liveness, readiness] = PROBES;
    Router::new()
        .route(liveness, read_only(alive))
        .route(readiness, read_only(ready))
        .with_state(writer)
}

async fn alive(State(writer): State<Writer>) -> Result<&'static str, Problem> {
    if writer.has_stopped() {
        let detail = "the writer has stopped, so the figures no longer change; restart the server";
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail));
    }
    Ok("ok\n")
}

async fn ready(State(writer): State<Writer>) -> Result<&'static str, Problem> {
    let hub = writer.hub();
    // One source that is down must not take the others out of service with it.
    if !hub.is_ready() {
        hub.find(None)?;
    }
    Ok("ok\n")
}
