//! Runs queries away from the threads that serve connections, a few at a time.

use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;

use allot_service::Hub;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::problem::Problem;

/// More than one, so that short queries get past a few long ones.
const TURNS_PER_CORE: usize = 4;

#[derive(Clone)]
pub(crate) struct Readers {
    hub: Hub,
    turns: Arc<Semaphore>,
}

impl Readers {
    pub fn new(hub: Hub) -> Self {
        let cores = available_parallelism().map_or(1, NonZero::get);
        Self { hub, turns: Arc::new(Semaphore::new(cores * TURNS_PER_CORE)) }
    }

    /// Runs `query` on the snapshots that are the latest when its turn comes.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Hub) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let hub = self.hub.clone();
        self.run(move || query(&hub)).await?
    }

    /// Runs `work` in its turn. If the client leaves before then, it is never run.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let turn = self.turns.clone().acquire_owned().await.map_err(Problem::internal)?;
        let in_turn = move || {
            let _turn = turn;
            work()
        };
        spawn_blocking(in_turn).await.map_err(Problem::internal)
    }
}
