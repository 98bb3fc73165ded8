//! Reports on queues.

use std::collections::BTreeMap;

use super::{LimitRangeRow, PreferredTerm, QuotaTermUse, ReservationRow, UsageBar};
use crate::owner::{Figure, QueueState, ReportedField, SchedulerKind, UserUsage};
use crate::policy::Ordering;
use crate::{
    Amount, Limit, Limits, Nouns, PartitionName, QueuePath, ResourceName, Resources, Selector,
    format,
};

reports! {
    /// Rows of the queue tree: parents before children, each queue's row across the cluster first.
    pub struct QueueList {
        /// How many rows match.
        pub total: u64,
        /// The requested page of rows.
        pub items: Vec<QueueRow>,
    }

    /// One queue's figures at one scope: across the cluster, or on one partition. A parent's
    /// include its children's.
    pub struct QueueRow {
        /// The queue.
        pub path: QueuePath,
        /// The partition; `null` is across the cluster.
        pub partition: Option<PartitionName>,
        /// Whether it has no children.
        pub leaf: bool,
        /// Whether it takes new applications.
        pub state: QueueState,
        /// Whether it may use the partition. Without access its headroom is 0.
        pub access: bool,
        /// The queue, this one or an ancestor, whose `max: 0` closes it here.
        pub closed_by: Option<QueuePath>,
        /// The ready capacity of the scope.
        pub capacity: Resources,
        /// What its tasks request on ready nodes.
        pub used: Resources,
        /// What they request on nodes that are cordoned or down. It counts against absolute limits only.
        pub used_not_ready: Resources,
        /// The part of `used` that is borrowed from a shared partition.
        pub borrowed: Resources,
        /// Room held for its waiting work. It counts against limits like usage.
        pub reserved: Resources,
        /// What its waiting tasks ask for.
        pub pending: Resources,
        /// How many of its tasks wait.
        pub pending_tasks: u64,
        /// Its guarantee, as amounts.
        pub guaranteed: Resources,
        /// Its guarantee as configured, such as `40%` or `3w`, for the resources that have one.
        pub configured_guarantee: BTreeMap<ResourceName, String>,
        /// Its own max at this scope.
        pub max: Limits,
        /// Its own max as configured, for the resources that have one.
        pub configured_max: BTreeMap<ResourceName, String>,
        /// The least max on its path to the root; on a partition, at both scopes.
        pub resolved_max: Limits,
        /// The queue that sets `resolvedMax`, for the resources that have one.
        pub resolved_from: BTreeMap<ResourceName, QueuePath>,
        /// What of its usage counts against `resolvedMax`, for the resources that have one. It is
        /// taken at the scope of that max, and under a Kubernetes quota it includes waiting pods.
        #[serde(default)]
        pub held: Resources,
        /// The part of `held` that is waiting pods.
        #[serde(default)]
        pub held_pending: Resources,
        /// The resources whose resolved max is configured as zero, as opposed to a percentage that
        /// comes to zero.
        pub forbidden: Vec<ResourceName>,
        /// How much more it can get. Room on tainted control-plane nodes is left out.
        pub headroom: Resources,
        /// The part of `headroom` that only work which tolerates a taint can get.
        #[serde(default)]
        pub headroom_tainted: Resources,
        /// The queue whose max limits `headroom`; `null` if the nodes' free resources do.
        #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, Option<String>>))]
        pub headroom_from: BTreeMap<ResourceName, Option<QueuePath>>,
        /// What kind of limit binds `headroom`.
        pub headroom_bound: BTreeMap<ResourceName, HeadroomBound>,
        /// The quota term that binds `headroom`, for the resources whose bound is `quotaTerm`.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        pub headroom_term: BTreeMap<ResourceName, String>,
        /// Each term of its namespace's quotas. Only a row across the cluster has them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub quota_terms: Vec<QuotaTermUse>,
        /// The headroom that the cluster's own scheduler reports, by its own rules; it may be negative.
        pub owner_headroom: Option<BTreeMap<ResourceName, i128>>,
        /// The other figures that the cluster's own scheduler reports for it at this scope.
        pub owner_facts: Vec<ReportedField>,
        /// How far it is over its own max, for the resources where it is.
        pub over: Resources,
        /// `used`, less `borrowed`, as a percentage of `guaranteed`; `null` with no guarantee.
        pub used_of_guarantee: BTreeMap<ResourceName, Option<f64>>,
        /// `used` as a percentage of `capacity`; `null` where the scope has none of the resource.
        pub used_of_capacity: BTreeMap<ResourceName, Option<f64>>,
        /// The figures that cannot be told from its source. Their fields list no resource.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub unknown: Vec<Figure>,
        /// Present if the source gives no nodes and no size, so that shares cannot become amounts.
        /// `guaranteed`, `max` and `resolvedMax` then leave out what is a share.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub shares: Option<QueueShares>,
    }

    /// A queue's limits as percentages of a scope whose size is not known.
    #[derive(Default)]
    pub struct QueueShares {
        /// The resources that the cluster's scheduler shares out, whatever nodes it has.
        pub resources: Vec<ResourceName>,
        /// Its guarantee; `null` where that depends on the size, as beside a sibling's amount.
        pub guaranteed: BTreeMap<ResourceName, Option<f64>>,
        /// The least max on its path to the root.
        pub max: BTreeMap<ResourceName, f64>,
    }

    /// The kind of limit that binds a headroom.
    #[derive(Copy, Eq)]
    #[cfg_attr(feature = "openapi", schema(as = Bound))]
    pub enum HeadroomBound {
        /// A queue's max across the cluster.
        ClusterMax,
        /// A queue's max on the row's partition.
        PartitionMax,
        /// Across the cluster: the sum of its headroom on each partition, some of it set by a max.
        PartitionSum,
        /// A term of a quota that is no part of the max, such as `limits.cpu`.
        QuotaTerm,
        /// The free room on the nodes that it may use.
        FreeRoom,
        /// It may not use the partition.
        NoAccess,
        /// It has access, but no capacity setting there, so its own scheduler gives it nothing.
        NoCapacity,
    }

    /// One queue at one scope, with what explains its figures.
    pub struct QueueDetail {
        /// Its figures at that scope.
        pub row: QueueRow,
        /// Its figures across the cluster.
        pub cluster: QueueRow,
        /// The maxima on its path: itself first, then each ancestor, at each scope that applies.
        pub limits: Vec<AncestorMax>,
        /// The free room on the ready nodes of the scope.
        pub free: Resources,
        /// The bounds and defaults of its namespace's LimitRanges.
        #[serde(default)]
        pub limit_ranges: Vec<LimitRangeRow>,
        /// Its settings that are common to all partitions.
        pub settings: QueueSettings,
        /// The scheduler that runs the cluster.
        pub owner: SchedulerKind,
        /// Its usage against its guarantee at this scope; `null` if another scheduler runs the
        /// cluster.
        pub standing: Option<GuaranteeUsage>,
        /// Its limits on users and drivers at this scope.
        pub sharing: SharingLimits,
        /// The first 50 nodes on which room is held for its waiting work at this scope.
        pub reservations: Vec<ReservationRow>,
        /// How many users and groups it has at this scope: those that the cluster's own scheduler
        /// lists, or those under the queue's user limits.
        pub user_count: u64,
        /// The first 100 of them.
        pub users: Vec<UserUsage>,
    }

    /// A queue's usage against its guarantee, which decides its order in scheduling.
    #[cfg_attr(feature = "openapi", schema(as = Standing))]
    pub struct GuaranteeUsage {
        /// The highest ratio of usage to guarantee over its resources, as a percentage; `null` with
        /// no guarantee.
        pub share: Option<f64>,
        /// The resource that gives `share`.
        pub resource: Option<ResourceName>,
        /// The partition of that guarantee; `null` is across the cluster.
        pub partition: Option<PartitionName>,
        /// Whether it is below its guarantee, and so may preempt.
        pub below_guarantee: bool,
    }

    /// A queue's own limits on each user and on drivers, at one scope.
    #[derive(Default)]
    pub struct SharingLimits {
        /// The most that one user may hold, by cap and factor. What is not listed is unlimited.
        pub user_max: Resources,
        /// The percentage that a user may hold however many others wait.
        pub minimum_user_percent: Option<f64>,
        /// The most that one user may hold, as a multiple of the guarantee.
        pub user_factor: Option<f64>,
        /// The percentage of the guarantee that drivers may hold.
        pub driver_share: Option<f64>,
        /// `driverShare` as amounts. A resource that is not listed is unlimited.
        pub driver_max: Resources,
        /// What its drivers hold.
        pub drivers: Resources,
    }

    /// One max on a queue's path to the root.
    #[cfg_attr(feature = "openapi", schema(as = LimitStep))]
    pub struct AncestorMax {
        /// The queue that has it.
        pub queue: QueuePath,
        /// Its partition; `null` is across the cluster.
        pub partition: Option<PartitionName>,
        /// What counts against it.
        pub held: Resources,
        /// The max.
        pub max: Limits,
        /// The max as configured, for the resources that have one.
        pub configured: BTreeMap<ResourceName, String>,
        /// What is left of it.
        pub left: Limits,
    }

    /// A queue's settings and counts that apply to all partitions.
    pub struct QueueSettings {
        /// The partitions that it may use; `null` is all.
        pub access: Option<Vec<PartitionName>>,
        /// Where its tasks go if they name no partition.
        pub default_partitions: Vec<PartitionName>,
        /// How many of its applications have running tasks.
        pub running_applications: u64,
        /// How many have only waiting tasks.
        pub waiting_applications: u64,
        /// The most that may run at once; `null` is unlimited.
        pub max_applications: Option<u32>,
        /// The most of one user that may run at once; `null` is unlimited.
        pub max_applications_per_user: Option<u32>,
        /// The order of its applications of equal priority.
        pub ordering: Ordering,
        /// The selector of tasks that give none.
        pub default_selector: Selector,
        /// The preferences of tasks that give none.
        pub default_preferred: Vec<PreferredTerm>,
        /// The tolerations of tasks that give none.
        pub default_tolerations: Vec<String>,
        /// Whether its children are made on demand.
        pub makes_children: bool,
        /// Whether its tasks may be preempted.
        pub preemptible: bool,
        /// Whether an admin has closed it, whatever its max is.
        #[serde(default)]
        pub closed: bool,
        /// Who may submit to it, by its own ACL or the nearest above it; `null` is everybody.
        #[serde(default)]
        pub acl: Option<crate::access::Acl>,
        /// Whether it was made for a namespace or on demand, and not configured.
        pub automatic: bool,
        /// Whether waiting work counts against its max, as under a Kubernetes resource quota.
        pub counts_pending: bool,
        /// What its source says of it that Allot does not model.
        pub notes: Vec<String>,
    }
}

