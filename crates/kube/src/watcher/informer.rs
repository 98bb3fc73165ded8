//! The reader's thread: it keeps a store of each kind, and pushes the changes to a [`DeltaQueue`].

use std::sync::Arc;

use serde_json::value::RawValue;

use super::delta_queue::DeltaQueue;
use super::store::{self, Delta, ObjectKey, ObjectStore, StoredObject};
use super::{EventHandler, Relist, StopGuard, Watcher, run_watchers};
use crate::client::WatchSpec;
use crate::client::error::{ClientRole, RBAC_MANIFEST, StartError};
use crate::client::thread::ClientThread;
use crate::{KubeOptions, ObjectKind};

pub(crate) struct Informer {
    queue: Arc<DeltaQueue>,
    _thread: ClientThread,
}

impl Informer {
    /// A kind that has a field selector only adds detail, so it is skipped if it is forbidden.
    pub fn start(
        options: KubeOptions,
        kinds: Vec<(ObjectKind, Option<&'static str>)>,
    ) -> Result<Self, StartError> {
        let queue = Arc::<DeltaQueue>::default();
        let sink = queue.clone();
        let thread =
            ClientThread::start(options, ClientRole::Reader, move |api, options| async move {
                let _stop_guard = StopGuard(&*sink);
                let watchers = kinds.into_iter().map(|(kind, fields)| {
                    let spec = WatchSpec {
                        fields: fields.map(Into::into),
                        is_optional: fields.is_some(),
                        ..WatchSpec::all(kind.resource())
                    };
                    let handler =
                        StoreHandler { kind, store: ObjectStore::new(kind), queue: sink.clone() };
                    Watcher::new(spec, handler)
                });
                run_watchers(api, options, watchers.collect(), &*sink).await;
            })?;
        Ok(Self { queue, _thread: thread })
    }

    pub fn queue(&self) -> &DeltaQueue {
        &self.queue
    }
}

struct StoreHandler {
    kind: ObjectKind,
    store: ObjectStore,
    queue: Arc<DeltaQueue>,
}

impl EventHandler for StoreHandler {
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

    fn begin_relist(&mut self) -> Box<dyn Relist + '_> {
        Box::new(QueuedRelist { relist: self.store.begin_relist(), queue: &self.queue })
    }

    fn on_forbidden(&mut self) {
        let error = format!(
            "{}, which Allot may not list and watch; {RBAC_MANIFEST} grants that",
            self.kind.resource()
        );
        let key = ObjectKey { kind: self.kind, namespace: "".into(), name: "".into() };
        let note = Delta { old: None, new: Some(StoredObject::Invalid(error.into())) };
        self.queue.push(self.store.begin_relist().finish().chain([(key, note)]));
    }
}

/// Pushes nothing until the last page is read, so that the reader never sees half a list.
struct QueuedRelist<'a> {
    relist: store::StoreRelist<'a>,
    queue: &'a DeltaQueue,
}

impl Relist for QueuedRelist<'_> {
    fn add(&mut self, object: &RawValue) {
        self.relist.add(object);
    }

    fn finish(self: Box<Self>) {
        self.queue.push(self.relist.finish());
    }
}
