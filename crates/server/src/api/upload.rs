//! Reads a request's body, with limits on its size and its time.

use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::StatusCode;
use tokio::time::timeout;

use crate::problem::Problem;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) async fn receive(body: Body, max_mebibytes: usize) -> Result<Bytes, Problem> {
    // The only other cause of this error is a client that has disconnected, and reads no reply.
    let large = |_| {
        let detail = format!("a body may be {max_mebibytes} MiB at most");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    };
    let slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to come");
    timeout(BODY_TIMEOUT, to_bytes(body, max_mebibytes << 20)).await.map_err(slow)?.map_err(large)
}
