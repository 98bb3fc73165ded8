//! The handlers that read the configuration, its versions and node overrides.

use allot_core::query;
use allot_model::format::excerpt;
use allot_model::query::{QueryError, Window};
use axum::Json;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG};
use axum::response::{IntoResponse, Response};

use crate::Csv;
use crate::api::reply::Reply;
use crate::api::snapshot_request::{SnapshotRequest, list, window};
use crate::api::writer_request::WriterRequest;
use crate::problem::Problem;

pub(in crate::api) async fn config(
    WriterRequest { handle, params, .. }: WriterRequest,
) -> Result<Response, Problem> {
    let configuration = handle.configuration(params.read("version")?).await?;
    let tag = format!("\"{}\"", configuration.version);
    let headers = [(ETAG, tag.as_str()), (CACHE_CONTROL, "no-store")];
    match params.get("format") {
        None | Some("json") => Ok((headers, Json(configuration)).into_response()),
        Some("yaml") => {
            let kind = [(CONTENT_TYPE, "application/yaml")];
            Ok((headers, kind, configuration.text).into_response())
        }
        Some(other) => {
            let cause = format!("`{}` is not one of json, yaml", excerpt(other));
            Err(QueryError::bad("format", cause).into())
        }
    }
}

pub(in crate::api) async fn versions(
    WriterRequest { api, handle, params, .. }: WriterRequest,
) -> Result<Response, Problem> {
    let versions = handle.versions(window(&params)?).await?;
    let reply = list(&params, |_| Ok(&versions), |_| Csv::versions(versions.items.clone()))?;
    Ok(reply.into_response("versions", api.query_pool))
}

pub(in crate::api) async fn version(
    WriterRequest { handle, name, params, .. }: WriterRequest,
) -> Result<Response, Problem> {
    let malformed = |_| QueryError::bad("version", format!("`{}` is no number", excerpt(&name)));
    let number = name.parse().map_err(malformed)?;
    Ok(Json(handle.version(number, Window::from_params(&params)?).await?).into_response())
}

pub(in crate::api) fn overrides(
    &SnapshotRequest { cluster, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    list(
        params,
        |window| Ok(query::overrides(cluster, window)),
        |window| Csv::overrides(cluster, window),
    )
}
