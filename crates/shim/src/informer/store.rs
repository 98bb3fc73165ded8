//! Keeps the watched objects, and tells the scheduler of the nodes and pods that a change affects.
//!
//! Invariant: each [`PodInfo`] reflects the current pod, claims, volumes and namespaces, and every
//! change to one, or to a node, is pushed to the update queue.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use allot_formats::syntax::Fragment;
use allot_kube::cache::{CachedObject, Delta, ObjectCache};
use allot_kube::client::ClientRole;
use allot_kube::objects::cluster::Touched;
use allot_kube::objects::convert::{Converted, ConvertedObject, convert, salvage_pod};
use allot_kube::objects::keys;
use allot_kube::objects::kind::{ObjectId, ObjectKind};
use allot_kube::objects::pods::{Pod, PodKey, PodPhase};
use allot_kube::watcher::Unavailable;
use allot_kube::watcher::store::ObjectStore;
use allot_model::format::{count, excerpt, printable};
use allot_model::spec::NodeSpec;
use serde_json::value::RawValue;

use super::pod_info::PodInfoInterner;
use crate::connection::update_queue::UpdateQueue;
use crate::{PodId, PodIdentity};

/// The most malformed pods that the notes name.
const MAX_LISTED_MALFORMED: usize = 5;

/// The parts of a pending pod's status that the scheduler writes.
#[derive(Clone, PartialEq)]
pub(crate) struct PodStatusFields {
    /// The reason and the message of `PodScheduled=False`.
    pub condition: Option<(Arc<str>, Arc<str>)>,
    pub nominated: Option<Arc<str>>,
}

/// What the status writer needs to know of a pending pod.
pub(crate) struct PendingPod {
    /// The pod's resource version.
    pub version: String,
    pub status: PodStatusFields,
    /// When the pod's last `FailedScheduling` event was queued, and its condition's reason then.
    pub last_event: Option<(Instant, &'static str)>,
}

pub(crate) struct Store {
    scheduler: String,
    updates: Arc<UpdateQueue>,
    cache: ObjectCache,
    /// Allot's own pods, and those of other schedulers that hold room on a node.
    pods: ObjectStore,
    /// Allot's pods that have neither a node nor a scheduling gate.
    pending: HashMap<PodId, PendingPod>,
    /// The first error of each malformed pod that is bound. A pending pod's is in its condition.
    malformed: BTreeMap<PodKey, String>,
    infos: PodInfoInterner,
}

impl Store {
    pub fn new(scheduler: String, updates: Arc<UpdateQueue>) -> Self {
        let (cache, pods) = (ObjectCache::for_allot(), ObjectStore::new(ObjectKind::Pod));
        let (pending, malformed, infos) = Default::default();
        Self { scheduler, updates, cache, pods, pending, malformed, infos }
    }

    pub fn pending_pod(&mut self, pod: &PodId) -> Option<&mut PendingPod> {
        self.pending.get_mut(pod)
    }

    /// Applies changes to objects that are not pods.
    pub fn apply(&mut self, deltas: impl IntoIterator<Item = (ObjectId, Delta)>) {
        self.apply_after(Touched::default(), deltas);
    }

    pub fn apply_list(
        &mut self,
        kind: ObjectKind,
        outcome: Result<(), Unavailable>,
        deltas: impl IntoIterator<Item = (ObjectId, Delta)>,
    ) {
        let touched = self.cache.set_watched(kind, outcome);
        self.apply_after(touched, deltas);
    }

    fn apply_after(
        &mut self,
        mut touched: Touched,
        deltas: impl IntoIterator<Item = (ObjectId, Delta)>,
    ) {
        for (id, delta) in deltas {
            let Touched { pods, all_pods, nodes, all_nodes } = self.cache.apply(&id, &delta);
            touched.pods.extend(pods);
            touched.nodes.extend(nodes);
            touched.all_pods |= all_pods;
            touched.all_nodes |= all_nodes;
        }
        self.push_touched(touched);
        self.updates.set_notes("objects", self.cache.notes(ClientRole::Scheduler));
        self.updates.set_source(self.cache.source_state(None));
    }

    pub fn begin_pod_list(&mut self) {
        self.pods.begin_relist();
    }

    pub fn finish_pod_list(&mut self) {
        let gone: Vec<_> = self.pods.finish_relist().collect();
        gone.into_iter().for_each(|(id, delta)| self.apply_pod(&id, &delta));
        self.updates.set_source(self.cache.source_state(None));
    }

    pub fn remove_pod(&mut self, object: &RawValue) {
        if let Some((id, delta)) = self.pods.remove(object) {
            self.apply_pod(&id, &delta);
        }
    }

