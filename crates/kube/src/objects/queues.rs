//! An index of the configured queues, for finding the leaf that a pod's label or namespace names.

use std::collections::{HashMap, HashSet};

use allot_model::QueuePath;
use allot_model::spec::QueueSpec;
use indexmap::IndexSet;

pub struct QueueIndex {
    /// The root, and every queue that has children or a template for them.
    pub parents: HashSet<QueuePath>,
    /// In the order of the configuration.
    pub leaves: IndexSet<QueuePath>,
    /// Each leaf by the last part of its path; `None` where several leaves share that.
    by_name: HashMap<String, Option<QueuePath>>,
}

impl QueueIndex {
    pub fn new(queues: &[QueueSpec]) -> Self {
        let paths = || queues.iter().map(|queue| queue.path.clone());
        let with_template = queues.iter().filter(|queue| queue.policy.template.is_some());
        let parents = paths().filter_map(|path| path.parent()).chain([QueuePath::root()]);
        let parents: HashSet<_> =
            parents.chain(with_template.map(|queue| queue.path.clone())).collect();
        let leaves: IndexSet<_> = paths().filter(|path| !parents.contains(path)).collect();
        let mut by_name = HashMap::new();
        for leaf in &leaves {
            let entry = by_name.entry(leaf.name().to_owned());
            entry.and_modify(|only| *only = None).or_insert(Some(leaf.clone()));
        }
        Self { parents, leaves, by_name }
    }

    /// The leaf whose path ends in `name`, if there is exactly one.
    pub fn leaf_named(&self, name: &str) -> Option<&QueuePath> {
        self.by_name.get(name)?.as_ref()
    }
}
