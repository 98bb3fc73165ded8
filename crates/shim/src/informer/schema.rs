//! The fields that only the scheduler reads. They are parsed separately from
//! [`allot_kube::Object`], so that the reader neither pays for them nor fails on them. Some types
//! have namesakes in the reader's schema, which hold other fields of the same API type.

use std::collections::BTreeMap;

use allot_kube::api_types;
use allot_kube::objects::schema::{Condition, LabelSelector, NodeSelector, empty_if_null};
use serde::de::IgnoredAny;

pub(crate) type StringMap = BTreeMap<String, String>;

api_types! {
    struct ObjectMeta {
        name: String,
        namespace: String,
        uid: String,
        resource_version: String,
        deletion_timestamp: String,
        labels: StringMap,
        annotations: StringMap,
        owner_references: Vec<OwnerReference>,
    }

    struct OwnerReference {
        uid: String,
        controller: bool,
    }

    struct Pod {
        metadata: ObjectMeta,
        spec: PodSpec,
        status: PodStatus,
    }

    struct PodSpec {
        node_name: String,
        scheduler_name: String,
        service_account_name: String,
        preemption_policy: String,
        host_network: bool,
        host_users: Option<bool>,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        affinity: Affinity,
        topology_spread_constraints: Vec<TopologySpreadConstraint>,
        volumes: Vec<VolumeSource>,
        resource_claims: Vec<IgnoredAny>,
        scheduling_gates: Vec<IgnoredAny>,
        workload_ref: Option<IgnoredAny>,
        scheduling_group: Option<IgnoredAny>,
    }

    struct PodStatus {
        phase: String,
        nominated_node_name: String,
        conditions: Vec<Condition>,
    }

    struct Container {
        restart_policy: String,
        restart_policy_rules: Vec<RestartRule>,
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

    struct Affinity {
        pod_affinity: PodAffinity,
        pod_anti_affinity: PodAffinity,
    }

    struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<PodAffinityTerm>,
    }

    struct PodAffinityTerm {
        label_selector: Option<LabelSelector>,
        namespaces: Vec<String>,
        namespace_selector: Option<LabelSelector>,
        topology_key: String,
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

    /// A pod's volume, or a PersistentVolume's spec.
    struct VolumeSource {
        // Fields of a pod's volume.
        name: String,
        persistent_volume_claim: Option<ClaimSource>,
        ephemeral: Option<IgnoredAny>,
        // Fields of a PersistentVolume.
        node_affinity: VolumeAffinity,
        csi: Option<CsiSource>,
        // In-tree volume types, which both may have.
        aws_elastic_block_store: Option<IgnoredAny>,
        azure_disk: Option<IgnoredAny>,
        azure_file: Option<IgnoredAny>,
        cinder: Option<IgnoredAny>,
        gce_persistent_disk: Option<IgnoredAny>,
        iscsi: Option<IgnoredAny>,
        portworx_volume: Option<IgnoredAny>,
        rbd: Option<IgnoredAny>,
        vsphere_volume: Option<IgnoredAny>,
    }

    struct ClaimSource {
        claim_name: String,
    }

    struct CsiSource {
        driver: String,
    }

    struct VolumeAffinity {
        required: Option<NodeSelector>,
    }

    struct PersistentVolume {
        metadata: ObjectMeta,
        spec: VolumeSource,
    }

    struct Claim {
        metadata: ObjectMeta,
        spec: ClaimSpec,
        status: ClaimStatus,
    }

    struct ClaimSpec {
        volume_name: String,
        access_modes: Vec<String>,
    }

    struct ClaimStatus {
        phase: String,
    }

    struct CsiNode {
        spec: CsiNodeSpec,
    }

    struct CsiNodeSpec {
        drivers: Vec<CsiDriver>,
    }

    struct CsiDriver {
        name: String,
        allocatable: CsiLimit,
    }

    struct CsiLimit {
        count: Option<u32>,
    }

    struct Namespace {
        metadata: ObjectMeta,
    }

    struct ConfigMap {
        metadata: ObjectMeta,
        data: StringMap,
    }
}
