//! Collects the writes that one step of the scheduler decides on, to send them together.

use crate::{ClusterApi, PodAction, PodId, StatusUpdate};

#[derive(Default)]
pub(crate) struct PendingWrites {
    pub actions: Vec<PodAction>,
    pub status_updates: Vec<(PodId, StatusUpdate)>,
}

impl PendingWrites {
    pub fn event(&mut self, pod: &PodId, reason: &'static str, message: String) {
        let is_warning = reason != "Scheduled";
        self.status_updates
            .push((pod.clone(), StatusUpdate::Event { reason, message, is_warning }));
    }

    pub fn flush(self, api: &dyn ClusterApi) {
        if !self.actions.is_empty() {
            api.send(self.actions);
        }
        if !self.status_updates.is_empty() {
            api.update_status(self.status_updates);
        }
    }
}
