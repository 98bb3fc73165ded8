//! What passes between a scheduler and its [`ApiConnection`](super::ApiConnection). No Kubernetes type is among it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use allot_model::LabelKey;
use allot_model::spec::NodeSpec;

use crate::{ConfigFile, ConfigMapError, PodId, PodInfo};

/// What has changed since the last news. `None` beside a key means that it is gone.
#[derive(Debug, Default)]
pub struct ClusterUpdate {
    /// Why the cluster cannot be followed now; `None` if, with these changes, the reader has a
    /// whole and current view of it.
    pub watch_error: Option<String>,
    /// The API server's release.
    pub version: Option<String>,
    /// Whether this replica may schedule.
    pub leadership: Leadership,
    /// The nodes. One's `partition` is what its `allot/partition` label says, unchecked.
    pub nodes: Vec<(Arc<str>, Option<NodeSpec>)>,
    /// The pods.
    pub pods: Vec<(PodId, Option<PodInfo>)>,
    /// The ConfigMap's file name and text, if that has changed; or why it has none.
    pub config: Option<Result<ConfigFile, ConfigMapError>>,
    /// The orders that have been carried writes, or could not be.
    pub results: Vec<(PodAction, ActionResult)>,
    /// All that a reader of the cluster should know now, if that has changed.
    pub notes: Option<Vec<String>>,
}

/// A replica's part in the election.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leadership {
    /// Another leads, who is named if that is known.
    Follower(Option<String>),
    /// It leads, and its view is from after it took over. The number differs for each term.
    Leader(u64),
}

impl Default for Leadership {
    fn default() -> Self {
        Self::Follower(None)
    }
}

/// Something that the leader does to a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodAction {
    /// Binds it to this node.
    Bind(PodId, Arc<str>),
    /// Asks whether it could be evicted now, and changes nothing.
    DryRunEviction(PodId),
    /// Evicts it.
    Evict(PodId),
}

/// What came of an [`PodAction`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ActionResult {
    /// It is done. To evict a pod that has gone is done too.
    Done,
    /// It was not done and will not be, for this reason: a disruption budget, a conflict, a denial.
    Refused(String),
    /// It may or may not have been done, or may yet be: no answer came, or a fault of the server's.
    Unknown(String),
    /// It was never sent, since this replica no longer leads.
    Dropped,
}

/// Something to tell whoever describes a pod. Only the leader's are sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatusUpdate {
    /// `PodScheduled=False`, `nominatedNodeName` and a `FailedScheduling` event. It is never
    /// written to a pod that has been bound meanwhile.
    Waiting {
        /// The condition's reason, such as `Unschedulable`.
        reason: &'static str,
        /// Its message, whole.
        message: String,
        /// The node on which room is being freed for it.
        nominated: Option<Arc<str>>,
    },
    /// An event alone.
    Event {
        /// Such as `Scheduled` or `Preempted`.
        reason: &'static str,
        /// Its message.
        message: String,
        /// Whether it is a warning.
        is_warning: bool,
    },
}

/// A change to one Node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodePatch {
    /// The labels to set, or with `None` to remove.
    pub labels: BTreeMap<LabelKey, Option<String>>,
    /// Its `spec.unschedulable`.
    pub unschedulable: Option<bool>,
}

/// How a scheduler joins its cluster.
#[derive(Clone, Debug)]
pub struct ConnectionOptions {
    /// Which cluster, and as whom.
    pub kube: allot_kube::KubeOptions,
    /// The `schedulerName` of its pods, and the name of its Lease.
    pub scheduler: String,
    /// The namespace of the Lease and the ConfigMap; without one, that of the credentials.
    pub namespace: Option<String>,
    /// The ConfigMap that holds its configuration, if one does.
    pub config_map: Option<String>,
    /// How long the others wait for a leader that has gone silent.
    pub lease: Duration,
}
