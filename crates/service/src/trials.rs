//! Runs trials: questions that are answered by scheduling a copy of a cluster.
//!
//! Only a few run at once, each on its own low-priority thread, and only a few may queue. So trials
//! starve neither queries nor the scheduler.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, LazyLock};
use std::thread::{self, available_parallelism};
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

/// More than one, so that a short trial gets past a long one.
const MIN_CONCURRENT: usize = 2;
/// A trial may build a whole cluster, so memory limits them before cores do.
const MAX_CONCURRENT: usize = 8;
const MAX_QUEUED: usize = 64;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(5);

/// One pool for the process, since it shares out the process's cores.
static POOL: LazyLock<TrialPool> = LazyLock::new(|| {
    let half = available_parallelism().map_or(1, NonZero::get) / 2;
    TrialPool::new(half.clamp(MIN_CONCURRENT, MAX_CONCURRENT), MAX_QUEUED, QUEUE_TIMEOUT)
});

/// Too many trials are running or queued, so this one was not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the server is busy with other trials; try again in a moment")]
pub struct TrialPoolFull;

/// Runs `work` when a slot is free. If the future is dropped before then, `work` never runs.
///
/// A panic in `work` frees its slot, and is resumed in the caller.
pub async fn run<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, TrialPoolFull> {
    POOL.run(work).await
}

struct TrialPool {
    slots: Arc<Semaphore>,
    /// One permit for each caller that may wait for a slot.
    queue: Semaphore,
    queue_timeout: Duration,
}

impl TrialPool {
    fn new(at_once: usize, waiting: usize, queue_timeout: Duration) -> Self {
        let slots = Arc::new(Semaphore::new(at_once));
        Self { slots, queue: Semaphore::new(waiting), queue_timeout }
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, TrialPoolFull> {
        let place = self.queue.try_acquire().map_err(|_| TrialPoolFull)?;
        let slot = timeout(self.queue_timeout, self.slots.clone().acquire_owned()).await;
        let slot = slot.ok().and_then(Result::ok).ok_or(TrialPoolFull)?;
        drop(place);
        let (answer, answered) = oneshot::channel();
        // The thread holds the slot, since started work goes on even if its caller is dropped.
        let in_slot = move || {
            lower_priority();
            // A trial changes only its own copy, so a panic leaves nothing half changed.
            let outcome = catch_unwind(AssertUnwindSafe(work));
            drop(slot);
            answer.send(outcome).ok();
        };
        thread::Builder::new().name("trial".into()).spawn(in_slot).map_err(|_| TrialPoolFull)?;
        Ok(answered.await.map_err(|_| TrialPoolFull)?.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

/// Lowers this thread's priority. Only Linux has a nice value for each thread.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    rustix::process::nice(5).ok();
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures_util::FutureExt;

    use super::*;

    const FOR_EVER: Duration = Duration::from_secs(3600);

    /// Starts a trial and drops its future. The trial runs until the sender is dropped.
    fn abandon_one(pool: &TrialPool) -> mpsc::Sender<()> {
        let (release, released) = mpsc::channel();
        assert_eq!(pool.run(move || released.recv()).now_or_never(), None);
        release
    }

    #[tokio::test]
    async fn an_abandoned_trial_holds_its_slot_until_it_ends() {
        let mut pool = TrialPool::new(1, 1, Duration::ZERO);
        let running = abandon_one(&pool);
        assert_eq!(pool.run(|| 1).await, Err(TrialPoolFull));
        drop(running);
        pool.queue_timeout = FOR_EVER;
        assert_eq!(pool.run(|| 2).await, Ok(2));
    }

    #[tokio::test]
    async fn a_full_queue_refuses_at_once_and_a_cancelled_caller_frees_its_place() {
        let pool = TrialPool::new(1, 1, FOR_EVER);
        let running = abandon_one(&pool);
        let mut waiting = Box::pin(pool.run(|| 1));
        assert_eq!((&mut waiting).now_or_never(), None);
        assert_eq!(pool.run(|| 2).now_or_never(), Some(Err(TrialPoolFull)));
        drop((waiting, running));
        assert_eq!(pool.run(|| 3).await, Ok(3));
    }

    #[tokio::test]
    async fn a_panic_reaches_its_caller_alone() {
        let pool = Arc::new(TrialPool::new(1, 1, FOR_EVER));
        let shared = pool.clone();
        let caller = tokio::spawn(async move { shared.run::<()>(|| panic!("a fault")).await });
        assert!(caller.await.unwrap_err().is_panic());
        assert_eq!(pool.run(|| 1).await, Ok(1));
    }
}
