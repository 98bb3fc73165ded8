//! The fields of YARN's replies that Allot uses.
//!
//! A reply must have its top-level key, so that some other JSON is never read as an empty cluster.
//! A field that only some releases send is an `Option`, and is never shown as 0 when absent.

use allot_model::format::excerpt;
use serde::Deserialize;

use super::ReplyError;
use super::lenient::{JerseyNumber, List, objects, wrapped_list};
use crate::lenient_json::or_default;
use crate::yarn::Resource;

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
    pub fn root(self) -> Result<Queue, ReplyError> {
        let root = self.scheduler.scheduler_info;
        let other = match root.kind.as_deref() {
            Some("capacityScheduler") => return Ok(root),
            None if root.queue_name == "root" => return Ok(root),
            Some("fairScheduler") => "the FairScheduler".into(),
            Some("fifoScheduler") => "the FifoScheduler".into(),
            kind => format!("a scheduler of type `{}`", excerpt(kind.unwrap_or("unknown"))),
        };
        Err(ReplyError::OtherScheduler(other))
    }
}

wrapped_list!(Queues, "queue", Queue);
wrapped_list!(PartitionCapacities, "queueCapacitiesByPartition", PartitionCapacity);
wrapped_list!(PartitionUsages, "resourceUsagesByPartition", PartitionUsage);
wrapped_list!(Users, "user", User);
wrapped_list!(Nodes, "node", Node);
wrapped_list!(Attributes, "nodeAttributeInfo", Attribute);
wrapped_list!(Apps, "app", App);
wrapped_list!(ByLabel, "entry", LabelEntry);
wrapped_list!(ByNode, "entry", NodeLabelsEntry);

objects! {
    pub(crate) struct Queue {
        #[serde(rename = "type")]
        kind: Option<String>,
        pub queue_name: String,
        pub state: Option<String>,
        /// The labels that it may use.
        pub node_labels: List<String>,
        pub default_node_label_expression: Option<String>,
        pub capacities: PartitionCapacities,
        pub resources: PartitionUsages,
        pub queues: Queues,
        pub users: Users,
        pub mode: Option<String>,
        pub creation_method: Option<String>,
        pub is_auto_created_leaf_queue: JerseyNumber,
        pub auto_creation_eligibility: Option<String>,
        pub ordering_policy_info: Option<String>,
        pub num_applications: Option<JerseyNumber>,
        pub num_active_applications: Option<JerseyNumber>,
        pub num_pending_applications: Option<JerseyNumber>,
        pub num_containers: Option<JerseyNumber>,
        /// On the default partition only.
        pub pending_containers: JerseyNumber,
        pub max_applications: Option<JerseyNumber>,
        pub max_applications_per_user: Option<JerseyNumber>,
        pub max_parallel_apps: Option<JerseyNumber>,
        pub user_limit: Option<JerseyNumber>,
        pub user_limit_factor: Option<JerseyNumber>,
        pub default_priority: Option<JerseyNumber>,
        pub preemption_disabled: Option<JerseyNumber>,
        pub intra_queue_preemption_disabled: Option<JerseyNumber>,
    }

    /// A queue's limits on one partition. In percentages, 100 is all.
    pub(crate) struct PartitionCapacity {
        pub partition_name: String,
        pub capacity: JerseyNumber,
        pub used_capacity: JerseyNumber,
        pub max_capacity: JerseyNumber,
        pub absolute_capacity: JerseyNumber,
        pub absolute_used_capacity: JerseyNumber,
        pub absolute_max_capacity: JerseyNumber,
        #[serde(rename = "maxAMLimitPercentage")]
        pub max_am_limit_percentage: Option<JerseyNumber>,
        pub weight: Option<JerseyNumber>,
        pub queue_capacity_vector_info: Option<CapacityVector>,
        pub configured_min_resource: Resource,
        pub configured_max_resource: Resource,
        pub effective_min_resource: Option<Resource>,
        pub effective_max_resource: Option<Resource>,
    }

    pub(crate) struct CapacityVector {
        pub capacity_vector_entries: List<CapacityEntry>,
    }

    pub(crate) struct CapacityEntry {
        pub resource_name: String,
        /// Such as `25.0%`, `3.0w` or `4096.0`.
        pub resource_value: String,
    }

    /// The usage of a queue, a user or an application on one partition.
    pub(crate) struct PartitionUsage {
        pub partition_name: String,
        /// A queue's and a user's include `reserved`; an application's does not.
        pub used: Resource,
        pub reserved: Resource,
        pub pending: Resource,
        pub am_used: Option<Resource>,
        pub am_limit: Option<Resource>,
        pub user_am_limit: Option<Resource>,
    }

    pub(crate) struct User {
        pub username: String,
        pub resources_used: Resource,
        /// Its limit on whichever partition was last scheduled for it; 0 before that.
        pub user_resource_limit: Resource,
        pub resources: PartitionUsages,
        pub num_active_applications: JerseyNumber,
        pub num_pending_applications: Option<JerseyNumber>,
        pub user_weight: Option<JerseyNumber>,
        pub is_active: Option<JerseyNumber>,
    }

    pub(crate) struct Attribute {
        pub prefix: Option<String>,
        pub name: String,
        pub value: Option<String>,
    }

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
        pub priority: JerseyNumber,
        pub progress: Option<JerseyNumber>,
        pub finished_time: JerseyNumber,
        pub elapsed_time: Option<JerseyNumber>,
        #[serde(rename = "allocatedMB")]
        pub allocated_mb: JerseyNumber,
        pub allocated_v_cores: JerseyNumber,
        pub running_containers: JerseyNumber,
        #[serde(rename = "numNonAMContainerPreempted")]
        pub tasks_preempted: JerseyNumber,
        #[serde(rename = "numAMContainerPreempted")]
        pub masters_preempted: JerseyNumber,
        pub unmanaged_application: JerseyNumber,
        pub app_node_label_expression: Option<String>,
        pub am_node_label_expression: Option<String>,
        pub resource_info: PartitionUsages,
        pub resource_requests: List<ResourceRequest>,
    }

    pub(crate) struct ResourceRequest {
        /// `*`, a rack or a host.
        pub resource_name: String,
        pub capability: Resource,
        pub num_containers: JerseyNumber,
        pub node_label_expression: Option<String>,
        /// False if only the hosts or racks of the other requests will do.
        pub relax_locality: Option<JerseyNumber>,
    }

    /// `get-node-labels` or `get-rm-node-labels`, and the values of `get-node-to-labels`.
    pub(crate) struct LabelsReply {
        pub node_label_info: List<Label>,
    }

    pub(crate) struct Label {
        pub name: String,
        pub exclusivity: Option<JerseyNumber>,
        pub partition_info: Option<PartitionInfo>,
    }

    pub(crate) struct PartitionInfo {
        /// Despite its name, the partition's whole size.
        pub resource_available: Resource,
    }

    /// `label-mappings` or `get-node-to-labels`. Of either, only the labels are read.
    pub(crate) struct MappingsReply {
        labels_to_nodes: ByLabel,
        node_to_labels: ByNode,
    }

    pub(crate) struct ClusterInfo {
        pub started_on: JerseyNumber,
        pub resource_manager_version: Option<String>,
    }
}

