//! Watches the objects that scheduling depends on, and turns them into nodes and pods.
//!
//! A list of pods takes effect page by page. The scheduler does not act on half a list, since until
//! it is complete each update has a watch error or does not report this replica as leader.

pub(crate) mod pod_info;
pub(crate) mod store;

use std::time::Instant;

use allot_kube::cache::Delta;
use allot_kube::client::WatchSpec;
use allot_kube::objects::kind::{ObjectId, ObjectKind};
use allot_kube::watcher::{DeltaSink, EventHandler, Unavailable, Watcher, Watchers};
use serde_json::value::RawValue;

use crate::config::config_map;
use crate::connection::worker::Worker;

pub(crate) fn watchers(worker: &Worker) -> Watchers<'_> {
    use ObjectKind::*;

    let mut watchers = Watchers::from(Vec::from_iter(config_map::watcher(worker)));
    for kind in [Namespace, PersistentVolume, PersistentVolumeClaim, Node] {
        watchers.require(kind, worker);
    }
    // Pods come last, so that the objects that they refer to are known by then.
    let pods = PodHandler { worker, list_began: Instant::now() };
    watchers.required.push(Watcher::new(WatchSpec::all(Pod.resource()), pods));
    // Only a manifest needs the last four: the API server has applied them to a pod that exists.
    for kind in [CsiNode, StorageClass, RuntimeClass, PriorityClass, LimitRange, ResourceQuota] {
        watchers.add_optional(kind, worker);
    }
    watchers
}

impl DeltaSink for Worker {
    fn push(&self, id: ObjectId, delta: Delta) {
        self.store.borrow_mut().apply([(id, delta)]);
    }

    fn push_list(
        &self,
        kind: ObjectKind,
        outcome: Result<(), Unavailable>,
        deltas: impl Iterator<Item = (ObjectId, Delta)>,
    ) {
        self.store.borrow_mut().apply_list(kind, outcome, deltas);
    }
}

struct PodHandler<'a> {
    worker: &'a Worker,
    list_began: Instant,
}

impl EventHandler for PodHandler<'_> {
    fn put(&mut self, object: &RawValue) {
        self.worker.store.borrow_mut().put_pod(object);
    }

    fn remove(&mut self, object: &RawValue) {
        self.worker.store.borrow_mut().remove_pod(object);
    }

    fn begin_relist(&mut self) {
        self.worker.store.borrow_mut().begin_pod_list();
        self.list_began = Instant::now();
    }

    fn add_listed(&mut self, object: &RawValue) {
        self.put(object);
    }

    fn finish_relist(&mut self) {
        self.worker.store.borrow_mut().finish_pod_list();
        self.worker.updates.set_pods_listed(self.list_began);
    }
}
