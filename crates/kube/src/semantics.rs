//! The rules of kube-scheduler and ResourceQuota admission, in the core's vendor-neutral terms.

use allot_model::owner::{Owner, OwnerSpec};
use allot_model::semantics::*;

pub const OWNER: OwnerSpec = OwnerSpec {
    name: Owner::Kubernetes,
    semantics: Semantics {
        is_native: false,
        guarantees: Guarantees::ScaledToParent,
        cluster_guarantee: ClusterGuarantee::Configured,
        creates_namespace_queues: true,
        quota_charge: QuotaCharge::AtCreation,
        charges_reservations: true,
        reported_reservations: ReportedReservations::NotReported,
        user_limits: UserLimits::Uniform,
        driver_limits: DriverLimits::PerQueue,
        caps_submissions: false,
        honours_memory_only: false,
        min_memory: 0,
        min_cpu: 0,
        cordon_taint: Some("node.kubernetes.io/unschedulable"),
        stopped_queue_diagnostic: None,
        terminology: Terminology::ALLOT,
    },
};
