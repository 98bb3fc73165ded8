//! The channel to a scheduled cluster's writer. Every change goes through [`WriterHandle::send`].

use std::fmt;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, TrySendError};

use allot_core::Cluster;
use arc_swap::ArcSwap;
use tokio::sync::oneshot;

use super::{WriterCounters, WriterState};
use crate::admin::AdminContext;
use crate::{ConflictError, Snapshot, StoreError, WriteError, WriteResult};

pub(crate) enum WriterMessage {
    Change(QueuedChange),
    Wake,
}

pub(crate) struct QueuedChange {
    /// Applies the change, and returns the function that replies to its caller.
    pub(super) run: Box<dyn FnOnce(&mut WriterState) -> Responder + Send>,
    /// Whether the change must be saved before the next one is applied.
    pub(super) ends_batch: bool,
}

/// Takes the snapshot that was published after the change, or the error that rolled it back.
type Responder = Box<dyn FnOnce(Result<&Snapshot, &StoreError>)>;

/// Sends changes to the writer of one cluster that Allot schedules.
#[derive(Clone)]
pub struct WriterHandle {
    pub(crate) context: Arc<AdminContext>,
    pub(super) sender: Arc<SyncSender<WriterMessage>>,
    pub(super) counters: Arc<ArcSwap<WriterCounters>>,
}

impl fmt::Debug for WriterHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WriterHandle").field(&self.name()).finish()
    }
}

impl WriterHandle {
    /// As [`WriterHandle::send`], for a change to applications or nodes, which Kubernetes refuses.
    pub(super) async fn send_work_change<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut WriterState) -> WriteResult<T> + Send + 'static,
    ) -> WriteResult<(T, Cluster)> {
        if !self.accepts_work() {
            return Err(ConflictError::WorkIsInKubernetes { cluster: self.name().into() }.into());
        }
        self.send(change, false).await
    }

    /// Runs `change` on the writer's thread. Returns its result, with the state that was published
    /// after the next round. Once queued, a change is applied even if the caller stops waiting.
    pub(crate) async fn send<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut WriterState) -> WriteResult<T> + Send + 'static,
        ends_batch: bool,
    ) -> WriteResult<(T, Cluster)> {
        let (answer, answered) = oneshot::channel();
        let run = Box::new(move |state: &mut WriterState| -> Responder {
            let outcome = change(state);
            Box::new(move |published| {
                // If the batch could not be stored, say that even of a change that was refused: the
                // refusal may have come from an earlier change of the batch, which is now undone.
                let published = published.map_err(|cause| WriteError::Unsaved(cause.clone()));
                let result =
                    published.and_then(|snapshot| Ok((outcome?, snapshot.cluster.clone())));
                answer.send(result).ok();
            })
        });
        let message = WriterMessage::Change(QueuedChange { run, ends_batch });
        self.sender.try_send(message).map_err(|error| match error {
            TrySendError::Full(_) => WriteError::Busy,
            TrySendError::Disconnected(_) => WriteError::Stopped,
        })?;
        answered.await.map_err(|_| WriteError::Stopped)?
    }

    /// Whether applications and nodes can be submitted here. Under Kubernetes they cannot.
    pub fn accepts_work(&self) -> bool {
        self.context.capabilities.owns_work
    }

    /// Whether the nodes, the work and the configuration outlive a server that has no store.
    pub fn has_external_state(&self) -> bool {
        !self.context.capabilities.owns_nodes
    }

    /// Gives up leadership, if replicas elect a leader, so that another can take over at once.
    pub async fn resign(&self) {
        if self.context.capabilities.elects_leader {
            let resign = |state: &mut WriterState| {
                state.backend.resign();
                Ok(())
            };
            self.send(resign, true).await.ok();
        }
    }

    pub fn name(&self) -> &str {
        &self.context.name
    }

    pub fn counters(&self) -> WriterCounters {
        **self.counters.load()
    }
}
