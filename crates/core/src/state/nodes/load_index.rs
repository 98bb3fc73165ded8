//! The nodes by how full they are, so that the emptiest or the fullest is found without a scan.
//!
//! Invariant: each node is in exactly one level. Level 0 is the nodes with nothing on them.

use super::column::NodeColumn;
use crate::prelude::*;

#[derive(Clone, Debug, Default)]
pub(crate) struct LoadIndex {
    levels: Arc<[Arc<RoaringBitmap>; Self::LEVELS]>,
    level_of: NodeColumn<Option<u8>>,
}

impl LoadIndex {
    /// Nodes whose loads are within about 3% of each other count as equally full.
    pub const LEVELS: usize = 32;

    pub fn at(&self, level: usize) -> &RoaringBitmap {
        &self.levels[level]
    }

    pub fn level(&self, node: NodeId) -> usize {
        self.level_of.get(node).map_or(0, usize::from)
    }

    /// `load` is the node's greatest share in use, or `None` once it has gone.
    pub(super) fn set(&mut self, node: NodeId, load: Option<f64>) {
        let top = (Self::LEVELS - 1) as f64;
        let old = self.level_of.get(node);
        let new = load.map(|load| (load * top).ceil().min(top) as u8);
        if old == new {
            return;
        }
        let levels = Arc::make_mut(&mut self.levels);
        if let Some(old) = old {
            Arc::make_mut(&mut levels[usize::from(old)]).remove(node.0);
        }
        if let Some(new) = new {
            Arc::make_mut(&mut levels[usize::from(new)]).insert(node.0);
        }
        self.level_of.set(node, new);
    }
}
