//! The fields of YARN's replies that Allot uses.
//!
//! A reply must have its top-level key, so that some other JSON is never read as an empty cluster.
//! A field that only some releases send is an `Option`, and is never shown as 0 when absent.

use allot_model::format::excerpt;
use serde::Deserialize;

use super::lenient::{List, Scalar, or_default, wrapped_list};
use super::resource::Resource;

/// `scheduler`
#[derive(Deserialize)]
pub(crate) struct SchedulerReply {
    scheduler: Scheduler,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scheduler {
    scheduler_info: Queue,
}

impl SchedulerReply {
    /// The root queue, or why this scheduler cannot be read.
    pub fn root(self) -> Result<Queue, String> {
        let root = self.scheduler.scheduler_info;
        let other = match root.kind.as_deref() {
            Some("capacityScheduler") => return Ok(root),
            None if root.queue_name == "root" => return Ok(root),
            Some("fairScheduler") => "the FairScheduler".into(),
            Some("fifoScheduler") => "the FifoScheduler".into(),
            kind => format!("a scheduler of type `{}`", excerpt(kind.unwrap_or("unknown"))),
        };
        Err(format!("this ResourceManager runs {other}; Allot reads only the CapacityScheduler"))
    }
}

wrapped_list!(Queues, "queue", Queue);
wrapped_list!(Capacities, "queueCapacitiesByPartition", Capacity);
wrapped_list!(Usages, "resourceUsagesByPartition", Usage);
wrapped_list!(Users, "user", User);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Queue {
    #[serde(rename = "type")]
    kind: Option<String>,
    pub queue_name: String,
    pub state: Option<String>,
    /// The labels that it may use.
    pub node_labels: List<String>,
    pub default_node_label_expression: Option<String>,
    pub capacities: Capacities,
    pub resources: Usages,
    pub queues: Queues,
    pub users: Users,
    pub mode: Option<String>,
    pub creation_method: Option<String>,
    pub is_auto_created_leaf_queue: Scalar,
    pub auto_creation_eligibility: Option<String>,
    pub ordering_policy_info: Option<String>,
    pub num_applications: Option<Scalar>,
    pub num_active_applications: Option<Scalar>,
    pub num_pending_applications: Option<Scalar>,
    pub num_containers: Option<Scalar>,
    /// On the default partition only.
    pub pending_containers: Scalar,
    pub max_applications: Option<Scalar>,
    pub max_applications_per_user: Option<Scalar>,
    pub max_parallel_apps: Option<Scalar>,
    pub user_limit: Option<Scalar>,
    pub user_limit_factor: Option<Scalar>,
    pub default_priority: Option<Scalar>,
    pub preemption_disabled: Option<Scalar>,
    pub intra_queue_preemption_disabled: Option<Scalar>,
}

impl Queue {
    pub fn capacity_on(&self, label: &str) -> Option<&Capacity> {
        self.capacities.0.iter().find(|row| row.partition_name == label)
    }

    pub fn usage_on(&self, label: &str) -> Option<&Usage> {
        self.resources.0.iter().find(|row| row.partition_name == label)
    }

    /// The labels for which it has a row of either kind; some come twice.
    pub fn labels_with_rows(&self) -> impl Iterator<Item = &str> {
        let used = self.resources.0.iter().map(|row| &*row.partition_name);
        self.capacities.0.iter().map(|row| &*row.partition_name).chain(used)
    }

    /// This queue and all below it, each before its children.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let queue = stack.pop()?;
            stack.extend(queue.queues.0.iter().rev());
            Some(queue)
        })
    }
}

