//! All talk between a scheduler and the API server.
//!
//! One thread follows the cluster into its `books`, stands in the `election`, and carries out
//! `orders`, `notices` and `edits`. What it learns waits in a `mailbox` until it is taken.

pub(crate) mod cluster_api;
mod dispatcher;
pub(crate) mod messages;
pub(crate) mod update_queue;
pub(crate) mod worker;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use allot_formats::source::SourceError;
use allot_kube::client::check_name;
use allot_kube::client::error::Role;
use allot_kube::client::thread::Thread;
use allot_kube::objects::keys;
use allot_model::LabelKey;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use self::messages::*;
use self::update_queue::Mailbox;
use self::worker::Command;

/// A Lease counts in whole seconds, and in 32 bits.
const LEASES: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(1)..=Duration::from_hours(24);
const STOPPED: &str = "Allot has stopped talking to the API server";

/// A scheduler's tie to its cluster. It stops when it is dropped.
pub struct Link {
    mailbox: Arc<Mailbox>,
    commands: UnboundedSender<Command>,
    _thread: Thread,
}

impl Link {
    /// The most binds and evictions that are under way at once. The rest wait their turn.
    pub const IN_FLIGHT: usize = 32;

    /// Starts to follow the cluster and to stand for leader, and rings `bell` whenever there is
    /// news. It fails only on bad local configuration.
    pub fn start(
        options: LinkOptions,
        bell: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self, SourceError> {
        check_name("scheduler", Some(&options.scheduler))?;
        check_name("namespace", options.namespace.as_deref())?;
        check_name("ConfigMap", options.config_map.as_deref())?;
        if !LEASES.contains(&options.lease) {
            return Err(SourceError::new("a Lease lasts from one second to one day"));
        }
        let mailbox = Arc::new(Mailbox::new(Box::new(bell)));
        let (posted, (commands, inbox)) = (mailbox.clone(), unbounded_channel());
        let thread = Thread::start(options.kube.clone(), Role::Scheduler, move |api, kube| {
            worker::run(api, LinkOptions { kube, ..options }, posted, inbox)
        })?;
        Ok(Self { mailbox, commands, _thread: thread })
    }

    /// What has happened since the last call. It never blocks. Changes to one object merge, so a
    /// pod may be gone that was never given, and a bind's outcome may come before or after the
    /// change to its pod.
    pub fn take(&self) -> News {
        self.mailbox.take()
    }

    /// Queues orders, each of which gets one outcome in later news. It never blocks. They are sent
    /// only within the term that the last news gave.
    pub fn send(&self, orders: Vec<Order>) {
        let sent = self.commands.send(Command::Orders(self.mailbox.known_term(), orders));
        if let Err(unsent) = sent
            && let Command::Orders(_, orders) = unsent.0
        {
            orders.into_iter().for_each(|order| self.mailbox.post_outcome(order, Outcome::Dropped));
        }
    }

    /// Queues notices, which give way to orders and are sent at a bounded rate. It never blocks. A
    /// pod's later [`Notice::Waiting`] replaces an unsent one, and one that it has is not sent.
    pub fn tell(&self, notices: Vec<(PodId, Notice)>) {
        self.commands.send(Command::Notices(notices)).ok();
    }

    /// Patches nodes, whether or not this replica leads, and blocks until that is done. If a patch
    /// fails, those that were made are undone, and the error says how that went.
    pub fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), String> {
        self.ask(|reply| Command::PatchNodes(patches, reply))
    }

    /// Makes `text` the ConfigMap's `allot.yaml`, and blocks until that is done. It fails if the
    /// ConfigMap has changed since the last news.
    pub fn write_config(&self, text: &str) -> Result<(), String> {
        let version = self.mailbox.known_config();
        self.ask(|reply| Command::WriteConfig { text: text.into(), version, reply })
    }

    /// Stops sending for good, and gives up the Lease, so that another replica need not wait for it
    /// to run out. It blocks for a few seconds at most.
    pub fn resign(&self) {
        self.ask(Command::Resign).ok();
    }

    fn ask(&self, command: impl FnOnce(worker::Reply) -> Command) -> Result<(), String> {
        let (reply, answer) = mpsc::channel();
        self.commands.send(command(reply)).map_err(|_| STOPPED)?;
        answer.recv().map_err(|_| STOPPED)?
    }
}

/// The mark whose value is a pod's namespace. It must replace any label of the pod's with that key.
pub fn namespace_mark() -> LabelKey {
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
