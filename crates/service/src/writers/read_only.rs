//! The writer of a cluster that Allot only reads: it polls one live source until the server stops.
//!
//! After an error or a panic, the last good reading stays published, marked stale with the cause.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use allot_core::ClusterTime;
use allot_formats::source::{ClusterReading, LiveSource, SourceError};
use allot_model::format::printable;
use allot_model::report::SourceStatus;

use crate::time::now;
use crate::{Snapshot, Snapshots};

/// A source backs off by itself after an error, but a panic skips that.
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(2);

pub struct AttachedSource {
    source: SourceStatus,
    reader: Box<dyn LiveSource>,
}

impl AttachedSource {
    /// `description` is shown to users, so it must hold no credential.
    pub fn new(name: &str, description: &str, reader: Box<dyn LiveSource>) -> Self {
        let (name, description) = (name.into(), description.into());
        let source = SourceStatus { name, description, live: true, ..SourceStatus::default() };
        Self { source, reader }
    }

    /// The source, as it is shown before its first reading.
    pub fn source(&self) -> &SourceStatus {
        &self.source
    }

    /// Blocks until the next reading. The main cluster is first, and the others are `NAME.PART`.
    pub fn read(&mut self) -> Result<Vec<Snapshot>, SourceError> {
        let mut readings = self.reader.next()?;
        if readings.is_empty() {
            return Err(SourceError::new("the source lists no cluster yet"));
        }
        readings.sort_by_key(|reading| reading.subcluster.is_some());
        let read_at = Some(now());
        let snapshot = |ClusterReading { subcluster, state, version, notes }| {
            let source = SourceStatus { version, notes, read_at, ..self.source.clone() };
            let snapshot = Snapshot::new(state, source);
            subcluster
                .into_iter()
                .fold(snapshot, |snapshot, name: String| snapshot.into_part(&name))
        };
        Ok(readings.into_iter().map(snapshot).collect())
    }

    /// Publishes each reading or failure, for as long as `wanted` returns true.
    pub(crate) fn poll(mut self, snapshots: &Snapshots, wanted: impl Fn() -> bool) {
        let (name, mut last_cause) = (self.source.name.clone(), None);
        while wanted() {
            // No other thread sees the reader, so a state left half-changed harms only its
            // own later readings, which then fail and say so.
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                let mut clusters = self.read()?;
                clusters.iter_mut().for_each(|snapshot| log_changes(snapshot, snapshots));
                Ok(clusters)
            }));
            let panicked = outcome.is_err();
            let fault = "reading it hit a fault in Allot; the server's log says where";
            match outcome.unwrap_or_else(|_| Err(SourceError::new(fault))) {
                Ok(clusters) => {
                    snapshots.publish_all(&name, clusters);
                    if last_cause.take().is_some() {
                        tracing::warn!("cluster {name} is being read again");
                    }
                }
                Err(error) if last_cause.as_ref() == Some(&error) => {}
                Err(error) => {
                    let cause = printable(&error.message);
                    tracing::warn!("cannot read cluster {name}: {cause}");
                    snapshots.mark_stale(&name, &cause);
                    last_cause = Some(error);
                }
            }
            if panicked {
                thread::sleep(PAUSE_AFTER_PANIC);
            }
        }
    }
}

/// Carries the previous snapshot's event log into a new one, and adds events for what differs
/// between them. A cluster's first reading logs nothing.
fn log_changes(Snapshot { cluster, source, .. }: &mut Snapshot, snapshots: &Snapshots) {
    let Ok(previous) = snapshots.find(Some(&source.name)) else { return };
    let noticed = ClusterTime(source.read_at.unwrap_or_default().saturating_mul(1000));
    let events = cluster.events_since(&previous.cluster, noticed);
    cluster.continue_log(&previous.cluster, noticed, events);
}
