//! Every question that pages, REST and the CLI can ask of a cluster.
//!
//! No query scans tasks, and totals come from running sums. A name that the cluster does not
//! have is an error, never an empty answer.

mod app_groups;
mod app_list;
mod apps;
mod completion;
mod events;
mod heat_map;
mod label_keys;
mod labels;
mod matrix;
mod membership;
mod node_order;
mod node_room;
mod nodes;
mod overview;
mod partitions;
mod policy;
mod queue_detail;
mod queue_order;
mod queues;
mod search;
mod shares;
mod shortages;
mod snapshot_diff;
mod subset_usage;
mod tree;
mod unreported;
mod usage;
mod warnings;

use std::cmp::Reverse;

use allot_model::predicates::{NodePredicates, NodeSubset, RulePredicates};
use allot_model::query::NodeFilter;
use allot_model::report::{NotReady, QueueUse};
use roaring::MultiOps;

pub(crate) use self::app_groups::MAX_QUERY_BYTES;
pub use self::app_list::{AppFacets, apps};
pub(crate) use self::app_list::{AppsByCause, app_facets, apps_with_ids};
pub use self::apps::app;
pub use self::completion::complete;
pub use self::events::events;
pub use self::heat_map::heat_map;
pub use self::label_keys::{facets, labels, labels_by};
pub use self::labels::{GroupLayout, label_groups, label_groups_by, label_nodes};
pub use self::matrix::{MatrixOptions, queue_matrix};
pub use self::membership::{PartitionMember, member, members};
pub use self::nodes::{holders, maybe_reserved_on, node, nodes, overrides, scarce_resources};
pub use self::overview::overview;
pub use self::partitions::{partition, partitions};
pub(crate) use self::policy::preferred;
pub use self::queue_detail::{queue, queue_users};
pub use self::queue_order::default_resource;
pub(crate) use self::queues::queue_row;
pub use self::queues::queues;
pub use self::search::search;
pub use self::shares::share_resources;
pub use self::tree::{
    QueueOnPartition, ToggledQueues, TreeOptions, queue_children, queue_partitions, queue_tree,
};
pub use self::usage::{
    LabelKeyCoverage, LabelValueUsage, PartitionUsage, QueueUsageSample, UsageSample,
    label_key_coverage, label_value_usage, usage_sample,
};

use crate::prelude::*;
use crate::state::ratio::millionths;

impl Cluster {
    /// The nodes that pass `filter`.
    pub(crate) fn select(&self, filter: &NodeFilter) -> QueryResult<RoaringBitmap> {
        self.narrowed(self.nodes.found_by(&filter.selector, &self.partitions), filter)
    }

    /// As [`Self::select`], for a task's own selector, in which a bare word is always a label key.
    pub(crate) fn select_literally(&self, filter: &NodeFilter) -> QueryResult<RoaringBitmap> {
        self.narrowed(self.nodes.matching(&filter.selector), filter)
    }

