//! The rules of kube-scheduler and ResourceQuota admission, in the core's vendor-neutral terms.

use allot_model::owner::{SchedulerKind, SchedulerProfile};
use allot_model::semantics::*;

pub const OWNER: SchedulerProfile = SchedulerProfile {
    name: SchedulerKind::Kubernetes,
    semantics: Semantics {
        is_native: false,
        guarantees: ExcessGuarantees::ScaledToParent,
        cluster_guarantee: ClusterGuarantee::Configured,
        creates_namespace_queues: true,
        reserved_node_taints: CONTROL_PLANE_TAINTS,
        fault_taints: FAULT_TAINTS,
        order: SchedulingOrder::TaskPriority,
        quota_charge: QuotaCharge::AtCreation,
        charges_reservations: true,
        reported_reservations: ReportedReservations::NotReported,
        user_limits: UserLimitMode::Uniform,
        driver_limits: DriverLimitMode::PerQueue,
        caps_submissions: false,
        honours_memory_only: false,
        stops_queue_over_max: false,
        takes_slot_at_submission: false,
        accepts_short_queue_names: false,
        gangs_need_fifo: false,
        min_memory: 0,
        min_cpu: 0,
        max_memory: 0,
        max_cpu: 0,
        cause_phrases: &[""],
        room_phrases: &[
            "Insufficient ",
            "Too many pods",
            "were unschedulable",
            "no nodes available",
        ],
        cordon_taint: Some("node.kubernetes.io/unschedulable"),
        stopped_queue_diagnostic: None,
        terminology: Terminology::PODS,
    },
};
