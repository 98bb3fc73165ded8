//! Whose turn it is: the lowest share at each level of the tree, then the leaf's own order.
//!
//! Shares differ by partition, so each partition has a lane with a tree of its own. Starting a task
//! only raises shares, so a stored rank is never above the true one, and is corrected when it
//! comes to the front.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use allot_model::policy::Ordering;
use smallvec::SmallVec;

use super::blockers::Hold;
use super::feasibility::Route;
use super::node_search::Trail;
use crate::Cluster;
use crate::quota::Promise;
use crate::state::apps::App;
use crate::state::ids::{AppId, GroupId, PartitionId, QueueId, Scope};
use crate::state::ratio::dominant;
use crate::state::resources::Vector;

/// A group's waiting tasks, or a whole gang, on their way through their routes.
pub(super) struct Bid {
    pub app: AppId,
    pub group: GroupId,
    pub routes: Rc<[Route]>,
    /// The index of the route that it is trying.
    pub at: usize,
    pub trail: Option<Trail>,
    /// How many of its tasks have started, but are still on the waiting list.
    pub started: u32,
    pub hold: Hold,
}

impl Bid {
    pub fn new(app: AppId, group: GroupId, routes: Rc<[Route]>) -> Self {
        Self { app, group, routes, at: 0, trail: None, started: 0, hold: Hold::default() }
    }
}

/// A queue's place among its siblings; the least goes first. The bits of a float that is not
/// negative sort as the float does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    has_no_guarantee: bool,
    share: u64,
    /// Of equal shares, the larger guarantee has more to catch up.
    guarantee: Reverse<u64>,
}

/// A group's place in its leaf; the least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    priority: Reverse<i32>,
    /// The application's dominant share under fair ordering, else 0.
    share: u64,
    app: AppId,
    group: GroupId,
}

impl Place {
    pub fn of(cluster: &Cluster, id: AppId, app: &App, group: GroupId) -> Self {
        let share = match cluster.tree.get(app.head.queue).ordering {
            Ordering::Fifo => 0.0,
            Ordering::Fair => {
                dominant(&app.used(), &cluster.nodes.pools().get(Scope::Cluster).ready.capacity)
            }
        };
        Self { priority: Reverse(app.head.priority), share: share.to_bits(), app: id, group }
    }
}

/// One queue on one partition, with what its rank is measured against.
pub(crate) struct Contender {
    queue: QueueId,
    partition: PartitionId,
    borrows: bool,
    promise: Option<(Scope, Vector)>,
    guarantee: f64,
}

impl Contender {
    pub fn new(cluster: &Cluster, queue: QueueId, partition: PartitionId, borrows: bool) -> Self {
        // Borrowing counts toward no guarantee, so borrowers are kept even by what they borrow.
        let promise = cluster.promise(queue, partition).filter(|_| !borrows);
        let part = |promise: Promise<'_>| {
            dominant(promise.amounts, &cluster.nodes.pools().get(promise.scope).ready.capacity)
        };
        let guarantee = promise.map_or(0.0, part);
        Self {
            queue,
            partition,
            borrows,
            promise: promise.map(|promise| (promise.scope, promise.amounts.clone())),
            guarantee,
        }
    }

    pub fn rank(&self, cluster: &Cluster) -> Rank {
        let share = match &self.promise {
            Some((scope, amounts)) => {
                Promise { scope: *scope, amounts }.share(cluster.ledger.usage(self.queue, *scope)).0
            }
            None => {
                let scope = Scope::Partition(self.partition);
                let usage = cluster.ledger.usage(self.queue, scope);
                let held = if self.borrows { &usage.borrowed } else { &usage.used };
                dominant(held, &cluster.nodes.pools().get(scope).ready.capacity)
            }
        };
        let guarantee = Reverse(self.guarantee.to_bits());
        Rank { has_no_guarantee: self.promise.is_none(), share: share.to_bits(), guarantee }
    }
}

type Heap<T> = BinaryHeap<Reverse<T>>;

/// The ranks from the top of a lane down to its first bid, and that bid's place.
type Front = (SmallVec<[Rank; 4]>, Option<Place>);

struct Branch {
    contender: Contender,
    /// Whether its parent's heap, or for a root the heap of lanes, has it.
    listed: bool,
    /// By index, which breaks a tie in favour of the queue with the oldest application.
    children: Heap<(Rank, usize)>,
    files: Vec<File>,
}

/// The bids of a leaf, or of one of its users if they take turns.
struct File {
    user: Option<Arc<str>>,
    bids: Heap<(Place, usize)>,
}

/// The bid whose turn it is. It holds until the line next changes.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    branch: usize,
    file: usize,
    bid: usize,
}

#[derive(Default)]
pub(super) struct Line {
    bids: Vec<Option<Bid>>,
    branches: Vec<Branch>,
    by_queue: HashMap<(PartitionId, QueueId), usize>,
    by_user: HashMap<(usize, Option<Arc<str>>), usize>,
    lanes: Heap<(Front, usize)>,
    /// How many leaves have stood in each lane.
    leaves: BTreeMap<PartitionId, u32>,
    /// Whether any lane's stored front is more than the least possible.
    begun: bool,
}

