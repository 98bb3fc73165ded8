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
        // YARN's default minimum allocation. No reply of its API gives the configured one.
        min_memory: 1 << 30,
        min_cpu: 1000,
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
