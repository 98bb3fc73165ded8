//! What every page's server function starts from: one snapshot and the page's parameters.

use std::sync::Arc;

use allot_core::Cluster;
use allot_model::query::{QueryError, Window};
use allot_model::report::{ClusterList, PartitionRow, Source};
use allot_model::{Params, ResourceName};
use allot_server::{Absent, Caller, Hub, Rule, Snapshot};
use axum::http::request::Parts;
use leptos::prelude::{use_context, with_context};

use super::Console;
use crate::components::timeline::{self, Timeline};
use crate::links;
use crate::page_data::{Answer, Failure, Reply};
use crate::page_url::Address;

/// The most rows on a page, whatever its `limit` asks for.
const MOST_ROWS: usize = 500;

pub struct Request<'a> {
    pub snapshot: &'a Arc<Snapshot>,
    pub cluster: &'a Cluster,
    pub source: &'a Source,
    /// The name in the page's path, decoded.
    pub name: String,
    /// With a pasted `nodeSelector:` block already turned into a selector.
    pub params: Params,
    address: &'a Address,
}

impl Request<'_> {
    /// Whether Allot schedules this cluster, so that work can be submitted to it.
    pub fn takes_work(&self) -> bool {
        takes_work(&self.params)
    }

    /// The latest events of the application, node or queue that the page is about.
    pub fn timeline(&self) -> Result<Timeline, QueryError> {
        timeline::server::brief(self.cluster, &links::event_filter(self.address))
    }

    pub fn window(&self) -> Result<Window, QueryError> {
        self.window_of(Window::DEFAULT_LIMIT)
    }

    /// The wanted rows, `usual` of them unless `limit` says otherwise.
    pub fn window_of(&self, usual: usize) -> Result<Window, QueryError> {
        window(&self.params, usual)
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

pub fn window(params: &Params, usual: usize) -> Result<Window, QueryError> {
    let window = Window::from_params(params)?;
    let limit = params.get("limit").map_or(usual, |_| window.limit.clamp(1, MOST_ROWS));
    Ok(Window { limit, ..window })
}

/// Answers for the page at `url`. All that `ask` reads comes from one snapshot.
pub fn answer<T>(url: &str, ask: impl FnOnce(Request<'_>) -> Result<T, QueryError>) -> Reply<T> {
    let address = Address::parse(url);
    let snapshot = match snapshot(&address) {
        Ok(snapshot) => snapshot,
        Err(failure) => return Ok(Err(failure)),
    };
    let answer =
        links::selector_in(&address.params).map_err(QueryError::from).and_then(|selector| {
            let params = address.params.with("selector", selector);
            ask(Request {
                snapshot: &snapshot,
                cluster: &snapshot.cluster,
                source: &snapshot.source,
                name: address.name(),
                params,
                address: &address,
            })
        });
    Ok(answer.map_err(|error| failure(error, &snapshot.cluster, &address)))
}

/// The present state of the cluster that the page at `address` shows.
pub fn snapshot(address: &Address) -> Answer<Arc<Snapshot>> {
    hub().find(address.params.get("cluster")).map_err(|absent| match absent {
        Absent::Unknown(error) => Failure::Refused(error),
        Absent::Unread(source) => Failure::Unread(source.stale),
    })
}

pub fn takes_work(params: &Params) -> bool {
    let desk = use_context::<Console>().and_then(|it| it.writer.desk(params.get("cluster")));
    desk.is_some_and(|desk| !desk.is_hosted())
}

/// The log outlives what it is about, and its links must still lead somewhere.
fn failure(error: QueryError, cluster: &Cluster, address: &Address) -> Failure {
    let is_missing = !address.name().is_empty()
        && matches!(&error, QueryError::NotFound { kind, .. } if matches!(
            (address.section(), kind.as_str()),
            ("apps", "application") | ("nodes", "node") | ("queues", "queue")
        ));
    let events =
        is_missing.then(|| timeline::server::brief(cluster, &links::event_filter(address)));
    match events {
        Some(Ok(timeline)) if timeline.total > 0 => Failure::Gone(timeline),
        _ => Failure::Refused(error),
    }
}

/// Every cluster, with the present age of its figures.
pub fn clusters() -> ClusterList {
    hub().clusters()
}

/// Who asks for the page or the server function.
pub fn caller() -> Caller {
    with_context(|request: &Parts| request.extensions.get().cloned()).flatten().unwrap_or_default()
}

/// The words of the header's link to the sign-in page; none where signing in is of little use.
pub fn greeting(caller: &Caller) -> String {
    let takes_changes = use_context::<Console>().is_some_and(|it| !it.writer.desks().is_empty());
    match &caller.identity {
        Some(who) => who.user.clone(),
        None if takes_changes || caller.check(Rule::Read).is_err() => "Sign in".into(),
        None => String::new(),
    }
}

/// The sign-in page is drawn for those who may not read, and so nothing that it draws can.
fn hub() -> Hub {
    let console = use_context::<Console>().filter(|_| caller().check(Rule::Read).is_ok());
    console.map(|console| console.writer.hub().clone()).unwrap_or_default()
}
