//! The queue tree: its shape and its settings, with no usage in it.
//!
//! Invariant: the root has id 0, a parent's id is below its children's, and a queue's access
//! lies within its parent's.

use allot_model::external_rules::ExternalRules;
use allot_model::owner::SchedulerProfile;
use allot_model::policy::{Ordering, PlacementRule, UserLimitPolicy};
use allot_model::spec::QuotaAccounting;
use allot_model::{Max, PerResource, Quota};

use crate::prelude::*;

/// Is called with each fault in a queue's settings.
pub(crate) type ErrorSink<'a> = &'a mut dyn FnMut(QueueError);

#[derive(Clone, Debug)]
pub(crate) struct Queue {
    pub spec: QueueSpec,
    pub parent: Option<QueueId>,
    pub children: Vec<QueueId>,
    /// The partitions open to it, `default` among them; `None` is all.
    pub access: Option<BTreeSet<PartitionId>>,
    /// Its own choice, else as much of its parent's as is open to it.
    pub default_partitions: Vec<PartitionId>,
    /// Its cluster-wide quota, with a max of 0 while it is closed.
    quota: Quota,
    pub partition_quotas: BTreeMap<PartitionId, Quota>,
    pub partition_sharing: BTreeMap<PartitionId, UserLimitPolicy>,
    /// False if it or any queue above it says so.
    pub preemptible: bool,
    /// Its own, else its parent's.
    pub ordering: Ordering,
    /// Its default constraints, with each empty part inherited from its parent.
    pub defaults: Constraints,
    /// Whether it has any limit on users or drivers, for which the usage table then keeps accounts.
    pub limits_users: bool,
    /// Whether it has a minimum user percent below 100 at any scope.
    pub has_min_user_percent: bool,
}

impl Queue {
    /// Whether work goes in it, and not in queues below it.
    pub fn is_leaf(&self) -> bool {
        self.children.is_empty()
            && self.spec.policy.template.is_none()
            && !self.spec.rules.is_parent
    }

    pub fn sharing(&self, scope: Scope) -> Option<&UserLimitPolicy> {
        match scope {
            Scope::Cluster => Some(&self.spec.policy.sharing),
            Scope::Partition(partition) => self.partition_sharing.get(&partition),
        }
    }

    pub fn may_use(&self, partition: PartitionId) -> bool {
        self.access.as_ref().is_none_or(|open| open.contains(&partition))
    }

    pub fn quota(&self, scope: Scope) -> Option<&Quota> {
        match scope {
            Scope::Cluster => Some(&self.quota),
            Scope::Partition(partition) => self.partition_quotas.get(&partition),
        }
    }

    /// Whether the two give the same limits and open the same partitions.
    pub fn binds_like(&self, other: &Self) -> bool {
        (self.quota == other.quota && self.partition_quotas == other.partition_quotas)
            && (self.access == other.access && self.default_partitions == other.default_partitions)
    }

    pub fn subject(&self) -> IssueSubject {
        IssueSubject::Queue(self.spec.path.clone())
    }

    /// The resources that its settings name.
    pub fn resources(&self) -> impl Iterator<Item = &ResourceName> {
        let reported = match &self.spec.accounting {
            QuotaAccounting::Placed => None,
            QuotaAccounting::Admitted { reported } => Some(reported.names()),
        };
        let limited = self.quotas().flat_map(|q| q.guaranteed.resources().chain(q.max.resources()));
        let per_user = sharings(&self.spec).flat_map(|sharing| sharing.user_max.names());
        limited.chain(reported.into_iter().flatten()).chain(per_user)
    }

    fn quotas(&self) -> impl Iterator<Item = &Quota> {
        self.spec.partitions.values().chain([&self.spec.quota])
    }

