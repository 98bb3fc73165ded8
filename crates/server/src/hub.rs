//! Where the writer publishes snapshots and readers take them. Neither ever waits for the other.

use std::sync::Arc;

use allot_core::Cluster;
use allot_model::report::Source;
use arc_swap::ArcSwapOption;

/// One whole, unchanging state of a cluster.
#[derive(Debug)]
pub struct Snapshot {
    /// The state.
    pub cluster: Cluster,
    /// Where it comes from.
    pub source: Source,
}

/// The latest snapshot. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Hub(Arc<ArcSwapOption<Snapshot>>);

impl Hub {
    /// The latest snapshot; `None` until the first is published.
    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        self.0.load_full()
    }

    /// Replaces the latest snapshot. Readers keep the one that they hold.
    pub fn publish(&self, snapshot: Snapshot) {
        self.0.store(Some(Arc::new(snapshot)));
    }
}
