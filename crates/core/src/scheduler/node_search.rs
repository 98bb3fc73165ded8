//! Finds the emptiest or the fullest node with room for a task.
//!
//! Room only shrinks until somebody calls [`Search::reopen`], so a node that is found too full for
//! one size of task is not looked at again for it. A round costs its nodes plus its tasks, not
//! their product.

use std::collections::HashMap;

use allot_model::policy::Packing;
use roaring::RoaringBitmap;
use roaring::bitmap::IntoIter;

use super::feasibility::Route;
use crate::Cluster;
use crate::state::affinity::Bars;
use crate::state::ids::NodeId;
use crate::state::nodes::Loads;
use crate::state::resources::Vector;

/// A size of task, as numbered by one [`Search`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Size(usize);

/// What is known of the nodes for one size of task.
pub(crate) struct Misfits {
    demand: Vector,
    /// Those without room for it.
    full: RoaringBitmap,
    /// Those that would have room if they were emptied, once somebody has asked.
    large_enough: Option<RoaringBitmap>,
}

/// A [`Cursor`] that all tasks of one size on one route share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trail {
    size: Size,
    cursor: usize,
}

/// Where one turn looks for nodes: along its trail, unless its neighbours close some of the route.
pub(crate) struct Way {
    trail: Trail,
    /// The nodes that are open, and a cursor of its own.
    detour: Option<Box<(RoaringBitmap, Cursor)>>,
}

#[derive(Default)]
pub(crate) struct Search {
    sizes: HashMap<Vector, Size>,
    misfits: Vec<Misfits>,
    trails: HashMap<(usize, Size), Trail>,
    /// Each with the count of reopenings as of its last use.
    cursors: Vec<(u64, Cursor)>,
    reopenings: u64,
}

impl Search {
    pub fn size(&mut self, demand: &Vector) -> Size {
        self.sizes.get(demand).copied().unwrap_or_else(|| {
            let (size, (full, large_enough)) = (Size(self.misfits.len()), Default::default());
            self.misfits.push(Misfits { demand: demand.clone(), full, large_enough });
            self.sizes.insert(demand.clone(), size);
            size
        })
    }

    pub fn misfits(&mut self, demand: &Vector) -> &mut Misfits {
        let Size(index) = self.size(demand);
        &mut self.misfits[index]
    }

    pub fn large_enough(&mut self, cluster: &Cluster, demand: &Vector) -> &RoaringBitmap {
        self.misfits(demand).large_enough.get_or_insert_with(|| cluster.nodes.at_least(demand))
    }

    pub fn trail(&mut self, cluster: &Cluster, route: &Route, demand: &Vector) -> Trail {
        let size = self.size(demand);
        *self.trails.entry((route.id, size)).or_insert_with(|| {
            let packing = cluster.partitions.rules(route.partition).packing;
            self.cursors.push((self.reopenings, Cursor::new(packing)));
            Trail { size, cursor: self.cursors.len() - 1 }
        })
    }

    /// `trail` is that of `route`.
    pub fn way(&self, route: &Route, trail: Trail, bars: &Bars) -> Way {
        let detour = (!bars.is_empty()).then(|| {
            let packing = self.cursors[trail.cursor].1.packing;
            Box::new((&route.nodes - bars.nodes(), Cursor::new(packing)))
        });
        Way { trail, detour }
    }

    /// Those of `nodes` that have room now.
    pub fn roomy(
        &mut self,
        cluster: &Cluster,
        nodes: &RoaringBitmap,
        demand: &Vector,
    ) -> RoaringBitmap {
        let full = &mut self.misfits(demand).full;
        let unknown = (nodes - &*full).into_iter();
        full.extend(unknown.filter(|&node| !cluster.nodes.readings.has_room(NodeId(node), demand)));
        nodes - &*full
    }

    /// The best node of `route` that has room now. `way` is that route's.
    pub fn next(&mut self, cluster: &Cluster, route: &Route, way: &mut Way) -> Option<NodeId> {
        let trail = way.trail;
        if let Some((nodes, cursor)) = way.detour.as_deref_mut() {
            return cursor.next(cluster, nodes, &mut self.misfits[trail.size.0], |_| true);
        }
        let (seen, cursor) = &mut self.cursors[trail.cursor];
        if std::mem::replace(seen, self.reopenings) != self.reopenings {
            *cursor = Cursor::new(cursor.packing);
        }
        cursor.next(cluster, &route.nodes, &mut self.misfits[trail.size.0], |_| true)
    }

    /// How many more nodes were as full as the one that `way` last gave, when it came to them.
    pub fn peers(&self, way: &Way) -> usize {
        let cursor =
            way.detour.as_ref().map_or(&self.cursors[way.trail.cursor].1, |detour| &detour.1);
        cursor.batch.as_ref().map_or(0, |batch| batch.size_hint().0)
    }

    /// Forgets what is known of nodes on which room has come free.
    pub fn reopen(&mut self, nodes: impl IntoIterator<Item = NodeId>) {
        let nodes: RoaringBitmap = nodes.into_iter().map(|node| node.0).collect();
        self.misfits.iter_mut().for_each(|misfits| misfits.full -= &nodes);
        self.reopenings += 1;
    }
}

/// A walk over some nodes, a level of load at a time.
pub(crate) struct Cursor {
    packing: Packing,
    level: usize,
    /// What is left to try of that level.
    batch: Option<IntoIter>,
    /// When packing, the node that is being filled.
    current: Option<NodeId>,
    /// Those that have room in the books, but that the caller has turned down.
    refused: RoaringBitmap,
    is_dry: bool,
}

impl Cursor {
    pub fn new(packing: Packing) -> Self {
        let refused = RoaringBitmap::new();
        Self { packing, level: 0, batch: None, current: None, refused, is_dry: false }
    }

    /// The next of `nodes` that has room and that `accept` takes. One that it refuses is not
    /// offered again.
    pub fn next(
        &mut self,
        cluster: &Cluster,
        nodes: &RoaringBitmap,
        misfits: &mut Misfits,
        accept: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let loads = &cluster.nodes.loads;
        while !self.is_dry {
            let Some(node) =
                self.current.take().or_else(|| self.batch.as_mut()?.next().map(NodeId))
            else {
                self.refill(loads, nodes, &misfits.full);
                continue;
            };
            if self.packing == Packing::Spread && loads.level(node) > self.level {
                // It has been given work since, and comes up again with its new level.
            } else if !cluster.nodes.readings.has_room(node, &misfits.demand) {
                misfits.full.insert(node.0);
            } else if !accept(node) {
                self.refused.insert(node.0);
            } else {
                self.current = (self.packing == Packing::Pack).then_some(node);
                return Some(node);
            }
        }
        None
    }

    fn refill(&mut self, loads: &Loads, nodes: &RoaringBitmap, full: &RoaringBitmap) {
        let open = |level| {
            let batch = (loads.at(level) & nodes) - full - &self.refused;
            (!batch.is_empty()).then_some((level, batch))
        };
        // Loads only rise, so the levels that spreading has left behind stay empty.
        let found = match self.packing {
            _ if nodes.is_subset(full) => None,
            Packing::Spread => (self.level..Loads::LEVELS).find_map(open),
            Packing::Pack => (0..Loads::LEVELS).rev().find_map(open),
        };
        self.is_dry = found.is_none();
        if let Some((level, batch)) = found {
            (self.level, self.batch) = (level, Some(batch.into_iter()));
        }
    }
}
