//! Every question that pages, REST and the CLI can ask of a cluster.
//!
//! No query scans tasks, and totals come from running sums. A name that the cluster does not
//! have is an error, never an empty answer.

mod apps;
mod completion;
mod events;
mod heat;
mod labels;
mod loads;
mod members;
mod nodes;
mod order;
mod overview;
mod partitions;
mod placed;
mod policy;
mod queues;
mod tree;

use std::cmp::Reverse;

use allot_model::format::excerpt;
use allot_model::query::{NodeFilter, QueryError};
use allot_model::report::{NotReady, QueueUse};
use allot_model::sieve::Sieve;
use allot_model::{LabelKey, PartitionName, QueuePath, ResourceName, Selector};
use roaring::{MultiOps, RoaringBitmap};

pub use self::apps::{app, apps};
pub use self::completion::complete;
pub use self::events::events;
pub use self::heat::heat_map;
pub use self::labels::{facets, label_groups, label_nodes, labels};
pub use self::loads::{
    KeySpread, Loads, PoolLoad, QueueLoad, ValueLoad, key_spreads, loads, value_loads,
};
pub use self::members::{Member, member, members};
pub use self::nodes::{node, nodes, overrides};
pub use self::overview::overview;
pub use self::partitions::{partition, partitions};
pub(crate) use self::policy::preferred;
pub(crate) use self::queues::queue_row;
pub use self::queues::{queue, queues};
pub use self::tree::{Folds, queue_children, queue_matrix, queue_tree};
use crate::Cluster;
use crate::apps::App;
use crate::finding::nearest;
use crate::ids::{AppId, NodeId, PartitionId, QueueId, ResourceId, Scope};
use crate::nodes::{Holdings, KeyIndex, Node, Pool};
use crate::share::millionths;
use crate::vector::{Sign, Vector};

/// The most queues listed as the users of some nodes.
const MOST_QUEUES: usize = 20;

fn not_found<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> QueryError {
    QueryError::NotFound {
        kind: kind.into(),
        name: excerpt(name),
        nearest: nearest(name, known).map(excerpt),
    }
}

impl Cluster {
    pub(crate) fn find_partition(&self, name: &PartitionName) -> Result<PartitionId, QueryError> {
        self.partitions
            .id(name)
            .ok_or_else(|| not_found("partition", name.as_str(), self.partitions.names()))
    }

    pub(crate) fn find_app(&self, name: &str) -> Result<(AppId, &App), QueryError> {
        let known = self.apps.records.values().map(|app| &*app.head.id);
        self.apps.named(name).ok_or_else(|| not_found("application", name, known))
    }

    pub(crate) fn find_node(&self, name: &str) -> Result<(NodeId, &Node), QueryError> {
        let known = self.nodes.each(self.nodes.all()).map(|(_, node)| &*node.facts.name);
        let found = self.nodes.id(name).and_then(|id| Some((id, self.nodes.get(id)?)));
        found.ok_or_else(|| not_found("node", name, known))
    }

    pub(crate) fn find_scope(
        &self,
        partition: Option<&PartitionName>,
    ) -> Result<Scope, QueryError> {
        partition.map_or(Ok(Scope::Cluster), |name| self.find_partition(name).map(Scope::Partition))
    }

    pub(crate) fn find_queue(&self, path: &QueuePath) -> Result<QueueId, QueryError> {
        let known = self.tree.iter().map(|(_, queue)| queue.spec.path.as_str());
        self.tree.id(path).ok_or_else(|| not_found("queue", path.as_str(), known))
    }

    /// The queue of that name, or the root if there is no name.
    fn find_top(&self, path: Option<&QueuePath>) -> Result<QueueId, QueryError> {
        path.map_or(Ok(QueueId::ROOT), |path| self.find_queue(path))
    }

    fn find_resource(&self, name: &ResourceName) -> Result<ResourceId, QueryError> {
        let known = self.catalog.iter().map(|(_, name)| name.as_str());
        self.catalog.id(name).ok_or_else(|| not_found("resource", name.as_str(), known))
    }

