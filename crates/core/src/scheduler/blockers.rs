//! Collects what stopped an application in a round: the reason to report, and what to wait for.

use smallvec::SmallVec;

use crate::prelude::*;

/// What stopped an application's tasks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blockers {
    /// The reason to report to the user.
    pub reason: Option<(GroupId, BlockReason)>,
    /// The changes after which another try could go differently.
    pub waits: SmallVec<[WakeOn; 2]>,
}

impl Blockers {
    /// Records a cause, both as a reason (see [`Blockers::add_reason`]) and as changes to wait for.
    pub fn add_reason_and_wake(&mut self, group: GroupId, cause: BlockReason) {
        self.add_reason(group, cause);
        cause.waits().into_iter().flatten().for_each(|wait| self.wait_for(wait));
    }

    pub fn merge(&mut self, other: Self) {
        other.reason.into_iter().for_each(|(group, cause)| self.add_reason(group, cause));
        other.waits.into_iter().for_each(|wait| self.wait_for(wait));
    }

    pub fn awaits_room(&self) -> bool {
        self.waits.iter().any(|wait| matches!(wait, WakeOn::Room(_)))
    }

    pub fn awaits_affinity(&self) -> bool {
        self.waits.contains(&WakeOn::Affinity)
    }

    /// Records a reason but nothing to wait for, as suits a cause that only a change of nodes can
    /// lift. The reason kept is the earliest group's, and then the least in [`BlockReason`]'s order.
    pub fn add_reason(&mut self, group: GroupId, cause: BlockReason) {
        self.reason = Some(self.reason.map_or((group, cause), |known| known.min((group, cause))));
    }

    fn wait_for(&mut self, wait: WakeOn) {
        if let Err(index) = self.waits.binary_search(&wait) {
            self.waits.insert(index, wait);
        }
    }
}
