//! Whether the limits let one more task start. Every way of starting a task asks here.

use std::ops::ControlFlow;

use allot_model::report::AppState;
use allot_model::semantics::{DriverLimits, QuotaCharge, UserLimits};
use allot_model::{Amount, ResourceName};

use crate::Cluster;
use crate::state::apps::{App, Shape};
use crate::state::blocked::Blocked;
use crate::state::ids::{PartitionId, QueueId, ResourceId, Scope};
use crate::state::limits::Cap;
use crate::state::usage::{Ledger, Usage};

/// One more task of an application, on one partition.
#[derive(Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub app: &'a App,
    pub shape: &'a Shape,
    pub partition: PartitionId,
    pub borrowed: bool,
}

/// A limit that a claim would pass.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Breach {
    pub blocked: Blocked,
    /// The limit, in the unit of its resource, in applications, or for a turn in millionths.
    pub limit: Amount,
    /// What already counts against it.
    pub held: Amount,
}

impl Cluster {
    /// The nearest limit that stops `claim`, given the usage in `ledger`.
    pub(crate) fn admits(&self, ledger: &Ledger, claim: Claim<'_>) -> Result<(), Blocked> {
        let first = self.breaches(ledger, claim, &mut |breach| ControlFlow::Break(breach.blocked));
        first.break_value().map_or(Ok(()), Err)
    }

    /// Calls `found` with each limit that `claim` would pass, until it breaks.
    ///
    /// `ledger` may have tentative entries. Whether work is a user's first, and whose turn it is,
    /// are judged by the cluster's own books, so that a gang is judged as one.
    pub(crate) fn breaches<T>(
        &self,
        ledger: &Ledger,
        claim: Claim<'_>,
        found: &mut impl FnMut(Breach) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let (leaf, partition) = (claim.app.head.queue, claim.partition);
        if !claim.borrowed && !self.is_provisioned(leaf, partition) {
            found(Breach { blocked: Blocked::NoCapacity { partition }, limit: 0, held: 0 })?;
        }
        let is_admitted = claim.app.head.is_admitted();
        if claim.app.state() != AppState::Running && !is_admitted {
            self.application_breaches(claim.app, found)?;
        }
        let rules = self.enforced();
        if rules.driver_limits == DriverLimits::PerQueueAndUser
            && claim.shape.driver
            && !is_admitted
        {
            self.master_breaches(ledger, claim, found)?;
        }
        let scope = if claim.borrowed { Scope::Cluster } else { Scope::Partition(partition) };
        for step in self.steps(leaf, scope) {
            let (queue, scope) = (step.queue, step.scope);
            if step.limits.closed {
                found(Breach { blocked: Blocked::Closed { queue, scope }, limit: 0, held: 0 })?;
                continue;
            }
            let usage = ledger.usage(queue, scope);
            for &(resource, cap) in &step.limits.caps {
                let Some(held) = self.counted(usage, claim.shape, (scope, resource, cap)) else {
                    continue;
                };
                let blocked = Blocked::Max { queue, scope, resource };
                check(blocked, claim.shape.demand.get(resource), held, cap.amount, found)?;
            }
        }
        for queue in self.tree.lineage(leaf).filter(|&queue| self.tree.get(queue).limits_users) {
            self.user_cap_breaches(ledger, claim, queue, found)?;
            self.group_breaches(ledger, claim, queue, found)?;
            match rules.user_limits {
                _ if claim.borrowed => {}
                UserLimits::SharedAmongActiveUsers if queue == leaf => {
                    self.user_limit_breaches(ledger, claim, found)?
                }
                _ => self.relative_breaches(ledger, claim, queue, found)?,
            }
        }
        // Checked last: a caller may waive this limit, and must know that all others hold.
        if !claim.shape.constraints.unmodelled.is_empty() {
            found(Breach { blocked: Blocked::NotModelled, limit: 0, held: 0 })?;
        }
        ControlFlow::Continue(())
    }

