//! What every page's server function starts from: one snapshot and the page's parameters.

use allot_core::Cluster;
use allot_model::query::{QueryError, Window};
use allot_model::report::{ClusterList, PartitionRow, Source};
use allot_model::{Params, ResourceName};
use allot_server::{Absent, Hub};
use leptos::prelude::use_context;

use crate::address::Address;
use crate::links;
use crate::loader::{Failure, Reply};

/// The most rows on a page, whatever its `limit` asks for.
const MOST_ROWS: usize = 500;

pub struct Request<'a> {
    pub cluster: &'a Cluster,
    pub source: &'a Source,
    /// The name in the page's path, decoded.
    pub name: String,
    /// With a pasted `nodeSelector:` block already turned into a selector.
    pub params: Params,
}

impl Request<'_> {
    pub fn window(&self) -> Result<Window, QueryError> {
        self.window_of(Window::DEFAULT_LIMIT)
    }

    /// The wanted rows, `usual` of them unless `limit` says otherwise.
    pub fn window_of(&self, usual: usize) -> Result<Window, QueryError> {
        let window = Window::from_params(&self.params)?;
        let limit = self.params.get("limit").map_or(usual, |_| window.limit.clamp(1, MOST_ROWS));
        Ok(Window { limit, ..window })
    }

    /// The resource to draw: the one asked for, else the one by which `scope` is best known.
    pub fn resource(&self, scope: &PartitionRow) -> Result<ResourceName, QueryError> {
        Ok(self
            .params
            .read("resource")?
            .or_else(|| scope.signature())
            .unwrap_or_else(ResourceName::cpu))
    }
}

/// Answers for the page at `url`. All that `ask` reads comes from one snapshot.
pub fn answer<T>(url: &str, ask: impl FnOnce(Request<'_>) -> Result<T, QueryError>) -> Reply<T> {
    let address = Address::parse(url);
    let snapshot =
        match use_context::<Hub>().unwrap_or_default().find(address.params.get("cluster")) {
            Ok(snapshot) => snapshot,
            Err(Absent::Unknown(error)) => return Ok(Err(Failure::Refused(error))),
            Err(Absent::Unread(source)) => return Ok(Err(Failure::Unread(source.stale))),
        };
    let answer =
        links::selector_in(&address.params).map_err(QueryError::from).and_then(|selector| {
            let params = address.params.with("selector", selector);
            ask(Request {
                cluster: &snapshot.cluster,
                source: &snapshot.source,
                name: address.name(),
                params,
            })
        });
    Ok(answer.map_err(Failure::Refused))
}

/// Every cluster, with the present age of its figures.
pub fn clusters() -> ClusterList {
    use_context::<Hub>().unwrap_or_default().clusters()
}
