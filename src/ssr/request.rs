//! What every page's server function starts from: the caller, one snapshot, and the page's
//! parameters.

use std::sync::Arc;

use allot_model::owner::SchedulerKind;
use allot_server::{Caller, RequiredAccess};
use allot_service::{NoSnapshot, Snapshot, Snapshots};
use axum::http::request::Parts;

use crate::components::{empty_states, event_table};
use crate::page_url::SelectedCluster;
use crate::prelude::*;

/// The most rows on a page, whatever its `limit` asks for.
const MAX_ROWS: usize = 500;

pub struct PageRequest<'a> {
    pub snapshot: &'a Arc<Snapshot>,
    pub cluster: &'a Cluster,
    /// The name in the page's path, decoded.
    pub name: String,
    /// The page's parameters, with a pasted `nodeSelector:` block already turned into a selector.
    pub params: Params,
    pub page_url: &'a PageUrl,
}

impl PageRequest<'_> {
    /// Renders a part of this page on the server.
    pub fn html(&self, draw: impl FnOnce() -> AnyView) -> ServerHtml {
        ServerHtml::render(self.page_url, draw)
    }

    /// Whether Allot schedules this cluster, so that work can be submitted to it.
    pub fn takes_work(&self) -> bool {
        takes_work(&self.params)
    }

    /// The latest events of the application, node or queue that the page is about.
    pub fn timeline(&self) -> Result<EventPage, QueryError> {
        event_table::server::recent(self.cluster, &links::event_filter(self.page_url))
    }

    pub fn window(&self) -> Result<Paging, QueryError> {
        window(&self.params, Paging::DEFAULT_LIMIT)
    }
}

/// The rows that a page asks for: `default_limit` of them, unless the parameter `limit` is given.
pub fn window(params: &Params, default_limit: usize) -> Result<Paging, QueryError> {
    let window = Paging::from_params(params)?;
    let limit = params.get("limit").map_or(default_limit, |_| window.limit.clamp(1, MAX_ROWS));
    Ok(Paging { limit, ..window })
}

/// Runs `query` for the page at `url`, on the latest snapshot of the page's cluster.
pub fn query_cluster<T>(
    url: &str,
    query: impl FnOnce(PageRequest<'_>) -> Result<T, QueryError>,
) -> ServerFnResult<T> {
    let page_url = PageUrl::parse(url);
    let snapshot = match snapshot(&page_url) {
        Ok(snapshot) => snapshot,
        Err(error) => return Ok(Err(error)),
    };
    let (cluster, name) = (&snapshot.cluster, page_url.name());
    let selector = links::selector_param(&page_url.params).map_err(QueryError::from);
    let answer = selector.and_then(|selector| {
        let params = page_url.params.with("selector", selector);
        query(PageRequest { snapshot: &snapshot, cluster, name, params, page_url: &page_url })
    });
    Ok(answer.map_err(|error| page_error(error, &snapshot.cluster, &page_url)))
}

/// Like [`query_cluster`], for a page whose data is completed by a future, such as a trial.
pub async fn query_cluster_async<F: Future>(
    url: &str,
    query: impl FnOnce(PageRequest<'_>) -> Result<F, QueryError>,
) -> ServerFnResult<F::Output> {
    Ok(match query_cluster(url, query)? {
        Ok(rest) => Ok(rest.await),
        Err(error) => Err(error),
    })
}

/// The latest snapshot of the cluster that `page_url` selects.
pub fn snapshot(page_url: &PageUrl) -> PageResult<Arc<Snapshot>> {
    // A server function that the client calls has no router, and so no cluster's nouns yet.
    if use_context::<SelectedCluster>().is_none() {
        SelectedCluster::provide_for(page_url);
    }
    readable_snapshots().find(page_url.params.get("cluster")).map_err(|absent| match absent {
        NoSnapshot::Unknown(error) => PageError::Refused(error),
        NoSnapshot::Unread(source) => PageError::Unread(source.stale),
    })
}

pub fn takes_work(params: &Params) -> bool {
    let handle = use_context::<ConsoleState>()
        .and_then(|console| console.writers.handle(params.get("cluster")));
    handle.is_some_and(|handle| handle.accepts_work())
}

/// Converts `error`. An application, node or queue that is not found but still has events is
/// `Gone`, so that the event log's links lead to more than a 404.
fn page_error(error: QueryError, cluster: &Cluster, page_url: &PageUrl) -> PageError {
    let is_missing = !page_url.name().is_empty()
        && matches!(&error, QueryError::NotFound { kind, .. } if matches!(
            (page_url.section(), kind.as_str()),
            ("apps", "application") | ("nodes", "node") | ("queues", "queue")
        ));
    let events =
        is_missing.then(|| event_table::server::recent(cluster, &links::event_filter(page_url)));
    match events {
        Some(Ok(timeline)) if timeline.total > 0 => {
            PageError::Gone(ServerHtml::render(page_url, || {
                empty_states::gone(&timeline, page_url)
            }))
        }
        _ => PageError::Refused(error),
    }
}

pub fn count_nodes(cluster: &Cluster, filter: &NodeFilter) -> Result<u64, QueryError> {
    Ok(query::nodes(cluster, filter, &NodeOrder::default(), Paging::first(0))?.total)
}

/// Every cluster, with the current age of its data.
pub fn clusters() -> ClusterList {
    readable_snapshots().clusters()
}

/// Each cluster's name, with its scheduler's title. A cluster that has not been read has Allot's.
pub fn schedulers() -> Params {
    readable_snapshots().all().into_iter().fold(Params::default(), |list, state| match state {
        Ok(snapshot) => list.plus(&snapshot.source.name, snapshot.cluster.scheduler().title()),
        Err(source) => list.plus(&source.name, SchedulerKind::default().title()),
    })
}

/// The caller of the page or the server function.
pub fn caller() -> Caller {
    with_context(|request: &Parts| request.extensions.get().cloned()).flatten().unwrap_or_default()
}

/// The label of the header's link to the sign-in page. Empty if signing in would allow nothing
/// more.
pub fn account_label(caller: &Caller) -> String {
    let takes_changes =
        use_context::<ConsoleState>().is_some_and(|console| !console.writers.handles().is_empty());
    match &caller.identity {
        Some(who) => who.user.clone(),
        None if takes_changes || caller.check(RequiredAccess::Read).is_err() => "Sign in".into(),
        None => String::new(),
    }
}

/// The clusters' snapshots, or none for a caller who may not read. The sign-in page is rendered for
/// such callers, so its server functions must not reveal a cluster.
fn readable_snapshots() -> Snapshots {
    match use_context::<ConsoleState>() {
        Some(console) if caller().check(RequiredAccess::Read).is_ok() => {
            console.writers.snapshots().clone()
        }
        _ => Snapshots::default(),
    }
}
