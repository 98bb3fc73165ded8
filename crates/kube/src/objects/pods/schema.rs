//! The fields of a Pod that Allot reads.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use crate::api_types;
use crate::objects::schema::{
    Affinity, Condition, LabelSelector, ObjectMeta, ResourceList, Toleration, empty_if_null,
};
use crate::objects::storage::schema::{ClaimObject, VolumeSource};

api_types! {
    struct PodObject {
        metadata: ObjectMeta,
        spec: PodSpec,
        status: PodStatus,
    }

    struct PodTemplateSpec {
        metadata: ObjectMeta,
        spec: PodSpec,
    }

    struct PodSpec {
        node_name: String,
        scheduler_name: String,
        service_account_name: String,
        priority: Option<i32>,
        priority_class_name: String,
        preemption_policy: String,
        restart_policy: String,
        runtime_class_name: String,
        active_deadline_seconds: Option<i64>,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resources: ResourceRequirements,
        overhead: ResourceList,
        node_selector: BTreeMap<String, String>,
        affinity: Affinity,
        tolerations: Vec<Toleration>,
        host_network: bool,
        host_users: Option<bool>,
        volumes: Vec<VolumeSource>,
        topology_spread_constraints: Vec<TopologySpreadConstraint>,
        resource_claims: Vec<PodResourceClaim>,
        scheduling_gates: Vec<Named>,
        scheduling_group: Option<SchedulingGroup>,
        // What Kubernetes 1.35 has in place of `schedulingGroup`.
        workload_ref: Option<IgnoredAny>,
    }

    struct PodStatus {
        phase: String,
        conditions: Vec<Condition>,
        nominated_node_name: String,
        resize: String,
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
        allocated_resources: ResourceList,
        resources: ResourceRequirements,
        resource_claim_statuses: Vec<PodResourceClaim>,
    }

    struct Container {
        name: String,
        restart_policy: String,
        restart_policy_rules: Vec<RestartRule>,
        resources: ResourceRequirements,
        ports: Vec<ContainerPort>,
    }

    struct RestartRule {
        action: String,
    }

    struct ContainerPort {
        container_port: u16,
        host_port: u16,
        #[serde(rename = "hostIP")]
        host_ip: String,
        protocol: String,
    }

    struct ContainerStatus {
        name: String,
        state: ContainerState,
        allocated_resources: ResourceList,
        resources: ResourceRequirements,
    }

    struct ContainerState {
        waiting: ContainerWaiting,
    }

    struct ContainerWaiting {
        reason: String,
        message: String,
    }

    struct ResourceRequirements {
        requests: ResourceList,
        limits: ResourceList,
    }

    struct TopologySpreadConstraint {
        max_skew: u32,
        min_domains: u32,
        topology_key: String,
        when_unsatisfiable: String,
        label_selector: Option<LabelSelector>,
        match_label_keys: Vec<String>,
        node_affinity_policy: String,
        node_taints_policy: String,
    }

    struct EphemeralSource {
        volume_claim_template: ClaimObject,
    }

    struct PodResourceClaim {
        name: String,
        resource_claim_name: String,
        resource_claim_template_name: String,
    }

    struct Named {
        name: String,
    }

    struct SchedulingGroup {
        pod_group_name: String,
    }
}

impl PodStatus {
    pub(crate) fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == name)
    }
}

impl Container {
    /// Whether an init container keeps running beside the pod's other containers.
    pub(super) fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}
