//! The handlers for tokens, the audit log and `whoami`.

use allot_formats::syntax::without_type_names;
use allot_model::report::{AuditFilter, AuditOutcome, WhoAmI};
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;

use super::parameter::{Parameter, count, one_of, text};
use super::{HandlerResult, Reply, ServerRequest, snapshot_request, upload};
use crate::{AccessDenied, Csv, Problem};

const MAX_MEBIBYTES: usize = 1;

pub(super) const AUDIT_FILTER: &[Parameter] = &[
    text("user", "Only this user's."),
    one_of(
        "outcome",
        || AuditOutcome::ALL.map(AuditOutcome::as_str).into(),
        "Only those with this outcome.",
    ),
    text("search", "Only those whose action, detail, address or cluster contains this."),
    count("since", "Only those from this time on, in milliseconds since 1970."),
    count("before", "Only those with a lower `id`, to hold pages still."),
    text(
        "sort",
        "`at`, `user`, `outcome`, `detail` or `address`, with `-` to descend; `-at` if unset.",
    ),
];

pub(super) async fn who_am_i(ServerRequest { caller, .. }: ServerRequest) -> HandlerResult {
    // Other routes treat a bad token as anonymous, but this one exists to test a token.
    if caller.has_wrong_token() {
        return Err(AccessDenied::WrongToken.into());
    }
    let address = caller.address.map(|address| address.to_string());
    Ok(Json(WhoAmI { identity: caller.identity, address }).into_response())
}

pub(super) async fn tokens(ServerRequest { api, .. }: ServerRequest) -> HandlerResult {
    Ok(Json(api.access.tokens()).into_response())
}

pub(super) async fn create_token(request: ServerRequest) -> HandlerResult {
    let authorized = request.authorize()?;
    let malformed = |error| Problem::unprocessable(format!("body: {}", without_type_names(error)));
    let body = upload::receive(request.body, MAX_MEBIBYTES).await?;
    let token = serde_json::from_slice(&body).map_err(malformed)?;
    let made = request.api.access.create_token(&authorized, token);
    Ok((StatusCode::CREATED, [(CACHE_CONTROL, "no-store")], Json(made.await?)).into_response())
}

pub(super) async fn revoke_token(request: ServerRequest) -> HandlerResult {
    request.api.access.revoke_token(&request.authorize()?, &request.names.concat()).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn audit(ServerRequest { api, params, .. }: ServerRequest) -> HandlerResult {
    let (filter, paging) = (AuditFilter::from_params(&params)?, snapshot_request::paging(&params)?);
    let reply = if snapshot_request::is_csv(&params)? {
        let log = api.access.log().clone();
        let csv = api.query_pool.run(move || Csv::audit(log, filter, paging)).await?;
        Reply::Csv(csv.map_err(Problem::internal)?)
    } else {
        Reply::json(&api.access.audit(filter, paging).await?)?
    };
    Ok(reply.into_response("audit", api.query_pool))
}
