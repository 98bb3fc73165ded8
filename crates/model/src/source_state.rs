//! What a source attaches to a cluster that is neither configuration, nodes nor work.

use std::any::Any;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct SourceState {
    /// The moment that the cluster shows, in seconds since 1970. Ages are counted up to it.
    pub time: Option<u64>,
    /// The source's own objects, which it needs again to read new work: a manifest names volume
    /// claims and priority classes, say. Only the source knows their type.
    pub objects: Option<Arc<dyn Any + Send + Sync>>,
}

/// `objects` cannot be compared, and no report is made from them.
impl PartialEq for SourceState {
    fn eq(&self, other: &Self) -> bool {
        self.time == other.time
    }
}
