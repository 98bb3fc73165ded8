//! Follows one live source for as long as the server runs.
//!
//! Invariant: whatever the source does, be it an error or a panic, the hub has either its latest
//! reading, or its last good one with the cause of the failure since.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use allot_core::Tick;
use allot_model::format::printable;
use allot_model::report::Source;
use allot_sources::live::{Attachment, Reading, SourceError};

use crate::time::now;
use crate::{Hub, Snapshot};

/// A source backs off by itself after an error, but a panic skips that.
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(2);

/// A live source: what to call it, and the way to read it.
pub struct Attached {
    source: Source,
    attachment: Box<dyn Attachment>,
}

impl Attached {
    /// `description` says what is read, and holds no credential.
    pub fn new(name: &str, description: &str, attachment: Box<dyn Attachment>) -> Self {
        let (name, description) = (name.into(), description.into());
        Self { source: Source { name, description, live: true, ..Source::default() }, attachment }
    }

    /// The source, as it is shown before its first reading.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Waits for its next reading. The main cluster is first, and the others are `NAME.PART`.
    pub fn read(&mut self) -> Result<Vec<Snapshot>, SourceError> {
        let mut readings = self.attachment.next()?;
        if readings.is_empty() {
            return Err(SourceError::new("the source lists no cluster yet"));
        }
        readings.sort_by_key(|reading| reading.part.is_some());
        let read_at = Some(now());
        let snapshot = |Reading { part, state, version, notes }| {
            let source = Source { version, notes, read_at, ..self.source.clone() };
            let snapshot = Snapshot::new(state, source);
            part.into_iter().fold(snapshot, |snapshot, part: String| snapshot.into_part(&part))
        };
        Ok(readings.into_iter().map(snapshot).collect())
    }

    /// Publishes each reading or failure while `wanted` holds.
    pub(crate) fn poll(mut self, snapshots: &Hub, wanted: impl Fn() -> bool) {
        let (name, mut last_cause) = (self.source.name.clone(), None);
        while wanted() {
            // No other thread sees the attachment, so a state left half-changed harms only its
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

/// Gives a reading the log of the one before it, and the events between the two. A cluster's first
/// reading has nothing to be compared with, and logs nothing.
fn log_changes(Snapshot { cluster, source, .. }: &mut Snapshot, snapshots: &Hub) {
    let Ok(previous) = snapshots.find(Some(&source.name)) else { return };
    let noticed = Tick(source.read_at.unwrap_or_default().saturating_mul(1000));
    let news = cluster.news_since(&previous.cluster, noticed);
    cluster.continue_log(&previous.cluster, noticed, news);
}
