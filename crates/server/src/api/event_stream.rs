//! The event log as server-sent events.
//!
//! Nothing is queued for a client: its next events are read from the log when it is ready for
//! them. So a slow one costs no memory, and is told if the log has moved on without it.

use std::time::Duration;

use allot_model::query::{EventFilter, QueryError};
use axum::response::IntoResponse;
use axum::response::sse::{self, Sse};
use futures_util::{StreamExt, stream};

use super::{EventBatch, EventWatcher, HandlerResult, ServerRequest};

/// The longest silence, which proxies and clients would otherwise take for a dead connection.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(10);
const LAST_EVENT_ID: &str = "Last-Event-ID";

pub(super) async fn open(request: ServerRequest) -> HandlerResult {
    let ServerRequest { api, caller, head, params, .. } = request;
    let mut filter = EventFilter::from_params(&params)?;
    // A browser that reconnects repeats its first URL, so the header is newer than `after`.
    if let Some(id) = head.headers.get(LAST_EVENT_ID).filter(|id| !id.is_empty()) {
        let id = id.to_str().ok().and_then(|id| id.parse().ok());
        filter.after = Some(id.ok_or(QueryError::bad(LAST_EVENT_ID, "it is no event's number"))?);
    }
    let cluster = api.writers.snapshots().find(params.get("cluster"))?.source.name.clone();
    let permit = api.access.streams().take(&caller)?;
    let mut watcher = EventWatcher::new(api, caller, cluster, filter);
    let (first, _) = watcher.next(Duration::ZERO).await?;
    let later = stream::unfold((watcher, permit), async |(mut watcher, permit)| {
        if watcher.is_closed() {
            return None;
        }
        let (batch, _) = watcher.next(KEEP_ALIVE_INTERVAL).await.ok()?;
        Some((batch, (watcher, permit)))
    });
    let messages =
        stream::iter([first]).chain(later).flat_map(|batch| stream::iter(messages(batch)));
    // Asks nginx and its like to pass each message on at once.
    Ok(([("x-accel-buffering", "no")], Sse::new(messages)).into_response())
}

fn messages(batch: EventBatch) -> Vec<Result<sse::Event, axum::Error>> {
    let EventBatch { events, cursor, missed } = batch;
    let mut messages = Vec::new();
    if missed {
        messages.push(Ok(sse::Event::default().event("missed").data("{}")));
    }
    let message = |id: u64| sse::Event::default().id(id.to_string());
    messages.extend(events.iter().map(|event| message(event.id).json_data(event)));
    // An id alone moves the client's cursor past the events that its filter left out.
    if events.last().is_none_or(|last| last.id < cursor) {
        messages.push(Ok(message(cursor)));
    }
    messages
}