    fn application_breaches<T>(
        &self,
        app: &App,
        found: &mut impl FnMut(Breach) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        for queue in self.tree.lineage(app.head.queue) {
            let (spec, account) = (&self.tree.get(queue).spec, self.ledger.account(queue));
            if let Some(most) = spec.max_applications {
                let blocked = Blocked::ApplicationCap { queue };
                check(blocked, 1, account.running_apps.into(), most.into(), found)?;
            }
            let named = self.named_limit(queue, &app.head.user).map(|limit| limit.max_applications);
            if let Some(most) = named.unwrap_or(spec.policy.max_applications_per_user) {
                let running =
                    account.users.get(&app.head.user).map_or(0, |account| account.running_apps);
                let blocked = Blocked::UserApplicationCap { queue };
                check(blocked, 1, running.into(), most.into(), found)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn user_cap_breaches<T>(
        &self,
        ledger: &Ledger,
        claim: Claim<'_>,
        queue: QueueId,
        found: &mut impl FnMut(Breach) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let own = (!claim.borrowed).then_some(Scope::Partition(claim.partition));
        for scope in own.into_iter().chain([Scope::Cluster]) {
            let named =
                self.named_limit(queue, &claim.app.head.user).filter(|_| scope == Scope::Cluster);
            let each = || self.tree.get(queue).sharing(scope).map(|sharing| &sharing.user_max);
            let max = named.map(|limit| &limit.max).or_else(each);
            let Some(max) = max.filter(|max| max.iter().next().is_some()) else { continue };
            for (resource, needed) in claim.shape.demand.iter() {
                let Some(most) = max.listed(self.catalog.name(resource)) else {
                    continue;
                };
                let held =
                    ledger.user(queue, &claim.app.head.user, scope).placed(scope, resource, true);
                check(Blocked::UserMax { queue, scope, resource }, needed, held, most, found)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// A first task and a first driver always pass these: a small guarantee must not shut out
    /// every task that is larger than it.
    fn relative_breaches<T>(
        &self,
        ledger: &Ledger,
        Claim { app, shape, partition, .. }: Claim<'_>,
        queue: QueueId,
        found: &mut impl FnMut(Breach) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let user = &app.head.user;
        if let Some(limit @ (scope, _)) =
            self.relative_limit(queue, partition, |sharing| sharing.user_factor)
        {
            let usage = ledger.user(queue, user, scope);
            let holds_any = || {
                let before = self.ledger.user(queue, user, scope);
                !before.reserved.is_zero() || !before.borrowed.covers(&before.used)
            };
            for (resource, most) in self.factor_max(queue, limit) {
                let held = usage.own(resource).saturating_add(usage.reserved.get(resource));
                let needed = shape.demand.get(resource);
                if needed <= most.saturating_sub(held) || !holds_any() {
                    continue;
                }
                let blocked = Blocked::UserFactor { queue, scope, resource };
                found(Breach { blocked, limit: most, held })?;
            }
        }
        if let Some(bar) = self.turn_bar(queue, partition) {
            let (scope, usage) = (bar.scope, self.ledger.user(queue, user, bar.scope));
            if bar.is_passed(usage) {
                let blocked = Blocked::OthersTurn { queue, scope };
                found(Breach { blocked, limit: bar.height(), held: bar.part(usage) })?;
            }
        }
        if shape.driver
            && let Some(limit @ (scope, _)) =
                self.relative_limit(queue, partition, |sharing| sharing.driver_share)
            && !self.ledger.usage(queue, scope).drivers.is_zero()
        {
            for (resource, needed) in shape.demand.iter() {
                let held = ledger.usage(queue, scope).drivers.get(resource);
                let most = self.driver_max(queue, limit, resource);
                check(Blocked::DriverShare { queue, scope, resource }, needed, held, most, found)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// What counts against `cap` when a task of `shape` is to start; `None` if it does not bind it.
    fn counted(
        &self,
        usage: &Usage,
        shape: &Shape,
        (scope, resource, cap): (Scope, ResourceId, Cap),
    ) -> Option<Amount> {
        // Waiting work is left out even where it counts, or it would stand in its own way.
        let placed = usage.placed(scope, resource, cap.absolute);
        let rules = self.enforced();
        if rules.quota_charge == QuotaCharge::AtCreation && scope == Scope::Cluster {
            shape.uncreated.then(|| usage.created.get(resource))
        } else if rules.charges_reservations {
            Some(placed)
        } else {
            Some(placed.saturating_sub(usage.reserved.get(resource)))
        }
    }

    /// Whether the owner looks at `resource` at all.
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
    found: &mut impl FnMut(Breach) -> ControlFlow<T>,
) -> ControlFlow<T> {
    if needed > limit.saturating_sub(held) {
        found(Breach { blocked, limit, held })?;
    }
    ControlFlow::Continue(())
}
