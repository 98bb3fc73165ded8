//! A user gives way only to others who can use the room, so that turns never leave it idle.

use roaring::RoaringBitmap;

use super::Scheduler;
use crate::state::backlog::{Rivals, Wait};

impl Scheduler<'_> {
    /// Tries the applications that are due. Whoever then still gives way does so to a user who is
    /// stuck on something else, so those who give way take turns among themselves.
    pub(super) fn serve_in_turn(&mut self) {
        self.serve_due();
        let mut last = None;
        while !self.is_spent() {
            let (apps, rivals) = self.giving_way();
            if apps.is_empty() {
                break;
            }
            // On several partitions, each of them may be the one that another gives way to.
            let state = Some((rivals.clone(), self.outcome.round.started));
            let is_deadlocked = std::mem::replace(&mut last, state.clone()) == state;
            self.cluster.backlog.rivals = Some(if is_deadlocked { Rivals::new() } else { rivals });
            self.cluster.backlog.wake_each(&apps);
            self.out_of_turn |= apps;
            self.serve_due();
            if is_deadlocked {
                break;
            }
        }
        self.cluster.backlog.rivals = None;
        self.out_of_turn.clear();
    }

    fn giving_way(&self) -> (RoaringBitmap, Rivals) {
        let (mut apps, mut rivals) = (RoaringBitmap::new(), Rivals::new());
        for (&id, hold) in &self.holds {
            for &wait in &hold.waits {
                if let Wait::Turn(queue) = wait
                    && let Some(app) = self.cluster.apps.get(id).filter(|app| app.pending > 0)
                {
                    apps.insert(id.0);
                    rivals.insert((queue, app.head.user.clone()));
                }
            }
        }
        (apps, rivals)
    }
}
