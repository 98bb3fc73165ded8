//! Renders each page to its end, even if the client has disconnected.
//!
//! Leptos frees a page's state only once the last chunk of its body has been taken. Without this,
//! each request that is dropped half-way, and each HEAD, would leak that state.

use std::panic::resume_unwind;

use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::sync::Semaphore;

/// Bounds the renders that go on for disconnected clients. A page holds its permit while it waits
/// for a trial, so there are more permits than trials can run and wait.
static RENDER_PERMITS: Semaphore = Semaphore::const_new(128);

/// Renders `page` in a task of its own. If the client disconnects before there is a permit, it
/// never starts.
pub async fn run_to_completion(page: impl Future<Output = Response> + Send + 'static) -> Response {
    let permit = RENDER_PERMITS.acquire().await;
    let rendering = tokio::spawn(async move {
        let _permit = permit;
        let (head, body) = page.await.into_parts();
        Some(Response::from_parts(head, to_bytes(body, usize::MAX).await.ok()?.into()))
    });
    match rendering.await.map_err(|error| error.try_into_panic()) {
        Ok(Some(response)) => response,
        Err(Ok(panic)) => resume_unwind(panic),
        Ok(None) | Err(Err(_)) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// [`run_to_completion`] as middleware. A server function keeps no such state, and is left to end early.
pub async fn complete_pages(request: Request, next: Next) -> Response {
    match request.uri().path().starts_with("/fn/") {
        true => next.run(request).await,
        false => run_to_completion(next.run(request)).await,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::sync::oneshot;
    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn a_render_completes_after_its_client_disconnects() {
        let ((go_on, told), (end, ended)) = (oneshot::channel(), oneshot::channel());
        let page = run_to_completion(async move {
            end.send(told.await).unwrap();
            Response::default()
        });
        assert!(timeout(Duration::ZERO, page).await.is_err());
        go_on.send(7).unwrap();
        assert_eq!(ended.await, Ok(Ok(7)));
    }
}
