//! Watches the objects that scheduling depends on, and turns them into nodes and pods.
//!
//! A list takes effect page by page. The scheduler does not act on half a list, since until it is
//! complete each update has a watch error or does not report this replica as leader.

mod intent;
mod pod;
mod pod_affinity;
pub(crate) mod pod_info;
pub(crate) mod schema;
pub(crate) mod store;
mod volumes;

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Instant;

use allot_kube::client::WatchSpec;
use allot_kube::watcher::{EventHandler, Relist, Watcher};
use serde_json::value::RawValue;

use crate::config::config_map;
use crate::connection::worker::Worker;
use crate::informer::store::{ObjectKey, WatchedKind};

pub(crate) fn watchers(worker: &Rc<Worker>) -> Vec<Watcher> {
    // Pods come last, so that the objects that they refer to are known by then.
    let kinds = [
        WatchedKind::Namespaces,
        WatchedKind::Volumes,
        WatchedKind::Claims,
        WatchedKind::CsiNodes,
        WatchedKind::Nodes,
        WatchedKind::Pods,
    ];
    let kinds = kinds.map(|kind| {
        let mut spec = WatchSpec::all(kind.resource());
        if kind == WatchedKind::CsiNodes {
            (spec.group, spec.is_optional) = ("/apis/storage.k8s.io/v1", true);
        }
        Watcher::new(spec, StoreHandler { worker: worker.clone(), kind })
    });
    config_map::watcher(worker).into_iter().chain(kinds).collect()
}

struct StoreHandler {
    worker: Rc<Worker>,
    kind: WatchedKind,
}

impl EventHandler for StoreHandler {
    fn put(&mut self, object: &RawValue) {
        self.worker.store.borrow_mut().put(self.kind, object);
    }

    fn remove(&mut self, object: &RawValue) {
        let mut store = self.worker.store.borrow_mut();
        let name = store.name(object);
        store.remove(self.kind, &name);
    }

    fn begin_relist(&mut self) -> Box<dyn Relist + '_> {
        let unseen = self.worker.store.borrow_mut().names(self.kind).into_iter().collect();
        Box::new(StoreRelist { handler: self, unseen, began: Instant::now() })
    }

    fn on_forbidden(&mut self) {
        self.worker.store.borrow_mut().set_limits_forbidden();
    }
}

struct StoreRelist<'a> {
    handler: &'a StoreHandler,
    unseen: HashSet<ObjectKey>,
    began: Instant,
}

impl Relist for StoreRelist<'_> {
    fn add(&mut self, object: &RawValue) {
        self.unseen.remove(&self.handler.worker.store.borrow_mut().put(self.handler.kind, object));
    }

    fn finish(self: Box<Self>) {
        let StoreHandler { worker, kind } = self.handler;
        self.unseen.iter().for_each(|name| worker.store.borrow_mut().remove(*kind, name));
        if *kind == WatchedKind::Pods {
            worker.updates.set_pods_listed(self.began);
        }
    }
}
