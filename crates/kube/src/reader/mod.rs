//! A running cluster, followed through its API server. A reader sends only GET requests.
//!
//! A thread lists and watches ([`follow`]) and posts what changed to a [`feed`]. The caller's
//! thread takes those changes and applies them to a cluster ([`mirror`]). A reading is given only
//! while every kind has been listed whole and is being watched.

mod cache;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use allot_formats::source::{Attachment, NodeSource, Reading, SourceError};
use allot_model::LabelKey;
use allot_model::spec::{Constraints, NodeSpec};

use self::cache::Mirror;
use crate::objects::failed_create;
use crate::watcher::informer::Following;
use crate::watcher::store::Item;
use crate::{Kind, KubeOptions, Phase};

/// The least time between two readings, so that a busy cluster's changes are applied in batches.
const GAP: Duration = Duration::from_millis(400);
/// The most time between two readings, so that a quiet cluster's is seen to be current.
const BEAT: Duration = Duration::from_secs(3);

/// Follows a cluster's nodes, pods, resource quotas and refusals of pods until the result is dropped.
///
/// It fails only on bad local configuration; what the server does shows in the readings.
pub fn attach(
    options: KubeOptions,
    partition_by: Option<LabelKey>,
) -> Result<Box<dyn Attachment>, SourceError> {
    // The cheapest lists go first, so that a missing permission costs the server little.
    let [quotas, nodes, pods] =
        [Kind::ResourceQuota, Kind::Node, Kind::Pod].map(|kind| (kind, None));
    let refusals = (Kind::Event, Some(failed_create::EVENTS));
    let following = Following::start(options, vec![quotas, nodes, pods, refusals])?;
    Ok(Box::new(Attached { following, mirror: Mirror::new(partition_by), last: None }))
}

/// Follows only the nodes and the pods that wait, for a scheduler whose own API has no labels and
/// no selectors. It fails as [`attach`] does.
pub fn watch_nodes(options: KubeOptions) -> Result<Box<dyn NodeSource>, SourceError> {
    let waiting = (Kind::Pod, Some("spec.nodeName="));
    let following = Following::start(options, vec![(Kind::Node, None), waiting])?;
    Ok(Box::new(WatchedNodes { following, nodes: BTreeMap::new(), pods: HashMap::new() }))
}

struct Attached {
    following: Following,
    mirror: Mirror,
    /// When the last reading, or error, was given.
    last: Option<Instant>,
}

impl Attached {
    fn read(&mut self) -> Result<Reading, SourceError> {
        let news = self.following.feed().take(BEAT - GAP)?;
        let state = self.mirror.apply(news.changes)?;
        Ok(Reading { part: None, state, version: news.version, notes: self.mirror.notes() })
    }
}

impl Attachment for Attached {
    fn next(&mut self) -> Result<Vec<Reading>, SourceError> {
        if let Some(last) = self.last {
            std::thread::sleep(GAP.saturating_sub(last.elapsed()));
        }
        let reading = self.read();
        self.last = Some(Instant::now());
        Ok(vec![reading?])
    }
}

struct WatchedNodes {
    following: Following,
    nodes: BTreeMap<Arc<str>, Arc<NodeSpec>>,
    pods: HashMap<String, Constraints>,
}

impl NodeSource for WatchedNodes {
    fn nodes(&mut self) -> Result<Vec<NodeSpec>, SourceError> {
        for (key, change) in self.following.feed().take(Duration::ZERO)?.changes {
            if key.kind == Kind::Pod {
                let name = format!("{}/{}", key.namespace, key.name);
                self.pods.remove(&name);
                if let Some(Item::Pod(pod)) = change.new {
                    let pod = pod.expand(&key.namespace);
                    let waits = matches!(pod.phase, Phase::Waiting { .. });
                    self.pods.extend(waits.then_some((name, pod.constraints)));
                }
                continue;
            }
            match change.new {
                Some(Item::Node(node)) => self.nodes.insert(key.name, node),
                _ => self.nodes.remove(&key.name),
            };
        }
        Ok(self.nodes.values().map(|node| NodeSpec::clone(node)).collect())
    }

    fn demands(&self) -> HashMap<String, Constraints> {
        self.pods.clone()
    }
}
