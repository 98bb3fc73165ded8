//! Chooses the victims that make room for a task.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use roaring::{MultiOps, RoaringBitmap};

use super::eligibility::{Claimant, Toll};
use super::victims::{Class, Lot, Stock, Victim};
use crate::scheduler::placement::Call;
use crate::scheduler::plan::Draft;
use crate::state::blocked::Blocked;
use crate::state::ids::NodeId;
use crate::state::resources::{Sign, Vector};

/// When cheap victims use up what a queue can spare before there is room, so many of them are
/// passed over, one more each try.
const MOST_PASSED_OVER: usize = 8;

/// The dearest victim that room on a node takes, and then how many it takes.
type Price = (Option<Victim>, usize);

/// Where victims may be cheapest, for one call and others like it. What is stored is a price that
/// cannot be bettered, and is worked out in full only for the node that comes first.
#[derive(Default)]
pub(super) struct Offers {
    nodes: Option<BinaryHeap<Reverse<(Price, NodeId)>>>,
    /// For each max that is in the way, those who count against it, the cheapest last.
    reliefs: HashMap<Blocked, Vec<Victim>>,
}

/// The leaves on which a claimant has a claim, and the nodes where they run or room is held.
pub(super) struct Grounds {
    queues: RoaringBitmap,
    nodes: RoaringBitmap,
}

impl Grounds {
    pub fn of(cluster: &crate::Cluster, claimant: &Claimant) -> Self {
        let open = cluster
            .nodes
            .by_queue
            .iter()
            .filter(|&(&queue, _)| claimant.has_claim_on(cluster, queue));
        let (queues, nodes): (_, Vec<_>) = open.map(|(queue, nodes)| (queue.0, nodes)).unzip();
        Self { queues, nodes: nodes.union() | cluster.nodes.reserved() }
    }
}

/// The search for victims for one call.
pub(super) struct Hunt<'a> {
    pub call: &'a Call<'a>,
    pub claimant: &'a Claimant,
    pub grounds: &'a Grounds,
    pub stock: &'a mut Stock,
    /// The nodes on which no claimant could make room for a task of this size.
    pub barren: &'a mut RoaringBitmap,
    /// How many times a node has been looked at.
    pub effort: &'a mut u64,
}

impl<'a> Hunt<'a> {
    /// Evicts the cheapest victims that make room for one task on one node, and gives that node.
    pub fn make_room(&mut self, offers: &mut Offers, draft: &mut Draft) -> Option<NodeId> {
        let nodes = offers.nodes.get_or_insert_with(|| {
            let nodes = (self.nodes() - &*self.barren).into_iter().map(NodeId);
            nodes.filter_map(|node| Some(Reverse((self.least_price(draft, node)?, node)))).collect()
        });
        let (barred, mut passed) = (self.call.barred(draft), Vec::new());
        let found = loop {
            let Some(offer @ Reverse((stored, node))) = nodes.pop() else { break None };
            if barred.contains(node.0) {
                passed.push(offer);
                continue;
            }
            let Some(victims) = self.clear(draft, node) else { continue };
            let price = (victims.last().copied(), victims.len());
            nodes.push(Reverse((price, node)));
            if price <= stored {
                victims.into_iter().for_each(|victim| self.evict(draft, victim));
                break Some(node);
            }
        };
        nodes.extend(passed);
        found
    }

    /// Evicts the cheapest victim that counts against the max in `blocked`. False if there is none.
    pub fn relieve(&mut self, offers: &mut Offers, draft: &mut Draft, blocked: Blocked) -> bool {
        let Blocked::Max { queue, scope, resource } = blocked else { return false };
        let tree = &self.call.cluster.tree;
        let victims = offers.reliefs.entry(blocked).or_insert_with(|| {
            let counts = |lot: &Lot| {
                lot.held.get(resource) > 0
                    && (lot.victim.class != Class::Borrower || scope.partition().is_none())
                    && tree.lineage(lot.queue).any(|above| above == queue)
            };
            let lots = self.nodes().into_iter().flat_map(|node| self.on(draft, NodeId(node)));
            let mut all: Vec<_> = lots.filter(counts).map(|lot| lot.victim).collect();
            all.sort_unstable_by_key(|&victim| Reverse(victim));
            all
        });
        while let Some(victim) = victims.pop() {
            if !is_taken(draft, victim) && self.may_take(draft, victim, &mut Vec::new()) {
                self.evict(draft, victim);
                return true;
            }
        }
        false
    }

    fn evict(&self, draft: &mut Draft, victim: Victim) {
        victim.free(Sign::Add, self.call.cluster, draft);
        draft.victims.push(victim);
    }

    fn nodes(&self) -> RoaringBitmap {
        &self.grounds.nodes & self.call.nodes
    }

    fn lack(&self, draft: &Draft, node: NodeId) -> Vector {
        let mut lack = Vector::default();
        for (resource, needed) in self.call.shape().demand.iter() {
            lack.set(resource, draft.lack(self.call.cluster, node, resource, needed));
        }
        lack
    }

