//! The two ways to send a change: a batch of edits, or a whole file.

use allot_formats::syntax::without_type_names;
use allot_model::admin::{Batch, Edit};
use allot_model::query::{Paging, QueryError};
use allot_model::report::{Applied, Preview};
use allot_service::WriteError;
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::IF_MATCH;
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::{HandlerResult, WriterRequest};
use crate::problem::Problem;

/// What a change did or, with `dryRun`, what it would do.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum EditOutcome {
    Applied(Applied),
    Preview(Box<Preview>),
}

#[derive(Debug, thiserror::Error)]
enum BodyError {
    #[error("the body is not a batch of edits in JSON: {}", without_type_names(.0))]
    NotABatch(serde_json::Error),
    #[error("the body is not text: {0}")]
    NotText(std::string::FromUtf8Error),
}

pub(in crate::api) async fn edit(call: WriterRequest) -> HandlerResult {
    let read = |body: &[u8]| serde_json::from_slice::<Batch>(body).map_err(BodyError::NotABatch);
    let (batch, paging) = (call.body(read).await?, dry_run(&call)?);
    Ok(Json(apply_or_preview(&call, batch, paging).await?).into_response())
}

pub(in crate::api) async fn put_config(call: WriterRequest) -> HandlerResult {
    let read = |body: &[u8]| String::from_utf8(body.into()).map_err(BodyError::NotText);
    let (params, matched) = (&call.params, if_match(&call)?);
    let base = params.read("base")?.or(matched);
    if matched.is_some() && base != matched {
        return Err(QueryError::bad("base", "it differs from the version in If-Match").into());
    }
    let name = params.get("name").unwrap_or("body").into();
    let edit = Edit::Apply { name, text: call.body(read).await? };
    let comment = params.get("comment").unwrap_or_default().into();
    match apply_or_preview(&call, Batch { base, comment, ..edit.into() }, dry_run(&call)?).await {
        Err(WriteError::Stale(cause)) if matched.is_some() => {
            Err(Problem::new(StatusCode::PRECONDITION_FAILED, cause.to_string()))
        }
        outcome => Ok(Json(outcome?).into_response()),
    }
}

/// Previews `batch` if there is a `paging` for the preview's lists; else applies it.
async fn apply_or_preview(
    call: &WriterRequest,
    batch: Batch,
    paging: Option<Paging>,
) -> Result<EditOutcome, WriteError> {
    Ok(match paging {
        Some(paging) => EditOutcome::Preview(Box::new(call.handle.preview(batch, paging).await?)),
        None => EditOutcome::Applied(call.handle.edit(&call.authorized, batch).await?),
    })
}

/// The page of the preview's lists, if a dry run is asked for.
fn dry_run(call: &WriterRequest) -> Result<Option<Paging>, QueryError> {
    let (params, query) = (&call.params, call.head.uri.query().unwrap_or_default());
    if params.read("dryRun")? == Some(true) {
        return Paging::from_params(params).map(Some);
    }
    // An empty value counts as absent elsewhere, but here that would apply the change for real.
    if query.split('&').any(|pair| matches!(pair, "dryRun" | "dryRun=")) {
        return Err(QueryError::bad("dryRun", "write `dryRun=true`"));
    }
    // A caller who sends these may believe that they limit the change itself.
    match ["limit", "offset"].into_iter().find(|name| params.get(name).is_some()) {
        Some(name) => Err(QueryError::bad(name, "it applies only with `dryRun=true`")),
        None => Ok(None),
    }
}

/// The version in `If-Match`. A weak ETag counts too, since a proxy that compresses weakens it.
fn if_match(call: &WriterRequest) -> Result<Option<u64>, Problem> {
    let Some(tag) = call.head.headers.get(IF_MATCH).filter(|tag| *tag != "*") else {
        return Ok(None);
    };
    let number = tag.to_str().unwrap_or_default().trim_start_matches("W/").trim_matches('"');
    let detail = "If-Match takes one ETag of this route, such as \"4\"";
    number.parse().map(Some).map_err(|_| Problem::new(StatusCode::BAD_REQUEST, detail))
}
