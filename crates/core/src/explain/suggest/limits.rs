//! Suggests raising the limits that block the work, by no more than is needed.
//!
//! Work that is ahead in the queue uses any new headroom first. So a trial removes the limits
//! altogether, and each is then set to the usage at the moment when this work has started.

use std::ops::ControlFlow;

use allot_model::Max;
use allot_model::admission::unit_of;
use allot_model::change::{QueueSetting, WhatIfChange};
use allot_model::report::SuggestionCode;

use super::{Suggester, apply, changing};
use crate::explain::limits::violations;
use crate::prelude::*;
use crate::quota::{TaskAsk, Violation};

const MAX_PARTITIONS: usize = 2;
/// Removing limits may reveal others behind them; this many layers are tried.
const MAX_LIFTS: usize = 3;
/// The same for quota terms, which need no round.
const MAX_QUOTA_LIFTS: usize = 10;
/// A quota term that is lifted keeps its place among the terms, with the largest quantity.
const LIFTED: Amount = i64::MAX as Amount;

/// A change, and its description.
type Raise = (WhatIfChange, String);

impl Suggester<'_> {
    pub(super) fn raise_limits(&mut self) {
        let Some(quotas) = self.quota_raises() else { return };
        if !quotas.is_empty() && self.offer_raises(quotas.clone()) {
            return;
        }
        for partition in self.partitions.clone().into_iter().take(MAX_PARTITIONS) {
            let Some(raises) = self.raises(partition, &quotas) else { continue };
            if self.offer_raises(quotas.iter().cloned().chain(raises).collect()) {
                return;
            }
        }
    }

    fn offer_raises(&mut self, raises: Vec<Raise>) -> bool {
        let (changes, phrases): (Vec<_>, Vec<_>) = raises.into_iter().unzip();
        let message = format!("Raise {}", phrases.join(", and "));
        let suggestion = changing(SuggestionCode::RaiseLimit, message, &changes);
        self.offer(suggestion, |copy| apply(copy, &changes))
    }

    /// The changes after which every task of the work is created. `None` if no raise does that.
    fn quota_raises(&self) -> Option<Vec<Raise>> {
        let (before, id) = (self.diagnosis.before, self.diagnosis.id);
        if !self.app.waiting().any(|(_, group)| group.shape.awaits_creation()) {
            return Some(Vec::new());
        }
        let (mut lifted, mut causes) = (before.clone(), BTreeSet::new());
        for _ in 0..MAX_QUOTA_LIFTS {
            let mut state = lifted.clone();
            state.create_through(id);
            let app = state.apps.get(id)?;
            let refusals = app.waiting().flat_map(|(group, _)| state.refusals(app, group).to_vec());
            let found: BTreeSet<_> = refusals.map(|refusal| refusal.cause).collect();
            if found.is_empty() {
                let to_usage = |&cause| raise(before, cause, Some(state.created_against(cause)?));
                return causes.iter().map(to_usage).collect();
            }
            for cause in found {
                lifted.apply_change(&raise(before, cause, Some(LIFTED))?.0).ok()?;
                causes.insert(cause);
            }
        }
        None
    }

    /// The changes that would start the work on `partition`, beside `quotas`.
    fn raises(&mut self, partition: PartitionId, quotas: &[Raise]) -> Option<Vec<Raise>> {
        let (diagnosis, mut lifted) = (self.diagnosis, BTreeMap::new());
        let mut state = diagnosis.after.clone();
        for _ in 0..MAX_LIFTS {
            let known = lifted.len();
            let app = state.apps.get(diagnosis.id)?;
            for (violation, _) in violations(&state, app, diagnosis.group, partition) {
                let cause = violation.cause;
                // A queue that would be created on demand cannot be changed yet.
                diagnosis.original.tree.id(diagnosis.before.tree.path(cause.limiter()?))?;
                lifted.insert(cause, raise(diagnosis.before, cause, None)?.0);
            }
            if lifted.len() == known {
                return None;
            }
            let starts;
            let changes = quotas.iter().map(|(change, _)| change).chain(lifted.values());
            (state, starts) = self.trial(true, |copy| apply(copy, changes))?;
            if starts {
                // Restore the limits, so that `held` finds each as a violation, with its usage.
                (state.tree, state.limits) =
                    (diagnosis.before.tree.clone(), diagnosis.before.limits.clone());
                let held = |cause| self.held(&state, cause, partition);
                let to_usage = |&cause| raise(diagnosis.before, cause, Some(held(cause)?));
                return lifted.keys().map(to_usage).collect();
            }
            state.take_own_reservation(diagnosis.id, diagnosis.group);
        }
        None
    }

    /// What counts against the limit in `cause`.
    fn held(&self, state: &Cluster, cause: BlockReason, partition: PartitionId) -> Option<Amount> {
        let account = state.usages.account(cause.limiter()?);
        match cause {
            BlockReason::ApplicationCap { .. } => Some(account.slots().into()),
            BlockReason::UserApplicationCap { .. } => {
                Some(account.users.get(&self.app.meta.user)?.slots().into())
            }
            BlockReason::Closed { .. } => Some(0),
            _ => {
                let app = state.apps.get(self.diagnosis.id)?;
                let find_held = |violation: Violation| match violation.cause == cause {
                    true => ControlFlow::Break(violation.held),
                    false => ControlFlow::Continue(()),
                };
                app.groups.iter().find_map(|group| {
                    let ask = TaskAsk { app, shape: &group.shape, partition, borrowed: false };
                    state.violations(&state.usages, ask, find_held).break_value()
                })
            }
        }
    }
}

