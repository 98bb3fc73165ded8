//! The order in which waiting work is tried: the lowest share at each level of the queue tree, then
//! the leaf's own order.
//!
//! Shares differ by partition, so each partition has a tree of heaps of its own. Starting a task
//! only raises shares, so a stored rank is never above the true one, and is corrected when it
//! reaches the top of its heap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use allot_model::policy::Ordering;
use smallvec::SmallVec;

use super::blockers::Blockers;
use super::feasibility::NodeTier;
use super::node_search::SharedCursor;
use crate::prelude::*;
use crate::quota::ScopedGuarantee;
use crate::state::ratio::dominant;

/// A group's waiting tasks, or a whole gang, trying their node tiers in order.
pub(super) struct Candidate {
    pub app: AppId,
    pub group: GroupId,
    pub tiers: Rc<[NodeTier]>,
    /// The index in `tiers` of the tier being tried.
    pub at: usize,
    pub cursor: Option<SharedCursor>,
    /// Tasks that have started, but that the group's `pending` still counts.
    pub started: u32,
    pub blockers: Blockers,
}

impl Candidate {
    pub fn new(app: AppId, group: GroupId, tiers: Rc<[NodeTier]>) -> Self {
        Self { app, group, tiers, at: 0, cursor: None, started: 0, blockers: Blockers::default() }
    }
}

/// A queue's order among its siblings; the least goes first. Shares are stored as the bits of a
/// non-negative float, which sort as the float does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct QueueRank {
    has_no_guarantee: bool,
    share: u64,
    /// Between equal shares, the larger guarantee goes first: it has more to catch up.
    guaranteed: Reverse<u64>,
}

/// A task group's order within its leaf queue; the least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GroupRank {
    priority: Reverse<i32>,
    /// The application's dominant share under fair ordering, else 0.
    share: u64,
    app: AppId,
    group: GroupId,
}

impl GroupRank {
    pub fn of(cluster: &Cluster, id: AppId, app: &App, group: GroupId) -> Self {
        let share = match cluster.tree.get(app.meta.queue).ordering {
            Ordering::Fifo => 0.0,
            Ordering::Fair => dominant(&app.used(), cluster.nodes.capacity(Scope::Cluster)),
        };
        let shape = app.groups.get(group.index()).map(|group| &group.shape);
        let priority = shape.and_then(|shape| shape.priority).unwrap_or(app.meta.priority);
        Self { priority: Reverse(priority), share: share.to_bits(), app: id, group }
    }
}

/// One queue on one partition, with the guarantee that its share is measured against.
pub(crate) struct RankedQueue {
    queue: QueueId,
    partition: PartitionId,
    borrows: bool,
    guarantee: Option<(Scope, Amounts)>,
    /// The guarantee's dominant share of the capacity; 0 without a guarantee.
    guaranteed: f64,
}

impl RankedQueue {
    pub fn new(cluster: &Cluster, queue: QueueId, partition: PartitionId, borrows: bool) -> Self {
        // Borrowed room counts toward no guarantee, so borrowers are ranked by how much they
        // borrow.
        let guarantee = if borrows { None } else { cluster.guarantee(queue, partition) };
        let room_share = |guarantee: ScopedGuarantee<'_>| {
            dominant(guarantee.amounts, cluster.nodes.capacity(guarantee.scope))
        };
        let guaranteed = guarantee.map_or(0.0, room_share);
        let guarantee = guarantee.map(|guarantee| (guarantee.scope, guarantee.amounts.clone()));
        Self { queue, partition, borrows, guarantee, guaranteed }
    }

    pub fn rank(&self, cluster: &Cluster) -> QueueRank {
        let share = match &self.guarantee {
            &Some((scope, ref amounts)) => {
                ScopedGuarantee { scope, amounts }.share(cluster.usages.usage(self.queue, scope)).0
            }
            None => {
                // The owner of a cluster of pools ranks queues once, across all of them.
                let scope = match cluster.partitions.are_pools() {
                    true => Scope::Cluster,
                    false => Scope::Partition(self.partition),
                };
                let usage = cluster.usages.usage(self.queue, scope);
                let held = if self.borrows { &usage.borrowed } else { &usage.used };
                dominant(held, cluster.nodes.capacity(scope))
            }
        };
        let guaranteed = Reverse(self.guaranteed.to_bits());
        QueueRank { has_no_guarantee: self.guarantee.is_none(), share: share.to_bits(), guaranteed }
    }
}

