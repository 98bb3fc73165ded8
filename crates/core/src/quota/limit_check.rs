//! Whether the limits let one more task start. Every way of starting a task asks here.

use std::ops::ControlFlow;

use allot_model::semantics::{DriverLimitMode, UserLimitMode};

use crate::prelude::*;

/// One more task of an application, on one partition.
#[derive(Clone, Copy)]
pub(crate) struct TaskAsk<'a> {
    pub app: &'a App,
    pub shape: &'a TaskShape,
    pub partition: PartitionId,
    pub borrowed: bool,
}

/// A limit that a task would exceed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Violation {
    pub cause: BlockReason,
    /// In the unit of its resource, in applications, or for `OthersTurn` in millionths.
    pub limit: Amount,
    /// What already counts against it.
    pub held: Amount,
}

impl Cluster {
    /// The nearest limit that stops `ask`, given the usage in `usages`.
    pub(crate) fn admits(&self, usages: &UsageTable, ask: TaskAsk<'_>) -> Result<(), BlockReason> {
        let first = self.violations(usages, ask, |violation| ControlFlow::Break(violation.cause));
        first.break_value().map_or(Ok(()), Err)
    }

    /// Calls `found` with each limit that `ask` would exceed, until it breaks.
    ///
    /// `usages` may include tasks that are only planned. A user's first task and fair share are
    /// judged by the cluster's real usage instead, so that all of a gang's tasks get one verdict.
    pub(crate) fn violations<T>(
        &self,
        usages: &UsageTable,
        ask: TaskAsk<'_>,
        found: impl FnMut(Violation) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        ViolationSearch { cluster: self, usages, ask, found }.run()
    }

    /// Whether the caps on running applications have room for `app`.
    pub(crate) fn has_slot_for(&self, app: &App) -> bool {
        let shape = &TaskShape::default();
        let ask = TaskAsk { app, shape, partition: PartitionId::DEFAULT, borrowed: false };
        let found = |_: Violation| ControlFlow::Break(());
        let mut search = ViolationSearch { cluster: self, usages: &self.usages, ask, found };
        search.application_violations().is_continue()
    }

    /// Whether the owner counts `resource`. YARN's default calculator counts only memory.
    pub(crate) fn counts(&self, resource: &ResourceName) -> bool {
        let memory_only =
            self.enforced_rules().honours_memory_only && self.tree.root_rules().memory_only;
        !memory_only || resource.as_str() == "memory"
    }
}

/// The arguments of [`Cluster::violations`], shared by the check of each kind of limit.
pub(super) struct ViolationSearch<'a, F> {
    pub cluster: &'a Cluster,
    pub usages: &'a UsageTable,
    pub ask: TaskAsk<'a>,
    pub found: F,
}

