//! A user gives way only to others who can use the room, so that turns never leave it idle.

use roaring::RoaringBitmap;

use super::Scheduler;
use crate::state::backlog::{CompetingUsers, WakeOn};

impl Scheduler<'_> {
    /// Tries the applications that are due. Whoever then still gives way does so to a user who is
    /// stuck on something else, so those who give way take turns among themselves.
    pub(super) fn allocate_fairly(&mut self) {
        self.allocate_due();
        let mut last = None;
        while !self.is_over_budget() {
            let (apps, competing_users) = self.giving_way();
            if apps.is_empty() {
                break;
            }
            // On several partitions, each of them may be the one that another gives way to.
            let state = Some((competing_users.clone(), self.outcome.round.started));
            let is_deadlocked = std::mem::replace(&mut last, state.clone()) == state;
            self.cluster.backlog.competing_users =
                Some(if is_deadlocked { CompetingUsers::new() } else { competing_users });
            self.cluster.backlog.wake_each(&apps);
            self.out_of_turn |= apps;
            self.allocate_due();
            if is_deadlocked {
                break;
            }
        }
        self.cluster.backlog.competing_users = None;
        self.out_of_turn.clear();
    }

    fn giving_way(&self) -> (RoaringBitmap, CompetingUsers) {
        let (mut apps, mut competing_users) = (RoaringBitmap::new(), CompetingUsers::new());
        for (&id, blockers) in &self.blocked_apps {
            for &wait in &blockers.waits {
                if let WakeOn::Turn(queue) = wait
                    && let Some(app) = self.cluster.apps.get(id).filter(|app| app.pending > 0)
                {
                    apps.insert(id.0);
                    competing_users.insert((queue, app.meta.user.clone()));
                }
            }
        }
        (apps, competing_users)
    }
}