    /// Turns the partition names in `spec` into ids, and fills in what it inherits.
    fn new(
        spec: QueueSpec,
        parent: Option<(QueueId, &Queue)>,
        partitions: &mut Partitions,
        fault: ErrorSink,
    ) -> Self {
        let mut declare = |name| partitions.declare(name).map_err(|error| fault(error.into())).ok();
        let mut declare_all = |names: Vec<_>| -> Vec<(PartitionId, &PartitionName)> {
            names.into_iter().filter_map(|name| Some((declare(name)?, name))).collect()
        };
        let access = declare_all(spec.access.iter().flatten().collect());
        let limited = declare_all(spec.partitions.keys().collect());
        let shared_out = declare_all(spec.policy.sharing_on.keys().collect());
        let defaults = declare_all(spec.default_partitions.iter().collect());

        let (above, policy) = (parent.map(|(_, above)| above), &spec.policy);
        let mut queue = Self {
            spec: spec.clone(),
            parent: parent.map(|(id, _)| id),
            children: Vec::new(),
            access: above.and_then(|above| above.access.clone()),
            default_partitions: defaults.iter().map(|&(id, _)| id).collect(),
            quota: match spec.policy.closed {
                true => Quota { max: PerResource::All(Max::Amount(0)), ..spec.quota.clone() },
                false => spec.quota.clone(),
            },
            partition_quotas: by_id(&limited, &spec.partitions),
            partition_sharing: by_id(&shared_out, &spec.policy.sharing_on),
            preemptible: spec.preemptible && above.is_none_or(|above| above.preemptible),
            ordering: policy.ordering.or(above.map(|above| above.ordering)).unwrap_or_default(),
            defaults: above
                .into_iter()
                .fold(policy.defaults.clone(), |own, above| own.or(&above.defaults)),
            limits_users: sharings(&spec).any(|sharing| *sharing != UserLimitPolicy::default())
                || policy.max_applications_per_user.is_some()
                || !spec.rules.user_limits.is_empty(),
            has_min_user_percent: sharings(&spec)
                .filter_map(|sharing| sharing.minimum_user_percent)
                .any(|percent| percent < Factor::whole(100)),
        };

        for name in queue.inaccessible(&access) {
            fault(QueueError::AccessBeyondParent(name.clone()));
        }
        if spec.access.is_some() {
            queue.access =
                Some(access.iter().map(|&(id, _)| id).chain([PartitionId::DEFAULT]).collect());
        }

        for name in queue.inaccessible(&limited) {
            fault(QueueError::QuotaWithoutAccess(name.clone()));
        }
        for name in queue.inaccessible(&defaults) {
            fault(QueueError::DefaultWithoutAccess(name.clone()));
        }
        match above {
            Some(above) if spec.default_partitions.is_empty() => {
                let inherited = above.default_partitions.iter().copied();
                queue.default_partitions = inherited.filter(|&id| queue.may_use(id)).collect();
            }
            None if queue.quotas().any(|quota| quota.guaranteed != PerResource::Unset) => {
                fault(QueueError::RootGuarantee);
            }
            _ => {}
        }
        if let Some(template) = spec.policy.template.clone() {
            let mut fault = |cause| fault(QueueError::Template(Box::new(cause)));
            Self::new(*template, Some((QueueId::ROOT, &queue)), partitions, &mut fault);
        }
        queue
    }

    /// The names of those of `partitions` that it may not use.
    fn inaccessible<'a>(
        &self,
        partitions: &[(PartitionId, &'a PartitionName)],
    ) -> impl Iterator<Item = &'a PartitionName> {
        partitions.iter().filter(|&&(id, _)| !self.may_use(id)).map(|&(_, name)| name)
    }
}

fn sharings(spec: &QueueSpec) -> impl Iterator<Item = &UserLimitPolicy> {
    spec.policy.sharing_on.values().chain([&spec.policy.sharing])
}

fn by_id<T: Clone>(
    ids: &[(PartitionId, &PartitionName)],
    by_name: &BTreeMap<PartitionName, T>,
) -> BTreeMap<PartitionId, T> {
    ids.iter().filter_map(|&(id, name)| Some((id, by_name.get(name)?.clone()))).collect()
}

#[derive(Clone, Debug, Default)]
pub(crate) struct QueueTree {
    pub owner: SchedulerProfile,
    pub placement: Vec<PlacementRule>,
    queues: Vec<Arc<Queue>>,
    /// The ids of removed queues, which may be used again.
    vacant: BTreeSet<QueueId>,
    ids: HashMap<QueuePath, QueueId>,
}

impl QueueTree {
    pub fn new(
        Config { owner, queues: mut specs, placement, .. }: Config,
        partitions: &mut Partitions,
        faults: &mut Vec<SpecIssue>,
    ) -> Self {
        let listed = specs.iter().position(|spec| spec.path == QueuePath::root());
        let root =
            listed.map_or_else(|| QueueSpec::new(QueuePath::root()), |index| specs.remove(index));
        let mut tree = Self { owner, placement, ..Self::default() };
        for spec in std::iter::once(root).chain(specs) {
            let subject = IssueSubject::Queue(spec.path.clone());
            tree.add(spec, partitions, &mut |fault| faults.push(subject.clone().issue(fault)));
        }
        tree
    }

