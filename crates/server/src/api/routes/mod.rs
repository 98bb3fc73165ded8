//! Every route of the API: what it takes, what it gives, and the function behind it.

mod admin;
mod reads;
mod trials;
mod writes;

use std::pin::Pin;

use allot_model::Params;
use allot_service::{Hub, Past};
use axum::http::Method;
use axum::response::Response;

use super::BASE;
use super::access::ServerRequest;
use super::openapi::DescribeSchema;
use super::parameter::Parameter;
use super::reply::Reply;
use super::snapshot_request::SnapshotRequest;
use super::trials::TrialRequest;
use super::writer_request::WriterRequest;
use crate::Rule;
use crate::problem::Problem;

const ROUTES: [&[Route]; 4] = [reads::ROUTES, trials::ROUTES, writes::ROUTES, admin::ROUTES];

pub(super) fn all() -> impl Iterator<Item = &'static Route> {
    ROUTES.into_iter().flatten()
}

pub(super) struct Route {
    /// Below the base, with its names in braces. Only the first name may span segments.
    pub path: &'static str,
    /// Names the operation in OpenAPI, and the file of a download.
    pub id: &'static str,
    pub summary: &'static str,
    /// Who may use it.
    pub rule: Rule,
    pub parameters: &'static [&'static [Parameter]],
    /// Describes the JSON that `handler` gives, if it gives any.
    pub body: Option<DescribeSchema>,
    pub handler: Handler,
}

pub(super) enum Handler {
    /// From the cluster that the `cluster` parameter names, else the first.
    Snapshot(fn(&SnapshotRequest) -> Result<Reply, Problem>),
    /// From all of them, read or not.
    AllClusters(fn(&Hub, &Params) -> Result<Reply, Problem>),
    /// From that cluster's history, whether or not it can be read just now.
    History(fn(&Past, &Params) -> Result<Reply, Problem>),
    /// With that cluster's events, as they happen.
    Stream,
    /// By trying something on a copy of that cluster.
    Trial(TrialHandler),
    /// At that cluster's desk, which is where it is changed.
    Writer(AsyncHandler),
    /// The same, for a body that is larger than other writes' may be.
    Edit(AsyncHandler, BodySpec),
    /// By the server itself, whatever clusters it has.
    Server(AsyncHandler<ServerRequest>),
}

pub(super) struct TrialHandler {
    /// The file that it takes, by POST; with none it is a GET.
    pub request_body: Option<BodySpec>,
    pub run: fn(&TrialRequest) -> Result<Reply, Problem>,
}

pub(super) struct BodySpec {
    pub about: &'static str,
    pub media_types: &'static [&'static str],
    pub max_mebibytes: usize,
}

pub(super) struct AsyncHandler<R = WriterRequest> {
    pub method: Method,
    /// Describes the body that it takes, if it takes one.
    pub request_body: Option<DescribeSchema>,
    /// What it answers when all is well.
    pub statuses: &'static [u16],
    pub run: fn(R) -> ResponseFuture,
}

impl<R> AsyncHandler<R> {
    /// One that only reads.
    const fn get(run: fn(R) -> ResponseFuture) -> Self {
        Self { method: Method::GET, request_body: None, statuses: &[200], run }
    }
}

type ResponseFuture = Pin<Box<dyn Future<Output = Result<Response, Problem>> + Send>>;

impl Route {
    pub fn address(&self) -> String {
        format!("{BASE}{}", self.path)
    }

    pub fn method(&self) -> &Method {
        match &self.handler {
            Handler::Writer(write) | Handler::Edit(write, _) => &write.method,
            Handler::Server(write) => &write.method,
            Handler::Trial(TrialHandler { request_body: Some(_), .. }) => &Method::POST,
            _ => &Method::GET,
        }
    }
}
