//! Filters and scores nodes for a task, giving tiers of equally good nodes, best first. Free room
//! plays no part here, so the result is cached for the round.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use allot_model::TaintEffect;
use allot_model::spec::Constraints;
use roaring::RoaringBitmap;
use smallvec::SmallVec;

use crate::Cluster;
use crate::state::apps::{App, TaskShape};
use crate::state::ids::{GroupId, PartitionId, ResourceId};

/// What a node loses for each unit of weight of a preference that it misses. The task's own wishes
/// outweigh a taint that asks it to keep off, and that outweighs an idle accelerator.
const MISSED_WEIGHT: u64 = 1 << 32;
const SOFT_TAINT: u64 = 1 << 16;
const IDLE_ACCELERATOR: u64 = 1;

/// Which of a task's possible nodes are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TierScope {
    /// Those of its own partitions, divided by how much it prefers them.
    Own,
    /// The same, as one tier for each partition.
    OwnUnscored,
    /// Those of the shared partitions from which it may borrow.
    Borrowed,
}

/// Nodes of one partition that suit a task equally well. It has at least one.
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
    /// Whether somebody chose the order of `partitions`, so that it comes before preferences.
    ranked: bool,
    accelerators: SmallVec<[ResourceId; 2]>,
}

/// The tiers worked out so far. They hold while the nodes stay as they are.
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
        let purpose = TierKey {
            scope,
            partitions: match scope {
                TierScope::Borrowed => cluster.lenders(queue, &group.shape).into(),
                TierScope::Own | TierScope::OwnUnscored => {
                    group.partitions.iter().copied().collect()
                }
            },
            ranked: scope != TierScope::Borrowed
                && !(asked.is_empty() && cluster.tree.get(queue).default_partitions.is_empty()),
            accelerators: requested
                .filter(|&id| cluster.catalog.name(id).is_accelerator())
                .collect(),
        };
        if let Some(tiers) = self.known.get(constraints).and_then(|known| known.get(&purpose)) {
            return tiers.clone();
        }
        let tiers: Rc<[NodeTier]> =
            compute_tiers(cluster, constraints, &purpose, self.count).into();
        self.count += tiers.len();
        self.known.entry(constraints.clone()).or_default().insert(purpose, tiers.clone());
        tiers
    }
}

fn compute_tiers(
    cluster: &Cluster,
    constraints: &Constraints,
    purpose: &TierKey,
    first_id: usize,
) -> Vec<NodeTier> {
    if purpose.partitions.is_empty() {
        return Vec::new();
    }
    let mut by_penalty = NodesByPenalty(BTreeMap::from([(0, cluster.nodes.eligible(constraints))]));
    if purpose.scope != TierScope::OwnUnscored {
        by_penalty.score(cluster, constraints, purpose);
    }
    let mut found = Vec::new();
    for (rank, &partition) in purpose.partitions.iter().enumerate() {
        let Some(members) = cluster.nodes.by_partition.get(&partition) else { continue };
        for (&penalty, nodes) in &by_penalty.0 {
            let key = (if purpose.ranked { rank } else { 0 }, penalty, rank);
            found.push((key, partition, nodes & members));
        }
    }
    found.retain(|(_, _, nodes)| !nodes.is_empty());
    found.sort_by_key(|&(key, _, _)| key);
    let borrowed = purpose.scope == TierScope::Borrowed;
    let numbered = found.into_iter().zip(first_id..);
    numbered
        .map(|((_, partition, nodes), id)| NodeTier { id, partition, borrowed, nodes })
        .collect()
}

/// Nodes by how far each falls short of the ideal.
struct NodesByPenalty(BTreeMap<u64, RoaringBitmap>);

impl NodesByPenalty {
    fn score(&mut self, cluster: &Cluster, constraints: &Constraints, purpose: &TierKey) {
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
        let unsparing = purpose
            .partitions
            .iter()
            .filter(|&&id| !cluster.partitions.policy_of(id).spare_accelerators);
        let unsparing: Vec<_> = unsparing.filter_map(|id| nodes.by_partition.get(id)).collect();
        for (resource, equipped) in nodes.by_resource.iter() {
            if cluster.catalog.name(*resource).is_accelerator()
                && !purpose.accelerators.contains(resource)
            {
                let spared =
                    unsparing.iter().fold(equipped.clone(), |spared, &nodes| spared - nodes);
                self.demote(&spared, IDLE_ACCELERATOR);
            }
        }
    }

    fn demote(&mut self, nodes: &RoaringBitmap, by: u64) {
        for (penalty, equals) in std::mem::take(&mut self.0) {
            for (penalty, part) in
                [(penalty.saturating_add(by), &equals & nodes), (penalty, equals - nodes)]
            {
                if !part.is_empty() {
                    *self.0.entry(penalty).or_default() |= part;
                }
            }
        }
    }
}