impl Line {
    /// Puts a bid in the lane of the route that it is at. It is given back if it has no route left.
    pub fn push(&mut self, cluster: &Cluster, bid: Bid) -> Option<Bid> {
        let Some((route, app)) = bid.routes.get(bid.at).zip(cluster.apps.get(bid.app)) else {
            return Some(bid);
        };
        let leaf = self.list(cluster, app.head.queue, route);
        let user = cluster.tree.get(app.head.queue).takes_turns.then(|| app.head.user.clone());
        let files = &mut self.branches[leaf].files;
        *self.leaves.entry(route.partition).or_default() += u32::from(files.is_empty());
        let file = *self.by_user.entry((leaf, user.clone())).or_insert_with(|| {
            files.push(File { user, bids: Heap::new() });
            files.len() - 1
        });
        files[file]
            .bids
            .push(Reverse((Place::of(cluster, bid.app, app, bid.group), self.bids.len())));
        self.bids.push(Some(bid));
        None
    }

    /// Makes sure that `queue` and its ancestors stand in the lane of `route`, and gives its branch.
    fn list(&mut self, cluster: &Cluster, queue: QueueId, route: &Route) -> usize {
        let index = *self.by_queue.entry((route.partition, queue)).or_insert_with(|| {
            let contender = Contender::new(cluster, queue, route.partition, route.borrowed);
            self.branches.push(Branch {
                contender,
                listed: false,
                children: Heap::new(),
                files: Vec::new(),
            });
            self.branches.len() - 1
        });
        let was_listed = std::mem::replace(&mut self.branches[index].listed, true);
        match cluster.tree.get(queue).parent {
            Some(parent) => {
                let parent = self.list(cluster, parent, route);
                if !was_listed {
                    let rank = self.branches[index].contender.rank(cluster);
                    self.branches[parent].children.push(Reverse((rank, index)));
                }
            }
            // A newcomer may come before the front that is stored for its lane.
            None if self.begun || !was_listed => {
                self.lanes.retain(|Reverse((_, root))| *root != index);
                self.lanes.push(Reverse((Front::default(), index)));
            }
            None => {}
        }
        index
    }

    pub fn next(&mut self, cluster: &Cluster) -> Option<Turn> {
        self.begun = true;
        loop {
            let Reverse((_, root)) = self.lanes.pop()?;
            let mut front = Front::default();
            let Some(turn) = self.descend(cluster, root, &mut front) else {
                self.branches[root].listed = false;
                continue;
            };
            let is_first = self.lanes.peek().is_none_or(|Reverse((other, _))| front <= *other);
            self.lanes.push(Reverse((front, root)));
            if is_first {
                return Some(turn);
            }
        }
    }

    /// The least part of its partition's room that the leaf whose turn it is can count on.
    pub fn part(&self, turn: Turn) -> f64 {
        let Contender { partition, promise, guarantee, .. } = &self.branches[turn.branch].contender;
        let even = 1.0 / self.leaves.get(partition).map_or(1.0, |&leaves| f64::from(leaves));
        if promise.is_some() { guarantee.min(even) } else { even }
    }

    pub fn bid(&mut self, turn: Turn) -> Option<&mut Bid> {
        self.bids[turn.bid].as_mut()
    }

    /// Takes out the bid whose turn it is.
    pub fn take(&mut self, turn: Turn) -> Option<Bid> {
        self.branches[turn.branch].files[turn.file].bids.pop();
        self.bids[turn.bid].take()
    }

    /// The bids that are still in line.
    pub fn into_bids(self) -> impl Iterator<Item = Bid> {
        self.bids.into_iter().flatten()
    }

    fn descend(&mut self, cluster: &Cluster, at: usize, front: &mut Front) -> Option<Turn> {
        if let Some((place, turn)) = self.first_bid(cluster, at) {
            front.1 = Some(place);
            return Some(turn);
        }
        loop {
            let Reverse((stored, child)) = *self.branches[at].children.peek()?;
            let rank = self.branches[child].contender.rank(cluster);
            let children = &mut self.branches[at].children;
            if rank != stored {
                *children.peek_mut()? = Reverse((rank, child));
                if children.peek()?.0.1 != child {
                    continue;
                }
            }
            front.0.push(rank);
            if let Some(turn) = self.descend(cluster, child, front) {
                return Some(turn);
            }
            front.0.pop();
            self.branches[at].children.pop();
            self.branches[child].listed = false;
        }
    }

    /// Users who must give way come last, so that the others catch up in the same pass.
    fn first_bid(&mut self, cluster: &Cluster, branch: usize) -> Option<(Place, Turn)> {
        let Branch { contender: Contender { queue, partition, borrows, .. }, files, .. } =
            &mut self.branches[branch];
        let bar =
            (files.len() > 1 && !*borrows).then(|| cluster.turn_bar(*queue, *partition)).flatten();
        let is_fair = cluster.tree.get(*queue).ordering == Ordering::Fair;
        let heads = files.iter_mut().enumerate().filter_map(|(file, File { user, bids })| {
            let (place, bid) = if is_fair { corrected(cluster, bids)? } else { bids.peek()?.0 };
            let gives_way = (bar.as_ref().zip(user.as_ref())).is_some_and(|(bar, user)| {
                bar.is_passed(cluster.ledger.user(*queue, user, bar.scope))
            });
            Some((gives_way, place, file, bid))
        });
        heads.min().map(|(_, place, file, bid)| (place, Turn { branch, file, bid }))
    }
}

/// The first of `bids`, once the place of whichever is first is up to date.
fn corrected(cluster: &Cluster, bids: &mut Heap<(Place, usize)>) -> Option<(Place, usize)> {
    loop {
        let mut first = bids.peek_mut()?;
        let (stored, bid) = first.0;
        let place = cluster
            .apps
            .get(stored.app)
            .map_or(stored, |app| Place::of(cluster, stored.app, app, stored.group));
        if place == stored {
            return Some((place, bid));
        }
        first.0.0 = place;
    }
}
