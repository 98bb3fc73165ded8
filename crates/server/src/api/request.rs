//! What a route is asked, and of which snapshot.

use allot_core::Cluster;
use allot_model::Params;
use allot_model::format::excerpt;
use allot_model::query::{QueryError, Window};
use allot_model::report::Source;
use serde::Serialize;

use super::reply::Reply;
use crate::problem::Problem;
use crate::{Csv, Snapshot};

pub(super) struct Request<'a> {
    pub cluster: &'a Cluster,
    pub source: &'a Source,
    /// The name in the path, decoded; empty on a route that has none.
    pub name: &'a str,
    pub params: &'a Params,
}

impl<'a> Request<'a> {
    /// Fails if the request is meant for another cluster.
    pub fn new(
        Snapshot { cluster, source }: &'a Snapshot,
        name: &'a str,
        params: &'a Params,
    ) -> Result<Self, QueryError> {
        match params.get("cluster") {
            Some(other) if other != source.name => Err(QueryError::NotFound {
                kind: "cluster".into(),
                name: excerpt(other),
                nearest: Some(source.name.clone()),
            }),
            _ => Ok(Self { cluster, source, name, params }),
        }
    }

    pub fn window(&self) -> Result<Window, QueryError> {
        Window::from_params(self.params)
    }

    /// A list in the format that is asked for: a page of JSON, or a download.
    pub fn list<T: Serialize>(
        &self,
        json: impl FnOnce(Window) -> Result<T, QueryError>,
        csv: impl FnOnce(Window) -> Result<Csv, QueryError>,
    ) -> Result<Reply, Problem> {
        let window = self.window()?;
        match self.params.get("format") {
            None | Some("json") => Reply::json(&json(window)?),
            Some("csv") => {
                // A download is streamed, so it needs neither a default limit nor a greatest one.
                let limit = self.params.read("limit")?.unwrap_or(Window::ALL.limit);
                Ok(Reply::Csv(csv(Window { limit, ..window })?))
            }
            Some(other) => {
                let cause = format!("`{}` is not one of json, csv", excerpt(other));
                Err(QueryError::bad("format", cause).into())
            }
        }
    }
}
