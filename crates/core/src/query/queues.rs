//! A queue's usage at a scope, and the limits that explain it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use allot_model::owner::ReportedStats;
use allot_model::query::QueueFilter;
use allot_model::report::{
    AncestorMax, HeadroomBound, LimitRangeRow, QueueDetail, QueueList, QueueRow, QueueSettings,
    QuotaTermUse,
};
use allot_model::{Limit, Limits};

use super::policy;
use super::shares::ShareView;
use super::subset_usage::SubsetUsage;
use crate::prelude::*;
use crate::quota::{Headroom, NodeRoom};
use crate::state::ratio::percentage;

const MAX_USERS: usize = 100;

/// Rows of the queue tree. Without a partition, each queue has one across the cluster and one on
/// each partition that it may use or has work on.
pub fn queues(cluster: &Cluster, filter: &QueueFilter, paging: Paging) -> QueryResult<QueueList> {
    let view = UsageView::new(cluster, &filter.selector)?;
    let top = cluster.find_top(filter.queue.as_ref())?;
    let scopes = match cluster.find_scope(filter.partition.as_ref())? {
        Scope::Cluster => cluster.every_scope(),
        partition => vec![partition],
    };
    // A queue that is asked for by name gets a row, even where it has no access.
    let asked = |queue| queue == top && filter.queue.is_some() && filter.partition.is_some();
    let rows = || {
        let tree = cluster.tree.walk(top, |_| true);
        let all = tree.flat_map(|queue| scopes.iter().map(move |&scope| (queue, scope)));
        all.filter(|&(queue, scope)| cluster.has_access_or_work(queue, scope) || asked(queue))
    };
    Ok(QueueList {
        total: rows().count() as u64,
        items: paging.cut(rows()).map(|(queue, scope)| view.row(queue, scope)).collect(),
    })
}

/// The `row` of [`queue`], without the cost of the rest.
pub(crate) fn queue_row(
    cluster: &Cluster,
    path: &QueuePath,
    partition: Option<&PartitionName>,
) -> QueryResult<QueueRow> {
    Ok(UsageView::whole(cluster).row(cluster.find_queue(path)?, cluster.find_scope(partition)?))
}

/// One queue on a partition, or across the cluster for `None`.
pub fn queue(
    cluster: &Cluster,
    path: &QueuePath,
    partition: Option<&PartitionName>,
) -> QueryResult<QueueDetail> {
    let (id, scope) = (cluster.find_queue(path)?, cluster.find_scope(partition)?);
    let view = UsageView::whole(cluster);
    // A share of no nodes works out as 0, which is no limit to show.
    let has_amounts = |&(queue, scope): &(QueueId, Scope)| {
        let maxima = cluster.limits.of(queue, scope).map_or(&[][..], |limits| &limits.maxima);
        maxima.iter().all(|(_, max)| max.absolute) || !cluster.is_size_unknown()
    };
    let steps = cluster.tree.lineage(id).flat_map(|queue| {
        let limits = cluster.limits.of(queue, Scope::Cluster);
        let has_max = limits.is_some_and(|limits| !limits.maxima.is_empty());
        let across = (scope != Scope::Cluster && has_max).then_some((queue, Scope::Cluster));
        [Some((queue, scope)), across]
    });
    let reported = cluster.reported_stats(id, scope).map(|stats| stats.users.as_slice());
    let (user_count, users) = match reported.filter(|users| !users.is_empty()) {
        Some(users) => (users.len(), users.iter().take(MAX_USERS).cloned().collect()),
        None => policy::users(cluster, id, scope, MAX_USERS),
    };
    Ok(QueueDetail {
        row: view.row(id, scope),
        cluster: view.row(id, Scope::Cluster),
        limits: steps
            .flatten()
            .filter(has_amounts)
            .map(|(queue, scope)| ancestor_max(cluster, queue, scope))
            .collect(),
        free: cluster.catalog.dense(&cluster.nodes.totals_at(scope).ready.free),
        limit_ranges: limit_ranges(cluster, id),
        settings: settings(cluster, id),
        owner: cluster.tree.owner.name,
        standing: policy::guarantee_usage(cluster, id, scope),
        sharing: policy::sharing(cluster, id, scope),
        reservations: policy::queue_reservations(cluster, id, scope),
        user_count: user_count as u64,
        users,
    })
}

