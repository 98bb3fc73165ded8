//! The rules of YARN's CapacityScheduler, in the core's vendor-neutral terms.

use allot_model::owner::{SchedulerKind, SchedulerProfile};
use allot_model::semantics::*;

pub(super) const OWNER: SchedulerProfile = SchedulerProfile {
    name: SchedulerKind::Yarn,
    semantics: Semantics {
        is_native: false,
        guarantees: ExcessGuarantees::AsWritten,
        cluster_guarantee: ClusterGuarantee::SumOfPartitions,
        creates_namespace_queues: false,
        reserved_node_taints: &[],
        fault_taints: &[],
        order: SchedulingOrder::QueueShares,
        quota_charge: QuotaCharge::AtPlacement,
        charges_reservations: true,
        reported_reservations: ReportedReservations::OnQueue,
        user_limits: UserLimitMode::SharedAmongActiveUsers,
        driver_limits: DriverLimitMode::PerQueueAndUser,
        caps_submissions: true,
        honours_memory_only: true,
        stops_queue_over_max: true,
        takes_slot_at_submission: true,
        accepts_short_queue_names: true,
        gangs_need_fifo: false,
        // The defaults of `yarn.scheduler.minimum-allocation-*` and `maximum-allocation-*`.
        min_memory: 1 << 30,
        min_cpu: 1000,
        max_memory: 8 << 30,
        max_cpu: 4000,
        cause_phrases: &[
            "AM resource limit exceeded",
            "reached its maximum limit",
            "reached the maximum limit",
            "cluster resource is empty",
            "its black listed",
            "locality is not matching",
        ],
        room_phrases: &["cluster resource is empty"],
        cordon_taint: None,
        stopped_queue_diagnostic: Some("STOPPED"),
        terminology: Terminology {
            has_pods: false,
            driver_share: "AM share",
            driver_limit: "AM limit",
            drivers: "masters",
        },
    },
};
