//! The settings that only Allot's own scheduler acts on. All are off, or at their default, unless set.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::access::Acl;
use crate::choice::choices;
use crate::spec::{Constraints, QueueSpec};
use crate::{Factor, PartitionName, Resources};

/// How work is placed on a partition. What a partition leaves unset comes from the cluster's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PartitionPolicy {
    pub packing: Option<NodeScoring>,
    /// Whether work keeps off nodes with accelerators that it does not ask for, while others have room.
    pub spare_accelerators: Option<bool>,
    /// How long a task waits before it may reserve nodes.
    pub reserve_after: Option<Delay>,
    /// How long a task waits before it may preempt others.
    pub preempt_after: Option<Delay>,
}

impl PartitionPolicy {
    /// The default of `reserve_after`.
    pub const RESERVE_AFTER: Delay = Delay::After(Duration::from_secs(10));
    /// The default of `preempt_after`.
    pub const PREEMPT_AFTER: Delay = Delay::After(Duration::from_secs(30));

    /// Fills the unset fields from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            packing: self.packing.or(other.packing),
            spare_accelerators: self.spare_accelerators.or(other.spare_accelerators),
            reserve_after: self.reserve_after.or(other.reserve_after),
            preempt_after: self.preempt_after.or(other.preempt_after),
        }
    }
}

/// How a node is chosen among those where a task fits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Packing))]
#[serde(rename_all = "lowercase")]
pub enum NodeScoring {
    /// The least allocated node.
    #[default]
    Spread,
    /// The most allocated node.
    Pack,
}

choices!(NodeScoring { Spread: "spread", Pack: "pack" });

/// How long a task waits before the scheduler may reserve or preempt for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    After(Duration),
    Never,
}

impl Delay {
    /// `None` is never.
    pub fn duration(self) -> Option<Duration> {
        match self {
            Self::After(duration) => Some(duration),
            Self::Never => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueuePolicy {
    /// The order of applications of equal priority; `None` means its parent's.
    pub ordering: Option<Ordering>,
    pub sharing: UserLimitPolicy,
    /// Like `sharing`, for single partitions.
    pub sharing_on: BTreeMap<PartitionName, UserLimitPolicy>,
    /// The most applications of one user that may run in it at once.
    pub max_applications_per_user: Option<u32>,
    /// Used where neither a task nor its application gives one. Empty parts are inherited from the
    /// parent queue.
    pub defaults: Constraints,
    /// Who may submit; `None` inherits the parent's ACL, and at the root admits everybody.
    pub acl: Option<Acl>,
    /// Whether the queue starts nothing, as if its max were 0.
    pub closed: bool,
    /// If set, a missing child is made on demand with these settings. The path in it is ignored.
    pub template: Option<Box<QueueSpec>>,
}

/// The order of a leaf's applications of equal priority.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Ordering {
    /// The first submitted goes first.
    #[default]
    Fifo,
    /// The application that holds the least goes first.
    Fair,
}

choices!(Ordering { Fifo: "fifo", Fair: "fair" });

/// Limits on each user and on drivers, within a queue and its descendants. The three limits
/// relative to the guarantee apply per partition if the queue has a guarantee there or they are set
/// there; otherwise across the cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserLimitPolicy {
    /// The most that one user may hold at this scope. A resource that is not listed is unlimited.
    pub user_max: Resources,
    /// The percentage that a user may hold however many other users wait. Above it, a user yields
    /// to those who hold less.
    pub minimum_user_percent: Option<Factor>,
    /// The most that one user may hold, as a multiple of the guarantee.
    pub user_factor: Option<Factor>,
    /// The percentage of the guarantee that drivers may hold.
    pub driver_share: Option<Factor>,
}

/// One way to choose an application's queue. The first rule that gives a usable queue wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlacementRule {
    /// The users that the rule applies to; empty is all. A name may end in `*`.
    pub users: Vec<String>,
    pub tags: BTreeMap<String, String>,
    /// A queue's path, in which `{user}` and `{TAG}` stand for the application's own.
    pub queue: String,
    /// Whether the rule also applies to an application that names a queue.
    pub overrides: bool,
}