/// The change that raises the limit in `cause` to `to`, or removes it for `None`.
fn raise(cluster: &Cluster, cause: BlockReason, to: Option<Amount>) -> Option<Raise> {
    let (queue, scope) = (cause.limiter()?, cause.scope());
    let (path, place) = (cluster.tree.path(queue), cluster.scope_phrase(scope));
    let name = cause.resource().map(|id| cluster.catalog.name(id));
    let (most, count) = (to.unwrap_or(0), to.map(|to| to.try_into().unwrap_or(u32::MAX)));
    // Rounds a factor or percentage up to two decimals, so that it is easy to type.
    let part = |whole: Amount, per: Amount| {
        let (to, whole) = (to?, Some(whole).filter(|&whole| whole > 0)?);
        let millionths = to.saturating_mul(per * 100).div_ceil(whole).saturating_mul(10_000);
        Some(Factor::from_millionths(millionths.try_into().unwrap_or(u64::MAX)))
    };
    let (setting, words) = match (cause, name) {
        (BlockReason::QuotaTerm { .. }, _) => {
            let found = cluster.term_of(cause)?;
            let (quota, term) = (found.quota.name.clone(), found.term.name.clone());
            let [was, most] = [found.term.hard, most].map(|hard| unit_of(&term).spell(hard));
            let words =
                format!("{term} in the {} from {was} to {most}", found.quota_phrase(cluster));
            (QueueSetting::QuotaTerm { quota, term, hard: to }, words)
        }
        (BlockReason::Max { resource, .. }, Some(name)) => {
            let was = cluster.limits.of(queue, scope)?.max(resource)?.amount;
            let shown = Precision::comparing(name, &[was, most]);
            let (noun, was, most) = (resource_noun(name), shown.amount(was), shown.amount(most));
            let words = format!("the {noun} max of {path} {place} from {was} to {most}");
            (QueueSetting::Max(Some(name.clone()), to.map(Max::Amount)), words)
        }
        (BlockReason::Closed { .. }, _) => (
            QueueSetting::Max(None, None),
            format!("the max of {path} {place} from 0 to unlimited"),
        ),
        (BlockReason::ApplicationCap { .. }, _) => (
            QueueSetting::Applications(count),
            format!("the cap on applications of {path} to {}", integer(most)),
        ),
        (BlockReason::UserApplicationCap { .. }, _) => (
            QueueSetting::UserApplications(count),
            format!("the cap on each user's applications of {path} to {}", integer(most)),
        ),
        (BlockReason::UserMax { .. }, Some(name)) => (
            QueueSetting::UserMax(name.clone(), to),
            format!(
                "the user limit of {path} {place} to {}",
                format::exact_named_amount(name, most)
            ),
        ),
        (BlockReason::UserFactor { resource, .. }, _) => {
            let factor = part(cluster.guarantee_at(queue, scope)?.amounts.get(resource), 1)
                .unwrap_or(Factor::whole(u32::MAX));
            let words = format!("the user limit factor of {path} {place} to {factor}");
            (QueueSetting::UserFactor(Some(factor)), words)
        }
        (BlockReason::DriverShare { resource, .. }, _) => {
            let whole = cluster.driver_max(queue, (scope, Factor::whole(100)), resource);
            let all = Factor::whole(100);
            let share = part(whole, 100).map_or(all, |share| share.min(all));
            let term = cluster.enforced_rules().terminology.driver_share;
            let words = format!("the {term} of {path} {place} to {share}%");
            (QueueSetting::DriverShare(Some(share)), words)
        }
        _ => return None,
    };
    let partition = cluster.scope_name(scope);
    Some((WhatIfChange::Queue { queue: path.clone(), partition, setting }, words))
}
