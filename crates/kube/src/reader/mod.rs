//! Reads a running cluster through its API server, with GET requests only.
//!
//! An [`Informer`] lists and watches on its own thread, and queues the changes. The caller's thread
//! applies them to a [`ClusterCache`]. A snapshot is returned only while every required kind has been listed
//! completely and is being watched.

mod cache;
mod nodes;

use std::time::{Duration, Instant, SystemTime};

use allot_formats::source::{ClusterReading, LiveSource, NodeSource, ReadOptions, SourceError};

use self::cache::ClusterCache;
use self::nodes::NodeReader;
pub(crate) use self::nodes::placements;
use crate::KubeOptions;
use crate::client::error::StartError;
use crate::objects::kind::ObjectKind;
use crate::watcher::{Informer, WatchError};

/// The least time between two snapshots, so that a busy cluster's changes are applied in batches.
const MIN_READ_INTERVAL: Duration = Duration::from_millis(400);
/// The most time between two snapshots, so that a quiet cluster is still seen to be current.
const MAX_READ_INTERVAL: Duration = Duration::from_secs(3);

/// Watches a cluster until the result is dropped. It needs nodes and pods, and does without any
/// other kind that it cannot read.
///
/// It fails only on bad local configuration. Errors from the server come in place of snapshots.
pub fn watch_cluster(
    options: KubeOptions,
    read: impl Into<ReadOptions>,
) -> Result<Box<dyn LiveSource>, SourceError> {
    // The cheaper list goes first, so that a missing permission costs the server little.
    let required = vec![ObjectKind::Node, ObjectKind::Pod];
    let informer = Informer::start(options, required, optional_kinds().collect())?;
    Ok(Box::new(LiveReader { informer, cache: ClusterCache::new(read.into()), last: None }))
}

/// Watches nodes, and if it may the pods and what decides where those run, for a scheduler that
/// reports queues and applications itself. It fails only on bad local configuration.
pub fn watch_nodes(options: KubeOptions) -> Result<Box<dyn NodeSource>, SourceError> {
    let is_about_work = |kind: &ObjectKind| {
        kind.is_owner() || matches!(kind, ObjectKind::Event | ObjectKind::PodDisruptionBudget)
    };
    let others = optional_kinds().filter(|kind| !is_about_work(kind));
    let optional = [ObjectKind::Pod].into_iter().chain(others).collect();
    Ok(Box::new(NodeReader::new(Informer::start(options, vec![ObjectKind::Node], optional)?)))
}

fn optional_kinds() -> impl Iterator<Item = ObjectKind> {
    // That is one namespace's view of a ClusterResourceQuota, and cannot be watched.
    let view = ObjectKind::AppliedClusterResourceQuota;
    ObjectKind::ALL.into_iter().filter(move |&kind| kind.is_optional() && kind != view)
}

impl From<StartError> for SourceError {
    fn from(error: StartError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<WatchError> for SourceError {
    fn from(error: WatchError) -> Self {
        let status = if let WatchError::Api(error) = &error { error.status() } else { None };
        Self { status, message: error.to_string() }
    }
}

struct LiveReader {
    informer: Informer,
    cache: ClusterCache,
    /// When the last snapshot, or error, was returned.
    last: Option<Instant>,
}

impl LiveSource for LiveReader {
    fn next(&mut self) -> Result<Vec<ClusterReading>, SourceError> {
        if let Some(last) = self.last {
            std::thread::sleep(MIN_READ_INTERVAL.saturating_sub(last.elapsed()));
        }
        let batch = self.informer.queue.take(MAX_READ_INTERVAL - MIN_READ_INTERVAL);
        let reading = batch.map_err(SourceError::from).and_then(|batch| {
            let now = SystemTime::UNIX_EPOCH.elapsed().ok().map(|elapsed| elapsed.as_secs());
            let version = batch.version.clone();
            let state = self.cache.apply(batch, now)?;
            Ok(vec![ClusterReading { subcluster: None, state, version, notes: self.cache.notes() }])
        });
        self.last = Some(Instant::now());
        reading
    }
}
