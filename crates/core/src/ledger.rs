//! What each queue holds and wants, across the cluster and on each partition.
//!
//! Invariant: a queue's figures include those of every queue below it. Limits are kept elsewhere.

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_model::report::AppState;

use crate::ids::{PartitionId, QueueId, Scope};
use crate::tree::Tree;
use crate::vector::{Sign, Vector};

#[derive(Clone, Debug, Default)]
pub(crate) struct Usage {
    /// On ready nodes.
    pub used: Vector,
    /// On nodes that are cordoned, down or unlisted.
    pub not_ready: Vector,
    /// A part of `used`.
    pub borrowed: Vector,
    pub reserved: Vector,
    pub pending: Vector,
    /// The part of `pending` that would take this partition before any other. Kept for the root.
    pub preferred: Vector,
    pub tasks: u64,
    pub pending_tasks: u64,
}

impl Usage {
    pub fn charge(&mut self, sign: Sign, ready: bool, tasks: u64, used: &Vector) {
        sign.apply(&mut self.tasks, tasks);
        if ready { &mut self.used } else { &mut self.not_ready }.apply(sign, used);
    }

    pub fn is_idle(&self) -> bool {
        let amounts = [&self.used, &self.not_ready, &self.reserved, &self.pending];
        self.tasks == 0
            && self.pending_tasks == 0
            && amounts.iter().all(|amounts| amounts.is_zero())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Account {
    cluster: Usage,
    partitions: BTreeMap<PartitionId, Arc<Usage>>,
    pub running_apps: u64,
    pub waiting_apps: u64,
}

impl Account {
    /// The scopes at which it has ever had work, the cluster first.
    pub fn scopes(&self) -> impl Iterator<Item = (Scope, &Usage)> {
        let partitions =
            self.partitions.iter().map(|(&id, usage)| (Scope::Partition(id), &**usage));
        std::iter::once((Scope::Cluster, &self.cluster)).chain(partitions)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Ledger {
    accounts: imbl::Vector<Arc<Account>>,
    idle: Arc<Usage>,
}

impl Ledger {
    pub fn new(tree: &Tree) -> Self {
        let empty = Arc::<Account>::default();
        Self { accounts: tree.iter().map(|_| empty.clone()).collect(), idle: Arc::default() }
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

    pub fn account(&self, queue: QueueId) -> &Account {
        &self.accounts[queue.index()]
    }

    pub fn usage(&self, queue: QueueId, scope: Scope) -> &Usage {
        let account = self.account(queue);
        match scope {
            Scope::Cluster => &account.cluster,
            Scope::Partition(partition) => account.partitions.get(&partition).unwrap_or(&self.idle),
        }
    }

    /// Makes one change to `queue` and its ancestors: once across the cluster, and on each of
    /// `partitions`.
    pub fn post(
        &mut self,
        tree: &Tree,
        queue: QueueId,
        partitions: &[PartitionId],
        change: impl Fn(&mut Usage),
    ) {
        for queue in tree.lineage(queue) {
            let account = Arc::make_mut(&mut self.accounts[queue.index()]);
            change(&mut account.cluster);
            for &partition in partitions {
                change(Arc::make_mut(account.partitions.entry(partition).or_default()));
            }
        }
    }

    pub fn count_app(&mut self, sign: Sign, tree: &Tree, queue: QueueId, state: AppState) {
        for queue in tree.lineage(queue) {
            let account = Arc::make_mut(&mut self.accounts[queue.index()]);
            sign.apply(&mut account.running_apps, (state == AppState::Running).into());
            sign.apply(&mut account.waiting_apps, (state == AppState::Waiting).into());
        }
    }
}
