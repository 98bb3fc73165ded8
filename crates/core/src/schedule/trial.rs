//! Placements tried on top of a cluster without changing it.
//!
//! Invariant: the placements, taken together, overfill no node and pass no max.

use std::collections::HashMap;

use allot_model::spec::Constraints;
use roaring::RoaringBitmap;

use super::{Blocked, Placement};
use crate::Cluster;
use crate::apps::App;
use crate::ids::{AppId, GroupId, NodeId, PartitionId, QueueId, Scope};
use crate::vector::{Sign, Vector};

/// The nodes that may still take one kind of task on one partition.
///
/// Room only shrinks during a trial, so a node found full is dropped and never looked at again.
struct Search {
    nodes: RoaringBitmap,
    /// Whether any node suited the task, room aside.
    matched: bool,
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

    /// Runs `attempt`, and takes back all that it placed if it fails.
    pub fn all_or_none<E>(
        &mut self,
        attempt: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let before = self.placements.len();
        self.dropped.clear();
        attempt(self).inspect_err(|_| {
            let undone = self.placements.split_off(before);
            undone.iter().for_each(|&placement| self.enter(Sign::Remove, placement));
            let freed: RoaringBitmap = undone.iter().map(|placement| placement.node.0).collect();
            for (search, node) in self.dropped.drain(..).filter(|(_, node)| freed.contains(node.0))
            {
                self.searches[search].nodes.insert(node.0);
            }
        })
    }

    /// Places the waiting tasks of a group, filling its partitions in order, on nodes of `domain`
    /// if there is one. If some are left, gives what stopped them on each partition.
    pub fn place(
        &mut self,
        (id, app): (AppId, &'a App),
        group: GroupId,
        domain: Option<&RoaringBitmap>,
    ) -> Result<(), Vec<Blocked>> {
        let entry = app.group(group);
        let mut left = u64::from(entry.pending);
        let mut reasons = Vec::new();
        for &partition in entry.partitions.iter() {
            let search = self.search(&entry.shape.constraints, &entry.shape.demand, partition);
            if !self.searches[search].matched {
                continue;
            }
            let limit = self.allowance(app.head.queue, partition, &entry.shape.demand);
            let mut allowed = limit.map_or(left, |(count, _)| count.min(left));
            while allowed > 0 {
                let Some(node) = self.find(search, &entry.shape.demand, domain) else { break };
                let placement = Placement { app: id, group, node };
                self.enter(Sign::Add, placement);
                self.placements.push(placement);
                (allowed, left) = (allowed - 1, left - 1);
            }
            if left == 0 {
                return Ok(());
            }
            reasons.push(
                limit
                    .filter(|_| allowed == 0)
                    .map_or(Blocked::NoRoom { partition }, |(_, reason)| reason),
            );
        }
        if reasons.is_empty() {
            let closed = self.cluster.closed_by(app.head.queue, Scope::Cluster);
            reasons.push(closed.map_or(Blocked::NoNodes, |queue| Blocked::Closed {
                queue,
                scope: Scope::Cluster,
            }));
        }
        Err(reasons)
    }

    /// How many more such tasks the maxima allow, and the one that binds; `None` is unlimited.
    fn allowance(
        &self,
        queue: QueueId,
        partition: PartitionId,
        demand: &Vector,
    ) -> Option<(u64, Blocked)> {
        let cluster = self.cluster;
        let steps = || cluster.steps(queue, Scope::Partition(partition));
        if let Some(step) = steps().find(|step| step.limits.closed) {
            return Some((0, Blocked::Closed { queue: step.queue, scope: step.scope }));
        }
        let counts = steps()
            .filter(|step| !cluster.counts_pending(step.queue, step.scope))
            .flat_map(|step| {
                let added = self.added.get(&(step.queue, step.scope));
                demand.iter().filter_map(move |(resource, each)| {
                    let left = cluster.left(step, resource, step.limits.cap(resource)?);
                    let count =
                        left.saturating_sub(added.map_or(0, |added| added.get(resource))) / each;
                    Some((
                        count.try_into().unwrap_or(u64::MAX),
                        Blocked::AtMax { queue: step.queue, scope: step.scope, resource },
                    ))
                })
            });
        counts.min_by_key(|&(count, _)| count)
    }

    fn search(
        &mut self,
        constraints: &'a Constraints,
        demand: &'a Vector,
        partition: PartitionId,
    ) -> usize {
        *self.search_ids.entry((constraints, demand, partition)).or_insert_with(|| {
            let mut nodes = self.cluster.nodes.eligible(constraints);
            self.cluster.nodes.by_partition.narrow(&mut nodes, &partition);
            // Each search of each plan starts somewhere else, or the first nodes would fill first.
            let turn = self
                .cluster
                .version()
                .wrapping_add(self.searches.len() as u64)
                .wrapping_mul(0x9E37_79B9);
            let next = nodes.select(turn.checked_rem(nodes.len()).unwrap_or(0) as u32).unwrap_or(0);
            self.searches.push(Search { matched: !nodes.is_empty(), nodes, next });
            self.searches.len() - 1
        })
    }

    fn find(
        &mut self,
        search: usize,
        demand: &Vector,
        domain: Option<&RoaringBitmap>,
    ) -> Option<NodeId> {
        loop {
            let Search { nodes, next, .. } = &self.searches[search];
            let node = NodeId(match domain {
                None => nodes.range(*next..).next().or_else(|| nodes.min())?,
                Some(domain) => domain
                    .range(*next..)
                    .chain(domain.range(..*next))
                    .find(|&node| nodes.contains(node))?,
            });
            self.searches[search].next = node.0 + 1;
            let room = self
                .room
                .get(&node)
                .or_else(|| Some(&self.cluster.nodes.get(node)?.block.totals.free))?;
            if demand.iter().all(|(resource, needed)| needed <= room.get(resource)) {
                return Some(node);
            }
            self.searches[search].nodes.remove(node.0);
            self.dropped.push((search, node));
        }
    }

    fn enter(&mut self, sign: Sign, placement: Placement) {
        let cluster = self.cluster;
        let (Some(app), Some(node)) =
            (cluster.apps.get(placement.app), cluster.nodes.get(placement.node))
        else {
            return;
        };
        let demand = &app.group(placement.group).shape.demand;
        let room =
            self.room.entry(placement.node).or_insert_with(|| node.block.totals.free.clone());
        room.apply(if sign == Sign::Add { Sign::Remove } else { Sign::Add }, demand);
        for step in cluster.steps(app.head.queue, Scope::Partition(node.block.partition)) {
            self.added.entry((step.queue, step.scope)).or_default().apply(sign, demand);
        }
    }
}
