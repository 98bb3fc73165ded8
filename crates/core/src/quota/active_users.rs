//! Limits that a leaf divides among its active users: on their tasks, and on their drivers.
//!
//! They bind under `UserLimitMode::SharedAmongActiveUsers` and `DriverLimitMode::PerQueueAndUser`.
//! All are worked out from the queue's present guarantee and max, and follow a change of either.

use std::ops::ControlFlow;

use allot_model::external_rules::DriverLimit;
use smallvec::SmallVec;

use crate::prelude::*;
use crate::quota::limit_check::{TaskAsk, Violation, ViolationSearch};
use crate::quota::user_limits::scaled;
use crate::state::ratio::{dominant, share};

impl<T, F: FnMut(Violation) -> ControlFlow<T>> ViolationSearch<'_, F> {
    /// YARN's AM limits, of the queue and of each user. Both are waived for a queue's first driver
    /// on a partition, and neither for a user's first.
    pub(super) fn driver_violations(&mut self) -> ControlFlow<T> {
        let Self { cluster, usages, ask: TaskAsk { app, shape, partition, .. }, .. } = *self;
        let (queue, scope) = (app.meta.queue, Scope::Partition(partition));
        let all = &usages.usage(queue, scope).drivers;
        let share = cluster.relative_limit(queue, partition, |sharing| sharing.driver_share);
        let Some((_, percent)) = share.filter(|_| !all.is_zero()) else {
            return ControlFlow::Continue(());
        };
        for (resource, needed) in shape.demand.iter() {
            let limit = cluster.driver_limit(queue, (scope, percent), resource);
            let cause = BlockReason::DriverShare { queue, scope, resource };
            self.check(cause, needed, all.get(resource), limit)?;
        }
        let own = &usages.user(queue, &app.meta.user, scope).drivers;
        let part = cluster.user_driver_part(usages, app, partition);
        // Only a limit that is divided among users can differ from what the settings give.
        let is_divided = cluster.user_settings(queue, partition).0 < Factor::whole(100)
            && !cluster.tree.get(queue).spec.rules.user_weights.contains_key(&*app.meta.user);
        for (resource, needed) in shape.demand.iter() {
            let reported = cluster.reported_driver_limit(queue, (scope, percent), resource);
            let reported = reported.map(|limit| limit.per_user.get(cluster.catalog.name(resource)));
            let guaranteed = cluster.guaranteed_amount(queue, scope, resource);
            let limit = match reported {
                Some(limit) if is_divided && limit > 0 => limit,
                _ => {
                    cluster.rounded_up(resource, scaled(scaled(guaranteed, percent, 100), part, 1))
                }
            };
            // Report the user's limit only if it is lower than the queue's.
            if limit < cluster.driver_limit(queue, (scope, percent), resource) {
                let cause = BlockReason::UserDriverShare { queue, scope, resource };
                self.check(cause, needed, own.get(resource), limit)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// YARN's user limit. It stops only a user who is already over it, in shares of the whole
    /// cluster and not of the partition.
    pub(super) fn user_limit_violations(&mut self) -> ControlFlow<T> {
        let Self { cluster, usages, ask, .. } = *self;
        let (queue, scope) = (ask.app.meta.queue, Scope::Partition(ask.partition));
        let held = cluster.occupied(usages.user(queue, &ask.app.meta.user, scope));
        if held.is_zero() {
            return ControlFlow::Continue(());
        }
        let (limit, whole) =
            (cluster.user_limit(usages, ask), cluster.nodes.capacity(Scope::Cluster));
        if shares(&held, whole) <= shares(&limit, whole) {
            return ControlFlow::Continue(());
        }
        let part = |&(resource, amount): &(ResourceId, Amount)| share(amount, whole.get(resource));
        let over = held.iter().filter(|&(resource, amount)| amount > limit.get(resource));
        let Some((resource, held)) = over.max_by(|a, b| part(a).total_cmp(&part(b))) else {
            return ControlFlow::Continue(());
        };
        let cause = BlockReason::UserFactor { queue, scope, resource };
        (self.found)(Violation { cause, limit: limit.get(resource), held })
    }
}

impl Cluster {
    /// The AM limits that the owner reported, unless their percentage or base has changed.
    fn reported_driver_limit(
        &self,
        queue: QueueId,
        (scope, percent): (Scope, Factor),
        resource: ResourceId,
    ) -> Option<&DriverLimit> {
        let limits = &self.tree.get(queue).spec.rules.driver_limits;
        let reported = limits.get(self.scope_partition(scope)?)?;
        let may_grow = scope == Scope::Partition(PartitionId::DEFAULT);
        let most = if may_grow { self.ceiling(queue, scope, resource) } else { 0 };
        let base = self.guaranteed_amount(queue, scope, resource).max(most);
        let is_unchanged =
            reported.share == percent && reported.base.get(self.catalog.name(resource)) == base;
        is_unchanged.then_some(reported)
    }

    /// The queue's AM limit: as reported, or else worked out as the owner does.
    pub(super) fn driver_limit(
        &self,
        queue: QueueId,
        (scope, percent): (Scope, Factor),
        resource: ResourceId,
    ) -> Amount {
        if let Some(reported) = self.reported_driver_limit(queue, (scope, percent), resource) {
            return reported.amount.get(self.catalog.name(resource));
        }
        let guaranteed = self.guaranteed_amount(queue, scope, resource);
        let may_grow = scope == Scope::Partition(PartitionId::DEFAULT);
        let reachable = may_grow.then(|| self.reachable(queue, scope));
        let whole_guarantee = self.counted_amounts(|id| self.guaranteed_amount(queue, scope, id));
        let reachable = reachable.filter(|reachable| reachable.covers(&whole_guarantee));
        let base = reachable.map_or(guaranteed, |reachable| reachable.get(resource));
        let exact = base.saturating_mul(percent.millionths().into());
        self.rounded_up(resource, exact.div_ceil((100 * Factor::ONE).into()))
    }

    /// The most that `queue` could hold while all other queues keep what they have.
    fn reachable(&self, queue: QueueId, scope: Scope) -> Amounts {
        let held = |queue| self.occupied(self.usages.usage(queue, scope));
        let parent = self.tree.get(queue).parent;
        let above = parent.map(|parent| (self.reachable(parent, scope), held(parent), held(queue)));
        self.counted_amounts(|resource| {
            let left = above.as_ref().map_or(Amount::MAX, |(most, all, own)| {
                let others = all.get(resource).saturating_sub(own.get(resource));
                self.rounded_down(resource, most.get(resource).saturating_sub(others))
            });
            left.min(self.ceiling(queue, scope, resource))
        })
    }

    /// What one user's drivers may hold, as a multiple of the drivers' share of the guarantee.
    fn user_driver_part(&self, usages: &UsageTable, app: &App, partition: PartitionId) -> Factor {
        let (queue, user) = (app.meta.queue, &*app.meta.user);
        let (least, Some(factor)) = self.user_settings(queue, partition) else {
            return Factor::whole(1);
        };
        let mut part = scaled(Factor::ONE.into(), least, 100);
        if least < Factor::whole(100) {
            // A new application does not make its user active before its driver is admitted.
            let unadmitted = if app.meta.observation.is_none() { app.pending } else { 0 };
            let users = usages.account(queue).users.iter().filter(|(name, account)| {
                let own = if ***name == *user { unadmitted } else { 0 };
                account.usage(Scope::Cluster).pending_tasks > own
            });
            // The owner adds the users who only wait to the active ones, and so counts some twice.
            let users = users.count() + self.tree.get(queue).spec.rules.active_waiting_users.len();
            part = part.max(Amount::from(Factor::ONE) / users.max(1) as Amount);
        }
        let part = scaled(self.weighted(queue, user, part).min(Factor::ONE.into()), factor, 1);
        Factor::from_millionths(part.try_into().unwrap_or(u64::MAX))
    }

    /// Each choice between two bounds takes one of them whole, by its shares of the partition.
    fn user_limit(&self, usages: &UsageTable, ask: TaskAsk<'_>) -> Amounts {
        let (queue, scope) = (ask.app.meta.queue, Scope::Partition(ask.partition));
        let (least, factor) = self.user_settings(queue, ask.partition);
        let size = self.counted_amounts(|id| self.nodes.capacity(scope).get(id));
        let is_below = |a: &Amounts, b: &Amounts| shares(a, &size) < shares(b, &size);
        let greater = |a, b| if is_below(&a, &b) { b } else { a };

        let step = self.smallest_task();
        let guarantee = self.counted_amounts(|id| self.guaranteed_amount(queue, scope, id));
        let has_factor = self.guarantee_at(queue, scope).is_some()
            || self.tree.root_rules().factor_binds_without_guarantee;
        let capacity = greater(guarantee, step.clone());
        let top = self.counted_amounts(|id| match factor {
            _ if ask.borrowed => size.get(id),
            Some(factor) if has_factor => {
                whole(self.catalog.name(id), scaled(capacity.get(id), factor, 1))
            }
            _ => self.rounded_down(id, self.ceiling(queue, scope, id)),
        });

        // With a minimum of 100% a user of full weight may have all that the queue has, and one
        // step more.
        let weight = self.weighted(queue, &ask.app.meta.user, Factor::ONE.into());
        let fair = (least < Factor::whole(100) || weight < Factor::ONE.into()).then(|| {
            let active_waiting = &self.tree.get(queue).spec.rules.active_waiting_users;
            let (mut ratio, mut weights, mut active) = (0.0, 0, step.clone());
            for (name, account) in &usages.account(queue).users {
                let held = self.occupied(account.usage(scope));
                ratio += dominant(&held, &size);
                if is_active(account) || active_waiting.iter().any(|user| **user == **name) {
                    weights += self.weighted(queue, name, Factor::ONE.into());
                    active.add(&held);
                }
            }
            // Truncating drops the error of the floats, which rounding up would make a whole step.
            let mut current = self
                .counted_amounts(|id| self.rounded_up(id, (size.get(id) as f64 * ratio) as Amount));
            if is_below(&current, &capacity) {
                current = capacity.clone();
            } else {
                current.add(&step);
            }
            let even = self.counted_amounts(|id| {
                active.get(id).saturating_mul(Factor::ONE.into()).div_ceil(weights.max(1))
            });
            greater(even, self.counted_amounts(|id| scaled(current.get(id), least, 100)))
        });
        let limit = fair.filter(|fair| is_below(fair, &top)).unwrap_or(top);
        self.counted_amounts(|id| {
            let limit = self.rounded_up(id, limit.get(id));
            self.rounded_down(id, self.weighted(queue, &ask.app.meta.user, limit))
        })
    }

    /// Whether some admitted application of `leaf` asks for more.
    pub(crate) fn has_active_users(&self, leaf: QueueId) -> bool {
        self.usages.account(leaf).users.values().any(|user| is_active(user))
    }

    /// All that `usage` takes on its partition, borrowed and reserved room included.
    fn occupied(&self, usage: &Usage) -> Amounts {
        self.counted_amounts(|resource| usage.placed(Scope::Cluster, resource, true))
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
}

/// Whether a user asks for more, in an application that is past the AM limits.
fn is_active(user: &QueueUsage) -> bool {
    let usage = user.usage(Scope::Cluster);
    usage.pending_tasks > 0 && !(usage.drivers.is_zero() && usage.used.is_zero())
}

/// The shares that `amounts` has of `whole`, the greatest first. Amounts compare as these do.
fn shares(amounts: &Amounts, whole: &Amounts) -> SmallVec<[f64; 4]> {
    let each = whole.iter().map(|(resource, all)| share(amounts.get(resource), all));
    let mut shares: SmallVec<[f64; 4]> = each.collect();
    shares.sort_by(|a, b| b.total_cmp(a));
    shares
}

/// `amount`, rounded down to the mebibytes or cores in which YARN counts.
fn whole(name: &ResourceName, amount: Amount) -> Amount {
    amount - amount % whole_unit(name)
}
