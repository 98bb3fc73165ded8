//! Chooses victims: borrowers first, then the lowest priority, then the newest, and drivers last.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use roaring::{MultiOps, RoaringBitmap};

use super::rights::{Claimant, Toll};
use crate::Cluster;
use crate::ids::{AppId, NodeId, TaskId, Tick};
use crate::schedule::Blocked;
use crate::schedule::arrange::Call;
use crate::schedule::draft::Draft;
use crate::vector::{Sign, Vector};

/// When cheap victims use up what a queue can spare before there is room, so many of them are
/// passed over, one more each try.
const MOST_PASSED_OVER: usize = 8;

/// What is given up as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Prey {
    Reservation(AppId),
    Task(TaskId),
    Gang(AppId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// Breaking one loses no work.
    Reservation,
    Borrower,
    Worker,
    Driver,
}

/// The least is taken first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Victim {
    class: Class,
    priority: i32,
    // Evicting a young task throws away the least work.
    started: Reverse<Tick>,
    pub prey: Reverse<Prey>,
}

impl Victim {
    pub fn app(self) -> AppId {
        match self.prey.0 {
            Prey::Reservation(app) | Prey::Gang(app) | Prey::Task(TaskId { app, .. }) => app,
        }
    }

    pub fn tasks(self, cluster: &Cluster) -> Vec<TaskId> {
        match self.prey.0 {
            Prey::Reservation(_) => Vec::new(),
            Prey::Task(task) => vec![task],
            Prey::Gang(app) => cluster.task_ids(app),
        }
    }

    /// Frees what it holds in `draft`, or with [`Sign::Remove`] gives it back.
    pub fn free(self, sign: Sign, cluster: &Cluster, draft: &mut Draft) {
        if let Prey::Reservation(app) = self.prey.0 {
            draft.free_reservation(sign, cluster, app);
        }
        let tasks = self.tasks(cluster);
        tasks.iter().for_each(|&task| draft.free_task(sign, cluster, task));
        let each = if self.class > Class::Borrower { 1 << 20 } else { 1 };
        sign.apply(&mut draft.cost, 1 + each * tasks.len() as u64);
    }
}

/// Where victims were last seen to be cheapest, for one call and others like it. What is stored
/// is checked again before it is used.
#[derive(Default)]
pub(super) struct Offers {
    /// By the dearest victim that room on each node takes, and then by how many.
    nodes: Option<BinaryHeap<Reverse<((Option<Victim>, usize), NodeId)>>>,
    /// For each max that is in the way, those who count against it, the cheapest last.
    reliefs: HashMap<Blocked, Vec<Victim>>,
}

/// The search for victims for one call.
pub(super) struct Hunt<'a> {
    pub call: &'a Call<'a>,
    pub claimant: &'a Claimant,
}

