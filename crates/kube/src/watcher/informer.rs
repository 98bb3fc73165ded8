//! Keeps a store of each watched kind, and passes on the changes.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::delta_queue::DeltaQueue;
use super::store::ObjectStore;
use super::{
    EventHandler, OptionalWatcher, StopGuard, Unavailable, Watcher, Watchers, run_watchers,
};
use crate::KubeOptions;
use crate::cache::Delta;
use crate::client::{ClientRole, ClientThread, StartError, WatchSpec};
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::workloads::EVENT_SELECTORS;

/// Receives the changes to watched objects.
pub trait DeltaSink {
    fn push(&self, id: ObjectId, delta: Delta);

    /// Takes, as one change, what a list has found and whether its kind is now being watched.
    fn push_list(
        &self,
        kind: ObjectKind,
        outcome: Result<(), Unavailable>,
        deltas: impl Iterator<Item = (ObjectId, Delta)>,
    );
}

impl<'a> Watchers<'a> {
    /// Adds a kind without which the objects do not count as current.
    pub fn require(&mut self, kind: ObjectKind, sink: &'a impl DeltaSink) {
        let group = groups(kind).next().unwrap_or_default();
        let spec = WatchSpec { group, ..WatchSpec::all(kind.resource()) };
        self.required
            .push(Watcher::new(spec, StoreHandler { store: ObjectStore::new(kind), sink }));
    }

    pub fn add_optional(&mut self, kind: ObjectKind, sink: &'a impl DeltaSink) {
        let selectors = match kind {
            ObjectKind::Event => {
                EVENT_SELECTORS.iter().map(|&fields| Some(fields.into())).collect()
            }
            _ => vec![None],
        };
        for fields in selectors {
            let spec = WatchSpec { fields, ..WatchSpec::all(kind.resource()) };
            let handler = StoreHandler { store: ObjectStore::new(kind), sink };
            self.optional.push(OptionalWatcher::new(spec, groups(kind).collect(), handler));
        }
    }
}

/// The paths of the API versions that may serve `kind`, newest first.
fn groups(kind: ObjectKind) -> impl Iterator<Item = String> {
    kind.versions().iter().map(move |version| match kind.group() {
        "" => format!("/api/{version}"),
        group => format!("/apis/{group}/{version}"),
    })
}

/// A thread that watches a cluster for a reader.
pub(crate) struct Informer {
    pub queue: Arc<DeltaQueue>,
    _thread: ClientThread,
}

impl Informer {
    pub fn start(
        options: KubeOptions,
        required: Vec<ObjectKind>,
        optional: Vec<ObjectKind>,
    ) -> Result<Self, StartError> {
        let queue = Arc::<DeltaQueue>::default();
        let sink = queue.clone();
        let work = async move |api, options| {
            let _stop_guard = StopGuard(&*sink);
            let mut watchers = Watchers::default();
            required.into_iter().for_each(|kind| watchers.require(kind, &*sink));
            optional.into_iter().for_each(|kind| watchers.add_optional(kind, &*sink));
            run_watchers(api, options, watchers, &*sink).await;
        };
        Ok(Self { queue, _thread: ClientThread::start(options, ClientRole::Reader, work)? })
    }
}

struct StoreHandler<'a, S> {
    store: ObjectStore,
    sink: &'a S,
}

impl<S: DeltaSink> EventHandler for StoreHandler<'_, S> {
    fn put(&mut self, object: &RawValue) {
        if let Some((id, delta)) = self.store.put(object) {
            self.sink.push(id, delta);
        }
    }

    fn remove(&mut self, object: &RawValue) {
        if let Some((id, delta)) = self.store.remove(object) {
            self.sink.push(id, delta);
        }
    }

    fn begin_relist(&mut self) {
        self.store.begin_relist();
    }

    /// Pushes nothing, so that the sink never sees half a list.
    fn add_listed(&mut self, object: &RawValue) {
        self.store.add_listed(object);
    }

    fn finish_relist(&mut self) {
        self.sink.push_list(self.store.kind(), Ok(()), self.store.finish_relist());
    }

    fn set_unavailable(&mut self, why: Unavailable) {
        // An empty list removes whatever was stored.
        self.store.begin_relist();
        self.sink.push_list(self.store.kind(), Err(why), self.store.finish_relist());
    }
}
