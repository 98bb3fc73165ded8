//! The values that pass between the scheduler and its [`ApiConnection`](super::ApiConnection).

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use allot_model::LabelKey;
use allot_model::source_state::SourceState;
use allot_model::spec::NodeSpec;

use crate::{ConfigFile, ConfigMapError, PodId, PodInfo};

/// What has changed since the last update. `None` beside a node or a pod means that it is gone.
#[derive(Debug, Default)]
pub struct ClusterUpdate {
    /// Why the watches are not current; `None` if this update completes a current view.
    pub watch_error: Option<String>,
    /// The API server's version.
    pub version: Option<String>,
    pub leadership: Leadership,
    /// A node's `partition` is the value of its `allot/partition` label, which may name none.
    pub nodes: Vec<(Arc<str>, Option<NodeSpec>)>,
    pub pods: Vec<(PodId, Option<PodInfo>)>,
    /// The objects against which a manifest is resolved, if they have changed.
    pub source: Option<SourceState>,
    /// The ConfigMap's content, if it has changed.
    pub config: Option<Result<ConfigFile, ConfigMapError>>,
    /// The actions that have finished, successfully or not.
    pub results: Vec<(PodAction, ActionResult)>,
    /// All current warnings for the user, if any has changed.
    pub notes: Option<Vec<String>>,
}

/// A replica's state in the leader election.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leadership {
    /// This replica does not lead. The leader's identity is given if it is known.
    Follower(Option<String>),
    /// This replica leads, in the term with this number, and has listed the pods since it began.
    Leader(u64),
}

impl Default for Leadership {
    fn default() -> Self {
        Self::Follower(None)
    }
}

/// A write by which the leader carries out a scheduling decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodAction {
    /// Binds the pod to this node.
    Bind(PodId, Arc<str>),
    /// Asks whether the pod could be evicted now, and changes nothing.
    DryRunEviction(PodId),
    Evict(PodId),
}

/// The result of a [`PodAction`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ActionResult {
    /// Evicting a pod that is already gone also counts as done.
    Done,
    /// The server refused, for this reason: a disruption budget, a conflict or a lack of rights.
    Refused(String),
    /// No answer came, or a server error. The action may have taken effect, or may yet.
    Unknown(String),
    /// The action was never sent, since this replica no longer leads.
    Dropped,
}

/// A condition or an event for `kubectl describe pod` to show. Only the leader sends these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatusUpdate {
    /// `PodScheduled=False`, `nominatedNodeName` and a `FailedScheduling` event. It is never
    /// written to a pod that has been bound meanwhile.
    Waiting {
        /// The condition's reason, such as `Unschedulable`.
        reason: &'static str,
        message: String,
        /// The node on which victims are being evicted for the pod.
        nominated: Option<Arc<str>>,
    },
    /// An event, with no change to the pod's status.
    Event {
        /// Such as `Scheduled` or `Preempted`.
        reason: &'static str,
        message: String,
        is_warning: bool,
    },
}

/// A change to one Node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodePatch {
    /// The labels to set, or with `None` to remove.
    pub labels: BTreeMap<LabelKey, Option<String>>,
    /// The new value of `spec.unschedulable`, if it is to change.
    pub unschedulable: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct ConnectionOptions {
    pub kube: allot_kube::KubeOptions,
    /// The `schedulerName` of Allot's pods, and the name of its Lease.
    pub scheduler: String,
    /// The namespace of the Lease and the ConfigMap. The default is that of the credentials.
    pub namespace: Option<String>,
    /// The ConfigMap that holds the configuration, if one does.
    pub config_map: Option<String>,
    /// The Lease's duration: how long followers wait for a leader that has gone silent.
    pub lease: Duration,
}