    /// The price of room on `node` if guarantees were no obstacle.
    fn least_price(&mut self, draft: &Draft, node: NodeId) -> Option<Price> {
        let (cluster, lots, lack) =
            (self.call.cluster, self.on(draft, node), self.lack(draft, node));
        let last = last_needed(&lots, &lack);
        // Its own seats are in no other claimant's way.
        if last.is_none() && draft.taken(node).is_none() {
            let (reserved, stock) = (Lot::reserved(cluster, node), self.stock.on(cluster, node));
            if last_needed(reserved.iter().chain(&*stock), &lack).is_none() {
                self.barren.insert(node.0);
            }
        }
        Some((Some(last?), 1))
    }

    /// The victims that make room on `node`, cheapest first.
    fn clear(&mut self, draft: &Draft, node: NodeId) -> Option<Vec<Victim>> {
        let (lack, mut lots) = (self.lack(draft, node), self.on(draft, node));
        *self.effort += lots.len() as u64;
        lots.retain(|lot| self.may_take(draft, lot.victim, &mut Vec::new()));
        lots.retain(|lot| !self.is_company(draft, lot.victim, node));
        for passed_over in 0..=lots.len().min(MOST_PASSED_OVER) {
            let (mut lack, mut tolls, mut chosen, mut was_refused) =
                (lack.clone(), Vec::new(), Vec::new(), false);
            for Lot { victim, held, .. } in &lots[passed_over..] {
                if !lack.iter().any(|(resource, _)| held.get(resource) > 0) {
                    continue;
                }
                if self.may_take(draft, *victim, &mut tolls) {
                    lack.apply(Sign::Remove, held);
                    chosen.push(*victim);
                } else {
                    was_refused = true;
                }
            }
            if lack.is_zero() || !was_refused {
                return lack.is_zero().then_some(chosen);
            }
        }
        None
    }

    /// Whether the claimant's affinity needs `victim` if it is to start on `node`.
    fn is_company(&self, draft: &Draft, victim: Victim, node: NodeId) -> bool {
        self.call.shape().rules().is_some_and(|rules| !rules.with.is_empty()) && {
            let mut without = draft.clone();
            victim.free(Sign::Add, self.call.cluster, &mut without);
            self.call.barred(&without).contains(node.0)
        }
    }

    /// What the claimant might take on `node`, cheapest first.
    fn on(&mut self, draft: &Draft, node: NodeId) -> Vec<Lot> {
        let (cluster, stock) = (self.call.cluster, self.stock.on(self.call.cluster, node));
        *self.effort += 1;
        let is_other = |lot: &&Lot| {
            lot.queue != self.call.app.head.queue
                || cluster
                    .apps
                    .get(lot.victim.app())
                    .is_some_and(|app| !std::ptr::eq(app, self.call.app))
        };
        let tasks =
            stock.iter().filter(|lot| self.grounds.queues.contains(lot.queue.0)).filter(is_other);
        let lots = Lot::reserved(cluster, node).into_iter().chain(tasks.cloned());
        lots.filter(|lot| !is_taken(draft, lot.victim)).collect()
    }

    /// Whether `victim` may go on top of `tolls`, to which it is then added.
    fn may_take(&self, draft: &Draft, victim: Victim, tolls: &mut Vec<Toll<'a>>) -> bool {
        let (cluster, before) = (self.call.cluster, tolls.len());
        let Some(app) = cluster.apps.get(victim.app()) else { return false };
        let queue = app.head.queue;
        if !cluster.tree.get(queue).preemptible {
            return false;
        }
        if self.claimant.outranks(app) {
            return victim.is_there(app);
        }
        if victim.class == Class::Reservation {
            let partition = self.call.route.partition;
            return app.reservation.is_some()
                && self.claimant.may_press(cluster, &draft.ledger, queue, partition, tolls);
        }
        let tasks = victim.tasks(cluster).into_iter().filter_map(|id| app.tasks.get(id.number));
        tolls.extend(tasks.map(|task| Toll {
            queue,
            footing: cluster.footing(task),
            demand: &app.group(task.group).shape.demand,
        }));
        let own = tolls[before..].iter().filter(|toll| !toll.footing.borrowed);
        let mut partitions: Vec<_> = own.map(|toll| toll.footing.partition).collect();
        partitions.dedup();
        let is_lawful = tolls.len() > before
            && partitions
                .iter()
                .all(|&id| self.claimant.may_press(cluster, &draft.ledger, queue, id, tolls));
        if !is_lawful {
            tolls.truncate(before);
        }
        is_lawful
    }
}

/// The one of `lots` with which they make up for `lack`, when taken in order.
fn last_needed<'a>(lots: impl IntoIterator<Item = &'a Lot>, lack: &Vector) -> Option<Victim> {
    let mut lack = lack.clone();
    let last = lots.into_iter().find(|lot| {
        lack.apply(Sign::Remove, &lot.held);
        lack.is_zero()
    });
    last.map(|lot| lot.victim)
}

fn is_taken(draft: &Draft, victim: Victim) -> bool {
    draft.victims.iter().any(|taken| taken.prey == victim.prey)
}