/// A queue's limits on one partition. In percentages, 100 is all.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Capacity {
    pub partition_name: String,
    pub capacity: Scalar,
    pub used_capacity: Scalar,
    pub max_capacity: Scalar,
    pub absolute_capacity: Scalar,
    pub absolute_used_capacity: Scalar,
    pub absolute_max_capacity: Scalar,
    #[serde(rename = "maxAMLimitPercentage")]
    pub max_am_limit_percentage: Option<Scalar>,
    pub weight: Option<Scalar>,
    pub queue_capacity_vector_info: Option<CapacityVector>,
    pub configured_min_resource: Resource,
    pub configured_max_resource: Resource,
    pub effective_min_resource: Option<Resource>,
    pub effective_max_resource: Option<Resource>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CapacityVector {
    pub capacity_vector_entries: List<CapacityEntry>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CapacityEntry {
    pub resource_name: String,
    /// Such as `25.0%`, `3.0w` or `4096.0`.
    pub resource_value: String,
}

/// The usage of a queue, a user or an application on one partition.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Usage {
    pub partition_name: String,
    /// A queue's and a user's include `reserved`; an application's does not.
    pub used: Resource,
    pub reserved: Resource,
    pub pending: Resource,
    pub am_used: Option<Resource>,
    pub am_limit: Option<Resource>,
    pub user_am_limit: Option<Resource>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct User {
    pub username: String,
    pub resources_used: Resource,
    /// Its limit on whichever partition was last scheduled for it; 0 before that.
    pub user_resource_limit: Resource,
    pub resources: Usages,
    pub num_active_applications: Scalar,
    pub num_pending_applications: Option<Scalar>,
    pub user_weight: Option<Scalar>,
    pub is_active: Option<Scalar>,
}

/// `nodes`
#[derive(Deserialize)]
pub(crate) struct NodesReply {
    #[serde(deserialize_with = "or_default")]
    nodes: Nodes,
}

impl NodesReply {
    pub fn into_list(self) -> Vec<Node> {
        self.nodes.0
    }
}

wrapped_list!(Nodes, "node", Node);
wrapped_list!(Attributes, "nodeAttributeInfo", Attribute);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Node {
    pub id: String,
    pub state: String,
    #[serde(default)]
    pub node_labels: List<String>,
    #[serde(default)]
    pub node_attributes_info: Attributes,
    #[serde(default)]
    pub num_containers: Scalar,
    #[serde(default, rename = "usedMemoryMB")]
    pub used_memory_mb: Scalar,
    #[serde(default, rename = "availMemoryMB")]
    pub avail_memory_mb: Scalar,
    #[serde(default)]
    pub used_virtual_cores: Scalar,
    #[serde(default)]
    pub available_virtual_cores: Scalar,
    pub used_resource: Option<Resource>,
    pub available_resource: Option<Resource>,
    pub total_resource: Option<Resource>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Attribute {
    pub prefix: Option<String>,
    pub name: String,
    pub value: Option<String>,
}

/// `apps`
#[derive(Deserialize)]
pub(crate) struct AppsReply {
    #[serde(deserialize_with = "or_default")]
    apps: Apps,
}

impl AppsReply {
    pub fn into_list(self) -> Vec<App> {
        self.apps.0
    }
}

wrapped_list!(Apps, "app", App);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct App {
    pub id: String,
    pub user: Option<String>,
    pub name: Option<String>,
    /// A full path, or up to 3.3 the name as it was submitted.
    pub queue: Option<String>,
    pub state: String,
    pub final_status: Option<String>,
    pub diagnostics: Option<String>,
    pub application_type: Option<String>,
    pub application_tags: Option<String>,
    pub priority: Scalar,
    pub progress: Option<Scalar>,
    pub finished_time: Scalar,
    pub elapsed_time: Option<Scalar>,
    #[serde(rename = "allocatedMB")]
    pub allocated_mb: Scalar,
    pub allocated_v_cores: Scalar,
    pub running_containers: Scalar,
    #[serde(rename = "numNonAMContainerPreempted")]
    pub tasks_preempted: Scalar,
    #[serde(rename = "numAMContainerPreempted")]
    pub masters_preempted: Scalar,
    pub unmanaged_application: Scalar,
    pub app_node_label_expression: Option<String>,
    pub am_node_label_expression: Option<String>,
    pub resource_info: Usages,
    pub resource_requests: List<Request>,
}

impl App {
    pub fn has_ended(&self) -> bool {
        matches!(self.state.as_str(), "FINISHED" | "FAILED" | "KILLED")
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Request {
    /// `*`, a rack or a host.
    pub resource_name: String,
    pub capability: Resource,
    pub num_containers: Scalar,
    pub node_label_expression: Option<String>,
    /// False if only the hosts or racks of the other requests will do.
    pub relax_locality: Option<Scalar>,
}

/// `get-node-labels` or `get-rm-node-labels`, and the values of `get-node-to-labels`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LabelsReply {
    node_label_info: List<Label>,
}

impl LabelsReply {
    pub fn into_list(self) -> Vec<Label> {
        self.node_label_info.0
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Label {
    pub name: String,
    pub exclusivity: Option<Scalar>,
    pub partition_info: Option<PartitionInfo>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PartitionInfo {
    /// Despite its name, the partition's whole size.
    pub resource_available: Resource,
}

/// `label-mappings` or `get-node-to-labels`. Of either, only the labels are read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct MappingsReply {
    labels_to_nodes: ByLabel,
    node_to_labels: ByNode,
}

wrapped_list!(ByLabel, "entry", LabelEntry);
wrapped_list!(ByNode, "entry", NodeEntry);

#[derive(Debug, Deserialize)]
pub(crate) struct LabelEntry {
    key: Label,
}

#[derive(Debug, Deserialize)]
pub(crate) struct NodeEntry {
    value: Option<LabelsReply>,
}

impl MappingsReply {
    pub fn into_list(self) -> Vec<Label> {
        let of_nodes = self.node_to_labels.0.into_iter().filter_map(|entry| entry.value);
        let keys = self.labels_to_nodes.0.into_iter().map(|entry| entry.key);
        keys.chain(of_nodes.flat_map(LabelsReply::into_list)).collect()
    }
}

/// `info`
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InfoReply {
    pub cluster_info: Info,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Info {
    pub started_on: Scalar,
    pub resource_manager_version: Option<String>,
}