impl QueueRow {
    /// ` on NAME`, or nothing for a row that covers the whole cluster.
    pub fn partition_suffix(&self) -> String {
        self.partition.as_ref().map_or_else(String::new, |partition| format!(" on {partition}"))
    }

    /// This row's figures for `resource`, on the scale of its scope.
    pub fn gauge(&self, resource: &ResourceName) -> UsageBar {
        UsageBar {
            reserved: self.reserved.get(resource),
            borrowed: self.borrowed.get(resource),
            pending: self.pending.get(resource),
            guaranteed: self.guaranteed.get(resource),
            max: self.resolved_max.get(resource),
            held: self.held.get(resource),
            held_pending: self.held_pending.get(resource),
            closed: self.forbidden.contains(resource),
            ..UsageBar::of(resource, &self.used, &self.capacity)
        }
    }

    pub fn lacks(&self, figure: Figure) -> bool {
        self.unknown.contains(&figure)
    }

    /// How many tasks wait. `None` if the source hides what waits, or gives only its sum.
    pub fn known_pending_tasks(&self) -> Option<u64> {
        let is_counted = self.pending_tasks > 0 || self.pending.is_zero();
        (is_counted && !self.lacks(Figure::Pending)).then_some(self.pending_tasks)
    }

    /// The amount that is used, pending, guaranteed or left as headroom. `None` if it is unknown or
    /// only a share.
    pub fn amount(&self, figure: Figure, resource: &ResourceName) -> Option<Amount> {
        let is_share = |shares: &QueueShares| shares.guaranteed.contains_key(resource);
        let amounts = match figure {
            _ if self.lacks(figure) => return None,
            Figure::Used => &self.used,
            Figure::Pending => &self.pending,
            Figure::Guaranteed if !self.shares.as_ref().is_some_and(is_share) => &self.guaranteed,
            Figure::Headroom => &self.headroom,
            _ => return None,
        };
        Some(amounts.get(resource))
    }

