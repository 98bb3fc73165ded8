//! Where changes are handed to a cluster's writer. Every kind of change takes the same way:
//! [`Desk::apply`].

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, TrySendError};

use allot_core::{Cluster, WorkError, query};
use allot_model::query::{QueryError, Window};
use allot_model::report::AppRow;
use allot_model::spec::AppSpec;
use arc_swap::ArcSwap;
use tokio::sync::oneshot;

use super::Counters;
use super::state::State;
use crate::Snapshot;

/// Makes a change, and gives the way to answer for it once it has been published.
pub(crate) type Command = Box<dyn FnOnce(&mut State) -> Answer + Send>;
type Answer = Box<dyn FnOnce(&Snapshot)>;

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
            WorkError::Conflict(cause) => Self::Conflict(cause),
            WorkError::Refused(cause) => Self::Refused(cause),
        }
    }
}

/// Takes changes to one cluster that Allot schedules.
#[derive(Clone, Debug)]
pub struct Desk {
    pub(super) name: Arc<str>,
    pub(super) sender: SyncSender<Command>,
    pub(super) counters: Arc<ArcSwap<Counters>>,
}

impl Desk {
    /// Submits an application, and gives it as it is after the next round. The same one again
    /// changes nothing, and one that is rejected is an error with the reason.
    pub async fn submit(&self, spec: AppSpec) -> Result<AppRow, WriteError> {
        let id = spec.id.clone();
        let (_, cluster) = self.apply(move |state| state.submit(spec)).await?;
        Ok(query::app(&cluster, &id, Window::first(0))?.app)
    }

    /// Runs `change` on the writer's thread. Gives its outcome with the state that was published
    /// after the next round. A change that has been handed in is made even if nobody waits for it.
    pub(crate) async fn apply<T: Send + 'static, E: Into<WriteError>>(
        &self,
        change: impl FnOnce(&mut State) -> Result<T, E> + Send + 'static,
    ) -> Result<(T, Cluster), WriteError> {
        let (answer, answered) = oneshot::channel();
        let command: Command = Box::new(move |state| {
            let outcome: Result<T, WriteError> = change(state).map_err(Into::into);
            Box::new(move |snapshot| {
                answer.send(outcome.map(|value| (value, snapshot.cluster.clone()))).ok();
            })
        });
        self.sender.try_send(command).map_err(|error| match error {
            TrySendError::Full(_) => WriteError::Busy,
            TrySendError::Disconnected(_) => WriteError::Stopped,
        })?;
        answered.await.map_err(|_| WriteError::Stopped)?
    }

    /// The cluster's name.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn counters(&self) -> Counters {
        **self.counters.load()
    }
}
