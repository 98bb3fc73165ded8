//! What each queue holds and wants, across the cluster and on each partition.
//!
//! Invariant: a queue's usage includes that of every queue below it. Limits are kept elsewhere.

use imbl::OrdMap;

use crate::prelude::*;

#[derive(Clone, Debug, Default)]
pub(crate) struct Usage {
    /// Usage on ready nodes.
    pub used: Amounts,
    /// Usage on nodes that are cordoned, down or unlisted.
    pub not_ready: Amounts,
    /// A part of `used`.
    pub borrowed: Amounts,
    pub reserved: Amounts,
    /// What drivers use or have reserved, on nodes in any state.
    pub drivers: Amounts,
    /// On a partition, see [`PendingPartitions`].
    pub pending: Amounts,
    pub tasks: u64,
    pub pending_tasks: u64,
}

/// Where a running task's usage is charged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChargeKey {
    pub partition: PartitionId,
    /// Whether the task's node is ready.
    pub ready: bool,
    pub borrowed: bool,
}

/// The partitions on which a waiting task is charged.
#[derive(Clone, Copy)]
pub(crate) struct PendingPartitions<'a> {
    /// All that it may use. Its user is charged on these, and so competes for each one's share.
    pub open: &'a [PartitionId],
    /// Those where some node could take it. Its queues are charged on these.
    pub suited: &'a [PartitionId],
}

impl Usage {
    pub fn charge(&mut self, sign: Sign, charge_key: ChargeKey, tasks: u64, used: &Amounts) {
        sign.apply(&mut self.tasks, tasks);
        if charge_key.ready { &mut self.used } else { &mut self.not_ready }.apply(sign, used);
        if charge_key.ready && charge_key.borrowed {
            self.borrowed.apply(sign, used);
        }
    }

    /// What counts toward a guarantee.
    pub fn own(&self, resource: ResourceId) -> Amount {
        self.used.get(resource).saturating_sub(self.borrowed.get(resource))
    }

    /// What counts against a max at `scope`. Percentages leave out the nodes that are not ready,
    /// and a partition's max leaves out what is borrowed there.
    pub fn placed(&self, scope: Scope, resource: ResourceId, absolute: bool) -> Amount {
        let used =
            if scope == Scope::Cluster { self.used.get(resource) } else { self.own(resource) };
        let not_ready = if absolute { self.not_ready.get(resource) } else { 0 };
        used.saturating_add(self.reserved.get(resource)).saturating_add(not_ready)
    }

    pub fn is_idle(&self) -> bool {
        let amounts = [&self.used, &self.not_ready, &self.reserved, &self.pending];
        self.tasks == 0 && self.pending_tasks == 0 && amounts.into_iter().all(Amounts::is_zero)
    }
}

/// One queue's usage at every scope, or one user's part of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct QueueUsage {
    cluster: Usage,
    partitions: BTreeMap<PartitionId, Arc<Usage>>,
    pub running_apps: u64,
    pub waiting_apps: u64,
    /// Those of `waiting_apps` that count against the caps on running applications.
    waiting_slots: u64,
    /// The part of each user who has work in it, if the queue limits its users.
    pub users: OrdMap<Arc<str>, Arc<QueueUsage>>,
}

static IDLE: Usage = Usage {
    used: Amounts::ZERO,
    not_ready: Amounts::ZERO,
    borrowed: Amounts::ZERO,
    reserved: Amounts::ZERO,
    drivers: Amounts::ZERO,
    pending: Amounts::ZERO,
    tasks: 0,
    pending_tasks: 0,
};

impl QueueUsage {
    /// How many applications count against a cap on running ones.
    pub fn slots(&self) -> u64 {
        self.running_apps + self.waiting_slots
    }

    pub fn usage(&self, scope: Scope) -> &Usage {
        match scope {
            Scope::Cluster => &self.cluster,
            Scope::Partition(id) => self.partitions.get(&id).map_or(&IDLE, |usage| usage),
        }
    }

    fn update(&mut self, partitions: &[PartitionId], change: &impl Fn(&mut Usage)) {
        change(&mut self.cluster);
        for &partition in partitions {
            change(Arc::make_mut(self.partitions.entry(partition).or_default()));
        }
    }

    /// The scopes at which it has ever had work, the cluster first.
    pub fn scopes(&self) -> impl Iterator<Item = (Scope, &Usage)> {
        let partitions =
            self.partitions.iter().map(|(&id, usage)| (Scope::Partition(id), &**usage));
        std::iter::once((Scope::Cluster, &self.cluster)).chain(partitions)
    }
}

/// The usage of every queue, by id.
#[derive(Clone, Debug)]
pub(crate) struct UsageTable {
    accounts: imbl::Vector<Arc<QueueUsage>>,
    /// Only a trial copy has them.
    pub creations: Option<Arc<Creations>>,
}

impl UsageTable {
    pub fn new(tree: &QueueTree) -> Self {
        let empty = Arc::<QueueUsage>::default();
        let last = tree.iter().map(|(id, _)| id.index()).max().unwrap_or(0);
        Self { accounts: (0..=last).map(|_| empty.clone()).collect(), creations: None }
    }

    /// Makes sure that a queue which has just been added has an account.
    pub fn open(&mut self, queue: QueueId) {
        while self.accounts.len() <= queue.index() {
            self.accounts.push_back(Arc::default());
        }
    }