impl Cluster {
    /// Whether a queue may use a scope or has work there.
    pub(super) fn has_access_or_work(&self, queue: QueueId, scope: Scope) -> bool {
        scope.partition().is_none_or(|id| {
            self.tree.get(queue).may_use(id) || !self.usages.usage(queue, scope).is_idle()
        })
    }

    fn reported_stats(&self, queue: QueueId, scope: Scope) -> Option<&ReportedStats> {
        let spec = &self.tree.get(queue).spec;
        let partition = self.scope_partition(scope);
        partition.map_or(Some(&spec.owner), |name| spec.owner_by_partition.get(name))
    }

    /// Collects `value` for each resource of the cluster that has one.
    pub(super) fn by_resource<T, C: FromIterator<(ResourceName, T)>>(
        &self,
        value: impl Fn(ResourceId, &ResourceName) -> Option<T>,
    ) -> C {
        let entry = |(id, name): (_, &ResourceName)| Some((name.clone(), value(id, name)?));
        self.catalog.iter().filter_map(entry).collect()
    }

    fn own_max(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    ) -> Option<(ScopedLimits<'_>, OwnMax)> {
        let limits = self.limits.of(queue, scope)?;
        Some((ScopedLimits { queue, scope, limits }, limits.max(resource)?))
    }

    fn limits_by(&self, amount: impl Fn(ResourceId) -> Option<Amount>) -> Limits {
        self.by_resource(|resource, _| Some(Limit::from(amount(resource))))
    }

    fn configured_max(&self, queue: QueueId, scope: Scope) -> BTreeMap<ResourceName, String> {
        self.by_resource(|_, name| {
            Some(self.tree.get(queue).quota(scope)?.max.get(name)?.describe(name))
        })
    }
}

/// Usage and free room on all or some nodes. Limits are always checked against all usage.
pub(super) struct UsageView<'a> {
    cluster: &'a Cluster,
    totals: Cow<'a, TotalsByScope>,
    /// Usage on the selected nodes. `None` if all are selected, when the cluster's own table
    /// serves.
    placed: Option<SubsetUsage>,
    tainted: TaintedRoom,
    shares: Option<ShareView<'a>>,
    /// The quota terms of the latest row's queue. Its rows follow each other, and a term that its
    /// owner has not counted takes a walk over the queue's applications.
    latest_terms: RefCell<Option<(QueueId, Rc<[QuotaTermUse]>)>>,
}

/// The free room on ready nodes that have a taint, by partition.
struct TaintedRoom {
    /// On those that are kept for the control plane.
    reserved: BTreeMap<PartitionId, Amounts>,
    /// On all of them.
    all: BTreeMap<PartitionId, Amounts>,
}

impl TaintedRoom {
    /// Counts only the `selected` nodes, if they are given.
    fn of(cluster: &Cluster, selected: Option<&RoaringBitmap>) -> Self {
        let reserved_keys = cluster.tree.owner.semantics.reserved_node_taints;
        let (mut reserved, mut all) = (RoaringBitmap::new(), RoaringBitmap::new());
        for (taint, nodes) in cluster.nodes.by_taint.iter().filter(|(taint, _)| taint.repels(&[])) {
            all |= nodes;
            if reserved_keys.contains(&taint.key.as_str()) {
                reserved |= nodes;
            }
        }
        let free_on = |mut nodes: RoaringBitmap| {
            if let Some(selected) = selected {
                nodes &= selected;
            }
            cluster.nodes.by_state.narrow(&mut nodes, &NodeState::Ready);
            let mut free = BTreeMap::<_, Amounts>::new();
            cluster.nodes.visit(&nodes, |sign, sums| {
                free.entry(sums.partition).or_default().apply(sign, &sums.totals.free);
            });
            free
        };
        Self { reserved: free_on(reserved), all: free_on(all) }
    }
}