impl Queue {
    pub fn capacity_on(&self, label: &str) -> Option<&PartitionCapacity> {
        self.capacities.0.iter().find(|row| row.partition_name == label)
    }

    pub fn usage_on(&self, label: &str) -> Option<&PartitionUsage> {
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

#[derive(Deserialize)]
pub(crate) struct NodesReply {
    #[serde(deserialize_with = "or_default")]
    pub nodes: Nodes,
}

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
    pub num_containers: JerseyNumber,
    #[serde(default, rename = "usedMemoryMB")]
    pub used_memory_mb: JerseyNumber,
    #[serde(default, rename = "availMemoryMB")]
    pub avail_memory_mb: JerseyNumber,
    #[serde(default)]
    pub used_virtual_cores: JerseyNumber,
    #[serde(default)]
    pub available_virtual_cores: JerseyNumber,
    pub used_resource: Option<Resource>,
    pub available_resource: Option<Resource>,
    pub total_resource: Option<Resource>,
}

#[derive(Deserialize)]
pub(crate) struct AppsReply {
    #[serde(deserialize_with = "or_default")]
    pub apps: Apps,
}

impl App {
    pub fn has_ended(&self) -> bool {
        matches!(self.state.as_str(), "FINISHED" | "FAILED" | "KILLED")
    }
}

#[derive(Debug, Deserialize)]
pub(crate) struct LabelEntry {
    key: Label,
}

#[derive(Debug, Deserialize)]
pub(crate) struct NodeLabelsEntry {
    value: Option<LabelsReply>,
}

impl MappingsReply {
    pub fn into_list(self) -> Vec<Label> {
        let of_nodes = self.node_to_labels.0.into_iter().filter_map(|entry| entry.value);
        let keys = self.labels_to_nodes.0.into_iter().map(|entry| entry.key);
        keys.chain(of_nodes.flat_map(|reply| reply.node_label_info.0)).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InfoReply {
    pub cluster_info: ClusterInfo,
}
