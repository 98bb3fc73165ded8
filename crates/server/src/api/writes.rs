//! The routes that change a cluster. Each converts what it is given, hands the change to the
//! writer, and reports on the state that was published after it.

use std::time::Duration;

use allot_core::{Cluster, WorkError, query};
use allot_model::format::excerpt;
use allot_model::query::{EventFilter, QueryError, Window};
use allot_model::report::{AppDetail, AppRow, Cancelled, Heartbeat};
use allot_sources::files::body;
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::BASE;
use super::call::Call;
use super::follower::{Follower, News};
use crate::WriteError;
use crate::problem::Problem;
use crate::schedule::State;

/// What is escaped in one segment of a path.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const LONGEST_POLL: Duration = Duration::from_secs(60);
/// Keeps a client that polls in a loop from spinning when its lease is under a second.
const SHORTEST_POLL: Duration = Duration::from_millis(100);

type Outcome = Result<Response, Problem>;

pub(super) async fn submit(call: Call) -> Outcome {
    let spec = call.body(body::application).await?;
    let (id, act) = (spec.id.clone(), call.act.clone());
    let (is_new, cluster) = call.desk.apply(move |state| state.submit(act, spec)).await?;
    let address = format!("{BASE}/apps/{}", utf8_percent_encode(&id, RESERVED));
    let status = if is_new { StatusCode::CREATED } else { StatusCode::OK };
    let answer = call.answer(cluster, row(id)).await?;
    Ok((status, [(LOCATION, call.params.url(&address))], answer).into_response())
}

pub(super) async fn remove_app(call: Call) -> Outcome {
    change_own(&call, "Removed".into(), |state, id| state.remove_app(id)).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn request(call: Call) -> Outcome {
    let (who, name) = (call.act.who.clone(), call.part.clone());
    let did = format!("Made request `{name}` of");
    let request = call.body(move |text| body::request(text, &name)).await?;
    let ((), cluster) =
        change_own(&call, did, move |state, id| state.add_request(&who, id, request)).await?;
    call.answer(cluster, row(call.name.clone())).await
}

pub(super) async fn cancel(call: Call) -> Outcome {
    call.expect_no_body()?;
    let (name, count) = (call.part.clone(), call.params.read("count")?);
    let did = format!("Cancelled waiting tasks in request `{name}` of");
    let change = change_own(&call, did, move |state, id| {
        Ok(state.cluster().cancel_request(id, &name, count)?)
    });
    Ok(Json(Cancelled { cancelled: change.await?.0 }).into_response())
}

pub(super) async fn release(call: Call) -> Outcome {
    call.expect_no_body()?;
    let Call { part, params, .. } = &call;
    let malformed = |_| QueryError::bad("task", format!("`{}` is no task's number", excerpt(part)));
    let (task, failed) = (part.parse().map_err(malformed)?, params.read("failed")? == Some(true));
    let did = format!("Released task {task} of");
    change_own(&call, did, move |state, id| Ok(state.cluster().release(id, task, failed)?)).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn finish(call: Call) -> Outcome {
    call.expect_no_body()?;
    let failed = call.params.read("failed")? == Some(true);
    let did = if failed { "Ended, as failed," } else { "Finished" }.into();
    let change =
        change_own(&call, did, move |state, id| Ok(state.cluster().end_app(id, failed)?));
    let ((), cluster) = change.await?;
    call.answer(cluster, row(call.name.clone())).await
}

pub(super) async fn heartbeat(call: Call) -> Outcome {
    call.expect_no_body()?;
    let params = &call.params;
    let after = Some(params.read("after")?.unwrap_or(0));
    let wait = Duration::from_secs(params.read("wait")?.unwrap_or(0)).min(LONGEST_POLL);
    let limit = params.read("limit")?.unwrap_or(Window::MAX_LIMIT).min(Window::MAX_LIMIT);
    let window = Window { limit, ..Window::from_params(params)? };

    let (id, who) = (call.name.clone(), call.act.who.clone());
    let renewal = call.desk.apply(move |state| {
        state.check_owner(&who, &id)?;
        match state.cluster().renew(&id) {
            // The master of an application that has ended is told how it ended.
            Ok(()) | Err(WorkError::Conflict(_)) => {
                Ok(query::app(state.cluster(), &id, Window::first(0))?.lease_seconds)
            }
            Err(error) => Err(WriteError::from(error)),
        }
    });
    // The lease is renewed before the wait and not after, when its holder may be dead. So the
    // wait must leave time for the next heartbeat.
    let half = |lease| (Duration::from_secs(lease) / 2).max(SHORTEST_POLL);
    let wait = match renewal.await {
        // No lease runs out while the store fails, and a master that was refused would give up.
        Err(WriteError::Unsaved(_)) => wait.min(half(1)),
        renewed => renewed?.0.map_or(wait, |lease| wait.min(half(lease))),
    };
    let _seat =
        (!wait.is_zero()).then(|| call.api.access.polls().take(&call.caller)).transpose()?;

    let id = call.name.clone();
    let filter = EventFilter { app: Some(id.clone()), after, ..EventFilter::default() };
    let (api, caller) = (call.api.clone(), call.caller.clone());
    let mut follower = Follower::new(api, caller, call.desk.name().into(), filter);
    let (News { events, cursor, missed }, cluster) = follower.next(wait).await?;
    let report = move |cluster: &Cluster| {
        let AppDetail { app, tasks, lease_seconds, .. } = query::app(cluster, &id, window)?;
        Ok(Heartbeat { app, lease_seconds, tasks, events, cursor, missed })
    };
    call.answer(cluster, report).await
}

pub(super) async fn put_node(call: Call) -> Outcome {
    let name = call.name.clone();
    let node = call.body(move |text| body::node(text, &name)).await?;
    let detail = format!("Registered node `{}`.", call.name);
    let ((), cluster) =
        call.desk.apply_as(&call.act, detail, move |state| state.put_node(node)).await?;
    let name = call.name.clone();
    call.answer(cluster, move |cluster| Ok(query::node(cluster, &name, Window::first(0))?.node))
        .await
}

pub(super) async fn remove_node(Call { desk, act, name, .. }: Call) -> Outcome {
    let detail = format!("Removed node `{name}`.");
    desk.apply_as(&act, detail, move |state| state.remove_node(&name)).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Changes the application in the path, if it is the caller's to change. `did` starts the sentence
/// that the audit log ends with the application's name.
async fn change_own<T: Send + 'static>(
    call: &Call,
    did: String,
    change: impl FnOnce(&mut State, &str) -> Result<T, WriteError> + Send + 'static,
) -> Result<(T, Cluster), WriteError> {
    let (id, who) = (call.name.clone(), call.act.who.clone());
    let detail = format!("{did} application `{id}`.");
    let checked = move |state: &mut State| {
        state.check_owner(&who, &id)?;
        change(state, &id)
    };
    call.desk.apply_as(&call.act, detail, checked).await
}

fn row(id: String) -> impl FnOnce(&Cluster) -> Result<AppRow, QueryError> {
    move |cluster| Ok(query::app(cluster, &id, Window::first(0))?.app)
}
