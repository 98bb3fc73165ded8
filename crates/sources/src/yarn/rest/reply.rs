//! The fields of YARN's replies that Allot uses.
//!
//! A reply must have its top-level key, so that some other JSON is never read as an empty cluster.
//! An absent field is never shown as 0: `older_releases` derives what follows from other fields, and
//! `unreported` marks the rest as unknown.

use allot_model::format::excerpt;
use serde::Deserialize;

use super::ReplyError;
use super::lenient::{JerseyNumber, List, objects, wrapped_list};
use crate::yarn::Resource;

/// The most sub-clusters that a message names.
const MAX_SUBCLUSTERS: usize = 10;

objects! {
    /// A Router's has a list of sub-clusters, under a root that differs between releases.
    pub(crate) struct SchedulerReply {
        #[serde(alias = "federationSchedulerTypeInfo")]
        scheduler: Option<Scheduler>,
        sub_cluster: Option<List<Scheduler>>,
    }

    struct Scheduler {
        scheduler_info: Option<Queue>,
        sub_cluster: Option<List<Scheduler>>,
        sub_cluster_id: Option<String>,
    }
}

impl SchedulerReply {
    pub fn root(self) -> Result<Queue, ReplyError> {
        let Scheduler { scheduler_info, sub_cluster, .. } = self.scheduler.unwrap_or_default();
        if let Some(all) = sub_cluster.or(self.sub_cluster) {
            let ids = all.0.iter().filter_map(|part| part.sub_cluster_id.as_deref());
            return Err(ReplyError::Router(ids.take(MAX_SUBCLUSTERS).map(excerpt).collect()));
        }
        let root = scheduler_info.ok_or(ReplyError::NoScheduler)?;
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
wrapped_list!(Acls, "queueAcl", Acl);
wrapped_list!(Template, "property", Property);
wrapped_list!(Nodes, "node", Node);
wrapped_list!(Attributes, "nodeAttributeInfo", Attribute);
wrapped_list!(Apps, "app", App);
wrapped_list!(ByLabel, "entry", LabelEntry);
wrapped_list!(ByNode, "entry", NodeLabelsEntry);

objects! {
    pub(crate) struct Queue {
        #[serde(rename = "type")]
        pub kind: Option<String>,
        pub queue_name: String,
        /// From 3.4.
        pub queue_path: Option<String>,
        pub queue_type: Option<String>,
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
        pub maximum_allocation: Resource,
        pub queue_acls: Acls,
        pub auto_create_child_queue_enabled: JerseyNumber,
        pub leaf_queue_template: Template,
        pub auto_queue_template_properties: Template,
        pub auto_queue_leaf_template_properties: Template,
        pub auto_queue_parent_template_properties: Template,

        // The default partition's figures, which are all that a release before 2.8 has.
        pub capacity: JerseyNumber,
        pub used_capacity: JerseyNumber,
        pub max_capacity: JerseyNumber,
        pub absolute_capacity: JerseyNumber,
        pub absolute_used_capacity: JerseyNumber,
        pub absolute_max_capacity: JerseyNumber,
        pub resources_used: Resource,
        #[serde(rename = "AMResourceLimit", alias = "aMResourceLimit")]
        pub am_limit: Option<Resource>,
        #[serde(rename = "usedAMResource")]
        pub am_used: Option<Resource>,
        #[serde(rename = "userAMResourceLimit")]
        pub user_am_limit: Option<Resource>,
        /// Whether its capacities are those figures alone, so that nothing is known of labels.
        #[serde(skip)]
        pub is_default_only: bool,
    }

    pub(crate) struct Acl {
        pub access_type: String,
        pub access_control_list: Option<String>,
    }

    pub(crate) struct Property {
        #[serde(alias = "key")]
        pub name: String,
        pub value: String,
    }

    /// The reply to `/conf?name=`. A release that ignores the name lists every property.
    pub(crate) struct ConfReply {
        pub property: List<Property>,
        pub properties: List<Property>,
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
        #[serde(rename = "AMResourceUsed")]
        pub am_used: Option<Resource>,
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
        /// 0 for a caller who may not view the application.
        pub started_time: JerseyNumber,
        pub finished_time: JerseyNumber,
        pub elapsed_time: JerseyNumber,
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
        /// `*`, a rack or a host. A SchedulingRequest has none.
        pub resource_name: Option<String>,
        pub placement_constraint: Option<String>,
        pub capability: Resource,
        pub num_containers: JerseyNumber,
        pub node_label_expression: Option<String>,
        /// False if only the hosts or racks of the other requests will do.
        pub relax_locality: Option<JerseyNumber>,
    }

    /// `get-node-labels` or `get-rm-node-labels`, and the values of `get-node-to-labels`.
    pub(crate) struct LabelsReply {
        node_label_info: List<Label>,
        /// The root, if Jersey writes one.
        node_labels_info: Option<Box<LabelsReply>>,
        /// Before 2.8, when every label was exclusive.
        node_labels: List<String>,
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
    /// The prefix of the settings by which it creates queues on demand, if it does.
    pub fn creation(&self) -> Option<&'static str> {
        match self.auto_creation_eligibility.as_deref() {
            Some("flexible") => Some("auto-queue-creation-v2"),
            Some("legacy") => Some("auto-create-child-queue"),
            _ => self.auto_create_child_queue_enabled.flag().then_some("auto-create-child-queue"),
        }
    }

    /// False for a parent, even one that has no children yet.
    pub fn is_leaf(&self) -> bool {
        self.queues.0.is_empty()
            && self.creation().is_none()
            && self.queue_type.as_deref() != Some("parent")
    }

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
#[serde(expecting = "an object")]
pub(crate) struct NodesReply {
    #[serde(deserialize_with = "Nodes::deserialize")]
    pub nodes: Nodes,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a node")]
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
    #[serde(default)]
    pub used_resource: Resource,
    #[serde(default)]
    pub available_resource: Resource,
    #[serde(default)]
    pub total_resource: Resource,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub(crate) struct AppsReply {
    #[serde(deserialize_with = "Apps::deserialize")]
    pub apps: Apps,
}

impl App {
    pub fn has_ended(&self) -> bool {
        matches!(self.state.as_str(), "FINISHED" | "FAILED" | "KILLED")
    }

    /// Whether the caller may not view it. YARN then gives 0 for its times and containers, and no
    /// requests.
    pub fn is_hidden(&self) -> bool {
        self.started_time.or(self.elapsed_time).is_zero()
    }
}

#[derive(Debug, Deserialize)]
#[serde(expecting = "an object")]
pub(crate) struct LabelEntry {
    key: Label,
}

#[derive(Debug, Deserialize)]
#[serde(expecting = "an object")]
pub(crate) struct NodeLabelsEntry {
    value: Option<LabelsReply>,
}

impl LabelsReply {
    pub fn into_list(self) -> Vec<Label> {
        let named = self.node_labels.0.into_iter().map(|name| Label { name, ..Label::default() });
        let wrapped = self.node_labels_info.map(|inner| inner.into_list()).unwrap_or_default();
        self.node_label_info.0.into_iter().chain(named).chain(wrapped).collect()
    }
}

impl MappingsReply {
    pub fn into_list(self) -> Vec<Label> {
        let of_nodes = self.node_to_labels.0.into_iter().filter_map(|entry| entry.value);
        let keys = self.labels_to_nodes.0.into_iter().map(|entry| entry.key);
        keys.chain(of_nodes.flat_map(LabelsReply::into_list)).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(crate) struct InfoReply {
    pub cluster_info: ClusterInfo,
}
