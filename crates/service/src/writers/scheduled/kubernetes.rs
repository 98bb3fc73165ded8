//! A cluster whose pods Allot places and Kubernetes runs.
//!
//! Invariant: Kubernetes has the nodes and the work, so the store has only the versions. A change
//! is made there first, and is never taken back for the store's sake.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, OnceLock, Weak};

use allot_core::{Cluster, Round, Tick};
use allot_model::report::Source;
use allot_model::spec::Config;
use allot_shim::{Shim, Status};

use super::handle::WriterMessage;
use super::state::WriterState;
use super::{Engine, WriteError};
use crate::admin::{Revision, in_tree_order};

impl Engine for Shim {
    fn cluster(&self) -> &Cluster {
        self.planned()
    }

    fn cluster_mut(&mut self) -> &mut Cluster {
        self.planned_mut()
    }

    fn step(&mut self, now: Tick) -> Round {
        Shim::step(self, now)
    }

    fn next_wake(&self) -> Option<Tick> {
        Some(Shim::next_wake(self))
    }

    fn shim(&mut self) -> Option<&mut Shim> {
        Some(self)
    }
}

/// Asks a writer for a turn, from any thread. Rings that it has yet to answer count as one.
#[derive(Clone, Debug, Default)]
pub struct Bell(Arc<(AtomicBool, OnceLock<Weak<SyncSender<WriterMessage>>>)>);

impl Bell {
    /// Before the writer has started this does nothing, since that starts with a turn.
    pub fn ring(&self) {
        let (has_rung, writer) = &*self.0;
        if let Some(writer) = writer.get().and_then(Weak::upgrade)
            && !has_rung.swap(true, Ordering::SeqCst)
        {
            // If the writer has too much to take this, it is about to have a turn anyway.
            writer.try_send(WriterMessage::Wake).ok();
        }
    }

    pub(super) fn connect(&self, writer: &Arc<SyncSender<WriterMessage>>) {
        self.0.1.set(Arc::downgrade(writer)).ok();
    }

    pub(super) fn answer(&self) {
        self.0.0.store(false, Ordering::SeqCst);
    }
}

impl WriterState {
    /// Makes an admin's revision in Kubernetes, if that runs the cluster, and gives what was made.
    pub fn enact(&mut self, mut revision: Revision) -> Result<Revision, WriteError> {
        let Some(shim) = self.engine.shim() else { return Ok(revision) };
        if let Some(cause) = &self.pending.failure {
            return Err(WriteError::Unsaved(cause.clone()));
        }
        let made = shim.enact(revision.config.as_deref(), &revision.nodes);
        revision.nodes = made.map_err(|error| WriteError::Conflict(error.to_string()))?;
        revision.is_change = revision.config.is_some() || !revision.nodes.is_empty();
        (revision.cluster, self.shim_config) = (shim.planned().clone(), shim.config().clone());
        Ok(revision)
    }

    /// Makes a version of a configuration that the shim has found in its ConfigMap.
    pub(super) fn follow_config_map(&mut self) {
        let Some(shim) = self.engine.shim() else { return };
        if Arc::ptr_eq(shim.config(), &self.shim_config) {
            return;
        }
        self.shim_config = shim.config().clone();
        let queues = in_tree_order(self.shim_config.queues.clone());
        let config = Arc::new(Config { queues, ..Config::clone(&self.shim_config) });
        if let Some(name) = shim.config_map().filter(|_| config != self.current.config) {
            let change = format!("Took the configuration from ConfigMap {name}");
            let revision = Revision::of_config(shim.planned().clone(), config, change);
            self.commit(revision, String::new(), String::new());
        }
    }
}

/// `source` with all that the shim has to say of it.
pub(super) fn described(source: Source, status: Status) -> Source {
    let Status { read_at, trouble, version, notes } = status;
    let read_at = read_at.map(|at| at.0 / 1000);
    Source { read_at, version, notes, stale: trouble.or(source.stale), ..source }
}
