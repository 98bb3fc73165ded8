//! The rules of YuniKorn's scheduler, in the core's vendor-neutral terms.

use allot_model::owner::{Owner, OwnerSpec};
use allot_model::semantics::*;

pub(super) const OWNER: OwnerSpec = OwnerSpec {
    name: Owner::YuniKorn,
    semantics: Semantics {
        is_native: false,
        guarantees: Guarantees::AsWritten,
        cluster_guarantee: ClusterGuarantee::Configured,
        creates_namespace_queues: false,
        quota_charge: QuotaCharge::AtPlacement,
        charges_reservations: false,
        reported_reservations: ReportedReservations::OnNode,
        user_limits: UserLimits::NamedUsersAndGroups,
        driver_limits: DriverLimits::PerQueue,
        caps_submissions: false,
        honours_memory_only: false,
        min_memory: 0,
        min_cpu: 0,
        cordon_taint: None,
        stopped_queue_diagnostic: None,
        terminology: Terminology::ALLOT,
    },
};