impl<T, F: FnMut(Violation) -> ControlFlow<T>> ViolationSearch<'_, F> {
    fn run(&mut self) -> ControlFlow<T> {
        let Self { cluster, usages, ask, .. } = *self;
        let (leaf, partition) = (ask.app.meta.queue, ask.partition);
        if let Some(Refusal { cause, hard, used, .. }) = cluster.shape_refusal(ask.app, ask.shape) {
            (self.found)(Violation { cause, limit: hard, held: used })?;
        }
        if !ask.borrowed && !cluster.is_provisioned(leaf, partition) {
            self.refuse(BlockReason::NoCapacity { partition })?;
        }
        let is_admitted = ask.app.meta.is_admitted();
        if !ask.app.has_slot() {
            self.application_violations()?;
        }
        let rules = cluster.enforced_rules();
        let divides_drivers = rules.driver_limits == DriverLimitMode::PerQueueAndUser;
        if divides_drivers && ask.shape.driver && !is_admitted {
            self.driver_violations()?;
        }
        // What counts against a max; `None` if that max does not bind this task. Pending work is
        // left out even where the owner counts it, or the task would stand in its own way.
        let counted = |usage: &Usage, scope, resource, max: OwnMax| {
            let placed = usage.placed(scope, resource, max.absolute);
            if cluster.charges_at_creation() && scope == Scope::Cluster {
                None
            } else if rules.charges_reservations {
                Some(placed)
            } else {
                Some(placed.saturating_sub(usage.reserved.get(resource)))
            }
        };
        let scope = if ask.borrowed { Scope::Cluster } else { Scope::Partition(partition) };
        for step in cluster.limits_on_path(leaf, scope) {
            let (queue, scope) = (step.queue, step.scope);
            if step.limits.closed {
                self.refuse(BlockReason::Closed { queue, scope })?;
                continue;
            }
            let usage = usages.usage(queue, scope);
            for &(resource, max) in &step.limits.maxima {
                let Some(held) = counted(usage, scope, resource, max) else { continue };
                let cause = BlockReason::Max { queue, scope, resource };
                let needed = ask.shape.demand.get(resource);
                self.check(cause, needed, held, max.amount)?;
                let is_stopped = rules.stops_queue_over_max && needed == 0 && held > max.amount;
                if is_stopped && cluster.counts(cluster.catalog.name(resource)) {
                    (self.found)(Violation { cause, limit: max.amount, held })?;
                }
            }
        }
        let tree = &cluster.tree;
        for queue in tree.lineage(leaf).filter(|&queue| tree.get(queue).limits_users) {
            self.user_max_violations(queue)?;
            self.group_violations(queue)?;
            match rules.user_limits {
                UserLimitMode::SharedAmongActiveUsers if queue == leaf => {
                    self.user_limit_violations()?
                }
                _ if ask.borrowed => {}
                _ => self.relative_violations(queue)?,
            }
        }
        // Checked last: a caller may waive this limit, and must know that all others hold.
        if !ask.shape.constraints.unmodelled.is_empty() {
            self.refuse(BlockReason::NotModelled)?;
        }
        ControlFlow::Continue(())
    }

    fn application_violations(&mut self) -> ControlFlow<T> {
        let (cluster, app) = (self.cluster, self.ask.app);
        for queue in cluster.tree.lineage(app.meta.queue) {
            let (spec, account) = (&cluster.tree.get(queue).spec, cluster.usages.account(queue));
            if let Some(most) = spec.max_applications {
                let cause = BlockReason::ApplicationCap { queue };
                self.check(cause, 1, account.slots().into(), most.into())?;
            }
            let named =
                cluster.named_limit(queue, &app.meta.user).map(|limit| limit.max_applications);
            if let Some(most) = named.unwrap_or(spec.policy.max_applications_per_user) {
                let running =
                    account.users.get(&app.meta.user).map_or(0, |account| account.slots());
                let cause = BlockReason::UserApplicationCap { queue };
                self.check(cause, 1, running.into(), most.into())?;
            }
        }
        ControlFlow::Continue(())
    }

    fn user_max_violations(&mut self, queue: QueueId) -> ControlFlow<T> {
        let Self { cluster, usages, ask, .. } = *self;
        let user = &ask.app.meta.user;
        let own = (!ask.borrowed).then_some(Scope::Partition(ask.partition));
        for scope in own.into_iter().chain([Scope::Cluster]) {
            let named =
                if scope == Scope::Cluster { cluster.named_limit(queue, user) } else { None };
            let each = || cluster.tree.get(queue).sharing(scope).map(|sharing| &sharing.user_max);
            let max = named.map(|limit| &limit.max).or_else(each);
            let Some(max) = max.filter(|max| max.iter().next().is_some()) else { continue };
            for (resource, needed) in ask.shape.demand.iter() {
                let Some(most) = max.listed(cluster.catalog.name(resource)) else { continue };
                let held = usages.user(queue, user, scope).placed(scope, resource, true);
                self.check(BlockReason::UserMax { queue, scope, resource }, needed, held, most)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Checks the limits that are relative to the guarantee. A first task and a first driver always
    /// pass: a small guarantee must not shut out every task that is larger than it.
    fn relative_violations(&mut self, queue: QueueId) -> ControlFlow<T> {
        let Self { cluster, usages, ask: TaskAsk { app, shape, partition, .. }, .. } = *self;
        let user = &app.meta.user;
        if let Some(limit @ (scope, _)) =
            cluster.relative_limit(queue, partition, |sharing| sharing.user_factor)
        {
            let usage = usages.user(queue, user, scope);
            let holds_any = || {
                let before = cluster.usages.user(queue, user, scope);
                !before.reserved.is_zero() || !before.borrowed.covers(&before.used)
            };
            for (resource, most) in cluster.factor_max(queue, limit) {
                let held = usage.own(resource).saturating_add(usage.reserved.get(resource));
                let needed = shape.demand.get(resource);
                if needed > most.saturating_sub(held) && holds_any() {
                    let cause = BlockReason::UserFactor { queue, scope, resource };
                    (self.found)(Violation { cause, limit: most, held })?;
                }
            }
        }
        if let Some(fair_share) = cluster.fair_share(queue, partition) {
            let scope = fair_share.scope;
            let usage = cluster.usages.user(queue, user, fair_share.scope);
            if fair_share.is_passed(usage) {
                let cause = BlockReason::OthersTurn { queue, scope };
                let (limit, held) = (fair_share.threshold(), fair_share.part(usage));
                (self.found)(Violation { cause, limit, held })?;
            }
        }
        if shape.driver
            && let Some(limit @ (scope, _)) =
                cluster.relative_limit(queue, partition, |sharing| sharing.driver_share)
            && !cluster.usages.usage(queue, scope).drivers.is_zero()
        {
            for (resource, needed) in shape.demand.iter() {
                let held = usages.usage(queue, scope).drivers.get(resource);
                let most = cluster.driver_max(queue, limit, resource);
                let cause = BlockReason::DriverShare { queue, scope, resource };
                self.check(cause, needed, held, most)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Reports `cause` if `needed` more would pass `limit`. A queue that is over a limit may
    /// still take work that asks for none of that resource.
    pub fn check(
        &mut self,
        cause: BlockReason,
        needed: Amount,
        held: Amount,
        limit: Amount,
    ) -> ControlFlow<T> {
        if needed > limit.saturating_sub(held) {
            (self.found)(Violation { cause, limit, held })?;
        }
        ControlFlow::Continue(())
    }

    /// Reports a limit that has no amount.
    fn refuse(&mut self, cause: BlockReason) -> ControlFlow<T> {
        (self.found)(Violation { cause, limit: 0, held: 0 })
    }
}