impl<'a> UsageView<'a> {
    pub fn whole(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            totals: Cow::Borrowed(cluster.nodes.totals()),
            placed: None,
            tainted: TaintedRoom::of(cluster, None),
            shares: ShareView::of(cluster),
            latest_terms: RefCell::default(),
        }
    }

    pub fn new(cluster: &'a Cluster, selector: &Selector) -> QueryResult<Self> {
        if selector.is_empty() {
            return Ok(Self::whole(cluster));
        }
        cluster.require_tasks("selector")?;
        let (mut totals, mut placed) = (TotalsByScope::default(), SubsetUsage::default());
        let selected = cluster.nodes.matching(selector);
        cluster.nodes.visit(&selected, |sign, sums| {
            totals.apply(sign, sums);
            placed.apply(sign, sums);
        });
        placed.sum_up(&cluster.tree);
        Ok(Self {
            cluster,
            totals: Cow::Owned(totals),
            placed: Some(placed),
            tainted: TaintedRoom::of(cluster, Some(&selected)),
            shares: ShareView::of(cluster),
            latest_terms: RefCell::default(),
        })
    }

    fn quota_terms(&self, queue: QueueId) -> Rc<[QuotaTermUse]> {
        let mut latest = self.latest_terms.borrow_mut();
        latest.take_if(|(known, _)| *known != queue);
        latest.get_or_insert_with(|| (queue, self.cluster.quota_terms(queue).into())).1.clone()
    }

    /// The part of `headroom` that is more than the nodes with no taint could give.
    fn tainted_part(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
        headroom: Amount,
    ) -> Amount {
        if headroom == 0 || self.tainted.all.is_empty() {
            return 0;
        }
        let untainted = NodeRoom { totals: &self.totals, without: &self.tainted.all };
        headroom.saturating_sub(self.cluster.headroom(queue, scope, resource, untainted).amount)
    }

    pub fn row(&self, id: QueueId, scope: Scope) -> QueueRow {
        let cluster = self.cluster;
        let queue = cluster.tree.get(id);
        let usage = cluster.usages.usage(id, scope);
        let part = self.placed.as_ref().map(|placed| placed.usage(id, scope));
        let placed = part.as_ref().unwrap_or(usage);
        let capacity = &self.totals.get(scope).ready.capacity;
        let guaranteed = cluster.guaranteed(id, scope);
        let resources = || cluster.catalog.iter().map(|(resource, _)| resource);
        let resolved: Vec<_> = resources().map(|of| cluster.resolved_max(id, scope, of)).collect();
        let nodes = NodeRoom { totals: &self.totals, without: &self.tainted.reserved };
        let mut headroom: Vec<_> =
            resources().map(|of| cluster.headroom(id, scope, of, nodes)).collect();
        let (terms, mut headroom_term) = (self.quota_terms(id), BTreeMap::new());
        for (resource, left, term) in cluster.terms_left(id, &terms) {
            let known = &mut headroom[resource.index()];
            if left < known.amount
                || (left == known.amount && known.bound == HeadroomBound::FreeRoom)
            {
                *known = Headroom { amount: left, from: Some(id), bound: HeadroomBound::QuotaTerm };
                headroom_term.insert(cluster.catalog.name(resource).clone(), term.term.clone());
            }
        }
        let named = |vector| cluster.catalog.dense(vector);
        let path = |queue| cluster.tree.path(queue).clone();
        let owner = cluster.reported_stats(id, scope);
        let is_forbidden =
            |id: ResourceId| resolved[id.index()].is_some_and(|(_, max)| max.forbids);
        let forbidden = cluster.catalog.iter().filter(|&(id, _)| is_forbidden(id));
        let mut row = QueueRow {
            path: path(id),
            partition: cluster.scope_name(scope),
            leaf: queue.is_leaf(),
            state: queue.spec.state,
            access: scope.partition().is_none_or(|partition| queue.may_use(partition)),
            closed_by: cluster.closed_by(id, scope).map(path),
            capacity: named(capacity),
            used: named(&placed.used),
            used_not_ready: named(&placed.not_ready),
            borrowed: named(&placed.borrowed),
            reserved: named(&usage.reserved),
            pending: named(&usage.pending),
            pending_tasks: usage.pending_tasks,
            guaranteed: named(&guaranteed),
            configured_guarantee: cluster.by_resource(|_, name| {
                Some(queue.quota(scope)?.guaranteed.get(name)?.describe(name))
            }),
            max: cluster.limits_by(|resource| Some(cluster.own_max(id, scope, resource)?.1.amount)),
            configured_max: cluster.configured_max(id, scope),
            resolved_max: cluster.limits_by(|resource| Some(resolved[resource.index()]?.1.amount)),
            resolved_from: cluster.by_resource(|id, _| Some(path(resolved[id.index()]?.0.queue))),
            forbidden: forbidden.map(|(_, name)| name.clone()).collect(),
            headroom: cluster.by_resource(|resource, _| Some(headroom[resource.index()].amount)),
            headroom_tainted: cluster.by_resource(|resource, _| {
                Some(self.tainted_part(id, scope, resource, headroom[resource.index()].amount))
            }),
            headroom_term,
            quota_terms: if scope == Scope::Cluster { terms.to_vec() } else { Vec::new() },
            headroom_from: cluster.by_resource(|id, _| Some(headroom[id.index()].from.map(path))),
            headroom_bound: cluster.by_resource(|id, _| Some(headroom[id.index()].bound)),
            owner_headroom: owner.and_then(|stats| stats.headroom.clone()),
            owner_facts: owner.map(|stats| stats.facts.clone()).unwrap_or_default(),
            over: cluster.by_resource(|resource, _| cluster.over(id, scope, resource)),
            used_of_guarantee: cluster
                .by_resource(|id, _| Some(percentage(placed.own(id), guaranteed.get(id)))),
            used_of_capacity: cluster
                .by_resource(|id, _| Some(percentage(placed.used.get(id), capacity.get(id)))),
            unknown: Vec::new(),
            shares: None,
        };
        if let Some(shares) = &self.shares {
            shares.apply(&mut row, id, scope);
        }
        cluster.omit_unreported(&mut row, id, scope);
        row
    }
}

