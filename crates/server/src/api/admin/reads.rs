//! The configuration, its versions, and what admins have set on nodes.

use allot_core::query;
use allot_model::format::excerpt;
use allot_model::query::{QueryError, Window};
use axum::Json;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG};
use axum::response::{IntoResponse, Response};

use crate::Csv;
use crate::api::call::Call;
use crate::api::reply::Reply;
use crate::api::request::{Request, list, window};
use crate::problem::Problem;

pub(in crate::api) async fn config(Call { desk, params, .. }: Call) -> Result<Response, Problem> {
    let configuration = desk.configuration(params.read("version")?).await?;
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
    Call { api, desk, params, .. }: Call,
) -> Result<Response, Problem> {
    let versions = desk.versions(window(&params)?).await?;
    let reply = list(&params, |_| Ok(&versions), |_| Csv::versions(versions.items.clone()))?;
    Ok(reply.into_response("versions", api.readers))
}

pub(in crate::api) async fn version(
    Call { desk, name, params, .. }: Call,
) -> Result<Response, Problem> {
    let malformed = |_| QueryError::bad("version", format!("`{}` is no number", excerpt(&name)));
    let number = name.parse().map_err(malformed)?;
    Ok(Json(desk.version(number, Window::from_params(&params)?).await?).into_response())
}

pub(in crate::api) fn overrides(
    request @ Request { cluster, .. }: &Request,
) -> Result<Reply, Problem> {
    request.list(
        |window| Ok(query::overrides(cluster, window)),
        |window| Csv::overrides(cluster, window),
    )
}
