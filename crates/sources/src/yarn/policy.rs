//! Converts YARN's ordering and user limits to Allot's policies, for replies and configurations.

use allot_model::Factor;
use allot_model::policy::{Ordering, PartitionPolicy, UserLimitPolicy};

/// YARN does not keep GPU nodes free for GPU work.
pub(crate) fn partition() -> PartitionPolicy {
    PartitionPolicy { spare_accelerators: Some(false), ..PartitionPolicy::default() }
}

/// A leaf's `ordering-policy`, or its name in a reply. `None` is one that Allot does not have.
pub(crate) fn ordering(policy: &str) -> Option<Ordering> {
    match policy.rsplit('.').next()? {
        "fifo" | "FifoOrderingPolicy" => Some(Ordering::Fifo),
        "fair" | "FairOrderingPolicy" => Some(Ordering::Fair),
        _ => None,
    }
}

/// A leaf's limits on each user. A negative factor is YARN's way to say that there is none.
pub(crate) fn user_limits(minimum_percent: f64, user_factor: Option<f64>) -> UserLimitPolicy {
    UserLimitPolicy {
        minimum_user_percent: percent(minimum_percent),
        user_factor: user_factor.filter(|&number| number >= 0.0).and_then(factor),
        ..UserLimitPolicy::default()
    }
}

pub(crate) fn percent(number: f64) -> Option<Factor> {
    factor(number.clamp(0.0, 100.0))
}

/// Four decimals drop the noise of the 32-bit floats in which YARN keeps these.
pub(super) fn factor(number: f64) -> Option<Factor> {
    format!("{:.4}", number.abs()).parse().ok()
}
