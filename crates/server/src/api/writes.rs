//! The handlers that change applications and nodes. Each parses its input, sends the change to the
//! writer, and reports on the state that was published after it.

use std::time::Duration;

use allot_core::{Cluster, query};
use allot_formats::allot_yaml::entry;
use allot_model::format::excerpt;
use allot_model::query::{EventFilter, Paging, QueryError};
use allot_model::report::{AppDetail, AppRow, CancelResponse, HeartbeatResponse};
use allot_service::WriteError;
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{BASE, EventBatch, EventWatcher, HandlerResult, WriterRequest};

/// What is escaped in one segment of a path.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const MAX_POLL_WAIT: Duration = Duration::from_secs(60);
/// Keeps a client that polls in a loop from spinning when its lease is under a second.
const MIN_POLL_WAIT: Duration = Duration::from_millis(100);

pub(super) async fn submit(call: WriterRequest) -> HandlerResult {
    let spec = call.body(entry::application).await?;
    let id = spec.id.clone();
    let (is_new, cluster) = call.handle.submit_app(&call.authorized, spec).await?;
    let address = format!("{BASE}/apps/{}", utf8_percent_encode(&id, RESERVED));
    let status = if is_new { StatusCode::CREATED } else { StatusCode::OK };
    let answer = call.answer(cluster, row(id)).await?;
    Ok((status, [(LOCATION, call.params.url(&address))], answer).into_response())
}

pub(super) async fn remove_app(call: WriterRequest) -> HandlerResult {
    call.app().remove().await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn request(call: WriterRequest) -> HandlerResult {
    let name = call.item.clone();
    let request = call.body(move |text| entry::request(text, &name)).await?;
    let cluster = call.app().add_request(request).await?;
    call.answer(cluster, row(call.name.clone())).await
}

pub(super) async fn cancel(call: WriterRequest) -> HandlerResult {
    call.expect_no_body()?;
    let (request, count) = (call.item.clone(), call.params.read("count")?);
    let cancelled = call.app().cancel_request(request, count).await?;
    Ok(Json(CancelResponse { cancelled }).into_response())
}

pub(super) async fn release(call: WriterRequest) -> HandlerResult {
    call.expect_no_body()?;
    let WriterRequest { item, params, .. } = &call;
    let malformed = |_| QueryError::bad("task", format!("`{}` is no task's number", excerpt(item)));
    let (task, failed) = (item.parse().map_err(malformed)?, params.read("failed")? == Some(true));
    call.app().release_task(task, failed).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn finish(call: WriterRequest) -> HandlerResult {
    call.expect_no_body()?;
    let failed = call.params.read("failed")? == Some(true);
    let cluster = call.app().finish(failed).await?;
    call.answer(cluster, row(call.name.clone())).await
}

pub(super) async fn heartbeat(call: WriterRequest) -> HandlerResult {
    call.expect_no_body()?;
    let params = &call.params;
    let after = Some(params.read("after")?.unwrap_or(0));
    let wait = Duration::from_secs(params.read("wait")?.unwrap_or(0)).min(MAX_POLL_WAIT);
    let limit = params.read("limit")?.unwrap_or(Paging::MAX_LIMIT).min(Paging::MAX_LIMIT);
    let paging = Paging { limit, ..Paging::from_params(params)? };

    // The lease is renewed before the wait, since the client may be dead after it. So the wait is
    // capped at half of the lease, to leave time for the next heartbeat.
    let half = |lease| (Duration::from_secs(lease) / 2).max(MIN_POLL_WAIT);
    let wait = match call.handle.renew_lease(&call.authorized.who, &call.name).await {
        // No lease expires while the store fails, and an error would make the application quit.
        Err(WriteError::Unsaved(_)) => wait.min(half(1)),
        renewed => renewed?.map_or(wait, |lease| wait.min(half(lease))),
    };
    let _permit =
        (!wait.is_zero()).then(|| call.api.access.polls().take(&call.caller)).transpose()?;

    let id = call.name.clone();
    let filter = EventFilter { app: Some(id.clone()), after, ..EventFilter::default() };
    let (api, caller) = (call.api.clone(), call.caller.clone());
    let mut watcher = EventWatcher::new(api, caller, call.handle.name().into(), filter);
    let (EventBatch { events, cursor, missed }, cluster) = watcher.next(wait).await?;
    let report = move |cluster: &Cluster| {
        let AppDetail { app, tasks, lease_seconds, .. } = query::app(cluster, &id, paging)?;
        Ok(HeartbeatResponse { app, lease_seconds, tasks, events, cursor, missed })
    };
    call.answer(cluster, report).await
}

pub(super) async fn put_node(call: WriterRequest) -> HandlerResult {
    let name = call.name.clone();
    let node = call.body(move |text| entry::node(text, &name)).await?;
    let cluster = call.handle.put_node(&call.authorized, node).await?;
    let name = call.name.clone();
    let row = move |cluster: &Cluster| Ok(query::node(cluster, &name, Paging::first(0))?.node);
    call.answer(cluster, row).await
}

pub(super) async fn remove_node(call: WriterRequest) -> HandlerResult {
    call.handle.remove_node(&call.authorized, call.name).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn row(id: String) -> impl FnOnce(&Cluster) -> Result<AppRow, QueryError> {
    move |cluster| Ok(query::app(cluster, &id, Paging::first(0))?.app)
}