    /// The bare words of `selector` that are no label key, and so find nodes by name or label value.
    pub fn search_words<'a>(&self, selector: &'a Selector) -> Vec<&'a str> {
        let words = selector.requirements().iter().filter(|part| self.nodes.is_search_word(part));
        words.map(|word| word.key.as_str()).collect()
    }

    pub fn count_nodes_with(&self, taint: &allot_model::Taint) -> u64 {
        self.nodes.by_taint.count(taint)
    }

    pub fn has_nodes_in_several_partitions(&self) -> bool {
        self.nodes.by_partition.len() > 1
    }

    /// Whether the source says which queue uses which node.
    pub fn knows_queues_by_node(&self) -> bool {
        self.lists_tasks
    }

    /// Those of `nodes` that pass all of `filter` but its selector.
    fn narrowed(
        &self,
        mut nodes: RoaringBitmap,
        filter: &NodeFilter,
    ) -> QueryResult<RoaringBitmap> {
        for pattern in &filter.taints {
            let taints = self.nodes.by_taint.iter().filter(|(taint, _)| pattern.tolerates(taint));
            nodes &= taints.map(|(_, tainted)| tainted).union();
        }
        if let Some(partition) = &filter.partition {
            self.nodes.by_partition.narrow(&mut nodes, &self.find_partition(partition)?);
        }
        if let Some(state) = &filter.state {
            self.nodes.by_state.narrow(&mut nodes, state);
        }
        if let Some(queue) = &filter.queue {
            self.require_tasks("queue")?;
            let below = self.tree.walk(self.find_queue(queue)?, |_| true);
            nodes &= below.filter_map(|queue| self.nodes.by_queue.get(&queue)).union();
        }
        let nodes = self.apply_predicates(nodes, &filter.predicates)?;
        Ok(nodes - self.excluded_by_rules(filter))
    }

    /// The nodes on which one more task would break the rules of `filter`.
    fn excluded_by_rules(&self, filter: &NodeFilter) -> RoaringBitmap {
        let NodePredicates { any_of, tolerations, rules, .. } = &filter.predicates;
        if *rules == RulePredicates::default() {
            return RoaringBitmap::new();
        }
        let constraints = Constraints {
            selector: filter.selector.clone(),
            any_of: any_of.clone(),
            tolerations: tolerations.clone().unwrap_or_default(),
            ..Constraints::default()
        };
        let all = self.affinity.exclusions_of(&self.nodes, &rules.to_rules(), &constraints);
        let is_asked = |rule| match rule {
            AffinityRule::ExistingAntiAffinity => rules.labels.is_some(),
            AffinityRule::Spread(index) => (index as usize) < rules.spread.len(),
            _ => true,
        };
        all.0.into_iter().filter(|(rule, _)| is_asked(*rule)).map(|(_, nodes)| nodes).union()
    }

    /// `nodes` in the form that a URL can carry.
    pub(crate) fn subset_of(&self, nodes: &RoaringBitmap) -> NodeSubset {
        let names = self.nodes.each(nodes).map(|(_, node)| &*node.info.name);
        NodeSubset { numbers: nodes.iter().collect(), checksum: NodeSubset::checksum_of(names) }
    }

    fn members_of(&self, subset: &NodeSubset) -> QueryResult<RoaringBitmap> {
        let nodes = RoaringBitmap::from_iter(&subset.numbers) & self.nodes.all();
        if self.subset_of(&nodes) == *subset {
            return Ok(nodes);
        }
        let cause = "the cluster's nodes have changed since this link was made; ask why again";
        Err(QueryError::bad("among", cause))
    }

    /// Those of `nodes` that pass all of `predicates` but its rules about other tasks.
    pub(crate) fn apply_predicates(
        &self,
        mut nodes: RoaringBitmap,
        predicates: &NodePredicates,
    ) -> QueryResult<RoaringBitmap> {
        let NodePredicates {
            partitions,
            any_of,
            tolerations,
            size,
            room,
            required,
            rules: _,
            among,
        } = predicates;
        if let Some(subset) = among {
            nodes &= self.members_of(subset)?;
        }
        if !partitions.is_empty() {
            let ids = partitions.iter().map(|name| self.find_partition(name));
            let ids: Vec<_> = ids.collect::<Result<_, _>>()?;
            nodes &= ids.iter().filter_map(|id| self.nodes.by_partition.get(id)).union();
        }
        if !any_of.is_empty() {
            nodes &= self.nodes.matching_any(any_of);
        }
        required.iter().for_each(|terms| nodes &= self.nodes.matching_any(terms));
        if let Some(tolerations) = tolerations {
            self.nodes.keep_tolerated(&mut nodes, tolerations);
        }
        // No node has a resource that is missing from the catalog.
        let mut amounts = size.iter().chain(room.iter());
        if amounts.any(|(name, amount)| amount > 0 && self.catalog.id(name).is_none()) {
            nodes.clear();
        }
        if !size.is_zero() {
            nodes &= self.nodes.at_least(&self.catalog.vector(size));
        }
        if !room.is_zero() {
            nodes = self.nodes_with_room(&nodes, &self.catalog.vector(room)).collect();
        }
        Ok(nodes)
    }

    /// Those of `nodes` that have free room for `demand`.
    pub(crate) fn nodes_with_room(
        &self,
        nodes: &RoaringBitmap,
        demand: &Amounts,
    ) -> impl Iterator<Item = u32> {
        nodes.iter().filter(|&node| self.nodes.utilization.has_room(NodeId(node), demand))
    }

    /// The whole cluster, and then each partition.
    fn every_scope(&self) -> Vec<Scope> {
        let partitions = self.listed_partitions().iter().map(|&id| Scope::Partition(id));
        [Scope::Cluster].into_iter().chain(partitions).collect()
    }

    /// Rejects `parameter` if the source does not list tasks, which it needs.
    fn require_tasks(&self, parameter: &str) -> QueryResult<()> {
        let unknown =
            || QueryError::bad(parameter, "this source does not say which queue uses which node");
        if self.lists_tasks { Ok(()) } else { Err(unknown()) }
    }

    fn not_ready(&self, totals: &TotalsByState) -> NotReady {
        let mut both = totals.cordoned.clone();
        both.apply(Sign::Add, &totals.down);
        let (capacity, used) = (self.catalog.dense(&both.capacity), self.catalog.dense(&both.used));
        NotReady { cordoned: totals.cordoned.nodes, down: totals.down.nodes, capacity, used }
    }

    /// The first `most` of the queues that use some nodes, and how many there are. They go by their
    /// use of `resource`, without those that use none, or else by their greatest share of any.
    fn top_queues(
        &self,
        allocations: &Allocations,
        capacity: &Amounts,
        resource: Option<ResourceId>,
        most: usize,
    ) -> (Option<Vec<QueueUse>>, u64) {
        let share = |(resource, used)| millionths(used, capacity.get(resource));
        let mut whole = Allocations::default();
        for allocation in allocations.iter() {
            whole.apply(Sign::Add, (allocation.queue, false), allocation.tasks, &allocation.used());
        }
        let mut uses: Vec<_> = whole.iter().map(|one| (one.queue, one.used())).collect();
        uses.retain(|(_, used)| resource.is_none_or(|resource| used.get(resource) > 0));
        uses.sort_by_cached_key(|(_, used)| {
            Reverse(resource.map(|id| used.get(id)).or_else(|| used.iter().map(share).max()))
        });
        let top = uses.iter().take(most).map(|(queue, used)| QueueUse {
            queue: self.tree.path(*queue).clone(),
            used: self.catalog.sparse(used),
        });
        (self.lists_tasks.then(|| top.collect()), uses.len() as u64)
    }
}
