//! Whether the limits let one more task start. Every way of starting a task asks here.

use std::ops::ControlFlow;

use allot_model::report::AppState;
use allot_model::semantics::{DriverLimits, QuotaCharge, UserLimits};
use allot_model::{Amount, ResourceName};

use crate::state::{
    App, Blocked, Cap, Cluster, PartitionId, QueueId, Scope, TaskShape, Usage, UsageTable,
};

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
    pub blocked: Blocked,
    /// In the unit of its resource, in applications, or for `OthersTurn` in millionths.
    pub limit: Amount,
    /// What already counts against it.
    pub held: Amount,
}

impl Cluster {
    /// The nearest limit that stops `ask`, given the usage in `usages`.
    pub(crate) fn admits(&self, usages: &UsageTable, ask: TaskAsk<'_>) -> Result<(), Blocked> {
        let first =
            self.violations(usages, ask, &mut |violation| ControlFlow::Break(violation.blocked));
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
        found: &mut impl FnMut(Violation) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let (leaf, partition) = (ask.app.meta.queue, ask.partition);
        if !ask.borrowed && !self.is_provisioned(leaf, partition) {
            found(Violation { blocked: Blocked::NoCapacity { partition }, limit: 0, held: 0 })?;
        }
        let is_admitted = ask.app.meta.is_admitted();
        if ask.app.state() != AppState::Running && !is_admitted {
            self.application_violations(ask.app, found)?;
        }
        let rules = self.enforced();
        if rules.driver_limits == DriverLimits::PerQueueAndUser && ask.shape.driver && !is_admitted
        {
            self.driver_violations(usages, ask, found)?;
        }
        // What counts against a max; `None` if that max does not bind this task. Pending work is
        // left out even where the owner counts it, or the task would stand in its own way.
        let counted = |usage: &Usage, scope, resource, cap: Cap| {
            let placed = usage.placed(scope, resource, cap.absolute);
            if rules.quota_charge == QuotaCharge::AtCreation && scope == Scope::Cluster {
                ask.shape.uncreated.then(|| usage.created.get(resource))
            } else if rules.charges_reservations {
                Some(placed)
            } else {
                Some(placed.saturating_sub(usage.reserved.get(resource)))
            }
        };
        let scope = if ask.borrowed { Scope::Cluster } else { Scope::Partition(partition) };
        for step in self.limits_on_path(leaf, scope) {
            let (queue, scope) = (step.queue, step.scope);
            if step.limits.closed {
                found(Violation { blocked: Blocked::Closed { queue, scope }, limit: 0, held: 0 })?;
                continue;
            }
            let usage = usages.usage(queue, scope);
            for &(resource, cap) in &step.limits.caps {
                let Some(held) = counted(usage, scope, resource, cap) else { continue };
                let blocked = Blocked::Max { queue, scope, resource };
                check(blocked, ask.shape.demand.get(resource), held, cap.amount, found)?;
            }
        }
        for queue in self.tree.lineage(leaf).filter(|&queue| self.tree.get(queue).limits_users) {
            self.user_cap_violations(usages, ask, queue, found)?;
            self.group_violations(usages, ask, queue, found)?;
            match rules.user_limits {
                _ if ask.borrowed => {}
                UserLimits::SharedAmongActiveUsers if queue == leaf => {
                    self.user_limit_violations(usages, ask, found)?
                }
                _ => self.relative_violations(usages, ask, queue, found)?,
            }
        }
        // Checked last: a caller may waive this limit, and must know that all others hold.
        if !ask.shape.constraints.unmodelled.is_empty() {
            found(Violation { blocked: Blocked::NotModelled, limit: 0, held: 0 })?;
        }
        ControlFlow::Continue(())
    }