    /// [`Self::amount`] as people read it, or else the share, or `unknown`.
    pub fn amount_text(&self, figure: Figure, resource: &ResourceName) -> String {
        let share = (figure == Figure::Guaranteed).then(|| self.guaranteed_share(resource));
        let amount = self.amount(figure, resource).map(|amount| format::amount(resource, amount));
        amount.or(share.flatten()).unwrap_or_else(|| Figure::UNKNOWN.into())
    }

    /// A guarantee that is only a share, with its setting if that differs: `30% (50% of prod)`.
    fn guaranteed_share(&self, resource: &ResourceName) -> Option<String> {
        let share = self.shares.as_ref()?.guaranteed.get(resource)?.map(percent_text);
        let parent = self.path.parent().filter(|parent| parent.depth() > 0);
        let setting = self.configured_guarantee.get(resource).map(|setting| match &parent {
            Some(parent) if setting.ends_with('%') => format!("{setting} of {}", parent.name()),
            _ => setting.clone(),
        });
        Some(match (share, setting) {
            (Some(share), Some(setting)) if share != setting => format!("{share} ({setting})"),
            (share, setting) => share.or(setting).unwrap_or_else(|| "by partition".into()),
        })
    }

    /// The resolved max of `resource` as a percentage, if no amount stands for it.
    pub fn max_share(&self, resource: &ResourceName) -> Option<f64> {
        let share = *self.shares.as_ref()?.max.get(resource)?;
        (self.resolved_max.get(resource) == Limit::Unlimited).then_some(share)
    }

