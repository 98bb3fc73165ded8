//! One small value for each node, packed so that a pass over all nodes stays in the cache.
//!
//! Invariant: a node that was never set has the default value, and takes no room.

use std::sync::Arc;

use crate::state::NodeId;

const PAGE: usize = 128;

/// Copying one is O(1); a change after a copy duplicates only the page that it touches.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeColumn<T>(Arc<Vec<Option<Arc<[T; PAGE]>>>>);

impl<T: Copy + Default + PartialEq> NodeColumn<T> {
    pub fn get(&self, node: NodeId) -> T {
        let page = self.0.get(node.index() / PAGE).and_then(Option::as_deref);
        page.map_or_else(T::default, |page| page[node.index() % PAGE])
    }

    pub fn set(&mut self, node: NodeId, value: T) {
        if self.get(node) == value {
            return;
        }
        let (pages, number) = (Arc::make_mut(&mut self.0), node.index() / PAGE);
        if pages.len() <= number {
            pages.resize(number + 1, None);
        }
        let page = pages[number].get_or_insert_with(|| Arc::new([T::default(); PAGE]));
        Arc::make_mut(page)[node.index() % PAGE] = value;
    }
}
