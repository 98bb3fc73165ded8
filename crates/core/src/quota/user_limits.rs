//! Limits on users and drivers, worked out as amounts.

use allot_model::policy::UserLimitPolicy;
use allot_model::semantics::DriverLimitMode;

use crate::prelude::*;
use crate::state::ratio::millionths;

/// The point past which a user gives way to the queue's other users who wait.
#[derive(Clone, Debug)]
pub(crate) struct FairShare {
    pub scope: Scope,
    base: Amounts,
    /// The minimum user percent, in millionths of `base`.
    least: Amount,
    /// The mean part that the waiting users hold, in millionths of `base`.
    mean: Amount,
}

impl FairShare {
    /// Whether `user` must give way. That is never so for the user who holds least.
    pub fn is_passed(&self, user: &Usage) -> bool {
        let part = self.part(user);
        part >= self.least && part > self.mean
    }

    /// The greatest part of any resource that `usage` holds, in millionths.
    pub fn part(&self, usage: &Usage) -> Amount {
        let part = |(resource, all)| millionths(usage.placed(self.scope, resource, false), all);
        self.base.iter().map(part).max().unwrap_or(0)
    }

    /// The part from which a user gives way.
    pub fn threshold(&self) -> Amount {
        self.least.max(self.mean)
    }
}

impl Cluster {
    /// Reads a `setting` that is relative to the guarantee, with the scope at which it binds work
    /// on `partition`.
    pub(crate) fn relative_limit(
        &self,
        queue: QueueId,
        partition: PartitionId,
        setting: fn(&UserLimitPolicy) -> Option<Factor>,
    ) -> Option<(Scope, Factor)> {
        let at = |scope| self.tree.get(queue).sharing(scope).and_then(setting);
        let own = Scope::Partition(partition);
        let inherited = || Some((self.guarantee_scope(queue, partition), at(Scope::Cluster)?));
        at(own).map(|factor| (own, factor)).or_else(inherited)
    }

    /// The most that one user may hold under a factor; unlimited where nothing is guaranteed.
    pub(crate) fn factor_max(
        &self,
        queue: QueueId,
        (scope, factor): (Scope, Factor),
    ) -> impl Iterator<Item = (ResourceId, Amount)> {
        let guarantee = self.guarantee_at(queue, scope).into_iter();
        let amounts = guarantee.flat_map(|guarantee| guarantee.amounts.iter());
        amounts.map(move |(resource, amount)| (resource, scaled(amount, factor, 1)))
    }

    pub(crate) fn driver_max(
        &self,
        queue: QueueId,
        (scope, percent): (Scope, Factor),
        resource: ResourceId,
    ) -> Amount {
        if self.enforced_rules().driver_limits == DriverLimitMode::PerQueueAndUser {
            return self.driver_limit(queue, (scope, percent), resource);
        }
        scaled(self.base(queue, scope, resource), percent, 100)
    }

    /// `None` unless `queue` has a minimum user percent below 100 on `partition`.
    pub(crate) fn fair_share(&self, queue: QueueId, partition: PartitionId) -> Option<FairShare> {
        if !self.tree.get(queue).has_min_user_percent {
            return None;
        }
        let (scope, percent) =
            self.relative_limit(queue, partition, |sharing| sharing.minimum_user_percent)?;
        if percent >= Factor::whole(100) {
            return None;
        }
        let mut base = Amounts::default();
        self.catalog.iter().for_each(|(id, _)| base.set(id, self.base(queue, scope, id)));
        let mut fair_share = FairShare { scope, base, least: 0, mean: 0 };
        let account = self.usages.account(queue);
        // A queue that is past its guarantee shares out all that it holds.
        fair_share.least =
            scaled(fair_share.part(account.usage(scope)).max(Factor::ONE.into()), percent, 100);
        // Only the users with pending tasks on this partition count toward the mean.
        let named = self.backlog.competing_users.as_ref();
        let competing_users = account.users.iter().filter_map(|(name, user)| {
            named.is_none_or(|named| named.contains(&(queue, name.clone()))).then_some(user)
        });
        let competing_users = competing_users
            .filter(|user| user.usage(Scope::Partition(partition)).pending_tasks > 0);
        let (count, sum) = competing_users.fold((0, 0), |(count, sum): (Amount, Amount), user| {
            (count + 1, sum.saturating_add(fair_share.part(user.usage(scope))))
        });
        fair_share.mean = sum.checked_div(count).unwrap_or(Amount::MAX);
        Some(fair_share)
    }

    /// The amount that percentages of `queue` refer to: its guarantee, else its ceiling.
    fn base(&self, queue: QueueId, scope: Scope, resource: ResourceId) -> Amount {
        match self.guaranteed_amount(queue, scope, resource) {
            0 => self.ceiling(queue, scope, resource),
            guaranteed => guaranteed,
        }
    }

    /// The least of the max of `queue` and the ready capacity.
    pub(super) fn ceiling(&self, queue: QueueId, scope: Scope, resource: ResourceId) -> Amount {
        let capacity = self.nodes.capacity(scope).get(resource);
        self.resolved_max(queue, scope, resource)
            .map_or(capacity, |(_, max)| max.amount.min(capacity))
    }
}

/// `amount * factor / per`, rounded down.
pub(super) fn scaled(amount: Amount, factor: Factor, per: u64) -> Amount {
    amount.saturating_mul(factor.millionths().into()) / Amount::from(per * Factor::ONE)
}
