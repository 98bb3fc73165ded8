//! A request's body on its way in. Invariant: it is bounded in size and in time.

use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::StatusCode;
use tokio::time::timeout;

use crate::problem::Problem;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) async fn receive(body: Body, max_mebibytes: usize) -> Result<Bytes, Problem> {
    // The other cause of an error is a client that has gone, and reads no answer.
    let large = |_| {
        let detail = format!("a body may be {max_mebibytes} MiB at most");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    };
    let slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to come");
    timeout(BODY_TIMEOUT, to_bytes(body, max_mebibytes << 20)).await.map_err(slow)?.map_err(large)
}
