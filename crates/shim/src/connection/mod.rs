//! The scheduler's connection to the API server.
//!
//! One thread, the [`worker`], runs the watches, the leader election and every write. What it
//! learns waits in the [`update_queue`] until the scheduler takes it.

pub(crate) mod cluster_api;
pub(crate) mod dispatcher;
pub(crate) mod messages;
pub(crate) mod update_queue;
pub(crate) mod worker;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use allot_formats::source::SourceError;
use allot_kube::client::{ClientRole, ClientThread, StartError, check_name};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use self::messages::*;
use self::update_queue::UpdateQueue;
use self::worker::{Command, ReplySender};
use crate::{ClusterApi, PodId, WriteError};

/// A Lease's duration is a 32-bit number of whole seconds.
const LEASE_DURATIONS: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(1)..=Duration::from_hours(24);

/// Why a connection could not start. The cause is always local: no request has been sent yet.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(transparent)]
    Client(#[from] StartError),
    #[error("a Lease lasts from one second to one day")]
    LeaseDuration,
}

impl From<ConnectError> for SourceError {
    fn from(error: ConnectError) -> Self {
        Self::new(error.to_string())
    }
}

/// The real [`ClusterApi`]. Its thread stops when it is dropped.
pub struct ApiConnection {
    updates: Arc<UpdateQueue>,
    commands: UnboundedSender<Command>,
    _thread: ClientThread,
}

impl ApiConnection {
    /// The most binds and evictions in flight at once. The rest are queued.
    pub const MAX_IN_FLIGHT: usize = 32;

    /// Starts the watches and the leader election, and calls `wake` whenever there is an update to
    /// take. It fails only on bad local configuration.
    pub fn start(
        options: ConnectionOptions,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self, ConnectError> {
        check_name("scheduler", Some(&options.scheduler))?;
        check_name("namespace", options.namespace.as_deref())?;
        check_name("ConfigMap", options.config_map.as_deref())?;
        if !LEASE_DURATIONS.contains(&options.lease) {
            return Err(ConnectError::LeaseDuration);
        }
        let updates = Arc::new(UpdateQueue::new(Box::new(wake)));
        let (sink, (commands, commands_in)) = (updates.clone(), unbounded_channel());
        let kube = options.kube.clone();
        let thread = ClientThread::start(kube, ClientRole::Scheduler, async move |api, kube| {
            worker::run(api, ConnectionOptions { kube, ..options }, sink, commands_in).await
        })?;
        Ok(Self { updates, commands, _thread: thread })
    }

    fn call_worker(&self, command: impl FnOnce(ReplySender) -> Command) -> Result<(), WriteError> {
        let (reply, answer) = mpsc::channel();
        self.commands.send(command(reply)).map_err(|_| WriteError::Stopped)?;
        answer.recv().map_err(|_| WriteError::Stopped)?
    }
}

impl ClusterApi for ApiConnection {
    fn take(&self) -> ClusterUpdate {
        self.updates.take()
    }

    fn send(&self, actions: Vec<PodAction>) {
        let sent = self.commands.send(Command::Actions(self.updates.delivered_term(), actions));
        if let Err(unsent) = sent
            && let Command::Actions(_, actions) = unsent.0
        {
            for action in actions {
                self.updates.push_result(action, ActionResult::Dropped);
            }
        }
    }

    fn update_status(&self, status_updates: Vec<(PodId, StatusUpdate)>) {
        self.commands.send(Command::StatusUpdates(status_updates)).ok();
    }

    fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), WriteError> {
        self.call_worker(|reply| Command::PatchNodes(patches, reply))
    }

    fn write_config(&self, text: &str) -> Result<(), WriteError> {
        let version = self.updates.delivered_config_version();
        self.call_worker(|reply| Command::WriteConfig { text: text.into(), version, reply })
    }

    fn resign(&self) {
        self.call_worker(Command::Resign).ok();
    }
}