type MinHeap<T> = BinaryHeap<Reverse<T>>;

/// The ranks of the queues on the path to a partition's first candidate, and that candidate's own.
type PartitionRank = (SmallVec<[QueueRank; 4]>, Option<GroupRank>);

/// One queue in one partition's tree of heaps.
struct QueueEntry {
    ranked: RankedQueue,
    /// Whether this entry is in its parent's `children` or, for a root, in `roots`.
    is_queued: bool,
    /// Indices into `entries`. The index breaks ties in favour of the oldest application's queue.
    children: MinHeap<(QueueRank, usize)>,
    users: Vec<UserCandidates>,
}

/// The candidates of a leaf queue, or of one user if the queue shares itself among its users.
struct UserCandidates {
    user: Option<Arc<str>>,
    candidates: MinHeap<(GroupRank, usize)>,
}

/// Points to the candidate that is next. It is valid until the scheduling queue changes.
#[derive(Clone, Copy)]
pub(super) struct CandidateRef {
    entry: usize,
    user_at: usize,
    candidate: usize,
}

/// The waiting work of one pass, in the order in which it is tried.
#[derive(Default)]
pub(super) struct SchedulingQueue {
    candidates: Vec<Option<Candidate>>,
    entries: Vec<QueueEntry>,
    by_queue: HashMap<(PartitionId, QueueId), usize>,
    by_user: HashMap<(usize, Option<Arc<str>>), usize>,
    roots: MinHeap<(PartitionRank, usize)>,
    /// How many leaves have been enqueued on each partition.
    leaves: BTreeMap<PartitionId, u32>,
    /// Whether `next` has been called. Until then every rank in `roots` is the least possible.
    has_begun: bool,
}

impl SchedulingQueue {
    /// Enqueues a candidate on the partition of its current tier. It is given back if it has no
    /// tier left.
    pub fn push(&mut self, cluster: &Cluster, candidate: Candidate) -> Option<Candidate> {
        let Some(tier) = candidate.tiers.get(candidate.at) else { return Some(candidate) };
        let Some(app) = cluster.apps.get(candidate.app) else { return Some(candidate) };
        // Where queues take no turns, all work waits in the root's own heap.
        let queue = if cluster.orders_by_task_priority() { QueueId::ROOT } else { app.meta.queue };
        let leaf = self.enqueue_path(cluster, queue, tier);
        let user =
            cluster.tree.get(app.meta.queue).has_min_user_percent.then(|| app.meta.user.clone());
        let users = &mut self.entries[leaf].users;
        *self.leaves.entry(tier.partition).or_default() += u32::from(users.is_empty());
        let user_at = *self.by_user.entry((leaf, user.clone())).or_insert_with(|| {
            users.push(UserCandidates { user, candidates: MinHeap::new() });
            users.len() - 1
        });
        let rank = GroupRank::of(cluster, candidate.app, app, candidate.group);
        users[user_at].candidates.push(Reverse((rank, self.candidates.len())));
        self.candidates.push(Some(candidate));
        None
    }

    /// Makes sure that `queue` and its ancestors are enqueued on the partition of `tier`, and gives
    /// the index of its entry.
    fn enqueue_path(&mut self, cluster: &Cluster, queue: QueueId, tier: &NodeTier) -> usize {
        let index = *self.by_queue.entry((tier.partition, queue)).or_insert_with(|| {
            let ranked = RankedQueue::new(cluster, queue, tier.partition, tier.borrowed);
            let (children, users) = (MinHeap::new(), Vec::new());
            self.entries.push(QueueEntry { ranked, is_queued: false, children, users });
            self.entries.len() - 1
        });
        let was_queued = std::mem::replace(&mut self.entries[index].is_queued, true);
        match cluster.tree.get(queue).parent {
            Some(parent) => {
                let parent = self.enqueue_path(cluster, parent, tier);
                if !was_queued {
                    let rank = self.entries[index].ranked.rank(cluster);
                    self.entries[parent].children.push(Reverse((rank, index)));
                }
            }
            // The new candidate may come before its partition's stored rank, so reset that rank.
            None if self.has_begun || !was_queued => {
                self.roots.retain(|Reverse((_, root))| *root != index);
                self.roots.push(Reverse((PartitionRank::default(), index)));
            }
            None => {}
        }
        index
    }

