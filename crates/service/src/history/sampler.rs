//! The thread that records published snapshots as history, so that no writer waits for the sums.
//!
//! A sample counts for the time since the previous one, and only if the cluster was readable all
//! that time. All other time is a gap.

use std::collections::BTreeMap;
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use allot_core::Revision;
use allot_model::LabelKey;

use super::{Frame, MINUTE, sample};
use crate::time::{now, since_epoch};
use crate::{Snapshot, Writers};

/// By how many seconds a sample may be late, beyond one missed interval, before that is a gap.
const MAX_LATENESS: u64 = 5;
/// A slow source is polled seldom. With more seconds than this between two readings, the time
/// between them is a gap.
const MAX_READING_GAP: u64 = 5 * MINUTE;

#[derive(Clone, Debug)]
pub struct SamplerOptions {
    /// The seconds from one sample to the next; 0 is read as 1.
    pub interval: u64,
    /// The label keys to record beside those that are chosen automatically.
    pub labels: Vec<LabelKey>,
}

/// Records the history of every cluster of a [`Writers`]. Dropping it saves the present minute.
#[derive(Debug)]
pub struct Sampler {
    stop: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Sampler {
    pub fn start(writers: &Writers, options: SamplerOptions) -> io::Result<Self> {
        let (stop, stopping) = mpsc::channel();
        let mut sampler = SamplerState::new(writers.clone(), options);
        let run = move || {
            sampler.run(now());
            while stopping.recv_timeout(sampler.pause()) == Err(RecvTimeoutError::Timeout) {
                sampler.run(now());
            }
            sampler.run(now());
            sampler.writers.history_store().save(None);
        };
        let thread = thread::Builder::new().name("history".into()).spawn(run)?;
        Ok(Self { stop, thread: Some(thread) })
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.stop.send(()).ok();
        self.thread.take().map(JoinHandle::join);
    }
}

/// The sampler without its thread and its clock, so that tests can drive it.
pub(super) struct SamplerState {
    writers: Writers,
    options: SamplerOptions,
    latest: u64,
    observations: BTreeMap<String, Observation>,
}

struct Observation {
    at: u64,
    /// Weak, so that an old state is not kept alive.
    snapshot: Weak<Snapshot>,
    /// The sample of `snapshot`, so that an unchanged cluster is not summed again.
    sample: Option<(Revision, Frame)>,
}

impl SamplerState {
    pub fn new(writers: Writers, mut options: SamplerOptions) -> Self {
        options.interval = options.interval.max(1);
        Self { writers, options, latest: 0, observations: BTreeMap::new() }
    }

    /// The time until the clock next shows a multiple of the interval.
    fn pause(&self) -> Duration {
        let now = since_epoch();
        let left = self.options.interval - now.as_secs() % self.options.interval;
        Duration::from_secs(left).saturating_sub(Duration::from_nanos(now.subsec_nanos().into()))
    }

    pub fn run(&mut self, now: u64) {
        let mut before = std::mem::take(&mut self.observations);
        // The process has been held up, or the clock has been set.
        if !(self.latest..=self.latest + 2 * self.options.interval + MAX_LATENESS).contains(&now) {
            before.clear();
            self.writers.history_store().save(None);
        }
        self.latest = now;
        let read = self.writers.snapshots().all().into_iter().flatten();
        for snapshot in read.filter(|snapshot| snapshot.source.stale.is_none()) {
            let name = snapshot.source.name.clone();
            let observation = self.sample(&snapshot, before.remove(&name), now);
            self.observations.insert(name, observation);
        }
        self.writers.history_store().save(Some(now));
    }

    fn sample(&self, snapshot: &Arc<Snapshot>, last: Option<Observation>, now: u64) -> Observation {
        let fresh = Observation { at: now, snapshot: Arc::downgrade(snapshot), sample: None };
        let Some(last) = last else { return fresh };
        let (source, is_same) = (&snapshot.source, last.snapshot.ptr_eq(&fresh.snapshot));
        // A polled source counts only once a new reading arrives. A scheduled cluster's unchanged
        // snapshot means that nothing has changed, for as long as its writer lives.
        let may_be_lost = source.live && (source.read_at.is_some() || self.writers.has_stopped());
        if is_same && may_be_lost {
            return last;
        }
        let longest = MAX_READING_GAP + 2 * self.options.interval + MAX_LATENESS;
        if now.saturating_sub(last.at) > longest {
            return fresh;
        }
        let revision = snapshot.cluster.revision();
        let sample = match last.sample {
            Some((sampled, sample)) if sampled == *revision => sample,
            _ => sample::take(&snapshot.cluster, &self.options.labels),
        };
        self.writers.history_store().observe(&source.name, &sample, last.at, now);
        Observation { sample: Some((revision.clone(), sample)), ..fresh }
    }
}
