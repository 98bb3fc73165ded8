//! The data of one cluster, with its indexes, and the changes that keep the two in step.
//!
//! Nothing here decides what starts or explains why not. [`cluster::Cluster`] holds all the rest.

pub(crate) mod affinity;
pub(crate) mod apps;
pub(crate) mod backlog;
pub(crate) mod blocked;
pub(crate) mod cluster;
pub(crate) mod error;
pub(crate) mod events;
pub(crate) mod finding;
pub(crate) mod ids;
pub(crate) mod inverted_index;
pub(crate) mod limits;
pub(crate) mod nodes;
pub(crate) mod partitions;
pub(crate) mod queues;
pub(crate) mod ratio;
pub(crate) mod resources;
pub(crate) mod selector_overlap;
pub(crate) mod text_index;
pub(crate) mod usage;

use imbl::ordmap::DiffItem;

/// The key of a difference between two maps, with its earlier and its later value.
fn diff_sides<'a, K, V>(item: DiffItem<'a, 'a, K, V>) -> (&'a K, Option<&'a V>, Option<&'a V>) {
    match item {
        DiffItem::Add(key, new) => (key, None, Some(new)),
        DiffItem::Update { old: (key, old), new: (_, new) } => (key, Some(old), Some(new)),
        DiffItem::Remove(key, old) => (key, Some(old), None),
    }
}
