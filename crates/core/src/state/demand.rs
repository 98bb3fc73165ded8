//! What waiting tasks need of a node, and the partitions that have such a node.
//!
//! Invariant: each waiting task that waits for a node is counted in one [`DemandClass`], whose
//! `suited` is right for the nodes as they are. Only reports read this; the scheduler does not.

use std::hash::{Hash, Hasher};

use imbl::{OrdMap, OrdSet};

use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DemandId(u32);

/// What a task needs of a node. Of its shape, only the demand and the constraints count.
#[derive(Clone, Debug)]
pub(crate) struct NodeNeed {
    pub shape: Arc<TaskShape>,
    /// The partitions that it may use, best first.
    pub open: Arc<[PartitionId]>,
}

impl NodeNeed {
    fn key(&self) -> (&Amounts, &Constraints, &[PartitionId]) {
        (&self.shape.demand, &self.shape.constraints, &self.open)
    }
}

impl PartialEq for NodeNeed {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for NodeNeed {}

impl Hash for NodeNeed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// The partitions on which some node could take a task if it were empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct SuitedPartitions {
    pub partitions: Arc<[PartitionId]>,
    /// One such node in each. A partition stays suited for as long as that node does not change.
    pub examples: Arc<[NodeId]>,
}

/// The waiting tasks that have one need.
#[derive(Clone, Debug)]
pub(crate) struct DemandClass {
    pub need: NodeNeed,
    pub suited: SuitedPartitions,
    pub tasks: u64,
}

/// Copying one is O(1).
#[derive(Clone, Debug, Default)]
pub(crate) struct DemandClasses {
    ids: imbl::HashMap<NodeNeed, DemandId>,
    classes: OrdMap<DemandId, DemandClass>,
    vacant: OrdSet<DemandId>,
}

impl DemandClasses {
    pub fn id(&self, need: &NodeNeed) -> Option<DemandId> {
        self.ids.get(need).copied()
    }

    /// Makes a class with no tasks. The caller then counts some.
    pub fn create(&mut self, need: NodeNeed, suited: SuitedPartitions) -> DemandId {
        let id = self.vacant.remove_min().unwrap_or(DemandId(self.classes.len() as u32));
        self.ids.insert(need.clone(), id);
        self.classes.insert(id, DemandClass { need, suited, tasks: 0 });
        id
    }

    /// Adds or removes tasks, and returns the partitions on which their demand counts.
    pub fn count(&mut self, sign: Sign, id: DemandId, tasks: u32) -> Option<Arc<[PartitionId]>> {
        let class = self.classes.get_mut(&id)?;
        sign.apply(&mut class.tasks, tasks.into());
        if class.tasks > 0 {
            return Some(class.suited.partitions.clone());
        }
        let class = self.classes.remove(&id)?;
        self.ids.remove(&class.need);
        self.vacant.insert(id);
        Some(class.suited.partitions)
    }

    /// Whether the demand of a class counts on `partition`.
    pub fn suits(&self, id: DemandId, partition: PartitionId) -> bool {
        self.classes.get(&id).is_some_and(|class| class.suited.partitions.contains(&partition))
    }

    pub fn set_suited(&mut self, id: DemandId, suited: SuitedPartitions) {
        if let Some(class) = self.classes.get_mut(&id) {
            class.suited = suited;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (DemandId, &DemandClass)> {
        self.classes.iter().map(|(&id, class)| (id, class))
    }
}