    fn application_violations<T>(
        &self,
        app: &App,
        found: &mut impl FnMut(Violation) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        for queue in self.tree.lineage(app.meta.queue) {
            let (spec, account) = (&self.tree.get(queue).spec, self.usages.account(queue));
            if let Some(most) = spec.max_applications {
                let blocked = Blocked::ApplicationCap { queue };
                check(blocked, 1, account.running_apps.into(), most.into(), found)?;
            }
            let named = self.named_limit(queue, &app.meta.user).map(|limit| limit.max_applications);
            if let Some(most) = named.unwrap_or(spec.policy.max_applications_per_user) {
                let running =
                    account.users.get(&app.meta.user).map_or(0, |account| account.running_apps);
                let blocked = Blocked::UserApplicationCap { queue };
                check(blocked, 1, running.into(), most.into(), found)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn user_cap_violations<T>(
        &self,
        usages: &UsageTable,
        ask: TaskAsk<'_>,
        queue: QueueId,
        found: &mut impl FnMut(Violation) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let user = &ask.app.meta.user;
        let own = (!ask.borrowed).then_some(Scope::Partition(ask.partition));
        for scope in own.into_iter().chain([Scope::Cluster]) {
            let named = if scope == Scope::Cluster { self.named_limit(queue, user) } else { None };
            let each = || self.tree.get(queue).sharing(scope).map(|sharing| &sharing.user_max);
            let max = named.map(|limit| &limit.max).or_else(each);
            let Some(max) = max.filter(|max| max.iter().next().is_some()) else { continue };
            for (resource, needed) in ask.shape.demand.iter() {
                let Some(most) = max.listed(self.catalog.name(resource)) else { continue };
                let held = usages.user(queue, user, scope).placed(scope, resource, true);
                check(Blocked::UserMax { queue, scope, resource }, needed, held, most, found)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Checks the limits that are relative to the guarantee. A first task and a first driver always
    /// pass: a small guarantee must not shut out every task that is larger than it.
    fn relative_violations<T>(
        &self,
        usages: &UsageTable,
        TaskAsk { app, shape, partition, .. }: TaskAsk<'_>,
        queue: QueueId,
        found: &mut impl FnMut(Violation) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let user = &app.meta.user;
        if let Some(limit @ (scope, _)) =
            self.relative_limit(queue, partition, |sharing| sharing.user_factor)
        {
            let usage = usages.user(queue, user, scope);
            let holds_any = || {
                let before = self.usages.user(queue, user, scope);
                !before.reserved.is_zero() || !before.borrowed.covers(&before.used)
            };
            for (resource, most) in self.factor_max(queue, limit) {
                let held = usage.own(resource).saturating_add(usage.reserved.get(resource));
                let needed = shape.demand.get(resource);
                if needed > most.saturating_sub(held) && holds_any() {
                    let blocked = Blocked::UserFactor { queue, scope, resource };
                    found(Violation { blocked, limit: most, held })?;
                }
            }
        }
        if let Some(fair_share) = self.fair_share(queue, partition) {
            let scope = fair_share.scope;
            let usage = self.usages.user(queue, user, fair_share.scope);
            if fair_share.is_passed(usage) {
                let blocked = Blocked::OthersTurn { queue, scope };
                let (limit, held) = (fair_share.threshold(), fair_share.part(usage));
                found(Violation { blocked, limit, held })?;
            }
        }
        if shape.driver
            && let Some(limit @ (scope, _)) =
                self.relative_limit(queue, partition, |sharing| sharing.driver_share)
            && !self.usages.usage(queue, scope).drivers.is_zero()
        {
            for (resource, needed) in shape.demand.iter() {
                let held = usages.usage(queue, scope).drivers.get(resource);
                let most = self.driver_max(queue, limit, resource);
                check(Blocked::DriverShare { queue, scope, resource }, needed, held, most, found)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether the owner counts `resource`. YARN's default calculator counts only memory.
    pub(crate) fn counts(&self, resource: &ResourceName) -> bool {
        let memory_only = self.enforced().honours_memory_only && self.tree.root_rules().memory_only;
        !memory_only || *resource == ResourceName::memory()
    }
}

/// A queue that is over a limit may still take work that asks for none of that resource.
pub(super) fn check<T>(
    blocked: Blocked,
    needed: Amount,
    held: Amount,
    limit: Amount,
    found: &mut impl FnMut(Violation) -> ControlFlow<T>,
) -> ControlFlow<T> {
    if needed > limit.saturating_sub(held) {
        found(Violation { blocked, limit, held })?;
    }
    ControlFlow::Continue(())
}
