//! One step of the scheduler: its time, and the writes that it decides on, to be sent together.

use allot_core::ClusterTime;

use crate::{ClusterApi, PodAction, PodId, StatusUpdate};

#[derive(Default)]
pub(crate) struct StepWrites {
    pub now: ClusterTime,
    pub actions: Vec<PodAction>,
    pub status_updates: Vec<(PodId, StatusUpdate)>,
}

impl StepWrites {
    pub fn event(&mut self, pod: &PodId, reason: &'static str, message: String) {
        let event = StatusUpdate::Event { reason, message, is_warning: reason != "Scheduled" };
        self.status_updates.push((pod.clone(), event));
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