    fn find_key(&self, key: &LabelKey) -> Result<&KeyIndex, QueryError> {
        let known = self.nodes.labels.keys().map(|(key, _)| key.as_str());
        self.nodes.labels.key(key).ok_or_else(|| not_found("label key", key.as_str(), known))
    }

    pub(crate) fn select(&self, filter: &NodeFilter) -> Result<RoaringBitmap, QueryError> {
        let mut nodes = self.nodes.matching(&filter.selector);
        if let Some(partition) = &filter.partition {
            self.nodes.by_partition.narrow(&mut nodes, &self.find_partition(partition)?);
        }
        if let Some(state) = &filter.state {
            self.nodes.by_state.narrow(&mut nodes, state);
        }
        if let Some(queue) = &filter.queue {
            self.require_itemised("queue")?;
            let below = self.tree.walk(self.find_queue(queue)?, |_| true);
            nodes &= below.filter_map(|queue| self.nodes.by_queue.get(&queue)).union();
        }
        self.sift(nodes, &filter.sieve)
    }

    fn sift(&self, mut nodes: RoaringBitmap, sieve: &Sieve) -> Result<RoaringBitmap, QueryError> {
        let Sieve { partitions, any_of, tolerations, size, room } = sieve;
        if !partitions.is_empty() {
            let ids: Vec<_> = partitions
                .iter()
                .map(|name| self.find_partition(name))
                .collect::<Result<_, _>>()?;
            nodes &= ids.iter().filter_map(|id| self.nodes.by_partition.get(id)).union();
        }
        if !any_of.is_empty() {
            nodes &= any_of
                .iter()
                .map(|term| self.nodes.matching_term(&Selector::default(), term))
                .union();
        }
        if let Some(tolerations) = tolerations {
            self.nodes.keep_tolerated(&mut nodes, tolerations);
        }
        // No node has any of a resource that the cluster has never met.
        if size
            .iter()
            .chain(room.iter())
            .any(|(name, amount)| amount > 0 && self.catalog.id(name).is_none())
        {
            nodes.clear();
        }
        if !size.is_zero() {
            nodes &= self.nodes.at_least(&self.catalog.vector(size));
        }
        if !room.is_zero() {
            let room = self.catalog.vector(room);
            nodes = nodes
                .iter()
                .filter(|&node| self.nodes.readings.has_room(NodeId(node), &room))
                .collect();
        }
        Ok(nodes)
    }

    fn require_itemised(&self, parameter: &str) -> Result<(), QueryError> {
        let unknown =
            || QueryError::bad(parameter, "this source does not say which queue uses which node");
        if self.itemised { Ok(()) } else { Err(unknown()) }
    }

    pub(crate) fn scope_name(&self, scope: Scope) -> Option<PartitionName> {
        scope.partition().map(|partition| self.partitions.get(partition).name.clone())
    }

    fn not_ready(&self, pool: &Pool) -> NotReady {
        let mut both = pool.cordoned.clone();
        both.apply(Sign::Add, &pool.down);
        let (capacity, used) = (self.catalog.dense(&both.capacity), self.catalog.dense(&both.used));
        NotReady { cordoned: pool.cordoned.nodes, down: pool.down.nodes, capacity, used }
    }

    /// The queues with the greatest share of any resource of some nodes, greatest first.
    fn top_queues(&self, holdings: &Holdings, capacity: &Vector) -> Option<Vec<QueueUse>> {
        let share = |(resource, used)| millionths(used, capacity.get(resource));
        let mut whole = Holdings::default();
        for holding in holdings.iter() {
            whole.apply(Sign::Add, (holding.queue, false), holding.tasks, &holding.used);
        }
        let mut holdings: Vec<_> = whole.iter().collect();
        holdings.sort_by_cached_key(|holding| Reverse(holding.used.iter().map(share).max()));
        let top = holdings.into_iter().take(MOST_QUEUES).map(|holding| QueueUse {
            queue: self.tree.path(holding.queue).clone(),
            used: self.catalog.sparse(&holding.used),
        });
        self.itemised.then(|| top.collect())
    }
}
