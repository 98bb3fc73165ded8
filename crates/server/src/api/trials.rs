//! The handlers for why, fit, what-if and bottlenecks, which run on a copy of one snapshot.

use std::sync::Arc;

use allot_core::{Cluster, explain, query};
use allot_model::change::WhatIfChange;
use allot_model::format::excerpt;
use allot_model::query::{Paging, QueryError};
use allot_model::report::{Bottlenecks, Explanation};
use allot_model::spec::{AppSpec, Constraints, GroupSpec, Preference};
use allot_model::submission::WorkOverrides;
use allot_model::{Params, QueuePath, ResourceName, Resources};
use allot_service::Snapshot;
use allot_service::fit_and_what_if::{self, Upload};
use allot_service::trials::{self, TrialPoolFull};
use axum::body::Bytes;
use axum::response::IntoResponse;

use super::snapshot_request::{is_csv, paging};
use super::{HandlerResult, Reply, ReplyResult, ServerRequest, freshness, upload};
use crate::Csv;

/// Any reader may upload to these routes, so the bodies held in memory need their own limit.
pub(super) const MAX_UPLOADS: usize = 32;

pub(super) struct TrialRequest {
    snapshot: Arc<Snapshot>,
    /// The path parameter, decoded; empty on a route that has none.
    name: String,
    params: Params,
    body: Bytes,
}

pub(super) async fn answer(
    request: ServerRequest,
    run: fn(&TrialRequest) -> ReplyResult,
) -> HandlerResult {
    let ServerRequest { api, route, names, params, body, .. } = request;
    let (body, upload) = match route.upload {
        Some(spec) => {
            let permit = api.uploads.clone().try_acquire_owned().map_err(|_| TrialPoolFull)?;
            (upload::receive(body, spec.max_mebibytes).await?, Some(permit))
        }
        None => (Bytes::new(), None),
    };
    let snapshot = api.writers.snapshots().find(params.get("cluster"))?;
    let headers = freshness::headers(&snapshot.source_now());
    let reply = trials::run(move || {
        let _upload = upload;
        run(&TrialRequest { snapshot, name: names.concat(), params, body })
    });
    let response = reply.await?.map(|reply| reply.into_response(route.id, api.query_pool));
    Ok((headers, response).into_response())
}

pub(super) fn why(TrialRequest { snapshot, name, params, .. }: &TrialRequest) -> ReplyResult {
    explanation(params, &explain::why(&snapshot.cluster, name)?)
}

pub(super) fn fit(TrialRequest { snapshot, params, .. }: &TrialRequest) -> ReplyResult {
    let cluster = &snapshot.cluster;
    explanation(params, &fit_and_what_if::fit(cluster, work(params, cluster)?, changes(params)?)?)
}

pub(super) fn fit_file(request @ TrialRequest { params, .. }: &TrialRequest) -> ReplyResult {
    let (cluster, given) = (&request.snapshot.cluster, overrides(params)?);
    explanation(
        params,
        &fit_and_what_if::fit_file(cluster, request.file(), &given, changes(params)?)?,
    )
}

pub(super) fn what_if(request @ TrialRequest { params, .. }: &TrialRequest) -> ReplyResult {
    let (cluster, paging) = (&request.snapshot.cluster, paging(params)?);
    // A `name` with no body is an empty file, which is reported as an error.
    let is_sent = !request.body.is_empty() || params.get("name").is_some();
    let file = is_sent.then(|| request.file());
    let report = fit_and_what_if::what_if(cluster, file, changes(params)?, paging)?;
    if is_csv(params)? { Ok(Reply::Csv(Csv::what_if(&report)?)) } else { Reply::json(&report) }
}

pub(super) fn bottlenecks(TrialRequest { snapshot, params, .. }: &TrialRequest) -> ReplyResult {
    let (paging, all) = (paging(params)?, snapshot.bottlenecks());
    let report = Bottlenecks { items: paging.cut(&all.items).cloned().collect(), ..*all };
    if is_csv(params)? { Ok(Reply::Csv(Csv::bottlenecks(report)?)) } else { Reply::json(&report) }
}

impl TrialRequest {
    fn file(&self) -> Upload<'_> {
        Upload { name: self.params.get("name").unwrap_or("body"), bytes: &self.body }
    }
}

fn explanation(params: &Params, answer: &Explanation) -> ReplyResult {
    if is_csv(params)? { Ok(Reply::Csv(Csv::explanation(answer)?)) } else { Reply::json(answer) }
}

fn changes(params: &Params) -> Result<Vec<WhatIfChange>, QueryError> {
    parse_each(params.all("change"), "change")
}

/// The application that the parameters of `GET fit` describe.
fn work(params: &Params, cluster: &Cluster) -> Result<AppSpec, QueryError> {
    let (gang, within) = (params.read("gang")?.unwrap_or(false), params.read("within")?);
    if within.is_some() && !gang {
        return Err(QueryError::bad("within", "it applies only with `gang=true`"));
    }
    let preferred = parse_each(params.all("prefer"), "prefer")?.into_iter();
    let partitions = params.all("partition").flat_map(|list| list.split(','));
    let group = GroupSpec {
        resources: resources(params, cluster)?,
        constraints: Constraints {
            selector: params.read("selector")?.unwrap_or_default(),
            tolerations: parse_each(params.all("tolerate"), "tolerate")?,
            preferred: preferred.map(|selector| Preference { selector, weight: 1 }).collect(),
            ..Constraints::default()
        },
        partitions: parse_each(partitions, "partition")?,
        pending: parse_each(params.all("count"), "count")?.pop().unwrap_or(1),
        ..GroupSpec::default()
    };
    let given = overrides(params)?;
    let mut app = AppSpec {
        priority: parse_each(params.all("priority"), "priority")?.pop().unwrap_or(0),
        gang,
        within,
        groups: vec![group],
        ..AppSpec::new("", given.queue.clone().unwrap_or_else(QueuePath::root))
    };
    given.set_submitter(&mut app);
    Ok(app)
}

fn overrides(params: &Params) -> Result<WorkOverrides, QueryError> {
    let [user, groups] = ["user", "groups"].map(|name| params.get(name).map(String::from));
    Ok(WorkOverrides { queue: params.read_queue("queue")?, user, groups })
}

/// Parses `request`. A bare `gpu` means the cluster's own GPU resource, whatever its name.
fn resources(params: &Params, cluster: &Cluster) -> Result<Resources, QueryError> {
    let (asked, nvidia) = (params.read("request")?.unwrap_or_default(), ResourceName::gpu());
    let known = query::partitions(cluster, Paging::first(0)).cluster.capacity.present();
    let is_bare = params.get("request").is_some_and(|text| !text.contains(nvidia.as_str()));
    let own = if is_bare { fit_and_what_if::cluster_gpu(&known) } else { None };
    let rename = |name| if name == &nvidia { own.unwrap_or(name) } else { name }.clone();
    Ok(Resources::iter(&asked).map(|(name, amount)| (rename(name), amount)).collect())
}

/// Parses each value of a parameter. An error quotes the value, since there may be several.
fn parse_each<'a, T: std::str::FromStr<Err: ToString>>(
    values: impl Iterator<Item = &'a str>,
    parameter: &str,
) -> Result<Vec<T>, QueryError> {
    let read = |text: &str| {
        text.parse().map_err(|error: T::Err| {
            QueryError::bad(parameter, format!("`{}`: {}", excerpt(text), error.to_string()))
        })
    };
    values.map(read).collect()
}
