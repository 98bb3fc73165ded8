//! Applications that count against the caps on running applications while nothing of theirs runs.

use crate::prelude::*;

impl Cluster {
    /// Counts an application against the caps of its queues from now on.
    pub(crate) fn take_slot(&mut self, id: AppId) {
        let Some(state) = self.apps.get(id).map(App::state) else { return };
        self.index_state(Sign::Remove, id, state);
        self.change_app(id, |app| Arc::make_mut(&mut app.meta).holds_slot = true);
        self.index_state(Sign::Add, id, state);
    }
}