impl Hunt<'_> {
    /// Evicts the cheapest victims that make room for one task on one node, and gives that node.
    pub fn make_room(&self, offers: &mut Offers, draft: &mut Draft) -> Option<NodeId> {
        let price = |victims: &[Victim]| (victims.last().copied(), victims.len());
        let nodes = offers.nodes.get_or_insert_with(|| {
            let offer = |node| Some(Reverse((price(&self.clear(draft, node)?), node)));
            self.grounds(draft).into_iter().map(NodeId).filter_map(offer).collect()
        });
        loop {
            let Reverse((stored, node)) = nodes.pop()?;
            let Some(victims) = self.clear(draft, node) else { continue };
            nodes.push(Reverse((price(&victims), node)));
            if price(&victims) <= stored {
                victims.into_iter().for_each(|victim| self.evict(draft, victim));
                return Some(node);
            }
        }
    }

    /// Evicts the cheapest victim that counts against the max in `blocked`. False if there is none.
    pub fn relieve(&self, offers: &mut Offers, draft: &mut Draft, blocked: Blocked) -> bool {
        let (Blocked::Max { queue, scope, resource }, cluster) = (blocked, self.call.cluster)
        else {
            return false;
        };
        let victims = offers.reliefs.entry(blocked).or_insert_with(|| {
            let nodes = self.grounds(draft).into_iter().map(NodeId);
            let counts = |(victim, held): &(Victim, Vector)| {
                let leaf = cluster.apps.get(victim.app()).map(|app| app.head.queue);
                held.get(resource) > 0
                    && (victim.class != Class::Borrower || scope.partition().is_none())
                    && leaf
                        .is_some_and(|leaf| cluster.tree.lineage(leaf).any(|above| above == queue))
            };
            let mut all: Vec<_> =
                nodes.flat_map(|node| self.on(draft, node)).filter(counts).map(|it| it.0).collect();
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

    /// The nodes of the call that may have a lawful victim.
    fn grounds(&self, draft: &Draft) -> RoaringBitmap {
        let cluster = self.call.cluster;
        let queues = cluster.nodes.by_queue.iter();
        let open =
            queues.filter(|&(&queue, _)| self.claimant.has_claim_on(cluster, &draft.ledger, queue));
        (open.map(|(_, nodes)| nodes).union() | cluster.nodes.reserved()) & self.call.nodes
    }

    /// The victims that make room on `node`, cheapest first.
    fn clear(&self, draft: &Draft, node: NodeId) -> Option<Vec<Victim>> {
        let (cluster, demand) = (self.call.cluster, &self.call.shape().demand);
        if !cluster.nodes.get(node)?.block.totals.capacity.covers(demand) {
            return None;
        }
        let mut lack = Vector::default();
        demand.iter().for_each(|(id, needed)| lack.set(id, draft.lack(cluster, node, id, needed)));
        let mut present = self.on(draft, node);
        present.retain(|&(victim, _)| self.may_take(draft, victim, &mut Vec::new()));
        for passed_over in 0..=present.len().min(MOST_PASSED_OVER) {
            let (mut lack, mut tolls, mut chosen, mut was_refused) =
                (lack.clone(), Vec::new(), Vec::new(), false);
            for (victim, held) in &present[passed_over..] {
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

    /// What could be given up on `node`, cheapest first, each with what it holds there.
    fn on(&self, draft: &Draft, node: NodeId) -> Vec<(Victim, Vector)> {
        let cluster = self.call.cluster;
        let Some(record) = cluster.nodes.get(node) else { return Vec::new() };
        let tasks = record.tasks.iter().filter_map(|&id| {
            let app = cluster.apps.get(id.app).filter(|&app| !std::ptr::eq(app, self.call.app))?;
            let task = app.tasks.get(&id.number)?;
            let shape = &app.group(task.group).shape;
            let drives = shape.driver
                || (app.head.gang && app.groups.iter().any(|it| it.shape.driver && it.running > 0));
            let class = match (task.borrowed, drives) {
                (_, true) => Class::Driver,
                (true, _) => Class::Borrower,
                _ => Class::Worker,
            };
            let prey = Reverse(if app.head.gang { Prey::Gang(id.app) } else { Prey::Task(id) });
            let victim =
                Victim { class, priority: app.head.priority, started: Reverse(task.started), prey };
            Some((victim, shape.demand.clone()))
        });
        let reservation = cluster.nodes.holders.get(&node).and_then(|&id| {
            let (app, prey) = (cluster.apps.get(id)?, Reverse(Prey::Reservation(id)));
            let started = Reverse(app.reservation.as_ref()?.made);
            let victim =
                Victim { class: Class::Reservation, priority: app.head.priority, started, prey };
            Some((victim, record.block.totals.reserved.clone()))
        });
        let mut all: Vec<_> =
            tasks.chain(reservation).filter(|&(victim, _)| !is_taken(draft, victim)).collect();
        // A gang's tasks on the node become one victim.
        all.sort_by_key(|(victim, _)| victim.prey);
        all.dedup_by(|(other, more), (kept, held)| {
            if other.prey == kept.prey {
                *kept = (*kept).max(*other);
                held.add(more);
            }
            other.prey == kept.prey
        });
        all.sort_by_key(|&(victim, _)| victim);
        all
    }

    /// Whether `victim` may go on top of `tolls`, to which it is then added.
    fn may_take<'a>(&'a self, draft: &Draft, victim: Victim, tolls: &mut Vec<Toll<'a>>) -> bool {
        let (cluster, before) = (self.call.cluster, tolls.len());
        let Some(app) = cluster.apps.get(victim.app()) else { return false };
        let queue = app.head.queue;
        if !cluster.tree.get(queue).preemptible {
            return false;
        }
        if victim.class == Class::Reservation {
            let partition = self.call.route.partition;
            return app.reservation.is_some()
                && self.claimant.may_press(cluster, &draft.ledger, queue, partition, tolls);
        }
        let tasks = victim.tasks(cluster).into_iter().filter_map(|id| app.tasks.get(&id.number));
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

fn is_taken(draft: &Draft, victim: Victim) -> bool {
    draft.victims.iter().any(|taken| taken.prey == victim.prey)
}
