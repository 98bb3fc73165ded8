//! The rules of YuniKorn's scheduler, in the core's vendor-neutral terms.

use allot_model::owner::{SchedulerKind, SchedulerProfile};
use allot_model::semantics::*;

pub(super) const OWNER: SchedulerProfile = SchedulerProfile {
    name: SchedulerKind::YuniKorn,
    semantics: Semantics {
        is_native: false,
        guarantees: ExcessGuarantees::AsWritten,
        cluster_guarantee: ClusterGuarantee::Configured,
        creates_namespace_queues: false,
        reserved_node_taints: CONTROL_PLANE_TAINTS,
        fault_taints: FAULT_TAINTS,
        order: SchedulingOrder::QueueShares,
        quota_charge: QuotaCharge::AtPlacement,
        charges_reservations: false,
        reported_reservations: ReportedReservations::OnNode,
        user_limits: UserLimitMode::NamedUsersAndGroups,
        driver_limits: DriverLimitMode::PerQueue,
        caps_submissions: false,
        honours_memory_only: false,
        stops_queue_over_max: false,
        takes_slot_at_submission: false,
        accepts_short_queue_names: false,
        gangs_need_fifo: true,
        min_memory: 0,
        min_cpu: 0,
        max_memory: 0,
        max_cpu: 0,
        cause_phrases: &[""],
        room_phrases: &["waits for room"],
        cordon_taint: None,
        stopped_queue_diagnostic: None,
        terminology: Terminology::PODS,
    },
};
