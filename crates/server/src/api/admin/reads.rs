//! The handlers that read the configuration, its versions and node overrides.

use allot_core::query;
use allot_model::format::excerpt;
use allot_model::query::{Paging, QueryError};
use axum::Json;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG};
use axum::response::IntoResponse;

use crate::Csv;
use crate::api::snapshot_request::{SnapshotRequest, is_format, list, paging};
use crate::api::{HandlerResult, ReplyResult, WriterRequest};

pub(in crate::api) async fn config(call: WriterRequest) -> HandlerResult {
    let configuration = call.handle.configuration(call.params.read("version")?).await?;
    let tag = format!("\"{}\"", configuration.version);
    let headers = [(ETAG, tag.as_str()), (CACHE_CONTROL, "no-store")];
    if is_format(&call.params, "yaml")? {
        return Ok(
            (headers, [(CONTENT_TYPE, "application/yaml")], configuration.text).into_response()
        );
    }
    Ok((headers, Json(configuration)).into_response())
}

pub(in crate::api) async fn versions(call: WriterRequest) -> HandlerResult {
    let versions = call.handle.versions(paging(&call.params)?).await?;
    let reply = list(&call.params, |_| Ok(&versions), |_| Csv::versions(versions.items.clone()))?;
    Ok(reply.into_response("versions", call.api.query_pool))
}

pub(in crate::api) async fn version(call: WriterRequest) -> HandlerResult {
    let malformed =
        |_| QueryError::bad("version", format!("`{}` is no number", excerpt(&call.name)));
    let number = call.name.parse().map_err(malformed)?;
    Ok(Json(call.handle.version(number, Paging::from_params(&call.params)?).await?).into_response())
}

pub(in crate::api) fn overrides(request: SnapshotRequest) -> ReplyResult {
    let SnapshotRequest { cluster, params, .. } = request;
    list(params, |page| Ok(query::overrides(cluster, page)), |page| Csv::overrides(cluster, page))
}
