//! Gives the demo a day of history, by simulating that day on a thread of its own.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use allot_core::ClusterTime;
use allot_model::LabelKey;
use allot_sources::demo::{DEFAULT_NODES, Demo};

use super::archive::{self, DAY};
use super::{Frame, HistoryStore, sample};
use crate::Writers;
use crate::time::now;

/// A day of a larger demo would take minutes to simulate. Its mix of nodes and work is the same at
/// every size, so the figures of one this large are scaled up instead.
const MAX_SIMULATED_NODES: usize = DEFAULT_NODES;
/// A round and its sample cost far more than a frame does, so each counts for this many.
const FRAMES_PER_SAMPLE: u64 = 2;

/// The demo whose past is wanted.
#[derive(Clone, Debug)]
pub struct DemoPastOptions {
    pub cluster: String,
    pub nodes: usize,
    pub partition_by: Option<LabelKey>,
    /// The label keys to record beside those that are chosen automatically.
    pub labels: Vec<LabelKey>,
}

/// The simulation of a demo's last day. Dropping this stops it.
#[derive(Debug)]
pub struct DemoPast {
    started: Instant,
    /// Disconnected once the simulation has ended.
    running: Receiver<()>,
    _keep_going: Sender<()>,
}

impl DemoPast {
    /// Simulates nothing for a cluster that has some history already.
    pub fn start(writers: &Writers, options: DemoPastOptions) -> io::Result<Self> {
        let (history, until) = (writers.history_store().clone(), now());
        let ((alive, running), (_keep_going, wanted)) = (mpsc::channel(), mpsc::channel());
        let run = move || {
            let _alive = alive;
            let is_wanted = || wanted.try_recv() == Err(TryRecvError::Empty);
            simulate(&history, options, until, is_wanted);
        };
        thread::Builder::new().name("demo-past".into()).spawn(run)?;
        Ok(Self { started: Instant::now(), running, _keep_going })
    }

    /// Blocks until the day is recorded, but no later than `timeout` after the start.
    pub fn wait(&self, timeout: Duration) {
        self.running.recv_timeout(timeout.saturating_sub(self.started.elapsed())).ok();
    }
}

fn simulate(
    history: &HistoryStore,
    options: DemoPastOptions,
    until: u64,
    is_wanted: impl Fn() -> bool,
) {
    let DemoPastOptions { cluster, nodes, partition_by, mut labels } = options;
    let simulated = nodes.min(MAX_SIMULATED_NODES);
    // A larger demo has more values of a label such as `rack`, and not more on each.
    if simulated < nodes {
        labels.clear();
    }
    let kept = history.0.store.read(|db| archive::headers(db, &cluster));
    if (simulated < nodes && partition_by.is_some()) || !kept.is_ok_and(|kept| kept.is_empty()) {
        return;
    }
    let mut from = archive::frame_for(until.saturating_sub(DAY), until).header.start;
    let Ok(mut demo) = Demo::starting_at(simulated, partition_by, ClusterTime(from * 1000)) else {
        return;
    };
    let (mut sample, mut sampled_at) = (Frame::default(), from);
    while from < until && is_wanted() {
        let mut frame = archive::frame_for(from, until);
        let to = until.min(frame.header.start + frame.header.width);
        if sampled_at < to {
            let ahead = until.min(from + FRAMES_PER_SAMPLE * frame.header.width);
            demo.follow_daily_cycle(Duration::from_secs(until - ahead));
            demo.step(Duration::from_secs(ahead - sampled_at));
            (sample, sampled_at) = (sample::take(demo.cluster(), &labels), ahead);
            let records = sample.by_kind.values_mut().flat_map(|records| records.values_mut());
            records.for_each(|record| record.scale(nodes as u64, simulated as u64));
        }
        frame.observe(&sample, from, to);
        if !save(history, &cluster, frame) {
            return;
        }
        from = to;
    }
}

/// Returns whether `frame` was saved. The sampler reports a store that fails.
fn save(history: &HistoryStore, cluster: &str, frame: Frame) -> bool {
    let _excludes_readers = history.0.unsaved.write();
    let saved = archive::save_frame(&history.0.store, cluster, frame);
    history.clear_chart_cache();
    saved.is_ok()
}
