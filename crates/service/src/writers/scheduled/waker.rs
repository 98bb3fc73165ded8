//! Wakes a writer from another thread, as when a Kubernetes watch has new events.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, OnceLock, Weak};

use super::handle::WriterMessage;

/// Asks a writer to run a round. Requests made before that round starts count as one.
#[derive(Clone, Debug, Default)]
pub struct Waker {
    is_pending: Arc<AtomicBool>,
    writer: Arc<OnceLock<Weak<SyncSender<WriterMessage>>>>,
}

impl Waker {
    /// Does nothing before the writer has started, since a writer starts with a round.
    pub fn wake(&self) {
        if let Some(writer) = self.writer.get().and_then(Weak::upgrade)
            && !self.is_pending.swap(true, Ordering::SeqCst)
        {
            // If the writer's queue is full, it is about to run a round anyway.
            writer.try_send(WriterMessage::Wake).ok();
        }
    }

    pub(super) fn connect(&self, writer: &Arc<SyncSender<WriterMessage>>) {
        self.writer.set(Arc::downgrade(writer)).ok();
    }

    pub(super) fn reset(&self) {
        self.is_pending.store(false, Ordering::SeqCst);
    }
}
