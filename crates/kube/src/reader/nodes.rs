//! Reads nodes and pods for a scheduler such as YuniKorn, whose own API shows no labels or rules.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use allot_formats::source::{NodeSource, PodPlacement, PodPlacements, SourceError};
use allot_model::source_state::SourceState;
use allot_model::spec::NodeSpec;

use crate::cache::ObjectCache;
use crate::client::ClientRole;
use crate::objects::cluster::ClusterObjects;
use crate::objects::pods::{Pod, PodKey};
use crate::watcher::Informer;

pub(super) struct NodeReader {
    informer: Informer,
    cache: ObjectCache,
    pods: HashMap<PodKey, Arc<Pod>>,
}

impl NodeReader {
    pub fn new(informer: Informer) -> Self {
        Self { informer, cache: ObjectCache::new(None), pods: HashMap::new() }
    }
}

impl NodeSource for NodeReader {
    fn nodes(&mut self) -> Result<Vec<NodeSpec>, SourceError> {
        let batch = self.informer.queue.take(Duration::ZERO)?;
        // Each reading is built whole, so what a change touches does not matter.
        for (kind, outcome) in batch.watched {
            self.cache.set_watched(kind, outcome);
        }
        for (id, delta) in batch.deltas {
            self.cache.apply(&id, &delta);
            delta.old_pod().map(|old| self.pods.remove(&old.key()));
            self.pods.extend(delta.new_pod().map(|new| (new.key(), new.clone())));
        }
        let names = self.cache.node_names();
        Ok(names.filter_map(|name| self.cache.converted_node(name).cloned()).collect())
    }

    fn pods(&self) -> PodPlacements {
        placements(self.pods.values().map(|pod| &**pod), self.cache.objects())
    }

    fn source_state(&self) -> SourceState {
        self.cache.source_state(None)
    }

    fn notes(&self) -> Vec<String> {
        self.cache.notes(ClientRole::Reader)
    }
}

/// What each of `pods` that has not ended asks of a node, apart from room.
pub(crate) fn placements<'a>(
    pods: impl Iterator<Item = &'a Pod>,
    objects: &ClusterObjects,
) -> PodPlacements {
    let placement = |pod: &Pod| {
        let resolved = objects.resolve(pod);
        let mut constraints = resolved.constraints;
        // The other scheduler reports each request and each node's size, and knows of no more.
        if resolved.request != pod.spec.request {
            constraints.unmodelled.push("the attach limits and devices of nodes".into());
        }
        Arc::new(PodPlacement {
            constraints,
            affinity: Some(resolved.affinity),
            hold: resolved.hold,
        })
    };
    let mut shared = HashMap::new();
    let pods = pods.filter(|pod| !pod.has_ended()).map(|pod| {
        let found = match objects.sharing_key(pod) {
            Some(key) => shared.entry(key).or_insert_with(|| placement(pod)).clone(),
            None => placement(pod),
        };
        (format!("{}/{}", pod.namespace, pod.name), (pod.node().cloned(), found))
    });
    pods.collect()
}
