//! The sets of nodes that a task tries, best first. Room plays no part here.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use allot_model::TaintEffect;
use allot_model::spec::Constraints;
use roaring::RoaringBitmap;
use smallvec::SmallVec;

use crate::Cluster;
use crate::state::apps::{App, Shape};
use crate::state::ids::{GroupId, PartitionId, ResourceId};

/// What a node loses for each unit of weight of a preference that it misses. The task's own wishes
/// outweigh a taint that asks it to keep off, and that outweighs an idle accelerator.
const MISSED_WEIGHT: u64 = 1 << 32;
const SOFT_TAINT: u64 = 1 << 16;
const IDLE_ACCELERATOR: u64 = 1;

/// Which of a task's possible nodes are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    /// Those of its own partitions, divided by how much it prefers them.
    Own,
    /// The same, as one route for each partition.
    Whole,
    /// Those of the shared partitions from which it may borrow.
    Lent,
}

/// Nodes of one partition that suit a task equally well. It has at least one.
#[derive(Debug)]
pub(crate) struct Route {
    /// Unique in its atlas.
    pub id: usize,
    pub partition: PartitionId,
    pub borrowed: bool,
    pub nodes: RoaringBitmap,
}

/// All that routes depend on, beside a task's constraints.
#[derive(PartialEq, Eq, Hash)]
struct Purpose {
    reach: Reach,
    partitions: SmallVec<[PartitionId; 4]>,
    /// Whether somebody chose the order of `partitions`, so that it comes before preferences.
    ranked: bool,
    accelerators: SmallVec<[ResourceId; 2]>,
}

/// The routes worked out so far. They hold while the nodes stay as they are.
#[derive(Default)]
pub(crate) struct Atlas {
    known: HashMap<Constraints, HashMap<Purpose, Rc<[Route]>>>,
    count: usize,
}

impl Atlas {
    /// The routes of a group that has waiting tasks.
    pub fn routes(
        &mut self,
        cluster: &Cluster,
        app: &App,
        group: GroupId,
        reach: Reach,
    ) -> Rc<[Route]> {
        let (queue, group) = (app.head.queue, app.group(group));
        let Shape { demand, constraints, asked, .. } = &*group.shape;
        let requested = demand.iter().map(|(resource, _)| resource);
        let purpose = Purpose {
            reach,
            partitions: match reach {
                Reach::Lent => cluster.lenders(queue, &group.shape).into(),
                Reach::Own | Reach::Whole => group.partitions.iter().copied().collect(),
            },
            ranked: reach != Reach::Lent
                && !(asked.is_empty() && cluster.tree.get(queue).default_partitions.is_empty()),
            accelerators: requested
                .filter(|&id| cluster.catalog.name(id).is_accelerator())
                .collect(),
        };
        if let Some(routes) = self.known.get(constraints).and_then(|known| known.get(&purpose)) {
            return routes.clone();
        }
        let routes: Rc<[Route]> = chart(cluster, constraints, &purpose, self.count).into();
        self.count += routes.len();
        self.known.entry(constraints.clone()).or_default().insert(purpose, routes.clone());
        routes
    }
}

fn chart(
    cluster: &Cluster,
    constraints: &Constraints,
    purpose: &Purpose,
    first_id: usize,
) -> Vec<Route> {
    if purpose.partitions.is_empty() {
        return Vec::new();
    }
    let mut tiers = Tiers(BTreeMap::from([(0, cluster.nodes.eligible(constraints))]));
    if purpose.reach != Reach::Whole {
        tiers.weigh(cluster, constraints, purpose);
    }
    let mut found = Vec::new();
    for (rank, &partition) in purpose.partitions.iter().enumerate() {
        let Some(members) = cluster.nodes.by_partition.get(&partition) else { continue };
        for (&loss, nodes) in &tiers.0 {
            let key = (if purpose.ranked { rank } else { 0 }, loss, rank);
            found.push((key, partition, nodes & members));
        }
    }
    found.retain(|(_, _, nodes)| !nodes.is_empty());
    found.sort_by_key(|&(key, _, _)| key);
    let borrowed = purpose.reach == Reach::Lent;
    let numbered = found.into_iter().zip(first_id..);
    numbered.map(|((_, partition, nodes), id)| Route { id, partition, borrowed, nodes }).collect()
}

/// Nodes by how far each falls short of the ideal.
struct Tiers(BTreeMap<u64, RoaringBitmap>);

impl Tiers {
    fn weigh(&mut self, cluster: &Cluster, constraints: &Constraints, purpose: &Purpose) {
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
        let careless = purpose
            .partitions
            .iter()
            .filter(|&&id| !cluster.partitions.rules(id).spare_accelerators);
        let careless: Vec<_> = careless.filter_map(|id| nodes.by_partition.get(id)).collect();
        for (resource, equipped) in nodes.by_resource.iter() {
            if cluster.catalog.name(*resource).is_accelerator()
                && !purpose.accelerators.contains(resource)
            {
                let spared =
                    careless.iter().fold(equipped.clone(), |spared, &nodes| spared - nodes);
                self.demote(&spared, IDLE_ACCELERATOR);
            }
        }
    }

    fn demote(&mut self, nodes: &RoaringBitmap, by: u64) {
        for (loss, tier) in std::mem::take(&mut self.0) {
            for (loss, part) in [(loss.saturating_add(by), &tier & nodes), (loss, tier - nodes)] {
                if !part.is_empty() {
                    *self.0.entry(loss).or_default() |= part;
                }
            }
        }
    }
}
