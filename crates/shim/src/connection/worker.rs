//! The connection's thread, which runs the watches, the election and the writes concurrently.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, mpsc};

use allot_kube::client::ApiClient;
use allot_kube::objects::kind::ObjectKind;
use allot_kube::watcher::{StopGuard, WatchError, WatchObserver, run_watchers};
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::{Notify, watch};

use super::{UpdateQueue, dispatcher};
use crate::config::{config_map, node_patch};
use crate::informer::store::Store;
use crate::status::writer::StatusWriter;
use crate::{
    ConnectionOptions, NodePatch, PodAction, PodId, StatusUpdate, WriteError, informer,
    leader_election,
};

pub(crate) type ReplySender = mpsc::Sender<Result<(), WriteError>>;

pub(crate) enum Command {
    /// The actions, and the leader term in which they were decided.
    Actions(Option<u64>, Vec<PodAction>),
    StatusUpdates(Vec<(PodId, StatusUpdate)>),
    PatchNodes(Vec<(String, NodePatch)>, ReplySender),
    WriteConfig {
        text: String,
        version: Option<String>,
        reply: ReplySender,
    },
    Resign(ReplySender),
}

pub(crate) struct Worker {
    pub options: ConnectionOptions,
    /// The namespace of the Lease and the ConfigMap.
    pub namespace: String,
    pub updates: Arc<UpdateQueue>,
    pub store: RefCell<Store>,
    /// How many actions are queued or in flight.
    pub open_actions: watch::Sender<usize>,
    pub term_started: Notify,
    pub has_resigned: Cell<bool>,
    api: RefCell<ApiClient>,
}

impl Worker {
    /// The client with the latest credentials.
    pub fn api(&self) -> ApiClient {
        self.api.borrow().clone()
    }
}

impl WatchObserver for Worker {
    const TOLERATES_RELIST: bool = false;

    fn set_health(&self, health: Result<(), WatchError>) {
        self.updates.set_watch_error(health.err().map(|error| error.to_string()));
    }

    fn is_current(&self) -> bool {
        self.updates.is_current()
    }

    fn set_version(&self, version: Option<String>) {
        self.updates.set_version(version);
    }

    fn set_client(&self, api: &ApiClient) {
        self.api.replace(api.clone());
    }

    /// A new leader relists the pods: a watch may lag, and miss the last leader's final binds.
    async fn relist_requested(&self) -> &'static str {
        self.term_started.notified().await;
        ObjectKind::Pod.resource()
    }
}

pub(crate) async fn run(
    api: ApiClient,
    options: ConnectionOptions,
    updates: Arc<UpdateQueue>,
    mut commands_in: UnboundedReceiver<Command>,
) {
    let worker = &Worker {
        namespace: options.namespace.clone().unwrap_or_else(|| api.namespace().into()),
        store: RefCell::new(Store::new(options.scheduler.clone(), updates.clone())),
        options,
        updates,
        open_actions: watch::Sender::new(0),
        term_started: Notify::new(),
        has_resigned: Cell::new(false),
        api: RefCell::new(api.clone()),
    };
    let watchers = informer::watchers(worker);
    let _stop_guard = StopGuard(worker);
    let status_writer = StatusWriter::new(worker);
    let ((actions, queued), (resignations, resigned)) = (unbounded_channel(), unbounded_channel());

    // Each job is polled only when it is woken, so a bind's reply costs the watches nothing.
    let mut jobs = FuturesUnordered::<LocalBoxFuture<()>>::new();
    jobs.push(run_watchers(api, worker.options.kube.clone(), watchers, worker).boxed_local());
    jobs.push(leader_election::run(worker, resigned).boxed_local());
    jobs.push(dispatcher::dispatch(worker, queued).boxed_local());
    jobs.push(status_writer.send().boxed_local());
    loop {
        let command = tokio::select! {
            command = commands_in.recv() => command,
            _ = jobs.next() => continue,
        };
        match command {
            Some(Command::Actions(term, given)) => {
                worker.open_actions.send_modify(|open| *open += given.len());
                given.into_iter().for_each(|action| drop(actions.send((term, action))));
            }
            Some(Command::StatusUpdates(given)) => status_writer.add(given),
            Some(Command::PatchNodes(patches, reply)) => {
                let patched = node_patch::patch_nodes(worker.api(), patches);
                jobs.push(patched.map(move |result| drop(reply.send(result))).boxed_local());
            }
            Some(Command::WriteConfig { text, version, reply }) => {
                let written = config_map::write(worker, text, version);
                jobs.push(written.map(move |result| drop(reply.send(result))).boxed_local());
            }
            Some(Command::Resign(reply)) => {
                worker.has_resigned.set(true);
                worker.updates.set_leader(None, None);
                resignations.send(reply).ok();
            }
            None => return,
        }
    }
}
