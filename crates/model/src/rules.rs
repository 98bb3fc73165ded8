//! Queue limits that only other schedulers have. Allot applies them only when it estimates what
//! that scheduler, the cluster's *owner*, would do.

use std::collections::BTreeMap;

use crate::change::QueueSetting;
use crate::{Factor, PartitionName, Quota, Resources, Selector};

/// What a queue's owner holds work to, beside the queue's other settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnerRules {
    /// YuniKorn's limits on named users and on groups, in the order written.
    pub members: Vec<UserOrGroupLimit>,
    /// YARN's weights of users; any other user's is 1.
    pub user_weights: BTreeMap<String, Factor>,
    /// The most applications that may run or wait in it. YARN refuses one more.
    pub max_submitted: Option<u32>,
    /// The same, for each user.
    pub max_submitted_per_user: Option<u32>,
    /// The AM limits that YARN reports.
    pub driver_limits: BTreeMap<PartitionName, DriverLimit>,
    /// The percentages behind quotas that the owner reports as amounts. They take the place of
    /// those amounts once what they are percentages of is changed.
    pub shares: BTreeMap<PartitionName, Quota>,
    /// Of the root: whether limits and nodes are judged by memory alone.
    pub memory_only: bool,
    /// Of the root: whether shares round down to whole mebibytes and cores, as those reported do.
    pub whole_units: bool,
    /// What holds for new work in it or below it that Allot cannot check, a noun phrase each.
    pub unmodelled: Vec<String>,
    /// The pods that its running pods keep away from themselves.
    pub anti_affinity: Vec<AntiAffinityTerm>,
}

impl OwnerRules {
    /// These, from a file, with what only the running cluster could tell kept from `old`.
    pub fn replacing(self, old: Self) -> Self {
        let Self { user_weights, whole_units, unmodelled, anti_affinity, .. } = old;
        Self { user_weights, whole_units, unmodelled, anti_affinity, ..self }
    }

    /// Keeps these from undoing `setting`. `place` is its partition, with the quota now there.
    pub fn amend(
        &mut self,
        place: Option<(&PartitionName, Option<&Quota>)>,
        setting: &QueueSetting,
    ) {
        let share = place.and_then(|(name, quota)| self.shares.get_mut(name).zip(quota));
        // A limit on each user is also one on those who are named.
        let users = self.members.iter_mut().filter(|limit| !limit.group && place.is_none());
        match (setting, share) {
            (QueueSetting::Max(..), Some((share, quota))) => share.max = quota.max.clone(),
            (QueueSetting::Guarantee(..), Some((share, quota))) => {
                share.guaranteed = quota.guaranteed.clone()
            }
            (QueueSetting::UserMax(resource, Some(max)), _) => {
                users.for_each(|limit| limit.max.set(resource.clone(), *max))
            }
            (QueueSetting::UserMax(resource, None), _) => {
                users.for_each(|limit| limit.max.remove(resource))
            }
            (QueueSetting::UserApplications(max), _) => {
                users.for_each(|limit| limit.max_applications = *max)
            }
            _ => {}
        }
    }
}

/// The limit on one user, or on one group's users together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserOrGroupLimit {
    /// The name. The group `*` is one pool for all groups that have no limit of their own.
    pub name: String,
    /// Whether it is a group's.
    pub group: bool,
    /// The most that it may hold. A resource that is not listed is unlimited.
    pub max: Resources,
    /// The most of its applications that may run.
    pub max_applications: Option<u32>,
}

/// A reported limit on drivers. It holds for as long as what it was worked out from does.
#[derive(Clone, Debug, PartialEq)]
pub struct DriverLimit {
    /// The limit.
    pub amount: Resources,
    /// The percentage that it is.
    pub share: Factor,
    /// What it is a percentage of.
    pub base: Resources,
}

/// One term of a running pod's required anti-affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AntiAffinityTerm {
    /// The labels of the pods that it keeps away.
    pub selector: Selector,
    /// Whether they may be in other namespaces than its own.
    pub anywhere: bool,
}
