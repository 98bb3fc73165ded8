//! Finds the emptiest or the fullest node with room for a task.
//!
//! Free room only shrinks until [`NodeSearch::invalidate`] is called, so a node found too full for
//! one size of task is not checked again for that size. A round therefore costs its nodes plus its
//! tasks, not their product.

use allot_model::policy::NodeScoring;
use roaring::bitmap::IntoIter;

use super::feasibility::NodeTier;
use crate::prelude::*;

/// The index of a resource request among those that one [`NodeSearch`] has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SizeClass(usize);

/// What is known of the nodes for one size of task.
pub(crate) struct FitCache {
    demand: Amounts,
    /// Nodes known to lack room for `demand`.
    full: RoaringBitmap,
    /// Nodes whose capacity covers `demand`. Computed on first use.
    large_enough: Option<RoaringBitmap>,
}

/// A [`NodeCursor`] that all tasks of one size on one tier share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SharedCursor {
    size: SizeClass,
    cursor: usize,
}

/// Where one batch looks for nodes: the tier's shared cursor, unless affinity rules exclude some of
/// the tier.
pub(crate) struct NodeWalk {
    shared: SharedCursor,
    /// The nodes that pod affinity allows, and a private cursor over them.
    restricted: Option<Box<(RoaringBitmap, NodeCursor)>>,
}

/// What one round has learnt of which nodes are too full for each size of task.
#[derive(Default)]
pub(crate) struct NodeSearch {
    sizes: HashMap<Amounts, SizeClass>,
    fit_cache: Vec<FitCache>,
    shared_cursors: HashMap<(usize, SizeClass), SharedCursor>,
    /// Each cursor, with `invalidations` as of its last use. A cursor restarts if that has changed.
    cursors: Vec<(u64, NodeCursor)>,
    invalidations: u64,
    pub exclusions: LastExclusions,
}

impl NodeSearch {
    pub fn size(&mut self, demand: &Amounts) -> SizeClass {
        self.sizes.get(demand).copied().unwrap_or_else(|| {
            let (size, full) = (SizeClass(self.fit_cache.len()), RoaringBitmap::new());
            self.fit_cache.push(FitCache { demand: demand.clone(), full, large_enough: None });
            self.sizes.insert(demand.clone(), size);
            size
        })
    }

    pub fn fit_cache(&mut self, demand: &Amounts) -> &mut FitCache {
        let SizeClass(index) = self.size(demand);
        &mut self.fit_cache[index]
    }

    pub fn large_enough(&mut self, cluster: &Cluster, demand: &Amounts) -> &RoaringBitmap {
        self.fit_cache(demand).large_enough.get_or_insert_with(|| cluster.nodes.at_least(demand))
    }

    pub fn shared_cursor(
        &mut self,
        cluster: &Cluster,
        tier: &NodeTier,
        demand: &Amounts,
    ) -> SharedCursor {
        let size = self.size(demand);
        *self.shared_cursors.entry((tier.id, size)).or_insert_with(|| {
            let packing = cluster.partitions.policy_of(tier.partition).packing;
            self.cursors.push((self.invalidations, NodeCursor::new(packing)));
            SharedCursor { size, cursor: self.cursors.len() - 1 }
        })
    }

    /// Starts a walk over `tier`. `shared` must be that tier's cursor.
    pub fn walk(&self, tier: &NodeTier, shared: SharedCursor, exclusions: &Exclusions) -> NodeWalk {
        let restricted = (!exclusions.is_empty()).then(|| {
            let packing = self.cursors[shared.cursor].1.packing;
            Box::new((&tier.nodes - exclusions.nodes(), NodeCursor::new(packing)))
        });
        NodeWalk { shared, restricted }
    }

    /// Those of `nodes` that have room now.
    pub fn with_room(
        &mut self,
        cluster: &Cluster,
        nodes: &RoaringBitmap,
        demand: &Amounts,
    ) -> RoaringBitmap {
        let full = &mut self.fit_cache(demand).full;
        let is_full = |&node: &u32| !cluster.nodes.utilization.has_room(NodeId(node), demand);
        full.extend((nodes - &*full).into_iter().filter(is_full));
        nodes - &*full
    }

