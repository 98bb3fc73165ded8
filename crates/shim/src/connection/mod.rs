//! All talk between a scheduler and the API server.
//!
//! One thread follows the cluster into its `store`, stands in the `election`, and carries out
//! `actions`, `status_updates` and `edits`. What it learns waits in a `updates` until it is taken.

pub(crate) mod cluster_api;
mod dispatcher;
pub(crate) mod messages;
pub(crate) mod update_queue;
pub(crate) mod worker;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use allot_formats::source::SourceError;
use allot_kube::client::check_name;
use allot_kube::client::error::ClientRole;
use allot_kube::client::thread::ClientThread;
use allot_kube::objects::keys;
use allot_model::LabelKey;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use self::messages::*;
use self::update_queue::UpdateQueue;
use self::worker::Command;

/// A Lease counts in whole seconds, and in 32 bits.
const LEASE_DURATIONS: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(1)..=Duration::from_hours(24);
const STOPPED: &str = "Allot has stopped talking to the API server";

/// A scheduler's tie to its cluster. It stops when it is dropped.
pub struct ApiConnection {
    updates: Arc<UpdateQueue>,
    commands: UnboundedSender<Command>,
    _thread: ClientThread,
}

impl ApiConnection {
    /// The most binds and evictions that are under way at once. The rest wait their turn.
    pub const MAX_IN_FLIGHT: usize = 32;

    /// Starts to follow the cluster and to stand for leader, and rings `wake` whenever there is
    /// news. It fails only on bad local configuration.
    pub fn start(
        options: ConnectionOptions,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self, SourceError> {
        check_name("scheduler", Some(&options.scheduler))?;
        check_name("namespace", options.namespace.as_deref())?;
        check_name("ConfigMap", options.config_map.as_deref())?;
        if !LEASE_DURATIONS.contains(&options.lease) {
            return Err(SourceError::new("a Lease lasts from one second to one day"));
        }
        let updates = Arc::new(UpdateQueue::new(Box::new(wake)));
        let (sink, (commands, commands_in)) = (updates.clone(), unbounded_channel());
        let thread =
            ClientThread::start(options.kube.clone(), ClientRole::Scheduler, move |api, kube| {
                worker::run(api, ConnectionOptions { kube, ..options }, sink, commands_in)
            })?;
        Ok(Self { updates, commands, _thread: thread })
    }

    /// What has happened since the last call. It never blocks. Changes to one object merge, so a
    /// pod may be gone that was never given, and a bind's outcome may come before or after the
    /// change to its pod.
    pub fn take(&self) -> ClusterUpdate {
        self.updates.take()
    }

    /// Queues orders, each of which gets one outcome in later news. It never blocks. They are sent
    /// only within the term that the last news gave.
    pub fn send(&self, actions: Vec<PodAction>) {
        let sent = self.commands.send(Command::Actions(self.updates.delivered_term(), actions));
        if let Err(unsent) = sent
            && let Command::Actions(_, actions) = unsent.0
        {
            actions
                .into_iter()
                .for_each(|action| self.updates.push_result(action, ActionResult::Dropped));
        }
    }

    /// Queues notices, which give way to orders and are sent at a bounded rate. It never blocks. A
    /// pod's later [`StatusUpdate::Waiting`] replaces an unsent one, and one that it has is not sent.
    pub fn update_status(&self, status_updates: Vec<(PodId, StatusUpdate)>) {
        self.commands.send(Command::StatusUpdates(status_updates)).ok();
    }

    /// Patches nodes, whether or not this replica leads, and blocks until that is done. If a patch
    /// fails, those that were made are undone, and the error says how that went.
    pub fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), String> {
        self.call_worker(|reply| Command::PatchNodes(patches, reply))
    }

    /// Makes `text` the ConfigMap's `allot.yaml`, and blocks until that is done. It fails if the
    /// ConfigMap has changed since the last news.
    pub fn write_config(&self, text: &str) -> Result<(), String> {
        let version = self.updates.delivered_config_version();
        self.call_worker(|reply| Command::WriteConfig { text: text.into(), version, reply })
    }

    /// Stops sending for good, and gives up the Lease, so that another replica need not wait for it
    /// to run writes. It blocks for a few seconds at most.
    pub fn resign(&self) {
        self.call_worker(Command::Resign).ok();
    }

    fn call_worker(
        &self,
        command: impl FnOnce(worker::ReplySender) -> Command,
    ) -> Result<(), String> {
        let (reply, answer) = mpsc::channel();
        self.commands.send(command(reply)).map_err(|_| STOPPED)?;
        answer.recv().map_err(|_| STOPPED)?
    }
}

/// The mark whose value is a pod's namespace. It must replace any label of the pod's with that key.
pub fn namespace_label() -> LabelKey {
    known_key("allot/namespace")
}

/// The label that assigns a Node to a partition.
pub fn partition_label() -> LabelKey {
    known_key(keys::PARTITION)
}

#[allow(clippy::expect_used, reason = "no input reaches it")]
pub(crate) fn known_key(key: &'static str) -> LabelKey {
    key.parse().expect("a valid key")
}
