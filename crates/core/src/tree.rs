//! The queue tree: its shape and its settings, with no usage in it.
//!
//! Invariant: the root has id 0, a parent's id is below its children's, and a queue's access
//! lies within its parent's.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use allot_model::spec::QueueSpec;
use allot_model::{PartitionName, QueuePath, Quota, Setting};

use crate::finding::{Finding, Subject};
use crate::ids::{PartitionId, QueueId, Scope};
use crate::partitions::Partitions;

#[derive(Clone, Debug)]
pub(crate) struct Queue {
    pub spec: QueueSpec,
    pub parent: Option<QueueId>,
    pub children: Vec<QueueId>,
    /// The partitions open to it, `default` among them; `None` is all.
    pub access: Option<BTreeSet<PartitionId>>,
    /// Its own choice, else as much of its parent's as is open to it.
    pub default_partitions: Vec<PartitionId>,
    pub partition_quotas: BTreeMap<PartitionId, Quota>,
}

impl Queue {
    pub fn may_use(&self, partition: PartitionId) -> bool {
        self.access.as_ref().is_none_or(|open| open.contains(&partition))
    }

    pub fn quota(&self, scope: Scope) -> Option<&Quota> {
        match scope {
            Scope::Cluster => Some(&self.spec.quota),
            Scope::Partition(partition) => self.partition_quotas.get(&partition),
        }
    }

    pub fn subject(&self) -> Subject {
        Subject::Queue(self.spec.path.clone())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Tree {
    queues: Vec<Queue>,
    ids: HashMap<QueuePath, QueueId>,
}

impl Tree {
    pub fn new(
        mut specs: Vec<QueueSpec>,
        partitions: &mut Partitions,
        faults: &mut Vec<Finding>,
    ) -> Self {
        let listed = specs.iter().position(|spec| spec.path == QueuePath::root());
        let root =
            listed.map_or_else(|| QueueSpec::new(QueuePath::root()), |index| specs.remove(index));
        let mut tree = Self { queues: Vec::new(), ids: HashMap::new() };
        for spec in std::iter::once(root).chain(specs) {
            let subject = Subject::Queue(spec.path.clone());
            tree.add(spec, partitions, &mut |fault| faults.push(subject.clone().finding(fault)));
        }
        tree
    }

    fn add(
        &mut self,
        spec: QueueSpec,
        partitions: &mut Partitions,
        fault: &mut impl FnMut(String),
    ) {
        if self.id(&spec.path).is_some() {
            return fault("is defined twice".into());
        }
        let parent = match spec.path.parent().map(|path| self.id(&path).ok_or(path)).transpose() {
            Ok(parent) => parent,
            Err(path) => return fault(format!("comes before its parent `{path}`")),
        };
        let queue = self.resolve(spec, parent, partitions, fault);
        let id = QueueId::at(self.queues.len());
        if let Some(parent) = parent {
            self.queues[parent.index()].children.push(id);
        }
        self.ids.insert(queue.spec.path.clone(), id);
        self.queues.push(queue);
    }

    /// Turns the partition names in `spec` into ids, and fills in what it inherits.
    fn resolve(
        &self,
        spec: QueueSpec,
        parent: Option<QueueId>,
        partitions: &mut Partitions,
        fault: &mut impl FnMut(String),
    ) -> Queue {
        let above = parent.map(|parent| self.get(parent));
        let mut open_to =
            |name: &PartitionName, access: &Option<BTreeSet<PartitionId>>, refusal: &str| {
                let id = partitions.declare(name).map_err(&mut *fault).ok()?;
                if access.as_ref().is_some_and(|open| !open.contains(&id)) {
                    fault(refusal.replace("{}", name.as_str()));
                    return None;
                }
                Some(id)
            };

        let inherited = above.and_then(|above| above.access.clone());
        let access = spec.access.as_ref().map_or_else(
            || inherited.clone(),
            |names| {
                let refusal = "is given access to `{}`, which its parent may not use";
                let open = names.iter().filter_map(|name| open_to(name, &inherited, refusal));
                Some(open.chain([PartitionId::DEFAULT]).collect())
            },
        );
        let refusal = "has a quota on `{}` but no access to it; add it to `access`";
        let quotas = spec
            .partitions
            .iter()
            .filter_map(|(name, quota)| Some((open_to(name, &access, refusal)?, quota.clone())));
        let partition_quotas: BTreeMap<_, _> = quotas.collect();
        let refusal = "has `{}` as its default partition but no access to it; add it to `access`";
        let default_partitions = spec
            .default_partitions
            .iter()
            .filter_map(|name| open_to(name, &access, refusal))
            .collect();

        let mut queue = Queue {
            spec,
            parent,
            children: Vec::new(),
            access,
            default_partitions,
            partition_quotas,
        };
        match above {
            Some(above) if queue.spec.default_partitions.is_empty() => {
                queue.default_partitions = above
                    .default_partitions
                    .iter()
                    .copied()
                    .filter(|&p| queue.may_use(p))
                    .collect();
            }
            None if queue
                .partition_quotas
                .values()
                .chain([&queue.spec.quota])
                .any(|q| q.guaranteed != Setting::Unset) =>
            {
                fault("cannot be given a guarantee: it has all the ready capacity".into());
            }
            _ => {}
        }
        queue
    }

    pub fn get(&self, id: QueueId) -> &Queue {
        &self.queues[id.index()]
    }

    pub fn path(&self, id: QueueId) -> &QueuePath {
        &self.get(id).spec.path
    }

    pub fn id(&self, path: &QueuePath) -> Option<QueueId> {
        self.ids.get(path).copied()
    }

    /// Every queue, parents before children.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (QueueId, &Queue)> {
        self.queues.iter().enumerate().map(|(index, queue)| (QueueId::at(index), queue))
    }

    /// `id`, then its ancestors up to the root.
    pub fn lineage(&self, id: QueueId) -> impl Iterator<Item = QueueId> + Clone {
        std::iter::successors(Some(id), |&id| self.get(id).parent)
    }

    /// `top` and the queues below it, each followed by its own subtree. It enters only those for
    /// which `enter` holds.
    pub fn walk(
        &self,
        top: QueueId,
        enter: impl Fn(QueueId) -> bool,
    ) -> impl Iterator<Item = QueueId> {
        let mut stack = vec![top];
        std::iter::from_fn(move || {
            let id = stack.pop()?;
            if enter(id) {
                stack.extend(self.get(id).children.iter().rev());
            }
            Some(id)
        })
    }
}
