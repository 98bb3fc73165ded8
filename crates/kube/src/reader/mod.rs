//! Reads a running cluster through its API server, with GET requests only.
//!
//! An [`Informer`] lists and watches on its own thread, and queues the changes. The caller's thread
//! applies them to a [`ClusterCache`]. A snapshot is returned only while every kind has been listed
//! completely and is being watched.

mod cache;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use allot_formats::source::{ClusterReading, LiveSource, NodeSource, ReadOptions, SourceError};
use allot_model::spec::{Constraints, NodeSpec};

use self::cache::ClusterCache;
use crate::client::error::StartError;
use crate::objects::failed_create;
use crate::watcher::{DeltaBatch, Informer, StoredObject, WatchError};
use crate::{KubeOptions, ObjectKind, PodPhase};

/// The least time between two snapshots, so that a busy cluster's changes are applied in batches.
const MIN_READ_INTERVAL: Duration = Duration::from_millis(400);
/// The most time between two snapshots, so that a quiet cluster is still seen to be current.
const MAX_READ_INTERVAL: Duration = Duration::from_secs(3);

/// Watches a cluster's nodes, pods, resource quotas and FailedCreate events until the result is
/// dropped.
///
/// It fails only on bad local configuration. Errors from the server come in place of snapshots.
pub fn watch_cluster(
    options: KubeOptions,
    read: impl Into<ReadOptions>,
) -> Result<Box<dyn LiveSource>, SourceError> {
    let ReadOptions { partition_by, .. } = read.into();
    // The cheapest lists go first, so that a missing permission costs the server little.
    let [quotas, nodes, pods] =
        [ObjectKind::ResourceQuota, ObjectKind::Node, ObjectKind::Pod].map(|kind| (kind, None));
    let failed_creates = (ObjectKind::Event, Some(failed_create::EVENT_SELECTOR));
    let informer = Informer::start(options, vec![quotas, nodes, pods, failed_creates])?;
    Ok(Box::new(LiveReader { informer, cache: ClusterCache::new(partition_by), last: None }))
}

/// Watches only nodes and pending pods, for a scheduler such as YuniKorn whose own API shows no
/// labels or selectors. It fails only on bad local configuration.
pub fn watch_nodes(options: KubeOptions) -> Result<Box<dyn NodeSource>, SourceError> {
    let waiting = (ObjectKind::Pod, Some("spec.nodeName="));
    let informer = Informer::start(options, vec![(ObjectKind::Node, None), waiting])?;
    Ok(Box::new(NodeReader { informer, nodes: BTreeMap::new(), pods: HashMap::new() }))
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
        let reading =
            batch.map_err(SourceError::from).and_then(|DeltaBatch { version, deltas }| {
                let state = self.cache.apply(deltas)?;
                Ok(vec![ClusterReading {
                    subcluster: None,
                    state,
                    version,
                    notes: self.cache.notes(),
                }])
            });
        self.last = Some(Instant::now());
        reading
    }
}

struct NodeReader {
    informer: Informer,
    nodes: BTreeMap<Arc<str>, Arc<NodeSpec>>,
    pods: HashMap<String, Constraints>,
}

impl NodeSource for NodeReader {
    fn nodes(&mut self) -> Result<Vec<NodeSpec>, SourceError> {
        for (key, delta) in self.informer.queue.take(Duration::ZERO)?.deltas {
            if key.kind == ObjectKind::Pod {
                let name = format!("{}/{}", key.namespace, key.name);
                self.pods.remove(&name);
                if let Some(StoredObject::Pod(pod)) = delta.new {
                    let pod = pod.expand(&key.namespace);
                    let waits = matches!(pod.phase, PodPhase::Waiting { .. });
                    self.pods.extend(waits.then_some((name, pod.constraints)));
                }
                continue;
            }
            match delta.new {
                Some(StoredObject::Node(node)) => self.nodes.insert(key.name, node),
                _ => self.nodes.remove(&key.name),
            };
        }
        Ok(self.nodes.values().map(|node| NodeSpec::clone(node)).collect())
    }

    fn demands(&self) -> HashMap<String, Constraints> {
        self.pods.clone()
    }
}