    /// Clears the account of a queue that has gone, for the next one that gets its id.
    pub fn close(&mut self, queue: QueueId) {
        self.accounts.set(queue.index(), Arc::default());
    }

    pub fn account(&self, queue: QueueId) -> &QueueUsage {
        &self.accounts[queue.index()]
    }

    pub fn usage(&self, queue: QueueId, scope: Scope) -> &Usage {
        self.account(queue).usage(scope)
    }

    /// One user's part of a queue that limits its users.
    pub fn user(&self, queue: QueueId, user: &str, scope: Scope) -> &Usage {
        self.account(queue).users.get(user).map_or(&IDLE, |account| account.usage(scope))
    }

    /// Makes one change to `queue` and its ancestors: once across the cluster, and on each of
    /// `partitions`. It is charged to no user.
    pub fn update(
        &mut self,
        tree: &QueueTree,
        queue: QueueId,
        partitions: &[PartitionId],
        change: impl Fn(&mut Usage),
    ) {
        self.enter(tree, queue, None, |account| account.update(partitions, &change));
    }

    /// As [`UsageTable::update`], for an application's queue and user.
    pub fn update_for_app(
        &mut self,
        tree: &QueueTree,
        meta: &AppMeta,
        partitions: &[PartitionId],
        change: impl Fn(&mut Usage),
    ) {
        let user = Some(&meta.user);
        self.enter(tree, meta.queue, user, |account| account.update(partitions, &change));
    }

    /// Makes one change to a user's part of `queue` and its ancestors, and none to their own sums.
    pub fn update_user(
        &mut self,
        tree: &QueueTree,
        (queue, user): (QueueId, &str),
        partition: PartitionId,
        change: impl Fn(&mut Usage),
    ) {
        for queue in tree.lineage(queue).filter(|&queue| tree.get(queue).limits_users) {
            let users = &mut Arc::make_mut(&mut self.accounts[queue.index()]).users;
            Arc::make_mut(users.entry(user.into()).or_default()).update(&[partition], &change);
        }
    }

    /// Charges or releases running tasks of one shape.
    pub fn charge(
        &mut self,
        sign: Sign,
        tree: &QueueTree,
        (meta, shape): (&AppMeta, &TaskShape),
        charge_key: ChargeKey,
        tasks: u64,
    ) {
        let used = shape.demand.times(tasks);
        self.update_for_app(tree, meta, &[charge_key.partition], |usage| {
            usage.charge(sign, charge_key, tasks, &used);
            if shape.driver && !meta.is_admitted() {
                usage.drivers.apply(sign, &used);
            }
        });
    }

    /// Charges or releases waiting tasks of one shape.
    pub fn wait(
        &mut self,
        sign: Sign,
        tree: &QueueTree,
        (meta, shape): (&AppMeta, &TaskShape),
        PendingPartitions { open, suited }: PendingPartitions<'_>,
        tasks: u32,
    ) {
        let demand = shape.demand.times(tasks.into());
        let change = |usage: &mut Usage| {
            usage.pending.apply(sign, &demand);
            sign.apply(&mut usage.pending_tasks, tasks.into());
        };
        let of_queue = |account: &mut QueueUsage| account.update(suited, &change);
        let of_user = |account: &mut QueueUsage| account.update(open, &change);
        self.enter_each(tree, meta.queue, Some(&meta.user), (of_queue, of_user));
    }

    /// Charges or releases the room that is reserved for one task.
    pub fn reserve(
        &mut self,
        sign: Sign,
        tree: &QueueTree,
        (meta, shape): (&AppMeta, &TaskShape),
        partition: PartitionId,
    ) {
        self.update_for_app(tree, meta, &[partition], |usage| {
            usage.reserved.apply(sign, &shape.demand);
            if shape.driver && !meta.is_admitted() {
                usage.drivers.apply(sign, &shape.demand);
            }
        });
    }

    pub fn count_app(&mut self, sign: Sign, tree: &QueueTree, meta: &AppMeta, state: AppState) {
        self.enter(tree, meta.queue, Some(&meta.user), |account| {
            sign.apply(&mut account.running_apps, (state == AppState::Running).into());
            sign.apply(&mut account.waiting_apps, (state == AppState::Waiting).into());
            let holds_slot = state == AppState::Waiting && meta.holds_slot;
            sign.apply(&mut account.waiting_slots, holds_slot.into());
        });
    }

    fn enter(
        &mut self,
        tree: &QueueTree,
        queue: QueueId,
        user: Option<&Arc<str>>,
        change: impl Fn(&mut QueueUsage),
    ) {
        self.enter_each(tree, queue, user, (&change, &change));
    }

    /// Changes the accounts of `queue` and its ancestors, and `user`'s part of those that have one.
    fn enter_each(
        &mut self,
        tree: &QueueTree,
        queue: QueueId,
        user: Option<&Arc<str>>,
        (of_queue, of_user): (impl Fn(&mut QueueUsage), impl Fn(&mut QueueUsage)),
    ) {
        for queue in tree.lineage(queue) {
            let account = Arc::make_mut(&mut self.accounts[queue.index()]);
            of_queue(account);
            let (Some(user), true) = (user, tree.get(queue).limits_users) else { continue };
            let own = match account.users.get_mut(user) {
                Some(own) => Arc::make_mut(own),
                None => Arc::make_mut(account.users.entry(user.clone()).or_default()),
            };
            of_user(own);
            if own.running_apps + own.waiting_apps == 0 && own.cluster.is_idle() {
                account.users.remove(user);
            }
        }
    }
}
