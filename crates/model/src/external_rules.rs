//! Queue limits that only other schedulers have. Allot applies them only when it estimates what
//! that scheduler, the cluster's *owner*, would do.

use std::collections::BTreeMap;

use crate::admission::AdmissionRules;
use crate::change::QueueSetting;
use crate::disruption::DisruptionBudget;
use crate::policy::PlacementRule;
use crate::spec::QueueSpec;
use crate::submission::{AclEnforcement, NamespaceSettings, QueueRule, SubmitAcl};
use crate::{Factor, PartitionName, Quota, Resources, Selector};

/// The limits that a queue's owner enforces in addition to the queue's other settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExternalRules {
    /// The limits on named users and on groups, in the order written.
    pub user_limits: Vec<UserOrGroupLimit>,
    /// YARN's weights of users; any other user's is 1.
    pub user_weights: BTreeMap<String, Factor>,
    /// The users whom the owner still counts as active, though none of their drivers is admitted.
    pub active_waiting_users: Vec<String>,
    /// The most applications that may run or wait in the queue. YARN rejects any more.
    pub max_submitted: Option<u32>,
    /// Like `max_submitted`, for each user.
    pub max_submitted_per_user: Option<u32>,
    /// The AM limits that YARN reports.
    pub driver_limits: BTreeMap<PartitionName, DriverLimit>,
    /// The configured percentages behind quotas that the owner reports as amounts. They replace
    /// those amounts once a what-if changes their base.
    pub percentages: BTreeMap<PartitionName, Quota>,
    /// Root queue only: whether limits and node fit consider memory alone.
    pub memory_only: bool,
    /// Root queue only: whether shares round down to whole mebibytes and cores, as the reported
    /// ones do.
    pub whole_units: bool,
    /// Constraints on new work in this subtree that Allot cannot check, a noun phrase each.
    pub unmodelled: Vec<String>,
    /// The required anti-affinity terms of the queue's running pods, where the source does not say
    /// which pod has which.
    pub anti_affinity: Vec<AntiAffinityTerm>,
    pub admission: AdmissionRules,
    /// The disruption budgets of the queue's namespace.
    pub budgets: Vec<DisruptionBudget>,
    /// Root queue only: whether the source could not read disruption budgets.
    pub budgets_unread: bool,
    /// The largest task that the owner accepts. A resource that is not listed has its parent's
    /// bound.
    pub max_allocation: Resources,
    /// Root queue only: the step to which requests and limits round up. A resource that is not
    /// listed has the owner's default.
    pub min_allocation: Resources,
    /// Root queue only: whether the user limit factor also binds in a queue with no guarantee,
    /// where it multiplies one minimum allocation. If not, the limit there is the queue's max.
    pub factor_binds_without_guarantee: bool,
    /// Whether the queue takes no applications even while it has no children.
    pub is_parent: bool,
    /// The settings of a leaf that the owner makes below this queue, if they are not those of
    /// `policy.template`. Under `queue_rules` the nearest on the leaf's path applies.
    pub leaf_template: Option<Box<QueueSpec>>,
    /// The settings of a parent that the owner makes below this queue on the way to a new leaf.
    /// Its own `policy.template` is for that leaf.
    pub parent_template: Option<Box<QueueSpec>>,
    /// Whom this queue admits, besides those whom the queues above it admit.
    pub acl: SubmitAcl,
    /// Root queue only.
    pub acl_enforcement: AclEnforcement,
    /// Root queue only: if not empty, these choose the queue of all new work in an estimate, and
    /// work that none of them places is rejected.
    pub queue_rules: Vec<QueueRule>,
    /// Root queue only: the owner's placement rules that Allot cannot apply. The `queue` of each is
    /// the rule as the owner writes it.
    pub unapplied_placement: Vec<PlacementRule>,
    /// Root queue only, by namespace. `None` if the source has no namespaces.
    pub namespaces: Option<BTreeMap<String, NamespaceSettings>>,
}

impl ExternalRules {
    /// Takes rules read from a file, and keeps from `old` those that only a running cluster
    /// reports, or that come from the owner's other files.
    pub fn replacing(self, old: Self) -> Self {
        let or = |new: Resources, mut all: Resources| {
            new.iter().for_each(|(name, amount)| all.set(name.clone(), amount));
            all
        };
        let acl_enforcement = match (self.acl_enforcement, old.acl_enforcement) {
            (AclEnforcement::Unknown(_), AclEnforcement::On) => AclEnforcement::On,
            (new, _) => new,
        };
        Self {
            max_allocation: or(self.max_allocation, old.max_allocation),
            min_allocation: or(self.min_allocation, old.min_allocation),
            factor_binds_without_guarantee: old.factor_binds_without_guarantee,
            acl_enforcement,
            namespaces: self.namespaces.or(old.namespaces),
            user_weights: old.user_weights,
            active_waiting_users: old.active_waiting_users,
            whole_units: old.whole_units,
            unmodelled: old.unmodelled,
            anti_affinity: old.anti_affinity,
            admission: old.admission,
            budgets: old.budgets,
            budgets_unread: old.budgets_unread,
            ..self
        }
    }

    /// Updates the rules that would otherwise override a changed `setting`. `place` is the
    /// setting's partition, with the queue's new quota there.
    pub fn amend(
        &mut self,
        place: Option<(&PartitionName, Option<&Quota>)>,
        setting: &QueueSetting,
    ) {
        if let (None, QueueSetting::Max(resource, max)) = (place, setting) {
            self.admission.set_max(resource.as_ref(), *max);
        }
        let share = place.and_then(|(name, quota)| self.percentages.get_mut(name).zip(quota));
        // Changing the queue's limit for every user also changes the limits of named users.
        let users = self.user_limits.iter_mut().filter(|limit| !limit.group && place.is_none());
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
    /// The group `*` is one pool for all groups that have no limit of their own.
    pub name: String,
    pub group: bool,
    /// A resource that is not listed is unlimited.
    pub max: Resources,
    /// Counts running applications.
    pub max_applications: Option<u32>,
}

/// A reported limit on drivers: `amount` is `share` percent of `base`. If a what-if changes the
/// queue's share or base, the limit is worked out again and `amount` is not used.
#[derive(Clone, Debug, PartialEq)]
pub struct DriverLimit {
    pub amount: Resources,
    /// The limit of a user of weight 1, as the owner last worked it out; empty if it gives none.
    pub per_user: Resources,
    pub share: Factor,
    pub base: Resources,
}

/// One term of a running pod's required anti-affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AntiAffinityTerm {
    pub selector: Selector,
    /// Whether the term also matches pods in other namespaces.
    pub all_namespaces: bool,
}
