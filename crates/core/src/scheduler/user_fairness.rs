//! Fairness between the users of a queue. A user who is over a fair share yields only to users who
//! can use the room, so that fairness never leaves room idle.

use super::SchedulingRound;
use crate::prelude::*;

impl SchedulingRound<'_> {
    /// Allocates for the applications that are due. An application over its user's fair share
    /// yields to other waiting users. If it still yields afterwards, those users could not use the
    /// room, so it is retried with only the users of other yielding applications as competitors.
    pub(super) fn allocate_fairly(&mut self) {
        self.allocate_due();
        let mut last = None;
        while !self.is_over_budget() {
            let (apps, competing_users) = self.yielding_apps();
            if apps.is_empty() {
                break;
            }
            // Users on different partitions can yield to each other for ever. After a retry that
            // changed nothing, one more is made in which no user has any competitor.
            let state = Some((competing_users.clone(), self.detail.round.started));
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

    /// The applications that wait for other users to catch up, and their queues and users.
    fn yielding_apps(&self) -> (RoaringBitmap, CompetingUsers) {
        let (mut apps, mut competing_users) = (RoaringBitmap::new(), CompetingUsers::new());
        for (&id, blockers) in &self.blocked_apps {
            for &wait in &blockers.waits {
                if let WakeOn::UserShareChanged(queue) = wait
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
