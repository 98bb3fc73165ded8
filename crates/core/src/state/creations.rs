//! What quotas have admitted on a trial copy, of the tasks that did not exist yet.

use crate::prelude::*;

/// One sum that is checked when a task is created.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum QuotaCounter {
    /// `queue` is `None` for a quota that several queues share.
    Term { queue: Option<QueueId>, quota: String, term: String },
    /// A max that no term stands for.
    Max(QueueId, ResourceId),
}

/// A limit that keeps a task from being created. The amounts are 0 for one that has none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refusal {
    pub cause: BlockReason,
    pub hard: Amount,
    pub used: Amount,
    pub needed: Amount,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct GroupCreation {
    /// How many of the group's tasks exist, running or waiting.
    pub created: u32,
    /// Why there are no more. Empty if all exist.
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Creations {
    /// The sums that the trial has changed. Any other is as the source has it.
    pub used: BTreeMap<QuotaCounter, Amount>,
    pub groups: BTreeMap<(AppId, GroupId), GroupCreation>,
    /// The titles of the objects that each application's tasks share, once they are charged.
    pub shared_objects: BTreeSet<(AppId, String)>,
}
