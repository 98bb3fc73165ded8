//! All that the shim asks of Kubernetes.

use crate::{Link, News, NodePatch, Notice, Order, PodId};

/// The way to an API server. Each method is as [`Link`]'s.
pub trait Api: Send {
    /// What has changed since the last call.
    fn take(&self) -> News;

    /// Has orders carried out. Each gets one outcome in later news.
    fn send(&self, orders: Vec<Order>);

    /// Passes on what pods' owners should know.
    fn tell(&self, notices: Vec<(PodId, Notice)>);

    /// Changes all of some nodes, or none.
    fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), String>;

    /// Replaces the text in the ConfigMap.
    fn write_config(&self, text: &str) -> Result<(), String>;

    /// Stops leading, and lets another replica take over at once.
    fn resign(&self);
}

impl Api for Link {
    fn take(&self) -> News {
        Link::take(self)
    }

    fn send(&self, orders: Vec<Order>) {
        Link::send(self, orders);
    }

    fn tell(&self, notices: Vec<(PodId, Notice)>) {
        Link::tell(self, notices);
    }

    fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), String> {
        Link::patch_nodes(self, patches)
    }

    fn write_config(&self, text: &str) -> Result<(), String> {
        Link::write_config(self, text)
    }

    fn resign(&self) {
        Link::resign(self);
    }
}

/// What one step has for the API server.
#[derive(Default)]
pub(crate) struct Outbox {
    pub orders: Vec<Order>,
    pub notices: Vec<(PodId, Notice)>,
}

impl Outbox {
    pub fn event(&mut self, pod: &PodId, reason: &'static str, message: String) {
        let is_warning = reason != "Scheduled";
        self.notices.push((pod.clone(), Notice::Event { reason, message, is_warning }));
    }

    pub fn post(self, api: &dyn Api) {
        if !self.orders.is_empty() {
            api.send(self.orders);
        }
        if !self.notices.is_empty() {
            api.tell(self.notices);
        }
    }
}
