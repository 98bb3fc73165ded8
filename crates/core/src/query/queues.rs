//! A queue's usage at a scope, and the limits that explain it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use allot_model::owner::{Figure, ReportedStats};
use allot_model::query::QueueFilter;
use allot_model::report::{HeadroomBound, QueueList, QueueRow, QuotaTermUse, UsageBar};
use allot_model::{Limit, Limits};

use super::queue_order::{QueueSearch, default_resource, walk_in_order};
use super::shares::ShareView;
use super::subset_usage::SubsetUsage;
use crate::prelude::*;
use crate::quota::{Headroom, NodeRoom};
use crate::state::ratio::percentage;

/// Rows of the queue tree. Without a partition, each queue has one across the cluster and one on
/// each partition that it may use or has work on.
pub fn queues(cluster: &Cluster, filter: &QueueFilter, paging: Paging) -> QueryResult<QueueList> {
    let search = QueueSearch::of(cluster, &filter.selector);
    let view = UsageView::new(cluster, &search.nodes)?;
    let top = cluster.find_top(filter.queue.as_ref())?;
    let scope = cluster.find_scope(filter.partition.as_ref())?;
    let mut tree = match &filter.sort {
        None => cluster.tree.walk(top, |_| true).collect(),
        Some(order) => {
            let partition = super::partition(cluster, filter.partition.as_ref())?;
            let resource = default_resource(cluster, &partition);
            walk_in_order(
                cluster,
                top,
                |_| true,
                |queues| view.sort(queues, scope, &resource, order),
            )
        }
    };
    tree.retain(|&queue| search.finds(cluster.tree.path(queue)));
    let scopes = match scope {
        Scope::Cluster => cluster.every_scope(),
        partition => vec![partition],
    };
    // A queue that is asked for by name gets a row, even where it has no access.
    let asked = |queue| queue == top && filter.queue.is_some() && filter.partition.is_some();
    let rows = || {
        let all = tree.iter().flat_map(|&queue| scopes.iter().map(move |&scope| (queue, scope)));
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

impl Cluster {
    /// Whether a queue may use a scope or has work there.
    pub(super) fn has_access_or_work(&self, queue: QueueId, scope: Scope) -> bool {
        scope.partition().is_none_or(|id| {
            self.tree.get(queue).may_use(id) || !self.usages.usage(queue, scope).is_idle()
        })
    }

    pub(super) fn reported_stats(&self, queue: QueueId, scope: Scope) -> Option<&ReportedStats> {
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

    pub(super) fn own_max(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: ResourceId,
    ) -> Option<(ScopedLimits<'_>, OwnMax)> {
        let limits = self.limits.of(queue, scope)?;
        Some((ScopedLimits { queue, scope, limits }, limits.max(resource)?))
    }

    pub(super) fn limits_by(&self, amount: impl Fn(ResourceId) -> Option<Amount>) -> Limits {
        self.by_resource(|resource, _| Some(Limit::from(amount(resource))))
    }

    pub(super) fn configured_max(
        &self,
        queue: QueueId,
        scope: Scope,
    ) -> BTreeMap<ResourceName, String> {
        self.by_resource(|_, name| {
            Some(self.tree.get(queue).quota(scope)?.max.get(name)?.describe(name))
        })
    }
}

/// Usage and free room on all or some nodes. Limits are always checked against all usage.
pub(super) struct UsageView<'a> {
    pub cluster: &'a Cluster,
    totals: Cow<'a, TotalsByScope>,
    /// Usage on the selected nodes. `None` if all are selected, when the cluster's own table
    /// serves.
    placed: Option<SubsetUsage>,
    tainted: TaintedRoom,
    pub shares: Option<ShareView<'a>>,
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
        let selected = cluster.nodes.found_by(selector, &cluster.partitions);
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

    /// The bar of [`Self::row`] for one resource, at a small part of the cost. It takes no account
    /// of what the source hides, so it serves to order and fold rows, and is not shown.
    pub fn gauge(&self, id: QueueId, scope: Scope, name: &ResourceName) -> UsageBar {
        let cluster = self.cluster;
        let empty = UsageBar::of(name, &Resources::default(), &Resources::default());
        let Some(resource) = cluster.catalog.id(name) else { return empty };
        let usage = cluster.usages.usage(id, scope);
        let part = self.placed.as_ref().map(|placed| placed.usage(id, scope));
        let placed = part.as_ref().unwrap_or(usage);
        let max = cluster.resolved_max(id, scope, resource);
        UsageBar {
            capacity: self.totals.get(scope).ready.capacity.get(resource),
            used: placed.used.get(resource),
            borrowed: placed.borrowed.get(resource),
            reserved: usage.reserved.get(resource),
            pending: usage.pending.get(resource),
            guaranteed: cluster.guaranteed(id, scope).get(resource),
            max: max.map(|(_, max)| max.amount).into(),
            held: max.map_or(0, |(step, max)| cluster.held(id, step.scope, resource, max.absolute)),
            ..empty
        }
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
        let held = |resource: ResourceId| {
            let (step, max) = resolved[resource.index()]?;
            let placed =
                cluster.usages.usage(id, step.scope).placed(step.scope, resource, max.absolute);
            Some((cluster.held(id, step.scope, resource, max.absolute), placed))
        };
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
            held: cluster.by_resource(|resource, _| Some(held(resource)?.0)),
            held_pending: cluster.by_resource(|resource, _| {
                let (held, placed) = held(resource)?;
                let pending = cluster.usages.usage(id, Scope::Cluster).pending.get(resource);
                Some(held.saturating_sub(placed).min(pending)).filter(|&amount| amount > 0)
            }),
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
        if row.lacks(Figure::Used) || row.lacks(Figure::Max) {
            (row.held, row.held_pending) = Default::default();
        }
        row
    }
}
