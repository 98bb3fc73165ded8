//! The bodies of the API's writes, as a client sends them and OpenAPI describes them.
//!
//! Their keys are those of `allot.yaml`. The server reads a body with that file's reader, which
//! also takes its shorthands, and not with these types.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::report::PreferredTerm;
use crate::{LabelKey, NodeState, PartitionName, QueuePath, ResourceName, Selector};

/// An application to submit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Application {
    /// Its id, unique in the cluster.
    pub id: String,
    /// Its leaf queue; without one, the placement rules choose.
    #[serde(skip_serializing_if = "is_unset")]
    pub queue: Option<QueuePath>,
    /// Who submits it; free text.
    #[serde(skip_serializing_if = "is_unset")]
    pub user: String,
    /// Higher priorities are scheduled first within the queue.
    #[serde(skip_serializing_if = "is_unset")]
    pub priority: i32,
    /// Where its tasks go unless they say otherwise, in order of preference.
    #[serde(skip_serializing_if = "is_unset")]
    pub partition: Vec<PartitionName>,
    /// The node selector for tasks that have none of their own.
    #[serde(skip_serializing_if = "is_unset")]
    pub selector: Selector,
    /// The node preferences for tasks that have none of their own.
    #[serde(skip_serializing_if = "is_unset")]
    pub preferred: Vec<PreferredTerm>,
    /// The tolerations for tasks that have none of their own.
    #[serde(skip_serializing_if = "is_unset")]
    pub tolerations: Vec<String>,
    /// Key-value pairs that placement rules can match on.
    #[serde(skip_serializing_if = "is_unset")]
    pub tags: BTreeMap<String, String>,
    /// How long it lives without a heartbeat, such as `30s`.
    #[serde(skip_serializing_if = "is_unset")]
    pub lease: Option<String>,
    /// Whether its tasks start together or not at all.
    #[serde(skip_serializing_if = "is_unset")]
    pub gang: bool,
    /// For a gang, a node label such as a rack or zone. All tasks run on nodes that share one value
    /// of it.
    #[serde(skip_serializing_if = "is_unset")]
    pub within: Option<LabelKey>,
    /// The task requests. An application with a lease may start with none.
    #[serde(skip_serializing_if = "is_unset")]
    pub tasks: Vec<TaskRequest>,
}

/// A request for identical tasks.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Tasks))]
pub struct TaskRequest {
    /// The request's name, by which it can be cancelled.
    #[serde(skip_serializing_if = "is_unset")]
    pub name: String,
    /// How many; 1 if unset.
    #[serde(skip_serializing_if = "is_unset")]
    pub count: Option<u32>,
    /// What each asks for, as quantities such as `500m` or `8Gi`. A bare `cpu` is in cores.
    #[serde(skip_serializing_if = "is_unset")]
    pub resources: BTreeMap<ResourceName, String>,
    /// The partitions that it asks for, in order of preference.
    #[serde(skip_serializing_if = "is_unset")]
    pub partition: Vec<PartitionName>,
    /// What a node must match.
    #[serde(skip_serializing_if = "is_unset")]
    pub selector: Selector,
    /// Preferred nodes: a soft constraint.
    #[serde(skip_serializing_if = "is_unset")]
    pub preferred: Vec<PreferredTerm>,
    /// Tolerated taints, each as `key`, `key=value` or `key=value:Effect`.
    #[serde(skip_serializing_if = "is_unset")]
    pub tolerations: Vec<String>,
    /// Whether this is the application's driver.
    #[serde(skip_serializing_if = "is_unset")]
    pub driver: bool,
    /// How long a task runs, such as `1h`; if unset, until it is released.
    #[serde(skip_serializing_if = "is_unset")]
    pub duration: Option<String>,
}

/// A node to add or replace. Its name is in the URL.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Node {
    /// Its labels.
    #[serde(skip_serializing_if = "is_unset")]
    pub labels: BTreeMap<LabelKey, String>,
    /// Allocatable resources, as quantities such as `64` or `512Gi`.
    #[serde(skip_serializing_if = "is_unset")]
    pub resources: BTreeMap<ResourceName, String>,
    /// Whether it takes work; `ready` if unset.
    #[serde(skip_serializing_if = "is_unset")]
    pub state: NodeState,
    /// Its taints, each as `key=value:Effect`.
    #[serde(skip_serializing_if = "is_unset")]
    pub taints: Vec<String>,
    /// The partition that it is in, whatever its labels say.
    #[serde(skip_serializing_if = "is_unset")]
    pub partition: Option<PartitionName>,
}

fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
