//! Placements tried on top of a cluster without changing it.
//!
//! Invariant: the placements, taken together, overfill no node and pass no max.

use std::collections::HashMap;

use allot_model::spec::Constraints;
use roaring::RoaringBitmap;

use super::{Blocked, Hold, Placement};
use crate::Cluster;
use crate::apps::{App, Group, Shape};
use crate::ids::{AppId, GroupId, NodeId, PartitionId, QueueId, Scope};
use crate::quota::Step;
use crate::vector::{Sign, Vector};

/// The nodes that may still take one kind of task on one partition.
///
/// Room only shrinks during a trial, so a node found full is dropped and never looked at again.
struct Search {
    nodes: RoaringBitmap,
    /// How many nodes suit the task, room aside.
    suited: u64,
    /// Tasks take the nodes in turn from here, which spreads them.
    next: u32,
}

pub(super) struct Trial<'a> {
    cluster: &'a Cluster,
    pub placements: Vec<Placement>,
    /// The room left on each node that has been given a task.
    room: HashMap<NodeId, Vector>,
    /// What the placements add to each queue that has limits.
    added: HashMap<(QueueId, Scope), Vector>,
    searches: Vec<Search>,
    search_ids: HashMap<(&'a Constraints, &'a Vector, PartitionId), usize>,
    /// The nodes dropped from searches during the current attempt.
    dropped: Vec<(usize, NodeId)>,
}

impl<'a> Trial<'a> {
    pub fn over(cluster: &'a Cluster) -> Self {
        let (placements, room, added, searches, search_ids, dropped) = Default::default();
        Self { cluster, placements, room, added, searches, search_ids, dropped }
    }

    /// Runs `attempt`, and takes back all that it placed unless it gives true.
    pub fn all_or_none(&mut self, attempt: impl FnOnce(&mut Self) -> bool) -> bool {
        let before = self.placements.len();
        self.dropped.clear();
        if attempt(self) {
            return true;
        }
        let undone = self.placements.split_off(before);
        undone.iter().for_each(|&placement| self.enter(Sign::Remove, placement));
        let freed: RoaringBitmap = undone.iter().map(|placement| placement.node.0).collect();
        for (search, node) in self.dropped.drain(..).filter(|(_, node)| freed.contains(node.0)) {
            self.searches[search].nodes.insert(node.0);
        }
        false
    }

    /// How many nodes suit the tasks of `group`, room aside.
    pub fn choice(&mut self, group: &'a Group) -> u64 {
        let suited = |&partition| {
            let search = self.search(&group.shape, partition);
            self.searches[search].suited
        };
        group.partitions.iter().map(suited).sum()
    }

    /// Places the waiting tasks of a group, filling its partitions in order, on nodes of `domain`
    /// if there is one. True if none is left.
    ///
    /// `hold` learns of each partition that ran out even so: tasks that spill from it may take the
    /// room that the rest of their gang needs.
    pub fn place(
        &mut self,
        id: AppId,
        app: &'a App,
        group: GroupId,
        domain: Option<&RoaringBitmap>,
        hold: &mut Hold,
    ) -> bool {
        let (queue, Group { shape, partitions, pending, .. }) = (app.head.queue, app.group(group));
        let mut left = u64::from(*pending);
        let mut reasons = Vec::new();
        for &partition in partitions.iter() {
            let search = self.search(shape, partition);
            if self.searches[search].suited == 0 {
                continue;
            }
            let limit = self.allowance(queue, partition, &shape.demand);
            let allowed = limit.map_or(left, |(count, _)| count.min(left));
            let placed = self.fill(search, domain, allowed, (id, group, &shape.demand));
            left -= placed;
            if left == 0 {
                return true;
            }
            let reason = match limit {
                Some((_, reason)) if placed == allowed => reason,
                _ => Blocked::NoRoom { partition },
            };
            hold.waits.extend(reason.wait());
            reasons.push(reason);
        }
        let closed = || {
            let scope = Scope::Cluster;
            Some(Blocked::Closed { queue: self.cluster.closed_by(queue, scope)?, scope })
        };
        hold.blame((group, reasons.into_iter().min().or_else(closed).unwrap_or(Blocked::NoNodes)));
        false
    }