    /// The candidate to try next, over all partitions. It stays enqueued until it is taken.
    pub fn next(&mut self, cluster: &Cluster) -> Option<CandidateRef> {
        self.has_begun = true;
        loop {
            let Reverse((_, root)) = self.roots.pop()?;
            let mut front = PartitionRank::default();
            let Some(next) = self.first_below(cluster, root, &mut front) else {
                self.entries[root].is_queued = false;
                continue;
            };
            let is_first = self.roots.peek().is_none_or(|Reverse((other, _))| front <= *other);
            self.roots.push(Reverse((front, root)));
            if is_first {
                return Some(next);
            }
        }
    }

    /// The fraction of its partition's free room that the candidate's leaf queue is sure to get.
    pub fn room_share(&self, next: CandidateRef) -> f64 {
        let RankedQueue { partition, guarantee, guaranteed, .. } = &self.entries[next.entry].ranked;
        let even = 1.0 / self.leaves.get(partition).map_or(1.0, |&leaves| f64::from(leaves));
        if guarantee.is_some() { guaranteed.min(even) } else { even }
    }

    pub fn candidate(&mut self, next: CandidateRef) -> Option<&mut Candidate> {
        self.candidates[next.candidate].as_mut()
    }

    pub fn take(&mut self, next: CandidateRef) -> Option<Candidate> {
        self.entries[next.entry].users[next.user_at].candidates.pop();
        self.candidates[next.candidate].take()
    }

    pub fn into_candidates(self) -> impl Iterator<Item = Candidate> {
        self.candidates.into_iter().flatten()
    }

    /// The first candidate under the entry `at`, with the ranks on its path appended to `front`. On
    /// the way it corrects stale ranks, and drops queues that have no candidates left.
    fn first_below(
        &mut self,
        cluster: &Cluster,
        at: usize,
        front: &mut PartitionRank,
    ) -> Option<CandidateRef> {
        if let Some((rank, next)) = self.first_candidate(cluster, at) {
            front.1 = Some(rank);
            return Some(next);
        }
        loop {
            let Reverse((stored, child)) = *self.entries[at].children.peek()?;
            let rank = self.entries[child].ranked.rank(cluster);
            let children = &mut self.entries[at].children;
            if rank != stored {
                *children.peek_mut()? = Reverse((rank, child));
                if children.peek()?.0.1 != child {
                    continue;
                }
            }
            front.0.push(rank);
            if let Some(next) = self.first_below(cluster, child, front) {
                return Some(next);
            }
            front.0.pop();
            self.entries[at].children.pop();
            self.entries[child].is_queued = false;
        }
    }

    /// The first candidate of a leaf. Users over their fair share come last, so that the others
    /// catch up in the same pass.
    fn first_candidate(
        &mut self,
        cluster: &Cluster,
        entry: usize,
    ) -> Option<(GroupRank, CandidateRef)> {
        let QueueEntry { ranked: RankedQueue { queue, partition, borrows, .. }, users, .. } =
            &mut self.entries[entry];
        let fair_share = (users.len() > 1 && !*borrows)
            .then(|| cluster.fair_share(*queue, *partition))
            .flatten();
        let is_fair = cluster.tree.get(*queue).ordering == Ordering::Fair;
        let firsts = users.iter_mut().enumerate().filter_map(|(user_at, own)| {
            let heap = &mut own.candidates;
            let (rank, candidate) =
                if is_fair { refresh_first(cluster, heap)? } else { heap.peek()?.0 };
            let is_over_share =
                fair_share.as_ref().zip(own.user.as_ref()).is_some_and(|(share, user)| {
                    share.is_passed(cluster.usages.user(*queue, user, share.scope))
                });
            Some((is_over_share, rank, user_at, candidate))
        });
        let (_, rank, user_at, candidate) = firsts.min()?;
        Some((rank, CandidateRef { entry, user_at, candidate }))
    }
}

/// The first of `candidates`, after correcting stale ranks at the top of the heap.
fn refresh_first(
    cluster: &Cluster,
    candidates: &mut MinHeap<(GroupRank, usize)>,
) -> Option<(GroupRank, usize)> {
    loop {
        let mut first = candidates.peek_mut()?;
        let (stored, candidate) = first.0;
        let app = cluster.apps.get(stored.app);
        let rank = app.map_or(stored, |app| GroupRank::of(cluster, stored.app, app, stored.group));
        if rank == stored {
            return Some((rank, candidate));
        }
        first.0.0 = rank;
    }
}
