//! Filters and scores nodes for a task, giving tiers of equally good nodes, best first. Free room
//! plays no part here, so the result is cached for the round.

use std::rc::Rc;

use allot_model::TaintEffect;
use smallvec::SmallVec;

use crate::prelude::*;

/// A node's penalty for each unit of weight of a preference that it misses. It outweighs a
/// `PreferNoSchedule` taint, which outweighs an accelerator that the task would leave idle.
const MISSED_WEIGHT: u64 = 1 << 32;
const SOFT_TAINT: u64 = 1 << 16;
const IDLE_ACCELERATOR: u64 = 1;

/// Which nodes a task's tiers are made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TierScope {
    /// The task's own partitions, split into tiers by score.
    Own,
    /// The task's own partitions, one tier each.
    OwnUnscored,
    /// The shared partitions from which the task may borrow.
    Borrowed,
}

/// Feasible nodes of one partition that have the same score for a task. Never empty.
#[derive(Debug)]
pub(crate) struct NodeTier {
    /// Unique in its cache.
    pub id: usize,
    pub partition: PartitionId,
    pub borrowed: bool,
    pub nodes: RoaringBitmap,
}

/// All that tiers depend on, beside a task's constraints.
#[derive(PartialEq, Eq, Hash)]
struct TierKey {
    scope: TierScope,
    partitions: SmallVec<[PartitionId; 4]>,
    /// Whether the task or its queue listed `partitions`, whose order then outranks node scores.
    ranked: bool,
    /// The accelerators that the task requests.
    accelerators: SmallVec<[ResourceId; 2]>,
}

/// The tiers computed so far. They are valid while the nodes' labels, taints and states stay.
#[derive(Default)]
pub(crate) struct FeasibilityCache {
    known: HashMap<Constraints, HashMap<TierKey, Rc<[NodeTier]>>>,
    count: usize,
}

impl FeasibilityCache {
    /// The tiers of a group that has waiting tasks.
    pub fn tiers(
        &mut self,
        cluster: &Cluster,
        app: &App,
        group: GroupId,
        scope: TierScope,
    ) -> Rc<[NodeTier]> {
        let (queue, group) = (app.meta.queue, app.group(group));
        let TaskShape { demand, constraints, asked, .. } = &*group.shape;
        let requested = demand.iter().map(|(resource, _)| resource);
        let accelerators = requested.filter(|&id| cluster.catalog.name(id).is_accelerator());
        let key = TierKey {
            scope,
            partitions: match scope {
                TierScope::Borrowed => cluster.lenders(queue, &group.shape).into(),
                _ => group.partitions.iter().copied().collect(),
            },
            ranked: scope != TierScope::Borrowed
                && !(asked.is_empty() && cluster.tree.get(queue).default_partitions.is_empty()),
            accelerators: accelerators.collect(),
        };
        if let Some(tiers) = self.known.get(constraints).and_then(|known| known.get(&key)) {
            return tiers.clone();
        }
        let tiers: Rc<[NodeTier]> = compute_tiers(cluster, constraints, &key, self.count).into();
        self.count += tiers.len();
        self.known.entry(constraints.clone()).or_default().insert(key, tiers.clone());
        tiers
    }
}

fn compute_tiers(
    cluster: &Cluster,
    constraints: &Constraints,
    key: &TierKey,
    first_id: usize,
) -> Vec<NodeTier> {
    if key.partitions.is_empty() {
        return Vec::new();
    }
    let mut by_penalty = NodesByPenalty(BTreeMap::from([(0, cluster.nodes.eligible(constraints))]));
    if key.scope != TierScope::OwnUnscored {
        by_penalty.score(cluster, constraints, key);
    }
    let mut found = Vec::new();
    for (rank, &partition) in key.partitions.iter().enumerate() {
        let Some(members) = cluster.nodes.by_partition.get(&partition) else { continue };
        for (&penalty, nodes) in &by_penalty.0 {
            let order = (if key.ranked { rank } else { 0 }, penalty, rank);
            found.push((order, partition, nodes & members));
        }
    }
    found.retain(|(_, _, nodes)| !nodes.is_empty());
    found.sort_by_key(|&(key, _, _)| key);
    let borrowed = key.scope == TierScope::Borrowed;
    let tier = |((_, partition, nodes), id)| NodeTier { id, partition, borrowed, nodes };
    found.into_iter().zip(first_id..).map(tier).collect()
}

/// Nodes grouped by penalty; the lowest is best.
struct NodesByPenalty(BTreeMap<u64, RoaringBitmap>);

impl NodesByPenalty {
    fn score(&mut self, cluster: &Cluster, constraints: &Constraints, key: &TierKey) {
        let nodes = &cluster.nodes;
        for preference in &constraints.preferred {
            let missing = nodes.all() - nodes.matching(&preference.selector);
            self.demote(&missing, MISSED_WEIGHT * u64::from(preference.weight));
        }
        for (taint, tainted) in nodes.by_taint.iter() {
            if taint.effect == TaintEffect::PreferNoSchedule
                && !taint.is_tolerated(&constraints.tolerations)
            {
                self.demote(tainted, SOFT_TAINT);
            }
        }
        // Partitions whose policy does not steer tasks away from accelerator nodes.
        let spares = |id| cluster.partitions.policy_of(id).spare_accelerators;
        let exempt = key.partitions.iter().filter(|&&id| !spares(id));
        let exempt: Vec<_> = exempt.filter_map(|id| nodes.by_partition.get(id)).collect();
        for (resource, equipped) in nodes.by_resource.iter() {
            if cluster.catalog.name(*resource).is_accelerator()
                && !key.accelerators.contains(resource)
            {
                let spared = exempt.iter().fold(equipped.clone(), |spared, &nodes| spared - nodes);
                self.demote(&spared, IDLE_ACCELERATOR);
            }
        }
    }

    fn demote(&mut self, nodes: &RoaringBitmap, by: u64) {
        for (penalty, equals) in std::mem::take(&mut self.0) {
            let demoted = (penalty.saturating_add(by), &equals & nodes);
            for (penalty, part) in [demoted, (penalty, equals - nodes)] {
                if !part.is_empty() {
                    *self.0.entry(penalty).or_default() |= part;
                }
            }
        }
    }
}
