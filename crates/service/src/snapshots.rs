//! The latest snapshot of each cluster. Writers publish and readers take them without locks.
//!
//! A source that fails keeps its place in the list, and its last good snapshots.

use std::sync::Arc;

use allot_core::explain::WaitingWork;
use allot_core::{Cluster, query};
use allot_model::format::excerpt;
use allot_model::query::{AppFilter, Paging, QueryError};
use allot_model::report::{AppList, Bottlenecks, ClusterList, ClusterRow, SourceStatus};
use arc_swap::ArcSwap;
use tokio::sync::watch;

use crate::time::now;

/// One complete, immutable state of a cluster.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub cluster: Cluster,
    pub source: SourceStatus,
    /// Filled on first use. Its causes are shared with snapshots that differ only in their time.
    pub waiting: Arc<WaitingWork>,
}

impl Snapshot {
    pub fn new(cluster: Cluster, source: SourceStatus) -> Self {
        Self { cluster, source, waiting: Arc::default() }
    }

    /// All pending work, grouped by what blocks it. The first call is slow and blocks other
    /// callers, so make it in a [trial](crate::trials::run).
    pub fn bottlenecks(&self) -> &Bottlenecks {
        self.waiting.bottlenecks(&self.cluster)
    }

    /// The applications that pass `filter`, with why each waits. It is slow in the same way.
    pub fn apps(&self, filter: &AppFilter, paging: Paging) -> Result<AppList, QueryError> {
        self.waiting.apps(&self.cluster, filter, paging)
    }

    /// The source, with its age as of now.
    pub fn source_now(&self) -> SourceStatus {
        let age_seconds = self.source.read_at.map(|read_at| now().saturating_sub(read_at));
        SourceStatus { age_seconds, ..self.source.clone() }
    }

    /// Renames the snapshot to `NAME.PART`, for a source that has several clusters.
    pub fn into_part(mut self, part: &str) -> Self {
        self.source.name = format!("{}.{part}", self.source.name);
        self
    }
}

/// Why there is no snapshot to answer from.
#[derive(Clone, Debug)]
pub enum NoSnapshot {
    /// No cluster has that name.
    Unknown(QueryError),
    /// The source has not been read yet. Its `stale` has the cause, if an attempt has failed.
    Unread(SourceStatus),
}

/// One source, and the clusters of its last good reading.
#[derive(Clone, Debug)]
struct SourceEntry {
    /// Shown while `clusters` is empty. Its name identifies the entry.
    source: SourceStatus,
    clusters: Vec<Arc<Snapshot>>,
}

/// The latest snapshot of every cluster. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Snapshots {
    entries: Arc<ArcSwap<Vec<Arc<SourceEntry>>>>,
    /// Notifies subscribers of each publication. Its value is true once the server is stopping.
    publications: watch::Sender<bool>,
}

/// Notifies one reader of each later publication.
pub struct Subscription(watch::Receiver<bool>);

impl Subscription {
    /// Completes once something has been published since the last call, or the server is stopping.
    pub async fn next(&mut self) {
        self.0.changed().await.ok();
    }

    pub fn is_closed(&self) -> bool {
        *self.0.borrow()
    }
}

impl Snapshots {
    /// The latest snapshot of the cluster called `name`; with `None`, of the first cluster.
    #[allow(clippy::result_large_err, reason = "it is made once a request, and shown whole")]
    pub fn find(&self, name: Option<&str>) -> Result<Arc<Snapshot>, NoSnapshot> {
        let entries = self.entries.load();
        let read = || entries.iter().flat_map(|entry| &entry.clusters);
        let first = entries.first().ok_or_else(|| NoSnapshot::Unread(SourceStatus::default()))?;
        let name = name.unwrap_or(&first.source.name);
        if let Some(entry) = entries.iter().find(|entry| entry.source.name == name) {
            let main = entry.clusters.first().cloned();
            return main.ok_or_else(|| NoSnapshot::Unread(entry.source.clone()));
        }
        if let Some(snapshot) = read().find(|snapshot| snapshot.source.name == name) {
            return Ok(snapshot.clone());
        }
        // Which parts a source has is not known until it has been read.
        let (whole, _part) = name.split_once('.').unwrap_or((name, ""));
        let unread =
            || entries.iter().filter(|entry| entry.clusters.is_empty()).map(|entry| &entry.source);
        if let Some(source) = unread().find(|source| source.name == whole) {
            return Err(NoSnapshot::Unread(source.clone()));
        }
        let known = read().map(|snapshot| &snapshot.source).chain(unread());
        let known: Vec<_> = known.map(|source| source.name.as_str()).collect();
        let nearest = allot_core::nearest(name, known.iter().copied()).or(known.first().copied());
        let (name, nearest) = (excerpt(name), nearest.map(Into::into));
        Err(NoSnapshot::Unknown(QueryError::NotFound { kind: "cluster".into(), name, nearest }))
    }

