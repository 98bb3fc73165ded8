//! All that the scheduler asks of Kubernetes, as a trait, so that tests can stand in for it.

use crate::{ClusterUpdate, NodePatch, PodAction, PodId, StatusUpdate, WriteError};

pub trait ClusterApi: Send {
    /// Returns what has changed since the last call, without blocking. Changes to one object merge,
    /// so a pod may be reported gone that was never reported present. A bind's result may come
    /// before or after the change to its pod.
    fn take(&self) -> ClusterUpdate;

    /// Queues binds and evictions, without blocking. Each gets one result in a later update. They
    /// are sent only within the leader term that the last update reported.
    fn send(&self, actions: Vec<PodAction>);

    /// Queues pod conditions and events, without blocking. They yield to binds and evictions, and
    /// are rate-limited. A pod's newer condition replaces an unsent one, and a condition that the
    /// pod already has is not sent.
    fn update_status(&self, updates: Vec<(PodId, StatusUpdate)>);

    /// Patches all of the nodes or none, on any replica, and blocks until that is done. If a patch
    /// fails the others are rolled back, and the error says whether that succeeded.
    fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), WriteError>;

    /// Makes `text` the ConfigMap's `allot.yaml`, and blocks until that is done. It fails if the
    /// ConfigMap has changed since the last update.
    fn write_config(&self, text: &str) -> Result<(), WriteError>;

    /// Stops leading for good and releases the Lease, so that another replica need not wait for it
    /// to expire. It blocks for a few seconds at most.
    fn resign(&self);
}