    /// The rule to blame if some of `nodes` have room for `demand` and `exclusions` leave none.
    pub fn rule_to_blame(
        &mut self,
        cluster: &Cluster,
        (nodes, demand): (&RoaringBitmap, &Amounts),
        exclusions: &Exclusions,
    ) -> Option<AffinityRule> {
        if exclusions.is_empty() {
            return None;
        }
        let full = &mut self.fit_cache(demand).full;
        exclusions.blame_among(&(nodes - &*full), |node| {
            let has_room = cluster.nodes.utilization.has_room(node, demand);
            if !has_room {
                full.insert(node.0);
            }
            has_room
        })
    }

    /// The best node of `tier` that has room now. `walk` must have been made for that tier.
    pub fn next(
        &mut self,
        cluster: &Cluster,
        tier: &NodeTier,
        walk: &mut NodeWalk,
    ) -> Option<NodeId> {
        let shared = walk.shared;
        if let Some((nodes, cursor)) = walk.restricted.as_deref_mut() {
            return cursor.next(cluster, nodes, &mut self.fit_cache[shared.size.0], |_| true);
        }
        let (seen, cursor) = &mut self.cursors[shared.cursor];
        if std::mem::replace(seen, self.invalidations) != self.invalidations {
            *cursor = NodeCursor::new(cursor.packing);
        }
        cursor.next(cluster, &tier.nodes, &mut self.fit_cache[shared.size.0], |_| true)
    }

    /// How many nodes are left to try at the load level of the node that `walk` last returned.
    pub fn peers(&self, walk: &NodeWalk) -> usize {
        let shared = &self.cursors[walk.shared.cursor].1;
        let cursor = walk.restricted.as_deref().map_or(shared, |(_, own)| own);
        cursor.batch.as_ref().map_or(0, |batch| batch.size_hint().0)
    }

    /// Forgets what is known of nodes on which room has come free.
    pub fn invalidate(&mut self, nodes: impl IntoIterator<Item = NodeId>) {
        let nodes: RoaringBitmap = nodes.into_iter().map(|node| node.0).collect();
        self.fit_cache.iter_mut().for_each(|fit_cache| fit_cache.full -= &nodes);
        self.invalidations += 1;
    }
}

/// Visits nodes one load level at a time: emptiest first to spread, fullest first to pack.
pub(crate) struct NodeCursor {
    packing: NodeScoring,
    level: usize,
    /// The nodes at `level` that are still to be tried.
    batch: Option<IntoIter>,
    /// When packing, the node that is being filled.
    current: Option<NodeId>,
    /// Nodes that have room, but that the caller has refused.
    refused: RoaringBitmap,
    is_exhausted: bool,
}

impl NodeCursor {
    pub fn new(packing: NodeScoring) -> Self {
        let refused = RoaringBitmap::new();
        Self { packing, level: 0, batch: None, current: None, refused, is_exhausted: false }
    }

    /// The next of `nodes` that has room and passes `accept`. A refused node is not offered again.
    pub fn next(
        &mut self,
        cluster: &Cluster,
        nodes: &RoaringBitmap,
        fit_cache: &mut FitCache,
        accept: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let loads = &cluster.nodes.loads;
        while !self.is_exhausted {
            let Some(node) =
                self.current.take().or_else(|| self.batch.as_mut()?.next().map(NodeId))
            else {
                self.refill(loads, nodes, &fit_cache.full);
                continue;
            };
            if self.packing == NodeScoring::Spread && loads.level(node) > self.level {
                // The node's load has risen since the batch was made; it comes up at its new level.
            } else if !cluster.nodes.utilization.has_room(node, &fit_cache.demand) {
                fit_cache.full.insert(node.0);
            } else if !accept(node) {
                self.refused.insert(node.0);
            } else {
                self.current = (self.packing == NodeScoring::Pack).then_some(node);
                return Some(node);
            }
        }
        None
    }

    fn refill(&mut self, loads: &LoadIndex, nodes: &RoaringBitmap, full: &RoaringBitmap) {
        let open = |level| {
            let batch = (loads.at(level) & nodes) - full - &self.refused;
            (!batch.is_empty()).then_some((level, batch))
        };
        // Loads only rise, so the levels that spreading has left behind stay empty.
        let found = match self.packing {
            _ if nodes.is_subset(full) => None,
            NodeScoring::Spread => (self.level..LoadIndex::LEVELS).find_map(open),
            NodeScoring::Pack => (0..LoadIndex::LEVELS).rev().find_map(open),
        };
        self.is_exhausted = found.is_none();
        if let Some((level, batch)) = found {
            (self.level, self.batch) = (level, Some(batch.into_iter()));
        }
    }
}
