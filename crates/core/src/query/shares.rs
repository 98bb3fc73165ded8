//! Queues' limits as percentages, for a cluster whose size is not known.
//!
//! A share of no nodes works out as 0, which would read as no guarantee, and as a max that any
//! usage is over.

use std::cell::RefCell;

use allot_model::owner::Figure;
use allot_model::report::{QueueRow, QueueShares};
use allot_model::{Guarantee, Max, Quota};

use crate::prelude::*;

impl Cluster {
    /// Whether a running cluster reports its queues' usage, but not the nodes that bear it.
    pub(crate) fn hides_size(&self) -> bool {
        self.reports_sums() && self.is_size_unknown()
    }

    fn reports_sums(&self) -> bool {
        !self.lists_tasks || !self.reported_usage.queues.is_empty()
    }

    /// Whether the source gives no node and no size, though it has usage or shares that need one.
    pub(super) fn is_size_unknown(&self) -> bool {
        let has_share = |quota: &Quota| {
            [ResourceName::cpu(), ResourceName::memory()].iter().any(|name| {
                let max = quota.max.get(name).map(Guarantee::from);
                let mut settings = quota.guaranteed.get(name).into_iter().chain(max);
                settings.any(|setting| !matches!(setting, Guarantee::Amount(_)))
            })
        };
        let mut specs = self.tree.iter().map(|(_, queue)| &queue.spec);
        self.nodes.all().is_empty()
            && self.nodes.capacity(Scope::Cluster).is_zero()
            && (self.reports_sums()
                || specs.any(|spec| spec.partitions.values().chain([&spec.quota]).any(has_share)))
    }
}

/// The resources by which to show a cluster whose size is not known. Any other cluster has none.
pub fn share_resources(cluster: &Cluster) -> Vec<ResourceName> {
    if !cluster.is_size_unknown() {
        Vec::new()
    } else if cluster.tree.root_rules().memory_only {
        vec![ResourceName::memory()]
    } else {
        vec![ResourceName::cpu(), ResourceName::memory()]
    }
}

/// What the children of one queue claim of one resource at one scope.
#[derive(Clone, Copy, Default)]
struct SiblingClaims {
    has_amount: bool,
    /// The sum of their percentages, where 1 is all.
    fractions: f64,
    weights: f64,
}

pub(super) struct ShareView<'a> {
    cluster: &'a Cluster,
    resources: Vec<ResourceName>,
    /// By parent, so that a wide tree is not summed again for each row.
    claims: RefCell<BTreeMap<(QueueId, Scope, ResourceName), SiblingClaims>>,
}

impl<'a> ShareView<'a> {
    /// `None` if the cluster's size is known.
    pub fn of(cluster: &'a Cluster) -> Option<Self> {
        let resources = share_resources(cluster);
        (!resources.is_empty()).then(|| Self { cluster, resources, claims: RefCell::default() })
    }

    /// Replaces the figures in `row` that are shares of nothing.
    pub fn apply(&self, row: &mut QueueRow, queue: QueueId, scope: Scope) {
        let cluster = self.cluster;
        // Without labels, the one partition and the cluster are the same nodes.
        let twin = match (scope, cluster.partitions.in_order()) {
            (Scope::Cluster, &[only]) => Some(Scope::Partition(only)),
            (Scope::Partition(_), [_]) => Some(Scope::Cluster),
            _ => None,
        };
        let scopes: Vec<_> = [scope].into_iter().chain(twin).collect();
        let mut shares = QueueShares { resources: self.resources.clone(), ..Default::default() };
        let known = cluster.catalog.iter().map(|(_, name)| name);
        for name in known.chain(&self.resources).collect::<BTreeSet<_>>() {
            if row.guaranteed.get(name) == 0
                && let Some(share) = self.guarantee(row, queue, &scopes, name)
            {
                row.guaranteed.remove(name);
                shares.guaranteed.insert(name.clone(), share.map(as_percent));
            }
        }
        self.keep_absolute_maxima(row, queue, scope);
        let known = cluster.catalog.iter().map(|(_, name)| name);
        for name in known.chain(&self.resources) {
            let maxima = scopes.iter().filter_map(|&scope| self.max(queue, scope, name));
            let Some((share, from, max)) = maxima.min_by(|a, b| a.0.total_cmp(&b.0)) else {
                continue;
            };
            shares.max.insert(name.clone(), as_percent(share));
            let path = || cluster.tree.path(from).clone();
            row.resolved_from.entry(name.clone()).or_insert_with(path);
            if from == queue {
                row.configured_max.entry(name.clone()).or_insert_with(|| max.describe(name));
            }
        }
        if row.access && row.closed_by.is_none() {
            row.unknown.push(Figure::Headroom);
        }
        row.shares = Some(shares);
    }

