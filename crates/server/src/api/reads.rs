//! The handlers that read a cluster. Each parses its parameters and runs one query on one snapshot.

use std::collections::BTreeMap;

use allot_core::query;
use allot_model::query::{AppFilter, EventFilter, NodeFilter, QueryError, QueueFilter, Window};
use allot_model::report::{ClusterList, Source};
use allot_model::{LabelKey, Params, QueuePath};
use allot_service::Snapshots;
use allot_service::time::now;
use serde::Serialize;
use utoipa::ToSchema;

use super::reply::Reply;
use super::snapshot_request::{SnapshotRequest, list};
use crate::Csv;
use crate::problem::Problem;

/// A whole cluster, as the file that `allot export` writes and `--file` opens.
#[derive(ToSchema)]
#[schema(value_type = Object)]
#[allow(dead_code, reason = "it only describes what the export's own writer gives")]
pub(super) struct Export(BTreeMap<String, String>);

/// Node names under each `KEY=VALUE`.
#[derive(Serialize, ToSchema)]
pub(super) struct LabelNodes(BTreeMap<String, Vec<String>>);

pub(super) fn nodes(
    &SnapshotRequest { cluster, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    let filter = NodeFilter::from_params(params)?;
    let order = params.read("sort")?.unwrap_or_default();
    let columns = params.all("column").map(|key| label_key("column", key));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    list(
        params,
        |window| query::nodes(cluster, &filter, &order, window),
        |window| Csv::nodes(cluster, &filter, &order, &columns, window),
    )
}

pub(super) fn node(request: &SnapshotRequest) -> Result<Reply, Problem> {
    Reply::json(&query::node(request.cluster, request.name, request.window()?)?)
}

pub(super) fn labels(
    &SnapshotRequest { cluster, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    let filter = NodeFilter::from_params(params)?;
    list(
        params,
        |window| query::labels(cluster, &filter, window),
        |window| Csv::labels(cluster, &filter, window),
    )
}

pub(super) fn label(
    &SnapshotRequest { cluster, name, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    let (key, filter) = (label_key("key", name)?, NodeFilter::from_params(params)?);
    list(
        params,
        |window| query::label_groups(cluster, &key, &filter, window),
        |window| Csv::label_groups(cluster, &key, &filter, window),
    )
}

pub(super) fn label_nodes(
    &SnapshotRequest { cluster, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    let (key, filter) = (params.read("key")?, NodeFilter::from_params(params)?);
    Reply::json(&LabelNodes(query::label_nodes(cluster, key.as_ref(), &filter)?))
}

pub(super) fn queues(
    &SnapshotRequest { cluster, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    let filter = QueueFilter::from_params(params)?;
    list(
        params,
        |window| query::queues(cluster, &filter, window),
        |window| Csv::queues(cluster, &filter, window),
    )
}

pub(super) fn queue(
    &SnapshotRequest { cluster, name, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    let path = QueuePath::lenient(name).map_err(|error| QueryError::bad("path", error))?;
    Reply::json(&query::queue(cluster, &path, params.read("partition")?.as_ref())?)
}

pub(super) fn partitions(
    &SnapshotRequest { cluster, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    list(
        params,
        |window| Ok(query::partitions(cluster, window)),
        |window| Csv::partitions(cluster, window),
    )
}

pub(super) fn apps(
    &SnapshotRequest { cluster, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    let filter = AppFilter::from_params(params)?;
    list(
        params,
        |window| query::apps(cluster, &filter, window),
        |window| Csv::apps(cluster, &filter, window),
    )
}

pub(super) fn app(request: &SnapshotRequest) -> Result<Reply, Problem> {
    Reply::json(&query::app(request.cluster, request.name, request.window()?)?)
}

pub(super) fn events(
    &SnapshotRequest { cluster, params, .. }: &SnapshotRequest,
) -> Result<Reply, Problem> {
    let filter = EventFilter::from_params(params)?;
    list(
        params,
        |window| query::events(cluster, &filter, window),
        |window| Csv::events(cluster, &filter, window),
    )
}

pub(super) fn export(request: &SnapshotRequest) -> Result<Reply, Problem> {
    let mut json = Vec::new();
    let source = request.source.clone();
    // A scheduled cluster is always current and has no `read_at`, but its export needs one.
    let read_at = source.read_at.or(source.live.then(now));
    let source = Source { read_at, ..source };
    allot_formats::export::write(request.cluster, &source, &mut json).map_err(Problem::internal)?;
    Ok(Reply::Json(json))
}

pub(super) fn overview(request: &SnapshotRequest) -> Result<Reply, Problem> {
    Reply::json(&query::overview(request.cluster, request.window()?.limit))
}

pub(super) fn source(request: &SnapshotRequest) -> Result<Reply, Problem> {
    Reply::json(request.source)
}

pub(super) fn clusters(snapshots: &Snapshots, params: &Params) -> Result<Reply, Problem> {
    let rows = match params.get("cluster") {
        Some(name) => vec![snapshots.cluster(name)?],
        None => snapshots.clusters().items,
    };
    let page = |window: Window| window.cut(&rows).cloned().collect();
    list(
        params,
        |window| Ok(ClusterList { total: rows.len() as u64, items: page(window) }),
        |window| Csv::clusters(rows.clone(), window),
    )
}

fn label_key(parameter: &str, text: &str) -> Result<LabelKey, QueryError> {
    text.parse().map_err(|error| QueryError::bad(parameter, error))
}
