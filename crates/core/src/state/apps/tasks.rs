//! The running tasks of one application, by number.
//!
//! Invariant: the first few tasks are kept beside the map, and their numbers are below all that are
//! in it. Most applications have few tasks, and even the smallest map has room for 16.

use allot_model::spec::RunningTask;
use imbl::OrdMap;
use smallvec::SmallVec;

use crate::prelude::*;
use crate::state::diff_sides;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Task {
    pub group: GroupId,
    /// `None` if its source names a node that it does not list.
    pub node: Option<NodeId>,
    pub started: ClusterTime,
    pub borrowed: bool,
    pub names: TaskNames,
}

impl Task {
    /// The name that its source gave it, such as a pod's.
    pub fn name(&self) -> Option<&str> {
        match &self.names {
            TaskNames::Own(name) => Some(name),
            TaskNames::Other(names) => names.as_ref()?.own.as_deref(),
        }
    }

    /// The name of its node, if the cluster does not list that node.
    pub fn unlisted_node(&self) -> Option<&str> {
        match &self.names {
            TaskNames::Own(_) => None,
            TaskNames::Other(names) => Some(&names.as_ref()?.node),
        }
    }
}

/// The names that only a task read from a source can have. It takes two words, and the usual case,
/// a pod on a listed node, takes one allocation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TaskNames {
    Own(Arc<str>),
    /// `None` if there is no name to keep.
    Other(Option<Arc<UnlistedTask>>),
}

/// The names of a task whose node the cluster does not list.
#[derive(Debug, PartialEq)]
pub(crate) struct UnlistedTask {
    own: Option<String>,
    node: String,
}

impl TaskNames {
    pub const NONE: Self = Self::Other(None);

    pub fn new(own: Option<&str>, unlisted_node: Option<&str>) -> Self {
        match (own, unlisted_node) {
            (None, None) => Self::NONE,
            (Some(own), None) => Self::Own(own.into()),
            (own, Some(node)) => {
                let names = UnlistedTask { own: own.map(Into::into), node: node.into() };
                Self::Other(Some(Arc::new(names)))
            }
        }
    }

    /// `listed` is the task's node, if the cluster lists it.
    pub fn of(task: RunningTask, listed: Option<NodeId>) -> Self {
        match listed {
            Some(_) => task.name.map_or(Self::NONE, Self::Own),
            None => Self::new(task.name.as_deref(), Some(&task.node)),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tasks {
    /// In order of their numbers.
    first: SmallVec<[(u32, Task); 1]>,
    rest: OrdMap<u32, Task>,
}

impl Tasks {
    const MAX_FIRST: usize = 12;
    /// Doubling would leave more room unused.
    const GROWTH: usize = 3;

    pub fn len(&self) -> usize {
        self.first.len() + self.rest.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn place(&self, number: u32) -> Result<usize, usize> {
        self.first.binary_search_by_key(&number, |&(number, _)| number)
    }

    pub fn get(&self, number: u32) -> Option<&Task> {
        match self.place(number) {
            Ok(index) => Some(&self.first[index].1),
            Err(_) => self.rest.get(&number),
        }
    }

    pub fn get_mut(&mut self, number: u32) -> Option<&mut Task> {
        match self.place(number) {
            Ok(index) => Some(&mut self.first[index].1),
            Err(_) => self.rest.get_mut(&number),
        }
    }

    pub fn insert(&mut self, number: u32, task: Task) {
        let is_below_rest = || self.rest.get_min().is_none_or(|(least, _)| number < *least);
        match self.place(number) {
            Ok(index) => self.first[index].1 = task,
            Err(index) if index < Self::MAX_FIRST && is_below_rest() => {
                if self.first.len() == Self::MAX_FIRST {
                    self.rest.extend(self.first.pop());
                } else if self.first.len() == self.first.capacity() {
                    self.first.reserve_exact(Self::GROWTH);
                }
                self.first.insert(index, (number, task));
            }
            Err(_) => drop(self.rest.insert(number, task)),
        }
    }

    pub fn remove(&mut self, number: u32) {
        match self.place(number) {
            Ok(index) => drop(self.first.remove(index)),
            Err(_) => drop(self.rest.remove(&number)),
        }
        // An application that has ended is kept for long, and needs no room for tasks.
        if self.first.is_empty() {
            self.first.shrink_to_fit();
        }
    }

    /// The tasks numbered `least` or more, in order.
    pub fn since(&self, least: u32) -> impl Iterator<Item = (u32, &Task)> {
        let first = self.first.iter().filter(move |(first, _)| *first >= least);
        let rest = self.rest.range(least..).map(|(&number, task)| (number, task));
        first.map(|(number, task)| (*number, task)).chain(rest)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Task)> {
        self.since(0)
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.iter().map(|(number, _)| number)
    }

    pub fn values(&self) -> impl Iterator<Item = &Task> {
        self.iter().map(|(_, task)| task)
    }

    /// The numbers whose tasks are not the same in `other`. What the two share is skipped.
    pub fn differences(&self, other: &Self) -> BTreeSet<u32> {
        let firsts = self.first.iter().chain(&other.first).map(|(number, _)| *number);
        let rest = self.rest.diff(&other.rest).map(|item| *diff_sides(item).0);
        firsts.chain(rest).filter(|&number| self.get(number) != other.get(number)).collect()
    }
}

impl FromIterator<(u32, Task)> for Tasks {
    fn from_iter<I: IntoIterator<Item = (u32, Task)>>(all: I) -> Self {
        let mut tasks = Self::default();
        all.into_iter().for_each(|(number, task)| tasks.insert(number, task));
        tasks
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn they_behave_as_a_map(steps in prop::collection::vec((0..30_u32, prop::option::weighted(0.7, 0..2_u64)), 0..80)) {
            let (mut tasks, mut map) = (Tasks::default(), BTreeMap::new());
            for (number, started) in steps {
                let before = tasks.clone();
                let task = started.map(|at| Task { group: GroupId(0), node: None, started: ClusterTime(at), borrowed: false, names: TaskNames::NONE });
                let old = match task.clone() {
                    Some(task) => {
                        tasks.insert(number, task.clone());
                        map.insert(number, task)
                    }
                    None => {
                        tasks.remove(number);
                        map.remove(&number)
                    }
                };
                prop_assert_eq!((tasks.len(), tasks.get(number)), (map.len(), task.as_ref()));
                prop_assert!(tasks.iter().eq(map.iter().map(|(&number, task)| (number, task))));
                prop_assert!(tasks.since(3).map(|entry| entry.0).eq(map.range(3..).map(|entry| *entry.0)));
                prop_assert!(tasks.differences(&before).into_iter().eq((old != task).then_some(number)));
            }
        }
    }
}
