//! What is in use at one moment, in the plain form that a history samples.
//!
//! Invariant: use counts work on nodes in any state, since it holds its room all the same, while
//! capacity is that of the ready ones. Users cost a visit to each running application; all else
//! comes from running sums.

use std::collections::BTreeMap;

use allot_model::report::AppState;
use allot_model::{LabelKey, NodeState, PartitionName, QueuePath, ResourceName, Resources};
use roaring::RoaringBitmap;

use crate::Cluster;
use crate::state::ids::{AppId, QueueId, Scope};
use crate::state::resources::{Amounts, Sign};

/// With more pairs of a queue and a partition than this, those with no work or quota are left out.
const MAX_IDLE_PAIRS: usize = 4_000;

/// The use of a whole cluster.
pub struct UsageSample<'a> {
    /// The resources that it has or uses.
    pub resources: Vec<ResourceName>,
    /// The cluster, and then each partition.
    pub pools: Vec<PartitionUsage<'a>>,
    /// Each queue across the cluster, and on the partitions that concern it.
    pub queues: Vec<QueueUsageSample<'a>>,
    /// What each user holds. Work that names no user is in no entry.
    pub users: Vec<(&'a str, Resources)>,
}

/// The use of a partition or of the cluster.
pub struct PartitionUsage<'a> {
    /// `None` is the cluster.
    pub partition: Option<&'a PartitionName>,
    /// What is requested of its nodes.
    pub used: Resources,
    /// What the queues hold there.
    pub queued: Resources,
    /// What other schedulers hold there.
    pub foreign: Resources,
    /// Its size.
    pub capacity: Resources,
}

/// The use of one queue at one scope.
pub struct QueueUsageSample<'a> {
    /// The queue.
    pub path: &'a QueuePath,
    /// `None` is across the cluster.
    pub partition: Option<&'a PartitionName>,
    /// Whether it has no children.
    pub is_leaf: bool,
    /// What its tasks request.
    pub used: Resources,
    /// What it is promised.
    pub guaranteed: Resources,
    /// Its resolved max. What is not listed is unlimited.
    pub max: Resources,
}

/// The use of the nodes that have one value of a label.
pub struct LabelValueUsage<'a> {
    /// `None` for the nodes without the label.
    pub value: Option<&'a str>,
    /// What is requested of them.
    pub used: Resources,
    /// Their size.
    pub capacity: Resources,
    /// What each leaf queue holds there; `None` if the source does not say.
    pub queues: Option<Vec<(&'a QueuePath, Resources)>>,
}

/// How widely one label key is used.
pub struct LabelKeyCoverage<'a> {
    /// The key.
    pub key: &'a LabelKey,
    /// How many values it has.
    pub values: usize,
    /// How many nodes have it.
    pub nodes: u64,
    /// Whether all do.
    pub is_on_all: bool,
}

/// The use of `cluster` by partition, queue and user.
pub fn usage_sample(cluster: &Cluster) -> UsageSample<'_> {
    let partitions = cluster.partitions.in_order();
    let scopes = [Scope::Cluster].into_iter();
    let scopes: Vec<_> = scopes.chain(partitions.iter().map(|&id| Scope::Partition(id))).collect();
    let pools: Vec<_> = scopes.iter().map(|&scope| pool(cluster, scope)).collect();
    let mut present = Resources::default();
    for pool in pools.iter().take(1) {
        [&pool.capacity, &pool.used, &pool.queued]
            .into_iter()
            .for_each(|amounts| present.add(amounts));
    }
    let takes_idle = cluster.tree.iter().count() * partitions.len() <= MAX_IDLE_PAIRS;
    let mut queues = Vec::new();
    for (id, queue) in cluster.tree.iter() {
        let mut wanted = vec![Scope::Cluster];
        wanted.extend(queue.partition_quotas.keys().map(|&partition| Scope::Partition(partition)));
        let busy = cluster.usages.account(id).scopes().filter(|(_, usage)| !usage.is_idle());
        wanted.extend(busy.map(|(scope, _)| scope));
        if takes_idle {
            wanted.extend(scopes.iter().copied().filter(|&scope| cluster.concerns(id, scope)));
        }
        wanted.sort_unstable();
        wanted.dedup();
        queues.extend(wanted.into_iter().map(|scope| queue_usage(cluster, id, scope)));
    }
    UsageSample { resources: present.present(), pools, queues, users: users(cluster) }
}

/// Every label key, by name.
pub fn label_key_coverage(cluster: &Cluster) -> Vec<LabelKeyCoverage<'_>> {
    let mut spreads = Vec::new();
    for (key, index) in cluster.nodes.labels.keys() {
        let (values, nodes) = (index.values.len(), index.nodes.len());
        let is_on_all = nodes == cluster.nodes.all().len();
        spreads.push(LabelKeyCoverage { key, values, nodes, is_on_all });
    }
    spreads
}