    /// A summary of every cluster, in the order in which the sources were given.
    pub fn clusters(&self) -> ClusterList {
        let items: Vec<_> = self.all().into_iter().map(summary).collect();
        ClusterList { total: items.len() as u64, items }
    }

    /// Whether any cluster has a snapshot.
    pub fn is_ready(&self) -> bool {
        self.entries.load().iter().any(|entry| !entry.clusters.is_empty())
    }

    /// The latest snapshot of each cluster, or its source if it has not been read.
    pub fn all(&self) -> Vec<Result<Arc<Snapshot>, SourceStatus>> {
        let states = |entry: &Arc<SourceEntry>| match entry.clusters.as_slice() {
            [] => vec![Err(entry.source.clone())],
            clusters => clusters.iter().cloned().map(Ok).collect(),
        };
        self.entries.load().iter().flat_map(states).collect()
    }

    /// The summary of the cluster called `name`, whether or not it has been read.
    pub fn cluster(&self, name: &str) -> Result<ClusterRow, QueryError> {
        match self.find(Some(name)) {
            Ok(snapshot) => Ok(summary(Ok(snapshot))),
            Err(NoSnapshot::Unread(source)) => Ok(summary(Err(source))),
            Err(NoSnapshot::Unknown(error)) => Err(error),
        }
    }

    /// Lists a source before its first reading.
    pub fn register_source(&self, source: SourceStatus) {
        self.change(&source.name, |entry| entry.source = source.clone());
    }

    /// Replaces the snapshot of a source that has one cluster. Readers keep the one they hold.
    pub fn publish(&self, mut snapshot: Snapshot) {
        if let Some(last) = self.latest(&snapshot.source.name)
            && last.cluster.revision() == snapshot.cluster.revision()
        {
            snapshot.waiting = Arc::new(last.waiting.later());
        }
        self.publish_all(&snapshot.source.name.clone(), vec![snapshot]);
    }

    fn latest(&self, name: &str) -> Option<Arc<Snapshot>> {
        let entries = self.entries.load();
        entries.iter().find(|entry| entry.source.name == name)?.clusters.first().cloned()
    }

    /// Replaces all the clusters of the source called `name` at once.
    pub fn publish_all(&self, name: &str, clusters: Vec<Snapshot>) {
        let clusters: Vec<_> = clusters.into_iter().map(Arc::new).collect();
        self.change(name, |entry| entry.clusters = clusters.clone());
        self.publications.send_modify(|_| {});
    }

    pub fn subscribe(&self) -> Subscription {
        Subscription(self.publications.subscribe())
    }

    /// Ends every stream and long poll, which would otherwise hold up the server's stop.
    pub fn close(&self) {
        self.publications.send_replace(true);
    }

    /// Records why the source called `name` could not be read. Its last snapshots stay published.
    pub fn mark_stale(&self, name: &str, cause: &str) {
        self.change(name, |entry| {
            entry.source.stale = Some(cause.into());
            for snapshot in &mut entry.clusters {
                Arc::make_mut(snapshot).source.stale = Some(cause.into());
            }
        });
    }

    /// Changes or adds an entry. `change` runs again if another writer publishes meanwhile.
    fn change(&self, name: &str, change: impl Fn(&mut SourceEntry)) {
        self.entries.rcu(|entries| {
            let mut entries = Vec::clone(entries);
            let index = entries.iter().position(|entry| entry.source.name == name);
            let index = index.unwrap_or_else(|| {
                let source = SourceStatus { name: name.into(), ..SourceStatus::default() };
                entries.push(Arc::new(SourceEntry { source, clusters: Vec::new() }));
                entries.len() - 1
            });
            change(Arc::make_mut(&mut entries[index]));
            entries
        });
    }
}

fn summary(state: Result<Arc<Snapshot>, SourceStatus>) -> ClusterRow {
    let snapshot = match state {
        Ok(snapshot) => snapshot,
        Err(source) => return ClusterRow { source, totals: None, apps: None },
    };
    let apps = query::apps(&snapshot.cluster, &Default::default(), Paging::first(0));
    let totals = query::partition(&snapshot.cluster, None).ok();
    ClusterRow { source: snapshot.source_now(), totals, apps: apps.ok().map(|list| list.states) }
}
