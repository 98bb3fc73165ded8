//! Usage at one moment, in the plain form that the history records.
//!
//! Usage counts work on nodes in any state, while capacity counts only ready nodes. Usage by user
//! visits each running application; all else comes from running sums.

use allot_model::owner::Figure;
use allot_model::spec::ReportedUser;

use crate::prelude::*;

/// Beyond this many (queue, partition) pairs, those with neither work nor quota are left out.
const MAX_IDLE_PAIRS: usize = 4_000;

pub struct UsageSample<'a> {
    /// The resources that the cluster has or uses.
    pub resources: Vec<ResourceName>,
    /// The cluster, and then each partition.
    pub pools: Vec<PartitionUsage<'a>>,
    /// Each queue across the cluster, and on each partition where it has access, quota or work.
    pub queues: Vec<QueueUsageSample<'a>>,
    /// What each user holds. Work that names no user is in no entry.
    pub users: Vec<(&'a str, Resources)>,
}

pub struct PartitionUsage<'a> {
    /// `None` is the cluster.
    pub partition: Option<&'a PartitionName>,
    /// The requests of everything on the nodes.
    pub used: Resources,
    /// The requests of work in queues.
    pub queued: Resources,
    /// Whether the source hides what some queue uses, so that `queued` is too low.
    pub hides_queued: bool,
    /// The requests of other schedulers' work.
    pub foreign: Resources,
    pub capacity: Resources,
}

pub struct QueueUsageSample<'a> {
    pub path: &'a QueuePath,
    /// `None` is across the cluster.
    pub partition: Option<&'a PartitionName>,
    pub is_leaf: bool,
    pub used: Resources,
    pub guaranteed: Resources,
    /// The resolved max. A resource that is not listed is unlimited.
    pub max: Resources,
    /// Whether the source hides what the queue uses. `used` then means nothing.
    pub hides_used: bool,
    /// Likewise for `guaranteed` or `max`.
    pub hides_limits: bool,
}

/// The usage of the nodes that have one value of a label.
pub struct LabelValueUsage<'a> {
    /// `None` for the nodes without the label.
    pub value: Option<&'a str>,
    pub used: Resources,
    pub capacity: Resources,
    /// What each leaf queue holds there; `None` if the source does not say.
    pub queues: Option<Vec<(&'a QueuePath, Resources)>>,
}

/// How widely one label key is used.
pub struct LabelKeyCoverage<'a> {
    pub key: &'a LabelKey,
    /// How many distinct values the key has.
    pub values: usize,
    /// How many nodes have the key.
    pub nodes: u64,
    pub is_on_all: bool,
}

/// The usage of `cluster` by partition, queue and user.
pub fn usage_sample(cluster: &Cluster) -> UsageSample<'_> {
    let partitions = cluster.listed_partitions();
    let scopes = cluster.every_scope();
    let pools: Vec<_> = scopes.iter().map(|&scope| partition_usage(cluster, scope)).collect();
    let mut present = Resources::default();
    let whole = &pools[0];
    for amounts in [&whole.capacity, &whole.used, &whole.queued] {
        present.add(amounts);
    }
    let includes_idle = cluster.tree.iter().count() * partitions.len() <= MAX_IDLE_PAIRS;
    let mut queues = Vec::new();
    for (id, queue) in cluster.tree.iter() {
        let mut wanted = vec![Scope::Cluster];
        wanted.extend(queue.partition_quotas.keys().map(|&partition| Scope::Partition(partition)));
        let busy = cluster.usages.account(id).scopes().filter(|(_, usage)| !usage.is_idle());
        wanted.extend(busy.map(|(scope, _)| scope));
        if includes_idle {
            wanted.extend(scopes.iter().filter(|&&scope| cluster.has_access_or_work(id, scope)));
        }
        wanted.sort_unstable();
        wanted.dedup();
        queues.extend(wanted.into_iter().map(|scope| queue_usage(cluster, id, scope)));
    }
    UsageSample { resources: present.present(), pools, queues, users: users(cluster) }
}

