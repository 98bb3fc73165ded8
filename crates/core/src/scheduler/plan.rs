//! Placements and evictions tried on top of a cluster, without changing it. Dropping a plan takes
//! them all back.

use allot_model::spec::RunningTask;
use imbl::OrdMap;

use super::feasibility::{FeasibilityCache, NodeTier, TierScope};
use super::preemption::Victim;
use crate::prelude::*;
use crate::quota::TaskAsk;

/// The placements of one application, and the victims that they need, not yet carried out.
#[derive(Clone)]
pub(crate) struct Plan {
    /// The cluster's usage, with the plan's placements and evictions applied.
    pub usages: UsageTable,
    /// The cluster's affinity index, with the same applied.
    pub affinity: AffinityIndex,
    pub placements: Vec<Placement>,
    pub victims: Vec<Victim>,
    /// The disruption that the plan causes, for choosing between plans. 0 is the best.
    pub cost: u64,
    /// Whether to ignore constraints that Allot cannot check. Such a plan is never carried out.
    pub ignores_unmodelled: bool,
    taken: BTreeMap<NodeId, Amounts>,
    /// A persistent map, since it can list every reserved node and each attempt clones the plan.
    freed: OrdMap<NodeId, Amounts>,
}

impl Plan {
    pub fn over(cluster: &Cluster) -> Self {
        Self {
            usages: cluster.usages.clone(),
            affinity: cluster.affinity.clone(),
            placements: Vec::new(),
            victims: Vec::new(),
            cost: 0,
            ignores_unmodelled: false,
            taken: BTreeMap::new(),
            freed: OrdMap::new(),
        }
    }

    pub fn ignoring_unmodelled(cluster: &Cluster) -> Self {
        Self { ignores_unmodelled: true, ..Self::over(cluster) }
    }

    /// The nodes on which the plan may have more free room than the cluster has.
    pub fn freed_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.freed.keys().copied()
    }

    /// Adds `node` to [`Plan::freed_nodes`], when its room was freed outside the plan.
    pub fn mark_freed(&mut self, node: NodeId) {
        self.freed.entry(node).or_default();
    }

    /// The node of each placement.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.placements.iter().map(|placement| placement.node)
    }

    /// What the placements take on a node.
    pub fn taken(&self, node: NodeId) -> Option<&Amounts> {
        self.taken.get(&node)
    }

    /// How much of `resource` a node lacks to hold the plan's placements and `more`.
    pub fn shortfall(
        &self,
        cluster: &Cluster,
        node: NodeId,
        resource: ResourceId,
        more: Amount,
    ) -> Amount {
        let Some(totals) = cluster.nodes.get(node).map(|node| &node.sums.totals) else {
            return more;
        };
        let of = |change: Option<&Amounts>| change.map_or(0, |amounts| amounts.get(resource));
        let taken = of(self.taken.get(&node));
        let wanted = [totals.used.get(resource), totals.reserved.get(resource), taken, more];
        let available = totals.capacity.get(resource).saturating_add(of(self.freed.get(&node)));
        wanted.into_iter().fold(0, Amount::saturating_add).saturating_sub(available)
    }

    pub fn has_room(&self, cluster: &Cluster, node: NodeId, demand: &Amounts) -> bool {
        demand.iter().all(|(resource, needed)| self.shortfall(cluster, node, resource, needed) == 0)
    }

    /// Whether every placement has its room now.
    pub fn fits(&self, cluster: &Cluster) -> bool {
        self.taken.iter().all(|(&node, taken)| {
            taken.iter().all(|(resource, _)| self.shortfall(cluster, node, resource, 0) == 0)
        })
    }

    /// Adds a placement, without checking room or limits.
    pub fn place(&mut self, cluster: &Cluster, app: &App, placement: Placement) {
        charge(&mut self.usages, Sign::Add, cluster, app, placement);
        let shape = &app.group(placement.group).shape;
        count(&mut self.affinity, Sign::Add, shape, placement.node);
        self.taken.entry(placement.node).or_default().add(&shape.demand);
        self.placements.push(placement);
    }

    /// Whether the limits allow all the placements.
    pub fn check_limits(&self, cluster: &Cluster, app: &App) -> Result<(), BlockReason> {
        let mut usages = self.usages.clone();
        for &placement in self.placements.iter().rev() {
            charge(&mut usages, Sign::Remove, cluster, app, placement);
            let shape = &app.group(placement.group).shape;
            let ChargeKey { partition, borrowed, .. } = charge_key(cluster, placement);
            cluster.admits(&usages, TaskAsk { app, shape, partition, borrowed })?;
        }
        Ok(())
    }

    /// The nodes that pod affinity rules out for one more task of `shape`.
    pub fn excluded(&self, cluster: &Cluster, shape: &TaskShape) -> RoaringBitmap {
        self.affinity.exclusions(&cluster.nodes, shape).nodes()
    }

    /// Whether each placement satisfies its affinity rules, with the victims gone and the
    /// placements before it taken.
    pub fn satisfies_affinity(&self, cluster: &Cluster, app: &App) -> bool {
        let shape = |placement: &Placement| &app.group(placement.group).shape;
        if !self.placements.iter().any(|placement| self.affinity.restricts(shape(placement))) {
            return true;
        }
        let mut affinity = self.affinity.clone();
        self.placements.iter().rev().all(|placement| {
            count(&mut affinity, Sign::Remove, shape(placement), placement.node);
            let excluded = affinity.exclusions(&cluster.nodes, shape(placement)).nodes();
            !excluded.contains(placement.node.0)
        })
    }

    /// Frees a running task's resources in the plan; [`Sign::Remove`] undoes that.
    pub fn free_task(&mut self, sign: Sign, cluster: &Cluster, id: TaskId) {
        let Some((app, task, shape)) = cluster.apps.task(id) else { return };
        let key = cluster.charge_key(task);
        self.usages.charge(sign.opposite(), &cluster.tree, (&app.meta, shape), key, 1);
        if let Some(node) = task.node {
            count(&mut self.affinity, sign.opposite(), shape, node);
            self.freed.entry(node).or_default().apply(sign, &shape.demand);
        }
    }

    /// Frees an application's reserved room in the plan; [`Sign::Remove`] undoes that.
    pub fn free_reservation(&mut self, sign: Sign, cluster: &Cluster, id: AppId) {
        let Some(app) = cluster.apps.get(id) else { return };
        for &placement in app.reserved() {
            let shape = &app.group(placement.group).shape;
            let partition = charge_key(cluster, placement).partition;
            self.usages.reserve(sign.opposite(), &cluster.tree, (&app.meta, shape), partition);
            self.freed.entry(placement.node).or_default().apply(sign, &shape.demand);
            if cluster.orders_by_task_priority() {
                count(&mut self.affinity, sign.opposite(), shape, placement.node);
            }
        }
    }
}