/// The use of the nodes by their value of `key`; nothing if no node has it.
pub fn label_value_usage<'a>(cluster: &'a Cluster, key: &LabelKey) -> Vec<LabelValueUsage<'a>> {
    let Some(index) = cluster.nodes.labels.key(key) else { return Vec::new() };
    let mut loads = Vec::new();
    for (value, nodes) in index.values.iter() {
        loads.push(value_usage(cluster, Some(&*value.0), nodes));
    }
    let without = cluster.nodes.all() - &index.nodes;
    if !without.is_empty() {
        loads.push(value_usage(cluster, None, &without));
    }
    loads
}

fn partition_name(cluster: &Cluster, scope: Scope) -> Option<&PartitionName> {
    scope.partition().map(|partition| &cluster.partitions.get(partition).name)
}

fn held(cluster: &Cluster, queue: QueueId, scope: Scope) -> Resources {
    let usage = cluster.usages.usage(queue, scope);
    let mut used = usage.used.clone();
    used.add(&usage.not_ready);
    cluster.catalog.sparse(&used)
}

fn pool(cluster: &Cluster, scope: Scope) -> PartitionUsage<'_> {
    let pool = cluster.nodes.pools().get(scope);
    let mut whole = pool.ready.clone();
    whole.apply(Sign::Add, &pool.cordoned);
    whole.apply(Sign::Add, &pool.down);
    PartitionUsage {
        partition: partition_name(cluster, scope),
        used: cluster.catalog.sparse(&whole.used),
        queued: held(cluster, QueueId::ROOT, scope),
        foreign: cluster.catalog.sparse(&whole.foreign),
        capacity: cluster.catalog.sparse(&pool.ready.capacity),
    }
}

fn queue_usage(cluster: &Cluster, id: QueueId, scope: Scope) -> QueueUsageSample<'_> {
    let max = cluster.catalog.iter().filter_map(|(resource, name)| {
        Some((name.clone(), cluster.resolved_max(id, scope, resource)?.1.amount))
    });
    QueueUsageSample {
        path: cluster.tree.path(id),
        partition: partition_name(cluster, scope),
        is_leaf: cluster.tree.get(id).is_leaf(),
        used: held(cluster, id, scope),
        guaranteed: cluster.catalog.sparse(&cluster.guaranteed(id, scope)),
        max: max.collect(),
    }
}

/// A source's own sums by user are whole even where its list of applications is not.
fn users(cluster: &Cluster) -> Vec<(&str, Resources)> {
    let mut sums: BTreeMap<&str, Amounts> = BTreeMap::new();
    let has_figures = !cluster.lists_tasks && !cluster.figures.users.is_empty();
    if has_figures {
        for figures in &cluster.figures.users {
            let used = cluster.catalog.vector(&figures.used);
            sums.entry(figures.user.as_str()).or_default().add(&used);
        }
    }
    // Another scheduler may call an application waiting while some of its tasks hold room.
    let states = [AppState::Running, AppState::Waiting];
    let live = states.iter().filter_map(|state| cluster.apps.by_state.get(state)).flatten();
    for app in live.filter_map(|id| cluster.apps.get(AppId(id))) {
        let used = match app.meta.totals() {
            Some(totals) if !has_figures => cluster.catalog.vector(&totals.used),
            None if !app.tasks.is_empty() => app.used(),
            _ => continue,
        };
        sums.entry(&*app.meta.user).or_default().add(&used);
    }
    sums.retain(|user, used| !user.is_empty() && !used.is_zero());
    sums.into_iter().map(|(user, used)| (user, cluster.catalog.sparse(&used))).collect()
}

fn value_usage<'a>(
    cluster: &'a Cluster,
    value: Option<&'a str>,
    nodes: &RoaringBitmap,
) -> LabelValueUsage<'a> {
    let (mut used, mut capacity) = (Amounts::default(), Amounts::default());
    let mut queues: BTreeMap<QueueId, Amounts> = BTreeMap::new();
    cluster.nodes.visit(nodes, |sign, sums| {
        used.apply(sign, &sums.totals.used);
        if sums.state == NodeState::Ready {
            capacity.apply(sign, &sums.totals.capacity);
        }
        for allocation in sums.queues.iter() {
            queues.entry(allocation.queue).or_default().apply(sign, &allocation.used);
        }
    });
    let busy = queues.iter().filter(|(_, used)| !used.is_zero());
    let busy = busy.map(|(&queue, used)| (cluster.tree.path(queue), cluster.catalog.sparse(used)));
    LabelValueUsage {
        value,
        used: cluster.catalog.sparse(&used),
        capacity: cluster.catalog.sparse(&capacity),
        queues: cluster.lists_tasks.then(|| busy.collect()),
    }
}
