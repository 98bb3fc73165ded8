//! Collects what stopped an application in a round: the reason to report, and what to wait for.

use smallvec::SmallVec;

use crate::state::backlog::WakeOn;
use crate::state::blocked::Blocked;
use crate::state::ids::GroupId;

/// What stopped an application's tasks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blockers {
    /// What its owner is told.
    pub reason: Option<(GroupId, Blocked)>,
    /// The changes after which another try could go differently.
    pub waits: SmallVec<[WakeOn; 2]>,
}

impl Blockers {
    /// Adds a cause. It is told if it is about an earlier group than the one kept, or tells more.
    pub fn note(&mut self, group: GroupId, blocked: Blocked) {
        self.blame(group, blocked);
        blocked.waits().into_iter().flatten().for_each(|wait| self.expect(wait));
    }

    pub fn merge(&mut self, other: Self) {
        other.reason.into_iter().for_each(|(group, blocked)| self.blame(group, blocked));
        other.waits.into_iter().for_each(|wait| self.expect(wait));
    }

    pub fn awaits_room(&self) -> bool {
        self.waits.iter().any(|wait| matches!(wait, WakeOn::Room(_)))
    }

    pub fn awaits_affinity(&self) -> bool {
        self.waits.contains(&WakeOn::Affinity)
    }

    /// As [`Blockers::note`], for a cause that only a change of nodes can lift.
    pub fn blame(&mut self, group: GroupId, blocked: Blocked) {
        self.reason =
            Some(self.reason.map_or((group, blocked), |known| known.min((group, blocked))));
    }

    fn expect(&mut self, wait: WakeOn) {
        if let Err(place) = self.waits.binary_search(&wait) {
            self.waits.insert(place, wait);
        }
    }
}
