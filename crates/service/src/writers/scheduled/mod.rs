//! The writer of a cluster that Allot schedules. One thread owns the state. It takes changes in
//! batches, runs one round after each batch, stores and publishes, and only then answers.
//!
//! Invariant: whoever is told that a change is made finds it in every later snapshot, and in
//! the store.

mod clock;
mod engine;
mod handle;
mod kubernetes;
mod persister;
mod startup;
mod state;
mod work;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use allot_core::Tick;
use allot_model::report::Source;
use arc_swap::ArcSwap;

pub use self::clock::Clock;
pub use self::engine::{Engine, LiveDemo};
use self::handle::{Command, Message};
pub use self::handle::{Desk, WriteError};
pub use self::kubernetes::Bell;
use self::persister::Keeper;
pub(crate) use self::startup::Opening;
pub use self::startup::StartError;
use self::state::State;
pub use self::work::claim;
use crate::{Hub, Snapshot, StoreError};

/// The most changes that wait for their turn. Further ones are refused, so memory stays bounded.
const MOST_WAITING: usize = 4096;
/// The most changes before a round, so that a flood of them holds back neither work nor answers.
const MOST_IN_BATCH: usize = 1024;
/// Ages are in whole seconds on the snapshot's clock, so even a settled cluster's clock is set
/// this often. That takes no round, and constant time.
const CLOCK_STEP: Duration = Duration::from_secs(1);
/// How often ended applications are cleared away.
const SWEEP_STEP: Duration = Duration::from_secs(10);
/// The least time from one turn to one that the bell asks for, so that news is taken in batches.
const RING_GAP: Duration = Duration::from_millis(20);

/// What a writer has done since it started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub changes: u64,
    pub rounds: u64,
    pub busy: Duration,
    pub started: u64,
    pub preempted: u64,
}

/// A writer that has not been given its thread yet.
pub(crate) struct Scheduler {
    state: State,
    keeper: Keeper,
    clock: Clock,
    source: Source,
    hub: Hub,
    commands: Receiver<Message>,
    bell: Bell,
    counters: Arc<ArcSwap<Counters>>,
    next_sweep: Tick,
}

impl Scheduler {
    pub fn new(
        source: Source,
        clock: Clock,
        Opening { mut state, office, stored }: Opening,
        hub: Hub,
        bell: Bell,
    ) -> (Self, Desk) {
        let (sender, commands) = sync_channel(MOST_WAITING);
        let (sender, counters) = (Arc::new(sender), Arc::<ArcSwap<Counters>>::default());
        bell.connect(&sender);
        let desk = Desk { office: office.clone(), sender, counters: counters.clone() };
        if stored.is_some() {
            state.cluster().wake_up(clock.now());
        }
        let (keeper, next_sweep) = (Keeper::new(office, stored), Tick::default());
        let source = Source { live: true, read_at: None, age_seconds: None, ..source };
        (Self { state, keeper, clock, source, hub, commands, bell, counters, next_sweep }, desk)
    }

    /// Runs the first round. A cluster that the store has is served even if it takes no more.
    pub fn begin(&mut self) -> Result<(), StoreError> {
        self.turn(Vec::new());
        self.keeper.unstored().map_or(Ok(()), Err)
    }

    /// Runs until the last desk is dropped.
    pub fn run(mut self) {
        loop {
            let (rested, is_hosted) = (Instant::now(), self.state.engine.shim().is_some());
            let retry = self.keeper.failure.as_ref().map(|&(_, at)| at).filter(|_| !is_hosted);
            let wake = retry.or_else(|| self.state.engine.next_wake());
            let pause = wake.map_or(CLOCK_STEP, |wake| self.clock.until(wake).min(CLOCK_STEP));
            match self.commands.recv_timeout(pause) {
                Ok(Message::Change(first)) => self.turn(self.batch_from(first)),
                Ok(Message::Ring) => {
                    thread::sleep(RING_GAP.saturating_sub(rested.elapsed()));
                    self.turn(Vec::new());
                }
                Err(RecvTimeoutError::Timeout) => match self.clock.now() {
                    now if wake.is_some_and(|wake| wake <= now) => self.turn(Vec::new()),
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

    fn batch_from(&self, first: Command) -> Vec<Command> {
        let mut batch = vec![first];
        while batch.len() < MOST_IN_BATCH
            && batch.last().is_some_and(|last| !last.ends_batch)
            && let Ok(Message::Change(next)) = self.commands.try_recv()
        {
            batch.push(next);
        }
        batch
    }

    /// Applies `batch`, runs a round, stores, publishes and answers.
    fn turn(&mut self, batch: Vec<Command>) {
        let (began, now) = (Instant::now(), self.clock.now());
        self.bell.answer();
        // Before anything else, so that what ends in this turn is still there for its answer.
        if now >= self.next_sweep {
            self.state.sweep();
            self.next_sweep = now.after(SWEEP_STEP);
        }
        match self.keeper.failure {
            Some(_) => self.state.cluster().wake_up(now),
            None => self.state.cluster().advance(now),
        }
        let answers: Vec<_> = batch.into_iter().map(|it| (it.run)(&mut self.state)).collect();
        self.state.retire_queues();
        let round = self.state.engine.step(now);
        self.state.follow_config_map();
        let (kept, snapshot) = (self.keeper.keep(&mut self.state, now), self.publish());
        if kept.is_ok() {
            let before = **self.counters.load();
            self.counters.store(Arc::new(Counters {
                changes: before.changes + answers.len() as u64,
                rounds: before.rounds + 1,
                busy: before.busy + began.elapsed(),
                started: before.started + round.started,
                preempted: before.preempted + round.preempted,
            }));
        }
        answers.into_iter().for_each(|answer| answer(kept.as_ref().map(|()| &snapshot)));
    }

    fn publish(&mut self) -> Snapshot {
        let failure = self.keeper.failure.as_ref();
        let stale = failure.map(|(cause, _)| format!("the store cannot be written: {cause}"));
        let source = Source { stale, ..self.source.clone() };
        let (snapshot, is_whole) = match self.state.engine.shim() {
            Some(shim) => {
                let source = kubernetes::described(source, shim.status());
                let is_whole = source.read_at.is_some();
                (Snapshot::new(shim.shown().clone(), source), is_whole)
            }
            None => (Snapshot::new(self.state.engine.cluster().clone(), source), true),
        };
        if is_whole {
            self.hub.publish(snapshot.clone());
        } else {
            self.hub.expect(snapshot.source.clone());
        }
        snapshot
    }
}
