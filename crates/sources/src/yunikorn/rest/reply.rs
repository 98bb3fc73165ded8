//! The fields of YuniKorn's REST replies that Allot reads. All others are passed over unparsed.
//!
//! From 1.4 on a reply omits what is zero or empty, so there an absent field is zero. Earlier
//! releases send every field that they have, so there an absent one is unknown. A field is an
//! `Option` where that makes a difference; `cluster::release` tells the two cases apart.

use std::collections::BTreeMap;

use super::scalar::{Amounts, Flag, Integer, replies};

replies! {
    #![derive(Clone)]
    struct ClusterInfo {
        builds: Vec<Build> = "rmBuildInformation",
    }

    struct Build {
        version: String = "buildVersion",
    }

    struct Partition {
        name: String = "name",
        size: PartitionSize = "capacity",
        node_sorting: NodeSorting = "nodeSortingPolicy",
        preemption: Option<Flag> = "preemptionEnabled",
    }

    struct PartitionSize {
        capacity: Amounts = "capacity",
        used: Amounts = "usedCapacity",
    }

    struct NodeSorting {
        policy: String = "type",
    }

    struct Queue {
        path: String = "queuename",
        status: String = "status",
        /// Empty below the root.
        partition: String = "partition",
        max: Amounts = "maxResource",
        guaranteed: Amounts = "guaranteedResource",
        allocated: Amounts = "allocatedResource",
        /// Since 1.2.
        pending: Option<Amounts> = "pendingResource",
        preempting: Amounts = "preemptingResource",
        /// Since 1.5.
        headroom: Option<Amounts> = "headroom",
        percent_of_max: Amounts = "absUsedCapacity",
        /// The root's is empty before 1.4, and omitted since.
        parent: Option<String> = "parent",
        leaf: Option<Flag> = "isLeaf",
        managed: Option<Flag> = "isManaged",
        max_applications: Integer = "maxRunningApps",
        running_applications: Integer = "runningApps",
        /// The applications that count as running, although they have only placeholders.
        allocating: Vec<String> = "allocatingAcceptedApps",
        properties: BTreeMap<String, String> = "properties",
        template: Template = "template",
        sorting: String = "sortingPolicy",
        priority_sorting: Option<Flag> = "prioritySorting",
        priority_offset: Integer = "priorityOffset",
        priority_fence: Option<Flag> = "isPriorityFence",
        preemption: Option<Flag> = "preemptionEnabled",
        preemption_fence: Option<Flag> = "isPreemptionFence",
        preemption_delay: String = "preemptionDelay",
        children: Vec<Queue> = "children",
    }

    /// What a queue gives to the dynamic queues below it.
    struct Template {
        max: Amounts = "maxResource",
        guaranteed: Amounts = "guaranteedResource",
        max_applications: Integer = "maxApplications",
    }

    struct Node {
        name: String = "nodeID",
        attributes: BTreeMap<String, String> = "attributes",
        capacity: Amounts = "capacity",
        allocated: Amounts = "allocated",
        /// What the pods of other schedulers hold.
        occupied: Amounts = "occupied",
        available: Amounts = "available",
        /// True on a cordoned node from 1.5 to 1.8.
        schedulable: Option<Flag> = "schedulable",
        /// The keys of requests; in early releases, each after its application's id and `|`.
        reservations: Vec<String> = "reservations",
        allocations: Vec<NodeAllocation> = "allocations",
    }

    /// An allocation as its node lists it. Its application's reply has the rest.
    struct NodeAllocation {
        application: String = "applicationId",
    }

    struct Application {
        id: String = "applicationID",
        partition: String = "partition",
        queue: String = "queueName",
        user: String = "user",
        groups: Vec<String> = "groups",
        state: String = "applicationState",
        /// Empty before 1.4 unless it was rejected, and omitted since.
        rejection: Option<String> = "rejectedMessage",
        /// In nanoseconds since 1970.
        submitted: Integer = "submissionTime",
        peak: Amounts = "maxUsedResource",
        pending: Amounts = "pendingResource",
        /// Since 1.1.
        requests: Option<Vec<Task>> = "requests",
        allocations: Vec<Task> = "allocations",
        task_groups: Vec<TaskGroup> = "placeholderData",
    }

    /// A request or an allocation: one pod.
    struct Task {
        /// The pod's UID.
        key: String = "allocationKey",
        tags: Tags = "allocationTags",
        resources: Amounts = "resource",
        priority: Integer = "priority",
        task_group: String = "taskGroupName",
        placeholder: Flag = "placeholder",
        /// Set only on an allocation.
        node: String = "nodeId",
        preempted: Flag = "preempted",
        /// Set only on a request.
        required_node: String = "requiredNodeId",
        /// Before 1.6 one request could stand for several tasks.
        copies: Option<Integer> = "pendingCount",
        log: Vec<LogEntry> = "allocationLog",
    }

    struct Tags {
        namespace: String = "kubernetes.io/meta/namespace",
        pod: String = "kubernetes.io/meta/podName",
    }

    struct LogEntry {
        message: String = "message",
        count: Integer = "count",
    }

    struct TaskGroup {
        name: String = "taskGroupName",
        count: Integer = "count",
        each: Amounts = "minResource",
        replaced: Integer = "replaced",
        timed_out: Integer = "timedout",
    }

    /// What one user, or one group, has of each queue.
    struct UserOrGroupUsage {
        user: String = "userName",
        group: String = "groupName",
        root: QueueUsage = "queues",
    }

    struct QueueUsage {
        path: String = "queuePath",
        used: Amounts = "resourceUsage",
        max: Amounts = "maxResources",
        running: Vec<String> = "runningApplications",
        max_applications: Integer = "maxApplications",
        children: Vec<QueueUsage> = "children",
    }
}

/// The release that `clusters` names.
pub(crate) fn version(clusters: &[ClusterInfo]) -> Option<String> {
    let builds = clusters.iter().flat_map(|cluster| &cluster.builds);
    builds.map(|build| &build.version).find(|version| !version.is_empty()).cloned()
}

/// A partition's name without the `[cluster]` that some fields put before it.
pub(crate) fn partition_name(name: &str) -> &str {
    name.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(name, |(_, name)| name)
}

impl Queue {
    /// How many applications count toward its `maxapplications`.
    pub fn slots_in_use(&self) -> u64 {
        self.running_applications.count().saturating_add(self.allocating.len() as u64)
    }
}

impl Node {
    /// Empty before 1.3.
    pub fn partition(&self) -> &str {
        self.attributes.get("si/node-partition").map_or("", String::as_str)
    }
}

impl Application {
    pub fn requests(&self) -> &[Task] {
        self.requests.as_deref().unwrap_or_default()
    }

    pub fn rejection(&self) -> &str {
        self.rejection.as_deref().unwrap_or_default()
    }

    /// Whether YuniKorn has released all that it held.
    pub fn has_ended(&self) -> bool {
        matches!(self.state.as_str(), "Completed" | "Failed" | "Rejected" | "Expired")
    }
}

impl Tags {
    /// `namespace/name`, if the task is a pod.
    pub fn pod(&self) -> Option<String> {
        (!self.pod.is_empty()).then(|| format!("{}/{}", self.namespace, self.pod))
    }
}
