//! Where changes are handed to a cluster's writer. Every kind of change takes the same way:
//! [`Desk::apply`].

use std::fmt;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, TrySendError};

use allot_core::{Cluster, WorkError};
use allot_model::query::QueryError;
use allot_shim::Shim;
use arc_swap::ArcSwap;
use tokio::sync::oneshot;

use super::WriterCounters;
use super::state::WriterState;
use crate::admin::AdminContext;
use crate::{Snapshot, StoreError};

/// What wakes a writer.
pub(crate) enum WriterMessage {
    Change(QueuedChange),
    Wake,
}

/// A change on its way to the writer.
pub(crate) struct QueuedChange {
    /// Makes it, and gives the way to answer for it.
    pub(super) run: Box<dyn FnOnce(&mut WriterState) -> Responder + Send>,
    /// Whether it must be stored before the next change is made.
    pub(super) ends_batch: bool,
}

/// Is given the state that was published after the change, or why the change was taken back.
type Responder = Box<dyn FnOnce(Result<&Snapshot, &StoreError>)>;

/// Why a change was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// It names something that the cluster does not have.
    #[error(transparent)]
    Unknown(#[from] QueryError),
    /// It contradicts an earlier one.
    #[error("{0}")]
    Conflict(String),
    /// It is not allowed, for the reason given.
    #[error("{0}")]
    Refused(String),
    /// Its author may not make it.
    #[error("{0}")]
    Forbidden(String),
    /// It would undo a change that its author has not seen.
    #[error("{0}")]
    Stale(String),
    /// It could not be stored.
    #[error("nothing was changed, since the store cannot be written: {0}")]
    Unsaved(StoreError),
    /// It needs something that could not be read from the store.
    #[error("the store cannot be read: {0}")]
    Unread(StoreError),
    /// Too many others wait. It may be tried again.
    #[error("too many changes are waiting; try again shortly")]
    Busy,
    /// The writer has died.
    #[error("the scheduler has stopped; restart the server")]
    Stopped,
}

impl From<WorkError> for WriteError {
    fn from(error: WorkError) -> Self {
        match error {
            WorkError::Unknown(error) => Self::Unknown(error),
            WorkError::Conflict(cause) => Self::Conflict(cause.to_string()),
            WorkError::Refused(cause) => Self::Refused(cause.to_string()),
        }
    }
}

/// Takes changes to one cluster that Allot schedules.
#[derive(Clone)]
pub struct Desk {
    pub(crate) context: Arc<AdminContext>,
    pub(super) sender: Arc<SyncSender<WriterMessage>>,
    pub(super) counters: Arc<ArcSwap<WriterCounters>>,
}

impl fmt::Debug for Desk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Desk").field(&self.name()).finish()
    }
}

impl Desk {
    /// Runs `change` on the writer's thread. Gives its outcome with the state that was published
    /// after the next round. A change that has been handed in is made even if nobody waits for it.
    pub(crate) async fn apply<T: Send + 'static, E: Into<WriteError>>(
        &self,
        change: impl FnOnce(&mut WriterState) -> Result<T, E> + Send + 'static,
    ) -> Result<(T, Cluster), WriteError> {
        if self.is_hosted() {
            return Err(WriteError::Conflict(format!(
                "Kubernetes has the nodes and the work of cluster `{}`; use kubectl, or `allot run --image`",
                self.name()
            )));
        }
        self.send(change, false).await
    }

    /// As [`Desk::apply`], for a change that those after it expect to find in the store.
    pub(crate) async fn apply_and_end_batch<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut WriterState) -> Result<T, WriteError> + Send + 'static,
    ) -> Result<(T, Cluster), WriteError> {
        self.send(change, true).await
    }

    async fn send<T: Send + 'static, E: Into<WriteError>>(
        &self,
        change: impl FnOnce(&mut WriterState) -> Result<T, E> + Send + 'static,
        ends_batch: bool,
    ) -> Result<(T, Cluster), WriteError> {
        let (answer, answered) = oneshot::channel();
        let run = Box::new(move |state: &mut WriterState| -> Responder {
            let outcome: Result<T, WriteError> = change(state).map_err(Into::into);
            Box::new(move |published| {
                // A refusal too may rest on a change of the same turn that has been taken back.
                let published = published.map_err(|cause| WriteError::Unsaved(cause.clone()));
                answer.send(published.and_then(|it| Ok((outcome?, it.cluster.clone())))).ok();
            })
        });
        let command = WriterMessage::Change(QueuedChange { run, ends_batch });
        self.sender.try_send(command).map_err(|error| match error {
            TrySendError::Full(_) => WriteError::Busy,
            TrySendError::Disconnected(_) => WriteError::Stopped,
        })?;
        answered.await.map_err(|_| WriteError::Stopped)?
    }

    /// Whether Kubernetes runs the cluster, so that only admins' changes are taken here.
    pub fn is_hosted(&self) -> bool {
        self.context.is_hosted
    }

    /// Whether applications and nodes can be submitted here. Under Kubernetes they cannot.
    pub fn accepts_work(&self) -> bool {
        !self.context.is_hosted
    }

    /// Whether the nodes, the work and the configuration outlive a server that has no store.
    pub fn has_external_state(&self) -> bool {
        self.context.is_hosted
    }

    /// Stops scheduling such a cluster, and lets another replica take over at once.
    pub async fn resign(&self) {
        if self.is_hosted() {
            let resign = |state: &mut WriterState| Ok(state.engine.shim().map(Shim::resign));
            self.apply_and_end_batch(resign).await.ok();
        }
    }

    /// The cluster's name.
    pub fn name(&self) -> &str {
        &self.context.name
    }

    pub fn counters(&self) -> WriterCounters {
        **self.counters.load()
    }
}
