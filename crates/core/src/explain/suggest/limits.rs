//! Raises the limits that are in the way, by no more than it takes.
//!
//! Work that is ahead in line takes its part of any raise first. So the limits are lifted
//! altogether, and each is then set to what was held when this work had started.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use allot_model::change::{Change, QueueSetting};
use allot_model::format::{amount, integer, named_amount, resource_noun};
use allot_model::report::{Suggestion, SuggestionCode};
use allot_model::{Amount, Factor, Max};

use super::Suggester;
use crate::Cluster;
use crate::explain::limits::violations;
use crate::quota::TaskAsk;
use crate::state::blocked::Blocked;
use crate::state::ids::PartitionId;

const MAX_PARTITIONS: usize = 2;
/// Lifting some limits may bring others into view, so many times.
const MAX_LIFTS: usize = 3;

impl Suggester<'_> {
    pub(super) fn raise_limits(&mut self) {
        for partition in self.partitions.clone().into_iter().take(MAX_PARTITIONS) {
            let Some(raises) = self.raises(partition) else { continue };
            let (changes, phrases): (Vec<_>, Vec<_>) = raises.into_iter().unzip();
            let suggestion = Suggestion {
                changes: changes.iter().map(ToString::to_string).collect(),
                ..Suggestion::new(
                    SuggestionCode::RaiseLimit,
                    format!("Raise {}", phrases.join(", and ")),
                )
            };
            if self.offer(suggestion, |copy| apply(copy, &changes)) {
                return;
            }
        }
    }

    /// Each change, with the words for it.
    fn raises(&mut self, partition: PartitionId) -> Option<Vec<(Change, String)>> {
        let (diagnosis, mut lifted) = (self.diagnosis, BTreeMap::new());
        let mut state = diagnosis.after.clone();
        for _ in 0..MAX_LIFTS {
            let known = lifted.len();
            for (violation, _) in
                violations(&state, state.apps.get(diagnosis.id)?, diagnosis.group, partition)
            {
                // A queue that would be made on demand is not yet there to be changed.
                diagnosis
                    .shown
                    .tree
                    .id(diagnosis.before.tree.path(violation.blocked.limiter()?))?;
                lifted
                    .insert(violation.blocked, raise(diagnosis.before, violation.blocked, None)?.0);
            }
            if lifted.len() == known {
                return None;
            }
            let starts;
            (state, starts) = self.trial(true, |copy| apply(copy, lifted.values()))?;
            if starts {
                // Measured against the limits as they were.
                (state.tree, state.limits) =
                    (diagnosis.before.tree.clone(), diagnosis.before.limits.clone());
                let held = |blocked| self.held(&state, blocked, partition);
                return lifted
                    .keys()
                    .map(|&blocked| raise(diagnosis.before, blocked, Some(held(blocked)?)))
                    .collect();
            }
            state.take_own_reservation(diagnosis.id, diagnosis.group);
        }
        None
    }

    /// What counts against the limit in `blocked`.
    fn held(&self, state: &Cluster, blocked: Blocked, partition: PartitionId) -> Option<Amount> {
        let account = state.usages.account(blocked.limiter()?);
        match blocked {
            Blocked::ApplicationCap { .. } => Some(account.running_apps.into()),
            Blocked::UserApplicationCap { .. } => {
                Some(account.users.get(&self.app.meta.user)?.running_apps.into())
            }
            Blocked::Closed { .. } => Some(0),
            _ => {
                let app = state.apps.get(self.diagnosis.id)?;
                app.groups.iter().find_map(|group| {
                    let ask = TaskAsk { app, shape: &group.shape, partition, borrowed: false };
                    let found =
                        state.violations(&state.usages, ask, &mut |violation| match violation
                            .blocked
                            == blocked
                        {
                            true => ControlFlow::Break(violation.held),
                            false => ControlFlow::Continue(()),
                        });
                    found.break_value()
                })
            }
        }
    }
}

fn apply<'a>(cluster: &mut Cluster, changes: impl IntoIterator<Item = &'a Change>) -> Option<()> {
    changes.into_iter().try_for_each(|change| cluster.apply_change(change).ok().map(drop))
}

/// The change that sets the limit in `blocked` to allow `to`, or lifts it for `None`, and its
/// words.
fn raise(cluster: &Cluster, blocked: Blocked, to: Option<Amount>) -> Option<(Change, String)> {
    let (queue, scope) = (blocked.limiter()?, blocked.scope());
    let (path, place) = (cluster.tree.path(queue), cluster.scope_phrase(scope));
    let name = blocked.resource().map(|id| cluster.catalog.name(id));
    let (most, count) = (to.unwrap_or(0), to.map(|to| to.try_into().unwrap_or(u32::MAX)));
    // A share is given in whole hundredths, which people can type.
    let part = |whole: Amount, per: Amount| {
        let hundredths = to
            .zip(Some(whole).filter(|&whole| whole > 0))
            .map(|(to, whole)| to.saturating_mul(per * 100).div_ceil(whole));
        hundredths.map(|hundredths| {
            Factor::from_millionths(
                hundredths.saturating_mul(10_000).try_into().unwrap_or(u64::MAX),
            )
        })
    };
    let (setting, words) = match (blocked, name) {
        (Blocked::Max { resource, .. }, Some(name)) => {
            let was = cluster.limits.of(queue, scope)?.cap(resource)?.amount;
            let words = format!(
                "the {} max of {path} {place} from {} to {}",
                resource_noun(name),
                amount(name, was),
                amount(name, most)
            );
            (QueueSetting::Max(Some(name.clone()), to.map(Max::Amount)), words)
        }
        (Blocked::Closed { .. }, _) => (
            QueueSetting::Max(None, None),
            format!("the max of {path} {place} from 0 to unlimited"),
        ),
        (Blocked::ApplicationCap { .. }, _) => (
            QueueSetting::Applications(count),
            format!("the cap on applications of {path} to {}", integer(most)),
        ),
        (Blocked::UserApplicationCap { .. }, _) => (
            QueueSetting::UserApplications(count),
            format!("the cap on each user's applications of {path} to {}", integer(most)),
        ),
        (Blocked::UserMax { .. }, Some(name)) => (
            QueueSetting::UserMax(name.clone(), to),
            format!("the user limit of {path} {place} to {}", named_amount(name, most)),
        ),
        (Blocked::UserFactor { resource, .. }, _) => {
            let factor = part(cluster.guarantee_at(queue, scope)?.amounts.get(resource), 1)
                .unwrap_or(Factor::whole(u32::MAX));
            (
                QueueSetting::UserFactor(Some(factor)),
                format!("the user limit factor of {path} {place} to {factor}"),
            )
        }
        (Blocked::DriverShare { resource, .. }, _) => {
            let whole = cluster.driver_max(queue, (scope, Factor::whole(100)), resource);
            let all = Factor::whole(100);
            let share = part(whole, 100).map_or(all, |share| share.min(all));
            (
                QueueSetting::DriverShare(Some(share)),
                format!(
                    "the {} of {path} {place} to {share}%",
                    cluster.enforced().terminology.driver_share
                ),
            )
        }
        _ => return None,
    };
    Some((
        Change::Queue { queue: path.clone(), partition: cluster.scope_name(scope), setting },
        words,
    ))
}