fn ancestor_max(cluster: &Cluster, queue: QueueId, scope: Scope) -> AncestorMax {
    let own = |resource| cluster.own_max(queue, scope, resource);
    let absolute = |resource| own(resource).is_some_and(|(_, max)| max.absolute);
    let held = |resource| cluster.held(queue, scope, resource, absolute(resource));
    AncestorMax {
        queue: cluster.tree.path(queue).clone(),
        partition: cluster.scope_name(scope),
        held: cluster.by_resource(|resource, _| Some(held(resource))),
        max: cluster.limits_by(|resource| Some(own(resource)?.1.amount)),
        configured: cluster.configured_max(queue, scope),
        left: cluster.limits_by(|id| own(id).map(|(step, max)| cluster.left(step, id, max))),
    }
}

fn limit_ranges(cluster: &Cluster, queue: QueueId) -> Vec<LimitRangeRow> {
    let mut bounds: Vec<_> = cluster.admission(queue).bounds.iter().collect();
    bounds.sort_by_key(|bound| (&bound.name, bound.subject, bound.resource.prominence()));
    let rows = bounds.into_iter().map(|bound| LimitRangeRow {
        name: bound.name.clone(),
        subject: bound.subject.noun().into(),
        resource: bound.resource.clone(),
        min: bound.min,
        max: bound.max,
        default_request: bound.default_request,
        default_limit: bound.default_limit,
        max_ratio: bound.max_ratio.map(|thousandths| thousandths as f64 / 1000.0),
    });
    rows.collect()
}

fn settings(cluster: &Cluster, id: QueueId) -> QueueSettings {
    let (queue, account) = (cluster.tree.get(id), cluster.usages.account(id));
    let name = |partition: PartitionId| cluster.partition_name(partition);
    QueueSettings {
        access: queue.access.as_ref().map(|_| cluster.open_partitions(id).map(name).collect()),
        default_partitions: queue.default_partitions.iter().copied().map(name).collect(),
        running_applications: account.running_apps,
        waiting_applications: cluster.apps.count_waiting_in(id),
        max_applications: queue.spec.max_applications,
        max_applications_per_user: queue.spec.policy.max_applications_per_user,
        ordering: queue.ordering,
        default_selector: queue.defaults.selector.clone(),
        default_preferred: policy::preferred(&queue.defaults),
        default_tolerations: queue.defaults.tolerations.iter().map(ToString::to_string).collect(),
        makes_children: queue.spec.policy.template.is_some(),
        preemptible: queue.preemptible,
        closed: queue.spec.policy.closed,
        acl: cluster.acl_of(&queue.spec.path).map(|(_, acl)| acl.clone()),
        automatic: queue.spec.automatic,
        counts_pending: cluster.counts_pending(id, Scope::Cluster),
        notes: queue.spec.notes.clone(),
    }
}