    /// How many more such tasks the maxima allow, and the one that binds; `None` is unlimited.
    fn allowance(
        &self,
        queue: QueueId,
        partition: PartitionId,
        demand: &Vector,
    ) -> Option<(u64, Blocked)> {
        let steps = || self.cluster.steps(queue, Scope::Partition(partition));
        if let Some(Step { queue, scope, .. }) = steps().find(|step| step.limits.closed) {
            return Some((0, Blocked::Closed { queue, scope }));
        }
        steps().flat_map(|step| self.allowed_by(step, demand)).min_by_key(|&(count, _)| count)
    }

    /// For each resource in `demand` that `step` limits, how many more such tasks it allows.
    fn allowed_by(&self, step: Step<'_>, demand: &Vector) -> impl Iterator<Item = (u64, Blocked)> {
        let Step { queue, scope, limits } = step;
        demand.iter().filter_map(move |(resource, each)| {
            let cap = limits.cap(resource)?;
            // Not `held`: where waiting work counts, these tasks would stand in their own way.
            let placed = self.cluster.placed(queue, scope, resource, cap.absolute);
            let added = self.added.get(&(queue, scope)).map_or(0, |added| added.get(resource));
            let count = cap.amount.saturating_sub(placed).saturating_sub(added) / each;
            Some((count.try_into().unwrap_or(u64::MAX), Blocked::AtMax { queue, scope, resource }))
        })
    }

    fn search(&mut self, shape: &'a Shape, partition: PartitionId) -> usize {
        let key = (&shape.constraints, &shape.demand, partition);
        *self.search_ids.entry(key).or_insert_with(|| {
            let mut nodes = self.cluster.nodes.eligible(&shape.constraints);
            self.cluster.nodes.by_partition.narrow(&mut nodes, &partition);
            // Each search of each plan starts somewhere else, or the first nodes would fill first.
            let turn = self.cluster.version().wrapping_add(self.searches.len() as u64);
            let start = turn.wrapping_mul(0x9E37_79B9).checked_rem(nodes.len()).unwrap_or(0);
            let next = nodes.select(start as u32).unwrap_or(0);
            self.searches.push(Search { suited: nodes.len(), nodes, next });
            self.searches.len() - 1
        })
    }

    /// Places up to `most` tasks on the nodes of a search that are in `domain`, and gives how many.
    fn fill(
        &mut self,
        search: usize,
        domain: Option<&RoaringBitmap>,
        most: u64,
        (app, group, demand): (AppId, GroupId, &Vector),
    ) -> u64 {
        let mut within = domain.map(|domain| domain & &self.searches[search].nodes);
        let mut placed = 0;
        while placed < most {
            let Search { nodes, next, .. } = &mut self.searches[search];
            let open = within.as_ref().unwrap_or(nodes);
            let Some(node) = open.range(*next..).next().or_else(|| open.min()) else { break };
            *next = node + 1;
            let placement = Placement { app, group, node: NodeId(node) };
            if self.has_room(placement.node, demand) {
                self.enter(Sign::Add, placement);
                self.placements.push(placement);
                placed += 1;
            } else {
                for open in within.iter_mut().chain([&mut self.searches[search].nodes]) {
                    open.remove(node);
                }
                self.dropped.push((search, placement.node));
            }
        }
        placed
    }

    fn has_room(&self, node: NodeId, demand: &Vector) -> bool {
        let untouched = || Some(&self.cluster.nodes.get(node)?.block.totals.free);
        let room = self.room.get(&node).or_else(untouched);
        room.is_some_and(|room| {
            demand.iter().all(|(resource, needed)| needed <= room.get(resource))
        })
    }

    fn enter(&mut self, sign: Sign, placement: Placement) {
        let cluster = self.cluster;
        let Some(app) = cluster.apps.get(placement.app) else { return };
        let Some(node) = cluster.nodes.get(placement.node) else { return };
        let demand = &app.group(placement.group).shape.demand;
        let room =
            self.room.entry(placement.node).or_insert_with(|| node.block.totals.free.clone());
        room.apply(sign.opposite(), demand);
        let steps = cluster.steps(app.head.queue, Scope::Partition(node.block.partition));
        for step in steps.filter(|step| !step.limits.caps.is_empty()) {
            self.added.entry((step.queue, step.scope)).or_default().apply(sign, demand);
        }
    }
}
