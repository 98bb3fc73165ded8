//! All that the shim asks of Kubernetes.

use crate::{ApiConnection, ClusterUpdate, NodePatch, PodAction, PodId, StatusUpdate};

/// The way to an API server. Each method is as [`ApiConnection`]'s.
pub trait ClusterApi: Send {
    /// What has changed since the last call.
    fn take(&self) -> ClusterUpdate;

    /// Has orders carried writes. Each gets one outcome in later news.
    fn send(&self, actions: Vec<PodAction>);

    /// Passes on what pods' owners should know.
    fn update_status(&self, status_updates: Vec<(PodId, StatusUpdate)>);

    /// Changes all of some nodes, or none.
    fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), String>;

    /// Replaces the text in the ConfigMap.
    fn write_config(&self, text: &str) -> Result<(), String>;

    /// Stops leading, and lets another replica take over at once.
    fn resign(&self);
}

impl ClusterApi for ApiConnection {
    fn take(&self) -> ClusterUpdate {
        ApiConnection::take(self)
    }

    fn send(&self, actions: Vec<PodAction>) {
        ApiConnection::send(self, actions);
    }

    fn update_status(&self, status_updates: Vec<(PodId, StatusUpdate)>) {
        ApiConnection::update_status(self, status_updates);
    }

    fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), String> {
        ApiConnection::patch_nodes(self, patches)
    }

    fn write_config(&self, text: &str) -> Result<(), String> {
        ApiConnection::write_config(self, text)
    }

    fn resign(&self) {
        ApiConnection::resign(self);
    }
}

/// What one step has for the API server.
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

    pub fn post(self, api: &dyn ClusterApi) {
        if !self.actions.is_empty() {
            api.send(self.actions);
        }
        if !self.status_updates.is_empty() {
            api.update_status(self.status_updates);
        }
    }
}
