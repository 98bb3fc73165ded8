//! Every route of the API: what it takes, what it gives, and the function behind it.

/// The [`Handler::Scheduled`] that calls an async function.
macro_rules! scheduled {
    ($function:path) => {
        super::Handler::Scheduled(|request| Box::pin($function(request)))
    };
}

mod admin;
mod reads;
mod trials;
mod writes;

use std::pin::Pin;

use allot_model::Params;
use allot_model::access::Role;
use allot_service::{HistoryReader, Snapshots};
use axum::http::Method;
use utoipa::ToSchema;

use super::openapi::{DescribeSchema, describe};
use super::parameter::Parameter;
use super::snapshot_request::SnapshotRequest;
use super::{BASE, HandlerResult, ReplyResult, ServerRequest, TrialRequest, WriterRequest};
use crate::RequiredAccess;

const GET: &Method = &Method::GET;
const POST: &Method = &Method::POST;
const PUT: &Method = &Method::PUT;
const DELETE: &Method = &Method::DELETE;

const SUBMITTER: RequiredAccess = RequiredAccess::Needs(Role::Submitter);
const ADMIN: RequiredAccess = RequiredAccess::Needs(Role::Admin);

const ROUTES: [&[Route]; 4] = [reads::ROUTES, trials::ROUTES, writes::ROUTES, admin::ROUTES];

pub(super) fn all() -> impl Iterator<Item = &'static Route> {
    ROUTES.into_iter().flatten()
}

/// One operation of the API.
pub(super) struct Route {
    pub method: &'static Method,
    /// Below [`BASE`], with path parameters in braces. Only the first may span segments.
    pub path: &'static str,
    /// The OpenAPI operation id, and the file name of a CSV download.
    pub id: &'static str,
    pub access: RequiredAccess,
    pub summary: &'static str,
    pub parameters: &'static [&'static [Parameter]],
    pub request_schema: Option<DescribeSchema>,
    /// Set if the request's body is a file with media types and a size limit of its own.
    pub upload: Option<BodySpec>,
    pub response_schema: Option<DescribeSchema>,
    /// The statuses of success.
    pub statuses: &'static [u16],
    pub handler: Handler,
}

/// The function behind a route, by what it needs. "The cluster" is the one that the `cluster`
/// parameter names, else the first.
pub(super) enum Handler {
    /// Reads the cluster's latest snapshot.
    Snapshot(fn(SnapshotRequest) -> ReplyResult),
    /// Reads every cluster, including those with no snapshot yet.
    AllClusters(fn(&Snapshots, &Params) -> ReplyResult),
    /// Reads the cluster's usage history, even while its source is down.
    History(fn(&HistoryReader, &Params) -> ReplyResult),
    /// Streams the cluster's events.
    Stream,
    /// Answers a question on a copy of the cluster.
    Trial(fn(&TrialRequest) -> ReplyResult),
    /// Calls the cluster's writer, so it applies only to a cluster that Allot schedules.
    Scheduled(fn(WriterRequest) -> ResponseFuture),
    /// Concerns the server itself, and no cluster.
    Server(fn(ServerRequest) -> ResponseFuture),
}

type ResponseFuture = Pin<Box<dyn Future<Output = HandlerResult> + Send>>;

#[derive(Clone, Copy)]
pub(super) struct BodySpec {
    pub about: &'static str,
    pub media_types: &'static [&'static str],
    pub max_mebibytes: usize,
}

impl Route {
    const fn new(
        method: &'static Method,
        path: &'static str,
        id: &'static str,
        access: RequiredAccess,
        handler: Handler,
    ) -> Self {
        Self {
            method,
            path,
            id,
            access,
            summary: "",
            parameters: &[],
            request_schema: None,
            upload: None,
            response_schema: None,
            statuses: &[200],
            handler,
        }
    }

    const fn summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    const fn parameters(self, parameters: &'static [&'static [Parameter]]) -> Self {
        Self { parameters, ..self }
    }

    const fn accepts<T: ToSchema>(self) -> Self {
        Self { request_schema: Some(describe::<T>), ..self }
    }

    const fn upload(self, upload: BodySpec) -> Self {
        Self { upload: Some(upload), ..self }
    }

    const fn returns<T: ToSchema>(self) -> Self {
        Self { response_schema: Some(describe::<T>), ..self }
    }

    const fn statuses(self, statuses: &'static [u16]) -> Self {
        Self { statuses, ..self }
    }

    pub fn address(&self) -> String {
        format!("{BASE}{}", self.path)
    }
}
