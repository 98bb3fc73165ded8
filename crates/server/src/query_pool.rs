//! Runs queries off the async runtime's threads, with a limit on how many run at once.

use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;

use allot_service::Snapshots;
use axum::body::{Body, Bytes};
use futures_util::stream;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::problem::Problem;

/// More than one, so that short queries get past a few long ones.
const SLOTS_PER_CORE: usize = 4;

#[derive(Clone)]
pub(crate) struct QueryPool {
    snapshots: Snapshots,
    slots: Arc<Semaphore>,
}

impl QueryPool {
    pub fn new(snapshots: Snapshots) -> Self {
        let cores = available_parallelism().map_or(1, NonZero::get);
        Self { snapshots, slots: Arc::new(Semaphore::new(cores * SLOTS_PER_CORE)) }
    }

    /// Runs `query` on the snapshots that are the latest when a slot is free.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Snapshots) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let snapshots = self.snapshots.clone();
        self.run(move || query(&snapshots)).await?
    }

    /// Each chunk is built when the client is ready for it, so a slow client holds no thread.
    pub fn stream<T: Into<Bytes> + Send + 'static>(
        self,
        chunks: impl Iterator<Item = Result<T, Problem>> + Send + 'static,
    ) -> Body {
        Body::from_stream(stream::try_unfold((chunks, self), |(mut chunks, pool)| async move {
            let (chunk, chunks) = pool.run(move || (chunks.next(), chunks)).await?;
            Ok::<_, Problem>(chunk.transpose()?.map(|chunk| (chunk, (chunks, pool))))
        }))
    }

    /// Runs `work` when a slot is free. If the client disconnects before then, `work` never runs.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let slot = self.slots.clone().acquire_owned().await.map_err(Problem::internal)?;
        let in_slot = move || {
            let _slot = slot;
            work()
        };
        spawn_blocking(in_slot).await.map_err(Problem::internal)
    }
}