/// Every label key, by name.
pub fn label_key_coverage(cluster: &Cluster) -> Vec<LabelKeyCoverage<'_>> {
    let coverage = cluster.nodes.labels.keys().map(|(key, index)| {
        let (values, nodes) = (index.values.len(), index.nodes.len());
        LabelKeyCoverage { key, values, nodes, is_on_all: nodes == cluster.nodes.all().len() }
    });
    coverage.collect()
}

/// Usage for each value of `key`. Empty if no node has that label.
pub fn label_value_usage<'a>(cluster: &'a Cluster, key: &LabelKey) -> Vec<LabelValueUsage<'a>> {
    let Some(index) = cluster.nodes.labels.key(key) else { return Vec::new() };
    let values = index.values.iter().map(|(value, nodes)| (Some(&*value.0), nodes));
    let mut usages: Vec<_> = values.map(|(key, nodes)| value_usage(cluster, key, nodes)).collect();
    let without = cluster.nodes.all() - &index.nodes;
    if !without.is_empty() {
        usages.push(value_usage(cluster, None, &without));
    }
    usages
}

fn held(cluster: &Cluster, queue: QueueId, scope: Scope) -> Resources {
    let usage = cluster.usages.usage(queue, scope);
    let mut used = usage.used.clone();
    used.add(&usage.not_ready);
    cluster.catalog.sparse(&used)
}

/// Whether the source omits `figure` for `queue` on any partition of `scope`.
fn hides(cluster: &Cluster, queue: QueueId, scope: Scope, figure: Figure) -> bool {
    let here = cluster.scope_partition(scope);
    let mut omitted = cluster.tree.get(queue).spec.unreported.iter();
    omitted.any(|(name, figures)| here.is_none_or(|here| here == name) && figures.contains(&figure))
}

fn partition_usage(cluster: &Cluster, scope: Scope) -> PartitionUsage<'_> {
    let totals = cluster.nodes.totals_at(scope);
    let mut whole = totals.ready.clone();
    whole.apply(Sign::Add, &totals.cordoned);
    whole.apply(Sign::Add, &totals.down);
    PartitionUsage {
        partition: cluster.scope_partition(scope),
        used: cluster.catalog.sparse(&whole.used),
        queued: held(cluster, QueueId::ROOT, scope),
        hides_queued: hides(cluster, QueueId::ROOT, scope, Figure::Used),
        foreign: cluster.catalog.sparse(&whole.foreign),
        capacity: cluster.catalog.sparse(&totals.ready.capacity),
    }
}

fn queue_usage(cluster: &Cluster, id: QueueId, scope: Scope) -> QueueUsageSample<'_> {
    QueueUsageSample {
        path: cluster.tree.path(id),
        partition: cluster.scope_partition(scope),
        is_leaf: cluster.tree.get(id).is_leaf(),
        used: held(cluster, id, scope),
        guaranteed: cluster.catalog.sparse(&cluster.guaranteed(id, scope)),
        max: cluster.by_resource(|of, _| Some(cluster.resolved_max(id, scope, of)?.1.amount)),
        hides_used: hides(cluster, id, scope, Figure::Used),
        hides_limits: hides(cluster, id, scope, Figure::Guaranteed)
            || (scope != Scope::Cluster && hides(cluster, id, scope, Figure::Max)),
    }
}

/// Prefers the source's own totals by user, which are complete even if its application list is not.
fn users(cluster: &Cluster) -> Vec<(&str, Resources)> {
    let mut sums: BTreeMap<&str, Amounts> = BTreeMap::new();
    let is_reported = !cluster.lists_tasks && !cluster.reported_usage.users.is_empty();
    if is_reported {
        for ReportedUser { user, used, .. } in &cluster.reported_usage.users {
            sums.entry(user).or_default().add(&cluster.catalog.vector(used));
        }
    }
    // Another scheduler may call an application waiting while some of its tasks hold room.
    let states = [AppState::Running, AppState::Waiting];
    let live = states.iter().filter_map(|state| cluster.apps.by_state.get(state)).flatten();
    for app in live.filter_map(|id| cluster.apps.get(AppId(id))) {
        let used = match app.meta.totals() {
            Some(totals) if !is_reported => cluster.catalog.vector(&totals.used),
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
            queues.entry(allocation.queue).or_default().apply(sign, &allocation.used());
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
