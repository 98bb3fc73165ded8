//! The handlers that read a cluster. Each parses its parameters and runs one query on one snapshot.

use std::collections::BTreeMap;

use allot_core::query;
use allot_model::query::{AppFilter, EventFilter, NodeFilter, Paging, QueryError, QueueFilter};
use allot_model::report::{ClusterList, SearchFilter, SourceStatus};
use allot_model::{LabelKey, Params, QueuePath};
use allot_service::Snapshots;
use allot_service::time::now;
use serde::Serialize;
use utoipa::ToSchema;

use super::reply::{Reply, ReplyResult};
use super::snapshot_request::{SnapshotRequest, list};
use crate::{Csv, Problem};

/// A whole cluster, as the file that `allot export` writes and `--file` opens.
#[derive(ToSchema)]
#[schema(value_type = Object)]
#[allow(dead_code, reason = "it only describes what the export's own writer gives")]
pub(super) struct Export(BTreeMap<String, String>);

/// Node names under each `KEY=VALUE`.
#[derive(Serialize, ToSchema)]
pub(super) struct LabelNodes(BTreeMap<String, Vec<String>>);

pub(super) fn nodes(SnapshotRequest { cluster, params, .. }: SnapshotRequest) -> ReplyResult {
    let filter = NodeFilter::from_params(params)?;
    let order = params.read("sort")?.unwrap_or_default();
    let columns = params.all("column").map(|key| label_key("column", key));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    let json = |paging| query::nodes(cluster, &filter, &order, paging);
    list(params, json, |paging| Csv::nodes(cluster, &filter, &order, &columns, paging))
}

pub(super) fn node(request: SnapshotRequest) -> ReplyResult {
    Reply::json(&query::node(request.cluster, request.name, request.paging()?)?)
}

pub(super) fn labels(SnapshotRequest { cluster, params, .. }: SnapshotRequest) -> ReplyResult {
    let (filter, order) =
        (NodeFilter::from_params(params)?, params.read("sort")?.unwrap_or_default());
    let json = |paging| query::labels_by(cluster, &filter, order, paging);
    list(params, json, |paging| Csv::labels(cluster, &filter, order, paging))
}

pub(super) fn label(SnapshotRequest { cluster, name, params, .. }: SnapshotRequest) -> ReplyResult {
    let (key, filter) = (label_key("key", name)?, NodeFilter::from_params(params)?);
    let order = params.read("sort")?.unwrap_or_default();
    let layout = query::GroupLayout { order, ..Default::default() };
    let json = |paging| query::label_groups_by(cluster, &key, &filter, &layout, paging);
    list(params, json, |paging| Csv::label_groups(cluster, &key, &filter, &layout, paging))
}

pub(super) fn label_nodes(SnapshotRequest { cluster, params, .. }: SnapshotRequest) -> ReplyResult {
    let (key, filter) = (params.read("key")?, NodeFilter::from_params(params)?);
    Reply::json(&LabelNodes(query::label_nodes(cluster, key.as_ref(), &filter)?))
}

pub(super) fn queues(request: SnapshotRequest) -> ReplyResult {
    request.filtered_list(&QueueFilter::from_params(request.params)?, query::queues, Csv::queues)
}

pub(super) fn queue(SnapshotRequest { cluster, name, params, .. }: SnapshotRequest) -> ReplyResult {
    let path = QueuePath::lenient(name).map_err(|error| QueryError::bad("path", error))?;
    Reply::json(&query::queue(cluster, &path, params.read("partition")?.as_ref())?)
}

pub(super) fn partitions(SnapshotRequest { cluster, params, .. }: SnapshotRequest) -> ReplyResult {
    list(params, |page| Ok(query::partitions(cluster, page)), |page| Csv::partitions(cluster, page))
}

pub(super) fn apps(request: SnapshotRequest) -> ReplyResult {
    let SnapshotRequest { cluster, waiting, params, .. } = request;
    let filter = &AppFilter::from_params(params)?;
    list(
        params,
        |page| waiting.apps(cluster, filter, page),
        |page| Csv::apps_explained_by(waiting.clone(), cluster, filter, page),
    )
}

pub(super) fn app(request: SnapshotRequest) -> ReplyResult {
    Reply::json(&query::app(request.cluster, request.name, request.paging()?)?)
}

pub(super) fn events(request: SnapshotRequest) -> ReplyResult {
    request.filtered_list(&EventFilter::from_params(request.params)?, query::events, Csv::events)
}

pub(super) fn search(request: SnapshotRequest) -> ReplyResult {
    request.filtered_list(&SearchFilter::from_params(request.params)?, query::search, Csv::search)
}

pub(super) fn export(request: SnapshotRequest) -> ReplyResult {
    let mut json = Vec::new();
    let source = request.source;
    // A scheduled cluster is always current and has no `read_at`, but its export needs one.
    let read_at = source.read_at.or(source.live.then(now));
    let source = SourceStatus { read_at, ..source.clone() };
    allot_formats::export::write(request.cluster, &source, &mut json).map_err(Problem::internal)?;
    Ok(Reply::Json(json))
}

pub(super) fn overview(request: SnapshotRequest) -> ReplyResult {
    Reply::json(&query::overview(request.cluster, request.paging()?.limit))
}

pub(super) fn source(request: SnapshotRequest) -> ReplyResult {
    Reply::json(request.source)
}

pub(super) fn clusters(snapshots: &Snapshots, params: &Params) -> ReplyResult {
    let rows = match params.get("cluster") {
        Some(name) => vec![snapshots.cluster(name)?],
        None => snapshots.clusters().items,
    };
    let page = |paging: Paging| paging.cut(&rows).cloned().collect();
    let json = |paging| Ok(ClusterList { total: rows.len() as u64, items: page(paging) });
    list(params, json, |paging| Csv::clusters(rows.clone(), paging))
}

fn label_key(parameter: &str, text: &str) -> Result<LabelKey, QueryError> {
    text.parse().map_err(|error| QueryError::bad(parameter, error))
}