    fn keep_absolute_maxima(&self, row: &mut QueueRow, queue: QueueId, scope: Scope) {
        let cluster = self.cluster;
        let own = |id| cluster.limits.of(queue, scope)?.max(id).filter(|max| max.absolute);
        let least = |id| {
            let absolute = cluster.maxima(queue, scope, id).filter(|(_, max)| max.absolute);
            absolute.min_by_key(|(_, max)| (max.amount, !max.forbids))
        };
        row.max = cluster.by_resource(|id, _| Some(Some(own(id)?.amount).into()));
        row.resolved_max = cluster.by_resource(|id, _| Some(Some(least(id)?.1.amount).into()));
        row.resolved_from =
            cluster.by_resource(|id, _| Some(cluster.tree.path(least(id)?.0.queue).clone()));
        row.over = cluster.by_resource(|id, _| own(id).and(cluster.over(queue, scope, id)));
    }

    /// `None` if `queue` has no guarantee; else its fraction of the scope, if that can be told.
    /// Adds the setting to `row`.
    fn guarantee(
        &self,
        row: &mut QueueRow,
        queue: QueueId,
        scopes: &[Scope],
        name: &ResourceName,
    ) -> Option<Option<f64>> {
        if queue == QueueId::ROOT {
            return Some(Some(1.0));
        }
        let claim = |scope| self.setting(queue, scope, name).filter(|&own| own != NO_CLAIM);
        let Some((scope, own)) = scopes.iter().find_map(|&scope| Some((scope, claim(scope)?)))
        else {
            let partitions = self.cluster.tree.get(queue).partition_quotas.keys();
            let mut claims = partitions.filter_map(|&id| claim(Scope::Partition(id)));
            return (scopes == [Scope::Cluster] && claims.next().is_some()).then_some(None);
        };
        row.configured_guarantee.insert(name.clone(), own.describe(name));
        let path: Vec<_> = self.cluster.tree.lineage(queue).collect();
        let steps = path.iter().zip(path.iter().skip(1));
        Some(steps.map(|(&child, &parent)| self.fraction(child, parent, scope, name)).product())
    }

    fn setting(&self, queue: QueueId, scope: Scope, name: &ResourceName) -> Option<Guarantee> {
        self.cluster.tree.get(queue).quota(scope)?.guaranteed.get(name)
    }

    /// The part of its parent's guarantee that `child` has, unless amounts come off that first.
    fn fraction(
        &self,
        child: QueueId,
        parent: QueueId,
        scope: Scope,
        name: &ResourceName,
    ) -> Option<f64> {
        let sum = || {
            let mut claims = SiblingClaims::default();
            for &sibling in &self.cluster.tree.get(parent).children {
                match self.setting(sibling, scope, name).unwrap_or(NO_CLAIM) {
                    Guarantee::Amount(amount) => claims.has_amount |= amount > 0,
                    Guarantee::Percent(percent) => claims.fractions += number(percent) / 100.0,
                    Guarantee::Weight(weight) => claims.weights += number(weight),
                }
            }
            claims
        };
        let key = (parent, scope, name.clone());
        let claims = *self.claims.borrow_mut().entry(key).or_insert_with(sum);
        match self.setting(child, scope, name).unwrap_or(NO_CLAIM) {
            NO_CLAIM => Some(0.0),
            _ if claims.has_amount => None,
            Guarantee::Percent(own) => Some(number(own) / 100.0 / claims.fractions.max(1.0)),
            Guarantee::Weight(own) if claims.weights > 0.0 => {
                Some((1.0 - claims.fractions).max(0.0) * number(own) / claims.weights)
            }
            _ => Some(0.0),
        }
    }

    /// The least max on the path of `queue` that is a fraction of the scope, with the queue that
    /// sets it and its setting. Below an amount, a percentage is of that amount.
    fn max(
        &self,
        queue: QueueId,
        scope: Scope,
        name: &ResourceName,
    ) -> Option<(f64, QueueId, Max)> {
        let path: Vec<_> = self.cluster.tree.lineage(queue).collect();
        let mut least = None;
        for &step in path.iter().rev() {
            let quota = self.cluster.tree.get(step).quota(scope);
            let above = least.map_or(1.0, |(share, _, _)| share);
            match quota.and_then(|quota| quota.max.get(name)) {
                Some(max) if max.forbids() => return Some((0.0, step, max)),
                Some(max @ Max::Percent(own)) if least.is_none() || number(own) < 100.0 => {
                    least = Some((above * number(own) / 100.0, step, max));
                }
                Some(Max::Amount(_)) => break,
                _ => {}
            }
        }
        least
    }
}

const NO_CLAIM: Guarantee = Guarantee::Amount(0);

fn number(factor: Factor) -> f64 {
    factor.millionths() as f64 / Factor::ONE as f64
}

/// To six places, as settings are written.
fn as_percent(fraction: f64) -> f64 {
    (fraction * 1e8).round() / 1e6
}
