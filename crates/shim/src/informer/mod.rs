//! Watches the objects that scheduling depends on, and turns them into nodes and pods.
//!
//! A list takes effect page by page. The scheduler does not act on half a list, since until it is
//! complete each update has a watch error or does not report this replica as leader.

mod pod;
mod pod_affinity;
pub(crate) mod pod_info;
mod pod_labels;
pub(crate) mod schema;
pub(crate) mod store;
mod volumes;

use std::collections::HashSet;
use std::time::Instant;

use allot_kube::client::WatchSpec;
use allot_kube::watcher::{EventHandler, OptionalWatcher, Unavailable, Watcher, Watchers};
use serde_json::value::RawValue;

use crate::config::config_map;
use crate::connection::worker::Worker;
use crate::informer::store::{ObjectKey, WatchedKind};

pub(crate) fn watchers(worker: &Worker) -> Watchers<'_> {
    use WatchedKind::*;

    let handler =
        |kind| StoreHandler { worker, kind, unseen: HashSet::new(), list_began: Instant::now() };
    // Pods come last, so that the objects that they refer to are known by then.
    let kinds = [Namespaces, Volumes, Claims, Nodes, Pods];
    let kinds = kinds.map(|kind| Watcher::new(WatchSpec::all(kind.resource()), handler(kind)));
    let (spec, group) = (WatchSpec::all(CsiNodes.resource()), "/apis/storage.k8s.io/v1");
    Watchers {
        required: config_map::watcher(worker).into_iter().chain(kinds).collect(),
        optional: vec![OptionalWatcher::new(spec, vec![group.into()], handler(CsiNodes))],
    }
}

struct StoreHandler<'a> {
    worker: &'a Worker,
    kind: WatchedKind,
    /// The stored objects that the list in progress has not shown yet.
    unseen: HashSet<ObjectKey>,
    list_began: Instant,
}

impl EventHandler for StoreHandler<'_> {
    fn put(&mut self, object: &RawValue) {
        self.worker.store.borrow_mut().put(self.kind, object);
    }

    fn remove(&mut self, object: &RawValue) {
        let mut store = self.worker.store.borrow_mut();
        let name = store.name(object);
        store.set(self.kind, &name, None);
    }

    fn begin_relist(&mut self) {
        self.unseen = self.worker.store.borrow_mut().names(self.kind).into_iter().collect();
        self.list_began = Instant::now();
    }

    fn add_listed(&mut self, object: &RawValue) {
        self.unseen.remove(&self.worker.store.borrow_mut().put(self.kind, object));
    }

    fn finish_relist(&mut self) {
        for name in std::mem::take(&mut self.unseen) {
            self.worker.store.borrow_mut().set(self.kind, &name, None);
        }
        if self.kind == WatchedKind::Pods {
            self.worker.updates.set_pods_listed(self.list_began);
        }
    }

    fn set_unavailable(&mut self, _: Unavailable) {
        self.worker.store.borrow_mut().set_limits_forbidden();
    }
}
