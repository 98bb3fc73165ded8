//! A request that reads one snapshot, and the paging and format of lists.

use std::sync::Arc;

use allot_core::Cluster;
use allot_core::explain::WaitingWork;
use allot_model::Params;
use allot_model::format::excerpt;
use allot_model::query::{Paging, QueryError};
use allot_model::report::SourceStatus;
use serde::Serialize;

use super::reply::{Reply, ReplyResult};
use crate::Csv;

#[derive(Clone, Copy)]
pub(super) struct SnapshotRequest<'a> {
    pub cluster: &'a Cluster,
    pub waiting: &'a Arc<WaitingWork>,
    pub source: &'a SourceStatus,
    /// The path parameter, decoded; empty on a route that has none.
    pub name: &'a str,
    pub params: &'a Params,
}

impl SnapshotRequest<'_> {
    pub fn paging(&self) -> Result<Paging, QueryError> {
        Paging::from_params(self.params)
    }

    /// As [`list`], for a query that takes a filter.
    pub fn filtered_list<Filter, T: Serialize>(
        self,
        filter: &Filter,
        json: fn(&Cluster, &Filter, Paging) -> Result<T, QueryError>,
        csv: fn(&Cluster, &Filter, Paging) -> Result<Csv, QueryError>,
    ) -> ReplyResult {
        let Self { cluster, params, .. } = self;
        list(params, |page| json(cluster, filter, page), |page| csv(cluster, filter, page))
    }
}

/// A list in the format that is asked for: a page of JSON, or a download.
pub(super) fn list<T: Serialize>(
    params: &Params,
    json: impl FnOnce(Paging) -> Result<T, QueryError>,
    csv: impl FnOnce(Paging) -> Result<Csv, QueryError>,
) -> ReplyResult {
    let paging = paging(params)?;
    if is_csv(params)? { Ok(Reply::Csv(csv(paging)?)) } else { Reply::json(&json(paging)?) }
}

/// The requested page of a list. Its default and maximum size depend on the format.
pub(super) fn paging(params: &Params) -> Result<Paging, QueryError> {
    let paging = Paging::from_params(params)?;
    if !is_csv(params)? {
        return Ok(paging);
    }
    // A download is streamed, so it needs neither a default limit nor a greatest one.
    Ok(Paging { limit: params.read("limit")?.unwrap_or(Paging::ALL.limit), ..paging })
}

pub(super) fn is_csv(params: &Params) -> Result<bool, QueryError> {
    is_format(params, "csv")
}

/// Whether `format` is asked for, on a route that otherwise gives JSON.
pub(super) fn is_format(params: &Params, format: &str) -> Result<bool, QueryError> {
    let given = params.get("format").unwrap_or("json");
    if given == "json" || given == format {
        return Ok(given == format);
    }
    Err(QueryError::bad("format", format!("`{}` is not one of json, {format}", excerpt(given))))
}
