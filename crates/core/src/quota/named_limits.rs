//! Limits on named users and on groups, which bind only in an estimate of their owner.
//!
//! A user's own limit in a queue takes the place of the one for every user there. A group's comes
//! on top, and an application is charged to one group only.

use std::ops::ControlFlow;

use allot_model::external_rules::UserOrGroupLimit;
use allot_model::semantics::UserLimitMode;

use crate::prelude::*;
use crate::quota::limit_check::{TaskAsk, Violation, ViolationSearch};

const ANY_GROUP: &str = "*";

impl<T, F: FnMut(Violation) -> ControlFlow<T>> ViolationSearch<'_, F> {
    pub(super) fn group_violations(&mut self, queue: QueueId) -> ControlFlow<T> {
        let Self { cluster, usages, ask: TaskAsk { app, shape, .. }, .. } = *self;
        let mut limits = cluster.named_limits(queue).iter().filter(|limit| limit.group);
        let Some(limit) = limits.find(|limit| Some(&*limit.name) == cluster.charged_group(app))
        else {
            return ControlFlow::Continue(());
        };
        // Usage is kept by user, so each user's group is found as if all their work were in this
        // leaf.
        let is_member = |user: &str| cluster.group_of(app.meta.queue, user) == Some(&limit.name);
        let members = usages.account(queue).users.iter().filter(|(user, _)| is_member(user));
        let members: Vec<_> = members.map(|(_, account)| account).collect();
        if !app.has_slot()
            && let Some(max) = limit.max_applications
        {
            let running = members.iter().map(|account| Amount::from(account.slots())).sum();
            self.check(BlockReason::GroupApplicationCap { queue }, 1, running, max.into())?;
        }
        for (resource, needed) in shape.demand.iter() {
            let Some(max) = limit.max.listed(cluster.catalog.name(resource)) else { continue };
            let usages = members.iter().map(|account| account.usage(Scope::Cluster));
            let held =
                usages.map(|usage| usage.used.get(resource) + usage.not_ready.get(resource)).sum();
            self.check(BlockReason::GroupMax { queue, resource }, needed, held, max)?;
        }
        ControlFlow::Continue(())
    }
}

impl Cluster {
    pub(super) fn named_limit(&self, queue: QueueId, user: &str) -> Option<&UserOrGroupLimit> {
        self.named_limits(queue).iter().find(|limit| !limit.group && limit.name == user)
    }

    /// The limits on the path of `leaf` that a new application which needs `demand` in all would
    /// pass, if they were its user's or its group's.
    pub(crate) fn named_limits_in_reach<'a>(
        &'a self,
        leaf: QueueId,
        demand: &'a Resources,
    ) -> impl Iterator<Item = &'a UserOrGroupLimit> {
        let is_passed = move |queue, limit: &UserOrGroupLimit| {
            let is_charged = |user: &str| match limit.group {
                true => self.group_of(leaf, user) == Some(&limit.name),
                false => user == limit.name,
            };
            let users = self.usages.account(queue).users.iter();
            let charged: Vec<_> =
                users.filter(|(user, _)| is_charged(user)).map(|(_, user)| user).collect();
            let held = |resource| -> Amount {
                let usages = charged.iter().map(|user| user.usage(Scope::Cluster));
                usages.map(|usage| usage.used.get(resource) + usage.not_ready.get(resource)).sum()
            };
            let slots: u64 = charged.iter().map(|user| user.slots()).sum();
            limit.max_applications.is_some_and(|max| slots >= max.into())
                || limit.max.iter().any(|(name, max)| {
                    demand.get(name) > max.saturating_sub(self.catalog.id(name).map_or(0, held))
                })
        };
        self.tree.lineage(leaf).flat_map(move |queue| {
            self.named_limits(queue).iter().filter(move |limit| is_passed(queue, limit))
        })
    }

    /// The group whose limits bind an application.
    pub(crate) fn charged_group(&self, app: &App) -> Option<&str> {
        self.group_of(app.meta.queue, &app.meta.user)
    }

    /// The first group of `user` that has a limit, from `leaf` upward.
    fn group_of(&self, leaf: QueueId, user: &str) -> Option<&str> {
        let own = self.reported_usage.groups.get(user).filter(|groups| !groups.is_empty())?;
        let limits = self.tree.lineage(leaf).flat_map(|queue| self.named_limits(queue));
        let mut names = limits.filter(|limit| limit.group).map(|limit| &limit.name);
        names.find(|&name| name == ANY_GROUP || own.contains(name)).map(String::as_str)
    }

    fn named_limits(&self, queue: QueueId) -> &[UserOrGroupLimit] {
        if self.enforced_rules().user_limits != UserLimitMode::Uniform {
            &self.tree.get(queue).spec.rules.user_limits
        } else {
            &[]
        }
    }
}