    /// The resolved max of `resource` as people read it: an amount, a share, `N/A`, `Closed` or
    /// `unknown`.
    pub fn max_text(&self, resource: &ResourceName) -> String {
        match self.max_share(resource) {
            _ if self.lacks(Figure::Max) => Figure::UNKNOWN.into(),
            Some(share) if share > 0.0 => percent_text(share),
            Some(_) => "Closed".into(),
            None => self.gauge(resource).max_text(),
        }
    }

    /// Where the resolved max of `resource` comes from, in a few words; `None` if there is none.
    pub fn max_source(&self, resource: &ResourceName) -> Option<String> {
        let from = self.resolved_from.get(resource)?;
        let own_here = self.max.get(resource) == self.resolved_max.get(resource);
        Some(match self.configured_max.get(resource) {
            _ if *from != self.path => format!("from {}", from.name()),
            Some(percent) if own_here && percent.ends_with('%') => format!("own, {percent}"),
            _ if own_here || self.max.get(resource) == Limit::AtMost(0) => "own".into(),
            _ => "own, cluster-wide".into(),
        })
    }

    /// What binds the headroom of `resource`, in a few words.
    pub fn headroom_source(&self, resource: &ResourceName) -> String {
        self.headroom_source_in(resource, Nouns::of(SchedulerKind::Allot))
    }

    /// [`Self::headroom_source`], in a scheduler's own words.
    pub fn headroom_source_in(&self, resource: &ResourceName, nouns: &Nouns) -> String {
        let from = self.headroom_from.get(resource).and_then(Option::as_ref);
        let who = match from {
            Some(queue) if *queue != self.path => format!("by {}", queue.name()),
            _ => format!("own {}", nouns.max),
        };
        match self.headroom_bound.get(resource) {
            _ if self.lacks(Figure::Headroom) && self.shares.is_some() => "no nodes".into(),
            _ if self.lacks(Figure::Headroom) => "not reported".into(),
            Some(HeadroomBound::NoAccess) => "no access".into(),
            Some(HeadroomBound::NoCapacity) => "no capacity set".into(),
            Some(HeadroomBound::QuotaTerm) => {
                format!("quota on {}", self.headroom_term.get(resource).map_or("", String::as_str))
            }
            Some(HeadroomBound::FreeRoom) | None => "free on nodes".into(),
            Some(HeadroomBound::ClusterMax) if self.partition.is_some() => {
                format!("{who}, cluster-wide")
            }
            Some(HeadroomBound::PartitionSum) => format!("{who}, per {}", nouns.partition),
            Some(HeadroomBound::ClusterMax | HeadroomBound::PartitionMax) => who,
        }
    }
}

fn percent_text(percent: f64) -> String {
    format::number(percent) + "%"
}