impl Cluster {
    /// Starts a waiting task of `group` as `task`, if the scheduler's own checks allow that now.
    pub fn try_start(&mut self, app: &str, group: u32, task: RunningTask, borrowed: bool) -> bool {
        let (group, node) = (GroupId(group), self.nodes.id(&task.node));
        let Some(((id, found), node)) = self.apps.named(app).zip(node) else { return false };
        let waits = found.groups.get(group.index()).is_some_and(|group| group.pending > 0);
        if !waits || !self.may_start(id, group, node, borrowed) {
            return false;
        }
        let names = TaskNames::of(task, Some(node));
        self.start_task(id, group, NewTask { names, ..NewTask::on(node, borrowed) });
        self.take_pending(id, group, 1);
        self.backlog.wake(id);
        self.changed();
        true
    }

    /// Whether one waiting task of `group` could start on `node` now.
    pub(super) fn may_start(
        &self,
        id: AppId,
        group: GroupId,
        node: NodeId,
        borrowed: bool,
    ) -> bool {
        let Some(app) = self.apps.get(id) else { return false };
        let (shape, mut plan) = (&app.group(group).shape, Plan::over(self));
        if app.has_reservation_for(group) {
            plan.free_reservation(Sign::Add, self, id);
        }
        let scope = if borrowed { TierScope::Borrowed } else { TierScope::OwnUnscored };
        let tiers = FeasibilityCache::default().tiers(self, app, group, scope);
        let tier = tiers.iter().find(|tier| tier.nodes.contains(node.0));
        tier.is_some_and(|&NodeTier { partition, .. }| {
            app.gated_group(group).is_none()
                && plan.has_room(self, node, &shape.demand)
                && self.admits(&plan.usages, TaskAsk { app, shape, partition, borrowed }).is_ok()
                && !plan.excluded(self, shape).contains(node.0)
        })
    }
}

fn count(index: &mut AffinityIndex, sign: Sign, shape: &TaskShape, node: NodeId) {
    if let Some(affinity) = &shape.affinity {
        index.apply(sign, affinity, [node]);
    }
}

fn charge(usages: &mut UsageTable, sign: Sign, cluster: &Cluster, app: &App, placement: Placement) {
    let task = (&*app.meta, &*app.group(placement.group).shape);
    usages.charge(sign, &cluster.tree, task, charge_key(cluster, placement), 1);
}

/// Placements are only ever on ready nodes.
fn charge_key(cluster: &Cluster, Placement { node, borrowed, .. }: Placement) -> ChargeKey {
    let partition = cluster.nodes.partition_of(node).unwrap_or_default();
    ChargeKey { partition, ready: true, borrowed }
}
