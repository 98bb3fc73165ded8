//! The reader's thread: it keeps a store of each kind, and pushes the changes to a [`DeltaQueue`].

use std::sync::Arc;

use serde_json::value::RawValue;

use super::delta_queue::DeltaQueue;
use super::store::{Delta, ObjectKey, ObjectStore, StoredObject};
use super::{
    EventHandler, OptionalWatcher, StopGuard, Unavailable, Watcher, Watchers, run_watchers,
};
use crate::client::{ClientRole, ClientThread, RBAC_MANIFEST, StartError, WatchSpec};
use crate::{KubeOptions, ObjectKind};

type KindAndFields = (ObjectKind, Option<&'static str>);

pub(crate) struct Informer {
    pub queue: Arc<DeltaQueue>,
    _thread: ClientThread,
}

impl Informer {
    /// Watches `kinds`, each with any field selector. A kind that has a selector only adds detail,
    /// so it is skipped if it is forbidden.
    pub fn start(options: KubeOptions, kinds: Vec<KindAndFields>) -> Result<Self, StartError> {
        let queue = Arc::<DeltaQueue>::default();
        let sink = queue.clone();
        let work = async move |api, options| {
            let _stop_guard = StopGuard(&*sink);
            let mut watchers = Watchers::default();
            for (kind, fields) in kinds {
                let fields = fields.map(Into::into);
                let spec = WatchSpec { fields, ..WatchSpec::all(kind.resource()) };
                let handler = StoreHandler { kind, store: ObjectStore::new(kind), queue: &sink };
                if spec.fields.is_some() {
                    watchers.optional.push(OptionalWatcher::new(spec, Vec::new(), handler));
                } else {
                    watchers.required.push(Watcher::new(spec, handler));
                }
            }
            run_watchers(api, options, watchers, &*sink).await;
        };
        Ok(Self { queue, _thread: ClientThread::start(options, ClientRole::Reader, work)? })
    }
}

struct StoreHandler<'a> {
    kind: ObjectKind,
    store: ObjectStore,
    queue: &'a DeltaQueue,
}

impl EventHandler for StoreHandler<'_> {
    fn put(&mut self, object: &RawValue) {
        if let Some(delta) = self.store.put(object) {
            self.queue.push([delta]);
        }
    }

    fn remove(&mut self, object: &RawValue) {
        if let Some(delta) = self.store.remove(object) {
            self.queue.push([delta]);
        }
    }

    fn begin_relist(&mut self) {
        self.store.begin_relist();
    }

    /// Pushes nothing, so that the reader never sees half a list.
    fn add_listed(&mut self, object: &RawValue) {
        self.store.add_listed(object);
    }

    fn finish_relist(&mut self) {
        self.queue.push(self.store.finish_relist());
    }

    fn set_unavailable(&mut self, _: Unavailable) {
        let resource = self.kind.resource();
        let error =
            format!("{resource}, which Allot may not list and watch; {RBAC_MANIFEST} grants that");
        let key = ObjectKey { kind: self.kind, namespace: "".into(), name: "".into() };
        let note = Delta { old: None, new: Some(StoredObject::Invalid(error.into())) };
        // An empty list removes whatever was stored.
        self.store.begin_relist();
        self.queue.push(self.store.finish_relist().chain([(key, note)]));
    }
}