    fn add(&mut self, spec: QueueSpec, partitions: &mut Partitions, fault: ErrorSink) {
        if self.id(&spec.path).is_some() {
            return fault(QueueError::Duplicate);
        }
        let parent = match spec.path.parent().map(|path| self.id(&path).ok_or(path)).transpose() {
            Ok(parent) => parent,
            Err(path) => return fault(QueueError::MissingParent(path)),
        };
        let queue = Queue::new(spec, parent.map(|id| (id, self.get(id))), partitions, fault);
        // An id is used again only if that keeps it above its parent's.
        let reusable = self.vacant.last().copied().filter(|&id| Some(id) > parent);
        let id = reusable.unwrap_or(QueueId::at(self.queues.len()));
        if let Some(parent) = parent {
            self.children_mut(parent).push(id);
        }
        self.ids.insert(queue.spec.path.clone(), id);
        if self.vacant.remove(&id) {
            self.queues[id.index()] = Arc::new(queue);
        } else {
            self.queues.push(Arc::new(queue));
        }
    }

    /// Adds a leaf, or replaces the one at its path. An automatic one goes among its siblings in
    /// the order of their paths.
    pub fn put_leaf(
        &mut self,
        spec: QueueSpec,
        partitions: &mut Partitions,
        fault: ErrorSink,
    ) -> Option<QueueId> {
        if let Some(id) = self.id(&spec.path) {
            let Queue { parent, children, .. } = self.get(id);
            if !children.is_empty() {
                fault(QueueError::NotALeaf);
                return None;
            }
            let queue = Queue::new(spec, parent.map(|id| (id, self.get(id))), partitions, fault);
            self.queues[id.index()] = Arc::new(queue);
            return Some(id);
        }
        let (path, automatic) = (spec.path.clone(), spec.automatic);
        self.add(spec, partitions, fault);
        let id = self.id(&path)?;
        if automatic && let Some(parent) = self.get(id).parent {
            let follows = |&&other: &&QueueId| {
                let other = &self.get(other).spec;
                other.automatic && other.path >= path
            };
            let siblings = &self.get(parent).children;
            let place = siblings.len() - siblings.iter().rev().take_while(follows).count();
            self.children_mut(parent)[place..].rotate_right(1);
        }
        Some(id)
    }

    /// Gives a queue other limits. `spec` must differ in nothing that its children inherit.
    pub fn amend(
        &mut self,
        id: QueueId,
        spec: QueueSpec,
        partitions: &mut Partitions,
        fault: ErrorSink,
    ) {
        let old = self.get(id);
        let new = Queue::new(spec, old.parent.map(|id| (id, self.get(id))), partitions, fault);
        // The usage table's accounts of users are still there, and must be kept up.
        let limits_users = new.limits_users || old.limits_users;
        self.queues[id.index()] =
            Arc::new(Queue { children: old.children.clone(), limits_users, ..new });
    }

    /// False if the queue is the root or has children, and so stays.
    pub fn remove_leaf(&mut self, id: QueueId) -> bool {
        let queue = self.queues[id.index()].clone();
        let (Some(parent), []) = (queue.parent, &queue.children[..]) else { return false };
        self.children_mut(parent).retain(|&child| child != id);
        self.ids.remove(&queue.spec.path);
        self.vacant.insert(id)
    }

    fn children_mut(&mut self, id: QueueId) -> &mut Vec<QueueId> {
        &mut Arc::make_mut(&mut self.queues[id.index()]).children
    }

    pub fn get(&self, id: QueueId) -> &Queue {
        &self.queues[id.index()]
    }

    /// Those of the owner's rules that hold for the whole cluster.
    pub fn root_rules(&self) -> &ExternalRules {
        &self.get(QueueId::ROOT).spec.rules
    }

    pub fn path(&self, id: QueueId) -> &QueuePath {
        &self.get(id).spec.path
    }

    pub fn id(&self, path: &QueuePath) -> Option<QueueId> {
        self.ids.get(path).copied()
    }

    /// The queue at `path`, or else its nearest ancestor that exists.
    pub fn nearest(&self, path: &QueuePath) -> QueueId {
        path.lineage().find_map(|path| self.id(&path)).unwrap_or(QueueId::ROOT)
    }

    /// Every queue, parents before children.
    pub fn iter(&self) -> impl Iterator<Item = (QueueId, &Queue)> {
        let all =
            self.queues.iter().enumerate().map(|(index, queue)| (QueueId::at(index), &**queue));
        all.filter(|(id, _)| !self.vacant.contains(id))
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
