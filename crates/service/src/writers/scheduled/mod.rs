//! The writer of a cluster that Allot schedules. Its thread takes a batch of changes, runs one
//! scheduling round, saves, publishes, and only then replies.
//!
//! Invariant: a caller who is told that a change was made finds it in every later snapshot, and in
//! the store.

mod apps_and_nodes;
pub(crate) mod backend;
mod clock;
mod handle;
mod persister;
mod simulated_workload;
mod startup;
mod state;
mod waker;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use allot_core::ClusterTime;
use allot_model::report::SourceStatus;
use arc_swap::ArcSwap;

pub use self::apps_and_nodes::{AppHandle, authorize_submission};
pub(crate) use self::backend::Capabilities;
pub use self::clock::Clock;
pub use self::handle::WriterHandle;
use self::handle::{QueuedChange, WriterMessage};
use self::persister::Persister;
pub use self::simulated_workload::{LiveDemo, SimulatedWorkload};
pub(crate) use self::state::WriterState;
pub use self::waker::Waker;
use crate::{Snapshot, Snapshots, StoreError};

/// Further changes are refused as busy, so memory stays bounded.
const MAX_QUEUED_CHANGES: usize = 4096;
/// The most changes before a round, so that a flood delays neither scheduling nor replies.
const MAX_BATCH_SIZE: usize = 1024;
/// Ages are measured in whole seconds on the snapshot's clock, so even an idle cluster's clock is
/// advanced this often. That needs no round, and takes constant time.
const CLOCK_INTERVAL: Duration = Duration::from_secs(1);
/// How often ended applications are cleared away.
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);
/// How many applications stay listed after they end.
const MAX_ENDED_APPS: usize = 10_000;
/// The least idle time before a round that a [`Waker`] asks for, so that watch events are batched.
const MIN_WAKE_INTERVAL: Duration = Duration::from_millis(20);

/// What a writer has done since it started.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriterCounters {
    pub changes: u64,
    pub rounds: u64,
    pub busy: Duration,
    pub started: u64,
    pub preempted: u64,
}

struct ScheduledWriter {
    state: WriterState,
    persister: Persister,
    clock: Clock,
    source: SourceStatus,
    snapshots: Snapshots,
    inbox: Receiver<WriterMessage>,
    waker: Waker,
    counters: Arc<ArcSwap<WriterCounters>>,
    next_sweep: ClusterTime,
}

impl ScheduledWriter {
    /// Runs the first round. A failure to save is fatal only if the cluster was never saved.
    fn begin(&mut self) -> Result<(), StoreError> {
        self.run_batch(Vec::new());
        match (&self.persister.stored, &self.persister.failure) {
            (None, Some(cause)) => Err(cause.clone()),
            _ => Ok(()),
        }
    }

    /// Runs until the last [`WriterHandle`] is dropped.
    fn run(mut self) {
        loop {
            let (idle_since, retry) = (Instant::now(), self.persister.retry_at);
            let wake = retry.or_else(|| self.state.backend.next_wake());
            let pause =
                wake.map_or(CLOCK_INTERVAL, |wake| self.clock.until(wake).min(CLOCK_INTERVAL));
            match self.inbox.recv_timeout(pause) {
                Ok(WriterMessage::Change(first)) => self.run_batch(self.batch_from(first)),
                Ok(WriterMessage::Wake) => {
                    thread::sleep(MIN_WAKE_INTERVAL.saturating_sub(idle_since.elapsed()));
                    self.run_batch(Vec::new());
                }
                Err(RecvTimeoutError::Timeout) => match self.clock.now() {
                    now if wake.is_some_and(|wake| wake <= now) => self.run_batch(Vec::new()),
                    _ if retry.is_some() => {}
                    now => {
                        self.state.cluster().advance(now);
                        self.publish();
                    }
                },
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn batch_from(&self, first: QueuedChange) -> Vec<QueuedChange> {
        let mut batch = vec![first];
        while batch.len() < MAX_BATCH_SIZE
            && batch.last().is_some_and(|last| !last.ends_batch)
            && let Ok(WriterMessage::Change(next)) = self.inbox.try_recv()
        {
            batch.push(next);
        }
        batch
    }

    /// Applies `batch`, runs a round, saves, publishes and replies.
    fn run_batch(&mut self, batch: Vec<QueuedChange>) {
        let (began, now) = (Instant::now(), self.clock.now());
        self.waker.reset();
        // Sweep first, so that an application that this batch ends is still there for the reply.
        if now >= self.next_sweep {
            self.state.cluster().forget_ended(MAX_ENDED_APPS);
            self.next_sweep = now.after(SWEEP_INTERVAL);
        }
        match self.persister.failure {
            Some(_) => self.state.cluster().resume_clock(now),
            None => self.state.cluster().advance(now),
        }
        let responders: Vec<_> =
            batch.into_iter().map(|change| (change.run)(&mut self.state)).collect();
        let round = self.state.backend.step(now, &self.state.current.config);
        if let Some(changeset) = self.state.backend.external_changeset(&self.state.current.config) {
            self.state.commit(changeset, String::new(), String::new());
        }
        let (saved, snapshot) = (self.persister.save(&mut self.state, now), self.publish());
        if saved.is_ok() {
            let before = **self.counters.load();
            self.counters.store(Arc::new(WriterCounters {
                changes: before.changes + responders.len() as u64,
                rounds: before.rounds + 1,
                busy: before.busy + began.elapsed(),
                started: before.started + round.started,
                preempted: before.preempted + round.preempted,
            }));
        }
        responders.into_iter().for_each(|respond| respond(saved.as_ref().map(|()| &snapshot)));
    }

    fn publish(&self) -> Snapshot {
        let failure = self.persister.failure.as_ref();
        let stale = failure.map(|cause| format!("the store cannot be written: {cause}"));
        self.state.backend.publish(SourceStatus { stale, ..self.source.clone() }, &self.snapshots)
    }
}
