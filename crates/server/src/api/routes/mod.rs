//! Every route of the API: what it takes, what it gives, and the function behind it.

mod administering;
mod reading;
mod trying;
mod writing;

use std::pin::Pin;

use allot_model::Params;
use allot_service::{Hub, Past};
use axum::http::Method;
use axum::response::Response;

use super::BASE;
use super::access::Errand;
use super::call::Call;
use super::openapi::Describe;
use super::parameter::Parameter;
use super::reply::Reply;
use super::request::Request;
use super::trials::Question;
use crate::Rule;
use crate::problem::Problem;

const ROUTES: [&[Route]; 4] =
    [reading::ROUTES, trying::ROUTES, writing::ROUTES, administering::ROUTES];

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
    /// Describes the JSON that `answer` gives, if it gives any.
    pub body: Option<Describe>,
    pub answer: Answer,
}

pub(super) enum Answer {
    /// From the cluster that the `cluster` parameter names, else the first.
    OfOne(fn(&Request) -> Result<Reply, Problem>),
    /// From all of them, read or not.
    OfAll(fn(&Hub, &Params) -> Result<Reply, Problem>),
    /// From that cluster's history, whether or not it can be read just now.
    OfPast(fn(&Past, &Params) -> Result<Reply, Problem>),
    /// With that cluster's events, as they happen.
    Stream,
    /// By trying something on a copy of that cluster.
    Trial(Trial),
    /// At that cluster's desk, which is where it is changed.
    Write(Write),
    /// The same, for a body that is larger than other writes' may be.
    Edit(Write, Takes),
    /// By the server itself, whatever clusters it has.
    OfServer(Write<Errand>),
}

pub(super) struct Trial {
    /// The file that it takes, by POST; with none it is a GET.
    pub takes: Option<Takes>,
    pub run: fn(&Question) -> Result<Reply, Problem>,
}

pub(super) struct Takes {
    pub about: &'static str,
    pub media_types: &'static [&'static str],
    pub most_mebibytes: usize,
}

pub(super) struct Write<Asked = Call> {
    pub method: Method,
    /// Describes the body that it takes, if it takes one.
    pub takes: Option<Describe>,
    /// What it answers when all is well.
    pub statuses: &'static [u16],
    pub run: fn(Asked) -> Answering,
}

impl<Asked> Write<Asked> {
    /// One that only reads.
    const fn get(run: fn(Asked) -> Answering) -> Self {
        Self { method: Method::GET, takes: None, statuses: &[200], run }
    }
}

type Answering = Pin<Box<dyn Future<Output = Result<Response, Problem>> + Send>>;

impl Route {
    pub fn address(&self) -> String {
        format!("{BASE}{}", self.path)
    }

    pub fn method(&self) -> &Method {
        match &self.answer {
            Answer::Write(write) | Answer::Edit(write, _) => &write.method,
            Answer::OfServer(write) => &write.method,
            Answer::Trial(Trial { takes: Some(_), .. }) => &Method::POST,
            _ => &Method::GET,
        }
    }
}