    /// However malformed the pod is, it still counts on its node.
    pub fn put_pod(&mut self, object: &RawValue) {
        let text = object.get();
        let converted = convert(ObjectKind::Pod, Fragment::Json { text, line: 1 });
        let Converted { mut id, resource_version, object, errors, scheduled, .. } =
            converted.unwrap_or_else(|_| salvage_pod(text));
        let ConvertedObject::Pod(mut pod) = object else { return };
        let is_wanted = pod.spec.scheduler_name == self.scheduler || pod.node().is_some();
        // A change to these alone is no change for the scheduler.
        (pod.is_ready, pod.stall) = (true, None);
        if let PodPhase::Waiting { message, .. } = &mut pod.phase {
            *message = None;
        }
        let pod = CachedObject::new(&mut id, ConvertedObject::Pod(pod), self.pods.interner());
        let stored = pod.filter(|_| is_wanted);
        let pod = stored.as_ref().and_then(CachedObject::as_pod).cloned();
        if let Some((id, delta)) = self.pods.set(id, stored) {
            self.apply_pod(&id, &delta);
        }

        let Some(pod) = pod else { return };
        let error = errors.first().filter(|_| pod.node().is_some());
        self.set_malformed(pod.key(), error.map(|error| printable(&error.to_string())));
        if let PodPhase::Waiting { nominated, .. } = &pod.phase
            && !pod.is_gated()
        {
            let mut intern = |text: &str| self.pods.interner().text(text);
            let refusal = scheduled.filter(|condition| condition.status == "False");
            let condition = refusal.map(|found| (intern(&found.reason), intern(&found.message)));
            let status = PodStatusFields { condition, nominated: nominated.clone() };
            let id = pod_id(&pod);
            let last_event = self.pending.get(&id).and_then(|old| old.last_event);
            self.pending.insert(id, PendingPod { version: resource_version, status, last_event });
        }
    }

    fn apply_pod(&mut self, id: &ObjectId, delta: &Delta) {
        let (touched, new) = (self.cache.apply(id, delta), delta.new_pod());
        if let Some(old) = delta.old_pod() {
            let successor = new.filter(|new| new.uid == old.uid);
            if successor.is_none_or(|new| !new.is_waiting()) {
                self.pending.remove(&pod_id(old));
            }
            if successor.is_none() {
                self.set_malformed(old.key(), None);
                self.updates.push_pod(pod_id(old), None);
            }
        }
        if let Some(new) = new {
            let info = self.infos.describe(new, self.cache.objects(), &self.scheduler);
            self.updates.push_pod(pod_id(new), Some(info));
        }
        if touched != Touched::default() {
            self.push_touched(touched);
            self.updates.set_source(self.cache.source_state(None));
        }
    }

    fn push_touched(&mut self, Touched { pods, all_pods, nodes, all_nodes }: Touched) {
        let mut nodes = BTreeSet::from_iter(nodes);
        if all_nodes {
            nodes.extend(self.cache.node_names().cloned());
        }
        for name in nodes {
            let node = self.cache.node(&name).map(with_partition);
            self.updates.push_node(name, node);
        }
        let mut push = |pod: &Arc<Pod>| {
            let info = self.infos.describe(pod, self.cache.objects(), &self.scheduler);
            self.updates.push_pod(pod_id(pod), Some(info));
        };
        if all_pods {
            self.pods.pods().for_each(push);
        } else {
            BTreeSet::from_iter(pods)
                .iter()
                .filter_map(|key| self.pods.pod(key))
                .for_each(&mut push);
        }
    }

    fn set_malformed(&mut self, pod: PodKey, error: Option<String>) {
        if self.malformed.get(&pod) == error.as_ref() {
            return;
        }
        self.malformed.remove(&pod);
        self.malformed.extend(error.map(|error| (pod, error)));
        let listed = self.malformed.iter().take(MAX_LISTED_MALFORMED);
        let notes = listed.map(|((namespace, name), error)| {
            let name = excerpt(&format!("{namespace}/{name}"));
            format!("Of the pods, `{name}` counts only in part: {error}.")
        });
        let more = self.malformed.len().saturating_sub(MAX_LISTED_MALFORMED) as u64;
        let more = (more > 0).then(|| format!("So it is with {}.", count(more, "other pod")));
        self.updates.set_notes("pods", notes.chain(more).collect());
    }
}

fn pod_id(Pod { namespace, name, uid, .. }: &Pod) -> PodId {
    PodIdentity { namespace: namespace.clone(), name: name.clone(), uid: uid.clone() }.into()
}

fn with_partition(node: NodeSpec) -> NodeSpec {
    let partition = node.labels.get(keys::PARTITION).and_then(|label| label.parse().ok());
    NodeSpec { partition, ..node }
}
