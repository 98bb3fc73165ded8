//! Limits that a leaf divides among its active users: on their tasks, and on their drivers.
//!
//! They bind under `UserLimitMode::SharedAmongActiveUsers` and `DriverLimitMode::PerQueueAndUser`.
//! All are worked out from the queue's present guarantee and max, and follow a change of either.

use std::ops::ControlFlow;

use crate::prelude::*;
use crate::quota::limit_check::{TaskAsk, Violation, ViolationSearch};
use crate::quota::user_limits::scaled;
use crate::state::ratio::share;

impl<T, F: FnMut(Violation) -> ControlFlow<T>> ViolationSearch<'_, F> {
    /// YARN's AM limits, of the queue and of each user. The first driver under either always
    /// starts.
    pub(super) fn driver_violations(&mut self) -> ControlFlow<T> {
        let Self { cluster, usages, ask: TaskAsk { app, shape, partition, .. }, .. } = *self;
        let (queue, scope) = (app.meta.queue, Scope::Partition(partition));
        let share = cluster.relative_limit(queue, partition, |sharing| sharing.driver_share);
        let Some((_, percent)) = share else {
            return ControlFlow::Continue(());
        };
        let all = &usages.usage(queue, scope).drivers;
        if !all.is_zero() {
            for (resource, needed) in shape.demand.iter() {
                let limit = cluster.driver_limit(queue, (scope, percent), resource);
                let cause = BlockReason::DriverShare { queue, scope, resource };
                self.check(cause, needed, all.get(resource), limit)?;
            }
        }
        let own = &usages.user(queue, &app.meta.user, scope).drivers;
        if own.is_zero() {
            return ControlFlow::Continue(());
        }
        let (least, Some(factor)) = cluster.user_settings(queue, partition) else {
            return ControlFlow::Continue(());
        };
        for (resource, needed) in shape.demand.iter() {
            let drivers_max =
                scaled(cluster.guaranteed_amount(queue, scope, resource), percent, 100);
            let even = drivers_max / active_users(usages.account(queue)).count().max(1) as Amount;
            let part = scaled(scaled(drivers_max, least, 100).max(even), factor, 1);
            let limit = cluster.rounded_up(resource, cluster.weighted(queue, &app.meta.user, part));
            // Report the user's limit only if it is lower than the queue's.
            if limit < cluster.driver_limit(queue, (scope, percent), resource) {
                let cause = BlockReason::UserDriverShare { queue, scope, resource };
                self.check(cause, needed, own.get(resource), limit)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// YARN's user limit. It stops only a user whose dominant share is already over it.
    pub(super) fn user_limit_violations(&mut self) -> ControlFlow<T> {
        let Self { cluster, usages, ask, .. } = *self;
        let (queue, scope) = (ask.app.meta.queue, Scope::Partition(ask.partition));
        let usage = usages.user(queue, &ask.app.meta.user, scope);
        let size = cluster.nodes.capacity(scope);
        let (mut highest, mut over) = (0.0_f64, None::<(f64, Violation)>);
        let counted = size.iter().filter(|entry| cluster.counts(cluster.catalog.name(entry.0)));
        for (resource, all) in counted {
            let limit = cluster.user_limit(usages, ask, resource);
            let held = usage.placed(scope, resource, true);
            highest = highest.max(share(limit, all));
            if over.is_none_or(|(part, _)| share(held, all) > part) {
                let cause = BlockReason::UserFactor { queue, scope, resource };
                over = Some((share(held, all), Violation { cause, limit, held }));
            }
        }
        match over {
            Some((part, violation)) if part > highest => (self.found)(violation),
            _ => ControlFlow::Continue(()),
        }
    }
}

impl Cluster {
    /// The AM limit that the owner reported. It is recomputed if its percentage or base has
    /// changed.
    pub(super) fn driver_limit(
        &self,
        queue: QueueId,
        (scope, percent): (Scope, Factor),
        resource: ResourceId,
    ) -> Amount {
        let mut base = self.guaranteed_amount(queue, scope, resource);
        if scope == Scope::Partition(PartitionId::DEFAULT) {
            base = base.max(self.ceiling(queue, scope, resource));
        }
        let name = self.catalog.name(resource);
        let limits = &self.tree.get(queue).spec.rules.driver_limits;
        let reported = self.scope_partition(scope).and_then(|partition| limits.get(partition));
        match reported.filter(|limit| limit.share == percent && limit.base.get(name) == base) {
            Some(reported) => reported.amount.get(name),
            None => {
                let exact = base.saturating_mul(percent.millionths().into());
                self.rounded_up(resource, exact.div_ceil((100 * Factor::ONE).into()))
            }
        }
    }

    fn user_limit(&self, usages: &UsageTable, ask: TaskAsk<'_>, resource: ResourceId) -> Amount {
        let (queue, scope) = (ask.app.meta.queue, Scope::Partition(ask.partition));
        let (least, factor) = self.user_settings(queue, ask.partition);
        let min_allocation = self.min_allocation(resource);
        let held = |usage: &Usage| usage.placed(scope, resource, true);
        let capacity = self.guaranteed_amount(queue, scope, resource).max(min_allocation);
        let top = match (factor, self.guarantee_at(queue, scope)) {
            (Some(factor), Some(_)) => scaled(capacity, factor, 1),
            _ => self.ceiling(queue, scope, resource),
        };
        // With a minimum of 100% a user may always have all that the queue has, and one step more.
        let fair = (least < Factor::whole(100)).then(|| {
            let consumed = held(usages.usage(queue, scope));
            let current = if consumed < capacity { capacity } else { consumed + min_allocation };
            let (mut weights, mut sum) = (0, min_allocation);
            for (name, account) in active_users(usages.account(queue)) {
                weights += self.weighted(queue, name, Factor::ONE.into());
                sum = sum.saturating_add(held(account.usage(scope)));
            }
            let even = sum.saturating_mul(Factor::ONE.into()).div_ceil(weights.max(1));
            even.max(scaled(current, least, 100))
        });
        let limit = self.rounded_up(resource, fair.map_or(top, |fair| fair.min(top)));
        self.weighted(queue, &ask.app.meta.user, limit)
    }

    /// The minimum user percent, and the user limit factor unless that is off.
    fn user_settings(&self, queue: QueueId, partition: PartitionId) -> (Factor, Option<Factor>) {
        let least = self.relative_limit(queue, partition, |sharing| sharing.minimum_user_percent);
        let factor = self.relative_limit(queue, partition, |sharing| sharing.user_factor);
        (least.map_or(Factor::whole(100), |setting| setting.1), factor.map(|setting| setting.1))
    }

    fn weighted(&self, queue: QueueId, user: &str, amount: Amount) -> Amount {
        let weight = self.tree.get(queue).spec.rules.user_weights.get(user);
        weight.map_or(amount, |&weight| scaled(amount, weight, 1))
    }

    fn min_allocation(&self, resource: ResourceId) -> Amount {
        match self.catalog.name(resource) {
            name if *name == ResourceName::memory() => self.enforced_rules().min_memory,
            name if *name == ResourceName::cpu() => self.enforced_rules().min_cpu,
            _ => 0,
        }
    }

    fn rounded_up(&self, resource: ResourceId, amount: Amount) -> Amount {
        amount.checked_next_multiple_of(self.min_allocation(resource)).unwrap_or(amount)
    }
}

/// The users who have pending tasks.
fn active_users(queue: &QueueUsage) -> impl Iterator<Item = (&str, &QueueUsage)> {
    let users = queue.users.iter().map(|(name, account)| (&**name, &**account));
    users.filter(|(_, account)| account.usage(Scope::Cluster).pending_tasks > 0)
}
